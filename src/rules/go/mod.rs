//! What Go's rules may call and name, and how auxints and auxes look to them.

use super::{Fault, FloatType, Helper, IntType, Value};
use crate::ir::Type;
use crate::ir::go::{Aux, AuxKind, GoType, Target};

static FUNCTIONS: &[Helper] = &[
    Helper::new("is32Bit", 1, |_, args| Ok(i32::try_from(args[0].as_int()?).is_ok().into())),
    Helper::new("clobberIfDead", 1, |cx, args| {
        let id = args[0].as_node()?;
        if cx.graph().uses(id) == 1 {
            cx.editor.invalidate(id);
        }
        Ok(true.into())
    }),
];

static MEMBERS: &[Helper] = &[
    Helper::new("Block", 1, |cx, args| Ok(Value::Block(cx.graph().block_of(args[0].as_node()?)))),
    Helper::new("Type", 1, |cx, args| Ok(Value::Type(cx.graph()[args[0].as_node()?].ty.clone()))),
    Helper::new("Uses", 1, |cx, args| Ok(IntType::INT32.of(cx.graph().uses(args[0].as_node()?)))),
];

/// A function by its whole name, such as `is32Bit` or `bits.OnesCount64`.
pub fn function(name: &str) -> Option<&'static Helper> {
    FUNCTIONS.iter().find(|helper| helper.name == name)
}

/// A method or a field by its name without the dot. It gets its receiver first.
pub fn member(name: &str) -> Option<&'static Helper> {
    MEMBERS.iter().find(|helper| helper.name == name)
}

/// A name that no pattern binds, such as `typ.UInt64`, `config.PtrSize` or `config`.
pub fn constant(_target: Target, name: &str) -> Option<Value> {
    let word = name.strip_prefix("typ.").or_else(|| name.strip_prefix("types.Type"))?;
    GoType::predefined(word).map(|ty| Value::Type(Type::Go(ty)))
}

/// What `[c]` binds.
pub fn read_aux_int(_target: Target, kind: AuxKind, raw: i64) -> Value {
    match (kind, kind.integer_bits()) {
        (AuxKind::Bool, _) => Value::Bool(raw != 0),
        (AuxKind::Float32, _) => FloatType::Float32.of(f64::from_bits(raw as u64)),
        (AuxKind::Float64, _) => FloatType::Float64.of(f64::from_bits(raw as u64)),
        (AuxKind::UInt8 | AuxKind::S390xConditionUInt8, _) => IntType::UINT8.of(raw),
        (_, Some(8)) => IntType::INT8.of(raw),
        (_, Some(16)) => IntType::INT16.of(raw),
        (_, Some(32)) => IntType::INT32.of(raw),
        _ => IntType::INT64.of(raw),
    }
}

/// What a result's `[…]` stores.
pub fn write_aux_int(_target: Target, kind: AuxKind, value: &Value) -> Result<i64, Fault> {
    Ok(match kind {
        AuxKind::Bool => value.as_bool()?.into(),
        AuxKind::Float32 => f64::from(value.as_float()? as f32).to_bits() as i64,
        AuxKind::Float64 => value.as_float()?.to_bits() as i64,
        _ => IntType::new("auxint", kind.integer_bits().unwrap_or(64) as u8, true).wrap(value.as_int()?) as i64,
    })
}

/// What `{s}` binds.
pub fn read_aux(aux: Option<&Aux>) -> Value {
    match aux {
        None => Value::Nil,
        Some(Aux::Type(ty)) => Value::Type(ty.clone()),
        Some(other) => Value::Aux(other.clone()),
    }
}

/// What a result's `{…}` stores.
pub fn write_aux(_kind: AuxKind, value: &Value) -> Result<Option<Aux>, Fault> {
    match value {
        Value::Nil => Ok(None),
        Value::Type(ty) => Ok(Some(Aux::Type(ty.clone()))),
        Value::Str(text) => Ok(Some(Aux::String(text.as_bytes().into()))),
        Value::Aux(aux) => Ok(Some(aux.clone())),
        _ => Err(value.is_not("a symbol, a type or a string")),
    }
}
