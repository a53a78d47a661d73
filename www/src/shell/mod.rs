//! The frame around the workspaces: the navigation bar, routes, links and presenting.

mod dialog;
mod embed;
mod present;
mod route;
mod share;
mod your_work;

use gloo::events::{EventListener, EventListenerOptions};
use wasm_bindgen::JsCast;
use yew::prelude::*;

pub use dialog::OverlayProps;
pub use route::Route;

use self::embed::EmbedDialog;
use self::present::Presenter;
use self::share::ShareDialog;
use self::your_work::YourWork;
use crate::browser::toggle_theme;
use crate::dock::Docked;
use crate::documents::history::Direction;
use crate::documents::{Documents, Mounted};
use crate::engine::{Engine, EngineProvider, use_engine};
use crate::export::open_export;
use crate::host::{Hosted, Options};
use crate::icon::Icon;
use crate::menu::Menu;
use crate::undo::{UndoButtons, take_key};

#[derive(PartialEq, Properties)]
pub struct AppProps {
    pub engine: Engine,
    pub documents: Documents,
}

#[component]
pub fn App(AppProps { engine, documents }: &AppProps) -> Html {
    html! { <EngineProvider engine={engine.clone()}><Site documents={documents.clone()} /></EngineProvider> }
}

/// What lies over the workspace.
#[derive(Clone, Copy, PartialEq)]
pub enum Overlay {
    YourWork,
    Share,
    Embed,
    Present,
}

impl Overlay {
    fn name(self) -> &'static str {
        match self {
            Overlay::YourWork => "Your work",
            Overlay::Share => "Share",
            Overlay::Embed => "Embed",
            Overlay::Present => "Present",
        }
    }

    /// Only the module with every workspace links this in.
    pub fn dialog(self, props: OverlayProps) -> Html {
        match self {
            Overlay::YourWork => html! { <YourWork ..props /> },
            Overlay::Share => html! { <ShareDialog ..props /> },
            Overlay::Embed => html! { <EmbedDialog ..props /> },
            Overlay::Present => Html::default(),
        }
    }
}

#[derive(PartialEq, Properties)]
struct SiteProps {
    documents: Documents,
}

#[component]
fn Site(SiteProps { documents }: &SiteProps) -> Html {
    use_started(documents);
    let route = documents.route();
    route::use_page(route);
    let overlay = use_state_eq(|| None::<Overlay>);
    let show = use_callback((documents.clone(), overlay.setter()), |next: Overlay, (documents, overlay)| {
        let overlay = overlay.clone();
        if next == Overlay::Present || crate::whole().is_some() {
            documents.when_drawn(move |_| overlay.set(Some(next)));
        } else {
            documents.load_whole(next.name());
        }
    });
    let onclose = use_callback(overlay.setter(), |(), overlay| overlay.set(None));
    let is_presenting = *overlay == Some(Overlay::Present);
    let pane = |pane: &Mounted| {
        html! { <Pane key={pane.name.as_str()} pane={pane.clone()} visible={pane.workspace == route} {is_presenting} /> }
    };
    let screen = documents.screen();
    let props =
        OverlayProps { documents: documents.clone(), workspace: route, link_edition: screen.link_edition, onclose };
    html! {
        <ContextProvider<(Documents, u32)> context={(documents.clone(), screen.list_edition)}>
            <div class={classes!("sf-site", is_presenting.then_some("sf-presenting"))}>
                { navbar(documents, &show) }
                <main>{ for screen.mounted.iter().map(pane) }</main>
                <Docked><div role="status">{ screen.notice.as_ref().map(|text| notice(text, documents)) }</div></Docked>
                if is_presenting {
                    <Presenter ..props />
                } else if let Some((overlay, whole)) = overlay.zip(crate::whole()) {
                    { (whole.dialog)(overlay, props) }
                }
            </div>
        </ContextProvider<(Documents, u32)>>
    }
}

/// Starts the documents, draws the site again as they change, and gives them the keys for undo and redo.
#[hook]
fn use_started(documents: &Documents) {
    let engine = use_engine();
    let redraw = use_force_update();
    use_effect_with(documents.clone(), move |documents| {
        documents.start(engine, Callback::from(move |()| redraw.force_update()));
        let documents = documents.clone();
        let options = EventListenerOptions::enable_prevent_default();
        let keys = EventListener::new_with_options(&gloo::utils::document(), "keydown", options, move |event| {
            let is_editing = documents.can_go(Direction::Undo).is_some();
            if let Some(direction) = event.dyn_ref().filter(|_| is_editing).and_then(take_key) {
                documents.go(direction);
            }
        });
        move || drop(keys)
    });
    let documents = documents.clone();
    use_effect(move || documents.drawn());
}

fn navbar(documents: &Documents, show: &Callback<Overlay>) -> Html {
    let route = documents.route();
    let action = |overlay: Overlay, class: &'static str| {
        html! { <button type="button" {class} name={overlay.name()} onclick={show.reform(move |_| overlay)}>{ overlay.name() }</button> }
    };
    let actions = |class| {
        let all = [Overlay::Share, Overlay::Embed, Overlay::Present];
        html! {
            if route != Route::Front {
                <button type="button" {class} onclick={|_| open_export()}>{ "Export" }</button>
                for overlay in all { { action(overlay, class) } }
            }
        }
    };
    let can_go = [Direction::Undo, Direction::Redo].map(|direction| documents.can_go(direction));
    let has_undo = can_go[0].is_some() || !matches!(route, Route::Front | Route::Lessons);
    let ongo = {
        let documents = documents.clone();
        move |direction| documents.go(direction)
    };
    html! {
        <nav class="navbar navbar-expand sf-navbar" aria-label="Workspaces">
            <a class="navbar-brand" href={Route::Front.href()} aria-label={Route::Front.name()}>
                <img src="favicon.svg" alt="" width="28" height="28" />
                <span class="sf-when-wide">{ Route::Front.name() }</span>
            </a>
            <div class="navbar-nav">
                for each in Route::WORKSPACES {
                    <a class={classes!("nav-link", (each == route).then_some("active"))} href={each.href()}
                        aria-current={(each == route).then_some("page")}>{ each.name() }</a>
                }
            </div>
            <div class="sf-navbar-actions sf-document-actions">
                if has_undo { <UndoButtons can_go={can_go.map(Option::unwrap_or_default)} {ongo} /> }
                { action(Overlay::YourWork, "btn sf-tool") }
            </div>
            <div class="sf-navbar-actions sf-when-wide">
                { actions("btn sf-tool") }
                <button type="button" class="btn sf-icon-button" title="Switch theme" aria-label="Switch theme"
                    onclick={|_| toggle_theme()}>
                    <span class="sf-when-light">{ Icon::Moon.view() }</span>
                    <span class="sf-when-dark">{ Icon::Sun.view() }</span>
                </button>
            </div>
            <div class="sf-navbar-actions sf-when-narrow">
                <Menu class="btn sf-icon-button" label={html! { <>{ Icon::Menu.view() }<span class="visually-hidden">{ "Menu" }</span></> }}>
                    { actions("dropdown-item") }
                    <button type="button" class="dropdown-item" onclick={|_| toggle_theme()}>{ "Switch theme" }</button>
                </Menu>
            </div>
        </nav>
    }
}

fn notice(text: &str, documents: &Documents) -> Html {
    let documents = documents.clone();
    html! {
        <div class="sf-toast">
            { Icon::Warning.view() }
            <span>{ text }</span>
            <button type="button" class="btn btn-sm sf-tool" aria-label="Dismiss" onclick={move |_| documents.notify(None)}>
                { Icon::Close.view() }
            </button>
        </div>
    }
}

#[derive(Clone, PartialEq)]
struct Visible(bool);

/// Whether this component's workspace is the one on show.
#[hook]
pub fn use_visible() -> bool {
    use_context().is_none_or(|Visible(visible)| visible)
}

#[derive(PartialEq, Properties)]
struct PaneProps {
    pane: Mounted,
    visible: bool,
    is_presenting: bool,
}

/// A workspace that is away is only hidden, so that it stays as it was.
#[component]
fn Pane(&PaneProps { ref pane, visible, is_presenting }: &PaneProps) -> Html {
    let Mounted { workspace, name, state, seek, owner, report } = pane.clone();
    // The front page is long, and its keys must scroll it.
    let needs_focus = workspace == Route::Front;
    let options = Options { hides_form: is_presenting, hides_tools: is_presenting, needs_focus, ..Options::default() };
    html! {
        <div class="sf-pane" hidden={!visible}>
            <ContextProvider<Visible> context={Visible(visible)}>
                <Hosted {workspace} {name} {state} {seek} {options} {owner} {report} />
            </ContextProvider<Visible>>
        </div>
    }
}
