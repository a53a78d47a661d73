//! The program's text before and after a step, with the lines and words that differ.

use std::ops::Range;

use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::rewriting::history::History;
use crate::rewriting::snapshot::Snapshot;
use stepfold_protocol::rewriting::{Diff, GetDiff, Listing};
use stepfold_protocol::utf16_offset;

/// Words of a changed run of lines past which they are not compared one by one.
const MOST_WORDS: usize = 2000;

pub fn diff(history: &mut History, request: &GetDiff) -> Diff {
    let step = history.clamp(request.at.step);
    if request.with_weights {
        let text = crate::languages::print(&history.snapshot(step).graph).text;
        return Diff { before: None, after: Listing { text, ..Listing::default() } };
    }
    let mut after = listing(&history.snapshot(step));
    let mut before = step.checked_sub(1).map(|earlier| listing(&history.snapshot(earlier)));
    if let Some(before) = &mut before {
        mark_changes(before, &mut after);
    }
    Diff { before, after }
}

fn listing(program: &Snapshot) -> Listing {
    let printed = program.printed();
    Listing { text: printed.text.clone(), places: program.places(&printed.text, &printed.spans), ..Listing::default() }
}

fn mark_changes(before: &mut Listing, after: &mut Listing) {
    fn lines(text: &str) -> Vec<&str> {
        text.split_inclusive('\n').collect()
    }
    for (old, new) in differences(&lines(&before.text), &lines(&after.text)) {
        let (old_words, new_words) = (words(&before.text[old.clone()]), words(&after.text[new.clone()]));
        let is_comparable = !old.is_empty() && !new.is_empty() && old_words.len() + new_words.len() <= MOST_WORDS;
        let changed = if is_comparable { differences(&old_words, &new_words) } else { Vec::new() };
        let (old_changed, new_changed): (Vec<_>, Vec<_>) = changed.into_iter().unzip();
        record(before, old, old_changed);
        record(after, new, new_changed);
    }
}

fn record(listing: &mut Listing, lines: Range<usize>, words: Vec<Range<usize>>) {
    if lines.is_empty() {
        return;
    }
    let (start, text) = (utf16_offset(&listing.text, lines.start), &listing.text[lines]);
    let at = |offset| start + utf16_offset(text, offset);
    listing.changed_lines.push((start, at(text.trim_end_matches('\n').len())));
    let words = words.into_iter().filter(|word| !text[word.clone()].trim().is_empty());
    listing.changed_words.extend(words.map(|word| (at(word.start), at(word.end))));
}

/// Names and numbers, and every other character on its own.
fn words(text: &str) -> Vec<&str> {
    let is_word = |each: char| each.is_alphanumeric() || "_.%".contains(each);
    let mut rest = text;
    std::iter::from_fn(|| {
        let first = rest.chars().next()?;
        let length =
            if is_word(first) { rest.find(|each| !is_word(each)).unwrap_or(rest.len()) } else { first.len_utf8() };
        let (word, later) = rest.split_at(length);
        rest = later;
        Some(word)
    })
    .collect()
}

/// The byte ranges in which two texts differ, given each as consecutive pieces.
fn differences(old: &[&str], new: &[&str]) -> Vec<(Range<usize>, Range<usize>)> {
    let bytes = |pieces: &[&str], range: Range<usize>| {
        let length = |pieces: &[&str]| pieces.iter().map(|piece| piece.len()).sum::<usize>();
        length(&pieces[..range.start])..length(&pieces[..range.end])
    };
    let ops = capture_diff_slices(Algorithm::Myers, old, new).into_iter().filter(|op| op.tag() != DiffTag::Equal);
    ops.map(|op| (bytes(old, op.old_range()), bytes(new, op.new_range()))).collect()
}
