//! Loops over anything, comprehensions and generators.

use std::cell::RefCell;
use std::rc::Rc;

use stepfold_script::ast::{self, Expr, Stmt};

use super::scope::{Scope, ScopeKind};
use super::statements::Flow;
use super::{Interpreter, MAX_ITEMS};
use crate::array::index;
use crate::error::{Result, raise};
use crate::value::{Entries, Items, Key, Nested, Value};

/// An iterator's state. It reads `sources`, and has given `position` items.
#[derive(Default)]
pub struct Iteration {
    way: Way,
    sources: Items,
    position: u64,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Way {
    #[default]
    Finished,
    /// The sources are the items.
    Listed,
    /// By position, through a list that may yet grow, a range, an array or an instance with `__getitem__`.
    Indexed,
    /// Through an instance's `__next__`.
    Next,
    Zip,
    /// The sources are an iterator and the first number.
    Enumerate,
    /// The sources are a function and an iterator of its arguments.
    Map,
    Filter,
    /// The generator with this number.
    Generator(usize),
}

#[derive(Default)]
pub enum Generator<'a> {
    #[default]
    Finished,
    /// A comprehension, with an iterator for each `for` that has begun.
    Expression(&'a Expr, Rc<Scope>, Vec<Value>),
    /// A function with `yield`, and what is left of the blocks that it is in.
    Function(&'a str, Rc<Scope>, Vec<Pending<'a>>),
}

pub enum Pending<'a> {
    Block(&'a [Stmt]),
    For(&'a ast::StmtFor, Value),
    While(&'a ast::StmtWhile),
    Delegate(Value),
}

impl Iteration {
    pub fn of(way: Way, sources: impl Into<Vec<Value>>) -> Value {
        Value::Iterator(Rc::new(RefCell::new(Iteration { way, sources: Nested(sources.into()), position: 0 })))
    }
}

/// The item, or a dict's value, and the `for` clauses.
fn parts_of(comprehension: &Expr) -> (Option<&Expr>, &Expr, &[ast::Comprehension]) {
    match comprehension {
        Expr::ListComp(it) => (None, &it.elt, &it.generators),
        Expr::SetComp(it) => (None, &it.elt, &it.generators),
        Expr::Generator(it) => (None, &it.elt, &it.generators),
        Expr::DictComp(it) => (it.key.as_deref(), &it.value, &it.generators),
        other => (None, other, &[]),
    }
}

/// A set's members. Small integers come in the order that Python's table gives them, and Python promises none.
fn members(set: &Entries) -> Vec<Value> {
    let mut slots = 8;
    while set.len() * 5 >= (slots - 1) * 3 {
        slots *= 4;
    }
    let mut members: Vec<_> = set.iter().collect();
    members.sort_by_key(|(key, _)| if let Key::Int(number) = key { number.rem_euclid(slots as i128) } else { 0 });
    members.into_iter().map(|(_, entry)| entry.0.clone()).collect()
}

impl<'a> Interpreter<'a> {
    /// `iter(value)`.
    pub fn iterate(&mut self, value: &Value) -> Result<Value> {
        if value.as_array().is_some() {
            self.note(super::Use::Loop);
        }
        let items = match value {
            Value::Iterator(_) => return Ok(value.clone()),
            Value::Array(array) if array.rank() == 0 => {
                raise!(TypeError, "This is a single number with no axes, so there is nothing to go through.")
            }
            Value::List(_) | Value::Range(_) | Value::Array(_) => {
                return Ok(Iteration::of(Way::Indexed, [value.clone()]));
            }
            Value::Tuple(tuple) => tuple.items.to_vec(),
            Value::Str(text) => text.chars().map(|character| character.to_string().into()).collect(),
            Value::Dict(entries) => entries.borrow().values().map(|entry| entry.0.clone()).collect(),
            Value::Set(entries) => members(&entries.borrow()),
            Value::Instance(instance) => match self.call_special(value, "__iter__", [])? {
                Some(own @ Value::Instance(_)) => return Ok(Iteration::of(Way::Next, [own])),
                Some(other) => return self.iterate(&other),
                None if self.class_member(&instance.class, 0, value, "__getitem__")?.is_some() => {
                    return Ok(Iteration::of(Way::Indexed, [value.clone()]));
                }
                None => raise!(TypeError, "This is {}, which has no items to go through.", value.described()),
            },
            Value::Int(number) => {
                raise!(TypeError, "An int has no items to go through. To count, write range({number}).")
            }
            _ => raise!(TypeError, "This is {}, which has no items to go through.", value.described()),
        };
        self.make_room(items.len())?;
        Ok(Iteration::of(Way::Listed, items))
    }

    /// All that a loop over the value would give.
    pub fn items(&mut self, value: &Value) -> Result<Vec<Value>> {
        if let Some(items) = value.as_sequence() {
            return self.make_room(items.len()).map(|()| items);
        }
        if let Value::Range(range) = value {
            self.make_room(range.len().min(MAX_ITEMS as u64 + 1) as usize)?;
            return Ok((0..range.len()).map(|position| range.at(position).into()).collect());
        }
        let iterator = self.iterate(value)?;
        let mut items = Vec::new();
        while let Some(item) = self.next(&iterator)? {
            items.push(item);
            if items.len() > MAX_ITEMS {
                self.make_room(items.len())?;
            }
        }
        Ok(items)
    }

    pub fn next(&mut self, iterator: &Value) -> Result<Option<Value>> {
        let Value::Iterator(cell) = iterator else {
            return match self.call_special(iterator, "__next__", []) {
                Ok(None) => {
                    raise!(TypeError, "This is {}, not an iterator. Make one with iter(…).", iterator.described())
                }
                Err(error) if crate::builtins::exceptions::is(&error, "StopIteration") => Ok(None),
                outcome => outcome,
            };
        };
        let mut state = cell.take();
        let item = self.nested(|py| py.advance(&state))?;
        if item.is_some() {
            state.position += 1;
            cell.replace(state);
        }
        Ok(item)
    }

    fn advance(&mut self, state: &Iteration) -> Result<Option<Value>> {
        let sources = &state.sources;
        match state.way {
            Way::Finished => Ok(None),
            Way::Listed => Ok(sources.get(state.position as usize).cloned()),
            Way::Indexed => self.item_at(&sources[0], state.position),
            Way::Next => self.next(&sources[0]),
            Way::Zip => {
                let items =
                    sources.iter().map(|source| self.next(source).transpose()).collect::<Option<Result<Vec<_>>>>();
                Ok(items.transpose()?.filter(|items| !items.is_empty()).map(Value::tuple))
            }
            Way::Enumerate => {
                let number = Value::Int(i128::from(self.int(&sources[1])?) + i128::from(state.position));
                Ok(self.next(&sources[0])?.map(|item| Value::tuple([number, item])))
            }
            Way::Map => {
                let arguments = self.next(&sources[1])?.and_then(|it| it.as_sequence());
                arguments.map(|arguments| self.call(&sources[0], arguments)).transpose()
            }
            Way::Filter => self.next_kept(&sources[0], &sources[1]),
            Way::Generator(number) => self.resume(number),
        }
    }

    fn item_at(&mut self, source: &Value, position: u64) -> Result<Option<Value>> {
        match source {
            Value::List(items) => Ok(items.borrow().get(position as usize).cloned()),
            Value::Range(range) => Ok((position < range.len()).then(|| range.at(position).into())),
            Value::Array(array) if array.shape().first().is_none_or(|&size| position >= size as u64) => Ok(None),
            Value::Array(array) => index::row(self, array, position as usize).map(|row| Some(row.into())),
            _ => match self.get_item(source, &Value::Int(position.into())) {
                Err(error) if crate::builtins::exceptions::is(&error, "IndexError") => Ok(None),
                outcome => outcome.map(Some),
            },
        }
    }

    fn next_kept(&mut self, test: &Value, iterator: &Value) -> Result<Option<Value>> {
        while let Some(item) = self.next(iterator)? {
            let verdict = if test.is_none() { item.clone() } else { self.call(test, [item.clone()])? };
            if self.truth(&verdict)? {
                return Ok(Some(item));
            }
        }
        Ok(None)
    }

    fn start(&mut self, generator: Generator<'a>) -> Result<Value> {
        self.spend(100)?;
        self.note(super::Use::Loop);
        self.generators.push(generator);
        Ok(Iteration::of(Way::Generator(self.generators.len() - 1), []))
    }

    pub(super) fn new_generator(&mut self, name: &'a str, scope: Rc<Scope>, body: &'a [Stmt]) -> Result<Value> {
        self.start(Generator::Function(name, scope, vec![Pending::Block(body)]))
    }

    pub(super) fn comprehend(&mut self, comprehension: &'a Expr) -> Result<Value> {
        let first = self.evaluate_or_none(parts_of(comprehension).2.first().map(|clause| &clause.iter))?;
        let iterators = vec![self.iterate(&first)?];
        let scope = Scope::inside(&self.scope, ScopeKind::Comprehension);
        let generator = self.start(Generator::Expression(comprehension, scope, iterators))?;
        match comprehension {
            Expr::ListComp(_) => self.items(&generator).map(Value::list),
            Expr::SetComp(_) => self.items(&generator).and_then(|items| self.new_set(items)),
            Expr::DictComp(_) => self.new_dict(&generator),
            _ => Ok(generator),
        }
    }

    fn resume(&mut self, number: usize) -> Result<Option<Value>> {
        let mut generator = std::mem::take(&mut self.generators[number]);
        let outer = self.span;
        let item = match &mut generator {
            Generator::Finished => None,
            Generator::Expression(node, scope, iterators) => {
                self.within(scope.clone(), |py| py.next_comprehended(node, iterators))?
            }
            Generator::Function(name, scope, pending) => {
                self.in_call(name, scope.clone(), |py| py.next_yielded(pending))?
            }
        };
        self.span = outer;
        if item.is_some() {
            self.generators[number] = generator;
        }
        Ok(item)
    }

    fn next_comprehended(&mut self, comprehension: &'a Expr, iterators: &mut Vec<Value>) -> Result<Option<Value>> {
        let (key, value, clauses) = parts_of(comprehension);
        'items: while let Some(iterator) = iterators.last() {
            let Some(item) = self.next(iterator)? else {
                iterators.pop();
                continue;
            };
            let clause = &clauses[iterators.len() - 1];
            self.assign(&clause.target, item)?;
            for condition in &clause.ifs {
                if !self.evaluate_truth(condition)? {
                    continue 'items;
                }
            }
            if let Some(inner) = clauses.get(iterators.len()) {
                let iterable = self.evaluate(&inner.iter)?;
                iterators.push(self.iterate(&iterable)?);
                continue;
            }
            let Some(key) = key else { return self.evaluate(value).map(Some) };
            return Ok(Some(Value::tuple([self.evaluate(key)?, self.evaluate(value)?])));
        }
        Ok(None)
    }

    /// Runs a function's body up to its next `yield`.
    fn next_yielded(&mut self, pending: &mut Vec<Pending<'a>>) -> Result<Option<Value>> {
        while let Some(top) = pending.pop() {
            match top {
                Pending::Block([]) => {}
                Pending::Block([statement, rest @ ..]) => {
                    pending.push(Pending::Block(rest));
                    if let Some(item) = self.start_statement(statement, pending)? {
                        return Ok(Some(item));
                    }
                }
                Pending::For(it, iterator) => match self.turn(it, &iterator)? {
                    true => pending.extend([Pending::For(it, iterator), Pending::Block(&it.body)]),
                    false => pending.push(Pending::Block(&it.orelse)),
                },
                Pending::While(it) => match self.test(it.range, &it.test)? {
                    true => pending.extend([top, Pending::Block(&it.body)]),
                    false => pending.push(Pending::Block(&it.orelse)),
                },
                Pending::Delegate(iterator) => {
                    if let Some(item) = self.next(&iterator)? {
                        pending.push(Pending::Delegate(iterator));
                        return Ok(Some(item));
                    }
                }
            }
        }
        Ok(None)
    }

    /// Runs one statement of a generator, or only enters it if it has a block. It gives what it yields.
    fn start_statement(&mut self, statement: &'a Stmt, pending: &mut Vec<Pending<'a>>) -> Result<Option<Value>> {
        match statement {
            Stmt::Expr(it) if let Expr::Yield(inner) = &*it.value => {
                self.begin(it.range)?;
                return self.evaluate_or_none(inner.value.as_deref()).map(Some);
            }
            Stmt::Expr(it) if let Expr::YieldFrom(inner) = &*it.value => {
                self.begin(it.range)?;
                let iterable = self.evaluate(&inner.value)?;
                pending.push(Pending::Delegate(self.iterate(&iterable)?));
            }
            Stmt::If(it) => pending.push(Pending::Block(self.chosen_branch(it)?)),
            Stmt::For(it) => pending.push(Pending::For(it, self.start_loop(it)?)),
            Stmt::While(it) => pending.push(Pending::While(it)),
            _ => {
                let innermost = pending.iter().rposition(|it| matches!(it, Pending::For(..) | Pending::While(_)));
                match (self.execute(statement)?, innermost) {
                    (Flow::Return(_), _) => pending.clear(),
                    (Flow::Break, Some(at)) => pending.truncate(at),
                    (Flow::Continue, Some(at)) => pending.truncate(at + 1),
                    (flow, _) => flow.check_is_next()?,
                }
            }
        }
        Ok(None)
    }
}
