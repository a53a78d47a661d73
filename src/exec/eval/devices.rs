//! `sdy.manual_computation`, which is JAX's `shard_map`: one body that runs on each device, and the collectives in it.
//!
//! The devices take turns. Each runs from the start up to the first collective that not all have reached, and leaves
//! its operand there. So a collective may stand anywhere, in a call or a loop too.

use super::Value;
use super::machine::{Machine, Stop};
use super::sharding::{Sharding, equal_part};
use stepfold_base::diagnostic::Diagnostic;
use stepfold_ir::{Graph, Node, Type};
use stepfold_ops::{Attr, Attrs};
use stepfold_tensor::{DType, Scalar, Tensor};

/// The state of the devices during one's turn.
#[derive(Default)]
pub struct Turn {
    device: usize,
    /// For each collective that all have reached, in order, each device's operand.
    exchanged: Vec<Vec<Tensor>>,
    /// How many of those this device has passed.
    passed: usize,
    /// Its operand of the next.
    waiting: Option<Tensor>,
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
}

impl Turn {
    pub fn partition_id(&self) -> Value {
        Value::Tensor(Tensor::scalar(DType::UInt32, Scalar::Int(self.device as i128)))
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
        node: &Node,
        [inputs, outputs]: [Vec<Sharding>; 2],
        operands: &[Value],
    ) -> Result<Vec<Value>, Stop> {
        let devices = inputs.iter().chain(&outputs).next().map_or(0, Sharding::devices);
        let shards = |device: usize| {
            let shard = |(operand, sharding): (&Value, &Sharding)| match operand {
                Value::Tensor(x) => sharding.shard(x, device).map(Value::Tensor),
                token => Ok(token.clone()),
            };
            operands.iter().zip(&inputs).map(shard).collect::<Result<Vec<_>, _>>()
        };
        let args = (0..devices).map(shards).collect::<Result<Vec<_>, _>>()?;
        self.turn = Some(Turn::default());
        let results = self.unrecorded(|machine| machine.take_turns(node, &args));
        self.turn = None;
        let results = results?;
        let whole = |(at, sharding): (usize, &Sharding)| {
            let shards: Option<Vec<&Tensor>> = results.iter().map(|results| results[at].as_tensor()).collect();
            shards.map_or_else(|| Ok(Value::token()), |shards| sharding.joined(&shards).map(Value::Tensor))
        };
        Ok(outputs.iter().enumerate().map(whole).collect::<Result<_, _>>()?)
    }

    /// Each device's results.
    fn take_turns(&mut self, node: &Node, args: &[Vec<Value>]) -> Result<Vec<Vec<Value>>, Stop> {
        loop {
            let (mut finished, mut waiting) = (Vec::new(), Vec::new());
            for (device, args) in args.iter().enumerate() {
                let turn = self.turn.get_or_insert_default();
                (turn.device, turn.passed) = (device, 0);
                let results = self.call(node.regions[0], args);
                match self.turn.get_or_insert_default().waiting.take() {
                    Some(operand) => {
                        // Waiting is what halted this device.
                        self.halt = None;
                        waiting.push(operand);
                    }
                    None => finished.push(results?),
                }
            }
            if waiting.is_empty() {
                return Ok(finished);
            } else if !finished.is_empty() {
                return Err(Diagnostic::new("Some devices wait at a collective that others never reach.").into());
            }
            self.turn.get_or_insert_default().exchanged.push(waiting);
        }
    }

    pub fn collective(&mut self, node: &Node, kind: Collective, operand: &Tensor) -> Result<Value, Stop> {
        let turn = self.turn.get_or_insert_default();
        let Some(operands) = turn.exchanged.get(turn.passed).cloned() else {
            turn.waiting.get_or_insert_with(|| operand.clone());
            return Err(Diagnostic::new("The other devices have not come this far.").into());
        };
        turn.passed += 1;
        let (device, name) =
            (turn.device, if kind == Collective::Permute { "source_target_pairs" } else { "replica_groups" });
        let misfit = || Diagnostic::new(format!("{} needs {name} that place each device of the mesh.", node.op));
        let rows = device_rows(node.attrs.get(name), operands.len()).ok_or_else(misfit)?;
        if kind == Collective::Permute {
            let source = rows.iter().find(|pair| pair.get(1) == Some(&device)).map(|pair| operands[pair[0]].clone());
            let zeros = || Tensor::from_fn(operand.dtype(), operand.shape(), |_| Scalar::Int(0));
            return Ok(Value::Tensor(source.map_or_else(zeros, Ok)?));
        }
        let group = rows.iter().find(|group| group.contains(&device)).ok_or_else(misfit)?;
        let members = group.iter().map(|&member| operands[member].clone());
        let place = group.iter().take_while(|&&member| member != device).count();
        let own_part = |x: &Tensor, axis: &str| equal_part(x, node.attrs.int(axis) as usize, place, group.len());
        let result = match kind {
            Collective::AllGather => self.concatenated(members.collect(), node.attrs.int("all_gather_dim"))?,
            Collective::AllToAll => {
                let parts = members.map(|x| own_part(&x, "split_dimension")).collect::<Result<_, _>>()?;
                self.concatenated(parts, node.attrs.int("concat_dimension"))?
            }
            Collective::ReduceScatter => own_part(&self.reduced(node, members.collect())?, "scatter_dimension")?,
            _ => self.reduced(node, members.collect())?,
        };
        Ok(Value::Tensor(result))
    }

    fn concatenated(&mut self, parts: Vec<Tensor>, axis: i64) -> Result<Tensor, Stop> {
        let attrs = Attrs::new().with("dimension", Attr::Int(axis));
        self.applied(&Node { attrs, ..Node::new("stablehlo.concatenate", Type::Unknown, Vec::new()) }, parts)
    }

    /// Joins the members' operands in the order of their group, with the collective's region.
    fn reduced(&mut self, node: &Node, mut members: Vec<Tensor>) -> Result<Tensor, Stop> {
        let map = Node { regions: node.regions.clone(), ..Node::new("stablehlo.map", Type::Unknown, Vec::new()) };
        let first = members.remove(0);
        members.into_iter().try_fold(first, |so_far, next| self.applied(&map, vec![so_far, next]))
    }

    fn applied(&mut self, node: &Node, operands: Vec<Tensor>) -> Result<Tensor, Stop> {
        let result = self.apply(node, &operands.into_iter().map(Value::Tensor).collect::<Vec<_>>())?;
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
