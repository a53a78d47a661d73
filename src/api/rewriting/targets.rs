//! One Go function, lowered for each of the six targets.

use serde::{Deserialize, Serialize};

use super::numbers::lists;
use super::rulebook::ReadSet;
use super::snapshot::Snapshot;
use super::{Effect, Radix, SetSource, history};
use crate::api::{Call, Engine, Failure};
use crate::ir::Language;
use crate::ir::go::Target;
use crate::rules::{BUILT_IN, Rewriter, Stop};
use crate::tensor::Change;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LowerForAll {
    pub session: String,
    pub radix: Radix,
    /// Rule files such as `AMD64.rules`, to use in place of the built-in sets.
    pub files: Vec<SetSource>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lowerings {
    pub targets: Vec<Lowering>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lowering {
    pub target: String,
    pub set: String,
    pub steps: usize,
    /// Each value's name, its op, and the rest of its line.
    pub lines: Vec<(String, String, String)>,
    pub value: Option<String>,
    pub effect: Effect,
    pub problem: Option<String>,
}

impl Call for LowerForAll {
    const NAME: &str = "rewrite_targets";
    type Reply = Lowerings;

    fn answer(self, engine: &mut Engine) -> Result<Lowerings, Failure> {
        let history = history(engine, &self.session)?;
        let written = history.snapshot(0);
        let is_generic = |site| written.node(site).is_none_or(|id| Target::Generic.op(&written.graph[id].op).is_some());
        if !written.is_go() || !written.shown_sites().into_iter().all(is_generic) {
            return Err(Failure::new("This view needs a Go function that is not lowered yet. Choose an earlier pass."));
        }
        let lower = |target: Target| {
            let file = self.files.iter().find(|file| file.name == format!("{target}.rules")).cloned();
            let built_in = BUILT_IN.iter().find(|set| set.language == Language::Go(target));
            let source = file.or_else(|| built_in.map(|set| SetSource { name: set.name.to_owned(), text: None }))?;
            let (mut graph, read) = (written.graph.clone(), ReadSet::new(&source, Language::Go(target)));
            graph.language = Language::Go(target);
            let mut rewriter = Rewriter::new(graph, vec![read.set]);
            let stop = rewriter.run();
            let lowered = Snapshot::new(rewriter.graph().clone(), &history.inputs);
            let (was, now) = (written.values.results.as_deref().ok(), lowered.values.results.as_deref().ok());
            let unread = read.report.problems.first().map(|problem| format!("{}: {}", source.name, problem.message));
            Some(Lowering {
                target: target.to_string(),
                set: source.name,
                steps: rewriter.steps().len(),
                lines: lines(&lowered),
                value: now.map(|now| lists(now, self.radix, 1).join(", ")),
                effect: was.zip(now).map_or(Effect::Unknown, |(was, now)| Change::by_own_size(was, now).into()),
                problem: unread.or((stop != Stop::FixedPoint).then(|| rewriter.explain(stop))),
            })
        };
        let machines = Target::ALL.into_iter().filter(|&target| target != Target::Generic);
        Ok(Lowerings { targets: machines.filter_map(lower).collect() })
    }
}

/// Leaves out the values that are the same on every target: arguments, and the frame around the function.
fn lines(program: &Snapshot) -> Vec<(String, String, String)> {
    const MOST_LINES: usize = 200;
    const PLUMBING: [&str; 7] = ["InitMem", "SP", "SB", "MakeResult", "Arg", "ArgIntReg", "ArgFloatReg"];
    let operand = |&id| {
        let id = program.graph.source(id);
        crate::ir::go::argument_name(&program.graph[id])
            .filter(|_| program.graph[id].op.starts_with("Arg"))
            .map_or_else(|| program.name(id), str::to_owned)
    };
    let nodes = program.shown_sites().into_iter().filter_map(|site| program.node(site));
    let line = |id| {
        let node: &crate::ir::Node = &program.graph[id];
        let rest: Vec<String> = [program.aux(id)].into_iter().chain(node.args.iter().map(operand)).collect();
        (program.name(id), node.op.to_string(), rest.join(" ").trim().to_owned())
    };
    nodes.filter(|&id| !PLUMBING.contains(&&*program.graph[id].op)).take(MOST_LINES).map(line).collect()
}
