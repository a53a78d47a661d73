//! The values that a lesson has named so far, and expressions over them.

use std::collections::BTreeMap;
use std::fmt;

use super::holes::{Hole, Holes, Piece};
use stepfold_base::diagnostic::{Diagnostic, Span, did_you_mean, listed};
use stepfold_base::limits::{MAX_LESSON_BYTES, MAX_LESSON_CELLS};
use stepfold_data::write;
use stepfold_exec::eval;
use stepfold_formats::{expression, program};
use stepfold_protocol::lessons::Node;
use stepfold_tensor::Tensor;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    Tensor(Tensor),
    /// Such as a verdict, or a rule's name.
    Text(String),
}

impl Value {
    /// Refuses what is too large to write into a lesson.
    pub(super) fn small(self, span: Span) -> Result<Value, Diagnostic> {
        match &self {
            Value::Tensor(tensor) if tensor.len() > MAX_LESSON_CELLS => Err(Diagnostic::at(
                span,
                format!("This has {} cells, and a lesson can write out up to {MAX_LESSON_CELLS}.", tensor.len()),
            )),
            _ => Ok(self),
        }
    }
}

/// A tensor on one line, or with `{:#}` one row a line. Either reads back exactly.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Text(text) => f.write_str(text),
            Value::Tensor(tensor) if f.alternate() => f.write_str(&write::literal(tensor)),
            Value::Tensor(tensor) => {
                f.write_str(&write::literal(tensor).lines().map(str::trim).collect::<Vec<_>>().join(" "))
            }
        }
    }
}

pub struct Scope<'a> {
    holes: &'a Holes,
    values: BTreeMap<String, Value>,
}

impl<'a> Scope<'a> {
    pub fn new(holes: &'a Holes) -> Self {
        Scope { holes, values: BTreeMap::new() }
    }

    pub fn set(&mut self, name: &str, value: Value) {
        self.values.insert(name.to_owned(), value);
    }

    pub fn tensors(&self) -> impl Iterator<Item = (&str, &Tensor)> {
        self.values
            .iter()
            .filter_map(|(name, value)| if let Value::Tensor(x) = value { Some((&**name, x)) } else { None })
    }

    pub fn get(&self, name: &str, span: Span) -> Result<&Value, Diagnostic> {
        self.values.get(name).ok_or_else(|| {
            let names = || self.values.keys().map(String::as_str);
            let hint = match did_you_mean(name, names()) {
                _ if self.values.is_empty() => " Give it a value in a block above.".to_owned(),
                hint if hint.is_empty() => format!(" So far there are {}.", listed(names().take(20), "and")),
                hint => hint,
            };
            Diagnostic::at(span, format!("Nothing is named {name:.40} yet.{hint}"))
        })
    }

    /// A name, or an expression over tensors.
    pub fn evaluate(&self, text: &str, span: Span) -> Result<Value, Diagnostic> {
        if let Some(value) = self.values.get(text) {
            return value.clone().small(span);
        }
        let tensor = |name: &String| match self.get(name, span)? {
            Value::Tensor(tensor) => Ok(tensor.clone()),
            Value::Text(_) => Err(Diagnostic::at(span, format!("{name} is text, so it can only stand alone."))),
        };
        let inputs = expression::variables(text).iter().map(tensor).collect::<Result<Vec<_>, _>>()?;
        let types: Vec<_> = inputs.iter().map(|input| Some(input.ty())).collect();
        let outputs = program::read_with(text.as_bytes(), &program::ReadOptions::default(), &types)
            .and_then(|graph| eval::run(&graph, &inputs))
            .map_err(|problems| problems.into_iter().map(|problem| problem.message).collect::<Vec<_>>().join(" "))
            .and_then(|outputs| outputs.into_iter().next().ok_or_else(|| "This has no value.".to_owned()));
        Value::Tensor(outputs.map_err(|message| Diagnostic::at(span, message))?).small(span)
    }

    /// Masked text with its holes filled.
    pub fn fill(&self, masked: &str) -> Result<String, Diagnostic> {
        let mut text = String::new();
        for piece in self.holes.pieces(masked) {
            match piece {
                Piece::Text(plain) => text += plain,
                // Fields that repeat one another could otherwise double the text in each block.
                Piece::Hole(Hole { span, .. }) if text.len() > MAX_LESSON_BYTES => {
                    return Err(Diagnostic::at(*span, "This makes the field longer than a lesson may be."));
                }
                Piece::Hole(hole) => text += &self.evaluate(&hole.expression, hole.span)?.to_string(),
            }
        }
        Ok(text)
    }

    pub fn fill_prose(&self, nodes: &[Node], problems: &mut Vec<Diagnostic>) -> Vec<Node> {
        let mut filled = Vec::new();
        for node in nodes {
            match node {
                Node::Text(masked) => filled.extend(self.holes.pieces(masked).filter_map(|piece| match piece {
                    Piece::Text(text) => Some(Node::Text(text.to_owned())),
                    Piece::Hole(hole) => {
                        let value = self.evaluate(&hole.expression, hole.span).map_err(|why| problems.push(why));
                        value.ok().map(|value| Node::Computed(value.to_string()))
                    }
                })),
                Node::Code(masked) => {
                    filled.extend(self.fill(masked).map(Node::Code).map_err(|why| problems.push(why)))
                }
                Node::Element(tag, children) => {
                    filled.push(Node::Element(tag.clone(), self.fill_prose(children, problems)))
                }
                Node::Computed(_) => filled.push(node.clone()),
            }
        }
        filled
    }
}
