//! A drop-down list whose choice is its owner's to keep.

use web_sys::HtmlSelectElement;
use yew::prelude::*;

#[derive(PartialEq, Properties)]
pub struct SelectProps {
    #[prop_or_default]
    pub id: Option<AttrValue>,
    /// Its name, where no label gives it one.
    #[prop_or_default]
    pub name: Option<AttrValue>,
    #[prop_or_default]
    pub class: Classes,
    pub names: Vec<String>,
    pub at: Option<usize>,
    pub onchoose: Callback<usize>,
}

/// A `<select>` that always shows choice number `at`.
#[component]
pub fn Select(props: &SelectProps) -> Html {
    let (select, at) = (use_node_ref(), props.at.map_or(-1, |at| at as i32));
    use_effect({
        let select = select.clone();
        // Once the user has chosen, the browser ignores the `selected` attribute.
        move || {
            select.cast::<HtmlSelectElement>().inspect(|select| select.set_selected_index(at));
        }
    });
    let onchange = props
        .onchoose
        .reform(|event: Event| event.target_unchecked_into::<HtmlSelectElement>().selected_index().max(0) as usize);
    html! {
        <select ref={select} id={&props.id} aria-label={&props.name} class={classes!("form-select", props.class.clone())}
            {onchange}>
            for name in &props.names {
                <option value={name.clone()}>{ name }</option>
            }
        </select>
    }
}
