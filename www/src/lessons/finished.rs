//! Which lessons were played to their end in this browser. It is no part of the state, so links leave it alone.

use gloo::utils::window;

const KEY: &str = "stepfold-finished-lessons";

/// Empty where the browser forbids storage.
pub fn all() -> Vec<String> {
    let stored = window().local_storage().ok().flatten().and_then(|storage| storage.get_item(KEY).ok()?);
    stored.unwrap_or_default().split_whitespace().map(str::to_owned).collect()
}

pub fn add(id: &str) {
    let mut ids = all();
    if let (false, Ok(Some(storage))) = (ids.iter().any(|each| each == id), window().local_storage()) {
        ids.push(id.to_owned());
        // A full store costs only a tick in the index.
        let _ = storage.set_item(KEY, &ids.join(" "));
    }
}
