//! From operations to nodes: names are resolved, stated types are checked, and executor islands are flattened.

use std::collections::HashMap;

use super::print::opaque_attr_text;
use super::quantized;
use super::syntax::{Operation, Region, ValueName};
use super::types::type_text;
use stepfold_base::diagnostic::{Diagnostic, Span, counted, nearest};
use stepfold_dialects::{InProgram, Quantization, Quantizations};
use stepfold_ir::{Block, BlockId, Graph, Name, Node, NodeId, Type, structural};
use stepfold_ops::{Attr, AttrKind, Attrs};

/// The unknown ops of one program whose spelling is checked.
const MOST_SPELLINGS: usize = 500;

/// What a name in the text stands for.
#[derive(Clone)]
enum Binding {
    Value(NodeId),
    /// The token by which an island waits for these nodes.
    Control(Vec<NodeId>),
}

pub struct Builder<'t> {
    pub graph: Graph,
    pub problems: Vec<Diagnostic>,
    /// Ops that may be misspelt, or may be real ones that stepfold does not know.
    pub doubts: Vec<Diagnostic>,
    /// Present while reading ops that stand outside any function: the undefined values, which become its parameters.
    pub free_values: Option<Vec<NodeId>>,
    scopes: Vec<HashMap<&'t str, Vec<Binding>>>,
    unknown_ops: usize,
}

fn is_terminator(name: &str) -> bool {
    matches!(name.rsplit('.').next(), Some("return" | "yield" | "Yield" | "fetch"))
}

/// `a` is a type in the graph, and `b` one that the text states.
pub fn agree(a: &Type, b: &Type) -> bool {
    match (a, &quantized::stored(b)) {
        (Type::Tensor(a), Type::Tensor(b)) => a.merge(b).is_some(),
        (Type::Unknown, _) | (_, Type::Unknown) | (Type::Opaque(_), Type::Opaque(_)) => true,
        _ => false,
    }
}

impl<'t> Builder<'t> {
    pub fn new(graph: Graph, problems: Vec<Diagnostic>) -> Self {
        Builder { graph, problems, doubts: Vec::new(), free_values: None, scopes: Vec::new(), unknown_ops: 0 }
    }

    pub(crate) fn complain(&mut self, span: Span, message: String) {
        self.problems.push(Diagnostic::at(span, message));
    }

    pub fn region(&mut self, region: &Region<'t>) -> BlockId {
        let block = self.graph.add_block(Block::default());
        self.scopes.push(HashMap::new());
        let mut params = Vec::new();
        for (number, param) in region.params.iter().enumerate() {
            let name = param.label.as_deref().unwrap_or(param.value.name).trim();
            let node = parameter(name, number, param.value.span);
            params.push(self.add(block, node, std::slice::from_ref(&param.ty)));
            self.define(&param.value, vec![Binding::Value(params[number])]);
        }
        let (kind, returned) = self.operations(block, &region.operations, &[]);
        let is_broken = region.operations.last().is_some_and(|last| last.name.is_empty());
        if kind.is_none() && !is_broken && !region.end.range().is_empty() {
            self.complain(region.end, "A `return` with the results must come before this `}`.".to_owned());
        }
        self.scopes.pop();
        let controls =
            returned.iter().filter_map(|bound| if let Binding::Value(id) = bound { Some(*id) } else { None });
        let kind = kind.unwrap_or_default().into();
        self.graph.replace_block(block, Block { kind, controls: controls.collect(), params, ..Block::default() });
        block
    }

    /// Adds a node whose results have these stated types.
    fn add(&mut self, block: BlockId, mut node: Node, stated: &[Type]) -> NodeId {
        let split = |ty: &Type| {
            quantized::split(ty).unwrap_or_else(|fault| {
                self.problems.push(fault.or_at(node.span));
                (ty.clone(), None)
            })
        };
        let (types, quantizations): (Vec<Type>, Vec<_>) = stated.iter().map(split).unzip();
        node.ty = if let [single] = &types[..] { single.clone() } else { Type::Tuple(types.into()) };
        // A quantised constant is written in integers that have no sign.
        if let ([Some(_)], Some(Attr::Tensor(value)), Type::Tensor(ty)) =
            (&quantizations[..], node.attrs.get("value"), &node.ty)
            && value.dtype().is_integer()
            && value.dtype().bits() == ty.dtype.bits()
            && let Ok(value) = value.cast(ty.dtype)
        {
            node.attrs.set("value", Attr::Tensor(value));
        }
        Quantizations::note(&self.graph, &mut node, &quantizations);
        self.graph.add(block, node)
    }

    /// Ops with no function around them. The last one gives the results.
    pub(crate) fn loose_operations(&mut self, operations: &[&Operation<'t>]) -> BlockId {
        let block = self.graph.add_block(Block::default());
        self.free_values = Some(Vec::new());
        self.scopes.push(HashMap::new());
        let (_, returned) = self.operations(block, operations.iter().copied(), &[]);
        self.scopes.pop();
        let controls =
            returned.iter().filter_map(|bound| if let Binding::Value(id) = bound { Some(*id) } else { None });
        let params = self.free_values.take().unwrap_or_default();
        let ending = Block { kind: "func.return".into(), controls: controls.collect(), params, ..Block::default() };
        self.graph.replace_block(block, ending);
        block
    }

    /// Returns the terminator's name and its operands, or else the last operation's results.
    fn operations<'o>(
        &mut self,
        block: BlockId,
        operations: impl IntoIterator<Item = &'o Operation<'t>>,
        after: &[NodeId],
    ) -> (Option<&'o str>, Vec<Binding>)
    where
        't: 'o,
    {
        let (mut terminator, mut last) = (None, Vec::new());
        for operation in operations {
            if terminator.is_some() {
                self.complain(operation.span, "Nothing can follow the `return`. Move this above it.".to_owned());
                break;
            } else if is_terminator(&operation.name) {
                (terminator, last) = (Some(&*operation.name), self.operands(block, operation));
            } else {
                last = self.operation(block, operation, &operation.results, after);
                self.define_all(block, operation, last.clone());
            }
        }
        (terminator, last)
    }

    /// `names` are those of the results, which belong to the island around a wrapped op.
    fn operation(
        &mut self,
        block: BlockId,
        operation: &Operation<'t>,
        names: &[ValueName],
        after: &[NodeId],
    ) -> Vec<Binding> {
        if operation.name.is_empty() {
            return Vec::new();
        }
        let (mut args, mut after) = (Vec::new(), after.to_vec());
        for operand in self.operands(block, operation) {
            match operand {
                Binding::Value(id) => args.push(id),
                Binding::Control(ids) => after.extend(ids),
            }
        }
        if let ("tf_executor.graph" | "tf_executor.island", [region]) = (&*operation.name, &operation.regions[..]) {
            return self.island(block, operation, region, &after);
        }
        let mut node = Node::new(&*operation.name, Type::Unknown, args);
        node.regions = operation.regions.iter().map(|region| self.region(region)).collect();
        (node.attrs, node.after, node.span) = (self.attrs(operation), after, Some(operation.span));
        let name = |at: usize| names.get(at).map(|value| Name::from(value.name.trim()));
        let are_named_singly = operation.result_types.len() > 1 && names.iter().all(|value| value.number == 1);
        node.name = name(0).filter(|_| !are_named_singly);
        let id = self.add(block, node, &operation.result_types);
        if operation.result_types.len() == 1 {
            return vec![Binding::Value(id)];
        }
        let result = |(at, ty): (usize, &Type)| {
            let (name, node) =
                (name(at).filter(|_| are_named_singly), Node::new(structural::RESULT, quantized::stored(ty), vec![id]));
            Binding::Value(self.graph.add(block, Node { aux_int: at as i64, name, span: Some(operation.span), ..node }))
        };
        operation.result_types.iter().enumerate().map(result).collect()
    }

    fn island(
        &mut self,
        block: BlockId,
        island: &Operation<'t>,
        region: &Region<'t>,
        after: &[NodeId],
    ) -> Vec<Binding> {
        let first = self.graph.nodes_in(block).len();
        self.scopes.push(HashMap::new());
        let mut results = match &region.operations[..] {
            [wrapped] if !is_terminator(&wrapped.name) => self.operation(block, wrapped, &island.results, after),
            operations => self.operations(block, operations, after).1,
        };
        self.scopes.pop();
        results.retain(|result| matches!(result, Binding::Value(_)));
        if island.name == "tf_executor.island" {
            let ops = self.graph.nodes_in(block)[first..].iter().filter(|&&id| !self.graph[id].is(structural::RESULT));
            results.push(Binding::Control(ops.copied().collect()));
        }
        results
    }

    fn attrs(&mut self, operation: &Operation) -> Attrs {
        let mut attrs = operation.attrs.clone();
        // ONNX's numbers have one width, so nothing is lost in reading them.
        if crate::onnx::short_name(&operation.name).is_some() {
            return attrs;
        }
        if let Some(op) = stepfold_dialects::find(&operation.name) {
            let is_uninterpreted = |name: &str| {
                op.keeps(name) || op.attrs.iter().any(|spec| spec.name == name && matches!(spec.kind, AttrKind::Any))
            };
            for (name, text) in
                operation.attr_texts.iter().filter(|(name, _)| name != "value" && is_uninterpreted(name))
            {
                // Only these lose something, such as a number's width, in being read.
                if *text == "unit" || matches!(attrs.get(name), Some(Attr::Int(_) | Attr::Dict(_) | Attr::Opaque(_))) {
                    attrs.set(name, Attr::Opaque(text.replace("#mhlo.", "#stablehlo.").into()));
                }
            }
            return attrs;
        }
        // The search for a near name is slow, so it is made only so often.
        self.unknown_ops += 1;
        if self.unknown_ops <= MOST_SPELLINGS
            && (!operation.name.contains('.') || stepfold_dialects::nearest(&operation.name).is_some())
        {
            // StableHLO's list of ops is closed. TensorFlow has many ops that are a letter away from another.
            let is_sure = operation.name.starts_with("stablehlo.") || !operation.name.contains('.');
            let list = if is_sure { &mut self.problems } else { &mut self.doubts };
            list.push(stepfold_dialects::unknown_op(&operation.name).or_at(Some(operation.name_span)));
        }
        for (name, text) in &operation.attr_texts {
            if attrs.get(name).is_some_and(|value| opaque_attr_text(value) != *text) {
                attrs.set(name, Attr::Opaque((*text).into()));
            }
        }
        attrs
    }

    fn operands(&mut self, block: BlockId, operation: &Operation<'t>) -> Vec<Binding> {
        let (operands, types) = (&operation.operands, &operation.operand_types);
        // A wrong count is best reported as such, which inference does.
        let is_count_wrong =
            stepfold_dialects::find(&operation.name).is_some_and(|op| !op.operands().admits(operands.len()));
        if types.len() != operands.len() && !types.is_empty() && !is_count_wrong {
            let (operands, types) = (counted(operands.len(), "operand"), types.len());
            self.complain(operation.span, format!("{} has {operands}, but its type lists {types}.", operation.name));
        }
        let stated = |at: usize| types.get(at).filter(|_| types.len() == operands.len()).unwrap_or(&Type::Unknown);
        operands.iter().enumerate().map(|(at, value)| self.operand(block, value, stated(at))).collect()
    }

    fn operand(&mut self, block: BlockId, value: &ValueName<'t>, stated: &Type) -> Binding {
        let name = value.name;
        let complaint = match self
            .scopes
            .iter()
            .rev()
            .find_map(|scope| scope.get(name))
            .map(|all| (all.get(value.number), all.len()))
        {
            Some((Some(&Binding::Value(id)), _)) if !agree(&self.graph[id].ty, stated) => {
                let (defined, stated) = (type_text(&self.graph[id].ty), type_text(stated));
                format!("%{name} is {defined}, but is used here as {stated}. Convert it, or mend the type.")
            }
            Some((Some(&Binding::Value(id)), _)) if self.has_other_scales(id, stated) => {
                format!("%{name} is used here with another quantised type than it has. Quantise it, or mend the type.")
            }
            Some((Some(bound), _)) => return bound.clone(),
            Some((None, count)) => {
                format!("%{name} has {}, so there is no #{}.", counted(count, "result"), value.number)
            }
            None => match (&mut self.free_values, &mut self.scopes[..]) {
                (Some(params), [_]) => {
                    let node = parameter(name, params.len(), value.span);
                    let id = self.add(block, node, std::slice::from_ref(stated));
                    self.free_values.get_or_insert_default().push(id);
                    self.scopes[0].insert(name, vec![Binding::Value(id)]);
                    return Binding::Value(id);
                }
                _ => format!("%{name} is not defined before this point.{}", self.suggestion(name)),
            },
        };
        self.complain(value.span, complaint);
        self.stand_in(block, stated.clone())
    }

    fn has_other_scales(&self, id: NodeId, stated: &Type) -> bool {
        let is_sound = !self.graph[id].is(structural::INVALID) && self.graph[id].ty.as_tensor().is_some();
        is_sound
            && *stated != Type::Unknown
            && quantized::split(stated).is_ok_and(|(_, own)| own != Quantization::of(&self.graph, id))
    }

    fn suggestion(&self, name: &str) -> String {
        const MOST_SUGGESTIONS: usize = 20;
        if name.len() < 3 || self.problems.len() > MOST_SUGGESTIONS {
            return String::new();
        }
        let mut names: Vec<&str> = self.scopes.iter().flat_map(|scope| scope.keys().copied()).collect();
        names.sort_unstable();
        nearest(name, names).map(|near| format!(" Did you mean %{near}?")).unwrap_or_default()
    }

    /// Takes the place of a faulty value, so that its users can still be checked.
    fn stand_in(&mut self, block: BlockId, ty: Type) -> Binding {
        Binding::Value(self.add(block, Node::new(structural::INVALID, Type::Unknown, Vec::new()), &[ty]))
    }

    fn define_all(&mut self, block: BlockId, operation: &Operation<'t>, mut results: Vec<Binding>) {
        let named = operation.results.iter().fold(0, |sum: usize, value| sum.saturating_add(value.number));
        let is_whole = named == results.len() || named == 0;
        let has_broken_part =
            operation.regions.iter().any(|region| region.operations.iter().any(|op| op.name.is_empty()));
        if !is_whole && !operation.name.is_empty() && !has_broken_part {
            let (name, given) = (&operation.name, counted(results.len(), "result"));
            self.complain(operation.span, format!("The type of {name} has {given}, but the line names {named}."));
        }
        let stand_in = (!is_whole).then(|| self.stand_in(block, Type::Unknown));
        for value in &operation.results {
            let bound = match &stand_in {
                Some(stand_in) => vec![stand_in.clone(); value.number.min(operation.span.range().len().max(64))],
                None => results.drain(..value.number).collect(),
            };
            self.define(value, bound);
        }
    }

    fn define(&mut self, value: &ValueName<'t>, bound: Vec<Binding>) {
        if self.scopes.last_mut().is_some_and(|scope| scope.insert(value.name, bound).is_some()) {
            self.complain(value.span, format!("%{} is already defined. Give this value another name.", value.name));
        }
    }
}

fn parameter(name: &str, number: usize, span: Span) -> Node {
    let node = Node::new(structural::PARAMETER, Type::Unknown, Vec::new());
    Node { aux_int: number as i64, name: Some(name.into()), span: Some(span), ..node }
}
