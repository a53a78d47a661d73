//! Two tensor programs side by side: a search for an input on which they differ, and for the node where that begins.
//!
//! It is a test and no proof: finding no difference shows only that there was none on the inputs tried.

pub mod layers;
mod pair;
mod samples;
mod shrink;
#[cfg(test)]
mod tests;
mod thresholds;

use std::cell::{Cell, OnceCell};

use layers::LayerComparison;
pub use pair::read_pair;
pub use samples::Distribution;
use samples::without_extremes;
pub use shrink::plainer_inputs;
use thresholds::Thresholds;

use stepfold_base::budget::check_cancelled;
use stepfold_base::diagnostic::{Diagnostic, counted};
use stepfold_base::random::Random;
use stepfold_exec::eval::{self, Cause, Margins, Precision, Trace};
use stepfold_ir::{Graph, NodeId, Type, widened, widened_tensor};
use stepfold_tensor::{Change, Margin, Scalar, Tensor, TensorType};

/// Elements that the search, and then the shrinking, may each compute. Large programs get fewer trials.
const WORK: u64 = 1 << 23;
/// Inputs on which the programs agree, kept to tell which of their nodes correspond.
const WITNESSES: usize = 4;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Search {
    pub seed: u64,
    pub trials: usize,
    /// Tried first, if there are any.
    pub inputs: Vec<Tensor>,
}

impl Default for Search {
    fn default() -> Self {
        Search { seed: 0, trials: 288, inputs: Vec::new() }
    }
}

#[derive(Clone, Debug)]
pub struct Comparison {
    /// The inputs on which the first program ran.
    pub tried: usize,
    /// The gravest that was found.
    pub difference: Option<Difference>,
}

#[derive(Clone, Debug)]
pub struct Difference {
    pub change: Change,
    /// Whether the programs agree on these inputs when both compute in float64.
    pub vanishes_in_float64: bool,
    pub inputs: Vec<Tensor>,
    pub before: Vec<Tensor>,
    /// The second program's results, or why it fails where the first does not.
    pub after: Result<Vec<Tensor>, Diagnostic>,
    pub divergence: Option<Divergence>,
}

/// A node of each program that do the same job and have different values, though nothing before them explains it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Divergence {
    pub nodes: [NodeId; 2],
    pub names: [Option<String>; 2],
    pub values: [Tensor; 2],
}

impl Divergence {
    /// A graver difference is not traced back to a layer that merely rounds another way, unless all of them do.
    fn find(comparison: &mut LayerComparison, change: Change) -> Option<Divergence> {
        let first = |least: Change| comparison.layers.iter().position(|layer| layer.change >= least);
        let graver = comparison.first_difference().filter(|_| change > Change::Rounding);
        let at = graver.or_else(|| first(change.min(Change::Rounding))).or_else(|| first(Change::SignOfZero))?;
        let values = comparison.values(at).ok()?;
        let ends = comparison.layers[at].ends.clone();
        Some(Divergence {
            nodes: ends.each_ref().map(|end| end.node),
            names: ends.map(|end| end.name),
            values: [values.first, values.second],
        })
    }
}

/// Why two programs cannot be compared.
#[derive(Clone, Debug)]
pub struct Refusal {
    /// 0 for the first program and 1 for the second, where the fault lies in one.
    pub side: Option<usize>,
    pub problems: Vec<Diagnostic>,
}

impl From<Diagnostic> for Refusal {
    fn from(problem: Diagnostic) -> Self {
        Refusal { side: None, problems: vec![problem] }
    }
}

impl Comparison {
    /// The verdict in a sentence or two.
    pub fn summary(&self) -> String {
        let tried = counted(self.tried, "input");
        let Some(difference) = &self.difference else {
            return format!("The programs gave the same bits on {tried}. That is a test, not a proof.");
        };
        match (difference.change, difference.vanishes_in_float64) {
            _ if difference.after.is_err() => "The second program fails on an input that the first accepts.".to_owned(),
            (Change::Shape, _) => "The programs give results of different shapes or dtypes.".to_owned(),
            (Change::Value, true) => {
                "The programs give different answers. Rounding leads to that: in float64 they agree there.".to_owned()
            }
            (Change::Value, _) => "The programs give different answers.".to_owned(),
            (Change::NonFinite, true) => {
                "The programs differ where one overflows or underflows. In float64 they agree there.".to_owned()
            }
            (Change::NonFinite, _) => {
                format!("On {tried}, the programs differed only with NaN, infinity or floats near their limits.")
            }
            (Change::Rounding, _) => format!("On {tried}, the programs differed only by rounding."),
            _ => format!("On {tried}, the programs differed only in the sign of zero."),
        }
    }
}

/// Inputs that the first program refuses are passed over: a compiler may do as it likes with those.
pub fn compare(programs: [&Graph; 2], search: &Search) -> Result<Comparison, Refusal> {
    if search.trials == 0 && !search.inputs.is_empty() {
        return on_one_input(programs, &search.inputs);
    }
    let types = input_types(programs)?;
    let judge =
        Comparer { programs, named: Thresholds::in_programs(programs), wide: OnceCell::new(), work: Cell::new(0) };
    let (mut random, mut tried, mut refusal) = (Random::new(search.seed), 0, None);
    let (mut gravest, mut witnesses): (Option<Difference>, _) = (None, Vec::new());
    let has_own = !search.inputs.is_empty();
    for trial in 0..if types.is_empty() { 1 } else { search.trials.max(1) } {
        check_cancelled().map_err(Diagnostic::from)?;
        let is_own = has_own && trial == 0;
        let inputs = if is_own { search.inputs.clone() } else { samples::inputs(&types, trial, &mut random)? };
        match judge.trial(inputs) {
            Err(Unjudged::Unknown(refusal)) => return Err(refusal),
            Err(Unjudged::Refused(problems)) if is_own => return Err(Refusal { side: Some(0), problems }),
            Err(Unjudged::Refused(problems)) => _ = refusal.get_or_insert(Refusal { side: Some(0), problems }),
            Ok(found) => {
                tried += 1;
                if found.change <= Change::Rounding
                    && witnesses.len() < WITNESSES
                    && found.inputs.iter().any(|x| x.len() > 1)
                {
                    witnesses.push(found.inputs.clone());
                }
                found.keep_if_graver(&mut gravest);
            }
        }
        let is_settled = gravest.as_ref().is_some_and(Difference::is_decisive);
        if (is_settled && (witnesses.len() == WITNESSES || trial > 4 * Distribution::ALL.len()))
            || (judge.work.get() > WORK && trial >= Distribution::ALL.len())
        {
            break;
        }
    }
    judge.work.set(0);
    for inputs in judge.named.trials(&types, if types.is_empty() { 0 } else { search.trials }) {
        check_cancelled().map_err(Diagnostic::from)?;
        if gravest.as_ref().is_some_and(Difference::is_decisive) || judge.work.get() > WORK {
            break;
        }
        if let Ok(found) = judge.trial(inputs) {
            tried += 1;
            found.keep_if_graver(&mut gravest);
        }
    }
    if let Some(refusal) = refusal.filter(|_| tried == 0) {
        return Err(refusal);
    }
    let difference = gravest.map(|found| {
        let mut found = if found.inputs == search.inputs { found } else { shrink::shrink(&judge, &types, found) };
        let inputs = Vec::from_iter(found.inputs.iter().cloned().map(Some));
        let layers = LayerComparison::of_pair(programs, [inputs.clone(), inputs], &witnesses).ok();
        found.divergence = layers.and_then(|mut layers| Divergence::find(&mut layers, found.change));
        found
    });
    Ok(Comparison { tried, difference })
}

/// Judges layer by layer, which costs little more than the runs however large the programs are.
fn on_one_input(programs: [&Graph; 2], inputs: &[Tensor]) -> Result<Comparison, Refusal> {
    let given = eval::placed(programs[0], inputs).map_err(|problems| Refusal { side: Some(0), problems })?;
    let adapted = layers::adapted_inputs(programs, &given)?;
    let mut layers = LayerComparison::of_pair(programs, [given, adapted], &[])?;
    let [before, after] = layers.outputs.clone();
    let before = before.map_err(|problems| Refusal { side: Some(0), problems })?;
    let after = match after {
        Err(problems) if layers.meets_unknown_op => return Err(Refusal { side: Some(1), problems }),
        after => after.map_err(|mut problems| problems.swap_remove(0)),
    };
    // Another format may hold a result in another layout or as quantised integers, but the same format may not.
    let shapes = |results: &[Tensor]| Vec::from_iter(results.iter().map(|result| result.shape().to_vec()));
    let is_reshaped = layers.have_one_dialect() && after.as_ref().is_ok_and(|after| shapes(after) != shapes(&before));
    let change = if is_reshaped { Change::Shape } else { layers.change() };
    let difference = (change > Change::Same).then(|| {
        let divergence = Divergence::find(&mut layers, change);
        Difference { change, vanishes_in_float64: false, inputs: inputs.to_vec(), before, after, divergence }
    });
    Ok(Comparison { tried: 1, difference })
}

impl Difference {
    /// Of two differences of one kind, the one that float64 does not cure counts for more.
    fn gravity(&self) -> (Change, bool) {
        (self.change, !self.vanishes_in_float64)
    }

    fn is_decisive(&self) -> bool {
        self.gravity() >= (Change::Value, true)
    }

    fn keep_if_graver(self, gravest: &mut Option<Difference>) {
        if self.gravity() > gravest.as_ref().map_or((Change::Same, true), Difference::gravity) {
            *gravest = Some(self);
        }
    }
}

fn input_types(programs: [&Graph; 2]) -> Result<Vec<TensorType>, Diagnostic> {
    let mut inputs = programs.map(eval::traced_inputs);
    // An optional input that only one program has keeps its default.
    if inputs[0].len() != inputs[1].len() {
        inputs = programs.map(|graph| eval::parameters(graph).to_vec());
    }
    let [before, after] = [0, 1].map(|side| Vec::from_iter(inputs[side].iter().map(|&id| &programs[side][id].ty)));
    if before.len() != after.len() {
        let (first, second) = (counted(before.len(), "input"), after.len());
        return Err(Diagnostic::new(format!(
            "The first program takes {first} and the second {second}. They must take the same."
        )));
    }
    let common = |(at, pair): (usize, (&Type, &Type))| match pair {
        (Type::Tensor(a), Type::Tensor(b)) => a.merge(b).ok_or_else(|| {
            Diagnostic::new(format!(
                "Input {at} is ({a}) in the first program and ({b}) in the second. They must take the same."
            ))
        }),
        _ => Err(Diagnostic::new(format!("Input {at} has a type that stepfold cannot compute with."))),
    };
    before.into_iter().zip(after).enumerate().map(common).collect()
}

enum Unjudged {
    /// The first program refuses these inputs.
    Refused(Vec<Diagnostic>),
    /// A result depends on an opaque op, whatever the inputs.
    Unknown(Refusal),
}

struct Comparer<'g> {
    programs: [&'g Graph; 2],
    named: Thresholds,
    wide: OnceCell<[Graph; 2]>,
    work: Cell<u64>,
}

impl Comparer<'_> {
    fn run(&self, graph: &Graph, inputs: &[Tensor]) -> Trace {
        let trace = eval::trace(graph, &inputs.iter().cloned().map(Some).collect::<Vec<_>>());
        self.work.set(self.work.get() + trace.work);
        trace
    }

    fn trial(&self, inputs: Vec<Tensor>) -> Result<Difference, Unjudged> {
        let traces = self.programs.map(|graph| self.run(graph, &inputs));
        for (side, trace) in traces.iter().enumerate() {
            if trace.results.iter().any(|result| result.as_ref().is_err_and(|missing| missing.cause == Cause::Opaque)) {
                return Err(Unjudged::Unknown(Refusal {
                    side: Some(side),
                    problems: trace.outputs().err().unwrap_or_default(),
                }));
            }
        }
        let before = traces[0].outputs().map_err(Unjudged::Refused)?;
        let after = traces[1].outputs().map_err(|mut problems| problems.swap_remove(0));
        let margins = || self.programs.map(|graph| self.margins(graph, &inputs));
        let seen = after.as_ref().map_or(Change::Shape, |after| Change::between(&before, after, margins));
        let vanishes = matches!(seen, Change::NonFinite | Change::Value) && self.agree_in_float64(&inputs, &before);
        let overflows = || self.programs.iter().zip(&traces).any(|(graph, trace)| computes_non_finite(graph, trace));
        let mut change = seen;
        if seen == Change::Value {
            let ordinary: Vec<Tensor> = inputs.iter().map(|x| without_extremes(x, &self.named)).collect();
            if ordinary != inputs {
                match self.trial(ordinary) {
                    Ok(found) if found.change == Change::Value => return Ok(found),
                    _ => change = Change::NonFinite,
                }
            } else if vanishes && overflows() {
                change = Change::NonFinite;
            }
        }
        Ok(Difference { change, vanishes_in_float64: vanishes, inputs, before, after, divergence: None })
    }

    fn margins(&self, graph: &Graph, inputs: &[Tensor]) -> Vec<Margin> {
        /// How many times each op runs for them.
        const RUNS: u64 = 8;
        let run = Margins::of(graph, &Vec::from_iter(inputs.iter().cloned().map(Some)), Precision::default());
        self.work.set(self.work.get() + RUNS * run.trace.work);
        run.of_results()
    }

    /// The results are rounded to their own dtypes again, since constants keep the error that they had.
    fn agree_in_float64(&self, inputs: &[Tensor], results: &[Tensor]) -> bool {
        let inputs: Vec<Tensor> = inputs.iter().map(widened_tensor).collect();
        let narrowed = |graph: &Graph| {
            let outputs = self.run(graph, &inputs).outputs().ok()?;
            outputs.iter().zip(results).map(|(wide, own)| wide.cast(own.dtype()).ok()).collect::<Option<Vec<_>>>()
        };
        let wide = self.wide.get_or_init(|| self.programs.map(widened));
        let [Some(before), Some(after)] = wide.each_ref().map(narrowed) else { return false };
        Change::between(&before, &after, || wide.each_ref().map(|graph| self.margins(graph, &inputs)))
            <= Change::Rounding
    }
}

/// Whether an op made an infinity or a NaN out of finite operands.
fn computes_non_finite(graph: &Graph, trace: &Trace) -> bool {
    let is_finite = |&id: &NodeId| trace.tensor(id).is_none_or(|x| x.iter().all(Scalar::is_finite));
    let makes_one = |id: NodeId| !graph[id].args.is_empty() && !is_finite(&id) && graph[id].args.iter().all(is_finite);
    (0..graph.node_count() as u32).map(NodeId).any(makes_one)
}
