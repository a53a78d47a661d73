//! A script's straight-line tensor code, as an expression over inputs.

use stepfold_base::diagnostic::Diagnostic;
use stepfold_script::ast::visitor::{Visitor, walk_expr};
use stepfold_script::ast::{Expr, Stmt};
use stepfold_tensor::Tensor;

use super::Interpreter;
use super::names::{Locals, Names};
use crate::Library;
use crate::error::{Result, refuse};
use crate::value::Value;

/// Assignments, and then the results. It has the script's words, which a reader of expressions may yet refuse.
#[derive(Default)]
pub struct StraightLine {
    pub text: String,
    /// For each line of the text, where the script's statement starts.
    pub origins: Vec<usize>,
    /// The script's inputs, and the tensors that it makes from no other.
    pub inputs: Vec<(String, Tensor)>,
    /// What the script itself got for the results.
    pub results: Vec<Tensor>,
}

/// Finds whether an expression reads a tensor's cells, and not only its shape.
struct Dependencies<'i, 'a> {
    py: &'i Interpreter<'a>,
    derived: &'i Names<'a>,
    is_dependent: bool,
}

impl Visitor<'_> for Dependencies<'_, '_> {
    fn visit_expr(&mut self, expression: &Expr) {
        match expression {
            Expr::Name(name) => {
                let value = self.py.variable(&name.id).ok().flatten().unwrap_or_default();
                self.is_dependent |= value.as_array().is_some()
                    || value.as_sequence().is_some_and(|items| items.iter().any(|item| item.as_array().is_some()))
                    || self.derived.contains(name.id.as_str());
            }
            Expr::Attribute(it)
                if matches!(it.attr.as_str(), "shape" | "size" | "ndim" | "dtype") && it.value.is_name_expr() => {}
            Expr::Call(it) if it.func.as_name_expr().is_some_and(|name| name.id == "len") => {}
            _ => walk_expr(self, expression),
        }
    }
}

/// Whether an op of this name gives random numbers, which a program takes as an input.
fn is_draw(name: &str) -> bool {
    name.starts_with("rand") || matches!(name, "normal" | "uniform" | "standard_normal" | "integers")
}

/// The code so far, and the last results that the script showed or named.
#[derive(Default)]
struct Draft<'a> {
    /// The names of what was worked out from tensors and is none, such as `x.item()`.
    derived: Names<'a>,
    code: StraightLine,
    results: Vec<(String, Tensor)>,
    results_at: usize,
    are_results_shown: bool,
}

impl Draft<'_> {
    fn push(&mut self, origin: usize, line: &str) {
        for line in line.lines() {
            self.code.text.push_str(line);
            self.code.text.push('\n');
            self.code.origins.push(origin);
        }
    }
}

impl<'a> Interpreter<'a> {
    pub fn straight_line(mut self) -> Result<StraightLine, Diagnostic> {
        let script = self.script;
        let mut draft = Draft::default();
        draft.push(0, if self.library == Library::NumPy { "import numpy as np" } else { "import torch" });
        for (number, statement) in script.body.iter().enumerate() {
            self.inputs.statement = number;
            self.translate(statement, &mut draft)
                .map_err(|error| error.or_at(script.span(statement)).0.fault.diagnostic)?;
        }
        script.fault.clone().map_or(Ok(()), Err)?;
        if draft.results.is_empty() {
            return Err(Diagnostic::new("The script works out no tensor from others, so there is nothing to rewrite."));
        }
        let (names, results): (Vec<String>, _) = std::mem::take(&mut draft.results).into_iter().unzip();
        draft.push(draft.results_at, &names.join(", "));
        draft.code.inputs.extend(self.recording.inputs.iter().map(|input| (input.name.clone(), input.value.clone())));
        Ok(StraightLine { results, ..draft.code })
    }

    fn translate(&mut self, statement: &'a Stmt, draft: &mut Draft<'a>) -> Result<()> {
        let (targets, value) = match statement {
            Stmt::Assign(it) => (&it.targets[..], &*it.value),
            Stmt::AnnAssign(it) if let Some(value) = &it.value => (std::slice::from_ref(&*it.target), &**value),
            Stmt::AugAssign(it) => (std::slice::from_ref(&*it.target), &*it.value),
            Stmt::Expr(it) => return self.translate_expression(&it.value, draft),
            Stmt::Import(_)
            | Stmt::ImportFrom(_)
            | Stmt::FunctionDef(_)
            | Stmt::ClassDef(_)
            | Stmt::Assert(_)
            | Stmt::IpyEscapeCommand(_) => {
                return self.execute(statement).map(drop);
            }
            _ => refuse!("Rewrite takes only assignments and expressions, one after another, with no loop or branch."),
        };
        if targets.iter().any(|target| target.is_subscript_expr() || target.is_attribute_expr()) {
            refuse!("Rewrite has no writes in place. Make a new tensor, as with where(mask, a, b).");
        }
        let inputs_before = self.recording.inputs.len();
        let ops_before = self.recording.ops().len();
        let was_dependent = self.depends_on_tensors(value, draft)
            || (statement.is_aug_assign_stmt() && self.depends_on_tensors(&targets[0], draft));
        self.execute(statement)?;
        let is_dependent =
            was_dependent || (self.recording.inputs.len() > inputs_before && self.depends_on_tensors(value, draft));
        let origin = self.script.span(statement).start;
        if !is_dependent {
            return self.freeze(statement, origin, draft);
        }
        let mut source = self.script.code(value).to_owned();
        for op in self.recording.ops()[ops_before..].iter().filter(|op| op.is_given && is_draw(&op.name)) {
            let name = self.unused_name("draw", draft);
            source = source.replacen(&self.script.text[op.span.range()], &name, 1);
            draft.code.inputs.extend(op.results.first().map(|draw| (name, self.recording.cells(&draw.snapshot))));
        }
        let source = if source.contains('\n') || value.is_tuple_expr() { format!("({source})") } else { source };
        for target in targets {
            let names: Vec<&Expr> = target.as_tuple_expr().map_or(vec![target], |tuple| tuple.elts.iter().collect());
            let mut line = Vec::new();
            for (at, name) in names.iter().enumerate() {
                let Expr::Name(name) = name else { refuse!("Rewrite takes assignments to plain names.") };
                let name = name.id.as_str();
                line.push(match statement {
                    Stmt::AugAssign(it) => {
                        format!("{name} = {name} {} ({source})", super::Operator::from(it.op).sign())
                    }
                    _ if target.is_tuple_expr() => format!("{name} = ({source})[{at}]"),
                    _ => format!("{name} = {source}"),
                });
                match self.variable(name)?.unwrap_or_default() {
                    Value::Array(array) => self.note_results(vec![(name.to_owned(), array)], origin, false, draft)?,
                    _ => _ = draft.derived.insert(name),
                }
            }
            draft.push(origin, &line.join("; "));
        }
        Ok(())
    }

    /// `stem`, with a number that makes it a new name.
    fn unused_name(&self, stem: &str, draft: &Draft) -> String {
        let names = (draft.code.inputs.len()..).map(|number| format!("{stem}_{number}"));
        names
            .into_iter()
            .find(|name| !self.script.text.contains(name) && draft.code.inputs.iter().all(|input| input.0 != *name))
            .unwrap_or_default()
    }

    fn depends_on_tensors(&self, expression: &Expr, draft: &Draft<'a>) -> bool {
        let mut dependencies = Dependencies { py: self, derived: &draft.derived, is_dependent: false };
        dependencies.visit_expr(expression);
        dependencies.is_dependent
    }

    /// Makes inputs of the tensors that a statement made from no other, and writes out its numbers and shapes.
    fn freeze(&mut self, statement: &'a Stmt, origin: usize, draft: &mut Draft<'a>) -> Result<()> {
        let mut names: Vec<&str> = Locals::of(std::slice::from_ref(statement)).assigned.into_iter().collect();
        names.sort_unstable();
        for name in names {
            let value = self.variable(name)?.unwrap_or_default();
            let is_plain = |value: &Value| value.as_number().is_some();
            draft.derived.remove(name);
            if let Value::Array(array) = &value {
                let is_taken = draft.code.inputs.iter().any(|input| input.0 == name)
                    || stepfold_trace::mentions(&draft.code.text, name);
                let own = is_taken.then(|| self.unused_name(name, draft));
                own.iter().for_each(|own| draft.push(origin, &format!("{name} = {own}")));
                draft.code.inputs.push((own.unwrap_or(name.to_owned()), self.cells(array)?));
            } else if let Some(items) = value.as_sequence().filter(|items| items.iter().all(is_plain)) {
                let plain = if matches!(value, Value::List(_)) { Value::list(items) } else { Value::tuple(items) };
                draft.push(origin, &format!("{name} = {}", self.repr(&plain)?));
            } else if is_plain(&value) {
                draft.push(origin, &format!("{name} = {}", self.repr(&value)?));
            }
        }
        Ok(())
    }

    /// What is printed or stands alone is a result. A statement that is there for its effect must touch no tensor.
    fn translate_expression(&mut self, expression: &'a Expr, draft: &mut Draft<'a>) -> Result<()> {
        let shown = match expression {
            Expr::Call(call) if call.func.as_name_expr().is_some_and(|name| name.id == "print") => {
                &call.arguments.args[..]
            }
            Expr::Tuple(tuple) => &tuple.elts,
            _ => std::slice::from_ref(expression),
        };
        let mut results = Vec::new();
        for part in shown.iter().filter(|part| !part.is_starred_expr()) {
            let method = part.as_call_expr().and_then(|call| call.func.as_attribute_expr()).map_or("", |it| &it.attr);
            let value = self.evaluate(part)?;
            if self.depends_on_tensors(part, draft)
                && (method.ends_with('_') || (value.is_none() && !method.is_empty()))
            {
                refuse!("Rewrite has no {method}(), which changes a tensor in place or runs the backward pass.");
            }
            if let Value::Array(array) = value {
                let source = self.script.code(part);
                results.push((if source.contains('\n') { format!("({source})") } else { source.to_owned() }, array));
            }
        }
        self.note_results(results, self.script.span(expression).start, true, draft)
    }

    /// The results are all that the script shows after its last assignment, or else what that assigns.
    fn note_results(
        &mut self,
        results: Vec<(String, crate::array::Array)>,
        origin: usize,
        are_shown: bool,
        draft: &mut Draft<'a>,
    ) -> Result<()> {
        if results.is_empty() {
            return Ok(());
        }
        if !(are_shown && draft.are_results_shown) {
            draft.results.clear();
        }
        draft.results_at = origin;
        draft.are_results_shown = are_shown;
        for (source, array) in results {
            draft.results.push((source, self.cells(&array)?));
        }
        Ok(())
    }
}
