//! The front page: a few lines of attention, playing, over the gallery and the ways on.

use yew::prelude::*;

use super::gallery::Gallery;
use super::state::{Action, Saved, State};
use super::{Workspace, examples, use_trace};
use crate::browser::prefers_stillness;
use crate::icon::Icon;
use crate::player::PlayerAction;
use crate::shell::{Route, use_visible};

/// Slow enough to read each sentence.
const SPEED: f64 = 0.5;
/// The product of the queries and the keys. The steps before it only draw random numbers.
const FIRST_STEP: u64 = 5;

fn opening() -> State {
    if prefers_stillness() {
        return State::new(examples::ATTENTION.saved(), 1);
    }
    let mut state = State::new(Saved { script: examples::ATTENTION.script(), view: None }, FIRST_STEP);
    state.apply(Action::Player(PlayerAction::SetSpeed(SPEED)));
    state.apply(Action::Player(PlayerAction::Toggle));
    state
}

#[component]
pub fn Front() -> Html {
    let parts = use_trace(opening);
    if !use_visible() {
        return Html::default();
    }
    let open = {
        let parts = parts.clone();
        move |_| parts.host.open(Route::Trace, &parts.state.saved(), parts.state.playback.step())
    };
    let tools = html! {
        <button type="button" class="btn btn-sm sf-tool" onclick={open}>{ "Open with all the tools" }{ Icon::ArrowRight.view() }</button>
    };
    html! {
        <div class="sf-front">
            <header class="sf-front-words">
                <h1>{ "How did this result come about?" }</h1>
                <p>{ "Paste NumPy or PyTorch, and watch it run line by line. Click any cell to see where it came from. It all stays in your browser." }</p>
            </header>
            <Workspace parts={parts.clone()} {tools} />
            if parts.frame.is_some() { <Gallery /> }
            <section class="sf-doors" aria-label="Ways on">
                { door(Route::Trace.href(), "Run your own code", "A script, a compiler's dump or a model file, one op at a time.") }
                { door(Route::Reduce.href(), "Watch a tensor fold", "Sum, max, softmax, pooling and more, element by element.") }
                { door(Route::Rewrite.href(), "Watch a program change", "Each rule of a compiler fires, and the one that changes the answer is found.") }
                { door(Route::Check.href(), "Put a rule to the test", "A proof that it is right, or a small input on which it is wrong.") }
                { door(Route::Lessons.href(), "Predict, then see why", "Short exercises to set or to project, and your own in Markdown.") }
                { door("manual/index.html", "Read the manual", "Every workspace, the widget for your own pages, and the command line.") }
            </section>
        </div>
    }
}

fn door(href: &'static str, title: &str, words: &str) -> Html {
    html! { <a class="sf-door" {href}><b>{ title }</b><span>{ words }</span>{ Icon::ArrowRight.view() }</a> }
}
