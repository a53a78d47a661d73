//! The list of steps, one step's frame and picture, and the firings that could come next.

use super::numbers::lists;
use super::picture::{self, Marks};
use crate::rewriting::history::History;
use crate::rewriting::snapshot::Snapshot;
use crate::rewriting::wire_site;
use stepfold_ir::{Graph, structural};
use stepfold_protocol::Failure;
use stepfold_protocol::rewriting::{
    Binding, Choices, Draw, Effect, Firing, Frame, GetFrame, ListChoices, ListSteps, Pick, Picture, Radix, Site,
    StepRow, Steps,
};
use stepfold_rules::Value;

pub fn list(history: &mut History, request: &ListSteps) -> Steps {
    /// Rows come in pages, so that the list holds still while the player moves through it.
    const PAGE: usize = 50;
    let (current, words) = (history.clamp(request.at.step), request.filter.trim().to_lowercase());
    let last = history.run.last;
    let passes = |&step: &usize| {
        (!request.changes_only || matches!(history.effect(step), Effect::Changed | Effect::Rounding))
            && (words.is_empty() || searchable(history, step, request.at.radix).contains(&words))
    };
    let passing: Vec<usize> = (0..=last).filter(passes).collect();
    let place = passing.partition_point(|&step| step < current);
    let from = (place / PAGE).saturating_sub(1) * PAGE;
    let shown = &passing[from..passing.len().min(from + 3 * PAGE)];
    Steps {
        rows: shown.iter().map(|&step| whole_row(history, step, request.at.radix)).collect(),
        earlier: from,
        later: passing.len() - from - shown.len(),
        passing: (request.changes_only || !words.is_empty()).then_some(passing),
    }
}

fn searchable(history: &mut History, step: usize, radix: Radix) -> String {
    let StepRow { rule, summary, value, .. } = row(history, step, radix);
    let set = step.checked_sub(1).map(|at| &history.rewriter.sets()[history.rewriter.steps()[at].rule.set].name);
    format!("{} {summary} {} {}", rule.unwrap_or_default(), value.unwrap_or_default(), set.map_or("", |name| name))
        .to_lowercase()
}

fn whole_row(history: &mut History, step: usize, radix: Radix) -> StepRow {
    StepRow { cost: history.cost(step), expression: history.expression(step), ..row(history, step, radix) }
}

/// Without what takes a look at the whole program, since a search asks for every row.
fn row(history: &mut History, step: usize, radix: Radix) -> StepRow {
    let value = history
        .record(step)
        .and_then(|record| record.preview.as_ref())
        .map(|preview| preview.in_radix(radix).to_owned());
    let (effect, rewriter) = (history.effect(step), &mut history.rewriter);
    let Some(index) = step.checked_sub(1) else {
        return StepRow { step, value, effect, ..StepRow::default() };
    };
    let (rule, site) = (rewriter.steps()[index].rule, rewriter.steps()[index].site);
    rewriter.seek(index);
    let (graph, was) = (rewriter.graph(), short_op(rewriter.graph(), site));
    let name = match site {
        stepfold_rules::Site::Node(id) => {
            graph[id].name.as_deref().filter(|_| !graph.language.is_tensor()).map(str::to_owned)
        }
        stepfold_rules::Site::Block(id) => Some(graph.block_name(id)),
    };
    rewriter.seek(step);
    let change = match short_op(rewriter.graph(), site) {
        now if [structural::COPY, structural::INVALID].contains(&&*now) => format!("{was} replaced"),
        now if now == was => format!("{was} rewritten"),
        now => format!("{was} → {now}"),
    };
    let summary = name.map_or_else(|| change.clone(), |name| format!("{name} {change}"));
    StepRow { step, rule: Some(rewriter.rule(rule).name.to_string()), summary, value, effect, ..StepRow::default() }
}

/// One result of an op goes by that op's name.
fn short_op(graph: &Graph, site: stepfold_rules::Site) -> String {
    let op = match site {
        stepfold_rules::Site::Node(id) if graph[id].is(structural::RESULT) => {
            &graph[graph.source(graph[id].args[0])].op
        }
        _ => site.op(graph),
    };
    op.trim_start_matches("stablehlo.").to_owned()
}

pub fn frame(history: &mut History, request: &GetFrame) -> Frame {
    const MOST_ELEMENTS: usize = 24;
    let (step, radix) = (history.clamp(request.at.step), request.at.radix);
    let firing = step.checked_sub(1).map(|index| {
        let before = history.snapshot(index);
        let fired = &history.rewriter.steps()[index];
        let bindings = variables(history, index).map(|(name, value)| binding(&before, name, value, radix));
        Firing { rule: history.rulebook.card(fired.rule), bindings: bindings.collect() }
    });
    let (record, after) = (history.record_now(step), history.snapshot(step));
    let effect = history.effect(step);
    let baseline = record.baseline.filter(|_| effect != Effect::Same).map(|step| history.snapshot(step));
    let write = |results: &[_]| lists(results, radix, MOST_ELEMENTS);
    Frame {
        step,
        firing,
        value: after.values.results.as_deref().map(write).map_err(ToString::to_string),
        was: baseline.and_then(|baseline| baseline.values.results.as_deref().map(write).ok()),
        effect,
        drift_since: record.baseline.filter(|_| record.is_drift),
        expressions: [step.checked_sub(1), Some(step)].map(|step| history.expression(step?)),
        cost: history.cost(step),
    }
}

/// What the rule's own names stand for. The names that every rule has come first, and are left out.
fn variables(history: &History, index: usize) -> impl Iterator<Item = (String, &Value)> {
    let fired = &history.rewriter.steps()[index];
    let slots = history.rewriter.rule(fired.rule).slots.iter().zip(&fired.values).skip(stepfold_rules::BLOCK + 1);
    slots.filter_map(|(name, value)| Some((name.as_ref()?.to_string(), value)))
}

fn binding(program: &Snapshot, name: String, value: &Value, radix: Radix) -> Binding {
    let held = value.as_node().ok().map(|id| lists(&program.value(id), radix, 16).join(", "));
    Binding { name, bound: describe(program, value), value: held.filter(|held| !held.is_empty()) }
}

fn describe(program: &Snapshot, value: &Value) -> String {
    match value {
        Value::Node(id) => program.title(Site::Node(id.0)),
        Value::Block(id) => program.title(Site::Block(id.0)),
        Value::List(items) => {
            format!("[{}]", items.iter().map(|item| describe(program, item)).collect::<Vec<_>>().join(", "))
        }
        other => other.to_string(),
    }
}

pub fn draw(history: &mut History, request: &Draw) -> Result<Picture, Failure> {
    let step = history.clamp(request.at.step);
    let Some(index) = step.checked_sub(1) else { return Ok(picture::draw(&history.snapshot(0), None, request)) };
    let (before, after) = (history.snapshot(index), history.snapshot(step));
    let fired = &history.rewriter.steps()[index];
    let marks = Marks {
        before: &before,
        root: wire_site(fired.site),
        matched: history.rewriter.matched(fired).into_iter().map(|id| Site::Node(id.0)).collect(),
        bound: variables(history, index)
            .filter_map(|(name, value)| Some((name, Site::Node(value.as_node().ok()?.0))))
            .collect(),
    };
    Ok(picture::draw(&after, Some(&marks), request))
}

pub fn choices(history: &mut History, request: &ListChoices) -> Choices {
    const MOST_LISTED: usize = 200;
    let program = history.snapshot(request.at.step);
    history.rewriter.seek(request.at.step);
    let mut all = history.rewriter.candidates();
    all.dedup_by_key(|&mut (id, site)| (id.set, history.rewriter.rule(id).line, site));
    let choices = all.iter().take(MOST_LISTED).map(|&(id, site)| {
        let pick = Pick { rule: history.rulebook.key(id), site: wire_site(site) };
        let (rule, title) = (history.rewriter.rule(id), program.title(wire_site(site)).replace("stablehlo.", ""));
        (pick, rule.name.to_string(), format!("line {}, on {title}", rule.line))
    });
    Choices { choices: choices.collect(), more: all.len().saturating_sub(MOST_LISTED) }
}
