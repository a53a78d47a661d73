mod files;
mod literals;
mod specifications;
mod tables;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use stepfold_formats::text_of;
use stepfold_tensor::Scalar;

/// What a reader makes of the bytes: each tensor and then each note, or each error after the text that it blames.
fn outcome(bytes: impl AsRef<[u8]>, options: &ReadOptions) -> String {
    let text = text_of(bytes.as_ref());
    let lines: Vec<String> = match read(bytes.as_ref(), options) {
        Ok(reading) => {
            let tensors = reading.tensors.iter().map(|(name, tensor)| format!("{name} {tensor:?}").trim().to_owned());
            tensors.chain(reading.notes).collect()
        }
        Err(refusal) => refusal
            .faults
            .iter()
            .map(|fault| format!("error at `{}`: {fault}", fault.span.map_or("", |span| &text[span.range()])))
            .collect(),
    };
    lines.join("\n")
}

fn shown(bytes: impl AsRef<[u8]>) -> String {
    outcome(bytes, &ReadOptions::default())
}

fn shown_as(bytes: impl AsRef<[u8]>, dtype: DType) -> String {
    outcome(bytes, &ReadOptions { dtype: Some(dtype), ..ReadOptions::default() })
}

#[track_caller]
fn assert_starts(cases: &[(&str, &str)]) {
    let wrong = cases.iter().filter(|(text, start)| !shown(text).starts_with(start));
    let wrong: Vec<String> = wrong.map(|(text, _)| format!("{text:?} gave {}", shown(text))).collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn narrow_dtypes_are_read_as_libraries_print_and_save_them() {
    assert_starts(&[
        ("array([0.101562, -2], dtype=dtype(float8_e4m3fn))", "float8_e4m3fn[2] [0.1015625, -2]"),
        ("tensor([0.0938, inf], dtype=torch.float8_e5m2)", "float8_e5m2[2] [0.09375, inf]"),
        (
            "Array([inf], dtype=float8_e4m3fn)",
            "error at `inf`: inf does not fit in float8_e4m3fn, which holds -448 to 448.",
        ),
        ("Array([9], dtype=float4_e2m1fn)", "error at `9`: 9 does not fit in float4_e2m1fn"),
        ("dense<[-8, 7]> : tensor<2xi4>", "int4[2] [-8, 7]"),
        ("dtype: DT_FLOAT8_E4M3FN float8_val: '8'", "float8_e4m3fn[] 1"),
    ]);
    let mut saved = write::npy(&Tensor::scalar(DType::Float8E5M2, Scalar::Float(1.5)));
    assert!(shown(&saved).contains("does not say which. Choose its dtype: float8_e4m3fn, "));
    saved[21..23].copy_from_slice(b"<f");
    assert!(shown(&saved).starts_with("float8_e5m2[] 1.5"));
}

fn any_tensor() -> impl Strategy<Value = Tensor> {
    let shape = prop::collection::vec(0..4usize, 0..4);
    (prop::sample::select(&DType::ALL[..]), shape, any::<[u128; 27]>()).prop_map(|(dtype, shape, bits)| {
        Tensor::from_fn(dtype, &shape, |at| Scalar::from_bits(bits[at], dtype)).unwrap()
    })
}

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "[", "]", "(", ")", "{", "}", "<", ">", ",", ";", "\t", " ", "\n", "\r", "\"", "'", "1", "0", "-", "−", ".", "e", "j",
    "x", "é", "=", "#", "|", "\\", ":", "array(", "shape=", "dtype", "<tf.", "numpy=", ".reshape(", "dense<", "tensor<",
    "tensor_shape", "/*", ">>", "\u{feff}", "1,5", "2 3",
];

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(1000) })]

    #[test]
    fn what_is_written_reads_back(tensor in any_tensor()) {
        let dtype = Some(tensor.dtype());
        prop_assert_eq!(&parse(&write::literal(&tensor), dtype).unwrap(), &tensor);
        let options = ReadOptions { dtype: dtype.filter(|dtype| dtype.is_narrow()), ..ReadOptions::default() };
        prop_assert_eq!(&read(&write::npy(&tensor), &options).unwrap().tensors[0].1, &tensor);
        if !tensor.is_empty() {
            prop_assert_eq!(&parse(&write::csv(&tensor), dtype).unwrap().reshape(tensor.shape()).unwrap(), &tensor);
        }
    }

    #[test]
    fn any_text_gets_a_tensor_or_an_error_within_it(texts in prop::collection::vec(prop::collection::vec(prop::sample::select(PIECES), 0..12), 20)) {
        for pieces in texts {
            prop_assert!(!shown(pieces.concat()).is_empty());
        }
    }
}
