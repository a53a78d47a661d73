//! The registers of a fold after any number of a cell's instructions, without taking them all one by one.

use std::ops::Range;

use super::batch::BATCH;
use super::timeline::Turn;
use super::{BLOCK, Fold, Instruction, Lane, Order, Partial, Reducer};
use crate::LONG_RUN;
use stepfold_base::budget::check_cancelled;
use stepfold_tensor::Layout;

impl Fold {
    /// From the nearest checkpoint. `reached` hears of the op's steps as they go by.
    pub(super) fn replay(&self, turn: Turn, count: u64, reached: &mut dyn FnMut(u64)) -> Vec<Partial> {
        let (mut registers, lane) = (self.fresh_registers(turn), self.groups.lane(turn.cell));
        let mut advance = |registers: &mut Vec<Partial>, span: Range<u64>| {
            reached(turn.origin + span.start);
            if check_cancelled().is_ok() {
                self.advance(turn, &lane, registers, span);
            }
        };
        if turn.length > LONG_RUN {
            return self.checkpoints.borrow_mut().replay_spans(turn.origin, count, registers, advance);
        }
        advance(&mut registers, 0..count);
        registers
    }

    /// By the typed kernels as far as the last whole block, where they apply. A run by them leaves no checkpoints.
    pub(super) fn leap(&mut self, turn: Turn, count: u64) -> Option<Vec<Partial>> {
        let (reducer, schedule) = (&self.reducer, turn.schedule);
        let goes_by_blocks = turn.length > LONG_RUN && matches!(schedule.order, Order::Sequential | Order::Blocked);
        let kernels = self.args.typed_kernels().filter(|_| goes_by_blocks)?;
        let terms = self.groups.terms(turn.cell)?;
        let period = schedule.reads_at(BLOCK as usize);
        let blocks = (count / period).min(schedule.terms() as u64 / BLOCK);
        let total = self.leaps.replay(turn.origin / BLOCK, blocks, Some(reducer.fresh()), |so_far, block| {
            let block = Layout::contiguous(terms.shape()).slice(0, (block * BLOCK) as usize, 1, BLOCK as usize);
            *so_far =
                so_far.and_then(|so_far| (kernels.leap)(reducer, schedule.order, &so_far, &terms.view(&block).ok()?));
        })?;
        let mut registers = self.fresh_registers(turn);
        registers[0] = total;
        self.advance(turn, &self.groups.lane(turn.cell), &mut registers, blocks * period..count);
        Some(registers)
    }

    pub(super) fn fresh_registers(&self, turn: Turn) -> Vec<Partial> {
        vec![self.reducer.fresh(); turn.schedule.registers()]
    }

    pub(super) fn advance(&self, turn: Turn, lane: &Lane, registers: &mut [Partial], instructions: Range<u64>) {
        /// Fewer reads than this are quicker one by one.
        const SHORTEST_BATCH: u64 = 16;
        let (Range { start: mut at, end }, mut words) = (instructions, Vec::new());
        let mut batches = end - at >= SHORTEST_BATCH;
        while at < end {
            if batches && let Some((positions, into)) = turn.schedule.streak(at) {
                words.resize(positions.len().min((end - at).min(BATCH as u64) as usize), 0);
                batches = self.reducer.batches(into.len()) && self.read_words(turn, lane, positions.start, &mut words);
                if batches {
                    self.reducer.absorb(&mut registers[into], positions.start, &words);
                    at += words.len() as u64;
                    continue;
                }
            }
            execute(&self.reducer, lane, turn.schedule.instruction(at), registers);
            at += 1;
        }
    }

    /// False if one of the terms is padding.
    fn read_words(&self, turn: Turn, lane: &Lane, first: usize, words: &mut [u64]) -> bool {
        let read = |(position, word): (usize, &mut u64)| lane(position).map(|x| *word = x.to(self.reducer.term).word());
        self.groups.read_words(turn.cell, first, words) || (first..).zip(words).try_for_each(read).is_some()
    }
}

pub(super) fn execute(reducer: &Reducer, lane: &Lane, instruction: Instruction, registers: &mut [Partial]) {
    let (into, incoming) = match instruction {
        Instruction::Read { position, into } => match lane(position) {
            Some(term) => (into, reducer.lift(term, position)),
            None => return,
        },
        Instruction::Merge { from, into } => (into, std::mem::replace(&mut registers[from], reducer.fresh())),
    };
    registers[into] = reducer.join(&registers[into], &incoming);
}
