//! Judges a rule that a learner wrote: Check says whether it is sound, and a run on the task's program whether it pays.

use super::lab::LessonRunner;
use crate::rewriting::Outcome;
use crate::{Engine, Handler};
use stepfold_base::diagnostic::{Diagnostic, counted, did_you_mean, listed};
use stepfold_dialects::arithmetic::{ARITHMETIC, Arithmetic};
use stepfold_lessons::Fault;
use stepfold_protocol::check::{Check, Judged};
use stepfold_protocol::lessons::{Brief, Marking, Setup, Shown, SideBySide, Standing, Task, Workspace};
use stepfold_protocol::{Failure, Rules, Source};
use stepfold_trace::mentions;

const FORBID: &str = "forbid";
const MOST_COST: &str = "most cost";
/// Each is a search of its own.
const MOST_RULES: usize = 4;

struct Goal<'a> {
    task: &'a Task,
    /// Ops that must be gone, each as its operator, its function or its full name.
    forbidden: Vec<&'a str>,
    /// Without one, the cost must fall.
    most_cost: Option<u64>,
}

impl<'a> Goal<'a> {
    fn read(task: &'a Task) -> Result<Goal<'a>, Fault> {
        let mut goal = Goal { task, forbidden: Vec::new(), most_cost: None };
        for (at, (name, text)) in task.fields.iter().enumerate() {
            let fault = |message: String| Fault { message, field: Some(at), line: None };
            if name == MOST_COST {
                goal.most_cost = Some(text.parse().map_err(|_| fault("Give the cost as a whole number.".to_owned()))?);
            } else if name == FORBID {
                goal.forbidden = text.split(',').map(str::trim).collect();
                let words = || ARITHMETIC.iter().map(|row| row.python);
                let is_known = |op: &str| words().any(|word| word == op) || stepfold_dialects::find(op).is_some();
                if let Some(op) = goal.forbidden.iter().find(|op| !is_known(op)) {
                    let hint = did_you_mean(op, words());
                    return Err(fault(format!(
                        "There is no op {op:.40} to forbid. Write such as *, exp or tf.Sum.{hint}"
                    )));
                }
            }
        }
        Ok(goal)
    }

    /// The task's program and inputs, with these rules if there are any.
    fn setup(&self, rules: Option<&str>) -> Setup {
        let own = self.task.fields.iter().filter(|field| field.0 != FORBID && field.0 != MOST_COST).cloned();
        let fields = own.chain(rules.map(|rules| ("rules".to_owned(), rules.to_owned()))).collect();
        Setup { workspace: Workspace::Rewrite, fields, library: None }
    }

    fn outcome(&self, rules: Option<&str>) -> Result<(Vec<String>, Outcome), Fault> {
        let setup = self.setup(rules);
        LessonRunner::default().outcome(&setup).map_err(|mut faults| {
            let fault = faults.swap_remove(0);
            let name = fault.field.map(|at| &setup.fields[at].0);
            Fault { field: self.task.fields.iter().position(|field| Some(&field.0) == name), ..fault }
        })
    }

    /// Why sound rules do not yet meet the task.
    fn shortfall(&self, outcome: &Outcome) -> Option<String> {
        let is_left = |word: &&&str| {
            outcome.ops.iter().any(|op| op == **word || Arithmetic::of(op).is_some_and(|row| row.python == **word))
        };
        let (before, after) = (outcome.cost.before, outcome.cost.after);
        match (self.forbidden.iter().find(is_left), self.most_cost) {
            _ if outcome.firings == 0 => Some("it does not fire on this program.".to_owned()),
            _ if !outcome.is_finished => Some("it goes on firing for ever.".to_owned()),
            (Some(op), _) => Some(format!("the program still has a {op} afterwards.")),
            (_, Some(most)) if after > most => {
                Some(format!("it takes the cost from {before} to {after}, and the task allows {most}."))
            }
            (_, None) if after >= before => {
                Some(format!("it takes the cost from {before} to {after}, which is no gain."))
            }
            _ => None,
        }
    }

    /// A counterexample in the dtype of the task's program is the easiest to believe.
    fn unsound_in_own_dtype(&self, text: &str) -> Option<Marking> {
        let dtype = self.outcome(None).ok()?.1.inputs.first()?.as_ref()?.dtype();
        let narrowed = format!("{} for {dtype}", text.trim_end());
        let marking = checked(&narrowed).ok()?.iter().find_map(|rule| unsound(rule, &narrowed));
        marking.filter(|marking| marking.standing == Standing::Wrong)
    }

    /// The verdict, with no hint.
    fn mark(&self, text: &str) -> Marking {
        let count = text.matches("=>").count();
        if count == 0 {
            return Marking::new(Standing::Unjudged, "A rule needs the arrow =>, as in x + 0 => x.");
        }
        if count > MOST_RULES {
            return Marking::new(Standing::Unjudged, format!("Write at most {MOST_RULES} rules."));
        }
        let rules = match checked(text) {
            Ok(rules) => rules,
            Err(Failure { errors }) => {
                return Marking {
                    problems: errors,
                    ..Marking::new(Standing::Unjudged, "Mend the marked place, and check again.")
                };
            }
        };
        if let Some(marking) = rules.iter().find_map(|rule| unsound(rule, text)) {
            return self.unsound_in_own_dtype(text).unwrap_or(marking);
        }
        let outcome = match self.outcome(Some(text)) {
            Ok((_, outcome)) => outcome,
            Err(fault) => return Marking::new(Standing::Unjudged, fault.message),
        };
        let is_proved = rules.iter().all(|rule| rule.verdict == "proved");
        let cases = counted(rules.iter().filter_map(|rule| rule.cases).sum::<u64>(), "case");
        let marking = match self.shortfall(&outcome) {
            Some(why) => Marking::new(Standing::Disallowed, format!("Check finds no fault in the rule. But {why}")),
            None => {
                let gain = format!("It takes the cost from {} to {}.", outcome.cost.before, outcome.cost.after);
                if is_proved {
                    Marking::new(Standing::Proved, format!("The rule holds for every input. {gain}"))
                } else {
                    Marking::new(
                        Standing::Tested,
                        format!("{gain} It held in {cases}, which is a test and not a proof."),
                    )
                }
            }
        };
        Marking { steps: Some(self.setup(Some(text))), ..marking }
    }
}

fn checked(text: &str) -> Result<Vec<Judged>, Failure> {
    let request = Check { rules: Rules::Own(Source::text(text)), line: None, quick: false };
    Ok(request.answer(&mut Engine::default())?.rules)
}

/// `None` if Check vouches for the rule as it stands.
fn unsound(rule: &Judged, text: &str) -> Option<Marking> {
    if !rule.rule.assumes.is_empty() {
        let remark =
            format!("It assumes {}, and this task's rule must always hold.", listed(&rule.rule.assumes, "and"));
        return Some(Marking::new(Standing::Disallowed, remark));
    }
    let Some(example) = rule.counterexample.as_ref().filter(|_| rule.verdict == "refuted") else {
        let remark = format!("Check calls it {}: {}.", rule.verdict, rule.summary.trim_end_matches('.'));
        return (!["proved", "tested"].contains(&&*rule.verdict)).then(|| Marking::new(Standing::Unjudged, remark));
    };
    let given = example.given.iter().filter(|it| mentions(text, &it.name)).map(|it| {
        let name = if it.r#type.is_empty() { it.name.clone() } else { format!("{}: {}", it.name, it.r#type) };
        (name, Shown::Text(it.value.clone()))
    });
    let figure = |name: &str, value: &str| (name.to_owned(), Shown::Text(value.to_owned()));
    Some(Marking {
        inputs: given.collect(),
        results: Some(SideBySide {
            yours: Some(figure("After your rule", &example.after)),
            wanted: figure("Without it", &example.before),
            differing: Vec::new(),
        }),
        steps: Some(Setup {
            workspace: Workspace::Check,
            fields: vec![("check".to_owned(), text.to_owned())],
            library: None,
        }),
        ..Marking::new(Standing::Wrong, "The rule changes the answer on this input.")
    })
}

/// What the learner is told. With `is_thorough`, it also makes sure that the solution passes.
pub(super) fn brief(task: &Task, is_thorough: bool) -> Result<Brief, Fault> {
    let goal = Goal::read(task)?;
    let (names, start) = goal.outcome(None)?;
    if let Some(marking) = is_thorough.then(|| goal.mark(&task.solution)).filter(|it| !it.standing.passes()) {
        let why = marking.problems.first().map_or(&marking.remark, |problem| &problem.message);
        return Err(Fault { message: format!("The solution must meet its own task. {why}"), field: None, line: None });
    }
    let mut inputs = vec![("program".to_owned(), goal.setup(None).text("program").to_owned())];
    inputs.extend(
        names.iter().zip(&start.inputs).filter_map(|(name, x)| Some((name.clone(), x.as_ref()?.ty().to_string()))),
    );
    let cost = match goal.most_cost {
        Some(most) => format!("the cost falls from {} to {most} or less", start.cost.before),
        None => format!("the cost falls below {}", start.cost.before),
    };
    let gone = (!goal.forbidden.is_empty()).then(|| format!("no {} is left", listed(&goal.forbidden, "or")));
    let conditions = ["right for every input".to_owned()].into_iter().chain(gone).chain([cost]).collect();
    Ok(Brief { language: "a rule".to_owned(), inputs, conditions, example: Vec::new() })
}

/// A trap's hint goes to an answer that is the same text, but for its spaces.
pub(super) fn mark(task: &Task, text: &str) -> Result<Marking, Diagnostic> {
    let marking = Goal::read(task).map_err(|fault| Diagnostic::new(fault.message))?.mark(text);
    let squeezed = |text: &str| text.replace(char::is_whitespace, "");
    let trap = task.traps.iter().find(|trap| squeezed(&trap.0) == squeezed(text));
    Ok(Marking { hint: trap.map(|trap| trap.1.clone()).unwrap_or_default(), ..marking })
}
