use super::*;
use stepfold_base::random::Random;
use stepfold_formats::{expression, program};
use stepfold_tensor::Scalar;

fn random(seed: u64, shape: &[usize]) -> Tensor {
    let mut random = Random::new(seed);
    Tensor::from_fn(DType::Float32, shape, |_| Scalar::Float(2.0 * random.unit() - 1.0)).unwrap()
}

/// Of `x`, `v` and `w`.
fn inputs(rows: usize) -> Vec<Option<Tensor>> {
    vec![Some(random(1, &[rows, 12])), Some(random(2, &[12, 20])), Some(random(3, &[20, 20]))]
}

fn read(text: &str, inputs: &[Option<Tensor>]) -> Graph {
    let types = Vec::from_iter(inputs.iter().flatten().map(|x| Some(x.ty())));
    expression::read_over(text, &["x", "v", "w"].map(str::to_owned)[..inputs.len()], &types).unwrap()
}

fn compared(first: &str, second: &str, rows: usize) -> LayerComparison {
    let inputs = inputs(rows);
    let programs = [first, second].map(|text| read(text, &inputs));
    LayerComparison::of_pair(programs.each_ref(), [inputs.clone(), inputs], &[]).unwrap()
}

/// The ops of each layer that makes more than rounding.
fn faults(comparison: &LayerComparison) -> Vec<String> {
    let faulty = comparison.layers.iter().filter(|layer| layer.change > Change::Rounding);
    faulty.map(|layer| layer.ends.each_ref().map(|end| end.ops.join(" ")).join(" / ")).collect()
}

/// Few enough for the margins of single cells, and too many.
const ROWS: [usize; 2] = [4, 600];

#[test]
fn a_fault_is_made_in_one_layer_and_passed_on_by_the_rest() {
    for rows in ROWS {
        let comparison = compared("tanh(softmax(x @ v, 1) @ w) * 2", "tanh(softmax(x @ v * 1.01, 1) @ w) * 2", rows);
        assert_eq!(faults(&comparison).len(), 1, "{:?}", faults(&comparison));
        let last = comparison.layers.last().unwrap();
        assert_eq!((last.made, comparison.change()), (0.0, Change::Value));
        assert!(last.passed_on > 1e-4 && last.passed_on == last.total);
    }
}

#[test]
fn two_faults_are_told_apart_though_the_first_leaves_nothing_alike() {
    for rows in ROWS {
        let comparison = compared("exp(relu(sin(x @ v)) @ w / 9)", "exp(relu(cos(x @ v)) @ w / 8)", rows);
        assert_eq!(faults(&comparison), ["Sin / Cos", "RealDiv / RealDiv"]);
    }
}

#[test]
fn another_order_of_sums_or_of_axes_is_no_difference() {
    for rows in ROWS {
        let comparison = compared("tanh(x @ v / 3) @ w", "transpose(tanh(transpose(v / 3) @ transpose(x))) @ w", rows);
        assert_eq!((faults(&comparison), comparison.change()), (vec![], Change::Rounding));
        assert!(comparison.layers.iter().any(|layer| layer.ends.iter().all(|end| end.ops == ["Tanh"])));
    }
}

#[test]
fn a_mask_hides_no_fault_beside_it() {
    let masked = |scale: &str| format!("softmax(where(x > 0, x * {scale}, -1e9), 1)");
    assert_eq!(faults(&compared(&masked("2"), &masked("2.01"), 600)), ["Mul / Mul"]);
}

#[test]
fn the_worst_cell_is_found_among_many() {
    let mut inputs = inputs(600);
    inputs[0] = Some(
        Tensor::from_fn(DType::Float32, &[600, 12], |at| {
            Scalar::Float(if at == 4321 { 3.0 } else { (at % 7) as f64 / 7.0 })
        })
        .unwrap(),
    );
    let programs = ["sin(maximum(x, 0))", "sin(minimum(maximum(x, 0), 2))"].map(|text| read(text, &inputs));
    let mut comparison = LayerComparison::of_pair(programs.each_ref(), [inputs.clone(), inputs], &[]).unwrap();
    let at = comparison.first_difference().unwrap();
    comparison.kept.clear();
    let values = comparison.values(at).unwrap();
    assert_eq!(values.worst_cell(&values.alone).unwrap(), 4321);
}

#[test]
fn the_smallest_part_reopens_with_the_same_difference() {
    let comparison = compared("exp(sin(x @ v) @ w)", "exp(cos(x @ v) @ w)", 4);
    let at = comparison.first_difference().unwrap();
    let Part { programs, inputs } = comparison.part(at).unwrap();
    let texts = programs.map(|graph| program::print(&graph).text);
    assert!(texts[0].contains("Sin") && texts[1].contains("Cos") && !texts.concat().contains("MatMul"), "{texts:?}");
    let programs = texts.map(|text| program::read(text.as_bytes(), &Default::default()).unwrap());
    let inputs = inputs.map(|inputs| inputs.into_iter().map(|(_, x)| Some(x)).collect());
    let reopened = LayerComparison::of_pair(programs.each_ref(), inputs, &[]).unwrap();
    assert_eq!(reopened.layers[0].total, comparison.layers[at].made);
}

fn run_in(text: &str, inputs: Vec<Option<Tensor>>, dtype: DType, is_per_channel: bool) -> LayerComparison {
    LayerComparison::of_run_in(&read(text, &inputs), inputs, RunIn { dtype, is_per_channel }).unwrap()
}

#[test]
fn float16_overflows_and_underflows_where_bfloat16_does_not() {
    let x = || vec![Some(Tensor::from_vec(&[4], vec![300.0_f32, 1e-5, 1.0, 0.0]).unwrap())];
    let half = run_in("sqrt(x * x)", x(), DType::Float16, false);
    let worst = &half.layers[half.worst_layer().unwrap()];
    assert_eq!((&*worst.ends[1].ops[0], worst.losses.clipped, worst.losses.zeroed), ("Mul", 1, 1));
    let brain = run_in("sqrt(x * x)", x(), DType::BFloat16, false);
    assert!(brain.layers.iter().all(|layer| layer.losses.clipped + layer.losses.zeroed == 0));
}

#[test]
fn a_scale_for_each_channel_saves_the_small_ones() {
    let x = Tensor::from_vec(&[1, 2], vec![255.0_f32, 100.0]).unwrap();
    let weights = Tensor::from_vec(&[2, 2], vec![127.0_f32, 0.127, 3.0, 0.05]).unwrap();
    let outcome = |dtype, is_per_channel| {
        let comparison = run_in("x @ v", vec![Some(x.clone()), Some(weights.clone())], dtype, is_per_channel);
        (comparison.outputs[1].as_ref().unwrap()[0].to_string(), comparison.layers[0].losses.zeroed)
    };
    assert_eq!(outcome(DType::Int8, false), ("[[32685, 0]]".to_owned(), 2));
    assert_eq!(outcome(DType::Int8, true), ("[[32685, 37.385002]]".to_owned(), 0));
    assert_eq!(outcome(DType::Float8E4M3FN, false).1, 0);
}

#[test]
fn an_input_is_turned_to_the_second_models_layout() {
    let programs = ["1x3x2x4xf32", "1x2x4x3xf16"].map(|ty| {
        let text = format!("func.func @main(%x: tensor<{ty}>) -> tensor<{ty}> {{ return %x : tensor<{ty}> }}");
        program::read(text.as_bytes(), &Default::default()).unwrap()
    });
    let x = random(1, &[1, 3, 2, 4]);
    let expected = x.transpose(&[0, 2, 3, 1]).cast(DType::Float16).unwrap();
    assert_eq!(adapted_inputs(programs.each_ref(), &[Some(x)]).unwrap(), [Some(expected)]);
}
