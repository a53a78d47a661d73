//! What an op is to a program: how its results come about, how many operands it takes, and what else it does.

use std::ops::Deref;

use super::{Attrs, Class, OpDef, OpResult, Operand, Signature};
use stepfold_base::diagnostic::{Diagnostic, counted};
use stepfold_tensor::TensorType;

#[derive(Clone, Copy)]
pub enum Meaning {
    /// It has a form in Reduce. Its `inputs` and `dtypes` check its operands, and its `plan` gives its steps.
    Stepped,
    /// Its `lower` writes it as primitives. Unless it is pointwise, its `types` sees only operands of known rank.
    Lowered,
    /// Other ops in a row, which give both the types and the values.
    Recipe(fn(&Site) -> OpResult<Vec<Operand>>),
    /// Its one result is its attribute `value`.
    Constant,
    Control(Control),
}

/// An op that the executor runs itself. Its bodies are its regions, or else the functions that its attributes name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Control {
    Call,
    /// The bodies are the condition and one round.
    While,
    /// The first operand picks the first body or the second.
    If,
    /// The first operand numbers the body. One out of range picks the last.
    Case,
    /// The body runs on each slice of the inputs along an axis, and carries values from one slice to the next.
    Scan,
    /// The body gets the number of the round and a condition before the carried values, and gives the next condition.
    Loop,
    Tuple,
    TupleElement,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EffectKind {
    /// It ends the run unless its first operand passes a test.
    Check,
    /// It gives an input of the program, if one is fed.
    OptionalInput,
    /// It tells a compiler something, and has no result.
    Hint,
}

/// How many of something an op takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arity {
    pub least: usize,
    /// `usize::MAX` when there is no limit.
    pub most: usize,
}

impl Arity {
    pub const fn exactly(count: usize) -> Arity {
        Arity { least: count, most: count }
    }

    pub const fn at_least(least: usize) -> Arity {
        Arity { least, most: usize::MAX }
    }

    pub fn admits(self, count: usize) -> bool {
        (self.least..=self.most).contains(&count)
    }

    fn in_words(self, noun: &str) -> String {
        match self.most {
            usize::MAX => format!("at least {}", counted(self.least, noun)),
            most if most == self.least => counted(most, noun),
            most => format!("{} to {}", self.least, counted(most, noun)),
        }
    }
}

/// The short form in which the rows of a dialect's table are written.
impl OpDef {
    /// An op that only programs have. Its name begins with its dialect, as in `stablehlo.add`.
    pub const fn new(name: &'static str, operands: usize, doc: &'static str, meaning: Meaning) -> OpDef {
        OpDef { name, doc, meaning, class: Class::Structure, arity: Some(Arity::exactly(operands)), ..OpDef::BASE }
    }

    pub const fn class(self, class: Class) -> OpDef {
        OpDef { class, ..self }
    }

    pub const fn commuting(self) -> OpDef {
        OpDef { commutative: true, ..self }
    }

    pub const fn saturating(self) -> OpDef {
        OpDef { saturates: true, ..self }
    }

    pub const fn dividing(self) -> OpDef {
        OpDef { divides: true, ..self }
    }

    pub const fn effect(self, kind: EffectKind) -> OpDef {
        OpDef { effect: Some(kind), ..self }
    }

    /// Lets the op take more operands than it was made with.
    pub const fn variadic(self) -> OpDef {
        OpDef { arity: Some(Arity::at_least(self.arity.expect("the op counts its operands").least)), ..self }
    }

    pub const fn regions(self, count: usize) -> OpDef {
        OpDef { regions: Arity::exactly(count), ..self }
    }

    pub const fn attrs(self, attrs: &'static [super::AttrDef]) -> OpDef {
        OpDef { attrs, ..self }
    }
}

impl OpDef {
    /// Empty for an op of Reduce, under the name that it has there.
    pub fn dialect(&self) -> &'static str {
        self.name.rsplit_once('.').map_or("", |(dialect, _)| dialect)
    }

    /// The name without its dialect.
    pub fn short_name(&self) -> &'static str {
        self.name.rsplit_once('.').map_or(self.name, |(_, name)| name)
    }

    pub fn is_stepped(&self) -> bool {
        matches!(self.meaning, Meaning::Stepped)
    }

    pub fn control(&self) -> Option<Control> {
        if let Meaning::Control(control) = self.meaning { Some(control) } else { None }
    }

    pub fn operands(&self) -> Arity {
        self.arity.unwrap_or_else(|| match self.inputs.iter().any(|input| input.is_list) {
            true => Arity::at_least(self.inputs.len()),
            false => Arity::exactly(self.inputs.len()),
        })
    }

    pub fn check_counts(&self, operands: usize, regions: usize) -> Result<(), Diagnostic> {
        let (wanted, given) = if !self.operands().admits(operands) {
            let names = self.inputs.iter().map(|input| input.name).collect::<Vec<_>>().join(", ");
            let names = if self.is_stepped() { format!(" ({names})") } else { String::new() };
            (self.operands().in_words("operand") + &names, operands)
        } else if !self.regions.admits(regions) {
            (self.regions.in_words("region"), regions)
        } else {
            return Ok(());
        };
        Err(Diagnostic::new(format!("{} takes {wanted}, but has {given}.", self.name)))
    }
}

/// Applies the ops that a recipe names.
pub trait Expander {
    fn apply(
        &self,
        name: &str,
        operands: &[Operand],
        attrs: &Attrs,
        declared: &[Option<TensorType>],
    ) -> OpResult<Vec<Operand>>;
}

/// One use of a recipe, with what is known of its operands.
pub struct Site<'a> {
    pub signature: Signature<'a>,
    /// Whether all operands have values and the results are to be computed.
    pub is_running: bool,
    pub expander: &'a dyn Expander,
}

impl<'a> Deref for Site<'a> {
    type Target = Signature<'a>;

    fn deref(&self) -> &Signature<'a> {
        &self.signature
    }
}

impl Site<'_> {
    /// One step of a recipe.
    pub fn apply_all(
        &self,
        name: &str,
        operands: &[Operand],
        attrs: &Attrs,
        declared: &[Option<TensorType>],
    ) -> OpResult<Vec<Operand>> {
        self.expander.apply(name, operands, attrs, declared)
    }

    /// [`Site::apply_all`] for an op with one result.
    pub fn apply_with(&self, name: &str, operands: &[&Operand], attrs: Attrs) -> OpResult<Operand> {
        let operands: Vec<Operand> = operands.iter().copied().cloned().collect();
        self.apply_all(name, &operands, &attrs, &[])?.into_iter().next().ok_or_else(|| self.fault("has no result"))
    }

    pub fn apply(&self, name: &str, operands: &[&Operand]) -> OpResult<Operand> {
        self.apply_with(name, operands, Attrs::new())
    }
}
