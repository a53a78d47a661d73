//! What PyTorch does for each op beside its gradient, which the primitives give, and how that gradient is told.

use stepfold_ops::primitive::{Border, Primitive};
use stepfold_trace::{Op, ValueId};

use crate::interpreter::Interpreter;

/// The tensors that an op keeps for the backward pass. A change to one of them in place is an error there.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Saves {
    Nothing,
    /// Its masks and indices, if it has any.
    Indices,
    /// Those, and tensors of its own that no script can reach.
    Intermediates,
    Result,
    /// Each of two operands, if the other requires a gradient.
    Factors,
    /// The second operand, and the first if the second requires a gradient.
    Divisor,
    /// The operands that require a gradient.
    Tracked,
    Operands,
    Everything,
}

pub struct Rule {
    /// The names of its ops, between spaces.
    names: &'static str,
    /// The backward function's name. If it is empty, it follows from the op's.
    grad_fn: &'static str,
    saves: Saves,
    /// Each operand's share in words. The last serves for any further operands.
    shares: &'static [&'static str],
}

const fn rule(names: &'static str, grad_fn: &'static str, saves: Saves, shares: &'static [&'static str]) -> Rule {
    Rule { names, grad_fn, saves, shares }
}

const SENT_BACK: &[&str] = &["{upstream}, each cell sent back to where it came from"];
const TO_THE_WINNER: &[&str] = &["{upstream}, sent to the cells that were chosen"];
const RESHAPED: &[&str] = &["{upstream}, in the shape of {0}"];

#[rustfmt::skip]
static RULES: &[Rule] = {
    use Saves::*;
    &[
        rule("+ += add", "AddBackward0", Nothing, &["{upstream} × 1"]),
        rule("- -= sub subtract", "SubBackward0", Nothing, &["{upstream} × 1", "{upstream} × (−1)"]),
        rule("neg negative", "NegBackward0", Nothing, &["{upstream} × (−1)"]),
        rule("* *= mul multiply outer", "MulBackward0", Factors, &["{upstream} × {1}", "{upstream} × {0}"]),
        rule("/ /= div divide true_divide", "DivBackward0", Divisor, &["{upstream} / {1}", "−{upstream} × {0} / {1}²"]),
        rule("** **= pow", "PowBackward0", Operands, &[
            "{upstream} × {1} × {0}^({1} − 1)", "{upstream} × {result} × log({0})",
        ]),
        rule("square", "PowBackward0", Operands, &["{upstream} × 2 × {0}"]),
        rule("% %= remainder", "RemainderBackward0", Operands, &[]),
        rule("l1_loss", "MeanBackward0", Intermediates, &[]),
        rule("@ matmul mm bmm mv dot", "", Factors, &["{upstream} @ {1}ᵀ", "{0}ᵀ @ {upstream}"]),
        rule("linear", "", Factors, &["{upstream} @ {1}", "{upstream}ᵀ @ {0}", "{upstream}, summed over its rows"]),
        rule("einsum tensordot", "ViewBackward0", Factors, &[]),
        rule("exp", "", Result, &["{upstream} × {result}"]),
        rule("log", "", Operands, &["{upstream} / {0}"]),
        rule("sqrt", "", Result, &["{upstream} / (2 × {result})"]),
        rule("sin", "", Operands, &["{upstream} × cos({0})"]),
        rule("cos", "", Operands, &["−{upstream} × sin({0})"]),
        rule("abs", "", Operands, &["{upstream} × sign({0})"]),
        rule("tanh", "", Result, &["{upstream} × (1 − {result}²)"]),
        rule("sigmoid", "", Result, &["{upstream} × {result} × (1 − {result})"]),
        rule("relu", "", Result, &["{upstream} × (1 where {0} > 0, else 0)"]),
        rule("rsqrt reciprocal tan expm1 exp2", "", Result, &[]),
        rule("floor ceil round trunc sign", "", Nothing, &["{upstream} × 0, since a staircase is flat"]),
        rule("clamp clip", "ClampBackward1", Operands, &[]),
        rule("softmax", "", Result, &["{result} × ({upstream} − Σ {upstream} × {result})"]),
        rule("log_softmax", "", Result, &["{upstream} − softmax({0}) × Σ {upstream}"]),
        rule("cross_entropy", "NllLossBackward0", Intermediates, &[]),
        rule("sum", "", Nothing, &["{upstream}, copied to each cell that was added"]),
        rule("mean", "", Nothing, &["{upstream} / the number of cells, copied to each"]),
        rule("cumsum", "", Nothing, &["the running sum of {upstream}, from the far end"]),
        rule("max min median", "", Everything, TO_THE_WINNER),
        rule("amax amin", "", Everything, TO_THE_WINNER),
        rule("prod cumprod std logsumexp cdist", "", Everything, &[]),
        rule("norm vector_norm", "LinalgVectorNormBackward0", Everything, &[]),
        rule("sort topk kthvalue", "", Indices, SENT_BACK),
        rule("max_pool1d max_pool2d max_pool3d", "MaxPool2DWithIndicesBackward0", Operands, TO_THE_WINNER),
        rule("avg_pool1d avg_pool2d avg_pool3d", "AvgPool2DBackward0", Operands, &[
            "{upstream}, shared evenly in each window",
        ]),
        rule("conv1d conv2d conv3d conv_transpose1d conv_transpose2d", "ConvolutionBackward0", Operands, &[
            "{upstream}, spread back through {1}", "each window of {0} times its cell of {upstream}, summed",
            "{upstream}, summed for each channel",
        ]),
        rule("layer_norm", "NativeLayerNormBackward0", Tracked, &[]),
        rule("batch_norm", "NativeBatchNormBackward0", Tracked, &[]),
        rule("dropout", "MulBackward0", Intermediates, &["{upstream}, dropped and scaled as {0} was"]),
        rule("view reshape view_as reshape_as flatten unflatten ravel", "ViewBackward0", Nothing, RESHAPED),
        rule("squeeze unsqueeze", "", Nothing, RESHAPED),
        rule("T permute movedim moveaxis", "PermuteBackward0", Nothing, &["{upstream}, with its axes put back"]),
        rule("transpose mT swapaxes", "TransposeBackward0", Nothing, &["{upstream}, with its axes put back"]),
        rule("t", "TBackward0", Nothing, &["{upstream}ᵀ"]),
        rule("expand expand_as broadcast_to broadcast_tensors", "ExpandBackward0", Nothing, &[
            "{upstream}, summed over the copies",
        ]),
        rule("repeat tile", "RepeatBackward0", Nothing, &["{upstream}, summed over the copies"]),
        rule("clone contiguous", "CloneBackward0", Nothing, &["{upstream}"]),
        rule("to type type_as float double half bfloat16", "ToCopyBackward0", Nothing, &["{upstream}"]),
        rule("cat concat concatenate hstack vstack column_stack", "CatBackward0", Nothing, &[
            "its own part of {upstream}",
        ]),
        rule("stack", "", Nothing, &["its own part of {upstream}"]),
        rule("split chunk", "SplitBackward0", Nothing, &["the gradients of the pieces, joined again"]),
        rule("unbind narrow select diagonal diag flip roll tril triu trace \
              unfold pad diff rearrange", "", Nothing, SENT_BACK),
        rule("copy fill zero", "", Nothing, &[]),
        rule("fill_diagonal", "CopySlices", Intermediates, &[]),
        rule("[]", "", Indices, SENT_BACK),
        rule("[]=", "CopySlices", Indices, &[
            "{upstream}, but 0 where it was overwritten", "{upstream}, where it was written",
        ]),
        rule("index_select embedding repeat_interleave", "", Indices, SENT_BACK),
        rule("where masked_fill scatter scatter_add", "", Indices, &[]),
    ]
};

static OTHER: Rule = rule("", "", Saves::Operands, &[]);

/// An op that works in place goes by the rule of the one that does not.
fn plain_name(op_name: &str) -> String {
    op_name.trim_end_matches('_').replace(' ', "")
}

pub fn find(op_name: &str) -> &'static Rule {
    let name = plain_name(op_name);
    RULES.iter().find(|rule| rule.names.split(' ').any(|known| known == name)).unwrap_or(&OTHER)
}

fn uses(py: &Interpreter, op: &Op, is_it: fn(&Primitive) -> bool) -> bool {
    op.values.clone().filter_map(|value| py.recording.origin(ValueId(value))).any(|(primitive, _)| is_it(primitive))
}

/// Whether a mask or an index chose among cells.
fn picks_cells(py: &Interpreter, op: &Op) -> bool {
    op.values.clone().filter_map(|value| py.recording.origin(ValueId(value))).any(|(primitive, operands)| {
        match primitive {
            Primitive::Map(map) => map.function.selects,
            Primitive::Scatter(_) => operands.len() > 2,
            other => matches!(other, Primitive::Gather(_)),
        }
    })
}

impl Rule {
    /// `tensors` says which of the op's operands are tensors, and not plain numbers.
    pub(crate) fn saves(&self, py: &Interpreter, op: &Op, tensors: &[bool]) -> Saves {
        let name = plain_name(&op.name);
        match (name.trim_end_matches('='), tensors) {
            ("max" | "min" | "median", _) if op.results.len() == 2 => Saves::Indices,
            ("max" | "min", [true, true]) => Saves::Operands,
            ("**" | "pow", [_, true]) => Saves::Everything,
            ("/", [false, true]) => Saves::Intermediates,
            ("%" | "remainder" | "fmod", [true, false]) | ("lerp", [_, _, false]) | ("einsum", [_]) => Saves::Nothing,
            ("pad", _) if uses(py, op, |it| matches!(it, Primitive::Pad(pad) if pad.border != Border::Constant)) => {
                Saves::Operands
            }
            ("reduce", _) if uses(py, op, |it| matches!(it, Primitive::Reduce(reduce) if reduce.kind.adds())) => {
                Saves::Nothing
            }
            ("reduce", _) => Saves::Everything,
            _ if self.saves == Saves::Indices && !picks_cells(py, op) => Saves::Nothing,
            _ => self.saves,
        }
    }

    /// As PyTorch prints it.
    pub(crate) fn grad_fn(&self, py: &Interpreter, op: &Op) -> String {
        let ranks: Vec<usize> = op.operands.iter().map(|operand| operand.snapshot.shape().len()).collect();
        let result_rank = op.results.first().map_or(0, |result| result.snapshot.shape().len());
        let name = plain_name(&op.name);
        let special = match (&*name, &ranks[..]) {
            ("-", [_]) => "NegBackward0",
            ("@" | "matmul", [1, 1]) => "DotBackward0",
            ("@" | "matmul", [2, 1]) => "MvBackward0",
            ("@" | "matmul", [1, 2]) | ("linear", [1, 2]) => "SqueezeBackward4",
            ("@" | "matmul" | "linear", [2, 2]) => "MmBackward0",
            ("@" | "matmul", _) | ("linear", [_, _]) => "UnsafeViewBackward0",
            ("linear", [2, ..]) => "AddmmBackward0",
            ("linear", _) => "ViewBackward0",
            ("[]", _) if picks_cells(py, op) => "IndexBackward0",
            ("[]", [rank, ..]) if *rank > result_rank => "SelectBackward0",
            ("[]", [rank, ..]) if *rank < result_rank => "UnsqueezeBackward0",
            ("[]" | "narrow", _) => "SliceBackward0",
            ("max", [_, _]) => "MaximumBackward0",
            ("min", [_, _]) => "MinimumBackward0",
            ("pad", _) => "ConstantPadNdBackward0",
            ("sum", _) if result_rank > 0 => "SumBackward1",
            ("mean", _) if result_rank > 0 => "MeanBackward1",
            ("max", [_]) if op.results.len() == 1 => "MaxBackward1",
            ("min", [_]) if op.results.len() == 1 => "MinBackward1",
            _ => self.grad_fn,
        };
        if !special.is_empty() {
            return special.to_owned();
        }
        let capitalised =
            |word: &str| word.get(..1).unwrap_or_default().to_uppercase() + word.get(1..).unwrap_or_default();
        name.split('_').map(capitalised).collect::<String>() + "Backward0"
    }
}

/// How an operand's share follows from the upstream gradient, with the placeholders of [`stepfold_trace::Share`].
pub fn share_formula(py: &Interpreter, op: &Op, operand: usize, has_slope: bool, is_summed: bool) -> String {
    let ranks: Vec<usize> = op.operands.iter().map(|operand| operand.snapshot.shape().len()).collect();
    let rule = find(&op.name);
    let shares: &[&str] = match (rule.names.split(' ').next().unwrap_or_default(), &ranks[..]) {
        ("-", [_]) => &["{upstream} × (−1)"],
        ("**", [_, 0]) if op.operands[1].role == "2" => &["{upstream} × 2 × {0}"],
        ("@", [1, 1]) => &["{upstream} × {1}", "{upstream} × {0}"],
        ("@", [_, 1]) => &["{upstream} ⊗ {1}", "{0}ᵀ @ {upstream}"],
        ("@", [1, _]) => &["{1} @ {upstream}", "{0} ⊗ {upstream}"],
        ("linear", [1, ..]) => &["{upstream} @ {1}", "{upstream} ⊗ {0}", "{upstream}"],
        // With `alpha`, a rounding mode or a missing operand, the usual formula would not hold.
        ("+" | "-" | "*" | "/" | "**", _) if !has_slope || ranks.len() != 2 => &[],
        _ => rule.shares,
    };
    let formula = match composite_share(py, op, operand).as_ref().or(shares.get(operand)).or(shares.last()) {
        Some(formula) => (*formula).to_owned(),
        None if has_slope => format!("{{upstream}} × ∂{{result}}/∂{{{operand}}}"),
        None => format!("{{upstream}}, carried back through {}", op.name),
    };
    if is_summed { formula + ", summed where it was broadcast" } else { formula }
}

/// The formula for an op of several stages, where those show that it ran with its usual settings.
fn composite_share(py: &Interpreter, op: &Op, operand: usize) -> Option<&'static str> {
    let stages: Vec<&str> = op.stages.iter().map(|stage| &*stage.name).collect();
    let is_selective = || uses(py, op, |it| matches!(it, Primitive::Map(map) if map.function.selects));
    Some(match (&*plain_name(&op.name), &stages[..], operand, &*op.operands[operand].role) {
        ("cross_entropy", [_, "picked", "losses", "mean"], 0, _) if op.operands.len() == 2 && !is_selective() => {
            "{upstream} × (softmax({0}) − one_hot({1})) / the number of examples"
        }
        ("mse_loss", [.., "mean"], 0, _) => "{upstream} × 2 × ({0} − {1}) / the number of cells",
        ("mse_loss", [.., "sum" | "losses"], 0, _) => "{upstream} × 2 × ({0} − {1})",
        ("layer_norm" | "batch_norm" | "group_norm", ["mean", ..], 0, _) => {
            "{upstream}, scaled as {0} was, less the parts that the mean and the variance take away again"
        }
        ("layer_norm" | "batch_norm" | "group_norm", _, 1.., "weight") => {
            "{upstream} × the normalised cells, summed for each feature"
        }
        ("layer_norm" | "batch_norm" | "group_norm", _, 1.., "bias") => "{upstream}, summed for each feature",
        ("scaled_dot_product_attention", _, 2, _) => "the weightsᵀ @ {upstream}",
        ("masked_fill", _, 0, _) => "{upstream} × (0 where {1} holds, else 1)",
        _ => return None,
    })
}
