//! Expressions.

use std::cell::RefCell;
use std::rc::Rc;

use stepfold_script::ast::{self, BoolOp, CmpOp, ConversionFlag, Expr, InterpolatedStringElement};

use super::operators::plain_number;
use super::{Interpreter, Operator, Prefix};
use crate::error::{Result, raise, refuse};
use crate::value::{Entries, Value};
use stepfold_script::numbers;

impl<'a> Interpreter<'a> {
    pub(super) fn evaluate(&mut self, expression: &'a Expr) -> Result<Value> {
        let outer = self.span;
        let span = self.script.span(expression);
        self.span = span;
        let outcome = self.nested(|py| py.evaluate_here(expression));
        self.span = outer;
        if let Ok(Value::Array(array)) = &outcome {
            array.set_spelling(span);
        }
        outcome.map_err(|error| error.or_at(span))
    }

    /// Each arm is one call, which keeps this function's frame small. It is on the stack at every level.
    fn evaluate_here(&mut self, expression: &'a Expr) -> Result<Value> {
        match expression {
            Expr::Name(it) => self.evaluate_name(&it.id),
            Expr::Call(it) => self.evaluate_call(it),
            Expr::BinOp(it) => self.evaluate_binary(it),
            Expr::Attribute(it) => self.evaluate_attribute(it),
            Expr::Subscript(it) => self.evaluate_subscript(it),
            Expr::UnaryOp(it) => self.evaluate_unary(it),
            Expr::Compare(it) => self.evaluate_comparison(it),
            Expr::BoolOp(it) => self.evaluate_logic(it),
            Expr::If(it) => self.evaluate_choice(it),
            Expr::Tuple(it) => self.evaluate_all(&it.elts).map(Value::tuple),
            Expr::List(it) => self.evaluate_all(&it.elts).map(Value::list),
            Expr::Set(it) => self.evaluate_set(it),
            Expr::Dict(it) => self.evaluate_dict(it),
            Expr::Slice(it) => self.evaluate_slice(it),
            Expr::FString(it) => self.evaluate_f_string(it),
            Expr::Lambda(it) => self.define_lambda(it),
            Expr::Named(it) => self.evaluate_named(it),
            Expr::ListComp(_) | Expr::SetComp(_) | Expr::DictComp(_) | Expr::Generator(_) => {
                self.comprehend(expression)
            }
            _ => literal(expression),
        }
    }

    pub(super) fn evaluate_or_none(&mut self, expression: Option<&'a Expr>) -> Result<Value> {
        expression.map_or(Ok(Value::None), |expression| self.evaluate(expression))
    }

    pub(super) fn evaluate_truth(&mut self, expression: &'a Expr) -> Result<bool> {
        let value = self.evaluate(expression)?;
        self.truth(&value).map_err(|error| error.or_at(self.script.span(expression)))
    }

    /// The items of a list or of a call, with each `*rest` spread.
    pub(super) fn evaluate_all(&mut self, expressions: &'a [Expr]) -> Result<Vec<Value>> {
        let mut values = Vec::with_capacity(expressions.len());
        for expression in expressions {
            match expression {
                Expr::Starred(starred) => {
                    let value = self.evaluate(&starred.value)?;
                    values.extend(self.items(&value)?);
                    self.make_room(values.len())?;
                }
                _ => values.push(self.evaluate(expression)?),
            }
        }
        Ok(values)
    }

    fn evaluate_name(&mut self, name: &str) -> Result<Value> {
        self.variable(name)?.map_or_else(|| self.undefined(name), Ok)
    }

    fn evaluate_attribute(&mut self, expression: &'a ast::ExprAttribute) -> Result<Value> {
        let owner = self.evaluate(&expression.value)?;
        self.attribute(&owner, &expression.attr).map_err(|error| error.or_at(self.script.span(&expression.attr)))
    }

    fn evaluate_subscript(&mut self, expression: &'a ast::ExprSubscript) -> Result<Value> {
        let owner = self.evaluate(&expression.value)?;
        let index = self.evaluate(&expression.slice)?;
        self.get_item(&owner, &index)
    }

    fn evaluate_binary(&mut self, expression: &'a ast::ExprBinOp) -> Result<Value> {
        let left = self.evaluate(&expression.left)?;
        let right = self.evaluate(&expression.right)?;
        self.binary(expression.op.into(), &left, &right)
    }

    fn evaluate_unary(&mut self, expression: &'a ast::ExprUnaryOp) -> Result<Value> {
        let Some(prefix) = Prefix::of(expression.op) else {
            return self.evaluate_truth(&expression.operand).map(|truth| Value::Bool(!truth));
        };
        let operand = self.evaluate(&expression.operand)?;
        self.prefix(prefix, &operand)
    }

    fn evaluate_comparison(&mut self, expression: &'a ast::ExprCompare) -> Result<Value> {
        let mut left = self.evaluate(&expression.left)?;
        let mut answer = Value::Bool(true);
        for (&comparison, right) in expression.ops.iter().zip(&expression.comparators) {
            if !self.truth(&answer)? {
                break;
            }
            let right = self.evaluate(right)?;
            answer = self.compare(comparison, &left, &right)?;
            left = right;
        }
        Ok(answer)
    }

    fn compare(&mut self, comparison: CmpOp, left: &Value, right: &Value) -> Result<Value> {
        match (Operator::comparing(comparison), comparison) {
            (Some(operator), _) => self.binary(operator, left, right),
            (None, CmpOp::Is | CmpOp::IsNot) => Ok(Value::Bool(left.is(right) == (comparison == CmpOp::Is))),
            (None, _) => Ok(Value::Bool(self.contains(right, left)? == (comparison == CmpOp::In))),
        }
    }

    fn evaluate_logic(&mut self, expression: &'a ast::ExprBoolOp) -> Result<Value> {
        let mut value = Value::None;
        for (at, operand) in expression.values.iter().enumerate() {
            if at > 0 && self.truth(&value)? == (expression.op == BoolOp::Or) {
                break;
            }
            value = self.evaluate(operand)?;
        }
        Ok(value)
    }

    fn evaluate_choice(&mut self, expression: &'a ast::ExprIf) -> Result<Value> {
        let chosen = if self.evaluate_truth(&expression.test)? { &expression.body } else { &expression.orelse };
        self.evaluate(chosen)
    }

    fn evaluate_named(&mut self, expression: &'a ast::ExprNamed) -> Result<Value> {
        let value = self.evaluate(&expression.value)?;
        self.assign(&expression.target, value.clone()).map(|()| value)
    }

    fn evaluate_set(&mut self, expression: &'a ast::ExprSet) -> Result<Value> {
        let items = self.evaluate_all(&expression.elts)?;
        self.new_set(items)
    }

    fn evaluate_dict(&mut self, expression: &'a ast::ExprDict) -> Result<Value> {
        let entries = Rc::new(RefCell::new(Entries::default()));
        for item in &expression.items {
            let key = item.key.as_ref().map(|key| self.evaluate(key)).transpose()?;
            let value = self.evaluate(&item.value)?;
            match key {
                Some(key) => self.insert(&entries, key, value)?,
                None => self.update(&entries, &value)?,
            }
        }
        Ok(Value::Dict(entries))
    }

    fn evaluate_slice(&mut self, slice: &'a ast::ExprSlice) -> Result<Value> {
        let start = self.evaluate_or_none(slice.lower.as_deref())?;
        let stop = self.evaluate_or_none(slice.upper.as_deref())?;
        let step = self.evaluate_or_none(slice.step.as_deref())?;
        self.new_slice([&start, &stop, &step])
    }

    fn evaluate_f_string(&mut self, expression: &'a ast::ExprFString) -> Result<Value> {
        let mut text = String::new();
        for part in &expression.value {
            match part {
                ast::FStringPart::Literal(literal) => text.push_str(&literal.value),
                ast::FStringPart::FString(part) => text.push_str(&self.interpolate(&part.elements)?),
            }
        }
        Ok(text.into())
    }

    fn interpolate(&mut self, elements: &'a [InterpolatedStringElement]) -> Result<String> {
        let mut text = String::new();
        for element in elements {
            let field = match element {
                InterpolatedStringElement::Interpolation(field) => field,
                InterpolatedStringElement::Literal(literal) => {
                    text.push_str(&literal.value);
                    continue;
                }
            };
            let value = self.evaluate(&field.expression)?;
            let spec = field.format_spec.as_ref().map(|spec| self.interpolate(&spec.elements)).transpose()?;
            text.extend(field.debug_text.as_ref().map(|it| it.as_str()));
            let value = match field.conversion {
                ConversionFlag::None if field.debug_text.is_none() || spec.is_some() => value,
                ConversionFlag::Str => self.str(&value)?.into(),
                _ => self.repr(&value)?.into(),
            };
            text.push_str(&self.format(&value, &spec.unwrap_or_default())?);
            self.make_room_for_text(text.len())?;
        }
        Ok(text)
    }

    pub fn new_slice(&mut self, parts: [&Value; 3]) -> Result<Value> {
        let [start, stop, step] = parts.map(|part| match *part {
            Value::None => Ok(None),
            Value::Int(number) => Ok(Some(number.clamp(-(1 << 62), 1 << 62) as i64)),
            _ => self.int(part).map(|number| Some(number.clamp(-(1 << 62), 1 << 62))),
        });
        let slice = crate::value::Slice { start: start?, stop: stop?, step: step? };
        if slice.step == Some(0) {
            raise!(ValueError, "The step of a slice cannot be 0.");
        }
        Ok(Value::Slice(Rc::new(slice)))
    }
}

fn literal(expression: &Expr) -> Result<Value> {
    let unread = match expression {
        Expr::NumberLiteral(it) => return plain_number(numbers::literal(&it.value)),
        Expr::StringLiteral(it) => return Ok(it.value.to_str().into()),
        Expr::BooleanLiteral(it) => return Ok(Value::Bool(it.value)),
        Expr::NoneLiteral(_) => return Ok(Value::None),
        Expr::EllipsisLiteral(_) => return Ok(Value::Ellipsis),
        Expr::Yield(_) | Expr::YieldFrom(_) => {
            "`yield` here. It must be a statement of its own, outside `with` and `try`"
        }
        Expr::Await(_) => "`await`",
        Expr::BytesLiteral(_) => "bytes",
        Expr::TString(_) => "template strings",
        Expr::Starred(_) => "a `*` here",
        _ => "a notebook's commands",
    };
    refuse!("stepfold does not read {unread}.")
}
