//! Go's rule helpers on unknown constants and values. A test holds each formula to the helper itself.

use super::claim::Claim;
use super::expressions::Symbolic;
use super::rotations::rotate_left;
use super::unknowns::{Obstacle, Role};
use crate::bits::{Word, WordPool, low_mask};
use crate::rules;
use crate::ssa::meaning::MachineType;
use crate::ssa::meaning::Primitive::*;
use crate::ssa::{AuxKind, truth_table};
use stepfold_ir::{Block, BlockId, Graph};
use stepfold_rules::{Context, Editor, Fault, Helper, IntType, Value};

const HELPERS_ARE_RIGHT: &str = "A helper that inspects the rest of the program is right when it says yes.";

fn trailing_zeros(words: &mut WordPool, n: Word, bits: u32) -> Word {
    let (flipped, below) = (words.with(Xor, n, u64::MAX), words.with(Sub, n, 1));
    let ones = words.apply(And, &[flipped, below]);
    length(words, ones, bits)
}

fn length(words: &mut WordPool, n: Word, bits: u32) -> Word {
    let n = words.extend(n, bits, false);
    words.apply(Length, &[n])
}

fn has_one_bit(words: &mut WordPool, n: Word) -> Word {
    let below = words.with(Sub, n, 1);
    let others = words.apply(And, &[n, below]);
    let truths = [words.with(Equal, others, 0), words.nonzero(n)];
    words.all(&truths)
}

fn is_power_of_two(words: &mut WordPool, n: Word) -> Word {
    let truths = [has_one_bit(words, n), words.below(n, 1 << 63)];
    words.all(&truths)
}

fn trailing_ones(words: &mut WordPool, n: Word) -> Word {
    let flipped = words.with(Xor, n, u64::MAX);
    trailing_zeros(words, flipped, 64)
}

fn ones(words: &mut WordPool, n: Word, bits: u32) -> Word {
    (0..bits.ilog2()).fold(words.extend(n, bits, false), |counts, stage| {
        let lanes = u64::MAX / ((1 << (1 << stage)) + 1);
        let high = words.with(ShiftRight, counts, 1 << stage);
        let halves = [counts, high].map(|half| words.with(And, half, lanes));
        words.apply(Add, &halves)
    })
}

/// The ARM64 flags of `a + b + carry`, from the lowest bit up: N, Z, C, V.
fn sum_flags(words: &mut WordPool, a: Word, b: Word, carry: u64, bits: u32) -> Word {
    let sum = words.apply(Add, &[a, b]);
    let sum = words.with(Add, sum, carry);
    let [a, b, sum] = [a, b, sum].map(|word| words.extend(word, bits, false));
    let carried = if carry == 0 { words.less(sum, a, false) } else { words.less(a, sum, false) };
    let changes = [a, b].map(|word| words.apply(Xor, &[word, sum]));
    let overflow = words.apply(And, &changes);
    let [negative, overflow] = [sum, overflow].map(|word| words.with(ShiftRight, word, (bits - 1).into()));
    let flags = [overflow, words.with(Xor, carried, carry), words.with(Equal, sum, 0), negative];
    flags.into_iter().fold(Word::ZERO, |so_far, flag| {
        let raised = words.with(ShiftLeft, so_far, 1);
        words.apply(Or, &[raised, flag])
    })
}

/// A helper on integers, by its name. A number in the name is a width.
pub fn formula(words: &mut WordPool, name: &str, args: &[(Word, IntType)]) -> Option<Word> {
    let digits: String = name.chars().filter(char::is_ascii_digit).collect();
    let (stem, bits) = (name.replace(|c: char| c.is_ascii_digit(), ""), digits.parse().unwrap_or(64));
    let signed = args.first()?.1.signed;
    Some(match (&*stem, &args.iter().map(|&(word, _)| word).collect::<Vec<_>>()[..]) {
        ("isBit" | "isUBit", &[n]) => {
            let kept = words.extend(n, bits, stem == "isBit");
            words.apply(Equal, &[kept, n])
        }
        ("isPowerOfTwo", &[n]) if signed => is_power_of_two(words, n),
        ("isPowerOfTwo" | "isUnsignedPowerOfTwo" | "oneBit", &[n]) => {
            let n = words.extend(n, args[0].1.bits.into(), false);
            has_one_bit(words, n)
        }
        ("log" | "logu", &[n]) => {
            let length = length(words, n, bits);
            words.with(Sub, length, 1)
        }
        ("bits.Len", &[n]) => length(words, n, bits),
        ("nlz" | "bits.LeadingZeros", &[n]) => {
            let operands = [words.constant(bits.into()), length(words, n, bits)];
            words.apply(Sub, &operands)
        }
        ("ntz" | "bits.TrailingZeros", &[n]) => trailing_zeros(words, n, bits),
        ("nto", &[n]) => trailing_ones(words, n),
        ("bits.OnesCount", &[n]) => ones(words, n, bits),
        ("min" | "max", &[a, b]) => {
            let less = words.less(a, b, args.iter().all(|(_, ty)| ty.signed));
            words.apply(If, &if stem == "min" { [less, a, b] } else { [less, b, a] })
        }
        ("uaddOvf", &[a, b]) => {
            let sum = words.apply(Add, &[a, b]);
            words.less(sum, a, false)
        }
        ("rotateRight", &[n, by]) => {
            let back = words.apply(Sub, &[Word::ZERO, by]);
            rotate_left(words, n, back)
        }
        ("armBFAuxInt", &[lsb, width]) => {
            let raised = words.with(ShiftLeft, lsb, 8);
            words.apply(Or, &[raised, width])
        }
        ("lsb", &[field]) => words.with(ShiftRight, field, 8),
        ("width", &[field]) => words.with(And, field, 0xff),
        ("armBFWidth", &[mask, by]) => {
            let shifted = words.apply(ShiftRight, &[mask, by]);
            trailing_ones(words, shifted)
        }
        ("isARMBFMask", &[lsb, mask, by]) => {
            let shifted = words.apply(ShiftRight, &[mask, by]);
            let (next, width) = (words.with(Add, shifted, 1), trailing_ones(words, shifted));
            let (end, limit) = (words.apply(Add, &[width, lsb]), words.constant(64));
            let truths = [words.nonzero(shifted), is_power_of_two(words, next), words.less(end, limit, true)];
            words.all(&truths)
        }
        ("addFlags", &[a, b]) => sum_flags(words, a, b, 0, bits),
        ("logicFlags", &[n]) => sum_flags(words, n, Word::ZERO, 0, bits),
        ("subFlags", &[a, b]) => {
            let flipped = words.with(Xor, b, u64::MAX);
            sum_flags(words, a, flipped, 1, bits)
        }
        _ => return None,
    })
}

impl Claim<'_> {
    pub fn call(&mut self, helper: &'static Helper, args: Vec<Symbolic>) -> Result<Symbolic, Obstacle> {
        if let Some(&Symbolic::Value(at)) = args.iter().find(|arg| matches!(arg, Symbolic::Value(_))) {
            return self.call_on_value(helper.name.trim_start_matches('.'), at, &args);
        }
        if !args.iter().all(|arg| self.is_settled(arg))
            && let Some(found) = self.call_on_unknowns(helper, &args)?
        {
            return Ok(found);
        }
        let args = args.into_iter().map(|arg| self.concrete(arg)).collect::<Result<Vec<_>, _>>()?;
        match self.run(helper, &args) {
            Ok(Value::Node(_)) => Err(Obstacle::lacks(helper.name, "builds values, which the checker cannot follow")),
            // A helper that refuses one case's constants keeps the rule from firing in that case.
            Err(Fault::Invalid(_)) if !self.fixed.is_empty() => Err(Obstacle::Never),
            answer => Ok(Symbolic::Known(answer?)),
        }
    }

    pub fn run(&self, helper: &Helper, args: &[Value]) -> Result<Value, Fault> {
        let mut graph = Graph::new(self.set.language);
        let block = graph.add_block(Block::default());
        (helper.run)(&mut Context::new(&mut Editor::new(graph), self.set, block, Vec::new()), args)
    }

    fn call_on_unknowns(&mut self, helper: &Helper, args: &[Symbolic]) -> Result<Option<Symbolic>, Obstacle> {
        let integers: Option<Vec<_>> = args.iter().map(|arg| self.integer(arg)).collect();
        Ok(Some(match (helper.name.trim_start_matches('.'), args, integers) {
            ("b2i", &[Symbolic::Truth(truth)], _) => Symbolic::Int(truth, IntType::INT64),
            ("b2i32", &[Symbolic::Truth(truth)], _) => Symbolic::Int(truth, IntType::INT32),
            ("canMergeSym", &[Symbolic::Aux(a, _), Symbolic::Aux(b, _)], _) => {
                let [a, b] = [a, b].map(|address| self.words.with(Equal, address, 0));
                Symbolic::Truth(self.words.either(a, b))
            }
            ("mergeSym", &[Symbolic::Aux(a, kind), Symbolic::Aux(b, _)], _) => {
                let (sum, either) = (self.words.apply(Add, &[a, b]), self.words.apply(If, &[a, a, b]));
                Symbolic::Aux(self.plainer(sum, either), kind)
            }
            ("s390x.NewRotateParams", _, Some(fields)) => {
                let fields: Vec<Word> = fields.into_iter().map(|(word, _)| word).collect();
                let in_range: Vec<Word> = fields.iter().map(|&field| self.words.below(field, 64)).collect();
                in_range.into_iter().for_each(|truth| self.require(truth));
                Symbolic::Aux(self.packed(&fields, 8), AuxKind::S390xRotation)
            }
            (name, &[Symbolic::Aux(rotation, AuxKind::S390xRotation), ref rest @ ..], _) => {
                let argument = rest.first().and_then(|arg| self.integer(arg));
                return Ok(self.rotation_method(name, rotation, argument.map(|(word, _)| word)));
            }
            (name, [rotation @ Symbolic::Known(Value::Aux(_)), Symbolic::Int(argument, _)], _) => {
                let rotation = self.write_aux(AuxKind::S390xRotation, rotation.clone())?;
                return Ok(self.rotation_method(name, rotation, Some(*argument)));
            }
            (name, _, Some(integers)) => {
                let Some(word) = formula(&mut self.words, name, &integers) else { return Ok(None) };
                if let ("armBFAuxInt", &[(lsb, _), (width, _)]) = (name, &integers[..]) {
                    let (last, end) = (self.words.with(Sub, width, 1), self.words.apply(Add, &[lsb, width]));
                    for (part, bound) in [(lsb, 64), (last, 64), (end, 65)] {
                        let fits = self.words.below(part, bound);
                        self.require(fits);
                    }
                }
                // The helper itself tells the type of its result.
                let ones: Vec<Value> = integers.iter().map(|&(_, ty)| ty.of(1)).collect();
                let sample = if name == "arm64BFWidth" { IntType::INT64.of(0) } else { self.run(helper, &ones)? };
                match sample {
                    Value::Int(_, ty) => self.int(word, ty),
                    _ => Symbolic::Truth(word),
                }
            }
            _ => return Ok(None),
        }))
    }

    /// A helper that looks at a value of the program. What it could see beyond the pattern is left open.
    fn call_on_value(&mut self, name: &'static str, at: usize, args: &[Symbolic]) -> Result<Symbolic, Obstacle> {
        let value = self.values[at].clone();
        let implied = match (name, args) {
            ("Type", _) => return Ok(Symbolic::TypeOf(at)),
            ("Block", _) => return Ok(Symbolic::Known(Value::Block(BlockId(0)))),
            ("Pos", _) => return Ok(Symbolic::Known(Value::Nil)),
            ("AuxInt", _) if !value.signature.name.is_empty() => {
                return Ok(Symbolic::Int(value.aux_int, IntType::INT64));
            }
            ("shiftIsBounded", _) if !value.signature.name.is_empty() => {
                return Ok(Symbolic::Truth(self.words.nonzero(value.aux_int)));
            }
            ("clobber" | "clobberIfDead" | "setPos" | "warnRule" | "useFMA", _) => {
                return Ok(Symbolic::Truth(Word::ONE));
            }
            ("Uses", _) => return Ok(Symbolic::Int(self.surroundings(name, 31, 1), IntType::INT32)),
            ("Op", _) => {
                let op = if value.signature.name.is_empty() { "Arg" } else { value.signature.name };
                let Some(Value::Int(number, ty)) = rules::constant(self.target, &format!("Op{op}")) else {
                    return Err(Obstacle::lacks(name, "is asked of a block"));
                };
                let is_open = value.signature.name.is_empty() || value.kinds == [MachineType::Flags];
                let word = if is_open {
                    self.surroundings(name, 16, number as u64)
                } else {
                    self.words.constant(number as u64)
                };
                return Ok(Symbolic::Int(word, ty));
            }
            ("ccARM64Eval", [condition, _]) => return self.known_outcome(name, condition.clone(), value.words[0]),
            ("isConstZero", _) => self.words.with(Equal, value.words[0], 0),
            ("canonLessThan" | "rematerializeable", _) => Word::ONE,
            ("isSamePtr", &[_, Symbolic::Value(other)]) => {
                return Ok(Symbolic::Truth(self.may_be_same(name, at, other)));
            }
            ("isNonNegative", _) => {
                let sign = self.words.with(And, value.words[0], 1 << (value.kinds[0].bits() - 1));
                self.words.with(Equal, sign, 0)
            }
            ("zeroUpper32Bits", _) => self.words.below(value.words[0], low_mask(32) + 1),
            ("zeroUpper48Bits", _) => self.words.below(value.words[0], 1 << 16),
            ("zeroUpper56Bits", _) => self.words.below(value.words[0], 1 << 8),
            _ => {
                return Err(Obstacle::lacks(
                    name,
                    "looks at the program beyond the pattern, which the checker cannot follow",
                ));
            }
        };
        if implied != Word::ONE {
            self.grant(&[], HELPERS_ARE_RIGHT);
        }
        let says_so = self.surroundings(name, 1, 1);
        Ok(Symbolic::Truth(self.words.all(&[says_so, implied])))
    }

    /// 1 or -1 as ARM64's `flags` meet the condition or not, or else 0 for not known.
    fn known_outcome(&mut self, helper: &'static str, condition: Symbolic, flags: Word) -> Result<Symbolic, Obstacle> {
        let table =
            truth_table(self.concrete(condition)?.as_i64()?).ok_or(Obstacle::lacks(helper, "needs a condition"))?;
        self.grant(&[], HELPERS_ARE_RIGHT);
        let [table, minus_one] = [table, u64::MAX].map(|n| self.words.constant(n));
        let place = self.words.with(And, flags, 15);
        let shifted = self.words.apply(ShiftRight, &[table, place]);
        let holds = self.words.with(And, shifted, 1);
        let operands =
            [self.surroundings(helper, 1, 0), self.words.apply(If, &[holds, Word::ONE, minus_one]), Word::ZERO];
        Ok(Symbolic::Int(self.words.apply(If, &operands), IntType::INT))
    }

    /// Two values that the pattern tells apart may still be one, but only if they are equal.
    pub(crate) fn may_be_same(&mut self, test: &'static str, a: usize, b: usize) -> Word {
        if a == b {
            return Word::ONE;
        }
        let equal = self.words.apply(Equal, &[self.values[a].words[0], self.values[b].words[0]]);
        let says_so = self.surroundings(test, 1, 0);
        self.words.all(&[says_so, equal])
    }

    /// Any answer at all. The unknown's plainest value, 0, gives the `usual` one.
    fn surroundings(&mut self, helper: &'static str, bits: u32, usual: u64) -> Word {
        self.open_helper = Some(helper);
        let open = self.unknown((self.unknowns.len(), Role::Surroundings), bits, MachineType::Unsigned(bits));
        self.words.with(Xor, open, usual)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::prover::unknowns::Fixed;
    use crate::ssa::Target;
    use stepfold_base::random::Random;
    use stepfold_rules::parse;

    #[test]
    fn each_formula_agrees_with_its_helper() {
        use IntType as T;
        let (set, fixed) = (parse("", "(NEG x) => x", &Target::Arm64).0, Fixed::new());
        let lowering = Claim::new(&set, &set.rules[0], Target::Arm64, &fixed);
        let Value::Int(_, field) = rules::read_aux_int(AuxKind::Arm64BitField, 1) else { panic!() };
        let helpers: [(&str, &[IntType]); 12] = [
            ("is8Bit is12Bit is16Bit is20Bit is32Bit isU8Bit isU32Bit isPowerOfTwo oneBit", &[T::INT64]),
            ("log64 ntz64 nlz64 nto logicFlags64", &[T::INT64]),
            ("isPowerOfTwo oneBit log32 ntz32 nlz32 logicFlags32", &[T::INT32]),
            ("isPowerOfTwo oneBit log8 ntz8 nlz8", &[T::INT8]),
            ("isUnsignedPowerOfTwo log64u bits.Len64 bits.OnesCount64", &[T::UINT64]),
            ("isUnsignedPowerOfTwo log16u bits.Len16 bits.OnesCount16", &[T::UINT16]),
            ("min max uaddOvf rotateRight64 addFlags64 subFlags64", &[T::INT64; 2]),
            ("armBFAuxInt arm64BFWidth", &[T::INT64; 2]),
            ("min max", &[T::UINT8; 2]),
            ("addFlags32 subFlags32", &[T::INT32; 2]),
            ("isARM64BFMask", &[T::INT64; 3]),
            ("lsb width", &[field]),
        ];
        let mut random = Random::new(2);
        for (name, types) in helpers.iter().flat_map(|(names, types)| names.split(' ').map(move |name| (name, types))) {
            let helper = rules::function(name).or(rules::member(name)).unwrap_or_else(|| panic!("no {name}"));
            let mut compared = 0;
            for _ in 0..400 {
                let mut number = || match random.below(4) {
                    0 => random.bits(),
                    1 => random.below(66) as u64,
                    _ => (1u64 << random.below(64))
                        .wrapping_mul(random.pick(&[1, 1, u64::MAX]))
                        .wrapping_sub(random.below(2) as u64),
                };
                let args: Vec<Value> =
                    types.iter().map(|&ty| ty.of(if ty == field { number() & 0x3f3f } else { number() })).collect();
                let mut words = WordPool::new();
                let known: Vec<_> = args
                    .iter()
                    .zip(*types)
                    .map(|(arg, &ty)| (words.constant(arg.as_i64().unwrap() as u64), ty))
                    .collect();
                let word = formula(&mut words, name, &known).unwrap();
                let Ok(expected) = lowering.run(helper, &args) else { continue };
                let expected = expected.as_i64().or(expected.as_bool().map(i64::from)).unwrap();
                assert_eq!(words.known(word), Some(expected as u64), "{name}{args:?}");
                compared += 1;
            }
            assert!(compared > 10, "{name}");
        }
    }
}
