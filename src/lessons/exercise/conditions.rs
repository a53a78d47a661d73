//! What a task forbids. It goes by what ran, so another spelling of a function is that function still.

use stepfold_base::diagnostic::{Span, counted, did_you_mean, listed};
use stepfold_python::Use;
use stepfold_tensor::Tensor;
use stepfold_trace::{Binding, Moment};

use super::code::Run;
use super::domain::{Domain, parts};

/// The names that the libraries have for one job, as [`plain`] writes them.
#[rustfmt::skip]
const SYNONYMS: &[&[&str]] = &[
    &["+", "add"], &["-", "sub", "subtract"], &["*", "mul", "multiply"], &["/", "div", "divide", "truedivide"],
    &["**", "pow", "power"], &["//", "floordivide"], &["%", "mod", "remainder"],
    &["@", "matmul", "mm", "bmm", "mv", "dot"],
    &["sum", "nansum", "add.reduce"], &["prod", "nanprod", "multiply.reduce"], &["mean", "average", "nanmean"],
    &["max", "amax", "nanmax", "maximum.reduce"], &["min", "amin", "nanmin", "minimum.reduce"],
    &["argmax", "nanargmax"], &["argmin", "nanargmin"], &["all", "logicaland.reduce"], &["any", "logicalor.reduce"],
    &["cumsum", "add.accumulate"], &["cumprod", "multiply.accumulate"], &["outer", "ger", "multiply.outer"],
    &["var", "varmean", "nanvar"], &["std", "stdmean", "nanstd"], &["norm", "vectornorm"],
    &["transpose", "t", "mt", "permute", "permutedims", "swapaxes", "swapdims", "moveaxis", "movedim"],
    &["reshape", "view", "reshapeas", "viewas"], &["concatenate", "concat", "cat"], &["clip", "clamp"],
    &["gather", "takealongaxis", "takealongdim"], &["crossentropy", "crossentropyloss"],
    &["binarycrossentropy", "bceloss"], &["batchnorm", "batchnorm1d", "batchnorm2d"],
];

/// Functions that are loops in all but name.
const LOOPING: [&str; 5] = ["map", "filter", "apply_along_axis", "vectorize", "tolist"];

#[derive(Default)]
pub struct Conditions {
    forbids_loops: bool,
    functions: Vec<String>,
    pub most_ops: Option<usize>,
}

/// A broken condition.
#[derive(Clone)]
pub struct Breach {
    pub remark: String,
    /// In the run's script.
    pub span: Option<Span>,
}

/// The same for `F.layer_norm` and `nn.LayerNorm`, and for `add`, `add_` and `+=`.
fn plain(name: &str) -> String {
    let is_augmented = name.ends_with('=') && !["==", "!=", "<=", ">="].contains(&name);
    let name = name[..name.len() - usize::from(is_augmented)].replace('_', "").to_lowercase();
    SYNONYMS.iter().find(|names| names.contains(&&*name)).map_or(name, |names| names[0].to_owned())
}

impl Conditions {
    /// Reads a `forbid` line.
    pub fn forbid(&mut self, text: &str) -> Result<(), String> {
        let known = stepfold_python::callable_names();
        for word in parts(text).map(|word| word.rsplit('.').next().unwrap_or(word)) {
            let wanted = plain(word);
            if word == "loops" {
                self.forbids_loops = true;
            } else if known.contains(&word) || known.iter().any(|name| plain(name) == wanted) {
                self.functions.push(word.to_owned());
            } else {
                let hint = did_you_mean(word, known.iter().copied().chain(["loops"]));
                return Err(format!("There is no function named {word:.40} to forbid.{hint}"));
            }
        }
        Ok(())
    }

    /// What the learner is told.
    pub fn describe(&self) -> Vec<String> {
        let loops = self.forbids_loops.then(|| "no loops".to_owned());
        let functions = (!self.functions.is_empty()).then(|| format!("no {}", listed(&self.functions, "or")));
        let ops = self.most_ops.map(|most| format!("at most {}", counted(most, "op")));
        [loops, functions, ops].into_iter().flatten().collect()
    }

    pub fn breach(&self, run: &Run) -> Option<Breach> {
        let uses = || run.watched.uses.iter().filter(|(span, _)| run.body.contains(&span.start));
        let is_loop = |used: Use| match used {
            Use::Function(name) => LOOPING.contains(&name),
            other => other == Use::Loop,
        };
        if let Some(&(span, _)) = uses().find(|(_, used)| self.forbids_loops && is_loop(*used)) {
            let remark = "But it goes through items one by one, and the task allows no loop.".to_owned();
            return Some(Breach { remark, span: Some(span) });
        }
        let ops = run.watched.recording.ops().iter();
        let ops = Vec::from_iter(ops.filter(|op| op.backward.is_none() && run.body.contains(&op.span.start)));
        let calls = uses().filter_map(|&(span, used)| match used {
            Use::Function(name) => Some((span, name.to_owned())),
            Use::Ufunc(function, method) => Some((span, format!("{function}.{method}"))),
            Use::Loop => None,
        });
        let forbidden = Vec::from_iter(self.functions.iter().map(|name| (name, plain(name))));
        for (span, name) in calls.chain(ops.iter().map(|op| (op.span, op.name.to_string()))) {
            if let Some((meant, _)) = forbidden.iter().find(|(_, other)| *other == plain(&name)) {
                let alias = if name == **meant { String::new() } else { format!(", as {name}") };
                return Some(Breach {
                    remark: format!("But it uses {meant}{alias}, which the task forbids."),
                    span: Some(span),
                });
            }
        }
        let most = self.most_ops.filter(|&most| ops.len() > most)?;
        Some(Breach {
            remark: format!("But it runs {}, and the task allows {most}.", counted(ops.len(), "op")),
            span: None,
        })
    }
}

/// The name of the first input whose cells the run has written to, since its caller would see that.
pub fn changed_input<'a>(run: &Run, domain: &'a Domain, tensors: &[Tensor]) -> Option<&'a str> {
    let recording = &run.watched.recording;
    let is_before_body = |step: &usize| recording.step(*step).is_some_and(|step| step.statement.start < run.body.start);
    let step = (1..).take_while(is_before_body).last()?;
    let variables = recording.variables(step, Moment::after(step));
    let is_changed = |name: &str, given: &Tensor| {
        variables.iter().any(|variable| match variable.binding {
            Binding::Array(array) if variable.name == name => recording.cells(&recording.snapshot(array)) != *given,
            _ => false,
        })
    };
    let mut inputs = domain.inputs.iter().zip(tensors);
    inputs.find(|(input, given)| is_changed(&input.name, given)).map(|(input, _)| input.name.as_str())
}
