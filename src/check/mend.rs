//! Looks for one more guard, or one more assumption, under which a refuted rule passes.

use super::tensor::Leads;
use super::{Checker, Counterexample, Effort, Kind, Verdict};
use stepfold_ir::Language;
use stepfold_rules::{Assumption, Rule};

/// Constants past this many are not combined into guards.
const MOST_CONSTANTS: usize = 3;

#[derive(Clone, Debug)]
pub struct Mend {
    /// `&& c < 31`, or `// assumes: no NaN`.
    pub addition: String,
    /// What to insert in the text, and at which byte.
    pub insertion: (usize, String),
    /// Of the mended rule: proved or tested.
    pub verdict: Verdict,
}

pub fn find(checker: &Checker, rule: &Rule, example: &Counterexample, effort: Effort, leads: &Leads) -> Option<Mend> {
    let source = checker.text.get(rule.span.range())?;
    let mut lines =
        source.split_inclusive('\n').scan(0, |next, line| Some((std::mem::replace(next, *next + line.len()), line)));
    let arrow = lines.find_map(|(start, line)| Some(start + line.split("//").next()?.find("=>")?))?;
    let (guards, assumptions) = match checker.language() {
        Language::Tensor => (tensor_guards(example), assumptions(example.kind)),
        Language::Go(_) => (go_guards(example), Vec::new()),
    };
    let declared = heading(|it| rule.assumes.contains(it));
    let guarded = guards.into_iter().map(|guard| {
        let text = format!("{declared}{}&& {guard} {}", &source[..arrow], &source[arrow..]);
        (text, (rule.span.start + arrow, format!("&& {guard} ")))
    });
    let line_start = checker.text[..rule.span.start].rfind('\n').map_or(0, |end| end + 1);
    let added = assumptions.into_iter().map(|more| heading(|it| more.contains(it) && !rule.assumes.contains(it)));
    let assuming =
        added.filter(|line| !line.is_empty()).map(|line| (format!("{declared}{line}{source}"), (line_start, line)));
    // An assumption keeps more of a rule that fails only mildly, and a guard is the firmer cure for a grave fault.
    let mut candidates: Vec<_> = guarded.chain(assuming).collect();
    candidates.sort_by_key(|(_, (_, added))| added.starts_with("//") == example.kind.is_grave());
    candidates.into_iter().find_map(|(text, insertion)| {
        let (set, problems) = stepfold_rules::parse(&checker.set.name, &text, checker.language());
        let mended = problems.is_empty().then(|| Checker::new(set, &text))?;
        let passes = |effort| {
            let verdict = mended.follow(0, Effort { mends: false, ..effort }, leads.clone())?.verdict;
            matches!(verdict, Verdict::Proved(_) | Verdict::Tested { .. }).then_some(verdict)
        };
        let verdict = passes(Effort::GLANCE).and_then(|_| passes(effort))?;
        Some(Mend { addition: insertion.1.trim().to_owned(), insertion, verdict })
    })
}

/// The comment that declares these assumptions, if there are any.
fn heading(is_assumed: impl Fn(&Assumption) -> bool) -> String {
    let names = Vec::from_iter(Assumption::ALL.into_iter().filter(is_assumed).map(Assumption::name));
    if names.is_empty() { String::new() } else { format!("// assumes: {}\n", names.join(", ")) }
}

/// Guards that shut out the counterexample's constants, those that keep the most first.
fn go_guards(example: &Counterexample) -> Vec<String> {
    let constants = example.given.iter().filter(|given| given.ty.is_empty() && given.value.parse::<i128>().is_ok());
    let constants: Vec<_> = constants.map(|given| (&given.name, &given.value)).take(MOST_CONSTANTS).collect();
    let mut guards = Vec::new();
    for (name, value) in &constants {
        let order = if value.starts_with('-') { [">", "!=", "<"] } else { ["<", "!=", ">"] };
        guards.extend(order.map(|operator| format!("{name} {operator} {value}")));
    }
    guards.sort_by_key(|guard| guard.ends_with("< 0") || guard.ends_with("< 1"));
    for (at, (name, _)) in constants.iter().enumerate() {
        guards.extend([format!("{name} >= 0"), format!("is32Bit({name})")]);
        for (other, _) in &constants[..at] {
            guards.extend([64, 32].map(|width| format!("{other}+{name} < {width}")));
            guards.push(format!("is32Bit(int64({other})+int64({name}))"));
        }
    }
    guards
}

fn tensor_guards(example: &Counterexample) -> Vec<String> {
    let names: Vec<&String> =
        example.given.iter().filter(|given| !given.ty.is_empty()).map(|given| &given.name).collect();
    let Some(x) = example.inputs.first().map(|(name, _)| name).or(names.first().copied()) else { return Vec::new() };
    let mut guards = Vec::new();
    if example.kind == Kind::Shape {
        // The shape of an axis or a permutation could match only by chance.
        let operands = example.inputs.iter().map(|(name, _)| name).chain(example.inputs.is_empty().then_some(x));
        guards.extend(operands.take(MOST_CONSTANTS).map(|name| format!("shape({name}) == shape(v)")));
        guards.push(format!("dtype({x}) == dtype(v)"));
    }
    guards.extend(["!isComplex", "isInteger", "isFloat", "isUnsigned", "isBool"].map(|test| format!("{test}({x})")));
    guards.push(format!("rank({x}) == 1"));
    guards
}

fn assumptions(kind: Kind) -> Vec<&'static [Assumption]> {
    use Assumption::*;
    match kind {
        Kind::SignOfZero => vec![&[NoSignedZero], &[NoSignedZero, ExactArithmetic]],
        Kind::NonFinite => vec![&[NoNan], &[NoInfinity], &[NoNan, NoInfinity], &[NoNan, NoInfinity, NoSignedZero]],
        Kind::Value | Kind::Rounding => vec![&[ExactArithmetic], &[ExactArithmetic, NoSignedZero]],
        Kind::Failure => vec![&[NoDivisionByZero]],
        _ => Vec::new(),
    }
}
