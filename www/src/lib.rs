//! The page. It draws what the engine sends from its worker, and computes nothing itself.

mod bit_fields;
pub mod browser;
mod check;
mod dock;
pub mod documents;
pub mod editor;
pub mod engine;
mod export;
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
mod trace;
mod unbroken;
mod undo;
mod widget;

use std::pin::Pin;
use std::sync::OnceLock;

use yew::Html;

use self::documents::Documents;
use self::shell::{Overlay, OverlayProps, Route};

/// The pages that this module holds.
struct Offer {
    routes: &'static [Route],
    view: fn(Route) -> Html,
}

static OFFER: OnceLock<Offer> = OnceLock::new();

/// Says which workspaces this module holds. A crate in `www/modules` calls it, and the linker leaves the others out.
pub fn offer(routes: &'static [Route], view: fn(Route) -> Html) {
    OFFER.get_or_init(|| Offer { routes, view });
}

fn holds(route: Route) -> bool {
    whole().is_some() || OFFER.get().is_some_and(|offer| offer.routes.contains(&route))
}

/// What only the module with every workspace holds, so that Reduce and Trace start on smaller downloads.
struct Whole {
    dialog: fn(Overlay, OverlayProps) -> Html,
    migrate: fn(Documents) -> Pin<Box<dyn Future<Output = ()>>>,
    model: trace::model::ModelViews,
    open_files: fn(&Documents, Vec<web_sys::File>),
}

static WHOLE: OnceLock<Whole> = OnceLock::new();

/// [`offer`] for all that the page has.
pub fn offer_all() {
    offer(&Route::WORKSPACES, Route::view);
    WHOLE.get_or_init(|| Whole {
        dialog: Overlay::dialog,
        migrate: documents::migration::migrate,
        model: trace::model::views(),
        open_files: trace::model::open_files,
    });
}

fn whole() -> Option<&'static Whole> {
    WHOLE.get()
}

fn view_of(workspace: Route) -> Html {
    OFFER.get().map(|offer| (offer.view)(workspace)).unwrap_or_default()
}
