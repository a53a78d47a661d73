//! Which lessons were played to their end in this browser. It is no part of the state, so links leave it alone.

use gloo::utils::window;

use crate::documents::js::site_key;

const NAME: &str = "finished lessons";
/// Format 1 had one key for all sites of an origin.
const FORMAT_1_KEY: &str = "stepfold-finished-lessons";

/// Empty where the browser forbids storage.
pub fn all() -> Vec<String> {
    let read = |key: &str| window().local_storage().ok()??.get_item(key).ok()?;
    let stored = read(&site_key(NAME)).or_else(|| read(FORMAT_1_KEY));
    stored.unwrap_or_default().split_whitespace().map(str::to_owned).collect()
}

pub fn add(id: &str) {
    let mut ids = all();
    if let (false, Ok(Some(storage))) = (ids.iter().any(|each| each == id), window().local_storage()) {
        ids.push(id.to_owned());
        // A full store costs only a tick in the index.
        let _ = storage.set_item(&site_key(NAME), &ids.join(" "));
    }
}
