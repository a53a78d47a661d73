//! Corners of MLIR's grammar. Each outcome is that of MLIR's own parser.

use super::outcome;

fn with_attr(attr: &str, ty: &str) -> String {
    format!(
        "func.func @main() -> {ty} {{\n%0 = \"stablehlo.constant\"() < {{{attr}}} > : () -> {ty}\nreturn %0 #0 : {ty}\n}}\n"
    )
}

fn constant(value: &str, ty: &str) -> String {
    with_attr(&format!("value = {value} : {ty}"), ty)
}

#[test]
fn literals_have_the_values_that_mlir_gives_them() {
    for (value, ty, expected) in [
        ("dense<-0x10>", "tensor<i32>", "-16"),
        ("dense<- 1.5>", "tensor<f32>", "-1.5"),
        ("dense<[1, // one ]\n 2]>", "tensor<2xi32>", "[1, 2]"),
        ("dense<(1.0, 2.0)>", "tensor<complex < f32 >>", "1+2j"),
        ("dense<\"0x01\">", "tensor<3xi1>", "[true, true, true]"),
        ("dense<\"0x0101\">", "tensor<9xi1>", "[true, false, false, false, false, false, false, false, true]"),
        ("dense<1.00048828125001>", "tensor<f16>", "1.001"),
        ("dense<1.00048828125>", "tensor<f16>", "1"),
        ("dense<-1.0039062500001>", "tensor<bf16>", "-1.01"),
    ] {
        assert_eq!(outcome(&constant(value, ty)), expected, "{value}");
    }
    assert_eq!(outcome(&format!("!f = f32\n{}", constant("dense<1.0>", "tensor<2x!f>"))), "[1, 1]");
    assert!(outcome(&constant("dense<1.0>", "tensor<sf32>")).contains("sf32 is not an element type"));
}

#[test]
fn a_resource_is_found_however_it_is_named_and_placed() {
    for name in ["w", "\"w 1\""] {
        let section =
            format!("{{-# dialect_resources:{{builtin:{{ww:\"0x04000000\",{name}:\"0x040000000000803F\"}}}} #-}}\n");
        let program = constant(&format!("dense_resource<{name}>"), "tensor<1xf32>");
        assert_eq!([outcome(&(program.clone() + &section)), outcome(&(section + &program))], ["[1]", "[1]"]);
    }
}

#[test]
fn every_kind_of_attribute_and_declaration_is_read_past() {
    let beside_value =
        |attr| outcome(&with_attr(&format!("value = dense<1> : tensor<i32>, a.b = {attr}"), "tensor<i32>"));
    for attr in [
        "@a::@b",
        "\"s\" : i32",
        "affine_set<(d0) : (d0 >= 0, d0 <= 3)>",
        "distinct[0]<42 : i32>",
        "#foo.bar<file://a> : i32",
        "sparse<[[0]], [1]> : tensor<3xi32>",
        "170141183460469231731687303715884105727 : i128",
        "loc (\"a\")",
    ] {
        assert_eq!(beside_value(attr), "1", "{attr}");
    }
    assert!(beside_value("1, a.b = 2").contains("a.b is given twice"));
    for more in ["func.func nested @g(i32, f32) -> ((i32) -> i32)", "// a\rfunc.func private @g() loc (\"a\")"] {
        assert_eq!(outcome(&(constant("dense<1>", "tensor<i32>") + more)), "1", "{more}");
    }
    assert_eq!(outcome(&constant("dense<1>", "tensor<i32>").replace('\n', " // a\r")), "1");
}

#[test]
fn splats_past_their_budget_keep_their_values() {
    let splat = |n: usize| format!("%{n} = stablehlo.constant dense<{n}> : tensor<65536xi8>\n");
    let last = "%last = stablehlo.slice %70 [9:11] : (tensor<65536xi8>) -> tensor<2xi8>";
    assert_eq!(outcome(&((0..=70).map(splat).collect::<String>() + last)), "[70, 70]");
}
