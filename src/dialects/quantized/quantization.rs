//! What the stored integers of a quantised tensor stand for, and how a node holds that.

use stepfold_base::diagnostic::{Diagnostic, counted};
use stepfold_ir::{Graph, Node, NodeId, structural};
use stepfold_ops::{Attr, Attrs};
use stepfold_tensor::{DType, Scalar, Tensor, TensorType, shape};

/// The attribute that holds a node's [`Quantizations`]. The node's type is that of the stored integers.
pub const QUANTIZATION: &str = "stepfold.quantization";

/// An integer `q` stands for `(q - zero_point) * scale`.
#[derive(Clone, Debug, PartialEq)]
pub struct Quantization {
    /// One, or one for each position along `axis`.
    pub scales: Vec<f64>,
    /// As many as there are scales.
    pub zero_points: Vec<i64>,
    pub axis: Option<usize>,
    /// The least and the greatest integer, where they are not those of the stored dtype.
    pub range: Option<(i64, i64)>,
    /// The dtype of the numbers that are stood for.
    pub expressed: DType,
}

impl Quantization {
    /// That of a value in a program, if it is quantised.
    pub fn of(graph: &Graph, id: NodeId) -> Option<Quantization> {
        let node = &graph[graph.source(id)];
        match node.args[..] {
            [op] if node.is(structural::RESULT) => {
                Quantization::of_result(&graph[graph.source(op)], node.aux_int as usize)
            }
            _ => Quantization::of_result(node, 0),
        }
    }

    pub fn of_result(node: &Node, result: usize) -> Option<Quantization> {
        Quantization::from_attr(listed(node.attrs.get(QUANTIZATION)?, "results").get(result)?)
    }

    /// Whether this can describe a tensor of that type.
    pub fn check(&self, ty: &TensorType) -> Result<(), Diagnostic> {
        let (least, greatest) = ty.dtype.integer_range().unwrap_or_default();
        let holds = |&n: &i64| (least..=greatest).contains(&n.into());
        let size =
            self.axis.map_or(Some(Some(1)), |axis| ty.dims.as_ref().map_or(Some(None), |dims| dims.get(axis).copied()));
        let complaint = match size {
            _ if !ty.dtype.is_integer() || !self.expressed.is_float() => "must store floats as integers".to_owned(),
            None => format!("has scales along an axis that a {} lacks", ty.shape_in_words()),
            Some(size) if self.scales.is_empty() || size.is_some_and(|size| size != self.scales.len()) => {
                format!("needs {}, but has {}", counted(size.unwrap_or(1), "scale"), self.scales.len())
            }
            _ if self.zero_points.len() != self.scales.len() => "needs a zero point for each scale".to_owned(),
            _ if !self.scales.iter().all(|scale| scale.is_finite() && *scale >= 0.0) => {
                "has a scale that is negative or not finite".to_owned()
            }
            _ if !self.zero_points.iter().all(holds) => format!("has a zero point that {} cannot hold", ty.dtype),
            _ if self.range.is_some_and(|(low, high)| low >= high || !holds(&low) || !holds(&high)) => {
                format!("has a range that is empty, or that {} cannot hold", ty.dtype)
            }
            _ => return Ok(()),
        };
        Err(Diagnostic::new(format!("The quantised type {complaint}.")))
    }

    /// The least and the greatest integer that may be stored in this dtype.
    pub(super) fn limits(&self, dtype: DType) -> (f64, f64) {
        let (low, high) =
            self.range.map(|(low, high)| (low.into(), high.into())).or(dtype.integer_range()).unwrap_or_default();
        (low as f64, high as f64)
    }

    /// The shape in which the scales broadcast against a tensor of this rank.
    pub(super) fn shape_within(&self, rank: usize) -> Vec<usize> {
        let along = |axis: usize| (axis..rank).map(|at| if at == axis { self.scales.len() } else { 1 }).collect();
        self.axis.map_or_else(Vec::new, along)
    }

    /// The numbers that these integers stand for.
    pub fn real(&self, stored: &Tensor) -> Result<Tensor, Diagnostic> {
        self.check(&stored.ty())?;
        self.each(stored, self.expressed, |q, scale, zero_point| (q - zero_point) * scale)
    }

    /// The integers that stand for the nearest numbers.
    pub fn stored(&self, real: &Tensor, dtype: DType) -> Result<Tensor, Diagnostic> {
        self.check(&real.ty().with_dtype(dtype))?;
        let (low, high) = self.limits(dtype);
        self.each(real, dtype, |x, scale, zero_point| (libm::round(x / scale) + zero_point).clamp(low, high))
    }

    fn each(&self, x: &Tensor, dtype: DType, convert: impl Fn(f64, f64, f64) -> f64) -> Result<Tensor, Diagnostic> {
        let stride = self.axis.map_or(1, |axis| shape::len(&x.shape()[axis + 1..]));
        Tensor::from_fn(dtype, x.shape(), |at| {
            let channel = at / stride % self.scales.len();
            Scalar::Float(convert(x.get(at).as_f64(), self.scales[channel], self.zero_points[channel] as f64))
        })
    }

    fn to_attr(&self) -> Attr {
        let scales = Tensor::from_vec(&[self.scales.len()], self.scales.clone()).ok().map(Attr::Tensor);
        let fields = [
            ("scales", scales),
            ("zero_points", Some(Attr::Tensor(Tensor::int_vector(DType::Int64, &self.zero_points)))),
            ("axis", self.axis.map(|axis| Attr::Int(axis as i64))),
            ("range", self.range.map(|(low, high)| Attr::ints([low, high]))),
            ("expressed", Some(Attr::DType(self.expressed))),
        ];
        Attr::Dict(fields.into_iter().filter_map(|(name, value)| Some((name, value?))).collect())
    }

    fn from_attr(attr: &Attr) -> Option<Quantization> {
        let Attr::Dict(fields) = attr else { return None };
        Some(Quantization {
            scales: fields.get("scales")?.as_tensor()?.iter().map(Scalar::as_f64).collect(),
            zero_points: fields.ints("zero_points"),
            axis: fields.get("axis").and_then(|axis| axis.as_int()?.try_into().ok()),
            range: <[i64; 2]>::try_from(fields.ints("range")).ok().map(Into::into),
            expressed: fields.dtype("expressed")?,
        })
    }
}

fn listed<'a>(attr: &'a Attr, side: &str) -> &'a [Attr] {
    match attr {
        Attr::Dict(sides) if let Some(Attr::List(items)) = sides.get(side) => items,
        _ => &[],
    }
}

/// An entry for each operand and each result of an op.
#[derive(Default)]
pub struct Quantizations {
    pub operands: Vec<Option<Quantization>>,
    pub results: Vec<Option<Quantization>>,
}

impl Quantizations {
    /// Notes on a node what its results stand for, and what its arguments do. It notes nothing if none is quantised.
    pub fn note(graph: &Graph, node: &mut Node, results: &[Option<Quantization>]) {
        let operands = Vec::from_iter(node.args.iter().map(|&arg| Quantization::of(graph, arg)));
        node.attrs.remove(QUANTIZATION);
        if operands.iter().chain(results).any(Option::is_some) {
            let entry = |entry: &Option<Quantization>| entry.as_ref().map_or(Attr::Bool(false), Quantization::to_attr);
            let side = |entries: &[Option<Quantization>]| Attr::List(entries.iter().map(entry).collect());
            let sides = Attrs::new().with("operands", side(&operands)).with("results", side(results));
            node.attrs.set(QUANTIZATION, Attr::Dict(sides));
        }
    }

    pub(crate) fn from_attr(attr: &Attr) -> Quantizations {
        let side = |name| listed(attr, name).iter().map(Quantization::from_attr).collect();
        Quantizations { operands: side("operands"), results: side("results") }
    }
}

/// Whether the node reads or gives a quantised value, so that it does not do to its integers what its op's name says.
pub fn is_quantized(node: &Node) -> bool {
    node.attrs.get(QUANTIZATION).is_some()
}
