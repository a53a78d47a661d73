//! The lessons that come with stepfold. Their text is in `static/lessons`.

macro_rules! lessons {
    ($($id:literal),*) => {
        &[$(($id, include_str!(concat!("../../static/lessons/", $id, ".md")))),*]
    };
}

/// Each id and text, in the order of the index.
#[rustfmt::skip]
pub static BUILT_IN: &[(&str, &str)] = lessons![
    "axis", "keepdims", "empty-axes",
    "argmax-ties", "nan", "nothing", "empty-segments",
    "integer-mean", "float-order", "softmax",
    "same-padding", "slice-masks",
    "gradient-tie", "replica-means",
    "rule-order", "argmax-round-trip", "six-machines", "wrong-rule"
];
