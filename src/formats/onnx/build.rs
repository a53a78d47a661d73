//! From a model's graphs and functions to one program.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use super::tensors::{Decoded, Tensors};
use super::versions::{OLDEST_OPSET, first_version};
use super::{DEFAULT_DIALECT, METADATA, OPSETS, attrs, body_names, scopes, types};
use crate::content::Content;
use crate::protobuf::Message;
use stepfold_base::budget::Budget;
use stepfold_base::diagnostic::{Diagnostic, counted};
use stepfold_base::limits::{MAX_NODES, MAX_RESULTS};
use stepfold_ir::{AXIS_NAMES, Block, BlockId, Function, Graph, Name, Node, NodeId, Type, structural};
use stepfold_ops::{Attr, Attrs};

type Proto<'m> = &'m Message<'m>;

/// Calls and bodies inside one another.
const MAX_DEPTH: usize = 64;
/// Bytes of names and attributes that calls may repeat.
const MAX_WORK: u64 = 1 << 28;

/// What the nodes of the main graph, or of one call of a function, have in common.
struct Call<'m> {
    /// The version of each dialect.
    opsets: Rc<Attrs>,
    /// The attributes that the caller gave, and the function's defaults for the others.
    attributes: HashMap<String, Proto<'m>>,
    /// It goes before each name, and ends with `/`. The main graph has none.
    prefix: String,
}

/// The values that a graph has defined so far, within those of the graph around it.
#[derive(Default)]
struct Values<'o> {
    /// `None` is an optional input that the function's caller left out.
    own: HashMap<String, Option<NodeId>>,
    outer: Option<&'o Values<'o>>,
    /// What `value_info` says.
    declared: HashMap<String, Type>,
}

impl Values<'_> {
    /// The empty name stands for an operand that is left out.
    fn find(&self, name: &str) -> Result<Option<NodeId>, Diagnostic> {
        match (self.own.get(name), self.outer) {
            _ if name.is_empty() => Ok(None),
            (Some(&value), _) => Ok(value),
            (None, Some(outer)) => outer.find(name),
            (None, None) => Err(Diagnostic::new(format!("No input, initializer or earlier node gives {name}."))),
        }
    }

    fn define(&mut self, name: &str, value: Option<NodeId>) -> Result<(), Diagnostic> {
        match !name.is_empty() && self.own.insert(name.to_owned(), value).is_some() {
            true => Err(Diagnostic::new(format!("Two values have the name {name}. Each needs its own."))),
            false => Ok(()),
        }
    }
}

struct Builder<'m> {
    graph: Graph,
    tensors: Tensors<'m>,
    /// By op and overload, each with its opsets.
    functions: HashMap<(String, String), (Proto<'m>, Rc<Attrs>)>,
    depth: usize,
    work: Budget,
}

pub fn program<'m>(model: Proto<'m>, content: &'m Content<'m>) -> Result<Graph, Diagnostic> {
    let Some(main) = model.message("graph") else {
        return Err(Diagnostic::new("The ONNX model has no graph. The file may be cut short: save it again."));
    };
    let opsets = opsets_of(model, &Attrs::new());
    if opsets.is_empty() {
        return Err(Diagnostic::new("The ONNX model names no opset. The file may be cut short: save it again."));
    }
    let function = |proto: Proto<'m>| {
        let key = (op_name(proto, "name"), proto.string("overload").into_owned());
        (key, (proto, Rc::new(opsets_of(proto, &opsets))))
    };
    let mut builder = Builder {
        graph: Graph::new(&stepfold_ir::Tensors),
        tensors: Tensors::new(content),
        functions: model.messages("functions").map(function).collect(),
        depth: 0,
        work: Budget::new(MAX_WORK),
    };
    let call = Call { opsets: Rc::new(opsets.clone()), attributes: HashMap::new(), prefix: String::new() };
    let block = builder.block(main, "func.return", &call, None)?;
    let mut graph = builder.graph;
    let ends = main.messages("input").chain(main.messages("output"));
    // Attributes are quick to collect only in their own order.
    let axes = BTreeMap::from_iter(ends.filter_map(|value| Some((value.string("name"), types::axis_names(value)?))));
    let axes = axes.into_iter().collect();
    let attrs = Attrs::new().with(OPSETS, Attr::Dict(opsets)).with(AXIS_NAMES, Attr::Dict(axes));
    let texts = model.messages("metadata_props").flat_map(|entry| [entry.string("key"), entry.string("value")]);
    let attrs = attrs.with(METADATA, Attr::List(texts.map(|text| Attr::Str(text.into())).collect()));
    let types = |ids: &[NodeId]| ids.iter().map(|&id| graph[id].ty.clone()).collect();
    let params = types(&graph[block].params);
    let results = main.messages("output").map(types::declared).collect::<Result<_, _>>()?;
    graph.functions.push(Function { name: "main".into(), blocks: vec![block], params, results, attrs });
    Ok(graph)
}

fn dialect(proto: &Message) -> String {
    match &*proto.string("domain") {
        "" | "ai.onnx" => DEFAULT_DIALECT.to_owned(),
        domain => domain.to_owned(),
    }
}

fn op_name(proto: &Message, field: &'static str) -> String {
    format!("{}.{}", dialect(proto), proto.string(field))
}

/// A model has few domains, and a list of very many would take quadratic time.
fn opsets_of(proto: &Message, inherited: &Attrs) -> Attrs {
    const MOST_DOMAINS: usize = 100;
    let imports = proto.messages("opset_import").take(MOST_DOMAINS);
    imports.fold(inherited.clone(), |opsets, import| opsets.with(&dialect(import), Attr::Int(import.int("version"))))
}

fn opset_of(node: &Message, call: &Call) -> Result<i64, Diagnostic> {
    let dialect = dialect(node);
    let op = node.string("op_type");
    match call.opsets.get(&dialect).and_then(Attr::as_int) {
        // An op that has not changed since is read in an older version too.
        Some(version @ ..OLDEST_OPSET) if dialect == DEFAULT_DIALECT && version < first_version(&op) => {
            Err(Diagnostic::new(format!(
                "The model uses opset {version} of ONNX, and stepfold reads its {op} from opset {OLDEST_OPSET} on. Export it \
             again with a later opset, or convert it: `onnx.version_converter.convert_version(model, 17)`."
            )))
        }
        Some(version) => Ok(version),
        None => Err(Diagnostic::new(format!(
            "The model does not say which version of {dialect} it uses. The file may be cut short: save it again."
        ))),
    }
}

/// Names the node or the initializer in which a fault lies.
fn within(name: &str) -> impl Fn(Diagnostic) -> Diagnostic {
    move |fault| Diagnostic::new(format!("In {name}: {fault}"))
}

impl<'m> Builder<'m> {
    fn block(
        &mut self,
        proto: Proto<'m>,
        kind: &str,
        call: &Call<'m>,
        outer: Option<&Values>,
    ) -> Result<BlockId, Diagnostic> {
        let block = self.graph.add_block(Block::default());
        let mut values = Values { outer, ..Values::default() };
        let sparse_name = |sparse: Proto<'m>| sparse.message("values").map(|values| values.string("name"));
        let dense = proto.messages("initializer").map(|tensor| (tensor.string("name"), tensor, false));
        let sparse = proto.messages("sparse_initializer").map(|x| (sparse_name(x).unwrap_or_default(), x, true));
        let initializers: Vec<_> = dense.chain(sparse).collect();
        let initialized: HashSet<&str> = initializers.iter().map(|(name, ..)| &**name).collect();
        let mut params = Vec::new();
        for input in proto.messages("input").filter(|input| !initialized.contains(&*input.string("name"))) {
            let parameter = Node::new(structural::PARAMETER, types::declared(input)?, Vec::new());
            let parameter = Node { aux_int: params.len() as i64, ..parameter };
            params.push(self.add_value(block, parameter, &input.string("name"), call, &mut values)?);
        }
        for (name, tensor, is_sparse) in &initializers {
            let decoded = if *is_sparse { self.tensors.sparse(tensor) } else { self.tensors.dense(tensor) };
            self.add_value(block, constant(decoded.map_err(within(name))?), name, call, &mut values)?;
        }
        for value in proto.messages("value_info").chain(proto.messages("output")) {
            self.spend(value)?;
            values.declared.insert(value.string("name").into_owned(), types::declared(value)?);
        }
        self.add_nodes(block, proto, call, &mut values)?;
        let result = |output: Proto| {
            values.find(&output.string("name"))?.ok_or_else(|| Diagnostic::new("An output of a graph has no value."))
        };
        let controls = proto.messages("output").map(result).collect::<Result<_, _>>()?;
        self.graph.replace_block(block, Block { kind: kind.into(), controls, params, ..Block::default() });
        Ok(block)
    }

    fn add_nodes(
        &mut self,
        block: BlockId,
        holder: Proto<'m>,
        call: &Call<'m>,
        values: &mut Values,
    ) -> Result<(), Diagnostic> {
        if self.depth >= MAX_DEPTH {
            let message = format!("Functions and bodies are nested more than {MAX_DEPTH} deep, or one calls itself.");
            return Err(Diagnostic::new(message));
        }
        self.depth += 1;
        for node in in_dependency_order(holder) {
            self.add_node(block, node, call, values)?;
        }
        self.depth -= 1;
        Ok(())
    }

    /// Counts a message each time that it is built, as a function's are at every call.
    fn spend(&mut self, proto: &Message) -> Result<(), Diagnostic> {
        let work = proto.own_size() + proto.descendants().count() as u64;
        if self.work.spend(work).is_err() || self.graph.node_count() >= MAX_NODES {
            let message = format!("With its functions written out, the model passes the limit of {MAX_NODES} nodes.");
            return Err(Diagnostic::new(message));
        }
        Ok(())
    }

    fn add_value(
        &mut self,
        block: BlockId,
        node: Node,
        name: &str,
        call: &Call,
        values: &mut Values,
    ) -> Result<NodeId, Diagnostic> {
        self.work.charge((call.prefix.len() + name.len()) as u64);
        self.spend(&Message::default())?;
        let full_name = (!name.is_empty()).then(|| format!("{}{name}", call.prefix).into());
        let id = self.graph.add(block, Node { name: full_name, ..node });
        values.define(name, Some(id))?;
        Ok(id)
    }

    fn add_node(
        &mut self,
        block: BlockId,
        proto: Proto<'m>,
        call: &Call<'m>,
        values: &mut Values,
    ) -> Result<(), Diagnostic> {
        self.spend(proto)?;
        let op = op_name(proto, "op_type");
        let mut outputs: Vec<_> = proto.strings("output").map(|(name, _)| name).collect();
        // Split tells the number of its parts by its outputs, named or not.
        while outputs.last().is_some_and(|name| name.is_empty()) && op != "onnx.Split" {
            outputs.pop();
        }
        let own_name = proto.string("name");
        let label = [&own_name].into_iter().chain(&outputs).find(|name| !name.is_empty()).map_or(&*op, |name| name);
        let inputs = proto.strings("input").map(|(name, _)| values.find(&name));
        let inputs: Vec<Option<NodeId>> = inputs.collect::<Result<_, _>>().map_err(within(label))?;
        let attributes = attributes_of(proto, call);
        if let Some(function) = self.functions.get(&(op.clone(), proto.string("overload").into_owned())).cloned() {
            let prefix = format!("{}{label}/", call.prefix);
            let results = self.inline(block, function, &inputs, attributes, prefix)?;
            if outputs.len() > results.len() {
                let complaint = format!("{op} has {}, not {}.", counted(results.len(), "result"), outputs.len());
                return Err(within(label)(Diagnostic::new(complaint)));
            }
            for (name, (result, is_new)) in outputs.iter().zip(results).filter(|(name, _)| !name.is_empty()) {
                self.name_result(block, result, is_new, name, call, values)?;
            }
            return Ok(());
        }
        let opset = opset_of(proto, call)?;
        let mut node = self.operation(&op, opset, inputs, &attributes).map_err(within(label))?;
        for &body in body_names(&op) {
            let graph = attributes.get(body).and_then(|attribute| attribute.message("g"));
            let graph = graph.ok_or_else(|| within(label)(Diagnostic::new(format!("{op} needs the graph {body}."))))?;
            node.regions.push(self.block(graph, "onnx.Yield", call, Some(values))?);
        }
        node.op_name = (!own_name.is_empty()).then(|| format!("{}{own_name}", call.prefix).into());
        node.scope = match call.prefix.is_empty() {
            true => scopes::of_node(proto).map(Name::from),
            false => Some(format!("{}{}", call.prefix, label.trim_start_matches('/')).into()),
        };
        // Only an unknown op takes the types that the file declares. Those are often stale, and the rest are inferred.
        let is_known = stepfold_dialects::find(&op).is_some();
        let declared = |name: &str| values.declared.get(name).filter(|_| !is_known).cloned().unwrap_or(Type::Unknown);
        let types: Vec<Type> = outputs.iter().map(|name| declared(name)).collect();
        if let [name] = &outputs[..] {
            let ty = if node.ty == Type::Unknown { types[0].clone() } else { node.ty.clone() };
            return self.add_value(block, Node { ty, ..node }, name, call, values).map(drop);
        }
        if outputs.len() > MAX_RESULTS {
            return Err(within(label)(Diagnostic::new(format!("An op can have {MAX_RESULTS} results."))));
        }
        let scope = node.scope.clone();
        let whole = self.graph.add(block, Node { ty: Type::Tuple(types.clone().into()), ..node });
        for (at, (name, ty)) in outputs.iter().zip(types).enumerate().filter(|(_, (name, _))| !name.is_empty()) {
            let result = Node::new(structural::RESULT, ty, vec![whole]);
            self.add_value(block, Node { aux_int: at as i64, scope: scope.clone(), ..result }, name, call, values)?;
        }
        Ok(())
    }

    /// A node without its names and bodies.
    fn operation(
        &mut self,
        op: &str,
        opset: i64,
        mut inputs: Vec<Option<NodeId>>,
        attributes: &HashMap<String, Proto<'m>>,
    ) -> Result<Node, Diagnostic> {
        const MOST_ATTRIBUTES: usize = 100;
        if op == "onnx.Constant" {
            let [value] = Vec::from_iter(attributes.values())[..] else {
                return Err(Diagnostic::new("A Constant needs exactly one attribute, its value."));
            };
            self.work.charge(value.own_size());
            return Ok(constant(attrs::constant(value, &mut self.tensors)?));
        }
        if attributes.len() > MOST_ATTRIBUTES {
            return Err(Diagnostic::new(format!("A node can have {MOST_ATTRIBUTES} attributes.")));
        }
        let mut attrs = Attrs::new();
        for (name, &attribute) in attributes.iter().filter(|(name, _)| !body_names(op).contains(&name.as_str())) {
            self.work.charge(attribute.own_size());
            attrs.set(name, attrs::value(attribute, &mut self.tensors)?);
        }
        if let Some(own) = attrs.remove("opset") {
            attrs.set(stepfold_dialects::onnx::OWN_OPSET, own);
        }
        attrs.set("opset", Attr::Int(opset));
        while inputs.last() == Some(&None) {
            inputs.pop();
        }
        if inputs.contains(&None) {
            attrs.set("omitted", Attr::ints((0..).zip(&inputs).filter(|(_, id)| id.is_none()).map(|(at, _)| at)));
        }
        Ok(Node { attrs, ..Node::new(op, Type::Unknown, inputs.into_iter().flatten().collect()) })
    }

    /// Adds the body of a function. With each result comes whether this call made it, and gives it only there.
    fn inline(
        &mut self,
        block: BlockId,
        (function, opsets): (Proto<'m>, Rc<Attrs>),
        inputs: &[Option<NodeId>],
        mut attributes: HashMap<String, Proto<'m>>,
        prefix: String,
    ) -> Result<Vec<(Option<NodeId>, bool)>, Diagnostic> {
        self.work.charge(prefix.len() as u64 + function.own_size());
        for default in function.messages("attribute_proto") {
            attributes.entry(default.string("name").into_owned()).or_insert(default);
        }
        let mut values = Values::default();
        let params: Vec<_> = function.strings("input").map(|(name, _)| name).collect();
        if inputs.len() > params.len() {
            let (name, wanted) = (function.string("name"), counted(params.len(), "input"));
            return Err(Diagnostic::new(format!("The function {name} takes {wanted}, but got {}.", inputs.len())));
        }
        for (at, name) in params.iter().enumerate() {
            values.define(name, inputs.get(at).copied().flatten())?;
        }
        let first = NodeId(self.graph.node_count() as u32);
        self.add_nodes(block, function, &Call { opsets, attributes, prefix }, &mut values)?;
        let mut given = HashSet::new();
        let result = |(name, _): (std::borrow::Cow<str>, _)| {
            values.find(&name).map(|id| (id, id.is_some_and(|id| id >= first && given.insert(id))))
        };
        function.strings("output").map(result).collect()
    }

    /// Gives a function's result the name that its caller has for it.
    fn name_result(
        &mut self,
        block: BlockId,
        result: Option<NodeId>,
        is_new: bool,
        name: &str,
        call: &Call,
        values: &mut Values,
    ) -> Result<(), Diagnostic> {
        match result {
            Some(id) if is_new => {
                let renamed = Node { name: Some(format!("{}{name}", call.prefix).into()), ..self.graph[id].clone() };
                self.graph.replace(id, renamed);
                values.define(name, result)
            }
            Some(id) => {
                let copy = Node::new(structural::COPY, Type::Unknown, vec![id]);
                self.add_value(block, copy, name, call, values).map(drop)
            }
            None => values.define(name, None),
        }
    }
}

fn constant(decoded: Decoded) -> Node {
    let (ty, value) = match decoded {
        Ok(tensor) => (Type::Tensor(tensor.ty()), Attr::Tensor(tensor)),
        Err(element) => (types::foreign(&element), Attr::Opaque(attrs::LEFT_OUT.into())),
    };
    Node { attrs: Attrs::new().with("value", value), ..Node::new("onnx.Constant", ty, Vec::new()) }
}

/// An attribute that refers to one of the function's takes its value, or is absent if that is.
fn attributes_of<'m>(node: Proto<'m>, call: &Call<'m>) -> HashMap<String, Proto<'m>> {
    let resolved = |attribute: Proto<'m>| match &*attribute.string("ref_attr_name") {
        "" => Some(attribute),
        referred => call.attributes.get(referred).copied(),
    };
    node.messages("attribute").filter_map(|each| Some((each.string("name").into_owned(), resolved(each)?))).collect()
}

/// The nodes as the file lists them, but each after those that it reads. ONNX asks for that order, yet tools that edit a
/// model often append their nodes, and ONNX Runtime accepts that. A ring is left for the lookup of its names to refuse.
fn in_dependency_order<'m>(holder: Proto<'m>) -> Vec<Proto<'m>> {
    let nodes: Vec<Proto> = holder.messages("node").collect();
    let outputs =
        nodes.iter().enumerate().flat_map(|(at, node)| node.strings("output").map(move |(name, _)| (name, at)));
    let makers: HashMap<_, usize> = outputs.filter(|(name, _)| !name.is_empty()).collect();
    let mut order = Vec::new();
    let mut is_seen = vec![false; nodes.len()];
    let mut pending: Vec<(usize, bool)> = (0..nodes.len()).rev().map(|at| (at, false)).collect();
    while let Some((at, is_ready)) = pending.pop() {
        if is_ready {
            order.push(nodes[at]);
        } else if !std::mem::replace(&mut is_seen[at], true) {
            pending.push((at, true));
            let reads = nodes[at].descendants().flat_map(|inner| inner.strings("input"));
            pending.extend(reads.filter_map(|(name, _)| Some((*makers.get(&name)?, false))));
        }
    }
    order
}
