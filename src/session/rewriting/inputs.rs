//! A program's arguments, and the texts that the user gives for them.

use std::collections::BTreeMap;

use stepfold_base::diagnostic::Diagnostic;
use stepfold_data::{ReadOptions, Reading};
use stepfold_exec::eval;
use stepfold_go as go;
use stepfold_ir::{Graph, Name, Node, NodeId, Type};
use stepfold_protocol::Failure;
use stepfold_protocol::rewriting::InputReport;
use stepfold_tensor::{DType, Scalar, Tensor, TensorType};

#[derive(Clone)]
pub struct Parameter {
    pub name: String,
    is_go: bool,
    /// Absent when the input decides it.
    pub ty: Option<TensorType>,
    /// What whole numbers are read as, when the input decides the type and names no dtype.
    pub likely: DType,
    /// False for a type that no text can fill, such as a pointer.
    pub has_field: bool,
    /// Whether the program has a default for it.
    pub is_optional: bool,
}

/// With `are_typed` false, the program's parameters take their types from the inputs.
pub fn parameters(graph: &Graph, are_typed: bool) -> Vec<Parameter> {
    let or_numbered =
        |name: Option<&str>, at| name.filter(|name| !name.is_empty()).map_or(format!("arg{at}"), str::to_owned);
    if graph.language.is_tensor() {
        let parameter = |(at, id): (usize, NodeId)| {
            let Node { name, ty, .. } = &graph[id];
            Parameter {
                ty: ty.as_tensor().filter(|_| are_typed).cloned(),
                likely: ty.as_tensor().map_or(DType::Float32, |ty| ty.dtype),
                has_field: !matches!(ty, Type::Opaque(_)),
                is_optional: at >= eval::parameters(graph).len(),
                ..Parameter::untyped(or_numbered(name.as_deref(), at))
            }
        };
        return eval::traced_inputs(graph).into_iter().enumerate().map(parameter).collect();
    }
    let Some(function) = graph.functions.get(graph.entry) else { return Vec::new() };
    let named = go::parameter_names(function).into_iter().zip(&function.params).enumerate();
    let parameter = |(at, (name, ty)): (usize, (Name, _))| {
        let ty = go::scalar_dtype(ty).map(|dtype| TensorType::new(dtype, &[]));
        Parameter { is_go: true, has_field: ty.is_some(), ty, ..Parameter::untyped(or_numbered(Some(&name), at)) }
    };
    named.map(parameter).collect()
}

/// A value for each parameter that has a good text, and a report for each that has a field.
pub fn read(parameters: &[Parameter], texts: &BTreeMap<String, String>) -> (Vec<Option<Tensor>>, Vec<InputReport>) {
    let (mut values, mut reports) = (Vec::new(), Vec::new());
    for parameter in parameters {
        let key = parameter.key();
        let text = texts.get(&key).filter(|text| parameter.has_field && !text.trim().is_empty());
        let (value, notes, problems) = match text.map(|text| (text, parameter.parse(text))) {
            Some((text, Err(diagnostics))) => (None, Vec::new(), Failure::in_text(text, diagnostics).errors),
            Some((_, Ok((value, notes)))) => (Some(value), notes, Vec::new()),
            None => (None, Vec::new(), Vec::new()),
        };
        let default = (parameter.is_optional && text.is_none()).then(|| "the program's default".to_owned());
        reports.extend(parameter.has_field.then(|| InputReport {
            key,
            name: parameter.name.clone(),
            expected: parameter.ty.as_ref().map_or("such as [1, 2, 3]".to_owned(), |ty| parameter.describe(ty)),
            problems,
            notes,
            understood: value.as_ref().map(|value| parameter.describe(&value.ty())).or(default),
        }));
        values.push(value);
    }
    (values, reports)
}

impl Parameter {
    pub fn untyped(name: String) -> Parameter {
        Parameter { name, is_go: false, ty: None, likely: DType::Float32, has_field: true, is_optional: false }
    }

    /// What its text goes by in a request.
    pub fn key(&self) -> String {
        format!("{}{}", if self.is_go { "go:" } else { "" }, self.name)
    }

    fn describe(&self, ty: &TensorType) -> String {
        if self.is_go { ty.dtype.to_string() } else { ty.to_string() }
    }

    /// The value, and what the reader skipped or assumed.
    pub fn parse(&self, text: &str) -> Result<(Tensor, Vec<String>), Vec<Diagnostic>> {
        let first = |mut reading: Reading| (reading.tensors.swap_remove(0).1, reading.notes);
        let (value, notes) =
            match (text.trim().strip_prefix("random(").and_then(|rest| rest.strip_suffix(')')), &self.ty) {
                (Some(arguments), _) => (self.read_random(arguments)?, Vec::new()),
                (None, Some(ty)) => first(read_as(text, Some(ty.dtype))?),
                (None, None) => first(read_untyped(text, self.likely)?),
            };
        self.check(&value)?;
        Ok((value, notes))
    }

    pub fn check(&self, value: &Tensor) -> Result<(), Diagnostic> {
        if let Some(ty) = self.ty.as_ref().filter(|ty| ty.merge(&value.ty()).is_none()) {
            let (wanted, found) = (ty.shape_in_words(), value.ty().shape_in_words());
            let message =
                format!("The program declares {} as {wanted}, but this is {found}. Change one of them.", self.name);
            return Err(Diagnostic::new(message));
        }
        Ok(())
    }

    /// A seed, and perhaps a shape.
    fn read_random(&self, arguments: &str) -> Result<Tensor, Diagnostic> {
        let usage = |_| Diagnostic::new("Give a whole number as the seed, and perhaps a shape: random(1, [2, 3]).");
        let (seed, sizes) = match arguments.split_once(',') {
            Some((seed, shape)) => {
                let sizes = shape.split([',', ' ', '[', ']', '(', ')']).filter(|size| !size.is_empty());
                (seed, sizes.map(str::parse).collect::<Result<_, _>>().map_err(usage)?)
            }
            None => (arguments, self.usual_sizes()),
        };
        self.random(seed.trim().parse().map_err(usage)?, &sizes)
    }

    /// Of `random(seed)`.
    pub fn usual_sizes(&self) -> Vec<usize> {
        let dims = self.ty.as_ref().and_then(|ty| ty.dims.as_ref());
        dims.map_or(vec![2, 3], |dims| dims.iter().map(|dim| dim.unwrap_or(3)).collect())
    }

    /// Numbers that are easy to read. A tensor's integers are small, since they are often indices.
    pub fn random(&self, seed: u64, sizes: &[usize]) -> Result<Tensor, Diagnostic> {
        let dtype = self.ty.as_ref().map_or(self.likely, |ty| ty.dtype);
        // Saved links hold `random(seed)`, so its numbers must not change. That is why this is not `Random`.
        let mut state = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        Tensor::from_fn(dtype, sizes, |_| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            let drawn = (state >> 33) as i128;
            match dtype {
                DType::Bool => Scalar::Bool(drawn % 2 == 1),
                _ if dtype.is_integer() => Scalar::Int(if self.is_go { 2 + drawn % 60 } else { drawn % 3 }),
                _ => Scalar::Float((drawn % 17 - 6) as f64 / 2.0),
            }
            .to(dtype)
        })
    }
}

fn read_as(text: &str, dtype: Option<DType>) -> Result<Reading, Vec<Diagnostic>> {
    stepfold_data::read(text.as_bytes(), &ReadOptions { dtype, ..ReadOptions::default() })
        .map_err(|refusal| refusal.faults)
}

fn read_untyped(text: &str, likely: DType) -> Result<Reading, Vec<Diagnostic>> {
    let reading = read_as(text, None)?;
    let own = reading.tensors[0].1.dtype();
    let dtype = if own.is_integer() { reading.dtype_or(likely) } else { own };
    if dtype == own { Ok(reading) } else { read_as(text, Some(dtype)) }
}
