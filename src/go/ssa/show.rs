//! A value's bits as people read them.

use super::{GoType, S390X_CONDITIONS, Target, Words, scalar_dtype};
use stepfold_ir::Type;
use stepfold_tensor::{DType, Scalar};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Radix {
    #[default]
    Decimal,
    Hex,
    Bits,
}

/// `-8`, `0xf8` or `11111000`. Hex and bits show a float's encoding.
pub fn show_scalar(value: Scalar, dtype: DType, radix: Radix) -> String {
    let (bits, width) = (value.to_bits(dtype), dtype.bits() as usize);
    match radix {
        Radix::Hex if dtype != DType::Bool => format!("0x{bits:0digits$x}", digits = width / 4),
        Radix::Bits if dtype != DType::Bool => {
            let bytes = (0..width / 8).rev().map(|byte| format!("{:08b}", (bits >> (8 * byte)) as u8));
            bytes.collect::<Vec<_>>().join("_")
        }
        _ => value.show(dtype),
    }
}

/// A value as its type reads it. `None` when it is unknown, and for memory and addresses, whose bits are made up.
pub fn show_value(target: Target, ty: &Type, words: Words, radix: Radix) -> Option<String> {
    if let Type::Tuple(parts) = ty {
        let shown: Vec<_> =
            parts.iter().zip(words).map(|(ty, word)| show_value(target, ty, [word, None], radix)).collect();
        let known = shown.iter().any(Option::is_some);
        let shown: Vec<_> = shown.iter().map(|part| part.as_deref().unwrap_or("?")).collect();
        return known.then(|| format!("({})", shown.join(", ")));
    }
    let word = words[0]?;
    if *ty == GoType::Flags {
        return Some(flags_text(target, word));
    }
    let dtype = scalar_dtype(ty)?;
    Some(show_scalar(Scalar::from_bits(word.into(), dtype), dtype, radix))
}

/// The processor's flags, if that is what a value of this type holds.
pub fn show_flags(target: Target, ty: &Type, words: Words) -> Option<String> {
    words[0].filter(|_| *ty == GoType::Flags).map(|word| flags_text(target, word))
}

fn flags_text(target: Target, word: u64) -> String {
    let letters: &[&str] = match target {
        Target::S390x => return S390X_CONDITIONS[(word & 15) as usize].to_owned(),
        Target::Loong64 => return (word != 0).to_string(),
        Target::Amd64 => &["SF", "ZF", "CF", "OF", "PF"],
        _ => &["N", "Z", "C", "V"],
    };
    let set: Vec<&str> =
        (0..).zip(letters).filter(|(bit, _)| word >> bit & 1 == 1).map(|(_, letter)| *letter).collect();
    if set.is_empty() { "no flags".to_owned() } else { set.join(" ") }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ssa::{TypeNames, parse_type};

    #[test]
    fn a_value_is_cut_to_its_type() {
        let show =
            |ty, radix| show_value(Target::Arm64, &parse_type(ty, &TypeNames::new()), [Some(0x1fff8), Some(6)], radix);
        assert_eq!(show("int16", Radix::Decimal).unwrap(), "-8");
        assert_eq!(show("int16", Radix::Bits).unwrap(), "11111111_11111000");
        assert_eq!(show("uint32,flags", Radix::Hex).unwrap(), "(0x0001fff8, Z C)");
        assert_eq!(show("mem", Radix::Hex), None);
    }
}
