//! The session, driven as the workspace drives it.

mod inputs;
mod views;

use super::*;
use crate::{Engine, Handler};
use stepfold_protocol::Source;
use stepfold_protocol::reduce::Data;
use stepfold_protocol::rewriting::{
    At, ByHand, Card, Cell, Change, Draw, Effect, Evaluate, Evaluation, Firing, Frame, GetDiff, GetFrame, GetReduction,
    Inspect, ListChoices, ListSteps, Open, Picture, RuleKey, RunSummary, SetSource, Site, WhyNot,
};

const RELU: &str = "argmin(relu(identity(x)), axis=0)";
const OPTIMISER: &str = include_str!("../../../static/examples/rewrite/optimiser.rules");
const JAX_ARGMAX: &str = include_str!("../../../static/examples/rewrite/argmax.mlir");

fn request(program: &str, inputs: &[(&str, &str)], rules: &str) -> Open {
    Open {
        program: Source::text(program),
        inputs: inputs.iter().map(|&(name, text)| (name.to_owned(), text.to_owned())).collect(),
        rules: vec![SetSource { name: "mine".to_owned(), text: Some(rules.to_owned()) }],
        ..Open::default()
    }
}

fn relu() -> Open {
    request(RELU, &[("x", "[1, -1, -5, 2]")], OPTIMISER)
}

struct Driver(Engine);

impl Driver {
    fn new(request: Open) -> (Driver, RunSummary) {
        let mut driver = Driver(Engine::new());
        let opened = driver.ask(request);
        assert!(opened.is_valid(), "{opened:#?}");
        (driver, opened.run.unwrap())
    }

    fn ask<C: crate::Handler>(&mut self, call: C) -> C::Reply {
        call.answer(&mut self.0).unwrap()
    }

    fn picture(&mut self, step: usize) -> Picture {
        self.ask(Draw { at: at(step), removed: true, ..Draw::default() })
    }
}

fn at(step: usize) -> At {
    At { step, ..At::default() }
}

fn card<'a>(picture: &'a Picture, title: &str) -> &'a Card {
    picture.nodes.iter().find(|card| card.title == title).unwrap()
}

#[test]
fn the_guilty_rule_is_named_with_both_answers_and_its_bindings() {
    let (mut driver, run) = Driver::new(relu());
    assert_eq!((run.last, run.evaluation.first_change, run.evaluation.first_rounding), (2, Some(2), None));
    let Frame { firing, value, was, .. } = driver.ask(GetFrame { at: at(2) });
    let Firing { rule, bindings } = firing.unwrap();
    assert_eq!(
        (rule.name.as_str(), was.unwrap().concat(), value.unwrap().concat()),
        ("skip-monotonic", "1".into(), "2".into())
    );
    let bound: Vec<_> = bindings.iter().map(|each| (each.name.as_str(), each.value.as_deref())).collect();
    assert_eq!(bound, [("x", Some("[1, -1, -5, 2]")), ("axis", Some("0"))]);
}

#[test]
fn the_picture_and_the_diff_mark_what_the_step_did() {
    let (mut driver, _) = Driver::new(relu());
    let picture = driver.picture(2);
    let changes = ["x", "tf.Relu", "tf.ArgMin", "return"].map(|title| card(&picture, title).change);
    assert_eq!(changes, [Change::Matched, Change::Removed, Change::Rewritten, Change::None]);
    assert_eq!(card(&picture, "tf.ArgMin").cells, [[Cell { text: "2".into(), was: Some("1".into()) }]]);
    let before = driver.ask(GetDiff { at: at(2), with_weights: false }).before.unwrap();
    let marked: String = before.changed_lines.iter().map(|&(from, to)| &before.text[from..to]).collect();
    assert!(marked.contains("tf.Relu") && !marked.contains("return"), "{marked}");
}

#[test]
fn a_reduction_opens_on_the_inputs_of_its_step() {
    let (mut driver, _) = Driver::new(relu());
    let site = card(&driver.picture(0), "tf.ArgMin").site.unwrap();
    let tensors = [0, 2]
        .map(|step| driver.ask(GetReduction { at: at(step), site, calls: Vec::new() }).inputs.swap_remove(0).data);
    assert_eq!(tensors, ["[1, 0, 0, 2]", "[1, -1, -5, 2]"].map(|text| Data::Text(text.into())));
}

#[test]
fn a_faulty_field_is_reported_and_the_last_run_stays() {
    let (mut driver, run) = Driver::new(relu());
    let faulty = [
        request("argmin(relu(x)", &[], OPTIMISER),
        request(RELU, &[("x", "[1, ")], OPTIMISER),
        request(RELU, &[], "(tf.Relu x) x"),
    ];
    for (field, request) in faulty.into_iter().enumerate() {
        let opened = driver.ask(request);
        let problems = [&opened.program.problems, &opened.inputs[0].problems, &opened.sets[0].problems];
        assert_eq!(problems.map(|problems| !problems.is_empty()), [0, 1, 2].map(|each| each == field));
        assert_eq!(opened.run.as_ref(), Some(&run));
    }
}

#[test]
fn rules_can_be_switched_off_and_fired_in_any_order() {
    let key = RuleKey { set: "mine".into(), name: "drop-identity".into(), nth: 0 };
    let (mut driver, run) = Driver::new(Open { off: vec![key], ..relu() });
    let misses = driver.ask(WhyNot { at: at(0), site: None, rule: "skip-monotonic".into(), is_by_hand: false }).misses;
    assert_eq!((run.last, misses[0].matches), (1, true));

    let (mut driver, _) = Driver::new(relu());
    let last = driver.ask(ListChoices { at: at(0) }).choices.pop().unwrap().0;
    let (_, run) = Driver::new(Open { by_hand: Some(ByHand { after: 0, picks: vec![last] }), ..relu() });
    assert_eq!((run.last, run.evaluation.first_change), (1, Some(1)));
}

#[test]
fn why_not_marks_the_part_of_the_rule_that_failed() {
    let (mut driver, _) = Driver::new(request("argmin(abs(x), axis=0)", &[("x", "[1]")], OPTIMISER));
    let miss =
        driver.ask(WhyNot { at: at(0), site: None, rule: String::new(), is_by_hand: false }).misses.swap_remove(0);
    let (from, to) = miss.failed.unwrap();
    assert!(miss.reason.contains("tf.Abs") && miss.rule.text[from..to].contains("tf.Relu"), "{miss:?}");
}

#[test]
fn the_steps_filter_by_rule_and_by_value() {
    let (mut driver, _) = Driver::new(relu());
    let mut passing = |filter: &str, changes_only| {
        let steps = driver.ask(ListSteps { at: at(0), filter: filter.to_owned(), changes_only });
        steps.rows.iter().map(|row| row.step).collect::<Vec<_>>()
    };
    assert_eq!([passing("DROP", false), passing("2", false), passing("", true)], [[1], [2], [2]]);
}

#[test]
fn a_change_that_a_later_step_undoes_is_found_in_a_run_too_long_to_evaluate_at_once() {
    let chain = |input: &str| format!("{}{input}{}", "identity(".repeat(10), ")".repeat(10));
    let program = chain(&format!("-(-{})", chain("x")));
    let x = format!("[{}-1]", "1,".repeat(120_000));
    let (mut driver, run) = Driver::new(request(&program, &[("x", &x)], "(tf.Identity x) => x\n(tf.Neg x) => x"));
    let mut evaluation = run.evaluation;
    assert!(evaluation.through < 11 && evaluation.first_change.is_none(), "{evaluation:?}");
    let rows = driver.ask(ListSteps { at: at(0), filter: String::new(), changes_only: false }).rows;
    assert_eq!((rows[12].effect, &rows[12].value), (Effect::Unknown, &None));
    assert_eq!(driver.ask(GetFrame { at: at(12) }).effect, Effect::Changed);
    while evaluation.through < run.last {
        evaluation = driver.ask(Evaluate { session: at(0).session, serial: 0, through: evaluation.through });
    }
    assert_eq!(evaluation, Evaluation { through: 22, first_change: Some(11), first_rounding: None });
}

#[test]
fn a_large_number_elsewhere_does_not_make_a_change_rounding() {
    let program = "where([True, True, False], tanh(x), -1e9)";
    let (_, run) = Driver::new(request(program, &[("x", "[1., 2., 3.]")], "(tf.Tanh x) => (tf.Neg x)"));
    assert_eq!((run.evaluation.first_change, run.evaluation.first_rounding), (Some(1), None));
}

#[test]
fn roundings_that_add_up_change_the_answer() {
    let program = format!("{}x.astype(bfloat16){}", "identity(".repeat(100), ")".repeat(100));
    let rule = "(tf.Identity x) => (tf.Mul x scalar(x, 1.0078125))";
    let (mut driver, run) = Driver::new(request(&program, &[("x", "1.0")], rule));
    assert_eq!((run.evaluation.first_rounding, run.evaluation.first_change), (Some(1), Some(4)));
    let frame = driver.ask(GetFrame { at: at(4) });
    assert_eq!((frame.drift_since, frame.was), (Some(0), Some(vec!["1".to_owned()])));
}

#[test]
fn a_program_that_keeps_growing_is_evaluated_at_few_steps() {
    let (_, run) = Driver::new(request("-x", &[("x", "1")], "(tf.Neg x) => (tf.Neg (tf.Neg x))"));
    let evaluated = run.evaluation.through;
    assert!(run.last > 10_000 && evaluated < 2000, "{evaluated} of {}", run.last);
    assert_eq!((run.is_settled, run.evaluation.first_change), (false, Some(1)));
}

#[test]
fn cards_never_overlap_and_an_open_body_lies_inside_its_card() {
    let (mut driver, _) = Driver::new(request(JAX_ARGMAX, &[("arg0", "random(1)")], ""));
    let folded = driver.picture(0);
    let open = [(card(&folded, "stablehlo.reduce").key.clone(), true)].into();
    let picture = driver.ask(Draw { at: at(0), open, ..Draw::default() });
    assert!(picture.nodes.len() > folded.nodes.len() + 9);
    for (at, outer) in picture.nodes.iter().enumerate() {
        for other in &picture.nodes[at + 1..] {
            let (a, b) = (outer.rect, other.rect);
            let is_inside =
                a.x <= b.x && a.y <= b.y && b.x + b.width <= a.x + a.width && b.y + b.height <= a.y + a.height;
            let is_apart = a.x + a.width < b.x || b.x + b.width < a.x || a.y + a.height < b.y || b.y + b.height < a.y;
            assert!(
                if other.key.starts_with(&format!("{}/", outer.key)) { is_inside } else { is_apart },
                "{outer:?} {other:?}"
            );
        }
    }
}

#[test]
fn a_large_graph_is_drawn_around_the_node_that_was_found() {
    let program = format!("exp(x{})", " + x * x".repeat(100));
    let (mut driver, _) = Driver::new(request(&program, &[], ""));
    let found = driver.ask(Draw { search: "TF.EXP".into(), ..Draw::default() }).found;
    let picture = driver.ask(Draw { focus: Some(found[0]), ..Draw::default() });
    assert!(picture.nodes.len() < 30 && card(&picture, "tf.Exp").site == Some(found[0]));
}

#[test]
fn a_model_opens_folded_and_unfolds_where_a_rule_fires() {
    let block = |x: String| format!("tanh(exp({x} * 3) + 1)");
    let program = (0..6).fold(format!("-(-{})", (0..6).fold("x".to_owned(), |x, _| block(x))), |x, _| block(x));
    let (mut driver, _) = Driver::new(request(&program, &[("x", "[1, 2]")], "(tf.Neg (tf.Neg x)) => x"));
    let start = driver.picture(0);
    let sizes = Vec::from_iter(start.nodes.iter().filter(|card| card.is_open == Some(false)).map(|card| &*card.name));
    assert_eq!(sizes, ["6 × 4 layers", "6 × 4 layers"]);
    assert!(start.nodes.len() <= 6 && start.bounds.height < 400.0, "{start:#?}");
    let fired = driver.picture(1);
    assert_eq!((card(&fired, "tf.Neg").change, fired.omitted), (Change::Removed, 0));
    assert!(fired.nodes.len() < 30 && fired.nodes.iter().all(|card| card.title != "tf.Const"));
}

#[test]
fn a_model_that_the_entry_function_only_calls_is_folded_too() {
    let ops = String::from_iter((1..=40).map(|at| format!("%{at} = stablehlo.tanh %{} : tensor<2xf32>\n", at - 1)));
    let program = format!(
        "func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {{
            %y = func.call @inner(%x) : (tensor<2xf32>) -> tensor<2xf32>\nreturn %y : tensor<2xf32> }}
        func.func private @inner(%0: tensor<2xf32>) -> tensor<2xf32> {{\n{ops}return %40 : tensor<2xf32> }}"
    );
    let picture = Driver::new(request(&program, &[], "")).0.picture(0);
    assert_eq!(card(&picture, "func.call").is_open, Some(true));
    assert!(picture.nodes.len() < 15 && picture.nodes.iter().any(|card| card.name.ends_with("layers")));
}

#[test]
fn a_step_or_a_node_that_does_not_exist_is_no_panic() {
    let (mut driver, _) = Driver::new(relu());
    for site in [Site::Node(u32::MAX), Site::Block(0), Site::Block(u32::MAX)] {
        assert!(Inspect { at: at(usize::MAX), site }.answer(&mut driver.0).is_err());
        driver.ask(WhyNot { at: at(usize::MAX), site: Some(site), rule: "relu".into(), is_by_hand: false });
        assert_eq!(driver.ask(Draw { focus: Some(site), ..Draw::default() }).nodes.len(), 6);
    }
}

#[test]
fn a_function_called_twice_shows_each_calls_own_values() {
    let program = r#"func.func @main(%x: tensor<2xi32>) -> tensor<2xi32> {
        %once = call @totals(%x) : (tensor<2xi32>) -> tensor<2xi32>
        %twice = call @totals(%once) : (tensor<2xi32>) -> tensor<2xi32>
        return %twice : tensor<2xi32>
    }
    func.func private @totals(%a: tensor<2xi32>) -> tensor<2xi32> {
        %axis = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
        %sums = "tf.Cumsum"(%a, %axis) : (tensor<2xi32>, tensor<i32>) -> tensor<2xi32>
        return %sums : tensor<2xi32>
    }"#;
    let (mut driver, _) = Driver::new(request(program, &[("x", "[1, 2]")], ""));
    let mut cards: Vec<Card> = driver.picture(0).nodes.into_iter().filter(|card| card.title == "tf.Cumsum").collect();
    cards.sort_by_key(|card| card.calls.clone());
    let cells = |card: &Card| card.cells.iter().flatten().map(|cell| cell.text.clone()).collect::<Vec<_>>().join(" ");
    assert_eq!(cards.iter().map(cells).collect::<Vec<_>>(), ["1 3", "1 4"]);
    let site = cards[0].site.unwrap();
    let mut stepped =
        |card: &Card| driver.ask(GetReduction { at: at(0), site, calls: card.calls.clone() }).inputs.remove(0).data;
    assert_eq!([&cards[0], &cards[1]].map(&mut stepped), ["[1, 2]", "[1, 3]"].map(|text| Data::Text(text.to_owned())));
    let facts = driver.ask(Inspect { at: at(0), site }).facts;
    assert!(facts.contains(&("Value".to_owned(), "In %once: [1, 3]\nIn %twice: [1, 4]".to_owned())), "{facts:?}");
}

#[test]
fn an_input_says_what_was_skipped_and_keeps_the_digits_that_it_needs() {
    let inputs = [("x", "name,score\nStudent 1,85\nStudent 2,90"), ("y", "[1700000001, 1700000002]")];
    let opened = request("x + y", &inputs, "").answer(&mut Engine::new()).unwrap();
    assert_eq!(opened.inputs[0].notes[0], "Skipped the header “name,score”.");
    assert!(opened.inputs.iter().all(|input| input.understood.as_ref().unwrap().contains("float64")));
}

#[test]
fn a_view_names_a_weight_and_a_copy_holds_it() {
    let weights = Vec::from_iter(0..200);
    let program = format!("identity(x) + {weights:?}");
    let (mut driver, _) = Driver::new(request(&program, &[("x", "1")], "(tf.Identity x) => x"));
    let shown = driver.ask(GetDiff { at: at(1), with_weights: false });
    for text in [shown.before.unwrap().text, shown.after.text] {
        assert!(text.contains("dense_resource<weight_0> : tensor<200xf64>") && text.len() < 600, "{text}");
    }
    let text = driver.ask(GetDiff { at: at(1), with_weights: true }).after.text;
    let x = serde_json::json!({"dtype": "float32", "shape": [], "data": [1]});
    let reply = Engine::new().call(serde_json::json!({"call": "run", "program": {"text": text}, "inputs": [x]}));
    assert_eq!(reply["outputs"][0]["data"][199], 200.0, "{reply}");
}
