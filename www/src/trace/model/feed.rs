//! The settings that fill a program's inputs: its dynamic axes, the seed, and the scaling of an image.

use stepfold_protocol::trace::{DynamicAxis, Feed, FeedReport, Scaling};
use web_sys::HtmlInputElement;
use yew::prelude::*;

use crate::icon::Icon;
use crate::select::Select;
use crate::trace::state::Action;
use crate::trace::{Parts, explanation};

pub fn settings(parts: &Parts, report: &FeedReport) -> Html {
    let feed = &parts.state.script.feed;
    let reseeded = Feed { seed: Some(feed.seed.unwrap_or(0) + 1), ..feed.clone() };
    let rescale = parts.dispatch.reform({
        let feed = feed.clone();
        move |at: usize| Action::Feed(Feed { scaling: Some(Scaling::ALL[at]), ..feed.clone() })
    });
    let file = |at: usize| {
        let name = feed.files[at].file.name.clone().unwrap_or_default();
        let mut without = feed.clone();
        without.files.remove(at);
        html! { <li><span>{ name }</span>{ explanation::close_button("Remove this file", parts.on(Action::Feed(without))) }</li> }
    };
    html! {
        <>
            for note in &report.notes { <p class="sf-model-note" role="status">{ Icon::Info.view() }<span>{ note }</span></p> }
            <div class="sf-model-settings">
                if !feed.files.is_empty() { <ul aria-label="Files">{ for (0..feed.files.len()).map(file) }</ul> }
                if let Some(scaling) = report.scaling {
                    <label>
                        { "Scaling" }
                        <Select class="form-select-sm" names={Vec::from(Scaling::ALL.map(|each| each.name().to_owned()))}
                            at={Scaling::ALL.iter().position(|&each| each == scaling)} onchoose={rescale} />
                    </label>
                }
                { for report.axes.iter().map(|axis| size(parts, axis)) }
                if report.is_seeded {
                    <button type="button" class="btn btn-sm sf-tool" title="Fill the inputs from the next seed" onclick={parts.on(Action::Feed(reseeded))}>
                        { Icon::Shuffle.view() }{ "New sample" }
                    </button>
                }
            </div>
        </>
    }
}

/// It takes a size on Enter or on leaving, since each change runs the model.
fn size(parts: &Parts, DynamicAxis { name, size, settled_by }: &DynamicAxis) -> Html {
    let feed = &parts.state.script.feed;
    let size = feed.sizes.get(name).filter(|_| settled_by.is_none()).unwrap_or(size);
    let onchange = parts.dispatch.reform({
        let (feed, name) = (feed.clone(), name.clone());
        move |event: Event| {
            let mut feed = feed.clone();
            match event.target_unchecked_into::<HtmlInputElement>().value().parse() {
                Ok(size) => feed.sizes.insert(name.clone(), size),
                Err(_) => feed.sizes.remove(&name),
            };
            Action::Feed(feed)
        }
    });
    html! {
        <label title={settled_by.as_ref().map(|input| format!("The values given for {input} settle it"))}>
            <code>{ name }</code>
            <input type="number" class="form-control form-control-sm" min="0" value={size.to_string()} disabled={settled_by.is_some()} {onchange} />
        </label>
    }
}

/// Where the inputs come from, in a few words.
pub fn gist(parts: &Parts) -> &'static str {
    let is_given = |name: &String| parts.state.script.inputs.get(name).is_some_and(|input| input.is_given());
    let given = parts.opened.inputs.iter().filter(|input| input.file.is_some() || is_given(&input.name)).count();
    match given {
        0 => "are samples. Drop an .npz, a .npy or a photo.",
        _ if given < parts.opened.inputs.len() => "are partly yours, and partly samples.",
        _ => "are your own.",
    }
}
