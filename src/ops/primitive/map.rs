//! Applies a function to the elements at each place, and tells what it did.

use std::fmt;

use super::region::{self, Direction};
use super::{Backward, Definition, OperandType, Primitive, ResultType, Source, Term, refusal, require, shared_dtype};
use crate::Settle;
use crate::cellwise::{Cells, Cellwise};
use crate::fold::operand;
use crate::{Args, Attrs, Axis, Cell, Computation, Conventions, Event, OpError, OpResult, Panel, Step};
use stepfold_base::diagnostic::listed;
use stepfold_kernels::Operation;
use stepfold_tensor::{DType, Layout, Scalar, Tensor, shape};

#[derive(Clone, Debug)]
pub struct Map {
    pub function: &'static Function,
    /// The result's dtype, where the function does not settle it, as for a cast.
    pub dtype: Option<DType>,
    /// Settings that the function reads, such as a slope.
    pub attrs: Attrs,
}

/// A named function of single elements. Any crate may define one as a `static`, from scratch or from another:
/// `Function::new("cube", "{x}³", |p| …).derivative(|g| g.chain(3.0 * g.x().square()))`.
#[derive(Clone, Copy)]
pub struct Function {
    pub name: &'static str,
    pub formula: Formula,
    /// The result's dtype, from the last operand's.
    pub result: fn(DType) -> DType,
    /// Whether the first operand is a condition, which picks the second or the third.
    pub selects: bool,
    /// Whether a NaN that it makes from numbers must be positive. Otherwise its sign is up to the processor.
    pub makes_positive_nan: bool,
    /// `None` if stepfold has no rule, so that asking for a gradient is refused.
    pub derivative: Option<Derivative>,
}

/// The gradient of one operand, in the result's shape. [`Map`] undoes the broadcasting.
pub type Derivative = for<'b> fn(&Backward<'b>) -> Term<'b>;

/// What a function does to the elements at one place.
#[derive(Clone, Copy)]
pub struct Formula {
    /// `{x}`, `{y}` and `{z}` stand for the operands, and `{sum}` for all of them with plus signs between.
    pub text: &'static str,
    /// The result before it is rounded or wrapped to its dtype.
    pub apply: fn(&Point) -> Scalar,
    /// The typed loop that gives the same bits. A formula that replaces another's `apply` must replace this too.
    pub kernel: Option<Kernel>,
    /// The special case that these elements take, if any.
    pub remark: fn(&Point) -> Option<String>,
    /// Why an integer cannot be the second operand, if it cannot.
    pub refusal: Option<fn(Scalar) -> Option<&'static str>>,
}

/// Each applies only to the dtypes that it has a loop for.
#[derive(Clone, Copy)]
pub enum Kernel {
    Operation(Operation),
    /// A float32 routine, and the function that float64 takes instead.
    Routine(Operation, fn(f64) -> f64),
    Power,
    Cast,
}

impl Function {
    pub const fn new(name: &'static str, text: &'static str, apply: fn(&Point) -> Scalar) -> Function {
        let formula = Formula { text, apply, kernel: None, remark: |_| None, refusal: None };
        Function { name, formula, result: |dtype| dtype, selects: false, makes_positive_nan: false, derivative: None }
    }

    pub const fn kernel(self, kernel: Kernel) -> Function {
        Function { formula: Formula { kernel: Some(kernel), ..self.formula }, ..self }
    }

    /// For a function that one of the kernels' operations gives.
    pub const fn typed(self, operation: Operation) -> Function {
        self.kernel(Kernel::Operation(operation))
    }

    /// For a function that is `real` on floats, which a typed loop can then call.
    pub const fn on_floats(self, real: fn(f64) -> f64) -> Function {
        self.typed(Operation::Real(real))
    }

    pub const fn derivative(self, derivative: Derivative) -> Function {
        Function { derivative: Some(derivative), ..self }
    }

    /// For a function that is constant between jumps, whose gradient is zero.
    pub const fn flat(self) -> Function {
        self.derivative(|g| g.own().zeros(&g.result.shape()))
    }

    pub(crate) const fn giving(self, result: fn(DType) -> DType) -> Function {
        Function { result, ..self }
    }

    pub const fn truth_valued(self) -> Function {
        self.giving(|_| DType::Bool)
    }

    pub const fn remarking(self, remark: fn(&Point) -> Option<String>) -> Function {
        Function { formula: Formula { remark, ..self.formula }, ..self }
    }

    pub(crate) const fn refusing(self, refusal: fn(Scalar) -> Option<&'static str>) -> Function {
        Function { formula: Formula { refusal: Some(refusal), ..self.formula }, ..self }
    }

    /// The same function, with a result for every integer.
    pub const fn total(self) -> Function {
        Function { formula: Formula { refusal: None, ..self.formula }, ..self }
    }

    /// The formula's text with these operands in it, such as `max(2, 7)`.
    pub fn spell(&self, operands: &[String]) -> String {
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

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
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
    /// The dtype of the result.
    pub result: DType,
    pub attrs: &'a Attrs,
}

impl Point<'_> {
    /// A float attribute, in the operands' dtype.
    pub fn setting(&self, name: &str) -> f64 {
        let value = self.attrs.get(name).and_then(|attr| attr.as_float()).unwrap_or(0.0);
        Scalar::Float(value).to(self.dtype.real()).as_f64()
    }

    pub fn show(&self, value: Scalar) -> String {
        value.to(self.dtype).show(self.dtype)
    }
}

impl Map {
    pub fn new(function: &'static Function) -> Map {
        Map { function, dtype: None, attrs: Attrs::new() }
    }

    /// `all` must not be empty, and `dtype` is that of its last element.
    pub fn point<'a>(&'a self, all: &'a [Scalar], dtype: DType) -> Point<'a> {
        let result = self.dtype.unwrap_or_else(|| (self.function.result)(dtype));
        Point { x: all[0], y: *all.get(1).unwrap_or(&all[0]), all, dtype, result, attrs: &self.attrs }
    }

    /// The result for one element of each operand.
    pub fn apply(&self, all: &[Scalar], dtype: DType) -> Scalar {
        let point = self.point(all, dtype);
        self.unrounded(&point).to(point.result)
    }

    fn unrounded(&self, point: &Point) -> Scalar {
        match (self.function.formula.apply)(point) {
            Scalar::Float(x) if x.is_nan() && !point.all.iter().any(|x| x.is_nan()) => Scalar::Float(f64::NAN.abs()),
            result => result,
        }
    }

    /// The first element of the second operand that the function refuses, and why.
    fn refused(&self, operands: &[Tensor], result: &ResultType) -> Option<(usize, &'static str)> {
        let refusal = self.function.formula.refusal.filter(|_| result.0.is_integer() && shape::len(&result.1) > 0)?;
        operands.get(1)?.iter().enumerate().find_map(|(at, y)| Some((at, refusal(y)?)))
    }

    /// `leads` gives the result axis at which each input's first axis lies.
    pub(crate) fn plan_aligned(&self, args: Args, leads: Vec<usize>) -> OpResult<Box<dyn Computation>> {
        if let Some((at, why)) = self.refused(&args.inputs, &args.outputs[0]) {
            let (name, value) = (args.cell_name(Cell::input(1, at)), args.inputs[1].show(at));
            return Err(OpError::input(1, format!("{name} is {value}, but {why}. Change it, or use a float dtype.")));
        }
        let mut operands = Vec::new();
        for (x, lead) in args.inputs.iter().zip(&leads) {
            let mut sizes = x.shape().to_vec();
            sizes.resize(args.output_shape().len() - lead, 1);
            operands.push(if sizes.len() == x.rank() { x.clone() } else { x.reshape(&sizes)? });
        }
        let layouts = layouts(&operands, args.output_shape());
        let args = args.computing_on(Primitive::Map(self.clone()), (0..).map(Some).zip(operands).collect());
        Cellwise::plan(args, Box::new(Pointwise { map: self.clone(), leads, layouts }))
    }

    pub(crate) fn steps(&self, args: Args) -> OpResult<Box<dyn Computation>> {
        let leads = args.inputs.iter().map(|x| args.output_shape().len() - x.rank()).collect();
        self.plan_aligned(args, leads)
    }
}

/// How each operand is read at the result's places. `None` for one that is not repeated.
fn layouts(operands: &[Tensor], result: &[usize]) -> Vec<Option<Layout>> {
    let layout = |x: &Tensor| (x.len() != shape::len(result)).then(|| Layout::broadcast(x.shape(), result));
    operands.iter().map(layout).collect()
}

/// Leaves in `elements` those that meet at `index`.
fn read(operands: &[Tensor], layouts: &[Option<Layout>], index: usize, rules: Conventions, elements: &mut Vec<Scalar>) {
    elements.clear();
    elements.extend(operands.iter().zip(layouts).map(|(x, layout)| {
        let value = x.get(layout.as_ref().map_or(index, |layout| layout.source(index)));
        if rules.flush_to_zero { rules.settle(value, x.dtype()) } else { value }
    }));
}

fn evaluate(
    map: &Map,
    operands: &[Tensor],
    layouts: &[Option<Layout>],
    (dtype, sizes): &ResultType,
    conventions: Conventions,
) -> OpResult<Tensor> {
    let (given, mut elements) = (operands[operands.len() - 1].dtype(), Vec::new());
    Ok(Tensor::from_fn(*dtype, sizes, |index| {
        read(operands, layouts, index, conventions, &mut elements);
        let exact = map.unrounded(&map.point(&elements, given));
        if conventions.flush_to_zero { conventions.settle(exact, *dtype) } else { exact }
    })?)
}

/// The shape that all of these broadcast to.
pub(super) fn broadcast<'a>(shapes: impl Iterator<Item = &'a [usize]>) -> OpResult<Vec<usize>> {
    let mut met: Vec<usize> = Vec::new();
    for sizes in shapes {
        met.splice(..0, std::iter::repeat_n(1, sizes.len().saturating_sub(met.len())));
        for (slot, &size) in met.iter_mut().rev().zip(sizes.iter().rev()) {
            if *slot == 1 {
                *slot = size;
            } else if size != 1 && size != *slot {
                return Err(refusal(format!("The shapes do not broadcast: size {slot} meets size {size}.")));
            }
        }
    }
    Ok(met)
}

impl Definition for Map {
    fn result_type(&self, operands: &[OperandType]) -> OpResult<ResultType> {
        let needed = ["{y}", "{z}"].iter().rposition(|slot| self.function.formula.text.contains(slot));
        require(operands.len() >= needed.map_or(1, |at| at + 2), || {
            format!("{} lacks an operand.", self.function.name)
        })?;
        let given = shared_dtype(&operands[usize::from(self.function.selects)..])?;
        let dtype = self.dtype.unwrap_or_else(|| (self.function.result)(given));
        Ok((dtype, broadcast(operands.iter().map(|(_, sizes)| *sizes))?))
    }

    fn plan(&self, args: Args) -> OpResult<Box<dyn Computation>> {
        self.steps(args)
    }

    fn run(&self, operands: &[Tensor], result: &ResultType, conventions: Conventions) -> Option<OpResult<Tensor>> {
        Some(match self.refused(operands, result) {
            Some((at, why)) => {
                Err(OpError::input(1, format!("The second operand holds {}, but {why}.", operands[1].show(at))))
            }
            None => evaluate(self, operands, &layouts(operands, &result.1), result, conventions),
        })
    }

    fn sources(&self, operands: &[Tensor], result: &[usize], cell: usize) -> Vec<Source> {
        let source = |at: usize| Source::data(at, Layout::broadcast(operands[at].shape(), result).source(cell));
        if self.function.selects {
            let condition = source(0).index;
            return vec![
                Source::chooser(0, condition),
                source(if operands[0].get(condition).as_bool() { 1 } else { 2 }),
            ];
        }
        (0..operands.len()).map(source).collect()
    }

    fn region(&self, operands: &[Tensor], result: &[usize], at: usize, way: Direction, mask: &[bool]) -> Vec<bool> {
        let layout = |at: usize| Layout::broadcast(operands[at].shape(), result);
        if !self.function.selects || at == 0 {
            return region::through(&layout(at), operands[at].len(), way, mask);
        }
        let mut carrier = way.carrier(mask, shape::len(result), operands[at].len());
        let mut cell = 0;
        region::walk(&layout(0), &layout(at), |condition, source| {
            carrier.link_if(cell, source, || operands[0].get(condition).as_bool() == (at == 1));
            cell += 1;
        });
        carrier.finish()
    }

    fn gradient<'b>(&self, backward: &Backward<'b>) -> Option<Term<'b>> {
        Some(match self.function.derivative {
            Some(derivative) => derivative(backward).summed_to(&backward.own().shape()),
            None => backward.dy.refuse(format!("stepfold has no gradient for {}.", self.function.name)),
        })
    }
}

struct Pointwise {
    map: Map,
    leads: Vec<usize>,
    layouts: Vec<Option<Layout>>,
}

impl Pointwise {
    fn source(&self, input: usize, index: usize) -> usize {
        self.layouts[input].as_ref().map_or(index, |layout| layout.source(index))
    }

    fn point<'a>(&'a self, args: &Args, operands: &'a [Scalar]) -> Point<'a> {
        self.map.point(operands, args.inputs[operands.len() - 1].dtype())
    }

    /// The unrounded result, with its operands left in `operands`.
    fn apply(&self, args: &Args, index: usize, operands: &mut Vec<Scalar>) -> Scalar {
        read(&args.inputs, &self.layouts, index, args.conventions, operands);
        self.map.unrounded(&self.point(args, operands))
    }

    /// The result axes along which an input is repeated.
    fn repeats(&self, args: &Args, input: usize) -> Vec<usize> {
        let Some(layout) = &self.layouts[input] else { return Vec::new() };
        (0..layout.shape.len()).filter(|&axis| layout.strides[axis] == 0 && args.output_shape()[axis] > 1).collect()
    }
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
        evaluate(&self.map, &args.inputs, &self.layouts, &args.outputs[0], args.conventions)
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
        step.formula = format!("{} {equals} {}", self.map.function.spell(&shown), value.show(dtype));
        step.say(&format!("{facts}, so {} is {}.", args.cell_name(target), value.show(dtype)));
        if is_flushed {
            step.note(Event::Flushed, "A subnormal operand counts as zero.");
        }
        match (self.map.function.formula.remark)(&self.point(args, &operands)) {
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
        let formula = self.map.function.spell(&symbols);
        let mut step = Step::saying(format!("{} works out {formula} for each cell on its own.", args.title()));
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
