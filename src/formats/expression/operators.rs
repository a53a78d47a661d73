//! Operators, indexing and properties.

use super::builder::{Builder, Built, Term};
use crate::limits::MAX_RANK;
use crate::ops::{Attr, Attrs, math};
use crate::tensor::{DType, DTypes, Scalar};

pub enum Index {
    /// A position, a tensor of positions, or `None` for a new axis.
    One(Term),
    /// Start, stop and perhaps step.
    Range(Vec<Option<Term>>),
    Ellipsis,
}

impl Builder<'_> {
    pub fn prefix(&mut self, sign: &str, operand: Term) -> Built<Term> {
        match (sign, &operand) {
            ("+", _) => Ok(operand),
            ("-", Term::Number(value)) => Ok(Term::Number(math::neg(*value))),
            ("-", _) => self.apply("Neg", &[&operand]),
            _ if self.is_integer(&[&operand]) => self.apply("Invert", &[&operand]),
            _ => self.apply("LogicalNot", &[&operand]),
        }
    }

    fn is_integer(&self, terms: &[&Term]) -> bool {
        self.common_dtype(terms.iter().copied(), DTypes::ALL).is_integer()
    }

    pub fn infix(&mut self, sign: &str, left: Term, right: Term) -> Built<Term> {
        let op = match (sign, &left, &right) {
            // `1+2j` is one literal.
            ("+", &Term::Number(re), &Term::Number(im @ Scalar::Complex(_))) => {
                return Ok(Term::Number(math::add(re, im)));
            }
            ("-", &Term::Number(re), &Term::Number(im @ Scalar::Complex(_))) => {
                return Ok(Term::Number(math::sub(re, im)));
            }
            ("@", ..) => return self.matrix_product(&left, &right),
            ("/", ..) => {
                let dtype = self.common_dtype([&left, &right], DTypes::INEXACT);
                let (left, right) = (Term::Node(self.node(&left, dtype)?), Term::Node(self.node(&right, dtype)?));
                return self.apply("RealDiv", &[&left, &right]);
            }
            ("&", ..) if !self.is_integer(&[&left, &right]) => "LogicalAnd",
            ("|", ..) if !self.is_integer(&[&left, &right]) => "LogicalOr",
            ("^", ..) if self.common_dtype([&left, &right], DTypes::ALL).is_inexact() => {
                return Err(self.fault("`^` is exclusive or, which floats do not have. For a power, write `**`."));
            }
            ("^", ..) if !self.is_integer(&[&left, &right]) => "NotEqual",
            _ => OPERATORS.iter().find(|operator| operator.0 == sign).map_or("", |operator| operator.1),
        };
        self.apply(op, &[&left, &right])
    }

    /// As NumPy's `matmul`, where a vector stands for a row on the left and for a column on the right.
    pub fn matrix_product(&mut self, left: &Term, right: &Term) -> Built<Term> {
        match (self.rank(left), self.rank(right)) {
            (_, Some(1)) => {
                self.apply("Mul", &[left, right]).and_then(|terms| self.apply("Sum", &[&terms, &Term::int(-1)]))
            }
            (Some(1), _) => {
                let column = self.apply("ExpandDims", &[left, &Term::int(-1)])?;
                self.apply("Mul", &[&column, right]).and_then(|terms| self.apply("Sum", &[&terms, &Term::int(-2)]))
            }
            (Some(2), Some(2)) => self.apply("MatMul", &[left, right]),
            _ => self.apply("BatchMatMulV2", &[left, right]),
        }
    }

    pub fn property(&mut self, term: Term, name: &str) -> Built<Term> {
        match name {
            "values" | "indices" if self.is_results(&term) => {
                self.index(term, vec![Index::One(Term::int((name == "indices").into()))])
            }
            "T" => self.axes(&term, true).and_then(|axes| self.apply("Transpose", &[&term, &axes])),
            "shape" => self.apply("Shape", &[&term]),
            "size" => self.apply("Size", &[&term]),
            "ndim" => self.apply("Rank", &[&term]),
            "real" => self.apply("Real", &[&term]),
            "imag" => self.apply("Imag", &[&term]),
            _ => Err(self.fault(format!("A tensor has no property {name:.40}. To call a function, add `()`."))),
        }
    }

    /// All the axes of a tensor, whether or not its rank is known.
    pub fn axes(&mut self, term: &Term, is_reversed: bool) -> Built<Term> {
        if let Some(rank) = self.rank(term) {
            let axes = 0..rank as i64;
            return Ok(if is_reversed { Term::ints(axes.rev()) } else { Term::ints(axes) });
        }
        let rank = self.apply("Rank", &[term])?;
        let axes = self.apply("Range", &[&Term::int(0), &rank, &Term::int(1)])?;
        if is_reversed { self.apply("ReverseV2", &[&axes, &Term::ints([0])]) } else { Ok(axes) }
    }

    pub fn index(&mut self, term: Term, indices: Vec<Index>) -> Built<Term> {
        match (&term, &indices[..]) {
            (Term::List(results), [Index::One(number)]) if self.is_results(&term) => {
                let at = number
                    .as_int()
                    .and_then(|at| usize::try_from(if at < 0 { at + results.len() as i64 } else { at }).ok());
                let complaint =
                    || self.fault(format!("The op has {} results. Pick one by its number, from 0.", results.len()));
                at.and_then(|at| results.get(at)).cloned().ok_or_else(complaint)
            }
            (_, [Index::One(positions @ (Term::Node(_) | Term::List(_)))]) => {
                self.apply("GatherV2", &[&term, positions, &Term::int(0)])
            }
            _ if indices.len() > MAX_RANK => Err(self.fault(format!("A tensor can have at most {MAX_RANK} axes."))),
            _ => self.slice(term, indices),
        }
    }

    fn slice(&mut self, term: Term, indices: Vec<Index>) -> Built<Term> {
        let (mut bounds, mut masks) = ([Vec::new(), Vec::new(), Vec::new()], Attrs::new());
        for (at, index) in indices.into_iter().enumerate() {
            let mut mark = |mask: &str| masks.set(mask, Attr::Int(masks.int(mask) | 1 << at));
            let mut parts = [0, 0, 1].map(Term::int);
            match index {
                Index::Ellipsis => mark("ellipsis_mask"),
                Index::One(position) if position.is_none() => mark("new_axis_mask"),
                Index::One(position) => {
                    mark("shrink_axis_mask");
                    parts[1] = match position.as_int() {
                        Some(position) => Term::int(position.saturating_add(1)),
                        None => self.apply("AddV2", &[&position, &Term::int(1)])?,
                    };
                    parts[0] = position;
                }
                Index::Range(given) => {
                    for ((part, given), mask) in
                        parts.iter_mut().zip(given).zip([Some("begin_mask"), Some("end_mask"), None])
                    {
                        match given.filter(|given| !given.is_none()) {
                            Some(given) => *part = given,
                            None => mask.into_iter().for_each(&mut mark),
                        }
                    }
                }
            }
            bounds.iter_mut().zip(parts).for_each(|(list, part)| list.push(part));
        }
        let bounds = bounds.map(|list| Term::List(list.into()));
        let dtype = self.common_dtype(&bounds, DTypes::INDEX);
        if !matches!(dtype, DType::Int32 | DType::Int64) {
            return Err(self.fault(format!("An index must be int32 or int64, but one here is {dtype}.")));
        }
        let mut inputs = vec![term];
        for bound in &bounds {
            inputs.push(Term::Node(self.node(bound, dtype)?));
        }
        self.apply_with("StridedSlice", &inputs, masks)
    }
}

#[rustfmt::skip]
const OPERATORS: [(&str, &str); 17] = [
    ("+", "AddV2"), ("-", "Sub"), ("*", "Mul"), ("//", "FloorDiv"), ("%", "FloorMod"), ("**", "Pow"),
    ("<", "Less"), ("<=", "LessEqual"), (">", "Greater"), (">=", "GreaterEqual"), ("==", "Equal"), ("!=", "NotEqual"),
    ("&", "BitwiseAnd"), ("|", "BitwiseOr"), ("^", "BitwiseXor"), ("<<", "LeftShift"), (">>", "RightShift"),
];
