//! The page. It draws what the engine sends from its worker, and computes nothing itself.

pub mod browser;
mod check;
mod dock;
pub mod documents;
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
mod undo;
mod widget;

use std::pin::Pin;
use std::sync::OnceLock;

use yew::Html;

use self::documents::Documents;
use self::shell::{Overlay, OverlayProps, Route};

static VIEWS: OnceLock<fn(Route) -> Html> = OnceLock::new();

/// Says which workspaces this module holds. A crate in `www/modules` calls it, and the linker leaves the others out.
pub fn offer(views: fn(Route) -> Html) {
    VIEWS.get_or_init(|| views);
}

/// What only the module with every workspace holds, so that Reduce starts on a smaller download.
struct Whole {
    dialog: fn(Overlay, OverlayProps) -> Html,
    migrate: fn(Documents) -> Pin<Box<dyn Future<Output = ()>>>,
}

static WHOLE: OnceLock<Whole> = OnceLock::new();

/// [`offer`] for all that the page has.
pub fn offer_all() {
    offer(Route::view);
    WHOLE.get_or_init(|| Whole { dialog: Overlay::dialog, migrate: documents::migration::migrate });
}

fn whole() -> Option<&'static Whole> {
    WHOLE.get()
}

fn view_of(workspace: Route) -> Html {
    VIEWS.get().map(|views| views(workspace)).unwrap_or_default()
}
