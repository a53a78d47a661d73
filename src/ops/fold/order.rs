//! The orders in which a run of terms can be combined, each as a short program over a few registers.

use std::ops::Range;

pub use stepfold_base::conventions::Order;

/// The longest run that [`Order::Default`] takes one term after another.
const LONGEST_SEQUENTIAL: u64 = 64;
const SIMD_LANES: u64 = 4;
const DEVICES: u64 = 4;
pub const BLOCK_LANES: u64 = 16;
pub const BLOCK: u64 = 4096;

/// Every register begins at the starting value, and the result ends in register 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Instruction {
    Read {
        position: usize,
        into: usize,
    },
    /// Leaves `from` at the starting value again.
    Merge {
        from: usize,
        into: usize,
    },
}

/// An order applied to a number of terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Schedule {
    pub order: Order,
    terms: u64,
}

impl Schedule {
    pub fn new(order: Order, terms: usize, rounds: bool) -> Schedule {
        let terms = terms as u64;
        let order = match order {
            Order::Default if rounds && terms > LONGEST_SEQUENTIAL => Order::Blocked,
            Order::Default => Order::Sequential,
            chosen => chosen,
        };
        Schedule { order, terms }
    }

    pub fn terms(self) -> usize {
        self.terms as usize
    }

    /// The number of instructions.
    pub fn length(self) -> u64 {
        let merges = match self.order {
            Order::Pairwise => self.terms.div_ceil(2).saturating_sub(1),
            Order::Lanes | Order::Ring => self.registers() as u64 - 1,
            Order::Blocked => self.terms / BLOCK * BLOCK_LANES + BLOCK_LANES.min(self.terms % BLOCK),
            _ => 0,
        };
        self.terms + merges
    }

    pub fn registers(self) -> usize {
        let terms = self.terms.max(1);
        (match self.order {
            Order::Pairwise => u64::from(terms.div_ceil(2).ilog2()) + 1,
            Order::Lanes => SIMD_LANES.min(terms),
            Order::Ring => terms.div_ceil(self.share()),
            Order::Blocked => 1 + BLOCK_LANES.min(terms),
            _ => 1,
        }) as usize
    }

    /// What to call a register, where there are several.
    pub(crate) fn register_name(self, register: usize) -> Option<String> {
        match (self.order, register) {
            (Order::Pairwise, _) => Some(format!("subtree {register}")),
            (Order::Lanes, _) => Some(format!("lane {register}")),
            (Order::Ring, _) => Some(format!("device {register}")),
            (Order::Blocked, 0) => Some("the total".to_owned()),
            (Order::Blocked, _) => Some(format!("lane {}", register - 1)),
            _ => None,
        }
    }

    pub fn instruction(self, at: u64) -> Instruction {
        match self.order {
            Order::Reversed => read(self.terms - 1 - at, 0),
            Order::Pairwise => self.pairwise(at),
            Order::Lanes if at < self.terms => read(at, at % SIMD_LANES),
            Order::Lanes => across_lanes(at - self.terms, self.registers() as u64, 0),
            Order::Ring if at < self.terms => read(at, at / self.share()),
            Order::Ring => merge(at - self.terms + 1, (at - self.terms + 2) % self.registers() as u64),
            Order::Blocked => self.blocked(at),
            _ => read(at, 0),
        }
    }

    /// The positions that are read one after another from instruction `at` on, and the registers that take them in
    /// turn. `None` if that instruction is a merge, or the order has no such streaks.
    pub(crate) fn streak(self, at: u64) -> Option<(Range<usize>, Range<usize>)> {
        let Instruction::Read { position, into } = self.instruction(at) else { return None };
        let end_of_part = |part: u64| ((position as u64 / part + 1) * part).min(self.terms) as usize;
        Some(match self.order {
            Order::Reversed | Order::Pairwise => return None,
            Order::Lanes => (position..self.terms(), 0..self.registers()),
            Order::Ring => (position..end_of_part(self.share()), into..into + 1),
            Order::Blocked => (position..end_of_part(BLOCK), 1..self.registers()),
            _ => (position..self.terms(), 0..1),
        })
    }

    /// Which instruction reads the term at `position`.
    pub(crate) fn reads_at(self, position: usize) -> u64 {
        let position = position as u64;
        match self.order {
            Order::Reversed => self.terms - 1 - position,
            Order::Pairwise => before_pair(position / 2) + position % 2,
            Order::Blocked => position + position / BLOCK * BLOCK_LANES,
            _ => position,
        }
    }

    /// The terms that each device of a ring takes.
    fn share(self) -> u64 {
        self.terms.div_ceil(DEVICES).max(1)
    }

    /// The registers are a stack of finished subtrees, one for each set bit in the count of pairs read.
    fn pairwise(self, at: u64) -> Instruction {
        let last = (self.terms - 1) / 2;
        let mut pair = (at / 3).min(last);
        while pair < last && before_pair(pair + 1) <= at {
            pair += 1;
        }
        let (top, taken, reads) = (pair.count_ones().into(), at - before_pair(pair), (self.terms - 2 * pair).min(2));
        if taken < reads { read(2 * pair + taken, top) } else { merge(top + reads - taken, top + reads - taken - 1) }
    }

    fn blocked(self, at: u64) -> Instruction {
        let (first, taken) = (at / (BLOCK + BLOCK_LANES) * BLOCK, at % (BLOCK + BLOCK_LANES));
        let reads = BLOCK.min(self.terms - first);
        let lanes = BLOCK_LANES.min(reads);
        match taken.checked_sub(reads) {
            None => read(first + taken, 1 + taken % BLOCK_LANES),
            Some(merged) if merged + 1 < lanes => across_lanes(merged, lanes, 1),
            Some(_) => merge(1, 0),
        }
    }
}

/// The instructions that come before a pair's first read: two reads for each earlier pair, and the merges so far.
fn before_pair(pair: u64) -> u64 {
    3 * pair - u64::from(pair.count_ones())
}

/// Merge number `at` of a balanced tree over `lanes` registers from `first` on.
fn across_lanes(mut at: u64, lanes: u64, first: u64) -> Instruction {
    let mut gap = 1;
    loop {
        let merges = (lanes - gap).div_ceil(2 * gap);
        if at < merges {
            let into = first + 2 * gap * at;
            return merge(into + gap, into);
        }
        (at, gap) = (at - merges, 2 * gap);
    }
}

fn read(position: u64, into: u64) -> Instruction {
    Instruction::Read { position: position as usize, into: into as usize }
}

fn merge(from: u64, into: u64) -> Instruction {
    Instruction::Merge { from: from as usize, into: into as usize }
}

#[cfg(test)]
mod tests {
    use super::Order::*;
    use super::*;

    /// Runs the schedule on the terms' positions, with brackets for each combination.
    fn expression(order: Order, terms: usize) -> String {
        let schedule = Schedule::new(order, terms, true);
        let mut registers = vec![String::new(); schedule.registers()];
        for at in 0..schedule.length() {
            let (into, term) = match schedule.instruction(at) {
                Instruction::Read { position, into } => {
                    assert_eq!(schedule.reads_at(position), at);
                    (into, position.to_string())
                }
                Instruction::Merge { from, into } => (into, std::mem::take(&mut registers[from])),
            };
            assert!(!term.is_empty(), "{order:?} of {terms} merges an empty register");
            registers[into] = if registers[into].is_empty() { term } else { format!("({} {term})", registers[into]) };
        }
        registers.swap_remove(0)
    }

    #[test]
    fn each_order_has_its_tree() {
        assert_eq!(expression(Default, 4), "(((0 1) 2) 3)");
        assert_eq!(expression(Reversed, 3), "((2 1) 0)");
        assert_eq!(expression(Pairwise, 7), "(((0 1) (2 3)) ((4 5) 6))");
        assert_eq!(expression(Lanes, 6), "(((0 4) (1 5)) (2 3))");
        assert_eq!(expression(Ring, 8), "((0 1) ((6 7) ((4 5) (2 3))))");
    }

    #[test]
    fn every_term_reaches_the_result_once() {
        for order in [Default, Reversed, Pairwise, Lanes, Ring, Blocked] {
            for terms in (0..70).chain([4096, 4097, 8200]) {
                let text = expression(order, terms);
                let mut read: Vec<usize> = text.split(['(', ')', ' ']).filter_map(|word| word.parse().ok()).collect();
                read.sort_unstable();
                assert!(read.into_iter().eq(0..terms), "{order:?} of {terms}");
            }
        }
    }
}
