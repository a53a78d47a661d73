//! Runs a Go function on scalars, keeping the bits of every value.

use std::collections::BTreeMap;

use super::meaning::{Input, MachineType, Meaning};
use super::memory::Memory;
use super::signature::{parameter_of, result_slot_name};
use super::{Aux, AuxKind, GoType, Target, parameter_names, schedule, value_numbers};
use stepfold_base::diagnostic::{Diagnostic, counted};
use stepfold_base::limits::MAX_GO_STEPS;
use stepfold_ir::{BlockId, Function, Graph, Name, Node, NodeId, Type};
use stepfold_tensor::{DType, Scalar, Tensor};

/// A value's register, and a second for a pair. `None` is unknown or undefined.
pub type Words = [Option<u64>; 2];

pub struct Trace {
    /// By node id. In a loop each holds its last value; one that control never reached is unknown.
    pub words: Vec<Words>,
    pub results: Result<Vec<Tensor>, Diagnostic>,
}

/// The dtype of a scalar that fits one register.
pub fn scalar_dtype(ty: &Type) -> Option<DType> {
    GoType::of(ty)?.dtype().filter(|dtype| !dtype.is_complex())
}

/// Evaluates as much as the inputs allow. An input that is `None` is unknown.
pub fn trace(graph: &Graph, inputs: &[Option<Tensor>]) -> Trace {
    trace_with_upper_bits(graph, inputs, None)
}

/// The bits above a generic op's narrow result are arbitrary. `upper_ones` makes them all ones or all zeros.
pub fn trace_with_upper_bits(graph: &Graph, inputs: &[Option<Tensor>], upper_ones: Option<bool>) -> Trace {
    let (target, unknown) = (Target::of(graph), vec![[None; 2]; graph.node_count()]);
    let Some(function) = graph.functions.get(graph.entry) else {
        return Trace { words: unknown, results: Err(Diagnostic::new("There is no function to run.")) };
    };
    let mut machine = Machine {
        graph,
        target,
        function,
        names: parameter_names(function),
        inputs: Vec::new(),
        words: unknown,
        memory: Memory::new(target == Target::S390x),
        addresses: BTreeMap::new(),
        upper_ones,
    };
    let results = machine.accept(inputs).and_then(|()| machine.run());
    Trace { words: machine.words, results }
}

struct Machine<'a> {
    graph: &'a Graph,
    target: Target,
    function: &'a Function,
    names: Vec<Name>,
    inputs: Vec<Option<u64>>,
    words: Vec<Words>,
    memory: Memory,
    addresses: BTreeMap<Name, u64>,
    upper_ones: Option<bool>,
}

impl Machine<'_> {
    fn accept(&mut self, inputs: &[Option<Tensor>]) -> Result<(), Diagnostic> {
        let params = &self.function.params;
        if inputs.len() != params.len() {
            let wanted = counted(params.len(), "input");
            return Err(Diagnostic::new(format!("{} takes {wanted}, not {}.", self.function.name, inputs.len())));
        }
        for (index, (input, ty)) in inputs.iter().zip(params).enumerate() {
            let word = match (input, scalar_dtype(ty)) {
                (Some(tensor), Some(dtype)) if tensor.len() == 1 && tensor.dtype() == dtype => {
                    let value = tensor.get(0);
                    Some(if dtype.is_float() { value.to_bits(dtype) as u64 } else { value.as_int() as u64 })
                }
                (Some(tensor), Some(dtype)) => {
                    let (number, found) = (index + 1, tensor.ty());
                    return Err(Diagnostic::new(format!("Input {number} must be one {dtype}, not {found}.")));
                }
                _ => None,
            };
            self.inputs.push(word);
        }
        Ok(())
    }

    fn run(&mut self) -> Result<Vec<Tensor>, Diagnostic> {
        let graph = self.graph;
        let mut block = *self.function.blocks.first().ok_or_else(|| Diagnostic::new("The function has no block."))?;
        let mut orders = BTreeMap::new();
        let mut edge = None;
        while self.memory.steps.check().is_ok() {
            let order: &Vec<NodeId> = orders.entry(block).or_insert_with(|| schedule(graph, block));
            let (phis, others) = order.split_at(order.partition_point(|&id| graph[id].is("Phi")));
            // Phis read their arguments all at once: one may be another's argument.
            let chosen: Vec<Words> =
                phis.iter().map(|&phi| edge.map_or([None; 2], |i| self.arg(&graph[phi], i))).collect();
            phis.iter().zip(chosen).for_each(|(phi, words)| self.words[phi.0 as usize] = words);
            for &id in others {
                if self.memory.steps.check().is_ok() {
                    self.words[id.0 as usize] = self.value(&graph[id]);
                }
            }
            if self.memory.steps.check().is_err() {
                break;
            }
            if &*graph[block].kind == "Ret" {
                return self.results(block);
            }
            self.memory.steps.charge(order.len() as u64 + 1);
            let taken = self.successor(block)?;
            let (succs, from) = (&graph[block].succs, block);
            block = succs[taken];
            let parallel = succs[..taken].iter().filter(|&&succ| succ == block).count();
            edge =
                graph[block].preds.iter().enumerate().filter(|(_, pred)| **pred == from).nth(parallel).map(|(i, _)| i);
        }
        Err(Diagnostic::new(format!("The function is still running after {MAX_GO_STEPS} steps. Try smaller inputs.")))
    }

    fn arg(&self, node: &Node, index: usize) -> Words {
        node.args.get(index).map_or([None; 2], |arg| self.words[arg.0 as usize])
    }

    fn value(&mut self, node: &Node) -> Words {
        match &*node.op {
            "Copy" => self.arg(node, 0),
            "Select0" => [self.arg(node, 0)[0], None],
            "Select1" => [self.arg(node, 0)[1], None],
            "Arg" | "ArgIntReg" | "ArgFloatReg" => {
                [parameter_of(self.function, &self.names, node).and_then(|index| self.inputs[index]), None]
            }
            name => {
                let Some((op, meaning)) = self.target.op(name).and_then(|op| Some((op, op.meaning()?))) else {
                    return [None; 2];
                };
                let aux = match op.aux {
                    AuxKind::CCop | AuxKind::Arm64Conditional => truth_table(node.aux_int & 0xffff),
                    _ => self.aux_word(Aux::of(&node.aux)),
                };
                let [word, second] =
                    self.apply(meaning, &node.args, [Some(node.aux_int as u64), aux, type_bits(&node.ty)]);
                match (self.upper_ones, meaning.results[0].0) {
                    // A truncation is a copy, and so keeps the upper bits that its operand had.
                    (Some(ones), MachineType::Low(bits) | MachineType::Signed(bits) | MachineType::Unsigned(bits))
                        if op.target == Target::Generic && !name.starts_with("Trunc") =>
                    {
                        let upper = u64::MAX.unbounded_shl(bits);
                        [word.map(|word| if ones { word | upper } else { word & !upper }), second]
                    }
                    _ => [word, second],
                }
            }
        }
    }

    fn apply(&mut self, meaning: &Meaning, args: &[NodeId], [aux_int, aux, bits]: [Option<u64>; 3]) -> Words {
        let mut input = |input| match input {
            Input::Argument(index) => self.words[args.get(index)?.0 as usize][0],
            Input::AuxInt => aux_int,
            Input::Aux => aux,
            Input::TypeBits => bits,
        };
        meaning.evaluate(&mut input, &mut |primitive, operands| self.memory.apply(primitive, operands))
    }

    fn aux_word(&mut self, aux: Option<&Aux>) -> Option<u64> {
        match aux {
            Some(Aux::Sym(name)) => Some(self.address(name)),
            Some(Aux::Type(ty)) => type_bits(ty),
            Some(Aux::S390xCondition(mask)) => Some((*mask).into()),
            Some(&Aux::S390xRotation { start, end, amount }) => {
                Some(u32::from_be_bytes([0, start, end, amount]).into())
            }
            Some(_) => None,
            None => Some(0),
        }
    }

    /// Variables lie 4 GiB apart, in the order in which they are met.
    fn address(&mut self, name: &Name) -> u64 {
        let next = (self.addresses.len() as u64 + 1) << 32;
        *self.addresses.entry(name.clone()).or_insert(next)
    }

    /// The index of the successor that control goes to.
    fn successor(&mut self, id: BlockId) -> Result<usize, Diagnostic> {
        let (graph, block) = (self.graph, &self.graph[id]);
        let span = block.controls.first().and_then(|&control| graph[control].span);
        let stop = |what: &str| Diagnostic::new(format!("{} {what}.", graph.block_name(id))).or_at(span);
        let Some((kind, meaning)) = self.target.block_kind(&block.kind).and_then(|kind| Some((kind, kind.meaning()?)))
        else {
            return Err(match &*block.kind {
                "Exit" => stop("is reached with these inputs, and the function panics there"),
                kind => stop(&format!("ends in {kind}, which cannot be evaluated")),
            });
        };
        let aux = self.aux_word(Aux::of(&block.aux));
        let [Some(word), _] = self.apply(meaning, &block.controls, [Some(block.aux_int as u64), aux, None]) else {
            let unknown = block.controls.iter().find(|control| self.words[control.0 as usize][0].is_none());
            return Err(unknown.map_or_else(|| stop("lacks its condition"), |&control| self.why_unknown(control)));
        };
        let index = if kind.successors().is_some() { u64::from(word == 0) } else { word };
        usize::try_from(index).ok().filter(|&index| index < block.succs.len()).ok_or_else(|| stop("has nowhere to go"))
    }

    fn results(&mut self, block: BlockId) -> Result<Vec<Tensor>, Diagnostic> {
        let (graph, function) = (self.graph, self.function);
        let control = graph[block].controls.first().map(|&control| graph.source(control));
        let returned = match &control {
            Some(id) if graph[*id].is("MakeResult") => &graph[*id].args[..],
            other => other.as_slice(),
        };
        let (&memory, in_registers) = returned.split_last().ok_or_else(|| Diagnostic::new("Ret names no value."))?;
        let dtypes = function.results.iter().map(|ty| {
            let message = || format!("Only numbers and bools can be shown as results, and not {ty}.");
            scalar_dtype(ty).ok_or_else(|| Diagnostic::new(message()))
        });
        let dtypes: Vec<DType> = dtypes.collect::<Result<_, _>>()?;
        let result = |(index, dtype): (usize, DType)| {
            let word = match (in_registers.get(index), self.words[memory.0 as usize][0]) {
                (Some(&id), _) => self.words[id.0 as usize][0].ok_or_else(|| self.why_unknown(id))?,
                (None, None) => return Err(self.why_unknown(memory)),
                (None, Some(state)) => {
                    let slot = result_slot_name(index);
                    let address = self.address(&slot);
                    let missing = || Diagnostic::new(format!("Nothing is stored in {slot}, the place of a result."));
                    self.memory.load(dtype.bytes() as u64, address, state).ok_or_else(missing)?
                }
            };
            Ok(Tensor::scalar(dtype, Scalar::from_bits(word.into(), dtype)))
        };
        dtypes.into_iter().enumerate().map(result).collect()
    }

    /// Follows unknown arguments back to the value that started it.
    fn why_unknown(&self, mut id: NodeId) -> Diagnostic {
        let graph = self.graph;
        let mut seen = vec![false; graph.node_count()];
        let evaluated = |node: &Node| {
            matches!(&*node.op, "Phi" | "Select0" | "Select1" | "SelectN")
                || self.target.op(&node.op).is_some_and(|op| op.meaning().is_some())
        };
        while evaluated(&graph[id]) {
            seen[id.0 as usize] = true;
            let unknown = |arg: &&NodeId| !seen[arg.0 as usize] && self.words[arg.0 as usize][0].is_none();
            let Some(&arg) = graph[id].args.iter().find(unknown) else { break };
            id = arg;
        }
        let node = &graph[id];
        let parameter = parameter_of(self.function, &self.names, node);
        if let Some(at) = parameter.filter(|&at| scalar_dtype(&self.function.params[at]).is_some()) {
            let name = Some(&*self.names[at]).filter(|name| !name.is_empty()).map_or(format!("arg{at}"), str::to_owned);
            return Diagnostic::new(format!("{name} has no value yet.")).or_at(node.span);
        }
        let reads_memory = node.args.last().is_some_and(|&last| graph[last].ty == GoType::Mem);
        let reason = match () {
            () if node.op.starts_with("Arg") => "is a parameter with no input. Only numbers and bools can be inputs",
            () if !evaluated(node) => "is an op that cannot be evaluated",
            () if reads_memory => "needs memory that this function has not written",
            () => {
                "has no defined value for these inputs, as with a divisor of zero, or a float or a bounded shift out of range"
            }
        };
        Diagnostic::new(format!("v{} = {} {reason}.", value_numbers(graph)[id.0 as usize], node.op)).or_at(node.span)
    }
}

fn type_bits(ty: &Type) -> Option<u64> {
    GoType::of(ty)?.size()?.checked_mul(8)
}

/// Bit `n` says whether the ARM64 condition with this op number holds of the flags `n`.
pub fn truth_table(condition: i64) -> Option<u64> {
    let meaning = Target::Arm64.op_numbered(condition)?.meaning()?;
    let holds = |flags| meaning.evaluate(&mut |_| Some(flags), &mut |_, _| None)[0];
    (0..16).try_fold(0, |table, flags| Some(table | (holds(flags)? & 1) << flags))
}
