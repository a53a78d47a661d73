//! Opens a session: reads every field, reports on each, and runs the rules if all are good.

use std::rc::Rc;

use super::history::History;
use super::inputs::{self, Parameter};
use super::rulebook::{ReadSet, Rulebook};
use super::snapshot::Snapshot;
use crate::languages::{self, Format};
use crate::{Engine, Handler};
use stepfold_base::diagnostic::{Diagnostic, counted};
use stepfold_exec::{autodiff, eval};
use stepfold_formats::program::{self, Content, ReadOptions};
use stepfold_formats::{expression, graphdef};
use stepfold_go as go;
use stepfold_go::Target;
use stepfold_ir::{Graph, Language, NodeId, Tensors};
use stepfold_protocol::Failure;
use stepfold_protocol::rewriting::{
    InputReport, Open, Opened, ProgramReport, Role, SetSource, SuggestSets, Suggestions,
};
use stepfold_rules::Rewriter;
use stepfold_tensor::Tensor;

#[derive(Default)]
pub struct Session {
    pub history: Option<History>,
    /// Of the last program that could be read.
    parameters: Vec<Parameter>,
    language: Option<&'static dyn Language>,
    read_sets: Vec<Rc<ReadSet>>,
}

struct Reading {
    graph: Result<Graph, Vec<Diagnostic>>,
    inputs: Vec<Option<Tensor>>,
    reports: Vec<InputReport>,
}

impl Handler for Open {
    fn answer(self, engine: &mut Engine) -> Result<Opened, Failure> {
        let bytes = engine.content(&self.program)?;
        if engine.sessions.get::<Session>(&self.session).is_err() {
            engine.sessions.open(&self.session, Session::default());
        }
        Ok(engine.sessions.get::<Session>(&self.session)?.open(&self, &bytes))
    }
}

impl Session {
    fn open(&mut self, request: &Open, bytes: &Content) -> Opened {
        let (format, text) = (Format::of(bytes), program::source_text(bytes).unwrap_or_default());
        let mut report = choices(request, format, bytes, &text);
        let Reading { graph, inputs, reports } = self.read(request, bytes, format, report.pass.clone());
        let graph = graph
            .and_then(|graph| if request.gradient { differentiated(&graph, &inputs, &mut report) } else { Ok(graph) });
        self.language = graph.as_ref().map(|graph| graph.language).ok().or(self.language);
        let language = self.language.unwrap_or(&Tensors);
        let rulebook = self.rulebook(&request.rules, language);
        let mut opened = Opened {
            program: ProgramReport { is_go: !language.is_tensor(), is_onnx: format == Format::ONNX, ..report },
            inputs: reports,
            sets: rulebook.0.iter().map(|read| read.report.clone()).collect(),
            run: None,
        };
        match graph {
            Err(problems) => opened.program.problems = Failure::in_text(&text, problems).errors,
            Ok(graph) if opened.is_valid() => {
                let is_as_typed = format == Format::EXPRESSION && !request.gradient;
                let writer = is_as_typed.then(|| expression::Writer::new(&text, &graph));
                let mut history = History::new(graph, inputs, rulebook, &request.off, request.by_hand.as_ref());
                history.writer = writer;
                describe(&history.snapshot(0), request, format, &text, &mut opened.program);
                self.history = Some(history);
            }
            Ok(graph) => describe(&Snapshot::new(graph, &inputs), request, format, &text, &mut opened.program),
        }
        Opened { run: self.history.as_ref().map(|history| history.run.clone()), ..opened }
    }

    fn read(&mut self, request: &Open, bytes: &Content, format: Format, pass: Option<String>) -> Reading {
        /// A faulty text with more names than this was not meant as an expression.
        const MOST_VARIABLES: usize = 8;
        // The choice of nodes outlives a GraphDef that is typed over.
        let fetch = if format == Format::GRAPH_DEF { request.fetch.clone() } else { Vec::new() };
        let options = ReadOptions { fetch, pass };
        let read = |types: &[_]| languages::read(bytes, request.program.name.as_deref(), &options, types);
        let (mut graph, is_expression) = (read(&[]), format == Format::EXPRESSION);
        match &graph {
            Ok(graph) => self.parameters = inputs::parameters(graph, !is_expression),
            // Some expressions can be read only once their inputs have shapes.
            Err(_) if is_expression => {
                let text = program::source_text(bytes).filter(|text| program::is_python(text));
                let names = text.map_or(Vec::new(), |text| expression::variables(&text));
                if (1..=MOST_VARIABLES).contains(&names.len()) {
                    self.parameters = names.into_iter().map(Parameter::untyped).collect();
                }
            }
            Err(_) => {}
        }
        let (inputs, reports) = inputs::read(&self.parameters, &request.inputs);
        if is_expression {
            let types: Vec<_> = inputs.iter().map(|input| input.as_ref().map(Tensor::ty)).collect();
            graph = read(&types);
        }
        Reading { graph, inputs, reports }
    }

    fn rulebook(&mut self, sources: &[SetSource], mut language: &'static dyn Language) -> Rulebook {
        self.read_sets.retain(|read| read.source.text.is_none() || sources.contains(&read.source));
        let read = |source| {
            let read = read_set(&mut self.read_sets, source, language);
            // The first set that lowers a function decides its target for those that follow.
            language = language.after(read.set.language);
            read
        };
        Rulebook(sources.iter().map(read).collect())
    }
}

/// The program's parameters, as a new session would find them.
pub fn parameters(request: &Open, bytes: &Content) -> Vec<Parameter> {
    let (mut session, format) = (Session::default(), Format::of(bytes));
    let pass = choices(request, format, bytes, &String::from_utf8_lossy(bytes)).pass;
    session.read(request, bytes, format, pass);
    session.parameters
}

fn read_set(kept: &mut Vec<Rc<ReadSet>>, source: &SetSource, language: &'static dyn Language) -> Rc<ReadSet> {
    kept.iter().find(|read| read.is(source, language)).cloned().unwrap_or_else(|| {
        let read = Rc::new(ReadSet::new(source, language));
        kept.push(read.clone());
        read
    })
}

impl Handler for SuggestSets {
    fn answer(self, engine: &mut Engine) -> Result<Suggestions, Failure> {
        const MOST_NODES: usize = 2000;
        let Session { history, read_sets, .. } = engine.sessions.get::<Session>(&self.session)?;
        let Some(history) = history.as_mut().filter(|history| history.run.is_settled) else {
            return Ok(Suggestions { names: Vec::new() });
        };
        history.rewriter.seek(history.run.last);
        let graph = history.rewriter.graph();
        let fires = |name: &String| {
            let read = read_set(read_sets, &SetSource { name: name.clone(), text: None }, graph.language);
            !read.report.is_skipped && Rewriter::new(graph.clone(), vec![read.set.clone()]).step().is_ok()
        };
        let names =
            languages::built_in_sets().filter(|_| graph.node_count() <= MOST_NODES).map(|set| set.name.to_owned());
        Ok(Suggestions { names: names.filter(fires).collect() })
    }
}

/// The passes or the nodes that the user can choose from, whether or not the present choice is good.
fn choices(request: &Open, format: Format, bytes: &Content, text: &str) -> ProgramReport {
    const MOST_FETCHABLE: usize = 1000;
    let mut report = ProgramReport::default();
    if format == Format::Go(go::Form::Html) {
        let passes = go::passes(text);
        let chosen = request.pass.as_deref().filter(|pass| passes.contains(pass));
        report.pass = chosen.or(go::default_pass(&passes)).map(str::to_owned);
        report.passes = passes.into_iter().map(str::to_owned).collect();
    } else if format == Format::GRAPH_DEF
        && let Ok(whole) = graphdef::read(bytes, &[])
    {
        let nodes = eval::entry_block(&whole).into_iter().flat_map(|block| whole.nodes_in(block)).rev();
        report.fetchable =
            nodes.filter_map(|&id| whole[id].name.as_deref()).take(MOST_FETCHABLE).map(str::to_owned).collect();
    }
    report
}

fn differentiated(
    graph: &Graph,
    inputs: &[Option<Tensor>],
    report: &mut ProgramReport,
) -> Result<Graph, Vec<Diagnostic>> {
    if !graph.language.is_tensor() {
        return Err(Diagnostic::new("Only tensor programs have gradients. Switch the gradient off.").into());
    }
    let gradients = autodiff::gradients_on(graph, &Vec::from_iter(inputs.iter().map_while(Clone::clone)))?;
    let names = eval::parameters(graph).iter().map(|&id| graph[id].name.clone().unwrap_or_default());
    let sentence = |(name, found): (_, Result<usize, String>)| {
        found.map_or_else(|reason| reason, |at| format!("Result {} is the gradient for {name}.", at + 1))
    };
    report.gradients = names.zip(gradients.of_inputs).map(sentence).collect();
    Ok(gradients.graph)
}

fn describe(program: &Snapshot, request: &Open, format: Format, text: &str, report: &mut ProgramReport) {
    let nodes: Vec<NodeId> = program.shown_sites().into_iter().filter_map(|site| program.node(site)).collect();
    let ops = nodes.iter().filter(|&&id| program.role(id) != Role::Input).count();
    let unknown: Vec<_> =
        nodes.iter().filter(|&&id| program.role(id) == Role::Opaque).map(|&id| &program.graph[id]).collect();
    let kind = match format {
        Format::Tensor(program::Format::Mlir) => "MLIR",
        Format::Tensor(program::Format::Hlo) => "HLO text",
        Format::Tensor(program::Format::GraphDef) => "A GraphDef",
        Format::Tensor(program::Format::Onnx) => "An ONNX model",
        Format::Tensor(program::Format::Tflite) => "A TFLite model",
        Format::Go(_) => &match Target::of(&program.graph) {
            Target::Generic => "A Go function".to_owned(),
            target => format!("A Go function for {target}"),
        },
        Format::Tensor(program::Format::Expression) => "An expression",
    };
    report.understood = format!("{kind}, {}", counted(ops, "op"));
    if !unknown.is_empty() {
        report.understood += &format!(", {} of them unknown", unknown.len());
    }
    if request.program.text.is_none() {
        // The user may go on to edit this text, so it holds the weights. But a link holds it too, and no model's weights.
        let printed = if format.is_model() { program.printed().clone() } else { languages::print(&program.graph) };
        (report.places, report.printed) = (program.places(&printed.text, &printed.spans), Some(printed.text));
    }
    // The spans of a function from an `ssa.html` are not places in the page's own text.
    if request.program.text.is_none() || !report.passes.is_empty() {
        return;
    }
    let spans: Vec<_> = nodes.iter().filter_map(|&id| Some((id, program.graph[id].span?))).collect();
    report.places = program.places(text, &spans);
    let warnings: Vec<_> =
        unknown.iter().map(|node| stepfold_dialects::unknown_op(&node.op).or_at(node.span)).collect();
    report.warnings = Failure::in_text(text, warnings).errors;
}
