//! A fenced block of a lesson, with its fields sorted by what they are for.

use super::fields::Field;
use super::prose;
use super::vary::Variation;
use stepfold_base::diagnostic::{Diagnostic, Span, nearest};
use stepfold_protocol::lessons::Node;
use stepfold_protocol::reduce::Library;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockKind {
    /// Gives names to values, and shows nothing.
    Let,
    Predict,
    Steps,
    Try,
    Write,
    Calls,
    /// Holds Markdown, and no fields.
    Prose,
}

/// Each name, its kind, and the version of the format that brought it.
const KINDS: [(&str, BlockKind, u32); 7] = [
    ("let", BlockKind::Let, 1),
    ("predict", BlockKind::Predict, 1),
    ("steps", BlockKind::Steps, 1),
    ("try", BlockKind::Try, 1),
    ("write", BlockKind::Write, 2),
    ("calls", BlockKind::Calls, 2),
    ("prose", BlockKind::Prose, 2),
];

impl BlockKind {
    /// `None` for an ordinary code block. A misspelling is an error, since it would print the block as code.
    pub fn of(info: &str, version: u32) -> Result<Option<BlockKind>, String> {
        let word = info.split_whitespace().next().unwrap_or_default();
        let kinds = || KINDS.iter().filter(|kind| kind.2 <= version);
        match (kinds().find(|kind| kind.0 == info.trim()), nearest(word, kinds().map(|kind| kind.0))) {
            (Some(&(_, kind, _)), _) => Ok(Some(kind)),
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
    pub solution: Option<Field>,
    /// Says that the library refuses the example.
    pub fails: Option<Field>,
    pub calls: Vec<(Library, Field)>,
}

impl Block {
    pub fn read(
        kind: BlockKind,
        span: Span,
        fields: Vec<Field>,
        version: u32,
        problems: &mut Vec<Diagnostic>,
    ) -> Block {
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
            solution: None,
            fails: None,
            calls: Vec::new(),
        };
        let mut seen = std::collections::HashSet::new();
        for field in fields {
            let name = field.name.as_str();
            if let (BlockKind::Calls, Some(library)) = (kind, super::libraries::named(name)) {
                block.calls.push((library, field));
            } else if !seen.insert(field.name.clone()) && !field.may_repeat() {
                problems.push(field.problem(format!("This block has {name:.40} twice. Remove one.")));
            } else if let Err(problem) = block.add(field, version, problems) {
                problems.push(problem);
            }
        }
        if kind == BlockKind::Predict && block.ask.is_empty() {
            problems.push(Diagnostic::at(span, "Add the question to this block, as in ask: What is the result?"));
        }
        if kind == BlockKind::Write && (block.ask.is_empty() || block.solution.is_none()) {
            problems.push(Diagnostic::at(span, "A write block needs a line for ask, and one for solution."));
        }
        if kind == BlockKind::Calls && block.calls.is_empty() {
            problems.push(Diagnostic::at(span, "Add a line for each call, as in NumPy: np.sum(x)."));
        }
        for Variation { name, span, .. } in &block.variations {
            if block.setup.iter().all(|field| field.name != *name) {
                problems.push(Diagnostic::at(*span, format!("This block has no field {name:.40} to vary.")));
            }
        }
        block
    }

    fn add(&mut self, field: Field, version: u32, problems: &mut Vec<Diagnostic>) -> Result<(), Diagnostic> {
        let is_exercise = self.kind == BlockKind::Write;
        match field.name.as_str() {
            "solution" if is_exercise => self.solution = Some(field),
            name if is_exercise && !matches!(name, "ask" | "trap" | "hint") => self.setup.push(field),
            "fails" if version > 1 => self.fails = Some(field),
            name @ ("ask" | "show" | "choices" | "trap" | "hint")
                if self.kind != BlockKind::Predict && !is_exercise =>
            {
                return Err(field.problem(format!("Only a predict block takes {name}.")));
            }
            "ask" => self.ask = prose::inline(&field, version, problems),
            "show" => self.show = Some(field),
            "choices" => self.choices = Some(field),
            "trap" => self.traps.push((field, Vec::new())),
            "hint" => match self.traps.last_mut() {
                Some((_, hint)) if hint.is_empty() => *hint = prose::inline(&field, version, problems),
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

pub fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic()) && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
