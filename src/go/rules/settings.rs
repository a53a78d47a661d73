//! The build that the rules believe they are part of: a plain one, with GOAMD64=v3 and GORISCV64=rva20u64.

use super::symbols::named;
use crate::ssa::Target;
use stepfold_rules::{Context, Fault, Helper, IntType, Value};

#[rustfmt::skip]
pub static HELPERS: &[Helper] = &[
    Helper::new(".arch", 1, |cx, _| Ok(Value::Str(machine(cx).name().to_ascii_lowercase().into()))),
    Helper::new("hasSmallRotate", 1, |cx, _| Ok((machine(cx) == Target::Amd64).into())),
    Helper::new("canRotate", 2, |cx, a| {
        let narrowest = if matches!(machine(cx), Target::S390x | Target::Wasm) { 32 } else { 0 };
        Ok((narrowest..=64).contains(&a[1].as_int()?).into())
    }),
    Helper::new("canLoadUnaligned", 1, |cx, _| Ok((!matches!(machine(cx), Target::Loong64 | Target::Riscv64)).into())),

    Helper::new(".Func", 1, |_, a| a[0].as_block().and(Ok(Value::Object("function")))),
    Helper::new(".Entry", 1, |cx, _| {
        let entry = cx.graph().functions.get(cx.graph().entry).and_then(|function| function.blocks.first());
        entry.map(|&block| Value::Block(block)).ok_or_else(|| Fault::Unknown("there is no function".to_owned()))
    }),
    Helper::new(".pass", 1, |_, _| Ok(Value::Object("pass"))),
    Helper::new(".name", 1, |cx, _| Ok(Value::Str(if Target::of_rules(cx) == Target::Generic { "opt" } else { "lower" }.into()))),
    Helper::new(".OwnAux", 1, |_, a| Ok(a[0].clone())),
    Helper::new(".Fn", 1, |_, a| Ok(a[0].clone())),
    Helper::new(".ABI", 1, |_, _| Ok(Value::Object("ABIInternal"))),

    // Debugging switches, the race detector and the vector experiment are off.
    Helper::new(".useFMA", 2, |_, _| Ok(true.into())),
    Helper::new("base.ConvertHash.MatchPos", 2, |_, _| Ok(false.into())),
    Helper::new("fe.Debug_checknil", 0, |_, _| Ok(false.into())),
    Helper::new("needRaceCleanup", 2, |_, _| Ok(false.into())),
    Helper::new(".CPUfeatures", 1, |_, _| Ok(Value::int(0))),
    Helper::new(".hasFeature", 2, |_, a| Ok((a[1].as_int()? & !a[0].as_int()? == 0).into())),

    // These only write to the compiler's log.
    Helper::new("warnRule", 3, |_, _| Ok(true.into())),
    Helper::new("logLargeCopy", 2, |_, _| Ok(true.into())),
];

pub fn constant(name: &str) -> Option<Value> {
    Some(match name {
        "config" => Value::Object("config"),
        "config.PtrSize" | "config.RegSize" => IntType::INT64.of(8),
        "config.ctxt.Flag_dynlink" => false.into(),
        "config.ctxt.Arch.ByteOrder" => Value::Object("byte order"),
        "buildcfg.GOAMD64" => IntType::INT.of(3),
        "buildcfg.GORISCV64" => IntType::INT.of(20),
        "obj.ABIInternal" => Value::Object("ABIInternal"),
        "ir.Syms.Zerobase" => named("runtime.zerobase"),
        // Past this many bytes, AMD64 clears and copies with a REP prefix.
        "repZeroThreshold" | "repMoveThreshold" => Value::int(1408),
        "CPUavx512" => Value::int(1),
        _ => return None,
    })
}

/// The machine being compiled for. Generic rules on a program with no target take it to be AMD64.
pub fn machine(cx: &Context) -> Target {
    [Target::of_rules(cx), Target::of(cx.graph())]
        .into_iter()
        .find(|&target| target != Target::Generic)
        .unwrap_or(Target::Amd64)
}
