//! Decides whether a truth can hold: by folding, by exhaustion, or with the SAT solver, which only this file names.

use batsat::{Callbacks, ClauseKind, Lit, Solver, SolverInterface, SolverOpts, lbool};

use super::blast::{Bits, blast};
use super::circuit::{Bit, Circuit, Gate};
use super::words::{Word, WordPool};
use stepfold_base::budget::Budget;

/// What a conflict costs, in units of work.
const CONFLICT_WORK: u64 = 4096;
/// Gates times batches of 64 inputs.
const EXHAUSTION_STEPS: usize = 1 << 22;
/// A conflict in a circuit of more gates than this is charged as several, since it takes longer.
const GATES_PER_CHARGE: usize = 4000;
/// Building this many gates takes about as long as a conflict, and is charged as one.
const GATES_PER_CONFLICT: usize = 400;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Method {
    /// The formula simplified to false.
    Algebra,
    Exhaustion,
    Sat,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    /// A value for each variable. Float arithmetic is not modelled, so where there is any they may not serve.
    Possible(Vec<u64>),
    Impossible(Method),
    OutOfBudget,
}

/// Stops the solver when its conflicts are used up, or the request is cancelled.
struct ConflictLimit(Budget);

impl Callbacks for ConflictLimit {
    fn on_new_clause(&mut self, _: &[Lit], kind: ClauseKind) {
        if matches!(kind, ClauseKind::Learnt) {
            self.0.charge(CONFLICT_WORK);
        }
    }

    fn stop(&self) -> bool {
        self.0.check().is_err()
    }
}

pub struct Problem {
    circuit: Circuit,
    goal: Bit,
    /// Empty for a variable that the goal does not mention.
    variables: Vec<Bits>,
}

impl Problem {
    pub fn new(words: &WordPool, truth: Word) -> Problem {
        let mut circuit = Circuit::new();
        let all = blast(words, truth, &mut circuit);
        let variables = words.variables.iter().map(|word| all[word.0].clone()).collect();
        Problem { circuit, goal: all[truth.0][0], variables }
    }

    /// Takes what it spends off `budget`.
    pub(crate) fn solve(&self, budget: &mut u64) -> Answer {
        let answer = self.decide(budget);
        *budget = budget.saturating_sub((self.circuit.gates.len() / GATES_PER_CONFLICT) as u64);
        answer
    }

    fn decide(&self, budget: &mut u64) -> Answer {
        if self.goal == Bit::FALSE {
            return Answer::Impossible(Method::Algebra);
        }
        let cone = self.circuit.cone(&[self.goal]);
        let inputs: Vec<usize> =
            cone.iter().copied().filter(|&at| matches!(self.circuit.gates[at], Gate::Input)).collect();
        if inputs.len() <= 20 && cone.len() <= EXHAUSTION_STEPS >> inputs.len().saturating_sub(6) {
            return self.exhaust(&cone, &inputs);
        }
        let charge = cone.len().div_ceil(GATES_PER_CHARGE) as u64;
        let (mut solver, literals) = self.encode(&cone, *budget / charge);
        let outcome = solver.solve_limited(&[]);
        *budget = budget.saturating_sub(solver.num_conflicts() * charge);
        if outcome == lbool::TRUE {
            Answer::Possible(self.read(&|gate| literals[gate].is_some_and(|lit| solver.value_lit(lit) == lbool::TRUE)))
        } else if outcome == lbool::FALSE {
            Answer::Impossible(Method::Sat)
        } else {
            Answer::OutOfBudget
        }
    }

    /// Every value that a variable can have while the goal holds, unless there are more than `most`.
    pub fn values_of(&self, variable: usize, most: usize, budget: u64) -> Option<Vec<u64>> {
        let bits = Some(&self.variables[variable]).filter(|bits| !bits.is_empty())?;
        let (mut solver, literals) = self.encode(&self.circuit.cone(&[&bits[..], &[self.goal]].concat()), budget);
        let own: Vec<Lit> = bits.iter().filter(|bit| bit.gate() != 0).filter_map(|bit| literals[bit.gate()]).collect();
        let mut values = Vec::new();
        loop {
            let outcome = solver.solve_limited(&[]);
            if outcome != lbool::TRUE || values.len() == most {
                return (outcome == lbool::FALSE).then_some(values);
            }
            let holds = |lit: Lit| solver.value_lit(lit) == lbool::TRUE;
            values.push(own.iter().rev().fold(0, |value, &lit| value << 1 | u64::from(holds(lit))));
            let mut another = own.iter().map(|&lit| if holds(lit) { !lit } else { lit }).collect();
            solver.add_clause_reuse(&mut another);
        }
    }

    fn read(&self, is_set: &dyn Fn(usize) -> bool) -> Vec<u64> {
        let word = |bits: &Bits| bits.iter().rev().fold(0, |word, bit| word << 1 | u64::from(is_set(bit.gate())));
        self.variables.iter().map(word).collect()
    }

    /// Runs the circuit on every input, 64 at a time.
    fn exhaust(&self, cone: &[usize], inputs: &[usize]) -> Answer {
        let mut lanes = vec![0u64; self.circuit.gates.len()];
        let of = |lanes: &[u64], bit: Bit| if bit.is_negated() { !lanes[bit.gate()] } else { lanes[bit.gate()] };
        for (place, &input) in inputs.iter().enumerate().take(6) {
            lanes[input] = (0..64).fold(0, |word, lane: u64| word | (lane >> place & 1) << lane);
        }
        for batch in 0..1u64 << inputs.len().saturating_sub(6) {
            for (place, &input) in inputs.iter().skip(6).enumerate() {
                lanes[input] = (batch >> place & 1).wrapping_neg();
            }
            for &at in cone {
                match self.circuit.gates[at] {
                    Gate::And(a, b) => lanes[at] = of(&lanes, a) & of(&lanes, b),
                    Gate::Xor(a, b) => lanes[at] = of(&lanes, a) ^ of(&lanes, b),
                    Gate::False | Gate::Input => {}
                }
            }
            if let lane @ ..64 = of(&lanes, self.goal).trailing_zeros() {
                return Answer::Possible(self.read(&|gate| lanes[gate] >> lane & 1 == 1));
            }
        }
        Answer::Impossible(Method::Exhaustion)
    }

    /// A solver that holds the gates of `cone` as clauses, and each gate's literal.
    fn encode(&self, cone: &[usize], conflicts_left: u64) -> (Solver<ConflictLimit>, Vec<Option<Lit>>) {
        let mut budget = Budget::new(conflicts_left.saturating_mul(CONFLICT_WORK));
        // A budget fails only past its limit, and the solver must stop at it.
        budget.charge(1);
        let mut solver = Solver::new(SolverOpts::default(), ConflictLimit(budget));
        let mut literals = vec![None; self.circuit.gates.len()];
        cone.iter().for_each(|&at| literals[at] = Some(Lit::new(solver.new_var_default(), true)));
        let of = |bit: Bit| literals[bit.gate()].map_or(Lit::UNDEF, |lit| if bit.is_negated() { !lit } else { lit });
        let mut buffer = Vec::new();
        let mut add = |clauses: &[&[Lit]]| {
            for clause in clauses {
                buffer.clear();
                buffer.extend_from_slice(clause);
                solver.add_clause_reuse(&mut buffer);
            }
        };
        for &at in cone {
            let Some(out) = literals[at] else { continue };
            match self.circuit.gates[at] {
                Gate::Input => {}
                Gate::False => add(&[&[!out]]),
                Gate::And(a, b) => add(&[&[!out, of(a)], &[!out, of(b)], &[out, !of(a), !of(b)]]),
                Gate::Xor(a, b) => {
                    let (a, b) = (of(a), of(b));
                    add(&[&[!out, a, b], &[!out, !a, !b], &[out, !a, b], &[out, a, !b]]);
                }
            }
        }
        add(&[&[of(self.goal)]]);
        (solver, literals)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ssa::meaning::Primitive::*;
    use stepfold_base::random::Random;

    /// The goal's bit, given the variables.
    fn run(problem: &Problem, variables: [u64; 3]) -> bool {
        let mut values = vec![false; problem.circuit.gates.len()];
        for (bits, value) in problem.variables.iter().zip(variables) {
            bits.iter().enumerate().for_each(|(place, bit)| values[bit.gate()] = value >> place & 1 == 1);
        }
        for (at, gate) in problem.circuit.gates.iter().enumerate() {
            let of = |bit: Bit| values[bit.gate()] != bit.is_negated();
            values[at] = match *gate {
                Gate::And(a, b) => of(a) & of(b),
                Gate::Xor(a, b) => of(a) ^ of(b),
                Gate::False | Gate::Input => values[at],
            };
        }
        values[problem.goal.gate()] != problem.goal.is_negated()
    }

    #[test]
    fn each_circuit_computes_its_primitive() {
        let mut random = Random::new(1);
        let edges = [0, 1, 2, 63, 64, u64::MAX, 1 << 63, 1 << 31, 0x7f80_0000, 0x7fc0_0000, 0x7ff << 52, 0xfff8 << 48];
        let plain = [Add, Sub, Mul, MulHigh, And, Or, Xor, ShiftLeft, ShiftRight, ShiftRightSigned, DivUnsigned];
        let plain = plain.into_iter().chain([DivSigned, Equal, LessUnsigned, Length, If]).map(|op| (op, None));
        for (primitive, width) in
            plain.chain([32, 64].into_iter().flat_map(|n| [FloatEqual, FloatLess].map(|op| (op, Some(n)))))
        {
            let mut words = WordPool::new();
            let [x, y, claimed] = [64; 3].map(|bits| words.variable(bits));
            let operands: Vec<Word> = width.map(|bits| words.constant(bits)).into_iter().chain([x, y]).collect();
            let result = words.apply(primitive, &operands);
            let agrees = words.apply(Equal, &[result, claimed]);
            let problem = Problem::new(&words, agrees);
            for _ in 0..60 {
                let [p, q] = [0; 2].map(|_| {
                    if random.one_in(2) { random.pick(&edges) } else { random.bits() >> (random.below(3) * 29) }
                });
                let right = words.evaluate(&[p, q, 0])[result];
                assert!(
                    run(&problem, [p, q, right]) && !run(&problem, [p, q, right ^ 4]),
                    "{primitive:?} {p:#x} {q:#x}"
                );
            }
        }
    }

    #[test]
    fn a_budget_ends_a_hard_problem() {
        let mut words = WordPool::new();
        let [x, y] = [32; 2].map(|bits| words.variable(bits));
        let product = words.apply(Mul, &[x, y]);
        let is_factored = words.with(Equal, product, 4_294_967_291 * 3_221_225_473);
        let mut budget = 200;
        assert_eq!(Problem::new(&words, is_factored).solve(&mut budget), Answer::OutOfBudget);
        assert!(budget < 10);
    }
}
