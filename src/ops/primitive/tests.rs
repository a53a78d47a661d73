//! Every primitive is held to its own steps, to its sources and to finite differences, on seeded cases.

use std::rc::Rc;

use super::functions::*;
use super::*;
use stepfold_base::random::Random;
use stepfold_tensor::Scalar;

const KINDS: [ReduceKind; 7] = {
    use ReduceKind::*;
    [Sum, Prod, Max, Min, Mean, Norm, ArgMax]
};

fn floats(random: &mut Random, sizes: &[usize]) -> Tensor {
    Tensor::from_fn(DType::Float64, sizes, |_| Scalar::Float(random.unit() * 4.0 - 2.0)).unwrap()
}

fn integers(random: &mut Random, sizes: &[usize], least: i128, count: usize) -> Tensor {
    Tensor::from_fn(DType::Int32, sizes, |_| Scalar::Int(least + random.below(count) as i128)).unwrap()
}

fn sizes(random: &mut Random, rank: usize) -> Vec<usize> {
    (0..rank).map(|_| random.pick(&[1, 1, 2, 2, 2, 3, 3, 3, 3, 4, 4, 0])).collect()
}

fn shuffled(random: &mut Random, rank: usize) -> Vec<usize> {
    let mut axes: Vec<usize> = (0..rank).collect();
    random.shuffle(&mut axes);
    axes
}

fn slide(random: &mut Random) -> Slide {
    let mut pick = |options: &[i64]| random.pick(options);
    Slide {
        window: pick(&[1, 2, 3]) as usize,
        stride: pick(&[1, 1, 2]),
        before: pick(&[0, 1, 2, -1]),
        after: pick(&[0, 1, -1]),
        dilation: pick(&[1, 1, 2]),
        input_dilation: pick(&[1, 1, 2]),
    }
}

fn layout(random: &mut Random, own: &[usize]) -> Layout {
    let mut layout = Layout::contiguous(own).select(&shuffled(random, own.len()));
    let size = layout.shape[0];
    match random.below(5) {
        0 if size > 0 => layout.slice(0, size - 1, -1, size),
        1 => layout.slice(0, 0, 2, size.div_ceil(2)),
        2 => Layout::broadcast(own, &[&[2], own].concat()),
        3 if size > 1 => {
            layout.shape[0] -= 1;
            layout.shape.push(2);
            layout.strides.push(layout.strides[0]);
            layout
        }
        _ => layout,
    }
}

/// A primitive with operands that it may or may not accept.
fn case(random: &mut Random) -> (Primitive, Vec<Tensor>) {
    let rank = 1 + random.below(3);
    let (own, axis, kind) = (sizes(random, rank), random.below(rank), random.pick(&KINDS));
    let (x, [first, second]) = (floats(random, &own), [0; 2].map(|_| random.below(2) == 0));
    let thinned =
        |random: &mut Random| own[random.below(rank)..].iter().map(|&size| random.pick(&[size, 1])).collect::<Vec<_>>();
    match random.below(12) {
        0 => {
            let (a, b) = (thinned(random), thinned(random));
            let condition = integers(random, &a, 0, 2).cast(DType::Bool).unwrap();
            (Primitive::map(&SELECT), vec![condition, x, floats(random, &b)])
        }
        1 => {
            let other = thinned(random);
            (Primitive::map(random.pick(&[&ADD, &SUB, &MUL, &MAXIMUM, &MINIMUM])), vec![x, floats(random, &other)])
        }
        2 => (Primitive::reduce(kind, &shuffled(random, rank)[..random.below(rank + 1)], first), vec![x]),
        3 => (Primitive::Scan(Scan { kind, axis, exclusive: first && kind.is_arithmetic(), reverse: second }), vec![x]),
        4 => {
            let all = sizes(random, 4);
            let labels = |_| (0..random.below(4)).map(|_| random.below(4)).collect::<Vec<_>>();
            let labels: Vec<Vec<usize>> = (0..1 + usize::from(first)).map(labels).collect();
            let operand = |labels: &Vec<usize>| {
                let own: Vec<usize> =
                    labels.iter().map(|&label| random.pick(&[all[label], all[label], all[label], 1])).collect();
                floats(random, &own)
            };
            let operands = labels.iter().map(operand).collect();
            (Primitive::Contract(Contract::new(labels, rank - 1)), operands)
        }
        5 => {
            let (slides, groups): (Vec<Slide>, _) = ((1..rank).map(|_| slide(random)).collect(), 1 + random.below(2));
            let [input, filter, output] = [0; 3].map(|_| shuffled(random, rank + 1));
            let (taken, given) = (1 + random.below(2), 1 + random.below(2));
            let mut operand = |axes: &[usize], listed: Vec<usize>| {
                let mut own = listed.clone();
                axes.iter().zip(listed).for_each(|(&axis, size)| own[axis] = size);
                floats(random, &own)
            };
            let image = operand(&input, [&[own[0].min(2), taken * groups], &own[1..]].concat());
            let weights = operand(
                &filter,
                [given * groups, taken].into_iter().chain(slides.iter().map(|slide| slide.window)).collect(),
            );
            let forward = Convolution { input, filter, output, slides, groups, sought: Sought::Output };
            let made = |sought| Primitive::Convolution(Rc::new(Convolution { sought, ..forward.clone() }));
            let dy = floats(random, &made(Sought::Output).type_on(&[image.clone(), weights.clone()]).unwrap().1);
            match (first, second) {
                (true, true) => (made(Sought::Input(image.shape().to_vec())), vec![weights, dy]),
                (true, false) => (made(Sought::Filter(weights.shape().to_vec())), vec![image, dy]),
                _ => (made(Sought::Output), vec![image, weights]),
            }
        }
        6 => {
            let kind = random.pick(&[ReduceKind::Sum, ReduceKind::Max, ReduceKind::Mean, ReduceKind::ArgMax]);
            (Primitive::Pool(Pool { kind, slides: (0..rank).map(|_| slide(random)).collect() }), vec![x])
        }
        7 | 8 => {
            let bounds = random.pick(&[Bounds::FromEnd, Bounds::Clamp, Bounds::Skip]);
            let picks = sizes(random, rank - 1);
            let (indexing, indices) = match random.below(4) {
                0 => (Indexing::view(Layout::contiguous(&own).slice(axis, 0, 2, own[axis] / 2)), vec![]),
                1 => (Indexing::along_axis(&own, axis, &own, bounds), vec![integers(random, &own, -1, 3)]),
                2 if rank > 1 => {
                    let indexing = Indexing::advanced(&own, &[(0, &[2, 1]), (rank - 1, &[3])], 0, bounds).unwrap();
                    (indexing, vec![integers(random, &[2, 1], -1, 3), integers(random, &[3], 0, 2)])
                }
                _ => (Indexing::take(&own, axis, &picks, bounds), vec![integers(random, &picks, -1, 4)]),
            };
            let updates = floats(random, if second { indexing.shape() } else { &[] });
            match first {
                true => (Primitive::gather(indexing), [vec![x], indices].concat()),
                false => {
                    let combine = Some(kind).filter(|_| KINDS[..5].contains(&kind));
                    (Primitive::scatter(indexing, combine), [vec![x, updates], indices].concat())
                }
            }
        }
        9 => (Primitive::View(layout(random, &own)), vec![x]),
        10 if first => (Primitive::Sort(Sort { axis, descending: second }), vec![x]),
        10 => {
            let mut other = own.to_vec();
            other[axis] = random.below(3);
            (Primitive::Join(Join { axis }), vec![x.clone(), floats(random, &other), floats(random, &own)])
        }
        _ if first => {
            let widths = (0..rank).map(|_| slide(random).widths()).collect();
            (Primitive::Pad(Pad { widths, border: Border::Constant }), vec![x, floats(random, &[])])
        }
        _ => {
            let widths = (0..rank).map(|_| Widths { between: 0, ..slide(random).widths() }).collect();
            let border = random.pick(&[Border::Reflect, Border::Symmetric, Border::Edge, Border::Wrap]);
            (Primitive::Pad(Pad { widths, border }), vec![x])
        }
    }
}

fn for_each_case(seed: u64, mut check: impl FnMut(&mut Random, &Primitive, &[Tensor], &Tensor)) {
    let (mut random, mut checked) = (Random::new(seed), 0);
    for _ in 0..1500 {
        let (primitive, operands) = case(&mut random);
        if let Ok(result) = primitive.run(&operands, Conventions::default()) {
            check(&mut random, &primitive, &operands, &result);
            checked += 1;
        }
    }
    assert!(checked > 1200, "{checked}");
}

#[test]
fn the_steps_write_the_result() {
    for_each_case(1, |_, primitive, operands, result| {
        let mut steps = primitive.plan(operands, Conventions::default(), &Names::default()).unwrap();
        assert_eq!(steps.run().unwrap(), std::slice::from_ref(result), "{primitive:?}");
        assert!(!steps.step(0).sentence.is_empty());
        for index in (0..result.len()).take(12) {
            let cell = crate::Cell::output(0, index);
            let step = steps.step(steps.written_at(cell));
            assert!(
                step.writes.iter().any(|&(own, value)| own == cell && value.identical(result.get(index))),
                "{primitive:?}"
            );
        }
    });
}

#[test]
fn regions_are_the_unions_of_sources() {
    for_each_case(2, |random, primitive, operands, result| {
        let sources: Vec<Vec<Source>> = (0..result.len()).map(|cell| primitive.sources(operands, cell)).collect();
        for (at, x) in operands.iter().enumerate() {
            let [results, cells] =
                [result.len(), x.len()].map(|len| Vec::from_iter((0..len).map(|_| random.below(5) == 0)));
            let (mut read, mut affected) = (vec![false; x.len()], vec![false; result.len()]);
            for (cell, sources) in sources.iter().enumerate() {
                for source in sources.iter().filter(|source| source.operand == at) {
                    read[source.index] |= results[cell];
                    affected[cell] |= cells[source.index];
                }
            }
            assert_eq!(primitive.reads(operands, at, &results), read, "{primitive:?} on {operands:?}");
            assert_eq!(primitive.affects(operands, at, &cells), affected, "{primitive:?} on {operands:?}");
        }
    });
}

fn nudged(operands: &[Tensor], at: usize, by: impl Fn(usize) -> Scalar) -> Vec<Tensor> {
    let (mut changed, x) = (operands.to_vec(), &operands[at]);
    changed[at] = Tensor::from_fn(x.dtype(), x.shape(), |cell| crate::math::add(x.get(cell), by(cell))).unwrap();
    changed
}

#[test]
fn a_cell_that_is_no_source_changes_nothing() {
    for_each_case(3, |random, primitive, operands, result| {
        let at = random.below(operands.len());
        if result.is_empty() || !operands[at].dtype().is_float() {
            return;
        }
        let cell = random.below(result.len());
        let sources = primitive.sources(operands, cell);
        let changed = nudged(operands, at, |index| {
            Scalar::Float(if sources.contains(&Source::data(at, index)) { 0.0 } else { 9.0 })
        });
        let again = primitive.run(&changed, Conventions::default()).unwrap();
        assert!(again.get(cell).identical(result.get(cell)), "{primitive:?} on {operands:?}");
    });
}

/// Compares each operand's gradient with the change that a small step in a random direction makes.
fn check_gradient(random: &mut Random, primitive: &Primitive, operands: &[Tensor], result: &Tensor) {
    const STEP: f64 = 1e-6;
    let mut like = |x: &Tensor| {
        let element = |_| Scalar::Complex(stepfold_tensor::Complex::new(random.unit() - 0.5, random.unit() - 0.5));
        Tensor::from_fn(x.dtype(), x.shape(), element).unwrap()
    };
    let dot = |a: &Tensor, b: &Tensor| {
        let products = a.iter().zip(b.iter()).filter(|(a, _)| a.is_finite());
        products.map(|(a, b)| (a.as_complex() * b.as_complex().conj()).re).sum::<f64>()
    };
    for at in (0..operands.len()).filter(|&at| operands[at].dtype().is_inexact() && result.dtype().is_inexact()) {
        let (dy, direction) = (like(result), like(&operands[at]));
        let mut eager = Eager { values: [operands, &[result.clone(), dy.clone()]].concat(), ..Eager::default() };
        let ids: Vec<ValueId> = (0..eager.values.len()).map(ValueId).collect();
        let (inputs, rest) = ids.split_at(operands.len());
        let gradient = primitive.gradient(&mut eager, inputs, rest[0], rest[1], at);
        let gradient = &eager.values[gradient.unwrap_or_else(|error| panic!("{primitive:?}: {error}")).unwrap().0];
        assert_eq!(gradient.ty(), operands[at].ty(), "{primitive:?}");
        assert!(gradient.iter().all(Scalar::is_finite), "{primitive:?} on {operands:?}");
        let [ahead, behind] = [STEP, -STEP].map(|step| {
            let moved = nudged(operands, at, |cell| crate::math::mul(direction.get(cell), Scalar::Float(step)));
            dot(&primitive.run(&moved, Conventions::default()).unwrap(), &dy)
        });
        let (measured, claimed) = ((ahead - behind) / (2.0 * STEP), dot(gradient, &direction));
        assert!(
            (measured - claimed).abs() < 1e-5 * (1.0 + claimed.abs()),
            "{primitive:?} by {at} on {operands:?}: {measured} and {claimed}"
        );
    }
}

#[test]
fn gradients_agree_with_finite_differences() {
    for_each_case(4, check_gradient);
}

#[test]
fn so_do_the_derivatives_of_functions() {
    #[rustfmt::skip]
    let analytic = [
        &COPY, &NEG, &SQUARE, &RECIPROCAL, &ABS, &SIGN, &CONJ, &REAL, &IMAG, &ANGLE, &SQRT, &RSQRT, &EXP, &EXPM1, &LOG, &LOG1P, &SIN,
        &COS, &TAN, &ASIN, &ACOS, &ATAN, &SINH, &COSH, &TANH, &ASINH, &ATANH, &SIGMOID, &DIV, &MUL, &POW,
    ];
    #[rustfmt::skip]
    let real = [
        &ERF, &ERFC, &ERFINV, &NDTRI, &LGAMMA, &DIGAMMA, &RELU, &RELU6, &LEAKY_RELU, &ELU, &SELU, &SOFTPLUS, &SOFTSIGN, &FLOOR,
        &ATAN2, &REM, &FLOOR_MOD, &CLIP, &COMPLEX,
    ];
    let mut random = Random::new(5);
    let complex = analytic.iter().map(|&function| (function, DType::Complex128));
    for (function, dtype) in analytic.iter().chain(&real).map(|&function| (function, DType::Float64)).chain(complex) {
        let count = ["{x}", "{y}", "{z}"].iter().filter(|slot| function.formula.text.contains(**slot)).count();
        let mut element = |_| Scalar::Complex(stepfold_tensor::Complex::new(0.1 + 0.8 * random.unit(), random.unit()));
        let operands: Vec<Tensor> = (0..count).map(|_| Tensor::from_fn(dtype, &[8], &mut element).unwrap()).collect();
        let primitive = Primitive::map(function);
        check_gradient(&mut random, &primitive, &operands, &primitive.run(&operands, Conventions::default()).unwrap());
    }
}

#[test]
fn sentences_use_the_callers_names() {
    let x = Tensor::from_vec(&[2, 2], vec![1f32, 2.0, 3.0, 4.0]).unwrap();
    let names =
        Names { op: "@".to_owned(), operands: vec!["q".to_owned(), "k".to_owned()], result: "scores".to_owned() };
    let mut steps =
        Primitive::Contract(Contract::matmul(2, 2)).plan(&[x.clone(), x], Conventions::default(), &names).unwrap();
    assert!(steps.step(0).sentence.starts_with("Each result cell pairs a row of q with a column of k,"));
    assert_eq!(steps.step(2).sentence, "q[0, 1] × k[1, 0] is 6, so the sum becomes 7. That completes scores[0, 0].");
}

#[test]
fn a_long_product_is_summed_first_to_last() {
    let a = Tensor::from_vec(&[100], (0..100).map(|at| if at == 0 { 16_777_216f32 } else { 1.0 }).collect()).unwrap();
    let ones = Tensor::from_vec(&[100], vec![1f32; 100]).unwrap();
    let product = Primitive::Contract(Contract::matmul(1, 1)).run(&[a, ones], Conventions::default()).unwrap();
    assert_eq!(product.show(0), "16777216");
}

#[test]
fn sorting_is_stable_and_puts_nan_last() {
    let x = [Tensor::from_vec(&[5], vec![f32::NAN, 0.0, 2.0, -0.0, -1.0]).unwrap()];
    let order =
        |descending| Primitive::Sort(Sort { axis: 0, descending }).run(&x, Conventions::default()).unwrap().ints();
    assert_eq!([order(false), order(true)], [[4, 1, 3, 2, 0], [0, 2, 1, 3, 4]]);
}
