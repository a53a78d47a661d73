//! A program's layers, and what a run made of each. It keeps statistics, and no values.

mod image;
mod overview;
mod statistics;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};

use stepfold_base::diagnostic::did_you_mean;
use stepfold_exec::eval::{Call, Outcome};
use stepfold_ir::{Graph, NodeId};
use stepfold_ops::Class;
use stepfold_protocol::Failure;
use stepfold_protocol::trace::{FindLayer, FoundLayer};
use stepfold_tensor::{Scalar, Tensor};
use stepfold_trace::{Cause, Recording, short_number};

use super::Trace;
use super::survey::Survey;
use crate::outline::{Calls, Outline, PartKind, own_name};
use crate::{Engine, Handler};

pub struct Model {
    pub outline: Outline,
    pub weights: Weights,
    /// One for each of the outline's layers.
    layers: Vec<LayerRun>,
    /// The layers of each node, of which a function's has one for each call.
    of_node: HashMap<NodeId, Vec<usize>>,
    /// Values that are no layers, since no input's values reach them, each with the first layer that reads it.
    readers: HashMap<String, Reader>,
    /// For each step from 1: its layer, or the next one if it is plumbing.
    of_step: Vec<usize>,
}

#[derive(Clone, Copy)]
struct Reader {
    layer: usize,
    /// Which of its operands the value is, if it reads it directly.
    operand: Option<usize>,
}

#[derive(Default)]
pub struct Weights {
    pub cells: u64,
    pub bytes: usize,
}

#[derive(Default)]
struct LayerRun {
    op: String,
    /// What the file calls its values, its weights and its op.
    names: Vec<String>,
    is_minor: bool,
    /// Whether its module holds nothing else, and so names it well enough.
    is_whole_module: bool,
    is_faulty: bool,
    /// The last of its steps, once it has run. An input has step 0.
    step: Option<usize>,
    /// These are of its first result.
    shape: Option<Vec<usize>>,
    range: Option<(String, String)>,
    nans: usize,
    infinities: usize,
}

impl Model {
    pub fn of(graph: &Graph) -> Model {
        let outline = Outline::of(graph, Calls::Opened);
        let mut of_node: HashMap<NodeId, Vec<usize>> = HashMap::new();
        let mut layers = Vec::new();
        for (at, layer) in outline.layers.iter().enumerate() {
            let node = &graph[layer.node];
            let named =
                [layer.node].into_iter().chain(graph.results_of(layer.node)).chain(layer.weights.iter().copied());
            let is_input = node.is(stepfold_ir::structural::PARAMETER);
            let only_moves = stepfold_dialects::find(&node.op).is_some_and(|op| op.class == Class::Layout);
            let looks_up = node.args.first().is_some_and(|table| layer.weights.contains(table));
            of_node.entry(layer.node).or_default().push(at);
            layers.push(LayerRun {
                op: if is_input { "input" } else { node.op.rsplit('.').next().unwrap_or_default() }.to_owned(),
                names: named
                    .filter_map(|id| graph[id].name.as_ref())
                    .chain(&node.op_name)
                    .map(ToString::to_string)
                    .collect(),
                is_minor: only_moves && layer.inputs.len() == 1 && !looks_up,
                shape: node.ty.as_tensor().and_then(|ty| ty.shape()),
                ..LayerRun::default()
            });
        }
        for part in outline.parts.iter().skip(1).filter(|part| part.kind == PartKind::Module) {
            if let [only] = part.children[..] {
                layers[part.last].is_whole_module |= outline.parts[only].kind == PartKind::Layer;
            }
        }
        let mut weights = Weights::default();
        let attrs = (0..graph.node_count() as u32).flat_map(|id| graph[NodeId(id)].attrs.iter());
        for constant in attrs.filter_map(|(_, attr)| attr.as_tensor()) {
            weights.cells += constant.len() as u64;
            weights.bytes = weights.bytes.saturating_add(
                constant.allocation().bytes.min(constant.len().saturating_mul(constant.dtype().bytes())),
            );
        }
        let readers = readers(graph, &outline);
        Model { outline, weights, layers, of_node, readers, of_step: Vec::new() }
    }

    fn layer(&self, path: &[Call], node: NodeId) -> Option<usize> {
        let is_it = |&at: &usize| self.outline.layers[at].calls.iter().eq(path.iter().map(|call| &call.node));
        self.of_node.get(&node)?.iter().copied().find(is_it)
    }

    /// The node's layer, or that of the loop or the branch which it runs in.
    pub fn layer_around(&self, path: &[Call], node: NodeId) -> Option<usize> {
        self.layer(path, node)
            .or_else(|| (0..path.len()).find_map(|depth| self.layer(&path[..depth], path[depth].node)))
    }

    fn path_of(&self, node: NodeId) -> Option<&[String]> {
        Some(&self.outline.layers[*self.of_node.get(&node)?.first()?].path)
    }

    pub fn name_of(&self, graph: &Graph, node: NodeId) -> String {
        let as_written = || graph[node].name.as_ref().map_or_else(|| own_name(&graph[node]), ToString::to_string);
        self.path_of(node).map_or_else(as_written, |path| path.join("/"))
    }

    /// The end of a value's name, which is short enough to stand over a picture.
    pub fn short_name(&self, graph: &Graph, node: NodeId) -> String {
        if let Some(&at) = self.of_node.get(&node).and_then(|layers| layers.first()) {
            let path = &self.outline.layers[at].path;
            let end = &path[path.len().saturating_sub(2)..];
            // With a slash, it would read as a division.
            return if self.layers[at].is_whole_module { end[0].clone() } else { end.join(".") };
        }
        let name = own_name(&graph[node]);
        name.rmatch_indices('.').nth(1).map_or(name.as_str(), |(at, _)| &name[at + 1..]).to_owned()
    }

    /// Notes what a node gave, once the recording has `steps` steps.
    pub fn hear(&mut self, path: &[Call], node: NodeId, outcome: &Outcome, steps: usize) {
        let Some(at) = self.layer(path, node) else { return };
        let layer = &mut self.layers[at];
        let value = match outcome {
            Ok(value) => value,
            Err(missing) => return layer.is_faulty = missing.node == node,
        };
        layer.step = Some(steps);
        self.of_step.resize(steps, at);
        if let Some(survey) = value.tensors().into_iter().next().map(Survey::of) {
            layer.shape = Some(survey.tensor.shape().to_vec());
            layer.range = range(&survey);
            layer.nans = survey.nans;
            layer.infinities = survey.infinities;
        }
    }

    /// Where a NaN that reaches the outputs first comes into a layer. That is the whole story if no op makes one.
    pub fn given_nan(&self, recording: &Recording) -> Option<Cause> {
        let first_nan = |tensor: &Tensor| tensor.iter().position(Scalar::is_nan);
        let step =
            self.layers.iter().filter(|layer| layer.nans > 0).find_map(|layer| layer.step.filter(|&step| step > 0))?;
        recording.outputs.iter().find_map(first_nan)?;
        let op = recording.op_at(step)?;
        let tensor = recording.operands(op).into_iter().find(|operand| recording.holds_nan(&operand.snapshot))?;
        let index = first_nan(&recording.cells(&tensor.snapshot))?;
        let holder = if tensor.snapshot.value.0 < recording.inputs.len() { "input" } else { "program's own numbers" };
        let sentence =
            format!("{} is NaN before any op works on it: the NaN is in the {holder}.", tensor.cell_name(index));
        Some(Cause { step, line: recording.line_of(op.span.start), tensor, index, sentence })
    }
}

fn readers(graph: &Graph, outline: &Outline) -> HashMap<String, Reader> {
    let mut seen = HashSet::<NodeId>::from_iter(outline.layers.iter().map(|layer| layer.node));
    let mut readers = HashMap::new();
    for (layer, own) in outline.layers.iter().enumerate() {
        let mut waiting = Vec::from_iter(graph[own.node].args.iter().enumerate().map(|(at, &id)| (id, Some(at))));
        while let Some((id, operand)) = waiting.pop() {
            if seen.insert(id) {
                readers.extend(graph[id].name.iter().map(|name| (name.to_string(), Reader { layer, operand })));
                waiting.extend(graph[id].args.iter().map(|&id| (id, None)));
            }
        }
    }
    readers
}

fn range(survey: &Survey) -> Option<(String, String)> {
    let show = |index| short_number(survey.tensor.show(index));
    survey.extremes.map(|(low, high)| (show(low), show(high)))
}

impl Trace {
    fn model(&self) -> Result<&Model, Failure> {
        self.model.as_ref().ok_or_else(|| Failure::new("Only a program has layers, and none is open here."))
    }
}

impl Handler for FindLayer {
    fn answer(self, engine: &mut Engine) -> Result<FoundLayer, Failure> {
        let trace = Trace::of(engine, &self.session)?;
        let model = trace.model()?;
        let names = model.outline.layers.iter().map(|layer| layer.name());
        let by_value = || model.layers.iter().position(|layer| layer.names.contains(&self.name));
        let is_start = |name: &String| name.split(';').next() == Some(&self.name);
        let by_start = || model.layers.iter().position(|layer| layer.names.iter().any(is_start));
        let own = by_value().or_else(|| names.clone().position(|name| name == self.name)).or_else(by_start);
        let reader = model.readers.get(&self.name).filter(|_| own.is_none());
        let Some(at) = own.or(reader.map(|reader| reader.layer)) else {
            let known = model.layers.iter().flat_map(|layer| &layer.names).map(String::as_str);
            return Err(Failure::new(format!("No layer is named {}.{}", self.name, did_you_mean(&self.name, known))));
        };
        let step =
            model.layers[at].step.ok_or_else(|| Failure::new(format!("The run does not reach {}.", self.name)))?;
        let value = trace.recording.op_at(step).and_then(|op| match reader {
            Some(reader) => trace.recording.operands(op).into_iter().nth(reader.operand?),
            None => trace.recording.results(op).into_iter().next(),
        });
        Ok(FoundLayer { step: step as u64, key: value.map(|value| trace.registry.key(&value)) })
    }
}
