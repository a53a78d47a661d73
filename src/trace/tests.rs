//! What needs no script. `session` has the tests that run Python.

use stepfold_ops::primitive::{Primitive, functions};
use stepfold_tensor::{Layout, Tensor};

use crate::{Recording, ValueId};

/// A loop that squares a vector and adds its reverse, with a view in every round.
fn rounds(most_kept_bytes: usize) -> (Recording, Vec<ValueId>) {
    let mut recording = Recording::new();
    recording.values.most_kept_bytes = most_kept_bytes;
    let mut x = recording.given(Tensor::from_vec(&[1000], (0..1000).collect::<Vec<i32>>()).unwrap());
    let mut made = Vec::new();
    for _ in 0..200 {
        let reversed =
            recording.apply(Primitive::View(Layout::contiguous(&[1000]).slice(0, 999, -1, 1000)), &[x]).unwrap();
        let squared = recording.apply(Primitive::map(&functions::MUL), &[x, x]).unwrap();
        x = recording.apply(Primitive::map(&functions::ADD), &[squared, reversed]).unwrap();
        made.extend([reversed, x]);
    }
    (recording, made)
}

#[test]
fn a_value_that_was_dropped_is_made_again_with_the_same_bits() {
    let ((roomy, made), (tight, _)) = (rounds(usize::MAX), rounds(20_000));
    assert!(tight.values.kept_bytes() <= 24_000 && roomy.values.kept_bytes() > 1_000_000);
    for &value in made.iter().rev().step_by(37) {
        assert_eq!(tight.tensor(value), roomy.tensor(value));
    }
    assert!(tight.values.kept_bytes() <= 24_000 && !tight.take_gaps());
}

#[test]
fn sources_and_effects_agree() {
    let (recording, made) = rounds(20_000);
    let (first, last) = (recording.whole(ValueId(0)), recording.whole(made[made.len() - 1]));
    let lit = |mask: Vec<bool>| (0..mask.len()).filter(|&at| mask[at]).collect::<Vec<_>>();
    assert_eq!(lit(recording.sources(&last, 3).of(&first)), [3, 996]);
    assert_eq!(lit(recording.effects(&first, 996).of(&last)), [3, 996]);
}
