//! Compiles one definition's formula into steps. The text is the project's own, never a user's.

use std::collections::BTreeMap;

use super::primitive::NAMED;
use super::{Input, MachineType, Meaning, Primitive, Step};
use stepfold_base::scanner::{Lexicon, Scanner};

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
    let arguments: Vec<MachineType> = (0..arity).map(|index| declared[index.min(declared.len() - 1)]).collect();
    let mut compiler = Compiler { abbreviations, arguments: &arguments, steps: Vec::new() };
    let mut text = Scope { scanner: Scanner::new(formula), bound: Vec::new() };
    let mut compiled = Vec::new();
    for kind in list(results)? {
        let step = compiler.expression(&mut text, 0)?;
        compiled.push((kind, compiler.extend(kind, step)?));
        text.scanner.eat(",");
    }
    if !text.scanner.is_done() {
        return Err(format!("left over: {}", text.scanner.rest()));
    }
    let steps = compiler.steps;
    Ok(Meaning { arguments, steps, results: compiled })
}

fn kind(text: &str) -> Option<MachineType> {
    let sized = |prefix| text.strip_prefix(prefix)?.parse().ok();
    match text {
        "bool" => Some(MachineType::Bool),
        "flags" => Some(MachineType::Flags),
        "mem" => Some(MachineType::Mem),
        _ => (sized('i').map(MachineType::Low).or(sized('s').map(MachineType::Signed)))
            .or(sized('u').map(MachineType::Unsigned))
            .or(sized('f').map(MachineType::Float)),
    }
}

/// What is left of a formula, and the steps that an abbreviation's parameters stand for.
struct Scope<'a> {
    scanner: Scanner<'a, Formulas>,
    bound: Vec<(&'static str, usize)>,
}

#[derive(Clone, Copy, Default)]
struct Formulas;

impl Lexicon for Formulas {}

struct Compiler<'a> {
    abbreviations: &'a Abbreviations,
    arguments: &'a [MachineType],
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

    fn extend(&mut self, kind: MachineType, step: usize) -> Compiled {
        if kind.bits() == 64 || matches!(kind, MachineType::Low(_)) {
            return Ok(step);
        }
        let bits = self.push(Step::Constant(kind.bits().into()));
        self.call(if matches!(kind, MachineType::Signed(_)) { "s" } else { "u" }, &[bits, step])
    }

    fn expression(&mut self, text: &mut Scope<'_>, level: usize) -> Compiled {
        let Some(operators) = OPERATORS.get(level) else { return self.operand(text) };
        let mut left = self.expression(text, level + 1)?;
        while let Some(&(token, primitive)) = operators.iter().find(|(token, _)| text.scanner.eat(token)) {
            let right = self.expression(text, level + 1)?;
            left = self.apply(primitive, &[left, right]);
            if token == "!=" {
                left = self.with_constant(Primitive::Xor, left, 1);
            }
        }
        Ok(left)
    }

    fn operand(&mut self, text: &mut Scope<'_>) -> Compiled {
        if let Some(token) = ["-", "~", "!"].into_iter().find(|token| text.scanner.eat(token)) {
            let (operand, zero) = (self.operand(text)?, self.push(Step::Constant(0)));
            return Ok(match token {
                "-" => self.apply(Primitive::Sub, &[zero, operand]),
                "~" => self.with_constant(Primitive::Xor, operand, u64::MAX),
                _ => self.apply(Primitive::Equal, &[operand, zero]),
            });
        }
        let word = text.scanner.word().text;
        if !text.scanner.eat("(") {
            return self.variable(word, text);
        }
        let mut operands = vec![self.expression(text, 0)?];
        while text.scanner.eat(",") {
            operands.push(self.expression(text, 0)?);
        }
        match (text.scanner.eat(")"), word) {
            (false, _) => Err(format!("no ) before {}", text.scanner.rest())),
            (true, "") => Ok(operands[0]),
            (true, name) => self.call(name, &operands),
        }
    }

    fn variable(&mut self, word: &str, text: &Scope<'_>) -> Compiled {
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
        let (parameters, body) = known.ok_or(format!("no {name} of {} operands", operands.len()))?;
        let bound = parameters.iter().copied().zip(operands.iter().copied()).collect();
        self.expression(&mut Scope { scanner: Scanner::new(body), bound }, 0)
    }
}
