//! Patterns and results: `(Op <type> [auxint] {aux} operands…)`.

use super::lexer::TokenKind;
use super::parser::{Parsed, Parser};
use super::typing::fits;
use crate::operators::equal;
use crate::{Apply, Expr, ExprKind, Part, Place, ROOT, Region, Slot, Term, Value, tensor};
use stepfold_base::diagnostic::{Diagnostic, counted};
use stepfold_ir::{Name, NodeId, structural};

impl Parser {
    /// The whole pattern, which may be named.
    pub fn pattern(&mut self) -> Parsed<Apply> {
        if self.sees(1, ":") {
            let name = self.word("a name")?;
            self.name(ROOT, &name);
            self.at += 1;
        }
        if !self.sees(0, "(") {
            return Err(self.expected("a pattern in parentheses, such as `(Op x y)`"));
        }
        self.apply(ROOT, true)
    }

    /// The whole result. In the SSA grammar, a name may be used there before the subterm that it names.
    pub fn result(&mut self) -> Parsed<Term> {
        self.in_pattern = false;
        if !self.is_tensor() {
            let named = |pair: &[super::lexer::Token]| match (&pair[0].kind, &pair[1].kind) {
                (TokenKind::Word(name), TokenKind::Symbol(":")) => Some(name.clone()),
                _ => None,
            };
            for name in self.remaining().windows(2).filter_map(named).collect::<Vec<_>>() {
                self.declare(&name);
            }
        }
        if self.eat("{") {
            let expr = self.expr()?;
            self.expect("}")?;
            return Ok(Term::Expr(expr));
        }
        match self.ahead(0).kind {
            TokenKind::Symbol("(") if !self.sees_word(1, "each") => {
                let slot = self.fresh();
                Ok(Term::Apply(Box::new(self.apply(slot, true)?)))
            }
            TokenKind::Symbol("(") | TokenKind::Word(_) => self.term(),
            _ => Err(self.expected("a result: a name, or an op in parentheses")),
        }
    }

    fn term(&mut self) -> Parsed<Term> {
        let (start, from) = (self.span(), self.at);
        match self.ahead(0).kind.clone() {
            TokenKind::Symbol("(") if self.is_tensor() && !self.in_pattern && self.sees_word(1, "each") => self.each(),
            TokenKind::Symbol("(") => {
                let slot = self.fresh();
                let mut apply = self.apply(slot, false)?;
                if !self.in_pattern && !self.is_tensor() {
                    apply.slot = *self.shared.entry(self.key_since(from)).or_insert(slot);
                }
                Ok(Term::Apply(Box::new(apply)))
            }
            TokenKind::Word(name) if self.sees(1, ":") => {
                self.at += 2;
                let known = self.bound(&name).filter(|_| self.in_pattern || !self.is_tensor());
                let slot = known.unwrap_or_else(|| self.fresh());
                if known.is_none() && self.in_pattern {
                    self.name(slot, &name);
                }
                let apply = self.apply(slot, false)?;
                if known.is_none() && !self.in_pattern {
                    self.name(slot, &name);
                }
                Ok(Term::Apply(Box::new(apply)))
            }
            TokenKind::Word(name) if self.in_pattern => {
                self.at += 1;
                if &*name == "___" {
                    return Ok(Term::Rest(self.fresh()));
                }
                if self.ahead(0).adjacent && self.eat("...") {
                    return Ok(Term::Rest(self.declare(&name)));
                }
                Ok(Term::Var(self.bound(&name).unwrap_or_else(|| self.declare(&name)), start))
            }
            TokenKind::Word(_) | TokenKind::Literal(_) | TokenKind::Symbol("[") if !self.in_pattern => {
                let expr = self.postfix(true)?;
                let is_spread = self.ahead(0).adjacent && self.eat("...");
                Ok(match expr.kind {
                    ExprKind::Var(slot) if is_spread => Term::Rest(slot),
                    ExprKind::Var(slot) => Term::Var(slot, start),
                    _ if is_spread => return Err(Diagnostic::at(expr.span, "Only a name can stand before `...`.")),
                    _ => Term::Expr(expr),
                })
            }
            TokenKind::Symbol("-") if self.is_tensor() && !self.in_pattern => {
                self.at += 1;
                let number = self.postfix(true)?;
                Ok(Term::Expr(Expr { kind: ExprKind::Unary("-", Box::new(number)), span: self.since(start) }))
            }
            TokenKind::Literal(value) if self.is_tensor() => {
                let message =
                    format!("To match a constant, name it and add a condition: `c` and `&& splat(c) == {value}`.");
                Err(Diagnostic::at(start, message))
            }
            _ => Err(self.expected("an operand or `)`")),
        }
    }

    fn each(&mut self) -> Parsed<Term> {
        self.at += 2;
        self.descend()?;
        let name = self.word("a name for the item")?;
        let list = self.postfix(true)?;
        let outer = self.scope.len();
        let slot = self.declare(&name);
        let item = self.term()?;
        self.expect(")")?;
        self.scope.truncate(outer);
        self.depth -= 1;
        Ok(Term::Each(slot, list, Box::new(item)))
    }

    fn apply(&mut self, slot: Slot, is_root: bool) -> Parsed<Apply> {
        let start = self.span();
        self.expect("(")?;
        self.descend()?;
        let (mut apply, arity) = self.op(slot, is_root)?;
        while !self.eat(")") {
            if self.eat("<") {
                self.part(&mut apply, Part::Type)?;
                self.expect(">")?;
            } else if self.sees(0, "[") && (!self.is_tensor() || &*apply.op == structural::RESULT) {
                self.at += 1;
                self.part(&mut apply, Part::AuxInt)?;
                self.expect("]")?;
            } else if self.eat("{") {
                self.braces(&mut apply)?;
            } else if self.sees(0, "...") && is_root {
                self.at += 1;
                apply.ellipsis = true;
            } else if self.is_tensor() && self.sees(0, "(") && self.sees_word(1, "fn") {
                apply.regions.push(self.region()?);
            } else {
                apply.operands.push(self.term()?);
            }
        }
        self.depth -= 1;
        apply.span = self.since(start);
        self.count_operands(&apply, arity)?;
        Ok(apply)
    }

    /// The op's name and facts, and the operand counts that it allows.
    fn op(&mut self, slot: Slot, is_root: bool) -> Parsed<(Apply, Vec<usize>)> {
        let start = self.span();
        let mut name = self.word("the name of an op")?.to_string();
        while self.ahead(0).adjacent && self.eat(".") {
            name = format!("{name}.{}", self.word("the rest of the op's name")?);
        }
        let span = self.since(start);
        let place = Place { is_root, in_pattern: self.in_pattern };
        let facts = self.language.op_facts(&name, place).map_err(|problem| problem.or_at(Some(span)))?;
        let apply = Apply {
            op: facts.name,
            slot,
            parts: Vec::new(),
            operands: Vec::new(),
            regions: Vec::new(),
            ellipsis: false,
            commutative: facts.commutative,
            ends_block: facts.ends_block,
            aux: facts.aux,
            span,
        };
        Ok((apply, facts.arities))
    }

    fn count_operands(&self, apply: &Apply, allowed: Vec<usize>) -> Parsed<()> {
        let rests = apply.operands.iter().filter(|operand| matches!(operand, Term::Rest(_) | Term::Each(..))).count();
        let found = apply.operands.len();
        let message = match allowed.first() {
            _ if apply.ellipsis && found + apply.parts.len() > 0 => "`...` stands alone after the op.".to_owned(),
            _ if rests > 1 && self.in_pattern => "An op can have only one `___` or `name...`.".to_owned(),
            Some(&wanted) if !apply.ellipsis && rests == 0 && !allowed.contains(&found) => {
                format!("{} takes {}, but has {found} here.", apply.op, counted(wanted, "operand"))
            }
            _ => return Ok(()),
        };
        Err(Diagnostic::at(apply.span, message))
    }

    fn braces(&mut self, apply: &mut Apply) -> Parsed<()> {
        if !self.is_tensor() {
            self.part(apply, Part::Aux)?;
            return self.expect("}");
        }
        while !self.eat("}") {
            let span = self.span();
            let name = self.word("an attribute, as in `{axis: a}`")?;
            if self.in_pattern || &*name != tensor::LIKE {
                tensor::check_attribute(&apply.op, &name).map_err(|problem| problem.or_at(Some(span)))?;
            }
            self.expect(":")?;
            self.part(apply, Part::Attr(name))?;
            if !self.eat(",") && !self.sees(0, "}") {
                return Err(self.expected("`,` or `}`"));
            }
        }
        Ok(())
    }

    fn part(&mut self, apply: &mut Apply, part: Part) -> Parsed<()> {
        let start = self.span();
        let problem = match part {
            _ if apply.part(&part).is_some() => Some("This part is given twice.".to_owned()),
            Part::AuxInt if !apply.aux.has_aux_int() => Some(format!("{} has no auxint. Drop `[…]`.", apply.op)),
            Part::Aux if !apply.aux.has_aux() => Some(format!("{} has no aux. Drop `{{…}}`.", apply.op)),
            _ => None,
        };
        if let Some(message) = problem {
            return Err(Diagnostic::at(start, message));
        }
        let own = (part == Part::AuxInt).then(|| apply.aux.read_aux_int(1));
        let expr = match self.new_name() {
            Some(name) => {
                let slot = self.declare(&name);
                self.parts.push(slot);
                self.samples.extend(own.map(|sample| (slot, sample)));
                Expr { kind: ExprKind::Bind(slot), span: start }
            }
            None => {
                let expr = if part == Part::Type { self.type_expr()? } else { self.expr()? };
                if let (Some(given), Some(own)) = (self.sample(&expr)?, own) {
                    fits(&expr, &given, &own)?;
                    if equal(&given, &own).is_none() {
                        let (wanted, found) = (own.type_name(), given.type_name());
                        let message = format!("Type error: the auxint of {} is {wanted}, not {found}.", apply.op);
                        return Err(Diagnostic::at(expr.span, message));
                    }
                }
                expr
            }
        };
        apply.parts.push((part, expr));
        Ok(())
    }

    /// Takes a lone name that a pattern binds here.
    fn new_name(&mut self) -> Option<Name> {
        let TokenKind::Word(name) = self.ahead(0).kind.clone() else { return None };
        let is_alone = [">", "]", "}", ","].into_iter().any(|close| self.sees(1, close));
        let is_constant =
            ["true", "false", "nil"].contains(&&*name) || self.is_tensor() && self.constant(&name).is_some();
        let is_new = self.in_pattern && is_alone && !is_constant && self.bound(&name).is_none();
        self.at += usize::from(is_new);
        is_new.then_some(name)
    }

    /// `(fn <type> a b -> results…)`. A type holds for the parameters after it.
    fn region(&mut self) -> Parsed<Region> {
        let (start, outer) = (self.span(), self.scope.len());
        self.at += 2;
        let (mut params, mut results, mut ty) = (Vec::new(), Vec::new(), None);
        while !self.eat("->") {
            if !self.in_pattern && self.eat("<") {
                ty = Some(self.type_expr()?);
                self.expect(">")?;
            }
            let name = self.word("a parameter or `->`")?;
            if ty.is_none() && !self.in_pattern {
                return Err(Diagnostic::at(
                    self.since(start),
                    "A new body needs its types: `(fn <dtype(x)> a b -> …)`.",
                ));
            }
            params.push((self.declare(&name), ty.clone()));
        }
        while !self.eat(")") {
            results.push(self.term()?);
        }
        // The values of a body exist only inside it. The attributes that it binds stay.
        let inner = self.scope.split_off(outer);
        self.scope.extend(inner.into_iter().filter(|(_, slot)| self.parts.contains(slot)));
        Ok(Region { params, results, span: self.since(start) })
    }

    /// Lets the type check know which names stand for values of the program.
    pub(crate) fn note_operands(&mut self, pattern: &Apply) {
        for operand in &pattern.operands {
            operand.walk(&mut |term| match term {
                Term::Var(slot, _) => _ = self.samples.insert(*slot, Value::Node(NodeId(0))),
                Term::Apply(apply) => _ = self.samples.insert(apply.slot, Value::Node(NodeId(0))),
                _ => {}
            });
        }
    }
}
