//! Compiles one definition's formula into steps. The text is the project's own, never a user's.

use std::collections::BTreeMap;

use super::primitive::NAMED;
use super::{Input, Kind, Meaning, Primitive, Step};

/// Each name's parameters and body.
pub type Abbreviations = BTreeMap<&'static str, (Vec<&'static str>, &'static str)>;

/// The index of a step, or what is wrong with the formula.
type Compiled = Result<usize, String>;

/// From the loosest to the tightest. `!=` negates its result.
const OPERATORS: [&[(&str, Primitive)]; 3] = [
    &[("==", Primitive::Equal), ("!=", Primitive::Equal)],
    &[("+", Primitive::Add), ("-", Primitive::Sub), ("|", Primitive::Or), ("^", Primitive::Xor)],
    &[("*", Primitive::Mul), ("&", Primitive::And), ("<<", Primitive::ShiftLeft), (">>", Primitive::ShiftRight)],
];

pub fn compile(kinds: &str, formula: &str, arity: usize, abbreviations: &Abbreviations) -> Result<Meaning, String> {
    let kinds = if kinds.is_empty() { "i64" } else { kinds };
    let (arguments, results) = kinds.split_once('>').unwrap_or((kinds, kinds));
    let list = |text: &str| text.split(',').map(kind).collect::<Option<Vec<_>>>().ok_or(format!("kinds {kinds}"));
    let declared = list(arguments)?;
    let arguments: Vec<Kind> = (0..arity).map(|index| declared[index.min(declared.len() - 1)]).collect();
    let mut compiler = Compiler { abbreviations, arguments: &arguments, steps: Vec::new() };
    let mut text = Text { rest: formula, bound: Vec::new() };
    let mut compiled = Vec::new();
    for kind in list(results)? {
        let step = compiler.expression(&mut text, 0)?;
        compiled.push((kind, compiler.extend(kind, step)?));
        text.eat(",");
    }
    if !text.rest.trim().is_empty() {
        return Err(format!("left over: {}", text.rest));
    }
    let steps = compiler.steps;
    Ok(Meaning { arguments, steps, results: compiled })
}

fn kind(text: &str) -> Option<Kind> {
    let sized = |prefix| text.strip_prefix(prefix)?.parse().ok();
    match text {
        "bool" => Some(Kind::Bool),
        "flags" => Some(Kind::Flags),
        "mem" => Some(Kind::Mem),
        _ => (sized('i').map(Kind::Low).or(sized('s').map(Kind::Signed)))
            .or(sized('u').map(Kind::Unsigned))
            .or(sized('f').map(Kind::Float)),
    }
}

/// What is left of a formula, and the steps that an abbreviation's parameters stand for.
struct Text<'a> {
    rest: &'a str,
    bound: Vec<(&'static str, usize)>,
}

impl Text<'_> {
    fn eat(&mut self, token: &str) -> bool {
        self.rest.trim_start().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }
}

struct Compiler<'a> {
    abbreviations: &'a Abbreviations,
    arguments: &'a [Kind],
    steps: Vec<Step>,
}

impl Compiler<'_> {
    fn push(&mut self, step: Step) -> usize {
        self.steps.iter().position(|known| *known == step).unwrap_or_else(|| {
            self.steps.push(step);
            self.steps.len() - 1
        })
    }

    fn apply(&mut self, primitive: Primitive, operands: &[usize]) -> usize {
        let operands: [usize; 4] = std::array::from_fn(|index| *operands.get(index).unwrap_or(&operands[0]));
        let constants =
            operands.map(|step| if let Step::Constant(word) = self.steps[step] { Some(word) } else { None });
        let folded = match constants {
            [Some(test), ..] if primitive == Primitive::If => return operands[if test != 0 { 1 } else { 2 }],
            [Some(p), Some(q), Some(r), Some(s)] => primitive.apply([p, q, r, s]),
            _ => None,
        };
        self.push(folded.map_or(Step::Apply(primitive, operands), Step::Constant))
    }

    fn with_constant(&mut self, primitive: Primitive, step: usize, word: u64) -> usize {
        let constant = self.push(Step::Constant(word));
        self.apply(primitive, &[step, constant])
    }

    fn extend(&mut self, kind: Kind, step: usize) -> Compiled {
        if kind.bits() == 64 || matches!(kind, Kind::Low(_)) {
            return Ok(step);
        }
        let bits = self.push(Step::Constant(kind.bits().into()));
        self.call(if matches!(kind, Kind::Signed(_)) { "s" } else { "u" }, &[bits, step])
    }

    fn expression(&mut self, text: &mut Text<'_>, level: usize) -> Compiled {
        let Some(operators) = OPERATORS.get(level) else { return self.operand(text) };
        let mut left = self.expression(text, level + 1)?;
        while let Some(&(token, primitive)) = operators.iter().find(|(token, _)| text.eat(token)) {
            let right = self.expression(text, level + 1)?;
            left = self.apply(primitive, &[left, right]);
            if token == "!=" {
                left = self.with_constant(Primitive::Xor, left, 1);
            }
        }
        Ok(left)
    }

    fn operand(&mut self, text: &mut Text<'_>) -> Compiled {
        if let Some(token) = ["-", "~", "!"].into_iter().find(|token| text.eat(token)) {
            let (operand, zero) = (self.operand(text)?, self.push(Step::Constant(0)));
            return Ok(match token {
                "-" => self.apply(Primitive::Sub, &[zero, operand]),
                "~" => self.with_constant(Primitive::Xor, operand, u64::MAX),
                _ => self.apply(Primitive::Equal, &[operand, zero]),
            });
        }
        let rest = text.rest.trim_start();
        let (word, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_alphanumeric()).unwrap_or(rest.len()));
        text.rest = rest;
        if !text.eat("(") {
            return self.variable(word, text);
        }
        let mut operands = vec![self.expression(text, 0)?];
        while text.eat(",") {
            operands.push(self.expression(text, 0)?);
        }
        match (text.eat(")"), word) {
            (false, _) => Err(format!("no ) before {}", text.rest)),
            (true, "") => Ok(operands[0]),
            (true, name) => self.call(name, &operands),
        }
    }

    fn variable(&mut self, word: &str, text: &Text<'_>) -> Compiled {
        if let Some(&(_, step)) = text.bound.iter().find(|(name, _)| *name == word) {
            return Ok(step);
        }
        if let Ok(number) = word.strip_prefix("0x").map_or(word.parse(), |hex| u64::from_str_radix(hex, 16)) {
            return Ok(self.push(Step::Constant(number)));
        }
        let argument = match word {
            "c" => return Ok(self.push(Step::Input(Input::AuxInt))),
            "a" => return Ok(self.push(Step::Input(Input::Aux))),
            "t" => return Ok(self.push(Step::Input(Input::TypeBits))),
            "m" => self.arguments.len().checked_sub(1),
            _ => ["x", "y", "z", "w", "v"].iter().take(self.arguments.len()).position(|name| *name == word),
        };
        let index = argument.ok_or(format!("no variable {word:?}"))?;
        let step = self.push(Step::Input(Input::Argument(index)));
        self.extend(self.arguments[index], step)
    }

    fn call(&mut self, name: &str, operands: &[usize]) -> Compiled {
        if let Some(&(_, primitive, _)) = NAMED.iter().find(|&&(known, _, n)| known == name && n == operands.len()) {
            return Ok(self.apply(primitive, operands));
        }
        let known = self.abbreviations.get(name).filter(|(parameters, _)| parameters.len() == operands.len());
        let (parameters, rest) = known.ok_or(format!("no {name} of {} operands", operands.len()))?;
        let bound = parameters.iter().copied().zip(operands.iter().copied()).collect();
        self.expression(&mut Text { rest, bound }, 0)
    }
}
