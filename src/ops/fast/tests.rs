use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use crate::ops::{self, Attr, Attrs, Cell};
use crate::tensor::{DType, Tensor, shape};

/// Compares each output cell with the step that writes it. Steps never take a quick kernel.
fn agrees_with_its_steps(op: &str, inputs: &[Tensor], attrs: Attrs) {
    let mut computation = ops::find(op).unwrap().prepare(inputs, &attrs, Default::default()).unwrap();
    for (number, output) in computation.run().unwrap().iter().enumerate() {
        for index in (0..output.len()).step_by(1 + output.len() / 40) {
            let cell = Cell::output(number, index);
            let writes = computation.step(computation.written_at(cell)).writes;
            let (_, stepped) = writes.into_iter().rfind(|(written, _)| *written == cell).unwrap();
            assert!(stepped.identical(output.get(index)), "{op} {cell:?}: {stepped:?}, not {:?}", output.get(index));
        }
    }
}

fn elements() -> impl Strategy<Value = Vec<f32>> {
    let special = || select(&[0.0, -0.0, 1.0, 1e-40, f32::MIN, f32::NAN, -f32::NAN, f32::INFINITY, f32::NEG_INFINITY]);
    let mixed = prop_oneof![20 => -9f32..9.0, 1 => special()];
    prop_oneof![
        prop::collection::vec(-9f32..9.0, 331),
        prop::collection::vec(mixed, 37),
        prop::collection::vec(special(), 1..4)
    ]
}

fn tensor(sizes: &[usize], elements: &[f32]) -> Tensor {
    Tensor::from_vec(sizes, elements.iter().copied().cycle().take(shape::len(sizes)).collect()).unwrap()
}

fn ints(values: &[i64]) -> Tensor {
    Tensor::int_vector(DType::Int32, values)
}

proptest! {
    #![proptest_config(Config { cases: 24, rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Config::default() })]

    #[test]
    fn along_axes(elements in elements(), length in select(&[1, 17, 64, 65, 300, 4117]), width in select(&[1, 3])) {
        let x = tensor(&[2, length, width], &elements);
        for op in ["Sum", "Mean", "Min", "Max", "ArgMin", "ArgMax", "Cumsum"] {
            agrees_with_its_steps(op, &[x.clone(), ints(&[1])], Attrs::new());
        }
        agrees_with_its_steps("Sum", &[x, ints(&[0, 1])], Attrs::new());
    }

    #[test]
    fn on_rows(elements in elements(), k in 0..9i64, ids in prop::collection::vec(-1..4i64, 5), window in 1..4i64) {
        let x = tensor(&[5, 90], &elements);
        agrees_with_its_steps("TopKV2", &[x.clone(), ints(&[k])], Attrs::new());
        agrees_with_its_steps("Softmax", std::slice::from_ref(&x), Attrs::new());
        for op in ["UnsortedSegmentSum", "UnsortedSegmentMin", "UnsortedSegmentMax"] {
            agrees_with_its_steps(op, &[x.clone(), ints(&ids), ints(&[4])], Attrs::new());
        }
        let attrs = Attrs::new().with("ksize", Attr::ints([1, window, 2, 1])).with("strides", Attr::ints([1, 2, 1, 1]));
        agrees_with_its_steps("MaxPool", &[tensor(&[2, 5, 4, 3], &elements)], attrs.with("padding", Attr::Str("SAME".into())));
    }
}

#[test]
fn columns_past_one_strip() {
    let elements = Vec::from_iter((1..=331).map(|n| 1.0 / n as f32));
    agrees_with_its_steps("Sum", &[tensor(&[70, 2200], &elements), ints(&[0])], Attrs::new());
}
