//! The text under test, with an index so that many checks need not each read all of it.

use std::collections::HashMap;
use std::ops::Range;

use super::regex::Regex;

/// The index compares this many bytes from each position.
const KEY_BYTES: usize = 32;
/// Without the index's help, matches are sought from this many positions at once, and then from twice as many.
const FIRST_STRIDE: usize = 32;

pub struct Output<'t> {
    pub text: &'t [u8],
    index: Option<Index>,
}

struct Index {
    /// Every position, in the order of the text that follows it.
    suffixes: Vec<u32>,
    line_starts: Vec<usize>,
    /// The positions in a range of `suffixes`, in the order of the text.
    sorted: HashMap<Range<usize>, Vec<u32>>,
}

impl<'t> Output<'t> {
    pub fn new(text: &'t str, is_indexed: bool) -> Self {
        let text = text.as_bytes();
        let index = u32::try_from(text.len()).ok().filter(|_| is_indexed).map(|length| {
            let mut suffixes: Vec<u32> = (0..length).collect();
            suffixes.sort_unstable_by_key(|&at| key(text, at, KEY_BYTES));
            let line_starts = (0..text.len()).filter(|&at| at == 0 || text[at - 1] == b'\n').collect();
            Index { suffixes, line_starts, sorted: HashMap::new() }
        });
        Output { text, index }
    }

    /// The first thing that `search` finds, when it is given each stretch of `range` where `regex` may start, in order.
    pub fn first<T>(
        &mut self,
        regex: &Regex,
        range: Range<usize>,
        mut search: impl FnMut(Range<usize>) -> Option<T>,
    ) -> Option<T> {
        let mut texts = Vec::new();
        regex.required_texts(&mut texts);
        let index = self.index.as_mut().filter(|_| !regex.spans_lines());
        let Some((rarest, index)) = index.and_then(|index| Some((index.rarest(self.text, &texts)?, index))) else {
            return strides(range.start..range.end + 1).find_map(search);
        };
        let positions = index.sorted.entry(rarest.clone()).or_insert_with(|| {
            let mut positions = index.suffixes[rarest].to_vec();
            positions.sort_unstable();
            positions
        });
        let length = regex.fixed_length();
        let mut next = range.start;
        for &at in &positions[positions.partition_point(|&at| (at as usize) < range.start)..] {
            let at = at as usize;
            if at >= range.end {
                break;
            }
            // A match that holds this position starts on its line, and no further back than it is long.
            let line_start = index.line_starts[index.line_starts.partition_point(|&start| start <= at) - 1];
            let earliest = length.map_or(0, |length| at.saturating_sub(length));
            if let Some(found) = strides(next.max(line_start).max(earliest)..at + 1).find_map(&mut search) {
                return Some(found);
            }
            next = at + 1;
        }
        None
    }
}

impl Index {
    /// The suffixes that start with the least common part of these texts.
    fn rarest(&self, text: &[u8], parts: &[&[u8]]) -> Option<Range<usize>> {
        let keys = parts.iter().flat_map(|part| part.chunks(KEY_BYTES).chain(part.rchunks(KEY_BYTES)));
        let suffixes_with = |wanted: &[u8]| {
            let start = self.suffixes.partition_point(|&at| key(text, at, wanted.len()) < wanted);
            start..self.suffixes.partition_point(|&at| key(text, at, wanted.len()) <= wanted)
        };
        keys.map(suffixes_with).min_by_key(Range::len)
    }
}

fn key(text: &[u8], at: u32, length: usize) -> &[u8] {
    &text[at as usize..text.len().min(at as usize + length)]
}

/// Parts of the range that grow, so that a match near its start is found without a look at the rest.
fn strides(mut range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    const LONGEST: usize = 1 << 16;
    let mut length = FIRST_STRIDE;
    std::iter::from_fn(move || {
        let stride = range.start..range.end.min(range.start + length);
        range.start = stride.end;
        length = LONGEST.min(2 * length);
        Some(stride).filter(|stride| !stride.is_empty())
    })
}
