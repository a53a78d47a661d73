//! One thing that the user's code did to tensors.

use std::borrow::Cow;
use std::ops::Range;

use stepfold_base::diagnostic::Span;

use crate::{Snapshot, ValueId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct OpId(pub(crate) u32);

#[derive(Clone, Debug, Default)]
pub struct Op {
    /// As the library spells it: `softmax`, `@`, `Linear`.
    pub name: Cow<'static, str>,
    /// The whole expression. For a backward op, that of its forward op.
    pub span: Span,
    /// What to call its result where the expression would not tell it from others, as for a layer inside a model.
    /// In a model that is read from a file, it is the layer's whole name.
    pub label: Option<String>,
    /// One sentence. `{0}`, `{1}`… stand for the operands' names, and `{result}` for the first result's.
    pub sentence: Cow<'static, str>,
    /// The tensors that it reads, as they stood before it. A Python number that takes part is a scalar.
    pub operands: Vec<Operand>,
    /// For a write in place, the whole array that was written to, as it stands afterwards.
    pub results: Vec<Operand>,
    pub backward: Option<Box<Backward>>,
    /// Whether it only brings in numbers, as `torch.full` does. A NaN or an infinity in its result is then not made.
    pub is_given: bool,
    /// Filled in by the recording.
    pub stages: Vec<Stage>,
    /// The numbers of the values that it made. Filled in by the recording.
    pub values: Range<usize>,
    /// Its place on the timeline. Filled in by the recording.
    pub step: usize,
}

impl Op {
    pub(crate) fn is_matrix_product(&self) -> bool {
        matches!(self.name.rsplit('.').next(), Some("@" | "matmul" | "mm"))
    }

    pub fn made(&self, value: ValueId) -> bool {
        self.values.contains(&value.0)
    }
}

#[derive(Clone, Debug)]
pub struct Operand {
    /// What to call it if no variable or expression does: `weight`, `indices`, `fc1.bias`. It may be empty.
    pub role: Cow<'static, str>,
    pub snapshot: Snapshot,
}

/// A value on the way through a composite op, which Step into shows.
#[derive(Clone, Debug)]
pub struct Stage {
    pub value: ValueId,
    /// Such as `mean`.
    pub name: Cow<'static, str>,
    pub sentence: Cow<'static, str>,
}

/// What one op hands back during `backward()`.
#[derive(Clone, Debug)]
pub struct Backward {
    pub forward: OpId,
    /// What `backward()` was called on.
    pub loss: Snapshot,
    /// The gradient of the loss by the forward op's result, in that result's shape.
    pub upstream: ValueId,
    pub shares: Vec<Share>,
}

/// The part of one operand's gradient that comes through one op.
#[derive(Clone, Debug)]
pub struct Share {
    /// Its position among the forward op's operands.
    pub operand: usize,
    /// How it follows from `{upstream}`, with the forward op's `{0}`, `{1}`… and `{result}`: `{upstream} @ {1}ᵀ`.
    pub rule: Cow<'static, str>,
    /// The op's own derivative, where the share is the upstream times that, cell by cell, before any sum.
    pub local: Option<ValueId>,
    /// In the operand's shape.
    pub share: ValueId,
    /// The sum of this share and the earlier ones. For the first, it is `share`.
    pub total: ValueId,
}
