//! Sentences whose numbers stay whole.

use yew::prelude::*;

/// `text`, with each word that holds a number kept on one line. A browser would break `1e-7` and `-inf` at the sign.
pub fn unbroken(text: &str) -> Html {
    /// A longer word is no number, and must be free to break on a phone.
    const LONGEST: usize = 32;
    let mut parts = Vec::new();
    let mut plain = String::new();
    for spaced in text.split_inclusive(char::is_whitespace) {
        let word = spaced.trim_end();
        if word.len() <= LONGEST && (word.contains(|each: char| each.is_ascii_digit()) || word.contains("-inf")) {
            parts.push(html! { <>{ std::mem::take(&mut plain) }<span class="sf-number">{ word }</span></> });
            plain.push_str(&spaced[word.len()..]);
        } else {
            plain.push_str(spaced);
        }
    }
    html! { <>{ for parts }{ plain }</> }
}
