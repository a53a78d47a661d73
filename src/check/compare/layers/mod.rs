//! Two models on one input, layer by layer: how far they are apart, and where that comes from.
//!
//! A *layer* here is a pair of values that stand for each other, with the ops that lead to them from the pairs before.
//! Its error is *made* there as far as it stays when the layer reads the first model's operands, and else *passed on*.
//! No run keeps more than the values that it still needs.

mod gap;
mod model;
mod pairing;
mod part;
mod rounding;
mod scale;
mod sketch;
mod sweep;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashSet};

pub use part::Part;
pub use rounding::{Losses, RunIn};

use gap::Gap;
use model::{Model, Segment, Walk};
use pairing::Link;
use sweep::Sweep;

use super::Refusal;
use stepfold_base::budget::Progress;
use stepfold_base::diagnostic::{Diagnostic, counted};
use stepfold_exec::eval::{self, Cause};
use stepfold_ir::{Graph, NodeId, structural};
use stepfold_tensor::{Change, DType, Layout, Margin, Tensor, shape};

/// The bytes of layers' values that are kept for looking at. Others are computed again.
const MOST_KEPT: usize = 32 << 20;

/// What to run, and which values to hold against each other.
struct Plan {
    models: [Model; 2],
    inputs: [Vec<Option<Tensor>>; 2],
    links: Vec<Link>,
    run_in: Option<RunIn>,
    has_products: bool,
}

pub struct LayerComparison {
    plan: Plan,
    /// In the second model's order. Shapes, and what only moves cells, are listed only where they differ.
    pub layers: Vec<Layer>,
    pub outputs: [Result<Vec<Tensor>, Vec<Diagnostic>>; 2],
    /// Whether the second model has no results because stepfold cannot run one of its ops.
    pub meets_unknown_op: bool,
    /// By link.
    kept: BTreeMap<usize, LayerValues>,
}

#[derive(Clone, Debug)]
pub struct Layer {
    link: usize,
    pub ends: [LayerEnd; 2],
    /// Each is a root mean square, as a share of that of the first model's value.
    pub made: f64,
    pub passed_on: f64,
    pub total: f64,
    /// The share by which rounding may move a cell of this layer.
    pub band: f64,
    /// What the layer does by itself.
    pub change: Change,
    /// The same in the whole run, by the layer's own band.
    pub total_change: Change,
    /// The cells that have a NaN or an infinity in one whole run alone.
    pub non_finite: usize,
    pub losses: Losses,
    pub is_result: bool,
}

/// A layer in one of the models.
#[derive(Clone, Debug)]
pub struct LayerEnd {
    /// In the program as it was given.
    pub node: NodeId,
    pub name: Option<String>,
    /// Those that compute the layer from the input, in order.
    pub ops: Vec<String>,
    pub dtype: DType,
}

/// In real numbers. Unless their lengths differ, all have the second model's shape and order of axes.
#[derive(Clone, Debug)]
pub struct LayerValues {
    pub first: Tensor,
    pub second: Tensor,
    /// What the second model's layer gives on the first's operands.
    pub alone: Tensor,
    dtypes: [DType; 2],
    /// The order that the first model's axes were put in, as in [`Link::axes`].
    axes: Vec<usize>,
    first_shape: Vec<usize>,
}

impl LayerValues {
    fn bytes(&self) -> usize {
        3 * self.first.len() * self.first.dtype().bytes()
    }

    /// Where a cell lies in the first model's own value.
    pub fn index_in_first(&self, index: usize) -> usize {
        let own = Layout::contiguous(&sketch::squeezed(&self.first_shape));
        if self.axes.is_empty() { index } else { own.select(&self.axes).source(index) }
    }

    /// The flat index of the cell in which `other` is farthest from the first model's value.
    pub fn worst_cell(&self, other: &Tensor) -> Result<usize, Diagnostic> {
        Ok(Gap::between(&self.first, other, None)?.worst)
    }
}

impl Plan {
    fn linked(&self) -> [HashSet<NodeId>; 2] {
        [0, 1].map(|side| self.links.iter().map(|link| link.nodes[side]).collect())
    }

    fn segments(&self, link: usize, linked: &[HashSet<NodeId>; 2]) -> [Segment; 2] {
        [0, 1].map(|side| self.models[side].segment(self.links[link].nodes[side], &|id| linked[side].contains(&id)))
    }
}

fn in_side(side: usize) -> impl Fn(Diagnostic) -> Refusal {
    move |problem| Refusal { side: Some(side), problems: vec![problem] }
}

/// The first program's inputs as the second takes them: in its order, its order of axes, its dtypes and its scales.
/// An input that cannot be made so is left as it is, for the run to refuse.
pub fn adapted_inputs(programs: [&Graph; 2], inputs: &[Option<Tensor>]) -> Result<Vec<Option<Tensor>>, Refusal> {
    let first = Model::new(programs[0]).map_err(in_side(0))?;
    let second = Model::new(programs[1]).map_err(in_side(1))?;
    let required = programs.map(|graph| eval::parameters(graph).len());
    let order = pairing::matching([&first, &second], [&first.inputs, &second.inputs]);
    if order.iter().take(required[1]).any(|&at| at >= first.inputs.len()) {
        let (first, second) = (counted(required[0], "input"), required[1]);
        let message = format!("The first model takes {first} and the second {second}. They must take the same.");
        return Err(Diagnostic::new(message).into());
    }
    let adapt = |(&b, at): (&NodeId, usize)| -> Result<Option<Tensor>, Diagnostic> {
        let given = inputs.get(at).cloned().flatten();
        let (Some(x), Some(ty)) = (&given, second.graph[b].ty.as_tensor()) else { return Ok(given) };
        let real = first.real(first.inputs[at], x)?;
        let is_of_one_kind = real.dtype().is_float() == (ty.dtype.is_float() || second.facts(b).scale.is_some());
        let fits = |x: &Tensor| ty.with_dtype(x.dtype()).merge(&x.ty()).is_some();
        let rank = real.rank();
        let channels_last = Vec::from_iter((0..rank).take(1).chain(2..rank).chain((1..rank).take(1)));
        let channels_first = Vec::from_iter((0..rank).take(1).chain((1..rank).last()).chain(1..rank.saturating_sub(1)));
        let turned = [channels_last, channels_first].map(|order| real.transpose(&order));
        let reshaped = ty.shape().filter(|sizes| shape::len(sizes) == real.len()).and_then(|it| real.reshape(&it).ok());
        match [real].into_iter().chain(turned).chain(reshaped).find(fits).filter(|_| is_of_one_kind) {
            Some(real) => second.stored(b, &real.contiguous()?, ty.dtype).map(Some),
            None => Ok(given),
        }
    };
    second.inputs.iter().zip(order).map(adapt).collect::<Result<_, _>>().map_err(in_side(1))
}

impl LayerComparison {
    /// `witnesses` are further inputs of both programs, which only help to pair their values.
    pub fn of_pair(
        programs: [&Graph; 2],
        inputs: [Vec<Option<Tensor>>; 2],
        witnesses: &[Vec<Tensor>],
    ) -> Result<LayerComparison, Refusal> {
        let models = [Model::new(programs[0]).map_err(in_side(0))?, Model::new(programs[1]).map_err(in_side(1))?];
        let runs = |side: usize| {
            let others = witnesses.iter().map(|inputs| inputs.iter().cloned().map(Some).collect());
            Vec::from_iter([inputs[side].clone()].into_iter().chain(others))
        };
        let mut progress = Progress::of_parts(2);
        progress.start_part(0).map_err(Diagnostic::from)?;
        let sketches = {
            let mut progress = Progress::of_parts(2);
            progress.start_part(0).map_err(Diagnostic::from)?;
            let second = sketch::sketches(&models[1], &runs(1), &Default::default())?;
            progress.start_part(1).map_err(Diagnostic::from)?;
            [sketch::sketches(&models[0], &runs(0), &second)?, second]
        };
        let links = pairing::links(models.each_ref(), &sketches)?;
        progress.start_part(1).map_err(Diagnostic::from)?;
        Ok(LayerComparison::swept(Plan { models, inputs, links, run_in: None, has_products: false })?)
    }

    /// The program against itself in a lower precision.
    pub fn of_run_in(program: &Graph, inputs: Vec<Option<Tensor>>, run_in: RunIn) -> Result<LayerComparison, Refusal> {
        let models = [Model::new(program)?, Model::new(program)?];
        let model = &models[0];
        let has_products = (0..program.node_count() as u32).any(|id| model::is_product(&program[NodeId(id)].op));
        let is_linked = |&id: &NodeId| model.facts(id).is_variable || model.results.contains(&id);
        let links = model.order.iter().copied().filter(is_linked).map(Link::same).collect();
        let inputs = [inputs.clone(), inputs];
        Ok(LayerComparison::swept(Plan { models, inputs, links, run_in: Some(run_in), has_products })?)
    }

    fn swept(plan: Plan) -> Result<LayerComparison, Diagnostic> {
        let mut sweep = Sweep::new(&plan);
        let mut layers: Vec<Layer> = Vec::new();
        let mut kept = BTreeMap::new();
        let mut room = MOST_KEPT;
        while let Some((link, values)) = sweep.next()? {
            let Some(layer) = measure(&plan, &mut sweep, link, &values)? else { continue };
            let is_first = layer.change > Change::Rounding && layers.iter().all(|it| it.change <= Change::Rounding);
            if is_first || values.bytes() <= room {
                room = room.saturating_sub(values.bytes());
                kept.insert(link, values);
            }
            layers.push(layer);
        }
        sweep.finish()?;
        let outputs = [sweep.first.outputs(), sweep.second.outputs()];
        let mut missing = plan.models[1].results.iter().filter_map(|id| sweep.second.values.get(id)?.as_ref().err());
        let meets_unknown_op = missing.any(|missing| missing.cause == Cause::Opaque);
        drop(sweep);
        Ok(LayerComparison { plan, layers, outputs, meets_unknown_op, kept })
    }

    pub fn have_one_dialect(&self) -> bool {
        let [first, second] = self.plan.models.each_ref().map(|model| {
            let dialects = model.order.iter().filter_map(|&id| Some(model.graph[id].op.split_once('.')?.0));
            HashSet::<&str>::from_iter(dialects)
        });
        first.is_subset(&second) || second.is_subset(&first)
    }

    /// Whether a run in 8 bits rounds only what goes into products.
    pub fn has_products(&self) -> bool {
        self.plan.has_products
    }

    /// Whether one model computes with quantised numbers and the other does not.
    pub fn is_one_quantised(&self) -> bool {
        let is_quantised = |model: &Model| {
            let quantises = |id| model.op_name(id).to_lowercase().contains("quantize");
            model.order.iter().any(|&id| model.facts(id).scale.is_some() || quantises(id))
        };
        is_quantised(&self.plan.models[0]) != is_quantised(&self.plan.models[1])
    }

    /// The first layer that by itself differs by more than rounding. If none does, it is the first where rounding
    /// has led to another integer, a NaN or an infinity.
    pub fn first_difference(&self) -> Option<usize> {
        let tips = |layer: &Layer| layer.non_finite > 0 || layer.band == 0.0 && layer.total_change > Change::Rounding;
        let made = self.layers.iter().position(|layer| layer.change > Change::Rounding);
        made.or_else(|| {
            self.layers.iter().position(tips).filter(|_| self.layers.iter().any(|it| it.is_result && tips(it)))
        })
    }

    /// The first layer that makes a NaN or an infinity, or else the one that makes the most error.
    pub fn worst_layer(&self) -> Option<usize> {
        let layers = || self.layers.iter().enumerate();
        let most = || layers().filter(|(_, it)| it.made > 0.0).rev().max_by(|a, b| a.1.made.total_cmp(&b.1.made));
        let reaches_the_end = self.layers.iter().any(|layer| layer.is_result && layer.non_finite > 0);
        layers().find(|(_, layer)| reaches_the_end && layer.non_finite > 0).or_else(most).map(|(at, _)| at)
    }

    /// How the results differ. What rounding in the layers adds up to is rounding, unless it tips an integer.
    pub fn change(&self) -> Change {
        let [Ok(first), Ok(second)] = &self.outputs else { return Change::Shape };
        let results = self.layers.iter().filter(|layer| layer.is_result);
        match results.map(|layer| layer.total_change).max() {
            _ if first.len() != second.len() => Change::Shape,
            Some(Change::Value) if self.first_difference().is_none() => Change::Rounding,
            // Results that are tuples are not paired.
            _ if first.len() != self.plan.models[0].results.len() => Change::by_own_size(first, second),
            change => change.unwrap_or_else(|| Change::by_own_size(first, second)),
        }
    }

    /// If they were not kept, the models run again, and the layers around this one are kept instead.
    pub fn values(&mut self, layer: usize) -> Result<LayerValues, Diagnostic> {
        let wanted = self.layers[layer].link;
        if !self.kept.contains_key(&wanted) {
            self.kept.clear();
            let mut sweep = Sweep::new(&self.plan);
            let (mut before, mut after) = (0, 0);
            while after < MOST_KEPT / 2
                && let Some((link, values)) = sweep.next()?
            {
                if self.layers.binary_search_by_key(&link, |layer| layer.link).is_err() {
                    continue;
                }
                while link <= wanted
                    && before > MOST_KEPT / 2
                    && let Some((_, oldest)) = self.kept.pop_first()
                {
                    before -= oldest.bytes();
                }
                *if link < wanted { &mut before } else { &mut after } += values.bytes();
                self.kept.insert(link, values);
            }
        }
        self.kept.get(&wanted).cloned().ok_or_else(|| Diagnostic::new("The layer could not be computed again."))
    }
}

/// `None` for a pair that is not worth a row.
fn measure(plan: &Plan, sweep: &mut Sweep, link: usize, values: &LayerValues) -> Result<Option<Layer>, Diagnostic> {
    let nodes = plan.links[link].nodes;
    let second = &plan.models[1];
    let is_result = second.results.contains(&nodes[1]);
    let are_inputs = [0, 1].iter().all(|&side| plan.models[side].inputs.contains(&nodes[side]));
    if are_inputs && !is_result {
        return Ok(None);
    }
    let segments = sweep.segments(link);
    let computed = |side: usize| {
        let model = &plan.models[side];
        let is_op = move |&id: &NodeId| model.facts(id).is_variable && !model.graph[id].is(structural::RESULT);
        segments[side].nodes.iter().copied().filter(is_op)
    };
    let end = |side: usize| {
        let model = &plan.models[side];
        let mut ops = Vec::from_iter(computed(side).map(|id| model.op_name(id).to_owned()));
        ops.extend(ops.is_empty().then(|| model.op_name(nodes[side]).to_owned()));
        let name = model.name(nodes[side]).map(str::to_owned);
        LayerEnd { node: model.origin(nodes[side]), name, ops, dtype: values.dtypes[side] }
    };
    let mut layer = Layer {
        link,
        ends: [end(0), end(1)],
        made: 0.0,
        passed_on: 0.0,
        total: 0.0,
        band: 0.0,
        change: Change::Shape,
        total_change: Change::Shape,
        non_finite: 0,
        losses: Losses::default(),
        is_result,
    };
    if values.first.shape() != values.second.shape() {
        return Ok(Some(layer));
    }
    for losses in segments[1].nodes.iter().filter_map(|id| sweep.losses.remove(id)) {
        layer.losses.rounded += losses.rounded;
        layer.losses.clipped += losses.clipped;
        layer.losses.zeroed += losses.zeroed;
    }
    let [first, alone] = gap::in_one_dtype(&values.first, &values.alone)?;
    let whole = values.second.cast(first.dtype())?;
    let is_real = first.dtype().is_inexact();
    let is_plumbing = !is_real || !second.facts(nodes[1]).is_variable || computed(1).all(|id| second.only_moves(id));
    if is_plumbing && !is_result && first == alone && (is_real || first == whole) {
        return Ok(None);
    }
    if is_real {
        layer.band = gap::band(narrowest(plan, &segments, values), terms(plan, &segments, first.len()));
    }
    let total = Gap::between(&first, &whole, None)?;
    let made = if alone == whole { total } else { Gap::between(&first, &alone, Some(&total))? };
    layer.passed_on = if alone == whole { 0.0 } else { Gap::between(&alone, &whole, Some(&total))?.error };
    layer.made = made.error;
    layer.total = total.error;
    layer.non_finite = total.non_finite;
    layer.total_change = gap::by_typical_size(&first, &whole, &total, layer.band);
    layer.change = gap::by_typical_size(&first, &alone, &made, layer.band);
    if matches!(layer.change, Change::Rounding | Change::Value) && is_real && plan.run_in.is_none() {
        layer.change = by_own_margins(plan, sweep, link, &segments, [first, alone]).unwrap_or(layer.change);
        if layer.passed_on == 0.0 {
            layer.total_change = layer.change;
        }
    }
    Ok(Some(layer))
}

/// The change in a layer that is small enough to follow the margin of each cell through both models' ops.
fn by_own_margins(
    plan: &Plan,
    sweep: &Sweep,
    link: usize,
    segments: &[Segment; 2],
    pair: [Tensor; 2],
) -> Option<Change> {
    let Link { nodes, axes, .. } = &plan.links[link];
    let first = sketch::aligned(&gap::margins(&sweep.first, &segments[0], nodes[0])?, axes, pair[0].shape()).ok()?;
    let second = gap::margins(&sweep.forced, &segments[1], nodes[1])?;
    let margin = |x: Tensor| vec![Margin::from_iter(x.iter().map(|cell| cell.as_f64()))];
    Some(Change::between(&pair[..1], &pair[1..], || [margin(first), margin(second)]))
}

/// The coarsest float of 16 bits or more that the layer computes in.
fn narrowest(plan: &Plan, segments: &[Segment; 2], values: &LayerValues) -> DType {
    let stated = plan.models.iter().zip(segments).flat_map(|(model, segment)| {
        segment.nodes.iter().chain(&segment.leaves).filter_map(|&id| Some(model.graph[id].ty.as_tensor()?.dtype))
    });
    let dtypes = stated.chain(values.dtypes).chain(plan.run_in.map(|run_in| run_in.dtype));
    let floats = dtypes.filter(|dtype| dtype.is_inexact() && dtype.bits() >= 16);
    floats.max_by(|a, b| a.epsilon().total_cmp(&b.epsilon())).unwrap_or(DType::Float32)
}

/// About how many terms the layer's longest sum has. The longest run of cells behind one axis of a weight tells that
/// of a product, and the ratio of the lengths that of a reduction.
fn terms(plan: &Plan, segments: &[Segment; 2], length: usize) -> f64 {
    let of_side = |(model, segment): (&Model, &Segment)| {
        let of_node = |&id: &NodeId| {
            let sizes = model.graph[id].ty.as_tensor()?.shape()?;
            let cells = shape::len(&sizes) as f64;
            Some(match &sizes[..] {
                _ if model.facts(id).is_variable => cells / length.max(1) as f64,
                [first, .., last] => {
                    (cells / (*first).max(1) as f64).max(if sizes.len() == 2 { *first } else { *last } as f64)
                }
                _ => 1.0,
            })
        };
        segment.nodes.iter().chain(&segment.leaves).filter_map(of_node).fold(1.0, f64::max)
    };
    plan.models.iter().zip(segments).map(of_side).fold(1.0, f64::max)
}
