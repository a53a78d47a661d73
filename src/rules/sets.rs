//! The built-in rule sets, which `static/rules/sets.txt` lists.

use std::sync::LazyLock;

use super::{RuleLanguage, RuleSet, parse};
use stepfold_ir::Tensors;

#[derive(Debug)]
pub struct BuiltIn {
    pub name: &'static str,
    /// One sentence.
    pub summary: &'static str,
    pub language: &'static dyn RuleLanguage,
    pub text: &'static str,
}

impl BuiltIn {
    /// A test holds every built-in set to parsing without a problem.
    pub fn rules(&self) -> RuleSet {
        parse(self.name, self.text, self.language).0
    }
}

/// The name, the language, the summary and the text of each set.
static ROWS: &[[&str; 4]] = include!(concat!(env!("OUT_DIR"), "/sets.rs"));

/// The sets for tensor programs.
pub static BUILT_IN: LazyLock<Vec<BuiltIn>> = LazyLock::new(|| built_in_for(&[&Tensors]));

/// The built-in sets that are written for one of these languages.
pub fn built_in_for(languages: &[&'static dyn RuleLanguage]) -> Vec<BuiltIn> {
    let set = |&[name, language, summary, text]: &[&'static str; 4]| {
        let language = *languages.iter().find(|known| known.name().eq_ignore_ascii_case(language))?;
        Some(BuiltIn { name, summary, language, text })
    };
    ROWS.iter().filter_map(set).collect()
}
