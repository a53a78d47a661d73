//! One row of a dialect's table.

use super::site::{Run, Site};
use super::{AttrSpec, Checked, Control};
use stepfold_base::diagnostic::{Diagnostic, counted};
use stepfold_ops::{Class, OpDef, Operand};
use stepfold_tensor::{DType, DTypes, Scalar, Tensor, TensorType};

#[derive(Clone, Copy)]
pub struct DialectOp {
    /// With its dialect, such as `stablehlo.add`.
    pub name: &'static str,
    /// One sentence.
    pub help: &'static str,
    /// `None` for constants, calls and control flow.
    pub class: Option<Class>,
    pub commutative: bool,
    /// As in [`OpDef`].
    pub saturates: bool,
    pub divides: bool,
    /// The tf op that takes the same operands, for an op that is that one under another name.
    pub twin: Option<&'static OpDef>,
    /// What it does besides computing its results. The effects of its bodies are not counted here.
    pub effect: Option<EffectKind>,
    pub operands: Arity,
    pub regions: Arity,
    pub attrs: &'static [AttrSpec],
    pub meaning: Meaning,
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

/// How an op's types and values come about.
#[derive(Clone, Copy)]
pub enum Meaning {
    Constant,
    Def(&'static OpDef),
    /// A function of one element from each operand. The operands have one type.
    Elementwise(Elementwise),
    /// `types` sees only operands of known rank, unless the op is pointwise, and `run` only those that `types` accepted.
    Kernel {
        types: fn(&Site) -> Checked<Vec<TensorType>>,
        run: fn(&mut Run) -> Checked<Vec<Tensor>>,
    },
    /// Other ops in a row, which give both the types and the values.
    Recipe(fn(&Site) -> Checked<Vec<Operand>>),
    Control(Control),
}

#[derive(Clone, Copy)]
pub struct Elementwise {
    pub dtypes: DTypes,
    pub result: fn(DType) -> DType,
    /// Takes the operands' dtype. Its result is then rounded or wrapped.
    pub apply: fn(&[Scalar], DType) -> Scalar,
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

impl DialectOp {
    pub(super) const fn new(name: &'static str, operands: usize, help: &'static str, meaning: Meaning) -> DialectOp {
        let (operands, regions) = (Arity::exactly(operands), Arity::exactly(0));
        DialectOp {
            name,
            help,
            class: None,
            commutative: false,
            saturates: false,
            divides: false,
            twin: None,
            effect: None,
            operands,
            regions,
            attrs: &[],
            meaning,
        }
    }

    pub(super) const fn class(self, class: Class) -> DialectOp {
        DialectOp { class: Some(class), ..self }
    }

    pub(super) const fn commutative(self) -> DialectOp {
        DialectOp { commutative: true, ..self }
    }

    pub(super) const fn saturating(self) -> DialectOp {
        DialectOp { saturates: true, ..self }
    }

    pub(super) const fn dividing(self) -> DialectOp {
        DialectOp { divides: true, ..self }
    }

    pub(super) const fn effect(self, kind: EffectKind) -> DialectOp {
        DialectOp { effect: Some(kind), ..self }
    }

    /// Lets the op take more operands than it was made with.
    pub(super) const fn variadic(self) -> DialectOp {
        DialectOp { operands: Arity::at_least(self.operands.least), ..self }
    }

    pub(super) const fn regions(self, count: usize) -> DialectOp {
        DialectOp { regions: Arity::exactly(count), ..self }
    }

    pub(super) const fn attrs(self, attrs: &'static [AttrSpec]) -> DialectOp {
        DialectOp { attrs, ..self }
    }

    pub fn dialect(&self) -> &'static str {
        self.name.split_once('.').map_or("", |(dialect, _)| dialect)
    }

    /// The name without its dialect.
    pub fn short_name(&self) -> &'static str {
        self.name.split_once('.').map_or(self.name, |(_, name)| name)
    }

    /// The definition that a tf op stands for.
    pub fn op_def(&self) -> Option<&'static OpDef> {
        if let Meaning::Def(def) = self.meaning { Some(def) } else { None }
    }

    pub fn control(&self) -> Option<Control> {
        if let Meaning::Control(control) = self.meaning { Some(control) } else { None }
    }

    pub fn check_counts(&self, operands: usize, regions: usize) -> Checked<()> {
        let inputs = self.op_def().map(|def| def.inputs.iter().map(|input| input.name).collect::<Vec<_>>().join(", "));
        let inputs = inputs.map(|names| format!(" ({names})")).unwrap_or_default();
        let (wanted, given) = if !self.operands.admits(operands) {
            (self.operands.in_words("operand") + &inputs, operands)
        } else if !self.regions.admits(regions) {
            (self.regions.in_words("region"), regions)
        } else {
            return Ok(());
        };
        Err(Diagnostic::new(format!("{} takes {wanted}, but has {given}.", self.name)))
    }
}

pub(super) type Results = Checked<Vec<Operand>>;

pub(super) const fn recipe(
    name: &'static str,
    operands: usize,
    class: Class,
    help: &'static str,
    steps: fn(&Site) -> Results,
) -> DialectOp {
    DialectOp::new(name, operands, help, Meaning::Recipe(steps)).class(class)
}
