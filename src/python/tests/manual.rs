//! Keeps the lists in `docs/python.md` true. Run with `UPDATE_DOCS=1` to write them.

use crate::builtin::{Builtin, Module};
use crate::builtins::{self, BUILTINS};
use crate::interpreter::MODULES;
use crate::value::Value;

const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/python.md");
const START: &str = "<!-- A test writes the rest of this page. -->\n";

fn item(page: &mut String, title: &str, names: impl Iterator<Item = String>) {
    let mut names: Vec<String> = names.filter(|name| !name.starts_with("__")).collect();
    names.sort_by_key(|name| (name.to_lowercase(), name.clone()));
    names.dedup();
    let mut line = format!("- **{title}**:");
    for name in &names {
        if line.len() + name.len() + 3 > 120 {
            page.push_str(&(std::mem::replace(&mut line, " ".to_owned()) + "\n"));
        }
        line.push_str(&format!(" `{name}`"));
    }
    page.extend((!names.is_empty()).then(|| line + "\n"));
}

fn names_of(builtin: &Builtin) -> impl Iterator<Item = String> + use<> {
    builtin.names().map(str::to_owned)
}

fn list_module(page: &mut String, module: &'static Module) {
    let functions = module.members().filter(|it| it.is_in_module()).flat_map(names_of);
    item(page, module.name, functions.chain(module.classes.iter().map(|class| class.name.to_owned())));
    if let Some(noun) = matches!(module.name, "numpy" | "torch").then(|| module.library.noun()) {
        let in_place = module.members().filter(|it| it.has_in_place).flat_map(names_of).map(|name| name + "_");
        let methods = module.members().filter(|it| it.is_on_object()).flat_map(names_of);
        item(page, &format!("{noun}s"), methods.chain(in_place));
    }
    module.modules.iter().for_each(|inner| list_module(page, inner));
}

#[test]
fn the_manual_lists_every_function() {
    let old = std::fs::read_to_string(PATH).unwrap();
    let mut page = format!("{}{START}\n", old.split_once(START).unwrap().0);
    MODULES.iter().chain([&&BUILTINS]).for_each(|module| list_module(&mut page, module));
    let set = Value::Set(Default::default());
    for (title, value) in
        [("strings", "".into()), ("lists", Value::list([])), ("dicts", Value::dict([])), ("sets", set)]
    {
        item(&mut page, title, builtins::methods_of(&value).iter().flat_map(names_of));
    }
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(PATH, &page).unwrap();
    } else {
        assert!(page == old, "docs/python.md is out of date. Run UPDATE_DOCS=1 cargo test -p stepfold-python manual");
    }
}
