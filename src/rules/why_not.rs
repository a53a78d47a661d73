//! Says why a rule did not fire: the first operand, attribute or condition that failed, with the actual values.

use super::matcher::{Mismatch, Test, TestKind, operands, read_part, site_of};
use super::sweep::open_blocks;
use super::{Context, Expr, ExprKind, Fault, Part, ROOT, Rewriter, Rule, RuleId, Site, Value};
use stepfold_base::diagnostic::{Span, counted, listed};
use stepfold_ir::{NodeId, structural};
use stepfold_tensor::shape::bracketed;

#[derive(Clone, Debug, PartialEq)]
pub struct Miss {
    pub rule: RuleId,
    pub sentence: String,
    /// The value that did not fit.
    pub node: Option<NodeId>,
    /// The part of the rule that failed.
    pub span: Span,
    /// The share of the rule's tests that held, from 0 to 1.
    pub progress: f32,
    /// How many held.
    pub passed: usize,
}

impl Rewriter {
    /// `None` if the rule can fire there now. `name` gives a node's name as the program's text shows it.
    pub fn why_not(&mut self, rule: RuleId, site: Site, name: &dyn Fn(NodeId) -> String) -> Option<Miss> {
        if !self.has(rule, site) {
            let sentence = "That rule or value does not exist at this step.".to_owned();
            return Some(Miss { rule, sentence, node: None, span: Span::default(), progress: 0.0, passed: 0 });
        }
        self.when_tidied(|this| this.miss(rule, site, name))
    }

    /// [`Rewriter::why_not`] without the words: how many of the rule's tests and guards held, and what went wrong.
    pub fn shortfall(&mut self, rule: RuleId, site: Site) -> Option<(usize, Option<Fault>)> {
        let mark = self.editor.mark();
        let outcome = self.apply(rule, site, false);
        self.editor.roll_back(mark);
        outcome.err().map(|mismatch| (mismatch.passed, mismatch.fault))
    }

    fn miss(&mut self, id: RuleId, site: Site, name: &dyn Fn(NodeId) -> String) -> Option<Miss> {
        let (set, mark) = (self.sets[id.set].clone(), self.editor.mark());
        let rule = &set.rules[id.index];
        let total = rule.tests.len() + rule.guards.len();
        let whole = |sentence: &str, passed: usize| {
            let (node, progress) = (site.value().as_node().ok(), passed as f32 / total as f32);
            Some(Miss { rule: id, sentence: sentence.to_owned(), node, span: rule.span, progress, passed })
        };
        let block = site.block(self.graph());
        if &**site.op(self.graph()) == structural::INVALID {
            return whole("Nothing uses this value, so it is removed before any rule sees it.", 0);
        }
        if !open_blocks(self.graph()).contains(&block) {
            return whole("Rules do not fire inside the body of a reduction: they match it as part of its op.", 0);
        }
        let outcome = self.apply(id, site, true);
        self.editor.roll_back(mark);
        let (passed, fault, values) = match outcome {
            Ok(_) if self.is_off(id) => return whole("The rule fits, but it is switched off.", total),
            Ok(_) => return None,
            Err(Mismatch { values: None, .. }) if rule.pattern.ends_block => {
                return whole("This rule rewrites the end of a block, not a value.", 0);
            }
            Err(Mismatch { values: None, .. }) => return whole("This rule rewrites a value, not a block.", 0),
            Err(Mismatch { passed, fault, values: Some(values) }) => (passed, fault, values),
        };
        let mut miss = whole("", passed)?;
        let mut explainer = Explainer { cx: Context::new(&mut self.editor, &set, block, values), rule, name };
        match (rule.tests.get(passed), passed.checked_sub(rule.tests.len()).and_then(|at| rule.guards.get(at))) {
            (Some(test), _) => {
                (miss.span, miss.node) = (test.span, explainer.cx.values[test.at].as_node().ok());
                miss.sentence = fault.map_or_else(|| explainer.test(test), |fault| undecided(rule, test.span, &fault));
            }
            (_, Some(guard)) => {
                (miss.span, miss.node) = (guard.span, explainer.first_node(guard).or(miss.node));
                miss.sentence =
                    fault.map_or_else(|| explainer.guard(guard), |fault| undecided(rule, guard.span, &fault));
            }
            (None, None) => miss.sentence = format!("The rule fits, but its result cannot be built: {}.", fault?),
        }
        self.editor.roll_back(mark);
        Some(miss)
    }
}

fn undecided(rule: &Rule, span: Span, fault: &Fault) -> String {
    format!("`{}` cannot be decided: {fault}.", rule.excerpt(span))
}

struct Explainer<'a> {
    cx: Context<'a>,
    rule: &'a Rule,
    name: &'a dyn Fn(NodeId) -> String,
}

impl Explainer<'_> {
    fn show(&self, value: &Value) -> String {
        match value {
            Value::Node(id) => (self.name)(*id),
            Value::Block(id) => self.cx.graph().block_name(*id),
            Value::List(items) => bracketed(&items.iter().map(|item| self.show(item)).collect::<Vec<_>>()),
            other => other.to_string(),
        }
    }

    fn test(&mut self, test: &Test) -> String {
        let value = self.cx.values[test.at].clone();
        let (it, text) = (self.show(&value), self.rule.excerpt(test.span));
        let Ok(site) = site_of(&value) else { return format!("{it} does not fit `{text}`.") };
        let graph = self.cx.graph();
        match &test.kind {
            TestKind::Op(wanted) => {
                let found = match &**site.op(graph) {
                    structural::PARAMETER => "an input",
                    op => op,
                };
                match self.position(test) {
                    Some(position) => format!("{position} is {it}, which is {found}, but the rule needs {wanted}."),
                    None => format!("{it} is {found}, but the rule needs {wanted}."),
                }
            }
            TestKind::Same(first) => {
                let other = self.show(&self.cx.values[*first]);
                format!("`{text}` must be one value in both places, but it is {other} in one and {it} in the other.")
            }
            TestKind::Operands { into, rest, .. } => {
                let wanted =
                    if rest.is_some() { format!("at least {}", into.len() - 1) } else { into.len().to_string() };
                format!("{it} has {}, but the rule needs {wanted}.", counted(operands(graph, site).len(), "operand"))
            }
            TestKind::Region { params, results, .. } => {
                let (params, results) = (counted(params.len(), "parameter"), counted(results.len(), "result"));
                format!("{it} has no body with {params} and {results}.")
            }
            TestKind::Part(part, reader, expr) => {
                let found = self.show(&read_part(graph, site, part, *reader));
                let wanted = self.cx.eval(expr).map_or_else(|_| text.clone(), |wanted| self.show(&wanted));
                let source = if wanted == text { String::new() } else { format!(" (`{text}`)") };
                let part = match part {
                    Part::Type => "type".to_owned(),
                    Part::AuxInt => "auxint".to_owned(),
                    Part::Aux => "aux".to_owned(),
                    Part::Attr(name) => format!("attribute {name}"),
                };
                format!("The {part} of {it} is {found}, but the rule needs {wanted}{source}.")
            }
        }
    }

    /// Where the program holds the value under test, such as `Operand 2 of v7`.
    fn position(&self, test: &Test) -> Option<String> {
        self.rule.tests.iter().filter(|_| test.at != ROOT).find_map(|earlier| {
            let owner = &self.cx.values[earlier.at];
            match &earlier.kind {
                TestKind::Operands { into, .. } if into.contains(&test.at) => {
                    let found = operands(self.cx.graph(), site_of(owner).ok()?);
                    let at = found.iter().position(|operand| *operand == self.cx.values[test.at])?;
                    Some(format!("Operand {} of {}", at + 1, self.show(owner)))
                }
                TestKind::Region { results, .. } => {
                    let at = results.iter().position(|&slot| slot == test.at)?;
                    Some(format!("Result {} of the body of {}", at + 1, self.show(owner)))
                }
                _ => None,
            }
        })
    }

    fn guard(&mut self, guard: &Expr) -> String {
        if self.rule.is_readable
            && guard.children().iter().all(|part| part.span == guard.span)
            && let Some(id) = self.first_node(guard)
        {
            return self.implied_guard(guard, id);
        }
        let mut facts = Vec::new();
        self.facts(guard, &mut facts);
        let facts = if facts.is_empty() { String::new() } else { format!(": {}", listed(facts, "and")) };
        format!("The condition `{}` is false{facts}.", self.rule.excerpt(guard.span))
    }

    /// One that a rule of arithmetic has for a number, for its dtypes, or for what it drops.
    fn implied_guard(&self, guard: &Expr, id: NodeId) -> String {
        let (text, it) = (self.rule.excerpt(guard.span), (self.name)(id));
        let ty = Value::Type(self.cx.graph()[id].ty.clone());
        let first_call = std::iter::successors(Some(guard), |expr| expr.children().first())
            .find_map(|expr| if let ExprKind::Call(helper, _) = expr.kind { Some(helper.name) } else { None });
        let is_implied = guard.span == self.rule.pattern.span;
        let is_float = self.cx.graph()[id].ty.as_tensor().is_some_and(|ty| ty.dtype.is_float());
        match first_call {
            Some("splat") => format!("The rule needs the constant {text}, but {it} is another."),
            Some("fits") => format!("The rule drops {it} ({ty}), which may broadcast what it keeps to another shape."),
            Some("isInteger") if is_implied && is_float => format!(
                "The rule has an op that needs integers, but {it} is {ty}. \
                 An input of integers is written as array([1, 2], dtype=int32)."
            ),
            _ if is_implied => format!("{it} is {ty}, and that dtype lacks an op or a number of this rule."),
            _ => format!("The rule is for {text}, but {it} is {ty}."),
        }
    }

    /// The values of the operands that decide a condition.
    fn facts(&mut self, condition: &Expr, facts: &mut Vec<String>) {
        for operand in condition.children() {
            let text = self.rule.excerpt(operand.span);
            let shown = match self.cx.eval(operand) {
                Ok(Value::Bool(_)) if !operand.children().is_empty() => {
                    self.facts(operand, facts);
                    continue;
                }
                Ok(Value::Node(id)) => format!("{} ({})", (self.name)(id), Value::Type(self.cx.graph()[id].ty.clone())),
                Ok(value) => self.show(&value),
                Err(_) => continue,
            };
            let fact = format!("`{text}` is {shown}");
            if shown != text && !facts.contains(&fact) {
                facts.push(fact);
            }
        }
    }

    fn first_node(&self, expr: &Expr) -> Option<NodeId> {
        match expr.kind {
            ExprKind::Var(slot) => self.cx.values[slot].as_node().ok(),
            _ => expr.children().iter().find_map(|child| self.first_node(child)),
        }
    }
}
