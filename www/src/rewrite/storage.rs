//! Keeps the user's work and rule files between visits.

use std::rc::Rc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use yew::platform::spawn_local;
use yew::prelude::*;

use super::state::{Action, State};

const WORK: &str = "stepfold-rewrite";
const LIBRARY: &str = "stepfold-rule-files";

#[wasm_bindgen(raw_module = "../js/store.js")]
extern "C" {
    fn remember(key: &str, text: &str) -> js_sys::Promise;
    fn recall(key: &str) -> js_sys::Promise;
}

async fn load<T: DeserializeOwned>(key: &str) -> Option<T> {
    serde_json::from_str(&JsFuture::from(recall(key)).await.ok()?.as_string()?).ok()
}

/// Restores the last visit, and then saves each change. Returns whether the restoring is done.
#[hook]
pub fn use_storage(state: &State, dispatch: &Callback<Action>) -> bool {
    let restored = use_state(|| false);
    use_effect_with((), {
        let (restored, dispatch) = (restored.setter(), dispatch.clone());
        move |()| {
            spawn_local(async move {
                dispatch.emit(Action::Restore(load(WORK).await, load(LIBRARY).await.unwrap_or_default()));
                restored.set(true);
            });
        }
    });
    use_saved(WORK, restored.then(|| state.work.clone()), dispatch.clone());
    use_saved(LIBRARY, restored.then(|| state.library.clone()), dispatch.clone());
    *restored
}

#[hook]
fn use_saved<T>(key: &'static str, value: Option<Rc<T>>, dispatch: Callback<Action>)
where
    T: Serialize + PartialEq + 'static,
{
    let has_warned = use_mut_ref(|| false);
    use_effect_with(value, move |value| {
        let Some(text) = value.as_ref().and_then(|value| serde_json::to_string(&**value).ok()) else { return };
        let saving = JsFuture::from(remember(key, &text));
        spawn_local(async move {
            if !saving.await.is_ok_and(|kept| kept.is_truthy()) && !has_warned.replace(true) {
                let warning = "This browser is not keeping your work. Copy your text before you close the page.";
                dispatch.emit(Action::Notice(Some(warning.to_owned())));
            }
        });
    });
}
