//! A lesson in several libraries: `libraries` in its header, and `in NumPy` after the name of a field or a block.

use stepfold_base::diagnostic::{Diagnostic, listed};
use stepfold_protocol::reduce::Library;

use super::fields::Field;

/// The libraries that a lesson is written for, and the one that it is being read in.
#[derive(Debug, Default)]
pub struct Choice {
    pub offered: Vec<Library>,
    pub chosen: Option<Library>,
}

pub fn named(name: &str) -> Option<Library> {
    Library::ALL.into_iter().find(|library| library.name().eq_ignore_ascii_case(name.trim()))
}

/// Reads `NumPy, PyTorch`, or the same with `and`.
pub fn list(text: &str) -> Result<Vec<Library>, String> {
    let names = text.split([',', ' ']).filter(|name| !["", "and"].contains(name));
    let libraries = names.map(named).collect::<Option<Vec<_>>>().filter(|libraries| !libraries.is_empty());
    libraries.ok_or_else(|| format!("The libraries are {}.", listed(Library::ALL.map(Library::name), "and")))
}

impl Choice {
    /// A name without its `in …`, and whether that holds the chosen library. It is `None` if there is no `in`.
    pub fn split<'a>(&self, name: &'a str) -> Result<(&'a str, Option<bool>), String> {
        let Some((name, libraries)) = name.split_once(" in ") else { return Ok((name, None)) };
        let libraries = list(libraries)?;
        match libraries.iter().find(|library| !self.offered.contains(library)) {
            Some(other) => Err(format!("Add {} to a line for libraries in the header.", other.name())),
            None => Ok((name.trim_end(), Some(self.chosen.is_some_and(|chosen| libraries.contains(&chosen))))),
        }
    }

    /// The fields that apply. One for the chosen library replaces the plain one of its name, unless such fields repeat.
    pub fn select(&self, fields: Vec<Field>, problems: &mut Vec<Diagnostic>) -> Vec<Field> {
        let mut kept: Vec<(Field, bool)> = Vec::new();
        let mut is_trap_kept = true;
        for mut field in fields {
            let (name, applies) = self.split(&field.name).unwrap_or_else(|message| {
                problems.push(field.problem(message));
                ("", Some(false))
            });
            if name == "trap" {
                is_trap_kept = applies != Some(false);
            }
            if applies != Some(false) && (name != "hint" || is_trap_kept) {
                field.name = name.to_owned();
                kept.push((field, applies.is_some()));
            }
        }
        let own = Vec::from_iter(kept.iter().filter(|(_, is_own)| *is_own).map(|(field, _)| field.name.clone()));
        kept.retain(|(field, is_own)| *is_own || field.may_repeat() || !own.contains(&field.name));
        kept.into_iter().map(|(field, _)| field).collect()
    }
}
