//! A region of elementwise ops as a short program on scalars, so that a kernel can call it without making tensors.

use std::collections::HashMap;

use super::Outcome;
use stepfold_ir::{BlockId, Graph, NodeId, live_nodes, structural};
use stepfold_ops::{Conventions, Settle};
use stepfold_tensor::{DType, Scalar};

type ScalarFunction = Box<dyn Fn(&[Scalar]) -> Scalar>;

struct Instruction {
    function: ScalarFunction,
    reads: Vec<usize>,
    writes: usize,
}

pub(super) struct ScalarBody {
    /// The parameters come first.
    registers: Vec<Scalar>,
    params: Vec<DType>,
    instructions: Vec<Instruction>,
    results: Vec<usize>,
}

impl ScalarBody {
    /// `None` if the region holds anything else than elementwise ops on scalars. `outer` gives what it captures.
    pub fn compile(
        graph: &Graph,
        region: BlockId,
        conventions: Conventions,
        outer: &dyn Fn(NodeId) -> Outcome,
    ) -> Option<ScalarBody> {
        let dtype = |id: NodeId| graph[id].ty.as_tensor().filter(|ty| ty.rank() == Some(0)).map(|ty| ty.dtype);
        let params = graph[region].params.iter().map(|&id| dtype(id)).collect::<Option<Vec<_>>>()?;
        let mut registers = vec![Scalar::Int(0); params.len()];
        let mut places: HashMap<NodeId, usize> = graph[region].params.iter().copied().zip(0..).collect();
        let place = |id: NodeId, registers: &mut Vec<Scalar>, places: &HashMap<NodeId, usize>| {
            places.get(&graph.source(id)).copied().or_else(|| {
                dtype(id)?;
                registers.push(outer(graph.source(id)).ok()?.as_tensor()?.get(0));
                Some(registers.len() - 1)
            })
        };
        let mut instructions = Vec::new();
        for id in live_nodes(graph, region).into_iter().filter(|&id| !graph[id].is(structural::COPY)) {
            let (node, result) = (&graph[id], dtype(id)?);
            let reads = node.args.iter().map(|&arg| place(arg, &mut registers, &places)).collect::<Option<Vec<_>>>()?;
            let op = stepfold_dialects::find(&node.op)
                .filter(|op| op.operands().admits(reads.len()) && !stepfold_dialects::is_quantized(node))?;
            let function: ScalarFunction = if stepfold_dialects::is_constant(op.name) {
                let value = node.attrs.get("value")?.as_tensor()?.iter().next()?;
                Box::new(move |_| value)
            } else {
                let (first, last) = (dtype(*node.args.first()?)?, dtype(*node.args.last()?)?);
                let map = stepfold_dialects::map_of(op, &node.attrs, first, result)?;
                Box::new(move |operands| conventions.settle(map.apply(operands, last), result))
            };
            places.insert(id, registers.len());
            instructions.push(Instruction { function, reads, writes: registers.len() });
            registers.push(Scalar::Int(0));
        }
        let results =
            graph[region].controls.iter().map(|&id| place(id, &mut registers, &places)).collect::<Option<_>>()?;
        Some(ScalarBody { registers, params, instructions, results })
    }

    pub fn run(&mut self, args: &[Scalar], results: &mut Vec<Scalar>) {
        for ((register, arg), &dtype) in self.registers.iter_mut().zip(args).zip(&self.params) {
            *register = arg.to(dtype);
        }
        let mut operands = [Scalar::Int(0); 3];
        for Instruction { function, reads, writes } in &self.instructions {
            operands.iter_mut().zip(reads).for_each(|(operand, &at)| *operand = self.registers[at]);
            self.registers[*writes] = function(&operands[..reads.len()]);
        }
        results.extend(self.results.iter().map(|&at| self.registers[at]));
    }
}
