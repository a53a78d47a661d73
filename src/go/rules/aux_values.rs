//! How auxints and auxes look to rules.

use super::{OP, VAL_AND_OFF, arm64, s390x};
use crate::ssa::{Aux, AuxKind};
use stepfold_ir::Custom;
use stepfold_rules::{AuxReader, Fault, FloatType, IntType, Value};

impl AuxReader for AuxKind {
    fn has_aux_int(&self) -> bool {
        AuxKind::has_aux_int(*self)
    }

    fn has_aux(&self) -> bool {
        AuxKind::has_aux(*self)
    }

    fn read_aux_int(&self, raw: i64) -> Value {
        read_aux_int(*self, raw)
    }

    fn read_aux(&self, aux: Option<&Custom>) -> Value {
        read_aux(aux)
    }
}

impl Aux {
    pub fn in_value(value: &Value) -> Option<&Aux> {
        if let Value::Aux(aux) = value { aux.downcast() } else { None }
    }
}

impl From<Aux> for Value {
    fn from(aux: Aux) -> Value {
        Value::Aux(aux.into())
    }
}

/// What `[c]` binds.
pub fn read_aux_int(kind: AuxKind, raw: i64) -> Value {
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
pub fn write_aux_int(kind: AuxKind, value: &Value) -> Result<i64, Fault> {
    Ok(match kind {
        AuxKind::Bool => value.as_bool()?.into(),
        AuxKind::Float32 => f64::from(value.as_float()? as f32).to_bits() as i64,
        AuxKind::Float64 => value.as_float()?.to_bits() as i64,
        _ => IntType::new("auxint", kind.integer_bits().unwrap_or(64) as u8, true).wrap(value.as_int()?) as i64,
    })
}

/// What `{s}` binds.
pub fn read_aux(aux: Option<&Custom>) -> Value {
    let Some(aux) = aux else { return Value::Nil };
    match aux.downcast() {
        Some(Aux::Type(ty)) => Value::Type(ty.clone()),
        Some(Aux::S390xCondition(mask)) => s390x::CONDITION.of(*mask),
        _ => Value::Aux(aux.clone()),
    }
}

/// What a result's `{…}` stores.
pub fn write_aux(kind: AuxKind, value: &Value) -> Result<Option<Custom>, Fault> {
    use AuxKind::{S390xCondition, S390xConditionInt8, S390xConditionUInt8};
    Ok(Some(match value {
        _ if matches!(kind, S390xCondition | S390xConditionInt8 | S390xConditionUInt8) => {
            Aux::S390xCondition(value.as_int()? as u8 & 15).into()
        }
        Value::Nil => return Ok(None),
        Value::Type(ty) => Aux::Type(ty.clone()).into(),
        Value::Str(text) => Aux::String(text.as_bytes().into()).into(),
        Value::Aux(aux) => aux.clone(),
        _ => return Err(value.is_not("a symbol, a type or a string")),
    }))
}
