use super::*;

#[test]
fn the_first_dtype_that_suits_is_taken() {
    assert_starts(&[
        ("[true, False]", "bool[2] [true, false]"),
        ("[True, 2]", "int32[2] [1, 2]"),
        ("[1, 2147483648]", "int64[2] [1, 2147483648]"),
        ("[1, 2.5, -0]", "float32[3] [1, 2.5, -0]"),
        ("[1, 2j]", "complex64[2] [1+0j, 0+2j]"),
        ("[1e300]", "float64[1] [1e300]\nRead as float64"),
        ("[1e-50, 1]", "float64[2] [1e-50, 1]\nRead as float64, because float32 cannot tell 1e-50 from 0."),
        ("[1700000001.5, 1700000002.5]", "float64[2] [1700000001.5, 1700000002.5]"),
        ("[1e-50j]", "complex128[1]"),
        ("[0.123456789, 0.123456789, 1e-40]", "float32[3]"),
        ("array([0.1, 2. ])", "float64[2] [0.1, 2]"),
        ("array([1j])", "complex128[1]"),
        ("jnp.array([0.1])", "float32[1]"),
        ("static double a[2] = {1, 2};", "float64[2]"),
        ("std::vector<double> a = {0.1};", "float64[1]"),
        ("const uint8_t a[] = {1};", "uint8[1]"),
        ("double = [1, 2]", "int32[2]"),
        ("[]", "float32[0] []"),
        (" -3 ", "int32[] -3"),
    ]);
}

#[test]
fn code_and_printouts_are_read() {
    assert_starts(&[
        (">>> x\narray([1, 2], dtype=int8)", "int8[2] [1, 2]"),
        ("Out[3]: array([1., 2.], dtype='<f8')", "float64[2] [1, 2]"),
        ("[np.float16(1.5), np.float16(-np.inf)]", "float16[2] [1.5, -inf]"),
        ("[float('nan'), 1_000, 0x10]", "float32[3] [NaN, 1000, 16]"),
        ("[array([1, 2]), array([3, 4])]", "int64[2, 2] [[1, 2], [3, 4]]"),
        ("np.array([1, 2, 3, 4]).reshape(-1, 2)", "int64[2, 2] [[1, 2], [3, 4]]"),
        ("tf.constant(7, tf.uint8, [2])", "uint8[2] [7, 7]"),
        ("<tf.Variable 'w:0' shape=(1,) dtype=float64, numpy=array([2.])>", "float64[1] [2]"),
        ("Parameter containing:\ntensor([0.5], requires_grad=True)", "float32[1] [0.5]"),
        ("tensor([], size=(0, 3), dtype=torch.long)", "int64[0, 3] []"),
        ("static const float a[1][2] = { {1.f, 2.5F} /* row */ }; // end", "float32[1, 2] [[1, 2.5]]"),
        ("[1 + 2i, 3 - 4i]", "complex64[2] [1+2j, 3-4j]"),
        ("[ 1. +2.j -3.-4.j  nan+nanj]", "complex64[3] [1+2j, -3-4j, NaN+NaNj]"),
        ("[1 2\n 3 4]", "int32[2, 2] [[1, 2], [3, 4]]\nTook each line as a row"),
        ("[1, 2,\n 3, 4]", "int32[4] [1, 2, 3, 4]"),
        ("%c = stablehlo.constant dense<0x7F800000> : tensor<2xf32>", "float32[2] [inf, inf]"),
        ("```python\n[1, 2]\n```", "int32[2] [1, 2]"),
        ("x = 4;", "int32[] 4"),
    ]);
}

#[test]
fn each_fault_is_blamed_at_its_place() {
    assert_starts(&[
        ("[[1, 2], [3]]", "error at `[3]`: This row has 1 value, but the first has 2."),
        ("[1 2; 3]", "error at `3`: This row has 1 value"),
        ("[[1], 2]", "error at `2`: This is a single value"),
        ("[[1, 2]", "error at `[`: This `[` is never closed. Add `]`."),
        ("[1, 2)", "error at `)`: This `)` does not match"),
        ("[1], [2]", "error at `[`: A second list starts here."),
        ("[1,, 2]", "error at `,`: Expected a value"),
        ("[1, None]", "error at `None`: `None` is not a number. Write NaN"),
        ("[1e999]", "error at `1e999`: 1e999 is too large for any dtype."),
        ("[1, ..., 9]", "error at `...`: This printout leaves values out"),
        ("np.arange(3)", "error at `np.arange`: stepfold runs no code"),
        ("array([1], dtype=object)", "error at `object`: stepfold has no dtype `object`."),
        ("tf.constant([1, 2], shape=[3])", "error at `[3]`: The shape [3] holds 3 values, but the text has 2."),
        ("tf.constant(1., shape=[40000, 40000])", "error at ``: Filling the shape"),
        ("", "error at ``: There are no values."),
        (&"[".repeat(100_000), "error at `[`: The brackets are more than 256 deep"),
    ]);
}

#[test]
fn every_value_that_does_not_fit_is_reported() {
    insta::assert_snapshot!(shown_as("[300, 2.0, 1.5, 1j]", DType::Int8), @r"
    error at `300`: 300 does not fit in int8, which holds -128 to 127. Change it, or choose another dtype.
    error at `1.5`: 1.5 is not a whole number, so int8 cannot hold it. Choose a float dtype.
    error at `1j`: 1j is complex, and int8 is not. Choose complex64.
    ");
    assert!(shown_as("70000", DType::Float16).contains("too large for float16"));
    assert!(shown_as("9007199254740993.0", DType::Int64).contains("loses digits"));
    assert!(shown_as("array([1, 300], dtype=int32)", DType::UInt8).contains("The value 300 at [1] does not fit"));
}

#[test]
fn a_literal_has_one_row_a_line() {
    let tensor = Tensor::from_vec(&[2, 2, 2], (1..=8).collect()).unwrap();
    assert_eq!(write::literal(&tensor), "[[[1, 2],\n  [3, 4]],\n [[5, 6],\n  [7, 8]]]");
}

/// As editors on each system save it.
fn saved_variants(clean: &str) -> Vec<Vec<u8>> {
    let marked = format!("\u{feff}{clean}");
    vec![
        clean.replace('\n', "\r\n").into(),
        clean.replace('\n', "\r").into(),
        clean.replace('\n', "  \n").into(),
        format!("\n\n{clean}\n\n").into(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        marked.into(),
    ]
}

#[test]
fn every_text_format_survives_saving() {
    let expected = Tensor::from_vec(&[2, 2], vec![1.5f32, -2.0, 3.0, 4.0]).unwrap();
    for clean in [
        "[[1.5, -2],\n [3, 4]]",
        "[[ 1.5 -2. ]\n [ 3.   4. ]]",
        "array([[ 1.5, -2. ],\n       [ 3. ,  4. ]], dtype=float32)",
        "tf.Tensor(\n[[ 1.5 -2. ]\n [ 3.   4. ]], shape=(2, 2), dtype=float32)",
        "tensor([[ 1.5000, -2.0000],\n        [ 3.0000,  4.0000]])",
        "# weights\nA = [1.5 -2\n 3 4];",
        "{{1.5f, -2},\n {3, 4}};",
        "dense<[[1.5, -2.0],\n [3.0, 4.0]]> : tensor<2x2xf32>",
        "1.5 -2\n3 4\n",
        "a,b\n1.5,-2\n3,4\n",
        "dtype: DT_FLOAT\ntensor_shape { dim { size: 2 } dim { size: 2 } }\nfloat_val: [1.5, -2, 3, 4]\n",
    ] {
        let typeset = (!clean.contains(':')).then(|| clean.replace('-', "−").into());
        for saved in saved_variants(clean).into_iter().chain(typeset) {
            let options = ReadOptions { dtype: Some(DType::Float32), ..ReadOptions::default() };
            let reading = read(&saved, &options).map(|reading| reading.tensors[0].1.clone());
            assert_eq!(reading, Ok(expected.clone()), "{:?}", text_of(&saved));
        }
    }
}

#[test]
fn a_repeated_value_is_converted_once_and_within_the_limit() {
    let read_as = |text: &str, dtype| outcome(text, &ReadOptions { dtype: Some(dtype), ..ReadOptions::default() });
    let proto = "dtype: DT_INT32 tensor_shape { dim { size: 4 } } int_val: [1, 300]";
    assert!(read_as(proto, DType::Int16).contains("[1, 300, 300, 300]"));
    assert!(read_as(proto, DType::Int8).contains("The value 300 at [1]"));
    assert!(read_as("dense<1> : tensor<70000000xi8>", DType::Complex128).contains("limit of 1 GiB"));
}
