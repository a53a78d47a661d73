//! The session's rule sets: reading them, naming their rules, and listing them.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::HashMap;
use std::rc::Rc;

use super::history;
use crate::languages;
use crate::{Engine, Handler};
use stepfold_base::diagnostic::{counted, listed};
use stepfold_go::Target;
use stepfold_ir::Language;
use stepfold_protocol::rewriting::{
    BuiltInSet, ListRules, ListSets, RuleCard, RuleKey, RuleKind, RuleRow, Rules, SetReport, SetSource, Sets,
};
use stepfold_protocol::{Failure, utf16_offset};
use stepfold_rules::{Rewriter, Rule, RuleId, RuleLanguage, RuleSet};

/// A set as it was read, kept so that typing elsewhere does not read it again.
pub struct ReadSet {
    pub source: SetSource,
    /// What the rules' spans refer to.
    text: String,
    /// Of the program that it was read for.
    language: &'static dyn Language,
    pub set: Rc<RuleSet>,
    pub report: SetReport,
    /// By line, for each rule that can never fire, why.
    shadowed: OnceCell<HashMap<usize, String>>,
}

impl ReadSet {
    pub fn new(source: &SetSource, language: &'static dyn Language) -> ReadSet {
        let (set, report) = read(source, language);
        let text = text_of(source).unwrap_or_default().into_owned();
        ReadSet { source: source.clone(), text, language, set: Rc::new(set), report, shadowed: OnceCell::new() }
    }

    pub fn is(&self, source: &SetSource, language: &'static dyn Language) -> bool {
        self.language == language && self.source == *source
    }

    /// The machine that the set is written for, or `Generic` for any. Absent if it is for no Go function.
    pub fn target(&self) -> Option<Target> {
        if Target::unsupported_in_file_name(&self.source.name).is_some() {
            return None;
        }
        let own = Target::of_language(language_of(&self.source, &text_of(&self.source)?, &Target::Generic))?;
        // Machines share the names of ops, and then the session knows better than the text.
        let read = Target::of_language(self.set.language).filter(|_| own != Target::Generic && !self.report.is_skipped);
        Some(read.unwrap_or(own))
    }

    fn shadowed(&self) -> &HashMap<usize, String> {
        self.shadowed.get_or_init(|| {
            let line_at = |at| self.set.rules.iter().find(|rule| rule.span.range().contains(&at)).map(|rule| rule.line);
            stepfold_rules::shadowed(&self.set)
                .into_iter()
                .filter_map(|found| Some((line_at(found.span?.start)?, found.message)))
                .collect()
        })
    }
}

fn text_of(source: &SetSource) -> Option<Cow<'_, str>> {
    let own = source.text.as_ref().map(|text| stepfold_formats::text_of(text.as_bytes()));
    own.or_else(|| languages::built_in(&source.name).ok().map(|set| set.text.into()))
}

/// A text that suits no language is held to the program's, so that its mistakes are shown.
fn language_of(source: &SetSource, text: &str, program: &'static dyn Language) -> &'static dyn RuleLanguage {
    if let Ok(built_in) = languages::built_in(&source.name) {
        return built_in.language;
    }
    let found = languages::language_of(&source.name, text, Some(program));
    let is_foreign = !is_same_kind(found, program);
    if is_foreign && !stepfold_rules::parse(&source.name, text, found).1.is_empty() {
        return languages::frontend(program);
    }
    found
}

/// Whether both are for tensor programs, or both for Go.
fn is_same_kind(a: &dyn Language, b: &dyn Language) -> bool {
    a.is_tensor() == b.is_tensor()
}

fn read(source: &SetSource, program: &'static dyn Language) -> (RuleSet, SetReport) {
    let none = || RuleSet::new(&source.name, languages::frontend(program), Vec::new());
    let Some(text) = &text_of(source) else {
        let problems = Failure::in_text("", Vec::from_iter(languages::built_in(&source.name).err())).errors;
        return (none(), SetReport { problems, ..SetReport::default() });
    };
    if let Some(machine) = Target::unsupported_in_file_name(&source.name) {
        let understood = format!("Skipped: it is for {machine}, which stepfold does not support");
        return (none(), SetReport { understood, is_skipped: true, ..SetReport::default() });
    }
    let language = language_of(source, text, program);
    if !program.admits(language) {
        let meant_for = match is_same_kind(language, program) {
            true => language.name().to_owned(),
            false => format!("{}s", languages::frontend(language).noun()),
        };
        let understood = format!("Skipped: it is for {meant_for}");
        return (none(), SetReport { understood, is_skipped: true, ..SetReport::default() });
    }
    let (set, problems) = stepfold_rules::parse(&source.name, text, language);
    let mut understood = counted(set.written().count(), "rule");
    let unsupported: Vec<_> = set.written().filter_map(|rule| Some((rule[0].span, lacking(rule)?))).collect();
    if !unsupported.is_empty() {
        understood += &format!(", {} unsupported", unsupported.len());
    }
    let warnings = unsupported
        .into_iter()
        .map(|(span, lack)| stepfold_base::diagnostic::Diagnostic::at(span, format!("Unsupported: {lack}")));
    let warnings = Failure::in_text(text, warnings.collect::<Vec<_>>()).errors;
    (set, SetReport { problems: Failure::in_text(text, problems).errors, warnings, understood, is_skipped: false })
}

fn lacking(expansions: &[Rule]) -> Option<String> {
    let rule = expansions.iter().find(|rule| !rule.missing.is_empty())?;
    Some(format!("it needs {}, which stepfold lacks.", listed(&rule.missing, "and")))
}

#[derive(Clone, Default)]
pub struct Rulebook(pub Vec<Rc<ReadSet>>);

impl Rulebook {
    pub fn sets(&self) -> Vec<Rc<RuleSet>> {
        self.0.iter().map(|read| read.set.clone()).collect()
    }

    /// The first expansion of each written rule.
    pub fn written(&self) -> impl Iterator<Item = (RuleId, &[Rule])> {
        self.0.iter().enumerate().flat_map(|(set, read)| {
            read.set.written().scan(0, move |next, expansions| {
                *next += expansions.len();
                Some((RuleId { set, index: *next - expansions.len() }, expansions))
            })
        })
    }

    pub fn expansions(&self, key: &RuleKey) -> impl Iterator<Item = RuleId> {
        let has_name =
            |(id, rules): &(RuleId, &[Rule])| self.0[id.set].source.name == key.set && *rules[0].name == key.name;
        let found = self.written().filter(has_name).nth(key.nth);
        found
            .into_iter()
            .flat_map(|(id, rules)| (id.index..id.index + rules.len()).map(move |index| RuleId { index, ..id }))
    }

    /// `rewriter` runs these sets.
    pub fn switch_off(&self, off: &[RuleKey], rewriter: &mut Rewriter) {
        for id in off.iter().flat_map(|key| self.expansions(key).take(1)) {
            rewriter.switch_off(id.set, rewriter.rule(id).line);
        }
    }

    pub fn key(&self, id: RuleId) -> RuleKey {
        let set = &self.0[id.set].set;
        let line = set.rules[id.index].line;
        let name = &set.rules[set.rules.partition_point(|rule| rule.line < line)].name;
        let nth = set.written().filter(|rules| rules[0].line < line && rules[0].name == *name).count();
        RuleKey { set: set.name.clone(), name: name.to_string(), nth }
    }

    pub fn card(&self, id: RuleId) -> RuleCard {
        let read = &self.0[id.set];
        let (rule, text) = (&read.set.rules[id.index], &read.text);
        RuleCard {
            key: self.key(id),
            name: rule.name.to_string(),
            line: rule.line,
            range: (utf16_offset(text, rule.span.start), utf16_offset(text, rule.span.end)),
            text: rule.text(),
            why: rule.why.to_string(),
            assumes: rule.assumes.iter().map(ToString::to_string).collect(),
        }
    }

    /// The rule as its author laid it out, alternatives and all.
    pub fn written_text(&self, id: RuleId) -> &str {
        let read = &self.0[id.set];
        read.text.get(read.set.rules[id.index].span.range()).unwrap_or_default()
    }
}

/// Whether each word is the rule's line number, or part of its name, its set's name or its text.
pub fn answers_to(rule: &Rule, set: &str, words: &str) -> bool {
    let words = words.to_lowercase();
    let mut words = words.split([' ', ',']).filter(|word| !["", "line"].contains(word)).peekable();
    let text = words.peek().map(|_| format!("{} {set} {}", rule.name, rule.text()).to_lowercase()).unwrap_or_default();
    words.all(|word| word.parse().map_or_else(|_| text.contains(word), |line: usize| line == rule.line))
}

impl Handler for ListRules {
    fn answer(self, engine: &mut Engine) -> Result<Rules, Failure> {
        list_rules(&self, engine, usize::MAX)
    }
}

/// The rules, with how often each fired in the first `steps` steps.
pub fn list_rules(request: &ListRules, engine: &mut Engine, steps: usize) -> Result<Rules, Failure> {
    const MOST_LISTED: usize = 100;
    let history = history(engine, &request.session)?;
    let (rewriter, book) = (&history.rewriter, &history.rulebook);
    let mut firings: HashMap<(usize, usize), usize> = HashMap::new();
    for step in rewriter.steps().iter().take(steps) {
        *firings.entry((step.rule.set, rewriter.rule(step.rule).line)).or_default() += 1;
    }
    let fired = |id: RuleId| firings.get(&(id.set, rewriter.rule(id).line)).copied().unwrap_or(0);
    let shadowed = |id: RuleId| book.0[id.set].shadowed().get(&rewriter.rule(id).line);
    let is = |kind, &(id, expansions): &(RuleId, &[Rule])| match kind {
        RuleKind::Fired => fired(id) > 0,
        RuleKind::Off => rewriter.is_off(id),
        RuleKind::Unsupported => lacking(expansions).is_some(),
        RuleKind::Shadowed => shadowed(id).is_some(),
    };
    let mut all: Vec<_> = book.written().collect();
    let kinds = [RuleKind::Fired, RuleKind::Off, RuleKind::Unsupported, RuleKind::Shadowed];
    let counts = kinds.map(|kind| (kind, all.iter().filter(|rule| is(kind, rule)).count())).to_vec();
    let total = all.len();
    all.retain(|rule| {
        let is_found = |each| answers_to(each, &book.0[rule.0.set].source.name, &request.search);
        request.only.is_none_or(|kind| is(kind, rule)) && rule.1.iter().any(is_found)
    });
    // A rule that was just switched off stays near the top, where its switch is.
    all.sort_by_key(|&(id, _)| (!rewriter.is_off(id), std::cmp::Reverse(fired(id))));
    let row = |&(id, expansions): &(RuleId, &[Rule])| RuleRow {
        rule: RuleCard { text: book.written_text(id).to_owned(), ..book.card(id) },
        fired: fired(id),
        unsupported: lacking(expansions),
        shadowed: shadowed(id).cloned(),
    };
    Ok(Rules {
        rows: all.iter().take(MOST_LISTED).map(row).collect(),
        more: all.len().saturating_sub(MOST_LISTED),
        total,
        counts,
    })
}

impl Handler for ListSets {
    fn answer(self, _: &mut Engine) -> Result<Sets, Failure> {
        let sets = languages::built_in_sets().map(|set| BuiltInSet {
            name: set.name.to_owned(),
            summary: set.summary.to_owned(),
            text: set.text.to_owned(),
            is_go: Target::of_language(set.language).is_some(),
        });
        Ok(Sets { sets: sets.collect() })
    }
}
