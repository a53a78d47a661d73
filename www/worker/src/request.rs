//! A request as JavaScript holds it, turned into the JSON value that the engine reads.

use js_sys::{Array, ArrayBuffer, Object};
use serde_json::Value;
use serde_wasm_bindgen::{Error, from_value};
use wasm_bindgen::{JsCast, JsValue};

/// serde_json's own limit on text. It also ends the walk through an object that contains itself.
const MAX_DEPTH: usize = 128;

/// Containers are walked here because serde-wasm-bindgen alone would read -0 as the integer 0, and NaN as null.
pub fn to_json(request: JsValue) -> Result<Value, Error> {
    convert(request, 0)
}

fn convert(value: JsValue, depth: usize) -> Result<Value, Error> {
    if depth > MAX_DEPTH {
        return Err(Error::new(format!("The request is nested more than {MAX_DEPTH} deep.")));
    }
    match value.as_f64() {
        Some(number) if number.is_nan() => Ok("NaN".into()),
        Some(f64::INFINITY) => Ok("Infinity".into()),
        Some(f64::NEG_INFINITY) => Ok("-Infinity".into()),
        Some(zero @ 0.0) if zero.is_sign_negative() => Ok(zero.into()),
        None if Array::is_array(&value) || ArrayBuffer::is_view(&value) => {
            Array::from(&value).iter().map(|item| convert(item, depth + 1)).collect()
        }
        None if value.is_object() => Object::entries(value.unchecked_ref::<Object>())
            .iter()
            .map(Array::unchecked_from_js)
            .filter(|entry: &Array| !entry.get(1).is_undefined())
            .map(|entry| Ok((from_value::<String>(entry.get(0))?, convert(entry.get(1), depth + 1)?)))
            .collect(),
        _ => from_value(value),
    }
}
