//! Opening and saving a lesson's file.

use stepfold_base::limits::MAX_LESSON_BYTES;
use web_sys::{File, HtmlElement};
use yew::prelude::*;

use crate::browser::{download, file_stem, picked_files, read_for_editor};
use crate::icon::Icon;

#[derive(PartialEq, Properties)]
pub struct OpenFileProps {
    pub class: Classes,
    pub onopen: Callback<String>,
}

#[component]
pub fn OpenFile(OpenFileProps { class, onopen }: &OpenFileProps) -> Html {
    let (input, problem) = (use_node_ref(), use_state_eq(|| None::<String>));
    let onchange = {
        let (onopen, problem) = (onopen.clone(), problem.setter());
        move |event: Event| {
            let Some(file) = picked_files(&event).pop() else { return };
            let (onopen, problem) = (onopen.clone(), problem.clone());
            yew::platform::spawn_local(
                async move { problem.set(text_of(&file).await.map(|text| onopen.emit(text)).err()) },
            );
        }
    };
    let onclick = {
        let input = input.clone();
        move |_| input.cast::<HtmlElement>().iter().for_each(HtmlElement::click)
    };
    html! {
        <>
            <button type="button" class={class.clone()} {onclick}>{ Icon::Upload.view() }{ " Open a lesson" }</button>
            <input ref={input} type="file" accept=".md,.markdown,.txt" hidden=true {onchange} />
            if let Some(problem) = &*problem {
                <div class="sf-lesson-problems" role="alert">{ problem }</div>
            }
        </>
    }
}

async fn text_of(file: &File) -> Result<String, String> {
    if file.size() > MAX_LESSON_BYTES as f64 {
        return Err(format!(
            "{} is too large. A lesson can have up to {} KiB of text.",
            file.name(),
            MAX_LESSON_BYTES >> 10
        ));
    }
    read_for_editor(file, "a Markdown file").await
}

pub fn save(title: &str, text: &str) {
    let name = format!("{}.md", file_stem(title).as_deref().unwrap_or("lesson"));
    download(&name, "text/markdown", text.as_bytes());
}
