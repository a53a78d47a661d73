//! Writing a run down.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::HashMap;

use stepfold_base::diagnostic::{Diagnostic, Span};
use stepfold_ops::primitive::{Builder, OperandType, Primitive};
use stepfold_ops::{Conventions, OpResult};
use stepfold_tensor::{DType, Layout, Tensor};

use crate::gradients::GradientIndex;
use crate::values::Values;
use crate::variables::{Assignment, Scope};
use crate::{Array, AxisLabels, Binding, Cause, Moment, Op, OpId, Snapshot, Stage, StorageId, ValueId};

/// Steps of one run.
pub const MAX_STEPS: usize = 500_000;
/// Bytes of printed text that are kept.
const MAX_PRINTED_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct Recording {
    /// What the spans refer to.
    pub text: String,
    /// For the primitives that are applied from now on.
    pub conventions: Conventions,
    /// Whether operands and results go by their roles, as the values of a program do, which has no variables.
    pub are_roles_names: bool,
    /// Where a dump says that the op at this byte came from.
    pub locations: HashMap<usize, String>,
    /// `NumPy`, `PyTorch`, or a program's format.
    pub library: &'static str,
    /// Whether the spelling left the library open, so that the user may choose.
    pub is_library_guessed: bool,
    /// The names that the code reads and never defines, in the order of their first use.
    pub inputs: Vec<Input>,
    /// What the `run` request answers.
    pub outputs: Vec<Tensor>,
    pub labels: AxisLabels,
    /// Why the run stopped early. All that came before is recorded.
    pub fault: Option<Fault>,
    /// Where a program first reads a NaN that it was given, and that reaches its outputs.
    pub given_nan: Option<Cause>,
    pub(crate) values: Values,
    /// For each storage, the values that it has held, each with the moment from which it did.
    pub(crate) storages: Vec<Vec<(Moment, ValueId)>>,
    /// For each value that was written to a storage, the one that it replaced.
    pub(crate) replaced: HashMap<ValueId, ValueId>,
    pub(crate) unexplained: Vec<ValueId>,
    pub(crate) gradients: OnceCell<GradientIndex>,
    pub(crate) line_breaks: OnceCell<Vec<usize>>,
    pub(crate) ops: Vec<Op>,
    pub(crate) steps: Vec<Step>,
    pub(crate) scopes: Vec<Scope>,
    pub(crate) printed: String,
    scope: u32,
    /// The statement that is running in each open call, and the number of that visit to it.
    statements: Vec<(Span, u32)>,
    visits: u32,
    open_ops: usize,
    first_value: usize,
    stages: Vec<Stage>,
}

/// One stop of the timeline. Step 0 is the start, so step `n` is the `n`th of these.
#[derive(Clone, Debug)]
pub struct Step {
    /// `None` for a statement that ran no op, but printed or named a tensor.
    pub op: Option<OpId>,
    pub statement: Span,
    /// The same for the steps of one run of one statement.
    pub visit: u32,
    pub(crate) scope: u32,
    /// How many bytes are printed once it is over.
    pub(crate) printed: u32,
}

#[derive(Clone, Debug)]
pub struct Input {
    pub name: String,
    /// What it was given, or else the sample that stood in for it.
    pub value: Tensor,
}

#[derive(Clone, Debug)]
pub struct Fault {
    pub diagnostic: Diagnostic,
    pub clash: Option<Clash>,
    /// Whether the library might go on, and only stepfold cannot.
    pub is_refusal: bool,
}

/// Two shapes that do not fit together. They are drawn one above the other.
#[derive(Clone, Debug)]
pub struct Clash {
    pub sides: [ClashSide; 2],
}

#[derive(Clone, Debug)]
pub struct ClashSide {
    /// The operand's source text or role.
    pub name: String,
    pub shape: Vec<usize>,
    /// The axis at fault, which is drawn in one column with the other side's. Without one, the last axes line up.
    pub axis: Option<usize>,
}

impl From<Diagnostic> for Fault {
    fn from(diagnostic: Diagnostic) -> Fault {
        Fault { diagnostic, clash: None, is_refusal: false }
    }
}

impl Builder for Recording {
    fn constant(&mut self, value: Tensor) -> ValueId {
        self.given(value)
    }

    fn emit(&mut self, primitive: Primitive, operands: &[ValueId]) -> OpResult<ValueId> {
        self.values.apply(primitive, operands, self.conventions)
    }

    fn type_of(&self, value: ValueId) -> OperandType<'_> {
        (self.dtype(value), self.shape(value))
    }

    fn stage(&mut self, value: ValueId, name: &'static str, sentence: &'static str) {
        Recording::stage(self, value, name, sentence);
    }

    fn known(&self, value: ValueId) -> Option<Tensor> {
        Some(self.tensor(value))
    }
}

impl Recording {
    pub fn new() -> Recording {
        Recording { scopes: vec![Scope::default()], statements: vec![Default::default()], ..Recording::default() }
    }

    /// A tensor that no primitive makes: a literal, an input or a random draw.
    pub fn given(&mut self, tensor: Tensor) -> ValueId {
        self.values.given(tensor)
    }

    /// A tensor that was computed outside the recording. A search for sources that reaches it is cut short.
    pub fn unexplained(&mut self, tensor: Tensor) -> ValueId {
        let value = self.given(tensor);
        self.unexplained.push(value);
        value
    }

    /// Runs a primitive.
    pub fn apply(&mut self, primitive: Primitive, operands: &[ValueId]) -> Result<ValueId, Diagnostic> {
        Ok(self.emit(primitive, operands)?)
    }

    pub fn tensor(&self, value: ValueId) -> Tensor {
        self.values.tensor(value)
    }

    /// Sets the budget for the tensors that could be made again.
    pub fn keep_at_most(&mut self, bytes: usize) {
        self.values.most_kept_bytes = bytes;
    }

    /// Spares the making again of a value whose tensor the caller still holds.
    pub fn restore(&self, value: ValueId, tensor: &Tensor) {
        self.values.restore(value, tensor);
    }

    /// Whether a value is known to hold no NaN and no infinity.
    pub fn is_finite(&self, value: ValueId) -> bool {
        self.values[value].is_finite
    }

    /// Whether zeros have stood in for a tensor since this was last asked, for want of memory or after a Cancel.
    pub fn take_gaps(&self) -> bool {
        self.values.has_gaps.take()
    }

    pub fn dtype(&self, value: ValueId) -> DType {
        self.values[value].dtype
    }

    pub fn shape(&self, value: ValueId) -> &[usize] {
        &self.values[value].shape
    }

    /// The primitive that made a value, and its operands.
    pub fn origin(&self, value: ValueId) -> Option<(&Primitive, &[ValueId])> {
        self.values[value].origin.as_ref().map(|origin| (&origin.primitive, &*origin.operands))
    }

    /// A new row-major array that holds this value.
    pub fn store(&mut self, value: ValueId) -> Array {
        self.storages.push(vec![(Moment::START, value)]);
        Array { storage: StorageId(self.storages.len() as u32 - 1), layout: Layout::contiguous(self.shape(value)) }
    }

    /// What the whole storage holds now.
    pub fn contents(&self, storage: StorageId) -> ValueId {
        self.contents_at(storage, Moment::END)
    }

    pub(crate) fn contents_at(&self, storage: StorageId, moment: Moment) -> ValueId {
        let history = &self.storages[storage.0 as usize];
        history[history.partition_point(|&(from, _)| from <= moment) - 1].1
    }

    /// Replaces what the whole storage holds. `value` has as many cells as the storage.
    pub fn overwrite(&mut self, storage: StorageId, value: ValueId) {
        self.replaced.insert(value, self.contents(storage));
        let next = self.steps.len() + 1;
        let from = if self.open_ops > 0 { Moment::after(next) } else { Moment::before(next) };
        self.storages[storage.0 as usize].push((from, value));
    }

    /// The array's cells as they are now, as a value of its shape.
    pub fn read(&mut self, array: &Array) -> Result<ValueId, Diagnostic> {
        let value = self.contents(array.storage);
        if array.layout == Layout::contiguous(self.shape(value)) {
            return Ok(value);
        }
        self.apply(Primitive::View(array.layout.clone()), &[value])
    }

    pub fn snapshot(&self, array: &Array) -> Snapshot {
        Snapshot { value: self.contents(array.storage), layout: array.layout.clone() }
    }

    /// A value as an operand or a result.
    pub fn whole(&self, value: ValueId) -> Snapshot {
        Snapshot { value, layout: Layout::contiguous(self.shape(value)) }
    }

    pub fn begin_op(&mut self) {
        if self.open_ops == 0 {
            self.first_value = self.values.count();
            self.stages.clear();
        }
        self.open_ops += 1;
    }

    /// Names a value on the way through the op that is open.
    pub fn stage(
        &mut self,
        value: ValueId,
        name: impl Into<Cow<'static, str>>,
        sentence: impl Into<Cow<'static, str>>,
    ) {
        self.stages.push(Stage { value, name: name.into(), sentence: sentence.into() });
    }

    /// Makes the op a step, unless it lies inside another. It fails when the run has too many.
    pub fn end_op(&mut self, op: Op) -> Result<Option<OpId>, Diagnostic> {
        self.abandon_op();
        if self.open_ops > 0 {
            return Ok(None);
        }
        let id = OpId(self.ops.len() as u32);
        let values = self.first_value..self.values.count();
        self.ops.push(Op { stages: std::mem::take(&mut self.stages), values, step: self.steps.len() + 1, ..op });
        self.push_step(Some(id));
        self.check_length().map(|()| Some(id))
    }

    /// Closes an op that failed, or that turned out to make no tensor.
    pub fn abandon_op(&mut self) {
        self.open_ops = self.open_ops.saturating_sub(1);
    }

    /// Call it before each simple statement, and before each test or turn of an `if` or a loop, with its heading.
    pub fn begin_statement(&mut self, span: Span) -> Result<(), Diagnostic> {
        self.visits = self.visits.wrapping_add(1);
        self.statements.pop();
        self.statements.push((span, self.visits));
        self.check_length()
    }

    /// A call of one of the user's own functions, whose variables are its own.
    pub fn enter_call(&mut self, function: &str) {
        self.scopes.push(Scope { function: function.into(), caller: Some(self.scope), variables: Vec::new() });
        self.scope = self.scopes.len() as u32 - 1;
        self.statements.push(self.statement());
    }

    pub fn leave_call(&mut self) {
        let Some(caller) = self.scopes[self.scope as usize].caller else { return };
        let is_last = self.scope as usize + 1 == self.scopes.len();
        if is_last && self.steps.last().is_none_or(|step| step.scope != self.scope) {
            self.scopes.pop();
        }
        self.scope = caller;
        self.statements.pop();
    }

    /// Gives a name, such as `x` or `self.weight`, in the present call.
    pub fn bind(&mut self, name: &str, binding: Binding) {
        let (statement, visit) = self.statement();
        let is_shown = matches!(binding, Binding::Array(_));
        // A parameter is first seen by the call's first step.
        let is_parameter = self.statements.iter().nth_back(1).is_some_and(|caller| caller.1 == visit);
        if is_shown && !is_parameter {
            self.ensure_step();
        }
        let is_over = self.steps.last().is_none_or(|step| step.visit < visit) || is_parameter;
        let from = if is_over { Moment::before(self.steps.len() + 1) } else { Moment::after(self.steps.len()) };
        self.scopes[self.scope as usize].bind(name, Assignment { from, statement, binding });
    }

    pub fn print(&mut self, text: &str) {
        if self.printed.len() >= MAX_PRINTED_BYTES {
            return;
        }
        self.ensure_step();
        self.printed.push_str(&text[..text.floor_char_boundary(MAX_PRINTED_BYTES)]);
        if self.printed.len() >= MAX_PRINTED_BYTES {
            self.printed.push_str("\n… The rest of the output is not kept.\n");
        }
        if let Some(step) = self.steps.last_mut() {
            step.printed = self.printed.len() as u32;
        }
    }

    fn statement(&self) -> (Span, u32) {
        self.statements.last().copied().unwrap_or_default()
    }

    /// Makes the running statement a step if none of its ops has.
    fn ensure_step(&mut self) {
        if self.steps.last().is_none_or(|step| step.visit != self.statement().1) {
            self.push_step(None);
        }
    }

    fn push_step(&mut self, op: Option<OpId>) {
        let (statement, visit) = self.statement();
        self.steps.push(Step { op, statement, visit, scope: self.scope, printed: self.printed.len() as u32 });
    }

    fn check_length(&self) -> Result<(), Diagnostic> {
        if self.steps.len() <= MAX_STEPS {
            return Ok(());
        }
        Err(Diagnostic::new(format!(
            "The run was stopped after {MAX_STEPS} ops, which is the limit. If a loop never ends, mend its condition; \
             otherwise use fewer rounds."
        )))
    }
}
