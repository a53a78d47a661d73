//! Two programs side by side, each drawn on the input where they differ.

use super::history;
use super::history::effect_of;
use super::inputs::parameters;
use super::snapshot::Snapshot;
use super::view::numbers::{clipped, lists};
use super::view::picture;
use crate::{Engine, Handler, languages};
use stepfold_check::compare::{Difference, Refusal, Search, compare};
use stepfold_data::write;
use stepfold_exec::{autodiff, eval};
use stepfold_formats::graphdef;
use stepfold_formats::program::ReadOptions;
use stepfold_ir::Graph;
use stepfold_protocol::Failure;
use stepfold_protocol::rewriting::{CompareWith, ComparedProgram, Draw, FoundInput, SideBySide, Site};
use stepfold_tensor::{Change, Tensor};

impl Handler for CompareWith {
    fn answer(self, engine: &mut Engine) -> Result<SideBySide, Failure> {
        const MOST_WRITTEN: usize = 10_000;
        let given = &history(engine, &self.at.session)?.inputs;
        let own: Vec<Tensor> = given.iter().map_while(Clone::clone).collect();
        let first = engine.content(&self.program)?;
        let fetch = if graphdef::is_graphdef(&first) { self.fetch.clone() } else { Vec::new() };
        let options = ReadOptions { fetch, pass: None };
        let blame = |Refusal { side, problems }| match side {
            Some(1) => Failure::in_text(&self.other, problems).in_field("other"),
            _ => Failure::in_text("", problems),
        };
        let graphs = match languages::read_pair([&first, &self.other.as_bytes().into()], &options, &own) {
            [Ok(first), Ok(second)] => [first, second],
            [Err(problems), _] => return Err(blame(Refusal { side: Some(0), problems })),
            [_, Err(problems)] => return Err(blame(Refusal { side: Some(1), problems })),
        };
        let graphs = if self.gradient { gradients(graphs).map_err(blame)? } else { graphs };
        let names: Vec<String> = parameters(&graphs[0], true).into_iter().map(|parameter| parameter.name).collect();
        // The second of two expressions may have a variable that the first lacks.
        let own =
            if (eval::parameters(&graphs[0]).len()..=names.len()).contains(&own.len()) { own } else { Vec::new() };
        let comparison =
            compare(graphs.each_ref(), &Search { inputs: own.clone(), ..Search::default() }).map_err(blame)?;
        let difference = comparison.difference.as_ref();
        let shown_on: Vec<_> = difference.map_or(&own, |found| &found.inputs).iter().cloned().map(Some).collect();
        let found = |(name, value): (String, &Tensor)| FoundInput {
            name,
            shown: format!("{value:.24}"),
            text: (value.len() <= MOST_WRITTEN).then(|| write::literal(value)),
        };
        let [first, second] = graphs;
        Ok(SideBySide {
            summary: comparison.summary(),
            effect: effect_of(difference.map_or(Change::Same, |found| found.change)),
            inputs: names.into_iter().zip(difference.iter().flat_map(|found| &found.inputs)).map(found).collect(),
            sides: [(0, first), (1, second)].map(|(at, graph)| draw_side(&self, at, graph, &shown_on, difference)),
        })
    }
}

fn gradients(mut programs: [Graph; 2]) -> Result<[Graph; 2], Refusal> {
    for (side, program) in programs.iter_mut().enumerate() {
        let blame = |problem| Refusal { side: Some(side), problems: vec![problem] };
        *program = autodiff::gradients(program).map_err(blame)?.graph;
    }
    Ok(programs)
}

fn draw_side(
    request: &CompareWith,
    side: usize,
    graph: Graph,
    inputs: &[Option<Tensor>],
    difference: Option<&Difference>,
) -> ComparedProgram {
    let program = Snapshot::new(graph, inputs);
    let write = |values: &[Tensor]| clipped(&lists(values, request.at.radix, 12).join(", "), 160);
    let first_difference = difference.and_then(|found| found.divergence.as_ref()).map(|divergence| {
        let site = program.shown_as(Site::Node(divergence.nodes[side].0));
        (site, format!("{} gives {}", program.title(site), write(&divergence.values[side..=side])))
    });
    let draw = Draw {
        at: request.at.clone(),
        inert: true,
        focus: first_difference.as_ref().map(|first| first.0),
        ..Draw::default()
    };
    ComparedProgram {
        picture: picture::draw(&program, None, &draw),
        value: program.values.results.as_deref().map_or_else(ToString::to_string, write),
        first_difference,
    }
}
