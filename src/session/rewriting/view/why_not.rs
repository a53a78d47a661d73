//! Why rules do not fire: for one rule or all, on one node or all.

use std::collections::HashSet;

use crate::rewriting::history::History;
use crate::rewriting::rulebook::answers_to;
use crate::rewriting::snapshot::Snapshot;
use crate::rewriting::{graph_site, wire_site};
use stepfold_protocol::rewriting::{Miss, Misses, Site, WhyNot};
use stepfold_rules::RuleId;

const MOST_LISTED: usize = 20;
const MOST_SITES: usize = 500;
/// Each try tidies the whole program first, so their number is bounded by this over its size.
const WORK: usize = 400_000;

struct Try {
    rule: RuleId,
    site: Site,
    /// Absent if the rule can fire.
    miss: Option<stepfold_rules::Miss>,
}

pub fn misses(history: &mut History, request: &WhyNot) -> Misses {
    let program = history.snapshot(request.at.step);
    history.rewriter.seek(request.at.step);
    let shown = program.shown_sites();
    let chosen = request.site.filter(|site| shown.contains(site));
    let named = named_rules(history, &request.rule);
    let (mut tries, untried) = try_rules(history, &program, chosen, named.as_deref());

    let nearness = |each: &Try| each.miss.as_ref().map_or((usize::MAX, 1.0), |miss| (miss.passed, miss.progress));
    tries.sort_by(|a, b| nearness(b).0.cmp(&nearness(a).0).then(nearness(b).1.total_cmp(&nearness(a).1)));
    // Asked about nothing in particular, each node gives only its nearest miss.
    let is_overview = chosen.is_none() && named.is_none();
    let mut seen = HashSet::new();
    tries.retain(|each| {
        let rule = (each.rule.set, history.rewriter.rule(each.rule).line);
        seen.insert((program.shown_as(each.site), (!is_overview).then_some(rule)))
    });
    if is_overview {
        tries.sort_by_key(|each| each.miss.is_none());
    }
    let otherwise = match (&named, chosen) {
        (Some(named), _) if named.is_empty() => "No rule has that name, line or text. Check the Rules tab.".to_owned(),
        (Some(named), _) => {
            let op = &history.rewriter.rule(named[0]).pattern.op;
            format!("The rule starts with {op}, and the program has no {op} at this step.")
        }
        (None, Some(site)) => format!("No rule starts with the op of {}.", program.title(site)),
        (None, None) => "No rule starts with any op of the program at this step.".to_owned(),
    };
    let listed =
        shown.iter().take(MOST_SITES).chain(shown.iter().skip(MOST_SITES).filter(|&&site| Some(site) == chosen));
    Misses {
        misses: tries.iter().take(MOST_LISTED).map(|each| describe(history, &program, request, each)).collect(),
        more: tries.len().saturating_sub(MOST_LISTED),
        is_partial: untried,
        otherwise,
        sites: listed.map(|&site| (site, program.title(site))).collect(),
    }
}

/// Absent when no rule is named. A rule's exact name wins over the rules that only mention it.
fn named_rules(history: &History, words: &str) -> Option<Vec<RuleId>> {
    let (rewriter, words) = (&history.rewriter, words.trim());
    let all = rewriter
        .sets()
        .iter()
        .enumerate()
        .flat_map(|(set, of)| (0..of.rules.len()).map(move |index| RuleId { set, index }));
    let exact: Vec<RuleId> = all.clone().filter(|&id| rewriter.rule(id).name.eq_ignore_ascii_case(words)).collect();
    let is_found = |id: &RuleId| answers_to(rewriter.rule(*id), &rewriter.sets()[id.set].name, words);
    (!words.is_empty()).then(|| if exact.is_empty() { all.filter(is_found).collect() } else { exact })
}

/// Also says whether there were too many to try.
fn try_rules(
    history: &mut History,
    program: &Snapshot,
    chosen: Option<Site>,
    named: Option<&[RuleId]>,
) -> (Vec<Try>, bool) {
    let rewriter = &mut history.rewriter;
    let shown: HashSet<Site> = chosen.map_or_else(|| program.shown_sites(), |site| vec![site]).into_iter().collect();
    // A rule for an op with several results may start at one of those.
    let is_copy = |site| program.node(site).is_some_and(|id| program.graph.source(id) != id);
    let sites = rewriter
        .sites()
        .into_iter()
        .filter(|&site| !is_copy(wire_site(site)) && shown.contains(&program.shown_as(wire_site(site))));
    let is_named = |rule: &RuleId| named.is_none_or(|named| named.binary_search(rule).is_ok());
    let mut pairs: Vec<_> = sites
        .flat_map(|site| rewriter.rules_at(site).into_iter().filter(is_named).map(move |rule| (rule, site)))
        .collect();
    if let (true, Some(site), Some(named)) = (pairs.is_empty(), chosen, named) {
        pairs.extend(named.iter().map(|&rule| (rule, graph_site(site))));
    }
    let affordable = (WORK / program.graph.node_count().max(1)).max(8);
    let tries = pairs.iter().take(affordable).map(|&(rule, site)| Try {
        rule,
        site: wire_site(site),
        miss: rewriter.why_not(rule, site, &|id| program.name(id)),
    });
    (tries.collect(), pairs.len() > affordable)
}

fn describe(history: &History, program: &Snapshot, question: &WhyNot, Try { rule, site, miss }: &Try) -> Miss {
    let (card, written) = (history.rulebook.card(*rule), history.rewriter.rule(*rule));
    let failed = miss.as_ref().filter(|miss| miss.span != written.span).and_then(|miss| {
        let through = written.excerpt(stepfold_base::diagnostic::Span::new(written.span.start, miss.span.end)).len();
        Some((through.checked_sub(written.excerpt(miss.span).len())?, through))
    });
    Miss {
        rule: card,
        title: program.title(*site),
        reason: miss.as_ref().map_or_else(|| fate(history, question, *rule, *site), |miss| miss.sentence.clone()),
        failed,
        matches: miss.is_none(),
    }
}

/// What becomes, in this run, of a rule that fits.
fn fate(history: &History, question: &WhyNot, rule: RuleId, site: Site) -> String {
    let rewriter = &history.rewriter;
    let (done, to_come) = rewriter.steps().split_at(history.clamp(question.at.step));
    let set_name = |id: RuleId| &rewriter.sets()[id.set].name;
    let is_asked = |id: RuleId| id.set == rule.set && rewriter.rule(id).line == rewriter.rule(rule).line;
    let later_here = || to_come.iter().zip(done.len() + 1..).filter(|(step, _)| step.site == graph_site(site));
    if let Some((_, number)) = later_here().find(|(step, _)| is_asked(step.rule)) {
        return format!("It fits here, and fires at step {number}.");
    }
    if question.is_by_hand {
        return "It fits here. Choose it under Fire next.".to_owned();
    }
    if let Some(last) = done.last().filter(|last| last.rule.set > rule.set) {
        let (own, later) = (set_name(rule), set_name(last.rule));
        return format!("It fits here, but its set has already run. Move {own} below {later}, or fire it by hand.");
    }
    if let Some((step, number)) = later_here().next() {
        return format!("It fits here, but {} takes the node first, at step {number}.", rewriter.rule(step.rule).name);
    }
    let is_set_finished = history.run.is_settled || to_come.last().is_some_and(|last| last.rule.set > rule.set);
    if is_set_finished {
        "It fits here, but other firings change or remove what it matches before its turn comes.".to_owned()
    } else {
        "It fits here, but the run stops before its turn comes.".to_owned()
    }
}
