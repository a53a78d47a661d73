//! Seeded changes to an op's arguments: some that usually keep them valid, and some that usually do not.

use super::Case;
use crate::{Attr, AttrKind, Typing};
use stepfold_base::random::Random;
use stepfold_tensor::{Complex, DType, Scalar, Tensor};

const SPECIAL: [f64; 10] = [0.0, -0.0, 1.0, -1.0, 127.0, 16777216.0, 1e-40, 3e38, f64::NAN, f64::NEG_INFINITY];
const EXTREME: [i64; 8] = [i64::MIN, i64::MAX, i32::MIN as i64, i32::MAX as i64, 1 << 32, 1 << 62, 65536, -7];

pub struct Dice(Random);

impl Dice {
    pub fn new(seed: u8) -> Dice {
        Dice(Random::new(seed.into()))
    }

    pub fn below(&mut self, count: usize) -> usize {
        self.0.below(count)
    }

    pub fn between(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * self.0.unit()
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        self.0.pick(choices)
    }

    fn number(&mut self) -> f64 {
        if self.below(5) == 0 { self.pick(&SPECIAL) } else { (self.between(-9.0, 9.0) * 4.0).round() / 4.0 }
    }

    fn integer(&mut self) -> i64 {
        if self.below(4) == 0 { self.pick(&EXTREME) } else { self.below(7) as i64 - 2 }
    }

    fn tensor(&mut self, dtype: DType, sizes: &[usize]) -> Tensor {
        let mut element = || match dtype.is_integer() {
            true => Scalar::Int(self.integer().into()),
            false => Scalar::Complex(Complex::new(self.number(), self.number())),
        };
        Tensor::from_fn(dtype, sizes, |_| element()).unwrap()
    }

    /// Another dtype and other elements, and perhaps one size changed wherever it occurs.
    pub fn vary(&mut self, mut case: Case) -> Case {
        let dtype = self.pick(&case.op.dtypes.iter().collect::<Vec<_>>());
        let (old, new) = (1 + self.below(6), self.pick(&[0, 1, 2, 3, 5]));
        for at in 0..case.inputs.len() {
            let (x, def) = (case.inputs[at].clone(), *case.op.input_at(at, case.inputs.len()).0);
            let sizes: Vec<usize> = x.shape().iter().map(|&size| if size == old { new } else { size }).collect();
            case.inputs[at] = match def.typing {
                Typing::Shared if def.is_drawn && case.op.name != "InvertPermutation" => self.tensor(dtype, &sizes),
                Typing::Shared if case.op.dtypes.contains(DType::Float32) => self.tensor(dtype, &sizes),
                _ if def.is_drawn => Tensor::from_fn(x.dtype(), &sizes, |index| x.get(index % x.len())).unwrap(),
                _ => x,
            };
        }
        for attr in case.op.attrs {
            match attr.kind {
                AttrKind::Bool(_) => case.attrs.set(attr.name, Attr::Bool(self.below(2) == 0)),
                AttrKind::Choice(choices, _) if self.below(2) == 0 => {
                    case.attrs.set(attr.name, Attr::Str(self.pick(choices).into()));
                }
                AttrKind::DType(allowed, _) => {
                    case.attrs.set(attr.name, Attr::DType(self.pick(&allowed.iter().collect::<Vec<_>>())));
                }
                _ => {}
            }
        }
        case
    }

    /// One input or attribute changed with no regard for what the op needs.
    pub fn spoil(&mut self, mut case: Case) -> Case {
        let at = self.below(case.inputs.len() + case.op.attrs.len());
        let Some(x) = case.inputs.get(at).cloned() else {
            let attr = &case.op.attrs[at - case.inputs.len()];
            let value = self.spoil_attr(attr.kind, case.attrs.get(attr.name).cloned().or(attr.default_value()));
            case.attrs.set(attr.name, value);
            return case;
        };
        let dtype = if case.is_shared(at) { x.dtype() } else { self.pick(&[x.dtype(), DType::Int64, DType::UInt64]) };
        let mut sizes = x.shape().to_vec();
        match self.below(8) {
            0 => sizes = (0..self.below(5)).map(|_| self.below(4)).collect(),
            1 | 2 if !sizes.is_empty() => sizes[self.below(x.rank())] = self.below(4),
            3 if case.op.inputs.iter().any(|input| input.is_list) => case.inputs.insert(0, case.inputs[0].clone()),
            _ => {}
        }
        let (changed, value) = (self.below(x.len().max(1)), self.tensor(dtype, &[]).get(0));
        let element = |index| if index == changed || index >= x.len() { value } else { x.get(index) };
        case.inputs[at] = Tensor::from_fn(dtype, &sizes, element).unwrap();
        case
    }

    fn spoil_attr(&mut self, kind: AttrKind, old: Option<Attr>) -> Attr {
        match (kind, old) {
            (AttrKind::Ints(_), Some(Attr::List(mut items))) if !items.is_empty() => {
                let at = self.below(items.len());
                items[at] = Attr::Int(self.integer());
                Attr::List(items)
            }
            (AttrKind::Ints(_), _) => Attr::ints((0..self.pick(&[1, 2, 8])).map(|_| self.integer().max(0) % 2)),
            (AttrKind::Text, _) => {
                let terms = ["", "i", "ij", "ji", "ii", "jk", "...", "...j", "i...", "é", ".", "ijk"];
                Attr::Str(format!("{},{}->{}", self.pick(&terms), self.pick(&terms), self.pick(&terms)).into())
            }
            (AttrKind::Float(_), _) => Attr::Float(self.number()),
            (AttrKind::Choice(choices, _), _) => Attr::Str(self.pick(choices).into()),
            _ => Attr::Int(self.integer()),
        }
    }
}
