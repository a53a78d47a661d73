//! The frame around the workspaces: the navigation bar, routes and theme.

mod handoff;
mod route;

use yew::prelude::*;

use handoff::HandoffProvider;
pub use handoff::{ReduceSetup, TypedInput, use_handoff, use_open_in_reduce};
pub use route::Route;

use crate::browser::toggle_theme;
use crate::engine::EngineProvider;
use crate::icon::Icon;
use crate::reduce::Reduce;
use crate::rewrite::{Front, Rewrite};

#[component]
pub fn App() -> Html {
    let route = route::use_route();
    html! {
        <EngineProvider>
            <HandoffProvider>
                <Navbar {route} />
                <main>
                    <Pane visible={route == Route::Front}><Front /></Pane>
                    <Pane visible={route == Route::Reduce}><Reduce /></Pane>
                    <Pane visible={route == Route::Rewrite}><Rewrite /></Pane>
                </main>
            </HandoffProvider>
        </EngineProvider>
    }
}

#[derive(PartialEq, Properties)]
struct NavbarProps {
    route: Route,
}

#[component]
fn Navbar(&NavbarProps { route }: &NavbarProps) -> Html {
    html! {
        <nav class="navbar navbar-expand sf-navbar" aria-label="Workspaces">
            <a class="navbar-brand" href={Route::Front.href()}>
                <img src="favicon.svg" alt="" width="28" height="28" />
                { Route::Front.name() }
            </a>
            <div class="navbar-nav">
                for each in Route::WORKSPACES {
                    <a class={classes!("nav-link", (each == route).then_some("active"))} href={each.href()}
                        aria-current={(each == route).then_some("page")}>{ each.name() }</a>
                }
            </div>
            <button type="button" class="btn sf-icon-button ms-auto" title="Switch theme" aria-label="Switch theme"
                onclick={|_| toggle_theme()}>
                <span class="sf-when-light">{ Icon::Moon.view() }</span>
                <span class="sf-when-dark">{ Icon::Sun.view() }</span>
            </button>
        </nav>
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
    visible: bool,
    children: Html,
}

/// Mounts its workspace on the first visit, and afterwards only hides it, so that its state stays.
#[component]
fn Pane(props: &PaneProps) -> Html {
    let visited = use_mut_ref(|| false);
    *visited.borrow_mut() |= props.visible;
    html! {
        <div class="sf-pane" hidden={!props.visible}>
            if *visited.borrow() {
                <ContextProvider<Visible> context={Visible(props.visible)}>
                    { props.children.clone() }
                </ContextProvider<Visible>>
            }
        </div>
    }
}
