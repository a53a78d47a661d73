//! Builds the graph of a function as `-d=ssa/<pass>/dump` prints it.

use std::collections::BTreeMap;

use super::guess;
use super::lines::{self, BlockLines, Dump, Line, MAX_PROBLEMS};
use crate::ssa::{GoType, Target, TypeNames, parse_type, reachable_blocks, set_parameter_names};
use stepfold_base::diagnostic::{Diagnostic, counted, did_you_mean};
use stepfold_base::limits::{MAX_GO_PARAMETERS, MAX_GO_TYPE_PARTS};
use stepfold_base::scanner::Token;
use stepfold_ir::{Block, BlockId, Function, Graph, Name, Node, NodeId, Type};
use stepfold_ops::Attr;

pub fn read(text: &str, target: Option<Target>) -> Result<Graph, Vec<Diagnostic>> {
    let mut dump = lines::split(text)?;
    guess::restore_order(&mut dump);
    if dump.blocks.is_empty() {
        return Err(Diagnostic::at(text.len()..text.len(), "Expected a block, such as b1: and its values.").into());
    }
    let ops = dump.values().chain(dump.blocks.iter().filter_map(|block| block.end.as_ref())).map(|line| line.op);
    let target = target.map_or_else(|| guess::target(ops), Ok)?;
    let mut names = declared_types(&dump)?;
    let guessed = guess::named_types(&dump, &names);
    let guessed_names = Attr::List(guessed.keys().cloned().map(Attr::Str).collect());
    names.extend(guessed);

    let graph = Graph::new(target.language());
    let mut reader = Reader { graph, target, names, blocks: BTreeMap::new(), values: BTreeMap::new() };
    reader.body(&dump)?;
    let mut function = reader.signature(&dump)?;
    function.attrs.set(guess::GUESSED_TYPES, guessed_names);
    reader.graph.functions = vec![function];
    Ok(reader.graph)
}

fn declared_types(dump: &Dump<'_>) -> Result<TypeNames, Diagnostic> {
    let mut names = TypeNames::new();
    for (name, text) in &dump.types {
        let ty = GoType::parse(text, &names);
        let mut parts = 0;
        ty.visit(&mut |_| {
            parts += 1;
            parts <= MAX_GO_TYPE_PARTS
        });
        if parts > MAX_GO_TYPE_PARTS {
            return Err(name.error(format!("Written out, this type has more than {MAX_GO_TYPE_PARTS} parts.")));
        }
        names.insert(name.text.into(), ty);
    }
    Ok(names)
}

struct Reader<'a> {
    graph: Graph,
    target: Target,
    names: TypeNames,
    blocks: BTreeMap<&'a str, BlockId>,
    values: BTreeMap<&'a str, NodeId>,
}

fn all_or_problems(steps: impl Iterator<Item = Result<(), Diagnostic>>) -> Result<(), Vec<Diagnostic>> {
    let problems: Vec<Diagnostic> = steps.filter_map(Result::err).take(MAX_PROBLEMS).collect();
    if problems.is_empty() { Ok(()) } else { Err(problems) }
}

impl<'a> Reader<'a> {
    fn body(&mut self, dump: &Dump<'a>) -> Result<(), Vec<Diagnostic>> {
        all_or_problems(dump.blocks.iter().map(|block| self.declare(block)))?;
        all_or_problems(dump.blocks.iter().map(|block| self.end(block)))?;
        let mut arrivals = vec![Vec::new(); self.graph.block_count()];
        for from in (0..dump.blocks.len() as u32).map(BlockId) {
            self.graph[from].succs.iter().for_each(|to| arrivals[to.0 as usize].push(from));
        }
        all_or_problems(
            dump.blocks.iter().zip(arrivals).map(|(block, from)| self.link(block, from, dump.blocks.len())),
        )?;
        self.graph.functions = vec![Function { blocks: vec![BlockId(0)], ..Function::default() }];
        let reached = reachable_blocks(&self.graph);
        all_or_problems(dump.values().map(|line| self.define(line, &reached)))?;
        match ring(&self.graph) {
            Some(id) => {
                Err(Diagnostic::new("This value depends on itself. Only a Phi may.").or_at(self.graph[id].span).into())
            }
            None => Ok(()),
        }
    }

    fn declare(&mut self, lines: &BlockLines<'a>) -> Result<(), Diagnostic> {
        let twice = |name: Token| name.error(format!("{} is defined twice. Give this one another number.", name.text));
        let block = self.graph.add_block(Block::default());
        let mut outcome = self.blocks.insert(lines.name.text, block).map_or(Ok(()), |_| Err(twice(lines.name)));
        for line in &lines.values {
            let id = self.graph.add(block, Node::new(line.op.text, Type::Unknown, Vec::new()));
            outcome = outcome.and(self.values.insert(line.name.text, id).map_or(Ok(()), |_| Err(twice(line.name))));
        }
        outcome
    }

    fn value(&self, name: Token<'_>) -> Result<NodeId, Diagnostic> {
        self.values.get(name.text).copied().ok_or_else(|| name.error(format!("No line defines {}.", name.text)))
    }

    /// A dump leaves out the blocks that control cannot reach, but still names them.
    fn block_or_stand_in(&mut self, name: Token<'a>) -> BlockId {
        let stand_in = || Block { kind: "Exit".into(), name: Some(name.text.into()), ..Block::default() };
        *self.blocks.entry(name.text).or_insert_with(|| self.graph.add_block(stand_in()))
    }

    fn end(&mut self, lines: &BlockLines<'a>) -> Result<(), Diagnostic> {
        let name = lines.name.text;
        let unended = || lines.name.error(format!("{name} needs a last line such as Ret v4 or Plain -> b2."));
        let line = lines.end.as_ref().ok_or_else(unended)?;
        let word = line.op.text;
        let kind = self.target.block_kind(word).ok_or_else(|| {
            let kinds = self.target.block_kinds().iter().chain(Target::Generic.block_kinds());
            line.op.error(format!("No block ends in {word}.{}", did_you_mean(word, kinds.map(|kind| kind.name))))
        })?;
        if line.args.len() != kind.controls || kind.successors().is_some_and(|count| count != line.succs.len()) {
            let succs = kind.successors().map_or("some blocks".to_owned(), |count| counted(count, "block"));
            return Err(line
                .whole
                .error(format!("{word} takes {} and leads to {succs}.", counted(kind.controls, "value"))));
        }
        let (aux_int, aux) = line.annotations.values(word, Some(kind.aux), self.target, &self.names)?;
        let mut succs = Vec::new();
        for (index, &succ) in line.succs.iter().enumerate() {
            if !self.blocks.contains_key(succ.text) && (word, index) != ("First", 1) {
                return Err(succ.error(format!("There is no block {}.", succ.text)));
            }
            succs.push(self.block_or_stand_in(succ));
        }
        let controls = line.args.iter().map(|&arg| self.value(arg)).collect::<Result<_, _>>()?;
        let block =
            Block { kind: word.into(), controls, succs, aux_int, aux, name: Some(name.into()), ..Block::default() };
        self.graph.replace_block(self.blocks[name], block);
        Ok(())
    }

    /// Sets a block's predecessors, which a function typed by hand need not list.
    fn link(&mut self, lines: &BlockLines<'a>, arrivals: Vec<BlockId>, written: usize) -> Result<(), Diagnostic> {
        let listed: Vec<BlockId> = lines.preds.iter().map(|&pred| self.block_or_stand_in(pred)).collect();
        let mut present: Vec<BlockId> = listed.iter().copied().filter(|pred| (pred.0 as usize) < written).collect();
        present.sort_unstable();
        if !listed.is_empty() && present != arrivals {
            let name = lines.name.text;
            return Err(lines.name.error(format!("The blocks after <- are not those that lead to {name}.")));
        }
        let id = self.blocks[lines.name.text];
        let block = Block { preds: if listed.is_empty() { arrivals } else { listed }, ..self.graph[id].clone() };
        self.graph.replace_block(id, block);
        Ok(())
    }

    fn define(&mut self, line: &Line<'a>, reached: &[bool]) -> Result<(), Diagnostic> {
        let (id, word) = (self.value(line.name)?, line.op.text);
        let (op, block) = (self.target.op(word), self.graph.block_of(id));
        let preds = if word == "Phi" { Some(self.graph[block].preds.clone()) } else { None };
        if let Some(arity) = preds.as_ref().map(Vec::len).or(op.and_then(|op| op.arity))
            && arity != line.args.len()
        {
            let wanted = counted(arity, "argument");
            let why = if preds.is_some() { ", one for each block that leads here" } else { "" };
            return Err(line.whole.error(format!("{word} takes {wanted}{why}, not {}.", line.args.len())));
        }
        let ty = parse_type(line.type_text(), &self.names);
        let mut args = Vec::new();
        for (index, &arg) in line.args.iter().enumerate() {
            let never_taken = preds.as_ref().is_some_and(|preds| !reached[preds[index].0 as usize]);
            args.push(match self.value(arg) {
                Err(_) if never_taken => self.graph.add(block, Node::new("Unknown", ty.clone(), Vec::new())),
                found => found?,
            });
        }
        let mut node = Node::new(word, ty, args);
        (node.aux_int, node.aux) = line.annotations.values(word, op.map(|op| op.aux), self.target, &self.names)?;
        (node.name, node.span, node.line) = (Some(line.name.text.into()), Some(line.whole.span()), line.source_line);
        self.graph.replace(id, node);
        Ok(())
    }

    fn signature(&self, dump: &Dump<'a>) -> Result<Function, Diagnostic> {
        let blocks = (0..dump.blocks.len() as u32).map(BlockId).collect();
        let mut function = Function { name: "f".into(), blocks, ..Function::default() };
        let parse = |text: &str| Type::from(GoType::parse(&text.replacen("...", "[]", 1), &self.names));
        let names: Vec<Name> = match &dump.header {
            Some(header) => {
                function.name = header.name.into();
                function.params = header.params.iter().map(|(_, ty)| parse(ty)).collect();
                function.results = header.results.iter().map(|ty| parse(ty)).collect();
                header.params.iter().map(|&(name, _)| if name == "_" { "" } else { name }.into()).collect()
            }
            None => guess::signature(&self.graph, &mut function),
        };
        if function.params.len() > MAX_GO_PARAMETERS {
            return Err(Diagnostic::new(format!("The function has more than {MAX_GO_PARAMETERS} parameters.")));
        }
        set_parameter_names(&mut function, names);
        let names = guess::complete_names(&self.graph, &function);
        set_parameter_names(&mut function, names);
        Ok(function)
    }
}

/// A value that depends on itself by way of no `Phi`.
fn ring(graph: &Graph) -> Option<NodeId> {
    #[derive(Clone, Copy, PartialEq)]
    enum Visit {
        NotYet,
        Open,
        Done,
    }
    let mut visits = vec![Visit::NotYet; graph.node_count()];
    let mut pending: Vec<(NodeId, bool)> = (0..graph.node_count() as u32).map(|id| (NodeId(id), false)).collect();
    while let Some((id, leaving)) = pending.pop() {
        let visit = &mut visits[id.0 as usize];
        match *visit {
            _ if leaving => *visit = Visit::Done,
            Visit::Open => return Some(id),
            Visit::NotYet if !graph[id].is("Phi") => {
                *visit = Visit::Open;
                pending.push((id, true));
                pending.extend(graph[id].args.iter().map(|&arg| (arg, false)));
            }
            _ => {}
        }
    }
    None
}
