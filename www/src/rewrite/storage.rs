//! Keeps, between visits, what is no part of a link: the user's rule files, and work that was set aside.

use std::rc::Rc;

use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use yew::platform::spawn_local;
use yew::prelude::*;

use super::state::{Action, State};

const SET_ASIDE: &str = "stepfold-rewrite-set-aside";
const LIBRARY: &str = "stepfold-rule-files";

#[wasm_bindgen(raw_module = "../js/store.js")]
extern "C" {
    fn remember(key: &str, text: &str) -> js_sys::Promise;
    fn recall(key: &str) -> js_sys::Promise;
}

async fn load<T: serde::de::DeserializeOwned>(key: &str) -> Option<T> {
    serde_json::from_str(&JsFuture::from(recall(key)).await.ok()?.as_string()?).ok()
}

#[hook]
pub fn use_storage(state: &State, dispatch: &Callback<Action>) {
    let restored = use_state(|| false);
    use_effect_with((), {
        let (restored, dispatch) = (restored.setter(), dispatch.clone());
        move |()| {
            spawn_local(async move {
                dispatch
                    .emit(Action::Restore(load(SET_ASIDE).await.flatten(), load(LIBRARY).await.unwrap_or_default()));
                restored.set(true);
            });
        }
    });
    use_saved(SET_ASIDE, restored.then(|| state.set_aside.clone()), dispatch.clone());
    use_saved(LIBRARY, restored.then(|| state.library.clone()), dispatch.clone());
}

/// Saves each value after the first, which came from storage.
#[hook]
fn use_saved<T>(key: &'static str, value: Option<Rc<T>>, dispatch: Callback<Action>)
where
    T: serde::Serialize + PartialEq + 'static,
{
    let has_begun = use_mut_ref(|| false);
    use_effect_with(value, move |value| {
        let changed = value.as_ref().filter(|_| has_begun.replace(true));
        let Some(text) = changed.and_then(|value| serde_json::to_string(&**value).ok()) else { return };
        let saving = JsFuture::from(remember(key, &text));
        spawn_local(async move {
            if !saving.await.is_ok_and(|kept| kept.is_truthy()) {
                let warning = "This browser will forget your files and earlier work when you close the page.";
                dispatch.emit(Action::Notice(Some(warning.to_owned())));
            }
        });
    });
}
