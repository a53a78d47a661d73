//! A `calls` block: lines of several libraries, each beside what the engine answers to it.

use stepfold_base::diagnostic::Diagnostic;
use stepfold_formats::expression;
use stepfold_protocol::lessons::{Node, Tag};
use stepfold_protocol::reduce::Library;
use stepfold_python::Options;
use stepfold_trace::mentions;

use super::fields::Field;
use super::scope::Scope;

const LONGEST_ANSWER: usize = 400;

/// A table with a row for each call.
pub fn table(calls: &[(Library, Field)], scope: &Scope) -> Result<Node, Diagnostic> {
    let cell = |node| Node::Element(Tag::Cell, vec![node]);
    let mut rows = Vec::new();
    for (library, call) in calls {
        let code = scope.fill(&call.text)?;
        let answer = match library {
            Library::TensorFlow => Node::Computed(scope.evaluate(&code, call.span)?.to_string()),
            Library::NumPy => python(&code, stepfold_python::Library::NumPy, scope).map_err(|why| call.problem(why))?,
            Library::PyTorch => {
                python(&code, stepfold_python::Library::PyTorch, scope).map_err(|why| call.problem(why))?
            }
        };
        let cells = [Node::Text(library.name().to_owned()), Node::Code(code), answer];
        rows.push(Node::Element(Tag::Row, cells.map(cell).into()));
    }
    Ok(Node::Element(Tag::Calls, rows))
}

/// What the library would show, or the error that it would raise. A mistake that is the lesson's own fails.
fn python(code: &str, library: stepfold_python::Library, scope: &Scope) -> Result<Node, String> {
    let used = scope.tensors().filter(|(name, _)| mentions(code, name));
    let named_inputs = used.map(|(name, tensor)| (name.to_owned(), tensor.clone())).collect();
    let options = Options { library: Some(library), named_inputs, ..Options::default() };
    let recording = stepfold_python::run(code, &options);
    let Some(fault) = &recording.fault else {
        let printed = Vec::from_iter(recording.printed(recording.last_step()).split_whitespace()).join(" ");
        return match printed.len() {
            1..=LONGEST_ANSWER => Ok(Node::Computed(printed)),
            _ => Err(format!("A call must end in a value that prints in up to {LONGEST_ANSWER} characters.")),
        };
    };
    let is_unread = stepfold_script::Script::parse(code).fault.is_some();
    let lacks_name = fault.diagnostic.span.and_then(|span| code.get(span.range())).is_some_and(|culprit| {
        expression::variables(culprit) == [culprit] && scope.tensors().all(|(name, _)| name != culprit)
    });
    if fault.is_refusal || is_unread || lacks_name {
        return Err(fault.diagnostic.message.clone());
    }
    let error = Node::Element(Tag::Strong, vec![Node::Text("An error. ".to_owned())]);
    Ok(Node::Element(Tag::Group, vec![error, Node::Text(fault.diagnostic.message.clone())]))
}
