//! An answer as a whole script, with its inputs written in. The judge runs the very text that Trace is given.

use std::ops::Range;

use stepfold_base::diagnostic::{Diagnostic, Span, listed};
use stepfold_data::write;
use stepfold_python::{Library, Options, Watched};
use stepfold_script::ast::statement_visitor::{StatementVisitor, walk_stmt};
use stepfold_script::ast::{Expr, Stmt};
use stepfold_script::{Ranged, Script, TextRange};
use stepfold_tensor::{DType, Scalar, Tensor};

use super::domain::{Domain, Input};

const MOST_BYTES: usize = 16 << 10;
/// Of one run: some ten thousand ops.
const MOST_WORK: u64 = 12_000_000;

/// An expression, some statements that end in one, a function's body, or a whole function.
pub struct Code {
    text: String,
    pub library: Library,
    /// Statements that leave the value in `result`.
    body: String,
    /// How many lines of `body` come before those of `text`.
    heading_lines: usize,
}

pub struct Run {
    pub script: String,
    /// Where the code's `body` is in the script.
    pub body: Range<usize>,
    /// Its values are the result, and then the gradient if there is one.
    pub watched: Watched,
}

struct ReturnFinder(bool);

impl StatementVisitor<'_> for ReturnFinder {
    fn visit_stmt(&mut self, statement: &Stmt) {
        match statement {
            Stmt::Return(_) => self.0 = true,
            Stmt::FunctionDef(_) | Stmt::ClassDef(_) => {}
            _ => walk_stmt(self, statement),
        }
    }
}

impl Code {
    /// `library` is taken where the spelling leaves it open.
    pub fn read(text: &str, library: Library, inputs: &[Input]) -> Result<Code, Diagnostic> {
        if text.len() > MOST_BYTES {
            return Err(Diagnostic::new(format!("An answer can have up to {} KiB of text.", MOST_BYTES >> 10)));
        }
        let script = Script::parse(text);
        if let Some(fault) = &script.fault {
            return Err(fault.clone());
        }
        let last = script.body.last().ok_or_else(|| Diagnostic::new("Write an expression, or a function's body."))?;
        let code = script.code(&TextRange::up_to(last.end()));
        let names = Vec::from_iter(inputs.iter().map(|input| input.name.as_str()));
        let mut returns = ReturnFinder(false);
        returns.visit_body(&script.body);
        let ending_in = |value: &Expr| {
            let before = &code[..last.start().to_usize()];
            format!(
                "{before}result = {}",
                if value.is_named_expr() { script.code(last) } else { &code[before.len()..] }
            )
        };
        let body = match last {
            _ if returns.0 => {
                let indented = code.replace('\n', "\n    ");
                format!("def answer({0}):\n    {indented}\nresult = answer({0})", names.join(", "))
            }
            Stmt::Expr(it) => match it.value.as_call_expr().filter(|call| script.code(&*call.func) == "print") {
                Some(print) if let [value] = &*print.arguments.args => {
                    format!("{}result = ({})", &code[..last.start().to_usize()], script.code(value))
                }
                _ => ending_in(&it.value),
            },
            Stmt::Assign(it) if let [Expr::Name(name)] = &it.targets[..] => with_result(code, &name.id),
            Stmt::AugAssign(it) if let Expr::Name(name) = &*it.target => with_result(code, &name.id),
            Stmt::FunctionDef(it) => {
                let own = Vec::from_iter(it.parameters.args.iter().filter(|it| it.default.is_none()));
                let own = Vec::from_iter(own.iter().map(|parameter| parameter.name().as_str()));
                let is_by_name = own.iter().all(|name| names.contains(name));
                if !is_by_name && own.len() != names.len() {
                    let message = format!("Give this function the parameters {}.", listed(&names, "and"));
                    return Err(Diagnostic::at(script.span(&*it.parameters), message));
                }
                let arguments = if is_by_name && !own.is_empty() { &own } else { &names };
                with_result(code, &format!("{}({})", it.name, arguments.join(", ")))
            }
            _ => {
                let message = "End with a line that gives the result: its name, an expression, or a return.";
                return Err(Diagnostic::at(script.span(last), message));
            }
        };
        let library = stepfold_python::library_of(text, library);
        Ok(Code { text: text.to_owned(), library, body, heading_lines: returns.0.into() })
    }

    /// With `gradient`, the result's sum is then differentiated by that input.
    pub fn run(&self, domain: &Domain, tensors: &[Tensor], gradient: Option<&str>) -> Run {
        let mut script = String::new();
        for (input, tensor) in domain.inputs.iter().zip(tensors) {
            let needs_gradient = gradient == Some(&input.name);
            // The code may give the input's name to another tensor.
            let names = if needs_gradient { format!("{0} = given_{0}", input.name) } else { input.name.clone() };
            let axes = domain.shape_of(input);
            let comment = if tensor.rank() > 0 && !axes.contains('*') { format!("  # {axes}") } else { String::new() };
            let value = if input.is_size { tensor.show(0) } else { self.literal(tensor, needs_gradient, names.len()) };
            script += &format!("{names} = {value}{comment}\n");
        }
        let body = script.len()..script.len() + self.body.len();
        script += &self.body;
        if let Some(name) = gradient {
            script += &format!("\nresult.sum().backward()\ngradient = given_{name}.grad");
        }
        let wanted = &["result", "gradient"][..1 + usize::from(gradient.is_some())];
        let options = Options { library: Some(self.library), ..Options::default() };
        Run { watched: stepfold_python::run_watched(&script, &options, wanted, MOST_WORK), script, body }
    }

    fn literal(&self, tensor: &Tensor, needs_gradient: bool, name_length: usize) -> String {
        let (module, function) = if self.library == Library::NumPy { ("np", "array") } else { ("torch", "tensor") };
        let dtype = tensor.dtype();
        let cell = |cell: Scalar| match cell {
            Scalar::Bool(flag) => if flag { "True" } else { "False" }.to_owned(),
            Scalar::Float(_) if cell.is_nan() => format!("{module}.nan"),
            Scalar::Float(value) if value.is_infinite() => {
                format!("{}{module}.inf", if value < 0.0 { "-" } else { "" })
            }
            Scalar::Float(_) => format!("{:?}", cell.shortest_decimal(dtype)),
            _ => cell.show(dtype),
        };
        let indent = " ".repeat(name_length + " = .(".len() + module.len() + function.len());
        let cells = write::rows(tensor, &cell).replace('\n', &format!("\n{indent}"));
        let is_implied = [DType::Bool, DType::Int64, self.library.default_float()].contains(&dtype);
        let dtype = if is_implied { String::new() } else { format!(", dtype={module}.{dtype}") };
        format!("{module}.{function}({cells}{dtype}{})", if needs_gradient { ", requires_grad=True" } else { "" })
    }

    /// The place in the text as it was written of a place in a run's script.
    pub fn place(&self, run: &Run, span: Span) -> Option<Span> {
        let before = run.script.get(run.body.start..span.start)?;
        let number = before.matches('\n').count().checked_sub(self.heading_lines)?;
        let start: usize = self.text.split_inclusive('\n').take(number).map(str::len).sum();
        let line = self.text[start..].lines().next().filter(|line| !line.trim().is_empty())?;
        let wanted = run.script.get(span.range())?.lines().next().filter(|wanted| line.contains(wanted));
        let wanted = wanted.unwrap_or(line.trim());
        let earlier = before.rsplit('\n').next().unwrap_or_default().trim_start_matches("result = ");
        let (column, _) = line.match_indices(wanted).take(earlier.matches(wanted).count() + 1).last()?;
        Some(Span::new(start + column, start + column + wanted.len()))
    }
}

fn with_result(code: &str, value: &str) -> String {
    if value == "result" { code.to_owned() } else { format!("{code}\nresult = {value}") }
}
