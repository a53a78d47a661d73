//! The `check` call, and a session that gives its verdicts one rule at a time.

use super::{Engine, Handler};
use crate::languages;
use stepfold_base::diagnostic::{Diagnostic, counted};
use stepfold_check::{Checker, Counterexample, Effort, Report, Verdict};
use stepfold_data::write;
use stepfold_ir::Language;
use stepfold_protocol::check::{
    Binding, Check, CheckRule, Checked, Example, Judged, Listed, Listing, Mending, OpenCheck,
};
use stepfold_protocol::{Failure, Problem, Rules, utf16_offset};
use stepfold_rules::Rule;

pub struct Session {
    pub checker: Checker,
    text: String,
}

impl Session {
    /// With the problems of the rules that it leaves out.
    pub fn new(name: &str, text: &str, language: &dyn Language) -> (Session, Vec<Diagnostic>) {
        let (checker, problems) = Checker::new(name, text, languages::frontend(language));
        (Session { checker, text: text.to_owned() }, problems)
    }

    fn read(engine: &Engine, rules: &Rules) -> Result<(Session, Vec<Problem>), Failure> {
        let (session, problems) = match rules {
            Rules::BuiltIn(name) => {
                languages::built_in(name).map(|set| Session::new(set.name, set.text, set.language))?
            }
            Rules::Own(source) => {
                let content = engine.content(source)?;
                let text = &*stepfold_formats::text_of(&content);
                let name = source.name.as_deref().unwrap_or("rules");
                Session::new(name, text, languages::language_of(name, text, None))
            }
        };
        let problems = Failure::in_text(&session.text, problems).in_field("rules").errors;
        Ok((session, problems))
    }

    fn listed(&self, rule: &Rule) -> Listed {
        let assumes = rule.assumes.iter().map(ToString::to_string).collect();
        Listed { line: rule.line, name: rule.name.to_string(), text: self.checker.source(rule).to_owned(), assumes }
    }

    /// The verdict on rule number `index`, if there is one.
    pub fn judge(&self, index: usize, quick: bool) -> Option<Judged> {
        let Report { verdict, costs, mend } =
            self.checker.check(index, if quick { Effort::QUICK } else { Effort::FULL })?;
        let mend = mend.map(|mend| Mending {
            addition: mend.addition,
            verdict: mend.verdict.name().to_owned(),
            summary: self.summary(&mend.verdict),
            at: utf16_offset(&self.text, mend.insertion.0),
            insert: mend.insertion.1,
        });
        let mut judged = Judged {
            rule: self.listed(self.checker.rules().nth(index)?),
            verdict: verdict.name().to_owned(),
            summary: self.summary(&verdict),
            notes: Vec::new(),
            cases: None,
            missing: None,
            counterexample: None,
            costs: costs.iter().map(|cost| (cost.assumption.to_string(), example(&cost.example))).collect(),
            mend,
        };
        match verdict {
            Verdict::Refuted(found) => judged.counterexample = Some(example(&found)),
            Verdict::Proved(notes) => judged.notes = notes,
            Verdict::Tested { cases, notes } => (judged.cases, judged.notes) = (Some(cases), notes),
            Verdict::Vacuous(reason) => judged.notes = vec![reason],
            Verdict::Unsupported { missing, reason } => (judged.missing, judged.notes) = (Some(missing), vec![reason]),
        }
        Some(judged)
    }

    fn summary(&self, verdict: &Verdict) -> String {
        match verdict {
            Verdict::Refuted(found) => found.kind.phrase().to_owned(),
            Verdict::Proved(_) => "for all inputs".to_owned(),
            Verdict::Tested { cases, .. } => format!("no counterexample in {}", counted(cases, "case")),
            Verdict::Vacuous(_) => "its guard never holds".to_owned(),
            Verdict::Unsupported { missing, .. } => format!("because of {missing}"),
        }
    }
}

fn example(found: &Counterexample) -> Example {
    let given =
        found.given.iter().map(|it| Binding { name: it.name.clone(), r#type: it.ty.clone(), value: it.value.clone() });
    let inputs = found.inputs.iter().map(|(name, x)| Binding {
        name: name.clone(),
        r#type: x.dtype().to_string(),
        value: if x.is_empty() { write::literal(x) } else { x.to_string() },
    });
    Example {
        kind: found.kind.phrase().to_owned(),
        given: given.collect(),
        before: found.before.clone(),
        after: found.after.clone(),
        rule: found.rule.clone(),
        program: languages::print(&found.program).text,
        inputs: inputs.collect(),
    }
}

impl Handler for Check {
    fn answer(self, engine: &mut Engine) -> Result<Checked, Failure> {
        let (session, errors) = Session::read(engine, &self.rules)?;
        if self.line.is_none() && !errors.is_empty() {
            return Err(Failure { errors });
        }
        let line_of = |offset: usize| 1 + session.text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
        let is_wanted = |rule: &Rule| {
            self.line.is_none_or(|line| {
                line.abs_diff(rule.line) < 100 && (line_of(rule.span.start)..=line_of(rule.span.end)).contains(&line)
            })
        };
        let wanted = session.checker.rules().enumerate().filter(|(_, rule)| is_wanted(rule));
        Ok(Checked { rules: wanted.filter_map(|(index, _)| session.judge(index, self.quick)).collect() })
    }
}

impl Handler for OpenCheck {
    fn answer(self, engine: &mut Engine) -> Result<Listing, Failure> {
        let (session, problems) = Session::read(engine, &self.rules)?;
        let language = session.checker.language().name();
        let rules = session.checker.rules().map(|rule| session.listed(rule)).collect();
        engine.sessions.open(&self.session, session);
        Ok(Listing { language: language.to_owned(), rules, problems })
    }
}

impl Handler for CheckRule {
    fn answer(self, engine: &mut Engine) -> Result<Judged, Failure> {
        let judged = engine.sessions.get::<Session>(&self.session)?.judge(self.index, self.quick);
        judged.ok_or_else(|| Failure::new(format!("There is no rule number {}. They are counted from 0.", self.index)))
    }
}
