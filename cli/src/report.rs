//! How a command fails, and what it says on standard error.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use stepfold_base::diagnostic::{Diagnostic, Span};
use stepfold_protocol::Problem;

pub type Outcome<T = ()> = Result<T, Failure>;

pub enum Failure {
    /// The input is at fault, or a check failed. It holds the report, drawn.
    Refused(String),
    /// The command line is at fault, or asks for help.
    Usage(clap::Error),
    /// Whoever reads the output has had enough, as `head` does.
    ClosedPipe,
}

/// Past this many, a list of errors hides the first, which matters most.
pub const MOST_DRAWN: usize = 20;

impl Failure {
    pub fn new(message: impl Display) -> Failure {
        Failure::of(&[Group::with_title(Level::ERROR.primary_title(message.to_string()))])
    }

    pub fn of(groups: &[Group]) -> Failure {
        Failure::Refused(Renderer::styled().render(groups))
    }

    /// Draws each fault under its line of `text`, which is called `name`.
    pub fn in_text(name: &str, text: &str, faults: &[Diagnostic]) -> Failure {
        let mut drawn: Vec<String> =
            faults.iter().take(MOST_DRAWN).map(|fault| draw(Level::ERROR, name, text, fault)).collect();
        drawn.extend((faults.len() > MOST_DRAWN).then(|| format!("… and {} more.", faults.len() - MOST_DRAWN)));
        Failure::Refused(drawn.join("\n"))
    }

    pub fn report(self) -> ExitCode {
        match self {
            Failure::Refused(report) => {
                tell(report);
                ExitCode::FAILURE
            }
            Failure::Usage(error) => error.exit(),
            Failure::ClosedPipe => ExitCode::SUCCESS,
        }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Failure {
        if error.kind() == io::ErrorKind::BrokenPipe { Failure::ClosedPipe } else { Failure::new(error) }
    }
}

impl From<stepfold_protocol::Failure> for Failure {
    fn from(failure: stepfold_protocol::Failure) -> Failure {
        Failure::new(failure.errors.first().map_or("The request failed.", |problem| &problem.message))
    }
}

impl From<clap::Error> for Failure {
    fn from(error: clap::Error) -> Failure {
        Failure::Usage(error)
    }
}

/// A problem with its place in bytes. Replies count UTF-16 units, as editors do.
pub fn in_bytes(text: &str, problem: &Problem) -> Diagnostic {
    let byte_at = |wanted: usize| {
        let mut units = 0;
        let is_past = |each: char| {
            units += each.len_utf16();
            units > wanted
        };
        text.find(is_past).unwrap_or(text.len())
    };
    Diagnostic::new(&problem.message).or_at(problem.range.map(|(start, end)| Span::new(byte_at(start), byte_at(end))))
}

pub fn draw(level: Level, name: &str, text: &str, fault: &Diagnostic) -> String {
    let group = match fault.span {
        Some(span) if !text.is_empty() => {
            let range = text.floor_char_boundary(span.start)..text.ceil_char_boundary(span.end);
            let snippet = Snippet::source(text).path(name).annotation(AnnotationKind::Primary.span(range));
            level.primary_title(&fault.message).element(snippet)
        }
        _ => Group::with_title(level.primary_title(format!("{name}: {fault}"))),
    };
    Renderer::styled().render(&[group])
}

/// Writes a line to standard error, in colour only on a terminal. There is nowhere to report that this failed.
pub fn tell(line: impl Display) {
    let _ = writeln!(anstream::stderr(), "{line}");
}
