//! Masks of cells, which for a model's weights have millions of flags.

#[inline(never)]
pub fn count_marks(mask: &[bool]) -> usize {
    // A sum of so few fits a byte, so a vector adds up sixteen at a time.
    mask.chunks(240).map(|few| usize::from(few.iter().map(|&mark| u8::from(mark)).sum::<u8>())).sum()
}

#[inline(never)]
pub fn all_marked(len: usize) -> Vec<bool> {
    [true].repeat(len)
}

/// Marks in `mask` what `more` marks.
#[inline(never)]
pub fn add_marks(mask: &mut [bool], more: &[bool]) {
    mask.iter_mut().zip(more).for_each(|(mark, more)| *mark |= more);
}

#[cfg(test)]
mod tests {
    #[test]
    fn marks_are_counted_past_a_byte() {
        let mask = Vec::from_iter((0..1000).map(|at| at < 600 || at % 2 == 0));
        assert_eq!(super::count_marks(&mask), 800);
    }
}
