//! Statements.

use stepfold_base::diagnostic::counted;
use stepfold_script::ast::{self, ExceptHandler, Expr, IpyEscapeKind, Stmt};
use stepfold_script::{Ranged, TextRange};

use super::Interpreter;
use crate::builtins::exceptions;
use crate::error::{Error, Result, raise, refuse};
use crate::value::Value;

/// Where a run goes after a statement.
pub enum Flow {
    Next,
    Break,
    Continue,
    Return(Value),
}

impl Flow {
    pub fn check_is_next(&self) -> Result<()> {
        match self {
            Flow::Next => Ok(()),
            Flow::Break | Flow::Continue => refuse!("`break` and `continue` can only stand inside a loop."),
            Flow::Return(_) => refuse!("`return` can only stand inside a function. Write the value alone."),
        }
    }
}

/// A notebook's commands that change no value.
const IDLE_MAGICS: [&str; 8] = ["matplotlib", "load_ext", "reload_ext", "autoreload", "config", "pip", "conda", "env"];

impl<'a> Interpreter<'a> {
    pub(super) fn execute_block(&mut self, block: &'a [Stmt]) -> Result<Flow> {
        for statement in block {
            let flow = self.execute(statement)?;
            if !matches!(flow, Flow::Next) {
                return Ok(flow);
            }
        }
        Ok(Flow::Next)
    }

    pub(super) fn execute(&mut self, statement: &'a Stmt) -> Result<Flow> {
        let flow = self.nested(|py| match statement {
            Stmt::If(it) => py.chosen_branch(it).and_then(|block| py.execute_block(block)),
            Stmt::While(it) => py.execute_while(it),
            Stmt::For(it) => py.execute_for(it),
            Stmt::With(it) => py.execute_with(it, &it.items),
            Stmt::Try(it) => py.execute_try(it),
            Stmt::Return(it) => py.execute_return(it),
            Stmt::Break(_) => Ok(Flow::Break),
            Stmt::Continue(_) => Ok(Flow::Continue),
            _ => py.execute_simple(statement).map(|()| Flow::Next),
        });
        flow.map_err(|error| error.or_at(self.script.span(&heading(statement))))
    }

    pub(super) fn begin(&mut self, range: TextRange) -> Result<()> {
        self.span = self.script.span(&range);
        Ok(self.recording.begin_statement(self.span)?)
    }

    fn execute_return(&mut self, statement: &'a ast::StmtReturn) -> Result<Flow> {
        self.begin(statement.range)?;
        self.evaluate_or_none(statement.value.as_deref()).map(Flow::Return)
    }

    fn execute_simple(&mut self, statement: &'a Stmt) -> Result<()> {
        self.begin(heading(statement))?;
        match statement {
            Stmt::Expr(it) => self.evaluate(&it.value).map(drop),
            Stmt::Assign(it) => self.execute_assign(&it.targets, Some(&it.value)),
            Stmt::AnnAssign(it) => self.execute_assign(std::slice::from_ref(&it.target), it.value.as_deref()),
            Stmt::AugAssign(it) => self.execute_augmented(it),
            Stmt::FunctionDef(it) => self.define_function(it),
            Stmt::ClassDef(it) => self.define_class(it),
            Stmt::Import(it) => self.import(it),
            Stmt::ImportFrom(it) => self.import_from(it),
            Stmt::Assert(it) => self.execute_assert(it),
            Stmt::Raise(it) => self.execute_raise(it),
            Stmt::Delete(it) => it.targets.iter().try_for_each(|target| self.delete(target)),
            Stmt::IpyEscapeCommand(it) => skip_command(it),
            Stmt::Match(_) => Err(Error::refusal("stepfold does not read `match`. Use `if` and `elif`.")),
            _ => Ok(()),
        }?;
        if std::mem::take(&mut self.has_moved_array) { self.show_variables_again() } else { Ok(()) }
    }

    pub(super) fn test(&mut self, heading: TextRange, condition: &'a Expr) -> Result<bool> {
        self.begin(TextRange::new(heading.start(), condition.end()))?;
        self.evaluate_truth(condition)
    }

    pub(super) fn chosen_branch(&mut self, statement: &'a ast::StmtIf) -> Result<&'a [Stmt]> {
        if self.test(statement.range, &statement.test)? {
            return Ok(&statement.body);
        }
        for clause in &statement.elif_else_clauses {
            if clause.test.as_ref().map_or(Ok(true), |test| self.test(clause.range, test))? {
                return Ok(&clause.body);
            }
        }
        Ok(&[])
    }

    fn execute_while(&mut self, statement: &'a ast::StmtWhile) -> Result<Flow> {
        while self.test(statement.range, &statement.test)? {
            self.note(super::Use::Loop);
            match self.execute_block(&statement.body)? {
                Flow::Break => return Ok(Flow::Next),
                Flow::Next | Flow::Continue => {}
                flow => return Ok(flow),
            }
        }
        self.execute_block(&statement.orelse)
    }

    pub(super) fn start_loop(&mut self, statement: &'a ast::StmtFor) -> Result<Value> {
        self.begin(TextRange::new(statement.start(), statement.iter.end()))?;
        self.note(super::Use::Loop);
        let iterable = self.evaluate(&statement.iter)?;
        self.iterate(&iterable)
    }

    /// Assigns a loop's next item, if it has one.
    pub(super) fn turn(&mut self, statement: &'a ast::StmtFor, iterator: &Value) -> Result<bool> {
        self.begin(TextRange::new(statement.start(), statement.iter.end()))?;
        let Some(item) = self.next(iterator)? else { return Ok(false) };
        self.assign(&statement.target, item).map(|()| true)
    }

    fn execute_for(&mut self, statement: &'a ast::StmtFor) -> Result<Flow> {
        let iterator = self.start_loop(statement)?;
        while self.turn(statement, &iterator)? {
            match self.execute_block(&statement.body)? {
                Flow::Break => return Ok(Flow::Next),
                Flow::Next | Flow::Continue => {}
                flow => return Ok(flow),
            }
        }
        self.execute_block(&statement.orelse)
    }

    fn execute_with(&mut self, statement: &'a ast::StmtWith, items: &'a [ast::WithItem]) -> Result<Flow> {
        let [item, rest @ ..] = items else { return self.execute_block(&statement.body) };
        self.begin(TextRange::new(statement.start(), item.end()))?;
        let manager = self.evaluate(&item.context_expr)?;
        let Some(entered) = self.call_special(&manager, "__enter__", [])? else {
            raise!(TypeError, "`with` needs something like torch.no_grad(), and this is {}.", manager.described())
        };
        item.optional_vars.iter().try_for_each(|target| self.assign(target, entered.clone()))?;
        let outcome = self.nested(|py| py.execute_with(statement, rest));
        let details = match &outcome {
            Ok(_) => Default::default(),
            Err(error) if error.0.exception.is_none() => return outcome,
            Err(error) => {
                let exception = exceptions::instance_of(self, error);
                [self.type_of(&exception)?, exception, Value::None]
            }
        };
        let answer = self.call_special(&manager, "__exit__", details)?.unwrap_or_default();
        if outcome.is_err() && self.truth(&answer)? { Ok(Flow::Next) } else { outcome }
    }

    fn execute_try(&mut self, statement: &'a ast::StmtTry) -> Result<Flow> {
        let outcome = match self.execute_block(&statement.body) {
            Ok(Flow::Next) => self.execute_block(&statement.orelse),
            Err(error) if error.0.exception.is_some() => self.handle(&statement.handlers, error),
            outcome => outcome,
        };
        if outcome.as_ref().is_err_and(|error| error.0.exception.is_none()) {
            return outcome;
        }
        match self.execute_block(&statement.finalbody)? {
            Flow::Next => outcome,
            flow => Ok(flow),
        }
    }

    fn handle(&mut self, handlers: &'a [ExceptHandler], error: Error) -> Result<Flow> {
        let exception = exceptions::instance_of(self, &error);
        for ExceptHandler::ExceptHandler(handler) in handlers {
            let class = self.evaluate_or_none(handler.type_.as_deref())?;
            if class.is_none() || self.is_instance(&exception, &class)? {
                handler.name.iter().try_for_each(|name| self.set_variable(name, exception.clone()))?;
                self.handled.push(exception);
                let outcome = self.execute_block(&handler.body);
                self.handled.pop();
                return outcome;
            }
        }
        Err(error)
    }

    fn execute_raise(&mut self, statement: &'a ast::StmtRaise) -> Result<()> {
        let exception = match self.evaluate_or_none(statement.exc.as_deref())? {
            Value::None => self.handled.last().cloned().unwrap_or_default(),
            class @ Value::Class(_) => self.call(&class, [])?,
            value => value,
        };
        if !exception.as_instance().is_some_and(|it| it.class.derives_from(&exceptions::BASE_EXCEPTION)) {
            raise!(TypeError, "Only an exception can be raised, and this is {}.", exception.described());
        }
        let text = self.str(&exception)?;
        let colon = if text.is_empty() { "." } else { ": " };
        let mut error =
            Error::new("Exception", format!("The script raised {}{colon}{text:.500}", exception.type_name()));
        error.0.raised = Some(exception);
        Err(error)
    }

    fn execute_assert(&mut self, statement: &'a ast::StmtAssert) -> Result<()> {
        if self.evaluate_truth(&statement.test)? {
            return Ok(());
        }
        let Some(message) = &statement.msg else {
            raise!(AssertionError, "The assertion failed: {:.200} is false.", self.script.source(&*statement.test))
        };
        let message = self.evaluate(message)?;
        raise!(AssertionError, "The assertion failed: {:.500}", self.str(&message)?)
    }

    fn execute_assign(&mut self, targets: &'a [Expr], value: Option<&'a Expr>) -> Result<()> {
        let Some(value) = value else { return Ok(()) };
        let value = self.evaluate(value)?;
        targets.iter().try_for_each(|target| self.assign(target, value.clone()))
    }

    pub(super) fn assign(&mut self, target: &'a Expr, value: Value) -> Result<()> {
        let outcome = match target {
            Expr::Name(name) => self.set_variable(&name.id, value),
            Expr::Tuple(ast::ExprTuple { elts, .. }) | Expr::List(ast::ExprList { elts, .. }) => {
                self.unpack(elts, &value)
            }
            _ => {
                let statement = self.span;
                let (owner, index) = self.evaluate_target(target)?;
                self.span = self.script.span(target).to(statement);
                self.store(target, &owner, &index, value)
            }
        };
        outcome.map_err(|error| error.or_at(self.script.span(target)))
    }

    /// The owner of an attribute, or the owner of an item and its index.
    fn evaluate_target(&mut self, target: &'a Expr) -> Result<(Value, Value)> {
        match target {
            Expr::Attribute(it) => Ok((self.evaluate(&it.value)?, Value::None)),
            Expr::Subscript(it) => Ok((self.evaluate(&it.value)?, self.evaluate(&it.slice)?)),
            _ => refuse!("This cannot be assigned to."),
        }
    }

    fn store(&mut self, target: &'a Expr, owner: &Value, index: &Value, value: Value) -> Result<()> {
        let is_named = match target {
            Expr::Attribute(it) => self.set_attribute(owner, &it.attr, value.clone()).map(|()| true)?,
            _ => {
                self.set_item(owner, index, value.clone())?;
                target.as_subscript_expr().is_some_and(|it| it.slice.is_literal_expr())
            }
        };
        if is_named && owner.as_array().is_none() {
            self.show_variable(self.script.source(target), &value)?;
        }
        Ok(())
    }

    fn unpack(&mut self, targets: &'a [Expr], value: &Value) -> Result<()> {
        // `q, k, v = x` is no loop.
        let watch = self.watch.take_if(|_| value.as_array().is_some());
        let items = self.items(value);
        self.watch = watch.or(self.watch.take());
        let mut items = items?;
        let star = targets.iter().position(Expr::is_starred_expr);
        let needed = targets.len() - usize::from(star.is_some());
        if items.len() < needed || (star.is_none() && items.len() > needed) {
            let (names, values) = (counted(needed, "name"), counted(items.len(), "value"));
            raise!(
                ValueError,
                "The left side has {names}, but there {} {values} to unpack.",
                if items.len() == 1 { "is" } else { "are" }
            );
        }
        if let Some(star) = star {
            let rest = Value::list(items.drain(star..star + items.len() - needed));
            items.insert(star, rest);
        }
        let plain = |target: &'a Expr| target.as_starred_expr().map_or(target, |starred| &starred.value);
        targets.iter().zip(items).try_for_each(|(target, item)| self.assign(plain(target), item))
    }

    fn execute_augmented(&mut self, statement: &'a ast::StmtAugAssign) -> Result<()> {
        let target = &*statement.target;
        let (owner, index) = if target.is_name_expr() { Default::default() } else { self.evaluate_target(target)? };
        self.span = self.script.span(target);
        let old = match target {
            Expr::Attribute(it) => self.attribute(&owner, &it.attr)?,
            Expr::Subscript(_) => self.get_item(&owner, &index)?,
            _ => self.evaluate(target)?,
        };
        old.as_array().into_iter().for_each(|array| array.set_spelling(self.script.span(target)));
        let operand = self.evaluate(&statement.value)?;
        self.span = self.script.span(statement);
        let new = self.binary_in_place(statement.op.into(), &old, &operand)?;
        match (target, &owner, &new) {
            (Expr::Name(name), ..) => self.set_variable(&name.id, new),
            // The write through a view has reached its owner already.
            (Expr::Subscript(_), Value::Array(whole), Value::Array(part)) if whole.shares_storage(part) => Ok(()),
            _ => self.store(target, &owner, &index, new),
        }
    }

    fn delete(&mut self, target: &'a Expr) -> Result<()> {
        match target {
            Expr::Name(name) => self.delete_variable(&name.id),
            Expr::Tuple(tuple) => tuple.elts.iter().try_for_each(|item| self.delete(item)),
            Expr::Subscript(_) => {
                self.evaluate_target(target).and_then(|(owner, index)| self.delete_item(&owner, &index))
            }
            _ => refuse!("stepfold reads `del` only of a name, or of an item of a list or a dict."),
        }
    }
}

/// A statement without its block.
fn heading(statement: &Stmt) -> TextRange {
    let end = match statement {
        Stmt::FunctionDef(it) => return TextRange::new(it.name.start(), it.parameters.end()),
        Stmt::ClassDef(it) => return it.name.range,
        Stmt::If(it) => it.test.end(),
        Stmt::While(it) => it.test.end(),
        Stmt::For(it) => it.iter.end(),
        Stmt::Match(it) => it.subject.end(),
        Stmt::With(it) => it.items.last().map_or(it.end(), Ranged::end),
        _ => statement.end(),
    };
    TextRange::new(statement.start(), end)
}

fn skip_command(command: &ast::StmtIpyEscapeCommand) -> Result<()> {
    let word = command.value.split_whitespace().next().unwrap_or_default();
    match command.kind {
        IpyEscapeKind::Shell | IpyEscapeKind::Help | IpyEscapeKind::Help2 => Ok(()),
        IpyEscapeKind::Magic if IDLE_MAGICS.contains(&word) => Ok(()),
        IpyEscapeKind::Magic2 if matches!(word, "time" | "capture") => Ok(()),
        IpyEscapeKind::Magic | IpyEscapeKind::Magic2 => {
            refuse!("stepfold does not run the notebook's command %{word:.40}. Write the code without it.")
        }
        _ => refuse!("A statement cannot start with `{}`.", command.kind),
    }
}
