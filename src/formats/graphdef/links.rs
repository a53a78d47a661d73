//! Which node reads which: the names in a graph or a function, resolved.

use std::collections::HashMap;

use super::super::protobuf::Message;
use super::branches::{self, Side};
use super::{attrs, outputs};
use stepfold_base::diagnostic::{Diagnostic, Span, counted, did_you_mean, listed};
use stepfold_base::limits::MAX_NODES;
use stepfold_ir::{Name, Type};
use stepfold_ops::Attrs;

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
    /// What a function has called the outputs of an op whose names for them are not known.
    group: Option<String>,
    /// The attributes of an item that no node spells out.
    pub attrs: Option<Attrs>,
    /// The branch that holds it.
    pub side: Option<Side>,
    /// Of an `IfRegion`: what each of its branches yields, the true one first.
    pub yields: Option<[Vec<Output>; 2]>,
    /// Of an `IfRegion`: the items in its branches.
    pub members: Vec<usize>,
}

pub struct Body<'p> {
    pub name: Name,
    pub items: Vec<Item<'p>>,
    pub results: Vec<Output>,
    /// The items that run though no result needs them.
    pub targets: Vec<usize>,
    places: HashMap<Name, usize>,
    faults: Vec<Diagnostic>,
}

impl<'p> Item<'p> {
    fn node(proto: &'p Message) -> Self {
        let op = proto.string("op").into_owned();
        let parameter = matches!(&*op, "Placeholder" | "PlaceholderV2").then(|| attrs::placeholder_type(proto));
        let count = outputs::groups(&op, proto).and_then(|groups| groups.iter().map(|group| group.len).sum());
        let count = if parameter.is_some() { Some(1) } else { count };
        Item {
            name: proto.string("name").into(),
            op,
            proto,
            parameter,
            inputs: Vec::new(),
            after: Vec::new(),
            outputs: count.unwrap_or(1),
            is_counted: count.is_some(),
            group: None,
            attrs: None,
            side: None,
            yields: None,
            members: Vec::new(),
        }
    }

    /// An item without a name that does part of this one's work, in the same place.
    pub fn helper(&self, op: &str, inputs: Vec<Output>, outputs: usize) -> Self {
        let (name, op, attrs) = ("".into(), op.to_owned(), Some(Attrs::new()));
        Item { name, op, inputs, outputs, attrs, side: self.side, ..Item::node(self.proto) }
    }

    fn argument(proto: &'p Message) -> Self {
        let parameter = Some(attrs::tensor_type(proto.int("type"), None));
        Item { parameter, is_counted: true, ..Item::node(proto) }
    }

    pub fn reads(&self) -> impl Iterator<Item = usize> {
        let values = self.inputs.iter().chain(self.yields.iter().flatten().flatten());
        values.map(|input| input.item).chain(self.after.iter().chain(&self.members).copied())
    }

    /// The numbers of the outputs that a function calls `group`, or a clause on why that name tells none.
    fn outputs_named(&mut self, group: &str) -> Result<std::ops::Range<usize>, String> {
        let Some(groups) = outputs::groups(&self.op, self.proto) else {
            let is_only_name = self.group.get_or_insert_with(|| group.to_owned()) == group;
            let doubt = || format!("stepfold does not know the order of the outputs of {}.", self.op);
            return is_only_name.then_some(0..MAX_NODES).ok_or_else(doubt);
        };
        let Some(at) = groups.iter().position(|other| other.name == group) else {
            return Err(format!("the outputs of {} are {}.", self.op, listed(groups.iter().map(|it| it.name), "and")));
        };
        let first: Option<usize> = groups[..at].iter().map(|earlier| earlier.len).sum();
        let first = first.ok_or_else(|| format!("{} lacks an attribute that counts its outputs.", self.name))?;
        Ok(first..first + groups[at].len.unwrap_or(MAX_NODES))
    }
}

impl<'p> Body<'p> {
    pub(crate) fn of_graph(graph: &'p Message, fetch: &[String]) -> Result<Self, Vec<Diagnostic>> {
        let mut body = Body::linked("main".into(), graph.messages("node").map(Item::node).collect());
        if body.items.is_empty() {
            return Err(Diagnostic::new("The GraphDef has no nodes.").into());
        }
        body.results = fetch.iter().filter_map(|name| body.output(name.trim(), "`fetch` names", None)).collect();
        let mut body = body.checked()?;
        if fetch.is_empty() {
            body.end_at_unread_nodes();
            branches::drop_results_in_branches(&mut body)?;
        }
        Ok(body)
    }

    pub(crate) fn of_function(function: &'p Message) -> Result<Self, Vec<Diagnostic>> {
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
        // TensorFlow runs every op of a function that has an effect.
        body.targets = (0..body.items.len()).collect();
        body.checked()
    }

    fn linked(name: Name, items: Vec<Item<'p>>) -> Self {
        let mut body =
            Body { name, items, results: Vec::new(), targets: Vec::new(), places: HashMap::new(), faults: Vec::new() };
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
        let named = if group.is_empty() { Ok(0..MAX_NODES) } else { item.outputs_named(group) };
        let available = if item.is_counted { item.outputs } else { MAX_NODES };
        let index = named.and_then(|mut numbers| {
            let index = index.parse().ok().and_then(|index| numbers.nth(index)).filter(|&index| index < available);
            index.ok_or_else(|| format!("{name} has {}. They are numbered from 0.", counted(item.outputs, "output")))
        });
        match index {
            Ok(index) => {
                item.outputs = item.outputs.max(index + 1);
                Some(Output { item: at, index })
            }
            Err(reason) => {
                self.faults.push(Diagnostic::new(format!("{who} {reference}, but {reason}")).or_at(span));
                None
            }
        }
    }

    /// The results are the outputs of the nodes that nothing reads, unused inputs and constants aside, or failing that
    /// the last node's. Such a node without outputs, as an assertion is, still runs.
    fn end_at_unread_nodes(&mut self) {
        let mut is_read = vec![false; self.items.len()];
        self.items.iter().flat_map(Item::reads).for_each(|at| is_read[at] = true);
        let with_outputs = || (0..self.items.len()).filter(|&at| self.items[at].outputs > 0);
        let ends: Vec<usize> = with_outputs().filter(|&at| !is_read[at] && !self.items[at].inputs.is_empty()).collect();
        let last = with_outputs().next_back().filter(|_| ends.is_empty());
        let outputs = |item: usize| (0..self.items[item].outputs).map(move |index| Output { item, index });
        self.results = ends.into_iter().chain(last).flat_map(outputs).take(MAX_NODES).collect();
        self.targets = (0..self.items.len()).filter(|&at| !is_read[at] && self.items[at].outputs == 0).collect();
    }

    /// The targets and the items that they and the results need, each after those it reads.
    pub(crate) fn needed_in_order(&self) -> Result<Vec<usize>, Diagnostic> {
        #[derive(Clone, Copy, PartialEq)]
        enum State {
            New,
            OnPath,
            Done,
        }
        let (mut states, mut order) = (vec![State::New; self.items.len()], Vec::new());
        for root in self.targets.iter().copied().chain(self.results.iter().map(|result| result.item)) {
            let (mut path, mut next) = (Vec::new(), Some(root));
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
