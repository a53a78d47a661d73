use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use crate::{Attr, Attrs, Cell, Computation, Conventions, Tie};
use stepfold_tensor::{DType, Random, Tensor, shape};

/// Compares each output cell with the step that writes it. Steps take no quick kernel in runs as short as these.
fn agrees_with_its_steps(op: &str, inputs: &[Tensor], attrs: Attrs) {
    let mut computation = crate::find(op).unwrap().prepare(inputs, &attrs, Default::default()).unwrap();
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
    fn along_axes(elements in elements(), length in select(&[1, 17, 64, 65, 300, 4117]), width in select(&[1, 3, 6])) {
        let x = tensor(&[if length > 300 { 2 } else { 5 }, length, width], &elements);
        for op in ["Sum", "Mean", "Min", "Max", "ArgMin", "ArgMax", "Cumsum"] {
            agrees_with_its_steps(op, &[x.clone(), ints(&[1])], Attrs::new());
        }
        agrees_with_its_steps("Sum", &[x, ints(&[0, 1])], Attrs::new());
    }

    #[test]
    fn on_rows(elements in elements(), k in 0..9i64, ids in prop::collection::vec(-1..4i64, 5), tens in 6..9usize) {
        let x = tensor(&[5, 10 * tens + k as usize], &elements);
        agrees_with_its_steps("TopKV2", &[x.clone(), ints(&[k])], Attrs::new());
        let [quick, plain] = both_ways("Softmax", std::slice::from_ref(&x));
        assert_eq!(quick.run().unwrap(), plain.run().unwrap());
        for op in ["UnsortedSegmentSum", "UnsortedSegmentMin", "UnsortedSegmentMax"] {
            agrees_with_its_steps(op, &[x.clone(), ints(&ids), ints(&[4])], Attrs::new());
        }
    }

    #[test]
    fn pools(elements in elements(), sizes in [1..5i64, 1..5, 1..4, 1..4], depth in 1..10usize, padding in select(&["SAME", "VALID"])) {
        let [height, width, down, across] = sizes;
        let attrs = Attrs::new().with("ksize", Attr::ints([1, height, width, 1])).with("strides", Attr::ints([1, down, across, 1]));
        let attrs = attrs.with("padding", Attr::Str(padding.into()));
        agrees_with_its_steps("MaxPool", &[tensor(&[2, 4, 9, depth], &elements)], attrs);
    }
}

#[test]
fn columns_past_one_strip() {
    let elements = Vec::from_iter((1..=331).map(|n| 1.0 / n as f32));
    agrees_with_its_steps("Sum", &[tensor(&[70, 2200], &elements), ints(&[0])], Attrs::new());
}

/// A tie switch that is not the default turns the quick kernels off, and changes nothing for these ops.
fn both_ways(op: &str, inputs: &[Tensor]) -> [Box<dyn Computation>; 2] {
    let op = crate::find(op).unwrap();
    [Tie::First, Tie::Last].map(|tie| {
        let mut args = op.bind(inputs, &Attrs::new(), Conventions::default()).unwrap();
        args.conventions.tie = tie;
        (op.plan)(args).unwrap()
    })
}

#[test]
fn a_long_run_has_the_plain_steps_and_result() {
    let mut random = Random::new(3);
    // No two are equal, so the tie switch changes no index.
    let mut elements = Vec::from_iter((0..70_006).map(|at| (at - 50_000) as f32 * 0.37));
    (1..elements.len()).for_each(|at| elements.swap(at, random.below(at)));
    let (rows, columns) = (tensor(&[2, 35_003], &elements), tensor(&[35_003, 2], &elements));
    let mut cases = vec![("TopKV2", vec![rows.clone(), ints(&[5])]), ("Softmax", vec![rows.clone()])];
    cases.push(("Softmax", vec![tensor(&[2, 262_147], &Vec::from_iter(elements.iter().map(|x| x / 4000.0)))]));
    let seven = tensor(&[7, 9001], &elements);
    cases.extend(["Sum", "Max", "ArgMin"].map(|op| (op, vec![seven.clone(), ints(&[1])])));
    for op in ["Mean", "Min", "ArgMax", "Cumsum"] {
        cases.extend([(op, vec![rows.clone(), ints(&[1])]), (op, vec![columns.clone(), ints(&[0])])]);
    }
    cases.push(("UnsortedSegmentSum", vec![columns, ints(&[0; 35_003]), ints(&[1])]));
    for (op, inputs) in cases {
        let [mut quick, mut plain] = both_ways(op, &inputs);
        assert_eq!(quick.run().unwrap(), plain.run().unwrap(), "{op}");
        let last = plain.steps();
        for at in [last, 4096, 4097, 4112, 4113].into_iter().chain((0..8).map(|_| random.below(last as usize) as u64)) {
            assert_eq!(quick.step(at), plain.step(at), "{op}, step {at}");
        }
    }
}
