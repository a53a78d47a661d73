//! The name of each operator, and its options as the attributes of its op.

use super::flatbuffer::{Read, Table};
use super::schema::code;
use stepfold_base::limits::MAX_RANK;
use stepfold_ops::{Attr, Attrs};
use stepfold_tensor::{DType, Scalar};

/// The builtin operators in the order of their codes, under the names that the tfl dialect has for them.
const BUILTINS: &str = "\
    add average_pool_2d concatenation conv_2d depthwise_conv_2d depth_to_space dequantize embedding_lookup floor \
    fully_connected hashtable_lookup l2_normalization l2_pool_2d local_response_normalization logistic \
    lsh_projection lstm max_pool_2d mul relu relu_n1_to_1 relu6 reshape resize_bilinear rnn softmax space_to_depth \
    svdf tanh concat_embeddings skip_gram call custom embedding_lookup_sparse pad unidirectional_sequence_rnn gather \
    batch_to_space_nd space_to_batch_nd transpose mean sub div squeeze unidirectional_sequence_lstm strided_slice \
    bidirectional_sequence_rnn exp topk_v2 split log_softmax delegate bidirectional_sequence_lstm cast prelu maximum \
    arg_max minimum less neg padv2 greater greater_equal less_equal select slice sin transpose_conv sparse_to_dense \
    tile expand_dims equal not_equal log sum sqrt rsqrt shape pow arg_min fake_quant reduce_prod reduce_max pack \
    logical_or one_hot logical_and logical_not unpack reduce_min floor_div reduce_any square zeros_like fill \
    floor_mod range resize_nearest_neighbor leaky_relu squared_difference mirror_pad abs split_v unique ceil \
    reverse_v2 add_n gather_nd cos where rank elu reverse_sequence matrix_diag quantize matrix_set_diag round \
    hard_swish if while non_max_suppression_v4 non_max_suppression_v5 scatter_nd select_v2 densify segment_sum \
    batch_matmul placeholder_for_greater_op_codes cumsum call_once broadcast_to rfft2d conv_3d imag real complex_abs \
    hashtable hashtable_find hashtable_import hashtable_size reduce_all conv_3d_transpose var_handle read_variable \
    assign_variable broadcast_args random_standard_normal bucketize random_uniform multinomial gelu \
    dynamic_update_slice relu_0_to_1 unsorted_segment_prod unsorted_segment_max unsorted_segment_sum atan2 \
    unsorted_segment_min sign bitcast bitwise_xor right_shift stablehlo_logistic stablehlo_add stablehlo_divide \
    stablehlo_multiply stablehlo_maximum stablehlo_reshape stablehlo_clamp stablehlo_concatenate \
    stablehlo_broadcast_in_dim stablehlo_convolution stablehlo_slice stablehlo_custom_call stablehlo_reduce \
    stablehlo_abs stablehlo_and stablehlo_cosine stablehlo_exponential stablehlo_floor stablehlo_log \
    stablehlo_minimum stablehlo_negate stablehlo_or stablehlo_power stablehlo_remainder stablehlo_rsqrt \
    stablehlo_select stablehlo_subtract stablehlo_tanh stablehlo_scatter stablehlo_compare stablehlo_convert \
    stablehlo_dynamic_slice stablehlo_dynamic_update_slice stablehlo_pad stablehlo_iota stablehlo_dot_general \
    stablehlo_reduce_window stablehlo_sort stablehlo_while stablehlo_gather stablehlo_transpose dilate \
    stablehlo_rng_bit_generator reduce_window stablehlo_composite stablehlo_shift_left stablehlo_cbrt stablehlo_case";

/// Such as `tfl.conv_2d`. A custom operator has its own name after `custom.`.
pub fn op_name(table: Table) -> Read<String> {
    let number = table.number(code::BUILTIN, 0u32)?.max(table.number(code::SHORT, 0u8)?.into());
    Ok(match BUILTINS.split(' ').nth(number as usize) {
        Some("custom") => format!("custom.{:.100}", table.string(code::CUSTOM)?),
        Some(name) => format!("tfl.{name}"),
        None => format!("tfl.builtin_{number}"),
    })
}

/// One field of an operator's options.
#[derive(Clone, Copy)]
enum Field {
    Int(&'static str),
    /// An integer that is 1 by default.
    Factor(&'static str),
    Flag(&'static str),
    Float(&'static str),
    Ints(&'static str),
    Choice(&'static str, &'static [&'static str]),
    Unused,
}

use Field::*;

const PADDING: Field = Choice("padding", &["SAME", "VALID"]);
const FUSED: Field =
    Choice("fused_activation_function", &["NONE", "RELU", "RELU_N1_TO_1", "RELU6", "TANH", "SIGN_BIT"]);
const STRIDE_W: Field = Int("stride_w");
const STRIDE_H: Field = Int("stride_h");
const DILATION_W: Field = Factor("dilation_w_factor");
const DILATION_H: Field = Factor("dilation_h_factor");
const ASYMMETRIC: Field = Flag("asymmetric_quantize_inputs");

/// The fields of an op's options, in the order of their numbers.
#[rustfmt::skip]
fn fields(op: &str) -> &'static [Field] {
    match op.trim_start_matches("tfl.") {
        "add" | "sub" | "mul" | "div" | "l2_normalization" => &[FUSED],
        "average_pool_2d" | "max_pool_2d" => &[PADDING, STRIDE_W, STRIDE_H, Int("filter_width"), Int("filter_height"), FUSED],
        "batch_matmul" => &[Flag("adj_x"), Flag("adj_y"), ASYMMETRIC],
        "concatenation" => &[Int("axis"), FUSED],
        "conv_2d" => &[PADDING, STRIDE_W, STRIDE_H, FUSED, DILATION_W, DILATION_H],
        "conv_3d" => &[PADDING, Int("stride_d"), STRIDE_W, STRIDE_H, FUSED, Factor("dilation_d_factor"), DILATION_W, DILATION_H],
        "cumsum" => &[Flag("exclusive"), Flag("reverse")],
        "depth_to_space" | "space_to_depth" => &[Int("block_size")],
        "depthwise_conv_2d" => &[PADDING, STRIDE_W, STRIDE_H, Int("depth_multiplier"), FUSED, DILATION_W, DILATION_H],
        "fully_connected" => &[FUSED, Choice("weights_format", &["DEFAULT", "SHUFFLED4x16INT8"]), Flag("keep_num_dims"), ASYMMETRIC],
        "gather" => &[Int("axis"), Int("batch_dims")],
        "gelu" => &[Flag("approximate")],
        "leaky_relu" => &[Float("alpha")],
        "local_response_normalization" => &[Int("radius"), Float("bias"), Float("alpha"), Float("beta")],
        "mean" | "sum" | "reduce_all" | "reduce_any" | "reduce_max" | "reduce_min" | "reduce_prod" => &[Flag("keep_dims")],
        "mirror_pad" => &[Choice("mode", &["REFLECT", "SYMMETRIC"])],
        "one_hot" => &[Int("axis")],
        "pack" => &[Int("values_count"), Int("axis")],
        "reshape" => &[Ints("new_shape")],
        "resize_bilinear" => &[Unused, Unused, Flag("align_corners"), Flag("half_pixel_centers")],
        "resize_nearest_neighbor" => &[Flag("align_corners"), Flag("half_pixel_centers")],
        "softmax" => &[Float("beta")],
        "split" | "split_v" => &[Int("num_splits")],
        "squeeze" => &[Ints("squeeze_dims")],
        "strided_slice" => &[Int("begin_mask"), Int("end_mask"), Int("ellipsis_mask"), Int("new_axis_mask"), Int("shrink_axis_mask"), Flag("offset")],
        "transpose_conv" => &[PADDING, STRIDE_W, STRIDE_H, FUSED],
        "unpack" => &[Int("num"), Int("axis")],
        _ => &[],
    }
}

pub fn attrs(op: &str, options: Table) -> Read<Attrs> {
    let mut attrs = Attrs::new();
    for (number, field) in fields(op).iter().enumerate() {
        let (name, value) = match *field {
            Int(name) => (name, Attr::Int(options.number(number, 0i32)?.into())),
            Factor(name) => (name, Attr::Int(options.number(number, 1i32)?.into())),
            Flag(name) => (name, Attr::Bool(options.number(number, 0u8)? != 0)),
            Float(name) => (
                name,
                Attr::Float(Scalar::Float(options.number(number, 0f32)?.into()).shortest_decimal(DType::Float32)),
            ),
            // One more than a tensor can have axes is enough to be refused.
            Ints(name) => {
                (name, Attr::ints(options.numbers::<i32>(number)?.into_iter().take(MAX_RANK + 1).map(i64::from)))
            }
            Choice(name, cases) => {
                let case = options.number(number, 0u8)?;
                (name, cases.get(usize::from(case)).map_or(Attr::Int(case.into()), |&case| Attr::Str(case.into())))
            }
            Unused => continue,
        };
        attrs.set(name, value);
    }
    Ok(attrs)
}
