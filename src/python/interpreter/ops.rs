//! Makes an op of the recording out of each call of a library, with its operands and its sentence.

use std::borrow::Cow;
use std::rc::Rc;

use stepfold_base::diagnostic::listed;
use stepfold_tensor::{DType, Scalar, Tensor};
use stepfold_trace::{Op, Operand, ValueId};

use super::Interpreter;
use crate::arguments::{Arguments, Keywords, Signature};
use crate::array::Array;
use crate::builtin::Builtin;
use crate::error::{Error, Result};
use crate::value::{TupleKind, Value};
use crate::{Library, torch};

/// The work of recording one op, apart from its primitives.
const OP_WORK: u64 = 800;
/// Operands or results of one op that the recording keeps.
const MOST_SHOWN: usize = 64;
/// Characters of an expression that still make a good name.
const LONGEST_NAME: usize = 32;

/// The op that is running.
#[derive(Default)]
pub struct OpenOp {
    operands: Vec<Operand>,
    /// The array of each operand, unless it is a number.
    arrays: Vec<Option<Array>>,
    /// What the sentence calls each operand: a parameter's position and name, or a role.
    keys: Vec<(Option<usize>, Cow<'static, str>)>,
    written: Vec<Array>,
    /// The number of the first array that the op made.
    first_array: u64,
    sentence: Cow<'static, str>,
    /// The result of an op that gives a Python value.
    shown: Option<ValueId>,
}

impl Interpreter<'_> {
    pub(super) fn call_builtin(
        &mut self,
        builtin: &'static Builtin,
        name: &'static str,
        library: Library,
        positional: Vec<Value>,
        keywords: Keywords,
    ) -> Result<Value> {
        self.spend(30 + positional.len() as u64)?;
        let signature = self.signatures.entry(builtin.signature);
        let signature = signature.or_insert_with(|| Rc::new(Signature::parse(builtin.signature))).clone();
        let class =
            positional.first().and_then(Value::as_instance).map(|it| it.class.lineage().find_map(|it| it.native));
        let shown_name = match class.flatten() {
            Some(class) if matches!(name, "forward" | "__call__" | "__init__") => class.name,
            _ => name,
        };
        self.note_call(builtin, shown_name, positional.first());
        let mut arguments = signature.bind(shown_name, library, positional, keywords)?;
        arguments.name = if name.starts_with("__") || name == "forward" { shown_name } else { name };
        if builtin.sentence.is_empty() || self.open_op.is_some() {
            return (builtin.lowering)(self, &arguments);
        }
        self.run_op(shown_name.into(), builtin.is_given, |py| {
            py.take_operands(builtin.sentence, &mut arguments)?;
            let result = (builtin.lowering)(py, &arguments)?;
            py.fill_in_arguments(&arguments)?;
            Ok(result)
        })
    }

    /// Calls the method `add_` by way of `add`.
    pub(super) fn call_in_place(
        &mut self,
        function: &Value,
        positional: Vec<Value>,
        keywords: Keywords,
    ) -> Result<Value> {
        let (&Value::Builtin(builtin, name, library), Some(Value::Array(target))) =
            (function, positional.first().cloned())
        else {
            return self.call_with(function, positional, keywords);
        };
        let signature = Rc::new(Signature::parse(builtin.signature));
        let mut arguments = signature.bind(name, library, positional, keywords)?;
        self.run_op(format!("{name}_").into(), builtin.is_given, |py| {
            py.take_operands(builtin.sentence, &mut arguments)?;
            let result = (builtin.lowering)(py, &arguments)?;
            py.write_result(&target, &result)?;
            py.fill_in_arguments(&arguments)?;
            py.open_op
                .iter_mut()
                .for_each(|op| op.sentence.to_mut().push_str(" The result replaces its cells in place."));
            Ok(Value::Array(target))
        })
    }

    /// Does work as one op, whose sentence calls these operands `{0}`, `{1}`… Inside another op it is only done.
    pub fn op(
        &mut self,
        name: &'static str,
        sentence: impl Into<Cow<'static, str>>,
        operands: &[&Value],
        work: impl FnOnce(&mut Self) -> Result<Value>,
    ) -> Result<Value> {
        if self.open_op.is_some() {
            return work(self);
        }
        self.run_op(name.into(), false, |py| {
            py.describe(sentence);
            for (position, operand) in operands.iter().enumerate() {
                py.take_operand(position, "", operand, true);
            }
            work(py)
        })
    }

    fn run_op(
        &mut self,
        name: Cow<'static, str>,
        is_given: bool,
        work: impl FnOnce(&mut Self) -> Result<Value>,
    ) -> Result<Value> {
        if self.open_op.is_some() {
            return work(self);
        }
        self.spend(OP_WORK)?;
        let span = self.span;
        self.recording.begin_op();
        self.open_op = Some(OpenOp { first_array: self.arrays_made, ..OpenOp::default() });
        let outcome = work(self);
        let open = self.open_op.take().unwrap_or_default();
        let outcome = crate::narrow::check_operands(&name, open.arrays.iter().flatten()).and(outcome);
        let value = outcome.map_err(|error| {
            self.recording.abandon_op();
            self.name_operands(&open, error)
        })?;
        let mut results = Vec::new();
        collect_results(&value, "", &mut results);
        if results.is_empty() {
            results.extend(open.written.iter().map(|array| ("", array.clone())));
        }
        let mut shown: Vec<Operand> = results.iter().map(|(role, array)| self.operand(*role, array)).collect();
        shown.extend(open.shown.map(|value| Operand { role: "".into(), snapshot: self.recording.whole(value) }));
        if shown.is_empty() {
            self.recording.abandon_op();
            return Ok(value);
        }
        let sentence = open.numbered(&open.sentence, |at| format!("{{{at}}}")).into();
        let label = self.part_name().map(|part| format!("{part}(…)"));
        let op = Op { name, span, label, sentence, operands: open.operands, results: shown, is_given, ..Op::default() };
        if let Some(id) = self.recording.end_op(op)? {
            let results: Vec<Array> = results.into_iter().map(|(_, array)| array).collect();
            torch::hooks::op_ended(self, id, &open.arrays, &results);
        }
        Ok(value)
    }

    /// The part of a model that is running inside the present call.
    fn part_name(&self) -> Option<&str> {
        self.running_part.as_ref().filter(|(span, _)| *span == self.span).map(|(_, name)| &**name)
    }

    /// Runs a part of what the present expression calls, so that its results get names of their own. `suffix` is such
    /// as `[0]` or `.norm1`.
    pub fn as_part<T>(&mut self, suffix: &str, work: impl FnOnce(&mut Self) -> T) -> T {
        let call = self.script.text.get(self.span.range()).and_then(|call| call.split('(').next());
        let name = format!("{:.LONGEST_NAME$}{suffix}", self.part_name().or(call).unwrap_or_default());
        let outer = self.running_part.replace((self.span, name));
        let result = work(self);
        self.running_part = outer;
        result
    }

    fn take_operands(&mut self, sentence: &'static str, arguments: &mut Arguments) -> Result<()> {
        if self.open_op.as_ref().is_some_and(|op| !op.sentence.is_empty()) {
            return Ok(());
        }
        self.describe(sentence);
        let parameters: Vec<(&'static str, Value)> = arguments.iter().map(|(name, it)| (name, it.clone())).collect();
        for (position, (name, mut value)) in parameters.into_iter().enumerate() {
            let is_shown = position < 4 && sentence.contains(["{0}", "{1}", "{2}", "{3}"][position]);
            let is_literal = value.as_sequence().is_some_and(|items| items.iter().all(|it| it.as_number().is_some()));
            if is_shown && is_literal && arguments.library == Library::NumPy && value.is_sequence() {
                // Only the picture uses it, since a list may mean more than its numbers.
                value = self.array_for(Library::NumPy, &value).map_or(value, Value::Array);
            }
            self.take_operand(position, name, &value, is_shown);
        }
        Ok(())
    }

    fn take_operand(&mut self, position: usize, name: &'static str, value: &Value, is_shown: bool) {
        let key = (Some(position), Cow::Borrowed(name));
        if let Some(number) = value.as_number().filter(|number| is_shown || !number.is_finite()) {
            let dtype = match number {
                Scalar::Bool(_) => DType::Bool,
                Scalar::Int(number) if i64::try_from(number).is_ok() => DType::Int64,
                _ => DType::Float64,
            };
            let given = self.recording.given(Tensor::scalar(dtype, number));
            let role = self.repr(value).unwrap_or_default().into();
            let operand = Operand { role, snapshot: self.recording.whole(given) };
            return self.push_operand(key, operand, None);
        }
        let mut arrays = Vec::new();
        collect_results(value, "", &mut arrays);
        for (_, array) in arrays {
            let spelling = self.spelling(&array).filter(|text| text.len() <= LONGEST_NAME);
            let operand = self.operand(spelling.map_or(Cow::Borrowed(name), |text| text.to_owned().into()), &array);
            self.push_operand(key.clone(), operand, Some(array));
        }
    }

    fn operand(&self, role: impl Into<Cow<'static, str>>, array: &Array) -> Operand {
        Operand { role: role.into(), snapshot: self.recording.snapshot(&array.place()) }
    }

    fn push_operand(&mut self, key: (Option<usize>, Cow<'static, str>), operand: Operand, array: Option<Array>) {
        if let Some(op) = &mut self.open_op {
            op.keys.push(key);
            op.operands.push(operand);
            op.arrays.push(array);
        }
    }

    /// Adds an operand that is no argument, such as a layer's `weight`. An array that the op reads is added anyway,
    /// with no role.
    pub fn note_operand(&mut self, role: impl Into<Cow<'static, str>>, array: &Array) {
        let is_new = |op: &OpenOp| {
            let is_known = || op.arrays.iter().flatten().any(|known| known.address() == array.address());
            array.number() < op.first_array && op.arrays.len() < MOST_SHOWN && !is_known()
        };
        if self.open_op.as_ref().is_some_and(is_new) {
            let role = role.into();
            self.push_operand((None, role.clone()), self.operand(role, array), Some(array.clone()));
        }
    }

    pub fn note_written(&mut self, array: &Array) {
        let Some(op) = self.open_op.as_mut().filter(|op| op.written.len() < MOST_SHOWN) else { return };
        let is_known = op.written.iter().any(|known| known.address() == array.address());
        if array.number() < op.first_array && !is_known {
            op.written.push(array.clone());
        }
    }

    /// Gives the running op another sentence than its table's.
    pub fn describe(&mut self, sentence: impl Into<Cow<'static, str>>) {
        if let Some(op) = &mut self.open_op {
            op.sentence = sentence.into();
        }
    }

    /// Shows this value as the result of an op that gives one of Python's own values.
    pub fn show_result(&mut self, value: ValueId) {
        if let Some(op) = &mut self.open_op {
            op.shown = Some(value);
        }
    }

    /// Writes out the parameters that the sentence names and that are no operands.
    fn fill_in_arguments(&mut self, arguments: &Arguments) -> Result<()> {
        let Some(op) = &self.open_op else { return Ok(()) };
        let mut sentence = op.sentence.to_string();
        let is_operand = |position: usize| op.keys.iter().any(|key| key.0 == Some(position));
        let plain: Vec<_> = arguments.iter().enumerate().filter(|(position, _)| !is_operand(*position)).collect();
        if sentence.contains("{along}") {
            let axis = arguments["axis"].given().or(arguments["dim"].given());
            let word = arguments.library.axis_word();
            let along = match axis.map(|axis| self.ints(axis).unwrap_or_default()).as_deref() {
                None | Some([]) => "over all its cells".to_owned(),
                Some([axis]) => format!("along {word} {axis}"),
                Some(axes) => format!("along {} {}", if word == "dim" { "dims" } else { "axes" }, listed(axes, "and")),
            };
            sentence = sentence.replace("{along}", &along);
        }
        for (position, (name, value)) in plain {
            for field in [format!("{{{name}}}"), format!("{{{position}}}")] {
                if sentence.contains(&field) {
                    let value = match value {
                        Value::Tuple(rest) if rest.items.len() == 1 && rest.items[0].is_sequence() => &rest.items[0],
                        _ => value,
                    };
                    let text = self.repr(value)?.replace(['{', '}'], "");
                    sentence = sentence.replace(&field, &format!("{text:.60}"));
                }
            }
        }
        self.describe(sentence);
        Ok(())
    }

    /// The last expression that gave this array.
    fn spelling(&self, array: &Array) -> Option<&str> {
        self.script.text.get(array.spelling().range()).filter(|text| !text.is_empty() && !text.contains('\n'))
    }

    /// Puts the operands' names into an error, and makes it the exception that their library raises.
    fn name_operands(&self, open: &OpenOp, mut error: Error) -> Error {
        let name = |at: usize| match &*open.operands[at].role {
            "" => format!("operand {}", at + 1),
            role => role.to_owned(),
        };
        let fault = &mut error.0.fault;
        if fault.diagnostic.span.is_some() {
            return error;
        }
        let mut unused: Vec<usize> = (0..open.operands.len()).collect();
        for (side, field) in fault.clash.iter_mut().flat_map(|clash| &mut clash.sides).zip(["{first}", "{second}"]) {
            if side.name.is_empty() {
                let found = unused.iter().position(|&at| open.operands[at].snapshot.shape() == side.shape);
                side.name = found.map_or(format!("the {}", &field[1..field.len() - 1]), |at| name(unused.remove(at)));
            }
            side.name = open.numbered(&side.name, name);
            fault.diagnostic.message = fault.diagnostic.message.replace(field, &side.name);
        }
        fault.diagnostic.message = open.numbered(&fault.diagnostic.message, name);
        let is_torch = open.arrays.iter().flatten().any(|array| array.library() == Library::PyTorch);
        match error.0.exception {
            Some("ValueError") if is_torch => error.raised_as("RuntimeError"),
            Some("AxisError") if is_torch => error.raised_as("IndexError"),
            _ => error,
        }
    }
}

impl OpenOp {
    /// Replaces each parameter's position or name in braces by what `name` makes of the numbers of its operands.
    fn numbered(&self, text: &str, name: impl Fn(usize) -> String) -> String {
        let mut parts = text.split('{');
        let mut result = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let (field, rest) = part.split_once('}').unwrap_or(("", part));
            let position = field.parse::<usize>().ok();
            let is_meant = |at: &usize| match position {
                Some(_) => self.keys[*at].0 == position,
                None => !field.is_empty() && self.keys[*at].1 == field,
            };
            let meant: Vec<usize> = (0..self.keys.len()).filter(is_meant).collect();
            match meant[..] {
                [] if position.is_some() => result.push_str(&format!("the list{rest}")),
                [] => result.push_str(&format!("{{{part}")),
                [first, _, _, _, ..] => result.push_str(&format!("{} and the others{rest}", name(first))),
                _ => result.push_str(&(listed(meant.into_iter().map(&name), "and") + rest)),
            }
        }
        result
    }
}

/// The arrays in a value or in its items, each with its field's name if it has one.
fn collect_results(value: &Value, role: &'static str, arrays: &mut Vec<(&'static str, Array)>) {
    let mut collect = |items: &[Value], fields: &[&'static str]| {
        let items = items.iter().take(MOST_SHOWN).enumerate();
        arrays.extend(
            items.filter_map(|(at, item)| Some((fields.get(at).copied().unwrap_or(""), item.as_array()?.clone()))),
        );
    };
    match value {
        Value::Array(array) => arrays.push((role, array.clone())),
        Value::List(items) => collect(&items.borrow(), &[]),
        Value::Tuple(tuple) => {
            collect(&tuple.items, if let TupleKind::Named(_, fields) = tuple.kind { fields } else { &[] })
        }
        _ => {}
    }
}
