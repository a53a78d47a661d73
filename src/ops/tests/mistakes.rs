//! Answers that real kernels have got wrong, and refusals that must say what to do.

use super::Case;
use stepfold_tensor::DType::{self, Complex64, Float16, Float32, Float64, Int32};

fn answer(op: &str, dtype: DType, inputs: &[&str]) -> String {
    Case::typed(op, dtype, inputs, &[]).answer()
}

#[test]
fn a_maximum_does_not_start_from_the_lowest_finite_value() {
    assert_eq!(answer("Max", Float32, &["[-inf, -inf]", "0"]), "-inf");
}

#[test]
fn a_maximum_does_not_drop_a_leading_nan() {
    assert_eq!(answer("Max", Float32, &["[nan, 1, 3, 2]", "0"]), "NaN");
}

#[test]
fn an_integer_mean_does_not_overflow_on_the_way() {
    assert_eq!(answer("Mean", Int32, &["[2147483647, 2147483647]", "0"]), "2147483647");
}

#[test]
fn an_empty_segment_is_zero_when_sorted_and_lowest_when_not() {
    assert_eq!(answer("SegmentMax", Float32, &["[-1, -2]", "[0, 2]"]), "[-1, 0, -2]");
    assert_eq!(answer("UnsortedSegmentMax", Float32, &["[-1, -2]", "[0, 2]", "3"]), "[-1, -3.4028235e38, -2]");
}

#[test]
fn an_average_pool_does_not_count_its_padding() {
    let attrs = [("ksize", "[1, 1, 2, 1]"), ("strides", "[1, 1, 1, 1]"), ("padding", "SAME")];
    assert_eq!(Case::typed("AvgPool", Float32, &["[[[[1], [2]]]]"], &attrs).answer(), "[[[[1.5], [2]]]]");
}

#[test]
fn a_window_far_larger_than_its_image_takes_few_steps() {
    let attrs = [("ksize", "[1, 2000000000, 2000000000, 1]"), ("strides", "[1, 1, 1, 1]"), ("padding", "SAME")];
    assert_eq!(Case::typed("AvgPool", Float32, &["[[[[1], [2]]]]"], &attrs).answer(), "[[[[1.5], [1.5]]]]");
}

#[test]
fn a_half_precision_product_may_pass_the_dtype_on_its_way() {
    assert_eq!(answer("MatMul", Float16, &["[[300, 300]]", "[[300], [-299]]"]), "[[300]]");
}

#[test]
fn complex_division_does_not_square_its_divisor() {
    assert_eq!(answer("RealDiv", DType::Complex128, &["2e300+2e300j", "1e300+1e300j"]), "2+0j");
    assert_eq!(answer("ComplexAbs", Complex64, &["3e30+4e30j"]), "5e30");
}

#[test]
fn ndtri_keeps_its_far_tail() {
    let x: f64 = answer("Ndtri", Float64, &["1e-300"]).parse().unwrap();
    assert!((libm::erfc(-x / std::f64::consts::SQRT_2) / 2e-300 - 1.0).abs() < 1e-11, "{x}");
}

#[test]
fn gradients_hold_at_zero() {
    let gradient = |op, inputs: &[&str]| {
        let case = Case::typed(op, Float32, inputs, &[]);
        let args = case.op.bind(&case.inputs, &case.attrs, Default::default()).unwrap();
        crate::backward(&args).unwrap().run().unwrap()[0].to_string()
    };
    assert_eq!(gradient("Prod", &["[2, 0, 3]", "0"]), "[0, 6, 0]");
    assert_eq!(gradient("Cumprod", &["[2, 0, 3, 0]", "0"]), "[1, 8, 0, 0]");
    assert_eq!(gradient("EuclideanNorm", &["[0, 0]", "0"]), "[0, 0]");
    assert_eq!(gradient("Xlogy", &["0", "0.5"]), "-0.6931472");
    assert_eq!(answer("SqrtGrad", Float32, &["0", "0"]), "0");
}

#[test]
fn refusals_name_the_fault_and_the_remedy() {
    let refusals = [
        answer("AddV2", Float32, &["[[1, 2, 3]]", "[1, 2]"]),
        answer("FloorDiv", Int32, &["7", "[1, 0]"]),
        answer("Reshape", Int32, &["[1, 2, 3]", "[2, -1]"]),
        answer("GatherV2", Int32, &["[1, 2, 3]", "[0, 3]", "0"]),
        answer("MatMul", Int32, &["[[1, 2, 3]]", "[[1, 2]]"]),
        answer("Tile", Int32, &["[[1]]", "[2000000000, 2000000000]"]),
        Case::typed("StridedSlice", Int32, &["[1, 2]", "[-5]", "[0]", "[1]"], &[("shrink_axis_mask", "1")]).answer(),
    ];
    insta::assert_snapshot!(refusals.join("\n"), @r"
    x (1 × 3) and y (vector of 2) do not broadcast: size 3 meets size 2. Counting from the last axis, sizes must be equal, or one of them 1.
    y[1] is 0, but integer division by zero has no result. Change it, or use a float dtype.
    x has 3 elements, which cannot fill the shape [2, -1] evenly. Change the other sizes.
    indices[1] is 3, but the axis has size 3. Use 0 to 2.
    a has rows of length 3, but b has columns of length 1. Make them equal, or transpose one.
    A tensor of int32 with the shape [2000000000, 2000000000] is too large: the limit is 16 GiB. Use smaller sizes.
    Axis 0 has size 2, so it has no index -5. Use -2 to 1.
    ");
}

#[test]
fn at_nan_the_slope_of_elu_is_1_and_that_of_selu_is_nan() {
    assert_eq!(["EluGrad", "SeluGrad"].map(|op| answer(op, Float32, &["[2]", "[nan]"])), ["[2]", "[NaN]"]);
}

#[test]
fn terms_that_cancel_between_two_poles_leave_the_rest_of_the_series() {
    // The series, summed in exact fractions.
    let value: f64 = answer("Polygamma", Float64, &["100", "-2.5"]).parse().unwrap();
    assert!((value / -1.0450358166692752e103 - 1.0).abs() < 1e-12, "{value}");
}
