use serde_json::json;
use stepfold_protocol::trace::{
    Frame, GetFrame, GivenInput, Grid, GridBody, Lighting, OpenTrace, OpenedTrace, Reach, StepInto, VariableValue,
};
use stepfold_protocol::{Source, reduce};

use crate::{Engine, Handler};

const ATTENTION: &str = "\
q = torch.tensor([[1., 0.], [0., 1.], [1., 2.]])  # (token, channel)
# token: the cat sat
scores = q @ q.T / 2 ** 0.5
scores = scores.masked_fill(torch.ones(3, 3).triu(1).bool(), float('-inf'))
weights = scores.softmax(-1)
out = weights @ q";

struct Page {
    engine: Engine,
    opened: OpenedTrace,
}

impl Page {
    fn on(code: &str) -> Page {
        let mut page = Page { engine: Engine::new(), opened: OpenedTrace::default() };
        page.open(code, &[]);
        assert_eq!(page.opened.problems, []);
        page
    }

    fn open(&mut self, code: &str, inputs: &[(&str, &str)]) {
        let given = |(name, text): &(&str, &str)| GivenInput {
            name: name.to_string(),
            source: Source::text(*text),
            ..Default::default()
        };
        let request =
            OpenTrace { program: Source::text(code), inputs: inputs.iter().map(given).collect(), ..Default::default() };
        self.opened = request.answer(&mut self.engine).unwrap();
    }

    fn frame(&mut self, request: GetFrame) -> Frame {
        request.answer(&mut self.engine).unwrap()
    }

    /// The last step of a line on the way forwards.
    fn at_line(&mut self, line: usize) -> Frame {
        let step = self.engine.call(json!({ "call": "trace_line", "line": line }))["step"].as_u64().unwrap();
        self.frame(GetFrame { step, ..Default::default() })
    }

    fn following(&mut self, line: usize, index: usize, reach: Reach) -> Frame {
        let frame = self.at_line(line);
        let lighting = Some(Lighting { key: frame.scene.results[0].key, index, reach });
        self.frame(GetFrame { step: frame.step, lighting, ..Default::default() })
    }
}

/// A grid on one line. A ghost is in brackets, and a lit or changed cell has a star.
fn drawn(grid: &Grid) -> String {
    let GridBody::Numbers { columns, slabs, .. } = &grid.body else { return format!("{} (map)", grid.name) };
    let cells: Vec<String> = (slabs.iter().flat_map(|slab| &slab.cells))
        .map(|cell| match (cell.is_ghost, cell.is_lit || cell.is_changed) {
            (true, _) => format!("({})", cell.label),
            (_, true) => format!("*{}", cell.label),
            _ => cell.label.clone(),
        })
        .collect();
    let axes = grid.axes.iter().map(|axis| {
        format!("{}{}{}", axis.name.as_deref().unwrap_or(""), axis.colour, if axis.is_folded { "!" } else { "" })
    });
    format!(
        "{} <{}> {}",
        grid.name,
        axes.collect::<Vec<_>>().join(" "),
        cells.chunks(*columns).map(|row| row.join(" ")).collect::<Vec<_>>().join(" | ")
    )
}

fn shown(frame: &Frame) -> String {
    let scene = &frame.scene;
    let mut lines = vec![scene.sentence.clone()];
    lines.extend(scene.notes.iter().cloned().chain(scene.operands.iter().chain(&scene.results).map(drawn)));
    for share in scene.gradients.iter().flat_map(|gradients| &gradients.shares) {
        lines.push(share.formula.clone());
        lines.extend(share.local.iter().chain([&share.share]).chain(share.sums.iter().flatten()).map(drawn));
    }
    lines.extend(frame.explanation.iter().flat_map(|it| it.formulas.iter().chain([&it.summary]).cloned()));
    lines.join("\n")
}

fn causes(code: &str) -> String {
    let trouble = Page::on(code).opened.first_nan.unwrap();
    let causes = trouble.causes.iter().map(|cause| format!("\n{}: {}", cause.line, cause.sentence));
    trouble.headline.clone() + &causes.collect::<String>()
}

#[test]
fn a_cell_lights_its_sources_and_gives_its_formula() {
    let mut page = Page::on(ATTENTION);
    insta::assert_snapshot!(shown(&page.following(6, 2, Reach::Sources)), @r"
    Each cell is a row of weights times a column of q, added up.
    weights <token0 token1!> 1.00 0.00 0.00 | *0.33 *0.67 *0.00 | 0.05 0.10 0.85
    q <token1! channel2> *1.00 *0.00 | *0.00 *1.00 | *1.00 2.00
    out <token0 channel2> 1.00 0.00 | *0.33 0.67 | 0.90 1.80
    out[1, 0] = weights[1, 0] × q[0, 0] + weights[1, 1] × q[1, 0] + weights[1, 2] × q[2, 0] = 0.3302 × 1 + 0.6698 × 0 + 0 × 1 = 0.3302
    It comes from 5 cells of q, 3 cells of scores and 3 cells of weights. A cell that is read is lit, even if it is multiplied by 0.
    ");
    insta::assert_snapshot!(shown(&page.following(5, 3, Reach::Sources)), @r"
    Turns scores into positive weights that add up to 1 along dim -1. A greater cell gets a greater share.
    scores <token0 token1!> 0.71 -inf -inf | *0.00 *0.71 *-inf | 0.71 1.41 3.54
    weights <token0 token1!> 1.00 0.00 0.00 | *0.33 0.67 0.00 | 0.05 0.10 0.85
    weights[1, 0] = exp[1, 0] / sum[1, 0] = 0.4931 / 1.493 = 0.3302
    sum[1, 0] = exp[1, 0] + exp[1, 1] + exp[1, 2] = 0.4931 + 1 + 0 = 1.493
    exp[1, 0] = exp(shifted[1, 0]) = exp(-0.7071) = 0.4931
    shifted[1, 0] = scores[1, 0] − maximum[1, 0] = 0 − 0.7071 = -0.7071
    maximum[1, 0] = max(scores[1, 0], scores[1, 1], scores[1, 2]) = max(0, 0.7071, -inf) = 0.7071
    It comes from 4 cells of q and 3 cells of scores.
    ");
    insta::assert_snapshot!(page.following(3, 3, Reach::Effects).explanation.unwrap().summary, @"It goes on to affect 1 cell of scores, 3 cells of weights and 2 cells of out.");
    assert_eq!(page.at_line(5).scene.results[0].axes[1].labels, ["the", "cat", "sat"]);
}

#[test]
fn broadcasting_shows_ghosts_and_a_write_shows_what_changed() {
    let mut page = Page::on("x = np.arange(6).reshape(2, 3)\ny = x - np.array([[1], [4]])\nv = x.T\nv[0] = 9");
    insta::assert_snapshot!(shown(&page.at_line(2)), @r"
    Subtracts np.array([[1], [4]]) from x, cell by cell.
    np.array([[1], [4]]) is broadcast from [2, 1] to [2, 3].
    x <0 1> 0 1 2 | 3 4 5
    np.array([[1], [4]]) <0 1> 1 (1) (1) | 4 (4) (4)
    y <0 1> -1 0 1 | -1 0 1
    ");
    let storage = page.at_line(3).scene.storage.unwrap();
    assert_eq!((storage.strides, storage.is_copy, storage.readers[1]), ([vec![3, 1], vec![1, 3]], false, Some(2)));
    let frame = page.at_line(4);
    insta::assert_snapshot!(drawn(&frame.scene.results[0]), @"v <0 1> *9 *9 | 1 4 | 2 5");
    let new: Vec<_> =
        frame.variables.iter().filter(|variable| variable.is_new).map(|variable| &variable.name).collect();
    assert_eq!(new, ["x", "v"]);
}

#[test]
fn the_first_nan_leads_back_to_its_cause() {
    insta::assert_snapshot!(causes("s = torch.ones(3, 2)\npad = torch.tensor([[0, 1], [0, 0], [1, 1]]).bool()\ns = s.masked_fill(pad, float('-inf'))\nw = s.softmax(-1)"), @r"
    The first NaN is w[2, 0], on line 4.
    4: w[2, 0] is NaN: softmax works out (-inf) − (-inf), because all of row 2 is masked.
    3: s[2, 0] is -inf: masked_fill masks it.
    ");
    insta::assert_snapshot!(causes("z = np.array([1., 1000.])\ne = np.exp(z)\np = e / e.sum()"), @r"
    The first NaN is p[1], on line 3.
    3: p[1] is NaN: inf / inf.
    2: e[1] is inf: exp(1000), which is too large for float64.
    ");
    insta::assert_snapshot!(causes("p = torch.sigmoid(torch.tensor([40.]))\nq = 1 - p\nl = q.log()\nt = q * l"), @r"
    The first NaN is t[0], on line 4.
    4: t[0] is NaN: 0 × (-inf).
    3: l[0] is -inf: log(0).
    2: q[0] is 0: 1 − 1.
    ");
}

#[test]
fn shares_of_a_gradient_add_up() {
    let code = "x = torch.tensor([[1., 2.]], requires_grad=True)\nw = torch.tensor([[3., 0.], [1., 1.]])\nh = x @ w\ny = h * x\nloss = y.sum()\nloss.backward()";
    let mut page = Page::on(code);
    let steps = page.opened.backward_from.unwrap()..=page.opened.steps;
    let frames: Vec<Frame> = steps.map(|step| page.frame(GetFrame { step, ..Default::default() })).collect();
    let frames: Vec<&Frame> = frames.iter().filter(|frame| frame.scene.gradients.is_some()).collect();
    assert_eq!(frames.iter().map(|frame| frame.line.unwrap()).collect::<Vec<_>>(), [5, 4, 3]);
    insta::assert_snapshot!(shown(frames[1]), @r"
    Back through *: the upstream gradient ∂loss/∂y times the local derivative, cell by cell, goes to h and x.
    ∂loss/∂h = ∂loss/∂y × x
    ∂y/∂h <0 1> 1 2
    ∂loss/∂h <0 1> 1 2
    ∂loss/∂x so far = ∂loss/∂y × h
    ∂y/∂x <0 1> 5 2
    ∂loss/∂x so far <0 1> 5 2
    ");
    insta::assert_snapshot!(shown(frames[2]), @r"
    Back through @: a side's gradient is the upstream gradient ∂loss/∂h, multiplied by the other side transposed.
    x is used more than once, so its shares add up to ∂loss/∂x.
    share of ∂loss/∂x = ∂loss/∂h @ wᵀ
    wᵀ <0 1> 3 1 | 0 1
    share of ∂loss/∂x <0 1> 3 3
    earlier shares <0 1> 5 2
    ∂loss/∂x <0 1> 8 5
    ");
    assert!(matches!(frames[2].variables[0].value, VariableValue::Tensor { gradient: Some(_), .. }));
}

#[test]
fn a_layer_shows_both_factors_and_its_optimiser_names_the_gradient() {
    let mut page = Page::on(
        "net = nn.Linear(2, 3, bias=False)\nx = torch.ones(4, 2)\ny = net(x)\nloss = y.sum()\nloss.backward()\n\
         torch.optim.SGD(net.parameters(), lr=0.1).step()",
    );
    let step = page.opened.backward_from.unwrap() + 1;
    let share = page.frame(GetFrame { step, ..Default::default() }).scene.gradients.unwrap().shares.remove(0);
    assert_eq!([share.upstream, share.local].map(|grid| grid.unwrap().name), ["∂loss/∂yᵀ", "x"]);
    let names: Vec<String> = page.at_line(6).scene.operands.into_iter().map(|grid| grid.name).collect();
    assert_eq!(names, ["old net.weight", "∂loss/∂net.weight"]);
}

#[test]
fn a_cell_that_is_overwritten_before_it_is_read_is_no_source() {
    let program = json!({ "text": "x = np.arange(4.)\nx[0] = x[3]\nx += 1\ny = x[:2].sum()" });
    let reply =
        Engine::new().call(json!({ "call": "sources", "program": program, "value": "y", "cell": [], "of": "x" }));
    assert_eq!(reply["outputs"][0]["data"], json!([false, true, false, true]));
}

#[test]
fn a_numpy_input_may_be_too_large_for_float32() {
    let mut page = Page::on("");
    page.open("y = np.log(x)", &[("x", "[1e100, 0.1]")]);
    assert_eq!((&*page.opened.inputs[0].dtype, page.opened.inputs[0].problems.len()), ("float64", 0));
}

#[test]
fn a_misspelt_name_is_pointed_out() {
    let page = Page::on("scores = np.ones(3)\ny = np.exp(socres)");
    assert_eq!(page.opened.inputs[0].meant.as_deref(), Some("scores"));
}

#[test]
fn code_that_does_not_start_leaves_the_last_run_on_show() {
    let mut page = Page::on("y = np.exp(x)");
    assert!(page.opened.inputs[0].sample.is_some());
    page.open("y = np.exp(x)", &[("x", "[0.1, 2]")]);
    assert_eq!((&*page.opened.inputs[0].dtype, &page.opened.inputs[0].shape[..]), ("float64", &[2][..]));
    page.open("y = np.exp(x)", &[("x", "[0.1, ")]);
    assert!(page.opened.is_stale && !page.opened.inputs[0].problems.is_empty());
    assert!(page.engine.call(json!({ "call": "trace_results" })).get("errors").is_some());
    page.open("a = np.ones((2, 3))\nb = a @ np.ones((4, 5))", &[]);
    let clash = page.opened.clash.clone().unwrap();
    assert_eq!((clash.rows, clash.column), ([vec![Some(2), Some(3), None], vec![None, Some(4), Some(5)]], Some(1)));
    assert!(!page.opened.is_stale && page.opened.problems[0].line == Some(2));
}

#[test]
fn a_hidden_answer_hides_what_lies_ahead() {
    let mut page = Page::on("x = np.zeros(2)\ny = x / x");
    let lighting = Lighting { key: page.at_line(1).scene.results[0].key, index: 0, reach: Reach::Effects };
    let pinned = [page.at_line(2).scene.results[0].key];
    let mut request =
        json!({ "call": "trace_frame", "session": "", "step": 1, "lighting": lighting, "pinned": pinned });
    assert!(page.engine.call(request.clone()).to_string().contains("\"nans\":2"));
    request["hides_answer"] = json!(true);
    let frame: Frame = serde_json::from_value(page.engine.call(request)).unwrap();
    assert_eq!((frame.variables.len(), frame.shapes.len(), frame.pinned.len()), (1, 1, 0));
}

#[test]
fn a_dump_is_followed_through_calls_to_its_line_of_python() {
    let dump = r#"func.func @main(%x: tensor<2x2xf32>) -> tensor<2xf32> {
  %0 = call @logs(%x) : (tensor<2x2xf32>) -> tensor<2x2xf32>
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %1 = stablehlo.reduce(%0 init: %zero) applies stablehlo.add across dimensions = [0] : (tensor<2x2xf32>, tensor<f32>) -> tensor<2xf32>
  return %1 : tensor<2xf32>
}
func.func private @logs(%a: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %0 = stablehlo.log %a : tensor<2x2xf32> loc(#loc1)
  return %0 : tensor<2x2xf32>
}
#loc1 = loc("model.py":12:4)"#;
    let mut page = Page::on(dump);
    page.open(dump, &[("x", "[[1, 2], [-3, 4]]")]);
    assert_eq!(page.opened.first_nan.as_ref().unwrap().headline, "The first NaN is %0[1, 0], on line 8.");
    let frame = page.at_line(8);
    assert_eq!((frame.origin.as_deref(), &frame.calls[..]), (Some("model.py, line 12"), &["logs".to_owned()][..]));
    let frame = page.following(4, 1, Reach::Sources);
    assert_eq!(drawn(&frame.scene.operands[0]), "%0 <0! 1> 0.00 *0.69 | NaN *1.39");
    assert!(frame.scene.has_cells);
}

/// Visits every step, stage and first cell of these scripts and programs, as a reader might.
#[test]
fn every_step_can_be_drawn_followed_and_stepped_into() {
    let files = [
        include_str!("../../../tests/conformance/python.jsonl"),
        include_str!("../../../tests/conformance/programs.jsonl"),
    ];
    let cases =
        files.iter().flat_map(|file| file.lines()).map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    let is_generated = |case: &serde_json::Value| {
        ["index/", "promote/"].iter().any(|group| case["id"].as_str().unwrap().starts_with(group))
    };
    let (mut page, mut played) = (Page::on(""), 0);
    for case in cases.enumerate().filter(|(at, case)| !is_generated(case) || at % 10 == 0).map(|(_, case)| case) {
        let Some(code) = case["request"]["program"]["text"].as_str() else { continue };
        page.open(code, &[]);
        for step in (0..=page.opened.steps).step_by(1 + page.opened.steps as usize / 30) {
            let plain = page.frame(GetFrame { step, ..Default::default() });
            for stage in [None].into_iter().chain((0..plain.scene.stages.len()).map(Some)) {
                let scene = page.frame(GetFrame { step, stage, ..Default::default() }).scene;
                assert!(!scene.sentence.is_empty(), "{}, step {step}", case["id"]);
                let shares = scene.gradients.iter().flat_map(|it| &it.shares).map(|share| &share.share);
                for grid in scene.results.iter().chain(shares).take(2).filter(|grid| !grid.shape.contains(&0)) {
                    let lighting = Some(Lighting { key: grid.key, index: 0, reach: Reach::Sources });
                    let explanation = page.frame(GetFrame { step, stage, lighting, ..Default::default() }).explanation;
                    assert!(explanation.is_some(), "{}, step {step}", case["id"]);
                }
                if scene.has_cells {
                    let request = StepInto { step, stage, into: "cells".into(), ..Default::default() };
                    let step = request
                        .answer(&mut page.engine)
                        .unwrap_or_else(|error| panic!("{}: {error:?}", case["id"]))
                        .steps;
                    reduce::GetFrame { session: "cells".into(), step, ..Default::default() }
                        .answer(&mut page.engine)
                        .unwrap();
                    played += 1;
                }
            }
        }
    }
    assert!(played > 1000, "{played}");
}
