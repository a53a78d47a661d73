//! TFLite's quantised functions of one operand. Each is worked out for every stored integer, and then looked up.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use super::Quantized;
use super::fixed_point::{Multiplier, inverse_root, shift_rounding};
use super::tables::{Interpolation, logistic_16, looked_up, tanh_16};
use super::tfl::Affine;
use crate::table::Results;
use stepfold_ops::{Attr, OpResult};
use stepfold_tensor::DType::{Int16, Int32};

/// From a stored integer to that of the result, before it is held to the result's range.
type Kernel = Box<dyn Fn(i32) -> i32>;

pub fn activation(op: &Quantized) -> Results {
    let (least, greatest) = op.site.dtype(0).integer_range().ok_or_else(|| op.unsupported())?;
    let kernel = kernel(op)?;
    let (low, high) = match op.site.op.short_name() {
        "relu" => op.stored_range(0.0, f32::INFINITY),
        "relu6" => op.stored_range(0.0, 6.0),
        "relu_n1_to_1" => op.stored_range(-1.0, 1.0),
        "relu_0_to_1" => op.stored_range(0.0, 1.0),
        _ => op.stored_range(f32::NEG_INFINITY, f32::INFINITY),
    }?;
    let held = |q: i32| kernel(q).max(low as i32).min(high as i32);
    looked_up(&op.operand(0).cast(Int32), op.dtype(), least as i32..=greatest as i32, held).into_results()
}

fn kernel(op: &Quantized) -> OpResult<Kernel> {
    let (input, output) = (op.input(0)?, op.output()?);
    let is_wide = op.site.dtype(0) == Int16;
    let scaled = |factor: f32| Multiplier::of(f64::from(input.scale) * f64::from(factor) / f64::from(output.scale));
    let ratio = scaled(1.0);
    let centred = |steps: Box<dyn Fn(i32) -> i32>| -> Kernel {
        Box::new(move |q| steps(q - input.zero_point).saturating_add(output.zero_point))
    };
    let tabulated = |function: &dyn Fn(f32) -> f32| -> Kernel {
        if is_wide {
            let table = Interpolation::of(input, output, function);
            return Box::new(move |q| table.at(q));
        }
        let stored =
            |q: i32| libm::roundf(function(input.scale * (q - input.zero_point) as f32) * (1.0 / output.scale));
        let table = Vec::from_iter((-128..256).map(|q| (stored(q) + output.zero_point as f32) as i32));
        Box::new(move |q| table[(q + 128) as usize])
    };
    let name = op.site.op.short_name();
    if matches!(name, "rsqrt" | "sqrt") {
        let is_negative = op.site.value(0).is_some_and(|x| x.iter().any(|q| q.as_int() < input.zero_point.into()));
        op.site.require(!is_negative, || "is given a negative number, which LiteRT refuses too".to_owned())?;
    }
    Ok(match name {
        "relu" | "relu6" | "relu_n1_to_1" | "relu_0_to_1" => centred(Box::new(move |x| ratio.times(x))),
        "abs" => centred(Box::new(move |x| ratio.times(x.abs()))),
        "leaky_relu" => {
            let alpha = op.site.attrs.get("alpha").and_then(Attr::as_float).unwrap_or(0.0) as f32;
            let leak = scaled(alpha);
            centred(Box::new(move |x| if x < 0 { leak } else { ratio }.times(x)))
        }
        "hard_swish" if !is_wide => centred(hard_swish(input, output)),
        "logistic" if is_wide => Box::new(move |q| logistic_16(q, input.scale)),
        "tanh" if is_wide => Box::new(move |q| tanh_16(q, input.scale)),
        "logistic" => tabulated(&|x| 1.0 / (1.0 + exp(-x))),
        "tanh" => tabulated(&libm::tanhf),
        "exp" => tabulated(&exp),
        "elu" => tabulated(&|x| if x < 0.0 { libm::expm1f(x) } else { x }),
        "log" => {
            let least = if is_wide { -32768 } else { -128 };
            tabulated(&|x| {
                if x <= 0.0 { (least - output.zero_point) as f32 * output.scale } else { libm::log(x.into()) as f32 }
            })
        }
        "gelu" if op.site.attrs.flag("approximate") => tabulated(&|x| {
            0.5 * x * (1.0 + libm::tanhf(FRAC_2_SQRT_PI * FRAC_1_SQRT_2 * (x + 0.044715 * libm::powf(x, 3.0))))
        }),
        "gelu" => tabulated(&|x| 0.5 * x * libm::erfcf(x * -FRAC_1_SQRT_2)),
        "sqrt" => centred(Box::new(move |x| (libm::sqrtf(x as f32 * input.scale) / output.scale) as i32)),
        "rsqrt" if is_wide => tabulated(&|x| if x <= 0.0 { 32767.0 * output.scale } else { 1.0 / libm::sqrtf(x) }),
        "rsqrt" => {
            /// The bits after the point that the root keeps on its way.
            const KEPT: i32 = 20;
            let rescale = Multiplier::of(1.0 / f64::from(libm::sqrtf(input.scale) * output.scale)).shifted(-KEPT);
            centred(Box::new(
                move |x| if x <= 0 { i32::MAX } else { rescale.times(inverse_root(x).shifted(KEPT).times(1)) },
            ))
        }
        _ => return Err(op.unsupported()),
    })
}

/// Rounded once, as a C library's is.
fn exp(x: f32) -> f32 {
    libm::exp(x.into()) as f32
}

/// In 16-bit fixed point, from and to a distance from the zero point.
fn hard_swish(input: Affine, output: Affine) -> Kernel {
    let saturated = |x: i64| x.clamp(i16::MIN.into(), i16::MAX.into());
    let times = move |x: i64, multiplier: Multiplier| saturated((x * multiplier.short_fraction() + (1 << 14)) >> 15);
    let fine_scale = input.scale / 128.0;
    let to_output = Multiplier::of((fine_scale / output.scale).into());
    // On this scale, -3 and 3 are the ends of 16 bits.
    let to_gate = Multiplier::of((fine_scale / (3.0 / 32768.0)).into());
    Box::new(move |x| {
        let fine = i64::from(x) << 7;
        let gate = match to_gate.exponent {
            left @ 1.. => saturated(2 * times(saturated(fine << (left - 1).min(16)), to_gate)),
            right => shift_rounding(times(fine, to_gate) as i32, -right).into(),
        };
        let gated = ((gate + (1 << 15)) >> 1) * times(fine, to_output) / (1 << 15);
        shift_rounding(gated as i32, -to_output.exponent)
    })
}
