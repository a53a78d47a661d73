//! From terms to the typed nodes of a graph.

use std::collections::{HashMap, HashSet};

use super::spelling::{Library, Spelling};
use super::term::Term;
use stepfold_base::diagnostic::{Diagnostic, Span};
use stepfold_base::limits::{MAX_NODES, MAX_RANK};
use stepfold_exec::shapes;
use stepfold_ir::{Block, BlockId, Function, Graph, Node, NodeId, Precondition, Tensors, Type, structural};
use stepfold_ops::{Attr, Attrs, Class};
use stepfold_tensor::{DType, DTypes, Dim, Scalar, Tensor, TensorType};

pub type Built<T> = Result<T, Diagnostic>;

/// What to do about a bare `argmax` or `argmin`, which is one op of TensorFlow unless it meets a NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aim {
    /// Keep the one op, which rules can match, and refuse a NaN.
    FewOps,
    /// Add the ops that give NumPy's answer, since a search for differences tries NaN.
    FewRefusals,
}

pub struct Builder<'a> {
    graph: Graph,
    body: BlockId,
    given: &'a [Option<TensorType>],
    params: Vec<NodeId>,
    /// Parameters whose dtype is neither given nor settled by a use.
    untyped: HashSet<NodeId>,
    variables: HashMap<String, Term>,
    pub aim: Aim,
    /// Within a call that names a library, it is that library's.
    pub spelling: Spelling,
    /// The results of `x.max(0)` where that may be NumPy's tensor or PyTorch's pair.
    pub maybe_pairs: HashSet<NodeId>,
    /// The text that is being built.
    pub span: Span,
}

impl<'a> Builder<'a> {
    pub fn new(given: &'a [Option<TensorType>], spelling: Spelling, aim: Aim) -> Self {
        let mut graph = Graph::new(&Tensors);
        Builder {
            body: graph.add_block(Block::default()),
            graph,
            given,
            params: Vec::new(),
            untyped: HashSet::new(),
            variables: HashMap::new(),
            aim,
            spelling,
            maybe_pairs: HashSet::new(),
            span: Span::default(),
        }
    }

    pub fn fault(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::at(self.span, message)
    }

    pub(crate) fn is_pytorch(&self) -> bool {
        self.spelling.library == Library::PyTorch
    }

    /// Builds a part of the expression by the rules of `library`.
    pub fn under<T>(&mut self, library: Library, build: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.spelling.library, library);
        let built = build(self);
        self.spelling.library = outer;
        built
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
        if let Some(id) = term.as_node()
            && self.graph[id].name.is_none()
        {
            self.graph.replace(id, Node { name: Some(name.into()), ..self.graph[id].clone() });
        }
        self.variables.insert(name.to_owned(), term);
    }

    pub fn finish(mut self, results: Vec<Term>) -> Built<Graph> {
        let mut controls = Vec::new();
        for term in &results {
            let each = if let Term::Results(items) = term { items } else { std::slice::from_ref(term) };
            for term in each {
                // A float of Python has 64 bits, whatever the library.
                let library =
                    if self.is_pytorch() && self.is_number(term) { Library::NumPy } else { self.spelling.library };
                let dtype = self.under(library, |builder| builder.array_dtype(term, DTypes::ALL))?;
                controls.push(self.node(term, dtype)?);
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

    pub fn is_untyped(&self, term: &Term) -> bool {
        term.as_node().is_some_and(|id| self.untyped.contains(&id))
    }

    pub(crate) fn is_argument(&self, term: &Term) -> bool {
        term.as_node().is_some_and(|id| self.graph[id].is(structural::PARAMETER))
    }

    /// The dtype of a term that is one node.
    pub fn dtype(&self, term: &Term) -> DType {
        term.as_node().and_then(|id| self.graph[id].ty.as_tensor()).map_or(DType::Float32, |ty| ty.dtype)
    }

    pub fn dims(&self, term: &Term) -> Option<Vec<Dim>> {
        match term.as_node() {
            Some(id) => self.graph[id].ty.as_tensor()?.dims.clone(),
            None => Some(term.literal()?.0.into_iter().map(Some).collect()),
        }
    }

    pub fn rank(&self, term: &Term) -> Option<usize> {
        self.dims(term).map(|dims| dims.len())
    }

    /// The value of a node, if it is known before the program runs.
    pub fn value(&self, term: &Term) -> Option<Tensor> {
        shapes::constant(&self.graph, term.as_node()?)
    }

    /// What Python gives as a number or as a tuple of numbers, though a node computes it.
    pub fn computed(&self, term: Term) -> Term {
        let Some(id) = term.as_node() else { return term };
        let value = self.value(&term).filter(|value| value.rank() == 0);
        Term::Computed(id, value.map(|value| value.get(0)))
    }

    /// The term as a tensor of this dtype.
    pub fn cast(&mut self, term: &Term, dtype: DType) -> Built<Term> {
        self.node(term, dtype).map(Term::Node)
    }

    fn node(&mut self, term: &Term, dtype: DType) -> Built<NodeId> {
        self.nested_node(term, dtype, 0)
    }

    fn nested_node(&mut self, term: &Term, dtype: DType, depth: usize) -> Built<NodeId> {
        if let Some((shape, elements)) = term.literal() {
            elements.iter().try_for_each(|&value| self.check_fit(value, dtype))?;
            let value = Tensor::from_scalars(dtype, &shape, &elements)?;
            return self.add("Const", Vec::new(), Attrs::new().with("value", Attr::Tensor(value)));
        }
        match *term {
            Term::Node(id) if self.untyped.remove(&id) => {
                let ty = Type::Tensor(TensorType::unranked(dtype));
                self.graph.replace(id, Node { ty, ..self.graph[id].clone() });
                Ok(id)
            }
            Term::Node(id) | Term::Computed(id, _) if self.dtype(term) == dtype => Ok(id),
            Term::Node(id) | Term::Computed(id, _) => {
                term.as_number().map_or(Ok(()), |value| self.check_fit(value, dtype))?;
                let cast = self.add("Cast", vec![id], Attrs::new().with("DstT", Attr::DType(dtype)))?;
                if matches!(term, Term::Computed(_, None)) && dtype.is_integer() {
                    self.require(&Term::Node(cast), Precondition::InRange);
                }
                Ok(cast)
            }
            Term::Word(ref word) => Err(self.fault(format!("A tensor is needed here, not {word:.40}."))),
            _ if depth >= MAX_RANK => Err(self.fault(format!("A tensor can have at most {MAX_RANK} axes."))),
            _ => {
                let items = term.items().unwrap_or_default().iter();
                let items = items.map(|item| self.nested_node(item, dtype, depth + 1)).collect::<Built<_>>()?;
                self.add("Pack", items, Attrs::new())
            }
        }
    }

    fn check_fit(&self, value: Scalar, dtype: DType) -> Built<()> {
        match dtype.integer_range() {
            Some((least, greatest))
                if dtype != DType::Bool && (value.is_nan() || !(least..=greatest).contains(&value.as_int())) =>
            {
                let value = value.show(DType::Float64);
                Err(self.fault(format!("{value} does not fit {dtype}. Cast the tensor to a wider dtype.")))
            }
            _ => Ok(()),
        }
    }

    /// Makes the node that was just built refuse the operands on which its op is not what was written.
    pub fn require(&mut self, term: &Term, precondition: Precondition) {
        if let Some(id) = term.as_node() {
            self.graph.replace(id, Node { precondition: Some(precondition), ..self.graph[id].clone() });
        }
    }

    /// The op of the tf dialect with this name, on terms that are nodes.
    pub fn emit(&mut self, name: &str, inputs: &[Term], attrs: Attrs) -> Built<Term> {
        let id = self.add(name, inputs.iter().filter_map(Term::as_node).collect(), attrs)?;
        let is_complex = inputs.first().is_some_and(|first| self.dtype(first).is_complex());
        if is_complex && self.spelling.library != Library::TensorFlow && mixes_parts(name) {
            self.require(&Term::Node(id), Precondition::Finite);
        }
        let Type::Tuple(types) = self.graph[id].ty.clone() else { return Ok(Term::Node(id)) };
        let result = |(at, ty): (usize, &Type)| {
            let node = Node::new(structural::RESULT, ty.clone(), vec![id]);
            Term::Node(self.graph.add(self.body, Node { aux_int: at as i64, span: Some(self.span), ..node }))
        };
        Ok(Term::Results(types.iter().enumerate().map(result).collect()))
    }

    fn add(&mut self, name: &str, args: Vec<NodeId>, attrs: Attrs) -> Built<NodeId> {
        stepfold_base::budget::keep_going(256)?;
        if self.graph.node_count() >= MAX_NODES {
            return Err(self.fault(format!("The program has more than {MAX_NODES} ops, which is the limit.")));
        }
        let mut node = Node { attrs, span: Some(self.span), ..Node::new(format!("tf.{name}"), Type::Unknown, args) };
        shapes::complete(&self.graph, &mut node).map_err(|problem| problem.or_at(node.span))?;
        Ok(self.graph.add(self.body, node))
    }
}

/// Whether the libraries' routines for the op combine the real and the imaginary part of a complex number.
fn mixes_parts(name: &str) -> bool {
    const PART_BY_PART: [&str; 8] = ["Neg", "Conj", "Real", "Imag", "Equal", "NotEqual", "ZerosLike", "OnesLike"];
    !PART_BY_PART.contains(&name) && stepfold_ops::find(name).is_some_and(|op| op.class != Class::Layout)
}
