//! ARM64's conditions, constant flags, bit fields and immediates.

use super::numbers::{low_bits, word};
use super::values::{SEARCH_LIMIT, node};
use super::{HelperResult, OP};
use crate::ssa::meaning::Input;
use crate::ssa::{GoType, Target, truth_table};
use stepfold_rules::{Context, Fault, Helper, IntType, Value};

pub const FLAG_CONSTANT: IntType = IntType::new("flagConstant", 8, false);
pub const BIT_FIELD: IntType = IntType::new("arm64BitField", 16, true);

const OVERFLOW: u64 = 8;

#[rustfmt::skip]
pub static HELPERS: &[Helper] = &[
    Helper::new("addFlags32", 2, |_, a| flags("CMNW", &a[0], &a[1])),
    Helper::new("addFlags64", 2, |_, a| flags("CMN", &a[0], &a[1])),
    Helper::new("subFlags32", 2, |_, a| flags("CMPW", &a[0], &a[1])),
    Helper::new("subFlags64", 2, |_, a| flags("CMP", &a[0], &a[1])),
    Helper::new("logicFlags32", 1, |_, a| flags("TSTW", &a[0], &a[0])),
    Helper::new("logicFlags64", 1, |_, a| flags("TST", &a[0], &a[0])),
    Helper::new(".eq", 1, |_, a| says(a, "Equal", 0)),
    Helper::new(".ne", 1, |_, a| says(a, "NotEqual", 0)),
    Helper::new(".lt", 1, |_, a| says(a, "LessThan", 0)),
    Helper::new(".le", 1, |_, a| says(a, "LessEqual", 0)),
    Helper::new(".gt", 1, |_, a| says(a, "GreaterThan", 0)),
    Helper::new(".ge", 1, |_, a| says(a, "GreaterEqual", 0)),
    Helper::new(".ult", 1, |_, a| says(a, "LessThanU", 0)),
    Helper::new(".ule", 1, |_, a| says(a, "LessEqualU", 0)),
    Helper::new(".ugt", 1, |_, a| says(a, "GreaterThanU", 0)),
    Helper::new(".uge", 1, |_, a| says(a, "GreaterEqualU", 0)),
    Helper::new(".ltNoov", 1, |_, a| says(a, "LessThan", OVERFLOW)),
    Helper::new(".leNoov", 1, |_, a| says(a, "LessEqual", OVERFLOW)),
    Helper::new(".gtNoov", 1, |_, a| says(a, "GreaterThan", OVERFLOW)),
    Helper::new(".geNoov", 1, |_, a| says(a, "GreaterEqual", OVERFLOW)),
    Helper::new("arm64Negate", 1, |_, a| renamed(&a[0], negated)),
    Helper::new("arm64Invert", 1, |_, a| renamed(&a[0], |name| swapped(name, "Less", "Greater"))),
    Helper::new("ccARM64Eval", 2, decide),
    Helper::new("flagArg", 1, |cx, a| Ok(match node(cx, &a[0])?.args[..] {
        [only] if cx.graph()[only].ty == GoType::Flags => Value::Node(only),
        _ => Value::Nil,
    })),

    Helper::new("armBFAuxInt", 2, |_, a| match (a[0].as_int()?, a[1].as_int()?) {
        (lsb @ 0..64, width @ 1..=64) if lsb + width <= 64 => Ok(BIT_FIELD.of(lsb << 8 | width)),
        (lsb, width) => Err(Fault::Invalid(format!("{width} bits from bit {lsb} up do not fit a register"))),
    }),
    Helper::new(".lsb", 1, |_, a| Ok(IntType::INT64.of(low_bits(&a[0], 16)? >> 8))),
    Helper::new(".width", 1, |_, a| Ok(IntType::INT64.of(low_bits(&a[0], 8)?))),
    Helper::new("arm64BFWidth", 2, |_, a| Ok(IntType::INT64.of(shifted_mask(a)?.trailing_ones()))),
    Helper::new("isARM64BFMask", 3, |_, a| {
        let mask = shifted_mask(&a[1..])?;
        let width = mask.trailing_ones();
        Ok(((1..63).contains(&width) && mask >> width == 0 && i128::from(a[0].as_i64()?) + i128::from(width) < 64).into())
    }),
    Helper::new("isARM64addcon", 1, |_, a| word(&a[0]).map(|n| (n & !0xfff == 0 || n & !0xfff000 == 0).into())),
    Helper::new("isARM64bitcon", 1, |_, a| {
        // One run of ones, perhaps wrapping, repeated at some width: each repeat has two edges.
        let n = word(&a[0])?;
        let period = [2, 4, 8, 16, 32].into_iter().find(|&bits| n.rotate_left(bits) == n).unwrap_or(64);
        Ok(((n ^ n.rotate_left(1)).count_ones() == 2 * 64 / period).into())
    }),
];

/// The flags that the comparison `op` leaves.
fn flags(op: &str, x: &Value, y: &Value) -> HelperResult {
    let operands = [word(x)?, word(y)?];
    let mut input = |input| if let Input::Argument(index) = input { operands.get(index).copied() } else { None };
    let meaning = Target::Arm64.op(op).and_then(|op| op.meaning());
    let result = meaning.and_then(|meaning| meaning.evaluate(&mut input, &mut |_, _| None)[0]);
    result.map(|flags| FLAG_CONSTANT.of(flags)).ok_or_else(|| Fault::Missing(op.into()))
}

fn holds(condition: &str, flags: u64) -> bool {
    let table = Target::Arm64.op(condition).and_then(|op| truth_table(op.number.into()));
    table.is_some_and(|table| table >> (flags & 15) & 1 == 1)
}

/// Whether the constant flags meet the condition and have none of the `excluded` bits.
fn says(args: &[Value], condition: &str, excluded: u64) -> HelperResult {
    word(&args[0]).map(|flags| (flags & excluded == 0 && holds(condition, flags)).into())
}

fn condition_name(op: &Value) -> Result<&'static str, Fault> {
    Target::Arm64.op_numbered(op.as_i64()?).map(|op| op.name).ok_or_else(|| op.is_not("a condition"))
}

fn renamed(condition: &Value, rename: fn(&str) -> String) -> HelperResult {
    let op = Target::Arm64.op(&rename(condition_name(condition)?));
    op.map(|op| OP.of(op.number)).ok_or_else(|| condition.is_not("a condition"))
}

fn swapped(name: &str, one: &str, other: &str) -> String {
    if name.contains(one) { name.replace(one, other) } else { name.replace(other, one) }
}

/// With NaN about, "not less" is not "greater or equal".
fn negated(name: &str) -> String {
    match name.strip_prefix("Not") {
        Some(positive) => positive.to_owned(),
        None if name == "Equal" || name.ends_with('F') => format!("Not{name}"),
        None => swapped(&swapped(name, "Less", "Greater"), "Than", "Equal"),
    }
}

/// 1 if an integer condition is known to hold of the flags, -1 if it is known not to, and else 0.
/// As in the compiler, each `InvertFlags` on the way to the constant flips the sign.
fn decide(cx: &mut Context, args: &[Value]) -> HelperResult {
    let (name, mut flags, mut sign) = (condition_name(&args[0])?, node(cx, &args[1])?, 1);
    for _ in 0..SEARCH_LIMIT {
        let ("InvertFlags", &[inner]) = (&*flags.op, &flags.args[..]) else { break };
        (flags, sign) = (&cx.graph()[inner], -sign);
    }
    let known = flags.is("FlagConstant") && !name.ends_with('F') && !name.ends_with("Noov");
    Ok(IntType::INT.of(i32::from(known) * if holds(name, flags.aux_int as u64) { sign } else { -sign }))
}

fn shifted_mask(args: &[Value]) -> Result<u64, Fault> {
    Ok(word(&args[0])?.unbounded_shr(word(&args[1])?.min(64) as u32))
}
