//! Hooks that keep an answer up to date with its question.

use std::rc::Rc;

use stepfold_protocol::{Call, Failure, Problem};
use wasm_bindgen::JsCast;
use yew::prelude::*;

use super::Client;
use super::client::{Demand, Hiding, Setback};
use super::lane::Lane;
use crate::shell::use_visible;

#[hook]
pub fn use_engine() -> Client {
    use_context().expect("every workspace is inside an EngineProvider")
}

/// The job that runs, or that ran last.
struct Attempt<I> {
    serial: u32,
    input: I,
    hiding: Option<Hiding>,
    demand: Demand,
    /// The generation of the worker that answered it, or why none did.
    outcome: Result<u32, Setback>,
}

impl<I: PartialEq> Attempt<I> {
    /// Whether it makes `next` needless. What is out of sight makes up for a lost session only when it is back.
    fn settles(&self, next: &Attempt<I>, generation: u32, is_visible: bool) -> bool {
        let is_final = match self.outcome {
            // After a cancel, the session opens again. That is no reason to repeat what was cancelled.
            Err(Setback::Interrupted) => next.serial.wrapping_sub(self.serial) <= 1,
            outcome => {
                let holds = outcome == Ok(generation) && self.demand.is_lost().is_none();
                next.serial == self.serial && (holds || !is_visible)
            }
        };
        self.input == next.input && self.hiding == next.hiding && is_final
    }
}

/// Runs `job` at first, when `input` changes, and when the worker or the session that it opened has been lost.
///
/// Jobs run one at a time, so their results arrive in order. Of those that arise meanwhile, only the newest runs.
/// A long job is stopped once its input is old or its component has gone, or if it holds up others while out of sight.
/// A job that was cancelled or brought the worker down is not repeated until `input` changes.
#[hook]
pub fn use_latest<I, J, F>(input: I, job: J)
where
    I: Clone + PartialEq + 'static,
    J: FnOnce(Client, I) -> F + 'static,
    F: Future<Output = ()> + 'static,
{
    use_latest_after(0, input, job);
}

/// A new `serial` runs the job again too, but does not stop one on the same input. Stopping leads to new serials.
#[hook]
fn use_latest_after<I, J, F>(serial: u32, input: I, job: J)
where
    I: Clone + PartialEq + 'static,
    J: FnOnce(Client, I) -> F + 'static,
    F: Future<Output = ()> + 'static,
{
    let lane = use_memo((), |()| Lane::default());
    let latest = use_mut_ref(|| None::<Attempt<I>>);
    let (client, is_visible) = (use_engine(), use_visible());
    use_effect_with((serial, input, client, is_visible), move |(serial, input, client, is_visible)| {
        let is_visible = *is_visible;
        let need = if is_visible { "now" } else { "later" };
        if let Some(attempt) = latest.borrow().as_ref().filter(|attempt| attempt.input == *input) {
            attempt.demand.set_need(need);
        }
        let demand: Demand = js_sys::Object::new().unchecked_into();
        demand.set_need(need);
        let client = client.for_job(demand.clone());
        let attempt = Attempt {
            serial: *serial,
            input: input.clone(),
            hiding: client.hiding,
            demand,
            outcome: Err(Setback::Displaced),
        };
        let record = latest.clone();
        lane.offer(Box::pin(async move {
            let input = attempt.input.clone();
            let generation = || client.engine().generation();
            if record.borrow().as_ref().is_some_and(|last| last.settles(&attempt, generation(), is_visible)) {
                return;
            }
            record.replace(Some(attempt));
            let setback = client.run(job(client.clone(), input)).await;
            if let Some(attempt) = record.borrow_mut().as_mut() {
                attempt.outcome = setback.map_or_else(|| Ok(generation()), Err);
            }
        }));
        let running = lane.clone();
        yew::platform::spawn_local(async move { running.drain().await });
        move || {
            lane.withdraw();
            latest.borrow().iter().for_each(|attempt| attempt.demand.set_need("never"));
        }
    });
}

/// What the engine last said to a request that changes over time.
pub struct Answer<C: Call> {
    /// The last good reply. It stays through later failures, so that its picture can stay too.
    pub reply: Option<Rc<C::Reply>>,
    /// Why the last request failed, if it did.
    pub failure: Option<Rc<Failure>>,
    /// The last request that was answered, well or not. It lags the current one while the engine works.
    pub request: Option<Rc<C>>,
    /// How many good replies there have been.
    pub serial: u32,
}

impl<C: Call> Answer<C> {
    /// Empty unless the last request failed.
    pub fn problems(&self) -> &[Problem] {
        self.failure.as_ref().map_or(&[], |failure| &failure.errors)
    }
}

impl<C: Call> Reducible for Answer<C> {
    type Action = (C, Result<C::Reply, Failure>);

    fn reduce(self: Rc<Self>, (request, outcome): Self::Action) -> Rc<Self> {
        let request = Some(Rc::new(request));
        Rc::new(match outcome {
            Ok(reply) => {
                Answer { reply: Some(Rc::new(reply)), failure: None, request, serial: self.serial.wrapping_add(1) }
            }
            Err(failure) => Answer { reply: self.reply.clone(), failure: Some(Rc::new(failure)), request, ..*self },
        })
    }
}

/// Sends `request` whenever it changes, as [`use_latest`] would. `None` sends nothing and keeps the last answer.
#[hook]
pub fn use_call<C>(request: Option<C>) -> UseReducerHandle<Answer<C>>
where
    C: Call + Clone + PartialEq + 'static,
{
    use_call_after(0, request)
}

/// [`use_call`] for a request into a session. It is sent again when `serial`, that of the opening request, changes.
#[hook]
pub fn use_call_after<C>(serial: u32, request: Option<C>) -> UseReducerHandle<Answer<C>>
where
    C: Call + Clone + PartialEq + 'static,
{
    let answer = use_reducer(|| Answer { reply: None, failure: None, request: None, serial: 0 });
    let dispatcher = answer.dispatcher();
    use_latest_after(serial, request, move |client, request: Option<C>| async move {
        let Some(request) = request else { return };
        let outcome = client.call(request.clone()).await;
        dispatcher.dispatch((request, outcome));
    });
    answer
}
