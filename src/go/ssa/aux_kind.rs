//! Which auxint and aux an op has, and how a dump spells them.

use super::aux_value::unquote;
use super::{Aux, GoType, S390X_CONDITIONS, Target, TypeNames};
use stepfold_ir::Type;

/// Which auxint and aux an op or block kind has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AuxKind {
    None,
    Bool,
    Int8,
    Int16,
    Int32,
    Int64,
    /// Stored sign-extended, like `Int8`.
    UInt8,
    /// Stored as the bits of a float64, like `Float64`.
    Float32,
    Float64,
    /// N, Z, C and V, from the lowest bit up.
    FlagConstant,
    /// The [`super::Op::number`] of an ARM64 condition.
    CCop,
    /// A parameter's name and offset, and the index of its register.
    NameOffsetInt8,
    String,
    Sym,
    SymOff,
    /// The value in the high 32 bits of the auxint, and the offset in the low.
    SymValAndOff,
    Typ,
    TypSize,
    CallOff,
    PanicBoundsC,
    PanicBoundsCC,
    /// `lsb << 8 | width`.
    Arm64BitField,
    /// `has_imm << 25 | imm << 20 | nzcv << 16 | cond`.
    Arm64Conditional,
    S390xRotation,
    S390xCondition,
    S390xConditionInt8,
    S390xConditionUInt8,
}

impl AuxKind {
    /// By the name that the compiler's op tables use.
    pub(super) fn from_name(name: &str) -> AuxKind {
        match name {
            "Bool" => AuxKind::Bool,
            "Int8" => AuxKind::Int8,
            "Int16" => AuxKind::Int16,
            "Int32" => AuxKind::Int32,
            "Int64" => AuxKind::Int64,
            "UInt8" => AuxKind::UInt8,
            "Float32" => AuxKind::Float32,
            "Float64" => AuxKind::Float64,
            "FlagConstant" => AuxKind::FlagConstant,
            "CCop" => AuxKind::CCop,
            "NameOffsetInt8" => AuxKind::NameOffsetInt8,
            "String" => AuxKind::String,
            "Sym" => AuxKind::Sym,
            "SymOff" => AuxKind::SymOff,
            "SymValAndOff" => AuxKind::SymValAndOff,
            "Typ" => AuxKind::Typ,
            "TypSize" => AuxKind::TypSize,
            "CallOff" => AuxKind::CallOff,
            "PanicBoundsC" => AuxKind::PanicBoundsC,
            "PanicBoundsCC" => AuxKind::PanicBoundsCC,
            "ARM64BitField" => AuxKind::Arm64BitField,
            "ARM64ConditionalParams" => AuxKind::Arm64Conditional,
            "S390XRotateParams" => AuxKind::S390xRotation,
            "S390XCCMask" => AuxKind::S390xCondition,
            "S390XCCMaskInt8" => AuxKind::S390xConditionInt8,
            "S390XCCMaskUint8" => AuxKind::S390xConditionUInt8,
            _ => AuxKind::None,
        }
    }

    pub fn has_aux_int(self) -> bool {
        use AuxKind::*;
        !matches!(self, None | String | Sym | Typ | S390xRotation | S390xCondition)
    }

    pub fn has_aux(self) -> bool {
        use AuxKind::*;
        matches!(self, NameOffsetInt8 | String | Sym | SymOff | SymValAndOff | Typ | TypSize | CallOff)
            || matches!(self, PanicBoundsC | PanicBoundsCC)
            || matches!(self, S390xRotation | S390xCondition | S390xConditionInt8 | S390xConditionUInt8)
    }

    /// The width of an auxint that is a plain integer.
    pub fn integer_bits(self) -> Option<u32> {
        use AuxKind::*;
        match self {
            Int8 | UInt8 | NameOffsetInt8 | S390xConditionInt8 | S390xConditionUInt8 => Some(8),
            Int16 => Some(16),
            Int32 | SymOff | CallOff => Some(32),
            Int64 | TypSize | PanicBoundsC | PanicBoundsCC => Some(64),
            _ => Option::None,
        }
    }

    /// What a dump prints between `[` and `]`, or `None` where it prints no brackets.
    pub fn show_aux_int(self, target: Target, raw: i64) -> Option<String> {
        use AuxKind::*;
        let op_name = |number| target.op_numbered(number).map_or("Invalid", |op| op.name);
        Some(match self {
            _ if !self.has_aux_int() => return Option::None,
            SymOff | CallOff | TypSize if raw == 0 => return Option::None,
            Bool => (raw != 0).to_string(),
            UInt8 | S390xConditionUInt8 => (raw as u8).to_string(),
            Float32 | Float64 => format_float(f64::from_bits(raw as u64)),
            FlagConstant => format!("N={},Z={},C={},V={}", raw & 1 != 0, raw & 2 != 0, raw & 4 != 0, raw & 8 != 0),
            CCop => op_name(raw).to_owned(),
            SymValAndOff => format!("val={},off={}", raw >> 32, raw as i32),
            Arm64BitField => format!("lsb={},width={}", raw >> 8 & 0xff, raw & 0xff),
            Arm64Conditional => {
                let immediate = if raw >> 25 & 1 == 1 { format!(",imm={}", raw >> 20 & 31) } else { "".to_owned() };
                format!("cond={},nzcv={}{immediate}", op_name(raw & 0xffff), raw >> 16 & 15)
            }
            _ => raw.to_string(),
        })
    }

    /// The inverse of [`AuxKind::show_aux_int`]. The error says what was expected.
    pub fn parse_aux_int(self, target: Target, text: &str) -> Result<i64, String> {
        use AuxKind::*;
        let text = text.trim();
        let field = |key: &str| text.split(',').find_map(|part| part.trim().strip_prefix(key)?.strip_prefix('='));
        let bounded = |key, limit: i64| field(key)?.parse().ok().filter(|n| (0..limit).contains(n));
        let condition = |name: &str| target.op(name).map(|op| i64::from(op.number));
        let flag = |key| field(key)?.parse::<bool>().ok().map(i64::from);
        let float = || text.parse::<f64>().ok();
        let parse = || match self {
            Bool => text.parse::<bool>().ok().map(i64::from),
            Float32 => Some(f64::from(float()? as f32).to_bits() as i64),
            Float64 => Some(float()?.to_bits() as i64),
            FlagConstant => Some(flag("N")? | flag("Z")? << 1 | flag("C")? << 2 | flag("V")? << 3),
            CCop => condition(text),
            SymValAndOff => {
                Some(parse_integer(field("val")?, 32)? << 32 | parse_integer(field("off")?, 32)? & 0xffff_ffff)
            }
            Arm64BitField => Some(bounded("lsb", 64)? << 8 | bounded("width", 65)?),
            Arm64Conditional => {
                let immediate = if field("imm").is_some() { 1 << 25 | bounded("imm", 32)? << 20 } else { 0 };
                Some(immediate | bounded("nzcv", 16)? << 16 | condition(field("cond")?)?)
            }
            _ => parse_integer(text, self.integer_bits()?),
        };
        parse().ok_or_else(|| match (self, self.integer_bits()) {
            (_, Some(bits)) => format!("an integer of {bits} bits"),
            (Bool, _) => "true or false".to_owned(),
            (Float32 | Float64, _) => "a number".to_owned(),
            (FlagConstant, _) => "flags such as N=false,Z=true,C=true,V=false".to_owned(),
            (CCop, _) => "a condition such as LessThan".to_owned(),
            (SymValAndOff, _) => "a value and an offset such as val=1,off=8".to_owned(),
            (Arm64BitField, _) => "a bit field such as lsb=8,width=4".to_owned(),
            (Arm64Conditional, _) => "a condition and flags such as cond=Equal,nzcv=4".to_owned(),
            _ => "nothing".to_owned(),
        })
    }

    /// Reads what a dump prints between `{` and `}`. The error says what was expected.
    pub fn parse_aux(self, text: &str, names: &TypeNames) -> Result<Aux, &'static str> {
        use AuxKind::*;
        let text = text.trim();
        let numbers = || text.trim_matches(['{', '}']).split_whitespace().map(|n| n.parse::<i64>().ok());
        match self {
            NameOffsetInt8 | Sym | SymOff | SymValAndOff => Ok(Aux::Sym(text.into())),
            Typ | TypSize => Ok(Aux::Type(Type::from(GoType::parse(text, names)))),
            CallOff => {
                let callee = text.strip_prefix("AuxCall{").and_then(|rest| rest.strip_suffix('}'));
                Ok(Aux::Call(callee.unwrap_or(text).into()))
            }
            String => unquote(text).map(|bytes| Aux::String(bytes.into())).ok_or("a quoted string"),
            PanicBoundsC | PanicBoundsCC => match numbers().collect::<Vec<_>>()[..] {
                [Some(x)] if self == PanicBoundsC => Ok(Aux::Bounds(x, Option::None)),
                [Some(x), Some(y)] if self == PanicBoundsCC => Ok(Aux::Bounds(x, Some(y))),
                _ => Err("the constants of a bounds check"),
            },
            S390xRotation => match numbers().collect::<Vec<_>>()[..] {
                [Some(start @ 0..64), Some(end @ 0..64), Some(amount @ 0..64)] => {
                    Ok(Aux::S390xRotation { start: start as u8, end: end as u8, amount: amount as u8 })
                }
                _ => Err("a start, an end and an amount from 0 to 63, such as {{32 63 8}}"),
            },
            S390xCondition | S390xConditionInt8 | S390xConditionUInt8 => (S390X_CONDITIONS.iter())
                .position(|name| *name == text)
                .map(|mask| Aux::S390xCondition(mask as u8))
                .ok_or("a condition such as GreaterOrEqual"),
            _ => Err("nothing"),
        }
    }
}

/// A decimal or hexadecimal integer that fits `bits` bits, signed or unsigned, sign-extended from them.
fn parse_integer(text: &str, bits: u32) -> Option<i64> {
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
    let magnitude = match digits.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16).ok()?,
        None => digits.parse().ok()?,
    };
    let value = sign * i128::from(magnitude);
    (-(1 << (bits - 1))..1 << bits).contains(&value).then(|| (value as i64) << (64 - bits) >> (64 - bits))
}

/// A float64 as Go's `%g` prints it.
fn format_float(value: f64) -> String {
    if value.is_infinite() {
        return if value > 0.0 { "+Inf" } else { "-Inf" }.to_owned();
    }
    let scientific = format!("{value:e}");
    match scientific.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        Some((digits, exponent)) if !(-4..6).contains(&exponent) => format!("{digits}e{exponent:+03}"),
        _ => value.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn auxints_print_as_they_were_read() {
        let floats = ["-0", "1e+06", "999999", "1.234567e+06", "1e-05", "0.0001", "+Inf", "NaN", "5e-324"];
        let others = [
            (AuxKind::UInt8, "200"),
            (AuxKind::Float32, "0.10000000149011612"),
            (AuxKind::FlagConstant, "N=false,Z=true,C=true,V=false"),
            (AuxKind::CCop, "LessThanU"),
            (AuxKind::SymValAndOff, "val=-1,off=-8"),
            (AuxKind::Arm64BitField, "lsb=8,width=4"),
            (AuxKind::Arm64Conditional, "cond=Equal,nzcv=4,imm=3"),
        ];
        for (kind, text) in floats.map(|text| (AuxKind::Float64, text)).into_iter().chain(others) {
            let raw = kind.parse_aux_int(Target::Arm64, text).unwrap();
            assert_eq!(kind.show_aux_int(Target::Arm64, raw).unwrap(), text);
        }
        assert_eq!(AuxKind::UInt8.parse_aux_int(Target::S390x, "200"), Ok(-56));
        assert_eq!(AuxKind::Int8.parse_aux_int(Target::Amd64, "256"), Err("an integer of 8 bits".to_owned()));
    }

    #[test]
    fn auxes_print_as_they_were_read() {
        for (kind, text) in [
            (AuxKind::String, r#""é\xff\x00\n\"}""#),
            (AuxKind::CallOff, "AuxCall{runtime.memmove}"),
            (AuxKind::S390xRotation, "{32 63 8}"),
            (AuxKind::S390xCondition, "NotEqual"),
            (AuxKind::PanicBoundsCC, "{3 -1}"),
        ] {
            assert_eq!(kind.parse_aux(text, &TypeNames::new()).unwrap().to_string(), text);
        }
    }
}
