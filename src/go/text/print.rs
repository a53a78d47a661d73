//! A function as a dump that reads back, and its results as S-expressions.

use std::collections::BTreeSet;

use super::guess::GUESSED_TYPES;
use crate::ssa::{
    Aux, AuxKind, GoType, Target, argument_name, live_values, parameter_names, reachable_blocks, returned_values,
    schedule, value_numbers,
};
use stepfold_base::diagnostic::{Diagnostic, Span};
use stepfold_base::limits::MAX_TERM_BYTES;
use stepfold_formats::program::Printed;
use stepfold_ir::{Block, BlockId, Custom, Function, Graph, Name, Node, NodeId, Type};
use stepfold_ops::Attr;

/// Like the compiler, it leaves out what is dead.
pub fn print(graph: &Graph) -> Printed {
    let (target, mut spans) = (Target::of(graph), Vec::new());
    let mut text = if target == Target::Generic { String::new() } else { format!("// target: {target}\n") };
    let Some(function) = graph.functions.get(graph.entry) else { return Printed { text, spans } };
    let (live, reached, numbers) = (live_values(graph), reachable_blocks(graph), value_numbers(graph));
    text += &type_declarations(graph, function);
    text += &header(graph, function);
    for &block in function.blocks.iter().filter(|block| reached[block.0 as usize]) {
        text += &format!("  {}:{}\n", graph.block_name(block), edges(graph, " <-", &graph[block].preds));
        for id in schedule(graph, block).into_iter().filter(|id| live[id.0 as usize]) {
            text += &match graph[id].line {
                0 => "    (?) ".to_owned(),
                line => format!("    ({line}) "),
            };
            let start = text.len();
            text += &value_text(graph, &numbers, id);
            spans.push((id, Span::new(start, text.len())));
            text.push('\n');
        }
        text += &format!("    {}\n", ending_text(graph, &numbers, block));
    }
    Printed { text, spans }
}

/// `If v5 -> b2 b3`.
pub fn ending_text(graph: &Graph, numbers: &[u64], block: BlockId) -> String {
    let (target, end) = (Target::of(graph), &graph[block]);
    let [aux, aux_int] = block_brackets(target, end);
    format!("{}{aux}{aux_int}{}{}", end.kind, references(numbers, &end.controls), edges(graph, " ->", &end.succs))
}

/// `v8 = Add64 <int> v6 v7`, given the graph's [`value_numbers`].
pub fn value_text(graph: &Graph, numbers: &[u64], id: NodeId) -> String {
    let node = &graph[id];
    let ([aux, aux_int], args) = (node_brackets(Target::of(graph), node), references(numbers, &node.args));
    format!("v{} = {} <{}>{aux}{aux_int}{args}", numbers[id.0 as usize], node.op, node.ty)
}

fn references(numbers: &[u64], ids: &[NodeId]) -> String {
    ids.iter().map(|id| format!(" v{}", numbers[id.0 as usize])).collect()
}

fn edges(graph: &Graph, arrow: &str, blocks: &[BlockId]) -> String {
    let names: String = blocks.iter().map(|&block| format!(" {}", graph.block_name(block))).collect();
    if blocks.is_empty() { names } else { format!("{arrow}{names}") }
}

/// ` {aux}` and ` [auxint]` of a block's ending, each empty where a dump has none.
pub fn block_brackets(target: Target, block: &Block) -> [String; 2] {
    brackets(target, target.block_kind(&block.kind).map(|kind| kind.aux), block.aux_int, &block.aux)
}

/// The same of a value.
pub fn node_brackets(target: Target, node: &Node) -> [String; 2] {
    brackets(target, target.op(&node.op).map(|op| op.aux), node.aux_int, &node.aux)
}

fn brackets(target: Target, kind: Option<AuxKind>, aux_int: i64, aux: &Option<Custom>) -> [String; 2] {
    let shown = kind.unwrap_or(AuxKind::TypSize).show_aux_int(target, aux_int);
    let aux = aux.as_ref().filter(|_| kind.is_none_or(AuxKind::has_aux));
    [aux.map(|aux| format!(" {{{aux}}}")), shown.map(|text| format!(" [{text}]"))].map(Option::unwrap_or_default)
}

/// Parameters are named only where the values need it: an `Arg` has nothing else to tell which it is.
fn header(graph: &Graph, function: &Function) -> String {
    let on_stack = (0..graph.node_count() as u32).any(|id| graph[NodeId(id)].is("Arg"));
    let param = |(name, ty): (&Name, &Type)| match &**name {
        _ if !on_stack => ty.to_string(),
        "" => format!("_ {ty}"),
        name => format!("{name} {ty}"),
    };
    let params: Vec<String> = parameter_names(function).iter().zip(&function.params).map(param).collect();
    let results = match &function.results.iter().map(Type::to_string).collect::<Vec<_>>()[..] {
        [] => String::new(),
        [one] => format!(" {one}"),
        several => format!(" ({})", several.join(", ")),
    };
    format!("{} func({}){results}\n", function.name, params.join(", "))
}

/// A `type` line for each name whose meaning is known, after those that it uses.
fn type_declarations(graph: &Graph, function: &Function) -> String {
    let nodes = (0..graph.node_count() as u32).map(|id| &graph[NodeId(id)]);
    let in_nodes = nodes
        .flat_map(|node| [Some(&node.ty), if let Some(Aux::Type(ty)) = Aux::of(&node.aux) { Some(ty) } else { None }]);
    let guessed = if let Some(Attr::List(names)) = function.attrs.get(GUESSED_TYPES) { &names[..] } else { &[] };
    let mut declarations =
        Declarations { guessed: guessed.iter().filter_map(Attr::as_str).collect(), ..Default::default() };
    for ty in function.params.iter().chain(&function.results).chain(in_nodes.flatten()) {
        let parts = if let Type::Tuple(parts) = ty { &parts[..] } else { std::slice::from_ref(ty) };
        for part in parts {
            if let Some(ty) = GoType::of(part) {
                declarations.add(ty);
            }
        }
    }
    declarations.text
}

#[derive(Default)]
struct Declarations<'a> {
    guessed: BTreeSet<&'a str>,
    seen: BTreeSet<Name>,
    text: String,
}

impl Declarations<'_> {
    fn add(&mut self, ty: &GoType) {
        ty.visit(&mut |part| {
            let GoType::Named(name, Some(meaning)) = part else { return true };
            if self.seen.insert(name.clone()) {
                self.add(meaning);
                let note = if self.guessed.contains(&**name) { " // guessed from its uses" } else { "" };
                self.text += &format!("type {name} {meaning}{note}\n");
            }
            false
        });
    }
}

/// Each returned value as one S-expression, with shared values written out each time and a `Phi` by its name.
pub fn terms(graph: &Graph) -> Result<Vec<String>, Diagnostic> {
    let (reached, numbers) = (reachable_blocks(graph), value_numbers(graph));
    let blocks = graph.functions.get(graph.entry).map_or(&[][..], |function| &function.blocks);
    let returning = blocks.iter().filter(|&&block| reached[block.0 as usize] && &*graph[block].kind == "Ret");
    let mut room = MAX_TERM_BYTES;
    let mut write = |root| {
        let text = term(graph, &numbers, root, room)?;
        room -= text.len();
        Some(text)
    };
    let all: Option<_> = returning.flat_map(|&block| returned_values(graph, block)).map(&mut write).collect();
    all.ok_or_else(|| {
        Diagnostic::new(format!("Written out, the results are longer than {} MiB.", MAX_TERM_BYTES >> 20))
    })
}

fn term(graph: &Graph, numbers: &[u64], root: NodeId, room: usize) -> Option<String> {
    let (mut text, mut pending) = (String::new(), vec![Some(root)]);
    while let Some(next) = pending.pop() {
        match next.map(|id| graph.source(id)) {
            None => text.push(')'),
            Some(id) => {
                let (node, space) = (&graph[id], if text.is_empty() { "" } else { " " });
                text += &if let Some(name) = argument_name(node) {
                    let piece = node.aux.as_ref().map_or(name.to_owned(), |aux| aux.to_string().replace("+0", ""));
                    let offset =
                        if node.is("Arg") && node.aux_int != 0 { format!("+{}", node.aux_int) } else { String::new() };
                    format!("{space}(Arg {{{piece}{offset}}})")
                } else if node.is("Phi") {
                    format!("{space}v{}", numbers[id.0 as usize])
                } else {
                    pending.push(None);
                    pending.extend(node.args.iter().rev().copied().map(Some));
                    let [aux, aux_int] = node_brackets(Target::of(graph), node);
                    format!("{space}({}{aux_int}{aux}", node.op)
                };
            }
        }
        if text.len() > room {
            return None;
        }
    }
    Some(text)
}
