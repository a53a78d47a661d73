//! The attributes that real programs put on an op, but that stepfold does not compute with.
//! Any attribute that is neither here nor among the op's own is an error.

use super::InProgram;
use super::onnx::DOMAINS;
use stepfold_base::diagnostic::{Diagnostic, did_you_mean, listed};
use stepfold_ops::{Attrs, OpDef};

#[derive(Clone, Copy)]
enum Treatment {
    /// It says nothing about the value, or only what the types say too.
    Dropped,
    /// It tells a compiler or a runtime how to compute, unless it has one of these values.
    KeptUnless(&'static [&'static str]),
    /// It stays on the node, but a rule may lose it.
    Carried,
    /// The op is known only with this value.
    Only(&'static str),
}

use Treatment::{Carried, Dropped, KeptUnless, Only};

#[rustfmt::skip]
const TF_TYPES: &[&str] = &[
    "DstT", "Index", "N", "SrcT", "T", "TI", "TInput", "Ta", "Targmax", "Taxis", "Tb", "Tcond", "Tdim", "Tidx", "Tin", "Tindex",
    "Tindices", "Tk", "Tlabels", "Tlen", "Tmultiples", "Tnumsegments", "Tout", "Tpaddings", "Tparams", "Tperm", "Tshape", "U",
];
#[rustfmt::skip]
const APPROXIMATED: &[&str] = &[
    "stablehlo.cbrt", "stablehlo.cosine", "stablehlo.exponential", "stablehlo.exponential_minus_one", "stablehlo.log",
    "stablehlo.log_plus_one", "stablehlo.logistic", "stablehlo.rsqrt", "stablehlo.sine", "stablehlo.sqrt", "stablehlo.tan",
    "stablehlo.tanh",
];
#[rustfmt::skip]
const PRODUCTS: &[&str] = &[
    "chlo.ragged_dot", "stablehlo.convolution", "stablehlo.dot", "stablehlo.dot_general", "stablehlo.dynamic_conv",
];
#[rustfmt::skip]
const TF_INDEXING: &[&str] = &[
    "tf.GatherNd", "tf.ScatterNd", "tf.TensorScatterAdd", "tf.TensorScatterMax", "tf.TensorScatterMin", "tf.TensorScatterSub",
    "tf.TensorScatterUpdate",
];
const KNOWN_EXPANSIONS: &[&str] =
    &["known_expanding_dimensions", "known_nonexpanding_dimensions", "known_non_expanding_dimensions"];
const TF_LOOPS: &[&str] = &["tf.StatelessWhile", "tf.While", "tf.WhileRegion"];
const USUAL_ACCURACY: &str = "#stablehlo.result_accuracy<mode = #stablehlo.result_accuracy_mode<DEFAULT>>";

/// Attributes, the ops or whole dialects that may have them, and what becomes of them.
#[rustfmt::skip]
static EXTRAS: &[(&[&str], &[&str], Treatment)] = &[
    (&["precision_config"], PRODUCTS, KeptUnless(&["[]", "[DEFAULT]", "[DEFAULT, DEFAULT]"])),
    (&["algorithm"], &["stablehlo.dot_general"], KeptUnless(&[])),
    (&["result_accuracy"], APPROXIMATED, KeptUnless(&[USUAL_ACCURACY])),
    (KNOWN_EXPANSIONS, &["stablehlo.dynamic_broadcast_in_dim"], Dropped),
    (&["slice_sizes"], &["stablehlo.dynamic_gather"], Dropped),
    (&["largest"], &["chlo.top_k"], Only("true")),
    (&["is_stable"], &["chlo.top_k"], Dropped),
    (&["no_inline"], &["func.call"], KeptUnless(&[])),
    (&["arg_attrs", "res_attrs"], &["func.call", "tf.PartitionedCall", "tf.StatefulPartitionedCall"], Dropped),
    (TF_TYPES, &["tf"], Dropped),
    (&["name"], &["tf", "tfl"], Dropped),
    (&["dtype"], &["tf.Const", "tf.PlaceholderWithDefault"], Dropped),
    (&["type"], &["tf.Bitcast"], Dropped),
    (&["index_type"], &["tf.Fill"], Dropped),
    (&["shape_type"], &["tf.ConcatOffset"], Dropped),
    (&["out_type"], &["tf.ShapeN", "tfl.shape"], Dropped),
    (&["output_type"], &["tfl.arg_max", "tfl.arg_min"], Dropped),
    (&["output_shapes"], &["tf.Case", "tf.If", "tf.StatelessCase", "tf.StatelessIf", "tf.StatelessWhile", "tf.While"], Dropped),
    (&["parallel_iterations"], TF_LOOPS, Dropped),
    (&["shape_invariant"], TF_LOOPS, KeptUnless(&[])),
    (&["grad_a", "grad_b"], &["tf.MatMul"], Dropped),
    (&["grad_x", "grad_y"], &["tf.BatchMatMul", "tf.BatchMatMulV2", "tf.BatchMatMulV3"], Dropped),
    (&["use_cudnn_on_gpu"], &["tf.Conv2D", "tf.Conv2DBackpropFilter", "tf.Conv2DBackpropInput"], Dropped),
    (&["validate_indices"], &["tf.Gather"], Dropped),
    (&["message"], &["tf.PreventGradient"], Dropped),
    (&["bad_indices_policy"], TF_INDEXING, KeptUnless(&["", "DEFAULT", "ERROR"])),
    (&["asymmetric_quantize_inputs"], &["tfl.batch_matmul", "tfl.fully_connected"], KeptUnless(&["false"])),
    (&["quantized_bias_type"], &["tfl.conv_2d", "tfl.fully_connected", "tfl.transpose_conv"], KeptUnless(&[])),
    (&["qtype"], &["tfl.pseudo_qconst", "tfl.quantize"], Dropped),
    (&["volatile"], &["tfl.quantize"], Dropped),
    (&["opset"], DOMAINS, Carried),
    (&["omitted"], DOMAINS, KeptUnless(&["[]"])),
    (&["pot_scale_int16"], &["tfl.add", "tfl.sub"], Dropped),
];

/// Where an op runs, TensorFlow's own notes, and what another dialect hangs on it, which MLIR lets any pass discard.
fn is_annotation(name: &str) -> bool {
    name == "device" || name.starts_with('_') || name.contains('.')
}

fn treatment(op: &OpDef, name: &str) -> Option<Treatment> {
    let applies = |ops: &[&str]| ops.contains(&op.name) || ops.contains(&op.dialect());
    EXTRAS.iter().find(|(names, ops, _)| names.contains(&name) && applies(ops)).map(|extra| extra.2)
}

/// If the attribute stays on a node of this op: the values with which it need not.
pub(super) fn usual_values(op: &OpDef, name: &str) -> Option<&'static [&'static str]> {
    if let Some(KeptUnless(usual)) = treatment(op, name) { Some(usual) } else { None }
}

pub(super) fn is_carried(op: &OpDef, name: &str) -> bool {
    name == super::QUANTIZATION || matches!(treatment(op, name), Some(Carried))
}

pub(super) fn check_names(op: &OpDef, given: &Attrs) -> Result<(), Diagnostic> {
    for (name, value) in given.iter() {
        match treatment(op, name) {
            None if !op.defines(name) && !is_annotation(name) => return Err(no_such_attr(op, name)),
            Some(Only(known)) if value.to_string() != known => {
                return Err(Diagnostic::new(format!("stepfold knows {} only with {name} = {known}.", op.name)));
            }
            _ => {}
        }
    }
    Ok(())
}

pub(super) fn no_such_attr(op: &OpDef, name: &str) -> Diagnostic {
    let names = || op.attrs.iter().map(|attr| attr.name);
    let mut hint = did_you_mean(name, names());
    if hint.is_empty() && !op.attrs.is_empty() {
        hint = format!(" It has {}.", listed(names(), "and"));
    }
    Diagnostic::new(format!("{} has no attribute named {name:.60}.{hint}", op.name))
}
