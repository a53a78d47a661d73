//! What a schema is, and the field numbers and names of TensorFlow's messages.

use FieldType::*;

use stepfold_tensor::DType;

pub struct Schema {
    pub name: &'static str,
    pub fields: &'static [Field],
    /// The fields that may have several values.
    pub lists: &'static [&'static str],
}

pub type Field = (u64, &'static str, FieldType);

#[derive(Clone, Copy)]
pub enum FieldType {
    Int {
        bits: u32,
        is_signed: bool,
    },
    Bool,
    DataType,
    Float,
    Double,
    Bytes,
    /// The elements of a tensor, which stay as the bytes that they are. Unless this width is 0, a number of that many
    /// bytes may also come alone.
    Elements(u8),
    Nested(&'static Schema),
    /// Of no use to stepfold, whatever it holds.
    Ignored,
}

/// Stands for the schema of an ignored field, in which any field may occur.
pub(crate) static ANYTHING: Schema = Schema { name: "", fields: &[], lists: &[] };

pub(crate) const INT32: FieldType = Int { bits: 32, is_signed: true };
pub(crate) const INT64: FieldType = Int { bits: 64, is_signed: true };
pub(crate) const UINT32: FieldType = Int { bits: 32, is_signed: false };
pub(crate) const UINT64: FieldType = Int { bits: 64, is_signed: false };

impl Schema {
    pub fn named(&self, name: &str) -> Option<Field> {
        self.fields.iter().find(|field| field.1 == name).copied()
    }

    /// Whether a field may have several values. One that is ignored may, for all that stepfold cares.
    pub fn repeats(&self, (_, name, kind): Field) -> bool {
        matches!(kind, Ignored) || name.ends_with("_val") || self.lists.contains(&name)
    }

    /// Whether the fields are the cases of one `oneof`.
    pub fn is_choice(&self) -> bool {
        std::ptr::eq(self, &ATTR_VALUE)
    }
}

/// TensorFlow's `DataType`, in the order of its numbers.
#[rustfmt::skip]
pub(crate) const DATA_TYPES: [(&str, Option<DType>); 34] = [
    ("DT_INVALID", None), ("DT_FLOAT", Some(DType::Float32)), ("DT_DOUBLE", Some(DType::Float64)),
    ("DT_INT32", Some(DType::Int32)), ("DT_UINT8", Some(DType::UInt8)), ("DT_INT16", Some(DType::Int16)),
    ("DT_INT8", Some(DType::Int8)), ("DT_STRING", None), ("DT_COMPLEX64", Some(DType::Complex64)),
    ("DT_INT64", Some(DType::Int64)), ("DT_BOOL", Some(DType::Bool)), ("DT_QINT8", None), ("DT_QUINT8", None),
    ("DT_QINT32", None), ("DT_BFLOAT16", Some(DType::BFloat16)), ("DT_QINT16", None), ("DT_QUINT16", None),
    ("DT_UINT16", Some(DType::UInt16)), ("DT_COMPLEX128", Some(DType::Complex128)), ("DT_HALF", Some(DType::Float16)),
    ("DT_RESOURCE", None), ("DT_VARIANT", None), ("DT_UINT32", Some(DType::UInt32)), ("DT_UINT64", Some(DType::UInt64)),
    ("DT_FLOAT8_E5M2", Some(DType::Float8E5M2)), ("DT_FLOAT8_E4M3FN", Some(DType::Float8E4M3FN)),
    ("DT_FLOAT8_E4M3FNUZ", Some(DType::Float8E4M3FNUZ)), ("DT_FLOAT8_E4M3B11FNUZ", None),
    ("DT_FLOAT8_E5M2FNUZ", Some(DType::Float8E5M2FNUZ)), ("DT_INT4", Some(DType::Int4)), ("DT_UINT4", Some(DType::UInt4)),
    ("DT_INT2", None), ("DT_UINT2", None), ("DT_FLOAT4_E2M1FN", Some(DType::Float4E2M1FN)),
];

/// A `_REF` type has its base type's number plus this.
pub(crate) const REF_OFFSET: i64 = 100;

/// The dtype of a `DataType` number, or the name of one that stepfold lacks.
pub(crate) fn data_type(number: i64) -> Result<DType, String> {
    let base = if number > REF_OFFSET { number - REF_OFFSET } else { number };
    match usize::try_from(base).ok().and_then(|at| DATA_TYPES.get(at)) {
        Some(&(name, dtype)) => dtype.ok_or_else(|| name.to_owned()),
        None => Err(format!("DataType {number}")),
    }
}

macro_rules! schemas {
    ($($id:ident $name:literal [$($list:ident),*] { $($number:literal $field:ident: $kind:expr),* $(,)? })*) => {
        $(pub static $id: Schema = Schema {
            name: $name,
            fields: &[$(($number, stringify!($field), $kind)),*],
            lists: &[$(stringify!($list)),*],
        };)*
    };
}
pub(crate) use schemas;

schemas! {
    TENSOR "TensorProto" [] {
        1 dtype: DataType, 2 tensor_shape: Nested(&SHAPE), 3 version_number: INT32, 4 tensor_content: Elements(0),
        5 float_val: Float, 6 double_val: Double, 7 int_val: INT32, 8 string_val: Bytes, 9 scomplex_val: Float,
        10 int64_val: INT64, 11 bool_val: Bool, 12 dcomplex_val: Double, 13 half_val: INT32,
        14 resource_handle_val: Ignored, 15 variant_val: Ignored, 16 uint32_val: UINT32, 17 uint64_val: UINT64,
        18 float8_val: Bytes,
    }
    SHAPE "TensorShapeProto" [dim] { 2 dim: Nested(&DIM), 3 unknown_rank: Bool }
    DIM "Dim" [] { 1 size: INT64, 2 name: Ignored }
    GRAPH "GraphDef" [node] {
        1 node: Nested(&NODE), 2 library: Nested(&LIBRARY), 3 version: Ignored, 4 versions: Ignored,
        5 debug_info: Ignored,
    }
    NODE "NodeDef" [input, attr] {
        1 name: Bytes, 2 op: Bytes, 3 input: Bytes, 4 device: Ignored, 5 attr: Nested(&ATTR_ENTRY),
        6 experimental_debug_info: Ignored, 7 experimental_type: Ignored,
    }
    ATTR_ENTRY "attr" [] { 1 key: Bytes, 2 value: Nested(&ATTR_VALUE) }
    ATTR_VALUE "AttrValue" [] {
        1 list: Nested(&ATTR_LIST), 2 s: Bytes, 3 i: INT64, 4 f: Float, 5 b: Bool, 6 type: DataType,
        7 shape: Nested(&SHAPE), 8 tensor: Nested(&TENSOR), 9 placeholder: Bytes, 10 func: Nested(&FUNCTION_NAME),
    }
    ATTR_LIST "ListValue" [s, i, f, b, type, shape, tensor, func] {
        2 s: Bytes, 3 i: INT64, 4 f: Float, 5 b: Bool, 6 type: DataType, 7 shape: Nested(&SHAPE),
        8 tensor: Nested(&TENSOR), 9 func: Nested(&FUNCTION_NAME),
    }
    FUNCTION_NAME "NameAttrList" [] { 1 name: Bytes, 2 attr: Ignored }
    LIBRARY "FunctionDefLibrary" [function] { 1 function: Nested(&FUNCTION), 2 gradient: Ignored, 3 registered_gradients: Ignored }
    FUNCTION "FunctionDef" [node_def, ret] {
        1 signature: Nested(&SIGNATURE), 3 node_def: Nested(&NODE), 4 ret: Nested(&NAME_ENTRY), 5 attr: Ignored,
        6 control_ret: Ignored, 7 arg_attr: Ignored, 8 resource_arg_unique_id: Ignored,
    }
    NAME_ENTRY "ret" [] { 1 key: Bytes, 2 value: Bytes }
    SIGNATURE "OpDef" [input_arg, output_arg] {
        1 name: Bytes, 2 input_arg: Nested(&ARGUMENT), 3 output_arg: Nested(&ARGUMENT), 4 attr: Ignored,
        5 summary: Ignored, 6 description: Ignored, 8 deprecation: Ignored, 16 is_aggregate: Ignored,
        17 is_stateful: Ignored, 18 is_commutative: Ignored, 19 allows_uninitialized_input: Ignored,
        20 control_output: Ignored, 21 is_distributed_communication: Ignored,
    }
    ARGUMENT "ArgDef" [] {
        1 name: Bytes, 2 description: Ignored, 3 type: DataType, 4 type_attr: Ignored, 5 number_attr: Ignored,
        6 type_list_attr: Ignored, 7 handle_data: Ignored, 16 is_ref: Ignored, 17 experimental_full_type: Ignored,
    }
}
