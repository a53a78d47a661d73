//! The requests that the page, the JavaScript API and `stepfold api` share. Only this layer knows the wire format.

mod blobs;
pub mod check;
mod compare;
mod grad;
mod hidden;
pub mod lessons;
mod op;
mod program;
mod read;
pub mod reduce;
mod rewrite;
pub mod rewriting;
mod sessions;
mod snippets;
mod source;
mod tensor;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use blobs::Upload;
pub use compare::{Agreement, Compare, Compared, ComparedSide, DifferingNode, NamedTensor};
pub use grad::{Differentiate, GetGradientProgram, GradientProgram, GradientValues};
pub use op::RunOp;
pub use program::{Inferred, JsonType, Run, Shapes};
pub use read::{Read, ReadReply};
pub use rewrite::{Firing, Rewrite, Rewritten, Rules};
pub use sessions::{Close, Closed, Sessions};
pub use snippets::request::{GetSnippets, JsonSnippet, Snippets};
pub use source::{Content, Offer, Source};
pub use stepfold_protocol::{Failure, Problem, utf16_offset};
pub use tensor::{JsonTensor, Outputs};

use stepfold_base::diagnostic::{did_you_mean, listed};
use stepfold_data::{ReadOptions, Reading};

/// A request. Its type names its reply, so callers in Rust need no JSON.
pub trait Call: Serialize + DeserializeOwned {
    /// The value of the request's `call` field.
    const NAME: &str;
    type Reply: Serialize + DeserializeOwned;

    fn answer(self, engine: &mut Engine) -> Result<Self::Reply, Failure>;
}

type Route = (&'static str, fn(&mut Engine, Value) -> Result<Value, Failure>);

/// What the Reduce workspace asks.
#[rustfmt::skip]
static REDUCE_ROUTES: &[Route] = &[
    route::<Close>(),
    route::<reduce::ListOps>(),
    route::<reduce::OpenReduction>(),
    route::<reduce::GetFrame>(),
    route::<reduce::GetMap>(),
    route::<reduce::CompareOrders>(),
    route::<reduce::Export>(),
    route::<reduce::Fill>(),
    route::<reduce::GetSnippets>(),
    route::<reduce::MakeForm>(),
    route::<reduce::SpellForm>(),
    route::<reduce::GetResult>(),
    route::<reduce::EditCell>(),
    route::<reduce::Save>(),
];

#[rustfmt::skip]
static ROUTES: &[Route] = &[
    route::<Compare>(),
    route::<Differentiate>(),
    route::<GetGradientProgram>(),
    route::<GetSnippets>(),
    route::<Read>(),
    route::<Run>(),
    route::<Rewrite>(),
    route::<RunOp>(),
    route::<Shapes>(),
    route::<check::Check>(),
    route::<check::CheckRule>(),
    route::<check::OpenCheck>(),
    route::<lessons::ListLessons>(),
    route::<lessons::OpenLesson>(),
    route::<lessons::ListVersions>(),
    route::<lessons::FindAnother>(),
    route::<lessons::JudgePrediction>(),
    route::<lessons::GetExample>(),
    route::<reduce::ShareForm>(),
    route::<rewriting::CompareWith>(),
    route::<rewriting::Draw>(),
    route::<rewriting::Evaluate>(),
    route::<rewriting::GetDiff>(),
    route::<rewriting::GetFrame>(),
    route::<rewriting::GetReduction>(),
    route::<rewriting::GetResults>(),
    route::<rewriting::Inspect>(),
    route::<rewriting::ListChoices>(),
    route::<rewriting::ListRules>(),
    route::<rewriting::ListSets>(),
    route::<rewriting::ListSteps>(),
    route::<rewriting::LowerForAll>(),
    route::<rewriting::Open>(),
    route::<rewriting::ReadInputFile>(),
    route::<rewriting::SampleInputs>(),
    route::<rewriting::SuggestSets>(),
    route::<rewriting::WhyNot>(),
];

const fn route<C: Call>() -> Route {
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
    read_tensors: fn(&[u8], &ReadOptions) -> Result<Reading, source::Unread>,
    open_stream: blobs::OpenStream,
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
        static ALL: [&[Route]; 2] = [ROUTES, REDUCE_ROUTES];
        static HIDINGS: [&hidden::Hiding; 2] = [&hidden::REDUCE, &hidden::REWRITE];
        Engine::with(Abilities {
            routes: &ALL,
            hidings: &HIDINGS,
            read_tensors: source::read_any,
            open_stream: blobs::open_npy,
        })
    }
}

impl Engine {
    pub fn new() -> Self {
        Engine::default()
    }

    /// An engine that answers only the Reduce workspace's calls, and reads typed lists but no table or file.
    /// A program that makes no other is a fraction of the size.
    pub fn for_reducing() -> Self {
        static ONLY: [&[Route]; 1] = [REDUCE_ROUTES];
        static HIDINGS: [&hidden::Hiding; 1] = [&hidden::REDUCE];
        Engine::with(Abilities {
            routes: &ONLY,
            hidings: &HIDINGS,
            read_tensors: source::read_typed,
            open_stream: |_, _| None,
        })
    }

    fn with(abilities: Abilities) -> Self {
        Engine { abilities, sessions: Sessions::default(), blobs: HashMap::new(), recent_rules: Default::default() }
    }

    /// Answers with the call's reply, or with `{"errors": […]}`.
    pub fn call(&mut self, request: Value) -> Value {
        self.dispatch(request).unwrap_or_else(failure_reply)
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
