//! A run in a lower precision.
//!
//! In float16 and bfloat16 each op's operands and results are rounded, and the op itself computes in the program's
//! own dtype. In the formats of 8 bits only the operands of products and convolutions are, under a scale, as
//! accelerators do it. A program that has no product has every op rounded in that way.

use std::collections::HashMap;

use stepfold_base::diagnostic::Diagnostic;
use stepfold_exec::eval::{Observer, Operation};
use stepfold_ir::NodeId;
use stepfold_ops::primitive::{Builder, Eager, OperandType, Primitive, Sought, ValueId};
use stepfold_ops::{Class, OpResult};
use stepfold_tensor::{DType, Scalar, Tensor, shape};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RunIn {
    /// A float of 16 or 8 bits, or int8.
    pub dtype: DType,
    /// Whether each output channel of a product's weights has a scale of its own.
    pub is_per_channel: bool,
}

impl RunIn {
    pub fn is_scaled(self) -> bool {
        self.dtype.bits() <= 8
    }
}

/// What rounding did to the finite values that it was given.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Losses {
    pub rounded: u64,
    /// Those beyond the format's range. In a float of 16 bits they become infinite.
    pub clipped: u64,
    pub zeroed: u64,
}

/// The least and the greatest of some values and 0.
#[derive(Clone, Copy, Debug, Default)]
struct Range(f32, f32);

impl Range {
    fn with(self, cells: &[f32]) -> Range {
        let Range(mut least, mut greatest) = self;
        for &cell in cells {
            if cell.is_finite() {
                least = if cell < least { cell } else { least };
                greatest = if cell > greatest { cell } else { greatest };
            }
        }
        Range(least, greatest)
    }
}

pub struct Rounder {
    run_in: RunIn,
    rounds_every_op: bool,
    /// While this is set, nothing is rounded, and the ranges are noted.
    pub is_calibrating: bool,
    /// By the node, and by the count of the tensors that it has rounded before.
    ranges: HashMap<(NodeId, usize), Range>,
    next: (NodeId, usize),
    pub losses: Losses,
}

impl Rounder {
    pub fn new(run_in: RunIn, has_products: bool) -> Rounder {
        Rounder {
            run_in,
            rounds_every_op: !run_in.is_scaled() || !has_products,
            is_calibrating: false,
            ranges: HashMap::new(),
            next: (NodeId(0), 0),
            losses: Losses::default(),
        }
    }

    fn is_wider(&self, x: &Tensor) -> bool {
        x.dtype().is_float() && x.dtype().bits() > 8 && x.dtype() != self.run_in.dtype && !x.is_empty()
    }

    /// A value that flows through the program. Its scale is the one that fits the original run.
    fn activation(&mut self, x: &Tensor) -> Result<Tensor, Diagnostic> {
        if !self.is_wider(x) || self.is_calibrating && !self.run_in.is_scaled() {
            return Ok(x.clone());
        }
        if !self.run_in.is_scaled() {
            return self.halved(x);
        }
        let floats = x.cast(DType::Float32)?.contiguous()?;
        let cells = floats.as_slice::<f32>().unwrap_or_default();
        let key = self.next;
        self.next.1 += 1;
        if self.is_calibrating {
            let range = self.ranges.entry(key).or_default();
            *range = range.with(cells);
            return Ok(x.clone());
        }
        let range = self.ranges.get(&key).copied().unwrap_or_else(|| Range::default().with(cells));
        let mut rounded = Vec::with_capacity(cells.len());
        self.scaled(cells, range, false, &mut rounded);
        Tensor::from_vec(x.shape(), rounded)?.cast(x.dtype())
    }

    /// A product's second operand. `channels` are the axes of it that go on into the result.
    fn weights(&mut self, x: &Tensor, channels: &[usize]) -> Result<Tensor, Diagnostic> {
        if !self.is_wider(x) || self.is_calibrating {
            return Ok(x.clone());
        }
        let channels = if self.run_in.is_per_channel { channels } else { &[] };
        let order =
            Vec::from_iter(channels.iter().copied().chain((0..x.rank()).filter(|axis| !channels.contains(axis))));
        let floats = x.transpose(&order).cast(DType::Float32)?.contiguous()?;
        let mut rounded = Vec::with_capacity(x.len());
        for cells in floats.as_slice::<f32>().unwrap_or_default().chunks(shape::len(&floats.shape()[channels.len()..]))
        {
            self.scaled(cells, Range::default().with(cells), true, &mut rounded);
        }
        let back = Vec::from_iter((0..x.rank()).filter_map(|axis| order.iter().position(|&other| other == axis)));
        Tensor::from_vec(floats.shape(), rounded)?.transpose(&back).cast(x.dtype())
    }

    fn halved(&mut self, x: &Tensor) -> Result<Tensor, Diagnostic> {
        let rounded = x.cast(self.run_in.dtype)?.cast(x.dtype())?;
        let [before, after] = [x.cast(DType::Float32)?.contiguous()?, rounded.cast(DType::Float32)?.contiguous()?];
        let [before, after] = [&before, &after].map(|x| x.as_slice::<f32>().unwrap_or_default());
        self.losses.rounded += x.len() as u64;
        for at in 0..before.len() {
            if after[at] == 0.0 {
                self.losses.zeroed += u64::from(before[at] != 0.0);
            } else if after[at].is_infinite() {
                self.losses.clipped += u64::from(before[at].is_finite());
            }
        }
        Ok(rounded)
    }

    /// Rounds under the scale that fits `range` to the format. A float's scale is always symmetric.
    fn scaled(&mut self, cells: &[f32], Range(least, greatest): Range, is_symmetric: bool, rounded: &mut Vec<f32>) {
        let dtype = self.run_in.dtype;
        let top = Scalar::finite_range(dtype).1.as_f64() as f32;
        let (step, low, high) = if is_symmetric || dtype.is_float() {
            (greatest.max(-least) / top, -top, top)
        } else {
            let step = greatest / 255.0 - least / 255.0;
            let low = if step > 0.0 { (least / step).round_ties_even() } else { 0.0 };
            (step, low, low + 255.0)
        };
        let step = if step > 0.0 { step } else { 1.0 };
        let format = dtype.float_format();
        self.losses.rounded += cells.len() as u64;
        for &cell in cells {
            let steps = cell / step;
            // Half a step beyond an end rounds to it as any other value would.
            self.losses.clipped += u64::from(steps < low - 0.501 || steps > high + 0.501);
            let held = steps.clamp(low, high);
            let nearest = format.map_or(held.round_ties_even(), |it| it.decode(it.encode(held.into())) as f32);
            self.losses.zeroed += u64::from(nearest == 0.0 && cell != 0.0);
            rounded.push(nearest * step);
        }
    }
}

impl Observer for Rounder {
    fn compute(&mut self, mut operation: Operation) -> Result<Vec<Tensor>, Diagnostic> {
        self.next = (operation.id, 0);
        if matches!(operation.op.class, Class::Layout | Class::Structure) || operation.operands.is_empty() {
            return operation.run();
        }
        if self.rounds_every_op {
            let operands = operation.operands.iter().map(|x| self.activation(x)).collect::<Result<Vec<_>, _>>()?;
            return operation.run_on(&operands)?.iter().map(|y| self.activation(y)).collect();
        }
        if !super::model::is_product(operation.op.name) {
            return operation.run();
        }
        let mut products = Products { eager: Eager::default(), rounder: self };
        let ids = Vec::from_iter(operation.operands.iter().map(|x| products.constant(x.clone())));
        let results = operation.lower(&mut products, &ids)?;
        Ok(results.into_iter().filter_map(|id| products.known(id)).collect())
    }
}

/// Runs an op's primitives, and rounds what goes into a product. So a bias, or a fused activation, is left alone.
struct Products<'a> {
    eager: Eager,
    rounder: &'a mut Rounder,
}

impl Builder for Products<'_> {
    fn constant(&mut self, value: Tensor) -> ValueId {
        self.eager.constant(value)
    }

    fn emit(&mut self, primitive: Primitive, operands: &[ValueId]) -> OpResult<ValueId> {
        let channels = match (&primitive, operands) {
            (Primitive::Contract(contract), [_, _]) => {
                let labels = contract.labels[1].iter().enumerate();
                labels.filter(|&(_, &label)| label < contract.rank).map(|(axis, _)| axis).collect()
            }
            (Primitive::Convolution(convolution), _) if convolution.sought == Sought::Output => {
                vec![convolution.filter[0]]
            }
            // A transposed convolution takes its filter first.
            (Primitive::Convolution(convolution), &[filter, x]) if matches!(convolution.sought, Sought::Input(_)) => {
                let [x, filter] = self.rounded([x, filter], &[convolution.filter[1]])?;
                return self.eager.emit(primitive, &[filter, x]);
            }
            _ => return self.eager.emit(primitive, operands),
        };
        let rounded = self.rounded([operands[0], operands[1]], &channels)?;
        self.eager.emit(primitive, &rounded)
    }

    fn type_of(&self, value: ValueId) -> OperandType<'_> {
        self.eager.type_of(value)
    }

    fn known(&self, value: ValueId) -> Option<Tensor> {
        self.eager.known(value)
    }
}

impl Products<'_> {
    fn rounded(&mut self, [x, weights]: [ValueId; 2], channels: &[usize]) -> Result<[ValueId; 2], Diagnostic> {
        let x = self.rounder.activation(&self.eager.values[x.0])?;
        let weights = self.rounder.weights(&self.eager.values[weights.0], channels)?;
        Ok([x, weights].map(|value| self.eager.constant(value)))
    }
}
