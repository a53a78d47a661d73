//! Picks variants that differ. A variant's number fixes its draw, so two numbers may well ask the same questions.

use std::ops::RangeInclusive;

use super::compose::{compose, vary};
use super::{Document, Lab};
use stepfold_base::diagnostic::Diagnostic;
use stepfold_protocol::lessons::{Lesson, Part};

/// So many repeats in a row mean that the lesson has no other variant.
const MOST_REPEATS: usize = 100;
/// How far back a learner's earlier variants are taken into account.
const REMEMBERED: u32 = 32;

type Problems = Vec<Diagnostic>;

/// Up to `count` seeds that give different worksheets: `first`, and those that follow it.
pub fn versions(document: &Document, first: u32, count: usize, lab: &mut dyn Lab) -> Result<Vec<u32>, Problems> {
    let mut series = Series::having_met(first..=first, document, lab)?;
    let mut seeds = vec![first];
    while seeds.len() < count
        && let Some(seed) = series.unmet_after(seeds[seeds.len() - 1])?
    {
        seeds.push(seed);
    }
    Ok(seeds)
}

/// The seed to practise on after `seed`: one that no earlier seed has asked, or else one that differs from the last.
pub fn another(document: &Document, seed: u32, lab: &mut dyn Lab) -> Result<u32, Problems> {
    for earliest in [seed.saturating_sub(REMEMBERED), seed] {
        if let Some(next) = Series::having_met(earliest..=seed, document, lab)?.unmet_after(seed)? {
            return Ok(next);
        }
    }
    Ok(seed.wrapping_add(1))
}

struct Series<'a> {
    document: &'a Document,
    lab: &'a mut dyn Lab,
    written: Vec<Part>,
    /// The worksheets so far.
    met: Vec<Vec<Part>>,
}

impl<'a> Series<'a> {
    fn having_met(seeds: RangeInclusive<u32>, document: &'a Document, lab: &'a mut dyn Lab) -> Result<Self, Problems> {
        let written = compose(document, 0, lab)?.parts;
        let met = seeds.map(|seed| vary(document, &written, seed, lab).map(sheet)).collect::<Result<_, _>>()?;
        Ok(Series { document, lab, written, met })
    }

    /// The first seed after this one whose worksheet is new. It then counts as met.
    fn unmet_after(&mut self, mut seed: u32) -> Result<Option<u32>, Problems> {
        for _ in 0..MOST_REPEATS {
            seed = seed.wrapping_add(1);
            let drawn = sheet(vary(self.document, &self.written, seed, self.lab)?);
            if !self.met.contains(&drawn) {
                self.met.push(drawn);
                return Ok(Some(seed));
            }
        }
        Ok(None)
    }
}

/// What a worksheet holds: the prose before the first question, and the questions without their hints.
fn sheet(lesson: Lesson) -> Vec<Part> {
    let mut printed = Vec::new();
    let mut is_opening = true;
    for part in lesson.parts {
        match part {
            Part::Question(mut question) => {
                is_opening = false;
                question.key.traps.clear();
                printed.push(Part::Question(question));
            }
            Part::Exercise(_) => is_opening = false,
            Part::Prose(_) if is_opening => printed.push(part),
            _ => {}
        }
    }
    printed
}
