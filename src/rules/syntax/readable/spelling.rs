//! Spells out a rule of arithmetic in one notation. Every token keeps the place of what it was made from.

use super::Readable;
use super::formula::{Formula, FormulaKind};
use crate::syntax::lexer::{self, Token, TokenKind};
use crate::syntax::parser::Parsed;
use crate::{Notation, Numeral};
use stepfold_base::diagnostic::{Diagnostic, Span};
use stepfold_tensor::{DType, DTypes, Scalar};

/// The names that a spelling adds begin with this, and are hidden once the rule is read.
pub const ADDED: &str = "__";
const ROOT: &str = "__root";
/// Any other helper takes a value of the program, as `rank(x)` does.
const HELPERS_OF_NUMBERS: [&str; 5] = ["isPowerOfTwo", "log2", "min", "max", "signbit"];

type Pieces = Vec<(String, Span)>;

/// A rule in parentheses, less what depends on how many dtypes share it.
#[derive(Default, PartialEq)]
pub struct Spelling {
    pattern: Pieces,
    guards: Pieces,
    result: Pieces,
}

pub struct Speller<'r> {
    rule: &'r Readable<'r>,
    notation: &'static dyn Notation,
    dtype: DType,
    /// The variables that are read as numbers, and so match only constants.
    constants: Vec<String>,
    /// What the pattern calls each of its numbers.
    numbers: Pieces,
    spelling: Spelling,
}

impl<'r> Speller<'r> {
    pub fn new(rule: &'r Readable, notation: &'static dyn Notation, dtype: DType) -> Parsed<Self> {
        let condition = condition_tokens(rule)?;
        let in_condition = (0..condition.len()).filter_map(|at| number_at(rule, &condition, at));
        let logarithms = rule.result.parts().into_iter().filter_map(|part| match part.kind {
            FormulaKind::Log2(name) => Some(name),
            _ => None,
        });
        let constants = in_condition.chain(logarithms).map(str::to_owned).collect();
        Ok(Speller { rule, notation, dtype, constants, numbers: Vec::new(), spelling: Spelling::default() })
    }

    /// `None` if the notation lacks an op or a number in this dtype.
    pub fn spell(mut self) -> Option<Spelling> {
        let Readable { pattern, result, .. } = self.rule;
        self.spelling.pattern.push((format!("{ROOT}:"), pattern.span));
        self.pattern(pattern, false)?;
        let mut kept = result.variables();
        kept.retain(|name| !self.is_constant(name));
        self.result(result, kept.first().copied(), false)?;
        self.keep_shape(&kept);
        Some(self.spelling)
    }

    fn is_constant(&self, name: &str) -> bool {
        self.constants.iter().any(|constant| constant == name)
    }

    fn is_count(&self, op: &str, position: usize, operand: &Formula) -> bool {
        let is_number = match operand.kind {
            FormulaKind::Variable(name) => self.is_constant(name),
            FormulaKind::Number(_) | FormulaKind::Log2(_) => true,
            FormulaKind::Op(..) => false,
        };
        matches!(op, "<<" | ">>") && position == 1 && is_number
    }

    fn opening(&self, op: &str, operands: &[Formula], in_pattern: bool) -> Option<String> {
        let by_count = operands.get(1).is_some_and(|second| self.is_count(op, 1, second));
        Some(format!("({}", self.notation.op(op, operands.len(), self.dtype, by_count, in_pattern)?))
    }

    fn pattern(&mut self, formula: &Formula, is_count: bool) -> Option<()> {
        let text = match &formula.kind {
            FormulaKind::Variable(name) if self.is_constant(name) => {
                self.notation.constant_pattern(name, self.dtype, is_count)
            }
            FormulaKind::Variable(name) => (*name).to_owned(),
            FormulaKind::Number(number) => {
                let name = format!("{ADDED}{}", self.numbers.len());
                let guard = self.notation.equals(&name, &self.numeral(*number)?, self.dtype)?;
                self.spelling.guards.push((guard, formula.span));
                self.numbers.push((name.clone(), formula.span));
                self.notation.constant_pattern(&name, self.dtype, is_count)
            }
            FormulaKind::Op(op, operands) => {
                self.spelling.pattern.push((self.opening(op, operands, true)?, formula.span));
                for (position, operand) in operands.iter().enumerate() {
                    self.pattern(operand, self.is_count(op, position, operand))?;
                }
                ")".to_owned()
            }
            FormulaKind::Log2(_) => return None,
        };
        self.spelling.pattern.push((text, formula.span));
        Some(())
    }

    /// A number takes the dtype of the variable `model`, or with none the type of the whole.
    fn result(&mut self, formula: &Formula, model: Option<&str>, is_count: bool) -> Option<()> {
        let constant = |number: &str| self.notation.constant(number, model, ROOT, self.dtype, is_count);
        let text = match &formula.kind {
            FormulaKind::Variable(name) if self.is_constant(name) => constant(&self.notation.number_in(name)),
            FormulaKind::Variable(name) => (*name).to_owned(),
            FormulaKind::Log2(name) => constant(&self.notation.log2(&self.notation.number_in(name))),
            FormulaKind::Number(number) => {
                let numeral = self.numeral(*number)?;
                // Only a number that could be matched can be made.
                self.notation.equals(ROOT, &numeral, self.dtype)?;
                constant(&numeral.text)
            }
            FormulaKind::Op(op, operands) => {
                self.spelling.result.push((self.opening(op, operands, false)?, formula.span));
                for (position, operand) in operands.iter().enumerate() {
                    self.result(operand, model, self.is_count(op, position, operand))?;
                }
                ")".to_owned()
            }
        };
        self.spelling.result.push((text, formula.span));
        Some(())
    }

    fn numeral(&self, number: Scalar) -> Option<Numeral> {
        let value = number.as_f64();
        let text = match number {
            Scalar::Bool(_) => number.as_int().to_string(),
            _ if self.dtype == DType::Bool => return None,
            Scalar::Int(whole) => whole.to_string(),
            _ if self.dtype.is_float() => format!("{value:?}"),
            _ => return None,
        };
        Some(Numeral { text, value })
    }

    /// What the result drops must not have broadcast what it keeps, as the 1 in `x * 1` could.
    fn keep_shape(&mut self, kept: &[&str]) {
        let variables = self.rule.pattern.parts().into_iter().filter_map(|part| match part.kind {
            FormulaKind::Variable(name) if !kept.contains(&name) => Some((name.to_owned(), part.span)),
            _ => None,
        });
        for (dropped, span) in variables.chain(self.numbers.clone()) {
            let fits = Vec::from_iter(kept.iter().filter_map(|kept| self.notation.fits(&dropped, kept)));
            self.spelling.guards.extend((!fits.is_empty()).then(|| (format!("({})", fits.join(" || ")), span)));
        }
    }
}

impl Spelling {
    pub fn tokens(self, rule: &Readable, notation: &dyn Notation, dtypes: DTypes) -> Parsed<Vec<Token>> {
        let whole = rule.pattern.span;
        let of_dtype = notation.has_dtype(rule.pattern.variables()[0], dtypes);
        let of_dtype = of_dtype.map(|guard| (format!("({guard})"), rule.dtypes.map_or(whole, |(_, span)| span)));
        let mut tokens = Vec::new();
        let add = |tokens: &mut Vec<Token>, text: &str, span: Span| {
            let own = lexer::tokens(text, 0).map_err(|problem| Diagnostic::at(span, problem.message))?;
            let placed = own.into_iter().filter(|token| token.kind != TokenKind::End).enumerate();
            tokens.extend(placed.map(|(at, token)| Token { span, adjacent: at > 0 && token.adjacent, ..token }));
            Parsed::Ok(())
        };
        self.pattern.iter().try_for_each(|(text, span)| add(&mut tokens, text, *span))?;
        for (text, span) in self.guards.iter().chain(&of_dtype) {
            add(&mut tokens, &format!("&& {text}"), *span)?;
        }
        if let Some((_, span)) = rule.condition {
            add(&mut tokens, "&& (", span)?;
            let condition = condition_tokens(rule)?;
            for (at, token) in condition.iter().enumerate() {
                match number_at(rule, &condition, at) {
                    Some(name) => add(&mut tokens, &notation.number_in(name), token.span)?,
                    None => tokens.push(token.clone()),
                }
            }
            add(&mut tokens, ")", span)?;
        }
        add(&mut tokens, "=>", rule.result.span)?;
        self.result.iter().try_for_each(|(text, span)| add(&mut tokens, text, *span))?;
        tokens.push(Token { kind: TokenKind::End, span: rule.result.span, adjacent: false });
        Ok(tokens)
    }
}

/// With Python's words for logic as the symbols that conditions have.
fn condition_tokens(rule: &Readable) -> Parsed<Vec<Token>> {
    let Some((text, span)) = rule.condition else { return Ok(Vec::new()) };
    let mut tokens = lexer::tokens(text, span.start)?;
    tokens.pop();
    for token in &mut tokens {
        let logic = [("and", "&&"), ("or", "||"), ("not", "!")];
        if let Some((_, symbol)) = logic.into_iter().find(|(word, _)| token.kind == TokenKind::Word((*word).into())) {
            token.kind = TokenKind::Symbol(symbol);
        }
    }
    Ok(tokens)
}

/// The variable that this token of the condition reads as a number, if it does.
fn number_at<'r>(rule: &Readable<'r>, condition: &[Token], at: usize) -> Option<&'r str> {
    let TokenKind::Word(word) = &condition[at].kind else { return None };
    let name = rule.pattern.variables().into_iter().find(|name| *name == &**word)?;
    let is = |token: Option<&Token>, symbols: &[&str]| {
        token.is_some_and(|token| matches!(token.kind, TokenKind::Symbol(symbol) if symbols.contains(&symbol)))
    };
    let is_argument = is(condition[..at].last(), &["(", ","]) && is(condition.get(at + 1), &[")", ","]);
    let opening = condition[..at].iter().rposition(|token| token.kind == TokenKind::Symbol("("));
    let takes_values = opening.and_then(|opening| condition[..opening].last()).is_some_and(
        |callee| matches!(&callee.kind, TokenKind::Word(helper) if !HELPERS_OF_NUMBERS.contains(&&**helper)),
    );
    (!(is_argument && takes_values || is(condition.get(at + 1), &["."]))).then_some(name)
}
