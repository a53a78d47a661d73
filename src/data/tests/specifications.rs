//! What each format's specification allows or forbids, but its usual writer never writes.

use super::*;

#[test]
fn a_npy_header_may_be_in_any_order_but_not_of_any_size() {
    let file = |descr: &str, shape: &str| {
        let header = format!(r#"{{"shape":{shape},"fortran_order":False,"descr":"{descr}"}}"#);
        shown([b"\x93NUMPY\x01\0", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), &[1, 2]].concat())
    };
    assert_eq!(file(">i2", "(1,)"), "int16[1] [258]");
    assert_eq!(file("<u2", "[1]"), "uint16[1] [513]");
    assert!(file("<f4", "(4294967296, 4294967296, 4294967296)").contains("too large"));
    assert!(file("<f4", &("(".repeat(100) + &")".repeat(100))).starts_with("error"));
    assert!(shown(b"\x93NUMPY\x02\0\xff\xff\xff\xff{}").contains("truncated inside its header"));
}

#[test]
fn safetensors_have_their_own_names_and_bytes() {
    let file = |second: &str, start: u8| {
        let entry = |start: u8| format!(r#"{{"dtype":"U8","shape":[2],"data_offsets":[{start},{}]}}"#, start + 2);
        let header = format!(r#"{{"a":{},"__metadata__":{{"k":"v"}},"{second}":{}}}  "#, entry(0), entry(start));
        shown([&(header.len() as u64).to_le_bytes(), header.as_bytes(), &[1, 2, 3, 4]].concat())
    };
    assert_eq!(file("b", 2), "a uint8[2] [1, 2]\nb uint8[2] [3, 4]");
    assert!(file("a", 2).contains("header is malformed"));
    assert!(file("b", 1).contains("overlap"));
}

#[test]
fn the_wire_format_merges_messages_and_skips_groups() {
    let (dtype, one_axis, value) = (&b"\x08\x03"[..], b"\x12\x04\x12\x02\x08\x02", b"\x38\x07");
    assert_eq!(shown([dtype, one_axis, value, one_axis].concat()), "int32[2, 2] [[7, 7], [7, 7]]");
    assert_eq!(shown([dtype, b"\xa3\x06\x38\x09\x0b\x0c\xa4\x06", value].concat()), "int32[] 7");
    assert!(shown([dtype, b"\xa3\x06\xac\x06"].concat()).contains("wrong wire type, 4 (group)"));
    assert!(shown([dtype, b"\xa3\x06"].concat()).contains("truncated inside the group"));
}

#[test]
fn the_text_format_holds_fields_to_their_types() {
    assert_starts(&[
        ("dtype: DT_FLOAT float_val: - # sign\n 2.5f", "float32[] -2.5"),
        ("dtype: DT_BOOL bool_val: 0x1", "bool[] true"),
        ("dtype: DT_INT32 int_val: -0x80000000", "int32[] -2147483648"),
        ("dtype: DT_UINT64 uint64_val: 18446744073709551615", "uint64[] 18446744073709551615"),
        ("dtype: DT_INT32 int_val: 2147483648", "error at `2147483648`"),
        ("dtype: DT_INT64 int64_val: 9223372036854775808", "error at `9223372036854775808`"),
        ("dtype: DT_UINT32 uint32_val: -1", "error at `-1`: `-1` is not a whole number from 0 to 4294967295."),
        ("dtype: DT_FLOAT float_val: 010", "error at `010`"),
        ("dtype: DT_FLOAT dtype: DT_INT32", "error at `dtype`: TensorProto has `dtype` already."),
        ("dtype: [DT_FLOAT]", "error at `dtype`: TensorProto has one `dtype`, not a list."),
    ]);
}
