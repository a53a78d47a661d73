//! AllReduce: every replica ends with the reduction of all of them, by messages round a ring or through a tree.

use super::fold::{Partial, ReduceKind, Reducer};
use super::{
    Args, AttrDef, AttrKind, Cell, Computation, Event, Example, Family, Figure, Grad, Gradient, Input, Message, OpDef,
    OpError, OpResult, Panel, Register, Signature, Step, Switch, Topology, Value,
};
use stepfold_base::diagnostic::counted;
use stepfold_tensor::DType::Float32;
use stepfold_tensor::{DTypes, Tensor, TensorType};

/// More devices than this are too many to draw or to list.
const MOST_DRAWN: usize = 16;

pub static OPS: &[OpDef] = &[OpDef {
    name: "AllReduce",
    family: Family::Replicas,
    doc: "Combines the replicas' tensors cell by cell, and leaves the result on every replica.",
    dtypes: DTypes::NUMBER,
    inputs: &[Input {
        is_list: true,
        label: "Replica",
        ..Input::tensor("inputs", "Each device's tensor, all of one shape.")
    }],
    attrs: &[
        AttrDef::new(
            "reduce_op",
            AttrKind::Choice(&["Add", "Mul", "Min", "Max", "Mean"], Some("Add")),
            "How the replicas' cells combine.",
        ),
        AttrDef::new(
            "algorithm",
            AttrKind::Choice(&["ring", "tree"], Some("ring")),
            "Pass chunks round a ring twice, or send everything up a tree and down again.",
        ),
    ],
    switches: &[Switch::Accumulator, Switch::NanInMax, Switch::FlushToZero],
    example: Example::new(Float32, &["[1, 2, 3]", "[10, 20, 30]", "[100, 200, 300]"]),
    types,
    plan: AllReduce::plan,
    lower: |op| op.as_a_whole(crate::primitive::Reach::Batched(op.shape().len())),
    grad: Gradient::Rule(gradient),
    ..OpDef::BASE
}];

fn kind(reduce_op: &str) -> ReduceKind {
    match reduce_op {
        "Mul" => ReduceKind::Prod,
        "Min" => ReduceKind::Min,
        "Max" => ReduceKind::Max,
        "Mean" => ReduceKind::Mean,
        _ => ReduceKind::Sum,
    }
}

fn types(signature: &Signature) -> OpResult<Vec<TensorType>> {
    let (replicas, reduce_op) = (signature.operands.len(), signature.attrs.text("reduce_op"));
    if replicas < 2 {
        return Err(OpError::input(0, "AllReduce needs at least 2 replicas. Add another tensor."));
    }
    if signature.dtype(0).is_complex() && !kind(reduce_op).is_arithmetic() {
        return Err(OpError::attr("reduce_op", format!("Complex numbers have no {reduce_op}. Use Add, Mul or Mean.")));
    }
    Ok(vec![signature.common_type(0..replicas)?; replicas])
}

fn gradient<'t>(g: &Grad<'t>) -> Value<'t> {
    let cotangents: Vec<Value> = (0..g.outputs.len()).map(|output| g.cotangent(output)).collect();
    let total = cotangents[0].op("AddN", &cotangents[1..]);
    let others = || g.inputs.iter().enumerate().filter(|&(at, _)| at != g.wrt).map(|(_, &x)| x);
    let wins = |x: Value<'t>| x.op("Equal", &[g.result()]).cast(x.dtype());
    match kind(g.attrs.text("reduce_op")) {
        ReduceKind::Sum => total,
        ReduceKind::Mean => total / g.inputs.len() as f64,
        ReduceKind::Prod => others().fold(total, |product, x| product * x.conj()),
        _ => total * wins(g.own()) / others().fold(wins(g.own()), |count, x| count + wins(x)),
    }
}

/// Every element makes two hops for each device but one. In the first half they combine, and in the second they copy.
/// A step is one hop of one element.
struct AllReduce {
    args: Args,
    reducer: Reducer,
    topology: Topology,
    devices: usize,
    len: usize,
}

impl AllReduce {
    fn plan(args: Args) -> OpResult<Box<dyn Computation>> {
        Ok(Box::new(AllReduce {
            reducer: Reducer::new(kind(args.attrs.text("reduce_op")), args.output_dtype(), args.conventions)?,
            topology: if args.attrs.text("algorithm") == "tree" { Topology::Tree } else { Topology::Ring },
            devices: args.inputs.len(),
            len: args.inputs[0].len(),
            args,
        }))
    }

    fn combining_hops(&self) -> usize {
        self.devices - 1
    }

    /// On a ring, chunk c sets out from device c.
    fn chunk(&self, element: usize) -> usize {
        element / self.len.div_ceil(self.devices)
    }

    /// The sender and the receiver.
    fn route(&self, element: usize, hop: usize) -> (usize, usize) {
        let parent = |child: usize| (child - 1) / 2;
        match (self.topology, hop.checked_sub(self.combining_hops())) {
            (Topology::Ring, _) => {
                ((self.chunk(element) + hop) % self.devices, (self.chunk(element) + hop + 1) % self.devices)
            }
            (Topology::Tree, None) => (self.devices - 1 - hop, parent(self.devices - 1 - hop)),
            (Topology::Tree, Some(down)) => (parent(down + 1), down + 1),
        }
    }

    /// What each device holds of an element after some hops.
    fn holdings(&self, element: usize, hops: usize) -> Vec<Partial> {
        let mut held: Vec<Partial> = self.args.inputs.iter().map(|x| self.reducer.lift(x.get(element), 0)).collect();
        for hop in 0..hops {
            let (from, to) = self.route(element, hop);
            held[to] = if hop < self.combining_hops() { self.reducer.join(&held[to], &held[from]) } else { held[from] };
        }
        held
    }

    fn step_of(&self, element: usize, hop: usize) -> u64 {
        hop as u64 * self.len as u64 + element as u64 + 1
    }

    /// The input cells that a combining hop is the first to read.
    fn first_reads(&self, element: usize, hop: usize) -> Vec<Cell> {
        let is_new = |&device: &usize| self.first_hop(element, device) == hop;
        let (from, to) = self.route(element, hop);
        [from, to].into_iter().filter(is_new).map(|device| Cell::input(device, element)).collect()
    }

    fn first_hop(&self, element: usize, device: usize) -> usize {
        let involves = |&hop: &usize| <[usize; 2]>::from(self.route(element, hop)).contains(&device);
        (0..self.combining_hops()).find(involves).unwrap_or(0)
    }

    fn show(&self, partial: &Partial) -> String {
        match partial.terms == self.devices {
            true => self.reducer.finish(partial).show(self.args.output_dtype()),
            false => self.reducer.show(partial.value),
        }
    }

    /// Each device's buffer after step `at`: whole if it is short, and otherwise the element in flight.
    fn buffers(&self, at: u64, element: usize, receiver: Option<usize>) -> Vec<Register> {
        const LONGEST_WHOLE: usize = 6;
        let elements = if self.len <= LONGEST_WHOLE { 0..self.len } else { element..element + 1 };
        let hops = |element: usize| (at + (self.len - 1 - element) as u64) / self.len as u64;
        let held: Vec<Vec<Partial>> = elements.map(|element| self.holdings(element, hops(element) as usize)).collect();
        let register = |device: usize| {
            let cells = held.iter().map(|held| self.show(&held[device])).collect::<Vec<_>>().join(", ");
            let value = if self.len <= LONGEST_WHOLE { format!("[{cells}]") } else { format!("[…, {cells}, …]") };
            Register { label: format!("device {device}"), value, is_active: receiver == Some(device) }
        };
        (0..self.devices.min(MOST_DRAWN)).map(register).collect()
    }

    fn figure(&self, messages: Vec<Message>) -> Option<Figure> {
        let links = match self.topology {
            Topology::Ring => (0..self.devices).map(|device| (device, (device + 1) % self.devices)).collect(),
            Topology::Tree => (1..self.devices).map(|child| (child, (child - 1) / 2)).collect(),
        };
        let devices = (0..self.devices).map(|device| format!("device {device}")).collect();
        (self.devices <= MOST_DRAWN).then_some(Figure::Network { topology: self.topology, devices, links, messages })
    }

    fn introduction(&self) -> Step {
        let (devices, hops) = (self.devices, self.combining_hops());
        let mut step = Step::saying(match self.topology {
            Topology::Ring => format!(
                "Each tensor is cut into {devices} chunks. Each chunk goes round the ring, gathering the {} for {}, and \
                 then handing it out for {hops} more.",
                self.reducer.noun(),
                counted(hops, "round")
            ),
            Topology::Tree => "Each device sends what it has gathered up to its parent. Then the root's result is \
                               passed back down."
                .to_owned(),
        });
        if self.len == 0 {
            step.note(Event::Empty, "The tensors have no cells, so there is nothing to send.");
        }
        Step { registers: self.buffers(0, 0, None), figure: self.figure(Vec::new()), ..step }
    }
}

impl Computation for AllReduce {
    fn args(&self) -> &Args {
        &self.args
    }

    fn run(&self) -> OpResult<Vec<Tensor>> {
        let result = |element| {
            let (_, owner) = self.route(element, self.combining_hops() - 1);
            self.reducer.finish(&self.holdings(element, self.combining_hops())[owner])
        };
        Ok(vec![Tensor::from_fn(self.args.output_dtype(), self.args.output_shape(), result)?; self.devices])
    }

    fn steps(&self) -> u64 {
        2 * self.combining_hops() as u64 * self.len as u64
    }

    fn step(&mut self, at: u64) -> Step {
        let Some(taken) = at.checked_sub(1) else { return self.introduction() };
        let (hop, element) = ((taken / self.len as u64) as usize, (taken % self.len as u64) as usize);
        let ((from, to), held, reducer) = (self.route(element, hop), self.holdings(element, hop), &self.reducer);
        let (sent, target) = (self.show(&held[from]), Cell::output(to, element));
        let mut step = Step { target: Some(target), ..Step::default() };
        let subject = match self.topology {
            Topology::Ring => format!("Round {}, chunk {}: device {from} sends {sent}", hop + 1, self.chunk(element)),
            Topology::Tree if to < from => format!("Device {from} sends {sent} up"),
            Topology::Tree => format!("Device {from} sends {sent} down"),
        };
        let mut received = held[from];
        if hop < self.combining_hops() {
            reducer.tell_join(&mut step, &subject, &format!("device {to}"), &held[to], &held[from]);
            (received, step.reads) = (reducer.join(&held[to], &held[from]), self.first_reads(element, hop));
            if received.terms == self.devices && reducer.has_ending() {
                reducer.tell_ending(&mut step, &received);
            }
        } else {
            step.formula = format!("copy {sent}");
            step.reads = vec![Cell::output(from, element)];
            step.say(&format!("{subject}, and device {to} keeps a copy of it."));
        }
        if received.terms == self.devices {
            step.say(&format!("That completes {}.", self.args.cell_name(target)));
            step.writes.push((target, reducer.finish(&received)));
        }
        let figure = self.figure(vec![Message { from, to, label: sent }]);
        Step { registers: self.buffers(at, element, Some(to)), figure, ..step }
    }

    fn written_at(&self, cell: Cell) -> u64 {
        let mut hops = self.combining_hops() - 1..2 * self.combining_hops();
        hops.find(|&hop| Panel::Output(self.route(cell.index, hop).1) == cell.panel)
            .map_or(0, |hop| self.step_of(cell.index, hop))
    }

    fn link(&self, source: Cell, result: Cell) -> Option<u64> {
        let Panel::Input(device) = source.panel else { return None };
        (source.index == result.index).then(|| self.step_of(source.index, self.first_hop(source.index, device)))
    }

    fn stops(&self, at: u64) -> (u64, u64) {
        let round = (self.len as u64).max(1);
        (at.saturating_sub(1) / round * round, self.steps().min((at / round + 1) * round))
    }
}
