//! The `op` call: one op on tensors.

use std::collections::BTreeMap;

use serde_json::Value;

use super::tensor::check_reply;
use super::{Engine, Handler};
use crate::tensor::{decode_all, outputs};
use stepfold_base::diagnostic::{Diagnostic, did_you_mean};
use stepfold_ops::{Attr, Attrs, Computation, OpDef};
use stepfold_protocol::{Failure, Outputs, RunOp};

impl Handler for RunOp {
    fn answer(self, _: &mut Engine) -> Result<Outputs, Failure> {
        let computation = prepare(&self)?;
        check_reply(computation.args().outputs.iter().map(|(dtype, shape)| (*dtype, shape)))?;
        Ok(outputs(&computation.run().map_err(Diagnostic::from)?))
    }
}

pub(super) fn prepare(request: &RunOp) -> Result<Box<dyn Computation>, Failure> {
    let op = stepfold_ops::lookup(&request.op)?;
    let (inputs, attrs) = (decode_all(&request.inputs)?, decode_attrs(op, &request.attrs)?);
    Ok(op.prepare(&inputs, &attrs, request.conventions).map_err(Diagnostic::from)?)
}

fn decode_attrs(op: &OpDef, attrs: &BTreeMap<String, Value>) -> Result<Attrs, Failure> {
    let defined = || op.attrs.iter().map(|attr| attr.name);
    // TensorFlow works these out from the inputs, so they say nothing new.
    let is_implied = |name: &str| name.starts_with(['T', '_']) || matches!(name, "N" | "name");
    if let Some(name) = attrs.keys().find(|name| !is_implied(name) && !defined().any(|known| known == *name)) {
        return Err(Failure::new(format!(
            "{} has no attribute named {name:?}.{}",
            op.name,
            did_you_mean(name, defined())
        )));
    }
    Ok(attrs.iter().filter(|(_, json)| !json.is_null()).map(|(name, json)| (name, decode_attr(json))).collect())
}

fn decode_attr(json: &Value) -> Attr {
    match json {
        Value::Bool(flag) => Attr::Bool(*flag),
        Value::Number(number) => number.as_i64().map_or(Attr::Float(number.as_f64().unwrap_or(f64::NAN)), Attr::Int),
        Value::String(text) => Attr::Str(text.as_str().into()),
        Value::Array(items) => Attr::List(items.iter().map(decode_attr).collect()),
        Value::Null | Value::Object(_) => Attr::Opaque(json.to_string().into()),
    }
}
