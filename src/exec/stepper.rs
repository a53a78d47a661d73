//! Which op of the stepper a node stands for.

use std::cell::RefCell;

use crate::eval::{self, single_op};
use crate::shapes::stated_results;
use stepfold_dialects::{Meaning, NoBodies, find};
use stepfold_dialects::{Site, Steppable};
use stepfold_ir::{Graph, Node, NodeId};
use stepfold_ops::{Attr, Attrs, Class, Operand};
use stepfold_tensor::{Change, DType, Scalar, Tensor};

/// The definition, inputs and attributes under which the stepper computes what the node does on these operands.
/// Of an op that is several, such as a pool with a fused activation, it is the one that combines elements.
pub fn as_op_def(graph: &Graph, id: NodeId, operands: &[Tensor]) -> Option<Steppable> {
    let node = &graph[graph.source(id)];
    let op = find(&node.op).filter(|op| op.operands.admits(operands.len()))?;
    let (known, declared): (Vec<Operand>, _) = (operands.iter().map(Operand::from).collect(), stated_results(&node.ty));
    let attrs = op.canonical_attrs(&node.attrs, known.first().map(|first| &first.ty), &declared).ok()?;
    match op.meaning {
        Meaning::Def(op) => Some(Steppable { op, inputs: operands.to_vec(), attrs }),
        Meaning::Recipe(_) => {
            let log = RefCell::new(Vec::new());
            let site =
                Site { op, operands: &known, attrs: &attrs, declared: &declared, is_running: true, log: Some(&log) };
            site.results(&mut NoBodies).ok()?;
            log.into_inner().into_iter().min_by_key(|step| matches!(step.op.class, Class::Pointwise | Class::Layout))
        }
        _ => {
            // A guess from the op's form counts only if it gives the node's own value: the start may be unusual.
            let mut values = eval::node(graph, node, operands).ok()?;
            // An argmax gives its values first and its indices last.
            let value = if node.is("chlo.top_k") { values.into_iter().next() } else { values.pop() }?;
            let gives_value = |guess: &Steppable| {
                let guessed =
                    guess.op.run(&guess.inputs, &guess.attrs).ok().and_then(|outputs| outputs.into_iter().next());
                let change = guessed.map(|guessed| Change::by_own_size(&[guessed], std::slice::from_ref(&value)));
                change.is_some_and(|change| change <= Change::SignOfZero)
            };
            let guesses = guesses(graph, node, &attrs, operands, value.dtype()).into_iter();
            guesses
                .filter_map(|(name, inputs, attrs)| Some(Steppable { op: stepfold_ops::find(name)?, inputs, attrs }))
                .find(gives_value)
        }
    }
}

fn guesses(
    graph: &Graph,
    node: &Node,
    attrs: &Attrs,
    operands: &[Tensor],
    result: DType,
) -> Vec<(&'static str, Vec<Tensor>, Attrs)> {
    let Some(x) = operands.first() else { return Vec::new() };
    let body = node
        .regions
        .first()
        .and_then(|&region| single_op(graph, region))
        .and_then(|name| name.strip_prefix("stablehlo."));
    let axis = |axis: i64| Tensor::scalar(DType::Int32, Scalar::Int(axis.into()));
    let flag = |name: &str, value: bool| Attrs::new().with(name, Attr::Bool(value));
    match (&*node.op, body, &attrs.ints("dimensions")[..]) {
        ("stablehlo.reduce", Some(body), axes) => {
            let name = match (body, x.dtype() == DType::Bool) {
                ("and" | "minimum" | "multiply", true) => "All",
                (_, true) => "Any",
                ("add", _) => "Sum",
                ("multiply", _) => "Prod",
                ("minimum", _) => "Min",
                _ => "Max",
            };
            vec![(name, vec![x.clone(), Tensor::int_vector(DType::Int32, axes)], Attrs::new())]
        }
        ("stablehlo.reduce", None, &[along]) if operands.len() == 4 => {
            let attrs = Attrs::new().with("output_type", Attr::DType(result));
            ["ArgMax", "ArgMin"].map(|name| (name, vec![x.clone(), axis(along)], attrs.clone())).into()
        }
        ("stablehlo.reduce_window", Some("maximum"), _) => {
            let pool = [("ksize", "window_dimensions"), ("strides", "window_strides")]
                .map(|(to, from)| (to, Attr::ints(attrs.ints(from))));
            let padded = |padding: &str| Attrs::from_iter(pool.clone()).with("padding", Attr::Str(padding.into()));
            let name = if x.rank() == 5 { "MaxPool3D" } else { "MaxPool" };
            ["VALID", "SAME"].map(|padding| (name, vec![x.clone()], padded(padding))).into()
        }
        ("stablehlo.reduce_window", Some(body @ ("add" | "multiply")), _) => {
            let along = attrs.ints("window_dimensions").iter().position(|&size| size > 1).unwrap_or(0);
            let name = if body == "add" { "Cumsum" } else { "Cumprod" };
            [false, true].map(|reverse| (name, vec![x.clone(), axis(along as i64)], flag("reverse", reverse))).into()
        }
        ("chlo.top_k", ..) => vec![("TopKV2", vec![x.clone(), axis(attrs.int("k"))], Attrs::new())],
        ("stablehlo.dot_general", ..) => {
            let attrs = flag("transpose_a", attrs.ints("lhs_contracting_dimensions") == [0])
                .with("transpose_b", Attr::Bool(attrs.ints("rhs_contracting_dimensions") == [1]));
            vec![("MatMul", operands.to_vec(), attrs)]
        }
        _ => Vec::new(),
    }
}
