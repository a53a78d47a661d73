//! Weights that a model keeps in files beside it.

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::schema;
use crate::content::Content;
use crate::protobuf::{self, Message};
use stepfold_base::diagnostic::{Diagnostic, counted, listed};

/// The paths, from the model's folder, of the files that hold its weights. None of them is absolute or has a `..`.
/// It is empty for a file that is no model, or that reading will refuse.
pub fn files_beside(bytes: &[u8]) -> Vec<String> {
    let model = super::is_onnx(bytes).then(|| protobuf::read_binary(bytes, &schema::MODEL).ok()).flatten();
    model.and_then(|model| paths(&model).ok()).into_iter().flatten().collect()
}

pub(super) fn is_external(tensor: &Message) -> bool {
    tensor.int("data_location") == 1
}

fn entry<'m>(tensor: &'m Message, key: &str) -> Option<Cow<'m, str>> {
    tensor
        .messages("external_data")
        .filter(|entry| entry.string("key") == key)
        .last()
        .map(|entry| entry.string("value"))
}

fn paths(model: &Message) -> Result<BTreeSet<String>, Diagnostic> {
    model.descendants().filter(|message| is_external(message)).map(path).collect()
}

/// With `/` between its parts, whichever system wrote it.
fn path(tensor: &Message) -> Result<String, Diagnostic> {
    let location = entry(tensor, "location").unwrap_or_default();
    let parts: Vec<&str> = location.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).collect();
    if parts.is_empty() || parts.contains(&"..") || location.starts_with(['/', '\\']) || location.contains(':') {
        return Err(Diagnostic::new(format!(
            "The model keeps {} in {location:?}, which is not inside its own folder. Save it again with its weights \
             beside it.",
            tensor.string("name")
        )));
    }
    Ok(parts.join("/"))
}

/// A browser tells a dropped file's name but not its folder.
fn file<'c>(content: &'c Content, path: &str) -> Option<&'c [u8]> {
    let named = |wanted: &str| content.beside.iter().find(|(name, _)| name == wanted).map(|(_, file)| &file[..]);
    named(path).or_else(|| named(path.rsplit_once('/')?.1))
}

pub(super) fn check_present(model: &Message, content: &Content) -> Result<(), Diagnostic> {
    const MOST_NAMED: usize = 5;
    let paths = paths(model)?;
    let is_given = |path: &String| content.beside.iter().any(|(name, _)| name == path);
    let file_name = |path: &String| path.rsplit('/').next().unwrap_or_default().to_owned();
    let mut taken: BTreeSet<String> = paths.iter().filter(|path| is_given(path)).cloned().collect();
    // One dropped file cannot stand for two of one name in different folders.
    let is_missing =
        |path: &String| !is_given(path) && (file(content, path).is_none() || !taken.insert(file_name(path)));
    let mut missing: Vec<String> = paths.into_iter().filter(is_missing).collect();
    let files = match missing.len() {
        0 => return Ok(()),
        1 => "that file",
        _ => "those files",
    };
    if missing.len() > MOST_NAMED {
        let others = missing.split_off(MOST_NAMED);
        missing.push(counted(others.len(), "other file"));
    }
    let missing = listed(missing, "and");
    Err(Diagnostic::new(format!("The model keeps its weights in {missing}. Give {files} together with the model.")))
}

/// The bytes of a tensor that needs `size` of them.
pub(super) fn part<'c>(tensor: &Message, content: &'c Content, size: u64) -> Result<&'c [u8], Diagnostic> {
    let path = path(tensor)?;
    let file = file(content, &path).unwrap_or_default();
    let number = |key: &str, otherwise: u64| match entry(tensor, key) {
        Some(text) => {
            text.parse().map_err(|_| Diagnostic::new(format!("Its {key} in {path} is {text:?}, not a number.")))
        }
        None => Ok(otherwise),
    };
    let start = number("offset", 0)?;
    let end = start.saturating_add(number("length", size)?);
    if end > file.len() as u64 {
        return Err(Diagnostic::new(format!(
            "It ends at byte {end} of {path}, which has only {}. That file is cut short, or belongs to another model.",
            file.len()
        )));
    }
    Ok(&file[start as usize..end as usize])
}
