//! How each dialect writes arithmetic in a rule.

use crate::{Notation, Numeral};
use stepfold_dialects::arithmetic::ARITHMETIC;
use stepfold_tensor::{DType, DTypes, Scalar};

pub static NOTATIONS: [&dyn Notation; 3] = [
    &Dialect { column: 0, broadcasts: true },
    &Dialect { column: 1, broadcasts: false },
    &Dialect { column: 2, broadcasts: true },
];

struct Dialect {
    /// Among the ops of a row of [`ARITHMETIC`].
    column: usize,
    broadcasts: bool,
}

impl Notation for Dialect {
    fn op(&self, python: &str, operands: usize, dtype: DType, _: bool, _: bool) -> Option<String> {
        let mut rows = ARITHMETIC.iter().filter(|row| (row.python, row.operands) == (python, operands));
        let op = rows.find(|row| row.dtypes.contains(dtype))?.ops[self.column];
        stepfold_dialects::find(op.split(' ').next()?).map(|_| op.to_owned())
    }

    fn constant_pattern(&self, name: &str, _: DType, _: bool) -> String {
        name.to_owned()
    }

    fn number_in(&self, name: &str) -> String {
        format!("splat({name})")
    }

    fn equals(&self, name: &str, number: &Numeral, _: DType) -> Option<String> {
        let Numeral { text, value } = number;
        let is_exact = value.fract() == 0.0 || Scalar::Float(*value).to(DType::BFloat16).as_f64() == *value;
        // 0.1 in a program is the nearest number of its dtype.
        Some(if is_exact {
            format!("splat({name}) == {text}")
        } else {
            format!("splat({name}) == rounded({name}, {text})")
        })
    }

    fn log2(&self, number: &str) -> String {
        format!("log2({number})")
    }

    fn constant(&self, number: &str, model: Option<&str>, whole: &str, _: DType, _: bool) -> String {
        match model {
            None => format!("like({whole}, {number})"),
            Some(model) if self.broadcasts => format!("tensor({model}, {number})"),
            Some(model) => format!("broadcast(tensor({model}, {number}), {model})"),
        }
    }

    fn fits(&self, dropped: &str, kept: &str) -> Option<String> {
        self.broadcasts.then(|| format!("fits({dropped}, {kept})"))
    }

    fn has_dtype(&self, name: &str, dtypes: DTypes) -> Option<String> {
        let kinds = [
            (DTypes::INTEGER, format!("isInteger({name})")),
            (DTypes::SIGNED, format!("isInteger({name}) && !isUnsigned({name})")),
            (DTypes::UNSIGNED, format!("isUnsigned({name})")),
            (DTypes::FLOAT, format!("isFloat({name})")),
        ];
        let (mut left, mut tests) = (Vec::from_iter(dtypes.iter()), Vec::new());
        for (kind, test) in kinds {
            if kind.iter().all(|dtype| left.contains(&dtype)) {
                left.retain(|&dtype| !kind.contains(dtype));
                tests.push(test);
            }
        }
        tests.extend(left.iter().map(|dtype| format!("dtype({name}) == {dtype}")));
        Some(tests.join(" || "))
    }
}
