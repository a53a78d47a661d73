//! What the rule parser and the one matcher ask of a language.

use std::fmt;

use super::{Context, Fault, Helper, Rule, Site, Value};
use stepfold_base::diagnostic::Diagnostic;
use stepfold_ir::{Custom, Language, Name};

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
