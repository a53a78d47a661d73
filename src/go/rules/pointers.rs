//! What is known about addresses: whether two are the same, or cannot overlap.

use super::settings::machine;
use super::values::{SEARCH_LIMIT, node};
use crate::ssa::{GoType, Target};
use stepfold_ir::{Graph, NodeId, Type};
use stepfold_rules::{Fault, Helper, IntType, Value};

#[rustfmt::skip]
pub static HELPERS: &[Helper] = &[
    Helper::new("isSamePtr", 2, |cx, a| Ok(same(cx.graph(), a[0].as_node()?, a[1].as_node()?).into())),
    Helper::new("disjoint", 4, |cx, a| Ok(disjoint(cx.graph(), range(&a[0], &a[1])?, range(&a[2], &a[3])?).into())),
    Helper::new("isStackPtr", 1, |cx, a| {
        let base = &cx.graph()[behind(cx.graph(), a[0].as_node()?, &["OffPtr", "AddPtr"])];
        Ok((base.is("SP") || base.is("LocalAddr")).into())
    }),
    Helper::new("isVolatile", 1, |cx, a| {
        let base = behind(cx.graph(), a[0].as_node()?, &["OffPtr", "AddPtr", "PtrIndex", "Copy", "SelectNAddr"]);
        Ok(cx.graph()[base].is("SP").into())
    }),
    Helper::new("sequentialAddresses", 3, |cx, a| {
        let (first, second, distance) = (node(cx, &a[0])?, node(cx, &a[1])?, a[2].as_i64()?);
        let same_terms = first.args == second.args || first.args.iter().eq(second.args.iter().rev());
        let sums = matches!(&*first.op, "ADDQ" | "LEAQ1") && second.is("LEAQ1") && same_terms && first.aux == second.aux;
        Ok((a[0] == a[1] && distance == 0 || sums && second.aux_int == first.aux_int.wrapping_add(distance)).into())
    }),
    Helper::new("moveSize", 2, |_, a| Ok(IntType::INT64.of(1 << a[0].as_i64()?.trailing_zeros().min(3)))),
    Helper::new("isInlinableMemclr", 2, |cx, a| Ok(match (machine(cx), a[1].as_i64()?) {
        (Target::Amd64 | Target::Arm64, 0..) | (Target::Loong64, 0..512) => true.into(),
        _ => false.into(),
    })),
    Helper::new("isInlinableMemmove", 4, |cx, a| {
        let (always, if_disjoint) = match machine(cx) {
            Target::Amd64 => (16, 1023),
            Target::Arm64 => (64, 1024),
            Target::S390x => (8, i64::MAX),
            Target::Loong64 => (4, 4),
            _ => return Ok(false.into()),
        };
        let size = a[2].as_i64()?;
        Ok((size <= always || size <= if_disjoint && disjoint(cx.graph(), range(&a[0], &a[2])?, range(&a[1], &a[2])?)).into())
    }),
];

#[derive(Clone, Copy)]
struct Range {
    start: NodeId,
    bytes: i64,
}

fn range(start: &Value, bytes: &Value) -> Result<Range, Fault> {
    Ok(Range { start: start.as_node()?, bytes: bytes.as_i64()? })
}

/// The value, and then each first argument for as long as `through` holds.
fn chain(graph: &Graph, id: NodeId, through: impl Fn(NodeId) -> bool) -> impl Iterator<Item = NodeId> {
    std::iter::successors(Some(id), move |&id| graph[id].args.first().copied().filter(|_| through(id)))
        .take(SEARCH_LIMIT as usize)
}

fn behind(graph: &Graph, id: NodeId, ops: &[&str]) -> NodeId {
    chain(graph, id, |id| ops.contains(&&*graph[id].op)).last().unwrap_or(id)
}

fn same(graph: &Graph, mut p: NodeId, mut q: NodeId) -> bool {
    let unshifted = |id| chain(graph, id, |id| graph[id].is("OffPtr") && graph[id].aux_int == 0).last().unwrap_or(id);
    for _ in 0..SEARCH_LIMIT {
        if graph[p].op != graph[q].op {
            (p, q) = (unshifted(p), unshifted(q));
        }
        let (first, second) = (&graph[p], &graph[q]);
        (p, q) = match (&*first.op, &first.args[..], &second.args[..]) {
            _ if p == q || first.op != second.op => return p == q,
            ("Addr" | "LocalAddr", ..) => return first.aux == second.aux,
            ("OffPtr", &[p], &[q]) if first.aux_int == second.aux_int => (p, q),
            ("AddPtr", &[p, i], &[q, j]) if i == j => (p, q),
            _ => return false,
        };
    }
    false
}

/// The pointer that constant offsets and a nil check start from, and the sum of the offsets.
fn base_and_offset(graph: &Graph, id: NodeId) -> (NodeId, i128) {
    let links: Vec<NodeId> = chain(graph, id, |id| graph[id].is("OffPtr")).collect();
    let (&base, offsets) = links.split_last().unwrap_or((&id, &[]));
    let checked = Target::of(graph).op(&graph[base].op).is_some_and(|op| op.nil_check);
    let base = graph[base].args.first().copied().filter(|_| checked).unwrap_or(base);
    (base, offsets.iter().map(|&link| i128::from(graph[link].aux_int)).sum())
}

/// The garbage collector never lets one word be a pointer and also part of something that holds none.
fn differ_in_pointers(p: &Type, q: &Type) -> bool {
    let pointee = |ty: &Type| match GoType::of(ty) {
        Some(ty) if matches!(ty.underlying(), GoType::Pointer(_)) => {
            ty.elem().and_then(|to| to.size().zip(to.has_pointers()))
        }
        _ => None,
    };
    matches!((pointee(p), pointee(q)), (Some((8, true)), Some((_, false))) | (Some((_, false)), Some((8, true))))
}

fn disjoint(graph: &Graph, p: Range, q: Range) -> bool {
    if p.bytes == 0 || q.bytes == 0 || p.start == q.start {
        return p.bytes == 0 || q.bytes == 0;
    }
    if differ_in_pointers(&graph[p.start].ty, &graph[q.start].ty) {
        return true;
    }
    let ((first, from), (second, to)) = (base_and_offset(graph, p.start), base_and_offset(graph, q.start));
    if same(graph, first, second) {
        return from + i128::from(p.bytes) <= to || to + i128::from(q.bytes) <= from;
    }
    // Variables are apart from each other, and nothing that the caller passed points into this frame.
    match (&*graph[first].op, &*graph[second].op) {
        ("Addr" | "LocalAddr" | "SP", "Addr" | "LocalAddr" | "SP") => true,
        ("SP", "Arg" | "ArgIntReg") | ("Arg" | "ArgIntReg", "SP" | "LocalAddr") => true,
        ("Addr" | "LocalAddr", "Arg" | "ArgIntReg") => {
            graph[first].args.first().is_some_and(|&base| graph[base].is("SP"))
        }
        _ => false,
    }
}
