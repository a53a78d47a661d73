//! A tensor program at higher precision, to tell whether a difference comes from rounding.

use super::{ConstantPool, Graph, Node, NodeId, Type};
use stepfold_ops::Attr;
use stepfold_tensor::{DType, Tensor};

fn wide_dtype(dtype: DType) -> DType {
    match dtype {
        _ if dtype.is_float() => DType::Float64,
        _ if dtype.is_complex() => DType::Complex128,
        _ => dtype,
    }
}

/// The tensor as [`widened`] programs take it.
pub fn widened_tensor(x: &Tensor) -> Tensor {
    x.cast(wide_dtype(x.dtype())).unwrap_or_else(|_| x.clone())
}

fn wide_type(ty: &Type) -> Type {
    match ty {
        Type::Tensor(tensor) => Type::Tensor(tensor.with_dtype(wide_dtype(tensor.dtype))),
        Type::Tuple(types) => Type::Tuple(types.iter().map(wide_type).collect()),
        other => other.clone(),
    }
}

/// The same nodes with every float a float64 and every complex number a complex128.
/// A program that reads a float's bits then fails to run.
pub fn widened(graph: &Graph) -> Graph {
    let mut wide = graph.clone();
    // A shared pool would keep the wide weights alive for as long as the original.
    wide.constants = ConstantPool::default();
    for id in (0..graph.node_count() as u32).map(NodeId) {
        let attrs = graph[id].attrs.iter().map(|(name, attr)| match attr {
            Attr::DType(dtype) => (name, Attr::DType(wide_dtype(*dtype))),
            Attr::Tensor(value) => (name, Attr::Tensor(widened_tensor(value))),
            Attr::Int(_) if graph[id].is("stablehlo.reduce_precision") => {
                (name, Attr::Int(DType::Float64.bits().into()))
            }
            other => (name, other.clone()),
        });
        wide.replace(id, Node { ty: wide_type(&graph[id].ty), attrs: attrs.collect(), ..graph[id].clone() });
    }
    wide
}
