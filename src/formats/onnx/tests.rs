//! Reading models that are put together here. What they compute is held to ONNX Runtime by the conformance cases.

use super::schema::{DIM, ENTRY, FUNCTION, GRAPH, MODEL, NODE, OPSET, SHAPE, TENSOR, TENSOR_TYPE, TYPE, VALUE};
use crate::program::{Content, ReadOptions, align_weights, files_beside, print, read_file, room_to_align};
use crate::protobuf::{Draft, schema};
use stepfold_exec::eval;
use stepfold_ir::{Graph, NodeId, axis_names};
use stepfold_tensor::{SharedBytes, Tensor};

type Part = Draft<'static>;

fn node(op: &str, inputs: &[&str], output: &str) -> Part {
    let (domain, op) = op.split_once('.').unwrap_or(("", op));
    let node = inputs.iter().fold(Draft::new(&NODE), |node, input| node.string("input", input));
    node.string("output", output).string("name", &format!("/{op}")).string("op_type", op).string("domain", domain)
}

/// A float32 vector whose size is called `n`.
fn vector(name: &str) -> Part {
    let shape = Draft::new(&SHAPE).message("dim", Draft::new(&DIM).string("dim_param", "n"));
    let tensor = Draft::new(&TENSOR_TYPE).int("elem_type", 1).message("shape", shape);
    Draft::new(&VALUE).string("name", name).message("type", Draft::new(&TYPE).message("tensor_type", tensor))
}

fn counting(len: usize) -> Tensor {
    Tensor::from_vec(&[len], Vec::from_iter((0..len).map(|at| at as f32))).unwrap()
}

fn weight(name: &str, len: usize) -> Part {
    Draft::new(&TENSOR).int("dims", len as i64).int("data_type", 1).string("name", name)
}

/// From `x` to `y`.
fn model(opset: i64, graph: Part) -> Part {
    let import = |domain, version| Draft::new(&OPSET).string("domain", domain).int("version", version);
    let graph = graph.message("input", vector("x")).message("output", vector("y"));
    let model = Draft::new(&MODEL).int("ir_version", 8).message("graph", graph);
    model.messages("opset_import", [import("", opset), import("local", 1)])
}

fn graph_of(nodes: impl IntoIterator<Item = Part>) -> Part {
    Draft::new(&GRAPH).messages("node", nodes)
}

fn read(content: &Content) -> Result<Graph, String> {
    read_file(content, &ReadOptions::default(), &[]).map_err(|faults| faults[0].to_string())
}

fn read_draft(model: Part) -> Result<Graph, String> {
    read(&model.finish()[..].into())
}

fn weights(graph: &Graph) -> Vec<&Tensor> {
    (0..graph.node_count() as u32).filter_map(|id| graph[NodeId(id)].attrs.get("value")?.as_tensor()).collect()
}

fn shares(file: &SharedBytes, weight: &Tensor) -> bool {
    file.as_ptr_range().contains(&weight.as_bytes().unwrap().as_ptr())
}

#[test]
fn weights_at_any_offset_are_slices_of_the_file() {
    const LEN: usize = 1025;
    let names = ["a", "bb", "ccc", "dddd", "eeeee"];
    let bytes = || counting(LEN).to_le_bytes().into();
    let onnx = graph_of([node("Sum", &names, "y")]);
    let onnx = onnx.messages("initializer", names.map(|name| weight(name, LEN).bytes("raw_data", bytes())));
    let constant = |name| {
        let shape = Draft::new(&schema::SHAPE).message("dim", Draft::new(&schema::DIM).int("size", LEN as i64));
        let tensor = Draft::new(&schema::TENSOR).int("dtype", 1).message("tensor_shape", shape);
        let value = Draft::new(&schema::ATTR_VALUE).message("tensor", tensor.bytes("tensor_content", bytes()));
        let attr = Draft::new(&schema::ATTR_ENTRY).string("key", "value").message("value", value);
        Draft::new(&schema::NODE).string("name", name).string("op", "Const").message("attr", attr)
    };
    let sum = Draft::new(&schema::NODE).string("name", "y").string("op", "AddN");
    let sum = names.iter().fold(sum, |sum, name| sum.string("input", name));
    let graphdef = Draft::new(&schema::GRAPH).messages("node", names.map(constant)).message("node", sum);
    for draft in [model(13, onnx), graphdef] {
        let mut file = draft.finish();
        let size = file.len();
        align_weights(&mut file);
        assert!(file.len() <= size + room_to_align(size));
        let file = SharedBytes::new(file);
        let graph = read(&file.clone().into()).unwrap();
        assert_eq!(weights(&graph), [&counting(LEN); 5]);
        assert!(weights(&graph).into_iter().all(|weight| shares(&file, weight)));
    }
}

fn with_weights_in(location: &str) -> Vec<u8> {
    let entry = |(key, value)| Draft::new(&ENTRY).string("key", key).string("value", value);
    let place = [("location", location), ("offset", "8")].map(entry);
    let outside = weight("w", 2).messages("external_data", place).int("data_location", 1);
    model(13, graph_of([node("Add", &["x", "w"], "y")]).message("initializer", outside)).finish()
}

#[test]
fn weights_beside_the_model_are_asked_for_by_name() {
    let file = with_weights_in("./parts/w.bin");
    assert_eq!(files_beside(&file), ["parts/w.bin"]);
    let mut content = Content::from(&file[..]);
    assert!(read(&content).unwrap_err().contains("keeps its weights in parts/w.bin. Give that file"));

    content.beside = vec![("w.bin".to_owned(), SharedBytes::new(counting(3).to_le_bytes()))];
    assert!(read(&content).unwrap_err().starts_with("In w: It ends at byte 16 of parts/w.bin, which has only 12."));

    content.beside[0].1 = SharedBytes::new(counting(4).to_le_bytes());
    let graph = read(&content).unwrap();
    assert_eq!(eval::run(&graph, &[counting(2)]).unwrap()[0].to_string(), "[2, 4]");
    assert!(shares(&content.beside[0].1, weights(&graph)[0]));
}

#[test]
fn no_path_leaves_the_models_folder() {
    for location in ["../w.bin", "parts/../../w.bin", "/w.bin", r"..\w.bin", r"C:\w.bin", r"\\host\w.bin", ""] {
        let file = with_weights_in(location);
        assert!(files_beside(&file).is_empty());
        assert!(read(&file[..].into()).unwrap_err().contains("not inside its own folder"), "{location}");
    }
}

#[test]
fn a_named_axis_has_one_size_and_keeps_its_name_when_saved() {
    let graph = read_draft(model(13, graph_of([node("Add", &["x", "b"], "y")]).message("input", vector("b")))).unwrap();
    let graph = read(&super::write(&graph).unwrap()[..].into()).unwrap();
    assert_eq!(axis_names(&graph, eval::parameters(&graph)[0]), [Some("n".into())]);
    let fault = eval::run(&graph, &[counting(1), counting(3)]).unwrap_err().remove(0).message;
    assert_eq!(fault, "The axis n has the size 1 in b, but 3 in x. It needs one size.");
}

#[test]
fn nodes_may_come_in_any_order_but_not_in_a_ring() {
    let graph = read_draft(model(13, graph_of([node("Neg", &["t"], "y"), node("Exp", &["x"], "t")]))).unwrap();
    assert_eq!(eval::run(&graph, &[counting(1)]).unwrap()[0].to_string(), "[-1]");
    let ring = read_draft(model(13, graph_of([node("Neg", &["t"], "y"), node("Exp", &["y"], "t")])));
    assert_eq!(ring.unwrap_err(), "In /Exp: No input, initializer or earlier node gives y.");
}

#[test]
fn an_old_opset_is_refused_where_its_op_has_changed() {
    assert!(read_draft(model(9, graph_of([node("Relu", &["x"], "y")]))).is_ok());
    let fault = read_draft(model(9, graph_of([node("Clip", &["x"], "y")]))).unwrap_err();
    assert!(fault.contains("opset 9") && fault.contains("Clip") && fault.contains("convert_version"), "{fault}");
}

#[test]
fn a_function_that_calls_itself_is_refused() {
    let function = Draft::new(&FUNCTION).string("name", "F").string("domain", "local").string("input", "a");
    let function = function.string("output", "b").message("node", node("local.F", &["a"], "b"));
    let model = model(13, graph_of([node("local.F", &["x"], "y")])).message("functions", function);
    assert!(read_draft(model).unwrap_err().contains("calls itself"));
}

#[test]
fn a_file_that_is_cut_anywhere_is_refused() {
    let file = model(13, graph_of([node("Relu", &["x"], "y")])).finish();
    // The last field imports a domain that the model does not use.
    let needed = file.len() - 11;
    assert!(read(&file[..needed].into()).is_ok());
    assert!((3..needed).all(|len| read(&file[..len].into()).is_err()));
}

#[test]
fn a_listing_names_large_weights_and_states_only_what_matters() {
    const LEN: usize = 1 << 21;
    let bytes = Vec::from_iter((0..=255).cycle().take(1020)).repeat(4 * LEN / 1020 + 1)[..4 * LEN].to_vec();
    let nodes = [
        node("Neg", &["x"], "t"),
        node("Add", &["t", "fc.bias"], "/fc/Add_output_0"),
        node("Softmax", &["/fc/Add_output_0"], "y"),
    ];
    let graph = graph_of(nodes).message("initializer", weight("fc.bias", LEN).bytes("raw_data", bytes.into()));
    let mut graph = read_draft(model(13, graph)).unwrap();
    let text = print(&graph).text;
    assert!(text.contains("%fc.bias = \"onnx.Constant\"() {value = dense_resource<weight_0>"), "{text:.999}");
    assert!(text.find("%t = ").unwrap() < text.find("%fc.bias = ").unwrap(), "{text:.999}");
    assert!(text.contains("%y = \"onnx.Softmax\"(%fc_Add_output_0) : "), "{text:.999}");

    let softmax = NodeId(graph.node_count() as u32 - 1);
    let mut older = graph[softmax].clone();
    older.attrs.set("opset", stepfold_ops::Attr::Int(11));
    graph.replace(softmax, older);
    assert!(print(&graph).text.contains("(%fc_Add_output_0) {opset = 11} : "));
}
