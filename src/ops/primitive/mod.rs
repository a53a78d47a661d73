//! The few computations that every library's ops are written in.
//!
//! A primitive takes tensors of known shape and gives one tensor. It does no promotion: its data operands already share
//! a dtype. It owns its result type, its value, its steps, the cells that it reads, and its gradient. The choices on
//! which libraries differ (NaN in a maximum, ties, the order of a sum) come in as [`Conventions`].

mod builder;
pub(crate) mod contract;
pub(crate) mod convolution;
mod custom;
pub mod functions;
pub(crate) mod gather;
mod indexing;
pub(crate) mod join;
pub(crate) mod lanes;
pub(crate) mod map;
pub(crate) mod moves;
pub(crate) mod pad;
pub(crate) mod pool;
mod reduce;
mod region;
mod scan;
pub(crate) mod scatter;
mod sort;
#[cfg(test)]
mod tests;
mod view;
pub(crate) mod window;

use std::rc::Rc;

pub use crate::fold::ReduceKind;
pub use builder::{Backward, Builder, Eager, Term, ValueId, Writer, build, write};
pub use contract::Contract;
pub use convolution::{Convolution, Sought};
pub use custom::{Custom, Reach};
pub use gather::Gather;
pub use indexing::{Bounds, Index, Indexing};
pub use join::Join;
pub use map::{Derivative, Formula, Function, Kernel, Map, Point};
pub use pad::{Border, Pad, Widths};
pub use pool::{Pool, Windows};
pub use reduce::Reduce;
pub use scan::Scan;
pub use scatter::Scatter;
pub use sort::Sort;
pub use stepfold_kernels::Operation;
pub use window::Slide;

use crate::{Args, Attrs, Computation, Conventions, Input, OpDef, OpError, OpResult, Panel, fast};
use region::Direction;
use stepfold_base::diagnostic::{Diagnostic, counted};
use stepfold_tensor::{DType, Layout, Tensor, shape};

#[derive(Clone, Debug)]
pub enum Primitive {
    /// A function of the elements at each place. The operands broadcast as NumPy's do.
    Map(Map),
    /// Combines the elements of `[x]` along some axes.
    Reduce(Reduce),
    /// Every partial result of `[x]` along one axis.
    Scan(Scan),
    /// A sum of products of `[a]` or `[a, b]` over labelled axes, as in einsum.
    Contract(Contract),
    /// A filter that slides over `[input, filter]`, or one of the two transposes of that.
    Convolution(Rc<Convolution>),
    /// Combines the elements of `[x]` under each place of a sliding window.
    Pool(Pool),
    /// The cells of `[x, indices…]` that the indices name.
    Gather(Rc<Gather>),
    /// `[x, updates, indices…]`: x, with the updates put into the cells that the indices name.
    Scatter(Rc<Scatter>),
    /// `[x]` seen through a layout over its row-major cells: a reshape, transpose, slice, broadcast, diagonal or
    /// sliding window.
    View(Layout),
    /// Any number of operands, end to end along an axis.
    Join(Join),
    /// `[x, fill]` with a constant border, or `[x]` with one that repeats its cells.
    Pad(Pad),
    /// For each place along an axis of `[x]`, the int64 position of the element that sorting puts there.
    Sort(Sort),
    /// A whole algorithm, such as a Fourier transform.
    Custom(Rc<dyn Custom>),
}

/// The dtype and shape of an operand.
pub type OperandType<'a> = (DType, &'a [usize]);
/// The dtype and shape of a result.
pub type ResultType = (DType, Vec<usize>);

/// One cell that a result cell reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Source {
    pub operand: usize,
    /// Flat and row-major.
    pub index: usize,
    /// Whether the cell only chooses which data is read, as an index or the condition of a select does.
    pub is_index: bool,
}

impl Source {
    pub fn data(operand: usize, index: usize) -> Source {
        Source { operand, index, is_index: false }
    }

    pub(crate) fn chooser(operand: usize, index: usize) -> Source {
        Source { operand, index, is_index: true }
    }
}

/// What the sentences of a primitive's steps call things. What is left empty gets a plain name.
#[derive(Clone, Debug, Default)]
pub struct Names {
    /// Such as `np.sum`.
    pub op: String,
    pub operands: Vec<String>,
    pub result: String,
}

/// What each primitive defines. All but `result_type` see only operands that it accepted.
trait Definition {
    fn result_type(&self, operands: &[OperandType]) -> OpResult<ResultType>;

    fn plan(&self, args: Args) -> OpResult<Box<dyn Computation>>;

    /// The plain kernel, where there is a cheaper way to it than through the steps.
    fn run(&self, _operands: &[Tensor], _result: &ResultType, _conventions: Conventions) -> Option<OpResult<Tensor>> {
        None
    }

    fn sources(&self, operands: &[Tensor], result: &[usize], cell: usize) -> Vec<Source>;

    /// Carries a mask between the result and one operand.
    fn region(&self, operands: &[Tensor], result: &[usize], operand: usize, way: Direction, mask: &[bool])
    -> Vec<bool>;

    /// The operand and the result are both floats or complex.
    fn gradient<'b>(&self, backward: &Backward<'b>) -> Option<Term<'b>>;
}

/// How a picture treats the operands of a primitive that is stepped on its own: it draws them all.
static ON_ITS_OWN: OpDef =
    OpDef { name: "primitive", inputs: &[Input { is_list: true, ..Input::tensor("operands", "") }], ..OpDef::BASE };

impl Primitive {
    pub fn map(function: &'static Function) -> Primitive {
        Primitive::Map(Map::new(function))
    }

    pub fn cast(dtype: DType) -> Primitive {
        Primitive::Map(Map { dtype: Some(dtype), ..Map::new(&functions::CAST) })
    }

    pub fn reduce(kind: ReduceKind, axes: &[usize], keep_dims: bool) -> Primitive {
        Primitive::Reduce(Reduce { kind, axes: axes.to_vec(), keep_dims })
    }

    pub fn reshape(shape: &[usize]) -> Primitive {
        Primitive::View(Layout::contiguous(shape))
    }

    pub fn gather(indexing: Indexing) -> Primitive {
        Primitive::Gather(Rc::new(Gather { indexing }))
    }

    /// With no `combine`, an update replaces what was there.
    pub fn scatter(indexing: Indexing, combine: Option<ReduceKind>) -> Primitive {
        Primitive::Scatter(Rc::new(Scatter { indexing, combine }))
    }

    fn definition(&self) -> &dyn Definition {
        match self {
            Primitive::Map(map) => map,
            Primitive::Reduce(reduce) => reduce,
            Primitive::Scan(scan) => scan,
            Primitive::Contract(contract) => contract,
            Primitive::Convolution(convolution) => &**convolution,
            Primitive::Pool(pool) => pool,
            Primitive::Gather(gather) => &**gather,
            Primitive::Scatter(scatter) => &**scatter,
            Primitive::View(layout) => layout,
            Primitive::Join(join) => join,
            Primitive::Pad(pad) => pad,
            Primitive::Sort(sort) => sort,
            Primitive::Custom(custom) => custom,
        }
    }

    /// A plain word for what it does, such as `add`, `sum` or `gather`.
    pub fn name(&self) -> &str {
        match self {
            Primitive::Map(map) => map.function.name,
            Primitive::Reduce(reduce) => reduce.kind.name(),
            Primitive::Scan(_) => "scan",
            Primitive::Contract(_) => "contract",
            Primitive::Convolution(_) => "convolution",
            Primitive::Pool(_) => "pool",
            Primitive::Gather(_) => "gather",
            Primitive::Scatter(_) => "scatter",
            Primitive::View(_) => "view",
            Primitive::Join(_) => "join",
            Primitive::Pad(_) => "pad",
            Primitive::Sort(_) => "sort",
            Primitive::Custom(custom) => custom.name(),
        }
    }

    /// Checks the operands' types and the limits. The messages name no library, so a caller that can say it better
    /// checks first.
    pub fn result_type(&self, operands: &[OperandType]) -> OpResult<ResultType> {
        let result = self.definition().result_type(operands)?;
        shape::checked_len(result.0, &result.1)?;
        Ok(result)
    }

    fn type_on(&self, operands: &[Tensor]) -> OpResult<ResultType> {
        self.result_type(&operands.iter().map(|x| (x.dtype(), x.shape())).collect::<Vec<_>>())
    }

    /// The result, bit for bit what the last of its steps gives.
    pub fn run(&self, operands: &[Tensor], conventions: Conventions) -> OpResult<Tensor> {
        let result = self.type_on(operands)?;
        match fast::run(self, operands, &result, conventions) {
            Some(quick) if !self.may_misplace_nan(&quick) => Ok(quick),
            _ => self.run_checked(operands, result, conventions),
        }
    }

    /// Whether a typed kernel's result holds a NaN whose sign matters.
    fn may_misplace_nan(&self, result: &Tensor) -> bool {
        if !matches!(self, Primitive::Map(map) if map.function.makes_positive_nan) || !result.dtype().is_float() {
            return false;
        }
        let greatest = Primitive::reduce(ReduceKind::Max, &Vec::from_iter(0..result.rank()), false);
        match fast::run(&greatest, std::slice::from_ref(result), &(result.dtype(), Vec::new()), Conventions::default())
        {
            Some(greatest) => greatest.get(0).is_nan(),
            None => result.iter().any(|x| x.is_nan()),
        }
    }

    /// [`Primitive::run`] without the typed kernels. It is the meaning, which they are tested against.
    #[cfg(test)]
    pub(crate) fn run_plainly(&self, operands: &[Tensor], conventions: Conventions) -> OpResult<Tensor> {
        self.run_checked(operands, self.type_on(operands)?, conventions)
    }

    fn run_checked(&self, operands: &[Tensor], result: ResultType, conventions: Conventions) -> OpResult<Tensor> {
        self.definition().run(operands, &result, conventions).unwrap_or_else(|| {
            let args = Args { is_plain: true, ..on_its_own(operands, result, conventions) };
            Ok(self.definition().plan(args)?.run()?.swap_remove(0))
        })
    }

    /// The steps. Operand `n` is `Panel::Input(n)`, and the result is `Panel::Output(0)`.
    pub fn plan(&self, operands: &[Tensor], conventions: Conventions, names: &Names) -> OpResult<Box<dyn Computation>> {
        let mut args = on_its_own(operands, self.type_on(operands)?, conventions);
        args.title = Some(if names.op.is_empty() { self.name() } else { &names.op }.to_owned());
        let inputs = names.operands.iter().enumerate().map(|(at, name)| (Panel::Input(at), name));
        let given = inputs.chain([(Panel::Output(0), &names.result)]).filter(|(_, name)| !name.is_empty());
        args.names = given.map(|(panel, name)| (panel, name.clone())).collect();
        self.definition().plan(args.computing(self.clone(), 0..operands.len()))
    }

    /// The cells that one result cell reads, in the order of its terms. The two factors of a product are neighbours.
    pub fn sources(&self, operands: &[Tensor], cell: usize) -> Vec<Source> {
        let result = self.type_on(operands).ok().filter(|(_, sizes)| cell < shape::len(sizes));
        result.map_or(Vec::new(), |(_, sizes)| self.definition().sources(operands, &sizes, cell))
    }

    /// The cells of `operand` that the marked result cells read. A mask has a flag for each cell, in row-major order.
    pub fn reads(&self, operands: &[Tensor], operand: usize, result_mask: &[bool]) -> Vec<bool> {
        let Ok((_, sizes)) = self.type_on(operands) else { return vec![false; operands[operand].len()] };
        self.definition().region(operands, &sizes, operand, Direction::ToOperand, result_mask)
    }

    /// The result cells that read a marked cell of `operand`.
    pub fn affects(&self, operands: &[Tensor], operand: usize, operand_mask: &[bool]) -> Vec<bool> {
        let Ok((_, sizes)) = self.type_on(operands) else { return Vec::new() };
        self.definition().region(operands, &sizes, operand, Direction::ToResult, operand_mask)
    }

    /// Emits the gradient of operand number `wrt`, in its shape and dtype, from the result's gradient `cotangent`.
    /// `None` if none flows: to an index or a condition, or through a result that is an integer or a bool.
    /// Complex gradients are conjugated, as in PyTorch and TensorFlow.
    pub fn gradient(
        &self,
        builder: &mut dyn Builder,
        operands: &[ValueId],
        result: ValueId,
        cotangent: ValueId,
        wrt: usize,
    ) -> OpResult<Option<ValueId>> {
        if ![operands[wrt], result].iter().all(|&value| builder.type_of(value).0.is_inexact()) {
            return Ok(None);
        }
        build(builder, &[operands, &[result, cotangent]].concat(), |terms| {
            let (operands, rest) = terms.split_at(operands.len());
            let attrs = if let Primitive::Map(map) = self { map.attrs.clone() } else { Attrs::new() };
            let backward = Backward { operands: operands.to_vec(), result: rest[0], dy: rest[1], wrt, attrs };
            self.definition().gradient(&backward).map(Term::id)
        })
    }
}

fn on_its_own(operands: &[Tensor], result: ResultType, conventions: Conventions) -> Args {
    Args::new(&ON_ITS_OWN, operands.to_vec(), Attrs::new(), conventions, vec![result])
}

fn refusal(message: impl Into<String>) -> OpError {
    Diagnostic::new(message).into()
}

fn require(holds: bool, complaint: impl FnOnce() -> String) -> OpResult<()> {
    if holds { Ok(()) } else { Err(refusal(complaint())) }
}

/// The operands, of which there must be `N`, all of one dtype.
fn alike<'a, const N: usize>(operands: &[OperandType<'a>]) -> OpResult<[OperandType<'a>; N]> {
    let miscounted = |_| refusal(format!("The op takes {}, but has {}.", counted(N, "operand"), operands.len()));
    let operands: [OperandType; N] = operands.try_into().map_err(miscounted)?;
    shared_dtype(&operands).map(|_| operands)
}

fn shared_dtype(operands: &[OperandType]) -> OpResult<DType> {
    let &(dtype, _) = operands.first().ok_or_else(|| refusal("The op needs an operand."))?;
    match operands.iter().find(|(other, _)| *other != dtype) {
        Some((other, _)) => Err(refusal(format!("The operands are {dtype} and {other}. Convert one of them."))),
        None => Ok(dtype),
    }
}

fn require_axis(axis: usize, rank: usize) -> OpResult<()> {
    require(axis < rank, || format!("There is no axis {axis} in a tensor of rank {rank}."))
}

/// An empty vector with room for `len` items, or a refusal if there is no memory for them.
pub fn reserved<T>(len: usize) -> OpResult<Vec<T>> {
    let mut items = Vec::new();
    items.try_reserve_exact(len).map_err(|_| refusal("There is no memory for this op. Use smaller sizes."))?;
    Ok(items)
}
