//! Memory as a value: each state is an earlier one with one more write, so a load may be evaluated after later stores.

use super::meaning::Primitive;
use stepfold_base::budget::Budget;
use stepfold_base::limits::MAX_GO_STEPS;

enum Content {
    Word(u64),
    Zeros,
    From(u64),
}

struct Write {
    address: u64,
    bytes: u64,
    content: Content,
    before: u64,
}

/// State 0 is memory as the function finds it, of which nothing is known. State `n` follows write number `n - 1`.
pub(super) struct Memory {
    big_endian: bool,
    writes: Vec<Write>,
    /// The steps of the whole run. Each write that a load searches is one.
    pub steps: Budget,
}

impl Memory {
    pub fn new(big_endian: bool) -> Memory {
        Memory { big_endian, writes: Vec::new(), steps: Budget::new(MAX_GO_STEPS) }
    }

    pub fn apply(&mut self, primitive: Primitive, [size, address, third, fourth]: [u64; 4]) -> Option<u64> {
        let word_bytes = Some(size / 8).filter(|bytes| *bytes <= 8);
        let (bytes, content, before) = match primitive {
            Primitive::Load => return self.load(word_bytes?, address, third),
            Primitive::Store => (word_bytes?, Content::Word(third), fourth),
            Primitive::Fill => (size, Content::Zeros, third),
            _ => (size, Content::From(third), fourth),
        };
        // A wrong program can pass any number off as memory.
        (before <= self.writes.len() as u64).then(|| {
            self.writes.push(Write { address, bytes, content, before });
            self.writes.len() as u64
        })
    }

    pub fn load(&mut self, bytes: u64, address: u64, state: u64) -> Option<u64> {
        (0..bytes).try_fold(0, |word, offset| {
            Some(word | u64::from(self.byte(address.wrapping_add(offset), state)?) << self.shift(offset, bytes))
        })
    }

    fn shift(&self, offset: u64, bytes: u64) -> u64 {
        8 * if self.big_endian { bytes - 1 - offset } else { offset }
    }

    fn byte(&mut self, mut address: u64, mut state: u64) -> Option<u8> {
        loop {
            self.steps.charge(1);
            let write = self.writes.get(usize::try_from(state.checked_sub(1)?).ok()?)?;
            let offset = address.wrapping_sub(write.address);
            match write.content {
                _ if offset >= write.bytes => {}
                Content::Word(word) => return Some((word >> self.shift(offset, write.bytes)) as u8),
                Content::Zeros => return Some(0),
                Content::From(source) => address = source.wrapping_add(offset),
            }
            state = write.before;
        }
    }
}
