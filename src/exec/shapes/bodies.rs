//! Whether regions and called functions take and return what their ops need.

use super::packed;
use stepfold_base::diagnostic::{Diagnostic, counted};
use stepfold_dialects::{Along, Control, Scan};
use stepfold_ir::{BlockId, Graph, Node, NodeId, Type};
use stepfold_ops::Operand;
use stepfold_tensor::{DType, TensorType};

pub(super) fn types_of(graph: &Graph, nodes: &[NodeId]) -> Vec<Type> {
    nodes.iter().map(|&id| graph[graph.source(id)].ty.clone()).collect()
}

pub(super) fn returned(graph: &Graph, block: BlockId) -> Vec<Type> {
    types_of(graph, &graph[block].controls)
}

/// All that the two lists of types say together. `what` names the values in a complaint.
fn merged(node: &Node, what: &str, got: &[Type], wanted: &[Type]) -> Result<Vec<Type>, Diagnostic> {
    if got.len() != wanted.len() {
        let (wanted, got) = (counted(wanted.len(), "value"), got.len());
        return Err(Diagnostic::new(format!("{} needs {wanted} as {what}, but there are {got}.", node.op)));
    }
    let merge = |(at, pair): (usize, (&Type, &Type))| match pair {
        (Type::Tensor(got), Type::Tensor(wanted)) => got.merge(wanted).map(Type::Tensor).ok_or_else(|| {
            Diagnostic::new(format!("{} needs ({wanted}) as number {at} of {what}, but that is ({got}).", node.op))
        }),
        (got, Type::Unknown) => Ok(got.clone()),
        (_, wanted) => Ok(wanted.clone()),
    };
    got.iter().zip(wanted).enumerate().map(merge).collect()
}

/// The type of a call, loop or branch.
pub(super) fn control_type(graph: &Graph, node: &Node, control: Control) -> Result<Type, Diagnostic> {
    let callees = stepfold_ir::callees(node);
    if callees.iter().any(|name| graph.function(name).is_some_and(|function| function.blocks.is_empty())) {
        return Ok(node.ty.clone());
    }
    let (blocks, operands) = (stepfold_dialects::bodies(graph, node, control)?, types_of(graph, &node.args));
    if control == Control::Scan {
        return scan_type(graph, node, blocks[0], &operands);
    }
    let passed = &operands[usize::from(matches!(control, Control::If | Control::Case))..];
    for &block in &blocks {
        merged(node, "the arguments of its body", passed, &types_of(graph, &graph[block].params))?;
    }
    let mut stated = match &node.ty {
        Type::Unknown if control == Control::While => operands.clone(),
        Type::Unknown => vec![Type::Unknown; graph[blocks[0]].controls.len()],
        Type::Tuple(types) => types.to_vec(),
        single => vec![single.clone()],
    };
    if control != Control::While {
        let each: Vec<Vec<Type>> = blocks.iter().map(|&block| returned(graph, block)).collect();
        for (at, ty) in stated.iter_mut().enumerate().filter(|(_, ty)| **ty == Type::Unknown) {
            *ty = each.iter().filter_map(|types| types.get(at).cloned()).reduce(either).unwrap_or(Type::Unknown);
        }
    }
    let checked = |block| merged(node, "the results of its body", &returned(graph, block), &stated);
    let results = match control {
        Control::Call => checked(blocks[0])?,
        Control::While => checked(blocks[1]).map(|_| stated.clone())?,
        _ => blocks.iter().try_for_each(|&block| checked(block).map(drop)).map(|()| stated.clone())?,
    };
    if results.iter().any(|ty| matches!(ty, Type::Tuple(_))) {
        return Err(Diagnostic::new(format!("A result of {} is all the results of another op. Name one.", node.op)));
    }
    // TensorFlow takes any tensor as a condition, and lets the condition of a loop pass values on.
    let scalar = |dtype| [Type::Tensor(TensorType::new(dtype, &[]))];
    match control {
        _ if !node.op.starts_with("stablehlo.") => Vec::new(),
        Control::While => {
            merged(node, "the results of its condition", &returned(graph, blocks[0]), &scalar(DType::Bool))?
        }
        Control::If => merged(node, "its operands", &operands, &scalar(DType::Bool))?,
        Control::Case => merged(node, "its operands", &operands, &scalar(DType::Int32))?,
        _ => Vec::new(),
    };
    Ok(packed(results, &node.ty))
}

/// What is known of a value that has one of these two types.
pub(super) fn either(first: Type, second: Type) -> Type {
    let (Type::Tensor(a), Type::Tensor(b)) = (&first, &second) else {
        return if first == second { first } else { Type::Unknown };
    };
    let both = a.dims.as_ref().zip(b.dims.as_ref()).filter(|(a, b)| a.len() == b.len());
    let dims = both.map(|(a, b)| a.iter().zip(b).map(|(&a, &b)| a.filter(|_| a == b)).collect());
    Type::Tensor(TensorType { dtype: a.dtype, dims })
}

/// The body takes a slice of each input and then the carried values, and returns a slice of each output and then those.
fn scan_type(graph: &Graph, node: &Node, body: BlockId, operands: &[Type]) -> Result<Type, Diagnostic> {
    let scan = Scan::of(node)?;
    let sliced = |types: &[Type]| {
        let (whole, carried) = scan.divide(types.to_vec());
        let slices = whole.iter().map(|ty| without_axis(ty, scan.input(0))).collect::<Result<_, _>>();
        slices.map(|slices| scan.join(slices, carried))
    };
    let stated = if let Type::Tuple(types) = &node.ty { &types[..] } else { std::slice::from_ref(&node.ty) };
    merged(node, "the arguments of its body", &types_of(graph, &graph[body].params), &sliced(operands)?)?;
    merged(node, "the results of its body", &returned(graph, body), &sliced(stated)?)?;
    let carried = |types: &[Type]| scan.divide(types.to_vec()).1;
    merged(node, "the carried results", &carried(stated), &carried(operands)).map(|_| node.ty.clone())
}

/// The type of one slice.
pub(super) fn without_axis(whole: &Type, along: Along) -> Result<Type, Diagnostic> {
    let Type::Tensor(TensorType { dtype, dims: Some(dims) }) = whole else { return Ok(whole.clone()) };
    let mut dims = dims.clone();
    dims.remove(along.axis_in(dims.len())?);
    Ok(Type::Tensor(TensorType::ranked(*dtype, dims)))
}

/// Checks the regions that StableHLO's kernels call on single elements.
pub(super) fn check_scalar_regions(graph: &Graph, node: &Node, operands: &[Operand]) -> Result<(), Diagnostic> {
    let Some(&first) = node.regions.first() else { return Ok(()) };
    let scalar = |dtype| Type::Tensor(TensorType::new(dtype, &[]));
    let elements = |count: usize| operands[..count].iter().map(|operand| scalar(operand.ty.dtype)).collect::<Vec<_>>();
    let twice = |types: &[Type]| [types, types].concat();
    let stated = super::stated_results(&node.ty);
    // A reducer may work in a wider dtype than its operands', which is then that of the results.
    let reducer = |count: usize| {
        let widened = |(at, own)| stated.get(at).cloned().flatten().map_or(own, |ty: TensorType| scalar(ty.dtype));
        let types: Vec<Type> = elements(count).into_iter().enumerate().map(widened).collect();
        (twice(&types), types)
    };
    let signatures = match &*node.op {
        "stablehlo.reduce" | "stablehlo.reduce_window" | "stablehlo.scatter" => vec![reducer(operands.len() / 2)],
        "stablehlo.select_and_scatter" => vec![(twice(&elements(1)), vec![scalar(DType::Bool)]), reducer(1)],
        "stablehlo.sort" => {
            vec![(
                elements(operands.len()).into_iter().flat_map(|ty| [ty.clone(), ty]).collect(),
                vec![scalar(DType::Bool)],
            )]
        }
        "stablehlo.map" => {
            let result = stated.first().cloned().flatten().map(|ty| vec![scalar(ty.dtype)]);
            vec![(elements(operands.len()), result.unwrap_or_else(|| returned(graph, first)))]
        }
        _ => Vec::new(),
    };
    for (&region, (params, results)) in node.regions.iter().zip(signatures) {
        merged(node, "the arguments of its region", &types_of(graph, &graph[region].params), &params)?;
        merged(node, "the results of its region", &returned(graph, region), &results)?;
    }
    Ok(())
}
