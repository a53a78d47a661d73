//! From terms to typed nodes: literals adopt the dtype of what they meet, and mixed dtypes are promoted.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use crate::diagnostic::{Diagnostic, Span};
use crate::ir::{Block, BlockId, Function, Graph, Language, Node, NodeId, Type, shapes, structural};
use crate::limits::{MAX_NODES, MAX_RANK};
use crate::ops::{self, Attr, Attrs, Typing};
use crate::tensor::{DType, DTypes, Scalar, Tensor, TensorType};

pub type Built<T> = Result<T, Diagnostic>;

#[derive(Clone, Debug)]
pub enum Term {
    Node(NodeId),
    /// A literal, which has no dtype yet.
    Number(Scalar),
    /// A list, a tuple, or the results of an op that has several.
    List(Rc<[Term]>),
    /// A string, a dtype or `None`.
    Word(String),
}

impl Term {
    pub fn int(value: i64) -> Term {
        Term::Number(Scalar::Int(value.into()))
    }

    pub fn ints(values: impl IntoIterator<Item = i64>) -> Term {
        Term::List(values.into_iter().map(Term::int).collect())
    }

    pub fn as_int(&self) -> Option<i64> {
        if let Term::Number(Scalar::Int(value)) = *self { value.try_into().ok() } else { None }
    }

    pub fn is_none(&self) -> bool {
        matches!(self, Term::Word(word) if matches!(&**word, "None" | "newaxis"))
    }

    /// The shape and the elements of a number or of even, nested lists of numbers.
    fn literal(&self, depth: usize) -> Option<(Vec<usize>, Vec<Scalar>)> {
        match self {
            Term::Number(value) => Some((Vec::new(), vec![*value])),
            Term::List(items) if depth < MAX_RANK => {
                let (mut inner, mut elements) = (None, Vec::new());
                for item in items.iter() {
                    let (shape, more) = item.literal(depth + 1)?;
                    elements.extend(more);
                    (*inner.get_or_insert_with(|| shape.clone()) == shape && elements.len() <= MAX_NODES * 8)
                        .then_some(())?;
                }
                Some(([vec![items.len()], inner.unwrap_or_default()].concat(), elements))
            }
            _ => None,
        }
    }
}

/// Bool, integer, float, complex. A dtype holds the literals of its own kind and of those before it.
fn kind(dtype: DType) -> usize {
    [DTypes::BOOL, DTypes::INTEGER, DTypes::FLOAT].iter().position(|kind| kind.contains(dtype)).unwrap_or(3)
}

fn natural_dtype(value: Scalar) -> DType {
    match value {
        Scalar::Bool(_) => DType::Bool,
        Scalar::Int(n) if i32::try_from(n).is_ok() => DType::Int32,
        Scalar::Int(_) => DType::Int64,
        Scalar::Float(_) => DType::Float32,
        Scalar::Complex(_) => DType::Complex64,
    }
}

fn widest(dtypes: impl Iterator<Item = DType>) -> Option<DType> {
    dtypes.max_by_key(|&dtype| (kind(dtype), dtype.bytes()))
}

pub struct Builder<'a> {
    graph: Graph,
    body: BlockId,
    given: &'a [Option<TensorType>],
    params: Vec<NodeId>,
    /// Parameters whose dtype is neither given nor settled by a use.
    untyped: HashSet<NodeId>,
    variables: HashMap<String, Term>,
    /// The text that is being built.
    pub span: Span,
}

impl<'a> Builder<'a> {
    pub fn new(given: &'a [Option<TensorType>]) -> Self {
        let mut graph = Graph::new(Language::Tensor);
        let (body, span) = (graph.add_block(Block::default()), Span::default());
        Builder { graph, body, given, params: Vec::new(), untyped: HashSet::new(), variables: HashMap::new(), span }
    }

    pub fn fault(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::at(self.span, message)
    }

    pub fn variable(&mut self, name: &str) -> Term {
        if !self.variables.contains_key(name) {
            let given = self.given.get(self.params.len()).cloned().flatten();
            let ty = Type::Tensor(given.clone().unwrap_or(TensorType::unranked(DType::Float32)));
            let (aux_int, node) = (self.params.len() as i64, Node::new(structural::PARAMETER, ty, Vec::new()));
            let id =
                self.graph.add(self.body, Node { aux_int, name: Some(name.into()), span: Some(self.span), ..node });
            self.untyped.extend(given.is_none().then_some(id));
            self.params.push(id);
            self.variables.insert(name.to_owned(), Term::Node(id));
        }
        // A variable that was declared ahead of the text belongs where it is first used.
        if let Term::Node(id) = self.variables[name]
            && self.graph[id].span == Some(Span::default())
        {
            self.graph.replace(id, Node { span: Some(self.span), ..self.graph[id].clone() });
        }
        self.variables[name].clone()
    }

    pub fn assign(&mut self, name: &str, term: Term) {
        if let Term::Node(id) = term
            && self.graph[id].name.is_none()
        {
            self.graph.replace(id, Node { name: Some(name.into()), ..self.graph[id].clone() });
        }
        self.variables.insert(name.to_owned(), term);
    }

    pub fn finish(mut self, results: Vec<Term>) -> Built<Graph> {
        let mut controls = Vec::new();
        for term in &results {
            let is_result = |item: &Term| matches!(*item, Term::Node(id) if self.graph[id].is(structural::RESULT));
            let each = match term {
                Term::List(items) if !items.is_empty() && items.iter().all(is_result) => items,
                _ => std::slice::from_ref(term),
            };
            for term in each {
                controls.push(self.node(term, self.common_dtype([term], DTypes::ALL))?);
            }
        }
        // Ops are numbered as MLIR numbers them, and constants are named for what they are.
        let (mut ops, mut constants) = (0.., 0..);
        for id in self.graph.nodes_in(self.body).to_vec() {
            let node = &self.graph[id];
            if node.name.is_none() && !node.is(structural::RESULT) {
                let name = if node.is("tf.Const") {
                    constants.next().map(|n| format!("cst_{n}"))
                } else {
                    ops.next().map(|n| format!("{n}"))
                };
                self.graph.replace(id, Node { name: name.map(Into::into), ..node.clone() });
            }
        }
        let types = |ids: &[NodeId]| ids.iter().map(|&id| self.graph[id].ty.clone()).collect();
        let (params, results) = (types(&self.params), types(&controls));
        self.graph.functions.push(Function {
            name: "main".into(),
            blocks: vec![self.body],
            params,
            results,
            attrs: Attrs::new(),
        });
        self.graph.replace_block(
            self.body,
            Block { kind: "func.return".into(), controls, params: self.params, ..Block::default() },
        );
        Ok(self.graph)
    }

    pub fn rank(&self, term: &Term) -> Option<usize> {
        match term {
            Term::Node(id) => self.graph[*id].ty.as_tensor()?.rank(),
            _ => Some(term.literal(0)?.0.len()),
        }
    }

    /// The dtype that these terms are brought to, which is one of `allowed` if any of those can hold them.
    pub fn common_dtype<'t>(&self, terms: impl IntoIterator<Item = &'t Term>, allowed: DTypes) -> DType {
        let (mut firm, mut literal, mut has_untyped) = (Vec::new(), Vec::new(), false);
        let mut pending: Vec<&Term> = terms.into_iter().collect();
        while let Some(term) = pending.pop().filter(|_| literal.len() + firm.len() < MAX_NODES * 8) {
            match term {
                Term::Node(id) if self.untyped.contains(id) => has_untyped = true,
                Term::Node(id) => firm.extend(self.graph[*id].ty.as_tensor().map(|ty| ty.dtype)),
                Term::Number(value) => literal.push(natural_dtype(*value)),
                Term::List(items) => pending.extend(items.iter()),
                Term::Word(_) => {}
            }
        }
        let unsettled = (has_untyped && allowed.contains(DType::Float32)).then_some(DType::Float32);
        let dtype = match (widest(firm.into_iter()).or(unsettled), widest(literal.into_iter())) {
            (Some(firm), Some(literal)) if kind(literal) > kind(firm) => literal,
            (firm, literal) => {
                firm.or(literal).unwrap_or(if allowed == DTypes::BOOL { DType::Bool } else { DType::Int32 })
            }
        };
        let wider =
            [DType::Int32, DType::Float32, DType::Complex64].into_iter().filter(|&wider| kind(wider) > kind(dtype));
        std::iter::once(dtype).chain(wider).find(|&dtype| allowed.contains(dtype)).unwrap_or(dtype)
    }

    /// The term as a node of this dtype.
    pub fn node(&mut self, term: &Term, dtype: DType) -> Built<NodeId> {
        self.nested_node(term, dtype, 0)
    }

    fn nested_node(&mut self, term: &Term, dtype: DType, depth: usize) -> Built<NodeId> {
        match (term, term.literal(0)) {
            (_, Some((shape, elements))) => {
                let is_outside = |x: &&Scalar| dtype.is_integer() && x.to(dtype).as_int() != x.as_int();
                if let Some(x) = elements.iter().find(is_outside) {
                    return Err(
                        self.fault(format!("{} does not fit {dtype}. Cast the tensor to a wider dtype.", x.as_int()))
                    );
                }
                let value = Tensor::from_scalars(dtype, &shape, &elements)?;
                self.add("Const", Vec::new(), Attrs::new().with("value", Attr::Tensor(value)))
            }
            (&Term::Node(id), _) if self.untyped.remove(&id) => {
                self.graph
                    .replace(id, Node { ty: Type::Tensor(TensorType::unranked(dtype)), ..self.graph[id].clone() });
                Ok(id)
            }
            (&Term::Node(id), _) if self.graph[id].ty.as_tensor().is_some_and(|ty| ty.dtype == dtype) => Ok(id),
            (&Term::Node(id), _) => self.add("Cast", vec![id], Attrs::new().with("DstT", Attr::DType(dtype))),
            (Term::List(items), _) if depth < MAX_RANK => {
                let items = items.iter().map(|item| self.nested_node(item, dtype, depth + 1)).collect::<Built<_>>()?;
                self.add("Pack", items, Attrs::new())
            }
            (Term::Word(word), _) => Err(self.fault(format!("A tensor is needed here, not {word:.40}."))),
            _ => Err(self.fault(format!("A tensor can have at most {MAX_RANK} axes."))),
        }
    }

    /// The term as one node, so that several uses of it share the work.
    pub fn settled(&mut self, term: &Term, allowed: DTypes) -> Built<Term> {
        self.node(term, self.common_dtype([term], allowed)).map(Term::Node)
    }

    pub fn apply(&mut self, name: &str, inputs: &[&Term]) -> Built<Term> {
        self.apply_with(name, &inputs.iter().copied().cloned().collect::<Vec<_>>(), Attrs::new())
    }

    /// The op of this name on `inputs`, with list inputs flattened.
    pub fn apply_with(&mut self, name: &str, inputs: &[Term], attrs: Attrs) -> Built<Term> {
        let op = ops::lookup(name).map_err(|problem| problem.or_at(Some(self.span)))?;
        if inputs.len() < op.inputs.len() {
            return Err(self.fault(format!("{name} needs at least one tensor in its list.")));
        }
        let typing = |at: usize| op.input_at(at, inputs.len()).0.typing;
        let shared = (0..inputs.len()).filter(|&at| typing(at) == Typing::Shared);
        let shared = self.common_dtype(shared.map(|at| &inputs[at]), op.dtypes);
        let mut args = Vec::new();
        for (at, input) in inputs.iter().enumerate() {
            let dtype = match typing(at) {
                Typing::Shared => shared,
                Typing::Own(_, usual) if matches!(input, Term::Node(id) if self.untyped.contains(id)) => usual,
                Typing::Own(allowed, _) => self.common_dtype([input], allowed),
            };
            args.push(self.node(input, dtype)?);
        }
        let id = self.add(name, args, attrs)?;
        let Type::Tuple(types) = self.graph[id].ty.clone() else { return Ok(Term::Node(id)) };
        let result = |(at, ty): (usize, &Type)| {
            let node = Node::new(structural::RESULT, ty.clone(), vec![id]);
            Term::Node(self.graph.add(self.body, Node { aux_int: at as i64, span: Some(self.span), ..node }))
        };
        Ok(Term::List(types.iter().enumerate().map(result).collect()))
    }

    fn add(&mut self, name: &str, args: Vec<NodeId>, attrs: Attrs) -> Built<NodeId> {
        if self.graph.node_count() >= MAX_NODES {
            return Err(self.fault(format!("The program has more than {MAX_NODES} ops, which is the limit.")));
        }
        let mut node = Node { attrs, span: Some(self.span), ..Node::new(format!("tf.{name}"), Type::Unknown, args) };
        shapes::complete(&self.graph, &mut node).map_err(|problem| problem.or_at(node.span))?;
        Ok(self.graph.add(self.body, node))
    }

    /// Whether the term stands for the several results of an op.
    pub fn is_results(&self, term: &Term) -> bool {
        matches!(term, Term::List(items) if matches!(items.first(), Some(&Term::Node(id)) if self.graph[id].is(structural::RESULT)))
    }
}
