//! Which node reads which: the names in a graph or a function, resolved.

use std::collections::HashMap;

use super::super::protobuf::Message;
use super::attrs;
use crate::diagnostic::{Diagnostic, Span, counted, did_you_mean};
use crate::ir::{Name, Type};
use crate::limits::MAX_NODES;

/// The ops with two named outputs, and the name of the second.
const SECOND_OUTPUTS: [(&str, &str); 7] = [
    ("TopKV2", "indices"),
    ("TopK", "indices"),
    ("MaxPoolWithArgmax", "argmax"),
    ("SparseSoftmaxCrossEntropyWithLogits", "backprop"),
    ("SoftmaxCrossEntropyWithLogits", "backprop"),
    ("BroadcastGradientArgs", "r1"),
    ("Unique", "idx"),
];

/// Looking for a near name takes a pass over all names.
const MOST_REPORTED: usize = 20;

/// One output of an item.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Output {
    pub item: usize,
    pub index: usize,
}

/// A node, or an argument of a function.
pub struct Item<'p> {
    pub name: Name,
    pub op: String,
    pub proto: &'p Message<'p>,
    /// The type of a placeholder or an argument.
    pub parameter: Option<Type>,
    pub inputs: Vec<Output>,
    pub after: Vec<usize>,
    pub outputs: usize,
    /// Whether `outputs` is the op's own count. An unknown op has as many as are read.
    is_counted: bool,
}

pub struct Body<'p> {
    pub name: Name,
    pub items: Vec<Item<'p>>,
    pub results: Vec<Output>,
    places: HashMap<Name, usize>,
    faults: Vec<Diagnostic>,
}

impl<'p> Item<'p> {
    fn node(proto: &'p Message) -> Self {
        let op = proto.string("op").into_owned();
        let parameter = matches!(&*op, "Placeholder" | "PlaceholderV2").then(|| attrs::placeholder_type(proto));
        let count = if parameter.is_some() { Some(1) } else { output_count(&op, proto) };
        let (name, outputs, is_counted) = (proto.string("name").into(), count.unwrap_or(1), count.is_some());
        Item { name, op, proto, parameter, inputs: Vec::new(), after: Vec::new(), outputs, is_counted }
    }

    fn argument(proto: &'p Message) -> Self {
        let parameter = Some(attrs::tensor_type(proto.int("type"), None));
        Item { parameter, is_counted: true, ..Item::node(proto) }
    }

    pub fn reads(&self) -> impl Iterator<Item = usize> {
        self.inputs.iter().map(|input| input.item).chain(self.after.iter().copied())
    }
}

fn output_count(op: &str, node: &Message) -> Option<usize> {
    let number = |name| attrs::find(node, name).map(|value| value.int("i").clamp(0, MAX_NODES as i64 + 1) as usize);
    let types = |name| Some(attrs::find(node, name)?.message("list").map_or(0, |list| list.ints("type").count()));
    match op {
        "NoOp" | "Assert" | "AssignVariableOp" => Some(0),
        "Unpack" => number("num"),
        "Split" | "SplitV" => number("num_split"),
        "ShapeN" => number("N"),
        "IdentityN" | "While" | "StatelessWhile" => types("T"),
        "PartitionedCall" | "StatefulPartitionedCall" | "If" | "StatelessIf" | "Case" | "StatelessCase" => {
            types("Tout")
        }
        _ if SECOND_OUTPUTS.iter().any(|&(name, _)| name == op) => Some(2),
        _ => None,
    }
}

impl<'p> Body<'p> {
    pub fn of_graph(graph: &'p Message, fetch: &[String]) -> Result<Self, Vec<Diagnostic>> {
        let mut body = Body::linked("main".into(), graph.messages("node").map(Item::node).collect());
        if body.items.is_empty() {
            return Err(Diagnostic::new("The GraphDef has no nodes.").into());
        }
        body.results = match fetch {
            [] => body.unread_outputs(),
            _ => fetch.iter().filter_map(|name| body.output(name.trim(), "`fetch` names", None)).collect(),
        };
        body.checked()
    }

    pub fn of_function(function: &'p Message) -> Result<Self, Vec<Diagnostic>> {
        let signature = function.message("signature").ok_or_else(|| {
            Diagnostic::new("This function has no `signature`, so nothing can call it.").or_at(function.span)
        })?;
        let arguments = signature.messages("input_arg").map(Item::argument);
        let items = arguments.chain(function.messages("node_def").map(Item::node)).collect();
        let mut body = Body::linked(signature.string("name").into(), items);
        let returns: HashMap<_, _> = function.messages("ret").map(|ret| (ret.string("key"), ret)).collect();
        for result in signature.messages("output_arg") {
            let (name, who) = (result.string("name"), format!("{} returns", body.name));
            let Some(ret) = returns.get(&name) else {
                body.faults.push(Diagnostic::new(format!("{who} {name}, but has no `ret` for it.")).or_at(result.span));
                continue;
            };
            let output = body.output(&ret.string("value"), &who, ret.span);
            body.results.extend(output);
        }
        body.checked()
    }

    fn linked(name: Name, items: Vec<Item<'p>>) -> Self {
        let mut body = Body { name, items, results: Vec::new(), places: HashMap::new(), faults: Vec::new() };
        for (at, item) in body.items.iter().enumerate() {
            let fault = match body.places.insert(item.name.clone(), at) {
                _ if item.name.is_empty() => "A node has no `name`. Give it one.".to_owned(),
                Some(_) => format!("Two nodes are named {}. Rename one.", item.name),
                None if item.op.is_empty() && item.parameter.is_none() => format!("{} has no `op`.", item.name),
                None => continue,
            };
            body.faults.push(Diagnostic::new(fault).or_at(item.proto.span_of("name")));
        }
        for at in 0..body.items.len() {
            let (proto, who) = (body.items[at].proto, format!("{} reads", body.items[at].name));
            for (input, span) in proto.strings("input") {
                if let Some(name) = input.strip_prefix('^') {
                    let item = body.item(name, &who, span);
                    body.items[at].after.extend(item);
                } else {
                    let output = body.output(&input, &who, span);
                    body.items[at].inputs.extend(output);
                }
            }
        }
        body
    }

    fn checked(self) -> Result<Self, Vec<Diagnostic>> {
        if self.faults.is_empty() { Ok(self) } else { Err(self.faults) }
    }

    fn item(&mut self, name: &str, who: &str, span: Option<Span>) -> Option<usize> {
        let found = self.places.get(name).copied();
        if found.is_none() && self.faults.len() < MOST_REPORTED {
            let hint = did_you_mean(name, self.items.iter().map(|item| &*item.name));
            self.faults.push(Diagnostic::new(format!("{who} {name}, but no node has that name.{hint}")).or_at(span));
        }
        found
    }

    /// Resolves `node`, `node:1`, or a function's `node:indices:0`.
    fn output(&mut self, reference: &str, who: &str, span: Option<Span>) -> Option<Output> {
        let (name, rest) = reference.split_once(':').unwrap_or((reference, "0"));
        let (group, index) = rest.split_once(':').unwrap_or(("", rest));
        let at = self.item(name, who, span)?;
        let item = &mut self.items[at];
        let first = usize::from(SECOND_OUTPUTS.contains(&(&item.op, group)));
        let available = if item.is_counted { item.outputs } else { MAX_NODES };
        match index.parse::<usize>().map(|index| index.saturating_add(first)) {
            Ok(index) if index < available => {
                item.outputs = item.outputs.max(index + 1);
                Some(Output { item: at, index })
            }
            _ => {
                let has = counted(item.outputs, "output");
                let message = format!("{who} {reference}, but {name} has {has}. They are numbered from 0.");
                self.faults.push(Diagnostic::new(message).or_at(span));
                None
            }
        }
    }

    /// The outputs of the nodes that nothing reads, unused inputs and constants aside. Failing that, the last node's.
    fn unread_outputs(&self) -> Vec<Output> {
        let mut is_read = vec![false; self.items.len()];
        self.items.iter().flat_map(Item::reads).for_each(|at| is_read[at] = true);
        let with_outputs = || (0..self.items.len()).filter(|&at| self.items[at].outputs > 0);
        let ends: Vec<usize> = with_outputs().filter(|&at| !is_read[at] && !self.items[at].inputs.is_empty()).collect();
        let last = with_outputs().next_back().filter(|_| ends.is_empty());
        let outputs = |item: usize| (0..self.items[item].outputs).map(move |index| Output { item, index });
        ends.into_iter().chain(last).flat_map(outputs).take(MAX_NODES).collect()
    }

    /// The items that the results need, each after those it reads.
    pub fn needed_in_order(&self) -> Result<Vec<usize>, Diagnostic> {
        #[derive(Clone, Copy, PartialEq)]
        enum State {
            New,
            OnPath,
            Done,
        }
        let (mut states, mut order) = (vec![State::New; self.items.len()], Vec::new());
        for result in &self.results {
            let (mut path, mut next) = (Vec::new(), Some(result.item));
            loop {
                match next.map(|at| (at, states[at])) {
                    Some((at, State::New)) => {
                        states[at] = State::OnPath;
                        path.push((at, self.items[at].reads()));
                    }
                    Some((at, State::OnPath)) => {
                        return Err(self.cycle(path.iter().map(|step| step.0).skip_while(|&on| on != at).collect()));
                    }
                    Some((_, State::Done)) => {}
                    None => order.extend(path.pop().map(|step| step.0).inspect(|&at| states[at] = State::Done)),
                }
                let Some((_, reads)) = path.last_mut() else { break };
                next = reads.next();
            }
        }
        Ok(order)
    }

    fn cycle(&self, ring: Vec<usize>) -> Diagnostic {
        const MOST_NAMED: usize = 8;
        let first = &self.items[ring[0]];
        let mut names: Vec<&str> = ring.iter().take(MOST_NAMED).map(|&at| &*self.items[at].name).collect();
        names.extend((ring.len() > MOST_NAMED).then_some("…"));
        let remedy = if ring.iter().any(|&at| self.items[at].op == "NextIteration") {
            "This is a TensorFlow 1 loop. Export it with `tf.function`, which writes a While op."
        } else {
            "Remove one of these inputs."
        };
        let message = format!("The graph has a cycle: {} → {}. {remedy}", names.join(" → "), first.name);
        Diagnostic::new(message).or_at(first.proto.span)
    }
}
