//! Sentences whose numbers stay whole.

use yew::prelude::*;

/// `text`, with each word that holds a number kept on one line. A browser would break `1e-7` and `-inf` at the sign.
pub fn unbroken(text: &str) -> Html {
    /// A longer word that is not all number, such as a name, must be free to break on a phone.
    const LONGEST: usize = 32;
    let mut parts = Vec::new();
    let mut plain = String::new();
    for spaced in text.split_inclusive(char::is_whitespace) {
        let word = spaced.trim_end();
        let may_stay_whole = word.len() <= LONGEST || word.chars().all(|each| "0123456789+-.,ej…()".contains(each));
        let is_bits = word.trim_matches(['[', ']', ',']).bytes().all(|each| b"01_".contains(&each));
        if word.len() > LONGEST && is_bits {
            // Bits that no line has room for go on between two bytes, so that none is out of sight.
            let bytes = html! { for byte in word.split_inclusive('_') { <span>{ byte }</span> } };
            parts.push(html! { <>{ std::mem::take(&mut plain) }<span class="sf-bytes">{ bytes }</span></> });
            plain.push_str(&spaced[word.len()..]);
        } else if may_stay_whole && (word.contains(|each: char| each.is_ascii_digit()) || word.contains("-inf")) {
            parts.push(html! { <>{ std::mem::take(&mut plain) }<span class="sf-number">{ word }</span></> });
            plain.push_str(&spaced[word.len()..]);
        } else {
            plain.push_str(spaced);
        }
    }
    html! { <>{ for parts }{ plain }</> }
}
