//! Rewrite rules: their syntax, one matcher for every language, and runs that can be stepped.

mod context;
mod edit;
mod language;
mod matcher;
pub mod operators;
mod rewriter;
mod rule;
mod sets;
mod shadow;
mod sweep;
mod syntax;
mod tensor;
#[cfg(test)]
mod tests;
mod tidy;
mod value;
mod why_not;
mod work;

pub use context::{Context, Helper};
use edit::Edit;
pub use edit::Editor;
pub use language::{AuxReader, Grammar, Notation, Numeral, OpFacts, Place, RuleLanguage};
pub use matcher::Site;
pub use rewriter::{Note, Rewriter, RuleId, Step, Stop};
pub use rule::{Apply, Assumption, BLOCK, Expr, ExprKind, Part, ROOT, Region, Rule, RuleSet, Slot, Term};
pub use sets::{BUILT_IN, BuiltIn, built_in_for};
pub use shadow::shadowed;
pub use syntax::{best_fit, parse, starts_with_arithmetic, starts_with_dialect};
pub use tensor::{add_constant, attribute, to_attr};
pub use value::{Fault, FloatType, IntType, Value};
pub use why_not::Miss;
