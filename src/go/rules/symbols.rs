//! Symbols and calls. A dump shows only a symbol's name, which for a string constant holds its contents.

use std::rc::Rc;

use super::HelperResult;
use super::settings::machine;
use super::values::{add_beside, node};
use crate::ssa::{Aux, AuxKind, Target, TypeNames};
use stepfold_ir::{Name, Node};
use stepfold_rules::{Context, Fault, Helper, IntType, Value};

const STRING_PREFIX: &str = "go:string.";
/// A longer string's symbol is named by a hash.
const LONGEST_NAMED_STRING: usize = 100;

#[rustfmt::skip]
pub static HELPERS: &[Helper] = &[
    Helper::new("canMergeSym", 2, |_, a| Ok(a.contains(&Value::Nil).into())),
    Helper::new("mergeSym", 2, |_, a| match a {
        [Value::Nil, other] | [other, Value::Nil] => Ok(other.clone()),
        _ => Err(Fault::Invalid("both symbols are there, and only one may be".to_owned())),
    }),
    Helper::new("symIsRO", 1, |_, a| Ok(contents(&a[0])?.is_some().into())),
    Helper::new("symIsROZero", 1, |_, a| Ok(contents(&a[0])?.is_some_and(|bytes| bytes.iter().all(|&b| b == 0)).into())),
    // Only tables of addresses and type descriptors have fixed fields, and of those `contents` knows nothing.
    Helper::new("isFixedLoad", 3, |_, a| contents(&a[1]).map(|_| false.into())),
    Helper::new("read8", 2, |cx, a| read(cx, a, IntType::UINT8)),
    Helper::new("read16", 3, |cx, a| read(cx, a, IntType::UINT16)),
    Helper::new("read32", 3, |cx, a| read(cx, a, IntType::UINT32)),
    Helper::new("read64", 3, |cx, a| read(cx, a, IntType::UINT64)),
    Helper::new("isDictArgSym", 1, |_, a| Ok((symbol(&a[0])? == ".dict").into())),
    Helper::new("fe.StringData", 1, |_, a| match Aux::in_value(&a[0]) {
        Some(text @ Aux::String(bytes)) if bytes.len() <= LONGEST_NAMED_STRING => Ok(named(format!("{STRING_PREFIX}{text}"))),
        Some(Aux::String(bytes)) => {
            let hash = bytes.iter().fold(0u64, |hash, &byte| hash.wrapping_mul(257).wrapping_add(byte.into()));
            Ok(named(format!("{STRING_PREFIX}.gostring.{}.{hash:x}", bytes.len())))
        }
        _ => Err(a[0].is_not("a string")),
    }),
    Helper::new("makeJumpTableSym", 1, |cx, a| {
        let (graph, block) = (cx.graph(), a[0].as_block()?);
        let function = graph.functions.get(graph.entry).map_or("", |function| &function.name);
        Ok(named(format!("{function}.jump{}", graph.block_name(block).trim_start_matches('b'))))
    }),

    Helper::new("isSameCall", 2, |_, a| Ok((callee(&a[0])? == a[1].as_str()?).into())),
    Helper::new("isMalloc", 1, |_, a| {
        let name = callee(&a[0])?.strip_prefix("runtime.").unwrap_or("");
        let by_size = ["mallocgcSmallNoScanSC", "mallocgcSmallScanNoHeaderSC", "mallocgcTinySize"];
        Ok((name == "newobject" || by_size.iter().any(|prefix| name.starts_with(prefix))).into())
    }),
    Helper::new("devirtLECall", 2, |cx, a| {
        let call = node(cx, &a[0])?;
        let direct = Node::new("StaticLECall", call.ty.clone(), call.args.iter().skip(1).copied().collect());
        let direct = Node { aux: Some(Aux::Call(symbol(&a[1])?.into()).into()), aux_int: call.aux_int, ..direct };
        Ok(Value::Node(add_beside(cx, a[0].as_node()?, direct)))
    }),

    Helper::new("PanicBoundsC{C}", 1, |_, a| Ok(Value::from(Aux::Bounds(a[0].as_i64()?, None)))),
    Helper::new("PanicBoundsCC{Cx,Cy}", 2, |_, a| Ok(Value::from(Aux::Bounds(a[0].as_i64()?, Some(a[1].as_i64()?))))),
    Helper::new(".C", 1, |_, a| match Aux::in_value(&a[0]) {
        Some(&Aux::Bounds(constant, None)) => Ok(IntType::INT64.of(constant)),
        _ => Err(a[0].is_not("the constant of a bounds check")),
    }),
];

pub fn named(name: impl Into<Name>) -> Value {
    Aux::Sym(name.into()).into()
}

fn symbol(value: &Value) -> Result<&str, Fault> {
    if let Some(Aux::Sym(name)) = Aux::in_value(value) { Ok(name) } else { Err(value.is_not("a symbol")) }
}

fn callee(value: &Value) -> Result<&str, Fault> {
    match Aux::in_value(value) {
        Some(Aux::Call(name)) => Ok(name),
        None if *value == Value::Nil => Ok(""),
        _ => Err(value.is_not("a call")),
    }
}

/// The bytes of a read-only symbol, or `None` for a variable. The compiler's own tables may be either.
fn contents(value: &Value) -> Result<Option<Rc<[u8]>>, Fault> {
    let name = if *value == Value::Nil { "" } else { symbol(value)? };
    let quoted = name.strip_prefix(STRING_PREFIX).map(|quoted| AuxKind::String.parse_aux(quoted, &TypeNames::new()));
    match quoted {
        Some(Ok(Aux::String(bytes))) => Ok(Some(bytes)),
        _ if name.starts_with("go:") || name.starts_with("type:") || name.contains("..") => {
            Err(Fault::Unknown(format!("the dump does not show what {name} holds")))
        }
        _ => Ok(None),
    }
}

/// Bytes outside the symbol read as 0.
fn read(cx: &Context, args: &[Value], ty: IntType) -> HelperResult {
    let bytes = contents(&args[0])?.ok_or_else(|| args[0].is_not("a read-only symbol"))?;
    let from = usize::try_from(args[1].as_int()?).ok().and_then(|offset| bytes.get(offset..)).unwrap_or_default();
    let mut wanted: Vec<u8> = from.iter().copied().chain(std::iter::repeat(0)).take(usize::from(ty.bits / 8)).collect();
    if machine(cx) != Target::S390x {
        wanted.reverse();
    }
    Ok(ty.of(wanted.into_iter().fold(0u64, |word, byte| word << 8 | u64::from(byte))))
}
