use base64::Engine as _;

use crate::program::{Content, ReadOptions, print, read, read_file};
use stepfold_base::random::Random;
use stepfold_exec::eval;
use stepfold_ir::{Graph, NodeId};
use stepfold_tensor::{Scalar, SharedBytes, Tensor};

/// The name and the file of each recorded case.
fn files(cases: &str) -> Vec<(String, Vec<u8>)> {
    let file = |line: &str| {
        let case: serde_json::Value = serde_json::from_str(line).unwrap();
        let bytes =
            base64::engine::general_purpose::STANDARD.decode(case["request"]["program"]["base64"].as_str().unwrap());
        (case["id"].as_str().unwrap().to_owned(), bytes.unwrap())
    };
    cases.lines().map(file).collect()
}

fn models() -> Vec<(String, Vec<u8>)> {
    files(include_str!("../../../tests/conformance/tflite.jsonl"))
}

fn single_ops() -> Vec<(String, Vec<u8>)> {
    files(include_str!("../../../tests/conformance/tflite-ops.jsonl"))
}

fn model(name: &str) -> Vec<u8> {
    models().into_iter().find(|model| model.0 == name).unwrap().1
}

fn graph(file: &[u8]) -> Graph {
    read(file, &ReadOptions::default()).unwrap()
}

/// The results on made-up inputs. `None` if those would be large.
fn outcome(graph: &Graph) -> Option<Result<Vec<Tensor>, String>> {
    let is_small = |ty: &stepfold_tensor::TensorType| {
        ty.dims
            .iter()
            .flatten()
            .flatten()
            .try_fold(1usize, |len, &size| len.checked_mul(size))
            .is_some_and(|len| len < 5000)
    };
    (0..graph.node_count() as u32).filter_map(|id| graph[NodeId(id)].ty.as_tensor()).all(is_small).then_some(())?;
    let input = |id: NodeId| {
        let ty = graph[id].ty.as_tensor()?;
        let sizes = Vec::from_iter(ty.dims.iter().flatten().map(|size| size.unwrap_or(1)));
        Tensor::from_fn(ty.dtype, &sizes, |at| Scalar::Int((1 + at * 7 % 5) as i128)).ok()
    };
    let inputs: Vec<Tensor> = eval::inputs(graph).into_iter().map(input).collect::<Option<_>>()?;
    Some(eval::run(graph, &inputs).map_err(|faults| faults[0].message.clone()))
}

#[test]
fn a_model_prints_as_mlir_that_gives_the_same_results() {
    for (name, file) in models() {
        let graph = graph(&file);
        let again = self::graph(print(&graph).text.as_bytes());
        let results = outcome(&graph).unwrap();
        assert!(results.is_ok(), "{name}: {results:?}");
        assert_eq!(outcome(&again).unwrap(), results, "{name}");
    }
}

#[test]
fn values_keep_their_names() {
    let file = model("int8/mlp");
    let graph = graph(&file);
    let named = |id: NodeId| graph[id].name.as_deref().unwrap();
    let output = graph[graph.functions[0].blocks[0]].controls[0];
    assert_eq!([named(eval::inputs(&graph)[0]), named(output)], ["input", "output_0"]);
    let inner = graph[output].args[0];
    assert!(named(inner).starts_with(graph[inner].scope.as_deref().unwrap()) && named(inner).contains("/dense"));
    let fetch = [named(inner), named(output), graph[output].op_name.as_deref().unwrap()].map(str::to_owned).to_vec();
    let fetched = outcome(&read(&file, &ReadOptions { fetch, ..ReadOptions::default() }).unwrap()).unwrap().unwrap();
    assert!(fetched[0] != fetched[1] && fetched[1] == fetched[2]);
}

#[test]
fn weights_are_slices_of_the_file() {
    let file = SharedBytes::new(model("dynamic_range/wide_mlp"));
    let graph = read_file(&Content::from(file.clone()), &ReadOptions::default(), &[]).unwrap();
    let constants = (0..graph.node_count() as u32).filter_map(|id| graph[NodeId(id)].attrs.get("value")?.as_tensor());
    let shared = constants.filter(|x| file.as_ptr_range().contains(&x.as_bytes().unwrap().as_ptr()));
    assert_eq!(shared.map(Tensor::len).sum::<usize>(), 32 * 32 + 32 + 32 * 4 + 4);
}

#[test]
fn an_op_that_stepfold_lacks_is_refused_by_name() {
    use super::flatbuffer::Table;
    let mut file = single_ops().into_iter().find(|case| case.0.starts_with("SOFTMAX/float32")).unwrap().1;
    let code = |file: &[u8]| {
        super::operators::op_name(Table::root(file)?.tables(super::schema::model::OPERATOR_CODES)?.get(0, "")?)
    };
    // 25 is SOFTMAX, and 27 is SVDF.
    let is_code = |&at: &usize| {
        let changed = [&file[..at], &[27], &file[at + 1..]].concat();
        file[at] == 25 && code(&changed).is_ok_and(|name| name == "tfl.svdf")
    };
    let at = (0..file.len()).find(is_code).unwrap();
    file[at] = 27;
    assert!(outcome(&graph(&file)).unwrap().unwrap_err().contains("does not know the op tfl.svdf"));
}

#[test]
fn a_damaged_file_gets_results_or_an_error() {
    let mut random = Random::new(1);
    let (mut refused, mut run) = (0, 0);
    for (_, file) in models().into_iter().chain(single_ops()) {
        assert!(read(&file[..40], &ReadOptions::default()).is_err());
        for _ in 0..8 {
            let mut damaged = file.clone();
            let at = 8 + random.below(file.len() - 8);
            let any = random.bits() as u8;
            damaged[at] = random.pick(&[0, 1, 2, 0x7f, 0x80, 0xff, any]);
            match read(&damaged, &ReadOptions::default()).ok().and_then(|graph| outcome(&graph)) {
                Some(Ok(_)) => run += 1,
                _ => refused += 1,
            }
        }
    }
    assert!(refused > 500 && run > 500, "{refused} were refused and {run} were run");
}
