//! Rules written as arithmetic, and programs shown as expressions.

use serde_json::{Value, json};

use crate::Engine;

fn rewrite(program: &str, rules: &str) -> Value {
    Engine::new().call(json!({ "call": "rewrite", "program": { "text": program }, "rules": [{ "text": rules }] }))
}

fn check(rule: &str) -> Value {
    Engine::new().call(json!({ "call": "check", "rules": { "text": rule }, "quick": true }))
}

#[test]
fn an_expression_stays_one_as_rules_change_it() {
    let cases = [
        ("(a.astype(int32) * 2) / 2", "x * 2 => x << 1", "(a.astype(int32) << 1) / 2"),
        ("2 * a.astype(int8) + 1", "x * 2 => x << 1 for int8, int16", "(a.astype(int8) << 1) + 1"),
        ("a.astype(int32) * 2", "x * 2 => x << 1 for unsigned", "a.astype(int32) * 2"),
        ("softmax(log(exp(a - b)), axis=-1)", "log(exp(x)) => x  # if nothing overflows", "softmax(a - b, axis=-1)"),
        ("log(exp(a - b)).sum()", "np.log(np.exp(x)) => x", "(a - b).sum()"),
        ("(a * 1) / b", "x * 1 => x", "a / b"),
        ("a / 10 - b", "x / 10 => x * 0.1", "a * 0.1 - b"),
        ("b - a * 0.1", "x * 0.1 => x - -1", "b - (a - -1)"),
        ("y = exp(a * 1); y / sum(y)", "x * 1 => x", "y = exp(a); y / sum(y)"),
        ("y = exp(a); log(y) + 1", "log(exp(x)) => x", "a + 1"),
        (
            "a.astype(int32) // 8 // 3",
            "x // c => x >> log2(c) if isPowerOfTwo(c) and c > 1",
            "(a.astype(int32) >> 3) // 3",
        ),
        ("(a.astype(int8) + 1) * 2", "x * 2 => x << 1", "(a.astype(int8) + 1) << 1"),
        ("-(a + b)", "-(x + y) => -x - y", "-a - b"),
    ];
    for (program, rule, expected) in cases {
        let reply = rewrite(program, rule);
        assert_eq!(reply["expression"], expected, "{rule}: {reply}");
    }
}

#[test]
fn one_rule_serves_every_language_and_the_cost_falls() {
    let hlo = "func.func @main(%x: tensor<4xi32>) -> tensor<4xi32> {
        %c = stablehlo.constant dense<8> : tensor<4xi32>
        %0 = stablehlo.multiply %c, %x : tensor<4xi32>
        return %0 : tensor<4xi32> }";
    for (program, op, cost) in
        [(hlo, "shift_left", [12, 4]), ("func(x int32) int32 { return x * 8 }", "Lsh32x64", [3, 1])]
    {
        for rule in ["x * 8 => x << 3", "x * c => x << log2(c) if isPowerOfTwo(c)"] {
            let reply = rewrite(program, rule);
            assert!(reply["program"].as_str().is_some_and(|text| text.contains(op)), "{reply}");
            assert_eq!(reply["cost"], json!({ "before": cost[0], "after": cost[1] }), "{reply}");
        }
    }
}

#[test]
fn the_checker_judges_them() {
    let cases = [
        ("x * 2 => x << 1", "tested"),
        ("x * 3 => (x << 1) + x", "tested"),
        ("x * c => x << log2(c) if isPowerOfTwo(c)", "tested"),
        ("(x + y) - y => x for integers", "tested"),
        ("x * 1 => x", "tested"),
        ("~(x & y) => ~x | ~y for bool", "proved"),
        ("x - x => 0 for int32", "tested"),
        ("x - x => 0", "refuted"),
        ("log(exp(x)) => x", "refuted"),
        ("x / 2 => x >> 1", "refuted"),
        ("x // 2 => x >> 1", "tested"),
        ("x * 3 => x << 2", "refuted"),
        ("x * 2 // 2 => x for int4", "refuted"),
        ("a @ b => b @ a", "refuted"),
    ];
    let found = cases.map(|(rule, _)| (rule, check(rule)));
    let verdicts =
        found.each_ref().map(|(rule, reply)| (*rule, reply["rules"][0]["verdict"].as_str().unwrap_or_default()));
    assert_eq!(verdicts, cases);
}

#[test]
fn a_fault_is_named_at_its_place() {
    let cases = [
        ("x * 2", 1, "needs `=>`"),
        ("x * 2 => y", 10, "`y` is not on the left"),
        ("x * 2 => x << 1 // doubling", 20, "`#` starts a comment"),
        ("x * 2 => x << 1 for flaot32", 21, "Did you mean float32?"),
        ("x * 2 => x << 1 for float32", 21, "lack an op"),
        ("log(x) => x << 1", 1, "No dtype"),
        ("sum(x) => x", 1, "in parentheses"),
        ("x * c && c == 1 => x", 7, "comes last"),
        ("x * c => x if d == 1", 15, "not bound"),
        ("x => x + 0", 1, "needs an op"),
    ];
    for (rule, column, words) in cases {
        let error = check(rule)["errors"][0].take();
        assert!(error["message"].as_str().is_some_and(|message| message.contains(words)), "{rule}: {error}");
        assert_eq!(error["column"], column, "{rule}: {error}");
    }
}
