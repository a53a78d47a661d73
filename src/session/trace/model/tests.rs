use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use stepfold_data::write;
use stepfold_protocol::Source;
use stepfold_protocol::trace::{
    Attachment, Feed, FindLayer, GetFrame, GetImage, GetOverview, GetStatistics, GivenInput, Lighting, OpenTrace,
    OpenedTrace, Reach, Scaling,
};
use stepfold_tensor::{DType, Scalar, Tensor};

use crate::trace::{feed, program};
use crate::{Engine, Handler};

fn file(name: &str, bytes: &[u8]) -> Source {
    Source { name: Some(name.to_owned()), base64: Some(STANDARD.encode(bytes)), ..Source::default() }
}

fn example() -> OpenTrace {
    let program = file("tiny.onnx", include_bytes!("../../../../static/examples/trace/tiny-with-nan.onnx"));
    OpenTrace { program, ..OpenTrace::default() }
}

fn opened(request: OpenTrace) -> (Engine, OpenedTrace) {
    let mut engine = Engine::new();
    let opened = request.answer(&mut engine).unwrap();
    assert_eq!(opened.problems, []);
    (engine, opened)
}

/// Red on the left half, and blue on the right.
fn flag(width: usize, height: usize) -> Attachment {
    let value =
        |at: usize| Scalar::Float(if at % 3 == if at / 3 % width < width / 2 { 0 } else { 2 } { 255.0 } else { 0.0 });
    let pixels = Tensor::from_fn(DType::Float32, &[1, height, width, 3], value).unwrap();
    Attachment { file: file("flag.png", &write::npy(&pixels)), input: None }
}

#[test]
fn a_model_has_layers_in_place_of_lines_and_is_never_printed() {
    let (mut engine, opened) = opened(example());
    assert_eq!((opened.text.as_deref(), &*opened.library, opened.steps), (Some(""), "ONNX", 17));
    let nan = opened.first_nan.unwrap();
    assert_eq!(nan.headline, "The first NaN is norm[0, 2, 0, 0], in blocks.1/norm/BatchNormalization.");

    let overview = GetOverview { step: nan.causes[0].step, ..GetOverview::default() }.answer(&mut engine).unwrap();
    let names: Vec<&str> = overview.rows.iter().map(|row| &*row.name).collect();
    let block = ["blocks.0 … 2", "", "conv", "norm", "act", "Add", "then 1 more like it"];
    assert_eq!(names, [&["image", "stem", "conv", "act"][..], &block, &["head", "pool", "Flatten", "fc"]].concat());
    assert_eq!(
        Vec::from_iter(overview.rows[5].blocks.iter().map(|it| (it.is_shown, it.has_nan))),
        [(false, false), (true, true), (false, true)]
    );
    assert_eq!((overview.rows[7].is_current, overview.rows[7].nans), (true, 24 * 24));
    assert_eq!(
        Vec::from_iter(overview.edges.iter().filter(|edge| edge.lane > 0).map(|edge| (edge.from, edge.to))),
        [(5, 9)]
    );

    let mut search =
        |words: &str| GetOverview { search: words.to_owned(), ..GetOverview::default() }.answer(&mut engine).unwrap();
    assert_eq!(search("NaN").rows[0].name, "blocks.1/norm/BatchNormalization");
    assert_eq!(
        ["tanh", "blocks.2.conv", "running_var", "conv nan"].map(|words| search(words).matches),
        [3, 1, 3, 1].map(Some)
    );
}

#[test]
fn a_cell_lights_the_pixels_that_it_reads() {
    let (mut engine, _) =
        opened(OpenTrace { feed: Feed { files: vec![flag(64, 48)], ..Feed::default() }, ..example() });
    let layer = FindLayer { name: "/blocks.0/conv/Conv_output_0".to_owned(), ..FindLayer::default() }
        .answer(&mut engine)
        .unwrap();
    let statistics = GetStatistics { step: layer.step, ..GetStatistics::default() }.answer(&mut engine).unwrap();
    let result = &statistics.values[0];
    assert_eq!(
        (result.histogram.iter().sum::<usize>(), &result.largest[0].value),
        (4 * 24 * 24, &result.range.as_ref().unwrap().1)
    );

    let lighting = Some(Lighting { key: layer.key.unwrap(), index: 10 * 24 + 10, reach: Reach::Sources });
    let frame = GetFrame { step: layer.step, lighting, ..GetFrame::default() }.answer(&mut engine).unwrap();
    assert_eq!(frame.line, None);
    assert!(frame.explanation.unwrap().summary.starts_with("It comes from 75 cells of image."));
    let image = GetImage { lighting, ..GetImage::default() }.answer(&mut engine).unwrap().image.unwrap();
    let light = STANDARD.decode(image.light).unwrap();
    let lit: Vec<usize> = (0..light.len()).filter(|&pixel| light[pixel] > 0).collect();
    assert_eq!(lit, Vec::from_iter((8..13).flat_map(|row| (8..13).map(move |column| row * 24 + column))));
    assert!(image.caption.contains("gradient") && lit.iter().any(|&pixel| light[pixel] < 128), "{}", image.caption);
}

#[test]
fn an_image_is_cropped_laid_out_and_scaled_as_its_input_wants() {
    let fitted = |ty: &str, scaling| {
        let text = format!("func.func @main(%x: tensor<{ty}>) -> tensor<{ty}> {{\n return %x : tensor<{ty}>\n}}");
        let feed = Feed { files: vec![flag(80, 40)], scaling, ..Feed::default() };
        let request = OpenTrace { program: Source::text(text), feed, ..OpenTrace::default() };
        program::load(&Engine::new(), &request).unwrap().1.values[0].clone().unwrap()
    };
    let cells = |x: Tensor, at: [usize; 3]| at.map(|at| (x.get(at).as_f64() * 100.0).round() / 100.0);
    assert_eq!(cells(fitted("1x3x8x8xf32", None), [0, 7, 2 * 64 + 7]), [2.25, -2.12, 2.64]);
    assert_eq!(cells(fitted("1x8x8x3xf32", Some(Scaling::MinusOneToOne)), [0, 1, 7 * 3 + 2]), [1.0, -1.0, 1.0]);
    assert_eq!(cells(fitted("1x8x8x3xi8", None), [0, 1, 7 * 3]), [127.0, -128.0, -128.0]);
    assert_eq!(cells(fitted("1x1x8x8xf32", None), [0, 7, 63]), [0.3, 0.11, 0.11]);
}

const LOOKUP: &str = r#"func.func @main(%ids: tensor<?x?xi64>, %mask: tensor<?x9xi64>) -> (tensor<?x?x2xf32>, tensor<?x9xi64>) {
  %table = "tf.Const"() {value = dense<1.0> : tensor<7x2xf32>} : () -> tensor<7x2xf32>
  %axis = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %narrow = "tf.Cast"(%ids) : (tensor<?x?xi64>) -> tensor<?x?xi32>
  %rows = "tf.GatherV2"(%table, %narrow, %axis) : (tensor<7x2xf32>, tensor<?x?xi32>, tensor<i32>) -> tensor<?x?x2xf32>
  return %rows, %mask : tensor<?x?x2xf32>, tensor<?x9xi64>
}"#;

#[test]
fn a_sample_keeps_to_its_table_and_to_the_sizes_that_are_given() {
    let mask = Attachment {
        file: file("mask.npy", &write::npy(&Tensor::from_vec(&[2, 9], vec![1_i32; 18]).unwrap())),
        input: None,
    };
    let sizes = [("ids, axis 1".to_owned(), 50), ("batch".to_owned(), 4)].into();
    let mut request =
        OpenTrace { program: Source::text(LOOKUP), feed: Feed { sizes, ..Feed::default() }, ..OpenTrace::default() };
    let engine = Engine::new();
    let graph = program::load(&engine, &request).unwrap().0.graph;
    let filled =
        |request: &OpenTrace| Vec::from_iter(feed::fill(&engine, request, &graph, true).values.into_iter().flatten());
    let [ids, ones] = &filled(&request)[..] else { panic!() };
    assert_eq!((ids.shape(), ids.ints().iter().min(), ids.ints().iter().max()), (&[4, 50][..], Some(&0), Some(&6)));
    assert_eq!(ones.ints(), [1; 36]);

    request.feed.files.push(mask);
    assert_eq!(Vec::from_iter(filled(&request).iter().map(|x| (x.dtype(), x.shape()[0]))), [(DType::Int64, 2); 2]);
    request.feed.files.clear();
    request.inputs.push(GivenInput {
        name: "ids".to_owned(),
        source: Source::text("[1, 2, 3]"),
        ..GivenInput::default()
    });
    assert_eq!(Vec::from_iter(filled(&request).iter().map(|x| x.shape().to_vec())), [[1, 3], [1, 9]]);
}

#[test]
fn a_nan_that_no_op_makes_is_found_where_it_comes_in() {
    let mut pixels = vec![0.5_f32; 3 * 24 * 24];
    pixels[24 + 2] = f32::NAN;
    let input = file("x.npy", &write::npy(&Tensor::from_vec(&[3, 24, 24], pixels).unwrap()));
    let feed = Feed { files: vec![Attachment { file: input, input: None }], ..Feed::default() };
    let nan = opened(OpenTrace { feed, ..example() }).1.first_nan.unwrap();
    assert_eq!(nan.causes[0].sentence, "image[0, 0, 1, 2] is NaN before any op works on it: the NaN is in the input.");
}

#[test]
fn a_link_says_which_file_to_drop() {
    let program = Source { name: Some("mine.onnx".to_owned()), ..Source::default() };
    let refusal = OpenTrace { program, ..OpenTrace::default() }.answer(&mut Engine::new()).unwrap_err();
    assert!(refusal.errors[0].message.starts_with("Drop mine.onnx here"));
}

#[test]
fn a_value_that_is_no_layer_is_found_at_the_layer_that_reads_it() {
    let text = "func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
      %table = stablehlo.constant dense<[1.0, 2.0]> : tensor<2xf32>
      %turned = stablehlo.negate %table : tensor<2xf32>
      %sum = stablehlo.add %x, %turned : tensor<2xf32>
      %y = stablehlo.tanh %sum : tensor<2xf32>
      return %y : tensor<2xf32>
    }";
    let (mut engine, _) = opened(OpenTrace { program: Source::text(text), ..OpenTrace::default() });
    let mut find =
        |name: &str| FindLayer { name: name.to_owned(), ..FindLayer::default() }.answer(&mut engine).unwrap();
    let [table, turned, sum] = ["table", "turned", "sum"].map(&mut find);
    assert_eq!([table.step, turned.step], [sum.step; 2]);
    let scene = GetFrame { step: sum.step, ..GetFrame::default() }.answer(&mut engine).unwrap().scene;
    assert_eq!(turned.key, Some(scene.operands[1].key));
}

#[test]
fn a_layer_is_told_with_its_operands_names() {
    let (mut engine, opened) = opened(example());
    let scene = GetFrame { step: opened.steps, ..GetFrame::default() }.answer(&mut engine).unwrap().scene;
    assert!(scene.operands.iter().all(|operand| scene.sentence.contains(&operand.name)), "{}", scene.sentence);
}
