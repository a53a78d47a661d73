//! Corners of StableHLO's specification, and ops that are laid out over several lines.

use super::{graph, outcome};
use crate::program::print;

/// `op` on constants named `%a`, `%b` and `%c`. The printed program must give the same.
fn applied(op: &str, operands: &[(&str, &str)], result: &str) -> String {
    let constant = |(name, (value, ty))| format!("%{name} = stablehlo.constant dense<{value}> : tensor<{ty}>\n");
    let constants: String = "abc".chars().zip(operands.iter().copied()).map(constant).collect();
    let types: Vec<String> = operands.iter().map(|(_, ty)| format!("tensor<{ty}>")).collect();
    let text = format!("{constants}%r = {op} : ({}) -> tensor<{result}>", types.join(", "));
    assert_eq!(outcome(&print(&graph(&text)).text), outcome(&text));
    outcome(&text)
}

#[test]
fn complex_numbers_are_ordered_by_their_parts_and_converted_by_the_real_one() {
    let ty = "3xcomplex<f32>";
    let pair = [("[(0.0, 1.0), (-0.0, 9.0), (1.0, 0x7FC00000)]", ty), ("[(-0.0, 2.0), (0.0, 3.0), (2.0, 0.0)]", ty)];
    assert_eq!(applied("stablehlo.maximum %a, %b", &pair, ty), "[-0+2j, -0+9j, 2+0j]");
    assert_eq!(applied("stablehlo.minimum %a, %b", &pair, ty), "[0+1j, 0+3j, 1+NaNj]");
    assert_eq!(applied("stablehlo.convert %a", &pair[..1], "3xi1"), "[false, false, true]");
}

#[test]
fn the_total_order_tells_the_sign_of_a_nan_and_the_weak_order_does_not() {
    let pair = [("[0xFFC00000, 0xFFC00000, -0.0]", "3xf32"), ("[0xFF800000, 0x7FC00000, 0.0]", "3xf32")];
    assert_eq!(applied("stablehlo.compare LT, %a, %b, TOTALORDER", &pair, "3xi1"), "[true, true, true]");
    assert_eq!(applied("stablehlo.compare GE, %a, %b, WEAKORDER", &pair, "3xi1"), "[true, true, true]");
    let made = "%zero = stablehlo.constant dense<0.0> : tensor<f32>
        %nan = stablehlo.divide %zero, %zero : tensor<f32>
        %r = stablehlo.compare GT, %nan, %zero, TOTALORDER : (tensor<f32>, tensor<f32>) -> tensor<i1>";
    assert_eq!(outcome(made), "true");
}

#[test]
fn a_nan_needs_a_mantissa() {
    let nan = [("0x7FC00000", "f32")];
    assert_eq!(applied("stablehlo.reduce_precision %a, format = e4m1", &nan, "f32"), "NaN");
    assert_eq!(applied("stablehlo.reduce_precision %a, format = e4m0", &nan, "f32"), "inf");
}

#[test]
fn a_bool_is_one_bit() {
    let bits = "[false, true, true, false, false, false, false, true]";
    assert_eq!(applied("stablehlo.bitcast_convert %a", &[(bits, "8xi1")], "ui8"), "134");
    assert_eq!(applied("stablehlo.bitcast_convert %a", &[("134", "ui8")], "8xi1"), bits);
}

#[test]
fn wide_products_lose_nothing() {
    let largest = ("18446744073709551615", "ui64");
    assert_eq!(applied("chlo.mulhi %a, %b", &[largest; 2], "ui64"), "18446744073709551614");
    let near_one = [("4097.0", "f32"), ("4097.0", "f32"), ("-16785408.0", "f32")];
    assert_eq!(applied("stablehlo.fma %a, %b, %c", &near_one, "f32"), "1");
    assert_eq!(applied("stablehlo.square %a", &[("(1.0e200, 1.0e200)", "complex<f64>")], "complex<f64>"), "0+infj");
}

#[test]
fn a_line_may_break_between_any_two_words() {
    let text = r#"func.func @main() -> (tensor<i1>, tensor<f32>) {
        %a = stablehlo.constant dense<[1.0, 2.0]> : tensor<2xf32>
        %b = stablehlo.slice %a [0:2] : (tensor<2xf32>) -> tensor<2xf32>
        %c = stablehlo.dot_general %a , %b , contracting_dims = [0] x [0] , precision = [HIGH, HIGH] {x.y = 1} : (tensor<2xf32>, tensor<2xf32>) -> tensor<f32>
        %d = stablehlo.composite "my.op" %c {decomposition = @twice} : (tensor<f32>) -> tensor<f32>
        %e = call @twice (%d) : (tensor<f32>) -> tensor<f32>
        stablehlo.custom_call @print (%e) {has_side_effect = true} : (tensor<f32>) -> ()
        %f = stablehlo.compare LT , %d , %e , FLOAT : (tensor<f32>, tensor<f32>) -> tensor<i1>
        return %f , %e : tensor<i1>, tensor<f32>
    }
    func.func private @twice(%x: tensor<f32>) -> tensor<f32> {
        %y = stablehlo.add %x , %x : tensor<f32>
        return %y : tensor<f32>
    }"#;
    assert_eq!(outcome(text), "true\n20");
    assert_eq!(print(&graph(&text.replace(' ', "\n"))).text, print(&graph(text)).text);
}
