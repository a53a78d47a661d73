//! The dtype that operands are brought to, by each library's rules.

use super::builder::{Builder, Built};
use super::spelling::Library::{self, NumPy, PyTorch};
use super::term::Term;
use stepfold_ir::Precondition;
use stepfold_script::promote::{self, Strength};
use stepfold_tensor::DType::{self, *};
use stepfold_tensor::{DTypes, Scalar};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum NumberClass {
    Bool,
    Integer,
    Float,
    Complex,
}

fn kind(dtype: DType) -> NumberClass {
    match dtype {
        Bool => NumberClass::Bool,
        _ if dtype.is_integer() => NumberClass::Integer,
        _ if dtype.is_float() => NumberClass::Float,
        _ => NumberClass::Complex,
    }
}

fn complex_of(float: DType) -> DType {
    if float == Float64 { Complex128 } else { Complex64 }
}

impl Library {
    /// The dtype of an integer that meets no tensor, and of an index.
    pub fn integer(self) -> DType {
        if matches!(self, NumPy | PyTorch) { Int64 } else { Int32 }
    }

    /// The dtype of a float that meets no tensor.
    pub fn float(self) -> DType {
        if self == NumPy { Float64 } else { Float32 }
    }

    fn usual(self, kind: NumberClass) -> DType {
        match kind {
            NumberClass::Bool => Bool,
            NumberClass::Integer => self.integer(),
            NumberClass::Float => self.float(),
            NumberClass::Complex => complex_of(self.float()),
        }
    }

    /// The dtype in which a function such as `exp` takes this one.
    pub fn inexact(self, dtype: DType) -> DType {
        promote::float_for(self.rules(), dtype)
    }

    /// The dtype of a sum or a product.
    pub fn total(self, dtype: DType) -> DType {
        match self {
            NumPy | PyTorch => promote::total_for(self.rules(), dtype),
            _ if dtype.is_inexact() => dtype,
            _ if dtype.bytes() >= self.integer().bytes() => dtype,
            _ if dtype.is_unsigned() => UInt32,
            _ => self.integer(),
        }
    }

    pub fn promote(self, a: DType, b: DType) -> DType {
        promote::common(self.rules(), a, b)
    }

    /// JAX and TensorFlow promote as PyTorch does.
    fn rules(self) -> stepfold_script::Library {
        if self == NumPy { stepfold_script::Library::NumPy } else { stepfold_script::Library::PyTorch }
    }
}

impl Builder<'_> {
    /// The dtype that a number of Python has when it is made a tensor.
    fn own_dtype(&self, number: &Term) -> DType {
        let library = self.spelling.library;
        match number.as_number() {
            Some(Scalar::Bool(_)) => Bool,
            Some(Scalar::Int(value)) if value > i64::MAX.into() => UInt64,
            Some(Scalar::Int(value)) if i32::try_from(value).is_err() => Int64,
            Some(Scalar::Int(_)) => library.integer(),
            Some(Scalar::Float(_)) => library.float(),
            Some(Scalar::Complex(_)) => library.usual(NumberClass::Complex),
            None => library.usual(kind(self.dtype(number))),
        }
    }

    /// The dtype of a term as one tensor, as in `np.array(term)`. A variable without one takes one of `allowed`.
    pub(crate) fn array_dtype(&self, term: &Term, allowed: DTypes) -> Built<DType> {
        let library = self.spelling.library;
        let mut dtypes = Vec::new();
        for leaf in term.leaves().filter(|leaf| !self.is_untyped(leaf)) {
            dtypes.push(match leaf {
                Term::Word(word) => return Err(self.fault(format!("A tensor is needed here, not {word:.40}."))),
                Term::Node(_) => self.dtype(leaf),
                // The shape of a scalar is an empty tuple, which has no integers in it.
                Term::Computed(..) if library == NumPy && self.dims(leaf) == Some(vec![Some(0)]) => Float64,
                Term::Number(Scalar::Int(value)) if library == PyTorch && i64::try_from(*value).is_err() => {
                    return Err(self.fault(format!("PyTorch's integers end at int64. Write {value}.0 for a float.")));
                }
                _ => self.own_dtype(leaf),
            });
        }
        if term.leaves().any(|leaf| self.is_untyped(leaf)) {
            dtypes.push(likely_dtype(allowed));
        }
        Ok(dtypes.into_iter().reduce(|a, b| library.promote(a, b)).unwrap_or(library.float()))
    }

    /// The term as one tensor.
    pub fn array(&mut self, term: &Term) -> Built<Term> {
        self.cast(term, self.array_dtype(term, DTypes::ALL)?)
    }

    /// Whether the term is a number of Python, not a tensor or a list.
    pub fn is_number(&self, term: &Term) -> bool {
        match term {
            Term::Number(_) => true,
            Term::Computed(..) => self.rank(term) == Some(0),
            _ => false,
        }
    }

    /// The dtype that these operands are brought to. Variables without a dtype take it, or else one of `allowed`.
    pub(crate) fn common_dtype(&self, operands: &[&Term], allowed: DTypes) -> Built<DType> {
        let library = self.spelling.library;
        if let [Term::Number(Scalar::Int(value))] = operands
            && i64::try_from(*value).is_err()
            && u64::try_from(*value).is_err()
        {
            return Err(self.fault(format!("No integer dtype holds {value}. Write {value}.0 for a float.")));
        }
        let mut typed: Vec<(Strength, DType)> = Vec::new();
        let mut has_untyped = false;
        for &operand in operands {
            let is_sequence = !self.is_number(operand) && !matches!(operand, Term::Node(_));
            match library {
                NumPy if is_sequence => typed.push((Strength::Full, self.array_dtype(operand, allowed)?)),
                PyTorch if is_sequence && !matches!(operand, Term::Word(_)) => {
                    return Err(self.fault(match operand {
                        Term::Results(_) => "This has several results. Pick one with .values or .indices.",
                        _ => "PyTorch computes with tensors, not lists. Write torch.tensor([…]).",
                    }));
                }
                _ => {
                    for leaf in operand.leaves() {
                        has_untyped |= self.is_untyped(leaf);
                        if !self.is_untyped(leaf) {
                            typed.push((self.strength(leaf), self.array_dtype(leaf, allowed)?));
                        }
                    }
                }
            }
        }
        let has_model = |operand: &&Term| {
            matches!(operand, Term::Node(_)) && !self.is_untyped(operand) && self.dtype(operand) != Bool
        };
        if has_untyped && !operands.iter().any(has_model) {
            typed.push((Strength::Full, likely_dtype(allowed)));
        }
        let of_strength = |strength| {
            let dtypes = typed.iter().filter(|typed| typed.0 == strength).map(|typed| typed.1);
            // Among numbers only the kind counts, and only a lone one can be too large for int64.
            match strength {
                Strength::Number => dtypes
                    .map(|dtype| if dtype == UInt64 && operands.len() > 1 { Int64 } else { dtype })
                    .max_by_key(|&dtype| (kind(dtype), dtype.bytes())),
                _ => dtypes.reduce(|a, b| library.promote(a, b)),
            }
        };
        let dtypes = [Strength::Full, Strength::NoAxes, Strength::Number].into_iter().filter_map(of_strength);
        let common = dtypes.reduce(|strong, weak| match (kind(strong), kind(weak)) {
            (NumberClass::Float, NumberClass::Complex) => complex_of(strong),
            (high, low) if low <= high => strong,
            _ => weak,
        });
        Ok(common.unwrap_or(library.integer()))
    }

    fn strength(&self, leaf: &Term) -> Strength {
        match leaf {
            Term::Node(_) if self.is_pytorch() && self.rank(leaf) == Some(0) => Strength::NoAxes,
            Term::Node(_) => Strength::Full,
            _ => Strength::Number,
        }
    }

    /// The operands as tensors of one dtype.
    pub(crate) fn cast_all(&mut self, operands: &[&Term], dtype: DType) -> Built<Vec<Term>> {
        operands.iter().map(|operand| self.cast(operand, dtype)).collect()
    }

    /// `x.astype(dtype)`.
    pub fn convert(&mut self, x: &Term, dtype: DType) -> Built<Term> {
        let x = self.array(x)?;
        let from = self.dtype(&x);
        if from.is_complex() && dtype == Bool {
            return self.apply("NotEqual", &[&x, &Term::int(0)]);
        }
        let converted = self.cast(&x, dtype)?;
        if from.is_inexact() && dtype.is_integer() {
            self.require(&converted, Precondition::InRange);
        }
        Ok(converted)
    }

    /// As [`Builder::convert`], but numbers of Python go straight to the dtype, and must fit it.
    pub(crate) fn convert_numbers(&mut self, x: &Term, dtype: DType) -> Built<Term> {
        if self.array_dtype(x, DTypes::ALL)?.is_complex() && !dtype.is_complex() && x.as_node().is_none() {
            return Err(self.fault(format!("A complex number does not fit {dtype}. Take its real part first.")));
        }
        if x.literal().is_some() || self.is_number(x) { self.cast(x, dtype) } else { self.convert(x, dtype) }
    }

    /// Which elements are not zero.
    pub fn truth(&mut self, x: &Term) -> Built<Term> {
        if self.is_untyped(x) { self.cast(x, Bool) } else { self.convert(x, Bool) }
    }
}

/// The dtype for a variable whose input is not known yet.
fn likely_dtype(allowed: DTypes) -> DType {
    [Float32, Int32, Bool, Complex64].into_iter().find(|&dtype| allowed.contains(dtype)).unwrap_or(Float32)
}
