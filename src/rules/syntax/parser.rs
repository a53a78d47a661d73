//! The state of parsing one rule: its tokens, and the names in scope.

use std::collections::HashMap;

use super::lexer::{Token, TokenKind};
use crate::{BLOCK, Grammar, ROOT, RuleLanguage, Slot, Value};
use stepfold_base::diagnostic::{Diagnostic, Span};
use stepfold_base::limits::MAX_RULE_NESTING;
use stepfold_ir::Name;

pub type Parsed<T> = Result<T, Diagnostic>;

pub struct Parser {
    pub language: &'static dyn RuleLanguage,
    tokens: Vec<Token>,
    pub at: usize,
    pub depth: usize,
    pub slots: Vec<Option<Name>>,
    /// Later entries hide earlier ones.
    pub scope: Vec<(Name, Slot)>,
    /// A value of the type that a slot will hold, where the pattern tells it.
    pub samples: HashMap<Slot, Value>,
    /// The slots that hold a type, an auxint, an aux or an attribute.
    pub parts: Vec<Slot>,
    pub missing: Vec<Name>,
    pub in_pattern: bool,
    /// The slots of a result's subterms by their text, since equal ones are built once.
    pub shared: HashMap<String, Slot>,
}

impl Parser {
    pub fn new(tokens: Vec<Token>, language: &'static dyn RuleLanguage) -> Parser {
        Parser {
            language,
            tokens,
            at: 0,
            depth: 0,
            slots: vec![None, None],
            scope: Vec::new(),
            samples: HashMap::new(),
            parts: Vec::new(),
            missing: Vec::new(),
            in_pattern: true,
            shared: HashMap::new(),
        }
    }

    pub fn is_tensor(&self) -> bool {
        self.language.grammar() == Grammar::Tensor
    }

    pub fn ahead(&self, distance: usize) -> &Token {
        &self.tokens[(self.at + distance).min(self.tokens.len() - 1)]
    }

    pub(crate) fn remaining(&self) -> &[Token] {
        &self.tokens[self.at..]
    }

    pub fn span(&self) -> Span {
        self.ahead(0).span
    }

    /// From `start` to the last token taken.
    pub fn since(&self, start: Span) -> Span {
        start.to(self.tokens[self.at.saturating_sub(1)].span)
    }

    /// The tokens taken since number `from`, as a key.
    pub(crate) fn key_since(&self, from: usize) -> String {
        self.tokens[from..self.at].iter().map(|token| format!("{:?}", token.kind)).collect()
    }

    pub fn sees(&self, distance: usize, symbol: &str) -> bool {
        matches!(self.ahead(distance).kind, TokenKind::Symbol(found) if found == symbol)
    }

    pub(crate) fn sees_word(&self, distance: usize, word: &str) -> bool {
        matches!(&self.ahead(distance).kind, TokenKind::Word(found) if &**found == word)
    }

    pub fn eat(&mut self, symbol: &str) -> bool {
        let found = self.sees(0, symbol);
        self.at += usize::from(found);
        found
    }

    pub fn eat_word(&mut self, word: &str) -> bool {
        let found = self.sees_word(0, word);
        self.at += usize::from(found);
        found
    }

    pub fn expect(&mut self, symbol: &str) -> Parsed<()> {
        if self.eat(symbol) { Ok(()) } else { Err(self.expected(&format!("`{symbol}`"))) }
    }

    pub fn word(&mut self, what: &str) -> Parsed<Name> {
        let TokenKind::Word(word) = self.ahead(0).kind.clone() else { return Err(self.expected(what)) };
        self.at += 1;
        Ok(word)
    }

    pub fn expected(&self, what: &str) -> Diagnostic {
        let found = match &self.ahead(0).kind {
            TokenKind::Word(word) => format!("found `{word}`"),
            TokenKind::Literal(value) => format!("found `{value}`"),
            TokenKind::Symbol(symbol) => format!("found `{symbol}`"),
            TokenKind::End => "the rule ends here".to_owned(),
        };
        Diagnostic::at(self.span(), format!("Expected {what}, but {found}."))
    }

    /// Goes one level deeper. The caller restores [`Parser::depth`].
    pub(crate) fn descend(&mut self) -> Parsed<()> {
        self.depth += 1;
        if self.depth > MAX_RULE_NESTING {
            return Err(Diagnostic::at(
                self.span(),
                format!("A rule can nest at most {MAX_RULE_NESTING} levels deep."),
            ));
        }
        Ok(())
    }

    pub fn fresh(&mut self) -> Slot {
        self.slots.push(None);
        self.slots.len() - 1
    }

    pub fn declare(&mut self, name: &Name) -> Slot {
        let slot = self.fresh();
        self.name(slot, name);
        slot
    }

    pub fn name(&mut self, slot: Slot, name: &Name) {
        if &**name != "_" {
            self.slots[slot] = Some(name.clone());
            self.scope.push((name.clone(), slot));
        }
    }

    pub fn bound(&self, name: &str) -> Option<Slot> {
        self.scope.iter().rev().find(|(known, _)| &**known == name).map(|&(_, slot)| slot)
    }

    /// A bound name, or one that is predefined.
    pub fn variable(&self, name: &str) -> Option<Slot> {
        self.bound(name).or(match name {
            "v" => Some(ROOT),
            "b" if !self.is_tensor() => Some(BLOCK),
            _ => None,
        })
    }
}
