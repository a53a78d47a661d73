mod built_in;
mod go;
mod mutations;
mod tensor;

use serde_json::json;

use super::{Checker, Effort, Kind, Report, Verdict, gallery};
use crate::api::Engine;
use crate::rules::{BUILT_IN, language_of, parse};

fn checker(name: &str, text: &str) -> Checker {
    let (set, problems) = parse(name, text, language_of(name, text, None));
    assert_eq!(problems, [], "{text}");
    Checker::new(set, text)
}

fn report(name: &str, text: &str, effort: Effort) -> Report {
    checker(name, text).check(0, effort).unwrap()
}

/// `refuted` with its kind, or else the verdict alone.
fn brief(verdict: &Verdict) -> String {
    match verdict {
        Verdict::Refuted(found) => format!("{:?}", found.kind),
        other => other.name().to_owned(),
    }
}

/// Each line is an expected [`brief`], a file's stem and a rule.
fn assert_verdicts(table: &str) {
    let wrong = table.lines().map(str::trim).filter(|line| !line.is_empty()).filter_map(|line| {
        let [expected, name, rule] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let verdict = report(name, &rule.replace(" ; ", "\n"), Effort::QUICK).verdict;
        (brief(&verdict) != expected).then(|| format!("{} for {line}", brief(&verdict)))
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn the_gallerys_wrong_rules_are_refuted_and_its_mended_ones_are_not() {
    assert_eq!(gallery().len(), 8);
    for exhibit in gallery() {
        let [wrong, mended] = [&exhibit.wrong, &exhibit.mended]
            .map(|lines| report(&exhibit.file, &lines.join("\n"), Effort::QUICK).verdict);
        let expected = if exhibit.file == "generic.rules" { Kind::SignOfZero } else { Kind::Value };
        assert!(
            matches!(&wrong, Verdict::Refuted(found) if found.kind == expected),
            "{}: {}",
            exhibit.title,
            brief(&wrong)
        );
        assert!(matches!(mended, Verdict::Proved(_) | Verdict::Tested { .. }), "{}: {}", exhibit.title, brief(&mended));
    }
}

#[test]
fn a_counterexample_replays_through_the_other_calls() {
    let mut engine = Engine::new();
    let on_nothing = "(tf.Transpose x p) && isStatic(x) && shape(x) == [0, 2] => x";
    let wrong = gallery().into_iter().map(|exhibit| (exhibit.file, exhibit.wrong.join("\n")));
    for (name, text) in wrong.chain([("t".to_owned(), on_nothing.to_owned())]) {
        let rules = json!({ "name": name, "text": text });
        let example =
            engine.call(json!({ "call": "check", "rules": rules, "quick": true }))["rules"][0]["counterexample"].take();
        let read =
            |it: &serde_json::Value| json!({ "call": "read", "source": { "text": it["value"] }, "dtype": it["type"] });
        let inputs: Vec<_> =
            example["inputs"].as_array().unwrap().iter().map(|it| engine.call(read(it))["outputs"][0].take()).collect();
        let rewritten =
            engine.call(json!({ "call": "rewrite", "program": { "text": example["program"] }, "rules": [rules] }));
        let [before, after] = [&example, &rewritten]
            .map(|it| engine.call(json!({ "call": "run", "program": { "text": it["program"] }, "inputs": inputs })));
        assert!(before["outputs"].is_array() && after["outputs"].is_array(), "{example}: {before} {after}");
        assert_ne!(before.to_string(), after.to_string(), "{example}");
    }
}

#[test]
fn one_line_can_be_checked_while_another_is_broken() {
    let rules = json!({ "name": "generic.rules", "text": "(Neg8 (Neg8 x))\n  => x\n(Neg8 x) =>" });
    let call = |line: Option<usize>| Engine::new().call(json!({ "call": "check", "rules": rules, "line": line }));
    assert_eq!(call(None)["errors"][0]["line"], 3);
    assert_eq!(call(Some(1))["rules"][0]["verdict"], "proved");
    assert_eq!(call(Some(3))["rules"], json!([]));
}
