//! What Go's rules may call and name, and how auxints and auxes look to them.
//!
//! Each helper answers as the compiler's own does. Where that needs what a dump does not show, such as the layout of
//! an undeclared type, it gives [`Fault::Unknown`].

mod arm64;
mod division;
mod loads;
mod multiply;
mod numbers;
mod pointers;
mod s390x;
mod settings;
mod symbols;
#[cfg(test)]
mod tests;
mod types;
mod values;

use std::collections::BTreeMap;
use std::sync::OnceLock;

use super::{Fault, FloatType, Helper, IntType, Value};
use stepfold_ir::go::{Aux, AuxKind, Target};

const OP: IntType = IntType::new("Op", 32, true);
const VAL_AND_OFF: IntType = IntType::new("ValAndOff", 64, true);

type Answer = Result<Value, Fault>;

/// A method or a field is listed with its dot.
fn helper(name: &str) -> Option<&'static Helper> {
    static BY_NAME: OnceLock<BTreeMap<&str, &Helper>> = OnceLock::new();
    let tables = || {
        let machines = [arm64::HELPERS, s390x::HELPERS, loads::HELPERS, multiply::HELPERS, settings::HELPERS];
        let shared = [division::HELPERS, numbers::HELPERS, pointers::HELPERS, symbols::HELPERS, types::HELPERS];
        machines.into_iter().chain(shared).chain([values::HELPERS]).flatten()
    };
    BY_NAME.get_or_init(|| tables().map(|helper| (helper.name, helper)).collect()).get(name).copied()
}

/// A function by its whole name, such as `is32Bit` or `bits.OnesCount64`.
pub fn function(name: &str) -> Option<&'static Helper> {
    helper(name)
}

/// A method or a field by its name without the dot. It gets its receiver first.
pub fn member(name: &str) -> Option<&'static Helper> {
    helper(&format!(".{name}"))
}

/// A name that no pattern binds, such as `typ.UInt64`, `config.PtrSize` or `OpAMD64ADDQ`.
pub fn constant(target: Target, name: &str) -> Option<Value> {
    let op = || {
        let name = name.strip_prefix("Op")?;
        Some(OP.of(target.op(name.strip_prefix(target.name()).unwrap_or(name))?.number))
    };
    [types::constant, numbers::constant, s390x::constant, settings::constant]
        .iter()
        .find_map(|find| find(name))
        .or_else(op)
}

/// What `[c]` binds.
pub fn read_aux_int(_target: Target, kind: AuxKind, raw: i64) -> Value {
    match (kind, kind.integer_bits()) {
        (AuxKind::Bool, _) => Value::Bool(raw != 0),
        (AuxKind::Float32, _) => FloatType::Float32.of(f64::from_bits(raw as u64)),
        (AuxKind::Float64, _) => FloatType::Float64.of(f64::from_bits(raw as u64)),
        (AuxKind::UInt8 | AuxKind::S390xConditionUInt8, _) => IntType::UINT8.of(raw),
        (AuxKind::CCop, _) => OP.of(raw),
        (AuxKind::SymValAndOff, _) => VAL_AND_OFF.of(raw),
        (AuxKind::FlagConstant, _) => arm64::FLAG_CONSTANT.of(raw),
        (AuxKind::Arm64BitField, _) => arm64::BIT_FIELD.of(raw),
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
        Some(Aux::S390xCondition(mask)) => s390x::CONDITION.of(*mask),
        Some(other) => Value::Aux(other.clone()),
    }
}

/// What a result's `{…}` stores.
pub fn write_aux(kind: AuxKind, value: &Value) -> Result<Option<Aux>, Fault> {
    use AuxKind::{S390xCondition, S390xConditionInt8, S390xConditionUInt8};
    match value {
        _ if matches!(kind, S390xCondition | S390xConditionInt8 | S390xConditionUInt8) => {
            Ok(Some(Aux::S390xCondition(value.as_int()? as u8 & 15)))
        }
        Value::Nil => Ok(None),
        Value::Type(ty) => Ok(Some(Aux::Type(ty.clone()))),
        Value::Str(text) => Ok(Some(Aux::String(text.as_bytes().into()))),
        Value::Aux(aux) => Ok(Some(aux.clone())),
        _ => Err(value.is_not("a symbol, a type or a string")),
    }
}

/// A Go struct that a helper returns, as a list of pairs of a name and a value.
fn record<const N: usize>(fields: [(&str, Value); N]) -> Value {
    Value::List(fields.into_iter().map(|(name, value)| Value::List([Value::Str(name.into()), value].into())).collect())
}

fn field(record: &Value, name: &str) -> Answer {
    let named = |pair: &Value| match pair.as_list() {
        Ok([Value::Str(known), value]) if &**known == name => Some(value.clone()),
        _ => None,
    };
    let found = record.as_list().ok().and_then(|pairs| pairs.iter().find_map(named));
    found.ok_or_else(|| record.is_not(&format!("a struct with a field {name}")))
}
