//! The types around ONNX's `If`, `Loop` and `Scan`. A model need not state them, so they follow from the operands.

use super::bodies::{either, returned, types_of, without_axis};
use super::packed;
use stepfold_base::diagnostic::{Diagnostic, counted};
use stepfold_dialects::{Along, Control, Loop, Scan};
use stepfold_ir::{Graph, Node, NodeId, Type};
use stepfold_tensor::{DType, Dim, Tensor, TensorType};

pub(super) fn has_bodies(node: &Node) -> bool {
    node.op.starts_with("onnx.") && !node.regions.is_empty()
}

/// Gives the parameters of a loop's or a scan's body the types that they have in every round.
pub(super) fn type_parameters(graph: &mut Graph, id: NodeId) -> Result<(), Diagnostic> {
    let node = &graph[id];
    let params = graph[node.regions[0]].params.clone();
    let operands = types_of(graph, &node.args);
    let declared_rank = |at: usize| graph[*params.get(at)?].ty.as_tensor()?.rank();
    let types: Vec<Type> = match &*node.op {
        "onnx.Loop" => {
            let counter = |at, dtype| Type::Tensor(TensorType::new(dtype, &vec![1; declared_rank(at).unwrap_or(0)]));
            // A carried value may change its sizes from one round to the next, and its rank unless that is declared.
            let carried = |(at, ty): (usize, &Type)| match ty {
                Type::Tensor(ty) => {
                    let rank = ty.rank().filter(|&rank| declared_rank(at) == Some(rank));
                    Type::Tensor(TensorType { dtype: ty.dtype, dims: rank.map(|rank| vec![None; rank]) })
                }
                other => other.clone(),
            };
            let carried = (2..).zip(&operands[Loop::of(node)?.first_carried()..]).map(carried);
            [counter(0, DType::Int64), counter(1, DType::Bool)].into_iter().chain(carried).collect()
        }
        "onnx.Scan" => {
            let scan = Scan::of(node)?;
            let (scanned, carried) = scan.divide(operands);
            let slices = scanned.iter().enumerate().map(|(at, ty)| without_axis(ty, scan.input(at)));
            scan.join(slices.collect::<Result<_, _>>()?, carried)
        }
        _ => Vec::new(),
    };
    if types.len() != params.len() {
        let (op, wanted) = (&node.op, counted(types.len(), "input"));
        return Err(Diagnostic::new(format!("The body of this {op} needs {wanted}, but has {}.", params.len())));
    }
    for (param, ty) in params.into_iter().zip(types) {
        graph.replace(param, Node { ty, ..graph[param].clone() });
    }
    Ok(())
}

/// `first` is the value of the first operand, where that is known.
pub(super) fn control_type(
    graph: &Graph,
    node: &Node,
    control: Control,
    first: Option<Tensor>,
) -> Result<Type, Diagnostic> {
    let operands = types_of(graph, &node.args);
    let given = returned(graph, node.regions[0]);
    let too_few = || Diagnostic::new(format!("The body of this {} gives too few results.", node.op));
    let mut results: Vec<Type> = match control {
        Control::Loop => {
            let initial = &operands[Loop::of(node)?.first_carried()..];
            let (carried, slices) =
                given.get(1..).and_then(|rest| rest.split_at_checked(initial.len())).ok_or_else(too_few)?;
            let carried = initial.iter().zip(carried).map(|(first, later)| Ok(either(first.clone(), later.clone())));
            carried.chain(slices.iter().map(|ty| with_axis(ty, Along::FIRST, None))).collect::<Result<_, _>>()?
        }
        Control::Scan => {
            let scan = Scan::of(node)?;
            let (scanned, initial) = scan.divide(operands);
            let (slices, carried) = scan.divide(given);
            if carried.len() < initial.len() {
                return Err(too_few());
            }
            let dims = scanned.first().and_then(|ty| ty.as_tensor()?.dims.as_ref());
            let length = dims.and_then(|dims| dims[scan.input(0).axis_in(dims.len()).ok()?]);
            let stacked = slices.iter().enumerate().map(|(at, ty)| with_axis(ty, scan.output(at), length));
            scan.join(stacked.collect::<Result<_, _>>()?, initial)
        }
        _ => {
            let other = returned(graph, node.regions[1]);
            match first.filter(|condition| condition.len() == 1).map(|condition| condition.get(0).as_bool()) {
                _ if given.len() != other.len() => {
                    return Err(Diagnostic::new("The branches give unequally many results."));
                }
                Some(true) => given,
                Some(false) => other,
                None => given.into_iter().zip(other).map(|(a, b)| either(a, b)).collect(),
            }
        }
    };
    let named = if let Type::Tuple(types) = &node.ty { types.len() } else { 1 };
    if results.len() < named {
        return Err(too_few());
    }
    results.truncate(named);
    Ok(packed(results, &node.ty))
}

fn with_axis(slice: &Type, along: Along, size: Dim) -> Result<Type, Diagnostic> {
    let Type::Tensor(TensorType { dtype, dims: Some(dims) }) = slice else { return Ok(slice.clone()) };
    let mut dims = dims.clone();
    dims.insert(along.axis_in(dims.len() + 1)?, size);
    Ok(Type::Tensor(TensorType::ranked(*dtype, dims)))
}
