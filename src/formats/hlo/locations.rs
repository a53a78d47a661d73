//! What an instruction's `metadata` says: its line of Python, and the scopes that it is in.

use std::collections::HashMap;

use super::parser::parse;
use super::syntax::{Cursor, Fields, Instruction, Module};
use stepfold_ir::Name;

/// Such as `model.py, line 12`, for each instruction that tells, by the byte at which it starts.
pub fn locations(text: &str) -> HashMap<usize, String> {
    let Ok(module) = parse(text) else { return HashMap::new() };
    let located = |instruction: &Instruction| {
        let (path, line) = source(&module, &instruction.metadata())?;
        let file = path.unquoted().rsplit(['/', '\\']).next()?;
        Some((instruction.span.range().start, format!("{file:.200}, line {:.20}", line.rest())))
    };
    module.computations.iter().flat_map(|computation| &computation.instructions).filter_map(located).collect()
}

/// Older versions of XLA write the file and the line in place, and newer ones in tables.
fn source<'t>(module: &Module<'t>, metadata: &Fields<'t>) -> Option<(Cursor<'t>, Cursor<'t>)> {
    let row = |table, of: &Fields<'t>, id| module.tables.get(&(table, of.get(id)?.rest())).copied();
    metadata.get("source_file").zip(metadata.get("source_line")).or_else(|| {
        let frame = row("StackFrames", metadata, "stack_frame_id")?.record().ok()?;
        let place = row("FileLocations", &frame, "file_location_id")?.record().ok()?;
        row("FileNames", &place, "file_name_id").zip(place.get("line"))
    })
}

impl<'t> Instruction<'t> {
    /// The scopes of its `op_name`, such as `jit(f)/dense/`, and then its own name.
    pub fn scope(&self) -> Option<Name> {
        let (scopes, _) = self.metadata().get("op_name")?.unquoted().split(';').next()?.rsplit_once('/')?;
        Some(format!("{scopes:.500}/{}", self.name.text).into())
    }

    /// It changes no value, so what cannot be read is passed over.
    fn metadata(&self) -> Fields<'t> {
        self.attrs.get("metadata").and_then(|metadata| metadata.record().ok()).unwrap_or_default()
    }
}
