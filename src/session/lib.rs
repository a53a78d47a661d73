//! The engine, which answers the protocol's requests for the page, the JavaScript API and the command line.

mod blobs;
mod check;
mod compare;
mod explanation;
mod grad;
mod hidden;
mod kept;
pub mod languages;
mod layers;
mod lessons;
mod op;
mod outline;
mod program;
mod read;
mod reduce;
mod rewrite;
mod rewriting;
mod sessions;
mod snippets;
mod source;
mod tensor;
#[cfg(test)]
mod tests;
mod trace;

use std::collections::HashMap;

use serde::Serialize;
use serde_json::Value;

pub use blobs::Upload;
pub use stepfold_formats::program::files_beside;

use stepfold_base::budget::cancellable;
use stepfold_base::diagnostic::{Diagnostic, did_you_mean, listed};
use stepfold_data::{ReadOptions, Reading};
use stepfold_protocol::{self as protocol, Call, Failure};

/// How the engine answers a request.
pub trait Handler: Call {
    fn answer(self, engine: &mut Engine) -> Result<Self::Reply, Failure>;
}

type Route = (&'static str, fn(&mut Engine, Value) -> Result<Value, Failure>);

/// What the Reduce workspace asks for its picture. Its other tabs ask the whole engine.
#[rustfmt::skip]
static REDUCE_ROUTES: &[Route] = &[
    route::<protocol::Close>(),
    route::<protocol::reduce::ListOps>(),
    route::<protocol::reduce::OpenReduction>(),
    route::<protocol::reduce::GetFrame>(),
    route::<protocol::reduce::GetMap>(),
    route::<protocol::reduce::Export>(),
    route::<protocol::reduce::Fill>(),
    route::<protocol::reduce::MakeForm>(),
    route::<protocol::reduce::SpellForm>(),
    route::<protocol::reduce::TranslateForm>(),
    route::<protocol::reduce::GetResult>(),
    route::<protocol::reduce::EditCell>(),
    route::<protocol::reduce::Save>(),
];

/// What the Trace workspace asks of a script.
#[rustfmt::skip]
static TRACE_ROUTES: &[Route] = &[
    route::<protocol::trace::OpenTrace>(),
    route::<protocol::trace::GetFrame>(),
    route::<protocol::trace::GetResults>(),
    route::<protocol::trace::FindLine>(),
    route::<protocol::trace::StepInto>(),
];

/// What Trace needs of Reduce's calls, to play an op's cells.
static CELL_ROUTES: &[Route] =
    &[route::<protocol::Close>(), route::<protocol::reduce::GetFrame>(), route::<protocol::reduce::GetMap>()];

#[rustfmt::skip]
static ROUTES: &[Route] = &[
    route::<protocol::Compare>(),
    route::<protocol::Differentiate>(),
    route::<protocol::GetGradientProgram>(),
    route::<protocol::GetSnippets>(),
    route::<protocol::GetCoverage>(),
    route::<protocol::IdentifyProgram>(),
    route::<protocol::ListParameters>(),
    route::<protocol::LoadTensor>(),
    route::<protocol::Read>(),
    route::<protocol::RunOnKept>(),
    route::<protocol::WriteTensor>(),
    route::<protocol::RunProgram>(),
    route::<protocol::Rewrite>(),
    route::<protocol::RunOp>(),
    route::<protocol::Shapes>(),
    route::<protocol::check::Check>(),
    route::<protocol::check::CheckRule>(),
    route::<protocol::check::OpenCheck>(),
    route::<protocol::layers::GetLayer>(),
    route::<protocol::layers::OpenLayers>(),
    route::<protocol::layers::SavePart>(),
    route::<protocol::lessons::ListLessons>(),
    route::<protocol::lessons::OpenLesson>(),
    route::<protocol::lessons::ListVersions>(),
    route::<protocol::lessons::FindAnother>(),
    route::<protocol::lessons::JudgePrediction>(),
    route::<protocol::lessons::MarkAnswer>(),
    route::<protocol::lessons::GetExample>(),
    route::<protocol::reduce::CompareLibraries>(),
    route::<protocol::reduce::GetSentences>(),
    route::<protocol::reduce::KeepResult>(),
    route::<protocol::reduce::CompareOrders>(),
    route::<protocol::reduce::GetSnippets>(),
    route::<protocol::reduce::ShareForm>(),
    route::<protocol::trace::GetProgram>(),
    route::<protocol::rewriting::CompareWith>(),
    route::<protocol::rewriting::Draw>(),
    route::<protocol::rewriting::Evaluate>(),
    route::<protocol::rewriting::GetDiff>(),
    route::<protocol::rewriting::GetFrame>(),
    route::<protocol::rewriting::GetReduction>(),
    route::<protocol::rewriting::GetResults>(),
    route::<protocol::rewriting::IdentifyTargets>(),
    route::<protocol::rewriting::SaveModel>(),
    route::<protocol::rewriting::Inspect>(),
    route::<protocol::rewriting::ListChoices>(),
    route::<protocol::rewriting::ListRules>(),
    route::<protocol::rewriting::ListSets>(),
    route::<protocol::rewriting::ListSteps>(),
    route::<protocol::rewriting::LowerForAll>(),
    route::<protocol::rewriting::Open>(),
    route::<protocol::rewriting::ReadInputFile>(),
    route::<protocol::rewriting::SampleInputs>(),
    route::<protocol::rewriting::SuggestSets>(),
    route::<protocol::rewriting::WhyNot>(),
    route::<protocol::trace::FindLayer>(),
    route::<protocol::trace::GetImage>(),
    route::<protocol::trace::GetOverview>(),
    route::<protocol::trace::GetStatistics>(),
    route::<protocol::trace::GetSources>(),
    route::<protocol::trace::RunTrace>(),
    route::<protocol::trace::ShareInputs>(),
];

const fn route<C: Handler>() -> Route {
    (C::NAME, |engine, request| written(parse::<C>(request)?.answer(engine)?))
}

fn parse<C: Call>(request: Value) -> Result<C, Failure> {
    C::deserialize(request).map_err(|error| Failure::new(format!("The `{}` request is malformed: {error}.", C::NAME)))
}

fn written(reply: impl Serialize) -> Result<Value, Failure> {
    serde_json::to_value(reply).map_err(|error| Failure::new(error.to_string()))
}

/// All that an engine reaches. The linker leaves the rest out of a build.
struct Abilities {
    routes: &'static [&'static [Route]],
    hidings: &'static [&'static hidden::Hiding],
    read_tensors: fn(&[u8], &ReadOptions) -> Result<Reading, protocol::Unread>,
    open_stream: blobs::OpenStream,
    align_weights: fn(&mut Vec<u8>),
    run_python_op: reduce::libraries::Runner,
    record: trace::Record,
}

/// Answers requests. A request that fails leaves it as it was.
pub struct Engine {
    abilities: Abilities,
    sessions: sessions::Sessions,
    blobs: HashMap<String, std::rc::Rc<blobs::Blob>>,
    recent_rules: rewrite::RecentRules,
}

impl Default for Engine {
    fn default() -> Self {
        stepfold_ops::link_typed_kernels();
        static ALL: [&[Route]; 3] = [ROUTES, REDUCE_ROUTES, TRACE_ROUTES];
        static HIDINGS: [&hidden::Hiding; 4] = [&hidden::REDUCE, &hidden::SNIPPETS, &hidden::REWRITE, &hidden::TRACE];
        Engine::with(Abilities {
            routes: &ALL,
            hidings: &HIDINGS,
            read_tensors: source::read_any,
            open_stream: blobs::open_npy,
            align_weights: stepfold_formats::program::align_weights,
            run_python_op: reduce::libraries::run,
            record: trace::record_any,
        })
    }
}

impl Engine {
    pub fn new() -> Self {
        Engine::default()
    }

    /// An engine that answers only the Reduce workspace's calls, for TensorFlow's ops on typed lists.
    /// A program that makes no other is a fraction of the size.
    pub fn for_reducing() -> Self {
        static ONLY: [&[Route]; 1] = [REDUCE_ROUTES];
        static HIDINGS: [&hidden::Hiding; 1] = [&hidden::REDUCE];
        Engine::with(Abilities {
            routes: &ONLY,
            hidings: &HIDINGS,
            read_tensors: source::read_typed,
            open_stream: |_, _| None,
            align_weights: |_| {},
            run_python_op: reduce::libraries::WITHOUT_PYTHON,
            record: |_, _| Err(Failure::new(protocol::NEEDS_WHOLE_ENGINE)),
        })
    }

    /// The same for the Trace workspace, on typed scripts.
    pub fn for_tracing() -> Self {
        stepfold_ops::link_typed_kernels();
        static ONLY: [&[Route]; 2] = [TRACE_ROUTES, CELL_ROUTES];
        static HIDINGS: [&hidden::Hiding; 1] = [&hidden::TRACE];
        Engine::with(Abilities {
            routes: &ONLY,
            hidings: &HIDINGS,
            read_tensors: source::read_typed,
            open_stream: |_, _| None,
            align_weights: |_| {},
            run_python_op: reduce::libraries::WITHOUT_PYTHON,
            record: trace::record_typed,
        })
    }

    fn with(abilities: Abilities) -> Self {
        Engine { abilities, sessions: Default::default(), blobs: HashMap::new(), recent_rules: Default::default() }
    }

    /// Answers with the call's reply, or with `{"errors": […]}`. A cancelled request closes its own session.
    pub fn call(&mut self, request: Value) -> Value {
        let session = request.get("at").unwrap_or(&request)["session"].as_str().map(str::to_owned);
        let reply = cancellable(|| self.dispatch(request)).unwrap_or_else(|cancelled| {
            // It may have stored what it had half done.
            session.iter().for_each(|name| self.sessions.close(name));
            Err(Diagnostic::from(cancelled).into())
        });
        reply.unwrap_or_else(failure_reply)
    }

    /// [`Engine::call`] on JSON text. The reply is one line.
    pub fn call_json(&mut self, request: &str) -> String {
        if let Err(refusal) = stepfold_base::budget::check_room_for_json(request) {
            return failure_reply(refusal.into()).to_string();
        }
        match serde_json::from_str(request) {
            Ok(request) => self.call(request),
            Err(error) => failure_reply(Failure::new(format!("The request is not valid JSON: {error}."))),
        }
        .to_string()
    }

    fn dispatch(&mut self, request: Value) -> Result<Value, Failure> {
        let routes = self.abilities.routes.iter().copied().flatten();
        let names = || routes.clone().map(|&(name, _)| name);
        let Some(name) = request.get("call").and_then(Value::as_str) else {
            return Err(Failure::new(format!("A request is an object whose `call` is {}.", listed(names(), "or"))));
        };
        match hidden::route_for(self, name, &request)?.or_else(|| routes.clone().find(|route| route.0 == name)) {
            Some((_, answer)) => answer(self, request),
            None => Err(Failure::new(format!("There is no call named {name:?}.{}", did_you_mean(name, names())))),
        }
    }
}

fn failure_reply(failure: Failure) -> Value {
    serde_json::json!({ "errors": failure.errors })
}
