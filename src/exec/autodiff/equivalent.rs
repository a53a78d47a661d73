//! For a node of any dialect, the op whose gradient rule fits it.

use crate::{eval, shapes};
use stepfold_ir::{Graph, Node};
use stepfold_ops::fold::{Kind, Reducer};
use stepfold_ops::{Attr, Attrs, Conventions, OpDef, Value};

pub struct Equivalent<'t> {
    pub op: &'static OpDef,
    pub inputs: Vec<Value<'t>>,
    pub attrs: Attrs,
    /// For each of the first inputs, the node's argument that it is.
    pub sources: Vec<usize>,
    /// A transposition that puts the axes of the node's result in the order of the op's.
    pub reorder: Option<Value<'t>>,
}

/// StableHLO and CHLO ops that take the same operands as a tf op, or all but a shape that its rule does not read.
#[rustfmt::skip]
const RENAMED: &[(&str, &str)] = &[
    ("abs", "Abs"), ("acos", "Acos"), ("acosh", "Acosh"), ("add", "AddV2"), ("asin", "Asin"), ("asinh", "Asinh"),
    ("atan", "Atan"), ("atan2", "Atan2"), ("atanh", "Atanh"), ("ceil", "Ceil"), ("complex", "Complex"),
    ("conj", "Conj"), ("convert", "Cast"), ("cosh", "Cosh"), ("cosine", "Cos"), ("digamma", "Digamma"),
    ("divide", "RealDiv"), ("erf", "Erf"), ("erf_inv", "Erfinv"), ("erfc", "Erfc"), ("exponential", "Exp"),
    ("exponential_minus_one", "Expm1"), ("floor", "Floor"), ("imag", "Imag"), ("lgamma", "Lgamma"), ("log", "Log"),
    ("log_plus_one", "Log1p"), ("logistic", "Sigmoid"), ("maximum", "Maximum"), ("minimum", "Minimum"),
    ("multiply", "Mul"), ("negate", "Neg"), ("polygamma", "Polygamma"), ("power", "Pow"), ("real", "Real"),
    ("remainder", "TruncateMod"), ("reshape", "Reshape"), ("round_nearest_afz", "Round"),
    ("round_nearest_even", "Round"), ("rsqrt", "Rsqrt"), ("select", "SelectV2"), ("sign", "Sign"), ("sine", "Sin"),
    ("sinh", "Sinh"), ("sqrt", "Sqrt"), ("square", "Square"), ("subtract", "Sub"), ("tan", "Tan"), ("tanh", "Tanh"),
    ("top_k", "TopKV2"),
];

pub fn equivalent<'t>(graph: &Graph, node: &Node, operands: &[Value<'t>]) -> Option<Equivalent<'t>> {
    let (known, &x) = (stepfold_dialects::find(&node.op)?, operands.first()?);
    let same = |op, attrs| Equivalent {
        op,
        inputs: operands.to_vec(),
        attrs,
        sources: (0..operands.len()).collect(),
        reorder: None,
    };
    if let Some(op) = known.op_def() {
        return Some(same(op, node.attrs.clone()));
    }
    if matches!(known.name, "tf.CheckNumerics" | "tf.EnsureShape" | "tf.PlaceholderWithDefault") {
        return Some(same(stepfold_ops::find("Identity")?, Attrs::new()));
    }
    let on = |name, sources: Vec<usize>, parameters: &[Value<'t>]| {
        let inputs = sources.iter().map(|&at| operands[at]).chain(parameters.iter().copied()).collect();
        Some(Equivalent { inputs, sources, ..same(stepfold_ops::find(name)?, Attrs::new()) })
    };
    let (all, list) = (|| (0..operands.len()).collect(), |name| x.ints(&node.attrs.ints(name)));
    match matches!(known.dialect(), "stablehlo" | "chlo").then(|| known.short_name())? {
        "abs" if x.dtype().is_complex() => on("ComplexAbs", all(), &[]),
        "transpose" => on("Transpose", all(), &[list("permutation")]),
        "reverse" => on("ReverseV2", all(), &[list("dimensions")]),
        "slice" => on("StridedSlice", all(), &["start_indices", "limit_indices", "strides"].map(list)),
        "concatenate" => on("ConcatV2", all(), &[x.int(node.attrs.int("dimension"))]),
        "clamp" => on("ClipByValue", vec![1, 0, 2], &[]),
        "pad" if node.attrs.ints("interior_padding").iter().all(|&gap| gap == 0) => {
            let widths = list("edge_padding_low").with(
                "Pack",
                &[list("edge_padding_high")],
                Attrs::new().with("axis", Attr::Int(1)),
            );
            shapes::constant(graph, node.args[1]).and_then(|_| on("Pad", vec![0], &[widths]))
        }
        "broadcast_in_dim" => {
            let (kept, rank) = (node.attrs.ints("broadcast_dimensions"), node.ty.as_tensor()?.rank()? as i64);
            let order: Vec<i64> = (0..rank).filter(|axis| !kept.contains(axis)).chain(kept.iter().copied()).collect();
            Some(Equivalent { reorder: (!order.is_sorted()).then(|| x.ints(&order)), ..on("BroadcastTo", all(), &[])? })
        }
        "dot_general" => {
            let equation = dot_equation(&node.attrs, [x.ty().rank()?, operands[1].ty().rank()?])?;
            Some(Equivalent {
                attrs: Attrs::new().with("equation", Attr::Str(equation.into())),
                ..on("Einsum", all(), &[])?
            })
        }
        "reduce" if operands.len() == 2 => on(reduction(graph, node)?, vec![0], &[list("dimensions")]),
        name => {
            let is_plain = node.attrs.ints("broadcast_dimensions").is_empty();
            let name = name.strip_prefix("broadcast_").filter(|_| is_plain).unwrap_or(name);
            on(RENAMED.iter().find(|(hlo, _)| *hlo == name)?.1, all(), &[])
        }
    }
}

/// The tf reduction that a `reduce` is, if it starts from its body's identity.
fn reduction(graph: &Graph, node: &Node) -> Option<&'static str> {
    let (name, kind) = match eval::single_op(graph, node.regions[0])? {
        "stablehlo.add" => ("Sum", Kind::Sum),
        "stablehlo.multiply" => ("Prod", Kind::Prod),
        "stablehlo.maximum" => ("Max", Kind::Max),
        "stablehlo.minimum" => ("Min", Kind::Min),
        _ => return None,
    };
    let start = shapes::constant(graph, node.args[1])?;
    (start.iter().next()? == Reducer::new(kind, start.dtype(), Conventions::default()).ok()?.start).then_some(name)
}

fn dot_equation(attrs: &Attrs, ranks: [usize; 2]) -> Option<String> {
    let mut letters = ('a'..='z').chain('A'..='Z');
    let mut terms = ranks.map(|rank| vec![None; rank]);
    let mut result = String::new();
    for role in ["batching", "contracting"] {
        let [left, right] = ["lhs", "rhs"].map(|side| attrs.ints(&format!("{side}_{role}_dimensions")));
        for (left, right) in left.into_iter().zip(right) {
            let letter = letters.next()?;
            (*terms[0].get_mut(left as usize)?, *terms[1].get_mut(right as usize)?) = (Some(letter), Some(letter));
            result.extend((role == "batching").then_some(letter));
        }
    }
    for free in terms.iter_mut().flatten().filter(|axis| axis.is_none()) {
        result.push(*free.insert(letters.next()?));
    }
    let [left, right] = terms.map(|term| term.into_iter().flatten().collect::<String>());
    Some(format!("{left},{right}->{result}"))
}
