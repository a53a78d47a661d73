//! What a model says of one tensor: its type, its quantisation, and its elements if it is a constant.

use super::flatbuffer::{Read, Table, Tables, damaged};
use super::schema::{TENSOR_TYPES, buffer, quantization, tensor};
use super::sparse;
use crate::content::Content;
use stepfold_base::diagnostic::Diagnostic;
use stepfold_base::limits::MAX_RANK;
use stepfold_dialects::Quantization;
use stepfold_ir::{Name, Type};
use stepfold_tensor::{DType, Scalar, Tensor, TensorType, shape};

pub struct Declared<'f> {
    table: Table<'f>,
    pub name: Name,
    dtype: Result<DType, &'static str>,
    /// As it was when the model was converted.
    shape: Vec<usize>,
    pub quantization: Option<Quantization>,
}

impl<'f> Declared<'f> {
    pub fn read(table: Table<'f>) -> Read<Declared<'f>> {
        let name = Name::from(table.string(tensor::NAME)?);
        let number = table.number(tensor::TYPE, 0u8)?;
        let unknown =
            || Diagnostic::new(format!("{name:.100} has the dtype number {number}, which stepfold does not know."));
        let dtype = *TENSOR_TYPES.get(usize::from(number)).ok_or_else(unknown)?;
        let sizes = table.numbers::<i32>(tensor::SHAPE)?.into_iter().map(|size| usize::try_from(size).ok());
        let shape = sizes.collect::<Option<Vec<_>>>().filter(|shape| shape.len() <= MAX_RANK);
        let shape = shape.ok_or_else(|| damaged(&format!("{name:.100} has no possible shape")))?;
        let mut declared = Declared { table, name, dtype, shape, quantization: None };
        declared.quantization = declared.read_quantization().map_err(|fault| declared.place(fault))?;
        Ok(declared)
    }

    pub fn place(&self, fault: Diagnostic) -> Diagnostic {
        Diagnostic::new(format!("In {:.100}: {fault}", self.name))
    }

    fn read_quantization(&self) -> Read<Option<Quantization>> {
        let table = self.table.table(tensor::QUANTIZATION)?;
        if table.has(quantization::DETAILS) {
            return Err(Diagnostic::new(
                "stepfold reads one scale for a tensor or for each channel, but not for each block.",
            ));
        }
        let scales = Vec::from_iter(table.numbers::<f32>(quantization::SCALES)?.into_iter().map(f64::from));
        // Converters leave scales on floats, and a scale of 0 on plain integers.
        let Some(dtype) =
            self.dtype.ok().filter(|dtype| dtype.is_integer() && scales.iter().any(|&scale| scale != 0.0))
        else {
            return Ok(None);
        };
        let mut zero_points = table.numbers::<i64>(quantization::ZERO_POINTS)?;
        if zero_points.len() <= 1 {
            zero_points.resize(scales.len(), zero_points.first().copied().unwrap_or(0));
        }
        // Older converters gave a bias the axis of its filter.
        let axis = if self.shape.len() == 1 { 0 } else { table.index(quantization::AXIS)? };
        let axis = (scales.len() > 1).then_some(axis);
        let own = Quantization { scales, zero_points, axis, range: None, expressed: DType::Float32 };
        own.check(&TensorType::new(dtype, &self.shape))?;
        Ok(Some(own))
    }

    fn with_dims(&self, dims: Option<Vec<Option<usize>>>) -> Type {
        match self.dtype {
            Ok(dtype) => Type::Tensor(TensorType { dtype, dims }),
            Err(name) => Type::Opaque(format!("tensor<*x{name}>").into()),
        }
    }

    /// The sizes, if the model says which of them may change.
    fn signature(&self) -> Read<Option<Vec<Option<usize>>>> {
        let sizes = self.table.numbers::<i32>(tensor::SHAPE_SIGNATURE)?;
        let is_given = !sizes.is_empty() && sizes.len() == self.shape.len();
        Ok(is_given.then(|| sizes.into_iter().map(|size| usize::try_from(size).ok()).collect()))
    }

    /// As an input, whose sizes are fixed unless the model says otherwise.
    pub fn given_type(&self) -> Read<Type> {
        let has_rank = !self.shape.is_empty() || self.table.number(tensor::HAS_RANK, 0u8)? != 0;
        Ok(self.with_dims(self.signature()?.or(has_rank.then(|| self.shape.iter().copied().map(Some).collect()))))
    }

    /// As a result. LiteRT works its sizes out afresh, so those in the file may be stale.
    pub fn computed_type(&self) -> Read<Type> {
        Ok(self.with_dims(self.signature()?))
    }

    /// `None` if the file holds no elements. A variable starts as zeros.
    pub fn constant(&self, content: &Content, buffers: Tables) -> Read<Option<Tensor>> {
        if self.table.index(tensor::EXTERNAL_BUFFER)? != 0 {
            return Err(Diagnostic::new(
                "Its weights are in another file, which stepfold does not read. Save one .tflite.",
            ));
        }
        let data = match self.table.index(tensor::BUFFER)? {
            0 => &[][..],
            number => data(content, buffers.get(number, "buffer")?)?,
        };
        let is_variable = self.table.number(tensor::IS_VARIABLE, 0u8)? != 0;
        let is_sparse = self.table.has(tensor::SPARSITY);
        if data.is_empty() && !is_variable && !is_sparse && !self.shape.contains(&0) {
            return Ok(None);
        }
        let dtype = self.dtype.map_err(|name| Diagnostic::new(format!("stepfold has no dtype for {name}.")))?;
        shape::checked_len(dtype, &self.shape)?;
        Some(match dtype.bits() {
            _ if is_sparse => sparse::densified(self.table.table(tensor::SPARSITY)?, dtype, &self.shape, data),
            _ if data.is_empty() => {
                let zero_point = self.quantization.as_ref().map_or(0, |own| own.zero_points[0]);
                Tensor::scalar(dtype, Scalar::Int(zero_point.into())).broadcast(&self.shape)
            }
            4 => Tensor::from_packed_bytes(dtype, &self.shape, data),
            _ => content.tensor(dtype, &self.shape, data),
        })
        .transpose()
    }
}

/// A model of over 2 GiB keeps its weights after the FlatBuffer.
fn data<'f>(file: &'f [u8], table: Table<'f>) -> Read<&'f [u8]> {
    let offset = table.number(buffer::OFFSET, 0u64)?;
    if offset <= 1 {
        return table.bytes(buffer::DATA);
    }
    let ends = usize::try_from(offset).ok().zip(usize::try_from(table.number(buffer::SIZE, 0u64)?).ok());
    ends.and_then(|(offset, size)| file.get(offset..)?.get(..size)).ok_or_else(|| damaged("weights lie past its end"))
}
