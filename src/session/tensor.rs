//! Tensors as JSON: `{"dtype": "float32", "shape": [2], "data": [1, "NaN"]}`.

use serde_json::Value;

use stepfold_base::budget::check_room;
use stepfold_base::diagnostic::Diagnostic;
use stepfold_base::limits::MAX_REPLY_ELEMENTS;
use stepfold_protocol::{Failure, JsonTensor, Outputs};
use stepfold_tensor::{Complex, DType, Scalar, Tensor, shape};

/// JavaScript's numbers hold every integer up to here. Larger ones travel as strings.
const LARGEST_EXACT: i128 = 1 << 53;

pub fn decode(given: &JsonTensor) -> Result<Tensor, Diagnostic> {
    let sizes: Vec<i128> = given.shape.iter().map(|&size| size.into()).collect();
    let shape = shape::from_declared(given.dtype, &sizes)?;
    check_room(given.data.len() as u64 * 2 * size_of::<Scalar>() as u64, "read this tensor")?;
    let elements = given.data.iter().enumerate().map(|(at, json)| {
        element_from_json(json, given.dtype).ok_or_else(|| {
            let wanted = expected_form(given.dtype);
            Diagnostic::new(format!("data[{at}] is {json}, but an element of {} is {wanted}.", given.dtype))
        })
    });
    Tensor::from_scalars(given.dtype, &shape, &elements.collect::<Result<Vec<_>, _>>()?)
}

/// Decodes a request's `inputs`.
pub fn decode_all(inputs: &[JsonTensor]) -> Result<Vec<Tensor>, Failure> {
    let blame = |at, error| Failure::new(format!("In inputs[{at}]: {error}"));
    inputs.iter().enumerate().map(|(at, input)| decode(input).map_err(|error| blame(at, error))).collect()
}

pub fn encode(tensor: &Tensor) -> JsonTensor {
    JsonTensor {
        dtype: tensor.dtype(),
        shape: tensor.shape().iter().map(|&size| size as i64).collect(),
        data: tensor.iter().map(|x| element_to_json(x, tensor.dtype())).collect(),
    }
}

pub fn outputs(tensors: &[Tensor]) -> Outputs {
    Outputs { outputs: tensors.iter().map(encode).collect() }
}

/// [`outputs`], or a refusal if they are too large for JSON.
pub fn checked_outputs(tensors: &[Tensor]) -> Result<Outputs, Failure> {
    check_reply(tensors.iter().map(|tensor| (tensor.dtype(), tensor.shape())))?;
    Ok(outputs(tensors))
}

/// Refuses tensors of these dtypes and shapes as a reply, if they pass the limit or memory cannot hold their JSON.
pub(super) fn check_reply<S: AsRef<[usize]>>(tensors: impl Iterator<Item = (DType, S)>) -> Result<(), Failure> {
    /// A value, its copy in the whole reply, and its text.
    const VALUE_BYTES: u64 = 2 * size_of::<Value>() as u64 + 32;
    let (mut elements, mut values) = (0, 0);
    for (dtype, sizes) in tensors {
        let len = shape::checked_len(dtype, sizes.as_ref())? as u64;
        (elements, values) = (elements + len, values + len * if dtype.is_complex() { 3 } else { 1 });
    }
    if elements > MAX_REPLY_ELEMENTS {
        return Err(Failure::new(format!(
            "The result has {elements} elements, and the limit for JSON is {MAX_REPLY_ELEMENTS}. \
             Use smaller sizes, or save it as .npy."
        )));
    }
    Ok(check_room(values * VALUE_BYTES, "write the result as JSON")?)
}

fn element_to_json(element: Scalar, dtype: DType) -> Value {
    match element {
        Scalar::Bool(b) => b.into(),
        Scalar::Int(n) if n.abs() <= LARGEST_EXACT => (n as i64).into(),
        Scalar::Int(n) => n.to_string().into(),
        Scalar::Float(x) if x.is_nan() => "NaN".into(),
        Scalar::Float(f64::INFINITY) => "Infinity".into(),
        Scalar::Float(f64::NEG_INFINITY) => "-Infinity".into(),
        Scalar::Float(_) => element.shortest_decimal(dtype).into(),
        Scalar::Complex(z) => [z.re, z.im].map(|part| element_to_json(Scalar::Float(part), dtype)).into(),
    }
}

fn element_from_json(json: &Value, dtype: DType) -> Option<Scalar> {
    match (json, dtype.integer_range()) {
        _ if dtype == DType::Bool => json.as_bool().map(Scalar::Bool),
        (_, Some((low, high))) => integer_from_json(json).filter(|n| (low..=high).contains(n)).map(Scalar::Int),
        (Value::Array(parts), _) if dtype.is_complex() => match &parts[..] {
            [re, im] => Some(Scalar::Complex(Complex::new(float_from_json(re)?, float_from_json(im)?))),
            _ => None,
        },
        _ => float_from_json(json).map(Scalar::Float),
    }
}

fn integer_from_json(json: &Value) -> Option<i128> {
    let whole = |x: f64| (x.fract() == 0.0 && x.abs() <= LARGEST_EXACT as f64).then_some(x as i128);
    match json {
        Value::String(digits) => digits.parse().ok(),
        Value::Number(number) => number.as_i128().or_else(|| whole(number.as_f64()?)),
        _ => None,
    }
}

fn float_from_json(json: &Value) -> Option<f64> {
    json.as_f64().or_else(|| json.as_str()?.parse().ok())
}

fn expected_form(dtype: DType) -> String {
    match dtype.integer_range() {
        _ if dtype == DType::Bool => "true or false".to_owned(),
        Some((low, high)) => format!("a whole number from {low} to {high}"),
        None if dtype.is_complex() => "a pair [re, im]".to_owned(),
        None => r#"a number, "NaN", "Infinity" or "-Infinity""#.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn round_trip(json: &str) -> String {
        match decode(&serde_json::from_str(json).unwrap()) {
            Ok(tensor) => serde_json::to_string(&encode(&tensor)).unwrap(),
            Err(error) => error.message,
        }
    }

    #[test]
    fn special_values_survive() {
        for json in [
            r#"{"dtype":"float32","shape":[4],"data":[0.1,-0.0,"NaN","-Infinity"]}"#,
            r#"{"dtype":"uint64","shape":[2],"data":[9007199254740992,"18446744073709551615"]}"#,
            r#"{"dtype":"complex64","shape":[],"data":[[0.1,"Infinity"]]}"#,
        ] {
            assert_eq!(round_trip(json), json);
        }
    }

    #[test]
    fn an_element_out_of_range_is_refused() {
        assert_eq!(
            round_trip(r#"{"dtype":"int8","shape":[2],"data":[1,300]}"#),
            "data[1] is 300, but an element of int8 is a whole number from -128 to 127."
        );
    }
}
