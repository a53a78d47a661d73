//! The Reduce workspace.

use stepfold::api::{Close, Problem};
use yew::prelude::*;

use crate::engine::use_call;
use crate::field::Field;
use crate::player::{Playback, Player};

#[component]
pub fn Reduce() -> Html {
    let text = use_state(|| "[[3, 9, 4], [7, 1, 8]]".to_owned());
    let playback = use_reducer(|| Playback::new(3, 600));
    let answer = use_call(Some(Close { name: (*text).clone() }));
    let understood = answer.request.as_ref().map(|request| format!("{} characters", request.name.len()));
    let problems =
        Vec::from_iter(text.is_empty().then(|| Problem { message: "Type a tensor.".into(), ..Problem::default() }));
    let (setter, dispatcher) = (text.setter(), playback.dispatcher());
    html! {
        <form class="sf-panel was-validated m-3">
            <Field id="tensor" label="Tensor" rows=3 value={(*text).clone()} oninput={move |text| setter.set(text)}
                {understood} {problems} />
            <Player playback={*playback} dispatch={move |action| dispatcher.dispatch(action)} />
        </form>
    }
}
