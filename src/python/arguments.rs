//! The arguments of a call of a library's function, bound to its signature.

use std::ops::Index;
use std::rc::Rc;

use stepfold_base::diagnostic::{counted, did_you_mean, listed};
use stepfold_base::limits::MAX_RANK;
use stepfold_tensor::DType;
use stepfold_trace::ValueId;

use crate::Library;
use crate::array::Array;
use crate::class::Instance;
use crate::error::{Error, Result, raise, refuse};
use crate::interpreter::Interpreter;
use crate::value::Value;

pub type Keywords = Vec<(Rc<str>, Value)>;

pub struct Signature {
    parameters: Vec<Parameter>,
    /// How many may be given by position, not counting `*rest`.
    positional: usize,
    has_rest: bool,
    has_options: bool,
}

struct Parameter {
    names: Vec<&'static str>,
    default: Option<Value>,
    is_supported: bool,
}

/// `arguments[0]` and `arguments["axis"]` give a parameter's value. `*rest` is a tuple.
#[derive(Clone)]
pub struct Arguments {
    /// The function's name as the script spelt it, without the `_` of a method that works in place.
    pub name: &'static str,
    /// The library whose table holds the function.
    pub library: Library,
    /// What `**options` took.
    pub options: Keywords,
    signature: Rc<Signature>,
    values: Vec<Value>,
    is_given: Vec<bool>,
    none: Value,
}

impl Signature {
    pub fn parse(text: &'static str) -> Signature {
        let inside = text.split_once('(').map_or("", |(_, rest)| rest.trim_end_matches(')'));
        let mut signature = Signature { parameters: Vec::new(), positional: 0, has_rest: false, has_options: false };
        let mut is_positional = true;
        for part in inside.split(", ").filter(|part| !part.is_empty()) {
            if part.starts_with("**") {
                signature.has_options = true;
            } else if let Some(names) = part.strip_prefix('*') {
                is_positional = false;
                signature.has_rest = !names.is_empty();
                if signature.has_rest {
                    let names = names.split('|').collect();
                    signature.parameters.push(Parameter { names, default: Some(Value::tuple([])), is_supported: true });
                }
            } else {
                let is_supported = !part.starts_with('[');
                let part = part.trim_matches(['[', ']']);
                let (names, default) = part.split_once('=').map_or((part, None), |(names, it)| (names, Some(it)));
                let names = names.split('|').collect();
                signature.parameters.push(Parameter { names, default: default.map(literal), is_supported });
                signature.positional += usize::from(is_positional);
            }
        }
        signature
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.parameters.iter().position(|parameter| parameter.names.contains(&name))
    }

    pub fn bind(
        self: Rc<Self>,
        name: &'static str,
        library: Library,
        mut positional: Vec<Value>,
        keywords: Keywords,
    ) -> Result<Arguments> {
        if positional.len() > self.positional {
            if !self.has_rest {
                let names: Vec<&str> = self.parameters[..self.positional].iter().map(|it| it.names[0]).collect();
                let which = if names.is_empty() { String::new() } else { format!(" ({})", names.join(", ")) };
                let most = counted(self.positional, "argument");
                raise!(TypeError, "{name} takes at most {most} by position{which}, but got {}.", positional.len());
            }
            let rest = Value::tuple(positional.split_off(self.positional));
            positional.push(rest);
        }
        let mut values = positional;
        let mut is_given = vec![true; values.len()];
        values.resize(self.parameters.len(), Value::None);
        is_given.resize(self.parameters.len(), false);
        let mut options = Keywords::new();
        for (keyword, value) in keywords {
            match self.position(&keyword) {
                Some(at) if is_given[at] => raise!(TypeError, "{name} got two values for {keyword}."),
                Some(at) => {
                    is_given[at] = true;
                    values[at] = if self.has_rest && at == self.positional { Value::tuple([value]) } else { value };
                }
                None if self.has_options => options.push((keyword, value)),
                None => return Err(self.unknown_keyword(name, &keyword)),
            }
        }
        for (at, parameter) in self.parameters.iter().enumerate() {
            match &parameter.default {
                None if !is_given[at] => raise!(TypeError, "{name} needs a value for {}.", parameter.names[0]),
                Some(default) if !is_given[at] => values[at] = default.clone(),
                Some(default) if !parameter.is_supported && !default.is(&values[at]) => {
                    refuse!("stepfold does not read the argument {} of {name}. Leave it out.", parameter.names[0])
                }
                _ => {}
            }
        }
        Ok(Arguments { name, library, options, signature: self, values, is_given, none: Value::None })
    }

    fn unknown_keyword(&self, function: &str, keyword: &str) -> Error {
        const TWINS: [[&str; 2]; 4] = [["dim", "axis"], ["dims", "axes"], ["keepdim", "keepdims"], ["size", "shape"]];
        let known = || self.parameters.iter().filter(|it| it.is_supported).map(|it| it.names[0]);
        let twins = TWINS.iter().filter(|twins| twins.contains(&keyword)).flatten();
        let hint = match twins.copied().find(|twin| self.position(twin).is_some()) {
            Some(twin) => format!(" Here it is called {twin}."),
            None => did_you_mean(keyword, known()),
        };
        let names: Vec<&str> = known().filter(|&name| name != "self").collect();
        let hint =
            if hint.is_empty() && !names.is_empty() { format!(" It takes {}.", listed(names, "and")) } else { hint };
        Error::refusal(format!("stepfold knows no argument {keyword:.40} of {function}.{hint}"))
    }
}

fn literal(text: &str) -> Value {
    match text {
        "None" => Value::None,
        "True" => Value::Bool(true),
        "False" => Value::Bool(false),
        _ if text.starts_with('\'') => text.trim_matches('\'').into(),
        _ => text.parse().map(Value::Int).or(text.parse().map(Value::Float)).unwrap_or_else(|_| text.into()),
    }
}

/// A parameter, by its position or by one of its names.
pub trait Which: Copy {
    fn position(self, arguments: &Arguments) -> Option<usize>;
}

impl Which for usize {
    fn position(self, arguments: &Arguments) -> Option<usize> {
        (self < arguments.values.len()).then_some(self)
    }
}

impl Which for &str {
    fn position(self, arguments: &Arguments) -> Option<usize> {
        arguments.signature.position(self)
    }
}

impl<W: Which> Index<W> for Arguments {
    type Output = Value;

    fn index(&self, which: W) -> &Value {
        which.position(self).map_or(&self.none, |at| &self.values[at])
    }
}

impl Arguments {
    /// Each parameter's first name, and its value.
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, &Value)> {
        self.signature.parameters.iter().map(|parameter| parameter.names[0]).zip(&self.values)
    }

    pub fn set(&mut self, which: impl Which, value: Value) {
        if let Some(at) = which.position(self) {
            self.values[at] = value;
        }
    }

    /// Whether the call gave it, even as `None`.
    pub fn is_given(&self, which: impl Which) -> bool {
        which.position(self).is_some_and(|at| self.is_given[at])
    }

    fn label(&self, at: Option<usize>) -> &'static str {
        at.map_or("argument", |at| self.signature.parameters[at].names[0])
    }

    /// Says in an error which parameter it is about.
    fn about<T>(&self, at: Option<usize>, result: Result<T>) -> Result<T> {
        result.map_err(|mut error| {
            error.0.fault.diagnostic.message = format!("In {} of {}: {}", self.label(at), self.name, error.message());
            error
        })
    }

    /// The instance whose method was called.
    pub fn instance(&self) -> Result<&Rc<Instance>> {
        let Some(instance) = self[0].as_instance() else {
            raise!(
                TypeError,
                "{} must be called on an instance of its class, not on {}.",
                self.name,
                self[0].described()
            )
        };
        Ok(instance)
    }

    /// An array of the function's library. NumPy makes one of a number or a list, and PyTorch does not.
    pub fn array(&self, py: &mut Interpreter, which: impl Which) -> Result<Array> {
        self.about(which.position(self), py.array_for(self.library, &self[which]))
    }

    /// [`Arguments::array`], read.
    pub fn tensor(&self, py: &mut Interpreter, which: impl Which) -> Result<ValueId> {
        let array = self.array(py, which)?;
        py.read(&array)
    }

    /// The arrays in a list or a tuple.
    pub fn arrays(&self, py: &mut Interpreter, which: impl Which) -> Result<Vec<Array>> {
        let value = &self[which];
        if !value.is_sequence() && (self.library == Library::PyTorch || value.as_array().is_none()) {
            let noun = self.library.noun();
            raise!(TypeError, "{} takes a list of {noun}s, as in {0}([a, b]), not {}.", self.name, value.described());
        }
        py.items(value)?.iter().map(|item| py.array_for(self.library, item)).collect()
    }

    pub fn int(&self, py: &mut Interpreter, which: impl Which) -> Result<i64> {
        self.about(which.position(self), py.int(&self[which]))
    }

    pub fn optional_int(&self, py: &mut Interpreter, which: impl Which) -> Result<Option<i64>> {
        self[which].given().map(|_| self.int(py, which)).transpose()
    }

    /// An integer that is not negative.
    pub fn size(&self, py: &mut Interpreter, which: impl Which) -> Result<usize> {
        let number = self.int(py, which)?;
        self.about(which.position(self), size(number))
    }

    pub fn float(&self, py: &mut Interpreter, which: impl Which) -> Result<f64> {
        self.about(which.position(self), py.float(&self[which]))
    }

    pub fn flag(&self, py: &mut Interpreter, which: impl Which) -> Result<bool> {
        py.truth(&self[which])
    }

    pub fn text(&self, which: impl Which) -> Result<&str> {
        let value = &self[which];
        let wrong = || Error::new("TypeError", format!("A string is needed, not {}.", value.described()));
        self.about(which.position(self), value.as_str().ok_or_else(wrong))
    }

    /// One of these strings.
    pub fn choice(&self, which: impl Which, choices: &[&'static str]) -> Result<&'static str> {
        let text = self.text(which)?;
        let Some(choice) = choices.iter().find(|&&choice| choice == text) else {
            let known = listed(choices.iter().map(|choice| format!("'{choice}'")), "or");
            refuse!(
                "stepfold reads {known} as the {} of {}, not '{text:.40}'.",
                self.label(which.position(self)),
                self.name
            )
        };
        Ok(choice)
    }

    /// One integer or several. `f(2, 3)` and `f((2, 3))` are the same to `*rest`.
    pub fn ints(&self, py: &mut Interpreter, which: impl Which) -> Result<Vec<i64>> {
        let value = match &self[which] {
            Value::Tuple(tuple) if tuple.items.len() == 1 => &tuple.items[0],
            value => value,
        };
        self.about(which.position(self), py.ints(value))
    }

    /// [`Arguments::ints`], none of which is negative.
    pub fn shape(&self, py: &mut Interpreter, which: impl Which) -> Result<Vec<usize>> {
        let sizes: Result<Vec<usize>> = self.ints(py, which)?.into_iter().map(size).collect();
        let shape = self.about(which.position(self), sizes)?;
        stepfold_tensor::shape::checked_len(DType::Bool, &shape)?;
        Ok(shape)
    }

    /// An axis of a tensor of this rank, which may count from the end.
    pub fn axis(&self, py: &mut Interpreter, which: impl Which, rank: usize) -> Result<usize> {
        axis(self.library, self.int(py, which)?, rank)
    }

    /// Distinct axes, in the order given. `None` is all of them.
    pub fn axes(&self, py: &mut Interpreter, which: impl Which, rank: usize) -> Result<Vec<usize>> {
        if self[which].is_none() {
            return Ok((0..rank).collect());
        }
        axes(self.library, &self.ints(py, which)?, rank)
    }

    pub fn dtype(&self, which: impl Which) -> Result<Option<DType>> {
        self[which].given().map(|value| crate::array::dtype_of(self.library, value)).transpose()
    }
}

fn size(number: i64) -> Result<usize> {
    if number < 0 {
        raise!(ValueError, "A size cannot be negative, and this is {number}.");
    }
    usize::try_from(number).or_else(|_| refuse!("The size {number} is too large. Use smaller sizes."))
}

pub fn axis(library: Library, number: i64, rank: usize) -> Result<usize> {
    let count = rank as i64;
    if (-count..count).contains(&number) {
        return Ok(number.rem_euclid(count) as usize);
    }
    let word = library.axis_word();
    let noun = library.noun();
    match rank {
        0 => raise!(AxisError, "There is no {word} {number}: the {noun} is a single number, with no axes."),
        1 => raise!(AxisError, "There is no {word} {number}: the {noun} has 1 axis, which is 0 or -1."),
        _ => raise!(
            AxisError,
            "There is no {word} {number}: the {noun} has {rank} axes, numbered 0 to {}, or -{rank} to -1 from the end.",
            rank - 1
        ),
    }
}

pub fn axes(library: Library, numbers: &[i64], rank: usize) -> Result<Vec<usize>> {
    if rank > MAX_RANK {
        refuse!("The {} would have {rank} axes, and the limit is {MAX_RANK}.", library.noun());
    }
    let mut found = Vec::new();
    for &number in numbers {
        let next = axis(library, number, rank)?;
        if found.contains(&next) {
            raise!(ValueError, "The {} {next} is named twice.", library.axis_word());
        }
        found.push(next);
    }
    Ok(found)
}
