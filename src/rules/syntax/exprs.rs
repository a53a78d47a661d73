//! The expressions of conditions and results, with the lists and `:=` that tensor rules add.

use super::lexer::TokenKind;
use super::parser::{Parsed, Parser};
use crate::operators::precedence;
use crate::{Expr, ExprKind, FloatType, Helper, IntType, Value};
use stepfold_base::diagnostic::{Diagnostic, Span, counted, did_you_mean};
use stepfold_ir::Name;

/// The precedence of `==`, and of `+`: inside `<…>` an expression stops before any comparison.
const COMPARISON: u8 = 3;
const SUM: u8 = 4;

impl Parser {
    pub fn expr(&mut self) -> Parsed<Expr> {
        self.binary(0)
    }

    pub(crate) fn type_expr(&mut self) -> Parsed<Expr> {
        self.binary(SUM)
    }

    fn binary(&mut self, loosest: u8) -> Parsed<Expr> {
        let depth = self.depth;
        self.descend()?;
        let mut left = self.unary()?;
        while let TokenKind::Symbol(operator) = self.ahead(0).kind
            && let Some(level) = precedence(operator).filter(|&level| level >= loosest)
        {
            self.at += 1;
            self.descend()?;
            let right = self.binary(level + 1)?;
            left = Expr { span: left.span.to(right.span), kind: ExprKind::Binary(operator, Box::new([left, right])) };
        }
        self.depth = depth;
        Ok(left)
    }

    fn unary(&mut self) -> Parsed<Expr> {
        let start = self.span();
        let kind = match self.ahead(0).kind.clone() {
            TokenKind::Symbol(operator @ ("!" | "-" | "+" | "^")) => {
                self.at += 1;
                self.descend()?;
                ExprKind::Unary(operator, Box::new(self.unary()?))
            }
            // A helper that returns a pointer in the compiler returns the value, or nil, here.
            TokenKind::Symbol("*") if !self.is_tensor() => {
                self.at += 1;
                self.descend()?;
                self.unary()?.kind
            }
            TokenKind::Word(name) if self.sees(1, ":=") && self.is_tensor() => {
                self.at += 2;
                let value = self.binary(COMPARISON)?;
                ExprKind::Let(self.declare(&name), Box::new(value))
            }
            _ => return self.postfix(false),
        };
        Ok(Expr { kind, span: self.since(start) })
    }

    /// An operand with its calls, fields and indices. With `tight`, a space ends it, as between a result's operands.
    pub(crate) fn postfix(&mut self, tight: bool) -> Parsed<Expr> {
        let (start, depth) = (self.span(), self.depth);
        let mut expr = Expr { kind: self.primary(tight)?, span: self.since(start) };
        loop {
            // Values here carry their own types, so an assertion such as `sym.(*obj.LSym)` changes nothing.
            while self.sees(0, ".") && self.sees(1, "(") && !self.is_tensor() {
                self.at += 2;
                while self.eat("*") || self.eat(".") || self.word("a type").is_ok() {}
                self.expect(")")?;
            }
            let kind = if self.continues(".", tight) {
                self.at += 1;
                let name = self.word("the name of a field or method")?;
                let mut args = vec![expr];
                args.extend(self.arguments(tight)?.unwrap_or_default());
                let helper = self.language.member(&name);
                self.call(helper, &format!(".{name}"), args, start)?
            } else if self.continues("[", tight) {
                self.at += 1;
                let position = self.expr()?;
                self.expect("]")?;
                ExprKind::Index(Box::new([expr, position]))
            } else {
                self.depth = depth;
                return Ok(expr);
            };
            self.descend()?;
            expr = Expr { kind, span: self.since(start) };
        }
    }

    fn continues(&self, symbol: &str, tight: bool) -> bool {
        self.sees(0, symbol) && (!tight || self.ahead(0).adjacent)
    }

    fn primary(&mut self, tight: bool) -> Parsed<ExprKind> {
        match self.ahead(0).kind.clone() {
            TokenKind::Literal(value) => {
                self.at += 1;
                Ok(ExprKind::Literal(value))
            }
            TokenKind::Word(name) => self.named(&name, tight),
            TokenKind::Symbol("(") => {
                self.at += 1;
                let inner = self.expr()?;
                self.expect(")")?;
                Ok(inner.kind)
            }
            TokenKind::Symbol("[") if self.is_tensor() => {
                self.at += 1;
                self.list()
            }
            _ => Err(self.expected("an expression")),
        }
    }

    pub fn constant(&self, name: &str) -> Option<Value> {
        match name {
            "true" | "false" => Some(Value::Bool(name == "true")),
            "nil" => Some(Value::Nil),
            _ => self.language.constant(name),
        }
    }

    /// A variable, a constant or a call. Of a dotted name it takes the longest part that it knows.
    fn named(&mut self, first: &Name, tight: bool) -> Parsed<ExprKind> {
        let (start, from) = (self.span(), self.at);
        self.at += 1;
        // A tensor rule may call `shape(x)` and also bind `shape`.
        if let Some(slot) = self.variable(first).filter(|_| !(self.is_tensor() && self.continues("(", true))) {
            return Ok(ExprKind::Var(slot));
        }
        let mut prefixes = vec![first.to_string()];
        while self.sees(0, ".") && prefixes.len() < 8 {
            self.at += 1;
            let next = self.word("a name")?;
            prefixes.push(format!("{}.{next}", prefixes[prefixes.len() - 1]));
        }
        let (whole, after_name) = (prefixes[prefixes.len() - 1].clone(), self.at);
        if !self.is_tensor() && self.continues("{", true) && self.sees(2, ":") {
            return self.structure(&whole, start);
        }
        let is_called = self.continues("(", tight);
        let helper = self.language.function(&whole);
        if !(is_called && helper.is_some()) {
            for (dots, prefix) in prefixes.iter().enumerate().rev().skip(is_called.into()) {
                if let Some(value) = self.constant(prefix) {
                    self.at = from + 2 * dots + 1;
                    return Ok(ExprKind::Literal(value));
                }
            }
        }
        self.at = after_name;
        match self.arguments(tight)? {
            Some(args) => self.function(helper, &whole, args, start),
            None if self.language.may_be_predefined(&whole, false) => self.call(None, &whole, Vec::new(), start),
            None => {
                let near = did_you_mean(first, self.scope.iter().map(|(name, _)| &**name).filter(|_| first.len() > 2));
                Err(Diagnostic::at(start, format!("`{first}` is not bound. Name it in the pattern first.{near}")))
            }
        }
    }

    /// `Name{A: a, B: b}` calls the helper `Name{A,B}`.
    fn structure(&mut self, name: &str, start: Span) -> Parsed<ExprKind> {
        self.expect("{")?;
        let (mut fields, mut args) = (Vec::new(), Vec::new());
        while !self.eat("}") {
            fields.push(self.word("the name of a field")?);
            self.expect(":")?;
            args.push(self.expr()?);
            self.eat(",");
        }
        let name = format!("{name}{{{}}}", fields.join(","));
        self.call(self.language.function(&name), &name, args, start)
    }

    fn function(&mut self, helper: Option<&'static Helper>, name: &str, args: Vec<Expr>, at: Span) -> Parsed<ExprKind> {
        let (span, found) = (self.since(at), args.len());
        let wrong = |wanted| wrong_count(name, wanted, found, span);
        let only = |args: Vec<Expr>| <[Expr; 1]>::try_from(args).map(|[one]| Box::new(one)).map_err(|_| wrong(1));
        Ok(match (name, IntType::named(name)) {
            (_, Some(ty)) => ExprKind::ToInt(ty, only(args)?),
            ("float32", _) => ExprKind::ToFloat(FloatType::Float32, only(args)?),
            ("float64", _) => ExprKind::ToFloat(FloatType::Float64, only(args)?),
            ("if", _) => ExprKind::If(args.try_into().map_err(|_| wrong(3))?),
            _ => self.call(helper, name, args, at)?,
        })
    }

    fn call(&mut self, helper: Option<&'static Helper>, name: &str, args: Vec<Expr>, at: Span) -> Parsed<ExprKind> {
        let receiver = usize::from(name.starts_with('.'));
        match helper {
            Some(&Helper { arity: Some(arity), .. }) if arity != args.len() => {
                Err(wrong_count(name, arity.saturating_sub(receiver), args.len() - receiver, self.since(at)))
            }
            Some(helper) => Ok(ExprKind::Call(helper, args)),
            None if !self.language.may_be_predefined(name, true) => {
                let near = did_you_mean(name, self.language.function_names());
                Err(Diagnostic::at(self.since(at), format!("There is no helper named `{name}`.{near}")))
            }
            None => {
                if !self.missing.iter().any(|known| &**known == name) {
                    self.missing.push(name.into());
                }
                Ok(ExprKind::Missing(name.into()))
            }
        }
    }

    fn arguments(&mut self, tight: bool) -> Parsed<Option<Vec<Expr>>> {
        if !self.continues("(", tight) {
            return Ok(None);
        }
        self.at += 1;
        self.separated(")").map(Some)
    }

    fn separated(&mut self, close: &str) -> Parsed<Vec<Expr>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(self.expr()?);
            if !self.eat(",") && !self.sees(0, close) {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
        }
        Ok(items)
    }

    /// After `[`: `a, b]` or `item for name in list if condition]`.
    fn list(&mut self) -> Parsed<ExprKind> {
        let Some(name) = self.comprehension_variable() else { return self.separated("]").map(ExprKind::List) };
        let outer = self.scope.len();
        let slot = self.declare(&name);
        self.slots[slot] = None;
        let item = self.expr()?;
        if !(self.eat_word("for") && self.eat_word(&name) && self.eat_word("in")) {
            return Err(self.expected("`for name in list`"));
        }
        let list = self.expr()?;
        let always = Expr { kind: ExprKind::Literal(Value::Bool(true)), span: list.span };
        let condition = if self.eat_word("if") { self.expr()? } else { always };
        self.expect("]")?;
        self.scope.truncate(outer);
        Ok(ExprKind::Comprehension(slot, Box::new([item, list, condition])))
    }

    fn comprehension_variable(&self) -> Option<Name> {
        let mut open = 0usize;
        for pair in self.remaining().windows(2) {
            match (&pair[0].kind, &pair[1].kind) {
                (TokenKind::Symbol("["), _) => open += 1,
                (TokenKind::Symbol("]"), _) => open = open.checked_sub(1)?,
                (TokenKind::Word(word), TokenKind::Word(name)) if open == 0 && &**word == "for" => {
                    return Some(name.clone());
                }
                _ => {}
            }
        }
        None
    }
}

fn wrong_count(name: &str, wanted: usize, found: usize, span: Span) -> Diagnostic {
    Diagnostic::at(span, format!("`{name}` takes {}, but has {found} here.", counted(wanted, "argument")))
}
