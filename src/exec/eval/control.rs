//! Calls, branches and loops: which body runs next, and what becomes of its results.

use stepfold_base::diagnostic::Diagnostic;
use stepfold_dialects::Control;
use stepfold_ir::{BlockId, Graph, Node};

use super::Value;
use super::counted_loop::Looping;
use super::plan::Plan;
use super::scan::Scanning;

/// What a node does next.
pub(super) enum Next {
    /// It ends with these results.
    Results(Vec<Value>),
    /// It ends with the very value that it was given.
    Value(Value),
    Enter(Entry, Continuation),
}

pub(super) struct Entry {
    pub block: BlockId,
    pub args: Vec<Value>,
    pub iteration: usize,
}

/// What a node remembers while one of its bodies runs.
pub(super) enum Continuation {
    Call,
    Condition {
        round: Round,
        state: Vec<Value>,
    },
    /// Only the values that decide the loop's end are kept, so that the body can free the others.
    Body {
        round: Round,
        deciding: Vec<(usize, Option<Value>)>,
    },
    Scan(Box<Scanning>),
    Loop(Box<Looping>),
}

#[derive(Clone, Copy)]
pub(super) struct Round {
    condition: BlockId,
    body: BlockId,
    iteration: usize,
}

impl Round {
    fn test(self, state: Vec<Value>) -> Next {
        let entry = Entry { block: self.condition, args: state.clone(), iteration: self.iteration };
        Next::Enter(entry, Continuation::Condition { round: self, state })
    }
}

pub(super) fn start(
    graph: &Graph,
    node: &Node,
    control: Control,
    mut operands: Vec<Value>,
) -> Result<Next, Diagnostic> {
    let bodies = stepfold_dialects::bodies(graph, node, control)?;
    let call = |block, args| Next::Enter(Entry { block, args, iteration: 0 }, Continuation::Call);
    Ok(match control {
        Control::Tuple => Next::Results(vec![Value::Tuple(operands.into())]),
        Control::TupleElement => Next::Results(vec![element(&operands[0], node.attrs.int("index"))?]),
        Control::Call => call(bodies[0], operands),
        Control::If | Control::Case => {
            call(bodies[chosen_body(control, &operands[0], bodies.len())], operands.split_off(1))
        }
        Control::Scan => Scanning::start(graph, node, bodies[0], operands)?,
        Control::Loop => Looping::start(graph, node, bodies[0], operands)?,
        Control::While => Round { condition: bodies[0], body: bodies[1], iteration: 0 }.test(operands),
    })
}

impl Continuation {
    /// Goes on from the results of the body that ran.
    pub fn resume(self, graph: &Graph, plan: &mut Plan, node: &Node, results: Vec<Value>) -> Result<Next, Diagnostic> {
        match self {
            Continuation::Call => Ok(Next::Results(results)),
            Continuation::Condition { state, .. } if !truth(&results) => Ok(Next::Results(state)),
            Continuation::Condition { round, state } => {
                let places = plan.deciding_places(graph, round.condition, round.body);
                let deciding = places.iter().map(|&place| (place, state.get(place).cloned())).collect();
                let entry = Entry { block: round.body, args: state, iteration: round.iteration };
                Ok(Next::Enter(entry, Continuation::Body { round, deciding }))
            }
            Continuation::Body { round, deciding } => {
                if deciding.iter().all(|(place, before)| results.get(*place) == before.as_ref()) {
                    let message = "This loop never ends: a round of it changes nothing that its condition depends on.";
                    return Err(Diagnostic::new(message));
                }
                Ok(Round { iteration: round.iteration + 1, ..round }.test(results))
            }
            Continuation::Scan(scanning) => scanning.resume(graph, node, results),
            Continuation::Loop(looping) => looping.resume(graph, results),
        }
    }
}

/// Which of the `count` bodies of a branch runs.
pub fn chosen_body(control: Control, chooser: &Value, count: usize) -> usize {
    if control == Control::If {
        return usize::from(!truth(std::slice::from_ref(chooser)));
    }
    let number = chooser.as_tensor().and_then(|number| usize::try_from(number.ints().pop()?).ok());
    number.unwrap_or(count).min(count - 1)
}

/// As in TensorFlow: a single element counts by its value, and any other tensor by whether it has elements.
pub fn truth(values: &[Value]) -> bool {
    values
        .first()
        .and_then(Value::as_tensor)
        .is_some_and(|x| if x.len() == 1 { x.get(0).as_bool() } else { !x.is_empty() })
}

pub(super) fn element(value: &Value, number: i64) -> Result<Value, Diagnostic> {
    let values = if let Value::Tuple(values) = value { &values[..] } else { std::slice::from_ref(value) };
    let found = usize::try_from(number).ok().and_then(|at| values.get(at));
    found.cloned().ok_or_else(|| Diagnostic::new(format!("There is no value {number} among these {}.", values.len())))
}
