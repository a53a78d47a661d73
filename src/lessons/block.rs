//! A fenced block of a lesson, with its fields sorted by what they are for.

use super::fields::Field;
use super::prose;
use super::vary::Variation;
use stepfold_base::diagnostic::{Diagnostic, Span, nearest};
use stepfold_protocol::lessons::Node;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockKind {
    /// Gives names to values, and shows nothing.
    Let,
    Predict,
    Steps,
    Try,
}

const KINDS: [(&str, BlockKind); 4] =
    [("let", BlockKind::Let), ("predict", BlockKind::Predict), ("steps", BlockKind::Steps), ("try", BlockKind::Try)];

impl BlockKind {
    /// `None` for an ordinary code block. A misspelling is an error, since it would print the block as code.
    pub fn of(info: &str) -> Result<Option<BlockKind>, String> {
        let word = info.split_whitespace().next().unwrap_or_default();
        match (KINDS.iter().find(|kind| kind.0 == info.trim()), nearest(word, KINDS.map(|kind| kind.0))) {
            (Some(&(_, kind)), _) => Ok(Some(kind)),
            (None, Some(meant)) => Err(format!("There is no block named {info:.40}. Did you mean {meant}?")),
            (None, None) => Ok(None),
        }
    }
}

#[derive(Debug)]
pub struct Block {
    pub kind: BlockKind,
    /// Its first line.
    pub span: Span,
    /// What to run: an op, a program or rules, and their inputs.
    pub setup: Vec<Field>,
    pub variations: Vec<Variation>,
    /// Conditions that every variant must meet.
    pub keeps: Vec<Field>,
    /// A lasting name for the answer.
    pub name: Option<Field>,
    pub answer: Option<Field>,
    pub ask: Vec<Node>,
    pub show: Option<Field>,
    pub choices: Option<Field>,
    /// What a wrong belief would predict, and what to say then.
    pub traps: Vec<(Field, Vec<Node>)>,
}

impl Block {
    pub fn read(kind: BlockKind, span: Span, fields: Vec<Field>, problems: &mut Vec<Diagnostic>) -> Block {
        let mut block = Block {
            kind,
            span,
            setup: Vec::new(),
            variations: Vec::new(),
            keeps: Vec::new(),
            name: None,
            answer: None,
            ask: Vec::new(),
            show: None,
            choices: None,
            traps: Vec::new(),
        };
        let mut seen = std::collections::HashSet::new();
        for field in fields {
            let name = field.name.as_str();
            if !seen.insert(field.name.clone()) && !matches!(name, "trap" | "hint" | "keep" | "rules") {
                problems.push(field.problem(format!("This block has {name:.40} twice. Remove one.")));
            } else if let Err(problem) = block.add(field, problems) {
                problems.push(problem);
            }
        }
        if kind == BlockKind::Predict && block.ask.is_empty() {
            problems.push(Diagnostic::at(span, "Add the question to this block, as in ask: What is the result?"));
        }
        for Variation { name, span, .. } in &block.variations {
            if block.setup.iter().all(|field| field.name != *name) {
                problems.push(Diagnostic::at(*span, format!("This block has no field {name:.40} to vary.")));
            }
        }
        block
    }

    fn add(&mut self, field: Field, problems: &mut Vec<Diagnostic>) -> Result<(), Diagnostic> {
        match field.name.as_str() {
            name @ ("ask" | "show" | "choices" | "trap" | "hint") if self.kind != BlockKind::Predict => {
                return Err(field.problem(format!("Only a predict block takes {name}.")));
            }
            "ask" => self.ask = prose::inline(&field.text, field.span, problems),
            "show" => self.show = Some(field),
            "choices" => self.choices = Some(field),
            "trap" => self.traps.push((field, Vec::new())),
            "hint" => match self.traps.last_mut() {
                Some((_, hint)) if hint.is_empty() => *hint = prose::inline(&field.text, field.span, problems),
                _ => return Err(field.problem("A hint explains a trap. Put a trap line above it.")),
            },
            "answer" => self.answer = Some(field),
            "keep" => self.keeps.push(field),
            "name" if is_name(&field.text) => self.name = Some(field),
            "name" => return Err(field.problem("A name is one word of letters, digits and _, such as row_max.")),
            name => match name.strip_prefix("vary ") {
                Some(varied) => self.variations.push(Variation::read(varied.trim(), &field)?),
                None => self.setup.push(field),
            },
        }
        Ok(())
    }
}

fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic()) && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
