//! The picture of an op whose session another workspace has opened, and steps through.

use stepfold_protocol::reduce::GetFrame;
use yew::prelude::*;

use super::picture::{Gesture, Inspector, Picture};
use super::stage::{Attention, caption};
use super::use_session;
use crate::engine::use_call_after;

#[derive(PartialEq, Properties)]
pub struct OpCellsProps {
    /// That of the request that opened the session.
    pub serial: u32,
    pub step: u64,
    pub onseek: Callback<u64>,
}

#[component]
pub fn OpCells(&OpCellsProps { serial, step, ref onseek }: &OpCellsProps) -> Html {
    let attention = use_reducer_eq(Attention::default);
    let gesture = use_callback(attention.dispatcher(), |gesture, dispatcher| dispatcher.dispatch(gesture));
    let Attention { pointed, selected, views, .. } = Attention::clone(&attention);
    let request =
        GetFrame { session: use_session(), step, views: views.clone(), pointed: pointed.or(selected), selected };
    let Some(frame) = use_call_after(serial, Some(request)).reply.clone() else {
        return html! { <div class="sf-picture" /> };
    };
    html! {
        <>
            <Picture frame={frame.clone()} {serial} {views} editor={None} gesture={gesture.clone()} />
            <div class="sf-caption-row">
                { caption(&frame) }
                if let Some(inspection) = frame.inspection.clone() {
                    <Inspector {inspection} {onseek} onclose={gesture.reform(|()| Gesture::Select(None))} />
                }
            </div>
        </>
    }
}
