//! S390X's condition masks, and the rotate-and-select parameters of `RISBGZ`.

use super::HelperResult;
use super::numbers::word;
use crate::ssa::{Aux, S390X_CONDITIONS};
use stepfold_rules::{Fault, Helper, IntType, Value};

pub const CONDITION: IntType = IntType::new("CCMask", 8, false);

#[rustfmt::skip]
pub static HELPERS: &[Helper] = &[
    Helper::new(".ReverseComparison", 1, |_, a| word(&a[0]).map(|c| CONDITION.of(c & 9 | c >> 1 & 2 | c << 1 & 4))),
    Helper::new(".Inverse", 1, |_, a| word(&a[0]).map(|c| CONDITION.of(c ^ 15))),
    Helper::new("s390x.NewRotateParams", 3, |_, a| match [word(&a[0])?, word(&a[1])?, word(&a[2])?] {
        [start @ 0..64, end @ 0..64, amount @ 0..64] => Ok(Rotation { start: start as u8, end: end as u8, amount: amount as u8 }.into()),
        _ => Err(Fault::Invalid("the start, end and amount must be from 0 to 63".to_owned())),
    }),
    Helper::new(".Start", 1, |_, a| Ok(IntType::UINT8.of(rotation(&a[0])?.start))),
    Helper::new(".End", 1, |_, a| Ok(IntType::UINT8.of(rotation(&a[0])?.end))),
    Helper::new(".Amount", 1, |_, a| Ok(IntType::UINT8.of(rotation(&a[0])?.amount))),
    Helper::new(".OutMask", 1, |_, a| Ok(IntType::UINT64.of(rotation(&a[0])?.mask()))),
    Helper::new(".InMask", 1, |_, a| rotation(&a[0]).map(|r| IntType::UINT64.of(r.mask().rotate_right(r.amount.into())))),
    Helper::new(".RotateLeft", 2, |_, a| {
        let old = rotation(&a[0])?;
        Ok(Rotation { amount: old.amount.wrapping_add(word(&a[1])? as u8) & 63, ..old }.into())
    }),
    Helper::new(".OutMerge", 2, |_, a| rotation(&a[0])?.narrowed(word(&a[1])?)),
    Helper::new(".InMerge", 2, |_, a| rotation(&a[0]).and_then(|r| r.narrowed(word(&a[1])?.rotate_left(r.amount.into())))),
];

pub fn constant(name: &str) -> Option<Value> {
    let name = match name.strip_prefix("s390x.")? {
        "Carry" | "NoBorrow" => "GreaterOrUnordered",
        "NoCarry" | "Borrow" => "LessOrEqual",
        other => other,
    };
    S390X_CONDITIONS.iter().position(|known| *known == name).map(|mask| CONDITION.of(mask as u8))
}

/// Bit 0 is the highest, and the kept bits may wrap from 63 to 0.
#[derive(Clone, Copy)]
struct Rotation {
    start: u8,
    end: u8,
    amount: u8,
}

fn rotation(value: &Value) -> Result<Rotation, Fault> {
    match Aux::in_value(value) {
        Some(&Aux::S390xRotation { start, end, amount }) => Ok(Rotation { start, end, amount }),
        _ => Err(value.is_not("the parameters of a rotation")),
    }
}

impl From<Rotation> for Value {
    fn from(Rotation { start, end, amount }: Rotation) -> Value {
        Aux::S390xRotation { start, end, amount }.into()
    }
}

impl Rotation {
    fn mask(self) -> u64 {
        let (from_start, to_end) = (u64::MAX >> self.start, u64::MAX << (63 - self.end));
        if self.start <= self.end { from_start & to_end } else { from_start | to_end }
    }

    /// The rotation that keeps only those of its bits that are in `mask`, or nil unless they are one run.
    fn narrowed(self, mask: u64) -> HelperResult {
        let kept = self.mask() & mask;
        let (starts, ends) = (kept & !kept.rotate_right(1), kept & !kept.rotate_left(1));
        Ok(match (kept, starts.count_ones()) {
            (u64::MAX, _) => Rotation { start: 0, end: 63, ..self }.into(),
            (_, 1) => Rotation { start: starts.leading_zeros() as u8, end: ends.leading_zeros() as u8, ..self }.into(),
            _ => Value::Nil,
        })
    }
}
