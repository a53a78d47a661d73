//! The calls behind Compare and Run it in…: two runs, layer by layer.

mod detail;
mod save;
#[cfg(test)]
mod tests;
mod words;

use stepfold_check::compare::Refusal;
use stepfold_check::compare::layers::{LayerComparison, RunIn, adapted_inputs};
use stepfold_data::ReadOptions;
use stepfold_exec::eval;
use stepfold_formats::program::{self, Format};
use stepfold_ir::Graph;
use stepfold_protocol::layers::{Against, LayerRow, Losses, OpenLayers, OpenedLayers};
use stepfold_protocol::trace::OpenTrace;
use stepfold_protocol::{Failure, Source};
use stepfold_tensor::{Change, DType, Tensor};

use crate::trace::program::{Program, load};
use crate::{Engine, Handler};

/// Where a fault in each model is reported.
const FIELDS: [&str; 2] = ["program", "against"];

struct Layers {
    comparison: LayerComparison,
    against: Against,
    titles: [String; 2],
    formats: [Format; 2],
}

impl Layers {
    fn of<'e>(engine: &'e mut Engine, session: &str, layer: usize) -> Result<&'e mut Layers, Failure> {
        let layers = engine.sessions.get::<Layers>(session)?;
        let count = layers.comparison.layers.len();
        if layer < count {
            Ok(layers)
        } else {
            Err(Failure::new(format!("There is no layer {layer} among these {count}.")))
        }
    }
}

fn blame(programs: [&Program; 2], Refusal { side, problems }: Refusal) -> Failure {
    match side {
        Some(side) => {
            Failure::in_text(programs[side].text.as_deref().unwrap_or_default(), problems).in_field(FIELDS[side])
        }
        None => Failure::in_text("", problems),
    }
}

impl Handler for OpenLayers {
    fn answer(self, engine: &mut Engine) -> Result<OpenedLayers, Failure> {
        engine.sessions.close(&self.session);
        let (first, fed) = load(engine, &self.model)?;
        let errors = Vec::from_iter(fed.fields.iter().flat_map(|field| field.problems.clone()));
        if !errors.is_empty() {
            return Err(Failure { errors });
        }
        let file_name = |source: &Source, or: &str| source.name.clone().unwrap_or_else(|| or.to_owned());
        let (second, comparison, titles) = match (&self.against.file, self.against.run_in) {
            (Some(file), None) => {
                let mut request = OpenTrace { program: file.clone(), ..self.model.clone() };
                request.feed.files = self.against.weights.clone();
                let (second, _) = load(engine, &request).map_err(in_second)?;
                let graphs = [&first.graph, &second.graph];
                let comparison = adapted_inputs(graphs, &fed.values).and_then(|mut adapted| {
                    take_own_inputs(engine, &self.model, graphs, &mut adapted);
                    LayerComparison::of_pair(graphs, [fed.values.clone(), adapted], &[])
                });
                (
                    Some(second),
                    comparison,
                    told_apart([file_name(&self.model.program, "first"), file_name(file, "second")]),
                )
            }
            (None, Some(precision)) if self.against.per_channel && !precision.is_scaled() => {
                let message = format!("{} has no scales. Per channel goes with int8 and float8.", precision.name());
                return Err(Failure::new(message));
            }
            (None, Some(precision)) => {
                let dtype = precision.name().parse().unwrap_or(DType::Float16);
                let run_in = RunIn { dtype, is_per_channel: self.against.per_channel };
                let titles = ["as it is".to_owned(), format!("in {dtype}")];
                (None, LayerComparison::of_run_in(&first.graph, fed.values.clone(), run_in), titles)
            }
            _ => return Err(Failure::new("`against` needs exactly one of `file` and `run_in`.")),
        };
        let programs = [&first, second.as_ref().unwrap_or(&first)];
        let comparison = comparison.map_err(|refusal| blame(programs, refusal))?;
        for (side, outputs) in comparison.outputs.iter().enumerate() {
            // A second model that fails after a layer has gone wrong is still worth a look.
            if let (Err(problems), true) = (outputs, side == 0 || comparison.first_difference().is_none()) {
                return Err(blame(programs, Refusal { side: Some(side), problems: problems.clone() }));
            }
        }
        let format = |source: &Source| engine.content(source).map(|content| program::format_of(&content));
        let formats =
            [format(&self.model.program)?, format(self.against.file.as_ref().unwrap_or(&self.model.program))?];
        let layers = Layers { comparison, against: self.against, titles, formats };
        let made = fed.fields.iter().filter_map(|field| Some(format!("{}: {}", field.name, field.making.as_ref()?)));
        let opened = OpenedLayers { notes: made.collect(), ..layers.opened() };
        engine.sessions.open(&self.session, layers);
        Ok(opened)
    }
}

fn in_second(mut failure: Failure) -> Failure {
    failure.errors.iter_mut().for_each(|problem| problem.field = Some(FIELDS[1].to_owned()));
    failure
}

fn told_apart([first, second]: [String; 2]) -> [String; 2] {
    if first == second { [format!("first {first}"), format!("second {second}")] } else { [first, second] }
}

/// An input that only the second model names takes the tensor of that name, if a file has one. A saved part relies on it.
fn take_own_inputs(engine: &Engine, request: &OpenTrace, graphs: [&Graph; 2], inputs: &mut [Option<Tensor>]) {
    let [firsts, seconds] =
        graphs.map(|graph| Vec::from_iter(eval::traced_inputs(graph).into_iter().map(|id| graph[id].name.clone())));
    for (name, input) in seconds.iter().zip(inputs).filter(|(name, _)| !firsts.contains(name)) {
        let Some(name) = name.as_deref() else { continue };
        let named = |source: &Source| {
            source.name.as_ref().filter(|file| file.ends_with(".npz"))?;
            let options = ReadOptions { key: Some(name.to_owned()), ..ReadOptions::default() };
            engine.tensors(source, options).ok()?.tensors.pop().filter(|(found, _)| found == name)
        };
        if let Some((_, value)) = request.feed.files.iter().rev().find_map(|attachment| named(&attachment.file)) {
            *input = Some(value);
        }
    }
}

impl Layers {
    fn rows(&self) -> Vec<LayerRow> {
        let row = |layer: &stepfold_check::compare::layers::Layer| LayerRow {
            names: layer.ends.each_ref().map(words::name),
            ops: layer.ends.each_ref().map(words::ops),
            made: layer.made,
            passed_on: layer.passed_on,
            total: layer.total,
            band: layer.band,
            differs: layer.change > Change::Rounding,
            non_finite: layer.non_finite,
            is_result: layer.is_result,
            losses: self.against.run_in.map(|_| Losses {
                rounded: layer.losses.rounded,
                clipped: layer.losses.clipped,
                lost_to_zero: layer.losses.zeroed,
            }),
        };
        self.comparison.layers.iter().map(row).collect()
    }

    fn opened(&self) -> OpenedLayers {
        let words::Summary { headline, findings, landing } = words::summary(self);
        let verdict = match &self.comparison.outputs[1] {
            Ok(_) => crate::compare::agreement(self.comparison.change()),
            Err(_) => stepfold_protocol::Agreement::Fails,
        };
        OpenedLayers {
            verdict,
            titles: self.titles.clone(),
            headline,
            findings,
            method: words::method(self),
            notes: Vec::new(),
            layers: self.rows(),
            first_difference: self.comparison.first_difference(),
            landing,
        }
    }
}
