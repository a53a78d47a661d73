//! One side of a rule that is written as arithmetic.

use crate::syntax::parser::Parsed;
use stepfold_base::diagnostic::{Diagnostic, Span, counted, did_you_mean};
use stepfold_base::limits::MAX_RULE_NESTING;
use stepfold_dialects::arithmetic::ARITHMETIC;
use stepfold_script::ast::{Expr, Stmt};
use stepfold_script::{Operator, Prefix, Script, numbers};
use stepfold_tensor::Scalar;

pub struct Formula<'a> {
    pub kind: FormulaKind<'a>,
    pub span: Span,
}

pub enum FormulaKind<'a> {
    Variable(&'a str),
    Number(Scalar),
    /// `log2(c)` of a constant, which is worked out as the rule fires.
    Log2(&'a str),
    /// By its sign or name in [`ARITHMETIC`].
    Op(&'static str, Vec<Formula<'a>>),
}

use FormulaKind::{Log2, Number, Op, Variable};

pub fn without_module(name: &str) -> &str {
    ["np.", "jnp.", "torch.", "F.", "math."].iter().find_map(|module| name.strip_prefix(module)).unwrap_or(name)
}

impl<'a> Formula<'a> {
    pub fn parse((text, span): (&'a str, Span)) -> Parsed<Self> {
        let script = Script::parse(text);
        let reader = Reader { script: &script, start: span.start };
        match (&script.fault, &script.body[..]) {
            (None, [Stmt::Expr(only)]) => reader.formula(&only.value, 0),
            _ if text.contains("//") => Err(Diagnostic::at(span, COMMENT_HINT)),
            (Some(fault), _) => Err(Diagnostic::at(fault.span.map_or(span, |own| reader.moved(own)), &fault.message)),
            (None, _) => Err(Diagnostic::at(span, "Each side of `=>` is one expression, such as `x * 2`.")),
        }
    }

    /// This formula and all inside it, from left to right.
    pub fn parts(&self) -> Vec<&Formula<'a>> {
        let operands = if let Op(_, operands) = &self.kind { &operands[..] } else { &[] };
        [self].into_iter().chain(operands.iter().flat_map(Formula::parts)).collect()
    }

    /// Those that stand for values of the program, with repeats.
    pub fn variables(&self) -> Vec<&'a str> {
        self.parts().iter().filter_map(|part| if let Variable(name) = part.kind { Some(name) } else { None }).collect()
    }

    pub fn check_as_pattern(&self) -> Parsed<()> {
        if !matches!(self.kind, Op(..)) || self.variables().is_empty() {
            return Err(Diagnostic::at(self.span, "The left side needs an op and a name, as `x * 2` has."));
        }
        match self.parts().iter().find(|part| matches!(part.kind, Log2(_))) {
            Some(part) => Err(Diagnostic::at(part.span, "`log2` can stand only on the right side or in a condition.")),
            None => Ok(()),
        }
    }

    pub fn check_as_result(&self, pattern: &Formula) -> Parsed<()> {
        let bound = pattern.variables();
        for part in self.parts() {
            if let Variable(name) | Log2(name) = part.kind
                && !bound.contains(&name)
            {
                let hint = if name.len() > 2 { COMMENT_HINT } else { "" };
                let message = format!("`{name:.40}` is not on the left side, so it stands for nothing. {hint}");
                return Err(Diagnostic::at(part.span, message.trim_end()));
            }
        }
        Ok(())
    }
}

const COMMENT_HINT: &str = "In a rule written as arithmetic, `//` divides and `#` starts a comment.";

struct Reader<'s, 'a> {
    script: &'s Script<'a>,
    start: usize,
}

impl<'a> Reader<'_, 'a> {
    fn moved(&self, span: Span) -> Span {
        Span::new(self.start + span.start, self.start + span.end)
    }

    fn formula(&self, expression: &Expr, depth: usize) -> Parsed<Formula<'a>> {
        let span = self.moved(self.script.span(expression));
        if depth > MAX_RULE_NESTING / 2 {
            return Err(Diagnostic::at(span, format!("A side can nest at most {} ops deep.", MAX_RULE_NESTING / 2)));
        }
        let op = |name: &str, operands: &[&Expr]| {
            let operands = operands.iter().map(|operand| self.formula(operand, depth + 1)).collect::<Parsed<_>>()?;
            known_op(name, operands).map_err(|message| Diagnostic::at(span, message))
        };
        let text = self.script.source(expression);
        let kind = match expression {
            Expr::Name(_) | Expr::Attribute(_) if let Some(number) = constant(without_module(text)) => Number(number),
            Expr::Name(_) => Variable(text),
            Expr::BooleanLiteral(it) => Number(Scalar::Bool(it.value)),
            Expr::NumberLiteral(it) if !it.value.is_complex() => {
                Number(numbers::literal(&it.value).map_err(|it| Diagnostic::at(span, it.message))?)
            }
            Expr::BinOp(it) => op(Operator::from(it.op).sign(), &[&it.left, &it.right])?,
            Expr::Compare(it)
                if let [only] = it.ops[..]
                    && let Some(operator) = Operator::comparing(only) =>
            {
                op(operator.sign(), &[&it.left, &it.comparators[0]])?
            }
            Expr::UnaryOp(it) if Prefix::of(it.op).is_some() => op(it.op.as_str(), &[&it.operand])?,
            Expr::Call(it) if it.arguments.keywords.is_empty() => {
                op(without_module(self.script.source(&*it.func)), &Vec::from_iter(&it.arguments.args))?
            }
            _ => return Err(Diagnostic::at(span, format!("`{text:.40}` is not arithmetic. {OTHER_OPS}"))),
        };
        Ok(Formula { kind, span })
    }
}

const OTHER_OPS: &str = "For any other op, write the rule in parentheses, as in `(tf.Sum x axes) => …`.";

fn constant(name: &str) -> Option<Scalar> {
    let known = [("inf", f64::INFINITY), ("pi", std::f64::consts::PI)];
    known.iter().find(|known| known.0 == name).map(|known| Scalar::Float(known.1))
}

fn known_op<'a>(name: &str, operands: Vec<Formula<'a>>) -> Result<FormulaKind<'a>, String> {
    let name =
        [("max", "maximum"), ("min", "minimum"), ("pow", "**")].iter().find(|it| it.0 == name).map_or(name, |it| it.1);
    match (name, &operands[..]) {
        ("-", [Formula { kind: Number(number), .. }]) => {
            return numbers::prefix(Prefix::Negative, *number).map(Number).map_err(|it| it.message.to_owned());
        }
        ("log2", [Formula { kind: Variable(constant), .. }]) => return Ok(Log2(constant)),
        ("log2", _) => return Err("`log2` takes the name of a constant, as in `x * c => x << log2(c)`.".to_owned()),
        _ => {}
    }
    let mut rows = ARITHMETIC.iter().filter(|row| row.python == name);
    match (rows.clone().find(|row| row.operands == operands.len()), rows.next()) {
        (Some(row), _) => Ok(Op(row.python, operands)),
        (None, Some(row)) => Err(format!("`{name}` takes {} here.", counted(row.operands, "operand"))),
        (None, None) => {
            let near = did_you_mean(name, ARITHMETIC.iter().map(|row| row.python).filter(|known| known.len() > 2));
            Err(format!("A rule written as arithmetic has no `{name:.40}`.{near} {OTHER_OPS}"))
        }
    }
}
