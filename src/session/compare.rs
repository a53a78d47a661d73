//! The `compare` call: an input on which two programs differ, and the node where that begins.

use super::{Engine, Handler};
use crate::languages;
use crate::tensor::{decode_all, encode};
use stepfold_base::diagnostic::Diagnostic;
use stepfold_check::compare::{self, Difference, Search};
use stepfold_exec::eval;
use stepfold_formats::program::{self, ReadOptions};
use stepfold_ir::Graph;
use stepfold_protocol::{
    Agreement, Compare, Compared, ComparedSide, DifferingNode, Failure, NamedTensor, utf16_offset,
};
use stepfold_tensor::{Change, Tensor};

const FIELDS: [&str; 2] = ["before", "after"];
const MOST_TRIALS: usize = 100_000;

impl Handler for Compare {
    fn answer(self, engine: &mut Engine) -> Result<Compared, Failure> {
        let contents = [engine.content(&self.before)?, engine.content(&self.after)?];
        let (sources, inputs) =
            (contents.each_ref(), [decode_all(&self.inputs)?, engine.all_kept(&self.kept)?].concat());
        let texts = sources.map(|bytes| program::source_text(bytes).unwrap_or_default());
        let blame =
            |side: usize, problems: Vec<Diagnostic>| Failure::in_text(&texts[side], problems).in_field(FIELDS[side]);
        let graphs = match languages::read_pair(sources, &ReadOptions { fetch: self.fetch, pass: None }, &inputs) {
            [Ok(before), Ok(after)] => [before, after],
            read => {
                let faults =
                    read.into_iter().enumerate().filter_map(|(side, graph)| Some(blame(side, graph.err()?).errors));
                return Err(Failure { errors: faults.flatten().collect() });
            }
        };
        let trials = self.trials.unwrap_or(Search::default().trials).min(MOST_TRIALS);
        let comparison =
            compare::compare(graphs.each_ref(), &Search { seed: self.seed, trials, inputs }).map_err(|refusal| {
                match refusal.side {
                    Some(side) => blame(side, refusal.problems),
                    None => Failure::in_text("", refusal.problems),
                }
            })?;
        let difference = comparison.difference.as_ref();
        let [before, after] = [0, 1].map(|side| report(side, &graphs[side], &texts[side], difference));
        let names = eval::traced_inputs(&graphs[0])
            .into_iter()
            .map(|id| graphs[0][id].name.as_deref().unwrap_or("input").to_owned());
        let inputs = names
            .zip(difference.iter().flat_map(|difference| &difference.inputs))
            .map(|(name, x)| named(name, x))
            .collect();
        Ok(Compared {
            verdict: verdict(difference),
            summary: comparison.summary(),
            tried: comparison.tried,
            inputs,
            before,
            after,
        })
    }
}

fn verdict(difference: Option<&Difference>) -> Agreement {
    match difference {
        Some(difference) if difference.after.is_err() => Agreement::Fails,
        _ => agreement(difference.map_or(Change::Same, |difference| difference.change)),
    }
}

pub(crate) fn agreement(change: Change) -> Agreement {
    match change {
        Change::Same => Agreement::Same,
        Change::SignOfZero => Agreement::SignOfZero,
        Change::Rounding => Agreement::Rounding,
        Change::NonFinite => Agreement::NonFinite,
        Change::Value => Agreement::Value,
        Change::Shape => Agreement::Shape,
    }
}

fn shown(x: &Tensor) -> String {
    format!("{x:.64}")
}

fn named(name: String, x: &Tensor) -> NamedTensor {
    NamedTensor { name, shown: shown(x), value: encode(x) }
}

/// `text` is empty for a binary file.
fn report(side: usize, graph: &Graph, text: &str, difference: Option<&Difference>) -> ComparedSide {
    let printed = text.is_empty().then(|| program::print(graph));
    let results =
        difference.map_or(Ok(&[][..]), |found| if side == 0 { Ok(&found.before) } else { found.after.as_deref() });
    let first_difference = difference.and_then(|found| found.divergence.as_ref()).map(|divergence| {
        let (id, text) = (divergence.nodes[side], printed.as_ref().map_or(text, |printed| &printed.text));
        let op = if graph[id].is(stepfold_ir::structural::RESULT) { graph[id].args[0] } else { id };
        let span =
            printed.as_ref().map_or(graph[op].span, |printed| Some(printed.spans.iter().find(|span| span.0 == op)?.1));
        DifferingNode {
            name: divergence.names[side].clone().or_else(|| graph[op].name.as_deref().map(str::to_owned)),
            op: graph[op].op.to_string(),
            shown: shown(&divergence.values[side]),
            range: span.map(|span| (utf16_offset(text, span.start), utf16_offset(text, span.end))),
            line: span.map(|span| text.bytes().take(span.start).filter(|&byte| byte == b'\n').count() + 1),
        }
    });
    ComparedSide {
        outputs: results
            .unwrap_or_default()
            .iter()
            .enumerate()
            .map(|(at, x)| named(format!("result {at}"), x))
            .collect(),
        failure: results.err().and_then(|problem| Failure::in_text(text, problem.clone()).errors.pop()),
        printed: printed.map(|printed| printed.text),
        first_difference,
    }
}
