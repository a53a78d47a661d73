//! The nodes that each instruction becomes.

use super::attrs::{self, REGIONS};
use super::build::{Builder, Value};
use super::shape::{Array, Shape};
use super::syntax::{Cursor, Instruction, Parsed};
use crate::mlir::type_text;
use stepfold_base::diagnostic::{Diagnostic, counted};
use stepfold_base::scanner::Token;
use stepfold_ir::{BlockId, Node, NodeId, Precondition, Type};
use stepfold_ops::{Attr, Attrs};
use stepfold_tensor::{DType, Scalar, Tensor, TensorType, shape};

type Leaves = Parsed<Vec<NodeId>>;

impl<'t> Instruction<'t> {
    fn fault(&self, complaint: &str) -> Diagnostic {
        Diagnostic::at(self.span, format!("{:.40} {complaint}.", self.opcode.text))
    }

    fn required(&self, name: &str) -> Parsed<Cursor<'t>> {
        self.attrs.get(name).ok_or_else(|| self.fault(&format!("needs the attribute {name}")))
    }

    fn computation(&self, attr: &str) -> Parsed<Token<'t>> {
        self.required(attr)?.whole(Cursor::name)
    }
}

/// The leaves of one element of a tuple.
fn element<'v>(tuple: &'v Value, index: usize) -> Option<&'v [NodeId]> {
    let Shape::Tuple(parts) = tuple.shape else { return None };
    let first: usize = parts.get(..index)?.iter().map(Shape::leaf_count).sum();
    tuple.leaves.get(first..first + parts.get(index)?.leaf_count())
}

impl Builder<'_> {
    pub fn instruction(&mut self, block: BlockId, instruction: &Instruction, operands: &[Value]) -> Leaves {
        let args = || operands.iter().flat_map(|operand| operand.leaves.iter().copied()).collect::<Vec<_>>();
        let node = |op: &str| instruction.node(op, Type::Unknown, args());
        let lacks = |index| instruction.fault(&format!("needs a tuple that has an element {index}"));
        let node = match (instruction.opcode.text, operands) {
            ("constant", _) => return self.constants(block, instruction),
            ("tuple" | "copy" | "domain", _) => return self.passed_on(block, instruction, &args()),
            ("add-dependency" | "all-reduce-done", [x, ..]) => return self.passed_on(block, instruction, &x.leaves),
            ("get-tuple-element", [tuple]) => {
                let index = instruction.required("index")?.whole(Cursor::number)?;
                return self.passed_on(block, instruction, element(tuple, index).ok_or_else(|| lacks(index))?);
            }
            ("bitcast", [x]) => return self.bitcast(block, instruction, x),
            ("get-tuple-element" | "bitcast", _) => return Err(instruction.fault("takes one operand")),
            ("send-done" | "recv-done", _) => self.twin(instruction, args())?,
            (opcode, _) if let Some(inner) = opcode.strip_suffix("-start") => {
                return self.started(block, instruction, inner, operands);
            }
            (opcode, [under_way]) if opcode.ends_with("-update") => {
                return self.passed_on(block, instruction, &under_way.leaves);
            }
            (opcode, [under_way]) if let Some(inner) = opcode.strip_suffix("-done") => {
                let index = usize::from(inner != "copy");
                return self.passed_on(block, instruction, element(under_way, index).ok_or_else(|| lacks(index))?);
            }
            (opcode @ ("call" | "fusion" | "async"), _) => {
                let callee =
                    self.function(instruction.computation(if opcode == "call" { "to_apply" } else { "calls" })?)?;
                Node { attrs: Attrs::new().with("callee", Attr::Str(callee)), ..node("func.call") }
            }
            ("while", _) => {
                let regions = ["condition", "body"].map(|attr| self.region(instruction.computation(attr)?, None));
                Node { regions: regions.into_iter().collect::<Parsed<_>>()?, ..node("stablehlo.while") }
            }
            ("conditional", _) => self.conditional(instruction, operands)?,
            ("custom-call", _) => custom_call(instruction, node("stablehlo.custom_call")),
            _ => self.twin(instruction, args())?,
        };
        Ok(self.add(block, instruction, node))
    }

    /// The op of the same name, which stays opaque if stepfold does not know it.
    fn twin(&mut self, instruction: &Instruction, args: Vec<NodeId>) -> Parsed<Node> {
        let op = attrs::op_name(instruction.opcode.text);
        let attrs = match stepfold_dialects::find(&op) {
            Some(_) => attrs::translated(instruction)?,
            None if self.may_suggest()
                && let Some(near) = stepfold_dialects::nearest(&op) =>
            {
                let near = near.rsplit('.').next().unwrap_or(near).replace('_', "-");
                let message = format!("HLO has no op {:.40}. Did you mean {near}?", instruction.opcode.text);
                return Err(instruction.opcode.error(message));
            }
            None => attrs::as_written(instruction),
        };
        let called = REGIONS.into_iter().filter(|attr| instruction.attrs.get(attr).is_some());
        let regions = called.map(|attr| self.region(instruction.computation(attr)?, None)).collect::<Parsed<_>>()?;
        Ok(Node { attrs, regions, ..instruction.node(&op, Type::Unknown, args) })
    }

    fn constants(&mut self, block: BlockId, instruction: &Instruction) -> Leaves {
        let values = instruction.literal.whole(|literal| literal.literal(&instruction.shape))?;
        let constant = |(value, ty): (Option<Tensor>, Type)| {
            let left_out = || Attr::Opaque(format!("dense_resource<__elided__> : {}", type_text(&ty)).into());
            let precondition = value.is_none().then_some(Precondition::HasData);
            let attrs = Attrs::new().with("value", value.map_or_else(left_out, Attr::Tensor));
            self.graph
                .add(block, Node { attrs, precondition, ..instruction.node("stablehlo.constant", ty, Vec::new()) })
        };
        Ok(values.into_iter().zip(instruction.shape.leaves()).map(constant).collect())
    }

    fn conditional(&mut self, instruction: &Instruction, operands: &[Value]) -> Parsed<Node> {
        let branches = match instruction.attrs.get("branch_computations") {
            Some(names) => names.whole(|names| names.list(["{", "}"], Cursor::name))?,
            None => vec![instruction.computation("true_computation")?, instruction.computation("false_computation")?],
        };
        let Some((chooser, passed)) = operands.split_first().filter(|(_, passed)| passed.len() == branches.len())
        else {
            return Err(instruction.fault(&format!("needs {} here", counted(branches.len() + 1, "operand"))));
        };
        let regions = branches.into_iter().zip(passed).map(|(name, operand)| self.region(name, Some(&operand.leaves)));
        let is_bool = matches!(chooser.shape, Shape::Array(array) if array.ty.dtype == DType::Bool);
        let op = if is_bool { "stablehlo.if" } else { "stablehlo.case" };
        Ok(Node {
            regions: regions.collect::<Parsed<_>>()?,
            ..instruction.node(op, Type::Unknown, chooser.leaves.to_vec())
        })
    }

    /// An op that runs beside others is done at once. It gives its operands, its result, and the runtime's own notes.
    fn started(&mut self, block: BlockId, instruction: &Instruction, inner: &str, operands: &[Value]) -> Leaves {
        let result = if inner == "all-reduce" { Some(&instruction.shape) } else { instruction.shape.part(1) };
        let shape = result.filter(|_| !inner.ends_with("-start"));
        let shape =
            shape.ok_or_else(|| instruction.fault("needs a tuple of its operands and its result as its shape"))?;
        let opcode = Token { text: inner, ..instruction.opcode };
        let result =
            self.instruction(block, &Instruction { opcode, shape: shape.clone(), ..instruction.clone() }, operands)?;
        if inner == "all-reduce" {
            return Ok(result);
        }
        let mut leaves: Vec<NodeId> =
            operands.iter().flat_map(|operand| operand.leaves.iter().copied()).chain(result).collect();
        for ty in instruction.shape.leaves().into_iter().skip(leaves.len()) {
            let dtype = ty.as_tensor().map_or(DType::UInt32, |ty| ty.dtype);
            let attrs = Attrs::new().with("value", Attr::Tensor(Tensor::scalar(dtype, Scalar::Int(0))));
            leaves.push(self.graph.add(block, Node { attrs, ..Node::new("stablehlo.constant", ty, Vec::new()) }));
        }
        self.passed_on(block, instruction, &leaves)
    }

    /// A bitcast keeps the order in memory. So it transposes to that order, reshapes, and transposes from it.
    fn bitcast(&mut self, block: BlockId, instruction: &Instruction, x: &Value) -> Leaves {
        let stored = |shape: &Shape| {
            let Shape::Array(Array { ty, order, is_tiled }) = shape else { return None };
            let sizes = ty.shape().filter(|sizes| shape::checked_len(ty.dtype, sizes).is_ok())?;
            Some((ty.dtype, order.clone(), Vec::from_iter(order.iter().map(|&axis| sizes[axis])), *is_tiled))
        };
        let ((from, order, sizes, was_tiled), (to, new_order, new_sizes, is_tiled)) = stored(x.shape)
            .zip(stored(&instruction.shape))
            .ok_or_else(|| instruction.fault("needs arrays of known sizes"))?;
        let bits = |dtype: DType, sizes: &[usize]| shape::len(sizes) as u128 * u128::from(dtype.bits());
        if (was_tiled || is_tiled) && (sizes != new_sizes || was_tiled != is_tiled) {
            return Err(instruction
                .fault("changes a tiled layout, which stepfold cannot follow. Use the text before optimisation"));
        } else if bits(from, &sizes) != bits(to, &new_sizes) {
            return Err(instruction.fault("needs a result of as many bits as its operand"));
        }
        let mut steps = vec![("stablehlo.transpose", from, sizes.clone(), Some(order))];
        if from != to {
            let (len, new_len) = (shape::len(&sizes), shape::len(&new_sizes));
            let fewer = len.min(new_len);
            let in_parts = |len: usize| if len > fewer { vec![fewer, len / fewer] } else { vec![len] };
            steps.push(("stablehlo.reshape", from, in_parts(len), None));
            steps.push(("stablehlo.bitcast_convert", to, in_parts(new_len), None));
        }
        let mut undone: Vec<usize> = (0..new_order.len()).collect();
        undone.sort_by_key(|&place| new_order[place]);
        let result_sizes = undone.iter().map(|&place| new_sizes[place]).collect();
        steps.push(("stablehlo.reshape", to, new_sizes, None));
        steps.push(("stablehlo.transpose", to, result_sizes, Some(undone)));

        let mut last = x.leaves[0];
        for (op, dtype, sizes, permutation) in steps {
            let ty = Type::Tensor(TensorType::new(dtype, &sizes));
            if self.graph[last].ty != ty || permutation.as_ref().is_some_and(|order| !order.is_sorted()) {
                let axes =
                    permutation.map(|order| ("permutation", Attr::ints(order.into_iter().map(|axis| axis as i64))));
                let node =
                    Node { attrs: axes.into_iter().collect(), name: None, ..instruction.node(op, ty, vec![last]) };
                last = self.graph.add(block, node);
            }
        }
        if last == x.leaves[0] {
            return self.passed_on(block, instruction, &[last]);
        }
        self.graph.replace(last, Node { name: Some(instruction.name.text.into()), ..self.graph[last].clone() });
        Ok(vec![last])
    }
}

/// XLA's own `TopK` is an op of CHLO. Any other runs if StableHLO's custom call of that name does.
fn custom_call(instruction: &Instruction, node: Node) -> Node {
    let attrs = attrs::of_custom_call(instruction);
    let values = instruction.shape.leaves().into_iter().next();
    match values.and_then(|ty| *ty.as_tensor()?.dims.as_ref()?.last()?) {
        Some(k) if attrs.text("call_target_name") == "TopK" => {
            Node { op: "chlo.top_k".into(), attrs: Attrs::new().with("k", Attr::Int(k as i64)), ..node }
        }
        _ => Node { attrs, ..node },
    }
}
