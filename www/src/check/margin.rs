//! An editor of rules that shows, in its margin, the verdict on the rule being edited.

use std::time::Duration;

use stepfold_protocol::check::{Check, Judged};
use yew::prelude::*;

use super::card::symbol;
use super::rules_in;
use crate::editor::{Editor, EditorProps, Note};
use crate::engine::use_latest;
use crate::host::use_host;
use crate::shell::Route;
use crate::unbroken::unbroken;

/// The engine has one worker, so checking waits for a pause in the typing.
const PAUSE: Duration = Duration::from_millis(350);

pub fn note(judged: &Judged) -> Note {
    let class = match &*judged.verdict {
        "refuted" => "sf-margin-refuted",
        "proved" => "sf-margin-proved",
        _ => "sf-margin-other",
    };
    let title = format!("{}: {}", judged.verdict, judged.summary);
    Note { line: judged.rule.line, class, symbol: symbol(&judged.verdict).to_owned(), title }
}

/// The line of the last character that an edit changed, short of a newline that ends it.
fn edited_line(old: &str, new: &str) -> usize {
    let common = old.bytes().zip(new.bytes()).take_while(|(a, b)| a == b).count();
    let kept =
        old.bytes().rev().zip(new.bytes().rev()).take(old.len().min(new.len()) - common).take_while(|(a, b)| a == b);
    let end = (new.len() - kept.count()).saturating_sub(1).max(common);
    1 + new.bytes().take(end.min(new.trim_end().len())).filter(|&byte| byte == b'\n').count()
}

#[derive(PartialEq, Properties)]
pub struct CheckedEditorProps {
    /// The set's name, which may tell its target.
    pub name: String,
    pub editor: EditorProps,
}

#[component]
pub fn CheckedEditor(CheckedEditorProps { name, editor }: &CheckedEditorProps) -> Html {
    let (host, line, verdict) = (use_host(), use_state_eq(|| None), use_state_eq(|| None));
    let question = (name.clone(), editor.text.clone(), *line);
    let newest = use_mut_ref(|| question.clone());
    newest.replace(question.clone());
    let answer = verdict.setter();
    use_latest(question.clone(), move |client, question| async move {
        let _pending = crate::browser::Pending::begin();
        yew::platform::time::sleep(PAUSE).await;
        if question.2.is_some() && *newest.borrow() == question {
            let reply =
                client.call(Check { rules: rules_in(&question.0, &question.1), line: question.2, quick: true }).await;
            answer.set(reply.ok().and_then(|mut reply| reply.rules.pop()).map(|judged| (question.1, judged)));
        }
    });
    let judged: Option<&Judged> = verdict.as_ref().filter(|(text, _)| *text == editor.text).map(|(_, judged)| judged);
    let (text, set_line, oninput) = (editor.text.clone(), line.setter(), editor.oninput.clone().unwrap_or_default());
    let oninput = Some(Callback::from(move |new: String| {
        set_line.set(Some(edited_line(&text, &new)));
        oninput.emit(new);
    }));
    let (text, set_line) = (editor.text.clone(), line.setter());
    let oncursor = editor.oncursor.reform(move |at: usize| {
        set_line.set(Some(1 + text.encode_utf16().take(at).filter(|&unit| unit == u16::from(b'\n')).count()));
        at
    });
    let notes = editor.notes.iter().cloned().chain(judged.map(note)).collect();
    let props = EditorProps { oninput, oncursor, notes, ..editor.clone() };
    let said = judged.map(|judged| {
        let assumes = Some(judged.rule.assumes.join(", ")).filter(|all| !all.is_empty());
        let text = format!("{}{}\n", assumes.map_or(String::new(), |all| format!("// assumes: {all}\n")), judged.rule.text);
        let state = serde_json::json!({ "name": name, "text": text });
        let detail = judged.counterexample.as_ref().map_or(judged.summary.clone(), |example| example.sentence());
        html! {
            <>
                <b class={note(judged).class}>{ format!("{} Line {} is {}", symbol(&judged.verdict), judged.rule.line, judged.verdict) }</b>
                { unbroken(&format!(": {detail}. ")) }
                <button type="button" class="btn btn-sm btn-link" onclick={move |_| host.open(Route::Check, &state, 0)}>{ "Open in Check" }</button>
            </>
        }
    });
    html! { <><Editor ..props /><p class="sf-margin-verdict" aria-live="polite">{ said }</p></> }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_belongs_to_the_line_where_it_ends() {
        assert_eq!(edited_line("a\nb\nc", "a\nbx\nc"), 2);
        assert_eq!(edited_line("a\nbx\nc", "a\nb\nc"), 2);
        assert_eq!(edited_line("old", "// name\nrule\n"), 2);
    }
}
