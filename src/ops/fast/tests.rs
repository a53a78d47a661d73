//! Each typed kernel against the plain one, bit for bit, on views and on values of every sort.

use std::rc::Rc;

use stepfold_base::random::Random;
use stepfold_tensor::DType::*;
use stepfold_tensor::{DType, Layout, Scalar, Tensor};

use crate::fold::Order;
use crate::primitive::functions::*;
use crate::primitive::*;
use crate::{Args, Attrs, Computation, Conventions, NanInArgMax, NanInMax, Tie};

const TYPED: [DType; 12] =
    [Float32, Float64, Float16, BFloat16, Int32, Int64, Bool, Int8, Int16, UInt8, UInt16, UInt32];
const SPECIALS: [f64; 10] = [0.0, -0.0, 1.0, -1.0, 1e-40, 65520.0, -1e38, f64::NAN, f64::INFINITY, f64::NEG_INFINITY];

fn dtype(random: &mut Random) -> DType {
    let choices = random.pick(&[1, 6, 6, 12]);
    TYPED[random.below(choices)]
}

/// Values whose sums round, or with specials among them, or a few specials that tie, or any bits at all.
fn values(random: &mut Random, dtype: DType, sizes: &[usize]) -> Tensor {
    let few = [0; 2].map(|_| random.pick(&SPECIALS));
    let style = random.below(7);
    let element = |_| match style {
        0 => Scalar::Float(random.pick(&few)),
        1 => Scalar::from_bits(random.bits().into(), dtype),
        2 if random.one_in(40) => Scalar::Float(random.pick(&SPECIALS)),
        3 => Scalar::Float(0.9 + random.unit() / 5.0),
        _ => Scalar::Float(18.0 * random.unit() - 9.0),
    };
    Tensor::from_fn(dtype, sizes, element).unwrap()
}

/// Stored in order, or transposed, reversed, sliced or broadcast.
fn tensor(random: &mut Random, dtype: DType, sizes: &[usize]) -> Tensor {
    if sizes.is_empty() || random.one_in(2) {
        return values(random, dtype, sizes);
    }
    let axis = random.below(sizes.len());
    let mut stored = sizes.to_vec();
    match random.below(4) {
        0 => {
            stored[axis] = 1;
            values(random, dtype, &stored).broadcast(sizes).unwrap()
        }
        1 => {
            stored[axis] = 2 * sizes[axis];
            let (start, step) = random.pick(&[(1, 1), (1, 2), (sizes[axis], -1)]);
            let layout = Layout::contiguous(&stored).slice(axis, start, step, sizes[axis]);
            values(random, dtype, &stored).view(&layout).unwrap()
        }
        _ => {
            let mut order = Vec::from_iter(0..sizes.len());
            order.swap(axis, sizes.len() - 1);
            stored.swap(axis, sizes.len() - 1);
            values(random, dtype, &stored).transpose(&order)
        }
    }
}

/// The kernel must apply, unless the case says that it need not.
#[track_caller]
fn compare(primitive: &Primitive, operands: &[Tensor], conventions: Conventions, must_apply: bool) -> bool {
    let case = || {
        format!("{primitive:?} under {conventions:?} of {:?}", Vec::from_iter(operands.iter().map(|x| (x, x.layout()))))
    };
    let types = Vec::from_iter(operands.iter().map(|x| (x.dtype(), x.shape())));
    let result = primitive.result_type(&types).unwrap();
    let Some(quick) = super::run_typed(primitive, operands, &result, conventions) else {
        assert!(!must_apply, "no kernel for {}", case());
        return false;
    };
    let plain = primitive.run_plainly(operands, conventions).unwrap();
    assert_eq!(quick.ty(), plain.ty(), "{}", case());
    let differing = (0..plain.len()).find(|&at| !quick.get(at).identical(plain.get(at)));
    assert_eq!(differing.map(|at| (at, quick.get(at), plain.get(at))), None, "{}", case());
    true
}

#[track_caller]
fn agrees(primitive: &Primitive, operands: &[Tensor]) {
    compare(primitive, operands, Conventions::default(), true);
}

#[test]
fn pointwise_functions() {
    #[rustfmt::skip]
    let of_any: [(&[&Function], usize); 3] = [
        (&[&NEG, &ABS, &SQUARE, &RELU, &IS_NAN], 1),
        (&[&ADD, &SUB, &MUL, &MAXIMUM, &MINIMUM, &EQUAL, &NOT_EQUAL, &LESS, &LESS_EQUAL, &GREATER, &GREATER_EQUAL], 2),
        (&[&CLIP, &SELECT], 3),
    ];
    #[rustfmt::skip]
    let of_floats: [(&[&Function], usize); 3] = [
        (&[&SQRT, &RSQRT, &RECIPROCAL, &EXP, &LOG, &TANH, &SIGMOID, &ERF, &EXPM1, &LOG1P, &SIN, &COS, &TAN, &ATAN], 1),
        (&[&SINH, &COSH, &ERFC, &SOFTPLUS, &FLOOR, &CEIL, &TRUNC, &ROUND, &SIGN, &ELU, &RELU6], 1),
        (&[&DIV, &POW, &ATAN2], 2),
    ];
    let of_integers: [(&[&Function], usize); 2] = [(&[&NOT, &BIT_NOT], 1), (&[&AND, &OR, &BIT_AND, &BIT_OR, &XOR], 2)];
    let mut random = Random::new(1);
    for dtype in TYPED {
        let own = if dtype.is_float() { &of_floats[..] } else { &of_integers };
        for &(functions, count) in of_any.iter().chain(own) {
            for (function, turn) in functions.iter().flat_map(|function| (0..4).map(move |turn| (function, turn))) {
                let width = if turn == 0 && random.one_in(8) { 1100 } else { random.pick(&[3, 21, 50]) };
                let operand = |at: usize| {
                    let sizes = &random.pick(&[vec![2, width], vec![2, width], vec![width], vec![2, 1], vec![]]);
                    tensor(&mut random, if function.selects && at == 0 { Bool } else { dtype }, sizes)
                };
                agrees(&Primitive::map(function), &Vec::from_iter((0..count).map(operand)));
            }
        }
        if dtype != Bool {
            agrees(&Primitive::map(&POW), &[values(&mut random, dtype, &[40]), Tensor::scalar(dtype, Scalar::Int(2))]);
        }
    }
}

#[test]
fn casts() {
    let mut random = Random::new(2);
    for (from, to) in TYPED.into_iter().flat_map(|from| TYPED.map(|to| (from, to))) {
        for _ in 0..6 {
            let x = tensor(&mut random, from, &[3, 30]);
            agrees(&Primitive::cast(to), std::slice::from_ref(&x));
            assert_eq!(x.cast(to).unwrap(), Tensor::from_fn(to, x.shape(), |at| x.get(at)).unwrap(), "{x:?}");
        }
    }
}

#[test]
fn every_16_bit_float_and_every_tie_between_two() {
    let all = Vec::from_iter((0..=u16::MAX).flat_map(u16::to_le_bytes));
    for dtype in [Float16, BFloat16] {
        let x = Tensor::from_le_bytes(dtype, &[1 << 16], &all).unwrap();
        agrees(&Primitive::cast(Float32), std::slice::from_ref(&x));
        let near_ties = Tensor::from_fn(Float32, &[(1 << 16) - 1], |at| {
            let tie = ((x.get(at).as_f64() + x.get(at + 1).as_f64()) / 2.0) as f32;
            Scalar::Float([tie, tie.next_up(), tie.next_down()][at % 3].into())
        });
        agrees(&Primitive::cast(dtype), &[near_ties.unwrap()]);
    }
}

const KINDS: [ReduceKind; 8] = {
    use ReduceKind::*;
    [Sum, Mean, Prod, Norm, Min, Max, ArgMin, ArgMax]
};

fn any_conventions(random: &mut Random) -> Conventions {
    Conventions {
        order: random.pick(&[Order::Default, Order::Sequential, Order::Blocked, Order::Pairwise, Order::Compensated]),
        nan_in_max: random.pick(&[NanInMax::Spreads, NanInMax::Ignored]),
        nan_in_argmax: random.pick(&[NanInArgMax::Loses, NanInArgMax::Wins]),
        tie: random.pick(&[Tie::First, Tie::First, Tie::Last]),
        ..Conventions::default()
    }
}

#[test]
fn reductions_and_scans() {
    let mut random = Random::new(3);
    for turn in 0..700 {
        let sizes = match turn % 50 {
            0 => random.pick(&[[1, 3 * 4096 + 70, 1], [4, 4200, 1], [1, 4200, 9], [1, 9, 2100]]),
            _ => [random.pick(&[1, 2, 7]), random.pick(&[1, 5, 17, 64, 65, 90]), random.pick(&[1, 3, 9, 19])],
        };
        let (dtype, kind) = (dtype(&mut random), random.pick(&KINDS));
        let x = [tensor(&mut random, dtype, &sizes)];
        let axes = random.pick(&[&[1][..], &[1], &[2], &[1, 2], &[2, 0], &[0, 1, 2], &[]]);
        let reduce = Primitive::reduce(kind, if turn % 50 == 0 { &[1] } else { axes }, random.one_in(2));
        let has_kernel = dtype.is_float() || (kind != ReduceKind::Norm && (dtype, kind) != (Bool, ReduceKind::Mean));
        match turn % 4 {
            1 => _ = compare(&reduce, &x, any_conventions(&mut random), false),
            3 => {
                let (axis, reverse) = (random.below(3), random.one_in(3));
                agrees(&Primitive::Scan(Scan { kind: ReduceKind::Sum, axis, exclusive: false, reverse }), &x);
            }
            _ => _ = compare(&reduce, &x, Conventions::default(), has_kernel),
        }
    }
}

fn any_slide(random: &mut Random) -> Slide {
    let mut rarely = |usual, choices: &[i64]| if random.one_in(4) { random.pick(choices) } else { usual };
    Slide {
        before: rarely(0, &[1, 2, -1]),
        after: rarely(0, &[1, 2, -1]),
        dilation: rarely(1, &[2]),
        input_dilation: rarely(1, &[1, 2]),
        stride: rarely(1, &[2, 2, 3]),
        window: random.pick(&[1, 2, 3]),
    }
}

#[test]
fn pools() {
    let mut random = Random::new(4);
    for _ in 0..200 {
        let (dtype, kind) = (dtype(&mut random), random.pick(&KINDS));
        let (down, across) = (any_slide(&mut random), any_slide(&mut random));
        let (sizes, slides) = match random.one_in(2) {
            true => ([7, 7, random.pick(&[1, 5, 19])], vec![down, across, Slide::NONE]),
            false => ([2, 7, random.pick(&[7, 23])], vec![Slide::NONE, down, across]),
        };
        let must_apply = !kind.seeks_index() && (dtype.is_float() || (kind != ReduceKind::Norm && dtype != Bool));
        let x = tensor(&mut random, dtype, &sizes);
        compare(&Primitive::Pool(Pool { kind, slides }), &[x], Conventions::default(), must_apply);
    }
}

#[test]
fn extremes_of_a_few_long_rows_of_16_bits() {
    let mut random = Random::new(10);
    for (dtype, kind) in
        [Float16, BFloat16].into_iter().flat_map(|dtype| [(dtype, ReduceKind::Min), (dtype, ReduceKind::Max)])
    {
        for width in [16, 21, 21, 40, 40, 4100] {
            agrees(&Primitive::reduce(kind, &[1], false), &[values(&mut random, dtype, &[2, 3, width])]);
        }
    }
}

#[test]
fn contractions() {
    #[rustfmt::skip]
    let equations = [
        "ik,kj->ij", "ik,jk->ij", "ki,kj->ji", "bik,bkj->bij", "bik,kj->ibj", "k,kj->j", "ik,k->i", "k,k->", "i,j->ij",
        "bk,bk->b", "kj,kj->j", "ibk,kbj->ij", "kk,kj->j", "ik,bj->ij", "ik->i", "kk->",
    ];
    let mut random = Random::new(5);
    for (turn, equation) in equations.iter().cycle().take(160).enumerate() {
        let [i, j, k] = match turn {
            // Past one block of the depth, and of the columns.
            0 => [5, 9, 600],
            16 => [2, 100, 520],
            5 => [1, 4100, 9],
            6 => [9, 1, 4100],
            _ => [random.pick(&[1, 2, 4, 9]), random.pick(&[1, 3, 8, 21]), random.pick(&[1, 3, 8, 18])],
        };
        let size = |label: &u8| [2, i, j, k][b"bijk".iter().position(|known| known == label).unwrap()];
        let (operands, result) = equation.split_once("->").unwrap();
        let labels = Vec::from_iter(operands.split(',').map(str::as_bytes));
        let dtype = dtype(&mut random);
        let operand = |labels: &&[u8]| tensor(&mut random, dtype, &Vec::from_iter(labels.iter().map(size)));
        let operands = Vec::from_iter(labels.iter().map(operand));
        agrees(&Primitive::Contract(Contract::labelled(&labels, result.as_bytes(), |_| None)), &operands);
    }
}

#[test]
fn convolutions_and_their_transposes() {
    let mut random = Random::new(6);
    let mut transposed = 0;
    for _ in 0..40 {
        let dtype = dtype(&mut random);
        let [groups, taken, given] = random.pick(&[[1, 2, 5], [2, 2, 2], [17, 1, 1], [2, 1, 1], [2, 1, 2]]);
        let slides = vec![any_slide(&mut random), any_slide(&mut random)];
        let width = if groups == 2 && given == 1 { 22 } else { 7 };
        let mut convolution = Convolution::channels_first(slides.clone(), groups);
        if random.one_in(2) {
            (convolution.input, convolution.output) = (vec![0, 3, 1, 2], vec![0, 3, 1, 2]);
            convolution.filter = vec![3, 2, 0, 1];
        }
        let placed = |axes: &[usize], listed: [usize; 4]| {
            Vec::from_iter((0..4).map(|axis| listed[axes.iter().position(|&own| own == axis).unwrap()]))
        };
        let input = placed(&convolution.input, [random.pick(&[1, 1, 2]), groups * taken, 7, width]);
        let filter = placed(&convolution.filter, [groups * given, taken, slides[0].window, slides[1].window]);
        let seeking = |sought| Primitive::Convolution(Rc::new(Convolution { sought, ..convolution.clone() }));
        let (_, output) = seeking(Sought::Output).result_type(&[(dtype, &input), (dtype, &filter)]).unwrap();
        let [x, weights, dy] = [&input, &filter, &output].map(|sizes| tensor(&mut random, dtype, sizes));
        agrees(&seeking(Sought::Output), &[x.clone(), weights.clone()]);
        agrees(&seeking(Sought::Filter(filter)), &[x, dy.clone()]);
        transposed +=
            usize::from(compare(&seeking(Sought::Input(input)), &[weights, dy], Conventions::default(), false));
    }
    assert!(transposed > 25, "{transposed}");
}

#[test]
fn joins_borders_gathers_and_scatters() {
    let mut random = Random::new(7);
    for _ in 0..120 {
        let dtype = random.pick(&Vec::from_iter(stepfold_tensor::DTypes::WITH_ZERO.iter()));
        let sizes = [4, 3, random.pick(&[3, 17])];
        let axis = random.below(3);
        let x = tensor(&mut random, dtype, &sizes);
        let mut other = sizes;
        other[axis] = random.below(3);
        agrees(&Primitive::Join(Join { axis }), &[x.clone(), values(&mut random, dtype, &other), x.clone()]);

        let mut width = || random.pick(&[0, 0, 1, 3, -1]);
        let widths = [0, 0, 1].map(|between| Widths { between: between * axis, ..Widths::new(width(), width()) });
        let pad = Primitive::Pad(Pad { widths: widths.to_vec(), border: Border::Constant });
        agrees(&pad, &[x.clone(), values(&mut random, dtype, &[])]);

        let bounds = random.pick(&[Bounds::FromEnd, Bounds::Clamp, Bounds::Skip]);
        let (indexing, index_shape) = match random.below(3) {
            0 => (Indexing::take(&sizes, axis, &[5], bounds), vec![5]),
            1 => (Indexing::along_axis(&sizes, axis, &[3, 2, 2], bounds), vec![3, 2, 2]),
            _ => (Indexing::view(Layout::contiguous(&sizes).slice(axis, 2, -2, 2)), vec![]),
        };
        let indices = Tensor::from_fn(Int64, &index_shape, |_| Scalar::Int(random.below(6) as i128 - 3)).unwrap();
        agrees(&Primitive::gather(indexing.clone()), &[x.clone(), indices.clone()]);
        let skipped = random.pick(&[0, 0, 2, 3]);
        let operands = [x, tensor(&mut random, dtype, &indexing.shape()[skipped..]), indices];
        agrees(&Primitive::scatter(indexing.clone(), None), &operands);
        let kind = random.pick(&[ReduceKind::Sum, ReduceKind::Prod, ReduceKind::Max, ReduceKind::Min]);
        let must_apply = [Float32, Float64, Int32, Int64].contains(&dtype);
        compare(&Primitive::scatter(indexing, Some(kind)), &operands, Conventions::default(), must_apply);
    }
}

#[test]
fn transposes_by_tiles() {
    let mut random = Random::new(8);
    for dtype in [UInt8, Float16, Float32, Int64] {
        for sizes in [[2, 16, 16], [1, 37, 70], [1, 21, 90]] {
            let turned = values(&mut random, dtype, &sizes).transpose(&[0, 2, 1]);
            assert!(turned.contiguous().unwrap().iter().zip(turned.iter()).all(|(a, b)| a.identical(b)), "{turned:?}");
        }
    }
}

fn ints(values: &[i64]) -> Tensor {
    Tensor::int_vector(Int32, values)
}

/// An op with the typed kernels, and without them.
fn both_ways(op: &str, inputs: &[Tensor]) -> [Box<dyn Computation>; 2] {
    let op = crate::find(op).unwrap();
    let args = op.bind(inputs, &Attrs::new(), Conventions::default()).unwrap();
    [false, true].map(|is_plain| (op.plan)(Args { is_plain, ..args.clone() }).unwrap())
}

#[test]
fn ops_on_whole_rows() {
    let mut random = Random::new(9);
    for turn in 0..80 {
        let dtype = TYPED[turn % 6];
        let width = if turn < 4 { 4200 } else { random.pick(&[9, 64, 75]) };
        let x = tensor(&mut random, dtype, &[if turn < 4 { 1 } else { 5 }, width]);
        let ids = ints(&Vec::from_iter((0..x.shape()[0]).map(|_| random.below(4) as i64 - 1)));
        let segment_op =
            random.pick(&["UnsortedSegmentSum", "UnsortedSegmentProd", "UnsortedSegmentMin", "UnsortedSegmentMax"]);
        let mut cases = vec![("TopKV2", vec![x.clone(), ints(&[random.below(9) as i64])])];
        cases.push((segment_op, vec![x.clone(), ids, ints(&[3])]));
        cases.extend(dtype.is_float().then(|| ("Softmax", vec![x.clone()])));
        for (op, inputs) in cases {
            let [quick, plain] = both_ways(op, &inputs);
            assert_eq!(quick.run().unwrap(), plain.run().unwrap(), "{op} of {inputs:?}");
        }
    }
}

#[test]
fn softmax_of_any_number_of_rows() {
    let mut random = Random::new(11);
    for turn in 0..40 {
        let x = values(&mut random, Float32, &[1 + turn % 4, if turn < 4 { 600 } else { 67 }]);
        let [quick, plain] = both_ways("Softmax", std::slice::from_ref(&x));
        assert_eq!(quick.run().unwrap(), plain.run().unwrap(), "{x:?}");
        assert!((0..4).all(|stage| quick.stage_tensor(stage) == plain.stage_tensor(stage)), "{x:?}");
    }
}

#[test]
fn a_long_run_has_the_plain_steps_and_result() {
    let mut random = Random::new(3);
    let mut near_one =
        |dtype, sizes: &[usize]| Tensor::from_fn(dtype, sizes, |_| Scalar::Float(0.99 + random.unit() / 50.0)).unwrap();
    let (rows, columns) = (near_one(Float32, &[2, 35_003]), near_one(Float32, &[35_003, 2]));
    let mut cases = vec![("TopKV2", vec![rows.clone(), ints(&[5])]), ("Softmax", vec![rows.clone()])];
    cases.push(("Softmax", vec![near_one(Float32, &[262_147])]));
    cases.extend(["Mean", "Min", "ArgMax", "Cumsum"].map(|op| (op, vec![rows.clone(), ints(&[1])])));
    cases.extend(["Prod", "EuclideanNorm", "ArgMin", "Cumsum"].map(|op| (op, vec![columns.clone(), ints(&[0])])));
    for dtype in [Float64, Float16, Int8] {
        cases.extend(["Sum", "Cumsum"].map(|op| (op, vec![near_one(dtype, &[35_003]), ints(&[0])])));
    }
    cases.push(("Sum", vec![near_one(Float32, &[190, 2, 190]), ints(&[0, 2])]));
    cases.push(("MatMul", vec![near_one(Float16, &[1, 35_003]), near_one(Float16, &[35_003, 2])]));
    cases.push(("UnsortedSegmentSum", vec![columns, ints(&[0; 35_003]), ints(&[1])]));
    for (op, inputs) in cases {
        let [mut quick, mut plain] = both_ways(op, &inputs);
        assert_eq!(quick.run().unwrap(), plain.run().unwrap(), "{op}");
        let last = plain.steps();
        for at in [last, 4096, 4097, 4112, 4113].into_iter().chain((0..8).map(|_| random.below(last as usize) as u64)) {
            assert_eq!(quick.step(at), plain.step(at), "{op}, step {at}");
        }
    }
}
