use super::*;

const OUTPUT: &str = "func @f(%x) {
  %0 = neg   %x
  %1 = add %0, %x
  %2 = mul %1, %1
}
func @g() {
  %0 = const [[1, 2]]
}
";

/// The first message, for checks that `|` parts.
fn fault(checks: &str) -> Option<String> {
    let test: String = checks.split(" | ").map(|line| format!("// CHECK{line}\n")).collect();
    match parse(&test, "CHECK") {
        Ok(directives) => check(&directives, OUTPUT).misses.into_iter().next().map(|miss| miss.message),
        Err(faults) => Some(faults[0].message.clone()),
    }
}

#[test]
fn checks_that_hold_pass() {
    for checks in [
        ": neg %x | -NEXT: add | -SAME: %x",
        "-LABEL: @f | -SAME: (%[[X:.*]]) | : %[[N:[0-9]+]] = neg %[[X]] | : add %[[N]],  %[[X]]",
        "-DAG: mul | -DAG: neg | -NOT: add | : const",
        "-LABEL: @f | -NOT: const | -LABEL: @g | -NOT: neg",
        ": = {{([a-z]{3})}} [[A:%.]], [[A]] | -NEXT: }",
        "{LITERAL}: [[1, 2]]",
        ": const {{\\[}}[[[ONE:.]], 2]]",
        "-COUNT-2: %0 =",
    ] {
        assert_eq!(fault(checks), None, "{checks}");
    }
}

#[test]
fn checks_that_do_not_hold_say_why() {
    for (checks, message) in [
        (": add | : neg", "The output does not have this."),
        (": neg | -NEXT: mul", "further down"),
        (": neg | -NEXT: %x", "on the same line"),
        (": neg | -SAME: add", "not on the same line"),
        (": neg | -NOT: add | : mul", "must not"),
        ("-DAG: neg | -DAG: neg", "does not have"),
        ("-DAG: mul | -NOT: none | -DAG: neg", "does not have"),
        ("-LABEL: @f | : const | -LABEL: @g", "does not have"),
        (": %[[N:.]] = neg | : mul %[[N]]", "N is `0`."),
        (": add [[A:%.]], [[A]]", "does not have"),
        (": neg{{[^z]*}}add", "does not have"),
        ("-COUNT-3: %0 =", "does not have"),
        ("-NOT: [[Y]]", "Y is not defined"),
        (": [[1, 2]]", "not a variable's name"),
        (": {{(}}", "malformed"),
        ("-NEXT: neg", "needs a plain check"),
        ("-NXT: neg", "no -NXT check"),
        (" neg", "nothing to check"),
    ] {
        assert!(fault(checks).is_some_and(|found| found.contains(message)), "{checks}: {:?}", fault(checks));
    }
}

/// The cases that tests/compare/filecheck.py recorded from LLVM's own FileCheck.
#[test]
fn verdicts_are_those_of_llvm_with_and_without_the_index() {
    let recorded: serde_json::Value =
        serde_json::from_str(include_str!("../../../tests/fixtures/filecheck.json")).unwrap();
    let output = with_single_spaces(recorded["output"].as_str().unwrap());
    for (verdict, passes) in [("pass", true), ("fail", false)] {
        let tests = recorded[verdict].as_array().unwrap();
        assert!(tests.len() > 100);
        for (test, is_indexed) in tests.iter().flat_map(|test| [false, true].map(|it| (test.as_str().unwrap(), it))) {
            let found =
                parse(test, "CHECK").is_ok_and(|checks| misses(&checks, Output::new(&output, is_indexed)).is_empty());
            assert_eq!(found, passes, "{test}");
        }
    }
}
