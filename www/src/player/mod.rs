//! The one player that every workspace uses.

mod keys;
mod playback;
mod reach;

use std::rc::Rc;

use gloo::events::{EventListener, EventListenerOptions};
use gloo::timers::callback::Timeout;
use wasm_bindgen::JsCast;
use web_sys::{Element, HtmlInputElement, HtmlSelectElement};
use yew::prelude::*;

use keys::Command;
pub use playback::{Playback, PlayerAction};
use reach::Reach;
pub use stepfold_base::text::grouped;

use crate::host::use_host;
use crate::icon::Icon;
use crate::shell::use_visible;

const SPEEDS: [(f64, &str); 6] = [(0.5, "½×"), (1.0, "1×"), (2.0, "2×"), (4.0, "4×"), (8.0, "8×"), (32.0, "32×")];

#[derive(PartialEq, Properties)]
pub struct PlayerProps {
    pub playback: Playback,
    pub dispatch: Callback<PlayerAction>,
    /// Where "Previous step" leads, if not one step back.
    #[prop_or_default]
    pub previous: Option<u64>,
    /// Where "Next step" and playing lead, if not one step on.
    #[prop_or_default]
    pub next: Option<u64>,
    /// The only steps that it goes to, in order, if it may not go to all.
    #[prop_or_default]
    pub stops: Option<Rc<[u64]>>,
    /// Hears of a step past either end, if these steps lie inside a step of something else.
    #[prop_or_default]
    pub onleave: Option<Callback<()>>,
    /// More controls, shown beside the speed.
    #[prop_or_default]
    pub children: Html,
}

#[component]
pub fn Player(props: &PlayerProps) -> Html {
    let PlayerProps { playback, ref dispatch, .. } = *props;
    let (step, last) = (playback.step(), playback.last());
    let reach = match &props.stops {
        Some(stops) => Reach::among(stops, step),
        None => Reach::all(playback, props.previous, props.next),
    };
    let Reach { previous, next, .. } = reach;
    let perform = Callback::from({
        let dispatch = dispatch.clone();
        let onleave = props.onleave.clone();
        move |command| match (command, &onleave) {
            (Command::Previous, Some(onleave)) if step == previous => onleave.emit(()),
            (Command::Next, Some(onleave)) if step == next => onleave.emit(()),
            _ => reach.actions(command, playback).into_iter().for_each(|action| dispatch.emit(action)),
        }
    });
    let player = use_node_ref();
    use_keys(perform.clone(), player.clone());
    // Seeking pauses.
    let tick = if next < reach.last { PlayerAction::Tick(next) } else { PlayerAction::Seek(next) };
    use_clock(playback, dispatch.reform(move |()| tick));

    // At an end, a button only looks spent: turning `disabled` would drop the keyboard's focus.
    let button = |name: &'static str, key: &str, icon: Icon, command: Command, spent: bool| {
        let class = if matches!(command, Command::Toggle) { "btn btn-primary sf-play" } else { "btn sf-icon-button" };
        let class = classes!(class, spent.then_some("sf-spent"));
        let onclick = (!spent).then(|| perform.reform(move |_| command));
        html! {
            <button type="button" {class} aria-label={name} title={format!("{name} ({key})")} {onclick}>
                { icon.view() }
            </button>
        }
    };
    let (toggle, toggle_icon) = if playback.is_playing() { ("Pause", Icon::Pause) } else { ("Play", Icon::Play) };
    let position = format!("step {} of {}", grouped(step), grouped(last));
    let progress = format!("--sf-progress: {}%", step.saturating_mul(100) / last.max(1));
    let stops = props.stops.clone();
    let scrub = dispatch.reform(move |event: InputEvent| {
        let scrubber = event.target_unchecked_into::<HtmlInputElement>();
        let wanted = scrubber.value_as_number() as u64;
        let nearest =
            |stops: &Rc<[u64]>| stops.iter().copied().min_by_key(|stop| stop.abs_diff(wanted)).unwrap_or(step);
        let allowed = stops.as_ref().map_or(wanted, nearest);
        scrubber.set_value_as_number(allowed as f64);
        PlayerAction::Seek(allowed)
    });
    let set_speed = dispatch.reform(|event: Event| {
        let chosen = event.target_unchecked_into::<HtmlSelectElement>().selected_index();
        PlayerAction::SetSpeed(SPEEDS.get(chosen as usize).map_or(1.0, |&(speed, _)| speed))
    });
    html! {
        <div ref={player} class="sf-player" role="group" aria-label="Player">
            <div class="sf-player-buttons">
                { button("First step", "Home", Icon::First, Command::First, step == reach.first) }
                { button("Previous step", "←", Icon::Previous, Command::Previous, step == previous && props.onleave.is_none()) }
                { button(toggle, "Space", toggle_icon, Command::Toggle, !reach.can_play(step)) }
                { button("Next step", "→", Icon::Next, Command::Next, step == next && props.onleave.is_none()) }
                { button("Last step", "End", Icon::Last, Command::Last, step == reach.last) }
            </div>
            <div class="sf-player-track">
                <input type="range" class="form-range sf-scrubber" aria-label="Position" aria-valuetext={position.clone()}
                    min="0" max={last.to_string()} value={step.to_string()} style={progress} oninput={scrub} />
                <span class="sf-player-position" style={format!("min-width: {}ch", 8 + 2 * grouped(last).len())}>
                    { position }
                </span>
            </div>
            <div class="sf-player-options">
                { props.children.clone() }
                <select class="form-select form-select-sm" aria-label="Speed" onchange={set_speed}>
                    for (speed, name) in SPEEDS {
                        <option selected={speed == playback.speed()}>{ name }</option>
                    }
                </select>
            </div>
        </div>
    }
}

/// A callback that stays the same from render to render, and calls the newest `callback`.
#[hook]
fn use_newest<T: 'static>(callback: Callback<T>) -> Callback<T> {
    let newest = use_mut_ref(Callback::noop);
    newest.replace(callback);
    use_callback((), move |value, ()| {
        let callback = newest.borrow().clone();
        callback.emit(value);
    })
}

#[hook]
fn use_keys(perform: Callback<Command>, player: NodeRef) {
    let perform = use_newest(perform);
    let (visible, needs_focus) = (use_visible(), use_host().options.needs_focus);
    use_effect_with((visible, needs_focus), move |(visible, _)| {
        let listener = player.cast::<Element>().filter(|_| *visible).map(|player| {
            // The root is the document, or a widget's shadow root, which hears keys only while it has the focus.
            let host = player.closest(".sf-host").ok().flatten().filter(|_| needs_focus);
            let scope = host.map_or_else(|| player.get_root_node(), Into::into);
            let options = EventListenerOptions::enable_prevent_default();
            EventListener::new_with_options(&scope, "keydown", options, move |event| {
                if let Some(command) = event.dyn_ref().and_then(keys::command_for) {
                    event.prevent_default();
                    // A slide deck round a widget would otherwise turn its page too.
                    event.stop_propagation();
                    perform.emit(command);
                }
            })
        });
        move || drop(listener)
    });
}

/// Ticks once after each step while playing, and rests while the workspace is out of sight.
#[hook]
fn use_clock(playback: Playback, tick: Callback<()>) {
    let tick = use_newest(tick);
    let visible = use_visible();
    use_effect_with((playback, visible), move |&(playback, visible)| {
        let timer =
            (playback.is_playing() && visible).then(|| Timeout::new(playback.step_millis(), move || tick.emit(())));
        move || drop(timer)
    });
}
