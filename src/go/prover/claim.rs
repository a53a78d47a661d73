//! Turns a Go rule into two formulas: when it applies, and when its sides then differ.

use std::cell::Cell;
use std::collections::BTreeSet;

use super::expressions::Symbolic;
use super::unknowns::{Fixed, Key, Obstacle, Role, Unknown, bool_bits, types_of};
use crate::bits::{Word, WordPool, low_mask};
use crate::ssa::meaning::{Input, MachineType, Meaning, Primitive, Step};
use crate::ssa::{AuxKind, GoType, Target, truth_table};
use stepfold_check::mentions;
use stepfold_ir::Type;
use stepfold_rules::{Apply, BLOCK, ExprKind, Part, Rule, RuleSet, Slot, Term, Value};

/// An op or a block kind. A variable has no name, and one that only selects has no meaning.
#[derive(Clone, Copy)]
pub struct OpSignature {
    pub name: &'static str,
    pub aux: AuxKind,
    pub meaning: Option<&'static Meaning>,
    pub is_generic: bool,
}

const VARIABLE: OpSignature = OpSignature { name: "", aux: AuxKind::None, meaning: None, is_generic: true };

#[derive(Clone)]
pub enum TypeSource {
    Open { is_any_width: bool },
    Like(usize),
    As(Type),
}

/// A value of either side. Those of the pattern come first, each before its arguments.
#[derive(Clone)]
pub struct SsaValue {
    pub signature: OpSignature,
    pub slot: Option<Slot>,
    pub args: Vec<usize>,
    pub aux_int: Word,
    pub aux: Word,
    pub ty: TypeSource,
    /// One, or two for a pair.
    pub kinds: Vec<MachineType>,
    pub words: [Word; 2],
    pub defined: [Word; 2],
}

pub struct Claim<'a> {
    pub set: &'a RuleSet,
    pub rule: &'a Rule,
    pub target: Target,
    pub fixed: &'a Fixed,
    pub words: WordPool,
    /// In the order of the words' variables.
    pub unknowns: Vec<Unknown>,
    pub values: Vec<SsaValue>,
    pub slots: Vec<Option<Symbolic>>,
    pub applies: Word,
    /// The truth that evaluation reaches the expression at hand, past `&&` and `||`.
    pub reached: Word,
    /// What the formulas take for granted, as sentences.
    pub granted: BTreeSet<&'static str>,
    /// A helper whose answer the formulas leave open.
    pub open_helper: Option<&'static str>,
    pub in_pattern: bool,
    /// Whether the latest guard asked about a type that the pattern leaves open.
    pub asked_type: Cell<bool>,
}

impl<'a> Claim<'a> {
    pub fn new(set: &'a RuleSet, rule: &'a Rule, target: Target, fixed: &'a Fixed) -> Self {
        let mut slots = vec![None; rule.slots.len()];
        slots[BLOCK] = Some(Symbolic::Known(Value::Block(stepfold_ir::BlockId(0))));
        let (words, granted) = (WordPool::new(), BTreeSet::new());
        let (unknowns, values, applies, reached) = (Vec::new(), Vec::new(), Word::ONE, Word::ONE);
        Claim {
            set,
            rule,
            target,
            fixed,
            words,
            unknowns,
            values,
            slots,
            applies,
            reached,
            granted,
            open_helper: None,
            in_pattern: true,
            asked_type: Cell::new(false),
        }
    }

    /// Lowers the pattern, which becomes value 0, then the guards, then the result, whose number it gives.
    pub(crate) fn both_sides(&mut self) -> Result<usize, Obstacle> {
        let rule = self.rule;
        self.apply(&rule.pattern)?;
        self.in_pattern = false;
        for guard in &rule.guards {
            self.asked_type.set(false);
            let holds = self.expression(guard)?;
            let holds = self.truth(holds)?;
            self.grant(&[holds], "");
            if self.applies == Word::ZERO {
                return Err(Obstacle::Never);
            }
        }
        self.term(&rule.result, MachineType::Low(64), false)
    }

    pub(crate) fn grant(&mut self, truths: &[Word], sentence: &'static str) {
        self.applies = self.words.all(&[&[self.applies], truths].concat());
        self.granted.extend(Some(sentence).filter(|sentence| !sentence.is_empty()));
    }

    pub fn unknown(&mut self, key: Key, bits: u32, kind: MachineType) -> Word {
        if let Some(&value) = self.fixed.get(&key) {
            return self.words.constant(value & low_mask(bits));
        }
        self.unknowns.push(Unknown { key, bits, kind });
        self.words.variable(bits)
    }

    /// The one of `values` that this case has.
    pub fn choice(&self, key: Key, values: Vec<u64>) -> Result<u64, Obstacle> {
        self.fixed.get(&key).copied().ok_or(Obstacle::Split { key, values, is_complete: true })
    }

    pub(crate) fn type_of(&self, at: usize) -> Result<Type, Obstacle> {
        match &self.values[at].ty {
            TypeSource::Like(other) => self.type_of(*other),
            TypeSource::As(ty) => Ok(ty.clone()),
            &TypeSource::Open { is_any_width } => {
                self.asked_type.set(true);
                let types =
                    types_of(self.values[at].kinds.first().copied().unwrap_or(MachineType::Low(64)), is_any_width);
                let chosen = self.choice((at, Role::Type), (0..types.len() as u64).collect())?;
                Ok(Type::from(types[chosen as usize].clone()))
            }
        }
    }

    fn signature(&self, name: &str) -> Result<(OpSignature, usize), Obstacle> {
        let is_machine = |target| target != Target::Generic;
        let (signature, arity) = match (self.target.block_kind(name), self.target.op(name)) {
            (Some(it), _) => {
                (OpSignature { name: it.name, aux: it.aux, meaning: it.meaning(), is_generic: true }, it.controls)
            }
            (_, Some(op)) => {
                let is_generic = !is_machine(op.target);
                (OpSignature { name: op.name, aux: op.aux, meaning: op.meaning(), is_generic }, op.arity.unwrap_or(0))
            }
            _ => return Err(Obstacle::lacks(name, "is not an op of this target")),
        };
        let touches_memory = |step: &Step| matches!(step, Step::Apply(primitive, _) if primitive.touches_memory());
        match signature.meaning {
            None if matches!(name, "Select0" | "Select1") => Ok((signature, arity)),
            None => Err(Obstacle::lacks(name, "is an op that stepfold does not evaluate")),
            Some(meaning) if meaning.steps.iter().any(touches_memory) || meaning.results[0].0 == MachineType::Mem => {
                Err(Obstacle::lacks(name, "touches memory, which the checker does not model"))
            }
            Some(_) if matches!(name, "SP" | "SB") => {
                Err(Obstacle::lacks(name, "is an address, which the checker does not model"))
            }
            Some(_) => Ok((signature, arity)),
        }
    }

    fn add(
        &mut self,
        signature: OpSignature,
        slot: Option<Slot>,
        kinds: Vec<MachineType>,
        is_any_width: bool,
    ) -> usize {
        let (at, ty) = (self.values.len(), TypeSource::Open { is_any_width });
        let (words, defined) = ([Word::ZERO; 2], [Word::ONE, Word::ZERO]);
        self.values.push(SsaValue {
            signature,
            slot,
            args: Vec::new(),
            aux_int: Word::ZERO,
            aux: Word::ZERO,
            ty,
            kinds,
            words,
            defined,
        });
        if let Some(slot) = slot {
            self.slots[slot] = Some(Symbolic::Value(at));
        }
        at
    }

    /// `kind` is how the op around the term reads it.
    fn term(&mut self, term: &Term, kind: MachineType, is_any_width: bool) -> Result<usize, Obstacle> {
        let found = match term {
            Term::Apply(apply) => return self.apply(apply),
            Term::Var(slot, _) if self.slots[*slot].is_none() => {
                return match mentions::ops(self.rule).into_iter().find(|apply| apply.slot == *slot) {
                    Some(named_later) => self.apply(named_later),
                    None => self.variable(Some(*slot), kind, is_any_width),
                };
            }
            Term::Var(slot, _) => self.slots[*slot].clone(),
            Term::Expr(expr) => Some(self.expression(expr)?),
            Term::Rest(_) | Term::Each(..) => None,
        };
        match found {
            Some(Symbolic::Value(at)) => Ok(at),
            _ => Err(Obstacle::lacks("___", "or another operand here is no single value")),
        }
    }

    fn variable(&mut self, slot: Option<Slot>, kind: MachineType, is_any_width: bool) -> Result<usize, Obstacle> {
        if kind == MachineType::Flags {
            let comparison = self.comparison();
            let (signature, _) = self.signature(comparison)?;
            let at = self.add(signature, slot, vec![kind], false);
            for &kind in signature.meaning.iter().flat_map(|meaning| &meaning.arguments) {
                let arg = self.variable(None, kind, false)?;
                self.values[at].args.push(arg);
            }
            return self.compute(at).map(|()| at);
        }
        let at = self.add(VARIABLE, slot, vec![kind], is_any_width);
        let bits = if let MachineType::Float(bits) = kind { bits } else { 64 };
        let word = if kind == MachineType::Mem { Word::ZERO } else { self.unknown((at, Role::Register), bits, kind) };
        self.values[at].words[0] = if kind == MachineType::Bool {
            let filled = bool_bits(self.target);
            self.grant(
                &[],
                if filled == 8 { "A bool is a byte of 0 or 1." } else { "A bool is a register of 0 or 1." },
            );
            self.words.with(Primitive::And, word, !low_mask(filled) | 1)
        } else {
            word
        };
        Ok(at)
    }

    fn apply(&mut self, apply: &Apply) -> Result<usize, Obstacle> {
        if let Some(Symbolic::Value(at)) =
            self.slots[apply.slot].clone().filter(|_| self.in_pattern || apply.slot > BLOCK)
        {
            return Ok(at);
        }
        let (signature, arity) = self.signature(&apply.op)?;
        let kinds =
            signature.meaning.map_or(Vec::new(), |meaning| meaning.results.iter().map(|&(kind, _)| kind).collect());
        let is_any_width = !signature.is_generic || matches!(signature.name, "CondSelect" | "Copy");
        let at = self.add(signature, Some(apply.slot).filter(|&slot| self.slots[slot].is_none()), kinds, is_any_width);
        if self.in_pattern {
            self.match_parts(at, apply)?;
        } else if apply.ellipsis {
            self.values[at] = SsaValue {
                signature,
                kinds: self.values[at].kinds.clone(),
                ty: TypeSource::Like(0),
                ..self.values[0].clone()
            };
            return self.compute(at).map(|()| at);
        } else {
            self.build_parts(at, apply)?;
        }
        for index in 0..arity {
            let kind = signature
                .meaning
                .and_then(|meaning| meaning.arguments.get(index).copied())
                .unwrap_or(MachineType::Low(64));
            let arg = match apply.operands.get(index) {
                Some(term) => self.term(term, kind, is_any_width)?,
                None => self.variable(None, kind, is_any_width)?,
            };
            self.values[at].args.push(arg);
        }
        if self.in_pattern {
            self.spell_out(at, apply, true)?;
            self.narrow_choice(at);
            self.grant_contract(&signature, self.values[at].aux_int, &self.values[at].args.clone());
        }
        self.compute(at).map(|()| at)
    }

    /// A part that the pattern spells out is that, and any other is an unknown.
    fn match_parts(&mut self, at: usize, apply: &Apply) -> Result<(), Obstacle> {
        let signature = self.values[at].signature;
        let is_open = |part| apply.part(&part).is_none_or(|expr| matches!(expr.kind, ExprKind::Bind(_)));
        if is_open(Part::AuxInt) {
            self.values[at].aux_int = self.any_aux_int(at, &signature)?;
        }
        if is_open(Part::Aux) {
            self.values[at].aux = self.any_aux(at, &signature)?;
        }
        self.spell_out(at, apply, false)
    }

    fn spell_out(&mut self, at: usize, apply: &Apply, are_late: bool) -> Result<(), Obstacle> {
        let signature = self.values[at].signature;
        for (part, expr) in apply.parts.iter().filter(|(_, expr)| apply.is_late(expr) == are_late) {
            let ExprKind::Bind(slot) = expr.kind else {
                let given = self.expression(expr)?;
                self.set_part(at, part, given)?;
                // `[0]` is compared as a float, so it matches -0 too.
                if matches!(signature.aux, AuxKind::Float32 | AuxKind::Float64)
                    && *part == Part::AuxInt
                    && self.values[at].aux_int == Word::ZERO
                {
                    let zero = self.choice((at, Role::Constant(0)), vec![0, 1 << 63])?;
                    self.values[at].aux_int = self.words.constant(zero);
                }
                continue;
            };
            self.slots[slot] = Some(match part {
                Part::AuxInt => self.read_aux_int(signature.aux, self.values[at].aux_int),
                Part::Aux => Symbolic::Aux(self.values[at].aux, signature.aux),
                _ => Symbolic::TypeOf(at),
            });
        }
        Ok(())
    }

    fn build_parts(&mut self, at: usize, apply: &Apply) -> Result<(), Obstacle> {
        let signature = self.values[at].signature;
        let default = self.target.op(signature.name).and_then(|op| op.default_type());
        let is_root = matches!(&self.rule.result, Term::Apply(root) if root.slot == apply.slot);
        self.values[at].ty = default.filter(|_| !is_root).map_or(TypeSource::Like(0), TypeSource::As);
        let reads_type = signature.meaning.is_some_and(|meaning| meaning.steps.contains(&Step::Input(Input::TypeBits)));
        for (part, expr) in apply.parts.iter().filter(|(part, _)| reads_type || *part != Part::Type) {
            let given = self.expression(expr)?;
            self.set_part(at, part, given)?;
        }
        Ok(())
    }

    fn set_part(&mut self, at: usize, part: &Part, given: Symbolic) -> Result<(), Obstacle> {
        let kind = self.values[at].signature.aux;
        match (part, given) {
            (Part::AuxInt, given) => self.values[at].aux_int = self.write_aux_int(kind, given)?,
            (Part::Aux, given) => self.values[at].aux = self.write_aux(kind, given)?,
            (_, Symbolic::TypeOf(other)) if other == at => {}
            (_, Symbolic::TypeOf(other)) => self.values[at].ty = TypeSource::Like(other),
            (_, given) => {
                self.values[at].ty = TypeSource::As(self.concrete(given)?.as_type().map_err(Obstacle::from)?.clone())
            }
        }
        Ok(())
    }

    /// Walks the op's meaning on formulas, keeping for each step the truth that it is defined.
    fn compute(&mut self, at: usize) -> Result<(), Obstacle> {
        let value = self.values[at].clone();
        let Some(meaning) = value.signature.meaning else {
            let (pair, half) = (self.values[value.args[0]].clone(), usize::from(value.signature.name == "Select1"));
            let &kind = pair
                .kinds
                .get(half)
                .filter(|_| pair.kinds.len() == 2)
                .ok_or(Obstacle::lacks(value.signature.name, "reads a pair that the pattern does not spell out"))?;
            let selected = &mut self.values[at];
            (selected.kinds, selected.words[0], selected.defined[0]) =
                (vec![kind], pair.words[half], pair.defined[half]);
            selected.signature.is_generic = pair.signature.is_generic;
            return Ok(());
        };
        let mut steps: Vec<(Word, Word)> = Vec::new();
        for step in &meaning.steps {
            steps.push(match *step {
                Step::Constant(word) => (self.words.constant(word), Word::ONE),
                Step::Input(Input::Argument(index)) => {
                    let arg = &self.values[value.args[index]];
                    (arg.words[0], arg.defined[0])
                }
                Step::Input(input) => (self.input(at, input)?, Word::ONE),
                Step::Apply(primitive, operands) => {
                    let operands = operands.map(|operand| steps[operand]);
                    self.grant_domain(&value.signature, primitive, [operands[0].0, operands[1].0]);
                    self.primitive(primitive, operands)
                }
            });
        }
        for (index, &(kind, step)) in meaning.results.iter().enumerate() {
            let (mut word, filled) = (steps[step].0, self.filled_bits(&value.signature, kind));
            if filled < 64 && !matches!(kind, MachineType::Float(_)) {
                let debris = self.unknown((at, Role::Debris(index as u8)), 64 - filled, MachineType::Low(64));
                let debris = self.words.with(Primitive::ShiftLeft, debris, filled.into());
                word = self.words.apply(Primitive::Xor, &[word, debris]);
            }
            (self.values[at].words[index], self.values[at].defined[index]) = (word, steps[step].1);
        }
        Ok(())
    }

    /// How many low bits of a result an op sets.
    pub(crate) fn filled_bits(&self, signature: &OpSignature, kind: MachineType) -> u32 {
        match kind {
            MachineType::Bool if signature.is_generic => bool_bits(self.target),
            MachineType::Low(bits) | MachineType::Float(bits) => bits,
            _ if signature.is_generic => kind.bits(),
            _ => 64,
        }
    }

    fn input(&mut self, at: usize, input: Input) -> Result<Word, Obstacle> {
        let SsaValue { signature, aux_int, aux, .. } = self.values[at];
        let word = match input {
            Input::Aux if matches!(signature.aux, AuxKind::CCop | AuxKind::Arm64Conditional) => {
                truth_table(self.settled(aux_int)? as i64 & 0xffff)
            }
            Input::Aux => return Ok(aux),
            Input::TypeBits => GoType::of(&self.type_of(at)?).and_then(GoType::size).map(|size| size.saturating_mul(8)),
            _ => return Ok(aux_int),
        };
        Ok(self
            .words
            .constant(word.ok_or(Obstacle::lacks(signature.name, "has a condition or a type that means nothing"))?))
    }

    fn primitive(&mut self, primitive: Primitive, operands: [(Word, Word); 4]) -> (Word, Word) {
        let (words, [p, q, r, _]) = (&mut self.words, operands);
        let (values, mut defined): (Vec<Word>, Vec<Word>) = operands[..primitive.arity()].iter().copied().unzip();
        match primitive {
            Primitive::If => defined = vec![p.1, words.apply(Primitive::If, &[p.0, q.1, r.1])],
            Primitive::Require => defined.push(words.nonzero(p.0)),
            Primitive::DivUnsigned | Primitive::DivSigned => defined.push(words.nonzero(q.0)),
            Primitive::Div128 => defined.push(words.less(p.0, r.0, false)),
            _ => {}
        }
        (if primitive == Primitive::Require { q.0 } else { words.apply(primitive, &values) }, words.all(&defined))
    }
}
