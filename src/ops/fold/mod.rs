//! The one fold behind every op that combines a run of terms into each result cell, watched or not.

mod batch;
mod narration;
mod order;
mod reducer;
mod replay;
mod timeline;

pub use narration::operand;
pub(crate) use order::BLOCK_LANES;
pub use order::{BLOCK, Instruction, Order, Schedule};
pub(crate) use reducer::Partial;
pub use reducer::{ReduceKind, Reducer};
pub(crate) use timeline::CellRun;

use std::cell::RefCell;

use self::replay::execute;
use self::timeline::{Timeline, Turn};
use super::{Args, Axis, Cell, Checkpoints, Computation, Event, OpResult, Panel, Register, Step};
use stepfold_base::budget::{Progress, check_cancelled};
use stepfold_base::diagnostic::Diagnostic;
use stepfold_base::limits::MAX_STEPS;
use stepfold_tensor::{Scalar, Tensor, shape};

/// The terms of one result cell, by position. `None` is padding, which takes no part.
pub type Lane<'a> = Box<dyn Fn(usize) -> Option<Scalar> + 'a>;

/// Which terms meet in each result cell.
pub trait Groups {
    /// Covers the result cells in order.
    fn runs(&self) -> Vec<CellRun>;

    fn lane(&self, cell: usize) -> Lane<'_>;

    /// The input cells that a term is made from. Of several, it is the product.
    fn sources(&self, cell: usize, position: usize) -> Vec<Cell>;

    /// The position of the term of `cell` that `source` goes into, if any.
    fn position(&self, source: Cell, cell: usize) -> Option<usize>;

    /// What to call the term at `position` when an index is sought, where that is not its position.
    fn index_of(&self, _cell: usize, _position: usize) -> Option<usize> {
        None
    }

    /// The result by a typed kernel, for an op that is no primitive and has one.
    fn quickly(&self, _reducer: &Reducer, _args: &Args) -> Option<Tensor> {
        None
    }

    /// A cell's terms as a vector, if they are elements of a tensor and none is padding.
    fn terms(&self, _cell: usize) -> Option<Tensor> {
        None
    }

    /// Fills `words` with a cell's terms from position `first` on, if there is a quicker way than its lane.
    fn read_words(&self, _cell: usize, _first: usize, _words: &mut [u64]) -> bool {
        false
    }

    /// What the op is about to do, for step 0.
    fn introduce(&self, args: &Args) -> String;

    /// Why a cell has no terms.
    fn why_empty(&self, _cell: usize) -> String {
        "There are no elements to combine.".to_owned()
    }

    /// The number of steps before the first result cell's.
    fn prelude(&self) -> u64 {
        0
    }

    /// One of those steps, counted from 0.
    fn prelude_step(&self, _args: &Args, _number: u64) -> Step {
        Step::default()
    }

    /// Adds the op's own marks to a step that works on `cell`, and perhaps reads the term at `position`.
    fn decorate(&self, _step: &mut Step, _cell: usize, _position: Option<usize>) {}

    /// As [`Computation::axes`].
    fn axes(&self, panel: Panel) -> Option<Vec<Axis>>;

    /// As [`Computation::padding`].
    fn padding(&self, _panel: Panel) -> Option<Vec<(usize, usize)>> {
        None
    }
}

pub struct Fold {
    args: Args,
    reducer: Reducer,
    groups: Box<dyn Groups>,
    timeline: Timeline,
    checkpoints: RefCell<Checkpoints<Vec<Partial>>>,
    /// Counted in whole blocks of terms, which the typed kernels take in one leap each, or fail to.
    leaps: Checkpoints<Option<Partial>>,
}

impl Fold {
    pub fn plan(args: Args, reducer: Reducer, groups: Box<dyn Groups>) -> OpResult<Box<dyn Computation>> {
        Ok(Box::new(Fold::new(args, reducer, groups)?))
    }

    pub fn new(args: Args, reducer: Reducer, groups: Box<dyn Groups>) -> OpResult<Fold> {
        let timeline = Timeline::new(groups.prelude(), groups.runs(), &reducer);
        if timeline.steps > MAX_STEPS {
            let message = format!(
                "{} would take more than {MAX_STEPS} steps, which is the limit. Use smaller sizes.",
                args.title()
            );
            return Err(Diagnostic::new(message).into());
        }
        let (checkpoints, leaps) =
            (Checkpoints::new(timeline.steps, 1).into(), Checkpoints::new(timeline.steps / BLOCK, 1));
        Ok(Fold { args, reducer, groups, timeline, checkpoints, leaps })
    }

    pub fn reducer(&self) -> &Reducer {
        &self.reducer
    }

    /// The number of terms of a result cell, padding included, if there is such a cell.
    pub fn terms_of(&self, cell: usize) -> Option<usize> {
        (cell < shape::len(self.args.output_shape())).then(|| self.timeline.of_cell(cell).schedule.terms())
    }

    pub(crate) fn lane_of(&self, cell: usize) -> Lane<'_> {
        self.groups.lane(cell)
    }

    /// The elements whose product is a term. Padding has none.
    pub fn factors(&self, cell: usize, position: usize) -> Vec<Scalar> {
        let Some(term) = self.groups.lane(cell)(position) else { return Vec::new() };
        let element = |source: &Cell| match source.panel {
            Panel::Input(input) => Some(self.args.inputs[input].get(source.index)),
            _ => None,
        };
        let factors: Option<Vec<Scalar>> = self.groups.sources(cell, position).iter().map(element).collect();
        // A complex factor may be conjugated on its way into the term.
        factors.filter(|factors| factors.len() > 1 && !self.reducer.input.is_complex()).unwrap_or_else(|| vec![term])
    }

    /// All the terms of a result cell, joined.
    pub fn accumulate(&self, cell: usize) -> Partial {
        let turn = self.timeline.of_cell(cell);
        self.replay(turn, turn.schedule.length(), &mut |_| {})[0]
    }

    fn finish(&self, cell: usize, all: &Partial) -> Scalar {
        let is_found = self.reducer.kind.seeks_index() && all.terms > 0;
        let index = is_found.then(|| self.groups.index_of(cell, all.position)).flatten();
        index.map_or_else(|| self.reducer.finish(all), |index| Scalar::Int(index as i128))
    }

    fn cell_step(&mut self, turn: Turn, at: u64) -> Step {
        let taken = at - turn.origin - 1;
        let mut registers = self.leap(turn, taken).unwrap_or_else(|| self.replay(turn, taken, &mut |_| {}));
        let (reducer, schedule, lane) = (&self.reducer, turn.schedule, self.groups.lane(turn.cell));
        let target = Cell::output(0, turn.cell);
        let mut step = Step { target: Some(target), ..Step::default() };
        let (mut active, mut position) = (0, None);
        if taken < schedule.length() {
            let instruction = schedule.instruction(taken);
            self.tell(&mut step, turn, instruction, &lane, &registers);
            execute(reducer, &lane, instruction, &mut registers);
            (active, position) = match instruction {
                Instruction::Read { position, into } => (into, Some(position)),
                Instruction::Merge { into, .. } => (into, None),
            };
        } else if schedule.terms() > 0 {
            reducer.tell_ending(&mut step, &registers[0]);
        }
        if at == turn.end() {
            let is_scalar = self.args.output_shape().is_empty();
            let name = format!("{}{}", if is_scalar { "the " } else { "" }, self.args.cell_name(target));
            if schedule.terms() == 0 {
                step.note(Event::Empty, &format!("{} {}", self.groups.why_empty(turn.cell), reducer.tell_empty(&name)));
            } else {
                reducer.tell_narrowing(&mut step, &registers[0]);
                step.say(&format!("That completes {name}."));
            }
            let result = self.finish(turn.cell, &registers[0]);
            if result.as_int() != reducer.finish(&registers[0]).as_int() {
                step.say(&format!("Counted row by row through the whole tensor, that is element {}.", result.as_int()));
            }
            step.writes.push((target, result.to(self.args.output_dtype())));
        }
        step.registers = self.show_registers(schedule, &registers, Some(active));
        self.groups.decorate(&mut step, turn.cell, position);
        step
    }

    fn tell(&self, step: &mut Step, turn: Turn, instruction: Instruction, lane: &Lane, registers: &[Partial]) {
        let reducer = &self.reducer;
        let holder =
            |register| turn.schedule.register_name(register).unwrap_or_else(|| format!("the {}", reducer.noun()));
        match instruction {
            Instruction::Read { position, into } => {
                let Some(term) = lane(position) else {
                    return step.note(Event::Padding, "This cell is padding, which never wins and is not counted.");
                };
                if registers[into].terms == 0 && !reducer.kind.seeks_index() {
                    step.say(&format!("{} starts at {}.", capitalised(&holder(into)), reducer.show(reducer.start)));
                }
                step.reads = self.groups.sources(turn.cell, position);
                let names: Vec<String> = step.reads.iter().map(|&cell| self.args.cell_name(cell)).collect();
                let lifted = reducer.lift(term, position);
                reducer.tell_read(step, &names.join(" × "), term, &holder(into), &registers[into], &lifted);
            }
            Instruction::Merge { from, into } => {
                let subject = format!("{} brings {}", capitalised(&holder(from)), reducer.show(registers[from].value));
                reducer.tell_join(step, &subject, &holder(into), &registers[into], &registers[from]);
            }
        }
    }

    fn show_registers(&self, schedule: Schedule, registers: &[Partial], active: Option<usize>) -> Vec<Register> {
        let reducer = &self.reducer;
        let show = |(at, partial)| Register {
            label: schedule.register_name(at).unwrap_or_else(|| reducer.noun().to_owned()),
            value: reducer.show_partial(partial),
            is_active: active == Some(at),
        };
        let mut shown: Vec<Register> = registers.iter().enumerate().map(show).collect();
        if reducer.compensates() {
            let value = reducer.show(Scalar::Complex(registers[0].lost).to(reducer.accumulator));
            shown.push(Register { label: "lost so far".to_owned(), value, is_active: false });
        }
        shown
    }
}

fn capitalised(words: &str) -> String {
    words[..1].to_uppercase() + &words[1..]
}

impl Computation for Fold {
    fn args(&self) -> &Args {
        &self.args
    }

    fn run(&self) -> OpResult<Vec<Tensor>> {
        if let Some(result) = self.args.quickly().or_else(|| self.groups.quickly(&self.reducer, &self.args)) {
            return Ok(vec![result]);
        }
        let mut progress = Progress::new(self.timeline.steps);
        let result = |cell| -> Result<_, Diagnostic> {
            let turn = self.timeline.of_cell(cell);
            let registers = self.replay(turn, turn.schedule.length(), &mut |step| _ = progress.reach(step));
            check_cancelled()?;
            Ok(self.finish(cell, &registers[0]))
        };
        Ok(vec![Tensor::try_from_fn(self.args.output_dtype(), self.args.output_shape(), result)?])
    }

    fn steps(&self) -> u64 {
        self.timeline.steps
    }

    fn step(&mut self, at: u64) -> Step {
        if let Some(turn) = self.timeline.of_step(at) {
            return self.cell_step(turn, at);
        }
        let first = self.timeline.of_step(self.timeline.prelude + 1);
        let mut step = match at.checked_sub(1) {
            Some(number) => self.groups.prelude_step(&self.args, number),
            None => Step::saying(self.groups.introduce(&self.args)),
        };
        match first {
            Some(Turn { schedule, .. }) => {
                if at == 0 {
                    step.say(&self.reducer.tell_start());
                }
                step.registers = self.show_registers(schedule, &vec![self.reducer.fresh(); schedule.registers()], None);
            }
            None if at == 0 => step.note(Event::Empty, "The result has no cells, so there is nothing to work out."),
            None => {}
        }
        step
    }

    fn written_at(&self, cell: Cell) -> u64 {
        self.timeline.of_cell(cell.index).end()
    }

    fn link(&self, source: Cell, result: Cell) -> Option<u64> {
        let position = self.groups.position(source, result.index)?;
        let turn = self.timeline.of_cell(result.index);
        Some(turn.origin + turn.schedule.reads_at(position) + 1)
    }

    fn stops(&self, at: u64) -> (u64, u64) {
        let next = self.steps().min(at + 1);
        let previous = self.timeline.of_step(at).map_or(at.saturating_sub(1), |turn| turn.origin);
        (previous, self.timeline.of_step(next).map_or(next, |turn| turn.end()))
    }

    fn axes(&self, panel: Panel) -> Option<Vec<Axis>> {
        self.groups.axes(panel)
    }

    fn padding(&self, panel: Panel) -> Option<Vec<(usize, usize)>> {
        self.groups.padding(panel)
    }

    fn as_fold(&self) -> Option<&Fold> {
        Some(self)
    }
}
