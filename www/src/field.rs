//! A text field that shows the engine's verdict on its text, with Bootstrap's validation styles.

use stepfold_protocol::Problem;
use web_sys::{HtmlInputElement, HtmlTextAreaElement};
use yew::prelude::*;

use crate::unbroken::unbroken;

#[derive(PartialEq, Properties)]
pub struct FieldProps {
    /// Unique in the page.
    pub id: AttrValue,
    pub label: AttrValue,
    pub value: AttrValue,
    pub oninput: Callback<String>,
    /// Any problem makes the field invalid.
    #[prop_or_default]
    pub problems: Vec<Problem>,
    /// What the text was understood as, such as "float32, 2 × 3". With no problems, it makes the field valid.
    #[prop_or_default]
    pub understood: Option<AttrValue>,
    /// Makes it a text area of this many rows.
    #[prop_or_default]
    pub rows: Option<u32>,
    #[prop_or_default]
    pub placeholder: Option<AttrValue>,
    #[prop_or_default]
    pub help: Option<AttrValue>,
    /// What the reader skipped or assumed.
    #[prop_or_default]
    pub notes: Vec<String>,
    /// Floats the feedback over what follows, where there is no room for a line of its own.
    #[prop_or_default]
    pub tooltip: bool,
    #[prop_or_default]
    pub class: Classes,
    /// Shown at the far end of the label's line, and no part of the field's name.
    #[prop_or_default]
    pub children: Html,
}

/// The problems that blame `field`.
pub fn problems_in(problems: &[Problem], field: &str) -> Vec<Problem> {
    problems.iter().filter(|problem| problem.field.as_deref() == Some(field)).cloned().collect()
}

#[component]
pub fn Field(props: &FieldProps) -> Html {
    let FieldProps { id, value, placeholder, .. } = props;
    let control = use_node_ref();
    let messages = messages(&props.problems, value);
    let invalid = !messages.is_empty();

    // Inside a `was-validated` form, Bootstrap colours a control by the browser's verdict, so that must be ours.
    use_effect_with((control.clone(), messages.join(" "), props.rows.is_some()), |(control, message, is_area)| {
        if *is_area {
            control.cast::<HtmlTextAreaElement>().inspect(|area| area.set_custom_validity(message));
        } else {
            control.cast::<HtmlInputElement>().inspect(|input| input.set_custom_validity(message));
        }
    });

    let (state, feedback) = match &props.understood {
        _ if invalid => (Some("invalid"), html! { for message in messages { <div>{ unbroken(&message) }</div> } }),
        Some(understood) => (Some("valid"), html! { understood }),
        None => (None, Html::default()),
    };
    let form = if props.tooltip { "tooltip" } else { "feedback" };
    let class = classes!("form-control", "sf-code", state.map(|state| format!("is-{state}")));
    let (feedback_id, help_id) = (format!("{id}-feedback"), format!("{id}-help"));
    let described_by = if props.help.is_some() { format!("{feedback_id} {help_id}") } else { feedback_id.clone() };
    let aria_invalid = if invalid { "true" } else { "false" };
    // Both kinds of control have `value`, and an unchecked cast looks no further.
    let oninput = props.oninput.reform(|event: InputEvent| event.target_unchecked_into::<HtmlInputElement>().value());
    html! {
        <div class={classes!("sf-field", props.class.clone())}>
            <div class="sf-field-head">
                <label class="form-label" for={id}>{ &props.label }</label>
                { props.children.clone() }
            </div>
            <@{if props.rows.is_some() { "textarea" } else { "input" }}
                ref={control} {id} {class} {value} {placeholder} {oninput} rows={props.rows.map(|rows| rows.to_string())}
                aria-invalid={aria_invalid} aria-describedby={described_by}
                spellcheck="false" autocomplete="off" autocapitalize="off" autocorrect="off" />
            <div id={feedback_id} class={state.map(|state| format!("{state}-{form}"))} aria-live="polite">{ feedback }</div>
            for note in &props.notes {
                <div class="form-text">{ note }</div>
            }
            if let Some(help) = &props.help {
                <div id={help_id} class="form-text">{ help }</div>
            }
        </div>
    }
}

/// The first few problems, each with as much of its place as helps to find it in `text`.
fn messages(problems: &[Problem], text: &str) -> Vec<String> {
    const MOST_SHOWN: usize = 3;
    /// In a line up to this long, a column number tells nothing.
    const AT_A_GLANCE: usize = 12;
    let placed = |Problem { message, line, column, .. }: &Problem| match (line, column) {
        (Some(line), Some(column)) if text.contains('\n') => format!("Line {line}, column {column}: {message}"),
        // A file stands in for the text.
        (Some(line), _) if text.is_empty() => format!("Line {line}: {message}"),
        (_, Some(column)) if text.len() > AT_A_GLANCE => format!("Column {column}: {message}"),
        _ => message.clone(),
    };
    let more = (problems.len() > MOST_SHOWN).then(|| format!("And {} more.", problems.len() - MOST_SHOWN));
    problems.iter().take(MOST_SHOWN).map(placed).chain(more).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_name_the_place_and_stay_few() {
        let problem = Problem { message: "Bad.".into(), line: Some(2), column: Some(3), ..Problem::default() };
        let problems = vec![problem; 5];
        assert_eq!(messages(&problems[..1], "[1,\n  x]"), ["Line 2, column 3: Bad."]);
        assert_eq!(messages(&problems[..1], "[1, 2, 3, 4, x]"), ["Column 3: Bad."]);
        assert_eq!(messages(&problems[..1], ""), ["Line 2: Bad."]);
        assert_eq!(messages(&problems, "[x]"), ["Bad.", "Bad.", "Bad.", "And 2 more."]);
    }
}
