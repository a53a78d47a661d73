//! How far rounding may have moved each element of a run.
//!
//! Each op runs again with its operands nudged by their margins, and a result's margin is how far that moves it. So a
//! margin follows the data through any op, and an element inherits nothing from one that it does not read.

use std::collections::HashMap;

use super::{Observer, Operation, Trace, Value};
use stepfold_base::diagnostic::Diagnostic;
use stepfold_base::random::Random;
use stepfold_ir::{Graph, Node};
use stepfold_ops::{Attr, Class, OpDef};
use stepfold_tensor::{Complex, DType, Layout, Margin, Scalar, Tensor, Tolerance};

/// An op with more float operands has them nudged all at once.
const MOST_NUDGED_ALONE: usize = 3;
/// Random directions for an op that combines elements. In any one of them the nudges may cancel.
const PATTERNS: u64 = 4;
/// A sum of up to this many terms rounds by less than its terms' own margins.
const SHORT_SUM: f64 = 256.0;
/// Up to this size, no op that saturates has reached its limit in float64.
const UNSATURATED: f64 = 5.0;

/// What is known of a run's precision beyond its dtypes.
#[derive(Default)]
pub struct Precision {
    /// No float is trusted to a smaller share of its size.
    pub finest: f64,
    pub rounded: Vec<RoundedConstant>,
}

/// A constant that was worked out in a narrower dtype than it now has.
pub struct RoundedConstant {
    pub value: Tensor,
    pub dtype: DType,
    /// Whether that cost it no digit.
    pub is_exact: bool,
}

/// A run with the margin of each float that it computed.
pub struct Margins {
    pub trace: Trace,
    propagation: Propagation,
}

impl Margins {
    pub fn of(graph: &Graph, inputs: &[Option<Tensor>], precision: Precision) -> Margins {
        let mut propagation = Propagation { precision, ..Propagation::default() };
        let trace = Trace::of(graph, inputs, &mut |operation| propagation.compute(operation));
        Margins { trace, propagation }
    }

    /// One for each of [`Trace::outputs`].
    pub fn of_results(&self) -> Vec<Margin> {
        self.of_values(self.trace.results.iter().flatten())
    }

    fn of_values<'a>(&self, values: impl Iterator<Item = &'a Value>) -> Vec<Margin> {
        values.flat_map(Value::tensors).map(|x| self.propagation.margin(&x)).collect()
    }

    /// Whether rounding decided nothing: no comparison, index or step was a close call, and nothing may have overflowed.
    /// It is meant for a run in float64.
    pub fn is_settled(&self) -> bool {
        !self.propagation.has_close_call
    }

    /// Whether no op can have rounded at all. It is meant for a run in float64.
    pub fn is_exact(&self) -> bool {
        self.propagation.entries.values().all(|entry| entry.is_exact)
    }
}

struct Entry {
    /// Holding it keeps its address from being reused.
    _tensor: Tensor,
    margin: Margin,
    is_exact: bool,
}

/// As an observer, it finds the margins of all that a run computes.
#[derive(Default)]
pub struct Propagation {
    precision: Precision,
    /// By [`Tensor::address`], which follows a value through calls, loops and tuples.
    entries: HashMap<usize, Entry>,
    has_close_call: bool,
}

/// One op's operands and results.
struct Application<'a> {
    node: &'a Node,
    op: &'a OpDef,
    inputs: &'a [Tensor],
    outputs: &'a [Tensor],
}

/// Which way to nudge: the share of its margin by which an element moves.
#[derive(Clone, Copy)]
enum Direction {
    Operand(usize, f64),
    All(f64),
    Pattern(u64, f64),
}

impl Observer for Propagation {
    fn compute(&mut self, mut operation: Operation) -> Result<Vec<Tensor>, Diagnostic> {
        let outputs = operation.run()?;
        self.follow(&mut operation, &outputs);
        Ok(outputs)
    }
}

impl Propagation {
    fn entry(&self, x: &Tensor) -> Option<&Entry> {
        self.entries.get(&x.address())
    }

    /// Empty for a tensor that no op has rounded.
    pub fn margin(&self, x: &Tensor) -> Margin {
        self.entry(x).map(|entry| entry.margin.clone()).unwrap_or_default()
    }

    /// Takes a margin that [`Propagation::follow`] found in an earlier run.
    pub fn adopt(&mut self, x: &Tensor, margin: Margin) {
        self.entries.insert(x.address(), Entry { _tensor: x.clone(), margin, is_exact: false });
    }

    fn own_margins(&self, x: &Tensor, tolerance: Tolerance) -> Vec<f64> {
        let (tolerance, count) = (tolerance.at_least(self.precision.finest), if is_float(x) { x.len() } else { 0 });
        x.iter().take(count).map(|element| tolerance.margin(element)).collect()
    }

    /// Rounding inside the op acts like a nudge of its operands, which is larger the more terms it adds up.
    fn reach(&self, x: &Tensor, terms: f64) -> Vec<f64> {
        if !is_float(x) {
            return Vec::new();
        }
        let own = Tolerance::of(x.dtype());
        let grown = (own.relative * libm::sqrt(terms / SHORT_SUM)).min(libm::sqrt(x.dtype().epsilon()));
        let mut reach = self.own_margins(x, own.at_least(grown));
        let inherited = self.entry(x).into_iter().flat_map(|entry| entry.margin.iter());
        reach.iter_mut().zip(inherited).for_each(|(own, &inherited)| *own = own.max(inherited));
        reach
    }

    /// The ops inside a region are not followed one by one: the op that calls them is nudged as a whole.
    pub fn follow(&mut self, operation: &mut Operation, outputs: &[Tensor]) {
        let inputs = operation.operands;
        let application = Application { node: operation.node, op: operation.op, inputs, outputs };
        let is_handed_on = |y: &Tensor| inputs.iter().any(|x| x.address() == y.address());
        if outputs.iter().all(is_handed_on) {
            return;
        }
        let value = application.node.attrs.get("value").and_then(Attr::as_tensor);
        let rounded = self.precision.rounded.iter().find(|constant| Some(&constant.value) == value);
        let own = |y: &Tensor| match rounded {
            _ if !is_float(y) => Vec::new(),
            Some(constant) => self.own_margins(y, Tolerance::of(constant.dtype)),
            None => self.own_margins(y, Tolerance::of(y.dtype())),
        };
        let mut margins: Vec<Vec<f64>> = outputs.iter().map(own).collect();
        let reaches: Vec<Vec<f64>> = inputs.iter().map(|x| self.reach(x, application.terms())).collect();

        let mut is_smooth = !application.compares_near_equals(&reaches);
        for direction in application.directions() {
            let runs =
                [1.0, 2.0].map(|distance| operation.run_on(&nudged(inputs, &reaches, direction, distance)?).ok());
            is_smooth &= match runs {
                [Some(near), Some(far)] => widen(&mut margins, outputs, [&near, &far]),
                _ => false,
            };
        }

        let reads_exact = inputs.iter().all(|x| self.entry(x).is_none_or(|entry| entry.is_exact));
        let only_moves = inputs.is_empty() || application.op.class == Class::Layout;
        let is_exact =
            reads_exact && rounded.is_none_or(|constant| constant.is_exact) && (only_moves || application.is_safe());
        let may_overflow = !only_moves && !is_exact && outputs.iter().any(|y| !y.iter().all(Scalar::is_finite));
        self.has_close_call |= may_overflow || !reads_exact && !is_smooth;
        for (y, margin) in outputs.iter().zip(margins).filter(|(y, _)| is_float(y) && !is_handed_on(y)) {
            let is_exact = is_exact && (only_moves || y.iter().all(is_plain));
            self.entries.insert(y.address(), Entry { _tensor: y.clone(), margin: margin.into(), is_exact });
        }
    }
}

impl Application<'_> {
    fn floats(&self) -> impl Iterator<Item = (usize, &Tensor)> {
        self.inputs.iter().enumerate().filter(|(_, x)| is_float(x))
    }

    /// About how many terms make one element of the result.
    fn terms(&self) -> f64 {
        let results = self.outputs.iter().map(Tensor::len).max().unwrap_or(0).max(1) as f64;
        let sizes: Vec<f64> = self.floats().map(|(_, x)| x.len() as f64).collect();
        match (self.op.class, &sizes[..]) {
            (Class::Layout, _) => 1.0,
            // For two matrices this is their common size.
            (_, [a, b]) if self.op.class != Class::Pointwise => libm::sqrt(a * b / results).max(a / results),
            _ => sizes.iter().sum::<f64>() / results,
        }
    }

    fn directions(&self) -> Vec<Direction> {
        let both_ways = [1.0, -1.0];
        match (self.op.class, self.floats().count()) {
            (_, 0) => Vec::new(),
            (Class::Pointwise, ..=MOST_NUDGED_ALONE) => {
                self.floats().flat_map(|(at, _)| both_ways.map(|sign| Direction::Operand(at, sign))).collect()
            }
            (Class::Layout, _) => vec![Direction::All(1.0)],
            // A pattern or its reverse breaks any tie.
            _ => (0..PATTERNS).map(|seed| Direction::Pattern(seed, 1.0)).chain([Direction::Pattern(0, -1.0)]).collect(),
        }
    }

    /// Whether the operands are so plain that a result which looks exact is.
    fn is_safe(&self) -> bool {
        /// A longer product can leave the range of float64.
        const MOST_TERMS: f64 = 32.0;
        let elements = || self.floats().flat_map(|(_, x)| x.iter());
        let may_saturate = self.op.saturates && elements().any(|x| x.is_finite() && size(x) > UNSATURATED);
        elements().all(is_plain) && !may_saturate && self.terms() <= MOST_TERMS
    }

    /// Whether a test meets numbers within their margins of each other, or of 0. No nudge would make them equal.
    fn compares_near_equals(&self, reaches: &[Vec<f64>]) -> bool {
        let ([result], Class::Pointwise) = (self.outputs, self.op.class) else { return false };
        let spread = |(at, x): (usize, &Tensor)| {
            let layout = Layout::broadcast(x.shape(), result.shape());
            Vec::from_iter(
                (0..result.len()).map(|cell| layout.source(cell)).map(|from| (x.get(from), reaches[at][from])),
            )
        };
        let fits = |(_, x): &(usize, &Tensor)| {
            let mut sizes = x.shape().iter().rev().zip(result.shape().iter().rev());
            x.rank() <= result.rank() && sizes.all(|(&own, &whole)| own == 1 || own == whole)
        };
        let mut sides = self.floats().filter(|_| result.dtype() == DType::Bool).filter(fits).map(spread);
        let Some(left) = sides.next() else { return false };
        let right = sides.next().unwrap_or_else(|| vec![(Scalar::Float(0.0), 0.0); left.len()]);
        left.into_iter().zip(right).any(|((a, reach_of_a), (b, reach_of_b))| distance(a, b) <= reach_of_a + reach_of_b)
    }
}

fn is_float(x: &Tensor) -> bool {
    x.dtype().is_inexact()
}

fn size(x: Scalar) -> f64 {
    distance(x, Scalar::Float(0.0))
}

fn distance(a: Scalar, b: Scalar) -> f64 {
    let gap = a.as_complex() - b.as_complex();
    if gap.is_nan() { f64::NAN } else { gap.re.abs().max(gap.im.abs()) }
}

/// Whether sums, products and quotients of such numbers are exact in float64 whenever they are such numbers too.
fn is_plain(x: Scalar) -> bool {
    let is_short = |part: f64| !part.is_finite() || part.abs() <= 16_777_216.0 && (part * 4096.0).fract() == 0.0;
    is_short(x.as_complex().re) && is_short(x.as_complex().im)
}

fn nudged(inputs: &[Tensor], reaches: &[Vec<f64>], direction: Direction, distance: f64) -> Option<Vec<Tensor>> {
    let nudge = |(operand, (x, reach)): (usize, (&Tensor, &Vec<f64>))| {
        let (mut random, sign) = match direction {
            _ if reach.is_empty() => return Some(x.clone()),
            Direction::Operand(chosen, _) if chosen != operand => return Some(x.clone()),
            Direction::Operand(_, sign) | Direction::All(sign) => (None, sign),
            Direction::Pattern(seed, sign) => (Some(Random::new(seed << 32 | operand as u64)), sign),
        };
        let element = |at: usize| {
            let share = random.as_mut().map_or(1.0, |random| 2.0 * random.unit() - 1.0);
            let step = sign * distance * share * reach[at];
            Scalar::Complex(x.get(at).as_complex() + Complex::new(step, step))
        };
        Tensor::from_fn(x.dtype(), x.shape(), element).ok()
    };
    inputs.iter().zip(reaches).enumerate().map(nudge).collect()
}

/// Widens the margins to what a nudge did, and tells whether every result moved in step with it.
///
/// A margin counts only what a second, equal nudge repeats. A jump, as in `floor` or `sign`, is never rounding.
fn widen(margins: &mut [Vec<f64>], outputs: &[Tensor], [near, far]: [&[Tensor]; 2]) -> bool {
    const UNEVEN: f64 = 8.0;
    let mut is_smooth = true;
    for (((margin, y), near), far) in margins.iter_mut().zip(outputs).zip(near).zip(far) {
        if !is_float(y) || y.shape() != near.shape() || y.shape() != far.shape() {
            is_smooth &= y == near && y == far;
            continue;
        }
        for (at, margin) in margin.iter_mut().enumerate() {
            let [first, both] = [near, far].map(|moved| distance(moved.get(at), y.get(at)));
            if first.is_finite() && both.is_finite() {
                let repeated = first.min(both - first).max(0.0);
                is_smooth &= first.max(both) <= UNEVEN * repeated.max(*margin);
                *margin = margin.max(repeated);
            } else {
                is_smooth &= [near, far].iter().all(|moved| moved.get(at).identical(y.get(at)));
            }
        }
    }
    is_smooth
}

#[cfg(test)]
mod tests {
    use super::*;
    use stepfold_formats::expression;
    use stepfold_tensor::Change;

    fn change(before: &str, after: &str, x: &[f32]) -> Change {
        let x = Tensor::from_vec(&[x.len()], x.to_vec()).unwrap();
        let run = |text| {
            let graph = expression::read_over(text, &["x".to_owned()], &[Some(x.ty())]).unwrap();
            Margins::of(&graph, &[Some(x.clone())], Precision::default())
        };
        let runs = [before, after].map(run);
        let [before, after] = runs.each_ref().map(|run| run.trace.outputs().unwrap());
        Change::between(&before, &after, || runs.each_ref().map(Margins::of_results))
    }

    #[test]
    fn what_cancels_keeps_the_margin_of_its_terms() {
        assert_eq!(change("(x + 1000) - 1000", "x", &[0.001, 0.3]), Change::Rounding);
        assert_eq!(change("relu((x + 1000) - 1000) * 3", "x * 3", &[1e-5]), Change::Rounding);
        assert_eq!(change("sum(x)", "sum(x[::-1])", &[1000.1, -1000.0, -0.1]), Change::Rounding);
        assert_eq!(change("(x + 1000) - 1000", "x * 2", &[0.3]), Change::Value);
    }

    #[test]
    fn an_element_inherits_nothing_from_one_that_it_does_not_read() {
        let x = [0.5, 0.25, -1e9];
        assert_eq!(change("softmax(x)", "softmax(x * 1.01)", &x), Change::Value);
        assert_eq!(change("max(x)", "max(x) + 0.001", &x), Change::Value);
        assert_eq!(change("cumsum(x)", "cumsum(x) + 0.001", &x), Change::Value);
        assert_eq!(change("(x * 2)[:2]", "x[:2]", &x), Change::Value);
    }

    #[test]
    fn a_jump_is_never_rounding() {
        assert_eq!(change("floor(x * 2)", "floor(x * 2) - 1", &[1.0]), Change::Value);
        assert_eq!(change("sign(x - 1)", "x", &[1.0]), Change::Value);
        assert_eq!(change("where(x * 2 > 2, x, 0)", "x", &[1.0]), Change::Value);
    }
}
