//! The steps of one recorded op: those of its primitives, one stage after another.

use std::cell::RefCell;
use std::collections::BTreeMap;

use stepfold_base::diagnostic::Diagnostic;
use stepfold_ops::primitive::{Primitive, functions};
use stepfold_ops::{Args, Axis, Cell, Computation, OpDef, OpResult, Panel, Stage, Step, Window};
use stepfold_tensor::{Scalar, Tensor};
use stepfold_trace::{Lit, Moment, Named, Op, Operand, Piece, Recording, Snapshot, ValueId, fill};

/// A step marks no more cells than this as read.
const MOST_READS: usize = 1024;
/// A sentence names no more cells than this.
const MOST_RENAMED: usize = 8;

pub(super) struct Staged {
    args: Args,
    recording: Recording,
    introduction: String,
    panels: BTreeMap<Panel, (Named, Tensor)>,
    phases: Vec<Phase>,
    links: RefCell<Links>,
}

/// The steps that fill one panel.
struct Phase {
    panel: Panel,
    /// What is said before its first step.
    opening: String,
    /// The number of steps before its first.
    origin: u64,
    steps: u64,
    /// The panel of each of its operands, or `None` for a constant.
    operands: Vec<Option<Panel>>,
    /// The steps of the one primitive that it is. Without one, each step gives a cell by its formula.
    primitive: Option<Box<dyn Computation>>,
}

/// A picture asks about one cell and many others in turn, so the search from that one cell is kept.
#[derive(Default)]
struct Links {
    last_result: Option<Cell>,
    /// The cell, and whether it is the result.
    searched: Option<(Cell, bool)>,
    lit: Lit,
    masks: BTreeMap<Panel, Vec<bool>>,
}

impl Staged {
    /// `recording` is of a script that reads `op`'s inputs by their symbols, and calls it once.
    pub fn new(op: &'static OpDef, inputs: &[Tensor], recording: Recording) -> Result<Staged, Diagnostic> {
        let variable = |name: &str| {
            let variables = recording.variables(recording.last_step(), Moment::after(recording.last_step()));
            let snapshot = variables.into_iter().find(|variable| variable.name == name).and_then(|it| it.snapshot);
            let snapshot = snapshot.ok_or_else(|| Diagnostic::new(format!("{name} must be a tensor with an axis.")))?;
            Ok::<_, Diagnostic>(Named { name: name.to_owned(), snapshot })
        };
        let mut known = Vec::new();
        for (at, input) in op.inputs.iter().enumerate() {
            known.push((Panel::Input(at), variable(input.symbol)?));
        }
        let call = match recording.ops().last() {
            Some(call) => call.clone(),
            None => Op {
                sentence: "The input is given back as it is.".into(),
                results: vec![Operand { role: "".into(), snapshot: variable("result")?.snapshot }],
                ..Op::default()
            },
        };
        let result_name = |(at, result): (usize, &Operand)| match (call.results.len(), &*result.role) {
            (1, _) => "result".to_owned(),
            (_, "") => format!("result{at}"),
            (_, role) => role.to_owned(),
        };
        let names = Vec::from_iter(call.results.iter().enumerate().map(result_name));
        let introduction = fill(&call.sentence, &recording.operands(&call), &[("result", &names[0])]);

        let mut phases: Vec<Phase> = Vec::new();
        for (panel, piece) in pieces(&recording, &call, &names) {
            let origin = phases.last().map_or(0, |phase| phase.origin + phase.steps);
            phases.push(Phase::new(&recording, &call, &known, panel, &piece, origin)?);
            known.push((panel, piece.output));
        }
        let with_cells = |(panel, named): (Panel, Named)| {
            let cells = recording.cells(&named.snapshot);
            (panel, (named, cells))
        };
        let panels: BTreeMap<_, _> = known.into_iter().map(with_cells).collect();
        if recording.take_gaps() {
            return Err(Diagnostic::new("There is not enough memory to show this op. Use smaller sizes."));
        }
        let outputs = (0..names.len()).map(|at| &panels[&Panel::Output(at)].1);
        let outputs = outputs.map(|output| (output.dtype(), output.shape().to_vec())).collect();
        let mut args = Args::new(op, inputs.to_vec(), Default::default(), Default::default(), outputs);
        args.names = (0..).map(Panel::Output).zip(names).collect();
        Ok(Staged { args, recording, introduction, panels, phases, links: RefCell::default() })
    }

    fn phase_of(&self, panel: Panel) -> Option<&Phase> {
        self.phases.iter().find(|phase| phase.panel == panel)
    }

    /// The phase that step `at` belongs to.
    fn phase_at(&self, at: u64) -> Option<usize> {
        self.phases.iter().rposition(|phase| phase.origin < at && phase.steps > 0)
    }

    /// Each primitive that draws the panel in the panel's own shape, with what it calls the panel.
    fn drawers(&self, panel: Panel) -> impl Iterator<Item = (&dyn Computation, Panel)> {
        self.phases.iter().filter_map(move |phase| {
            let (primitive, inner) = (phase.primitive.as_deref()?, phase.inward(panel)?);
            (primitive.args().panel(inner).1 == self.panels[&panel].1.shape()).then_some((primitive, inner))
        })
    }

    fn by_formula(&self, phase: &Phase, index: usize) -> Step {
        let (named, cells) = &self.panels[&phase.panel];
        let target = Cell { panel: phase.panel, index };
        let lit = self.recording.sources(&named.snapshot, index);
        let read_in = |&panel: &Panel| {
            let flags = lit.of(&self.panels[&panel].0.snapshot).into_iter().enumerate();
            flags.filter(|&(_, is_read)| is_read).map(move |(index, _)| Cell { panel, index })
        };
        Step {
            formula: self.recording.derive(named, index).formulas.into_iter().next().unwrap_or_default(),
            reads: phase.operands.iter().flatten().flat_map(read_in).take(MOST_READS).collect(),
            writes: vec![(target, cells.get(index))],
            target: Some(target),
            ..Step::saying(format!("{} is {}.", named.cell_name(index), cells.show(index)))
        }
    }

    /// A step of a phase's primitive, in the panels of the whole.
    fn outward(&self, phase: &Phase, mut step: Step) -> Step {
        let cell = |cell: Cell| Some(Cell { panel: phase.outward(cell.panel)?, ..cell });
        // The primitive may see a panel in another shape, and so give its cells other names.
        let touched = Vec::from_iter(step.target.iter().chain(&step.reads).take(MOST_RENAMED).copied());
        for (inner, outer) in touched.into_iter().filter_map(|inner| Some((inner, cell(inner)?))) {
            let old = phase.primitive.as_ref().map(|primitive| primitive.args().cell_name(inner));
            let Some(old) = old.filter(|name| name.ends_with(']')) else { continue };
            let new = self.panels[&outer.panel].0.cell_name(outer.index);
            step.sentence = step.sentence.replace(&old, &new);
            step.formula = step.formula.replace(&old, &new);
        }
        let dtype = self.panels[&phase.panel].1.dtype();
        step.reads = step.reads.into_iter().filter_map(cell).collect();
        step.writes = step.writes.into_iter().filter_map(|(at, value)| Some((cell(at)?, value.to(dtype)))).collect();
        step.target = step.target.and_then(cell);
        step.window = step.window.and_then(|window| {
            let panel = phase.outward(window.panel)?;
            (window.ranges.len() == self.panels[&panel].1.rank()).then_some(Window { panel, ..window })
        });
        step
    }
}

/// The op's stages and results, in the order in which they are made.
fn pieces(recording: &Recording, call: &Op, names: &[String]) -> Vec<(Panel, Piece)> {
    let mut stages = recording.stages(call);
    let mut last = stages.pop();
    let mut pieces = Vec::new();
    for (at, (result, name)) in call.results.iter().zip(names).enumerate() {
        let is_result =
            |stage: &Piece| root_of(recording, &stage.output.snapshot) == root_of(recording, &result.snapshot);
        let same = stages.iter().position(is_result).map(|at| stages.remove(at));
        let output = Named { name: name.clone(), snapshot: result.snapshot.clone() };
        let mut piece =
            same.or(last.take()).unwrap_or_else(|| Piece::of_op(call, recording.operands(call), output.clone()));
        piece.output = output;
        last = None;
        pieces.push((Panel::Output(at), piece));
    }
    pieces.splice(0..0, (0..).map(Panel::Stage).zip(stages));
    pieces.sort_by_key(|(_, piece)| root(recording, piece.output.snapshot.value).0);
    pieces
}

/// The value that this one is cell for cell, behind any reshapes and casts.
fn root(recording: &Recording, mut value: ValueId) -> ValueId {
    while let Some((primitive, &[operand])) = recording.origin(value) {
        let keeps_cells = match primitive {
            Primitive::View(layout) => layout.is_contiguous() && layout.len() == recording.whole(operand).layout.len(),
            Primitive::Map(map) => map.function.name == functions::CAST.name,
            _ => false,
        };
        if !keeps_cells {
            break;
        }
        value = operand;
    }
    value
}

/// [`root`] of a snapshot that has all its value's cells in their order, or else the snapshot itself.
fn root_of(recording: &Recording, snapshot: &Snapshot) -> Snapshot {
    let is_flat =
        snapshot.layout.is_contiguous() && snapshot.layout.len() == recording.whole(snapshot.value).layout.len();
    if is_flat { recording.whole(root(recording, snapshot.value)) } else { snapshot.clone() }
}

impl Phase {
    fn new(
        recording: &Recording,
        call: &Op,
        known: &[(Panel, Named)],
        panel: Panel,
        stage: &Piece,
        origin: u64,
    ) -> Result<Phase, Diagnostic> {
        let output = &stage.output.snapshot;
        let panel_of = |snapshot: &Snapshot| {
            let wanted = root_of(recording, snapshot);
            known.iter().rfind(|(_, named)| root_of(recording, &named.snapshot) == wanted).map(|(panel, _)| *panel)
        };
        let piece = Piece::of_op(call, known.iter().map(|(_, named)| named.clone()).collect(), stage.output.clone());
        // One primitive will do if it gives the output's cells, and reads only panels and constants.
        let operands = recording.core(&piece).and_then(|core| match recording.origin(core) {
            _ if known.iter().any(|(_, named)| named.snapshot.value == core) => {
                Some(vec![panel_of(&recording.whole(core))])
            }
            Some((_, operands)) if root_of(recording, output) == root_of(recording, &recording.whole(core)) => {
                let operand = |&value: &ValueId| match panel_of(&recording.whole(value)) {
                    None if recording.origin(root(recording, value)).is_some() => None,
                    panel => Some(panel),
                };
                operands.iter().map(operand).collect()
            }
            _ => None,
        });
        // A sentence that the op did not write itself only repeats the formula.
        let is_named = call.stages.iter().any(|named| root(recording, named.value) == root(recording, output.value));
        let opening = if is_named { stage.sentence.clone() } else { String::new() };
        let title = if call.stages.is_empty() { &*call.name } else { "This stage" };
        let primitive = operands.as_ref().map(|_| recording.plan(&piece, title)).transpose()?;
        if let Some(primitive) = &primitive {
            primitive.run()?;
        }
        Ok(Phase {
            panel,
            opening,
            origin,
            steps: primitive.as_ref().map_or(output.layout.len() as u64, |primitive| primitive.steps()),
            operands: operands.unwrap_or_else(|| stage.inputs.iter().map(|input| panel_of(&input.snapshot)).collect()),
            primitive,
        })
    }

    /// What the primitive calls a panel of the whole.
    fn inward(&self, panel: Panel) -> Option<Panel> {
        let as_operand = || self.operands.iter().position(|&operand| operand == Some(panel)).map(Panel::Input);
        if panel == self.panel { Some(Panel::Output(0)) } else { as_operand() }
    }

    fn outward(&self, panel: Panel) -> Option<Panel> {
        match panel {
            Panel::Input(at) => *self.operands.get(at)?,
            Panel::Output(0) => Some(self.panel),
            _ => None,
        }
    }

    fn stops(&self, at: u64) -> (u64, u64) {
        let own = at - self.origin;
        let each_step = (own.saturating_sub(1), self.steps.min(own + 1));
        let (previous, next) = self.primitive.as_ref().map_or(each_step, |primitive| primitive.stops(own));
        (self.origin + previous, self.origin + next)
    }
}

impl Computation for Staged {
    fn args(&self) -> &Args {
        &self.args
    }

    fn run(&self) -> OpResult<Vec<Tensor>> {
        Ok((0..self.args.outputs.len()).map(|at| self.panels[&Panel::Output(at)].1.clone()).collect())
    }

    fn steps(&self) -> u64 {
        self.phases.iter().map(|phase| phase.steps).sum()
    }

    fn step(&mut self, at: u64) -> Step {
        let Some(number) = self.phase_at(at) else { return Step::saying(&self.introduction) };
        let own = at - self.phases[number].origin;
        let played = self.phases[number].primitive.as_mut().map(|primitive| primitive.step(own));
        let phase = &self.phases[number];
        let mut step = match played {
            Some(step) => self.outward(phase, step),
            None => self.by_formula(phase, own as usize - 1),
        };
        if own == 1 && !phase.opening.is_empty() {
            step.sentence = format!("{} {}", phase.opening, step.sentence);
        }
        step
    }

    fn written_at(&self, cell: Cell) -> u64 {
        let Some(phase) = self.phase_of(cell.panel) else { return 0 };
        let by_primitive = phase.primitive.as_ref().map(|primitive| primitive.written_at(Cell::output(0, cell.index)));
        phase.origin + by_primitive.unwrap_or(cell.index as u64 + 1)
    }

    fn link(&self, source: Cell, result: Cell) -> Option<u64> {
        let links = &mut *self.links.borrow_mut();
        let snapshot = |cell: Cell| &self.panels[&cell.panel].0.snapshot;
        let repeats_result = links.last_result.replace(result) == Some(result);
        if links.searched != Some((source, false)) && links.searched != Some((result, true)) {
            links.lit = match repeats_result {
                true => self.recording.sources(snapshot(result), result.index),
                false => self.recording.effects(snapshot(source), source.index),
            };
            links.searched = Some((if repeats_result { result } else { source }, repeats_result));
            links.masks.clear();
        }
        let other = if links.searched == Some((result, true)) { source } else { result };
        let mask = links.masks.entry(other.panel).or_insert_with(|| links.lit.of(snapshot(other)));
        mask[other.index].then(|| self.written_at(result))
    }

    fn lane(&self, source: Cell, step: &Step) -> Option<u64> {
        let target = step.target?;
        let phase = self.phase_of(target.panel)?;
        let source = Cell { panel: phase.inward(source.panel).filter(|_| source.panel != phase.panel)?, ..source };
        Some(phase.origin + phase.primitive.as_ref()?.link(source, Cell::output(0, target.index))?)
    }

    fn stops(&self, at: u64) -> (u64, u64) {
        let previous = self.phase_at(at).map_or(0, |number| self.phases[number].stops(at).0);
        (previous, self.phase_at(at + 1).map_or(at, |number| self.phases[number].stops(at).1))
    }

    fn axes(&self, panel: Panel) -> Option<Vec<Axis>> {
        self.drawers(panel).find_map(|(primitive, inner)| primitive.axes(inner))
    }

    fn padding(&self, panel: Panel) -> Option<Vec<(usize, usize)>> {
        self.drawers(panel).find_map(|(primitive, inner)| primitive.padding(inner))
    }

    fn stages(&self) -> Vec<Stage> {
        let stages = self.panels.iter().filter(|(panel, _)| matches!(panel, Panel::Stage(_)));
        let stage = |(named, cells): &(Named, Tensor)| Stage {
            name: named.name.clone(),
            dtype: cells.dtype(),
            shape: cells.shape().to_vec(),
        };
        stages.map(|(_, panel)| stage(panel)).collect()
    }

    fn stage_tensor(&self, stage: usize) -> Option<Tensor> {
        Some(self.panels.get(&Panel::Stage(stage))?.1.clone())
    }

    fn stage_value(&mut self, stage: usize, index: usize, at: u64) -> Option<Scalar> {
        let cells = &self.panels.get(&Panel::Stage(stage))?.1;
        (self.written_at(Cell::stage(stage, index)) <= at).then(|| cells.get(index))
    }
}
