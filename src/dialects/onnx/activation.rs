//! Activation functions: as ops, and by name inside fused and recurrent ops.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use super::arguments::{Arguments, Known};
use super::pointwise::{formula, map};
use super::rows::{alike, choice, float, op};
use super::terms::{Inputs, Terms};
use stepfold_ops::primitive::{Term, functions as f};
use stepfold_ops::{AttrDef, Class, Lowered, Lowering, OpDef, OpResult, Signature};
use stepfold_tensor::DTypes;

const FLOAT: DTypes = DTypes::FLOAT;
const APPROXIMATE: &[AttrDef] = &[choice("approximate", &["none", "tanh"])];
const UNIT_ALPHA: &[AttrDef] = &[float("alpha", 1.0)];

/// An op that is the [`Activation`] of its own name.
const fn named(name: &'static str, doc: &'static str, attrs: &'static [AttrDef]) -> OpDef {
    let lower = |op: &mut Lowering| {
        let site = op.signature;
        let settings = site.op.attrs.iter().map(|attr| site.float(attr.name));
        op.give([Activation::named(site, site.op.short_name(), settings.clone(), settings.skip(1))?.of(first(op))])
    };
    formula(name, 1, FLOAT, doc, lower).attrs(attrs)
}

#[rustfmt::skip]
pub static OPS: &[OpDef] = &[
    map("onnx.Relu", 1, DTypes::REAL, f::RELU, "x where it is positive, and else 0."),
    map("onnx.Sigmoid", 1, FLOAT, f::SIGMOID, "1 / (1 + exp(-x)).").saturating(),
    map("onnx.Softplus", 1, FLOAT, f::SOFTPLUS, "log(1 + exp(x))."),
    map("onnx.Softsign", 1, FLOAT, f::SOFTSIGN, "x / (1 + |x|)."),
    named("onnx.LeakyRelu", "x where it is positive, and else alpha times x.", &[float("alpha", 0.01)]),
    named("onnx.ThresholdedRelu", "x where it is above alpha, and else 0.", UNIT_ALPHA),
    named("onnx.Elu", "x where it is positive, and else alpha × (exp(x) - 1).", UNIT_ALPHA),
    named("onnx.Selu", "Elu, times gamma.", &[float("alpha", 1.673_263_2), float("gamma", 1.050_701)]),
    named("onnx.Celu", "x where it is positive, and else alpha × (exp(x / alpha) - 1).", UNIT_ALPHA),
    named("onnx.HardSigmoid", "alpha × x + beta, held between 0 and 1.", &[float("alpha", 0.2), float("beta", 0.5)]).saturating(),
    named("onnx.HardSwish", "x times a hard sigmoid of x.", &[]),
    named("onnx.Mish", "x × tanh(softplus(x)).", &[]),
    named("onnx.Swish", "x × sigmoid(alpha × x).", UNIT_ALPHA),
    named("com.microsoft.QuickGelu", "x × sigmoid(alpha × x), which is close to GELU.", &[float("alpha", 1.702)]),
    formula("onnx.Shrink", 1, DTypes::REAL, "0 within lambd of zero, and else x moved towards zero by bias.", shrink).attrs(&[float("bias", 0.0), float("lambd", 0.5)]),
    formula("onnx.Gelu", 1, FLOAT, "x times the chance that a normal variable is below x.", |op| op.give([chosen_gelu(op)])).attrs(APPROXIMATE),
    formula("com.microsoft.Gelu", 1, FLOAT, "x times the chance that a normal variable is below x.", |op| op.give([gelu(first(op))])),
    with_parameter("onnx.PRelu", 2, "x where it is positive, and else x times its slope.", |op| leaky(op.operands[0], op.operands[1]).into_result()),
    with_parameter("com.microsoft.BiasGelu", 2, "Adds a bias, and takes GELU.", |op| op.give([gelu(biased(op))])),
    with_parameter("com.microsoft.FastGelu", 1, "Adds a bias, and takes GELU by way of tanh.", |op| op.give([tanh_gelu(biased(op))])),
    gated("onnx.SwiGLU", "Swish of the first, times the second.", |op| op.give([swish(first(op), op.signature.float("alpha")) * op.operands[1].widened()])).attrs(UNIT_ALPHA),
    gated("onnx.GeGLU", "GELU of the first, times the second.", |op| op.give([chosen_gelu(op) * op.operands[1].widened()])).attrs(APPROXIMATE),
];

/// An op whose second input broadcasts to the first.
const fn with_parameter(
    name: &'static str,
    least: usize,
    doc: &'static str,
    lower: fn(&mut Lowering) -> Lowered,
) -> OpDef {
    fn check(site: &Signature) -> Known<()> {
        site.require_alike([0, 1], if site.op.dialect() == "onnx" { DTypes::REAL } else { FLOAT })?;
        Ok(site.require_spreads(1, site.ranked(0)?)?)
    }
    op(name, least..=2, Class::Pointwise, doc, (|site| alike(site, check(site)), lower))
}

const fn gated(name: &'static str, doc: &'static str, lower: fn(&mut Lowering) -> Lowered) -> OpDef {
    op(
        name,
        2..=2,
        Class::Pointwise,
        doc,
        (|site| site.require_dtype(0, FLOAT).and(Ok(vec![site.one_type(0..2)?])), lower),
    )
}

fn first<'b>(op: &Lowering<'_, 'b>) -> Term<'b> {
    op.operands[0].widened()
}

fn biased<'b>(op: &Lowering<'_, 'b>) -> Term<'b> {
    op.wide(1).map_or(first(op), |bias| (first(op) + bias).stage("biased", "Adds the bias."))
}

fn chosen_gelu<'b>(op: &Lowering<'_, 'b>) -> Term<'b> {
    if op.signature.attrs.text("approximate") == "tanh" { tanh_gelu(first(op)) } else { gelu(first(op)) }
}

const SHARE: &str =
    "Finds how much of each cell to let through: near 0 for a negative one, and near 1 for a positive one.";

fn gelu(x: Term) -> Term {
    x * (((x * FRAC_1_SQRT_2).then(&f::ERF) + 1.0) * 0.5).stage("gate", SHARE)
}

fn tanh_gelu(x: Term) -> Term {
    let slope = FRAC_2_SQRT_PI * FRAC_1_SQRT_2;
    let inner = x * (x.square() * (0.044_715 * slope) + slope);
    x * ((inner.then(&f::TANH) + 1.0) * 0.5).stage("gate", SHARE)
}

pub fn swish(x: Term, alpha: f64) -> Term {
    x * x.scaled(alpha).then(&f::SIGMOID).stage("gate", SHARE)
}

fn leaky<'b>(x: Term<'b>, slope: Term<'b>) -> Term<'b> {
    x.is(&f::LESS, 0.0).select(x * slope, x)
}

fn elu(x: Term, alpha: f64, stretch: f64) -> Term {
    x.is(&f::LESS, 0.0).select(x.scaled(1.0 / stretch).then(&f::EXPM1).scaled(alpha), x)
}

fn shrink(op: &mut Lowering) -> Lowered {
    let x = if op.dtype().is_float() { first(op) } else { op.operands[0].cast(stepfold_tensor::DType::Float64) };
    let [bias, threshold] = ["bias", "lambd"].map(|name| op.signature.float(name));
    let upper = (x - bias).only_where(x.is(&f::GREATER, threshold));
    op.give([x.is(&f::LESS, -threshold).select(x + bias, upper)])
}

type Formula = for<'b> fn(Term<'b>, f64, f64) -> Term<'b>;

/// Each name, the defaults of the settings that it takes, and its formula in x and those settings.
#[rustfmt::skip]
static ACTIVATIONS: &[(&str, &[f32], Formula)] = &[
    ("Relu", &[], |x, _, _| x.then(&f::RELU)),
    ("Tanh", &[], |x, _, _| x.then(&f::TANH)),
    ("Sigmoid", &[], |x, _, _| x.then(&f::SIGMOID)),
    ("Softplus", &[], |x, _, _| x.then(&f::SOFTPLUS)),
    ("Softsign", &[], |x, _, _| x.then(&f::SOFTSIGN)),
    ("Mish", &[], |x, _, _| x * x.then(&f::SOFTPLUS).then(&f::TANH)),
    ("HardSwish", &[], |x, _, _| x * (x * (1.0 / 6.0) + 0.5).clipped(0.0, 1.0)),
    ("LeakyRelu", &[0.01], |x, alpha, _| leaky(x, x.number(alpha))),
    ("ThresholdedRelu", &[1.0], |x, alpha, _| x.only_where(x.is(&f::GREATER, alpha))),
    ("Elu", &[1.0], |x, alpha, _| elu(x, alpha, 1.0)),
    ("Celu", &[1.0], |x, alpha, _| elu(x, alpha, alpha)),
    ("Swish", &[1.0], |x, alpha, _| swish(x, alpha)),
    ("QuickGelu", &[1.702], |x, alpha, _| swish(x, alpha)),
    ("Selu", &[1.673_263_2, 1.050_701], |x, alpha, gamma| elu(x, alpha, 1.0) * gamma),
    ("HardSigmoid", &[0.2, 0.5], |x, alpha, beta| (x * alpha + beta).clipped(0.0, 1.0)),
    ("Affine", &[1.0, 0.0], |x, alpha, beta| x * alpha + beta),
    ("ScaledTanh", &[1.0, 1.0], |x, alpha, beta| (x * beta).then(&f::TANH) * alpha),
    ("Clip", &[f32::MIN, f32::MAX], |x, low, high| x.clipped(low, high)),
];

#[derive(Clone, Copy)]
pub struct Activation {
    formula: Formula,
    settings: [f64; 2],
}

impl Activation {
    /// It draws only the settings that it has: the first from `alphas`, and the second from `betas`.
    pub fn named(
        site: &Signature,
        name: &str,
        mut alphas: impl Iterator<Item = f64>,
        mut betas: impl Iterator<Item = f64>,
    ) -> OpResult<Activation> {
        let found = ACTIVATIONS.iter().find(|(known, ..)| known.eq_ignore_ascii_case(name));
        let &(_, defaults, formula) =
            found.ok_or_else(|| site.fault(format!("has the unknown activation {name:.60}")))?;
        let alpha = defaults.first().map(|&usual| alphas.next().unwrap_or(usual.into()));
        let beta = defaults.get(1).map(|&usual| betas.next().unwrap_or(usual.into()));
        Ok(Activation { formula, settings: [alpha, beta].map(Option::unwrap_or_default) })
    }

    /// That of a fused op, if it has one.
    pub fn fused(site: &Signature, settings: Vec<f64>) -> OpResult<Option<Activation>> {
        let name = site.optional("activation", "a name", |name| name.as_str().map(str::to_owned))?;
        name.map(|name| Activation::named(site, &name, settings.iter().copied(), settings.iter().copied().skip(1)))
            .transpose()
    }

    pub fn of(self, x: Term) -> Term {
        (self.formula)(x, self.settings[0], self.settings[1])
    }
}
