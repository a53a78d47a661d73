use crate::Target;
use stepfold_check::{Checker, Effort, Report, Verdict};

fn report(target: &str, text: &str, effort: Effort) -> Report {
    let (checker, problems) = Checker::new("test", text, Target::from_name(target).unwrap().language());
    assert_eq!(problems, [], "{text}");
    checker.check(0, effort).unwrap()
}

/// Each line is the expected [`Verdict::label`], a target and a rule.
fn assert_verdicts(table: &str) {
    let wrong = table.lines().map(str::trim).filter_map(|line| {
        let [expected, target, rule] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let found = report(target, rule, Effort::QUICK).verdict.label();
        (found != expected).then(|| format!("{found} for {line}"))
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn each_verdict_and_kind_is_reached() {
    assert_verdicts(
        "proved generic (Mul64 (Mul64 x y) z) => (Mul64 x (Mul64 <typ.Int64> y z))
         proved generic (Mul32 (Add32 x y) (Sub32 x y)) => (Sub32 (Mul32 <typ.Int32> x x) (Mul32 <typ.Int32> y y))
         proved generic (Div64u x (Const64 [c])) && isPowerOfTwo(c) => (Rsh64Ux64 x (Const64 <typ.UInt64> [log64(c)]))
         proved generic (Less64F x x) => (ConstBool [false])
         proved generic (If (Not c) yes no) => (If c no yes)
         proved ARM64 (CMP (MOVDconst [c]) x) => (InvertFlags (CMPconst [c] x))
         proved AMD64 (Lsh64x64 x y) && shiftIsBounded(v) => (SHLQ x y)
         proved AMD64 (MULQ x (MOVQconst [c])) && is32Bit(c) => (MULQconst [int32(c)] x)
         proved AMD64 (LEAQ4 [c] {s} x (SUBQconst [d] y)) && is32Bit(int64(c)-4*int64(d)) => (LEAQ4 [c-4*d] {s} x y)
         proved generic (RotateLeft64 x (Xor64 y (Const64 [c]))) && c%64 == 0 => (RotateLeft64 x y)
         proved generic (CondSelect (Neg8 x) (Neg8 y) c) => (Neg8 (CondSelect <x.Type> x y c))
         proved ARM64 (CSETM [cc] flags) && ccARM64Eval(cc, flags) > 0 => (MOVDconst [-1])
         tested ARM64 (CSETM [cc] flags) && ccARM64Eval(cc, flags) < 0 => (MOVDconst [-1])
         proved ARM64 (EONshiftLL (SLLconst x [c]) x [c]) => (MOVDconst [-1])
         Value ARM64 (EONshiftLL (SLLconst x [c]) x [c]) => (MOVDconst [0])
         Rounding generic (Cvt64Fto32F (Cvt64to64F x)) => (Cvt64to32F x)
         Value generic (RotateLeft64 x (Xor64 y (Const64 [c]))) && c%32 == 0 => (RotateLeft64 x y)
         Value AMD64 (MULQ x (MOVQconst [c])) && c > 0 => (MULQconst [int32(c)] x)
         tested generic (Floor (Ceil x)) => (Ceil x)
         Value generic (Mul64 (Add64 x y) z) => (Add64 (Mul64 <typ.Int64> x z) y)
         Value generic (If (Not c) yes no) => (If c yes no)
         Value ARM64 (CMP x y) => (CMP y x)
         Value AMD64 (SETL (InvertFlags x)) => (SETL x)
         Value AMD64 (Lsh64x64 x y) => (SHLQ x y)
         Value RISCV64 (Eq8 x y) => (SEQZ (SUB <typ.Int64> x y))
         Value generic (Add64 x (Neg64 y)) => (Sub32 x y)
         Value generic (SignExt32to64 (SignExt8to32 x)) => (SignExt8to32 x)
         Value generic (Eq64F (Mul64F x (Const64F [3])) (Const64F [1])) => (ConstBool [false])
         Value generic (Less64F (Mul64F x (Const64F [10])) (Const64F <t> [9])) => (Less64F x (Const64F <t> [0.9]))
         NonFinite generic (If (Less64F x y) yes no) => (If (Leq64F <typ.Bool> y x) no yes)
         proved generic (Less32U (Mod32u x y) y) => (ConstBool [true])
         proved ARM64 (SLLconst [c] (SLLconst [d] x)) && c+d < 64 => (SLLconst [c+d] x)
         proved generic (Lsh32x64 x s:(And64 y (Const64 [c]))) && c >= 0 && c < 32 => (Lsh32x64 [true] x s)
         Failure generic (Lsh32x64 x s:(And64 y (Const64 [c]))) && c >= 0 && c < 64 => (Lsh32x64 [true] x s)
         Failure generic (Ctz32 x) => (Ctz32NonZero x)
         NonFinite generic (Eq64F x x) => (ConstBool [true])
         SignOfZero generic (Sub64F x (Const64F [0])) => x
         UpperBits AMD64 (ADDLconst [0] x) => x
         vacuous generic (Add8 x (Const8 [c])) && c > 3 && c < 4 => x
         vacuous generic (Add8 <t> x (Const8 [c])) && t.IsSigned() && c > 3 && c < 4 => x
         unsupported generic (Add64 <t> x y) && t.Elem().HasPointers() => x
         Value generic (And64 x (Const64 [c])) && c > 0 && 0xffffffffffffffff>>uint64(c) < uint64(2) => x
         unsupported generic (Add8 x (Const8 [c])) && isLucky(c) => x
         unsupported generic (Load p (Store _ x _)) => x",
    );
}

#[test]
fn two_numbers_whose_sum_overflows_are_round() {
    let rule = "(Less64 (Add64 x y) (Add64 x z)) => (Less64 y z)";
    let Verdict::Refuted(found) = report("generic", rule, Effort::FULL).verdict else { panic!("not refuted") };
    for given in found.given {
        let size = given.value.parse::<i128>().unwrap().abs();
        assert!(size <= 1 || size >= i64::MAX.into(), "{} = {}", given.name, given.value);
    }
}

#[test]
fn a_counterexample_is_small_and_a_guard_mends_it() {
    let Report { verdict: Verdict::Refuted(found), mend: Some(mend), .. } =
        report("AMD64", "(SHLLconst [c] (ADDL x x)) => (SHLLconst [c+1] x)", Effort::FULL)
    else {
        panic!("not refuted and mended")
    };
    let given: Vec<_> = found.given.iter().map(|it| format!("{} = {}", it.name, it.value)).collect();
    assert_eq!((given.join(", "), &*found.before, &*found.after), ("x = 1, c = 31".to_owned(), "0", "1"));
    assert_eq!((&*mend.addition, mend.verdict.name()), ("&& c < 31", "proved"));
}

#[test]
fn a_proof_lists_the_cases_that_it_leaves_out() {
    let grants = |name, rule: &str, words| {
        let Verdict::Proved(notes) = report(name, rule, Effort::QUICK).verdict else { panic!("{rule}") };
        notes.concat().contains(words)
    };
    let fold = "(Lsh64x64 (Const64 [c]) (Const64 [d])) && true => (Const64 [c<<d])";
    assert!(grants("generic", fold, "crash"));
    assert!(!grants("generic", &fold.replace("true", "d >= 0"), "crash"));
    assert!(grants("ARM64", "(UDIV x (MOVDconst [0])) => (MOVDconst [77])", "divisor"));
    assert!(!grants("ARM64", "(UDIV x (MOVDconst [1])) => x", "divisor"));
    assert!(grants("AMD64", "(Lsh64x64 [true] x y) => (SHLQ x y)", "bounded"));
}

#[test]
fn upper_bits_that_matter_are_shown() {
    let Verdict::Refuted(found) = report("RISCV64", "(ZeroExt8to64 x) => x", Effort::QUICK).verdict else { panic!() };
    assert_ne!(found.before, found.after);
    let Verdict::Refuted(found) =
        report("RISCV64", "(Less8U x y) && x.Type.IsUnsigned() && y.Type.IsUnsigned() => (SLTU x y)", Effort::QUICK)
            .verdict
    else {
        panic!()
    };
    assert!(found.given.iter().any(|it| it.value.contains("in a register that holds")), "{:?}", found.given);
}
