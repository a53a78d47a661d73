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
        prop_assert_eq!(&read(&write::npy(&tensor), &ReadOptions::default()).unwrap().tensors[0].1, &tensor);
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
