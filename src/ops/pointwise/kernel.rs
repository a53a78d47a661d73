//! Applies a formula to every cell, and tells what it did.

use crate::cellwise::{Cells, Cellwise};
use crate::fold::operand;
use crate::{Args, Attrs, Axis, Cell, Computation, Event, OpError, OpResult, Panel, Step};
use stepfold_base::diagnostic::listed;
use stepfold_tensor::{DType, Layout, Scalar, Tensor, shape};

/// What a pointwise op does to the elements at one place.
#[derive(Clone, Copy)]
pub struct Formula {
    /// `{x}`, `{y}` and `{z}` stand for the operands, and `{sum}` for all of them with plus signs between.
    pub text: &'static str,
    /// The result before it is rounded or wrapped to its dtype.
    pub apply: fn(&Point) -> Scalar,
    /// The special case that these elements take, if any.
    pub remark: fn(&Point) -> Option<String>,
    /// Why an integer cannot be the second operand, if it cannot.
    pub refusal: Option<fn(Scalar) -> Option<&'static str>>,
    pub broadcasts: bool,
}

impl Formula {
    pub const fn new(text: &'static str, apply: fn(&Point) -> Scalar) -> Formula {
        Formula { text, apply, remark: |_| None, refusal: None, broadcasts: true }
    }
}

/// The elements that meet in one result cell.
pub struct Point<'a> {
    pub x: Scalar,
    /// The second operand, or the first again if there is no other.
    pub y: Scalar,
    pub all: &'a [Scalar],
    /// The dtype of the last operand.
    pub dtype: DType,
    pub attrs: &'a Attrs,
}

impl<'a> Point<'a> {
    /// `all` must not be empty.
    pub fn new(all: &'a [Scalar], dtype: DType, attrs: &'a Attrs) -> Self {
        Point { x: all[0], y: *all.get(1).unwrap_or(&all[0]), all, dtype, attrs }
    }

    /// A float attribute, which TensorFlow keeps in float32 and then converts to the operands' dtype.
    pub(super) fn setting(&self, name: &str) -> f64 {
        let value = self.attrs.get(name).and_then(|attr| attr.as_float()).unwrap_or(0.0);
        Scalar::Float(value).to(DType::Float32).to(self.dtype.real()).as_f64()
    }

    pub(super) fn show(&self, value: Scalar) -> String {
        value.to(self.dtype).show(self.dtype)
    }
}

pub(super) fn plan(args: Args) -> OpResult<Box<dyn Computation>> {
    let leads = args.inputs.iter().map(|x| args.output_shape().len() - x.rank()).collect();
    plan_aligned(args, leads)
}

/// `leads` gives the result axis at which each input's first axis lies.
pub(super) fn plan_aligned(args: Args, leads: Vec<usize>) -> OpResult<Box<dyn Computation>> {
    let formula = args.op.formula.expect("only pointwise ops have this plan");
    if let Some(refusal) = formula.refusal.filter(|_| args.output_dtype().is_integer())
        && shape::len(args.output_shape()) > 0
        && let Some((at, why)) = args.inputs[1].iter().enumerate().find_map(|(at, y)| Some((at, refusal(y)?)))
    {
        let (name, value) = (args.cell_name(Cell::input(1, at)), args.inputs[1].show(at));
        return Err(OpError::input(1, format!("{name} is {value}, but {why}. Change it, or use a float dtype.")));
    }
    let layout = |(x, lead): (&Tensor, &usize)| {
        let mut sizes = x.shape().to_vec();
        sizes.resize(args.output_shape().len() - lead, 1);
        (x.len() != shape::len(args.output_shape())).then(|| Layout::broadcast(&sizes, args.output_shape()))
    };
    let layouts = args.inputs.iter().zip(&leads).map(layout).collect();
    Cellwise::plan(args, Box::new(Pointwise { formula, leads, layouts }))
}

struct Pointwise {
    formula: Formula,
    leads: Vec<usize>,
    /// `None` for an input that is not repeated.
    layouts: Vec<Option<Layout>>,
}

impl Pointwise {
    fn source(&self, input: usize, index: usize) -> usize {
        self.layouts[input].as_ref().map_or(index, |layout| layout.source(index))
    }

    /// The unrounded result, with its operands left in `operands`.
    fn apply(&self, args: &Args, index: usize, operands: &mut Vec<Scalar>) -> Scalar {
        operands.clear();
        operands.extend(args.inputs.iter().enumerate().map(|(input, x)| {
            let value = x.get(self.source(input, index));
            if args.conventions.flush_to_zero { args.conventions.settle(value, x.dtype()) } else { value }
        }));
        (self.formula.apply)(&point(args, operands))
    }

    /// The result axes along which an input is repeated.
    fn repeats(&self, args: &Args, input: usize) -> Vec<usize> {
        let Some(layout) = &self.layouts[input] else { return Vec::new() };
        (0..layout.shape.len()).filter(|&axis| layout.strides[axis] == 0 && args.output_shape()[axis] > 1).collect()
    }

    fn spell(&self, operands: &[String]) -> String {
        let sum = operands.iter().map(|shown| operand(shown)).collect::<Vec<_>>().join(" + ");
        let mut text = self.formula.text.replace("{sum}", &sum);
        for (slot, shown) in ["{x}", "{y}", "{z}"].into_iter().zip(operands) {
            for (open, close) in [("(", ")"), ("(", ","), (", ", ")"), (", ", ","), ("|", "|"), ("⌊", "⌋"), ("⌈", "⌉")]
            {
                text = text.replace(&format!("{open}{slot}{close}"), &format!("{open}{shown}{close}"));
            }
            text = text.replace(slot, &operand(shown));
        }
        text
    }
}

fn point<'a>(args: &'a Args, operands: &'a [Scalar]) -> Point<'a> {
    Point::new(operands, args.inputs[operands.len() - 1].dtype(), &args.attrs)
}

fn along(axes: &[usize]) -> String {
    format!("along {} {}", if axes.len() == 1 { "axis" } else { "axes" }, listed(axes, "and"))
}

/// Notes what became of the result `exact` on its way into `dtype`.
fn note_fate(step: &mut Step, operands: &[Scalar], exact: Scalar, stored: Scalar, dtype: DType) {
    if stored.is_nan() {
        let spreads = operands.iter().any(|x| x.is_nan());
        step.note(Event::Nan, if spreads { "A NaN goes in, so a NaN comes out." } else { "No number is the answer." });
    } else if dtype.is_integer() && exact.is_finite() && exact.as_int() != stored.as_int() {
        step.note(Event::Overflow, &format!("The true result does not fit {dtype}, so it wraps round."));
    } else if exact.is_finite() && !stored.is_finite() {
        step.note(Event::Overflow, &format!("The true result is too large for {dtype}."));
    } else if dtype.is_inexact() && exact.to(dtype) != stored {
        step.note(Event::Flushed, "The result is subnormal, and is flushed to zero.");
    } else if dtype.is_inexact() && exact.as_bool() && !stored.as_bool() {
        step.note(Event::Rounded, &format!("The true result is too small for {dtype}, and rounds to zero."));
    }
}

impl Cells for Pointwise {
    fn value(&self, args: &Args, _: usize, index: usize) -> Scalar {
        args.conventions.settle(self.apply(args, index, &mut Vec::new()), args.output_dtype())
    }

    fn result(&self, args: &Args, _: usize) -> OpResult<Tensor> {
        let (dtype, mut operands) = (args.output_dtype(), Vec::new());
        let value = |index| args.conventions.settle(self.apply(args, index, &mut operands), dtype);
        Ok(Tensor::from_fn(dtype, args.output_shape(), value)?)
    }

    fn sources(&self, args: &Args, _: usize, index: usize) -> Vec<Cell> {
        (0..args.inputs.len()).map(|input| Cell::input(input, self.source(input, index))).collect()
    }

    fn tell(&self, args: &Args, step: &mut Step, target: Cell, value: Scalar) {
        let (dtype, mut operands) = (args.output_dtype(), Vec::new());
        let exact = self.apply(args, target.index, &mut operands);
        let read = || step.reads.iter().zip(&args.inputs);
        let facts =
            listed(read().map(|(&cell, x)| format!("{} is {}", args.cell_name(cell), x.show(cell.index))), "and");
        let is_flushed = read().zip(&operands).any(|((cell, x), &used)| !x.get(cell.index).identical(used));
        let shown: Vec<String> = operands.iter().zip(&args.inputs).map(|(value, x)| value.show(x.dtype())).collect();
        let equals = if dtype == DType::Bool { "is" } else { "=" };
        step.formula = format!("{} {equals} {}", self.spell(&shown), value.show(dtype));
        step.say(&format!("{facts}, so {} is {}.", args.cell_name(target), value.show(dtype)));
        if is_flushed {
            step.note(Event::Flushed, "A subnormal operand counts as zero.");
        }
        match (self.formula.remark)(&point(args, &operands)) {
            Some(remark) => step.note(Event::SpecialCase, &remark),
            None => note_fate(step, &operands, exact, value, dtype),
        }
        let place = shape::unravel(args.output_shape(), target.index);
        for input in 0..args.inputs.len() {
            let axes = self.repeats(args, input);
            if axes.iter().any(|&axis| place[axis] > 0) {
                step.say(&format!("{} is used again {}.", args.cell_name(step.reads[input]), along(&axes)));
            }
        }
    }

    fn introduce(&self, args: &Args) -> Step {
        let symbols: Vec<String> = (0..args.inputs.len()).map(|input| args.panel(Panel::Input(input)).0).collect();
        let formula = self.spell(&symbols);
        let mut step = Step::saying(format!("{} works out {formula} for each cell on its own.", args.op.name));
        for (input, symbol) in symbols.iter().enumerate() {
            let axes = self.repeats(args, input);
            if !axes.is_empty() {
                let sizes = shape::bracketed(args.output_shape());
                step.say(&format!("{symbol} is broadcast: it repeats {} to fill the shape {sizes}.", along(&axes)));
            }
        }
        Step { formula, ..step }
    }

    fn axes(&self, args: &Args, panel: Panel) -> Option<Vec<Axis>> {
        let Panel::Input(input) = panel else { return None };
        Some((0..args.inputs[input].rank()).map(|axis| Axis::plain(self.leads[input] + axis)).collect())
    }
}
