//! Which page shows. It lives in the address's fragment, so that the site needs no server code.

use gloo::utils::{document, window};
use serde::{Deserialize, Serialize};
use yew::prelude::*;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Route {
    #[default]
    Front,
    Reduce,
    Trace,
    Rewrite,
    Check,
    Lessons,
}

impl Route {
    pub const WORKSPACES: [Route; 5] = [Route::Reduce, Route::Trace, Route::Rewrite, Route::Check, Route::Lessons];

    pub fn href(self) -> &'static str {
        match self {
            Route::Front => "#/",
            Route::Reduce => "#/reduce",
            Route::Trace => "#/trace",
            Route::Rewrite => "#/rewrite",
            Route::Check => "#/check",
            Route::Lessons => "#/lessons",
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Route::Front => "stepfold",
            Route::Reduce => "Reduce",
            Route::Trace => "Trace",
            Route::Rewrite => "Rewrite",
            Route::Check => "Check",
            Route::Lessons => "Lessons",
        }
    }

    /// The others have steps only for a `<step-fold>` element to go to.
    pub fn has_player(self) -> bool {
        matches!(self, Route::Front | Route::Reduce | Route::Trace | Route::Rewrite)
    }

    /// What links, files and scripts call it.
    pub fn key(self) -> &'static str {
        &self.href()[2..]
    }

    pub fn from_key(key: &str) -> Self {
        Route::from_fragment(&format!("#/{key}"))
    }

    pub fn view(self) -> Html {
        match self {
            Route::Front | Route::Trace => self.trace_view(),
            Route::Reduce => Route::reduce_view(),
            Route::Rewrite => html! { <crate::rewrite::Rewrite /> },
            Route::Check => html! { <crate::check::Check /> },
            Route::Lessons => html! { <crate::lessons::Lessons /> },
        }
    }

    pub fn reduce_view() -> Html {
        html! { <crate::reduce::Reduce /> }
    }

    /// The front page, or else Trace.
    pub fn trace_view(self) -> Html {
        html! { if self == Route::Front { <crate::trace::Front /> } else { <crate::trace::Trace /> } }
    }

    pub fn current() -> Self {
        Route::from_fragment(&window().location().hash().unwrap_or_default())
    }

    /// What follows `?` is left to the workspace.
    fn from_fragment(fragment: &str) -> Self {
        let path = fragment.split('?').next().unwrap_or_default().trim_end_matches('/');
        Route::WORKSPACES.into_iter().find(|route| route.href().eq_ignore_ascii_case(path)).unwrap_or(Route::Front)
    }
}

/// Names the tab after the page on show, and starts another page at its top.
#[hook]
pub fn use_page(route: Route) {
    let is_first = use_mut_ref(|| true);
    use_effect_with(route, move |&route| {
        if !is_first.replace(false) {
            window().scroll_to_with_x_and_y(0.0, 0.0);
        }
        match route {
            Route::Front => document().set_title(route.name()),
            _ => document().set_title(&format!("{} · stepfold", route.name())),
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_fragment_leads_to_the_front_page() {
        let routes = ["#/reduce", "#/Rewrite/?a=1", "", "#/reducer"].map(Route::from_fragment);
        assert_eq!(routes, [Route::Reduce, Route::Rewrite, Route::Front, Route::Front]);
    }
}
