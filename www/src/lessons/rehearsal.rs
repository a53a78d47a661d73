//! The editor's lesson as a learner first meets it, for a room or another page to see.

use std::rc::Rc;

use yew::prelude::*;

use super::View;
use super::play::Play;
use super::state::{Action, State};

/// It keeps a progress of its own, so the next one starts with every answer hidden too.
#[component]
pub fn Rehearsal(view: &View) -> Html {
    let state = use_reducer(|| State::clone(&Rc::clone(&view.state).reduce(Action::Play(None))));
    let dispatch = use_callback(state.dispatcher(), |action, dispatcher| dispatcher.dispatch(action));
    let view = View { state: Rc::new((*state).clone()), dispatch, ..view.clone() };
    html! { <Play key={state.seed} ..view /> }
}
