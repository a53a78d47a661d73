//! Tells a program's layers from its plumbing, and finds the module of each.

use std::collections::HashMap;

use stepfold_dialects::Control;
use stepfold_exec::eval;
use stepfold_ir::{BlockId, Graph, Node, NodeId, dependencies, live_nodes, structural};
use stepfold_ops::Class;

use super::{Calls, Layer};

/// The ops that read their operand's shape, and none of its values.
const SHAPE_READERS: [&str; 8] = [
    "onnx.Shape",
    "onnx.Size",
    "tf.Shape",
    "tf.ShapeN",
    "tf.Size",
    "tf.Rank",
    "tfl.shape",
    "stablehlo.get_dimension_size",
];
/// More inputs than this are mostly weights or a cache. They share a module, and no line leads from them.
const MOST_DRAWN_INPUTS: usize = 4;
/// Calls stay closed past this many nodes, since opening them can double a program at each level.
const MOST_NODES: usize = 50_000;
const DEEPEST_CALL: usize = 8;
const DEEPEST_MODULE: usize = 24;
const MOST_WEIGHTS: usize = 8;

/// What a value comes from.
#[derive(Clone, Default)]
struct Flow {
    /// Whether it depends on the values of the inputs.
    is_data: bool,
    layers: Vec<usize>,
    weights: Vec<NodeId>,
}

struct Finder<'a> {
    graph: &'a Graph,
    opens_calls: bool,
    has_inputs: bool,
    nodes_seen: usize,
    layers: Vec<Layer>,
    /// For each layer, the module that a reader with none of its own joins.
    homes: Vec<Vec<String>>,
}

pub fn find(graph: &Graph, calls: Calls) -> Vec<Layer> {
    let Some(block) = eval::entry_block(graph) else { return Vec::new() };
    let parameters = eval::parameters(graph);
    let mut finder = Finder {
        graph,
        opens_calls: calls == Calls::Opened,
        has_inputs: !parameters.is_empty(),
        nodes_seen: 0,
        layers: Vec::new(),
        homes: Vec::new(),
    };
    let are_drawn = parameters.len() <= MOST_DRAWN_INPUTS;
    let mut flows = Vec::new();
    for (at, &node) in parameters.iter().enumerate() {
        let name = graph[node].name.as_ref().map_or_else(|| format!("arg{at}"), ToString::to_string);
        let path = if are_drawn { vec![name] } else { vec!["inputs".to_owned(), name] };
        finder.layers.push(Layer { node, calls: Vec::new(), path, inputs: Vec::new(), weights: Vec::new() });
        finder.homes.push(Vec::new());
        flows.push(Flow { is_data: true, layers: Vec::from_iter(are_drawn.then_some(at)), weights: Vec::new() });
    }
    finder.walk(block, flows, &[], &[]);
    finder.layers
}

impl Flow {
    fn joined<'a>(flows: impl Iterator<Item = &'a Flow>) -> Flow {
        let mut all = Flow::default();
        for flow in flows {
            all.is_data |= flow.is_data;
            all.layers.extend(&flow.layers);
            all.weights.extend(flow.weights.iter().take(MOST_WEIGHTS.saturating_sub(all.weights.len())));
        }
        all.layers.sort_unstable();
        all.layers.dedup();
        all
    }
}

impl Finder<'_> {
    /// Adds the layers of a block that is given `arguments`, and tells what its results come from.
    fn walk(&mut self, block: BlockId, arguments: Vec<Flow>, calls: &[NodeId], modules: &[String]) -> Vec<Flow> {
        let graph = self.graph;
        let mut flows: HashMap<NodeId, Flow> = graph[block].params.iter().copied().zip(arguments).collect();
        let mut results_of_calls: HashMap<NodeId, Vec<Flow>> = HashMap::new();
        for id in live_nodes(graph, block) {
            self.nodes_seen += 1;
            let node = &graph[id];
            let op = stepfold_dialects::find(&node.op);
            let control = op.and_then(|op| op.control());
            let read = Flow::joined(dependencies(graph, id).iter().filter_map(|id| flows.get(id)));
            let hands_on = node.is(structural::COPY)
                || node.is(structural::RESULT)
                || matches!(control, Some(Control::Tuple | Control::TupleElement));
            let only_moves = op.is_some_and(|op| op.class == Class::Layout);
            let flow = if hands_on {
                let of_call = node.args.first().and_then(|call| results_of_calls.get(call));
                let of_call = of_call.filter(|_| node.is(structural::RESULT));
                of_call.and_then(|results| results.get(node.aux_int as usize)).cloned().unwrap_or(read)
            } else if node.args.is_empty() && node.regions.is_empty() && op.is_some() && control.is_none() {
                // Where there is no input, the constants are the data.
                Flow { is_data: !self.has_inputs, layers: Vec::new(), weights: vec![id] }
            } else if reads_only_shape(node) {
                Flow::default()
            } else if !read.is_data || (read.layers.is_empty() && only_moves) {
                read
            } else if let Some((name, body)) = self.callee(node, control, calls) {
                let arguments = node.args.iter().map(|id| flows.get(id).cloned().unwrap_or_default()).collect();
                let inner = [modules, &stated_modules(node).unwrap_or_default(), &[name]].concat();
                let results = self.walk(body, arguments, &[calls, &[id]].concat(), &inner);
                Flow::joined(results_of_calls.entry(id).or_insert(results).iter())
            } else {
                self.add(id, read, calls, modules)
            };
            flows.insert(id, flow);
        }
        graph[block].controls.iter().map(|id| flows.get(id).cloned().unwrap_or_default()).collect()
    }

    /// The name and the body of the function that a node calls, if the call is to be opened.
    fn callee(&self, node: &Node, control: Option<Control>, calls: &[NodeId]) -> Option<(String, BlockId)> {
        let has_room = self.nodes_seen < MOST_NODES && calls.len() < DEEPEST_CALL;
        let is_opened = self.opens_calls && has_room && matches!(control, Some(Control::Call));
        let name = stepfold_ir::callees(node).pop().filter(|_| is_opened)?;
        Some((name.to_string(), *self.graph.function(&name)?.blocks.first()?))
    }

    fn add(&mut self, id: NodeId, read: Flow, calls: &[NodeId], outer: &[String]) -> Flow {
        let node = &self.graph[id];
        let by_weight = || read.weights.iter().find_map(|&weight| modules_of_weight(self.graph[weight].name.as_ref()?));
        let is_window = stepfold_dialects::find(&node.op).is_some_and(|op| op.class == Class::Window);
        let (mut path, home) = if let Some(mut modules) = stated_modules(node) {
            // A convolution that has taken in its batch norm is exported under the norm's name, but keeps its weight's.
            if let (Some((own, around)), Some(mut of_weight)) =
                (modules.split_last_mut(), by_weight().filter(|_| is_window))
                && let Some(name) = of_weight.pop().filter(|name| !around.contains(name))
                && of_weight.iter().all(|module| around.contains(module))
            {
                *own = name;
            }
            let path = [outer, &modules].concat();
            (path.clone(), path)
        } else if let Some(modules) = by_weight() {
            // The weight's module is this layer alone. What follows it belongs to the block around that.
            ([outer, &modules].concat(), [outer, &modules[..modules.len() - 1]].concat())
        } else {
            let of_input = read.layers.last().filter(|&&input| self.layers[input].calls == calls);
            let path = of_input.map_or(outer.to_vec(), |&input| self.homes[input].clone());
            (path.clone(), path)
        };
        path.truncate(DEEPEST_MODULE);
        path.push(own_name(node));
        self.layers.push(Layer { node: id, calls: calls.to_vec(), path, inputs: read.layers, weights: read.weights });
        self.homes.push(home);
        Flow { is_data: true, layers: vec![self.layers.len() - 1], weights: Vec::new() }
    }
}

pub fn reads_only_shape(node: &Node) -> bool {
    SHAPE_READERS.contains(&&*node.op)
}

/// A fused op of TensorFlow Lite has the names of all that it took in, with `;` between them.
fn full_name(node: &Node) -> Option<&str> {
    node.scope.as_ref().or(node.name.as_ref())?.split(';').next()
}

fn stated_modules(node: &Node) -> Option<Vec<String>> {
    let (modules, _) = full_name(node)?.rsplit_once('/')?;
    Some(modules.split('/').filter(|name| !name.is_empty()).map(str::to_owned).collect())
}

/// A node's name without its modules.
pub fn own_name(node: &Node) -> String {
    let plain_op = || node.op.rsplit('.').next().unwrap_or_default().to_owned();
    match full_name(node).and_then(|name| name.rsplit('/').next()).filter(|name| !name.is_empty()) {
        // PyTorch's private operators, such as `_native_batch_norm_legit_no_training`, tell less than the op does.
        Some(name) if name.starts_with('_') && node.scope.is_some() => plain_op(),
        Some(name) if name.starts_with(|sign: char| sign.is_ascii_digit()) => format!("%{name}"),
        Some(name) => name.strip_suffix("_output_0").unwrap_or(name).to_owned(),
        None => plain_op(),
    }
}

/// From `encoder.layer.0.dense.weight`: `encoder`, `layer.0` and `dense`.
fn modules_of_weight(name: &str) -> Option<Vec<String>> {
    let is_number = |word: &str| word.bytes().all(|byte| byte.is_ascii_digit());
    // HLO numbers its constants in the same way, as in `constant.12`.
    let (words, _) = name.rsplit_once('.').filter(|(_, last)| !is_number(last) && !name.contains('/'))?;
    let mut modules: Vec<String> = Vec::new();
    for word in words.split('.') {
        match modules.last_mut().filter(|_| is_number(word)) {
            Some(list) => *list = format!("{list}.{word}"),
            None => modules.push(word.to_owned()),
        }
    }
    Some(modules)
}
