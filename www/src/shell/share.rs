//! The Share dialog: the work as a link or as a file.

use yew::prelude::*;

use super::dialog::{Copyable, Dialog, OverlayProps, QrCode, settled, use_link};
use crate::browser::picked_files;
use crate::icon::Icon;

#[component]
pub fn ShareDialog(props: &OverlayProps) -> Html {
    let (link, refusal) = (use_link(props), use_state_eq(|| None::<String>));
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
            { match link {
                Some(Ok(link)) => html! {
                    <>
                        <p>{ "The link holds all that you see, at this step. Nothing is uploaded." }</p>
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
