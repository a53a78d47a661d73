//! Fits primitives to the typed loops of `stepfold_kernels`. Each gives the very bits that its primitive's steps give.
//!
//! Everything here returns `None` when it does not apply, when memory is short, or when the request is cancelled. The
//! plain kernel then runs, or says why it cannot.

mod maps;
mod moves;
mod products;
mod reductions;
mod rows;
#[cfg(test)]
mod tests;

use std::sync::OnceLock;

use stepfold_base::budget::Progress;
use stepfold_base::limits::MAX_STEPS;
use stepfold_kernels::{self as kernels, Buffer, Format, Meter, Strided};
use stepfold_tensor::{DType, Layout, Tensor, TensorBuilder, shape};

use super::Conventions;
use super::fold::{BLOCK, BLOCK_LANES, Order, Partial, Reducer};
use super::primitive::{Primitive, ResultType};

const _: () = assert!(BLOCK == kernels::BLOCK as u64 && BLOCK_LANES == kernels::LANES as u64);

/// The only ways in to the typed loops, so that a build which never asks for them leaves them out.
pub(crate) struct TypedKernels {
    pub run: fn(&Primitive, &[Tensor], &ResultType, Conventions) -> Option<Tensor>,
    pub leap: fn(&Reducer, Order, &Partial, &Tensor) -> Option<Partial>,
    pub segments: fn(&Reducer, &Tensor, &[rows::SegmentRow], &[usize]) -> Option<Tensor>,
    pub softmax: fn(&Tensor, &[usize]) -> Option<[Tensor; 3]>,
    pub top_k: fn(&Tensor, &ResultType) -> Option<Vec<Tensor>>,
}

static ALL: TypedKernels = TypedKernels {
    run: run_typed,
    leap: reductions::leap,
    segments: rows::segments,
    softmax: rows::softmax,
    top_k: rows::top_k,
};

static LINKED: OnceLock<&TypedKernels> = OnceLock::new();

/// A WebAssembly module has the typed kernels only if it calls this. They make it quicker and larger, and change no result.
pub fn link_typed_kernels() {
    LINKED.get_or_init(|| &ALL);
}

/// None of them flushes subnormals, or has a choice of accumulator.
pub(crate) fn typed(conventions: Conventions) -> Option<&'static TypedKernels> {
    let linked = if cfg!(target_family = "wasm") { LINKED.get().copied() } else { Some(&ALL) };
    linked.filter(|_| !conventions.flush_to_zero && conventions.accumulator.is_none())
}

/// The result of a primitive whose types are checked.
pub fn run(
    primitive: &Primitive,
    operands: &[Tensor],
    result: &ResultType,
    conventions: Conventions,
) -> Option<Tensor> {
    /// Fewer cells than this are quicker one by one.
    const FEW: usize = 6;
    if matches!(primitive, Primitive::Map(_)) && shape::len(&result.1) < FEW {
        return None;
    }
    (typed(conventions)?.run)(primitive, operands, result, conventions)
}

fn run_typed(
    primitive: &Primitive,
    operands: &[Tensor],
    result: &ResultType,
    conventions: Conventions,
) -> Option<Tensor> {
    let x = operands.first()?;
    if result.1.contains(&0) || (operands.iter().any(Tensor::is_empty) && !matches!(primitive, Primitive::Join(_))) {
        return None;
    }
    let quick = match primitive {
        Primitive::Map(map) => maps::map(map, operands, result),
        Primitive::Reduce(reduce) => reductions::reduce(reduce, x, conventions),
        Primitive::Scan(scan) => reductions::scan(scan, x),
        Primitive::Pool(pool) => reductions::pool(pool, x, conventions),
        Primitive::Contract(contract) => products::contract(contract, operands, conventions),
        Primitive::Convolution(convolution) => products::convolution(convolution, operands, result, conventions),
        Primitive::Gather(gather) => moves::gather(&gather.indexing, operands),
        Primitive::Scatter(scatter) => moves::scatter(scatter, operands, conventions),
        Primitive::Join(join) => moves::join(join.axis, operands, &result.1),
        Primitive::Pad(pad) => moves::pad(pad, operands),
        Primitive::View(layout) if layout.len() == x.len() && layout.is_contiguous() => x.reshape(&layout.shape).ok(),
        Primitive::View(layout) => x.view(layout).ok(),
        Primitive::Sort(_) | Primitive::Custom(_) => None,
    }?;
    // An op may give the same cells another shape, and its indices another dtype.
    quick.reshape(&result.1).ok()?.cast(result.0).ok()
}

/// A tensor's elements through a layout that may be far larger than any tensor, such as all the terms of a product.
struct Terms {
    holder: Tensor,
    /// Over the holder's buffer.
    layout: Layout,
}

impl Terms {
    /// `layout` counts the flat indices of `x`.
    fn of(x: &Tensor, layout: &Layout) -> Option<Terms> {
        let through = |holder: Tensor| Some(Terms { layout: holder.layout().compose(layout)?, holder });
        through(x.clone()).or_else(|| through(x.contiguous().ok()?))
    }

    fn strided(&self) -> Option<Strided<'_>> {
        let Layout { shape, strides, offset } = &self.layout;
        Some(Strided { shape, strides, offset: *offset, ..self.holder.strided()? })
    }
}

/// A tensor whose elements `kernel` appends.
fn made(dtype: DType, sizes: &[usize], kernel: impl FnOnce(&mut Buffer) -> Option<()>) -> Option<Tensor> {
    let mut builder = TensorBuilder::new(dtype, sizes).ok()?;
    kernel(builder.buffer())?;
    builder.finish().ok()
}

/// Runs a kernel that takes in a term for each place of `sizes`, unless those pass the limit on steps.
fn metered<T>(sizes: &[usize], kernel: impl FnOnce(&mut Meter) -> Option<T>) -> Option<T> {
    let terms = sizes.iter().fold(1u64, |terms, &size| terms.saturating_mul(size as u64));
    let mut progress = Progress::new(Some(terms).filter(|&terms| terms <= MAX_STEPS)?);
    kernel(&mut Meter::new(&mut |done| progress.reach(done).is_ok()))
}

/// The dtype in which the kernels do arithmetic on this one.
fn working(dtype: DType) -> Option<DType> {
    let format = stepfold_tensor::format_of(dtype).working();
    let pairs = [
        (Format::F32, DType::Float32),
        (Format::F64, DType::Float64),
        (Format::I32, DType::Int32),
        (Format::I64, DType::Int64),
    ];
    pairs.into_iter().find(|pair| pair.0 == format).map(|pair| pair.1)
}

/// Whether a sum that by default goes first term to last has those bits under these conventions.
fn is_in_sequence(dtype: DType, conventions: Conventions) -> bool {
    !dtype.is_float() || matches!(conventions.order, Order::Default | Order::Sequential)
}
