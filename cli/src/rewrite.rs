//! `stepfold rewrite`: rules on a program.

use std::io::Write;
use std::path::PathBuf;

use annotate_snippets::Level;
use clap::Args;
use stepfold_base::diagnostic::{Diagnostic, Span, counted};
use stepfold_protocol::{self as protocol, IdentifyProgram, Problem, ProgramLanguage, Rewritten};
use stepfold_session::{Engine, Handler};

use crate::filecheck;
use crate::input::Document;
use crate::output::save;
use crate::program::ProgramArgs;
use crate::report::{Failure, Outcome, draw, in_bytes, tell};
use crate::rules::{RuleFile, built_in_sets};
use crate::steps::{tell_assumptions, tell_steps};

/// A line that parts the programs of one test file.
const SEPARATOR: &str = "// -----";
/// The blob that a rewritten model is written to.
const MODEL: &str = "model";

#[derive(Args)]
#[command(after_help = built_in_sets())]
pub struct Rewrite {
    #[command(flatten)]
    program: ProgramArgs,
    /// A built-in set, a file of rules, or one of Go's own by name, such as AMD64. Each runs until none of its rules
    /// applies, and then the next starts [default: simplify, onnx-simplify for ONNX, or go-simplify for Go]
    #[arg(short, long, value_name = "SET|FILE", value_delimiter = ',')]
    rules: Vec<String>,
    /// Show each firing and the lines that it changed, as comments before the result
    #[arg(long)]
    steps: bool,
    /// Check the result against the program's `// CHECK:` lines, and do not print it
    #[arg(long)]
    filecheck: bool,
    /// The word that starts a check
    #[arg(long, value_name = "WORD", default_value = "CHECK", requires = "filecheck")]
    check_prefix: String,
    /// Take PROGRAM for a file of rules, and print the share of them that can run
    #[arg(long, conflicts_with_all = ["rules", "steps", "filecheck", "output"])]
    coverage: bool,
    /// Save the result: as a model if the name ends in .onnx, and otherwise as text
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Rewrite {
    pub fn run(self, out: &mut dyn Write) -> Outcome {
        let engine = &mut Engine::new();
        if self.coverage {
            return RuleFile::open(engine, &self.program.program)?.tell_coverage(engine, out);
        }
        let document = self.program.open(engine)?;
        let text = &document.text;
        let checks = self.filecheck.then(|| filecheck::parse(text, &self.check_prefix));
        let checks = checks.transpose().map_err(|faults| Failure::in_text(&document.name, text, &faults))?;
        let mut files = self.rules.iter().map(|name| RuleFile::open(engine, name)).collect::<Outcome<Vec<_>>>()?;
        let language = IdentifyProgram { program: document.source() }.answer(engine)?;
        if files.is_empty() {
            let usual = match language {
                ProgramLanguage { is_go: true, .. } => "go-simplify",
                ProgramLanguage { is_onnx: true, .. } => "onnx-simplify",
                _ => "simplify",
            };
            files.push(RuleFile::open(engine, usual)?);
        }
        if self.saves_model() && parts(text).len() > 1 {
            return Err(Failure::new("The file holds several programs, and an .onnx file holds one."));
        }
        let listing = self.saves_model() || (language.is_onnx && self.output.is_none());
        let mut results = Vec::new();
        for rewritten in self.rewrite_parts(engine, &document, &files, listing)? {
            results.push(self.report(rewritten, &files, out)?);
        }
        let result = results.join(&format!("\n{SEPARATOR}\n\n"));
        match &self.output {
            Some(path) if self.saves_model() => save(path, &engine.take_blob(MODEL).unwrap_or_default())?,
            Some(path) => save(path, result.as_bytes())?,
            None if checks.is_none() => out.write_all(result.as_bytes())?,
            None => {}
        }
        let Some(checks) = checks else { return Ok(()) };
        let checked = filecheck::check(&checks, &result);
        if !checked.misses.is_empty() {
            return Err(checked.failure(&document.name, text));
        }
        Ok(writeln!(out, "{}: {} passed.", document.name, counted(checks.len(), "check"))?)
    }

    fn saves_model(&self) -> bool {
        self.output.as_ref().and_then(|path| path.extension()).is_some_and(|end| end.eq_ignore_ascii_case("onnx"))
    }

    /// One for each part of the file, or the faults of them all.
    fn rewrite_parts(
        &self,
        engine: &mut Engine,
        whole: &Document,
        files: &[RuleFile],
        listing: bool,
    ) -> Outcome<Vec<Rewritten>> {
        let as_document = |(start, part): (usize, &str)| (start, Document::new(engine, &whole.name, part.into()));
        let parts: Vec<_> = parts(&whole.text).into_iter().map(as_document).collect();
        let mut replies = Vec::new();
        let mut faults = Vec::new();
        for (start, part) in
            parts.iter().map(|(start, part)| (*start, part)).chain(parts.is_empty().then_some((0, whole)))
        {
            let request = protocol::Rewrite {
                program: part.source(),
                rules: files.iter().map(|file| file.rules.clone()).collect(),
                fetch: self.program.fetch.clone(),
                pass: self.program.pass.clone(),
                explain: self.steps,
                listing,
                to: self.saves_model().then(|| MODEL.to_owned()),
            };
            let in_whole = |problem: &Problem| {
                let fault = in_bytes(&part.text, problem);
                Diagnostic { span: fault.span.map(|span| Span::new(start + span.start, start + span.end)), ..fault }
            };
            match request.answer(engine) {
                Ok(reply) => replies.push(reply),
                Err(failure) if failure.errors[0].field.as_deref() == Some("program") => {
                    faults.extend(failure.errors.iter().map(in_whole));
                }
                Err(failure) => {
                    let file = named(files, failure.errors[0].file.as_deref());
                    return Err(file.map_or_else(|| failure.clone().into(), |file| file.blame(&failure.errors)));
                }
            }
        }
        if faults.is_empty() { Ok(replies) } else { Err(Failure::in_text(&whole.name, &whole.text, &faults)) }
    }

    /// Tells how a part was rewritten, and gives its text.
    fn report(&self, rewritten: Rewritten, files: &[RuleFile], out: &mut dyn Write) -> Outcome<String> {
        for warning in &rewritten.warnings {
            if let Some(Document { name, text, .. }) = named(files, warning.field.as_deref()) {
                tell(draw(Level::WARNING, name, text, &in_bytes(text, warning)));
            }
        }
        tell_assumptions(&rewritten.steps);
        if self.steps {
            tell_steps(&rewritten.steps, out)?;
        }
        rewritten.stopped.map_or(Ok(rewritten.program), |why| Err(Failure::new(why)))
    }
}

fn named<'a>(files: &'a [RuleFile], name: Option<&str>) -> Option<&'a Document> {
    files.iter().map(|file| &file.document).find(|document| Some(&*document.name) == name)
}

/// The parts between separators that hold more than comments, each with its offset.
fn parts(text: &str) -> Vec<(usize, &str)> {
    let (mut parts, mut start, mut end) = (Vec::new(), 0, 0);
    for line in text.split_inclusive('\n') {
        if line.trim() == SEPARATOR {
            parts.push((start, &text[start..end]));
            start = end + line.len();
        }
        end += line.len();
    }
    parts.push((start, &text[start..]));
    parts.retain(|(_, part)| part.lines().map(str::trim).any(|line| !line.is_empty() && !line.starts_with("//")));
    parts
}
