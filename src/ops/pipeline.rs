//! An op that is other ops in a row, with the tensors between them shown as stages.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use super::{Args, Attrs, Axis, Cell, Computation, OpResult, Panel, Stage, Step};
use stepfold_tensor::{Scalar, Tensor};

type Plan = dyn Fn(Args) -> OpResult<Box<dyn Computation>>;

pub enum Work {
    Op(&'static str),
    Custom(Box<Plan>),
}

/// One op of the row.
pub struct Phase {
    pub work: Work,
    pub from: Vec<Panel>,
    pub to: Vec<Panel>,
    /// Inputs that follow `from` and are not drawn.
    pub parameters: Vec<Tensor>,
    pub attrs: Attrs,
    /// What is said before its first step.
    pub opening: &'static str,
    pub remark: Box<dyn Fn(&mut Step)>,
}

impl Phase {
    pub fn of_op(name: &'static str, from: &[Panel], to: Panel, opening: &'static str) -> Phase {
        Phase::new(Work::Op(name), from.to_vec(), vec![to], opening)
    }

    /// A phase that writes the outputs. `plan` is given the whole op's arguments, with `from` as the inputs.
    pub fn custom(
        from: Vec<Panel>,
        to: Vec<Panel>,
        opening: &'static str,
        plan: impl Fn(Args) -> OpResult<Box<dyn Computation>> + 'static,
    ) -> Phase {
        Phase::new(Work::Custom(Box::new(plan)), from, to, opening)
    }

    fn new(work: Work, from: Vec<Panel>, to: Vec<Panel>, opening: &'static str) -> Phase {
        Phase { work, from, to, parameters: Vec::new(), attrs: Attrs::new(), opening, remark: Box::new(|_| {}) }
    }

    /// Each panel as the phase's own op numbers it, and as the whole does.
    fn panels(&self) -> impl Iterator<Item = (Panel, Panel)> {
        let from = self.from.iter().enumerate().map(|(at, &panel)| (Panel::Input(at), panel));
        from.chain(self.to.iter().enumerate().map(|(at, &panel)| (Panel::Output(at), panel)))
    }

    fn inward(&self, cell: Cell) -> Option<Cell> {
        self.panels().find(|&(_, outer)| outer == cell.panel).map(|(panel, _)| Cell { panel, ..cell })
    }

    fn outward(&self, cell: Cell) -> Cell {
        self.panels().find(|&(inner, _)| inner == cell.panel).map_or(cell, |(_, panel)| Cell { panel, ..cell })
    }
}

/// The phases once they have run.
#[derive(Default)]
struct Worked {
    /// Each phase's computation, with the number of steps before its first.
    parts: Vec<(u64, Box<dyn Computation>)>,
    tensors: BTreeMap<Panel, Tensor>,
    steps: u64,
}

pub struct Pipeline {
    args: Args,
    introduction: String,
    stages: Vec<Stage>,
    phases: Vec<Phase>,
    /// For an input cell and an output cell, the cell of the first stage through which one would reach the other.
    gateway: Box<dyn Fn(Cell, Cell) -> Cell>,
    /// The panels that a typed kernel has given already. Their phases need not run.
    known: Vec<(Panel, Tensor)>,
    worked: OnceCell<OpResult<Worked>>,
}

impl Pipeline {
    pub fn new(
        args: Args,
        introduction: String,
        stages: Vec<Stage>,
        phases: Vec<Phase>,
        gateway: Box<dyn Fn(Cell, Cell) -> Cell>,
    ) -> Pipeline {
        Pipeline { args, introduction, stages, phases, gateway, known: Vec::new(), worked: OnceCell::new() }
    }

    pub fn knowing(self, known: Vec<(Panel, Tensor)>) -> Pipeline {
        Pipeline { known, ..self }
    }

    fn worked(&self) -> &OpResult<Worked> {
        self.worked.get_or_init(|| self.work())
    }

    fn work(&self) -> OpResult<Worked> {
        let mut worked = Worked::default();
        worked.tensors.extend((0..).map(Panel::Input).zip(self.args.inputs.iter().cloned()).chain(self.known.clone()));
        for phase in &self.phases {
            let read = phase.from.iter().map(|panel| &worked.tensors[panel]);
            let inputs: Vec<Tensor> = read.chain(&phase.parameters).cloned().collect();
            let name = |panel| {
                if let Panel::Stage(at) = panel { self.stages[at].name.clone() } else { self.args.panel(panel).0 }
            };
            let names = phase.panels().map(|(inner, outer)| (inner, name(outer))).collect();
            let part = match &phase.work {
                Work::Op(name) => {
                    let op = super::lookup(name)?;
                    let args = op.bind(&inputs, &phase.attrs, self.args.conventions)?;
                    (op.plan)(Args { names, is_plain: self.args.is_plain, ..args })?
                }
                Work::Custom(plan) => plan(Args { inputs, names, ..self.args.clone() })?,
            };
            if !phase.to.iter().all(|panel| worked.tensors.contains_key(panel)) {
                worked.tensors.extend(phase.to.iter().copied().zip(part.run()?));
            }
            let origin = worked.steps;
            worked.steps += part.steps();
            worked.parts.push((origin, part));
        }
        Ok(worked)
    }

    fn parts(&self) -> impl Iterator<Item = (&Phase, u64, &dyn Computation)> {
        let parts = self.worked().iter().flat_map(|worked| &worked.parts);
        self.phases.iter().zip(parts).map(|(phase, (origin, part))| (phase, *origin, &**part))
    }

    fn writer(&self, cell: Cell) -> Option<(&Phase, u64, &dyn Computation)> {
        self.parts().find(|(phase, ..)| phase.to.contains(&cell.panel))
    }

    fn direct_link(&self, source: Cell, result: Cell) -> Option<u64> {
        let (phase, origin, part) = self.writer(result).filter(|(phase, ..)| phase.from.contains(&source.panel))?;
        Some(origin + part.link(phase.inward(source)?, phase.inward(result)?)?)
    }
}

impl Computation for Pipeline {
    fn args(&self) -> &Args {
        &self.args
    }

    fn run(&self) -> OpResult<Vec<Tensor>> {
        let tensors = &self.worked().as_ref().map_err(Clone::clone)?.tensors;
        Ok((0..self.args.outputs.len()).map(|output| tensors[&Panel::Output(output)].clone()).collect())
    }

    fn steps(&self) -> u64 {
        self.worked().as_ref().map_or(0, |worked| worked.steps)
    }

    fn step(&mut self, at: u64) -> Step {
        let started = self.parts().take_while(|&(_, origin, _)| origin < at).count();
        let (Some(number), Some(Ok(worked))) = (started.checked_sub(1), self.worked.get_mut()) else {
            return Step::saying(&self.introduction);
        };
        let (phase, (origin, part)) = (&self.phases[number], &mut worked.parts[number]);
        let mut step = part.step(at - *origin);
        if at == *origin + 1 {
            step.sentence = format!("{} {}", phase.opening, step.sentence);
        }
        (phase.remark)(&mut step);
        let written = step.writes.iter_mut().map(|(cell, _)| cell);
        step.reads.iter_mut().chain(written).chain(&mut step.target).for_each(|cell| *cell = phase.outward(*cell));
        step
    }

    fn written_at(&self, cell: Cell) -> u64 {
        self.writer(cell)
            .and_then(|(phase, origin, part)| Some(origin + part.written_at(phase.inward(cell)?)))
            .unwrap_or(0)
    }

    fn link(&self, source: Cell, result: Cell) -> Option<u64> {
        let is_output = matches!(result.panel, Panel::Output(_));
        self.direct_link(source, result)
            .or_else(|| self.direct_link(source, is_output.then(|| (self.gateway)(source, result))?))
    }

    fn lane(&self, source: Cell, step: &Step) -> Option<u64> {
        self.direct_link(source, step.target?)
    }

    fn stops(&self, at: u64) -> (u64, u64) {
        let around = |step: u64| self.parts().take_while(|&(_, origin, _)| origin < step).last();
        let previous = around(at).map_or(0, |(_, origin, part)| origin + part.stops(at - origin).0);
        let next = around(at + 1).map_or(at, |(_, origin, part)| origin + part.stops(at - origin).1);
        (previous, next)
    }

    fn axes(&self, panel: Panel) -> Option<Vec<Axis>> {
        self.parts().find_map(|(phase, _, part)| part.axes(phase.inward(Cell { panel, index: 0 })?.panel))
    }

    fn stages(&self) -> Vec<Stage> {
        self.stages.clone()
    }

    fn stage_tensor(&self, stage: usize) -> Option<Tensor> {
        self.worked().as_ref().ok()?.tensors.get(&Panel::Stage(stage)).cloned()
    }

    fn stage_value(&mut self, stage: usize, index: usize, at: u64) -> Option<Scalar> {
        let tensor = self.worked().as_ref().ok()?.tensors.get(&Panel::Stage(stage))?;
        (self.written_at(Cell::stage(stage, index)) <= at).then(|| tensor.get(index))
    }
}
