//! The nodes that take a program's inputs, and whether given tensors fit them.

use std::collections::HashMap;

use stepfold_base::diagnostic::{Diagnostic, counted};
use stepfold_dialects::EffectKind;
use stepfold_ir::{BlockId, Graph, Name, Node, NodeId, Type, axis_names, effects_in};
use stepfold_tensor::Tensor;

use super::Value;

/// The entry function's parameters, in order.
pub fn parameters(graph: &Graph) -> &[NodeId] {
    entry_block(graph).map_or(&[], |block| &graph[block].params)
}

/// The nodes that may be fed after the parameters, in order, and otherwise give their default.
pub fn optional_inputs(graph: &Graph) -> Vec<NodeId> {
    let is_input = |&id: &NodeId| {
        let kind = stepfold_dialects::find(&graph[id].op).and_then(|op| op.effect);
        kind == Some(EffectKind::OptionalInput) && graph[id].ty.as_tensor().is_some()
    };
    entry_block(graph).into_iter().flat_map(|block| effects_in(graph, block)).filter(is_input).collect()
}

/// The nodes that an executor gives its inputs to: the parameters, and then the optional inputs.
pub fn traced_inputs(graph: &Graph) -> Vec<NodeId> {
    [parameters(graph), &optional_inputs(graph)].concat()
}

/// The nodes that [`super::run`] gives its inputs to: the parameters that are no tokens, and then the optional inputs.
pub fn inputs(graph: &Graph) -> Vec<NodeId> {
    parameters(graph).iter().copied().filter(|&id| !is_token(&graph[id].ty)).chain(optional_inputs(graph)).collect()
}

pub(super) fn is_token(ty: &Type) -> bool {
    matches!(ty, Type::Opaque(name) if matches!(&**name, "!stablehlo.token" | "!mhlo.token"))
}

pub fn entry_block(graph: &Graph) -> Option<BlockId> {
    graph.functions.get(graph.entry)?.blocks.first().copied()
}

/// From a tensor for each of the [`inputs`], an entry for each of the [`traced_inputs`].
pub fn placed(graph: &Graph, inputs: &[Tensor]) -> Result<Vec<Option<Tensor>>, Vec<Diagnostic>> {
    let takers = self::inputs(graph);
    let required = takers.len() - optional_inputs(graph).len();
    if !(required..=takers.len()).contains(&inputs.len()) {
        let names: Vec<String> = takers.iter().enumerate().map(|(at, &id)| input_name(&graph[id], at)).collect();
        let mut wanted = counted(required, "input");
        if required > 0 {
            wanted += &format!(" ({})", names[..required].join(", "));
        }
        if required < names.len() {
            wanted += &format!(" and optionally {}", names[required..].join(", "));
        }
        return Err(Diagnostic::new(format!("The program takes {wanted}, but got {}.", inputs.len())).into());
    }
    let misfits = takers.iter().zip(inputs).enumerate().filter_map(|(at, (&id, x))| fit(&graph[id], at, Some(x)).err());
    let mut misfits: Vec<Diagnostic> = misfits.collect();
    if misfits.is_empty() {
        misfits.extend(check_named_axes(graph, takers.iter().copied().zip(inputs)).err());
    }
    if !misfits.is_empty() {
        return Err(misfits);
    }
    let mut given = inputs.iter().cloned();
    let mut all: Vec<_> =
        parameters(graph).iter().map(|&id| if is_token(&graph[id].ty) { None } else { given.next() }).collect();
    all.extend(given.map(Some));
    Ok(all)
}

/// Axes of one name must have one size, in all of the inputs.
pub fn check_named_axes<'x>(
    graph: &Graph,
    inputs: impl IntoIterator<Item = (NodeId, &'x Tensor)>,
) -> Result<(), Diagnostic> {
    let mut settled = HashMap::new();
    for (id, input) in inputs {
        // Some exporters call every open axis `?`, or `None`.
        let is_name = |name: &Name| !matches!(&**name, "?" | "None");
        let named = axis_names(graph, id).into_iter().zip(input.shape());
        for (axis, &size) in named.filter_map(|(name, size)| Some((name.filter(is_name)?, size))) {
            let &mut (first, first_size) = settled.entry(axis.clone()).or_insert((id, size));
            if size != first_size {
                let [first, second] = [first, id].map(|id| input_name(&graph[id], graph[id].aux_int as usize));
                return Err(Diagnostic::new(format!(
                    "The axis {axis} has the size {first_size} in {first}, but {size} in {second}. It needs one size."
                )));
            }
        }
    }
    Ok(())
}

fn input_name(param: &Node, at: usize) -> String {
    param.name.as_ref().map_or_else(|| format!("input {at}"), ToString::to_string)
}

pub(super) fn fit(param: &Node, at: usize, input: Option<&Tensor>) -> Result<Value, Diagnostic> {
    let name = input_name(param, at);
    let complaint = match (input, &param.ty) {
        (_, ty) if is_token(ty) => return Ok(Value::token()),
        (_, Type::Opaque(ty)) => format!("{name} has the type {ty}, which stepfold cannot compute with."),
        (None, _) => format!("{name} has no value yet."),
        (Some(input), Type::Tensor(ty)) if ty.merge(&input.ty()).is_none() => {
            format!("The program takes ({ty}) as {name}, but got ({}).", input.ty())
        }
        (Some(input), _) => return Ok(Value::Tensor(input.clone())),
    };
    Err(Diagnostic::new(complaint).or_at(param.span))
}
