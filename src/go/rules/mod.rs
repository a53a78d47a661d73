//! What Go's rules may call and name.
//!
//! Each helper answers as the compiler's own does. Where that needs what a dump does not show, such as the layout of
//! an undeclared type, it gives [`Fault::Unknown`].

mod arm64;
mod aux_values;
mod build;
mod division;
mod language;
mod loads;
mod multiply;
mod notation;
mod numbers;
mod pointers;
mod s390x;
mod sets;
mod settings;
mod symbols;
#[cfg(test)]
mod tests;
mod types;
mod values;

use std::collections::BTreeMap;
use std::sync::OnceLock;

pub use aux_values::{read_aux, read_aux_int, write_aux, write_aux_int};
pub use sets::BUILT_IN;

use crate::ssa::Target;
use stepfold_rules::{Fault, Helper, IntType, Value};

const OP: IntType = IntType::new("Op", 32, true);
const VAL_AND_OFF: IntType = IntType::new("ValAndOff", 64, true);

type HelperResult = Result<Value, Fault>;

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

/// A Go struct that a helper returns, as a list of pairs of a name and a value.
fn record<const N: usize>(fields: [(&str, Value); N]) -> Value {
    Value::List(fields.into_iter().map(|(name, value)| Value::List([Value::Str(name.into()), value].into())).collect())
}

fn field(record: &Value, name: &str) -> HelperResult {
    let named = |pair: &Value| match pair.as_list() {
        Ok([Value::Str(known), value]) if &**known == name => Some(value.clone()),
        _ => None,
    };
    let found = record.as_list().ok().and_then(|pairs| pairs.iter().find_map(named));
    found.ok_or_else(|| record.is_not(&format!("a struct with a field {name}")))
}
