//! Keeps, between visits, what is no part of a link: the user's rule files, and work that was set aside.

use std::rc::Rc;

use stepfold::api::rewriting::SetSource;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use yew::platform::spawn_local;
use yew::prelude::*;

use super::document::Document;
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
    let stored = use_state(|| None::<(Rc<Option<Document>>, Rc<Vec<SetSource>>)>);
    use_effect_with((), {
        let (stored, dispatch) = (stored.setter(), dispatch.clone());
        move |()| {
            spawn_local(async move {
                let set_aside: Option<Document> = load(SET_ASIDE).await.flatten();
                let library: Vec<SetSource> = load(LIBRARY).await.unwrap_or_default();
                dispatch.emit(Action::Restore(set_aside.clone(), library.clone()));
                stored.set(Some((Rc::new(set_aside), Rc::new(library))));
            });
        }
    });
    let (set_aside, library) = (*stored).clone().unzip();
    use_saved(SET_ASIDE, set_aside, state.set_aside.clone(), dispatch.clone());
    use_saved(LIBRARY, library, state.library.clone(), dispatch.clone());
}

/// Saves `value` from the moment when it first differs from what storage turned out to hold.
#[hook]
fn use_saved<T>(key: &'static str, stored: Option<Rc<T>>, value: Rc<T>, dispatch: Callback<Action>)
where
    T: serde::Serialize + PartialEq + 'static,
{
    let has_saved = use_mut_ref(|| false);
    use_effect_with((stored, value), move |(stored, value)| {
        if stored.as_ref().is_none_or(|stored| stored == value && !*has_saved.borrow()) {
            return;
        }
        has_saved.replace(true);
        let Ok(text) = serde_json::to_string(&**value) else { return };
        let saving = JsFuture::from(remember(key, &text));
        spawn_local(async move {
            if !saving.await.is_ok_and(|kept| kept.is_truthy()) {
                let warning = "This browser will forget your files and earlier work when you close the page.";
                dispatch.emit(Action::Notice(Some(warning.to_owned())));
            }
        });
    });
}
