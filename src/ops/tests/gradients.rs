use super::Case;
use super::variation::Dice;
use crate::grad::Tape;
use crate::{Attr, Grad, Gradient};
use stepfold_tensor::{Complex, DType, Scalar, Tensor, TensorType};

/// The example in float64, with distinct elements inside the op's domain.
fn smooth(mut case: Case, dice: &mut Dice) -> Case {
    let dtype = if case.op.dtypes.contains(DType::Float64) { DType::Float64 } else { DType::Complex128 };
    let (low, high) = if matches!(case.op.name, "Acosh" | "Zeta") { (1.5, 3.0) } else { (0.1, 0.9) };
    for at in (0..case.inputs.len()).filter(|&at| case.is_shared(at)).collect::<Vec<_>>() {
        let x = &case.inputs[at];
        let mut element = |index| match (case.op.name, at) {
            ("Polygamma", 0) => x.get(index),
            ("ClipByValue", 1 | 2) => Scalar::Float(0.3 * at as f64),
            // The gradient of this loss is exact only for labels that add up to 1.
            ("SoftmaxCrossEntropyWithLogits", 1) => x.get(index),
            _ => Scalar::Complex(Complex::new(dice.between(low, high), dice.between(low, high))),
        };
        case.inputs[at] = Tensor::from_fn(dtype, x.shape(), &mut element).unwrap();
    }
    case.attrs.set("DstT", Attr::DType(DType::Float64));
    case
}

/// The real inner product of `weights` with the change from `before` to `after`.
fn weighted_change(before: &Tensor, after: &Tensor, weights: &Tensor) -> f64 {
    let changes = before.iter().zip(after.iter()).map(|(old, new)| new.as_complex() - old.as_complex());
    changes.zip(weights.iter()).map(|(change, weight)| (change * weight.as_complex().conj()).re).sum()
}

/// What the op's rule gives for an input when it is told only `known` of each float tensor.
fn by_rule(case: &Case, weights: &Tensor, input: usize, known: fn(&Tensor) -> TensorType) -> Option<Tensor> {
    let results = case.op.run(&case.inputs, &case.attrs).unwrap();
    let (tape, given) = (Tape::default(), [&case.inputs[..], &results, std::slice::from_ref(weights)].concat());
    let operand = |x: &Tensor| if x.dtype().is_inexact() { known(x).into() } else { x.into() };
    let mut inputs: Vec<_> = given.iter().enumerate().map(|(number, x)| tape.given(number, operand(x))).collect();
    let mut cotangents = vec![inputs.pop()];
    cotangents.resize(results.len(), None);
    let outputs = inputs.split_off(case.inputs.len());
    let attrs = case.op.bind(&case.inputs, &case.attrs, Default::default()).unwrap().attrs;
    let gradient = Grad { op: case.op, attrs, inputs, outputs, cotangents, wrt: 0 }.gradient(input)?;
    Some(tape.run(gradient.slot, &given).unwrap_or_else(|error| panic!("{case:?}: {error}")))
}

fn check_against_differences(case: &Case, dice: &mut Dice) {
    const NUDGE: f64 = 1e-6;
    let result = case.op.run(&case.inputs, &case.attrs).unwrap().remove(0);
    let weight = |_| Scalar::Complex(Complex::new(dice.between(-2.0, 2.0), dice.between(-2.0, 2.0)));
    let weights = Tensor::from_fn(result.dtype(), result.shape(), weight).unwrap();
    for (input, x) in case.inputs.iter().enumerate() {
        let Some(gradient) = by_rule(case, &weights, input, Tensor::ty) else { continue };
        assert_eq!(gradient.ty(), x.ty(), "{case:?}");
        let unknown_sizes = |x: &Tensor| TensorType::ranked(x.dtype(), vec![None; x.rank()]);
        assert_eq!(by_rule(case, &weights, input, unknown_sizes).as_ref(), Some(&gradient), "{case:?}");
        let unknown_rank = |x: &Tensor| TensorType::unranked(x.dtype());
        assert_eq!(by_rule(case, &weights, input, unknown_rank).as_ref(), Some(&gradient), "{case:?}");
        for index in 0..x.len() {
            let nudged = |by: f64| {
                let element = |at| Scalar::Complex(x.get(at).as_complex() + if at == index { by } else { 0.0 });
                let mut nudged = case.clone();
                nudged.inputs[input] = Tensor::from_fn(x.dtype(), x.shape(), element).unwrap();
                case.op.run(&nudged.inputs, &case.attrs).unwrap().remove(0)
            };
            let (measured, claimed) = (
                weighted_change(&nudged(-NUDGE), &nudged(NUDGE), &weights) / (2.0 * NUDGE),
                gradient.get(index).as_f64(),
            );
            assert!(
                (measured - claimed).abs() < 1e-5 * (1.0 + claimed.abs()),
                "{case:?}, input {input}: {measured} {claimed}"
            );
        }
    }
}

#[test]
fn every_rule_agrees_with_finite_differences_whatever_is_known_of_the_shapes() {
    let mut dice = Dice::new(4);
    for op in crate::all().filter(|op| matches!(op.grad, Gradient::Rule(_) | Gradient::Only(..))) {
        check_against_differences(&smooth(Case::example(op), &mut dice), &mut dice);
    }
}

#[test]
fn the_rules_of_products_hold_in_their_harder_forms() {
    let mut dice = Dice::new(5);
    let shaped = |name, shapes: [&[usize]; 2], attrs: &[(&str, &str)]| {
        let inputs = shapes.map(|sizes| Tensor::from_fn(DType::Float64, sizes, |_| Scalar::Int(0)).unwrap()).to_vec();
        Case { inputs, ..Case::typed(name, DType::Float64, &[], attrs) }
    };
    let strided = [("strides", "[1, 2, 1, 1]"), ("padding", "SAME"), ("dilations", "[1, 1, 2, 1]")];
    for case in [
        shaped("MatMul", [&[3, 2], &[4, 3]], &[("transpose_a", "true"), ("transpose_b", "true")]),
        shaped("BatchMatMulV2", [&[2, 1, 3, 2], &[2, 3, 1]], &[("adj_x", "true")]),
        shaped("Einsum", [&[2, 3, 2], &[2, 2]], &[("equation", "...ij,jk->...k")]),
        shaped("Einsum", [&[2, 3, 2], &[3, 2]], &[("equation", "iji,jk->ik")]),
        shaped("Einsum", [&[2, 3, 2, 2], &[3, 3]], &[("equation", "i...ii,jj->...")]),
        shaped("Einsum", [&[2, 1, 3], &[3, 2, 2]], &[("equation", "i...j,j...->...i")]),
        shaped("Conv2D", [&[1, 3, 4, 4], &[2, 2, 2, 2]], &strided),
        shaped("DepthwiseConv2dNative", [&[2, 3, 3, 2], &[2, 2, 2, 2]], &strided),
    ] {
        check_against_differences(&smooth(case, &mut dice), &mut dice);
    }
}
