use serde_json::json;
use stepfold_protocol::check::Exhibit;

use crate::Engine;
use crate::languages::{frontend, language_of};
use stepfold_check::{Checker, Effort};

fn gallery() -> Vec<Exhibit> {
    serde_json::from_str(include_str!("../../../static/examples/gallery.json")).unwrap()
}

#[test]
fn the_gallerys_wrong_rules_are_refuted_and_its_mended_ones_are_not() {
    assert_eq!(gallery().len(), 10);
    for Exhibit { title, file, wrong, mended, .. } in gallery() {
        let [wrong, mended] = [wrong, mended].map(|lines| {
            let text = lines.join("\n");
            let (checker, problems) = Checker::new(&file, &text, frontend(language_of(&file, &text, None)));
            assert_eq!(problems, [], "{text}");
            checker.check(0, Effort::QUICK).unwrap().verdict.label()
        });
        assert_eq!(wrong, if file == "generic.rules" { "SignOfZero" } else { "Value" }, "{title}");
        assert!(mended == "proved" || mended == "tested", "{title}: {mended}");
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
