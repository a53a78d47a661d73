//! What a dump leaves unsaid: its target, its parameters' names, the order of its values, and what its named types stand for.

use std::collections::{BTreeMap, BTreeSet};

use super::cursor::{Cursor, expected};
use super::lines::{Dump, Line, numbered};
use crate::ssa::meaning::MachineType;
use crate::ssa::{GoType, Target, TypeNames, argument_name, parameter_names, parameter_of, split_list, value_numbers};
use stepfold_base::diagnostic::{Diagnostic, listed};
use stepfold_base::limits::MAX_GO_PARAMETERS;
use stepfold_base::scanner::{LINE_ENDS, Token};
use stepfold_ir::{Function, Graph, Name, NodeId, Type};

/// The function's attribute that lists the types whose meaning was guessed.
pub const GUESSED_TYPES: &str = "guessed_types";

/// From a `// target: AMD64` line among the comments that open the text.
pub fn declared_target(text: &str) -> Result<Option<Target>, Diagnostic> {
    let mut rest = text.trim_start();
    while rest.starts_with("//") {
        let start = text.len() - rest.len();
        let end = start + rest.find(LINE_ENDS).unwrap_or(rest.len());
        rest = text[end..].trim_start();
        let mut comment = Cursor::starting_at(&text[..end], start + "//".len());
        if comment.eat("target:") {
            let unknown = expected(comment, &listed(Target::ALL, "or"));
            return Target::from_name(comment.word().text).map(Some).ok_or(unknown);
        }
    }
    Ok(None)
}

/// The target that knows the most of these ops and block kinds. A tie matters only if it changes their meaning.
pub fn target<'a>(names: impl Iterator<Item = Token<'a>>) -> Result<Target, Diagnostic> {
    let names: BTreeMap<&str, Token> = names.map(|name| (name.text, name)).collect();
    let known = |target: Target| {
        names.keys().filter(|name| target.op(name).is_some() || target.block_kind(name).is_some()).count()
    };
    let most = Target::ALL.into_iter().map(known).max().unwrap_or(0);
    let best: Vec<Target> = Target::ALL.into_iter().filter(|&target| known(target) == most).collect();
    let meaning = |target: Target, name| target.op(name).map(|op| (op.aux, op.meaning().map(|meaning| &meaning.steps)));
    let differs =
        |name: &&Token<'a>| best.iter().any(|&other| meaning(other, name.text) != meaning(best[0], name.text));
    match names.values().find(differs) {
        Some(name) => Err(name.error(format!(
            "{} differs between {}. Name the target on the first line, as in // target: {}.",
            name.text,
            listed(&best, "and"),
            best[0]
        ))),
        None => Ok(best[0]),
    }
}

/// The Go type that suits a kind of value.
pub fn type_of_kind(kind: MachineType) -> GoType {
    let name = match kind {
        MachineType::Low(bits) | MachineType::Signed(bits) => format!("int{bits}"),
        MachineType::Unsigned(bits) => format!("uint{bits}"),
        MachineType::Float(bits) => format!("float{bits}"),
        MachineType::Bool => "bool".to_owned(),
        MachineType::Flags => return GoType::Flags,
        MachineType::Mem => return GoType::Mem,
    };
    GoType::scalar(&name).unwrap_or(GoType::Void)
}

/// What each undeclared type name must be, to judge by the generic ops that make and use its values.
pub fn named_types(dump: &Dump<'_>, declared: &TypeNames) -> TypeNames {
    let types: BTreeMap<&str, &str> = dump.values().map(|line| (line.name.text, line.type_text())).collect();
    let mut evidence: BTreeMap<&str, (u8, GoType)> = BTreeMap::new();
    for line in dump.values() {
        let args = line.args.iter().map(|arg| types.get(arg.text).copied().unwrap_or(""));
        let args: Vec<&str> = args.collect();
        let places =
            [(None, line.type_text())].into_iter().chain(args.iter().enumerate().map(|(i, ty)| (Some(i), *ty)));
        let stored = line.annotations.aux.filter(|_| line.op.text == "Store").map(|aux| (Some(1), aux.text));
        for (place, name) in places.chain(stored) {
            if !name.is_empty()
                && !name.contains(',')
                && !GoType::parse(name, declared).is_known()
                && let Some(found) = clue(line, place, &args, declared)
                && evidence.get(name).is_none_or(|(weight, _)| *weight < found.0)
            {
                evidence.insert(name, found);
            }
        }
    }
    let scalars = evidence.into_iter().map(|(name, (_, ty))| (name.into(), ty));
    variable_types(dump, &types, declared).into_iter().chain(scalars).collect()
}

/// An array that stands in for each undeclared type that only variables on the stack have. Rules ask how large such
/// a type is, how it is aligned and whether it holds pointers, and the fields that the function touches hint at that.
fn variable_types(dump: &Dump<'_>, types: &BTreeMap<&str, &str>, declared: &TypeNames) -> TypeNames {
    let of_values: BTreeSet<&str> = types.values().copied().collect();
    let addressed = dump.values().filter(|line| line.op.text == "LocalAddr");
    let names = addressed.filter_map(|line| line.type_text().strip_prefix('*'));
    let unknown = names.filter(|name| !of_values.contains(name) && !GoType::parse(name, declared).is_known());
    let mut layouts: BTreeMap<&str, (u64, u64, bool)> = unknown.map(|name| (name, (16, 1, false))).collect();
    for line in dump.values() {
        let base = line.args.first().and_then(|arg| types.get(arg.text)?.strip_prefix('*'));
        let Some((size, alignment, pointers)) = base.and_then(|name| layouts.get_mut(name)) else { continue };
        let amount = line.annotations.aux_int.and_then(|piece| piece.text.parse::<u32>().ok()).map_or(0, u64::from);
        let field = match line.op.text {
            "OffPtr" => line.type_text().strip_prefix('*'),
            "Load" => Some(line.type_text()),
            "Store" => line.annotations.aux.map(|aux| aux.text),
            "Zero" | "Move" => None,
            _ => continue,
        };
        let field = field.map_or(GoType::Void, |text| GoType::parse(text, declared));
        *size = amount.saturating_add(field.size().unwrap_or(0)).max(*size);
        *alignment = field.alignment().unwrap_or(1).max(*alignment);
        *pointers |= field.has_pointers() == Some(true);
    }
    let array = |(size, alignment, pointers): (u64, u64, bool)| {
        let element =
            if pointers { GoType::UnsafePointer } else { type_of_kind(MachineType::Unsigned(8 * alignment as u32)) };
        GoType::Array(size.div_ceil(alignment), element.into())
    };
    layouts.into_iter().map(|(name, layout)| (name.into(), array(layout))).collect()
}

/// Puts the entry block first, and each block's values in the order that the compiler most likely holds them in.
pub fn restore_order(dump: &mut Dump<'_>) {
    let entry = dump.blocks.iter().position(|block| block.values.iter().any(|line| line.op.text == "InitMem"));
    if let Some(entry) = entry.filter(|&entry| dump.blocks[entry].preds.is_empty()) {
        dump.blocks[..=entry].rotate_right(1);
    }
    for block in &mut dump.blocks {
        let phis = block.values.iter().take_while(|line| line.op.text == "Phi").count();
        if could_be_in_number_order(&block.values[phis..]) {
            block.values[phis..].sort_by_key(|line| numbered(line.name.text, 'v'));
        }
    }
}

/// The compiler prints a block in rounds, each time those values whose arguments it has printed. This tells whether
/// values held in the order of their numbers, which is mostly the order of their making, would come out like these.
fn could_be_in_number_order(lines: &[Line<'_>]) -> bool {
    let mut rounds: BTreeMap<Option<u32>, usize> = BTreeMap::new();
    let places = lines.iter().map(|line| {
        let number = numbered(line.name.text, 'v');
        let args = line.args.iter().map(|arg| numbered(arg.text, 'v'));
        let round = args.filter_map(|arg| Some(rounds.get(&arg)? + usize::from(arg > number))).max().unwrap_or(0);
        rounds.insert(number, round);
        (round, number)
    });
    places.is_sorted()
}

/// What one value says of the type of its argument at `place`, or of its own, and how much weight that has.
fn clue(line: &Line<'_>, place: Option<usize>, args: &[&str], declared: &TypeNames) -> Option<(u8, GoType)> {
    let known = |text: &str| Some(GoType::parse(text, declared).underlying().clone()).filter(GoType::is_known);
    match (line.op.text, place) {
        ("ConstNil", None) | ("IsNonNil" | "EqPtr" | "NeqPtr" | "NilCheck" | "Load" | "OffPtr", Some(0)) => {
            Some((2, GoType::UnsafePointer))
        }
        ("Phi" | "Copy" | "CondSelect", None) => Some((1, args.iter().take(2).find_map(|arg| known(arg))?)),
        ("Phi" | "Copy", Some(_)) | ("CondSelect", Some(0 | 1)) => Some((1, known(line.type_text())?)),
        ("MakeResult", Some(index)) if index < MAX_GO_PARAMETERS => {
            Some((2, known(split_list(line.type_text(), b',').get(index)?)?))
        }
        ("Store", Some(1)) => Some((1, known(args.get(1)?).or_else(|| known(line.annotations.aux?.text))?)),
        (op, Some(1)) if op.starts_with("Rotate") => None,
        (op, _) => {
            let meaning = Target::Generic.op(op)?.meaning()?;
            let kind = match (place, &meaning.results[..]) {
                (None, [(kind, _)]) => *kind,
                (None, _) => return None,
                (Some(index), _) => *meaning.arguments.get(index)?,
            };
            let tells_sign = place.is_some()
                && ["Less", "Leq", "Div", "Mod", "Rsh", "SignExt", "ZeroExt"].iter().any(|stem| op.starts_with(stem));
            let tells_width = kind == MachineType::Bool || op.contains(|c: char| c.is_ascii_digit());
            tells_width.then(|| (2 + u8::from(tells_sign), type_of_kind(kind)))
        }
    }
}

/// The signature of a dump with no header, from its argument values and what it returns.
pub fn signature(graph: &Graph, function: &mut Function) -> Vec<Name> {
    let nodes = || (0..graph.node_count() as u32).map(|id| &graph[NodeId(id)]);
    let mut arguments: Vec<_> = nodes().filter(|node| argument_name(node).is_some()).collect();
    arguments.sort_by_key(|node| (node.op.clone(), node.aux_int, node.name.as_deref().and_then(|n| numbered(n, 'v'))));
    let mut seen = BTreeSet::new();
    arguments.retain(|node| seen.insert(argument_name(node)));
    function.params = arguments.iter().map(|node| node.ty.clone()).collect();
    if let Some(Type::Tuple(parts)) = nodes().find(|node| node.is("MakeResult")).map(|node| &node.ty) {
        function.results = parts.split_last().map_or(Vec::new(), |(_, results)| results.to_vec());
    }
    arguments.iter().filter_map(|node| argument_name(node)).map(Name::from).collect()
}

/// Fills in the names that the header lacks from the argument values.
pub fn complete_names(graph: &Graph, function: &Function) -> Vec<Name> {
    let (mut names, numbers) = (parameter_names(function), value_numbers(graph));
    let mut on_stack = Vec::new();
    for id in 0..graph.node_count() {
        let node = &graph[NodeId(id as u32)];
        let Some(name) = argument_name(node) else { continue };
        match parameter_of(function, &names, node) {
            Some(index) if names[index].is_empty() => names[index] = name.into(),
            None if node.is("Arg") => on_stack.push((numbers[id], name, &node.ty)),
            _ => {}
        }
    }
    on_stack.sort_by_key(|&(number, ..)| number);
    let mut seen: BTreeSet<Name> = names.iter().cloned().collect();
    on_stack.retain(|&(_, name, _)| seen.insert(name.into()));
    let free: Vec<usize> = (0..names.len()).filter(|&index| names[index].is_empty()).collect();
    // The compiler numbers memory, SP, SB and an address for each parameter and result, and then the parameters.
    let first = 4 + (function.params.len() + function.results.len()) as u64;
    for (rank, &(number, name, ty)) in on_stack.iter().enumerate() {
        let suits = |index: &usize| names.get(*index).is_some_and(|n| n.is_empty()) && function.params[*index] == *ty;
        let by_rank = free.get(rank).copied().filter(|_| free.len() == on_stack.len());
        let by_number = number.checked_sub(first).and_then(|index| usize::try_from(index).ok());
        let only = || Some(free.iter().copied().filter(suits).take(2).collect::<Vec<_>>()).filter(|all| all.len() == 1);
        if let Some(index) = by_rank.filter(suits).or(by_number.filter(suits)).or_else(|| Some(only()?[0])) {
            names[index] = name.into();
        }
    }
    names
}
