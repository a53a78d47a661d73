//! What the steps say.

use super::Case;
use crate::{Computation, Conventions};
use stepfold_tensor::DType::{Float32, Int32};

fn prepared(case: &Case) -> Box<dyn Computation> {
    case.op.prepare(&case.inputs, &case.attrs, Conventions::default()).unwrap()
}

fn sentences(mut computation: Box<dyn Computation>) -> String {
    (0..=computation.steps()).map(|at| computation.step(at).sentence).collect::<Vec<_>>().join("\n")
}

fn backwards(case: &Case) -> String {
    crate::backward(prepared(case).args()).map_or_else(|error| error.message, sentences)
}

fn sliced(x: &str, slice: &str) -> Case {
    let mut case = Case::typed("StridedSlice", Int32, &[x], &[]);
    let noted = (case.op.notation.unwrap().parse)(slice).unwrap();
    case.inputs.extend(noted.inputs.into_iter().map(|(_, input)| input));
    Case { attrs: noted.attrs, ..case }
}

#[test]
fn a_slice_goes_from_its_notation_to_its_cells() {
    let case = sliced("[[[1, 2, 3]], [[4, 5, 6]]]", "x[-1, None, ..., 7::-2]");
    insta::assert_snapshot!(sentences(prepared(&case)), @r"
    The numbers and masks spell x[-1, None, ..., 7::-2], for an x of shape [2, 1, 3].
    The ellipsis stands for the one whole axis that nothing else names: x[-1, None, :, 7::-2].
    Axis 0 has size 2. The index -1 counts from the end: 2 − 1 = 1. A single index takes position 1, and shrinks the axis away.
    None reads no axis of x. It gives the result a new axis of size 1.
    Axis 1 has size 1. With no bounds, it runs from the first cell to the last. It takes position 0.
    Axis 2 has size 3. With no end, it runs on to the first cell. The begin 7 lies outside the axis, and is clamped to 2. In steps of -2, it takes positions 2 and 0.
    result[0, 0, 0] takes x[1, 0, 2], which is 6.
    result[0, 0, 1] takes x[1, 0, 0], which is 4.
    ");
}

#[test]
fn a_slice_is_printed_as_it_was_typed() {
    for (typed, printed) in [
        ("x[1:, ::-1, None, ...]", "x[1:, ::-1, None, ...]"),
        (" image[tf.newaxis, −1, None:2:1,] ", "x[None, -1, :2]"),
        ("…, 0:9999999999", "x[..., 0:9999999999]"),
        ("x[]", "x[]"),
    ] {
        let case = sliced("[[1, 2], [3, 4]]", typed);
        assert_eq!((case.op.notation.unwrap().print)(prepared(&case).args()), printed);
    }
}

#[test]
fn a_faulty_slice_is_marked_at_its_place() {
    let parse = crate::find("StridedSlice").unwrap().notation.unwrap().parse;
    for (typed, fault) in
        [("x[…, 1.5]", "1.5"), ("x[..., 1, ...]", "..."), ("x[::0]", "::0"), ("x[1", "["), ("1:2:3:4", "1:2:3:4")]
    {
        assert_eq!(&typed[parse(typed).unwrap_err().span.unwrap().range()], fault);
    }
}

#[test]
fn softmax_says_what_would_overflow() {
    insta::assert_snapshot!(sentences(prepared(&Case::typed("Softmax", Float32, &["[100, 100]"], &[]))), @r"
    Softmax works on each row in stages: max, subtract, exp, sum and divide.
    First comes each row's maximum. The maximum starts at -inf. x[0] is 100, more than -inf, so the maximum becomes 100.
    x[1] is 100, a tie with 100, so the maximum stays 100. That completes max[0].
    Now it is subtracted, which changes no probability. x[0] is 100 and max[0] is 100, so shifted[0] is 0.
    x[1] is 100 and max[0] is 100, so shifted[1] is 0. max[0] is used again along axis 0.
    Nothing is above 0 now, so no exponential can pass 1. shifted[0] is 0, so exp[0] is 1. Without the subtraction, exp(100) would overflow float32, and inf / inf is NaN.
    shifted[1] is 0, so exp[1] is 1. Without the subtraction, exp(100) would overflow float32, and inf / inf is NaN.
    Each row's exponentials are added up. The sum starts at 0. exp[0] is 1, so the sum becomes 1.
    exp[1] is 1, so the sum becomes 2. That completes sum[0].
    Dividing by the sum makes each row add up to 1. exp[0] over the row's sum is 0.5, its probability.
    exp[1] over the row's sum is 0.5, its probability.
    ");
}

#[test]
fn a_ring_gathers_and_then_hands_out() {
    insta::assert_snapshot!(sentences(prepared(&Case::typed("AllReduce", Int32, &["[1, 2]", "[10, 20]"], &[]))), @r"
    Each tensor is cut into 2 chunks. Each chunk goes round the ring, gathering the sum for 1 round, and then handing it out for 1 more.
    Round 1, chunk 0: device 0 sends 1, so device 1 becomes 11. That completes result1[0].
    Round 1, chunk 1: device 1 sends 20, so device 0 becomes 22. That completes result0[1].
    Round 2, chunk 0: device 1 sends 11, and device 0 keeps a copy of it. That completes result0[0].
    Round 2, chunk 1: device 0 sends 22, and device 1 keeps a copy of it. That completes result1[1].
    ");
}

#[test]
fn a_ring_and_a_tree_round_differently() {
    let total =
        |algorithm| Case::typed("AllReduce", Float32, &["1", "1", "16777216"], &[("algorithm", algorithm)]).answer();
    assert_eq!([total("ring"), total("tree")], ["16777218", "16777216"]);
}

#[test]
fn ties_share_the_gradient_under_max_but_not_under_a_pool() {
    insta::assert_snapshot!(backwards(&Case::typed("Max", Float32, &["[7, 1, 7]", "0"], &[])), @r"
    Every cell of the result sends back a 1. What reaches an input cell is its gradient: how fast the result's total grows with that cell.
    x[0] is 7, one of 2 that tie for the result. They share its 1 equally. ∂x[0] is 0.5.
    x[1] is 1, and did not win the result. A small change to it changes nothing. ∂x[1] is 0.
    x[2] is 7, one of 2 that tie for the result. They share its 1 equally. ∂x[2] is 0.5.
    ");
    let attrs = [("ksize", "[1, 1, 3, 1]"), ("strides", "[1, 1, 1, 1]"), ("padding", "VALID")];
    insta::assert_snapshot!(backwards(&Case::typed("MaxPool", Float32, &["[[[[7], [1], [7]]]]"], &attrs)), @r"
    Every cell of the result sends back a 1. What reaches an input cell is its gradient: how fast the result's total grows with that cell.
    x[0, 0, 0, 0] is 7, and won a window, which sends it the whole 1. ∂x[0, 0, 0, 0] is 1.
    x[0, 0, 1, 0] is 1, and won no window, so nothing comes back. ∂x[0, 0, 1, 0] is 0.
    x[0, 0, 2, 0] is 7, the same as result[0, 0, 0, 0]. Where it ties with an earlier cell, that one takes all: a pool does not share. ∂x[0, 0, 2, 0] is 0.
    ");
}

#[test]
fn every_tie_gets_the_whole_gradient_under_a_3d_pool() {
    let attrs = [("ksize", "[1, 1, 1, 3, 1]"), ("strides", "[1, 1, 1, 1, 1]"), ("padding", "VALID")];
    let case = Case::typed("MaxPool3D", Float32, &["[[[[[7], [1], [7]]]]]"], &attrs);
    assert_eq!(crate::backward(prepared(&case).args()).unwrap().run().unwrap()[0].ints(), [1, 0, 1]);
}

#[test]
fn an_op_without_a_gradient_says_why() {
    let cases = [("ArgMax", Float32, &["[1]", "0"][..]), ("Floor", Float32, &["1"]), ("Sum", Int32, &["[1]", "0"])];
    insta::assert_snapshot!(cases.map(|(op, dtype, inputs)| backwards(&Case::typed(op, dtype, inputs, &[]))).join("\n"), @r"
    ArgMax has no gradient, because its result is a whole number or a truth value, which can only jump.
    Floor has no gradient, because its result is flat between jumps.
    Only a float or complex result has a gradient. Change the dtype.
    ");
}
