//! The field numbers and names of ONNX's messages.

use crate::protobuf::schema::FieldType::*;
use crate::protobuf::schema::{INT32, INT64, Schema, UINT64, schemas};

schemas! {
    MODEL "ONNX model" [opset_import, metadata_props, functions] {
        1 ir_version: INT64, 2 producer_name: Bytes, 7 graph: Nested(&GRAPH), 8 opset_import: Nested(&OPSET),
        14 metadata_props: Nested(&ENTRY), 25 functions: Nested(&FUNCTION),
    }
    OPSET "OperatorSetIdProto" [] { 1 domain: Bytes, 2 version: INT64 }
    ENTRY "StringStringEntryProto" [] { 1 key: Bytes, 2 value: Bytes }
    GRAPH "GraphProto" [node, initializer, input, output, value_info, sparse_initializer] {
        1 node: Nested(&NODE), 2 name: Bytes, 5 initializer: Nested(&TENSOR), 11 input: Nested(&VALUE),
        12 output: Nested(&VALUE), 13 value_info: Nested(&VALUE), 15 sparse_initializer: Nested(&SPARSE),
    }
    FUNCTION "FunctionProto" [input, output, node, opset_import, attribute_proto] {
        1 name: Bytes, 4 input: Bytes, 5 output: Bytes, 7 node: Nested(&NODE), 9 opset_import: Nested(&OPSET),
        10 domain: Bytes, 11 attribute_proto: Nested(&ATTRIBUTE), 13 overload: Bytes,
    }
    NODE "NodeProto" [input, output, attribute, metadata_props] {
        1 input: Bytes, 2 output: Bytes, 3 name: Bytes, 4 op_type: Bytes, 5 attribute: Nested(&ATTRIBUTE),
        7 domain: Bytes, 8 overload: Bytes, 9 metadata_props: Nested(&ENTRY),
    }
    ATTRIBUTE "AttributeProto" [floats, ints, strings, tensors] {
        1 name: Bytes, 2 f: Float, 3 i: INT64, 4 s: Bytes, 5 t: Nested(&TENSOR), 6 g: Nested(&GRAPH), 7 floats: Float,
        8 ints: INT64, 9 strings: Bytes, 10 tensors: Nested(&TENSOR), 20 type: INT32, 21 ref_attr_name: Bytes,
        22 sparse_tensor: Nested(&SPARSE),
    }
    TENSOR "TensorProto" [dims, float_data, int32_data, int64_data, double_data, uint64_data, external_data] {
        1 dims: INT64, 2 data_type: INT32, 4 float_data: Elements(4), 5 int32_data: INT32, 7 int64_data: INT64,
        8 name: Bytes, 9 raw_data: Elements(0), 10 double_data: Elements(8), 11 uint64_data: UINT64,
        13 external_data: Nested(&ENTRY), 14 data_location: INT32,
    }
    SPARSE "SparseTensorProto" [dims] { 1 values: Nested(&TENSOR), 2 indices: Nested(&TENSOR), 3 dims: INT64 }
    VALUE "ValueInfoProto" [] { 1 name: Bytes, 2 type: Nested(&TYPE) }
    TYPE "TypeProto" [] {
        1 tensor_type: Nested(&TENSOR_TYPE), 4 sequence_type: Bytes, 5 map_type: Bytes, 8 sparse_tensor_type: Bytes,
        9 optional_type: Bytes,
    }
    TENSOR_TYPE "Tensor" [] { 1 elem_type: INT32, 2 shape: Nested(&SHAPE) }
    SHAPE "TensorShapeProto" [dim] { 1 dim: Nested(&DIM) }
    DIM "Dimension" [] { 1 dim_value: INT64, 2 dim_param: Bytes }
}

/// `AttributeProto.AttributeType`.
pub mod attribute {
    pub const FLOAT: i64 = 1;
    pub const INT: i64 = 2;
    pub const STRING: i64 = 3;
    pub const TENSOR: i64 = 4;
    pub const GRAPH: i64 = 5;
    pub const FLOATS: i64 = 6;
    pub const INTS: i64 = 7;
    pub const STRINGS: i64 = 8;
    pub const TENSORS: i64 = 9;
    pub const SPARSE_TENSOR: i64 = 11;
}
