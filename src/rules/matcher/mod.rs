//! Matches one rule at one place. Stepping, running, why-not and checking all go through here.

mod compile;

pub use compile::{Test, TestKind, compile};

use super::operators::binary;
use super::rule::ANY_OP;
use super::{AuxReader, BLOCK, Context, ExprKind, Fault, Part, ROOT, Rule, Slot, Value, tensor};
use stepfold_ir::{BlockId, Graph, Name, NodeId, structural};

/// What a rule rewrites: a value, or how a block ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Site {
    Node(NodeId),
    Block(BlockId),
}

impl Site {
    pub fn op(self, graph: &Graph) -> &Name {
        match self {
            Site::Node(id) => &graph[id].op,
            Site::Block(id) => &graph[id].kind,
        }
    }

    pub fn block(self, graph: &Graph) -> BlockId {
        match self {
            Site::Node(id) => graph.block_of(id),
            Site::Block(id) => id,
        }
    }

    pub fn value(self) -> Value {
        match self {
            Site::Node(id) => Value::Node(id),
            Site::Block(id) => Value::Block(id),
        }
    }
}

/// The furthest that any arrangement of a rule's operands got.
#[derive(Debug, Default)]
pub struct Mismatch {
    /// How many of the rule's tests, and after them its guards, held.
    pub passed: usize,
    pub fault: Option<Fault>,
    /// The slots at that moment, if they were asked for.
    pub values: Option<Vec<Value>>,
}

/// Leaves the bindings in `cx.values`, and in the editor whatever the condition changed.
pub fn attempt(cx: &mut Context, rule: &Rule, site: Site, keep_values: bool) -> Result<(), Mismatch> {
    cx.block = site.block(cx.graph());
    cx.values.clear();
    cx.values.resize(rule.slots.len(), Value::Nil);
    (cx.values[ROOT], cx.values[BLOCK]) = (site.value(), Value::Block(cx.block));
    let mut search = Search { cx, rule, keep_values, furthest: None };
    if search.from(0) { Ok(()) } else { Err(search.furthest.unwrap_or_default()) }
}

struct Search<'a, 'b> {
    cx: &'a mut Context<'b>,
    rule: &'a Rule,
    keep_values: bool,
    furthest: Option<Mismatch>,
}

impl Search<'_, '_> {
    fn from(&mut self, first: usize) -> bool {
        let rule = self.rule;
        for (index, test) in rule.tests.iter().enumerate().skip(first) {
            let outcome = holds(self.cx, test);
            if outcome != Ok(true) {
                return self.fail(index, outcome.err());
            }
            if let TestKind::Operands { into, commutative: true, .. } = &test.kind {
                if self.from(index + 1) {
                    return true;
                }
                self.cx.values.swap(into[0], into[1]);
            }
        }
        let mark = self.cx.editor.mark();
        for (index, guard) in rule.guards.iter().enumerate() {
            let outcome = self.cx.eval(guard).and_then(|value| value.as_bool());
            if outcome != Ok(true) {
                self.cx.editor.roll_back(mark);
                return self.fail(rule.tests.len() + index, outcome.err());
            }
        }
        true
    }

    fn fail(&mut self, passed: usize, fault: Option<Fault>) -> bool {
        // Of two arrangements that fail at one place, a plain "no" says more than "cannot tell".
        let rank = |passed, fault: &Option<Fault>| (passed, !matches!(fault, Some(Fault::Unknown(_))));
        if self.furthest.as_ref().is_none_or(|best| rank(passed, &fault) > rank(best.passed, &best.fault)) {
            self.furthest = Some(Mismatch { passed, fault, values: self.keep_values.then(|| self.cx.values.clone()) });
        }
        false
    }
}

pub fn site_of(value: &Value) -> Result<Site, Fault> {
    value.as_block().map(Site::Block).or_else(|_| value.as_node().map(Site::Node))
}

fn holds(cx: &mut Context, test: &Test) -> Result<bool, Fault> {
    let site = match cx.values[test.at] {
        Value::Node(id) => Site::Node(id),
        ref other => site_of(other)?,
    };
    let graph = cx.editor.graph();
    match &test.kind {
        TestKind::Op(wanted) => {
            let is_op = |op: &str| ![structural::PARAMETER, structural::COPY, structural::INVALID].contains(&op);
            Ok(wanted == site.op(graph) || &**wanted == ANY_OP && is_op(site.op(graph)))
        }
        TestKind::Same(other) => Ok(cx.values[test.at] == cx.values[*other]),
        TestKind::Part(part, reader, expr) => {
            let found = read_part(graph, site, part, *reader);
            if let ExprKind::Bind(slot) = expr.kind {
                cx.values[slot] = found;
                return Ok(true);
            }
            match (found, cx.eval(expr)?) {
                (Value::Type(ty), Value::DType(dtype)) => Ok(ty.as_tensor().is_some_and(|ty| ty.dtype == dtype)),
                (found, wanted) => binary("==", &found, &wanted)?.as_bool(),
            }
        }
        // Most tests are of this form, which needs no list of its own.
        TestKind::Operands { into, rest: None, .. } if let Site::Node(id) = site => {
            Ok(fill(&mut cx.values, into, nodes(graph, &graph[id].args)))
        }
        TestKind::Operands { into, rest, .. } => {
            let mut found = operands(graph, site);
            match (site, *rest) {
                (_, Some(at)) if found.len() + 1 >= into.len() => {
                    let others = found.drain(at..at + found.len() + 1 - into.len()).collect();
                    found.insert(at, Value::List(others));
                }
                // A block rule need not name the successors.
                (Site::Block(id), _) if into.len() == graph[id].controls.len() => found.truncate(into.len()),
                _ => {}
            }
            Ok(fill(&mut cx.values, into, found.into_iter()))
        }
        TestKind::Region { index, params, results } => {
            let Site::Node(id) = site else { return Ok(false) };
            let Some(&body) = graph[id].regions.get(*index) else { return Ok(false) };
            Ok(fill(&mut cx.values, params, nodes(graph, &graph[body].params))
                && fill(&mut cx.values, results, nodes(graph, &graph[body].controls)))
        }
    }
}

fn fill(values: &mut [Value], slots: &[Slot], found: impl ExactSizeIterator<Item = Value>) -> bool {
    let fits = slots.len() == found.len();
    if fits {
        slots.iter().zip(found).for_each(|(&slot, value)| values[slot] = value);
    }
    fits
}

fn nodes(graph: &Graph, ids: &[NodeId]) -> impl ExactSizeIterator<Item = Value> {
    let shows_copies = graph.language.shows_copies();
    ids.iter().map(move |&id| Value::Node(if shows_copies { id } else { graph.source(id) }))
}

pub fn operands(graph: &Graph, site: Site) -> Vec<Value> {
    match site {
        Site::Node(id) => nodes(graph, &graph[id].args).collect(),
        Site::Block(id) => {
            nodes(graph, &graph[id].controls).chain(graph[id].succs.iter().copied().map(Value::Block)).collect()
        }
    }
}

pub fn read_part(graph: &Graph, site: Site, part: &Part, reader: &dyn AuxReader) -> Value {
    match (site, part) {
        (Site::Node(id), Part::Type) => Value::Type(graph[id].ty.clone()),
        (Site::Node(id), Part::Attr(name)) => tensor::attribute(&graph[id], name),
        (Site::Node(id), Part::AuxInt) => reader.read_aux_int(graph[id].aux_int),
        (Site::Node(id), Part::Aux) => reader.read_aux(graph[id].aux.as_ref()),
        (Site::Block(id), Part::AuxInt) => reader.read_aux_int(graph[id].aux_int),
        (Site::Block(id), Part::Aux) => reader.read_aux(graph[id].aux.as_ref()),
        (Site::Block(_), _) => Value::Nil,
    }
}
