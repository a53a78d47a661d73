//! The frame around the workspaces: the navigation bar, routes, links and presenting.

mod desk;
mod dialog;
mod embed;
mod present;
mod route;
mod share;

use yew::prelude::*;

pub use desk::Desk;
pub use route::Route;

use self::desk::{Mounted, Notice, Order};
use self::embed::EmbedDialog;
use self::present::Presenter;
use self::share::ShareDialog;
use crate::browser::toggle_theme;
use crate::engine::{Engine, EngineProvider};
use crate::host::{Hosted, Options};
use crate::icon::Icon;
use crate::menu::Menu;

#[derive(PartialEq, Properties)]
pub struct AppProps {
    pub engine: Engine,
    pub desk: Desk,
}

#[component]
pub fn App(AppProps { engine, desk }: &AppProps) -> Html {
    html! { <EngineProvider engine={engine.clone()}><Site desk={desk.clone()} /></EngineProvider> }
}

/// What lies over the workspace.
#[derive(Clone, Copy, PartialEq)]
enum Overlay {
    Share,
    Embed,
    Present,
}

#[derive(PartialEq, Properties)]
struct SiteProps {
    desk: Desk,
}

#[component]
fn Site(SiteProps { desk }: &SiteProps) -> Html {
    let (route, panes) = (route::use_route(), desk::use_panes(desk));
    let overlay = use_state_eq(|| None::<Overlay>);
    let show = use_callback(overlay.setter(), |next, overlay| overlay.set(next));
    let (is_presenting, onclose) = (*overlay == Some(Overlay::Present), show.reform(|()| None));
    let pane = |pane: &Mounted| {
        html! { <Pane key={pane.name.as_str()} pane={pane.clone()} visible={pane.workspace == route} {is_presenting} desk={desk.clone()} /> }
    };
    let dismiss = {
        let dispatcher = panes.dispatcher();
        Callback::from(move |()| dispatcher.dispatch(Order::Notice(None)))
    };
    html! {
        <div class={classes!("sf-site", is_presenting.then_some("sf-presenting"))}>
            { navbar(route, &show) }
            <main>{ for panes.mounted.iter().map(pane) }</main>
            <div role="status">{ panes.notice.as_ref().map(|each| notice(each, desk, &dismiss)) }</div>
            { match *overlay {
                Some(Overlay::Share) => html! { <ShareDialog desk={desk.clone()} workspace={route} revision={panes.revision} {onclose} /> },
                Some(Overlay::Embed) => html! { <EmbedDialog desk={desk.clone()} workspace={route} {onclose} /> },
                Some(Overlay::Present) => html! { <Presenter desk={desk.clone()} workspace={route} revision={panes.revision} {onclose} /> },
                None => Html::default(),
            } }
        </div>
    }
}

fn navbar(route: Route, show: &Callback<Option<Overlay>>) -> Html {
    let actions = |class: &'static str| {
        let all = [(Overlay::Share, "Share"), (Overlay::Embed, "Embed"), (Overlay::Present, "Present")];
        html! {
            for (overlay, name) in all.into_iter().filter(|_| route != Route::Front) {
                <button type="button" {class} {name} onclick={show.reform(move |_| Some(overlay))}>{ name }</button>
            }
        }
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

fn notice(notice: &Notice, desk: &Desk, dismiss: &Callback<()>) -> Html {
    let desk = desk.clone();
    html! {
        <div class="sf-toast">
            { if notice.offers_return { Icon::Info } else { Icon::Warning }.view() }
            <span>{ &notice.text }</span>
            if notice.offers_return {
                <button type="button" class="btn btn-sm btn-outline-secondary" onclick={move |_| desk.return_to_own_work()}>
                    { "Back to my work" }
                </button>
            }
            <button type="button" class="btn btn-sm sf-tool" aria-label="Dismiss" onclick={dismiss.reform(drop)}>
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
    desk: Desk,
}

/// A workspace that is away is only hidden, so that it stays as it was.
#[component]
fn Pane(&PaneProps { ref pane, visible, is_presenting, ref desk }: &PaneProps) -> Html {
    let Mounted { workspace, name, state, seek } = pane.clone();
    let report = use_callback((desk.clone(), workspace), |report, (desk, from)| desk.hear(*from, report));
    let options = Options { hides_form: is_presenting, hides_tools: is_presenting, ..Options::default() };
    html! {
        <div class="sf-pane" hidden={!visible}>
            <ContextProvider<Visible> context={Visible(visible)}>
                <Hosted {workspace} {name} {state} {seek} {options} {report} />
            </ContextProvider<Visible>>
        </div>
    }
}
