//! A rule's Go expressions on unknown constants. Whatever is known goes to the ordinary operators and helpers.

use super::claim::Claim;
use super::rotations::NO_ROTATION;
use super::search::edge_values;
use super::unknowns::Obstacle;
use crate::bits::Word;
use crate::rules;
use crate::ssa::meaning::Primitive::*;
use crate::ssa::meaning::Step;
use crate::ssa::{Aux, AuxKind};
use stepfold_ir::Custom;
use stepfold_rules::operators::{binary, to_float, to_int, unary};
use stepfold_rules::{Expr, ExprKind, Fault, FloatType, IntType, Value};

/// An unknown of at most this many bits is tried at every value where a helper has no formula.
const FEW_BITS: u32 = 8;

pub const NO_CRASH: &str = "The rule meets no constants that would crash Go's compiler. Its guard may let through some on \
                            which it divides by 0, shifts by a negative count or gives a helper what that refuses.";

#[derive(Clone, Debug)]
pub enum Symbolic {
    Known(Value),
    /// Extended to 64 bits as its type says.
    Int(Word, IntType),
    Truth(Word),
    /// The bits of a float64.
    Float(Word, FloatType),
    Aux(Word, AuxKind),
    /// A value of the rule, by its number.
    Value(usize),
    TypeOf(usize),
}

impl From<Fault> for Obstacle {
    fn from(fault: Fault) -> Obstacle {
        match fault {
            Fault::Unknown(_) => Obstacle::Never,
            Fault::Missing(name) => Obstacle::lacks(&name, "is a helper that stepfold lacks"),
            Fault::Invalid(clause) | Fault::Misshapen(clause) => {
                Obstacle::lacks("the rule", &format!("is faulty: {clause}"))
            }
        }
    }
}

pub fn aux_of(kind: AuxKind, word: u64) -> Option<Custom> {
    let [.., start, end, amount] = word.to_be_bytes();
    let aux = match kind {
        AuxKind::S390xRotation => (word != NO_ROTATION).then_some(Aux::S390xRotation { start, end, amount }),
        AuxKind::Sym | AuxKind::SymOff => (word != 0).then(|| Aux::Sym(format!("global{word}").into())),
        _ => kind.has_aux().then_some(Aux::S390xCondition(amount)),
    };
    aux.map(Custom::from)
}

impl Claim<'_> {
    pub fn expression(&mut self, expr: &Expr) -> Result<Symbolic, Obstacle> {
        let found = self.evaluate(expr);
        // Behind `&&` or `||`, an expression without a value stops the rule only where it is reached.
        match found {
            Err(Obstacle::Never) if self.reached != Word::ONE => {
                Err(Obstacle::lacks(&self.rule.excerpt(expr.span), "has no value in some cases"))
            }
            _ => found,
        }
    }

    fn evaluate(&mut self, expr: &Expr) -> Result<Symbolic, Obstacle> {
        use Symbolic::{Int, Known, Truth};
        Ok(match &expr.kind {
            ExprKind::Literal(value) => Known(value.clone()),
            ExprKind::Var(slot) | ExprKind::Bind(slot) => {
                let unbound =
                    || Obstacle::lacks(&self.rule.excerpt(expr.span), "is no value or constant of the pattern");
                self.slots[*slot].clone().ok_or_else(unbound)?
            }
            ExprKind::Let(slot, value) => {
                self.slots[*slot] = Some(self.expression(value)?);
                Known(true.into())
            }
            ExprKind::Unary(operator, operand) => match (*operator, self.expression(operand)?) {
                ("!", Truth(truth)) => Truth(self.words.not(truth)),
                ("-", Int(word, ty)) => self.arithmetic("-", Word::ZERO, word, ty)?,
                ("^", Int(word, ty)) => {
                    let flipped = self.words.with(Xor, word, u64::MAX);
                    self.int(flipped, ty)
                }
                (_, other) => Known(unary(operator, &self.concrete(other)?)?),
            },
            ExprKind::Binary(operator @ ("&&" | "||"), sides) => self.logical(*operator == "||", sides)?,
            ExprKind::Binary(operator, sides) => {
                let (left, right) = (self.expression(&sides[0])?, self.expression(&sides[1])?);
                self.binary(operator, left, right)?
            }
            ExprKind::ToInt(ty, operand) => match self.expression(operand)? {
                Int(word, _) => self.int(word, *ty),
                other => Known(to_int(*ty, &self.concrete(other)?)?),
            },
            ExprKind::ToFloat(ty, operand) => match self.expression(operand)? {
                Symbolic::Float(word, from) if from == *ty || *ty == FloatType::Float64 => Symbolic::Float(word, *ty),
                other => Known(to_float(*ty, &self.concrete(other)?)?),
            },
            ExprKind::Call(helper, args) => {
                let args = args.iter().map(|arg| self.expression(arg)).collect::<Result<_, _>>()?;
                self.call(helper, args)?
            }
            ExprKind::Missing(name) => return Err(Fault::Missing(name.clone()).into()),
            _ => {
                return Err(Obstacle::lacks(
                    &self.rule.excerpt(expr.span),
                    "is an expression that the checker cannot follow",
                ));
            }
        })
    }

    fn logical(&mut self, is_or: bool, [left, right]: &[Expr; 2]) -> Result<Symbolic, Obstacle> {
        let left = self.expression(left)?;
        let left = self.truth(left)?;
        let goes_on = if is_or { self.words.not(left) } else { left };
        if goes_on == Word::ZERO {
            return Ok(Symbolic::Truth(left));
        }
        let outer = self.reached;
        self.reached = self.words.all(&[outer, goes_on]);
        let right = self.expression(right)?;
        let right = self.truth(right)?;
        self.reached = outer;
        Ok(Symbolic::Truth(if is_or { self.words.either(left, right) } else { self.words.all(&[left, right]) }))
    }

    pub fn int(&mut self, word: Word, ty: IntType) -> Symbolic {
        Symbolic::Int(self.wrapped(word, ty.bits.into(), ty.signed), ty)
    }

    /// Sums and products compare best as polynomials, so around one, wrapping that the guards rule out is left out.
    fn wrapped(&mut self, word: Word, bits: u32, signed: bool) -> Word {
        let wrapped = self.words.extend(word, bits, signed);
        let is_arithmetic = |step: &Step| matches!(step, Step::Apply(Add | Sub | Mul, _));
        let mut steps =
            self.values.iter().filter_map(|value| value.signature.meaning).flat_map(|meaning| &meaning.steps);
        if self.in_pattern || self.applies == Word::ONE || wrapped == word || !steps.any(is_arithmetic) {
            return wrapped;
        }
        self.plainer(word, wrapped)
    }

    /// `plain`, if the guards so far make it equal to `exact`.
    pub(crate) fn plainer(&mut self, plain: Word, exact: Word) -> Word {
        if self.words.agree(self.applies, [plain, exact], &mut { u64::MAX }) { plain } else { exact }
    }

    pub fn truth(&mut self, value: Symbolic) -> Result<Word, Obstacle> {
        if let Symbolic::Truth(truth) = value {
            return Ok(truth);
        }
        Ok(if self.concrete(value)?.as_bool()? { Word::ONE } else { Word::ZERO })
    }

    pub fn integer(&mut self, value: &Symbolic) -> Option<(Word, IntType)> {
        match *value {
            Symbolic::Int(word, ty) => Some((word, ty)),
            Symbolic::Known(Value::Int(n, ty)) => Some((self.words.constant(n as u64), ty)),
            _ => None,
        }
    }

    pub fn is_settled(&self, value: &Symbolic) -> bool {
        use Symbolic::*;
        !matches!(*value, Int(word, _) | Truth(word) | Float(word, _) | Aux(word, _) if self.words.known(word).is_none())
    }

    /// The rule fires only where this holds or is not reached. Elsewhere Go's compiler would crash on it.
    pub fn require(&mut self, truth: Word) {
        let skipped = self.words.not(self.reached);
        let fine = self.words.either(skipped, truth);
        let is_assured = fine == Word::ONE || self.plainer(Word::ONE, fine) == Word::ONE;
        self.grant(&[fine], if is_assured { "" } else { NO_CRASH });
    }

    fn binary(&mut self, operator: &str, left: Symbolic, right: Symbolic) -> Result<Symbolic, Obstacle> {
        if let ("==" | "!=", &Symbolic::Value(a), &Symbolic::Value(b)) = (operator, &left, &right) {
            let same = self.may_be_same("==", a, b);
            return Ok(Symbolic::Truth(if operator == "==" { same } else { self.words.not(same) }));
        }
        let is_open = !self.is_settled(&left) || !self.is_settled(&right);
        let sides = match (self.integer(&left), self.integer(&right), &left, &right) {
            (Some((a, ty)), Some((count, count_type)), ..) if is_open && matches!(operator, "<<" | ">>") => {
                let is_natural = if count_type.signed { self.words.below(count, 1 << 63) } else { Word::ONE };
                self.require(is_natural);
                // A constant from 2^63 up has the bits of a negative word.
                let is_signed = if let Symbolic::Known(Value::Int(n, _)) = left { n < 0 } else { ty.signed };
                let shift =
                    if operator == "<<" { ShiftLeft } else { [ShiftRight, ShiftRightSigned][usize::from(is_signed)] };
                let shifted = self.words.apply(shift, &[a, count]);
                return Ok(self.int(shifted, ty));
            }
            (Some((a, own)), Some((b, other)), ..) if is_open => {
                let ty = if own.is_untyped() { other } else { own };
                let mut as_type = |word, from: IntType| {
                    if from.is_untyped() { self.words.extend(word, ty.bits.into(), ty.signed) } else { word }
                };
                Some((as_type(a, own), as_type(b, other), ty))
            }
            (.., &Symbolic::Aux(word, kind), other) if is_open && matches!(operator, "==" | "!=") => {
                let other = match other {
                    Symbolic::Known(Value::Nil) if kind == AuxKind::S390xRotation => self.words.constant(NO_ROTATION),
                    _ => self.write_aux(kind, other.clone())?,
                };
                Some((word, other, IntType::UINT64))
            }
            (.., Symbolic::Truth(_), _) | (.., Symbolic::Truth(_)) if is_open => {
                Some((self.truth(left.clone())?, self.truth(right.clone())?, IntType::UINT8))
            }
            _ => None,
        };
        match sides {
            Some((a, b, ty)) => self.arithmetic(operator, a, b, ty),
            None => Ok(Symbolic::Known(binary(operator, &self.concrete(left)?, &self.concrete(right)?)?)),
        }
    }

    fn arithmetic(&mut self, operator: &str, a: Word, b: Word, ty: IntType) -> Result<Symbolic, Obstacle> {
        let words = &mut self.words;
        let comparison = match operator {
            "==" | "!=" => Some(words.apply(Equal, &[a, b])),
            "<" | ">=" => Some(words.less(a, b, ty.signed)),
            ">" | "<=" => Some(words.less(b, a, ty.signed)),
            _ => None,
        };
        if let Some(truth) = comparison {
            return Ok(Symbolic::Truth(if matches!(operator, "!=" | ">=" | "<=") { words.not(truth) } else { truth }));
        }
        let word = match operator {
            "+" => words.apply(Add, &[a, b]),
            "-" => words.apply(Sub, &[a, b]),
            "*" => words.apply(Mul, &[a, b]),
            "&" => words.apply(And, &[a, b]),
            "|" => words.apply(Or, &[a, b]),
            "^" => words.apply(Xor, &[a, b]),
            "&^" => {
                let flipped = words.with(Xor, b, u64::MAX);
                words.apply(And, &[a, flipped])
            }
            "/" | "%" => {
                let (quotient, divides) =
                    (words.apply(if ty.signed { DivSigned } else { DivUnsigned }, &[a, b]), words.nonzero(b));
                let whole = words.apply(Mul, &[quotient, b]);
                let word = if operator == "/" { quotient } else { words.apply(Sub, &[a, whole]) };
                self.require(divides);
                word
            }
            _ => return Err(Obstacle::lacks(operator, "does not apply to integers")),
        };
        Ok(self.int(word, ty))
    }

    /// The word's value, or else a request to try the values of an unknown that it depends on.
    pub fn settled(&self, word: Word) -> Result<u64, Obstacle> {
        let Some(&first) = self.words.support(word).first() else { return Ok(self.words.known(word).unwrap_or(0)) };
        let unknown = self.unknowns[first];
        let is_complete = unknown.bits <= FEW_BITS;
        let values = if is_complete { (0..1 << unknown.bits).collect() } else { edge_values(&unknown, self.rule) };
        Err(Obstacle::Split { key: unknown.key, values, is_complete })
    }

    pub(crate) fn concrete(&mut self, value: Symbolic) -> Result<Value, Obstacle> {
        Ok(match value {
            Symbolic::Known(value) => value,
            Symbolic::Int(word, ty) => ty.of(self.settled(word)? as i64),
            Symbolic::Truth(truth) => Value::Bool(self.settled(truth)? != 0),
            Symbolic::Float(word, ty) => ty.of(f64::from_bits(self.settled(word)?)),
            Symbolic::Aux(word, kind) => rules::read_aux(aux_of(kind, self.settled(word)?).as_ref()),
            Symbolic::TypeOf(at) => Value::Type(self.type_of(at)?),
            Symbolic::Value(_) => {
                return Err(Obstacle::lacks(
                    "==",
                    "or another operator compares values of the program, which the checker cannot follow",
                ));
            }
        })
    }

    pub(crate) fn read_aux_int(&mut self, kind: AuxKind, raw: Word) -> Symbolic {
        match rules::read_aux_int(kind, self.words.known(raw).unwrap_or(0) as i64) {
            known if self.words.known(raw).is_some() => Symbolic::Known(known),
            Value::Int(_, ty) => self.int(raw, ty),
            Value::Float(_, ty) => Symbolic::Float(raw, ty),
            _ => Symbolic::Truth(raw),
        }
    }

    pub(crate) fn write_aux_int(&mut self, kind: AuxKind, value: Symbolic) -> Result<Word, Obstacle> {
        Ok(match value {
            Symbolic::Int(word, _) if !matches!(kind, AuxKind::Float32 | AuxKind::Float64) => {
                self.wrapped(word, kind.integer_bits().unwrap_or(64), true)
            }
            Symbolic::Truth(word) => word,
            Symbolic::Float(word, ty) if kind == AuxKind::Float64 || ty == FloatType::Float32 => word,
            other => {
                let raw = rules::write_aux_int(kind, &self.concrete(other)?)?;
                self.words.constant(raw as u64)
            }
        })
    }

    pub(crate) fn write_aux(&mut self, kind: AuxKind, value: Symbolic) -> Result<Word, Obstacle> {
        if let Symbolic::Aux(word, _) | Symbolic::Int(word, _) = value {
            return Ok(word);
        }
        let word = match Aux::of(&rules::write_aux(kind, &self.concrete(value)?)?).cloned() {
            None => 0,
            Some(Aux::S390xCondition(mask)) => mask.into(),
            Some(Aux::S390xRotation { start, end, amount }) => u32::from_be_bytes([0, start, end, amount]).into(),
            Some(other) => return Err(Obstacle::lacks(&other.to_string(), "is an aux that the checker cannot follow")),
        };
        Ok(self.words.constant(word))
    }
}
