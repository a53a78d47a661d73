//! L2Loss, shown as its three stages.

use crate::pipeline::{Phase, Pipeline};
use crate::primitive::ReduceKind;
use crate::{Args, Cell, Class, Computation, Example, Gradient, Input, OpDef, OpResult, Panel, Stage, Switch};
use stepfold_tensor::DType::{Float32, Int32};
use stepfold_tensor::{DTypes, Scalar, Tensor, TensorType};

pub static OPS: &[OpDef] = &[OpDef {
    name: "L2Loss",
    class: Class::PointwiseReduction,
    doc: "Gives half the sum of the squares of all the elements, as weight decay uses.",
    dtypes: DTypes::FLOAT,
    inputs: &[Input::tensor("t", "The elements to square.")],
    switches: &[Switch::Order, Switch::Accumulator, Switch::FlushToZero],
    example: Example::new(Float32, &["[[1, -2],\n [3, 0]]"]),
    types: |signature| Ok(vec![TensorType::new(signature.dtype(0), &[])]),
    plan,
    lower: |op| {
        let axes: Vec<usize> = (0..op.shapes[0].len()).collect();
        (op.operands[0].square().reduce(ReduceKind::Sum, &axes, false) / 2.0).into_result()
    },
    grad: Gradient::Rule(|g| g.x() * g.dy()),
    ..OpDef::BASE
}];

fn plan(args: Args) -> OpResult<Box<dyn Computation>> {
    let (x, squares, sum) = (&args.inputs[0], Panel::Stage(0), Panel::Stage(1));
    let stage = |name: &str, sizes: &[usize]| Stage { name: name.to_owned(), dtype: x.dtype(), shape: sizes.to_vec() };
    let stages = vec![stage("squares", x.shape()), stage("sum", &[])];
    let phases = vec![
        Phase::of_op("Square", &[Panel::Input(0)], squares, "First each element is squared."),
        Phase {
            parameters: vec![Tensor::int_vector(Int32, &(0..x.rank() as i64).collect::<Vec<_>>())],
            ..Phase::of_op("Sum", &[squares], sum, "Now the squares are added up.")
        },
        Phase {
            parameters: vec![Tensor::scalar(x.dtype(), Scalar::Int(2))],
            remark: Box::new(|step| {
                step.reads.truncate(1);
                step.sentence = "Halving the sum leaves each element as its own gradient.".to_owned();
            }),
            ..Phase::of_op("RealDiv", &[sum], Panel::Output(0), "")
        },
    ];
    let introduction = "L2Loss works in stages: square, sum and halve.".to_owned();
    Ok(Box::new(Pipeline::new(args, introduction, stages, phases, Box::new(|source, _| Cell::stage(0, source.index)))))
}
