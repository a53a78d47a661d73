//! `sdy.manual_computation`, which is JAX's `shard_map`: one body that runs on each device, and the collectives in it.
//!
//! The devices take turns. Each has frames of its own, and runs until it comes to a collective. Once all have, each
//! goes on with the operands of all. So a collective may stand anywhere, in a call or a loop too.

use super::Value;
use super::control::Entry;
use super::executor::{Machine, Pause};
use super::sharding::{Sharding, part_layout};
use super::value::Fault;
use stepfold_base::diagnostic::Diagnostic;
use stepfold_ir::{Graph, Node, NodeId, Type};
use stepfold_ops::{Attr, Attrs};
use stepfold_tensor::{DType, Scalar, Tensor};

/// The device whose turn it is.
#[derive(Default)]
pub struct Device {
    number: usize,
    /// Each device's operand of the collective that this one is about to pass. Empty until all have come to it.
    exchanged: Vec<Tensor>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Collective {
    AllGather,
    AllReduce,
    AllToAll,
    Permute,
    ReduceScatter,
}

impl Collective {
    /// Only one with a channel exchanges values between the devices of a mesh.
    pub fn of(node: &Node) -> Option<Collective> {
        node.attrs.get("channel_handle")?;
        match &*node.op {
            "stablehlo.all_to_all" => Some(Collective::AllToAll),
            "stablehlo.collective_permute" => Some(Collective::Permute),
            _ if node.attrs.get("use_global_device_ids").is_none() => None,
            "stablehlo.all_gather" => Some(Collective::AllGather),
            "stablehlo.all_reduce" => Some(Collective::AllReduce),
            "stablehlo.reduce_scatter" => Some(Collective::ReduceScatter),
            _ => None,
        }
    }

    /// The devices whose operands reach `device`, in order, and its own place among them.
    pub fn senders(self, node: &Node, device: usize, devices: usize) -> Result<(Vec<usize>, usize), Diagnostic> {
        let name = if self == Collective::Permute { "source_target_pairs" } else { "replica_groups" };
        let misfit = || Diagnostic::new(format!("{} needs {name} that place each device of the mesh.", node.op));
        let mut rows = device_rows(node.attrs.get(name), devices).ok_or_else(misfit)?.into_iter();
        if self == Collective::Permute {
            return Ok((Vec::from_iter(rows.find(|pair| pair.get(1) == Some(&device)).map(|pair| pair[0])), 0));
        }
        let group = rows.find(|group| group.contains(&device)).ok_or_else(misfit)?;
        let place = group.iter().take_while(|&&member| member != device).count();
        Ok((group, place))
    }
}

impl Device {
    pub fn must_wait_at(&self, node: &Node) -> bool {
        self.exchanged.is_empty() && Collective::of(node).is_some()
    }

    pub fn partition_id(&self) -> Value {
        Value::Tensor(Tensor::scalar(DType::UInt32, Scalar::Int(self.number as i128)))
    }
}

/// The shardings of a manual computation's operands and of its results, if stepfold can follow them.
pub fn shardings(graph: &Graph, node: &Node) -> Option<[Vec<Sharding>; 2]> {
    let (inputs, outputs) =
        (Sharding::list(graph, node, "in_shardings")?, Sharding::list(graph, node, "out_shardings")?);
    let &[body] = &node.regions[..] else { return None };
    let devices = inputs.iter().chain(&outputs).next()?.devices();
    let fits = inputs.len() == node.args.len()
        && outputs.len() == graph[body].controls.len()
        && inputs.iter().chain(&outputs).all(|sharding| sharding.devices() == devices);
    fits.then_some([inputs, outputs])
}

impl Machine<'_> {
    pub fn on_each_device(
        &mut self,
        id: NodeId,
        node: &Node,
        [inputs, outputs]: [Vec<Sharding>; 2],
        operands: &[Value],
    ) -> Result<Vec<Value>, Fault> {
        let devices = inputs.iter().chain(&outputs).next().map_or(0, Sharding::devices);
        let shards = |device: usize| {
            let shard = |(operand, sharding): (&Value, &Sharding)| match operand {
                Value::Tensor(x) => x.view(&sharding.shard_layout(x.dtype(), x.shape(), device)?).map(Value::Tensor),
                token => Ok(token.clone()),
            };
            operands.iter().zip(&inputs).map(shard).collect::<Result<Vec<_>, _>>()
        };
        let args = (0..devices).map(shards).collect::<Result<Vec<_>, _>>()?;
        let results = self.take_turns(id, node, args);
        self.state.device = None;
        let results = results?;
        let whole = |(at, sharding): (usize, &Sharding)| {
            let shards: Option<Vec<&Tensor>> = results.iter().map(|results| results[at].as_tensor()).collect();
            shards.map_or_else(|| Ok(Value::token()), |shards| sharding.joined(&shards).map(Value::Tensor))
        };
        Ok(outputs.iter().enumerate().map(whole).collect::<Result<_, _>>()?)
    }

    /// Each device's results.
    fn take_turns(&mut self, id: NodeId, node: &Node, args: Vec<Vec<Value>>) -> Result<Vec<Vec<Value>>, Fault> {
        let depth = self.state.frames.len();
        let mut stacks = Vec::new();
        self.state.device = Some(Device::default());
        for (device, args) in args.into_iter().enumerate() {
            self.enter(id, Entry { block: node.regions[0], args, iteration: device }, None)?;
            stacks.push(self.state.frames.split_off(depth));
        }
        let mut exchanged = Vec::new();
        loop {
            let mut finished = Vec::new();
            let mut waiting = Vec::new();
            for (number, stack) in stacks.iter_mut().enumerate() {
                self.state.device = Some(Device { number, exchanged: exchanged.clone() });
                self.state.frames.append(stack);
                let pause = self.run_until_paused();
                *stack = self.state.frames.split_off(depth);
                match pause {
                    Pause::Waiting(operand) => waiting.push(operand),
                    Pause::Returned(results) => finished.push(self.whole(results)?),
                }
            }
            if waiting.is_empty() {
                return Ok(finished);
            } else if !finished.is_empty() {
                return Err(Diagnostic::new("Some devices wait at a collective that others never reach.").into());
            }
            exchanged = waiting;
        }
    }

    pub fn collective(&mut self, id: NodeId, node: &Node, kind: Collective, operand: &Tensor) -> Result<Value, Fault> {
        let turn = self.state.device.get_or_insert_default();
        let operands = std::mem::take(&mut turn.exchanged);
        let (group, place) = kind.senders(node, turn.number, operands.len())?;
        let mut members = group.iter().map(|&member| operands[member].clone());
        if kind == Collective::Permute {
            let zeros = || Tensor::from_fn(operand.dtype(), operand.shape(), |_| Scalar::Int(0));
            return Ok(Value::Tensor(members.next().map_or_else(zeros, Ok)?));
        }
        let own_part = |x: &Tensor, axis: &str| {
            x.view(&part_layout(x.dtype(), x.shape(), node.attrs.int(axis) as usize, place, group.len())?)
        };
        let result = match kind {
            Collective::AllGather => self.concatenated(id, members.collect(), node.attrs.int("all_gather_dim"))?,
            Collective::AllToAll => {
                let parts = members.map(|x| own_part(&x, "split_dimension")).collect::<Result<_, _>>()?;
                self.concatenated(id, parts, node.attrs.int("concat_dimension"))?
            }
            Collective::ReduceScatter => own_part(&self.reduced(id, node, members.collect())?, "scatter_dimension")?,
            _ => self.reduced(id, node, members.collect())?,
        };
        Ok(Value::Tensor(result))
    }

    fn concatenated(&mut self, id: NodeId, parts: Vec<Tensor>, axis: i64) -> Result<Tensor, Fault> {
        let attrs = Attrs::new().with("dimension", Attr::Int(axis));
        self.applied(id, &Node { attrs, ..Node::new("stablehlo.concatenate", Type::Unknown, Vec::new()) }, parts)
    }

    /// Joins the members' operands in the order of their group, with the collective's region.
    fn reduced(&mut self, id: NodeId, node: &Node, mut members: Vec<Tensor>) -> Result<Tensor, Fault> {
        let map = Node { regions: node.regions.clone(), ..Node::new("stablehlo.map", Type::Unknown, Vec::new()) };
        let first = members.remove(0);
        members.into_iter().try_fold(first, |so_far, next| self.applied(id, &map, vec![so_far, next]))
    }

    fn applied(&mut self, id: NodeId, node: &Node, operands: Vec<Tensor>) -> Result<Tensor, Fault> {
        let result = self.apply_whole(id, node, operands.into_iter().map(Value::Tensor).collect())?;
        Ok(result.tensors().swap_remove(0))
    }
}

/// The rows of a matrix of device numbers.
fn device_rows(attr: Option<&Attr>, devices: usize) -> Option<Vec<Vec<usize>>> {
    let matrix = attr?.as_tensor()?;
    let columns = matrix.shape().last().copied().filter(|&columns| columns > 0 && matrix.rank() == 2)?;
    let numbers =
        matrix.ints().into_iter().map(|number| usize::try_from(number).ok().filter(|&number| number < devices));
    Some(numbers.collect::<Option<Vec<_>>>()?.chunks(columns).map(<[usize]>::to_vec).collect())
}
