//! The choices on which real systems differ.

use std::rc::Rc;

use stepfold_base::conventions::{Conventions, NanInArgMax, NanInMax, Order, Switch, Tie};
use stepfold_base::dtype::{DType, DTypes};
use stepfold_protocol::reduce::Catalog;
use yew::prelude::*;

use crate::host::use_host;
use crate::reduce::orders::order_name;
use crate::select::Select;

#[derive(PartialEq, Properties)]
pub struct SwitchesProps {
    pub catalog: Rc<Catalog>,
    pub switches: Vec<Switch>,
    pub conventions: Conventions,
    pub onchange: Callback<Conventions>,
}

/// A switch's label, and each of its settings with the conventions that it leads to from `now`.
fn settings(switch: Switch, now: Conventions) -> (&'static str, Vec<(&'static str, Conventions)>) {
    use Order::{Blocked, Compensated, Lanes, Pairwise, Reversed, Ring, Sequential};
    match switch {
        Switch::Order => {
            let orders = [Order::Default, Sequential, Reversed, Pairwise, Lanes, Compensated, Ring, Blocked];
            ("Order", orders.map(|order| (order_name(order).0, Conventions { order, ..now })).into())
        }
        Switch::Accumulator => {
            let dtypes = [None].into_iter().chain(DTypes::WITH_ZERO.without(DTypes::BOOL).iter().map(Some));
            let named = |accumulator: Option<DType>| {
                (accumulator.map_or("Default", DType::name), Conventions { accumulator, ..now })
            };
            ("Accumulator", dtypes.map(named).collect())
        }
        Switch::NanInMax => {
            let choices = [("Spreads", NanInMax::Spreads), ("Is passed over", NanInMax::Ignored)];
            ("NaN in max", choices.map(|(name, nan_in_max)| (name, Conventions { nan_in_max, ..now })).into())
        }
        Switch::NanInArgmax => {
            let choices = [("Loses", NanInArgMax::Loses), ("Wins", NanInArgMax::Wins)];
            ("NaN in argmax", choices.map(|(name, nan_in_argmax)| (name, Conventions { nan_in_argmax, ..now })).into())
        }
        Switch::Tie => {
            let choices = [("First wins", Tie::First), ("Last wins", Tie::Last)];
            ("Ties", choices.map(|(name, tie)| (name, Conventions { tie, ..now })).into())
        }
        Switch::FlushToZero => {
            let choices = [("Kept", false), ("Flushed to zero", true)];
            ("Subnormals", choices.map(|(name, flush_to_zero)| (name, Conventions { flush_to_zero, ..now })).into())
        }
    }
}

#[component]
pub fn Switches(&SwitchesProps { ref catalog, ref switches, conventions, ref onchange }: &SwitchesProps) -> Html {
    let host = use_host();
    let row = |label: &str, choices: Vec<(&str, Conventions)>| {
        let id = host.id(&label.replace(' ', "-"));
        let names = Vec::from_iter(choices.iter().map(|&(name, _)| name.to_owned()));
        let outcomes = Vec::from_iter(choices.iter().map(|&(_, outcome)| outcome));
        let at = outcomes.iter().position(|&outcome| outcome == conventions);
        html! {
            <div class="sf-inline-choice">
                <label for={id.clone()}>{ label }</label>
                <Select {id} class="form-select-sm" {names} {at} onchoose={onchange.reform(move |at: usize| outcomes[at])} />
            </div>
        }
    };
    let preset = catalog.presets.iter().find(|preset| preset.conventions == conventions);
    let mut presets = Vec::from_iter(catalog.presets.iter().map(|preset| (&*preset.name, preset.conventions)));
    presets.extend(preset.is_none().then_some(("Your own", conventions)));
    let is_changed = conventions.only(switches) != Conventions::default();
    html! {
        <details class="sf-switches">
            <summary>
                { "Conventions" }
                if is_changed {
                    <span class="badge sf-badge-changed">{ "changed" }</span>
                }
            </summary>
            { row("Preset", presets) }
            if let Some(preset) = preset {
                <div class="form-text">{ &preset.evidence }</div>
            }
            { for switches.iter().map(|&switch| settings(switch, conventions)).map(|(label, choices)| row(label, choices)) }
        </details>
    }
}
