//! A workspace's state has two parts. Its content is what the user made, and its place is where they are looking.

use serde_json::{Map, Value};

use crate::shell::Route;

/// A state at a step, as a link or a saved file holds it.
#[derive(Clone, Debug, PartialEq)]
pub struct Work {
    pub workspace: Route,
    pub state: Value,
    pub step: u64,
}

fn is_place(workspace: Route, field: &str) -> bool {
    match workspace {
        Route::Lessons => field != "text",
        _ => field == "view" || field == "backward",
    }
}

/// The content as JSON text, and the place.
pub fn split(workspace: Route, mut state: Value) -> (String, Value) {
    let mut place = Map::new();
    if let Some(fields) = state.as_object_mut() {
        fields.retain(|field, value| {
            let moves = is_place(workspace, field);
            if moves {
                place.insert(field.clone(), value.take());
            }
            !moves
        });
    }
    (state.to_string(), place.into())
}

/// The reverse of [`split`]. `None` until a workspace has said what its first example is.
pub fn join(content: &str, place: &Value) -> Option<Value> {
    let mut state: Value = serde_json::from_str(content).ok()?;
    for (field, value) in place.as_object().into_iter().flatten() {
        state.as_object_mut()?.insert(field.clone(), value.clone());
    }
    Some(state)
}

/// Which page of Lessons a place is on, as its mode and its built-in lesson. The list of lessons is `None`.
pub fn page(content: &str, place: &Value) -> Option<(String, Value)> {
    let mode = place["mode"].as_str().filter(|&mode| mode != "index")?;
    (place["lesson"].is_string() || has_own_lesson(content)).then(|| (mode.to_owned(), place["lesson"].clone()))
}

pub fn has_own_lesson(content: &str) -> bool {
    content.starts_with(r#"{"text":""#)
}

/// `present` on the page of `earlier`. The learner's progress stays, unless the lesson is another.
pub fn turned(content: &str, present: &Value, earlier: &Value) -> Value {
    let mode = match page(content, earlier) {
        None => "index".to_owned(),
        Some((mode, lesson)) if lesson == present["lesson"] => mode,
        Some(_) => return earlier.clone(),
    };
    let mut place = present.as_object().cloned().unwrap_or_default();
    place.insert("mode".to_owned(), mode.into());
    place.into()
}

/// Whether the content is in sight. An undo of anything else would go unnoticed.
pub fn is_editing(workspace: Route, place: &Value) -> bool {
    workspace != Route::Lessons || place["mode"] == "edit"
}

/// Calls `visit` with each file's source, which has its bytes in `field`: as `blob` or as `base64`.
pub fn for_each_source(state: &mut Value, field: &str, visit: &mut dyn FnMut(&mut Map<String, Value>)) {
    let Some(fields) = state.as_object_mut() else {
        state.as_array_mut().into_iter().flatten().for_each(|inner| for_each_source(inner, field, visit));
        return;
    };
    for (name, inner) in fields {
        match inner.as_object_mut() {
            Some(source) if name == "file" && source.get(field).is_some_and(Value::is_string) => {
                let beside = source.get_mut("beside").and_then(Value::as_array_mut).into_iter().flatten();
                let beside = beside.filter_map(Value::as_object_mut);
                beside.filter(|file| file.get(field).is_some_and(Value::is_string)).for_each(&mut *visit);
                visit(source);
            }
            _ => for_each_source(inner, field, visit),
        }
    }
}

/// The id and the name of each file that a state keeps as a blob.
pub fn files_in(state: &mut Value) -> Vec<(String, String)> {
    let mut files = Vec::new();
    for_each_source(state, "blob", &mut |source| {
        let text = |field| source.get(field).and_then(Value::as_str).unwrap_or_default().to_owned();
        files.push((text("blob"), text("name")));
    });
    files
}

/// What to call a document that the user has not named.
pub fn title(workspace: Route, state: &Value) -> String {
    let text = |value: &Value| value.as_str().map(str::to_owned);
    let title = match workspace {
        Route::Reduce => {
            let input = &state["inputs"][0];
            let tensor = input["text"].as_str().or(input["file"]["name"].as_str()).unwrap_or("generated values");
            text(&state["op"]).map(|op| format!("{op} of {tensor:.200}"))
        }
        Route::Rewrite => text(&state["file"]["name"]).or_else(|| first_line(&state["program"], "")),
        Route::Lessons => first_line(&state["text"], "# ").or_else(|| text(&state["lesson"])),
        Route::Trace | Route::Front => text(&state["file"]["name"]).or_else(|| last_statement(&state["code"])),
        Route::Check => first_line(&state["text"], ""),
    };
    shortened(title.as_deref().unwrap_or("Untitled"))
}

/// The rest of the first line that starts with `mark`, and is neither blank nor a comment.
fn first_line(text: &Value, mark: &str) -> Option<String> {
    let mut lines = text.as_str()?.lines().filter_map(|line| line.trim().strip_prefix(mark));
    lines.find(|line| !line.is_empty() && !line.starts_with("//")).map(|line| format!("{line:.200}"))
}

/// Scripts all start alike, so the last line that computes something tells them apart.
fn last_statement(code: &Value) -> Option<String> {
    let lines = || Some(code.as_str()?.lines().map(str::trim).filter(|line| line.len() > 1));
    let last = lines()?.rfind(|line| !line.starts_with('#') && line.contains(" = ")).or_else(|| lines()?.next());
    last.map(|line| format!("{line:.200}"))
}

fn shortened(title: &str) -> String {
    const LONGEST: usize = 60;
    let title = Vec::from_iter(title.split_whitespace()).join(" ");
    if title.chars().count() > LONGEST { format!("{title:.LONGEST$}…") } else { title }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_tab_and_a_learners_progress_are_no_content() {
        let state = json!({"op": "Sum", "backward": true, "view": "code"});
        let (content, place) = split(Route::Reduce, state.clone());
        assert_eq!((content.as_str(), join(&content, &place)), (r#"{"op":"Sum"}"#, Some(state)));
        let lesson = json!({"mode": "play", "text": "a", "seed": 2, "predictions": ["1"]});
        assert_eq!(split(Route::Lessons, lesson).0, r#"{"text":"a"}"#);
    }

    #[test]
    fn an_input_that_is_called_blob_is_no_file() {
        let mut state = json!({"inputs": {"blob": "[1]"}, "earlier": [{"file": {"blob": "a/1", "name": "x.npy"}}]});
        assert_eq!(files_in(&mut state), [("a/1".to_owned(), "x.npy".to_owned())]);
    }

    #[test]
    fn a_title_comes_from_the_content() {
        let form = json!({"op": "Max", "inputs": [{"text": "[[1, 2],\n [3, 4]]"}]});
        assert_eq!(title(Route::Reduce, &form), "Max of [[1, 2], [3, 4]]");
        assert_eq!(title(Route::Check, &json!({"text": "// Mine.\n\n(Neg8 x) => x"})), "(Neg8 x) => x");
        assert_eq!(title(Route::Trace, &json!({"code": "import torch\nx = 1\ny = x + 1\nprint(y)"})), "y = x + 1");
        assert_eq!(title(Route::Lessons, &json!({"text": "---\n# Week 2"})), "Week 2");
        assert_eq!(title(Route::Rewrite, &json!({"program": "é".repeat(99)})), "é".repeat(60) + "…");
    }
}
