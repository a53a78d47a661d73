//! A question: the prediction, and then the engine's verdict on it.

use stepfold_protocol::lessons::{Grade, JudgePrediction, Judgement, Question, Shown};
use yew::prelude::*;

use super::prose::{figure, givens, prose};
use crate::engine::{use_call, use_engine};
use crate::field::Field;
use crate::icon::Icon;

#[derive(PartialEq, Properties)]
pub struct AskProps {
    pub id: AttrValue,
    pub label: AttrValue,
    pub question: Question,
    /// `None` until the learner commits to one. An empty one only asks for the answer.
    pub prediction: Option<String>,
    pub onpredict: Callback<String>,
}

#[component]
pub fn Ask(AskProps { id, label, question, prediction, onpredict }: &AskProps) -> Html {
    html! {
        <div class="sf-lesson-question sf-panel" role="group" aria-label={label}>
            <div class="sf-eyebrow">{ label }</div>
            <div class="sf-ask">{ prose(&question.ask) }</div>
            { givens(&question.givens) }
            if let Some(prediction) = prediction {
                <Verdict question={question.clone()} prediction={prediction.clone()} />
            } else if question.choices.is_empty() {
                <Typed {id} question={question.clone()} {onpredict} />
            } else {
                <div class="sf-lesson-buttons">
                    for choice in question.choices.clone() {
                        <button type="button" class="btn btn-outline-primary sf-code"
                            onclick={onpredict.reform({ let choice = choice.clone(); move |_| choice.clone() })}>{ choice }</button>
                    }
                    { give_up(onpredict) }
                </div>
            }
        </div>
    }
}

fn give_up(onpredict: &Callback<String>) -> Html {
    html! { <button type="button" class="btn sf-tool" onclick={onpredict.reform(|_| String::new())}>{ "Just show me" }</button> }
}

fn request(question: &Question, prediction: &str) -> Option<JudgePrediction> {
    let is_given = !prediction.trim().is_empty();
    is_given.then(|| JudgePrediction { key: question.key.clone(), prediction: prediction.to_owned() })
}

#[derive(PartialEq, Properties)]
struct TypedProps {
    id: AttrValue,
    question: Question,
    onpredict: Callback<String>,
}

#[component]
fn Typed(TypedProps { id, question, onpredict }: &TypedProps) -> Html {
    let (draft, engine) = (use_state_eq(String::new), use_engine());
    // Half-typed brackets are no mistake, so problems wait until the learner asks for a check.
    let problems = use_state_eq(Vec::new);
    let oninput = Callback::from({
        let (draft, problems) = (draft.setter(), problems.setter());
        move |text| {
            draft.set(text);
            problems.set(Vec::new());
        }
    });
    let is_checking = use_mut_ref(|| false);
    let onsubmit = {
        let (request, problems, onpredict) = (request(question, &draft), problems.setter(), onpredict.clone());
        move |event: SubmitEvent| {
            event.prevent_default();
            let Some(request) = request.clone().filter(|_| !is_checking.replace(true)) else { return };
            let (engine, problems, onpredict) = (engine.clone(), problems.clone(), onpredict.clone());
            let is_checking = is_checking.clone();
            yew::platform::spawn_local(async move {
                match engine.call(request.clone()).await {
                    Ok(_) => onpredict.emit(request.prediction),
                    Err(failure) => {
                        is_checking.replace(false);
                        problems.set(failure.errors);
                    }
                }
            });
        }
    };
    // Every shape gets the same help, so that it gives nothing away.
    let help = question.key.dtype.map(|_| "A number, a list such as [1, 2], or rows such as [[1, 2], [3, 4]].");
    html! {
        <form class="sf-predict" novalidate=true {onsubmit}>
            <Field {id} label="Your prediction" value={(*draft).clone()} {oninput} problems={(*problems).clone()} {help} />
            <div class="sf-lesson-buttons">
                <button type="submit" class="btn btn-primary" disabled={draft.trim().is_empty()}>{ "Check" }</button>
                { give_up(onpredict) }
            </div>
        </form>
    }
}

#[derive(PartialEq, Properties)]
struct VerdictProps {
    question: Question,
    prediction: String,
}

#[component]
fn Verdict(VerdictProps { question, prediction }: &VerdictProps) -> Html {
    let judged = use_call(request(question, prediction));
    let judgement = judged.reply.as_deref().filter(|_| judged.failure.is_none() && !prediction.is_empty());
    let (class, headline) = match judgement.map(|judgement| judgement.grade) {
        Some(Grade::Right) => ("sf-graded-right", html! { <>{ Icon::Check.view() }{ "Right." }</> }),
        Some(Grade::Near) => ("sf-graded-near", html! { <>{ Icon::Info.view() }{ "Nearly." }</> }),
        Some(Grade::Wrong) => ("sf-graded-wrong", html! { <>{ Icon::Close.view() }{ "Not this time." }</> }),
        None => ("sf-unjudged", Html::default()),
    };
    html! {
        <div class={classes!("sf-judgement", class)}>
            <div class="sf-judgement-words" role="status">
                <b>{ headline }</b>{ " " }{ judgement.map(|Judgement { remark, .. }| prose(remark)) }
            </div>
            <div class="sf-givens">
                if !prediction.is_empty() {
                    { figure("You said", &Shown::Text(prediction.clone())) }
                }
                { figure("The answer", &question.answer) }
            </div>
        </div>
    }
}
