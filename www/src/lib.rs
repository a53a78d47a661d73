//! The page. It draws what the engine sends from its worker, and computes nothing itself.

pub mod browser;
mod check;
pub mod editor;
pub mod engine;
pub mod field;
pub mod host;
pub mod icon;
mod lessons;
pub mod menu;
pub mod player;
mod reduce;
mod rewrite;
pub mod select;
pub mod shell;
mod site;
mod unbroken;
mod widget;

use std::sync::OnceLock;

use yew::Html;

use self::shell::Route;

static VIEWS: OnceLock<fn(Route) -> Html> = OnceLock::new();

/// Says which workspaces this module holds. A crate in `www/modules` calls it, and the linker leaves the others out.
pub fn offer(views: fn(Route) -> Html) {
    VIEWS.get_or_init(|| views);
}

fn view_of(workspace: Route) -> Html {
    VIEWS.get().map(|views| views(workspace)).unwrap_or_default()
}
