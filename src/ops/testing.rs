//! Checks that every op must pass, for the tests of each family to share.

use std::collections::HashMap;

use super::fold::Order;
use super::{Cell, Computation, Panel};
use stepfold_tensor::Tensor;

pub const ORDERS: [Order; 8] = [
    Order::Default,
    Order::Sequential,
    Order::Reversed,
    Order::Pairwise,
    Order::Lanes,
    Order::Compensated,
    Order::Ring,
    Order::Blocked,
];

/// Walks through every step, and checks that the steps agree with the result, with their links and with the stops.
pub fn check_steps(computation: &mut dyn Computation) {
    let outputs = computation.run().unwrap();
    let (args, last) = (computation.args().clone(), computation.steps());
    let name = args.op.name;
    let types: Vec<_> = outputs.iter().map(|output| (output.dtype(), output.shape().to_vec())).collect();
    assert_eq!(types, args.outputs, "{name} gives the types that it infers");

    let (mut written, mut reads) = (HashMap::new(), Vec::new());
    for at in 0..=last {
        let step = computation.step(at);
        assert!(step.sentence.ends_with('.'), "{name} says {:?} at step {at}", step.sentence);
        assert!(at > 0 || step.writes.is_empty(), "{name} writes nothing at the start");
        written.extend(step.writes.iter().map(|&(cell, value)| (cell, (value, at))));
        reads.push(step.reads);
        let (previous, next) = computation.stops(at);
        assert!(
            previous < at.max(1) && next <= last && next >= last.min(at + 1),
            "{name} stops at {previous} and {next} round {at}"
        );
    }

    let cells = |tensors: &[Tensor], cell: fn(usize, usize) -> Cell| -> Vec<Cell> {
        tensors
            .iter()
            .enumerate()
            .flat_map(|(at, tensor)| (0..tensor.len()).map(move |index| cell(at, index)))
            .collect()
    };
    let mut sources = cells(&args.inputs, Cell::input);
    sources.retain(|cell| matches!(cell.panel, Panel::Input(at) if args.op.input_at(at, args.inputs.len()).0.is_drawn));
    let values = outputs.iter().flat_map(Tensor::iter);
    for (cell, result) in cells(&outputs, Cell::output).into_iter().zip(values) {
        let (value, at) = *written.get(&cell).unwrap_or_else(|| panic!("{name} never writes {cell:?}"));
        assert!(value.identical(result), "{name} steps to {value:?} in {cell:?}, but runs to {result:?}");
        assert_eq!(computation.written_at(cell), at, "{name} knows when it writes {cell:?}");
        for &source in &sources {
            if let Some(read) = computation.link(source, cell) {
                assert!(
                    read <= at && reads[read as usize].contains(&source),
                    "{name} reads {source:?} for {cell:?} at {read}"
                );
            }
        }
    }
}
