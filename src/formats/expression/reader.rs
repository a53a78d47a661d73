//! Walks an expression's syntax tree, and builds nodes as it goes.

use std::collections::HashSet;

use stepfold_base::diagnostic::Diagnostic;
use stepfold_ir::Graph;
use stepfold_script::ast::visitor::{Visitor, walk_expr};
use stepfold_script::ast::{self, Expr, Stmt};
use stepfold_script::{Operator, Prefix, Script, numbers};
use stepfold_tensor::{Scalar, TensorType};

use super::arguments::Argument;
use super::builder::{Aim, Builder, Built};
use super::calls::Callee;
use super::indexing::Index;
use super::spelling::{self, Module, Spelling, module_path};
use super::term::Term;

const ONLY_EXPRESSIONS: &str =
    "Here a program has only expressions, and assignments to names. Trace runs whole scripts";

/// `variables` are the first arguments, and `types` those of all the arguments as far as they are known.
pub fn read(text: &str, variables: &[String], types: &[Option<TensorType>], aim: Aim) -> Built<Graph> {
    let script = Script::parse(text);
    script.fault.clone().map_or(Ok(()), Err)?;
    let mut builder = Builder::new(types, Spelling::of(&script)?, aim);
    variables.iter().for_each(|name| _ = builder.variable(name));
    Reader { script: &script, builder }.program()
}

pub fn free_variables(text: &str) -> Vec<String> {
    let script = Script::parse(text);
    let mut finder = FreeVariables::default();
    for statement in script.body.iter().chain(&script.recovered) {
        match statement {
            Stmt::Expr(it) => finder.visit_expr(&it.value),
            Stmt::Assign(it) => {
                finder.visit_expr(&it.value);
                finder.seen.extend(it.targets.iter().filter_map(|target| Some(target.as_name_expr()?.id.as_str())));
            }
            _ => {}
        }
    }
    finder.free
}

#[derive(Default)]
struct FreeVariables<'a> {
    free: Vec<String>,
    seen: HashSet<&'a str>,
}

impl<'a> Visitor<'a> for FreeVariables<'a> {
    fn visit_expr(&mut self, expression: &'a Expr) {
        match expression {
            Expr::Call(call) if call.func.is_name_expr() => self.visit_arguments(&call.arguments),
            Expr::Attribute(it) if module_path(it).is_some() => {}
            Expr::Name(name) if name.id.is_empty() || spelling::constant(None, &name.id).is_some() => {}
            Expr::Name(name) => self.free.extend(self.seen.insert(&name.id).then(|| name.id.to_string())),
            _ => walk_expr(self, expression),
        }
    }
}

struct Reader<'s, 'a> {
    script: &'s Script<'s>,
    builder: Builder<'a>,
}

/// What an operator, an index, a property or a method is applied to.
fn first_operand(expression: &Expr) -> Option<&Expr> {
    match expression {
        Expr::BinOp(it) => Some(&it.left),
        Expr::Compare(it) => Some(&it.left),
        Expr::Subscript(it) => Some(&it.value),
        Expr::Attribute(it) => module_path(it).is_none().then_some(&it.value),
        Expr::Call(call) if call.func.is_attribute_expr() => first_operand(&call.func),
        _ => None,
    }
}

impl Reader<'_, '_> {
    /// Assignments, and then the results with commas between them.
    fn program(mut self) -> Built<Graph> {
        let mut results = Vec::new();
        for statement in &self.script.body {
            match statement {
                Stmt::Import(_) | Stmt::ImportFrom(_) if spelling::imported_library(statement).is_some() => {}
                Stmt::Assign(it) if let [Expr::Name(name)] = &it.targets[..] => {
                    results = vec![self.expression(&it.value)?];
                    self.builder.assign(&name.id, results[0].clone());
                }
                Stmt::Expr(it) => match &*it.value {
                    Expr::Tuple(tuple) if !tuple.parenthesized => results = self.all(&tuple.elts)?,
                    value => results = vec![self.expression(value)?],
                },
                _ => {
                    let span = self.script.span(statement);
                    let first_line = self.script.source(statement).lines().next().unwrap_or_default();
                    return Err(Diagnostic::at(
                        span.start..span.start + first_line.len(),
                        format!("{ONLY_EXPRESSIONS}."),
                    ));
                }
            }
        }
        if results.is_empty() {
            let end = self.script.text.len();
            return Err(Diagnostic::at(end..end, "Expected a value, such as x, 2 or relu(x), but the text ends here."));
        }
        self.builder.finish(results)
    }

    fn all(&mut self, expressions: &[Expr]) -> Built<Vec<Term>> {
        expressions.iter().map(|expression| self.expression(expression)).collect()
    }

    /// A chain such as `a + b + c` may be far longer than anything is nested, so it is walked in a loop.
    fn expression(&mut self, expression: &Expr) -> Built<Term> {
        let mut chain: Vec<&Expr> = std::iter::successors(Some(expression), |link| first_operand(link)).collect();
        let first = self.atom(chain.pop().unwrap_or(expression))?;
        chain.into_iter().rev().try_fold(first, |operand, link| self.link(link, operand))
    }

    /// Makes an expression the place of the nodes and errors that come next.
    fn place(&mut self, expression: &Expr) {
        self.builder.span = self.script.span(expression);
    }

    fn link(&mut self, expression: &Expr, operand: Term) -> Built<Term> {
        let (operator, right) = match expression {
            Expr::BinOp(it) => (it.op.into(), &*it.right),
            Expr::Compare(it) => (self.comparison(it)?, &it.comparators[0]),
            Expr::Subscript(it) => return self.subscript(expression, operand, &it.slice),
            Expr::Call(it) => return self.call(expression, it, Some(operand)),
            _ => {
                self.place(expression);
                return self.builder.property(operand, expression.as_attribute_expr().map_or("", |it| &it.attr));
            }
        };
        let right = self.expression(right)?;
        self.place(expression);
        self.builder.infix(operator, operand, right)
    }

    fn comparison(&self, comparison: &ast::ExprCompare) -> Built<Operator> {
        let message = match comparison.ops[..] {
            [only] if let Some(operator) = Operator::comparing(only) => return Ok(operator),
            [_] => "`in` and `is` do not compare elements. Write ==.",
            _ => "Comparisons of tensors cannot be chained. Write (0 < x) & (x < 1), with the brackets.",
        };
        Err(Diagnostic::at(self.script.span(comparison), message))
    }

    fn subscript(&mut self, expression: &Expr, operand: Term, inside: &Expr) -> Built<Term> {
        let parts = inside.as_tuple_expr().map_or(std::slice::from_ref(inside), |tuple| &tuple.elts);
        let mut indices = parts.iter().map(|part| self.index(part)).collect::<Built<Vec<_>>>()?;
        if let ([Index::One(Term::Tuple(items))], false) = (&indices[..], inside.is_tuple_expr()) {
            indices = items.iter().cloned().map(Index::One).collect();
        }
        self.place(expression);
        self.builder.index(operand, indices)
    }

    fn index(&mut self, part: &Expr) -> Built<Index> {
        match part {
            Expr::EllipsisLiteral(_) => Ok(Index::Ellipsis),
            Expr::Slice(slice) => {
                let ends = [&slice.lower, &slice.upper, &slice.step].into_iter();
                ends.map(|end| end.as_ref().map(|end| self.expression(end)).transpose())
                    .collect::<Built<_>>()
                    .map(Index::Range)
            }
            _ => self.expression(part).map(Index::One),
        }
    }

    fn call(&mut self, expression: &Expr, call: &ast::ExprCall, receiver: Option<Term>) -> Built<Term> {
        let (module, name, span) = match &*call.func {
            Expr::Name(name) if name.id == "print" => return Err(self.unread(&call.func)),
            Expr::Name(name) => (None, name.id.as_str(), self.script.span(name)),
            Expr::Attribute(it) => (self.module(it)?, it.attr.as_str(), self.script.span(&it.attr)),
            other => return Err(self.unread(other)),
        };
        let callee = Callee { module, name, is_method: receiver.is_some(), span };
        let span = self.script.span(first_operand(expression).unwrap_or(expression));
        let mut arguments: Vec<Argument> =
            receiver.into_iter().map(|term| Argument { keyword: None, term, span }).collect();
        for argument in &call.arguments.args {
            arguments.push(Argument {
                keyword: None,
                term: self.expression(argument)?,
                span: self.script.span(argument),
            });
        }
        for argument in &call.arguments.keywords {
            let keyword = Some(argument.arg.as_ref().ok_or_else(|| self.unread(&argument.value))?.to_string());
            arguments.push(Argument {
                keyword,
                term: self.expression(&argument.value)?,
                span: self.script.span(argument),
            });
        }
        self.place(expression);
        self.builder.call(callee, &arguments)
    }

    fn atom(&mut self, expression: &Expr) -> Built<Term> {
        match expression {
            Expr::Call(call) => self.call(expression, call, None),
            Expr::List(list) => self.all(&list.elts).map(|items| Term::List(items.into())),
            Expr::Tuple(tuple) => self.all(&tuple.elts).map(|items| Term::Tuple(items.into())),
            Expr::UnaryOp(it) if let Some(prefix) = Prefix::of(it.op) => {
                let operand = self.expression(&it.operand)?;
                self.place(expression);
                self.builder.prefix(prefix, operand)
            }
            _ => self.leaf(expression),
        }
    }

    fn leaf(&mut self, expression: &Expr) -> Built<Term> {
        self.place(expression);
        match expression {
            Expr::NumberLiteral(it) => {
                numbers::literal(&it.value).map(Term::Number).map_err(|it| self.builder.fault(it.message))
            }
            Expr::BooleanLiteral(it) => Ok(Term::Number(Scalar::Bool(it.value))),
            Expr::NoneLiteral(_) => Ok(Term::Word("None".to_owned())),
            Expr::StringLiteral(it) => Ok(Term::Word(it.value.to_string())),
            Expr::Name(name) => {
                Ok(spelling::constant(None, &name.id).unwrap_or_else(|| self.builder.variable(&name.id)))
            }
            Expr::Attribute(it) => spelling::constant(self.module(it)?, &it.attr).ok_or_else(|| {
                self.builder
                    .fault(format!("stepfold has no constant named {:.40}. Write its value out.", it.attr.as_str()))
            }),
            _ => Err(self.unread(expression)),
        }
    }

    /// The module before the last dot, as `np.linalg` is in `np.linalg.norm`.
    fn module(&self, attribute: &ast::ExprAttribute) -> Built<Option<Module>> {
        let Some(path) = module_path(attribute) else { return Ok(None) };
        spelling::module(&path).map(Some).ok_or_else(|| {
            let message = format!(
                "stepfold reads nothing from {:.40}. Use the functions of np, torch, jnp or tf, \
                 and give other values as inputs.",
                path.join(".")
            );
            Diagnostic::at(self.script.span(&*attribute.value), message)
        })
    }

    fn unread(&self, expression: &Expr) -> Diagnostic {
        let span = self.script.span(expression);
        match expression {
            Expr::BoolOp(_) | Expr::If(_) | Expr::UnaryOp(_) => Diagnostic::at(
                span,
                "`and`, `or`, `not` and `if` take one truth value. For tensors, write &, |, ~ or where(c, x, y).",
            ),
            _ => Diagnostic::at(
                span,
                format!("{ONLY_EXPRESSIONS}, with `{:.40}` in them.", self.script.source(expression)),
            ),
        }
    }
}
