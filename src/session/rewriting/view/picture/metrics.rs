//! How much room a card's text takes. The numbers agree with static/styles/rewrite/graph.css.

use stepfold_protocol::rewriting::{Card, Cell, Role};

/// The advance of the monospaced font, per pixel of its size.
const ADVANCE: f64 = 0.6;
const SIGN: f64 = 28.0;
/// The font size of labels, tags, names and details.
const SMALL: f64 = 13.0;

fn width(text: &str, font_size: f64) -> f64 {
    text.chars().count() as f64 * font_size * ADVANCE
}

pub fn label_size(label: &str) -> (f64, f64) {
    (width(label, SMALL), 15.0)
}

/// How much of a card's top edge, from the left, its tag or its corner takes.
pub fn tag_width(card: &Card) -> f64 {
    width(&card.tag, SMALL) + 18.0
}

/// The size of a card, apart from any body that is open in it.
pub fn card_size(card: &Card) -> (f64, f64) {
    if card.role == Role::Module {
        // Its one line ends with its button.
        return ((width(&card.title, 16.0) + width(&card.name, SMALL) + 104.0).ceil(), 38.0);
    }
    let sign = if matches!(card.role, Role::Input | Role::Constant | Role::Exit | Role::Other) { 0.0 } else { SIGN };
    let name = if card.name.is_empty() { 0.0 } else { width(&card.name, SMALL) + 7.0 };
    let mut lines = vec![(width(&card.title, 16.0) + sign + name, 22.0)];
    let small = card.old_title.iter().chain([&card.detail]).filter(|text| !text.is_empty());
    lines.extend(small.map(|text| (width(text, SMALL), 17.0)));
    if let Some(first) = card.cells.first() {
        let column = |at: usize| card.cells.iter().map(|row| cell_width(&row[at])).fold(0.0, f64::max) + 2.0;
        lines.push(((0..first.len()).map(column).sum(), 24.0 * card.cells.len() as f64 + 4.0));
    }
    if card.is_reduction || card.is_open.is_some() {
        lines.push((
            104.0 * f64::from(u8::from(card.is_reduction)) + 62.0 * f64::from(u8::from(card.is_open.is_some())),
            22.0,
        ));
    }
    let widest = lines.iter().map(|line| line.0).fold(tag_width(card).max(44.0), f64::max);
    ((widest + 24.0).ceil(), lines.iter().map(|line| line.1).sum::<f64>() + 16.0)
}

fn cell_width(cell: &Cell) -> f64 {
    let was = cell.was.as_ref().map_or(0.0, |was| width(was, 14.0) + width(" ", 14.0));
    (was + width(&cell.text, 14.0) + 10.0).max(26.0)
}
