//! The grammar of expressions, with Python's precedence. Nodes are built as it goes.

use std::collections::HashSet;

use super::arguments::Argument;
use super::builder::{Aim, Builder, Built};
use super::calls::Callee;
use super::indexing::Index;
use super::lexer::{Token, tokens};
use super::spelling::{self, Module, Spelling, starts_module};
use super::term::Term;
use stepfold_base::diagnostic::{Diagnostic, Span};
use stepfold_base::limits::MAX_NESTING;
use stepfold_ir::Graph;
use stepfold_tensor::TensorType;

/// Loosest first.
const LEVELS: [&[&str]; 7] = [
    &["<", "<=", ">", ">=", "==", "!="],
    &["|"],
    &["^"],
    &["&"],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "//", "%", "@"],
];

/// `variables` are the first arguments, and `types` those of all the arguments as far as they are known.
pub fn parse(text: &str, variables: &[String], types: &[Option<TensorType>], aim: Aim) -> Built<Graph> {
    let (tokens, fault) = tokens(text);
    fault.map_or(Ok(()), Err)?;
    let mut builder = Builder::new(types, Spelling::of(text, &tokens)?, aim);
    variables.iter().for_each(|name| _ = builder.variable(name));
    Parser { text, tokens, at: 0, depth: 0, builder }.program()
}

pub fn free_variables(text: &str) -> Vec<String> {
    let tokens: Vec<Token> = tokens(text).0.into_iter().map(|(token, _)| token).collect();
    let (mut free, mut seen, mut assigned) = (Vec::new(), HashSet::new(), None);
    for (at, token) in tokens.iter().enumerate() {
        match (at.checked_sub(1).map(|before| tokens[before]), *token, tokens.get(at + 1)) {
            (_, Token::Sign(";"), _) => seen.extend(assigned.take()),
            (None | Some(Token::Sign(";")), Token::Name(name), Some(Token::Sign("="))) => assigned = Some(name),
            (Some(Token::Sign(".")), ..) | (.., Some(Token::Sign("(" | "="))) => {}
            (_, Token::Name(name), Some(Token::Sign("."))) if starts_module(name, tokens.get(at + 2).copied()) => {}
            (_, Token::Name(name), _) if spelling::constant(None, name).is_none() && seen.insert(name) => {
                free.push(name.to_owned())
            }
            _ => {}
        }
    }
    free
}

struct Parser<'t, 'a> {
    text: &'t str,
    tokens: Vec<(Token<'t>, Span)>,
    at: usize,
    depth: usize,
    builder: Builder<'a>,
}

impl<'t> Parser<'t, '_> {
    fn peek(&self, ahead: usize) -> Token<'t> {
        self.tokens.get(self.at + ahead).map_or(Token::End, |token| token.0)
    }

    fn span(&self) -> Span {
        self.tokens[self.at].1
    }

    /// Makes the text from `start` to here the place of the nodes and errors that come next.
    fn place(&mut self, start: Span) {
        self.builder.span = start.to(self.tokens[self.at.saturating_sub(1)].1);
    }

    fn eat(&mut self, sign: &str) -> bool {
        let is_next = matches!(self.peek(0), Token::Sign(next) if next == sign);
        self.at += usize::from(is_next);
        is_next
    }

    fn expected(&self, what: &str) -> Diagnostic {
        let found = match (self.peek(0), &self.text[self.span().range()]) {
            (Token::End, _) => "the text ends here".to_owned(),
            (_, "\n") => "the line ends here".to_owned(),
            (Token::Name("and" | "or" | "if"), text) => {
                format!("found `{text}`. For tensors, write &, | or where(condition, x, y)")
            }
            (_, text) => format!("found `{text:.40}`"),
        };
        Diagnostic::at(self.span(), format!("Expected {what}, but {found}."))
    }

    /// Assignments, and then the results with commas between them.
    fn program(mut self) -> Built<Graph> {
        let mut results = Vec::new();
        loop {
            while self.eat(";") {}
            match (self.peek(0), self.peek(1)) {
                (Token::End, _) if !results.is_empty() => return self.builder.finish(results),
                (Token::Name(name), Token::Sign("=")) => {
                    self.at += 2;
                    results = vec![self.expression()?];
                    self.builder.assign(name, results[0].clone());
                }
                _ => {
                    results = vec![self.expression()?];
                    while self.eat(",") {
                        results.push(self.expression()?);
                    }
                }
            }
            if !matches!(self.peek(0), Token::Sign(";") | Token::End) {
                return Err(self.expected("an operator"));
            }
        }
    }

    fn expression(&mut self) -> Built<Term> {
        self.binary(0)
    }

    fn binary(&mut self, loosest: usize) -> Built<Term> {
        let (start, mut left) = (self.span(), self.unary()?);
        while let Token::Sign(sign) = self.peek(0)
            && let Some(level) = LEVELS.iter().position(|signs| signs.contains(&sign)).filter(|&level| level >= loosest)
        {
            self.at += 1;
            let right = self.binary(level + 1)?;
            if level == 0 && matches!(self.peek(0), Token::Sign(next) if LEVELS[0].contains(&next)) {
                let message = "Comparisons of tensors cannot be chained. Write (0 < x) & (x < 1), with the brackets.";
                return Err(Diagnostic::at(start.to(self.span()), message));
            }
            self.place(start);
            left = self.builder.infix(sign, left, right)?;
        }
        Ok(left)
    }

    fn unary(&mut self) -> Built<Term> {
        let start = self.span();
        self.depth += 1;
        if self.depth > MAX_NESTING {
            return Err(Diagnostic::at(start, format!("The expression is nested more than {MAX_NESTING} deep.")));
        }
        let term = if let Token::Sign(sign @ ("-" | "+" | "~")) = self.peek(0) {
            self.at += 1;
            let operand = self.unary()?;
            self.place(start);
            self.builder.prefix(sign, operand)
        } else {
            self.power()
        };
        self.depth -= 1;
        term
    }

    fn power(&mut self) -> Built<Term> {
        let (start, mut term) = (self.span(), self.atom()?);
        while matches!(self.peek(0), Token::Sign("[" | ".")) {
            term = self.suffix(term, start)?;
        }
        if !self.eat("**") {
            return Ok(term);
        }
        let exponent = self.unary()?;
        self.place(start);
        self.builder.infix("**", term, exponent)
    }

    /// `[1:, 0]`, `.T` or `.sum(axis=0)`.
    fn suffix(&mut self, term: Term, start: Span) -> Built<Term> {
        if self.eat("[") {
            let mut indices = self.list("]", Self::index)?;
            match (&indices[..], self.tokens[self.at - 2].0) {
                ([], _) => return Err(Diagnostic::at(self.tokens[self.at - 1].1, "Expected an index before `]`.")),
                (_, Token::Sign(",")) => {}
                // `x[(0, 1)]` is `x[0, 1]`.
                ([Index::One(Term::Tuple(items))], _) => indices = items.iter().cloned().map(Index::One).collect(),
                _ => {}
            }
            self.place(start);
            return self.builder.index(term, indices);
        }
        self.at += 1;
        let (Token::Name(name), name_span) = self.tokens[self.at] else { return Err(self.expected("a name")) };
        self.at += 1;
        if self.eat("(") {
            return self.call(Callee { module: None, name, is_method: true, span: name_span }, Some(term), start);
        }
        self.place(start);
        self.builder.property(term, name)
    }

    fn call(&mut self, callee: Callee, receiver: Option<Term>, start: Span) -> Built<Term> {
        let mut arguments = self.list(")", |parser| {
            let (start, mut keyword) = (parser.span(), None);
            if let (Token::Name(name), Token::Sign("=")) = (parser.peek(0), parser.peek(1)) {
                (keyword, parser.at) = (Some(name.to_owned()), parser.at + 2);
            }
            Ok(Argument { keyword, term: parser.expression()?, span: start.to(parser.tokens[parser.at - 1].1) })
        })?;
        arguments.splice(0..0, receiver.map(|term| Argument { keyword: None, term, span: start }));
        self.place(start);
        self.builder.call(callee, &arguments)
    }

    fn atom(&mut self) -> Built<Term> {
        let start = self.span();
        let module = self.module()?;
        let (token, span) = self.tokens[self.at];
        if matches!(token, Token::End) || matches!(token, Token::Sign(sign) if !matches!(sign, "(" | "[")) {
            return Err(self.expected("a value, such as x, 2 or relu(x)"));
        }
        self.at += 1;
        self.place(start);
        match token {
            Token::Number(value) => Ok(Term::Number(value)),
            Token::Text(text) => Ok(Term::Word(text.to_owned())),
            Token::Name(name) if self.eat("(") => {
                self.call(Callee { module, name, is_method: false, span }, None, start)
            }
            Token::Name(name) if let Some(constant) = spelling::constant(module, name) => Ok(constant),
            Token::Name(name) if module.is_some() => {
                Err(self.builder.fault(format!("stepfold has no constant named {name:.40}. Write its value out.")))
            }
            Token::Name(name) => Ok(self.builder.variable(name)),
            Token::Sign("[") => Ok(Term::List(self.list("]", Self::expression)?.into())),
            _ => {
                let mut terms = self.list(")", Self::expression)?;
                let is_tuple = terms.len() != 1 || self.tokens[self.at - 2].0 == Token::Sign(",");
                Ok(if is_tuple { Term::Tuple(terms.into()) } else { terms.remove(0) })
            }
        }
    }

    /// A path such as `np.linalg.`, if one comes next.
    fn module(&mut self) -> Built<Option<Module>> {
        let start = self.span();
        let mut path = Vec::new();
        while let (Token::Name(name), Token::Sign(".")) = (self.peek(0), self.peek(1))
            && (!path.is_empty() || starts_module(name, Some(self.peek(2))))
        {
            path.push(name);
            self.at += 2;
        }
        match spelling::module(&path) {
            None if !path.is_empty() => {
                self.place(start);
                let path = path.join(".");
                Err(self.builder.fault(format!(
                    "stepfold reads nothing from {path:.40}. Use the functions of np, torch, jnp or tf, \
                     and give other values as inputs."
                )))
            }
            module => Ok(module),
        }
    }

    fn index(&mut self) -> Built<Index> {
        if self.eat("...") {
            return Ok(Index::Ellipsis);
        }
        let mut parts = Vec::new();
        while parts.is_empty() || (parts.len() < 3 && self.eat(":")) {
            let is_absent = matches!(self.peek(0), Token::Sign(":" | "," | "]"));
            parts.push(if is_absent { None } else { Some(self.expression()?) });
        }
        match <[_; 1]>::try_from(parts) {
            Ok([term]) => term.map(Index::One).ok_or_else(|| self.expected("an index")),
            Err(parts) => Ok(Index::Range(parts)),
        }
    }

    fn list<T>(&mut self, close: &str, item: fn(&mut Self) -> Built<T>) -> Built<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            if !self.eat(",") && !matches!(self.peek(0), Token::Sign(next) if next == close) {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
        }
        Ok(items)
    }
}
