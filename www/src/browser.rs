//! The clipboard, downloads and the user's files.

use stepfold_base::text::has_control_codes;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{Blob, DragEvent, Event, File, FileList, HtmlInputElement};
use yew::TargetCast;

const UNREADABLE: &str = "The file could not be read. Choose it again.";

#[wasm_bindgen(raw_module = "../js/browser.js")]
extern "C" {
    /// Offers `bytes` to the user as a file.
    pub fn download(name: &str, media_type: &str, bytes: &[u8]);

    #[wasm_bindgen(js_name = download)]
    pub fn download_array(name: &str, media_type: &str, bytes: &js_sys::Uint8Array);

    #[wasm_bindgen(js_name = toggleTheme)]
    pub fn toggle_theme();

    /// Whether the user has asked their system for less motion.
    #[wasm_bindgen(js_name = prefersStillness)]
    pub fn prefers_stillness() -> bool;

    #[wasm_bindgen(js_name = enterFullScreen)]
    pub fn enter_full_screen(element: &web_sys::Element);

    /// Gives the focus to the first element on show that matches, once the page has been drawn.
    #[wasm_bindgen(js_name = focusSoon)]
    pub fn focus_soon(selector: &str);

    #[wasm_bindgen(js_name = copyText)]
    fn start_copying(text: &str) -> js_sys::Promise;

    fn hold() -> js_sys::Function;
}

/// Work that will change the page, which does not count as idle until this is dropped.
pub struct Pending(js_sys::Function);

impl Pending {
    pub fn begin() -> Pending {
        Pending(hold())
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        self.0.call0(&JsValue::NULL).ok();
    }
}

/// Returns whether the browser allowed it.
pub async fn copy_text(text: &str) -> bool {
    JsFuture::from(start_copying(text)).await.is_ok()
}

/// The first words of a title, as the start of a file's name.
pub fn file_stem(title: &str) -> Option<String> {
    let words: Vec<&str> =
        title.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).take(8).collect();
    (!words.is_empty()).then(|| words.join("-").to_lowercase())
}

/// The files of a `drop` event. The element must also prevent the default of `dragover`.
pub fn dropped_files(event: &DragEvent) -> Vec<File> {
    let files = listed(event.data_transfer().and_then(|transfer| transfer.files()));
    // Dragged text is left to the field under it.
    if !files.is_empty() {
        event.prevent_default();
    }
    files
}

/// The files of a file input's `change` event. The input is emptied, so that the same file can be picked again.
pub fn picked_files(event: &Event) -> Vec<File> {
    let input: HtmlInputElement = event.target_unchecked_into();
    let files = listed(input.files());
    input.set_value("");
    files
}

fn listed(files: Option<FileList>) -> Vec<File> {
    files.map_or_else(Vec::new, |files| (0..files.length()).filter_map(|at| files.get(at)).collect())
}

/// Whether a file of this name holds data, and not a program.
pub fn is_tensor_file(name: &str) -> bool {
    const EXTENSIONS: [&str; 9] = ["npy", "npz", "safetensors", "csv", "tsv", "xlsx", "png", "jpg", "jpeg"];
    name.rsplit_once('.').is_some_and(|(_, extension)| EXTENSIONS.contains(&&*extension.to_lowercase()))
}

/// A small file's text, as the browser decodes it. Its lines end as the editor's do.
pub async fn read_text(file: &Blob) -> Result<String, String> {
    let _pending = Pending::begin();
    let text = gloo_file::futures::read_as_text(&file.clone().into()).await;
    text.map(|text| text.replace("\r\n", "\n")).map_err(|_| UNREADABLE.to_owned())
}

/// [`read_text`], for an editor that takes nothing else. `wanted` says what to choose in place of a binary file.
pub async fn read_for_editor(file: &web_sys::File, wanted: &str) -> Result<String, String> {
    let text = read_text(file).await?;
    if has_control_codes(&text) || text.contains(char::REPLACEMENT_CHARACTER) {
        return Err(format!("{} is not text. Choose {wanted}, saved as UTF-8.", file.name()));
    }
    Ok(text)
}

/// Reads a small file into the page. Data for the engine goes through [`crate::engine::Client::put_blob`] instead.
pub async fn read_bytes(file: &Blob) -> Result<Vec<u8>, String> {
    let _pending = Pending::begin();
    match JsFuture::from(file.array_buffer()).await {
        Ok(buffer) => Ok(js_sys::Uint8Array::new(&buffer).to_vec()),
        Err(_) => Err(UNREADABLE.to_owned()),
    }
}
