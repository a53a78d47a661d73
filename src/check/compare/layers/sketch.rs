//! A few numbers that tell whether two values are the same one, so that no run has to keep its tensors.

use std::collections::{HashMap, HashSet};

use stepfold_base::budget::{Progress, check_cancelled};
use stepfold_base::diagnostic::Diagnostic;
use stepfold_base::random::Random;
use stepfold_ir::NodeId;
use stepfold_tensor::{DType, Tensor};

use super::model::{Model, Walk};

const SAMPLES: usize = 96;
/// With more axes than this, only the channels' moves to the end and back are tried.
const MOST_PERMUTED: usize = 4;

pub struct Sketch {
    pub shape: Vec<usize>,
    /// The cells at places that depend only on the length, on each input. A weight has none.
    samples: Vec<f32>,
    /// How many of them are from the first input.
    own: usize,
    /// The same with the axes that are longer than 1 in another order, with the sizes that this gives.
    turned: Vec<Turned>,
    /// The least and the greatest finite cell, and the root of their mean square.
    moments: [f64; 3],
    middle: f32,
    /// A typical distance from the middle. It is 0 where all samples are alike.
    spread: f32,
}

struct Turned {
    axes: Vec<usize>,
    sizes: Vec<usize>,
    samples: Vec<f32>,
}

pub type Sketches = HashMap<NodeId, Sketch>;

pub fn squeezed(shape: &[usize]) -> Vec<usize> {
    shape.iter().copied().filter(|&size| size != 1).collect()
}

/// `x` in another value's shape. `axes` reorders those that are longer than 1, unless it is empty.
pub fn aligned(x: &Tensor, axes: &[usize], shape: &[usize]) -> Result<Tensor, Diagnostic> {
    if axes.is_empty() { x.reshape(shape) } else { x.reshape(&squeezed(x.shape()))?.transpose(axes).reshape(shape) }
}

/// The orders of `rank` axes but their own, with the moves of the channels first.
pub fn orders(rank: usize) -> Vec<Vec<usize>> {
    let mut orders = Vec::new();
    for kept in 0..rank.saturating_sub(1).min(2) {
        for by in [1, rank - kept - 1] {
            let mut order = Vec::from_iter(0..rank);
            order[kept..].rotate_left(by);
            orders.push(order);
        }
    }
    // Of four axes, the first is a batch.
    if rank > 3 {
        orders.rotate_left(2);
    }
    if rank <= MOST_PERMUTED {
        let digits = |code: usize| Vec::from_iter((0..rank as u32).map(|at| code / rank.pow(at) % rank));
        let all = (0..rank.pow(rank as u32)).map(digits);
        orders.extend(all.filter(|order| (0..rank).all(|axis| order.contains(&axis))));
    }
    let mut seen = HashSet::from([Vec::from_iter(0..rank)]);
    orders.retain(|order| seen.insert(order.clone()));
    orders
}

fn sampled(x: &Tensor) -> Vec<f32> {
    let mut random = Random::new(x.len() as u64);
    let mut place = |at| if x.len() <= SAMPLES { at } else { random.below(x.len()) };
    (0..x.len().min(SAMPLES)).map(|at| x.get(place(at)).as_f64() as f32).collect()
}

fn moments(x: &Tensor) -> Result<[f64; 3], Diagnostic> {
    let floats = x.cast(DType::Float32)?.contiguous()?;
    let (mut least, mut greatest, mut squares) = (f32::MAX, f32::MIN, 0.0);
    for &cell in floats.as_slice::<f32>().unwrap_or_default() {
        if cell.is_finite() {
            least = if cell < least { cell } else { least };
            greatest = if cell > greatest { cell } else { greatest };
            squares += f64::from(cell) * f64::from(cell);
        }
    }
    Ok([least.into(), greatest.into(), libm::sqrt(squares / x.len().max(1) as f64)])
}

fn median(mut values: Vec<f32>) -> f32 {
    values.retain(|value| value.is_finite());
    values.sort_by(f32::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(0.0)
}

/// Runs the model on each of `runs`, the first of which gives the shapes. Other orders of a value's axes are sketched
/// where one of `others` has the sizes that they give.
pub fn sketches(model: &Model, runs: &[Vec<Option<Tensor>>], others: &Sketches) -> Result<Sketches, Diagnostic> {
    let wanted: HashSet<Vec<usize>> = others.values().map(|other| squeezed(&other.shape)).collect();
    let orders = Vec::from_iter((0..=MOST_PERMUTED + 1).map(orders));
    let mut sketches = Sketches::new();
    for (run, inputs) in runs.iter().enumerate() {
        let mut walk = Walk::new(model, inputs);
        let mut progress = Progress::of_parts(model.order.len());
        for (place, &id) in model.order.iter().enumerate() {
            progress.start_part(place)?;
            let outcome = walk.step(&mut ());
            let Some(stored) = outcome.as_ref().ok().and_then(|value| value.as_tensor()) else { continue };
            if !model.facts(id).is_variable {
                sketches.entry(id).or_insert_with(|| Sketch::blank(stored));
                continue;
            }
            let x = model.real(id, stored)?;
            if run > 0 {
                sketches.entry(id).and_modify(|sketch| sketch.samples.extend(sampled(&x)));
                continue;
            }
            let sizes = squeezed(x.shape());
            let plain = x.reshape(&sizes)?;
            let turn = |axes: &Vec<usize>| {
                let turned = plain.transpose(axes);
                let sizes = turned.shape().to_vec();
                wanted.contains(&sizes).then(|| Turned { axes: axes.clone(), sizes, samples: sampled(&turned) })
            };
            let turned = orders.get(sizes.len()).into_iter().flatten().filter_map(turn).collect();
            let samples = sampled(&x);
            sketches
                .insert(id, Sketch { own: samples.len(), samples, turned, moments: moments(&x)?, ..Sketch::blank(&x) });
        }
    }
    for sketch in sketches.values_mut() {
        sketch.middle = median(sketch.samples.clone());
        let distances = sketch.samples.iter().map(|x| (x - sketch.middle).abs());
        sketch.spread = median(distances.filter(|&distance| distance > 0.0).collect());
    }
    check_cancelled()?;
    Ok(sketches)
}

impl Sketch {
    fn blank(x: &Tensor) -> Sketch {
        let shape = x.shape().to_vec();
        Sketch { shape, samples: Vec::new(), own: 0, turned: Vec::new(), moments: [0.0; 3], middle: 0.0, spread: 0.0 }
    }

    pub fn len(&self) -> usize {
        stepfold_tensor::shape::len(&self.shape)
    }

    /// Whether an agreement with it is more than chance.
    pub fn is_telling(&self) -> bool {
        self.spread > 0.0
    }

    /// From 0 for the same cells to about 0.7 for unrelated ones. Cells that both leave at the middle, as a ReLU
    /// leaves zeros, are no evidence.
    fn distance(&self, own: &[f32], other: &[f32]) -> f64 {
        let spread = if self.is_telling() { self.spread } else { self.middle.abs().max(f32::MIN_POSITIVE) };
        let (mut sum, mut count) = (0.0_f32, 0);
        for (&a, &b) in own.iter().zip(other) {
            let is_same = a == b || a.is_nan() && b.is_nan();
            count += usize::from(!is_same || a != self.middle);
            sum += if is_same { 0.0 } else { ((a - b).abs() / spread).min(1.0) };
        }
        f64::from(sum) / count.max(1) as f64
    }

    /// How unlike `other` it is in the order of axes that suits best, and that order.
    pub fn likeness(&self, other: &Sketch) -> (f64, &[usize]) {
        if self.len() != other.len() || self.samples.len() != other.samples.len() {
            return (1.0, &[]);
        }
        // A sample misses a few changed cells, such as those that a clamp holds back, but these do not.
        let size = self.moments[1].abs().max(self.moments[0].abs()).max(f64::MIN_POSITIVE);
        let gaps = self.moments.iter().zip(other.moments).map(|(own, other)| ((own - other).abs() / size).min(1.0));
        let unseen = 0.02 * gaps.sum::<f64>();
        let sizes = squeezed(&other.shape);
        let turns = || self.turned.iter().filter(|turned| turned.sizes == sizes);
        // Where the cells say nothing, these factors leave the choice to the shapes, and then to what is usual.
        let straight = self.distance(&self.samples, &other.samples);
        let is_reshaped = squeezed(&self.shape) != sizes && turns().next().is_some();
        let mut best = (straight * if is_reshaped { 2.0 } else { 1.0 }, straight, &[][..]);
        for (at, turned) in turns().enumerate() {
            let distance = self.distance(&turned.samples, &other.samples[..other.own]);
            let weighted = (distance + 1e-6) * if at == 0 { 1.5 } else { 2.0 };
            if weighted < best.0 {
                best = (weighted, distance + 1e-6, &turned.axes);
            }
        }
        (best.1 + unseen, best.2)
    }
}
