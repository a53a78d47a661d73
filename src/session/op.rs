//! The `op` call: one op on tensors.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::tensor::check_reply;
use super::{Call, Engine, Failure, JsonTensor, Outputs};
use stepfold_base::diagnostic::{Diagnostic, did_you_mean};
use stepfold_ops::{Attr, Attrs, Computation, Conventions, OpDef};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunOp {
    pub op: String,
    pub inputs: Vec<JsonTensor>,
    #[serde(default)]
    pub attrs: BTreeMap<String, Value>,
    #[serde(default)]
    pub conventions: Conventions,
}

impl Call for RunOp {
    const NAME: &str = "op";
    type Reply = Outputs;

    fn answer(self, _: &mut Engine) -> Result<Outputs, Failure> {
        let computation = self.prepare()?;
        check_reply(computation.args().outputs.iter().map(|(dtype, shape)| (*dtype, shape)))?;
        Ok(Outputs::of(&computation.run().map_err(Diagnostic::from)?))
    }
}

impl RunOp {
    pub(super) fn prepare(&self) -> Result<Box<dyn Computation>, Failure> {
        let op = stepfold_ops::lookup(&self.op)?;
        let (inputs, attrs) = (JsonTensor::decode_all(&self.inputs)?, decode_attrs(op, &self.attrs)?);
        Ok(op.prepare(&inputs, &attrs, self.conventions).map_err(Diagnostic::from)?)
    }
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
