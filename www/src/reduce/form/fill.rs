//! Fills a tensor at a click.

use stepfold_base::dtype::DType;
use stepfold_protocol::Problem;
use stepfold_protocol::reduce::{Data, Fill, Pattern};
use yew::prelude::*;

use crate::engine::use_engine;
use crate::field::Field;
use crate::icon::Icon;
use crate::menu::Menu;

const PATTERNS: [(Pattern, &str, &str); 4] = [
    (Pattern::Range, "Range", "0, 1, 2 and so on"),
    (Pattern::Random, "Random", "The same for the same seed"),
    (Pattern::Ties, "Ties", "Equal values in every row"),
    (Pattern::Special, "Special values", "NaN, infinities and extremes"),
];

#[derive(PartialEq, Properties)]
pub struct FillProps {
    /// Of the tensor's field.
    pub id: String,
    pub dtype: Option<DType>,
    /// The tensor's present shape, if it can be read.
    pub shape: Option<Vec<usize>>,
    pub onfill: Callback<Data>,
}

#[component]
pub fn FillMenu(props: &FillProps) -> Html {
    let engine = use_engine();
    let (typed_shape, seed) = (use_state_eq(|| None::<String>), use_state_eq(|| "1".to_owned()));
    let problems = use_state_eq(Vec::<Problem>::new);
    use_effect_with(props.shape.clone(), {
        let typed_shape = typed_shape.setter();
        move |_| typed_shape.set(None)
    });
    let present =
        props.shape.as_deref().unwrap_or(&[2, 3]).iter().map(usize::to_string).collect::<Vec<_>>().join(" × ");
    let shape = (*typed_shape).clone().unwrap_or(present);
    let number = seed.trim().parse::<u32>().ok();
    let fill = Callback::from({
        let (shape, dtype) = (shape.clone(), props.dtype.unwrap_or(DType::Float32));
        let (onfill, problems) = (props.onfill.clone(), problems.setter());
        move |pattern| {
            let request = Fill { pattern, dtype, shape: shape.clone(), seed: number.unwrap_or(0).into() };
            let (engine, onfill, problems) = (engine.clone(), onfill.clone(), problems.clone());
            yew::platform::spawn_local(async move {
                let outcome = engine.call(request).await.map(|filled| onfill.emit(filled.data));
                problems.set(outcome.err().unwrap_or_default().errors);
            });
        }
    });
    let bad_seed =
        number.is_none().then(|| Problem { message: "Use a whole number from 0.".into(), ..Problem::default() });
    html! {
        <Menu class="btn btn-sm sf-tool" label={html! { <>{ Icon::Shuffle.view() }{ "Fill" }</> }} stays_open=true>
            <div class="sf-fill-settings">
                <Field id={format!("{}-shape", props.id)} label="Shape" value={shape} tooltip=true
                    problems={(*problems).clone()} oninput={move |text| typed_shape.set(Some(text))} />
                <Field id={format!("{}-seed", props.id)} label="Seed" value={(*seed).clone()} tooltip=true
                    problems={Vec::from_iter(bad_seed)} oninput={move |text| seed.set(text)} />
            </div>
            for (pattern, name, help) in PATTERNS {
                <button type="button" class="dropdown-item" disabled={number.is_none()} onclick={fill.reform(move |_| pattern)}>
                    <b>{ name }</b><small>{ help }</small>
                </button>
            }
        </Menu>
    }
}
