use serde_json::{Value, json};

use super::REFUSAL;
use crate::reduce::example_form;
use crate::{Engine, REDUCE_ROUTES, ROUTES};
use stepfold_protocol::reduce::{Body, Frame, Mark};

/// The replies of every call to one request that has the fields of them all.
fn replies(engine: &mut Engine, prefix: &str, request: &Value) -> Vec<(&'static str, String)> {
    let names = ROUTES.iter().chain(REDUCE_ROUTES).map(|route| route.0);
    let views = names.filter(|name| name.starts_with(prefix) && !name.contains("_result") && !name.ends_with("_open"));
    let reply = |name| {
        let mut request = request.clone();
        request["call"] = json!(name);
        (name, engine.call(request).to_string())
    };
    views.map(reply).collect()
}

fn calls_that_tell(engine: &mut Engine, prefix: &str, request: &Value, secret: &str) -> Vec<&'static str> {
    replies(engine, prefix, request).into_iter().filter(|reply| reply.1.contains(secret)).map(|reply| reply.0).collect()
}

fn hiding(request: &Value) -> Value {
    let mut request = request.clone();
    request["hides_answer"] = json!(true);
    request
}

#[test]
fn no_call_tells_an_ops_result_before_its_last_step() {
    let mut engine = Engine::new();
    let fields = json!({ "x": "[[400, 300, 77]]", "axis": "1" });
    let form = engine.call(json!({ "call": "form", "op": "Sum", "fields": fields }));
    engine.call(json!({ "call": "reduce", "session": "s", "form": form }));
    let frame = engine.call(json!({ "call": "reduce_frame", "session": "s" }));
    let result = frame["panels"].as_array().unwrap().last().unwrap();
    let mut request = json!({
        "session": "s", "step": 2, "panel": result["panel"], "region": result["region"], "cell": 0,
        "selected": { "panel": result["panel"], "index": 0 }, "format": "text", "to": "saved",
    });
    let telling = calls_that_tell(&mut engine, "reduce_", &request, "777");
    assert!(["reduce_frame", "reduce_map", "reduce_orders"].iter().all(|call| telling.contains(call)), "{telling:?}");
    assert_eq!(calls_that_tell(&mut engine, "reduce_", &hiding(&request), "777"), [""; 0]);
    let refused = calls_that_tell(&mut engine, "reduce_", &hiding(&request), REFUSAL);
    assert!(refused.contains(&"reduce_export") && refused.contains(&"reduce_save"));

    request["step"] = json!(3);
    assert_eq!(replies(&mut engine, "reduce_", &hiding(&request)), replies(&mut engine, "reduce_", &request));
    let input = json!({ "call": "reduce_export", "session": "s", "panel": { "input": 0 }, "format": "text" });
    assert_eq!(engine.call(hiding(&input)), engine.call(input));
}

#[test]
fn no_op_shows_a_cell_that_is_still_to_be_written() {
    let mut engine = Engine::new();
    for op in stepfold_ops::all() {
        engine.call(json!({ "call": "reduce", "session": "s", "form": example_form(op) }));
        let frame = engine.call(hiding(&json!({ "call": "reduce_frame", "session": "s" })));
        for panel in serde_json::from_value::<Frame>(frame).unwrap().panels {
            let Body::Numbers { slabs, .. } = panel.body else { continue };
            let mut cells = slabs.iter().flat_map(|slab| &slab.cells);
            assert!(cells.all(|cell| cell.marks.contains(&Mark::Pending) == (cell.label == "?")), "{}", op.name);
        }
    }
}

#[test]
fn no_call_tells_a_programs_values_or_later_firings_before_its_last_step() {
    let mut engine = Engine::new();
    let rules = "(tf.Neg (tf.Neg x)) => x\n(tf.Abs (tf.Abs x)) => (tf.Abs x)";
    let program = json!({ "text": "-(-(x * 7)) + abs(abs(x - x))" });
    let open = json!({
        "call": "rewrite_open", "session": "s", "program": program, "inputs": { "x": "[111]" },
        "rules": [{ "name": "mine", "text": rules }],
    });
    assert_eq!(engine.call(hiding(&open))["run"]["last"], 2);
    let at_step = |step: usize, node: usize| {
        json!({
            "session": "s", "step": step, "at": { "session": "s", "step": step }, "site": { "node": node }, "rule": "",
            "search": "", "filter": "", "changes_only": false, "program": program, "fetch": [], "other": "x",
            "radix": "decimal", "files": [],
        })
    };
    let telling = calls_that_tell(&mut engine, "rewrite_", &at_step(1, 2), "777");
    let expected = ["rewrite_frame", "rewrite_node", "rewrite_picture", "rewrite_steps"];
    assert!(expected.iter().all(|call| telling.contains(call)), "{telling:?}");
    for (step, node) in (0..2).flat_map(|step| (0..9).map(move |node| (step, node))) {
        assert_eq!(calls_that_tell(&mut engine, "rewrite_", &hiding(&at_step(step, node)), "777"), [""; 0]);
    }
    for (step, firings) in [(0, 0), (1, 1), (2, 2)] {
        let replies = replies(&mut engine, "rewrite_", &hiding(&at_step(step, 0)));
        let count = |call, text| replies.iter().find(|reply| reply.0 == call).unwrap().1.matches(text).count();
        assert_eq!(count("rewrite_rules", r#""fired":1"#), firings);
        assert_eq!(count("rewrite_steps", r#""rule":"?""#), 2 - firings);
    }
}
