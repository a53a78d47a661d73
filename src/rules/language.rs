//! What the rule parser and the one matcher ask of a language.

use std::fmt;

use super::{Context, Fault, Helper, Rule, Site, Value};
use stepfold_base::diagnostic::Diagnostic;
use stepfold_ir::{Custom, Language, Name};
use stepfold_tensor::{DType, DTypes};

pub trait RuleLanguage: Language {
    fn grammar(&self) -> Grammar;

    /// Refuses a file whose name shows that its ops mean something else.
    fn check_file_name(&self, _name: &str) -> Result<(), Diagnostic> {
        Ok(())
    }

    /// The op that a rule names at this place. At the root, it may be the kind of a block's ending.
    fn op_facts(&self, name: &str, place: Place) -> Result<OpFacts, Diagnostic>;

    /// A function by its whole name, dots included.
    fn function(&self, name: &str) -> Option<&'static Helper>;

    /// A method or a field by its name without the dot. It gets its receiver first.
    fn member(&self, name: &str) -> Option<&'static Helper>;

    /// A name that no pattern binds.
    fn constant(&self, name: &str) -> Option<Value>;

    /// Whether the rules' own compiler may know a name that stepfold does not. A rule that uses one is then
    /// unsupported, and not wrong.
    fn may_be_predefined(&self, name: &str, is_called: bool) -> bool;

    /// To suggest in place of a misspelt one.
    fn function_names(&self) -> Vec<&'static str> {
        Vec::new()
    }

    /// Whether it is routine for a rule to find that the program does not tell enough, as with a shape that is not
    /// static. The rule then just does not apply, and nobody is warned.
    fn expects_unknowns(&self) -> bool;

    /// The ways in which its programs write arithmetic.
    fn notations(&self) -> &'static [&'static dyn Notation];

    /// Puts the result of a rule that has matched in the place of what it matched.
    fn build(&self, cx: &mut Context, rule: &Rule, site: Site) -> Result<(), Fault>;
}

/// The two forms of the rule syntax.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grammar {
    /// That of a compiler's own rule files: `[auxint]`, `{aux}`, rules on blocks, and struct literals.
    Ssa,
    /// With attributes in braces, bodies, lists and `:=`.
    Tensor,
}

/// Where an op stands in its rule.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    pub is_root: bool,
    pub in_pattern: bool,
}

pub struct OpFacts {
    /// As programs spell it.
    pub name: Name,
    /// In its first two operands.
    pub commutative: bool,
    /// The counts of operands that it allows, the usual one first. Empty if any will do.
    pub arities: Vec<usize>,
    pub aux: &'static dyn AuxReader,
    pub ends_block: bool,
}

/// How an op's auxint and aux look to a rule.
pub trait AuxReader: fmt::Debug + Sync {
    fn has_aux_int(&self) -> bool;
    fn has_aux(&self) -> bool;
    /// What `[c]` binds.
    fn read_aux_int(&self, raw: i64) -> Value;
    /// What `{s}` binds.
    fn read_aux(&self, aux: Option<&Custom>) -> Value;
}

/// The pieces of a rule in parentheses, for spelling out one that is written as arithmetic. A *count* is a constant
/// distance of a shift, which may have a type of its own.
pub trait Notation: Sync {
    /// The op for one of Python's operators or functions, with all that goes before its operands.
    fn op(&self, python: &str, operands: usize, dtype: DType, by_count: bool, in_pattern: bool) -> Option<String>;

    /// Matches a constant, and names it.
    fn constant_pattern(&self, name: &str, dtype: DType, is_count: bool) -> String;

    /// The number that such a constant holds.
    fn number_in(&self, name: &str) -> String;

    /// The condition that it holds this number, if the dtype has one like it.
    fn equals(&self, name: &str, number: &Numeral, dtype: DType) -> Option<String>;

    fn log2(&self, number: &str) -> String;

    /// Makes a constant to go with the value `model`. With none, it takes the type of the value `whole`.
    fn constant(&self, number: &str, model: Option<&str>, whole: &str, dtype: DType, is_count: bool) -> String;

    /// The condition that one value does not broadcast another, if it could.
    fn fits(&self, dropped: &str, kept: &str) -> Option<String>;

    /// The condition that a value has one of these dtypes, unless the ops say so already.
    fn has_dtype(&self, name: &str, dtypes: DTypes) -> Option<String>;
}

/// A number of a rule.
pub struct Numeral {
    pub text: String,
    pub value: f64,
}
