use serde_json::Value;
use stepfold_protocol::Agreement;
use stepfold_protocol::layers::{GetLayer, LayerCell, Precision, SavePart};
use stepfold_protocol::trace::{Attachment, Feed};

use super::*;

/// The two models of a recorded case.
fn recorded(id: &str) -> [Source; 2] {
    let line = include_str!("../../../tests/conformance/onnx.jsonl").lines().find(|line| line.contains(id)).unwrap();
    let case: Value = serde_json::from_str(line).unwrap();
    ["before", "after"].map(|side| serde_json::from_value(case["request"][side].clone()).unwrap())
}

fn with(file: Source) -> Against {
    Against { file: Some(file), ..Against::default() }
}

/// The reply, and the worst cell of the layer that it lands on.
fn open(engine: &mut Engine, program: Source, against: Against, files: Vec<Source>) -> (OpenedLayers, LayerCell) {
    let feed =
        Feed { files: files.into_iter().map(|file| Attachment { file, input: None }).collect(), ..Feed::default() };
    let model = OpenTrace { program, feed, ..OpenTrace::default() };
    let opened = OpenLayers { session: String::new(), model, against }.answer(engine).unwrap();
    let detail = GetLayer { layer: opened.landing.unwrap(), ..GetLayer::default() }.answer(engine).unwrap();
    (opened, detail.cell.unwrap())
}

fn saved(engine: &mut Engine, layer: usize) -> Vec<Source> {
    let saved = SavePart { layer, to: "part".to_owned(), ..SavePart::default() }.answer(engine).unwrap();
    let source = |(at, name)| Source { name: Some(name), ..Source::blob(format!("part/{at}")) };
    saved.files.into_iter().enumerate().map(source).collect()
}

#[test]
fn a_saved_part_reopens_on_the_same_cell() {
    for (id, name, differing) in [
        ("pair/cnn-pad-in-pool", "/4/AveragePool_output_0", 1),
        ("pair/mlp-transposed-weight", "/2/Gemm_output_0", 1),
        // The op has two results: every state, and the last.
        ("pair/gru-reset-gate", "/gru/GRU_1_output_0", 2),
    ] {
        let engine = &mut Engine::new();
        let [first, second] = recorded(id);
        let (opened, cell) = open(engine, first, with(second), Vec::new());
        assert_eq!(opened.headline, format!("{name} is the first layer that differs by more than rounding."));
        assert_eq!(opened.layers.iter().filter(|layer| layer.differs).count(), differing, "{id}");
        let [first, second, inputs, _] = saved(engine, opened.landing.unwrap()).try_into().unwrap();
        let (reopened, same) = open(engine, first, with(second), vec![inputs]);
        assert_eq!((reopened.layers.len(), reopened.verdict, same), (1, Agreement::Value, cell));
    }
}

#[test]
fn a_part_in_two_layouts_keeps_an_input_for_each() {
    let program = |ty: &str, body: &str| {
        Source::text(format!(
            "func.func @main(%x: tensor<2x3xf32>) -> tensor<{ty}xf32> {{
                %0 = stablehlo.sine %x : tensor<2x3xf32>\n{body} : tensor<{ty}xf32>\nreturn %y : tensor<{ty}xf32> }}"
        ))
    };
    let turned = "%1 = stablehlo.transpose %0, dims = [1, 0] : (tensor<2x3xf32>) -> tensor<3x2xf32>
        %2 = stablehlo.exponential %1 : tensor<3x2xf32>\n%y = stablehlo.sqrt %2";
    let plain = "%2 = stablehlo.exponential %0 : tensor<2x3xf32>\n%y = stablehlo.cbrt %2";
    let engine = &mut Engine::new();
    let (opened, cell) = open(engine, program("2x3", plain), with(program("3x2", turned)), Vec::new());
    assert_eq!(opened.layers[opened.landing.unwrap()].ops, ["cbrt", "sqrt"]);
    assert_eq!(cell.index_in_first, cell.position[1] * 3 + cell.position[0]);
    let [first, second, inputs, _] = saved(engine, opened.landing.unwrap()).try_into().unwrap();
    assert_eq!(open(engine, first, with(second), vec![inputs]).1, cell);
}

#[test]
fn a_run_in_int8_names_a_product_and_its_part_shows_the_same() {
    let engine = &mut Engine::new();
    let against = Against { run_in: Some(Precision::Int8), per_channel: true, ..Against::default() };
    let (opened, cell) = open(engine, recorded("pair/cnn-epsilon")[0].clone(), against.clone(), Vec::new());
    for layer in &opened.layers {
        assert_eq!(layer.made > 0.0, ["Conv", "Gemm"].contains(&&*layer.ops[1]), "{layer:?}");
        assert!(layer.made < 0.05, "{layer:?}");
    }
    let [part, inputs, _] = saved(engine, opened.landing.unwrap()).try_into().unwrap();
    assert_eq!(open(engine, part, against, vec![inputs]).1, cell);
}

#[test]
fn an_optimised_model_is_paired_through_its_fusions() {
    let [first, second] = recorded("pair/cnn-honest-basic");
    let (opened, _) = open(&mut Engine::new(), first, with(second), Vec::new());
    assert_eq!((opened.verdict, opened.first_difference), (Agreement::Rounding, None));
    assert_eq!(opened.layers[0].ops, ["Conv → BatchNormalization", "Conv"]);
}

#[test]
fn a_model_that_already_gives_nan_is_said_to() {
    let engine = &mut Engine::new();
    engine.put_blob("model", include_bytes!("../../../static/examples/trace/tiny-with-nan.onnx").to_vec());
    let against = Against { run_in: Some(Precision::Float16), ..Against::default() };
    let (opened, _) = open(engine, Source::blob("model"), against, Vec::new());
    assert!(opened.findings[0].starts_with("The model already gives NaN"), "{:?}", opened.findings);
}
