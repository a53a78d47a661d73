//! From text to computations and their instructions.

use super::syntax::{Computation, Cursor, Fields, Instruction, Module, Parsed};
use stepfold_base::diagnostic::Diagnostic;
use stepfold_base::limits::MAX_NODES;
use stepfold_base::scanner::{Scanner, Token};

const TABLES: [&str; 4] = ["FileNames", "FunctionNames", "FileLocations", "StackFrames"];
/// Each faulty line may be searched to the end of the text for a closing bracket.
const MOST_PROBLEMS: usize = 20;

/// Whether the text starts as a module does, or as one of its computations.
pub fn is_hlo(text: &str) -> bool {
    let mut cursor = Cursor(Scanner::new(text));
    if cursor.eat_word("HloModule") {
        return cursor.name().is_ok();
    }
    cursor.heading().and_then(|_| cursor.definition()).is_ok() && (cursor.sees_array() || cursor.sees("("))
}

pub fn parse(text: &str) -> Result<Module<'_>, Vec<Diagnostic>> {
    let mut parser = Parser { cursor: Cursor(Scanner::new(text)), problems: Vec::new(), instructions: 0 };
    match parser.module() {
        Ok(module) if parser.problems.is_empty() => return Ok(module),
        Ok(_) => {}
        Err(problem) => parser.problems.push(problem),
    }
    Err(parser.problems)
}

struct Parser<'t> {
    cursor: Cursor<'t>,
    problems: Vec<Diagnostic>,
    instructions: usize,
}

impl<'t> Parser<'t> {
    fn module(&mut self) -> Parsed<Module<'t>> {
        let mut module = Module::default();
        if self.cursor.eat_word("HloModule") {
            self.cursor.name()?;
            self.cursor.attributes()?;
        }
        while !self.cursor.is_done() {
            let Some(table) = TABLES.into_iter().find(|table| self.cursor.eat_word(table)) else {
                module.computations.push(self.computation()?);
                continue;
            };
            while self.cursor.peek().is_some_and(|c| c.is_ascii_digit()) {
                module.tables.insert((table, self.cursor.word().text), self.cursor.value()?);
            }
        }
        Ok(module)
    }

    fn computation(&mut self) -> Parsed<Computation<'t>> {
        let (is_entry, name) = self.cursor.heading()?;
        let mut instructions = Vec::new();
        while !self.cursor.eat_char('}') {
            self.instructions += 1;
            if self.cursor.is_done() {
                return Err(name.error(format!("The text ends within {:.60}. Paste the whole module.", name.text)));
            } else if self.instructions > MAX_NODES {
                return Err(too_many_ops());
            }
            let start = self.cursor;
            match self.cursor.instruction() {
                Ok(instruction) => instructions.push(instruction),
                Err(problem) if self.problems.len() == MOST_PROBLEMS => return Err(problem),
                Err(problem) => {
                    self.problems.push(problem);
                    self.cursor = start;
                    self.cursor.line();
                }
            }
        }
        self.cursor.attributes()?;
        Ok(Computation { name, is_entry, instructions })
    }
}

pub fn too_many_ops() -> Diagnostic {
    Diagnostic::new(format!("The program has more than {MAX_NODES} ops, which is the limit."))
}

impl<'t> Cursor<'t> {
    /// Up to a computation's `{`. Its signature says nothing that its instructions do not.
    fn heading(&mut self) -> Parsed<(bool, Token<'t>)> {
        let is_entry = self.eat_word("ENTRY");
        let name = self.name()?;
        if self.sees("(") {
            self.bracketed()?;
            self.expect("->")?;
            self.shape()?;
        }
        self.expect("{").map(|()| (is_entry, name))
    }

    /// Up to an instruction's `=`.
    fn definition(&mut self) -> Parsed<(bool, Token<'t>)> {
        let is_root = self.eat_word("ROOT");
        let name = self.name()?;
        self.expect("=").map(|()| (is_root, name))
    }

    fn instruction(&mut self) -> Parsed<Instruction<'t>> {
        let start = self.start();
        let (is_root, name) = self.definition()?;
        let shape = self.shape()?;
        let opcode = self.word();
        if opcode.text.is_empty() || !self.sees("(") {
            return Err(self.expected("an op with its operands, such as add(x, y),"));
        }
        let (operands, literal) = match opcode.text {
            "constant" | "parameter" => (Vec::new(), self.bracketed()?),
            _ => (self.list(["(", ")"], Cursor::operand)?, Cursor::default()),
        };
        let span = self.since(start);
        Ok(Instruction { name, is_root, shape, opcode, operands, literal, attrs: self.attributes()?, span })
    }

    /// Its shape may stand before it.
    fn operand(&mut self) -> Parsed<Token<'t>> {
        if self.sees("(") || self.sees_array() {
            self.shape()?;
        }
        self.name()
    }

    fn attributes(&mut self) -> Parsed<Fields<'t>> {
        /// No instruction has nearly so many, and each is sought among all.
        const MOST: usize = 64;
        let mut fields = Vec::new();
        while fields.len() < MOST && self.eat_char(',') {
            fields.push(self.field()?);
        }
        Ok(Fields(fields))
    }
}
