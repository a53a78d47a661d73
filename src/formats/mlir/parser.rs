//! Operations in generic form, regions, functions and modules. A faulty operation is skipped and the next is read.

use super::cursor::{Cursor, Parsed};
use super::resources;
use super::spelling::canonical_name;
use super::syntax::{Operation, Param, Region, ValueName};
use stepfold_base::diagnostic::Diagnostic;
use stepfold_base::limits::MAX_NODES;
use stepfold_ops::Attr;

/// More faults than this are of no use to anyone.
const MOST_PROBLEMS: usize = 100;

/// The operations and the faults among them, or a refusal of a program that is too long.
pub fn parse(text: &str) -> Parsed<(Vec<Operation<'_>>, Vec<Diagnostic>)> {
    let mut cursor = Cursor::new(text);
    let mut operations = Vec::new();
    while cursor.peek().is_some() && cursor.problems.len() < MOST_PROBLEMS {
        let start = cursor.start();
        if cursor.sees(resources::OPEN) {
            cursor.skip_resources();
        } else if !cursor.rest().starts_with(['#', '!']) {
            operations.push(cursor.operation());
        } else if let Err(problem) = cursor.define_alias() {
            cursor.problems.push(problem);
            cursor.skip_operation(start);
        }
    }
    if cursor.operation_count > MAX_NODES {
        return Err(Diagnostic::new(format!("The program has more than {MAX_NODES} ops, which is the limit.")));
    }
    cursor.keep_going()?;
    Ok((operations, cursor.problems))
}

impl<'t> Cursor<'t> {
    fn operation(&mut self) -> Operation<'t> {
        let (start, mut operation) = (self.start(), Operation::default());
        self.operation_count += 1;
        if self.operation_count > MAX_NODES || self.keep_going().is_err() {
            self.at = self.text.len();
        } else if let Err(problem) = self.results(&mut operation).and_then(|()| self.named_operation(&mut operation)) {
            // Whatever ran into the end of the text has been reported by the innermost operation.
            if self.at < self.text.len() || self.problems.is_empty() {
                self.problems.push(problem);
            }
            self.skip_operation(start);
            operation.name.clear();
        }
        operation.span = self.since(start);
        operation
    }

    fn results(&mut self, operation: &mut Operation<'t>) -> Parsed<()> {
        while self.sees("%") {
            let mut result = self.value_name()?;
            result.number = if self.eat(":") { self.count()? } else { 1 };
            operation.results.push(result);
            if !self.eat(",") {
                return self.expect("=");
            }
        }
        Ok(())
    }

    /// Whether the op in hand is over: the next token is on a later line, and starts something else.
    pub(crate) fn is_at_operation_end(&self) -> bool {
        if !self.is_at_line_end() {
            return false;
        }
        let mut ahead = Cursor::new(self.rest());
        match self.peek() {
            Some('%') => ahead.results(&mut Operation::default()).is_ok() && ahead.text[..ahead.at].ends_with('='),
            Some('"') => ahead.raw_string().is_err() || ahead.sees("("),
            Some('{') => self.sees(resources::OPEN),
            Some('(' | '[' | '<' | '@' | ',' | ':') => false,
            // A keyword, or a case of an enumeration.
            _ => ahead.word().is_none_or(|word| !ahead.sees("=") && word.contains(|c: char| c.is_ascii_lowercase())),
        }
    }

    fn count(&mut self) -> Parsed<usize> {
        let count = self.digits().and_then(|digits| digits.parse().ok()).filter(|&count| count <= MAX_NODES);
        count.ok_or_else(|| self.expected("the number of a result"))
    }

    pub fn value_name(&mut self) -> Parsed<ValueName<'t>> {
        let start = self.start();
        let name = if self.sees("%") { self.sigil_name() } else { None };
        let name = name.ok_or_else(|| self.expected("a value, such as %x"))?;
        let is_numbered = self.text[self.at..].starts_with('#')
            || self.rest().strip_prefix('#').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
        let number = if is_numbered && self.eat("#") { self.count()? } else { 0 };
        Ok(ValueName { name, number, span: self.since(start) })
    }

    /// All of an operation from its name on.
    pub(crate) fn named_operation(&mut self, operation: &mut Operation<'t>) -> Parsed<()> {
        let (start, is_generic) = (self.start(), self.sees("\""));
        let name = if is_generic { Some(self.raw_string()?) } else { self.word() };
        let name = name.filter(|name| !name.is_empty());
        operation.name =
            canonical_name(name.ok_or_else(|| self.expected("an op, such as stablehlo.add or \"tf.AddV2\""))?);
        operation.name_span = self.since(start);
        match &*operation.name {
            _ if is_generic => self.generic(operation),
            "builtin.module" => self.module(operation),
            "func.func" => self.function(operation),
            _ => self.pretty(operation),
        }?;
        self.skip_location()
    }

    fn generic(&mut self, operation: &mut Operation<'t>) -> Parsed<()> {
        self.expect("(")?;
        operation.operands = self.list(")", Self::value_name)?;
        if self.sees_both("<", '{') {
            self.attr_dict(operation)?;
        }
        if self.eat("(") {
            operation.regions = self.list(")", |cursor| cursor.region(Vec::new()))?;
        }
        self.generic_ending(operation)
    }

    /// `{attributes} : (operands) -> results`.
    pub(crate) fn generic_ending(&mut self, operation: &mut Operation<'t>) -> Parsed<()> {
        self.attr_dict(operation)?;
        if !self.eat(":") {
            return Err(self.expected("`:` and the op's type, such as `(tensor<3xf32>) -> tensor<3xf32>`"));
        }
        (operation.operand_types, operation.result_types) = self.function_type()?;
        Ok(())
    }

    fn module(&mut self, operation: &mut Operation<'t>) -> Parsed<()> {
        if self.sees("@") {
            self.symbol()?;
        }
        if self.eat_word("attributes") {
            self.attr_dict(operation)?;
        }
        self.region(Vec::new()).map(|region| operation.regions.push(region))
    }

    /// Leaves the signature in the operation's operand and result types.
    fn function(&mut self, operation: &mut Operation<'t>) -> Parsed<()> {
        if let Some("public" | "private" | "nested") = self.peek_word() {
            operation.attrs.set("sym_visibility", self.attr()?);
        }
        let start = self.start();
        operation.attrs.set("sym_name", Attr::Str(self.symbol()?.into()));
        operation.name_span = self.since(start);
        let mut params = Vec::new();
        if self.sees("(") && self.has_only_types() {
            operation.operand_types = self.type_group()?;
        } else {
            params = self.params()?;
            operation.operand_types = params.iter().map(|param| param.ty.clone()).collect();
        }
        if self.eat("->") {
            operation.result_types = self.type_group()?;
        }
        if self.eat_word("attributes") {
            self.attr_dict(operation)?;
        }
        if self.sees("{") || !matches!(operation.attrs.text("sym_visibility"), "private" | "nested") {
            operation.regions.push(self.region(params)?);
        }
        Ok(())
    }

    /// Whether the parentheses that come next start with a type, as those of a function without a body do.
    fn has_only_types(&self) -> bool {
        let mut ahead = Cursor::new(&self.rest()[1..]);
        ahead.rest().starts_with(['t', '!']) || ahead.ty().is_ok()
    }

    /// `(%x: type, …)`.
    pub fn params(&mut self) -> Parsed<Vec<Param<'t>>> {
        self.expect("(")?;
        self.list(")", |cursor| {
            let value = cursor.value_name()?;
            cursor.expect(":")?;
            let ty = cursor.ty()?;
            let attrs = if cursor.eat("{") { Some(cursor.fields("}")?) } else { None };
            let label = attrs.and_then(|attrs| Some(attrs.get("tf._user_specified_name")?.as_str()?.to_owned()));
            cursor.skip_location().map(|()| Param { value, ty, label })
        })
    }

    /// `{ operations }`. The parameters are `params`, or those after a label.
    pub fn region(&mut self, mut params: Vec<Param<'t>>) -> Parsed<Region<'t>> {
        let start = self.start();
        self.expect("{")?;
        if self.sees("^") && self.sigil_name().is_some() {
            if self.sees("(") {
                params = self.params()?;
            }
            self.expect(":")?;
        }
        let mut operations = Vec::new();
        self.nested(|cursor| {
            while cursor.peek().is_some_and(|next| next != '}') && cursor.problems.len() < MOST_PROBLEMS {
                if cursor.sees("^") {
                    let message = "stepfold reads regions of one block. Use a while or an if op for control flow.";
                    return Err(Diagnostic::at(cursor.start()..cursor.start() + 1, message));
                }
                operations.push(cursor.operation());
            }
            Ok(())
        })?;
        let end = self.start();
        if !self.eat("}") && self.problems.len() < MOST_PROBLEMS {
            self.problems.push(Diagnostic::at(start..start + 1, "This `{` is never closed. Add a `}` at the end."));
        }
        Ok(Region { params, operations, end: self.since(end) })
    }
}
