//! Runs rule sets on a program one firing at a time, and moves through the firings both ways.

mod by_hand;
mod stop;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::rc::Rc;

pub use stop::Stop;

use super::matcher::{self, Mismatch, TestKind};
use super::sweep::{Sweep, fingerprint};
use super::{Context, Edit, Editor, Fault, Rule, RuleSet, Site, Value, tidy, work};
use stepfold_base::budget::{Budget, Exhausted, check_room};
use stepfold_base::limits::{MAX_FIRINGS, MAX_NODES, MAX_RULE_WORK, MAX_RULE_WORK_PER_NODE, MAX_SWEEPS};
use stepfold_ir::{Graph, Name, NodeId};

/// What a step usually takes in memory, with its edits.
const STEP_BYTES: u64 = 800;

/// Rule number `index` of set number `set`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct RuleId {
    pub set: usize,
    pub index: usize,
}

/// One firing, with the tidying that followed it.
#[derive(Clone, Debug)]
pub struct Step {
    pub rule: RuleId,
    pub site: Site,
    /// What the pattern and the condition bound, by slot.
    pub values: Vec<Value>,
    edits: Vec<Edit>,
    /// Which of the edits the firing itself made.
    own: Range<usize>,
}

impl Step {
    /// The nodes and the block endings that the firing changed or removed, in order.
    pub fn changed(&self) -> Vec<Site> {
        let site = |edit: &Edit| match *edit {
            Edit::Node(id, _) => Some(Site::Node(id)),
            Edit::Block(id, _) => Some(Site::Block(id)),
            _ => None,
        };
        Vec::from_iter(self.edits[self.own.clone()].iter().filter_map(site).collect::<BTreeSet<_>>())
    }
}

/// A rule whose pattern matched, but which could not be decided or built. Each rule is noted once.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    pub rule: RuleId,
    pub site: Site,
    pub fault: Fault,
}

/// How far the current set has come.
#[derive(Default)]
struct Pass {
    set: usize,
    has_started: bool,
    sweep: Option<Sweep>,
    fired: bool,
    tidied: bool,
    sweeps_that_fired: usize,
    /// The number of steps after which each state was seen.
    seen: HashMap<u64, usize>,
}

pub struct Rewriter {
    pub(super) editor: Editor,
    pub(super) sets: Vec<Rc<RuleSet>>,
    /// By set and line.
    off: HashSet<(usize, usize)>,
    steps: Vec<Step>,
    position: usize,
    pass: Pass,
    notes: Vec<Note>,
    stop: Option<Stop>,
}

impl Rewriter {
    /// Each set will run to its fixed point before the next starts.
    pub fn new(mut graph: Graph, sets: Vec<Rc<RuleSet>>) -> Rewriter {
        graph.language = sets.iter().fold(graph.language, |language, set| language.after(set.language));
        let (editor, off, pass) = (Editor::new(graph), HashSet::new(), Pass::default());
        Rewriter { editor, sets, off, steps: Vec::new(), position: 0, pass, notes: Vec::new(), stop: None }
    }

    /// The program after [`Rewriter::position`] steps.
    pub fn graph(&self) -> &Graph {
        self.editor.graph()
    }

    pub fn sets(&self) -> &[Rc<RuleSet>] {
        &self.sets
    }

    pub fn rule(&self, id: RuleId) -> &Rule {
        &self.sets[id.set].rules[id.index]
    }

    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    pub fn position(&self) -> usize {
        self.position
    }

    pub fn notes(&self) -> &[Note] {
        &self.notes
    }

    /// Keeps the rule written on `line` from firing in later steps.
    pub fn switch_off(&mut self, set: usize, line: usize) {
        self.off.insert((set, line));
    }

    pub fn is_off(&self, id: RuleId) -> bool {
        !self.off.is_empty() && self.off.contains(&(id.set, self.rule(id).line))
    }

    /// The step's variables, in the order of the rule's text.
    pub fn bindings<'a>(&'a self, step: &'a Step) -> impl Iterator<Item = (&'a Name, &'a Value)> {
        self.rule(step.rule).slots.iter().zip(&step.values).filter_map(|(name, value)| Some((name.as_ref()?, value)))
    }

    /// The nodes that the ops of the step's pattern matched, the root first.
    pub fn matched(&self, step: &Step) -> Vec<NodeId> {
        let ops = self.rule(step.rule).tests.iter().filter(|test| matches!(test.kind, TestKind::Op(_)));
        ops.filter_map(|test| step.values[test.at].as_node().ok()).collect()
    }

    /// Shows the program as it was after `position` steps, or after the last.
    pub fn seek(&mut self, position: usize) {
        let graph = &mut self.editor.graph;
        while self.position > position {
            self.position -= 1;
            self.steps[self.position].edits.iter_mut().rev().for_each(|edit| edit.swap(graph));
        }
        while self.position < position.min(self.steps.len()) {
            self.steps[self.position].edits.iter_mut().for_each(|edit| edit.swap(graph));
            self.position += 1;
        }
    }

    /// Runs `look` on the program as step number `index` left it, before any later tidying.
    pub fn just_after<T>(&mut self, index: usize, look: impl FnOnce(&Graph) -> T) -> T {
        self.seek(index);
        let Step { edits, own, .. } = &mut self.steps[index];
        let graph = &mut self.editor.graph;
        edits[..own.end].iter_mut().for_each(|edit| edit.swap(graph));
        let seen = look(graph);
        edits[..own.end].iter_mut().rev().for_each(|edit| edit.swap(graph));
        seen
    }

    pub fn run(&mut self) -> Stop {
        loop {
            if let Err(stop) = self.step() {
                return stop;
            }
        }
    }

    /// Fires the next rule after the last step.
    pub fn step(&mut self) -> Result<(), Stop> {
        self.seek(usize::MAX);
        if let Some(stop) = self.stop {
            return Err(stop);
        }
        self.advance().inspect_err(|&stop| self.stop = Some(stop))
    }

    fn advance(&mut self) -> Result<(), Stop> {
        while let Some(set) = self.sets.get(self.pass.set).cloned() {
            self.charge(work::VISIT)?;
            let mark = self.editor.mark();
            let site = self.pass.sweep.get_or_insert_with(|| Sweep::new(&self.editor.graph)).next(&mut self.editor);
            self.pass.tidied |= self.editor.mark() > mark;
            // Tidying belongs to the step that caused it. Before the first, it waits in the editor.
            if let Some(last) = self.steps.last_mut() {
                last.edits.append(&mut self.editor.edits);
            }
            let Some(site) = site else {
                self.end_sweep()?;
                continue;
            };
            for index in set.rules_for(&site.op(self.graph()).clone()) {
                self.charge(work::ATTEMPT)?;
                let id = RuleId { set: self.pass.set, index };
                if !self.is_off(id) && self.try_rule(id, site) {
                    self.pass.fired = true;
                    self.check_limits();
                    return Ok(());
                }
            }
        }
        Err(Stop::FixedPoint)
    }

    /// A set may do more work on a larger program.
    fn charge(&mut self, work: u64) -> Result<(), Stop> {
        if !std::mem::replace(&mut self.pass.has_started, true) {
            self.editor.work = Budget::new(MAX_RULE_WORK + MAX_RULE_WORK_PER_NODE * self.graph().node_count() as u64);
        }
        self.editor.work.spend(work).map_err(|exhausted| match exhausted {
            Exhausted::Cancelled => Stop::Cancelled,
            Exhausted::Work | Exhausted::Memory => Stop::TooMuchWork,
        })
    }

    fn check_limits(&mut self) {
        if self.steps.len() >= MAX_FIRINGS {
            self.stop = Some(Stop::TooManyFirings);
        } else if self.graph().node_count() > 2 * MAX_NODES {
            self.stop = Some(Stop::TooManyNodes);
        } else if self.steps.len().is_power_of_two() && check_room(self.steps.len() as u64 * STEP_BYTES, "").is_err() {
            self.stop = Some(Stop::OutOfMemory);
        }
    }

    fn end_sweep(&mut self) -> Result<(), Stop> {
        let pass = &mut self.pass;
        pass.sweep = None;
        match (std::mem::take(&mut pass.fired), std::mem::take(&mut pass.tidied)) {
            (false, false) => *pass = Pass { set: pass.set + 1, ..Pass::default() },
            (false, true) => {}
            (true, _) => {
                pass.sweeps_that_fired += 1;
                if let Some(since) = pass.seen.insert(fingerprint(&self.editor.graph), self.steps.len()) {
                    return Err(Stop::Cycle { since });
                }
                if pass.sweeps_that_fired >= MAX_SWEEPS {
                    return Err(Stop::TooManySweeps);
                }
            }
        }
        Ok(())
    }

    /// Matches and builds. On success the changes stay in the editor, and the bindings are returned.
    pub(super) fn apply(&mut self, id: RuleId, site: Site, keep_values: bool) -> Result<Vec<Value>, Mismatch> {
        let (set, mark) = (&*self.sets[id.set], self.editor.mark());
        let (rule, block) = (&set.rules[id.index], site.block(self.editor.graph()));
        if rule.pattern.ends_block != matches!(site, Site::Block(_)) {
            return Err(Mismatch::default());
        }
        let mut cx = Context::new(&mut self.editor, set, block, Vec::new());
        matcher::attempt(&mut cx, rule, site, keep_values)?;
        let values = cx.values[..rule.bound].to_vec();
        if let Err(fault) = set.language.build(&mut cx, rule, site) {
            self.editor.roll_back(mark);
            let passed = rule.tests.len() + rule.guards.len();
            return Err(Mismatch { passed, fault: Some(fault), values: Some(values) });
        }
        Ok(values)
    }

    fn try_rule(&mut self, rule: RuleId, site: Site) -> bool {
        let mark = self.editor.mark();
        match self.apply(rule, site, false) {
            Ok(values) => {
                if self.graph().language.removes_dead_code_at_once() {
                    tidy::after_firing(&mut self.editor, mark);
                }
                let own = mark..self.editor.mark();
                self.steps.push(Step { rule, site, values, own, edits: std::mem::take(&mut self.editor.edits) });
                self.position += 1;
                true
            }
            Err(mismatch) => {
                self.note(rule, site, mismatch);
                false
            }
        }
    }

    fn note(&mut self, id: RuleId, site: Site, mismatch: Mismatch) {
        let rule = self.rule(id);
        let fault = match (mismatch.fault, rule.missing.first()) {
            (Some(Fault::Unknown(_)), _) if self.sets[id.set].language.expects_unknowns() => return,
            (Some(fault), _) => fault,
            (None, Some(name)) if mismatch.passed >= rule.tests.len() => Fault::Missing(name.clone()),
            (None, _) => return,
        };
        if !self.notes.iter().any(|note| note.rule == id) {
            self.notes.push(Note { rule: id, site, fault });
        }
    }
}
