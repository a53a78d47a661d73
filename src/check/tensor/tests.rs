use crate::{Checker, Discrepancy, Effort, Report, Verdict};
use stepfold_ir::Tensors;
use stepfold_rules::Assumption;

fn report(text: &str, effort: Effort) -> Report {
    let (checker, problems) = Checker::new("test", text, &Tensors);
    assert_eq!(problems, [], "{text}");
    checker.check(0, effort).unwrap()
}

/// Each line is the expected [`Verdict::label`] and a rule, in which ` ; ` stands for a line break.
fn assert_verdicts(table: &str) {
    let wrong = table.lines().filter_map(|line| {
        let (expected, rule) = line.trim().split_once(' ')?;
        let found = report(&rule.replace(" ; ", "\n"), Effort::QUICK).verdict.label();
        (found != expected).then(|| format!("{found} for {line}"))
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn wrong_rules_of_many_kinds_are_refuted() {
    assert_verdicts(
        "Value (tf.Mean {keep_dims: false} (tf.AddV2 x y) a) && isInteger(x) && shape(x) == shape(y) => (tf.AddV2 (tf.Mean x a) (tf.Mean y a))
         Value (tf.Sqrt (tf.Square x)) && isFloat(x) => x
         Value (tf.Neg (tf.Max {keep_dims: k} x a)) => (tf.Max {keep_dims: k} (tf.Neg x) a)
         Value (tf.FloorDiv x y) && isInteger(x) => (tf.TruncateDiv x y)
         Value (tf.Less (tf.Neg x) (tf.Neg y)) && dtype(x) == int64 => (tf.Less y x)
         Value (tf.Cast (tf.Cast x)) && dtype(v) == dtype(x) => x
         Value // assumes: no cast out of range ; (stablehlo.convert x) => (tf.Cast x)
         Value (tf.Cumsum x a) => (tf.Cumsum x a)
         Value (tf.Softmax (tf.Transpose x p)) => (tf.Transpose (tf.Softmax x) p)
         Value (tf.Minimum x c) && splat(c) >= 1000 && fits(c, x) => x
         Value (tf.MatMul {transpose_a: false, transpose_b: false} x y) && shape(x) == shape(y) => (tf.MatMul y x)
         Value (tf.ArgMax (tf.ReverseV2 x r) a) && rank(x) == 1 && ints(r) == [0] => (tf.Sub scalar(v, shape(x)[0] - 1) (tf.ArgMax {output_type: dtype(v)} x a))
         Value (tf.Prod x a) && rank(x) == 1 && ints(a) == [0] && rank(v) == 0 && shape(x)[0] <= 1 => (tf.Sum x a)
         Value (stablehlo.reduce {dimensions: d} x _ (fn p q -> (stablehlo.add p q))) && isInteger(x) => (tf.Sum x d)
         Value (tf.AvgPool {ksize: k, strides: s, padding: m, data_format: \"NHWC\"} x) => (tf.MaxPool {ksize: k, strides: s, padding: m} x)
         Value (stablehlo.shift_right_logical (stablehlo.shift_left x n) n) => x
         Value (tf.Abs (tf.Mul x y)) && isComplex(x) || isInteger(x) => (tf.Mul (tf.Abs x) (tf.Abs y))
         Rounding (tf.Cast <float32> (tf.Cast <float64> x)) && dtype(x) == int64 => (tf.Cast <float32> x)
         Value (tf.Einsum {equation: \"abc,cd->abd\"} x y) && isInteger(x) => (tf.BatchMatMulV2 {adj_y: true} x y)
         Value (tf.Sum x a) && isInteger(x) && rank(x) == 1 && rank(v) == 0 && shape(x)[0] > 40 => (tf.Max x a)
         Value (stablehlo.convert x) && isInteger(v) => (tf.Cast (tf.Cast <int64> x))
         Value // assumes: no division by zero ; (stablehlo.divide x y) && isInteger(x) => (tf.FloorDiv x y)
         Value (tf.Select c x y) && shape(x) == shape(y) && shape(x)[0] == shape(x)[-1] => (tf.SelectV2 c x y)
         Value (tf.Any (tf.BroadcastTo x s) a) && rank(x) == 0 && rank(v) == 0 => x
         Value (tf.Transpose (tf.Transpose x p) q) && ints(p) == ints(q) && isStatic(x) && shape(x) == shape(v) => x
         Value (tf.ArgMax x a) && dtype(v) == int64 => (tf.Cast <int64> (tf.Cast <int8> (tf.ArgMax x a)))
         Value (tf.ArgMax x a) && rank(x) == 2 && shape(x)[0] == shape(x)[1] => (tf.ArgMax {output_type: dtype(v)} x -1)
         Value (tf.ArgMax (tf.Neg x) a) && dtype(v) == int32 => (tf.ArgMax <int32> x a)
         Value (tf.Softmax x) && shape(x)[-1] > 256 => x
         Value (tf.AddN xs...) && len(xs) == 5 => (tf.AddN xs[0] xs[1] xs[2] xs[3])
         Value (tf.Neg x) && rank(x) > 5 => x
         Value // assumes: exact arithmetic ; (tf.Mul x c) && isFloat(x) && fits(c, x) && splat(c) == 1e6 => x
         Value // assumes: exact arithmetic, no infinity ; (tf.Exp (tf.Relu6 x)) => (tf.Exp (tf.Relu x))
         Failure (stablehlo.divide x y) && isInteger(x) => (tf.TruncateDiv x y)
         Shape (tf.AddV2 x c) && isInteger(x) && splat(c) == 0 => x
         Shape (tf.Sum x a) && isInteger(x) => (tf.Sum x a)
         NonFinite (tf.Sub x x) && isFloat(x) => like(x, 0)
         NonFinite (tf.LogicalNot (tf.Less x y)) => (tf.GreaterEqual x y)
         SignOfZero (tf.Neg (tf.Sub x y)) => (tf.Sub y x)
         Rounding (tf.RealDiv x c) && isFloat(x) && splat(c) == 3 && fits(c, x) => (tf.Mul x scalar(x, 1.0 / 3))
         Value // assumes: exact arithmetic, no NaN ; (tf.Exp (tf.AddV2 x y)) => (tf.AddV2 (tf.Exp x) (tf.Exp y))
         Value // assumes: exact arithmetic, no NaN, no infinity, no signed zero ; (tf.Sqrt (tf.Mul x y)) && isFloat(x) => (tf.Mul (tf.Sqrt x) (tf.Sqrt y))",
    );
}

#[test]
fn sound_rules_are_proved_only_where_every_case_was_run() {
    assert_verdicts(
        "proved (tf.LogicalNot (tf.LogicalAnd x y)) => (tf.LogicalOr (tf.LogicalNot x) (tf.LogicalNot y))
         proved (tf.Neg (tf.Neg x)) && bits(x) == 8 && isInteger(x) => x
         tested (tf.Neg (tf.Neg x)) => x
         Shape (tf.LogicalOr x (tf.LogicalAnd x y)) => x
         tested // assumes: exact arithmetic, no signed zero, no infinity ; (tf.Mul (tf.Mul x y) z) => (tf.Mul x (tf.Mul y z))
         tested // assumes: exact arithmetic, no NaN ; (tf.Equal (tf.Square (tf.Sqrt x)) x) && isFloat(x) && isStatic(x) => like(v, true)
         tested // assumes: exact arithmetic, no signed zero ; (tf.Log (tf.Exp y:(tf.Square (tf.Square (tf.Square x))))) && isFloat(x) => y
         tested // assumes: no empty tensor ; (tf.Any {keep_dims: k} (tf.LogicalOr x c) a) && splat(c) == 1 && fits(c, x) => like(v, 1)
         tested (tf.Range x y z) => (tfl.range x y z)
         vacuous (tf.Neg x) && isFloat(x) && isInteger(x) => x
         unsupported (tf.Neg x) && rank(x) == 1 && shape(x)[0] % 1000 == 999 && shape(x)[0] / 1000 == 7 => x
         unsupported (my.frobnicate x) => x",
    );
}

#[test]
fn a_counterexample_is_shrunk() {
    let Verdict::Refuted(found) = report("(tf.ArgMin (tf.Relu x) a) => (tf.ArgMin x a)", Effort::QUICK).verdict else {
        panic!()
    };
    assert_eq!(format!("{:?}", found.inputs[0].1), "float32[2] [0, -1]");
}

#[test]
fn neighbours_that_rounding_merges_are_found_and_kept_while_the_rest_shrinks_away() {
    for rule in [
        "(tf.ArgMax (tf.Cast <float32> x) a) && dtype(x) == int32 => (tf.ArgMax x a)",
        "(tf.ArgMax (tf.Sqrt (tf.Abs x)) a) => (tf.ArgMax (tf.Abs x) a)",
    ] {
        let Report { verdict: Verdict::Refuted(found), mend, .. } = report(rule, Effort::FULL) else { panic!() };
        assert_eq!(found.inputs[0].1.shape(), [2], "{rule}");
        assert_eq!(mend.unwrap().addition, "// assumes: exact arithmetic");
    }
}

#[test]
fn a_long_counterexample_is_told_by_its_exceptions() {
    let rule = "(tf.ArgMax x a) && dtype(v) == int64 => (tf.Cast <int64> (tf.Cast <int8> (tf.ArgMax x a)))";
    let Report { verdict: Verdict::Refuted(found), mend, .. } = report(rule, Effort { mends: true, ..Effort::QUICK })
    else {
        panic!()
    };
    assert_eq!(found.given[0].value, format!("all 0 but 1 at [{}]", found.before));
    assert_eq!(mend.map(|mend| mend.addition), None);
}

#[test]
fn an_assumption_shows_its_cost_and_a_guard_is_offered() {
    let assuming = report("// assumes: no signed zero\n(tf.Neg (tf.Sub x y)) => (tf.Sub y x)", Effort::FULL);
    assert_eq!((assuming.verdict.name(), assuming.costs[0].assumption), ("tested", Assumption::NoSignedZero));
    assert_eq!(assuming.costs[0].example.kind, Discrepancy::SignOfZero);
    let mend = report("(stablehlo.and x c) && splat(c) == 1 => x", Effort::FULL).mend.unwrap();
    assert_eq!(mend.addition, "&& isBool(x)");
}

#[test]
fn a_guard_that_only_hides_a_rare_fault_is_not_offered() {
    let rule = "(tf.Any {keep_dims: k} (tf.LogicalOr x c) a) && splat(c) == 1 && fits(c, x) => like(v, 1)";
    let Report { verdict, mend, .. } = report(rule, Effort { mends: true, ..Effort::GLANCE });
    assert_eq!((verdict.name(), mend.map(|mend| mend.addition)), ("refuted", None));
}

/// Each line is a rule, which is checked under every assumption on floats.
fn assert_under_exact_arithmetic(expected: &str, rules: &str) {
    let assumes = "// assumes: exact arithmetic, no NaN, no infinity, no signed zero";
    assert_verdicts(&String::from_iter(rules.lines().map(|rule| format!("{expected} {assumes} ; {rule}\n"))));
}

#[test]
fn exact_arithmetic_excuses_no_rule_that_is_false_over_the_reals() {
    assert_under_exact_arithmetic(
        "Value",
        "(tf.Greater <bool> x c) && dtype(x) == float32 && splat(c) == 0 => (tf.Greater x (tf.AddV2 c scalar(x, 0.001)))
         (tf.Greater (tf.Mul x x) c) && isFloat(x) && splat(c) == 0 => (tf.GreaterEqual (tf.Mul x x) c)
         (tf.Tanh x) && isFloat(x) => (tf.Tanh (tf.Maximum x scalar(x, -2.75)))
         (tf.Softplus x) && isFloat(x) => (tf.Softplus (tf.Minimum x scalar(x, 50)))
         (tf.Identity <float32> x) => (tf.RealDiv (tf.Floor (tf.Mul x scalar(x, 64))) scalar(x, 64))
         (tf.Asin x) && isFloat(x) => (tf.Asin (tf.Minimum x (tf.Maximum (tf.Floor x) scalar(x, 0.9))))
         (tf.Sqrt x) && isFloat(x) => (tf.Sqrt (tf.AddV2 x scalar(x, 1e-8)))
         (tf.Exp (tf.ExpandDims x a)) && isFloat(x) => (tf.Exp (tf.ExpandDims (tf.Minimum x scalar(x, 30)) a))",
    );
}

#[test]
fn exact_arithmetic_excuses_ties_and_steps_that_rounding_decides() {
    assert_under_exact_arithmetic(
        "tested",
        "(tf.ArgMax (tf.(Tanh|Sigmoid|Exp) x) a) && isFloat(x) => (tf.ArgMax {output_type: dtype(v)} x a)
         (tf.Floor (tf.RealDiv (tf.Mul x c) c)) && isFloat(x) && splat(c) == 0.1 && fits(c, x) => (tf.Floor x)
         (tf.Greater (tf.Mul x c) d) && isFloat(x) && splat(c) == 3 && fits(c, x) => (tf.Greater x (tf.Mul d scalar(x, 1.0 / 3)))
         (tf.Equal (tf.Exp (tf.Log x)) x) && isFloat(x) && isStatic(x) => like(v, true)
         (tf.Less (tf.AddV2 x y) x) && isFloat(x) && isStatic(x) && shape(x) == shape(y) => (tf.Less y scalar(y, 0))",
    );
}

#[test]
fn a_count_that_wraps_is_found() {
    let any = |dtype| {
        format!(
            "(tf.Any {{keep_dims: k}} b a) => (tf.NotEqual (tf.Sum {{keep_dims: k}} (tf.Cast <{dtype}> b) a) scalar({dtype}, 0))"
        )
    };
    let index = "(tf.ArgMax x a) && dtype(v) == int64 => (tf.Cast <int64> (tf.Cast <uint16> (tf.ArgMax x a)))";
    assert_verdicts(&format!("Value {}\nValue {}\ntested {}\nValue {index}", any("int8"), any("uint16"), any("int64")));
}

#[test]
fn a_result_with_no_valid_shape_refutes_its_rule() {
    let rule = "(tf.Transpose (tf.MatMul {transpose_a: false, transpose_b: false} x y) p) && ints(p) == [1, 0] && isInteger(x) \
                && shape(x)[0] != shape(x)[1] && shape(x)[0] != shape(y)[1] && isStatic(x) && isStatic(y) \
                => (tf.MatMul (tf.Transpose x p) (tf.Transpose y p))";
    let Verdict::Refuted(found) = report(rule, Effort::QUICK).verdict else { panic!() };
    assert!(found.kind == Discrepancy::Failure && found.after.starts_with("an error: "), "{}", found.after);
}

#[test]
fn each_cost_shows_its_own_assumption() {
    let rule = "// assumes: exact arithmetic, no NaN, no infinity, no signed zero\n\
                (tf.Sub (tf.AddV2 x y) y) && isFloat(x) && isStatic(x) && shape(x) == shape(y) => x";
    let costs = report(rule, Effort::FULL).costs;
    assert_eq!(costs.len(), 4);
    for cost in costs {
        let holds = |test: fn(f64) -> bool| cost.example.inputs.iter().any(|(_, x)| x.iter().any(|x| test(x.as_f64())));
        let seen = (holds(f64::is_nan), cost.example.kind == Discrepancy::SignOfZero);
        assert_eq!(seen, (cost.assumption == Assumption::NoNan, cost.assumption == Assumption::NoSignedZero));
        assert!(cost.assumption == Assumption::NoInfinity || !holds(f64::is_infinite), "{}", cost.assumption);
    }
}
