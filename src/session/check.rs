//! The `check` call, and a session that gives its verdicts one rule at a time.

use serde::{Deserialize, Serialize};

use super::{Call, Engine, Failure, Problem, Rules, utf16_offset};
use stepfold_base::diagnostic::{Diagnostic, counted};
use stepfold_check::{Checker, Counterexample, Effort, Report, Verdict};
use stepfold_data::write;
use stepfold_formats::program;
use stepfold_ir::Language;
use stepfold_rules::Rule;

/// Checks every rule of a set, or the one that `line` lies in.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Check {
    pub rules: Rules,
    /// With it, problems elsewhere in the text are no failure.
    #[serde(default)]
    pub line: Option<usize>,
    /// Searches less, and offers no mends.
    #[serde(default)]
    pub quick: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checked {
    pub rules: Vec<Judged>,
}

/// Reads rules, and keeps those that are well formed for [`CheckRule`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OpenCheck {
    pub session: String,
    pub rules: Rules,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Listing {
    /// `tensor`, `generic` or a Go target.
    pub language: String,
    pub rules: Vec<Listed>,
    pub problems: Vec<Problem>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Listed {
    pub line: usize,
    pub name: String,
    pub text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub assumes: Vec<String>,
}

/// Checks one rule of a [`Listing`], by its place there.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CheckRule {
    pub session: String,
    pub index: usize,
    #[serde(default)]
    pub quick: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Judged {
    #[serde(flatten)]
    pub rule: Listed,
    /// `proved`, `tested`, `refuted`, `vacuous` or `unsupported`.
    pub verdict: String,
    /// A few words to follow the verdict.
    pub summary: String,
    /// Sentences on how it was reached.
    pub notes: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cases: Option<u64>,
    /// The op or helper that keeps an unsupported rule from being checked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missing: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counterexample: Option<Example>,
    /// What breaks without each assumption.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub costs: Vec<(String, Example)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mend: Option<Mending>,
}

/// `rewrite` and `run` take its program and its rule, and `read` its inputs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Example {
    pub kind: String,
    pub given: Vec<Binding>,
    pub before: String,
    pub after: String,
    pub rule: String,
    pub program: String,
    pub inputs: Vec<Binding>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Binding {
    pub name: String,
    pub r#type: String,
    pub value: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mending {
    pub addition: String,
    /// Of the mended rule, with its summary.
    pub verdict: String,
    pub summary: String,
    /// What to insert in the text, and where, in UTF-16 units.
    pub insert: String,
    pub at: usize,
}

pub struct Session {
    pub checker: Checker,
    text: String,
}

impl Session {
    /// With the problems of the rules that it leaves out.
    pub fn new(name: &str, text: &str, language: Language) -> (Session, Vec<Diagnostic>) {
        let (set, problems) = stepfold_rules::parse(name, text, language);
        (Session { checker: Checker::new(set, text), text: text.to_owned() }, problems)
    }

    fn read(engine: &Engine, rules: &Rules) -> Result<(Session, Vec<Problem>), Failure> {
        let (session, problems) = match rules {
            Rules::BuiltIn(name) => {
                stepfold_rules::built_in(name).map(|set| Session::new(set.name, set.text, set.language))?
            }
            Rules::Own(source) => {
                let content = source.content(engine)?;
                let text = &*stepfold_formats::text_of(&content);
                let name = source.name.as_deref().unwrap_or("rules");
                Session::new(name, text, stepfold_rules::language_of(name, text, None))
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
        program: program::print(&found.program).text,
        inputs: inputs.collect(),
    }
}

impl Example {
    /// One line, such as `x = -0: 0 becomes -0`.
    pub fn sentence(&self) -> String {
        let shown = |it: &Binding| match &*it.r#type {
            "" => format!("{} = {}", it.name, it.value),
            ty => format!("{} = {} ({ty})", it.name, it.value),
        };
        let given: Vec<String> = self.given.iter().map(shown).collect();
        format!(
            "{}{}{} becomes {}",
            given.join(", "),
            if given.is_empty() { "" } else { ": " },
            self.before,
            self.after
        )
    }
}

impl Call for Check {
    const NAME: &str = "check";
    type Reply = Checked;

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

impl Call for OpenCheck {
    const NAME: &str = "check_open";
    type Reply = Listing;

    fn answer(self, engine: &mut Engine) -> Result<Listing, Failure> {
        let (session, problems) = Session::read(engine, &self.rules)?;
        let language = if let Language::Go(target) = session.checker.language() { target.name() } else { "tensor" };
        let rules = session.checker.rules().map(|rule| session.listed(rule)).collect();
        engine.sessions.open(&self.session, session);
        Ok(Listing { language: language.to_owned(), rules, problems })
    }
}

impl Call for CheckRule {
    const NAME: &str = "check_rule";
    type Reply = Judged;

    fn answer(self, engine: &mut Engine) -> Result<Judged, Failure> {
        let judged = engine.sessions.get::<Session>(&self.session)?.judge(self.index, self.quick);
        judged.ok_or_else(|| Failure::new(format!("There is no rule number {}. They are counted from 0.", self.index)))
    }
}
