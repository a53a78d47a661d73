//! The choices that make one program. Changing a few gives a similar program, and lowering one a plainer program.

use std::collections::BTreeMap;

use stepfold_base::random::Random;

/// The part of the pattern that a choice belongs to, what it is about, and a position.
pub type Key = (usize, &'static str, usize);

/// Each choice is the number of an option. Options are listed from the plainest up.
pub type Choices = BTreeMap<Key, usize>;

pub struct Tape<'a> {
    pub choices: Choices,
    /// The keys that were asked for, in order.
    pub read: Vec<Key>,
    /// Without it, a choice that is not on the tape is the plainest.
    random: Option<&'a mut Random>,
}

impl<'a> Tape<'a> {
    pub fn new(choices: Choices, random: Option<&'a mut Random>) -> Self {
        Tape { choices, read: Vec::new(), random }
    }

    pub fn weighted(&mut self, key: Key, weights: &[usize]) -> usize {
        self.choose(key, weights.len(), |random| {
            let mut left = random.below(weights.iter().sum::<usize>().max(1));
            weights.iter().position(|&weight| left.checked_sub(weight).map(|rest| left = rest).is_none()).unwrap_or(0)
        })
    }

    fn choose(&mut self, key: Key, count: usize, draw: impl FnOnce(&mut Random) -> usize) -> usize {
        self.read.push(key);
        *self.choices.entry(key).or_insert_with(|| self.random.as_deref_mut().map_or(0, draw)) % count.max(1)
    }

    pub fn below(&mut self, key: Key, count: usize) -> usize {
        self.choose(key, count, |random| random.below(count.max(1)))
    }

    pub fn one_in(&mut self, key: Key, count: usize) -> bool {
        self.weighted(key, &[count - 1, 1]) == 1
    }

    pub fn pick<T: Clone>(&mut self, key: Key, options: &[T]) -> T {
        options[self.below(key, options.len())].clone()
    }

    /// Forgets the choices first read since `read` had this length. False if they would only come out the same again.
    pub fn forget_since(&mut self, length: usize) -> bool {
        let forgotten = self.read.split_off(length);
        forgotten.iter().filter(|key| !self.read.contains(key)).for_each(|key| _ = self.choices.remove(key));
        self.random.is_some() && !forgotten.is_empty()
    }

    /// Only the choices that were read.
    pub fn finish(self) -> Choices {
        self.read.iter().filter_map(|key| Some((*key, *self.choices.get(key)?))).collect()
    }
}
