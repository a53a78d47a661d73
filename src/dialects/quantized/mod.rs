//! Ops on quantised tensors. TFLite's work in fixed point, as LiteRT's reference kernels do. StableHLO's work on the
//! numbers that the integers stand for, as its specification says.

mod activations;
mod arithmetic;
mod fixed_point;
mod hlo;
mod products;
mod quantization;
mod rows;
mod tables;
mod tfl;

pub(crate) use fixed_point::FUNCTIONS;
pub use quantization::{QUANTIZATION, Quantization, Quantizations, is_quantized};

use crate::InProgram;
use crate::chain::Chain;
use crate::table::{Results, constant, recipe};
use stepfold_ops::{Class, OpDef, OpError, OpResult, Operand, Site};
use stepfold_tensor::{DType, DTypes, TensorType};

const QUANTIZES: &str =
    "Gives the integers that stand for the nearest numbers, under the result's scale and zero point.";
const DEQUANTIZES: &str = "Gives the numbers that quantised integers stand for.";

pub(crate) static OPS: &[OpDef] = &[
    constant("tfl.pseudo_qconst"),
    recipe("tfl.quantize", 1, Class::Pointwise, QUANTIZES, between_floats),
    recipe("tfl.dequantize", 1, Class::Pointwise, DEQUANTIZES, between_floats),
    recipe("stablehlo.uniform_quantize", 1, Class::Pointwise, QUANTIZES, between_floats),
    recipe("stablehlo.uniform_dequantize", 1, Class::Pointwise, DEQUANTIZES, between_floats),
];

/// TFLite dequantises float16 weights too.
fn between_floats(site: &Site) -> Results {
    let dtype = site.stated_dtype(0, DType::Float32);
    site.require(site.dtype(0).is_float() && dtype.is_float(), || {
        "needs a quantised type for its integers".to_owned()
    })?;
    Chain::operand(site, 0).cast(dtype).into_results()
}

/// Whether the op does to the stored integers just what it does to any others.
pub(crate) fn acts_on_stored(site: &Site, types: &Quantizations) -> bool {
    if site.op.dialect() == "tfl" { tfl::acts_on_stored(site) } else { hlo::acts_on_stored(site, types) }
}

/// The results of any other op.
pub(crate) fn results(site: &Site, types: Quantizations) -> Results {
    let known = types.operands.iter().zip(site.operands.iter().map(|x| Some(&x.ty)));
    for (quantization, ty) in known.chain(types.results.iter().zip(site.declared.iter().map(Option::as_ref))) {
        quantization.as_ref().zip(ty).map_or(Ok(()), |(quantization, ty)| quantization.check(ty))?;
    }
    let mut op = Quantized { site, types, results: Vec::new() };
    op.results = op.result_types()?;
    match site.op.dialect() {
        _ if !site.is_running => Ok(op.results.into_iter().map(Operand::from).collect()),
        "tfl" => tfl::results(&op),
        "stablehlo" | "chlo" if site.op.regions.most == 0 => hlo::results(&op),
        _ => Err(op.unsupported()),
    }
}

/// One use of an op with a quantised operand or result.
struct Quantized<'s> {
    site: &'s Site<'s>,
    types: Quantizations,
    /// The types of the stored results. Once they are known, the operands' shapes are known to fit the op.
    results: Vec<TensorType>,
}

impl<'s> Quantized<'s> {
    fn operand_type(&self, operand: usize) -> Option<&Quantization> {
        self.types.operands.get(operand)?.as_ref()
    }

    fn result_type(&self, result: usize) -> Option<&Quantization> {
        self.types.results.get(result)?.as_ref()
    }

    /// The stated types, with floats in the place of quantised integers.
    fn expressed_results(&self) -> Vec<Option<TensorType>> {
        let expressed = |(at, ty): (usize, &Option<TensorType>)| {
            ty.as_ref().map(|ty| ty.with_dtype(self.result_type(at).map_or(ty.dtype, |result| result.expressed)))
        };
        self.site.declared.iter().enumerate().map(expressed).collect()
    }

    /// The shapes are those that the op gives on floats.
    fn result_types(&self) -> OpResult<Vec<TensorType>> {
        let site = self.site;
        let bias = products::bias_position(site.op);
        let expressed = |(at, x): (usize, &Operand)| match self.operand_type(at) {
            Some(quantization) => x.ty.with_dtype(quantization.expressed).into(),
            None if bias == Some(at) && x.ty.dtype.is_integer() => x.ty.with_dtype(DType::Float32).into(),
            None => Operand { id: None, ..x.clone() },
        };
        let operands = Vec::from_iter(site.operands.iter().enumerate().map(expressed));
        let results = site.op.infer_results(&operands, &site.attrs, &self.expressed_results())?;
        let stored = |(at, x): (usize, Operand)| x.ty.with_dtype(site.stated_dtype(at, x.ty.dtype));
        Ok(results.into_iter().enumerate().map(stored).collect())
    }

    fn unsupported(&self) -> OpError {
        let dtype = self.site.operands.first().map_or(self.dtype(), |x| x.ty.dtype);
        self.site
            .fault(format!("is not known to stepfold with these quantised types, from {dtype} to {}", self.dtype()))
    }

    /// Refuses a first operand that is stored in another dtype.
    fn require_stored(&self, allowed: DTypes) -> OpResult<()> {
        if allowed.contains(self.site.dtype(0)) { Ok(()) } else { Err(self.unsupported()) }
    }

    /// The dtype of the first result.
    fn dtype(&self) -> DType {
        self.results.first().map_or(DType::Float32, |ty| ty.dtype)
    }

    fn operand(&self, position: usize) -> Chain<'s> {
        Chain::operand(self.site, position)
    }

    /// An operand less its zero point, in a dtype that holds that.
    fn centred(&self, position: usize, dtype: DType) -> Chain<'s> {
        let x = self.operand(position).cast(dtype);
        match self.operand_type(position).filter(|own| own.zero_points.iter().any(|&zero_point| zero_point != 0)) {
            Some(own) => x.clone() - x.numbers(&self.along(position, own), |at| own.zero_points[at] as f64),
            None => x,
        }
    }

    fn along(&self, position: usize, own: &Quantization) -> Vec<usize> {
        own.shape_within(self.site.known_dims(position).len())
    }

    /// The numbers that an operand stands for. One that is not quantised stands for itself.
    fn dequantized(&self, position: usize) -> Chain<'s> {
        let Some(own) = self.operand_type(position) else { return self.operand(position) };
        let wide = if self.site.dtype(position).bits() < 32 { DType::Int32 } else { DType::Int64 };
        let steps = self.centred(position, wide).cast(own.expressed);
        steps.numbers(&self.along(position, own), |at| own.scales[at]).by("tf.Mul", &steps)
    }
}
