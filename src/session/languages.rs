//! The languages that the engine knows, tensors and Go, and how a program or a rule set finds its own.

use stepfold_base::conventions::Conventions;
use stepfold_base::diagnostic::{Diagnostic, did_you_mean, listed};
use stepfold_check::{Verifier, compare};
use stepfold_exec::eval;
use stepfold_formats::printer::Printer;
use stepfold_formats::program::{self, Content, Printed, ReadOptions};
use stepfold_go::Target;
use stepfold_ir::{Graph, Language, Tensors};
use stepfold_rules::{BuiltIn, RuleLanguage};
use stepfold_tensor::{DType, Tensor, TensorType};

/// A language with all that the layers below ask of it.
pub trait Frontend: Verifier + Printer {
    /// What its programs are called, such as `tensor program`.
    fn noun(&self) -> &'static str;

    /// The dtype of each input, where the program declares one.
    fn input_dtypes(&self, graph: &Graph) -> Vec<Option<DType>>;

    /// A rough price for running it, in additions.
    fn cost(&self, graph: &Graph) -> u64;

    /// Runs the entry function to its results.
    fn run(&self, graph: &Graph, inputs: &[Tensor], conventions: Conventions) -> Result<Vec<Tensor>, Vec<Diagnostic>>;
}

impl Frontend for Tensors {
    fn noun(&self) -> &'static str {
        "tensor program"
    }

    fn input_dtypes(&self, graph: &Graph) -> Vec<Option<DType>> {
        eval::inputs(graph).iter().map(|&id| Some(graph[id].ty.as_tensor()?.dtype)).collect()
    }

    fn cost(&self, graph: &Graph) -> u64 {
        stepfold_exec::cost(graph)
    }

    fn run(&self, graph: &Graph, inputs: &[Tensor], conventions: Conventions) -> Result<Vec<Tensor>, Vec<Diagnostic>> {
        eval::run_under(graph, inputs, conventions)
    }
}

impl Frontend for Target {
    fn noun(&self) -> &'static str {
        "Go function"
    }

    fn input_dtypes(&self, graph: &Graph) -> Vec<Option<DType>> {
        graph.functions[graph.entry].params.iter().map(stepfold_go::scalar_dtype).collect()
    }

    fn cost(&self, graph: &Graph) -> u64 {
        stepfold_go::cost(graph)
    }

    fn run(&self, graph: &Graph, inputs: &[Tensor], conventions: Conventions) -> Result<Vec<Tensor>, Vec<Diagnostic>> {
        if conventions != Conventions::default() {
            return Err(Diagnostic::new("Conventions are for tensor programs, but this is Go. Leave them out.").into());
        }
        let inputs: Vec<_> = inputs.iter().cloned().map(Some).collect();
        Ok(stepfold_go::trace(graph, &inputs).results?)
    }
}

pub fn frontend(language: &dyn Language) -> &'static dyn Frontend {
    match Target::of_language(language) {
        Some(target) => target.language(),
        None => &Tensors,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Tensor(program::Format),
    Go(stepfold_go::Form),
}

impl Format {
    pub const EXPRESSION: Format = Format::Tensor(program::Format::Expression);
    pub const ONNX: Format = Format::Tensor(program::Format::Onnx);
    pub const GRAPH_DEF: Format = Format::Tensor(program::Format::GraphDef);

    /// The format that the content seems to be in.
    pub fn of(bytes: &[u8]) -> Format {
        go_form(bytes).map_or_else(|| Format::Tensor(program::format_of(bytes)), Format::Go)
    }

    /// Whether it is a file of a trained model, whose weights are never printed unasked.
    pub fn is_model(self) -> bool {
        matches!(self, Format::Tensor(program::Format::Onnx | program::Format::Tflite))
    }

    pub fn is_go(self) -> bool {
        matches!(self, Format::Go(_))
    }
}

fn go_form(bytes: &[u8]) -> Option<stepfold_go::Form> {
    stepfold_go::form(&program::source_text(bytes)?)
}

/// Reads a program in any language. A file's name may tell a Go function's target, as `AMD64.ssa` does.
/// Only an expression takes its types from `inputs`.
pub fn read(
    bytes: &Content,
    name: Option<&str>,
    options: &ReadOptions,
    inputs: &[Option<TensorType>],
) -> Result<Graph, Vec<Diagnostic>> {
    if go_form(bytes).is_none() {
        return program::read_file(bytes, options, inputs);
    }
    if !options.fetch.is_empty() {
        return Err(Diagnostic::new("`fetch` names values of a tensor program, but this is Go. Leave it out.").into());
    }
    let target = name.and_then(Target::from_file_name);
    stepfold_go::read(&stepfold_formats::text_of(bytes), target, options.pass.as_deref())
}

/// Reads two programs to compare them.
pub fn read_pair(
    sources: [&Content; 2],
    options: &ReadOptions,
    inputs: &[Tensor],
) -> [Result<Graph, Vec<Diagnostic>>; 2] {
    let mut graphs = compare::read_pair(sources, options, inputs);
    for (graph, bytes) in graphs.iter_mut().zip(sources) {
        if go_form(bytes).is_some() {
            *graph = Err(Diagnostic::new("Only tensor programs can be compared, and this is a Go function.").into());
        }
    }
    graphs
}

/// The live part of a program, as text that [`read`] accepts.
pub fn print(graph: &Graph) -> Printed {
    frontend(graph.language).print(graph)
}

pub fn cost(graph: &Graph) -> u64 {
    frontend(graph.language).cost(graph)
}

pub fn built_in_sets() -> impl Iterator<Item = &'static BuiltIn> {
    stepfold_rules::BUILT_IN.iter().chain(stepfold_go::BUILT_IN.iter())
}

pub fn built_in(name: &str) -> Result<&'static BuiltIn, Diagnostic> {
    built_in_sets().find(|set| set.name == name).ok_or_else(|| {
        let names = || built_in_sets().map(|set| set.name);
        let hint = did_you_mean(name, names());
        let hint = if hint.is_empty() { format!(" Choose {}.", listed(names(), "or")) } else { hint };
        Diagnostic::new(format!("There is no built-in rule set named {name:?}.{hint}"))
    })
}

/// The language that rules are in: by their program, their file's name, or else the ops that they use.
pub fn language_of(name: &str, text: &str, program: Option<&dyn Language>) -> &'static dyn RuleLanguage {
    if stepfold_rules::starts_with_dialect(text) || program.is_none() && stepfold_rules::starts_with_arithmetic(text) {
        return &Tensors;
    }
    let machine = program.and_then(Target::of_language).filter(|&target| target != Target::Generic);
    if let Some(target) = Target::from_file_name(name).or(machine) {
        return target.language();
    }
    let likeliest: &'static dyn RuleLanguage = frontend(program.unwrap_or(&Target::Generic));
    let mut candidates = vec![likeliest, &Tensors];
    candidates.extend(Target::ALL.map(|target| target.language() as &dyn RuleLanguage));
    stepfold_rules::best_fit(name, text, &candidates).unwrap_or(likeliest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_listed_set_is_for_a_known_language() {
        let rows = include_str!("../../static/rules/sets.txt").lines().filter(|line| !line.starts_with('#'));
        let listed = Vec::from_iter(rows.filter_map(|row| row.split_whitespace().next()));
        assert_eq!(Vec::from_iter(built_in_sets().map(|set| set.name)), listed);
    }

    #[test]
    fn a_functions_target_does_not_claim_tensor_rules() {
        let name = |text| language_of("mine", text, Some(&Target::Amd64)).name();
        assert_eq!(["(tf.Identity x) => x", "(Copy x) => x"].map(name), ["tensor", "AMD64"]);
    }

    #[test]
    fn a_go_function_is_neither_fetched_from_nor_compared() {
        let function = b"func f(x int64) int64 { return x }";
        let fetching = ReadOptions { fetch: vec!["x".to_owned()], pass: None };
        assert!(read(&function[..].into(), None, &fetching, &[]).unwrap_err()[0].message.contains("this is Go"));
        let [first, second] = read_pair([&b"x + 1"[..].into(), &function[..].into()], &ReadOptions::default(), &[]);
        assert!(first.is_ok() && second.unwrap_err()[0].message.contains("is a Go function"));
    }
}
