//! What rewriting must not lose: effects, their order, and attributes that a rule does not know of.

use std::rc::Rc;

use super::built_in;
use crate::{Rewriter, Stop, parse};
use stepfold_exec::eval;
use stepfold_formats::program::{ReadOptions, print, read};
use stepfold_ir::Tensors;
use stepfold_tensor::Tensor;

/// `rules` is the name of a built-in set, or the text of one. `T` stands for a vector's type.
fn rewritten(program: &str, rules: &str) -> Rewriter {
    let program =
        program.replace(": T", ": tensor<2xf32>").replace("(T", "(tensor<2xf32>").replace(" T", " tensor<2xf32>");
    let graph = read(program.as_bytes(), &ReadOptions::default()).unwrap();
    let set = built_in(rules).map_or_else(|| parse("test", rules, &Tensors).0, |set| set.rules());
    let mut rewriter = Rewriter::new(graph, vec![Rc::new(set)]);
    assert_eq!(rewriter.run(), Stop::FixedPoint);
    rewriter
}

fn text(program: &str, rules: &str) -> String {
    print(rewritten(program, rules).graph()).text
}

/// The ops of the dialect `acme`, in the order of the text.
fn foreign_ops(text: &str) -> Vec<&str> {
    text.split("\"acme.").skip(1).filter_map(|rest| rest.split('"').next()).collect()
}

#[test]
fn an_unused_op_stays_only_if_it_may_have_an_effect() {
    let program = r#"func.func @main(%x: T, %p: tensor<i1>) -> T {
        %0 = stablehlo.custom_call @pure(%x) : (T) -> T
        %1 = stablehlo.sine %x : T
        %2 = stablehlo.cosine %x : T
        %3 = "acme.launch"(%2) : (T) -> T
        %4 = "tf.CheckNumerics"(%x) : (T) -> T
        "stablehlo.if"(%p) ({
          %5 = stablehlo.tanh %1 : T
          stablehlo.return
        }, {
          "acme.log"(%x) : (T) -> ()
          stablehlo.return
        }) : (tensor<i1>) -> ()
        return %x : T
    }"#;
    let text = text(program, "simplify");
    assert_eq!(foreign_ops(&text), ["launch", "log"]);
    assert!(text.contains("cosine") && text.contains("CheckNumerics"), "{text}");
    assert!(!text.contains("pure") && !text.contains(".sine") && !text.contains("tanh"), "{text}");
}

#[test]
fn inlining_keeps_the_order_of_effects() {
    let program = r#"func.func @main(%x: T) -> T {
        "acme.a"() : () -> ()
        %0 = call @outer(%x) : (T) -> T
        "acme.f"() : () -> ()
        %unused = call @inner(%x) : (T) -> T
        "acme.g"() : () -> ()
        return %0 : T
    }
    func.func private @outer(%x: T) -> T {
        "acme.b"() : () -> ()
        %0 = call @inner(%x) : (T) -> T
        "acme.e"() : () -> ()
        return %0 : T
    }
    func.func private @inner(%x: T) -> T {
        "acme.c"() : () -> ()
        %0 = "acme.d"(%x) : (T) -> T
        return %0 : T
    }"#;
    let mut rewriter = rewritten(program, "hlo-to-tf");
    let text = print(rewriter.graph()).text;
    assert_eq!((foreign_ops(&text).concat().as_str(), text.contains("call")), ("abcdefcdg", false));
    rewriter.seek(0);
    assert_eq!(foreign_ops(&print(rewriter.graph()).text).concat(), "afgbecd");
}

#[test]
fn a_rule_that_names_an_op_may_replace_its_effect() {
    let program = r#"%0 = "acme.a"(%x) : (T) -> T
        "acme.b"(%x) : (T) -> ()
        %1 = "acme.c"(%x) : (T) -> T"#;
    let rules = "(acme.a x) => (acme.outer (acme.inner x))\n(acme.c x) => x";
    assert_eq!(foreign_ops(&text(program, rules)), ["inner", "outer", "b"]);
}

#[test]
fn a_rule_does_not_lose_an_attribute_unawares() {
    let program = "%y = stablehlo.dot_general %x, %x, contracting_dims = [0] x [0], precision = [HIGHEST, HIGHEST] : (T, T) -> tensor<f32>";
    let raised = rewritten(program, "hlo-to-tf");
    assert!(raised.steps().is_empty());
    assert!(raised.notes()[0].fault.to_string().starts_with("it would lose the attribute precision_config of %y."));
    let carried = text(program, "(stablehlo.dot_general x y) => (stablehlo.dot x y)");
    assert!(carried.contains("\"stablehlo.dot\"") && carried.contains("HIGHEST"), "{carried}");
    let named = text(program, "(stablehlo.dot_general {precision_config: p} x y) => (tf.Sum (tf.Mul x y) 0)");
    assert!(named.contains("tf.Sum"), "{named}");
}

#[test]
fn a_new_op_must_know_the_attributes_that_it_takes_over() {
    let program = |flag| {
        format!(
            "%y = \"tf.MatMul\"(%x, %x) {{transpose_a = {flag}}} : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>"
        )
    };
    let steps = |flag: bool| rewritten(&program(flag), "(tf.MatMul ...) => (tf.BatchMatMulV2 ...)").steps().len();
    assert_eq!([steps(false), steps(true)], [1, 0]);
}

#[test]
fn a_long_sum_is_lowered_with_a_step_for_each_term() {
    let [operands, types] = ["%x", "T"].map(|each| vec![each; 1500].join(", "));
    let lowered = rewritten(&format!("%y = \"tf.AddN\"({operands}) : ({types}) -> T"), "tf-to-hlo");
    let sum = eval::run(lowered.graph(), &[Tensor::from_vec(&[2], vec![1f32, 2.0]).unwrap()]).unwrap();
    assert_eq!((lowered.steps().len(), sum[0].to_string().as_str()), (1500, "[1500, 3000]"));
}
