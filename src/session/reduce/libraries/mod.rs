//! NumPy's and PyTorch's ops in Reduce. Each is a line of Python, which the interpreter of Trace runs.

mod compare;
mod run;
mod staged;
mod table;
#[cfg(test)]
mod tests;
mod translate;

pub(super) use run::call_text;
pub(crate) use run::{Runner, WITHOUT_PYTHON, run};

use stepfold_base::diagnostic::{Diagnostic, did_you_mean};
use stepfold_ops::OpDef;
use stepfold_protocol::reduce::Library;
use table::{SPELLINGS, Spelling};

/// The forms of NumPy's and PyTorch's ops.
pub(super) fn definitions() -> impl Iterator<Item = &'static OpDef> {
    let is_first = |spelling: &&Spelling| spelling_of(spelling.name).is_some_and(|first| first.group == spelling.group);
    SPELLINGS.iter().filter(is_first).filter_map(|spelling| spelling.definition.as_ref())
}

/// An op of any library.
pub(super) fn lookup(name: &str) -> Result<&'static OpDef, Diagnostic> {
    if Library::of_op(name) == Library::TensorFlow {
        return stepfold_ops::lookup(name);
    }
    spelling_of(name).and_then(|spelling| spelling.definition.as_ref()).ok_or_else(|| {
        let hint = did_you_mean(name, definitions().map(|op| op.name));
        Diagnostic::new(format!("Reduce has no op named {name:?}.{hint} Trace runs many more."))
    })
}

/// What the other libraries call an op.
pub(super) fn counterparts(name: &str) -> Vec<String> {
    let others = Library::ALL.into_iter().filter(|&library| library != Library::of_op(name));
    others.filter_map(|library| Some(counterpart(name, library)?.1.name.to_owned())).collect()
}

/// The default of an argument of one of NumPy's or PyTorch's ops, as Python writes it.
pub(super) fn default_of(op: &str, argument: &str) -> Option<&'static str> {
    spelling_of(op)?.parameters.iter().find(|parameter| parameter.name == argument && !parameter.is_fixed)?.default
}

fn spelling_of(name: &str) -> Option<&'static Spelling> {
    SPELLINGS.iter().find(|spelling| spelling.name == name)
}

/// The op's own spelling and that of `library`, from the first group that has both.
fn counterpart(name: &str, library: Library) -> Option<(&'static Spelling, &'static Spelling)> {
    SPELLINGS.iter().filter(|own| own.name == name).find_map(|own| {
        let is_wanted = |other: &&Spelling| other.group == own.group && Library::of_op(other.name) == library;
        Some((own, SPELLINGS.iter().find(is_wanted)?))
    })
}
