//! Helpers that read or change the values of the program.

use super::types::{known, undeclared};
use super::{HelperResult, OP, read_aux};
use crate::ssa::{Aux, GoType, Target};
use stepfold_ir::{Graph, Node, NodeId, Type};
use stepfold_rules::{Context, Fault, Helper, IntType, Value};

/// How many values a helper looks at before it gives up and answers no.
pub const SEARCH_LIMIT: u32 = 200;

#[rustfmt::skip]
pub static HELPERS: &[Helper] = &[
    Helper::new(".Op", 1, |cx, a| Ok(OP.of(op_number(cx.graph(), node(cx, &a[0])?)))),
    Helper::new(".Type", 1, |cx, a| Ok(Value::Type(node(cx, &a[0])?.ty.clone()))),
    Helper::new(".AuxInt", 1, |cx, a| Ok(IntType::INT64.of(node(cx, &a[0])?.aux_int))),
    Helper::new(".Aux", 1, |cx, a| Ok(read_aux(node(cx, &a[0])?.aux.as_ref()))),
    Helper::new(".Args", 1, |cx, a| Ok(Value::List(node(cx, &a[0])?.args.iter().copied().map(Value::Node).collect()))),
    Helper::new(".Pos", 1, |cx, a| Ok(IntType::UINT32.of(node(cx, &a[0])?.line))),
    Helper::new(".Uses", 1, |cx, a| Ok(IntType::INT32.of(cx.graph().uses(a[0].as_node()?)))),
    Helper::new(".Block", 1, |cx, a| Ok(Value::Block(cx.graph().block_of(a[0].as_node()?)))),
    Helper::new(".rematerializeable", 1, |cx, a| {
        let (graph, value) = (cx.graph(), node(cx, &a[0])?);
        let op = |node: &Node| Target::of(graph).op(&node.op);
        let fixed = value.args.iter().all(|&arg| op(&graph[arg]).is_some_and(|op| op.fixed_register));
        Ok((fixed && op(value).is_some_and(|op| op.rematerializable)).into())
    }),
    Helper::new("len", 1, |_, a| Ok(IntType::INT.of(match (&a[0], Aux::in_value(&a[0])) {
        (_, Some(Aux::String(bytes))) => bytes.len(),
        (Value::Str(text), _) => text.len(),
        (other, _) => other.as_list()?.len(),
    } as u64))),
    Helper::new("shiftIsBounded", 1, |cx, a| Ok((node(cx, &a[0])?.aux_int != 0).into())),
    Helper::new("canonLessThan", 2, |cx, a| Ok((rank(cx.graph(), a[0].as_node()?) < rank(cx.graph(), a[1].as_node()?)).into())),
    Helper::new("isNonNegative", 1, |cx, a| Ok(is_non_negative(cx.graph(), a[0].as_node()?, &mut { SEARCH_LIMIT }).into())),
    Helper::new("isConstZero", 1, |cx, a| Ok(is_zero(cx.graph(), a[0].as_node()?, &mut { SEARCH_LIMIT }).into())),
    Helper::new("zeroUpper32Bits", 2, |cx, a| upper_bits_are_zero(cx, a, 4)),
    Helper::new("zeroUpper48Bits", 2, |cx, a| upper_bits_are_zero(cx, a, 2)),
    Helper::new("zeroUpper56Bits", 2, |cx, a| upper_bits_are_zero(cx, a, 1)),

    Helper::variadic("clobber", |cx, a| {
        for value in a {
            cx.editor.invalidate(value.as_node()?);
        }
        Ok(true.into())
    }),
    Helper::new("clobberIfDead", 1, |cx, a| {
        let id = a[0].as_node()?;
        if cx.graph().uses(id) == 1 {
            cx.editor.invalidate(id);
        }
        Ok(true.into())
    }),
    Helper::new("resetCopy", 2, |cx, a| {
        let (id, source) = (a[0].as_node()?, a[1].as_node()?);
        cx.editor.reset(id, "Copy");
        cx.editor.change(id, |node| node.args = vec![source]);
        Ok(true.into())
    }),
    Helper::new("setPos", 2, |cx, a| {
        let line = a[1].as_int()? as u32;
        cx.editor.change(a[0].as_node()?, |node| node.line = line);
        Ok(true.into())
    }),
    Helper::new("flagify", 1, with_flags),
    Helper::new("rewriteStructLoad", 1, load_fields),
    Helper::new("rewriteStructStore", 1, store_fields),
    Helper::new("imakeOfStructMake", 1, |cx, a| {
        let (id, graph) = (a[0].as_node()?, cx.graph());
        let [table, made] = graph[id].args[..] else { return Err(a[0].is_not("an IMake")) };
        let is_empty = |arg: NodeId| GoType::of(&graph[arg].ty).and_then(GoType::size) == Some(0);
        let data = *graph[made].args.iter().find(|&&arg| !is_empty(arg)).ok_or_else(|| a[0].is_not("an IMake of a struct"))?;
        Ok(Value::Node(add_beside(cx, id, Node::new("IMake", graph[id].ty.clone(), vec![table, data]))))
    }),
];

pub fn node<'a>(cx: &'a Context, value: &Value) -> Result<&'a Node, Fault> {
    Ok(&cx.graph()[value.as_node()?])
}

/// Adds a value to the block of `like`, with its place in the source.
pub fn add_beside(cx: &mut Context, like: NodeId, node: Node) -> NodeId {
    let (block, Node { span, line, .. }) = (cx.graph().block_of(like), &cx.graph()[like]);
    cx.editor.add(block, Node { span: *span, line: *line, ..node })
}

/// Counts one more value against a search's limit.
pub fn spend(budget: &mut u32) -> bool {
    budget.checked_sub(1).map(|left| *budget = left).is_some()
}

fn op_number(graph: &Graph, node: &Node) -> u16 {
    Target::of(graph).op(&node.op).map_or(u16::MAX, |op| op.number)
}

/// The compiler's order of values. It reuses freed numbers, which a dump does not show: here new values come last.
fn rank(graph: &Graph, id: NodeId) -> (u16, u32, u32, NodeId) {
    let number = graph[id].name.as_ref().and_then(|name| name.strip_prefix('v')?.parse().ok());
    (op_number(graph, &graph[id]), graph[id].line, number.unwrap_or(u32::MAX), id)
}

fn is_non_negative(graph: &Graph, id: NodeId, budget: &mut u32) -> bool {
    let node = &graph[id];
    if !spend(budget) {
        return false;
    }
    let mut arg = |index: usize| node.args.get(index).is_some_and(|&arg| is_non_negative(graph, arg, budget));
    match (&*node.op, node.op.trim_end_matches(|c: char| c.is_ascii_digit())) {
        (_, "Const") => node.aux_int >= 0,
        (_, "StringLen" | "SliceLen" | "SliceCap" | "BitLen") => true,
        (op, _) if op.starts_with("ZeroExt") || op.starts_with("Ctz") && op != "Ctz64On32" => true,
        ("Rsh64Ux64" | "Rsh32Ux64", _) => {
            node.args.get(1).is_some_and(|&by| graph[by].is("Const64") && graph[by].aux_int > 0)
        }
        ("Rsh64x64" | "Rsh32x64" | "Rsh16x64" | "Rsh8x64" | "Rsh64x32" | "Rsh32x32", _) => arg(0),
        (op, _) if op.starts_with("SignExt") && op != "SignExt8to16" => arg(0),
        (_, "And") => arg(0) || arg(1),
        (_, "Or" | "Xor" | "Div" | "Mod") => arg(0) && arg(1),
        _ => false,
    }
}

fn is_zero(graph: &Graph, id: NodeId, budget: &mut u32) -> bool {
    const WHOLES: [&str; 4] = ["StringMake", "SliceMake", "IMake", "ComplexMake"];
    const PARTS: [&str; 9] =
        ["StringPtr", "StringLen", "SlicePtr", "SliceLen", "SliceCap", "ITab", "IData", "ComplexReal", "ComplexImag"];
    let node = &graph[id];
    match node.op.strip_prefix("Const") {
        Some("String" | "Interface" | "Slice") => false,
        Some(_) => node.aux_int == 0,
        None => {
            (WHOLES.contains(&&*node.op) || PARTS.contains(&&*node.op))
                && spend(budget)
                && node.args.iter().all(|&arg| is_zero(graph, arg, budget))
        }
    }
}

/// The ops that the compiler trusts to clear all but so many low bytes. Others do too, but it does not know.
const CLEARING: [(Target, u64, &str); 4] = [
    (Target::Amd64, 1, "MOVBQZX MOVBload MOVBloadidx1"),
    (Target::Amd64, 2, "MOVWQZX MOVWload MOVWloadidx1 MOVWloadidx2"),
    (
        Target::Amd64,
        4,
        "ADDL ADDLconst ADDLload ANDL ANDLconst ANDLload CVTTSD2SL MOVBload MOVBloadidx1 MOVLQZX MOVLconst MOVLload \
         MOVLloadidx1 MOVLloadidx4 MOVWload MOVWloadidx1 NEGL NOTL ORL ORLconst ORLload SARL SARLconst SHLL SHLLconst \
         SHRL SHRLconst SUBL SUBLconst SUBLload XORL XORLconst XORLload",
    ),
    (Target::Arm64, 4, "CLZW DIVW EXTRWconst MADDW MNEGW MSUBW MULW RBITW REV16W REVW RORW RORWconst UDIVW UMODW"),
];

fn upper_bits_are_zero(cx: &Context, args: &[Value], bytes: u64) -> HelperResult {
    let (graph, target, mut budget) = (cx.graph(), Target::of_rules(cx), 50 * SEARCH_LIMIT);
    let clearing = CLEARING.iter().find(|row| (row.0, row.1) == (target, bytes)).map_or("", |row| row.2);
    let mut pending = vec![(args[0].as_node()?, args[1].as_int()?)];
    while let Some((id, depth)) = pending.pop() {
        let node = &graph[id];
        let (signed, size) = GoType::of(&node.ty).map_or((false, None), |ty| (ty.is_signed(), ty.size()));
        // A narrow signed value may be spilled, and then comes back sign-extended.
        let cleared = !(signed && size != Some(8))
            && match &*node.op {
                "Arg" => size == Some(bytes) && target == Target::Amd64,
                "Phi" | "Select0" | "Select1" => {
                    pending.extend(node.args.iter().map(|&arg| (arg, depth.saturating_sub(1))));
                    depth > 0
                }
                op => clearing.split_whitespace().any(|known| known == op),
            };
        if !cleared || !spend(&mut budget) {
            return Ok(false.into());
        }
    }
    Ok(true.into())
}

/// Makes an addition of a constant the first part of one that also gives flags.
fn with_flags(cx: &mut Context, args: &[Value]) -> HelperResult {
    let (id, old) = (args[0].as_node()?, node(cx, &args[0])?.clone());
    if !matches!(&*old.op, "ADDQconst" | "ADDLconst") {
        return Err(args[0].is_not("an ADDQconst or an ADDLconst"));
    }
    let ty = Type::Tuple([old.ty, Type::from(GoType::Flags)].into());
    let pair = add_beside(cx, id, Node { aux_int: old.aux_int, ..Node::new(format!("{}flags", old.op), ty, old.args) });
    cx.editor.reset(id, "Select0");
    cx.editor.change(id, |node| node.args = vec![pair]);
    Ok(true.into())
}

/// The type and the offset of each field.
fn layout(ty: &Type) -> Result<Vec<(GoType, u64)>, Fault> {
    let ty = Value::Type(ty.clone());
    let whole = known(&ty)?;
    let fields = whole.fields().ok_or_else(|| ty.is_not("a struct type"))?.iter().enumerate();
    fields
        .map(|(index, field)| Ok((field.ty.clone(), whole.field_offset(index).ok_or_else(|| undeclared(whole))?)))
        .collect()
}

fn field_address(cx: &mut Context, like: NodeId, base: NodeId, ty: &GoType, offset: u64) -> NodeId {
    add_beside(
        cx,
        like,
        Node { aux_int: offset as i64, ..Node::new("OffPtr", Type::from(ty.clone().pointer()), vec![base]) },
    )
}

fn load_fields(cx: &mut Context, args: &[Value]) -> HelperResult {
    let (id, load) = (args[0].as_node()?, node(cx, &args[0])?.clone());
    let [base, memory] = load.args[..] else { return Err(args[0].is_not("a Load")) };
    let load_field = |(ty, offset): (GoType, u64)| {
        let address = field_address(cx, id, base, &ty, offset);
        add_beside(cx, id, Node::new("Load", Type::from(ty), vec![address, memory]))
    };
    let fields = layout(&load.ty)?.into_iter().map(load_field).collect();
    Ok(Value::Node(add_beside(cx, id, Node::new("StructMake", load.ty, fields))))
}

fn store_fields(cx: &mut Context, args: &[Value]) -> HelperResult {
    let id = args[0].as_node()?;
    let [base, made, mut memory] = cx.graph()[id].args[..] else { return Err(args[0].is_not("a Store")) };
    let made = cx.graph()[made].clone();
    for ((ty, offset), value) in layout(&made.ty)?.into_iter().zip(made.args) {
        let address = field_address(cx, id, base, &ty, offset);
        let store = Node::new("Store", Type::from(GoType::Mem), vec![address, value, memory]);
        memory = add_beside(cx, id, Node { aux: Some(Aux::Type(Type::from(ty)).into()), ..store });
    }
    Ok(Value::Node(memory))
}
