//! `stepfold rewrite`: rules on a program.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use annotate_snippets::Level;
use clap::Args;
use stepfold_base::diagnostic::{Diagnostic, Span, counted};
use stepfold_go::Target;
use stepfold_ir::{Graph, Language};
use stepfold_rules::{Rewriter, RuleSet, Stop};
use stepfold_session::languages::{self, Format};

use crate::input::{Document, STANDARD_INPUT};
use crate::output::save;
use crate::program::ProgramArgs;
use crate::report::{Failure, Outcome, draw, tell};
use crate::steps::{tell_assumptions, tell_steps};
use crate::{filecheck, go_rules};

/// A line that parts the programs of one test file.
const SEPARATOR: &str = "// -----";

#[derive(Args)]
#[command(after_help = built_in_sets())]
pub struct Rewrite {
    #[command(flatten)]
    program: ProgramArgs,
    /// A built-in set, a file of rules, or one of Go's own by name, such as AMD64. Each runs until none of its rules
    /// applies, and then the next starts [default: simplify, or go-simplify for Go]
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
    /// Save the result
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn built_in_sets() -> String {
    let sets = languages::built_in_sets().map(|set| format!("\n  {:<16} {}", set.name, set.summary));
    format!("Built-in sets:{}", sets.collect::<String>())
}

impl Rewrite {
    pub fn run(self, out: &mut dyn Write) -> Outcome {
        if self.coverage {
            return go_rules::tell_coverage(&*parse_rules(&open_rules(&self.program.program)?, None)?, out);
        }
        let document = self.program.open()?;
        let text = document.text();
        let checks = self.filecheck.then(|| filecheck::parse(&text, &self.check_prefix));
        let checks = checks.transpose().map_err(|faults| document.blame(faults))?;
        let mut sources: Vec<Document> = self.rules.iter().map(|name| open_rules(name)).collect::<Outcome<_>>()?;
        if sources.is_empty() {
            let is_go = Format::of(&document.bytes).is_go();
            sources.push(open_rules(if is_go { "go-simplify" } else { "simplify" })?);
        }
        let mut results = Vec::new();
        for graph in self.read_programs(&document)? {
            results.push(self.rewrite(graph, &sources, out)?);
        }
        let result = results.join(&format!("\n{SEPARATOR}\n\n"));
        match &self.output {
            Some(path) => save(path, result.as_bytes())?,
            None if checks.is_none() => out.write_all(result.as_bytes())?,
            None => {}
        }
        let Some(checks) = checks else { return Ok(()) };
        let checked = filecheck::check(&checks, &result);
        if !checked.misses.is_empty() {
            return Err(checked.failure(&document.name, &text));
        }
        Ok(writeln!(out, "{}: {} passed.", document.name, counted(checks.len(), "check"))?)
    }

    /// One for each part of the file, or the faults of them all.
    fn read_programs(&self, document: &Document) -> Outcome<Vec<Graph>> {
        let (text, mut graphs, mut faults) = (document.text(), Vec::new(), Vec::new());
        let parts = parts(&text);
        let whole = parts.is_empty().then_some((0, &document.bytes[..]));
        for (start, bytes) in parts.into_iter().map(|(start, part)| (start, part.as_bytes())).chain(whole) {
            let moved = |span: Span| Span::new(start + span.start, start + span.end);
            match languages::read(bytes, Some(&document.name), &self.program.options(), &[]) {
                Ok(graph) => graphs.push(graph),
                Err(more) => {
                    faults.extend(more.into_iter().map(|fault| Diagnostic { span: fault.span.map(moved), ..fault }))
                }
            }
        }
        if faults.is_empty() { Ok(graphs) } else { Err(document.blame(faults)) }
    }

    fn rewrite(&self, graph: Graph, sources: &[Document], out: &mut dyn Write) -> Outcome<String> {
        let (mut sets, mut language) = (Vec::new(), graph.language);
        for source in sources {
            let set = parse_rules(source, Some(language))?;
            if !language.admits(set.language) {
                let message = match (Target::of_language(language), Target::of_language(set.language)) {
                    (Some(its), Some(ours)) => format!("{} is for {ours}, but the function is for {its}.", set.name),
                    _ => format!("{} is for another kind of program. Choose a set with --rules.", set.name),
                };
                return Err(Failure::new(message));
            }
            language = language.after(set.language);
            sets.push(set);
        }
        let mut rewriter = Rewriter::new(graph, sets);
        let stop = rewriter.run();
        for note in rewriter.notes() {
            let (rule, source) = (rewriter.rule(note.rule), &sources[note.rule.set]);
            let fault = Diagnostic::at(rule.span, format!("{} matched, but did not fire: {}.", rule.name, note.fault));
            tell(draw(Level::WARNING, &source.name, &source.text(), &fault));
        }
        tell_assumptions(&rewriter);
        if self.steps {
            tell_steps(&mut rewriter, out)?;
        }
        if stop != Stop::FixedPoint {
            return Err(Failure::new(rewriter.explain(stop)));
        }
        Ok(languages::print(rewriter.graph()).text)
    }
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

pub fn open_rules(name: &str) -> Outcome<Document> {
    match languages::built_in(name) {
        Ok(set) => Ok(Document::of_text(name, set.text)),
        Err(_) if go_rules::is_named(name) => go_rules::open(name),
        Err(_) if name == STANDARD_INPUT || name.contains(['.', '/']) || Path::new(name).is_file() => {
            Document::open(name)
        }
        Err(fault) => Err(Failure::new(fault)),
    }
}

fn parse_rules(source: &Document, program: Option<&'static dyn Language>) -> Outcome<Rc<RuleSet>> {
    let guessed = |_| languages::language_of(&source.name, &source.text(), program);
    let language = languages::built_in(&source.name).map_or_else(guessed, |set| set.language);
    match stepfold_rules::parse(&source.name, &source.text(), language) {
        (set, faults) if faults.is_empty() => Ok(Rc::new(set)),
        (_, faults) => Err(source.blame(faults)),
    }
}
