//! A program that was typed as an expression, written as one again after rules have changed it.
//!
//! What no rule has touched keeps the user's own text, since one call there may be many ops.

use std::collections::{BTreeMap, HashSet};

use stepfold_base::diagnostic::Span;
use stepfold_dialects::arithmetic::Arithmetic;
use stepfold_ir::{Graph, Node, NodeId, structural};
use stepfold_ops::Attr;
use stepfold_script::Script;
use stepfold_script::ast::{Expr, Stmt};
use stepfold_tensor::DType;

/// A longer expression explains nothing. This also bounds the work, as a shared value is written at each use.
const LONGEST: usize = 600;

/// Python's operators, from the loosest to the tightest.
const PRECEDENCE: [&[&str]; 9] = [
    &["==", "!=", "<", "<=", ">", ">="],
    &["|"],
    &["^"],
    &["&"],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "//", "%", "@"],
    &["~"],
    &["**"],
];
const SUM: usize = 5;
const PREFIX: usize = 7;
const POWER: usize = 8;
const ATOM: usize = 9;

pub struct Writer {
    text: String,
    original: Graph,
    /// The values that the text gives a name, in its order. `None` if a name is given twice, or to what is no tensor.
    named: Option<Vec<NodeId>>,
}

/// The text of each operand within that of an op, by where it starts, and the value that now stands there.
type Holes = BTreeMap<usize, (Span, NodeId)>;

struct Written {
    text: String,
    level: usize,
}

impl Written {
    fn atom(text: String) -> Written {
        Written { text, level: ATOM }
    }

    fn within(self, level: usize) -> String {
        if self.level < level { format!("({})", self.text) } else { self.text }
    }
}

impl Writer {
    /// `original` is what `text` was read as.
    pub fn new(text: &str, original: &Graph) -> Writer {
        let script = Script::parse(text);
        let ids = || (0..original.node_count() as u32).map(NodeId);
        let mut names = HashSet::new();
        let value_of = |statement: &Stmt| {
            let name = statement.as_assign_stmt()?.targets.first()?.as_name_expr()?.id.as_str();
            let mut bearers = ids().filter(|&id| original[id].name.as_deref() == Some(name));
            let only = bearers.next().filter(|&id| !original[id].is(structural::PARAMETER) && bearers.next().is_none());
            only.filter(|_| names.insert(name.to_owned()))
        };
        let is_short = text.len() <= 4 * LONGEST;
        let named = is_short.then(|| script.body.iter().filter(|it| it.is_assign_stmt()).map(value_of).collect());
        Writer { text: text.to_owned(), original: original.clone(), named: named.flatten() }
    }

    /// `None` if it would be too long.
    pub fn write(&self, graph: &Graph) -> Option<String> {
        let body = *graph.functions.get(graph.entry)?.blocks.first()?;
        let live = HashSet::<NodeId>::from_iter(stepfold_ir::live_nodes(graph, body));
        let named = Vec::from_iter(
            self.named.iter().flatten().copied().filter(|&id| live.contains(&id) && graph.source(id) == id),
        );
        let mut writing = Writing { writer: self, graph, defined: HashSet::new(), room: LONGEST };
        let mut statements = Vec::new();
        for id in named {
            statements.push(format!("{} = {}", graph[id].name.as_deref()?, writing.value(id)?.text));
            writing.defined.insert(id);
        }
        let results = graph[body].controls.iter().map(|&id| Some(writing.value(id)?.text));
        statements.push(results.collect::<Option<Vec<_>>>()?.join(", "));
        Some(statements.join("; ")).filter(|text| text.len() <= LONGEST)
    }
}

struct Writing<'a> {
    writer: &'a Writer,
    graph: &'a Graph,
    /// The values that earlier statements have named.
    defined: HashSet<NodeId>,
    /// How many more values may be written.
    room: usize,
}

impl Writing<'_> {
    fn value(&mut self, id: NodeId) -> Option<Written> {
        self.room = self.room.checked_sub(1)?;
        let id = self.graph.source(id);
        let node = &self.graph[id];
        if node.is(structural::PARAMETER) || self.defined.contains(&id) {
            return Some(Written::atom(node.name.as_deref()?.to_owned()));
        }
        let written = match self.holes(id) {
            Some((span, holes)) => self.as_typed(span, holes),
            None => self.as_op(node),
        };
        written.filter(|written| written.text.len() <= LONGEST)
    }

    /// If a value is computed as its text says: that text, and the value that now stands for each operand in it.
    fn holes(&self, id: NodeId) -> Option<(Span, Holes)> {
        let (original, named) = (&self.writer.original, self.writer.named.as_ref()?);
        let span = ((id.0 as usize) < original.node_count()).then(|| original[id].span)??;
        // The text gives the last of the ops that were made from it.
        let later = (id.0 + 1..original.node_count() as u32).map(NodeId);
        later.into_iter().all(|other| original[other].span != Some(span)).then_some(())?;
        let (mut holes, mut pending, mut seen) = (BTreeMap::new(), vec![id], HashSet::new());
        while let Some(id) = pending.pop() {
            let (was, is) = (&original[id], &self.graph[id]);
            ((&was.op, &was.attrs, was.args.len()) == (&is.op, &is.attrs, is.args.len())).then_some(())?;
            for (&old, &new) in was.args.iter().zip(&is.args) {
                let is_same = self.graph.source(new) == old;
                match original[old].span? {
                    _ if original[old].is(structural::PARAMETER) => is_same.then_some(())?,
                    _ if named.contains(&old) => (is_same && self.defined.contains(&old)).then_some(())?,
                    own if own == span => pending.extend(is_same.then_some(seen.insert(old))?.then_some(old)),
                    own if span.start <= own.start && own.end <= span.end => _ = holes.insert(own.start, (own, new)),
                    _ => return None,
                }
            }
        }
        Some((span, holes))
    }

    fn as_typed(&mut self, span: Span, holes: Holes) -> Option<Written> {
        let source = &self.writer.text;
        let (mut text, mut from) = (String::new(), span.start);
        for (hole, id) in holes.into_values() {
            let (mut before, mut after) = (source.get(from..hole.start)?, source.get(hole.end..span.end)?);
            let (written, old_level) = (self.value(id)?, level_of(&source[hole.range()]));
            let is_call = |text: &str| text.ends_with(|last: char| last.is_alphanumeric() || "_)]".contains(last));
            let grouped = before.strip_suffix('(').filter(|rest| !is_call(rest)).zip(after.strip_prefix(')'));
            if let Some(bare) = grouped.filter(|_| written.level == ATOM) {
                (before, after) = bare;
            }
            let stands_alone = before.trim_end().ends_with(['(', '[', ',']) && after.starts_with([')', ']', ',']);
            text = text + before + &written.within(if stands_alone { 0 } else { old_level });
            from = span.end - after.len();
        }
        text += source.get(from..span.end)?;
        Some(Written { level: level_of(&source[span.range()]), text })
    }

    fn as_op(&mut self, node: &Node) -> Option<Written> {
        let arithmetic = Arithmetic::of(&node.op).filter(|row| {
            // Python's `/` is never this division of integers.
            let is_integer_division = row.python == "/" && node.ty.as_tensor().is_some_and(|ty| ty.dtype.is_integer());
            !is_integer_division && node.attrs.iter().all(|(_, value)| *value != Attr::Bool(true))
        });
        let level = arithmetic.and_then(|row| precedence(row.python));
        let mut operands =
            node.args.iter().map(|&arg| self.value(self.as_promoted(node, arg))).collect::<Option<Vec<_>>>()?;
        Some(match (arithmetic, level, node.attrs.get("value")) {
            (_, _, Some(Attr::Tensor(value))) => {
                let text = format!("{value:.8}");
                Written { level: if text.starts_with('-') { PREFIX } else { ATOM }, text }
            }
            (Some(row), Some(_), _) if operands.len() == 1 => {
                Written { text: format!("{}{}", row.python, operands.pop()?.within(POWER)), level: PREFIX }
            }
            // Few people know how these bind against `+`.
            (Some(row), Some(level @ 1..SUM), _) => {
                let [right, left] = [operands.pop()?, operands.pop()?].map(|operand| operand.within(PREFIX));
                Written { text: format!("{left} {} {right}", row.python), level }
            }
            (Some(row), Some(level), _) => {
                let right = operands.pop()?.within(if level == POWER { PREFIX } else { level + 1 });
                let left = operands.pop()?.within(level + usize::from(level == POWER || level == 0));
                Written { text: format!("{left} {} {right}", row.python), level }
            }
            _ if node.is(structural::RESULT) => Written::atom(format!("{}[{}]", operands.pop()?.text, node.aux_int)),
            _ if node.is("tf.Cast") => {
                Written::atom(format!("{}.astype({})", operands.pop()?.within(ATOM), node.ty.as_tensor()?.dtype))
            }
            _ => {
                let name = arithmetic.map(|row| row.python).unwrap_or(node.op.trim_start_matches("tf."));
                let attrs = node.attrs.iter().filter(|(_, value)| **value != Attr::Bool(false));
                let attrs = attrs.map(|(name, value)| match value {
                    Attr::Bool(_) => format!("{name}=True"),
                    other => format!("{name}={other}"),
                });
                let bodies = node.regions.iter().map(|_| "…".to_owned());
                let arguments = Vec::from_iter(operands.into_iter().map(|it| it.text).chain(attrs).chain(bodies));
                Written::atom(format!("{name}({})", arguments.join(", ")))
            }
        })
    }

    /// An operand of `/`, less the cast that `/` itself makes of an integer.
    fn as_promoted(&self, user: &Node, operand: NodeId) -> NodeId {
        let dtype = |id: NodeId| self.graph[id].ty.as_tensor().map(|ty| ty.dtype);
        let cast = &self.graph[self.graph.source(operand)];
        match cast.args[..] {
            [from]
                if user.is("tf.RealDiv")
                    && cast.is("tf.Cast")
                    && dtype(operand) == Some(DType::Float64)
                    && dtype(from).is_some_and(DType::is_integer) =>
            {
                from
            }
            _ => operand,
        }
    }
}

fn precedence(sign: &str) -> Option<usize> {
    PRECEDENCE.iter().position(|signs| signs.contains(&sign))
}

/// How tightly a piece of the user's text holds together.
fn level_of(text: &str) -> usize {
    let enclosed = format!("({text})");
    match Script::parse(&enclosed).body.first().and_then(Stmt::as_expr_stmt).map(|statement| &*statement.value) {
        Some(Expr::BinOp(it)) => precedence(it.op.as_str()).unwrap_or(0),
        Some(Expr::UnaryOp(_)) => PREFIX,
        Some(Expr::Compare(_)) | None => 0,
        Some(_) => ATOM,
    }
}
