//! Reading two programs so that they take the same inputs.

use stepfold_base::diagnostic::Diagnostic;
use stepfold_exec::eval;
use stepfold_formats::expression;
use stepfold_formats::program::{self, Content, Format, ReadOptions, fetch};
use stepfold_ir::Graph;
use stepfold_tensor::{Tensor, TensorType};

/// Each program, or its faults. Inputs are matched by position, except that two expressions match theirs by name.
/// An expression takes its types from `inputs`, or else from the other program.
/// Beside a GraphDef, a program in another format keeps its own results, whatever is fetched.
pub fn read_pair(
    sources: [&Content; 2],
    options: &ReadOptions,
    inputs: &[Tensor],
) -> [Result<Graph, Vec<Diagnostic>>; 2] {
    let given: Vec<_> = inputs.iter().map(|input| Some(input.ty())).collect();
    let texts = sources.map(|bytes| {
        program::source_text(bytes)
            .filter(|text| program::format_of(bytes) == Format::Expression && !text.trim().is_empty())
    });
    let types_of = |graph: &Result<Graph, _>, is_told: &dyn Fn(usize) -> bool| -> Vec<Option<TensorType>> {
        let Some(graph) = graph.as_ref().ok().filter(|_| given.is_empty()) else { return given.clone() };
        eval::parameters(graph)
            .iter()
            .enumerate()
            .map(|(at, &id)| graph[id].ty.as_tensor().filter(|_| is_told(at)).cloned())
            .collect()
    };
    if let [Some(before), Some(after)] = &texts {
        let mut names = expression::variables(before);
        let in_first = names.len();
        names.extend(expression::variables(after).into_iter().filter(|name| !names.contains(name)).collect::<Vec<_>>());
        let read = |text: &str, types: &[_]| fetch(expression::read_over(text, &names, types)?, &options.fetch);
        let second = read(after, &types_of(&read(before, &given), &|at| at < in_first));
        return [read(before, &types_of(&second, &|_| true)), second];
    }
    let leader = usize::from(texts[0].is_some());
    let is_graphdef = sources.map(|bytes| program::format_of(bytes) == Format::GraphDef);
    let read = |side: usize, types: &[_]| {
        let fetch = if is_graphdef[1 - side] && !is_graphdef[side] { Vec::new() } else { options.fetch.clone() };
        program::read_file(sources[side], &ReadOptions { fetch, ..options.clone() }, types)
    };
    let leading = read(leader, &given);
    let following = read(1 - leader, &types_of(&leading, &|_| true));
    if leader == 0 { [leading, following] } else { [following, leading] }
}
