//! What the compiler guarantees about the values that a pattern matches.

use super::claim::{Claim, OpSignature, TypeSource};
use super::unknowns::{Obstacle, Role};
use crate::bits::Word;
use crate::ssa::meaning::MachineType;
use crate::ssa::meaning::Primitive::{self, *};
use crate::ssa::{AuxKind, Target};
use stepfold_check::mentions;

const COUNTING_OPS: [&str; 16] =
    ["SHL", "SHR", "SAR", "ROL", "ROR", "ROTR", "SLL", "SRL", "SRA", "SLD", "SRD", "SLW", "SRW", "RLL", "EXTR", "BT"];

const INTEGER_CONDITIONS: [&str; 10] = [
    "Equal",
    "NotEqual",
    "LessThan",
    "LessEqual",
    "GreaterThan",
    "GreaterEqual",
    "LessThanU",
    "LessEqualU",
    "GreaterThanU",
    "GreaterEqualU",
];

/// The width that an op's auxint counts bits within, if it is a shift count or a bit's number.
fn count_limit(signature: &OpSignature) -> Option<u32> {
    let counts = COUNTING_OPS.iter().any(|prefix| signature.name.starts_with(prefix))
        || signature.name.contains("shift")
        || matches!(signature.name, "TBZ" | "TBNZ");
    let meaning = signature.meaning.filter(|_| counts)?;
    let result = meaning.results.first().map(|&(kind, _)| kind).filter(|&kind| kind != MachineType::Bool);
    meaning.arguments.first().copied().into_iter().chain(result).map(MachineType::bits).min()
}

impl Claim<'_> {
    /// Any auxint that the op of value `at` may carry, as the raw field.
    pub(super) fn any_aux_int(&mut self, at: usize, signature: &OpSignature) -> Result<Word, Obstacle> {
        let mut field = |part, kind: MachineType| self.unknown((at, Role::Constant(part)), kind.bits(), kind);
        Ok(match (signature.aux, signature.aux.integer_bits()) {
            (AuxKind::Bool, _) => field(0, MachineType::Bool),
            (AuxKind::FlagConstant, _) => field(0, MachineType::Unsigned(4)),
            (AuxKind::Float32 | AuxKind::Float64, _) => {
                let bits = if signature.aux == AuxKind::Float32 { 32 } else { 64 };
                let (raw, width) = (field(0, MachineType::Float(bits)), self.words.constant(bits.into()));
                let is_number = self.words.apply(FloatEqual, &[width, raw, raw]);
                self.grant(&[is_number], "A float constant is not NaN.");
                if bits == 32 { self.words.apply(Widen, &[raw]) } else { raw }
            }
            (AuxKind::Arm64BitField, _) => {
                let (lsb, width) = (field(0, MachineType::Unsigned(6)), field(1, MachineType::Unsigned(7)));
                let end = self.words.apply(Add, &[lsb, width]);
                let valid = [self.words.nonzero(width), self.words.below(end, 65)];
                self.grant(&valid, "A bit field lies within the register.");
                self.packed(&[lsb, width], 8)
            }
            (AuxKind::CCop, _) => {
                self.grant(&[], "A condition is one of the ten that compare integers.");
                let ops = INTEGER_CONDITIONS.iter().filter_map(|name| Target::Arm64.op(name));
                let number = self.choice((at, Role::Constant(0)), ops.map(|op| op.number.into()).collect())?;
                self.words.constant(number)
            }
            (_, Some(_)) if let Some(limit) = count_limit(signature) => {
                let count = field(0, MachineType::Unsigned(limit.ilog2()));
                self.grant(&[], "A constant shift count in the pattern is below the width.");
                count
            }
            (_, Some(bits)) => {
                let raw = field(0, MachineType::Signed(bits));
                self.words.extend(raw, bits, true)
            }
            (kind, None) if !kind.has_aux_int() => Word::ZERO,
            _ => return Err(Obstacle::lacks(signature.name, "has an auxint that the checker cannot vary")),
        })
    }

    /// Any aux that the op may carry, as its meaning reads it.
    pub(super) fn any_aux(&mut self, at: usize, signature: &OpSignature) -> Result<Word, Obstacle> {
        let mut field = |part, bits| self.unknown((at, Role::Constant(part)), bits, MachineType::Unsigned(bits));
        Ok(match signature.aux {
            AuxKind::S390xCondition | AuxKind::S390xConditionInt8 | AuxKind::S390xConditionUInt8 => field(2, 4),
            AuxKind::S390xRotation => {
                let fields = [field(2, 6), field(3, 6), field(4, 6)];
                self.packed(&fields, 8)
            }
            AuxKind::Sym if signature.is_generic => {
                let address = field(2, 64);
                let is_named = self.words.nonzero(address);
                self.grant(&[is_named], "A variable's address is not nil.");
                address
            }
            AuxKind::Sym | AuxKind::SymOff => field(2, 64),
            kind if !kind.has_aux() => Word::ZERO,
            _ => return Err(Obstacle::lacks(signature.name, "has an aux that the checker cannot vary")),
        })
    }

    /// Fields of `bits` bits side by side, the last lowest.
    pub(super) fn packed(&mut self, fields: &[Word], bits: u64) -> Word {
        fields.iter().fold(Word::ZERO, |so_far, &field| {
            let raised = self.words.with(ShiftLeft, so_far, bits);
            self.words.apply(Or, &[raised, field])
        })
    }

    /// A generic choice between two values is as wide as they are, which an op among them tells.
    pub(super) fn narrow_choice(&mut self, at: usize) {
        let [yes, no, _] = self.values[at].args[..] else { return };
        let sides = [yes, no].map(|side| &self.values[side]);
        let known = sides.into_iter().find(|side| side.signature.is_generic && side.signature.meaning.is_some());
        if self.values[at].signature.name == "CondSelect"
            && let Some(&[kind @ (MachineType::Low(_) | MachineType::Signed(_) | MachineType::Unsigned(_))]) =
                known.map(|it| &it.kinds[..])
            && let TypeSource::Open { .. } = self.values[at].ty
        {
            (self.values[at].kinds, self.values[at].ty) = (vec![kind], TypeSource::Open { is_any_width: false });
        }
    }

    /// Grants what the op of a matched value promises about its arguments.
    pub(super) fn grant_contract(&mut self, signature: &OpSignature, aux_int: Word, args: &[usize]) {
        if let ("Add64carry" | "Sub64borrow", &[.., carry]) = (signature.name, args) {
            let is_bit = self.words.below(self.values[carry].words[0], 2);
            self.grant(&[is_bit], "A carry is 0 or 1.");
        }
        if let ("Addr" | "LocalAddr", &[base, ..]) = (signature.name, args) {
            let is_origin = self.words.with(Equal, self.values[base].words[0], 0);
            self.grant(&[is_origin], "A variable's address is taken from SB or SP.");
        }
        let (Some(meaning), &[first, second]) = (signature.meaning, args) else { return };
        let [first, second] = [first, second].map(|at| self.values[at].words[0]);
        if signature.aux == AuxKind::Bool && (signature.name.starts_with("Lsh") || signature.name.starts_with("Rsh")) {
            let count = self.words.extend(second, meaning.arguments[1].bits(), false);
            let (unmarked, bounded) =
                (self.words.not(aux_int), self.words.below(count, meaning.arguments[0].bits().into()));
            let kept = self.words.either(unmarked, bounded);
            let matters = aux_int == Word::ONE || mentions::calls(self.rule).any(|(name, _)| name == "shiftIsBounded");
            self.grant(
                &[kept],
                if matters { "A shift that is marked as bounded has a count below its width." } else { "" },
            );
        } else if matches!(signature.name, "Avg32u" | "Avg64u") {
            let [first, second] =
                [first, second].map(|word| self.words.extend(word, meaning.arguments[0].bits(), false));
            let is_less = self.words.less(first, second, false);
            let is_ordered = self.words.not(is_less);
            self.grant(&[is_ordered], "The first operand of an average is not below the second.");
        } else if matches!(signature.name, "IsInBounds" | "IsSliceInBounds" | "SpectreIndex" | "SpectreSliceIndex") {
            let is_length = self.words.below(second, 1 << 63);
            self.grant(&[is_length], "A length is not negative.");
        }
    }

    /// Where the pattern has no value, the sides are not compared. This says so, and tells the solver what it would
    /// not find: that a remainder is less than its divisor.
    pub(super) fn grant_domain(&mut self, signature: &OpSignature, primitive: Primitive, [first, second]: [Word; 2]) {
        let may_be_zero = |word| self.in_pattern && self.words.known(word).is_none_or(|known| known == 0);
        match primitive {
            DivUnsigned | DivSigned if may_be_zero(second) => self.grant(&[], "A divisor in the pattern is not 0."),
            Div128 if self.in_pattern => self.grant(&[], "A quotient in the pattern fits its register."),
            // A shift's own promise has its sentence in `grant_contract`.
            Require if may_be_zero(first) && signature.aux != AuxKind::Bool => {
                self.grant(&[], "Each op of the pattern is defined on its operands, as when a float fits its integer.");
            }
            _ => {}
        }
        if primitive == DivUnsigned && self.words.known(second).is_none() && signature.name.starts_with("Mod") {
            let quotient = self.words.apply(DivUnsigned, &[first, second]);
            let whole = self.words.apply(Mul, &[quotient, second]);
            let remainder = self.words.apply(Sub, &[first, whole]);
            let (is_less, is_undefined) =
                (self.words.less(remainder, second, false), self.words.with(Equal, second, 0));
            let fact = self.words.either(is_less, is_undefined);
            self.grant(&[fact], "");
        }
    }

    /// The op whose results stand for any flags that the rule could meet.
    pub(super) fn comparison(&mut self) -> &'static str {
        let reads_floats = mentions::ops(self.rule).iter().any(|apply| {
            let op = &*apply.op;
            op.ends_with('F')
                || op.ends_with("ORD")
                || op.ends_with("NAN")
                || matches!(op, "FLT" | "FLE" | "FGT" | "FGE")
        });
        let (op, note) = match (self.target, reads_floats) {
            (Target::Amd64, false) => ("CMPQ", "Flags come from comparing two integers."),
            (Target::Amd64, true) => ("UCOMISD", "Flags come from comparing two floats."),
            (Target::Arm64, false) => ("CMP", "Flags come from comparing two integers."),
            (Target::Arm64, true) => ("FCMPD", "Flags come from comparing two floats."),
            // These two can give every value that their target's flags have.
            (Target::S390x, _) => ("FCMP", ""),
            _ => ("CMPEQD", ""),
        };
        self.grant(&[], note);
        op
    }
}
