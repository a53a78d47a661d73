//! What to call an op's tensors: the user's variable, or else the user's expression.

use stepfold_ops::primitive::Primitive;
use stepfold_tensor::shape;

use crate::{Moment, Op, Recording, Snapshot, Visible};

/// An expression that is longer than this is cut down to its op.
const LONGEST_EXPRESSION: usize = 26;
/// How many ops back to look for the expression that made an operand.
const RECENT_OPS: usize = 64;

/// A tensor under the name that pictures and sentences give it.
#[derive(Clone, Debug, PartialEq)]
pub struct Named {
    pub name: String,
    pub snapshot: Snapshot,
}

impl Named {
    /// Such as `x[1, 2]` or `(q @ k)[0, 1]`.
    pub fn cell_name(&self, index: usize) -> String {
        shape::cell_name(&self.as_operand(), self.snapshot.shape(), index)
    }

    /// Marks it as the old one, if a later tensor has taken its name.
    pub fn tell_from(&mut self, later: &Named) {
        if self.name == later.name
            && self.snapshot.value.0 < later.snapshot.value.0
            && !self.snapshot.shape().is_empty()
        {
            self.name.insert_str(0, "old ");
        }
    }

    /// The name, in brackets if an operator stands in it.
    pub fn as_operand(&self) -> String {
        let mut depth = 0;
        let has_operator = self.name.chars().any(|sign| {
            depth += i32::from(matches!(sign, '(' | '[')) - i32::from(matches!(sign, ')' | ']'));
            depth == 0 && "+-*/@<>=&|^~".contains(sign) && !self.name.contains('∂')
        });
        if has_operator && self.name.parse::<f64>().is_err() { format!("({})", self.name) } else { self.name.clone() }
    }
}

impl Recording {
    pub fn operands(&self, op: &Op) -> Vec<Named> {
        let variables = self.variables(op.step, Moment::before(op.step));
        let named = |at: usize| Named {
            name: self.operand_name(op, at, &variables),
            snapshot: op.operands[at].snapshot.clone(),
        };
        let mut operands: Vec<Named> = (0..op.operands.len()).map(named).collect();
        if let [first, second] = &mut operands[..] {
            first.tell_from(second);
        }
        operands
    }

    pub fn results(&self, op: &Op) -> Vec<Named> {
        let variables = self.variables(op.step, Moment::after(op.step));
        let named =
            |at: usize| Named { name: self.result_name(op, at, &variables), snapshot: op.results[at].snapshot.clone() };
        (0..op.results.len()).map(named).collect()
    }

    /// `∂loss/∂h`, for a backward op.
    pub(crate) fn gradient_name(&self, op: &Op, of: &Named) -> String {
        let loss = op.backward.as_ref().map(|backward| &backward.loss);
        let variables = self.variables(op.step, Moment::before(op.step));
        let variable = variables.iter().rfind(|variable| variable.snapshot.as_ref() == loss);
        format!("∂{}/∂{}", variable.map_or("loss", |variable| variable.name), of.as_operand())
    }

    /// The line of a byte of the text, from 1.
    pub fn line_of(&self, offset: usize) -> usize {
        let breaks = self.line_breaks.get_or_init(|| self.text.match_indices('\n').map(|(at, _)| at).collect());
        breaks.partition_point(|&at| at < offset) + 1
    }

    /// Whether it is of a model, which has no text. The names of its layers stand in for lines.
    pub fn is_of_model(&self) -> bool {
        self.are_roles_names && self.text.is_empty()
    }

    /// The layer of a model that runs at a step.
    pub fn layer_at(&self, step: usize) -> Option<String> {
        self.op_at(step).filter(|_| self.is_of_model())?.label.clone()
    }

    fn source_of(&self, op: &Op) -> &str {
        self.text.get(op.span.range()).unwrap_or_default()
    }

    fn operand_name(&self, op: &Op, at: usize, variables: &[Visible]) -> String {
        let (role, snapshot) = (&op.operands[at].role, &op.operands[at].snapshot);
        if self.are_roles_names {
            return role.to_string();
        }
        let holders = || variables.iter().rev().filter(|variable| variable.snapshot.as_ref() == Some(snapshot));
        if let Some(variable) = holders().find(|variable| mentions(self.source_of(op), variable.name)) {
            return variable.name.to_owned();
        }
        let earlier = self.ops[..self.ops.partition_point(|other| other.step < op.step)].iter().rev().take(RECENT_OPS);
        let maker = earlier.into_iter().find(|other| other.results.iter().any(|result| result.snapshot == *snapshot));
        if let Some(name) = self.name_as_gradient(snapshot).filter(|_| op.backward.is_none()) {
            return holders().next().map_or(name, |variable| variable.name.to_owned());
        }
        let is_part = |maker: &&Op| op.span.start <= maker.span.start && maker.span.end <= op.span.end;
        let is_number = snapshot.shape().is_empty() && self.origin(snapshot.value).is_none();
        (maker.filter(is_part).map(|maker| self.expression(maker)))
            .or_else(|| holders().next().map(|variable| variable.name.to_owned()))
            .or_else(|| is_number.then(|| short_number(self.cells(snapshot).show(0))))
            .or_else(|| maker.map(|maker| self.expression(maker)))
            .unwrap_or_else(|| if role.is_empty() { "input".to_owned() } else { role.to_string() })
    }

    /// For what `backward()` left in a `.grad`, which is a view of the sum of the shares.
    fn name_as_gradient(&self, snapshot: &Snapshot) -> Option<String> {
        let (Primitive::View(_), &[total]) = self.origin(snapshot.value)? else { return None };
        let maker = self.op_of(total).filter(|_| self.is_whole(snapshot) && self.op_of(snapshot.value).is_none())?;
        let backward = maker.backward.as_ref()?;
        let share = backward.shares.iter().find(|share| share.total == total)?;
        Some(self.gradient_name(maker, self.operands(self.op(backward.forward)).get(share.operand)?))
    }

    fn result_name(&self, op: &Op, at: usize, variables: &[Visible]) -> String {
        let (role, snapshot) = (&op.results[at].role, &op.results[at].snapshot);
        if self.are_roles_names {
            return role.to_string();
        }
        let holders = || variables.iter().filter(|variable| variable.snapshot.as_ref() == Some(snapshot));
        let assigned = holders().find(|variable| variable.assigned_at == Moment::after(op.step));
        let written = || {
            holders()
                .filter(|_| op.made(snapshot.value))
                .max_by_key(|variable| mentions(self.source_of(op), variable.name))
        };
        match assigned.or_else(written) {
            Some(variable) => variable.name.to_owned(),
            None if op.results.len() > 1 && role.is_empty() => format!("part {at}"),
            None if op.results.len() > 1 => role.to_string(),
            None => {
                let before = self.overwritten(op, snapshot);
                let written = op.operands.iter().position(|operand| Some(&operand.snapshot) == before.as_ref());
                written.map_or_else(|| self.expression(op), |at| self.operand_name(op, at, variables))
            }
        }
    }

    fn expression(&self, op: &Op) -> String {
        let source = op.label.as_deref().unwrap_or(self.source_of(op));
        if !source.is_empty() && source.len() <= LONGEST_EXPRESSION && !source.contains('\n') {
            source.to_owned()
        } else if op.name.starts_with(char::is_alphabetic) {
            format!("{}(…)", op.name)
        } else {
            format!("… {} …", op.name)
        }
    }
}

/// Whether `name` stands in `source` as a whole word, and not as an attribute.
pub fn mentions(source: &str, name: &str) -> bool {
    let is_word = |sign: char| sign.is_alphanumeric() || sign == '_';
    source.match_indices(name).any(|(at, _)| {
        !source[..at].ends_with(|sign| is_word(sign) || sign == '.') && !source[at + name.len()..].starts_with(is_word)
    })
}

/// Fills the `{0}`, `{1}`… and the named holes of a sentence in one pass, so that a name stays as it is.
pub fn fill(template: &str, operands: &[Named], named: &[(&str, &str)]) -> String {
    let mut pieces = template.split('{');
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let value = |hole: &str| match hole.parse::<usize>() {
            Ok(at) => Some(operands.get(at).map_or_else(|| "the input".to_owned(), Named::as_operand)),
            Err(_) => named.iter().find(|(name, _)| *name == hole).map(|(_, value)| (*value).to_owned()),
        };
        match piece.split_once('}').and_then(|(hole, rest)| Some((value(hole)?, rest))) {
            Some((value, rest)) => filled.extend([&value, rest]),
            None => filled.extend(["{", piece]),
        }
    }
    filled
}

/// A long fraction cut to four significant digits.
pub fn short_number(shown: String) -> String {
    match shown.parse::<f64>() {
        Ok(number) if shown.len() > 6 && shown.contains('.') => {
            let rounded: f64 = format!("{number:.3e}").parse().unwrap_or(number);
            if (1e-4..1e6).contains(&rounded.abs()) { rounded.to_string() } else { format!("{rounded:e}") }
        }
        _ => shown,
    }
}
