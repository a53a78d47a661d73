use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use crate::fold::Order;
use crate::testing::{ORDERS, check_steps};
use crate::{Attr, AttrKind, Attrs, Computation, Conventions, NanInArgMax, NanInMax, OpDef, Tie};
use stepfold_tensor::{Complex, DType, Scalar, Tensor, shape};

fn every_op() -> impl Iterator<Item = &'static OpDef> {
    [super::axes::OPS, super::scan::OPS, super::top_k::OPS, super::segment::OPS].into_iter().flatten()
}

/// Valid arguments for `op`, made from a shape, some elements and a few free choices.
fn arguments(op: &OpDef, sizes: &[usize], elements: &[f64], choices: &[usize]) -> (Vec<Tensor>, Attrs) {
    let mut choices = choices.iter().cycle();
    let mut choose = |count: usize| choices.next().unwrap() % count;
    let dtypes: Vec<DType> = op.dtypes.iter().collect();
    let element =
        |at: usize| Scalar::Complex(Complex::new(elements[at % elements.len()], elements[(at + 1) % elements.len()]));
    let mut sizes = sizes.to_vec();
    if op.name.starts_with("Arg") {
        sizes.iter_mut().for_each(|size| *size = (*size).max(1));
    }
    let (rank, x) = (sizes.len() as i64, Tensor::from_fn(dtypes[choose(dtypes.len())], &sizes, element).unwrap());
    let ints = |values: &[i64]| Tensor::int_vector(DType::Int32, values);
    let rest = match op.inputs[1].name {
        "k" => vec![ints(&[choose(sizes[sizes.len() - 1] + 1) as i64])],
        "segment_ids" if op.inputs.len() == 3 => {
            let rows = &sizes[..choose(sizes.len() + 1)];
            let ids: Vec<i64> = (0..shape::len(rows)).map(|_| choose(5) as i64 - 1).collect();
            vec![ints(&ids).reshape(rows).unwrap(), ints(&[4])]
        }
        "segment_ids" => {
            let mut ids: Vec<i64> = (0..sizes[0]).map(|_| choose(4) as i64).collect();
            ids.sort_unstable();
            vec![ints(&ids)]
        }
        _ if op.attrs[0].name == "keep_dims" => vec![ints(&(-rank..0).filter(|_| choose(2) == 0).collect::<Vec<_>>())],
        _ => vec![ints(&[choose(2 * sizes.len()) as i64 - rank])],
    };
    let flags = op.attrs.iter().filter(|attr| matches!(attr.kind, AttrKind::Bool(_)));
    ([vec![x], rest].concat(), flags.map(|attr| (attr.name, Attr::Bool(choose(2) == 0))).collect())
}

fn conventions() -> impl Strategy<Value = Conventions> {
    (select(&ORDERS), any::<[bool; 4]>()).prop_map(|(order, [ignored, wins, last, flush_to_zero])| Conventions {
        order,
        accumulator: None,
        nan_in_max: if ignored { NanInMax::Ignored } else { NanInMax::Spreads },
        nan_in_argmax: if wins { NanInArgMax::Wins } else { NanInArgMax::Loses },
        tie: if last { Tie::Last } else { Tie::First },
        flush_to_zero,
    })
}

fn elements() -> impl Strategy<Value = Vec<f64>> {
    let special = select(&[0.0, -0.0, 1.0, 127.0, 16777216.0, 1e-40, 3e38, f64::NAN, f64::INFINITY, f64::NEG_INFINITY]);
    prop::collection::vec(prop_oneof![4 => -9.0..9.0, 1 => special], 1..12)
}

fn sizes() -> impl Strategy<Value = Vec<usize>> {
    prop_oneof![6 => prop::collection::vec(select(&[0, 1, 2, 2, 3, 3, 4]), 1..4), 1 => (5..80usize).prop_map(|n| vec![n])]
}

proptest! {
    #![proptest_config(Config { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_last_step_equals_the_result(
        sizes in sizes(),
        elements in elements(),
        choices in prop::collection::vec(0..840usize, 13),
        conventions in conventions(),
    ) {
        for op in every_op() {
            let (inputs, attrs) = arguments(op, &sizes, &elements, &choices);
            check_steps(&mut *op.prepare(&inputs, &attrs, conventions).unwrap());
        }
    }

    #[test]
    fn order_does_not_change_a_comparison(
        sizes in sizes(),
        elements in elements(),
        choices in prop::collection::vec(0..840usize, 13),
        conventions in conventions(),
    ) {
        for op in every_op().filter(|op| op.name.ends_with("Max") || op.name.ends_with("Min")) {
            let (inputs, attrs) = arguments(op, &sizes, &elements, &choices);
            let under = |order| op.prepare(&inputs, &attrs, Conventions { order, ..conventions }).unwrap().run().unwrap();
            prop_assert_eq!(under(conventions.order), under(Order::Sequential), "{}", op.name);
        }
    }
}

fn prepared(op: &str, dtype: DType, x: &[f64], rest: &[&[i64]], conventions: Conventions) -> Box<dyn Computation> {
    let x = Tensor::from_fn(dtype, &[x.len()], |at| Scalar::Float(x[at])).unwrap();
    let inputs: Vec<Tensor> =
        [x].into_iter().chain(rest.iter().map(|ints| Tensor::int_vector(DType::Int32, ints))).collect();
    crate::find(op).unwrap().prepare(&inputs, &Attrs::new(), conventions).unwrap()
}

fn story(op: &str, dtype: DType, x: &[f64], rest: &[&[i64]]) -> String {
    let mut computation = prepared(op, dtype, x, rest, Conventions::default());
    (0..=computation.steps()).map(|at| computation.step(at).sentence).collect::<Vec<_>>().join("\n")
}

#[test]
fn a_maximum_tells_its_start_ties_and_nan() {
    insta::assert_snapshot!(story("Max", DType::Float32, &[3.0, 3.0, f64::NAN, 8.0], &[&[0]]), @r"
    Max works along axis 0: the one result comes from 4 elements. The maximum starts at -inf, the lowest float32.
    The maximum starts at -inf. x[0] is 3, more than -inf, so the maximum becomes 3.
    x[1] is 3, a tie with 3, so the maximum stays 3.
    x[2] is NaN, and a NaN spreads, so the maximum becomes NaN.
    x[3] is 8, but nothing replaces a NaN, so the maximum stays NaN. That completes the result.
    ");
}

#[test]
fn an_index_search_tells_who_wins_a_tie() {
    insta::assert_snapshot!(story("ArgMin", DType::Float32, &[1.0, 0.0, 0.0, f64::NAN], &[&[0]]), @r"
    ArgMin works along axis 0: the one result comes from 4 elements. The first element is the minimum until one beats it.
    x[0] is 1. It comes first, so the minimum starts there, at index 0.
    x[1] is 0, less than 1, so the index becomes 1.
    x[2] is 0, a tie with the 0 at index 1. The first of equals wins, so the index stays 1.
    x[3] is NaN, and any number beats a NaN, so the index stays 1. That completes the result.
    ");
}

#[test]
fn sums_tell_overflow_and_rounding() {
    let stories = [
        story("Sum", DType::Int8, &[100.0, 100.0], &[&[0]]),
        story("Sum", DType::Float16, &[60000.0, 60000.0], &[&[0]]),
        story("Cumsum", DType::Float32, &[16777216.0, 1.0], &[&[0]]),
        story("Mean", DType::Int32, &[-7.0, 0.0], &[&[0]]),
        story("Mean", DType::Float32, &[], &[&[0]]),
    ];
    insta::assert_snapshot!(stories.join("\n\n"), @r"
    Sum works along axis 0: the one result comes from 2 elements. The sum starts at 0, since adding 0 changes nothing.
    The sum starts at 0. x[0] is 100, so the sum becomes 100.
    x[1] is 100, so the sum becomes -56. It overflows: int8 runs from -128 to 127, and wraps round. That completes the result.

    Sum works along axis 0: the one result comes from 2 elements. The sum is kept in float32 and starts at 0, since adding 0 changes nothing.
    The sum starts at 0. x[0] is 60000, so the sum becomes 60000.
    x[1] is 60000, so the sum becomes 120000. Stored as float16, it becomes inf. That completes the result.

    Cumsum walks along axis 0 and writes down the sum so far. The sum starts at 0, since adding 0 changes nothing.
    The sum starts at 0. x[0] is 16777216, so the sum becomes 16777216. That goes into result[0].
    x[1] is 1, so the sum stays 16777216. The exact sum is rounded to the nearest float32. That goes into result[1].

    Mean works along axis 0: the one result comes from 2 elements. The sum is kept in int64 and starts at 0, since adding 0 changes nothing.
    The sum starts at 0. x[0] is -7, so the sum becomes -7.
    x[1] is 0, so the sum stays -7.
    The sum -7 is divided among 2 elements, which gives -3. A mean of integers is an integer: the fraction is cut off, towards zero. That completes the result.

    Mean works along axis 0: the one result comes from 0 elements. The sum starts at 0, since adding 0 changes nothing.
    There are no elements along axis 0. The mean is 0 ÷ 0, so the result is NaN.
    ");
}

#[test]
fn segments_tell_dropped_ids_and_empty_segments() {
    insta::assert_snapshot!(story("UnsortedSegmentMax", DType::Float32, &[5.0, 7.0], &[&[1, -1], &[2]]), @r"
    Each id sends its row of x to a segment: 2 rows, 2 segments. The maximum starts at -3.4028235e38, the lowest finite float32.
    ids[1] is -1. A negative id names no segment, so x[1] is dropped.
    No row has the id 0, so segment 0 is empty. The maximum keeps its starting value, so result[0] is -3.4028235e38.
    Segment 1. The maximum starts at -3.4028235e38. x[0] is 5, more than -3.4028235e38, so the maximum becomes 5. That completes result[1].
    ");
}

#[test]
fn top_k_tells_each_push_and_eviction() {
    insta::assert_snapshot!(story("TopKV2", DType::Int32, &[4.0, 9.0, 4.0, 7.0], &[&[2]]), @r"
    A heap holds the 2 largest so far. It starts empty, and its root is always its smallest.
    x[0] is 4. The heap has room, so it is pushed: 1 of 2 places are taken.
    x[1] is 9. The heap has room, so it is pushed: 2 of 2 places are taken.
    x[2] is 4. It does not beat the root, 4, so it is skipped. They tie, and the earlier index wins.
    x[3] is 7. It beats the root, 4, which is evicted.
    The root, 7, is the smallest left in the heap. It goes to values[1], and its index 3 to indices[1].
    The root, 9, is the smallest left in the heap. It goes to values[0], and its index 1 to indices[0].
    ");
}

#[test]
fn a_long_sum_is_accurate_and_its_steps_end_at_it_from_any_start() {
    let mut sum = prepared("Sum", DType::Float32, &[0.1; 100_000], &[&[0]], Conventions::default());
    let (result, last) = (sum.run().unwrap()[0].get(0), sum.steps());
    assert!((result.as_f64() - 10_000.0).abs() < 0.05, "{result:?}");
    let middle = sum.step(54_321);
    assert!(sum.step(last).writes[0].1.identical(result));
    assert_eq!(sum.step(54_321), middle);
}

#[test]
fn the_accumulator_can_be_narrow_or_wide() {
    let sum_in = |accumulator| {
        let conventions = Conventions { accumulator, order: Order::Sequential, ..Conventions::default() };
        prepared("Sum", DType::BFloat16, &[1.0; 1000], &[&[0]], conventions).run().unwrap()[0].show(0)
    };
    assert_eq!([sum_in(None), sum_in(Some(DType::BFloat16))], ["1000", "256"]);
}
