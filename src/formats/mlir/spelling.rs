//! How MLIR spells the names and attributes that the graph keeps in one form. The parser and the printer share these.

/// The name that the graph uses. MHLO is read as StableHLO, whose ops mean the same.
pub fn canonical_name(written: &str) -> String {
    match (written, written.split_once('.')) {
        ("return" | "call" | "func", _) => format!("func.{written}"),
        ("module", _) => "builtin.module".to_owned(),
        ("mhlo.topk", _) => "chlo.top_k".to_owned(),
        (_, Some(("mhlo", name @ ("erf" | "acos" | "acosh" | "asin" | "asinh" | "atanh" | "cosh" | "sinh")))) => {
            format!("chlo.{name}")
        }
        (_, Some(("mhlo", name))) => match format!("stablehlo.{name}") {
            same if stepfold_dialects::find(&same).is_some() || name == "return" => same,
            _ => written.to_owned(),
        },
        _ => written.to_owned(),
    }
}

/// The `keyword = value` items of an op's pretty form, each with the attribute that it sets.
pub fn keywords(op: &str) -> &'static [(&'static str, &'static str)] {
    match op.strip_prefix("stablehlo.").unwrap_or_default() {
        "broadcast" => &[("sizes", "broadcast_sizes")],
        "broadcast_in_dim" | "dynamic_broadcast_in_dim" => &[("dims", "broadcast_dimensions")],
        "cholesky" => &[("lower", "lower")],
        "concatenate" | "get_dimension_size" | "set_dimension_size" => &[("dim", "dimension")],
        "dynamic_slice" => &[("sizes", "slice_sizes")],
        "einsum" => &[("config", "einsum_config")],
        "fft" => &[("type", "fft_type"), ("length", "fft_length")],
        "iota" | "dynamic_iota" => &[("dim", "iota_dimension")],
        "pad" => &[("low", "edge_padding_low"), ("high", "edge_padding_high"), ("interior", "interior_padding")],
        "reverse" => &[("dims", "dimensions")],
        "rng_bit_generator" => &[("algorithm", "rng_algorithm")],
        "transpose" => &[("dims", "permutation")],
        _ => &[],
    }
}

/// The keywords of `dot_general`, each with the attributes for its left and its right operand.
pub const DOT_KEYWORDS: [(&str, [&str; 2]); 2] = [
    ("batching_dims", ["lhs_batching_dimensions", "rhs_batching_dimensions"]),
    ("contracting_dims", ["lhs_contracting_dimensions", "rhs_contracting_dimensions"]),
];

/// The keywords of a convolution's `window`.
pub const WINDOW_KEYWORDS: [(&str, &str); 5] = [
    ("stride", "window_strides"),
    ("pad", "padding"),
    ("lhs_dilate", "lhs_dilation"),
    ("rhs_dilate", "rhs_dilation"),
    ("reverse", "window_reversal"),
];

/// Attributes that MLIR groups into one record.
pub struct Record {
    pub attr: &'static str,
    /// With its dialect.
    pub mnemonic: &'static str,
    pub fields: &'static [&'static str],
}

pub fn record(op: &str) -> Option<Record> {
    let (attr, mnemonic, fields): (_, _, &[&str]) = match op {
        "stablehlo.gather" | "stablehlo.dynamic_gather" => (
            "dimension_numbers",
            "stablehlo.gather",
            &[
                "offset_dims",
                "collapsed_slice_dims",
                "operand_batching_dims",
                "start_indices_batching_dims",
                "start_index_map",
                "index_vector_dim",
            ],
        ),
        "stablehlo.scatter" => (
            "scatter_dimension_numbers",
            "stablehlo.scatter",
            &[
                "update_window_dims",
                "inserted_window_dims",
                "input_batching_dims",
                "scatter_indices_batching_dims",
                "scatter_dims_to_operand_dims",
                "index_vector_dim",
            ],
        ),
        "chlo.ragged_dot" => (
            "ragged_dot_dimension_numbers",
            "chlo.ragged_dot",
            &[
                "lhs_batching_dimensions",
                "rhs_batching_dimensions",
                "lhs_contracting_dimensions",
                "rhs_contracting_dimensions",
                "lhs_ragged_dimensions",
                "rhs_group_dimensions",
            ],
        ),
        _ => return None,
    };
    Some(Record { attr, mnemonic, fields })
}

/// One bracket of `[b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]`.
pub struct ConvolutionLayout {
    pub letters: [(&'static str, &'static str); 2],
    pub spatial: &'static str,
    pub then: &'static str,
}

pub const CONVOLUTION_LAYOUTS: [ConvolutionLayout; 3] = [
    ConvolutionLayout {
        letters: [("b", "input_batch_dimension"), ("f", "input_feature_dimension")],
        spatial: "input_spatial_dimensions",
        then: "x",
    },
    ConvolutionLayout {
        letters: [("i", "kernel_input_feature_dimension"), ("o", "kernel_output_feature_dimension")],
        spatial: "kernel_spatial_dimensions",
        then: "->",
    },
    ConvolutionLayout {
        letters: [("b", "output_batch_dimension"), ("f", "output_feature_dimension")],
        spatial: "output_spatial_dimensions",
        then: "",
    },
];
