//! A border round a tensor, and gaps between its cells.

use super::moves::Moves;
use super::region::Direction;
use super::{Backward, Bounds, Definition, Indexing, OperandType, Primitive, ReduceKind, ResultType, Source, Term};
use super::{alike, refusal, require};
use crate::{Args, Cell, Computation, Event, OpResult, Panel};
use stepfold_tensor::{DType, Layout, Scalar, Tensor, shape};

#[derive(Clone, Debug)]
pub struct Pad {
    /// One for each axis.
    pub widths: Vec<Widths>,
    pub border: Border,
}

/// The cells that one axis gains. A negative number at an end cuts cells off.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Widths {
    pub before: i64,
    pub after: i64,
    /// Between each two neighbours. Only a constant border has these.
    pub between: usize,
}

/// What the new cells hold. The examples put two cells before `a b c`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Border {
    /// The second operand, a scalar.
    Constant,
    /// `c b | a b c`
    Reflect,
    /// `b a | a b c`
    Symmetric,
    /// `a a | a b c`
    Edge,
    /// `b c | a b c`
    Wrap,
}

impl Widths {
    pub fn new(before: i64, after: i64) -> Widths {
        Widths { before, after, between: 0 }
    }

    /// The new size of an axis. It is negative if more is cut off than there is.
    pub fn padded(self, size: usize) -> i128 {
        let gaps = size.saturating_sub(1) as i128 * self.between as i128;
        size as i128 + gaps + i128::from(self.before) + i128::from(self.after)
    }

    /// The position that a padded axis shows at `at`, unless that holds the constant.
    fn source(self, border: Border, size: usize, at: usize) -> Option<usize> {
        let (at, size, period) = (at as i128 - i128::from(self.before), size as i128, self.between as i128 + 1);
        let mirrored = |period: i128, edge: i128| {
            let at = at.rem_euclid(period.max(1));
            if at < size { at } else { period - edge - at }
        };
        Some(match border {
            Border::Constant => Some(at / period).filter(|own| at >= 0 && at % period == 0 && *own < size)?,
            Border::Reflect => mirrored(2 * size - 2, 0),
            Border::Symmetric => mirrored(2 * size, 1),
            Border::Edge => at.clamp(0, size - 1),
            Border::Wrap => at.rem_euclid(size),
        } as usize)
    }
}

impl Pad {
    /// The cell of a tensor of shape `inner` that a result cell shows, unless it holds the constant.
    pub(crate) fn source(&self, inner: &[usize], outer: &[usize], mut cell: usize) -> Option<usize> {
        let (mut source, mut stride) = (0, 1);
        for (axis, widths) in self.widths.iter().enumerate().rev() {
            source += stride * widths.source(self.border, inner[axis], cell % outer[axis])?;
            (stride, cell) = (stride * inner[axis], cell / outer[axis]);
        }
        Some(source)
    }

    /// `fill` is the input that holds the constant. Without one it is zero.
    pub(crate) fn steps(&self, args: Args, fill: Option<usize>) -> OpResult<Box<dyn Computation>> {
        let (pad, inner, outer) = (self.clone(), args.inputs[0].shape().to_vec(), args.output_shape().to_vec());
        let range = |(widths, &size): (&Widths, &usize)| (widths.before, (size as i64).saturating_sub(widths.after));
        let inside: Vec<(i64, i64)> = self.widths.iter().zip(&outer).map(range).collect();
        let x = args.panel(Panel::Input(0)).0;
        let filling = match self.border {
            Border::Constant if fill.is_some() => "takes the fill value".to_owned(),
            Border::Constant => "is zero".to_owned(),
            Border::Symmetric => format!("mirrors {x}, the edge cell included"),
            Border::Reflect => format!("mirrors {x} about its edge cell, which is not repeated"),
            Border::Edge => format!("repeats the edge cell of {x}"),
            Border::Wrap => format!("goes on from the other end of {x}"),
        };
        let corner = shape::bracketed(&self.widths.iter().map(|widths| widths.before).collect::<Vec<_>>());
        let source = move |_, cell| {
            pad.source(&inner, &outer, cell).map(|at| Cell::input(0, at)).or(fill.map(|fill| Cell::input(fill, 0)))
        };
        let mut operands = vec![(Some(0), args.inputs[0].clone())];
        if self.border == Border::Constant {
            let zero = || Tensor::scalar(args.output_dtype(), Scalar::Int(0));
            operands.push((fill, fill.map_or_else(zero, |fill| args.inputs[fill].clone())));
        }
        let args = args.computing_on(Primitive::Pad(self.clone()), operands);
        Moves::new(format!("{x} is laid into the result at {corner}. The border round it {filling}."), source)
            .because(move |_, step, place| {
                step.outline(Panel::Output(0), inside.clone());
                let mut axes = place.iter().zip(&inside);
                if let Some(axis) = axes.position(|(&at, &(start, end))| !(start..end).contains(&(at as i64))) {
                    let side = if (place[axis] as i64) < inside[axis].0 { "before" } else { "after" };
                    step.note(Event::Padding, &format!("This cell lies in the border, {side} {x} along axis {axis}."));
                }
            })
            .plan(args)
    }

    /// Takes a constant border off a tensor like the result. Cells that were cut off come back as zeros.
    pub(super) fn undo<'b>(&self, padded: Term<'b>, inner: &[usize]) -> Term<'b> {
        if inner.contains(&0) {
            return padded.zeros(inner);
        }
        let restored =
            |widths: &Widths| Widths::new(widths.before.saturating_neg().max(0), widths.after.saturating_neg().max(0));
        let widths: Vec<Widths> = self.widths.iter().map(restored).collect();
        let whole = match widths.iter().all(|widths| *widths == Widths::default()) {
            true => padded,
            false => padded.apply(Primitive::Pad(Pad { widths, border: Border::Constant }), &[padded.number(0.0)]),
        };
        let slice = |layout: Layout, (axis, widths): (usize, &Widths)| {
            layout.slice(axis, widths.before.max(0) as usize, widths.between as i64 + 1, inner[axis])
        };
        let sizes = whole.shape();
        if sizes.len() != inner.len() {
            return whole;
        }
        whole.view(self.widths.iter().enumerate().fold(Layout::contiguous(&sizes), slice))
    }
}

impl Definition for Pad {
    fn result_type(&self, operands: &[OperandType]) -> OpResult<ResultType> {
        let (dtype, sizes) = if self.border == Border::Constant {
            let [x, (_, fill)] = alike(operands)?;
            require(shape::len(fill) == 1, || "The fill value must be one number.".to_owned()).map(|()| x)?
        } else {
            alike::<1>(operands)?[0]
        };
        require(self.widths.len() == sizes.len(), || "Padding needs widths for each axis.".to_owned())?;
        let padded = |(widths, &size): (&Widths, &usize)| {
            let padded = widths.padded(size);
            let can_repeat = (size > 0 || padded == 0) && widths.between == 0;
            require(self.border == Border::Constant || can_repeat, || {
                "An empty axis has no cells to repeat.".to_owned()
            })?;
            usize::try_from(padded).map_err(|_| refusal(format!("Padding would give an axis the size {padded}.")))
        };
        Ok((dtype, self.widths.iter().zip(sizes).map(padded).collect::<OpResult<_>>()?))
    }

    fn plan(&self, args: Args) -> OpResult<Box<dyn Computation>> {
        self.steps(args, (self.border == Border::Constant).then_some(1))
    }

    fn sources(&self, operands: &[Tensor], result: &[usize], cell: usize) -> Vec<Source> {
        vec![self.source(operands[0].shape(), result, cell).map_or(Source::data(1, 0), |index| Source::data(0, index))]
    }

    fn region(&self, operands: &[Tensor], result: &[usize], at: usize, way: Direction, mask: &[bool]) -> Vec<bool> {
        let mut carrier = way.carrier(mask, shape::len(result), operands[at].len());
        for cell in 0..shape::len(result) {
            match self.source(operands[0].shape(), result, cell) {
                Some(index) if at == 0 => carrier.link(cell, index),
                None if at == 1 => carrier.link(cell, 0),
                _ => {}
            }
        }
        carrier.finish()
    }

    fn gradient<'b>(&self, g: &Backward<'b>) -> Option<Term<'b>> {
        let (inner, outer) = (g.x().shape(), g.result.shape());
        Some(match (self.border, g.wrt) {
            (Border::Constant, 0) => self.undo(g.dy, &inner),
            (Border::Constant, _) => {
                let truth = |value| g.dy.constant(Tensor::scalar(DType::Bool, Scalar::Bool(value)));
                let is_border = truth(false).broadcast_to(&inner).apply(Primitive::Pad(self.clone()), &[truth(true)]);
                g.dy.only_where(is_border).summed_to(&[]).reshape(&g.y().shape())
            }
            _ => {
                let source = |cell| Scalar::Int(self.source(&inner, &outer, cell).unwrap_or(0) as i128);
                let sources =
                    g.dy.with_builder(|builder| Ok(builder.constant(Tensor::from_fn(DType::Int64, &outer, source)?)));
                let indexing = Indexing::flat(shape::len(&inner), &outer, Bounds::Refuse);
                g.dy.zeros(&inner).apply(Primitive::scatter(indexing, Some(ReduceKind::Sum)), &[g.dy, sources])
            }
        })
    }
}
