//! What the names in an expression mean.

use crate::diagnostic::{Diagnostic, Span, did_you_mean};
use crate::ops::{self, OpDef};
use crate::tensor::DType;

/// NumPy's names that are not TensorFlow's in other letters, without their underscores.
#[rustfmt::skip]
const ALIASES: &[(&str, &str)] = &[
    ("absolute", "Abs"), ("add", "AddV2"), ("amax", "Max"), ("amin", "Min"), ("arange", "Range"), ("astype", "Cast"),
    ("clip", "ClipByValue"), ("concat", "ConcatV2"), ("concatenate", "ConcatV2"), ("divide", "RealDiv"),
    ("flip", "ReverseV2"), ("floordivide", "FloorDiv"), ("full", "Fill"), ("gather", "GatherV2"), ("mod", "FloorMod"),
    ("multiply", "Mul"), ("negative", "Neg"), ("norm", "EuclideanNorm"), ("power", "Pow"), ("select", "SelectV2"),
    ("stack", "Pack"), ("subtract", "Sub"), ("take", "GatherV2"), ("unstack", "Unpack"), ("where", "SelectV2"),
];

/// Functions that are several ops.
pub const COMPOUNDS: [&str; 8] = ["var", "std", "logsumexp", "dot", "flatten", "ravel", "zeros", "ones"];

/// Whether `name.` may go before a function's name, to no effect.
pub fn is_module(name: &str) -> bool {
    matches!(name, "np" | "numpy" | "jnp" | "jax" | "lax" | "tf" | "nn" | "math" | "linalg" | "raw_ops")
}

/// Whether the name stands for itself, and so cannot be a variable.
pub fn is_word(name: &str) -> bool {
    matches!(name, "None" | "newaxis" | "SAME" | "VALID") || name.parse::<DType>().is_ok()
}

pub fn function(name: &str, span: Span) -> Result<&'static OpDef, Diagnostic> {
    let plain = name.trim_start_matches("reduce_").replace('_', "").to_lowercase();
    let plain = plain.strip_prefix("arc").map_or(plain.clone(), |rest| format!("a{rest}"));
    let alias = || ops::find(ALIASES.iter().find(|alias| alias.0 == plain)?.1);
    let in_other_letters = || ops::all().find(|op| op.name.trim_end_matches("V2").eq_ignore_ascii_case(&plain));
    ops::find(name).or_else(alias).or_else(in_other_letters).ok_or_else(|| {
        let lower: Vec<String> = ops::all().map(|op| op.name.trim_end_matches("V2").to_lowercase()).collect();
        let known = lower.iter().map(String::as_str).chain(ALIASES.iter().map(|alias| alias.0)).chain(COMPOUNDS);
        Diagnostic::at(span, format!("There is no function named {name:.40}.{}", did_you_mean(&plain, known)))
    })
}
