//! Calls, loops, branches and tuples. The evaluator runs these itself.

use super::table::{flag, int, ints};
use stepfold_base::diagnostic::{Diagnostic, did_you_mean};
use stepfold_ir::{BlockId, Graph, Node};
use stepfold_ops::{Arity, AttrDef, AttrKind, Control, Meaning, OpDef};

const fn control(name: &'static str, operands: usize, control: Control) -> OpDef {
    let doc = match control {
        Control::Call => "Runs another function on the operands.",
        Control::While => "Runs the body on its own results for as long as the condition holds.",
        Control::If => "Runs the first branch if the condition holds, and otherwise the second.",
        Control::Case => "Runs the branch with the given number, or the last if there is none such.",
        Control::Scan => "Runs the body on each slice along an axis, and carries values from one slice to the next.",
        Control::Loop => "Runs the body up to a number of times, for as long as it says to go on.",
        Control::Tuple => "Packs the operands into one value.",
        Control::TupleElement => "Takes one element out of a tuple.",
    };
    OpDef::new(name, operands, doc, Meaning::Control(control))
}

const fn symbol(name: &'static str) -> AttrDef {
    AttrDef::bare(name, AttrKind::Symbol)
}

const fn kept(name: &'static str) -> AttrDef {
    AttrDef::bare(name, AttrKind::Any)
}

const COMPOSITE: &[AttrDef] = &[symbol("decomposition"), kept("name"), kept("composite_attributes"), kept("version")];
#[rustfmt::skip]
const SCAN: &[AttrDef] = &[
    int("dimension"), flag("is_reverse"), kept("is_associative"), kept("scan_dim_size"), ints("operandSegmentSizes"),
    ints("resultSegmentSizes"),
];
#[rustfmt::skip]
const ONNX_SCAN: &[AttrDef] = &[
    int("num_scan_inputs"), kept("scan_input_axes"), kept("scan_input_directions"), kept("scan_output_axes"),
    kept("scan_output_directions"),
];
const STATELESS: AttrDef = AttrDef::bare("is_stateless", AttrKind::Bool(false));
const TF_CALL: &[AttrDef] = &[symbol("f"), kept("config"), kept("config_proto"), kept("executor_type")];
const TF_LOOP: &[AttrDef] = &[symbol("cond"), symbol("body"), STATELESS];
const TF_IF: &[AttrDef] = &[symbol("then_branch"), symbol("else_branch"), STATELESS];
const TF_CASE: &[AttrDef] = &[symbol("branches"), STATELESS];

pub(super) static OPS: &[OpDef] = &[
    control("func.call", 0, Control::Call).variadic().attrs(&[symbol("callee")]),
    control("stablehlo.composite", 0, Control::Call).variadic().attrs(COMPOSITE),
    control("chlo.scan", 1, Control::Scan).variadic().regions(1).attrs(SCAN),
    control("stablehlo.while", 0, Control::While).variadic().regions(2),
    control("stablehlo.if", 1, Control::If).regions(2),
    OpDef { regions: Arity::at_least(1), ..control("stablehlo.case", 1, Control::Case) },
    control("stablehlo.tuple", 0, Control::Tuple).variadic(),
    control("stablehlo.get_tuple_element", 1, Control::TupleElement)
        .attrs(&[AttrDef::bare("index", AttrKind::Int(None))]),
    control("tf.PartitionedCall", 0, Control::Call).variadic().attrs(TF_CALL),
    control("tf.StatefulPartitionedCall", 0, Control::Call).variadic().attrs(TF_CALL),
    control("tf.While", 0, Control::While).variadic().attrs(TF_LOOP),
    control("tf.StatelessWhile", 0, Control::While).variadic().attrs(TF_LOOP),
    control("tf.WhileRegion", 0, Control::While).variadic().regions(2).attrs(&[STATELESS]),
    control("tf.If", 1, Control::If).variadic().attrs(TF_IF),
    control("tf.StatelessIf", 1, Control::If).variadic().attrs(TF_IF),
    control("tf.IfRegion", 1, Control::If).regions(2).attrs(&[STATELESS]),
    control("tf.Case", 1, Control::Case).variadic().attrs(TF_CASE),
    control("tf.StatelessCase", 1, Control::Case).variadic().attrs(TF_CASE),
    OpDef { regions: Arity::at_least(1), ..control("tf.CaseRegion", 1, Control::Case).attrs(&[STATELESS]) },
    control("tfl.while", 0, Control::While).variadic().regions(2).attrs(&[STATELESS]),
    control("onnx.If", 1, Control::If).regions(2),
    control("onnx.Loop", 0, Control::Loop).variadic().regions(1),
    control("onnx.Scan", 1, Control::Scan).variadic().regions(1).attrs(ONNX_SCAN),
    control("tfl.if", 1, Control::If).regions(2),
];

/// The blocks that a control op chooses from or runs, as many as its kind needs.
pub fn bodies(graph: &Graph, node: &Node, control: Control) -> Result<Vec<BlockId>, Diagnostic> {
    let mut blocks = node.regions.clone();
    for name in stepfold_ir::callees(node) {
        let function = graph.function(&name).ok_or_else(|| {
            let hint = did_you_mean(&name, graph.functions.iter().map(|function| &*function.name));
            Diagnostic::new(format!("There is no function named @{name}.{hint}"))
        })?;
        blocks.push(*function.blocks.first().ok_or_else(|| Diagnostic::new(format!("@{name} has no body to run.")))?);
    }
    let wanted = match control {
        Control::Call | Control::Loop | Control::Scan => Arity::exactly(1),
        Control::While | Control::If => Arity::exactly(2),
        Control::Case => Arity::at_least(1),
        Control::Tuple | Control::TupleElement => Arity::exactly(0),
    };
    if !wanted.admits(blocks.len()) {
        return Err(Diagnostic::new(format!("{} has {} bodies, but needs {}.", node.op, blocks.len(), wanted.least)));
    }
    Ok(blocks)
}
