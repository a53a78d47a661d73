//! The Rewrite workspace, and the front page.

use yew::prelude::*;

#[component]
pub fn Rewrite() -> Html {
    html! { <h1 class="m-3">{ "Rewrite" }</h1> }
}

#[component]
pub fn Front() -> Html {
    html! { <h1 class="m-3">{ "How did this result come about?" }</h1> }
}
