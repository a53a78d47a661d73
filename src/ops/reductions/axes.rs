//! Sum, Max, ArgMax and the other reductions over axes.

use super::{ONE_AXIS, TENSOR, gradients, index_dtype, switches};
use crate::fold::ReduceKind;
use crate::primitive::Reduce;
use crate::{Args, AttrDef, AttrKind, Class, Computation, Example, Input, OpDef, OpError, OpResult, Signature};
use stepfold_tensor::DType::{Bool, Float32, Int16, Int32, Int64, UInt16};
use stepfold_tensor::{DTypes, TensorType};

const MATRIX: Example = Example::new(Float32, &["[[3, 9, 4],\n [7, 1, 8]]", "1"]);
const TIES: Example = Example::new(Float32, &["[[3, 9, 1, 9],\n [2, 7, 2, 8]]", "1"]);
const FLAGS: Example =
    Example::new(Bool, &["[[true, true, true],\n [true, false, true],\n [false, false, false]]", "1"]);

pub static OPS: &[OpDef] = &[
    OpDef {
        name: "Sum",
        doc: "Adds up the elements along the given axes.",
        plan: |args| plan(ReduceKind::Sum, args),
        ..reduction(ReduceKind::Sum, DTypes::NUMBER)
    },
    OpDef {
        name: "Prod",
        doc: "Multiplies together the elements along the given axes.",
        plan: |args| plan(ReduceKind::Prod, args),
        ..reduction(ReduceKind::Prod, DTypes::NUMBER)
    },
    OpDef {
        name: "Min",
        doc: "Keeps the smallest element along the given axes.",
        plan: |args| plan(ReduceKind::Min, args),
        ..reduction(ReduceKind::Min, DTypes::REAL)
    },
    OpDef {
        name: "Max",
        doc: "Keeps the largest element along the given axes.",
        plan: |args| plan(ReduceKind::Max, args),
        ..reduction(ReduceKind::Max, DTypes::REAL)
    },
    OpDef {
        name: "Mean",
        doc: "Averages the elements along the given axes, keeping their dtype.",
        example: Example::new(Float32, &["[[3, 9, 6],\n [7, 1, 4]]", "0"]),
        plan: |args| plan(ReduceKind::Mean, args),
        ..reduction(ReduceKind::Mean, DTypes::NUMBER)
    },
    OpDef {
        name: "EuclideanNorm",
        class: Class::PointwiseReduction,
        doc: "Takes the square root of the sum of squares along the given axes.",
        example: Example::new(Float32, &["[[1, 2, 2],\n [2, -3, 6]]", "1"]),
        plan: |args| plan(ReduceKind::Norm, args),
        ..reduction(ReduceKind::Norm, DTypes::NUMBER)
    },
    OpDef {
        name: "All",
        doc: "Says whether every element along the given axes is true.",
        example: FLAGS,
        plan: |args| plan(ReduceKind::All, args),
        ..reduction(ReduceKind::All, DTypes::BOOL)
    },
    OpDef {
        name: "Any",
        doc: "Says whether at least one element along the given axes is true.",
        example: FLAGS,
        plan: |args| plan(ReduceKind::Any, args),
        ..reduction(ReduceKind::Any, DTypes::BOOL)
    },
    OpDef {
        name: "ArgMax",
        doc: "Finds the index of the largest element along one axis; the first wins a tie.",
        plan: |args| plan(ReduceKind::ArgMax, args),
        ..INDEX_SEARCH
    },
    OpDef {
        name: "ArgMin",
        doc: "Finds the index of the smallest element along one axis; the first wins a tie.",
        plan: |args| plan(ReduceKind::ArgMin, args),
        ..INDEX_SEARCH
    },
];

const fn reduction(kind: ReduceKind, dtypes: DTypes) -> OpDef {
    const AXES: Input = Input::axis("axis", "The axes that disappear: one, a list, or [] for none. -1 is the last.");
    const KEEP_DIMS: AttrDef = AttrDef::new("keep_dims", AttrKind::Bool(false), "Keep each reduced axis, with size 1.");
    OpDef {
        dtypes,
        inputs: &[TENSOR, AXES],
        attrs: &[KEEP_DIMS],
        switches: switches(kind),
        example: MATRIX,
        types: reduced_type,
        grad: gradients::along_axes(kind),
        ..OpDef::BASE
    }
}

const INDEX_SEARCH: OpDef = OpDef {
    dtypes: DTypes::REAL.or(DTypes::BOOL),
    inputs: &[TENSOR, Input::axis("dimension", ONE_AXIS)],
    attrs: &[AttrDef::new(
        "output_type",
        AttrKind::DType(DTypes::of(&[Int16, UInt16, Int32, Int64]), Some(Int64)),
        "The dtype of the indices.",
    )],
    switches: switches(ReduceKind::ArgMax),
    example: TIES,
    types: index_type,
    grad: gradients::along_axes(ReduceKind::ArgMax),
    ..OpDef::BASE
};

fn reduced_type(signature: &Signature) -> OpResult<Vec<TensorType>> {
    let (dtype, keep_dims, written) = (signature.dtype(0), signature.attrs.flag("keep_dims"), signature.ints(1)?);
    let Some(dims) = signature.dims(0) else { return Ok(vec![TensorType::unranked(dtype)]) };
    let Some(written) = written else {
        let dims = if keep_dims {
            Some(dims.iter().map(|dim| dim.filter(|&size| size == 1)).collect())
        } else {
            signature.partial_ints(1).and_then(|axes| dims.len().checked_sub(axes.len())).map(|rank| vec![None; rank])
        };
        return Ok(vec![TensorType { dtype, dims }]);
    };
    let mut is_reduced = vec![false; dims.len()];
    for axis in written {
        let axis = signature.axis(1, axis, dims.len())?;
        if std::mem::replace(&mut is_reduced[axis], true) {
            return Err(OpError::input(1, format!("Axis {axis} is named twice. List each axis once.")));
        }
    }
    let kept = dims.iter().zip(is_reduced).filter_map(|(&dim, is_reduced)| match is_reduced {
        true => keep_dims.then_some(Some(1)),
        false => Some(dim),
    });
    Ok(vec![TensorType::ranked(dtype, kept.collect())])
}

fn index_type(signature: &Signature) -> OpResult<Vec<TensorType>> {
    let size = match (signature.int(1)?, signature.dims(0)) {
        (Some(axis), Some(dims)) => dims[signature.axis(1, axis, dims.len())?],
        _ => None,
    };
    if size == Some(0) {
        return Err(OpError::input(1, "That axis is empty, so it has no index to give. Choose an axis with elements."));
    }
    let dtype = index_dtype(signature, "output_type", size)?;
    Ok(reduced_type(signature)?.iter().map(|ty| ty.with_dtype(dtype)).collect())
}

fn plan(kind: ReduceKind, args: Args) -> OpResult<Box<dyn Computation>> {
    Reduce { kind, axes: args.axes(1), keep_dims: args.attrs.flag("keep_dims") }.steps(args, None)
}
