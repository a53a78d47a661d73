//! A program in the onnx dialect as a model's file.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use super::schema::{self, attribute};
use super::scopes::SCOPE_KEY;
use super::{DEFAULT_DIALECT, METADATA, body_names, upgrade, versions};
use crate::protobuf::Draft;
use stepfold_base::budget::{check_room, keep_going};
use stepfold_base::diagnostic::Diagnostic;
use stepfold_dialects::onnx::code_of;
use stepfold_exec::{eval, shapes};
use stepfold_ir::{BlockId, Graph, Name, Node, NodeId, Type, axis_names, live_nodes, live_nodes_within, structural};
use stepfold_ops::Attr;
use stepfold_tensor::Tensor;

/// No reader of protocol buffers takes a larger message.
const MAX_FILE_BYTES: u64 = i32::MAX as u64;

/// The live part of the entry function, with every constant as an initializer.
pub fn write(graph: &Graph) -> Result<Vec<u8>, Diagnostic> {
    let body = eval::entry_block(graph).filter(|_| graph.language.is_tensor());
    let body = body.ok_or_else(|| Diagnostic::new("Only a tensor program can be saved as ONNX."))?;
    let (graph, opsets) = upgrade::to_one_version(graph, body)?;
    let function = &graph.functions[graph.entry];
    let mut writer = Writer::new(&graph, body);
    let main = writer.block(body, Some(&function.results))?.string("name", "main");
    let import = |(dialect, &version): (&String, &i64)| {
        Draft::new(&schema::OPSET).string("domain", domain(dialect)).int("version", version)
    };
    let metadata = if let Some(Attr::List(texts)) = function.attrs.get(METADATA) { &texts[..] } else { &[] };
    let model = Draft::new(&schema::MODEL)
        .int("ir_version", versions::of_format(opsets[DEFAULT_DIALECT]))
        .string("producer_name", "stepfold")
        .message("graph", main)
        .messages("opset_import", opsets.iter().map(import))
        .messages(
            "metadata_props",
            metadata.chunks_exact(2).map(|pair| entry(&pair[0].to_string(), &pair[1].to_string())),
        );
    if model.size() > MAX_FILE_BYTES {
        return Err(Diagnostic::new(
            "The model is larger than the 2 GiB that one ONNX file can hold. Save a part of it.",
        ));
    }
    check_room(model.size(), "write the model")?;
    Ok(model.finish())
}

fn domain(dialect: &str) -> &str {
    if dialect == DEFAULT_DIALECT { "" } else { dialect }
}

fn entry<'g>(key: &str, value: &str) -> Draft<'g> {
    Draft::new(&schema::ENTRY).string("key", key).string("value", value)
}

/// An op, and which of its results.
type Value = (NodeId, usize);

struct Writer<'g> {
    graph: &'g Graph,
    names: HashMap<Value, String>,
    /// The name of each output of each graph, and whether it needs an `Identity` to bear that name.
    outputs: HashMap<BlockId, Vec<(String, bool)>>,
    value_names: UniqueNames,
    op_names: UniqueNames,
}

/// Each name that is taken, with the last number that was tried after it.
#[derive(Default)]
struct UniqueNames(HashMap<String, usize>);

impl UniqueNames {
    fn claim(&mut self, wanted: &str) -> String {
        let mut name = wanted.to_owned();
        while self.0.contains_key(&name) {
            let number = self.0.entry(wanted.to_owned()).or_default();
            *number += 1;
            name = format!("{wanted}_{number}");
        }
        self.0.insert(name.clone(), 0);
        name
    }
}

impl<'g> Writer<'g> {
    /// Names the model's inputs and outputs first, since its users know them by name, and then what else has a name.
    fn new(graph: &'g Graph, body: BlockId) -> Self {
        let mut writer = Writer {
            graph,
            names: HashMap::new(),
            outputs: HashMap::new(),
            value_names: UniqueNames::default(),
            op_names: UniqueNames::default(),
        };
        let nodes = live_nodes_within(graph, body);
        writer.name_ends(body);
        nodes.iter().flat_map(|&id| &graph[id].regions).for_each(|&region| writer.name_ends(region));
        // A copy's name goes to a value that a rule made without one.
        let (copies, others): (Vec<NodeId>, _) = nodes.iter().partition(|&&id| graph[id].is(structural::COPY));
        for id in others.into_iter().chain(copies) {
            if let Some(name) = graph[id].name.as_ref().filter(|_| !matches!(graph[id].ty, Type::Tuple(_))) {
                writer.name_or(writer.value_of(id), name);
            }
        }
        writer
    }

    fn name_ends(&mut self, block: BlockId) {
        let graph = self.graph;
        for &param in &graph[block].params {
            self.name_or((param, 0), graph[param].name.as_deref().unwrap_or("input"));
        }
        let mut outputs = Vec::new();
        for &control in &graph[block].controls {
            let value = self.value_of(control);
            let wanted = graph[control].name.as_ref().or(graph[graph.source(control)].name.as_ref());
            let name = self.value_names.claim(wanted.map_or("output", |name| name));
            let is_own = graph.block_of(value.0) == block && !stepfold_dialects::is_constant(&graph[value.0].op);
            let needs_identity = !is_own || self.names.contains_key(&value);
            if !needs_identity {
                self.names.insert(value, name.clone());
            }
            outputs.push((name, needs_identity));
        }
        self.outputs.insert(block, outputs);
    }

    fn value_of(&self, id: NodeId) -> Value {
        let id = self.graph.source(id);
        match self.graph[id].args[..] {
            [op] if self.graph[id].is(structural::RESULT) => (self.graph.source(op), self.graph[id].aux_int as usize),
            _ => (id, 0),
        }
    }

    fn name_or(&mut self, value: Value, wanted: &str) -> String {
        self.names.entry(value).or_insert_with(|| self.value_names.claim(wanted)).clone()
    }

    fn name(&mut self, value: Value) -> String {
        let op = self.graph[value.0].op.rsplit('.').next().unwrap_or_default();
        self.name_or(value, &format!("{op}_{}", value.0.0))
    }

    /// `declared` are the types that the model had for its outputs. A body has none.
    fn block(&mut self, block: BlockId, declared: Option<&[Type]>) -> Result<Draft<'g>, Diagnostic> {
        let graph = self.graph;
        let mut draft = Draft::new(&schema::GRAPH);
        for id in live_nodes(graph, block) {
            keep_going(256)?;
            draft = match &*graph[id].op {
                structural::COPY | structural::RESULT => draft,
                op if stepfold_dialects::is_constant(op) => draft.message("initializer", self.initializer(id)?),
                _ => draft.message("node", self.node(id)?),
            };
        }
        for &param in &graph[block].params {
            draft = draft.message("input", self.value_info(&self.names[&(param, 0)], param, None)?);
        }
        let outputs = self.outputs.remove(&block).unwrap_or_default();
        for (at, (&control, (name, needs_identity))) in graph[block].controls.iter().zip(outputs).enumerate() {
            if needs_identity {
                let identity = Draft::new(&schema::NODE).string("input", &self.name(self.value_of(control)));
                draft = draft.message("node", identity.string("output", &name).string("op_type", "Identity"));
            }
            let declared = declared.and_then(|types| types.get(at));
            draft = draft.message("output", self.value_info(&name, control, declared)?);
        }
        Ok(draft)
    }

    fn value_info(&self, name: &str, id: NodeId, declared: Option<&Type>) -> Result<Draft<'g>, Diagnostic> {
        let info = Draft::new(&schema::VALUE).string("name", name);
        let inferred = &self.graph[self.graph.source(id)].ty;
        let ty = match (inferred, declared) {
            (Type::Tensor(own), Some(Type::Tensor(stated))) if own.dims.is_none() && own.dtype == stated.dtype => {
                stated
            }
            (Type::Tensor(ty), _) | (Type::Unknown, Some(Type::Tensor(ty))) => ty,
            (Type::Unknown, None) if eval::entry_block(self.graph) != Some(self.graph.block_of(id)) => return Ok(info),
            _ => return Err(Diagnostic::new(format!("{name} has the type {inferred}, which stepfold cannot save."))),
        };
        let names = axis_names(self.graph, id);
        let dim = |(axis, size): (usize, &Option<usize>)| match (size, names.get(axis)) {
            (Some(size), _) => Draft::new(&schema::DIM).int("dim_value", *size as i64),
            (None, Some(Some(name))) => Draft::new(&schema::DIM).string("dim_param", name),
            (None, _) => Draft::new(&schema::DIM),
        };
        let shape = |dims: &Vec<_>| Draft::new(&schema::SHAPE).messages("dim", dims.iter().enumerate().map(dim));
        let tensor = Draft::new(&schema::TENSOR_TYPE).int("elem_type", code_of(ty.dtype));
        let tensor = tensor.messages("shape", ty.dims.as_ref().map(shape));
        Ok(info.message("type", Draft::new(&schema::TYPE).message("tensor_type", tensor)))
    }

    fn initializer(&mut self, id: NodeId) -> Result<Draft<'g>, Diagnostic> {
        let name = self.name((id, 0));
        let node = &self.graph[id];
        let whole = node.attrs.get("value").and_then(Attr::as_tensor).filter(|value| value.rank() > 0);
        let draft = match whole {
            Some(value) => tensor(value, elements(value)),
            None => {
                let lacking =
                    || Diagnostic::new(format!("stepfold does not hold the value of {name}, so cannot save it."));
                let value = shapes::constant(self.graph, id).ok_or_else(lacking)?;
                tensor(&value, value.to_packed_bytes().into())
            }
        };
        Ok(draft.string("name", &name))
    }

    fn node(&mut self, id: NodeId) -> Result<Draft<'g>, Diagnostic> {
        let node = &self.graph[id];
        let (dialect, op) = node.op.rsplit_once('.').unwrap_or_default();
        let mut inputs: Vec<String> = node.args.iter().map(|&arg| self.name(self.value_of(arg))).collect();
        for at in node.attrs.ints("omitted") {
            inputs.insert((at as usize).min(inputs.len()), String::new());
        }
        let mut draft = inputs.iter().fold(Draft::new(&schema::NODE), |draft, name| draft.string("input", name));
        for at in 0..if let Type::Tuple(types) = &node.ty { types.len() } else { 1 } {
            // ONNX Runtime does not compute every optional result of its own ops.
            let is_left_out = at > 0 && dialect != DEFAULT_DIALECT && !self.names.contains_key(&(id, at));
            draft = draft.string("output", &if is_left_out { String::new() } else { self.name((id, at)) });
        }
        let name = node.op_name.as_ref().or(node.scope.as_ref()).map(|name| self.op_names.claim(name));
        if let Some(name) = &name {
            draft = draft.string("name", name);
        }
        draft = draft.string("op_type", op).string("domain", domain(dialect));
        for (name, value) in stated_attrs(node) {
            let name = if name == stepfold_dialects::onnx::OWN_OPSET { "opset" } else { name };
            draft = draft.message("attribute", attribute_of(node, name, value)?);
        }
        for (&name, &region) in body_names(&node.op).iter().zip(&node.regions) {
            let body = self.block(region, None)?.string("name", name);
            let attribute = Draft::new(&schema::ATTRIBUTE).string("name", name).int("type", attribute::GRAPH);
            draft = draft.message("attribute", attribute.message("g", body));
        }
        let untold = |scope: &&Name| Some(&***scope) != name.as_deref();
        Ok(draft.messages("metadata_props", node.scope.as_ref().filter(untold).map(|scope| entry(SCOPE_KEY, scope))))
    }
}

/// The attributes that a file must state. A default may belong to a later version than the model's, so none is stated.
pub fn stated_attrs(node: &Node) -> BTreeMap<&str, &Attr> {
    let definitions = stepfold_dialects::find(&node.op).map_or(&[][..], |op| op.attrs);
    let defaults: HashMap<&str, Attr> =
        definitions.iter().filter_map(|attr| Some((attr.name, attr.default_value()?))).collect();
    let is_stated =
        |&(name, value): &(&str, &Attr)| !matches!(name, "opset" | "omitted") && defaults.get(name) != Some(value);
    node.attrs.iter().filter(is_stated).collect()
}

fn elements(value: &Tensor) -> Cow<'_, [u8]> {
    value.as_bytes().filter(|_| value.dtype().bits() >= 8).map_or_else(|| value.to_packed_bytes().into(), Cow::Borrowed)
}

fn tensor<'g>(value: &Tensor, elements: Cow<'g, [u8]>) -> Draft<'g> {
    let sized = value.shape().iter().fold(Draft::new(&schema::TENSOR), |draft, &size| draft.int("dims", size as i64));
    sized.int("data_type", code_of(value.dtype())).bytes("raw_data", elements)
}

fn attribute_of<'g>(node: &Node, name: &str, value: &'g Attr) -> Result<Draft<'g>, Diagnostic> {
    let refusal = || Diagnostic::new(format!("stepfold cannot save the attribute {name} of {}.", node.op));
    let (items, is_list) =
        if let Attr::List(items) = value { (&items[..], true) } else { (std::slice::from_ref(value), false) };
    let has_floats = items.iter().any(|item| matches!(item, Attr::Float(_)));
    // Each kind has a field and a type for one value, and others for a list.
    let either = |one: (&'static str, i64), list| if is_list { list } else { one };
    let (field, kind) = match items.first() {
        _ if has_floats => either(("f", attribute::FLOAT), ("floats", attribute::FLOATS)),
        Some(Attr::Str(_)) => either(("s", attribute::STRING), ("strings", attribute::STRINGS)),
        Some(Attr::Tensor(_)) => either(("t", attribute::TENSOR), ("tensors", attribute::TENSORS)),
        _ => either(("i", attribute::INT), ("ints", attribute::INTS)),
    };
    let add = |draft: Draft<'g>, item: &'g Attr| match item {
        _ if has_floats => Ok(draft.float(field, item.as_float().ok_or_else(refusal)? as f32)),
        Attr::Int(number) => Ok(draft.int(field, *number)),
        Attr::Bool(flag) => Ok(draft.int(field, i64::from(*flag))),
        Attr::DType(dtype) => Ok(draft.int(field, code_of(*dtype))),
        Attr::Str(text) => Ok(draft.string(field, text)),
        Attr::Tensor(value) => Ok(draft.message(field, tensor(value, elements(value)))),
        _ => Err(refusal()),
    };
    items.iter().try_fold(Draft::new(&schema::ATTRIBUTE).string("name", name).int("type", kind), add)
}
