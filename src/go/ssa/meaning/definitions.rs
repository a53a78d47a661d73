//! Reads the `.def` files, a target at a time and on first use.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::OnceLock;

use super::Meaning;
use super::formula::{self, Abbreviations};
use crate::ssa::{BlockKind, Op, Target};

const COMMON: &str = include_str!("common.def");
const FILES: [&str; Target::ALL.len()] = [
    include_str!("generic.def"),
    include_str!("wasm.def"),
    include_str!("riscv64.def"),
    include_str!("loong64.def"),
    include_str!("s390x.def"),
    include_str!("amd64.def"),
    include_str!("arm64.def"),
];

pub struct Definition {
    target: Target,
    arity: usize,
    /// What follows the name on its line: `kinds = formula // help`.
    text: String,
    meaning: OnceLock<Option<Meaning>>,
}

impl Definition {
    pub fn help(&self) -> &str {
        self.text.split_once("// ").map_or("", |(_, help)| help)
    }

    pub fn meaning(&self) -> Option<&Meaning> {
        self.meaning.get_or_init(|| self.compile()?.ok()).as_ref()
    }

    fn compile(&self) -> Option<Result<Meaning, String>> {
        let (kinds, formula) = self.text.split("// ").next()?.split_once("= ")?;
        Some(formula::compile(kinds.trim(), formula, self.arity, &file(self.target).abbreviations))
    }
}

#[derive(Default)]
struct File {
    abbreviations: Abbreviations,
    ops: BTreeMap<&'static str, Definition>,
    blocks: BTreeMap<&'static str, Definition>,
}

/// Each axis's entries, and each entry's fields.
type Axes = BTreeMap<&'static str, Vec<Vec<String>>>;

pub fn of_op(op: &Op) -> Option<&'static Definition> {
    file(op.target).ops.get(op.name)
}

pub fn of_block(kind: &BlockKind) -> Option<&'static Definition> {
    file(kind.target).blocks.get(kind.name)
}

fn file(target: Target) -> &'static File {
    static READ: [OnceLock<File>; Target::ALL.len()] = [const { OnceLock::new() }; Target::ALL.len()];
    READ[target as usize].get_or_init(|| File::read(target))
}

impl File {
    fn read(target: Target) -> File {
        let ops: BTreeMap<_, _> = target.ops().iter().map(|op| (op.name, op.arity.unwrap_or(0))).collect();
        let blocks: BTreeMap<_, _> = target.block_kinds().iter().map(|kind| (kind.name, kind.controls)).collect();
        let (mut file, mut axes) = (File::default(), Axes::new());
        for line in FILES[target as usize].lines().chain(COMMON.lines()) {
            let Some((first, rest)) = line.split_once(' ') else { continue };
            match (first, rest.split_once(" = ")) {
                ("#", _) => {}
                ("axis", Some((name, entries))) => {
                    let field = |text: &str| if text == "." { String::new() } else { text.replace('_', " ") };
                    let entry = |text: &str| text.split(' ').map(field).collect();
                    axes.insert(name, entries.split("; ").map(entry).collect());
                }
                ("let", Some((head, body))) => {
                    let mut words = head.split(['(', ',', ' ', ')']).filter(|word| !word.is_empty());
                    file.abbreviations.insert(words.next().unwrap_or_default(), (words.collect(), body));
                }
                ("block", _) => define(target, rest, &axes, &blocks, &mut file.blocks),
                _ => define(target, line, &axes, &ops, &mut file.ops),
            }
        }
        file
    }
}

fn define(
    target: Target,
    line: &str,
    axes: &Axes,
    arities: &BTreeMap<&'static str, usize>,
    defined: &mut BTreeMap<&'static str, Definition>,
) {
    let Some((pattern, text)) = line.split_once(' ') else { return };
    let mut used: Vec<&str> = line.split('{').skip(1).filter_map(|rest| rest.split(['.', '}']).next()).collect();
    used.sort_unstable();
    used.dedup();
    for combination in 0..used.iter().map(|axis| axes[axis].len()).product() {
        let mut rest: usize = combination;
        let mut choose = |entries: &'_ Vec<Vec<String>>| {
            let index = rest % entries.len();
            rest /= entries.len();
            index
        };
        let chosen: Vec<(&str, &[String])> =
            used.iter().map(|&axis| (axis, &axes[axis][choose(&axes[axis])][..])).collect();
        let name = substitute(pattern, &chosen);
        let prefix = name.strip_suffix('*');
        let from = arities.range::<str, _>((Bound::Included(prefix.unwrap_or(&name)), Bound::Unbounded));
        for (&known, &arity) in from.take_while(|(known, _)| prefix.map_or(**known == name, |p| known.starts_with(p))) {
            let definition = || Definition { target, arity, text: substitute(text, &chosen), meaning: OnceLock::new() };
            defined.entry(known).or_insert_with(definition);
        }
    }
}

fn substitute(template: &str, chosen: &[(&str, &[String])]) -> String {
    let mut text = String::new();
    for (index, part) in template.split(['{', '}']).enumerate() {
        let (axis, field) = part.split_once('.').unwrap_or((part, "0"));
        match chosen.iter().find(|(name, _)| index % 2 == 1 && *name == axis) {
            Some((_, fields)) => text += &fields[field.parse().unwrap_or(0)],
            None => text += part,
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_formula_compiles() {
        let mut failures = Vec::new();
        for target in Target::ALL {
            for (name, definition) in file(target).ops.iter().chain(&file(target).blocks) {
                failures
                    .extend(definition.compile().and_then(Result::err).map(|why| format!("{target} {name}: {why}")));
            }
        }
        assert_eq!(failures, [""; 0]);
    }

    #[test]
    fn every_machine_op_and_block_has_help() {
        let mut bare = Vec::new();
        for target in &Target::ALL[1..] {
            let ops = target.ops().iter().map(|op| (op.name, op.help()));
            let all = ops.chain(target.block_kinds().iter().map(|kind| (kind.name, kind.help())));
            bare.extend(all.filter(|(_, help)| help.is_none_or(str::is_empty)).map(|(name, _)| (target, name)));
        }
        assert_eq!(bare, []);
        assert_eq!(Target::Amd64.op("LEAL4").unwrap().help(), Some("x + 4 * y + c, in 32 bits"));
    }
}
