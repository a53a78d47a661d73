//! Typed requests to the worker that `www/js/engine.js` keeps.

use std::cell::Cell;
use std::future::{pending, poll_fn};
use std::pin::pin;
use std::rc::Rc;
use std::task::Poll;

use js_sys::Promise;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use stepfold_protocol::{Call, Failure, Problem};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;

#[wasm_bindgen]
extern "C" {
    #[derive(Clone, PartialEq)]
    pub type Engine;

    #[wasm_bindgen(method, js_name = callJson)]
    fn call_json(this: &Engine, request: &str, demand: Option<&Demand>) -> Promise;

    #[wasm_bindgen(method, js_name = putBlob)]
    fn put_blob(this: &Engine, id: &str, data: &web_sys::Blob) -> Promise;

    #[wasm_bindgen(method)]
    pub fn blob(this: &Engine, id: &str) -> Option<web_sys::Blob>;

    #[wasm_bindgen(method, js_name = takeBlob)]
    fn take_blob(this: &Engine, id: &str) -> Promise;

    #[wasm_bindgen(method, js_name = freshName)]
    pub fn fresh_name(this: &Engine) -> String;

    #[wasm_bindgen(method)]
    fn close(this: &Engine, name: &str) -> Promise;

    #[wasm_bindgen(method)]
    pub(super) fn cancel(this: &Engine);

    #[wasm_bindgen(method, getter)]
    pub(super) fn busy(this: &Engine) -> bool;

    #[wasm_bindgen(method, getter)]
    pub(super) fn loaded(this: &Engine) -> bool;

    #[wasm_bindgen(method, getter)]
    pub(super) fn done(this: &Engine) -> Option<f64>;

    #[wasm_bindgen(method, getter, js_name = isReading)]
    pub(super) fn is_reading(this: &Engine) -> bool;

    #[wasm_bindgen(method, getter)]
    pub(super) fn notice(this: &Engine) -> Option<String>;

    #[wasm_bindgen(method, getter)]
    pub(super) fn generation(this: &Engine) -> u32;

    #[wasm_bindgen(method, getter)]
    fn losses(this: &Engine) -> u32;

    #[wasm_bindgen(method)]
    pub(super) fn watch(this: &Engine, watcher: &Closure<dyn Fn()>) -> js_sys::Function;

    /// When a job's replies are needed, for the engine to read: see `www/js/engine/stale-work.js`.
    #[derive(Clone)]
    pub(super) type Demand;

    #[wasm_bindgen(method, setter)]
    pub(super) fn set_need(this: &Demand, need: &str);

    #[wasm_bindgen(method, getter, js_name = isLost)]
    pub(super) fn is_lost(this: &Demand) -> Option<bool>;
}

/// Why a request got no reply.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Setback {
    /// It was cancelled, or brought the worker down.
    Interrupted,
    /// It gave way to newer work, or its session had.
    Displaced,
}

/// A handle on the engine, from [`super::use_engine`]. Requests are answered in the order in which they are sent.
#[derive(Clone)]
pub struct Client {
    engine: Engine,
    /// A new count makes each job look whether its session is still there.
    losses: u32,
    demand: Option<Demand>,
    setback: Rc<Cell<Option<Setback>>>,
    pub(super) hiding: Option<Hiding>,
}

/// What a request adds to have the engine withhold the answer.
#[derive(Clone, Copy, PartialEq, Serialize)]
pub(super) struct Hiding {
    hides_answer: bool,
    reached: u64,
}

impl PartialEq for Client {
    fn eq(&self, other: &Self) -> bool {
        self.engine == other.engine && self.losses == other.losses && self.hiding == other.hiding
    }
}

impl Client {
    pub(super) fn new(engine: &Engine) -> Self {
        Client { engine: engine.clone(), losses: engine.losses(), demand: None, setback: Rc::default(), hiding: None }
    }

    /// A handle whose replies hold no answer, unless `reached` or the request's own step is the last.
    pub fn hiding_answer(&self, reached: u64) -> Self {
        Client { hiding: Some(Hiding { hides_answer: true, reached }), ..self.clone() }
    }

    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    pub async fn call<C: Call>(&self, request: C) -> Result<C::Reply, Failure> {
        let reply = self.settle(self.engine.call_json(&encode(request, self.hiding)?, self.demand.as_ref())).await?;
        decode(&reply.as_string().unwrap_or_default())
    }

    /// Gives the engine a file for requests to name as `blob`. The worker reads it, so the page never holds its bytes.
    pub async fn put_blob(&self, id: &str, file: &web_sys::Blob) -> Result<(), Failure> {
        self.settle(self.engine.put_blob(id, file)).await.map(drop)
    }

    /// The bytes of a blob that a request has written. They stay outside this module's memory.
    pub async fn take_blob(&self, id: &str) -> Result<js_sys::Uint8Array, Failure> {
        self.settle(self.engine.take_blob(id)).await.map(JsCast::unchecked_into)
    }

    /// Frees the session and the blob of this name.
    pub fn close(&self, name: &str) {
        let (client, closing) = (self.clone(), self.engine.close(name));
        // A worker that is lost meanwhile has freed them too.
        yew::platform::spawn_local(async move { drop(client.settle(closing).await) });
    }

    /// A handle for one job, whose requests may give way to newer work.
    pub(super) fn for_job(&self, demand: Demand) -> Self {
        Client { demand: Some(demand), setback: Rc::default(), ..self.clone() }
    }

    /// Runs a job that uses this handle. If one of its requests is displaced, the job ends there and sees no failure.
    pub(super) async fn run(&self, job: impl Future<Output = ()>) -> Option<Setback> {
        let mut job = pin!(job);
        let progress = |context: &mut std::task::Context| match job.as_mut().poll(context) {
            Poll::Pending if self.setback.get() != Some(Setback::Displaced) => Poll::Pending,
            _ => Poll::Ready(self.setback.get()),
        };
        poll_fn(progress).await
    }

    async fn settle(&self, promise: Promise) -> Result<JsValue, Failure> {
        let error: js_sys::Error = match JsFuture::from(promise).await {
            Ok(reply) => return Ok(reply),
            Err(error) => error.unchecked_into(),
        };
        if error.name() == "AbortError" {
            self.setback.set(Some(Setback::Displaced));
            return pending().await;
        }
        self.setback.set(Some(Setback::Interrupted));
        Err(Failure::new(error.message()))
    }
}

fn encode<C: Call>(request: C, hiding: Option<Hiding>) -> Result<String, Failure> {
    #[derive(Serialize)]
    struct Named<C> {
        call: &'static str,
        #[serde(flatten)]
        request: C,
        #[serde(flatten)]
        hiding: Option<Hiding>,
    }
    serde_json::to_string(&Named { call: C::NAME, request, hiding }).map_err(|error| Failure::new(error.to_string()))
}

fn decode<R: DeserializeOwned>(reply: &str) -> Result<R, Failure> {
    refusal(reply)?;
    serde_json::from_str(reply).map_err(|error| Failure::new(format!("The engine's reply is unreadable: {error}.")))
}

/// A reply with other fields beside `errors` is an answer that reports problems, not a failure.
fn refusal(reply: &str) -> Result<(), Failure> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct OnlyErrors {
        errors: Vec<Problem>,
    }
    match serde_json::from_str(reply) {
        Ok(OnlyErrors { errors }) if !errors.is_empty() => Err(Failure { errors }),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use stepfold_protocol::{Close, Closed};

    use super::*;

    #[test]
    fn the_engine_understands_a_request_and_we_its_reply() {
        let mut engine = stepfold_session::Engine::new();
        engine.put_blob("a", Vec::new());
        let reply = engine.call_json(&encode(Close { name: "a".into() }, None).unwrap());
        assert_eq!(decode(&reply), Ok(Closed { found: true }));
        assert!(decode::<Closed>(&engine.call_json("{")).unwrap_err().errors[0].message.contains("not valid JSON"));
    }

    #[test]
    fn a_reply_may_have_errors_of_its_own() {
        assert_eq!(decode(r#"{"errors":[{"message":"m"}],"found":false}"#), Ok(Closed { found: false }));
    }
}
