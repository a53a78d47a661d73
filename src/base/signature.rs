//! Which declared input an argument belongs to.

/// For the argument at `position` among `count`: the input that it belongs to, and its place in that input if it is a list.
/// The op has `defined` inputs, of which the one at `list` stands for several.
pub fn input_place(defined: usize, list: Option<usize>, position: usize, count: usize) -> (usize, Option<usize>) {
    let listed = (count + 1).saturating_sub(defined);
    match list {
        Some(list) if position >= list + listed => (position + 1 - listed, None),
        Some(list) if position >= list => (list, Some(position - list)),
        _ => (position, None),
    }
}
