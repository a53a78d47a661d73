//! A `shard_map` as one copy of its body for each device, with slices and joins where the devices exchange values.

use super::inline::{Copier, control_of};
use super::no_gradient;
use crate::eval::{self, Collective, Sharding};
use stepfold_base::diagnostic::Diagnostic;
use stepfold_ir::{Graph, Node, NodeId, callees, live_nodes};
use stepfold_ops::primitive::{Join, Primitive};
use stepfold_tensor::{DType, Scalar, Tensor};

pub struct Device<'a> {
    number: usize,
    /// Each collective that it has passed, with the copy that holds its place until all devices are known.
    passed: Vec<(&'a Node, NodeId)>,
}

fn exchanges(graph: &Graph, node: &Node) -> bool {
    let called = callees(node).into_iter().filter_map(|name| graph.function(&name)?.blocks.first().copied());
    let mut within = called.chain(node.regions.iter().copied()).flat_map(|block| live_nodes(graph, block));
    Collective::of(node).is_some() || within.any(|id| exchanges(graph, &graph[id]))
}

impl<'a> Copier<'a> {
    /// Whether a loop or a branch must be spelt out, since the devices meet in it.
    pub fn holds_collective(&self, node: &Node) -> bool {
        self.device.is_some() && control_of(node).is_some() && exchanges(self.from, node)
    }

    /// The copy of a node whose meaning depends on the device in hand.
    pub fn on_device(&mut self, node: &'a Node, args: &[NodeId]) -> Result<Option<NodeId>, Diagnostic> {
        let Some(number) = self.device.as_ref().map(|device| device.number) else { return Ok(None) };
        if node.is("stablehlo.partition_id") {
            return self.constant(Tensor::scalar(DType::UInt32, Scalar::Int(number as i128))).map(Some);
        }
        if Collective::of(node).is_none() || args.len() != 1 {
            return Ok(None);
        }
        let copy = self.add(Node::new(node.op.clone(), node.ty.clone(), args.to_vec()))?;
        self.device.iter_mut().for_each(|device| device.passed.push((node, copy)));
        Ok(Some(copy))
    }

    pub fn on_each_device(&mut self, node: &'a Node, operands: &[NodeId]) -> Result<Vec<NodeId>, Diagnostic> {
        let [inputs, outputs] = eval::shardings(self.from, node).ok_or_else(|| no_gradient(&node.op))?;
        let mut results = Vec::new();
        let mut passed = Vec::new();
        for number in 0..inputs.iter().chain(&outputs).next().map_or(0, Sharding::devices) {
            let shards = operands.iter().zip(&inputs).map(|(&x, sharding)| self.shard(x, sharding, number));
            let shards = shards.collect::<Result<Vec<_>, _>>()?;
            self.device = Some(Device { number, passed: Vec::new() });
            results.push(self.enter(node.regions[0], &shards)?);
            passed.extend(self.device.take().map(|device| device.passed));
        }
        if passed.iter().any(|own| own.len() != passed[0].len()) {
            return Err(Diagnostic::new("Some devices wait at a collective that others never reach."));
        }
        for turn in 0..passed[0].len() {
            let operands: Vec<NodeId> = passed.iter().map(|own| self.to[own[turn].1].args[0]).collect();
            for (device, (collective, copy)) in passed.iter().map(|own| own[turn]).enumerate() {
                let result = self.exchanged(collective, &operands, device)?;
                let same = self.primitive_node(&Primitive::reshape(&self.type_of(result)?.1), vec![result])?;
                self.to.replace(copy, same);
            }
        }
        let whole = |(at, sharding)| self.joined(&Vec::from_iter(results.iter().map(|own| own[at])), sharding);
        outputs.iter().enumerate().map(whole).collect()
    }

    fn shard(&mut self, x: NodeId, sharding: &Sharding, device: usize) -> Result<NodeId, Diagnostic> {
        if self.to[x].ty.as_tensor().is_none() {
            return Ok(x);
        }
        let (dtype, sizes) = self.type_of(x)?;
        self.primitive(Primitive::View(sharding.shard_layout(dtype, &sizes, device)?), vec![x])
    }

    fn joined(&mut self, shards: &[NodeId], sharding: &Sharding) -> Result<NodeId, Diagnostic> {
        let Some(rank) = self.to[shards[0]].ty.as_tensor().and_then(|ty| ty.rank()) else { return Ok(shards[0]) };
        let counts = sharding.counts(rank)?;
        let mut parts: Vec<NodeId> = sharding.holders(&counts).into_iter().map(|device| shards[device]).collect();
        for (axis, &count) in counts.iter().enumerate().rev().filter(|(_, count)| **count > 1) {
            parts = parts.chunks(count).map(|row| self.join(row.to_vec(), axis as i64)).collect::<Result<_, _>>()?;
        }
        Ok(parts[0])
    }

    /// What a collective gives to one device, from the operands of all.
    fn exchanged(&mut self, node: &Node, operands: &[NodeId], device: usize) -> Result<NodeId, Diagnostic> {
        let kind = Collective::of(node).ok_or_else(|| no_gradient(&node.op))?;
        let (senders, place) = kind.senders(node, device, operands.len())?;
        let members: Vec<NodeId> = senders.iter().map(|&sender| operands[sender]).collect();
        let own_part = |copier: &mut Self, x: NodeId, axis: &str| {
            let (dtype, sizes) = copier.type_of(x)?;
            let part = eval::part_layout(dtype, &sizes, node.attrs.int(axis) as usize, place, senders.len())?;
            copier.primitive(Primitive::View(part), vec![x])
        };
        match kind {
            Collective::Permute if members.is_empty() => {
                let (dtype, sizes) = self.type_of(operands[device])?;
                self.constant(Tensor::scalar(dtype, Scalar::Int(0)).broadcast(&sizes)?)
            }
            Collective::Permute => Ok(members[0]),
            Collective::AllGather => self.join(members, node.attrs.int("all_gather_dim")),
            Collective::AllToAll => {
                let parts = members.iter().map(|&x| own_part(self, x, "split_dimension")).collect::<Result<_, _>>()?;
                self.join(parts, node.attrs.int("concat_dimension"))
            }
            Collective::AllReduce => self.reduced(node, &members),
            Collective::ReduceScatter => {
                let whole = self.reduced(node, &members)?;
                own_part(self, whole, "scatter_dimension")
            }
        }
    }

    fn join(&mut self, parts: Vec<NodeId>, axis: i64) -> Result<NodeId, Diagnostic> {
        self.primitive(Primitive::Join(Join { axis: axis as usize }), parts)
    }

    fn reduced(&mut self, node: &Node, members: &[NodeId]) -> Result<NodeId, Diagnostic> {
        members[1..].iter().try_fold(members[0], |so_far, &next| {
            let regions = node.regions.iter().map(|&region| self.block(region)).collect::<Result<_, _>>()?;
            self.add(Node { regions, ..Node::new("stablehlo.map", self.to[next].ty.clone(), vec![so_far, next]) })
        })
    }
}
