//! The strip at the foot of the site that holds every notice, so that none lies over a control or over another.

use yew::prelude::*;

#[derive(PartialEq, Properties)]
pub struct DockedProps {
    pub children: Html,
}

/// Shows its children in the dock of `index.html`.
#[component]
pub fn Docked(DockedProps { children }: &DockedProps) -> Html {
    let berth = use_memo((), |()| {
        let document = gloo::utils::document();
        let berth = document.create_element("div").ok()?;
        document.get_element_by_id("dock")?.append_child(&berth).ok()?;
        Some(berth)
    });
    use_effect_with((*berth).clone(), |berth| {
        let berth = berth.clone();
        move || berth.iter().for_each(web_sys::Element::remove)
    });
    (*berth).clone().map(|berth| create_portal(children.clone(), berth)).unwrap_or_default()
}
