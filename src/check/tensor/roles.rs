//! What each operand and attribute of an op is for, so that a made-up program is likely to be valid.

use super::subject::Subject;
use super::tape::Tape;
use stepfold_ops::{Attr, AttrDef, AttrKind, OpDef, Typing};
use stepfold_tensor::{DType, DTypes};

#[rustfmt::skip]
pub const DTYPES: [DType; DType::ALL.len()] = {
    use DType::*;
    [Float32, Int32, Bool, Float64, Int8, UInt8, Int64, Float16, BFloat16, Int16, UInt16, UInt32, UInt64, Complex64, Complex128,
     Float8E4M3FN, Float8E5M2, Float8E4M3FNUZ, Float8E5M2FNUZ, Float8E8M0FNU, Float4E2M1FN, Int4, UInt4]
};
/// Chance never picks a narrow dtype. One is tried where a rule names it.
const DTYPE_WEIGHTS: [usize; DTYPES.len()] = [8, 5, 2, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Data,
    Condition,
    /// A scalar in the dtype of the operand at this position.
    Initial(usize),
    /// Integers such as an axis, by the name of the input.
    Parameter(&'static str),
}

pub fn roles(op: &OpDef, count: usize) -> Vec<Role> {
    let definition = Some(op).filter(|def| def.check_input_count(count).is_ok());
    let role =
        |position: usize| match (definition.map(|def| def.input_at(position, count).0), op.short_name(), position) {
            (Some(input), ..) => match input.typing {
                Typing::Shared => Role::Data,
                Typing::Own(_, DType::Bool) => Role::Condition,
                Typing::Own(..) => Role::Parameter(input.name),
            },
            (_, "select" | "broadcast_select" | "Select", 0) => Role::Condition,
            (_, "reduce" | "reduce_window" | "pad", _) if position >= count / 2 => Role::Initial(position - count / 2),
            (_, "scatter" | "gather" | "dynamic_slice", 1) | (_, "dynamic_slice" | "dynamic_update_slice", 2..) => {
                Role::Parameter("indices")
            }
            (_, "dynamic_reshape" | "dynamic_broadcast_in_dim", 1) | (_, "dynamic_iota", 0) => Role::Parameter("shape"),
            (_, "Reshape" | "Expand", 1) => Role::Parameter("shape"),
            (_, "Squeeze" | "Unsqueeze", 1) | (_, "Slice", 3) => Role::Parameter("axes"),
            (_, name, 1) if name.starts_with("Reduce") => Role::Parameter("axes"),
            (_, "Gather", 1) => Role::Parameter("indices"),
            (_, "Slice", _) if position > 0 => Role::Parameter(["starts", "ends", "", "steps"][(position - 1) % 4]),
            (_, "Pad", 1) => Role::Parameter("pads"),
            (_, "Pad", 3) => Role::Parameter("axes"),
            (_, "Pad", 2) | (_, "Clip", 1..) | (_, "Dropout", 1) => Role::Initial(0),
            (_, "SparseSoftmaxCrossEntropyWithLogits", 1) => Role::Parameter("labels"),
            _ => Role::Data,
        };
    (0..count).map(role).collect()
}

/// A value for an attribute, or `None` to leave it at its default. `is_named` says whether the pattern binds it.
pub fn attribute(
    subject: &Subject,
    tape: &mut Tape,
    at: usize,
    spec: &AttrDef,
    sizes: &[usize],
    is_named: bool,
) -> Option<Attr> {
    let kind = match spec.kind {
        AttrKind::Case(_, choices, default) => AttrKind::Choice(choices, default),
        AttrKind::List => AttrKind::Ints(None),
        AttrKind::Ones { .. } | AttrKind::Padding { .. } => AttrKind::Ints(Some(&[])),
        // ONNX's Softmax has no one default, since it changed with an opset.
        AttrKind::Any if spec.name == "axis" && is_named => AttrKind::Int(None),
        AttrKind::Flags | AttrKind::Symbol | AttrKind::Any => return None,
        kind => kind,
    };
    let is_optional = !matches!(
        kind,
        AttrKind::Int(None) | AttrKind::Ints(None) | AttrKind::Choice(_, None) | AttrKind::DType(_, None)
    );
    let key = (at, spec.name, usize::MAX);
    let odds = if is_named || matches!(kind, AttrKind::Bool(_)) { [1, 1] } else { [3, 1] };
    if is_optional && tape.weighted(key, &odds) == 0 {
        return None;
    }
    let key = (at, spec.name, 0);
    Some(match kind {
        AttrKind::Bool(default) => Attr::Bool(!default),
        AttrKind::Float(_) => Attr::Float(tape.pick(key, &[1.0, 2.0, 0.5, 0.0, -1.0])),
        AttrKind::Choice(choices, _) => Attr::Str(tape.pick(key, choices).into()),
        AttrKind::DType(allowed, _) => Attr::DType(dtype_among(tape, key, allowed)),
        AttrKind::Int(_) => Attr::Int(subject.integers(tape, at, spec.name, sizes).1.first().copied().unwrap_or(0)),
        AttrKind::Ints(_) => Attr::ints(subject.integers(tape, at, spec.name, sizes).1),
        _ => return None,
    })
}

pub fn dtype_among(tape: &mut Tape, key: super::tape::Key, allowed: DTypes) -> DType {
    let (dtypes, weights): (Vec<DType>, Vec<usize>) =
        DTYPES.into_iter().zip(DTYPE_WEIGHTS).filter(|&(dtype, _)| allowed.contains(dtype)).unzip();
    dtypes.get(tape.weighted(key, &weights)).copied().unwrap_or(DType::Float32)
}
