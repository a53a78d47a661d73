//! The Share dialog: the work as a link or as a file.

use yew::prelude::*;

use super::desk::Desk;
use super::dialog::{Copyable, Dialog, OverlayProps, QrCode, settled, use_link, use_promised};
use crate::browser::picked_files;
use crate::icon::Icon;

#[component]
pub fn ShareDialog(props: &OverlayProps) -> Html {
    let (link, refusal) = (use_link(props), use_state_eq(|| None::<String>));
    let for_learners = use_promised(props.desk.clone(), Desk::link_for_learners);
    let for_learners = for_learners.filter(|fresh| Some(fresh) != link.as_ref()).and_then(Result::ok);
    let save = {
        let (desk, refusal) = (props.desk.clone(), refusal.setter());
        move |_| {
            let (saving, refusal) = (desk.save_file(), refusal.clone());
            yew::platform::spawn_local(async move { refusal.set(settled(saving).await.err()) });
        }
    };
    let open = props.onclose.reform({
        let desk = props.desk.clone();
        move |event| picked_files(&event).iter().take(1).for_each(|file| desk.open_file(file))
    });
    html! {
        <Dialog title="Share" onclose={&props.onclose}>
            if let Some(link) = for_learners {
                <div class="sf-learners-link">
                    <p><b>{ "For learners: " }</b>{ "this link starts the lesson afresh, with its answers hidden." }</p>
                    <div class="sf-link-and-code">
                        <Copyable label="For learners" text={link.clone()} rows=3 />
                        <QrCode {link} />
                    </div>
                </div>
            }
            { match link {
                Some(Ok(link)) => html! {
                    <>
                        <p>{ "This link holds all that you see, at this step. Nothing is uploaded." }</p>
                        <div class="sf-link-and-code">
                            <Copyable label="Link" text={link.clone()} rows=5 />
                            <QrCode {link} />
                        </div>
                    </>
                },
                Some(Err(reason)) => html! { <p class="alert alert-warning">{ reason }</p> },
                None => Html::default(),
            } }
            <div class="sf-dialog-foot">
                <button type="button" class="btn btn-outline-secondary" onclick={save}>
                    { Icon::Download.view() }{ " Save to a file" }
                </button>
                <label class="btn btn-outline-secondary sf-file-button">
                    { Icon::Upload.view() }{ " Open a saved file" }
                    <input type="file" class="visually-hidden" accept=".json" onchange={open} />
                </label>
                <span role="alert">{ (*refusal).clone() }</span>
            </div>
        </Dialog>
    }
}
