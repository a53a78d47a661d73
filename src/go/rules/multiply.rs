//! Multiplication by a constant as the cheapest run of up to three shifts and additions.

use super::HelperResult;
use super::settings::machine;
use super::values::add_beside;
use crate::ssa::{GoType, Target};
use stepfold_ir::{Node, NodeId};
use stepfold_rules::{Context, Fault, Helper, Value};

pub static HELPERS: &[Helper] = &[
    Helper::new("canMulStrengthReduce", 2, |cx, a| Ok(cheapest(machine(cx), a[1].as_i64()?).is_some().into())),
    Helper::new("canMulStrengthReduce32", 2, |cx, a| Ok(cheapest(machine(cx), a[1].as_i64()?).is_some().into())),
    Helper::new("mulStrengthReduce", 3, build),
    Helper::new("mulStrengthReduce32", 3, build),
];

/// An instruction that computes `weights[0] * x + weights[1] * y`, at a cost in tenths of a cycle.
#[derive(Clone, Copy)]
struct Instruction {
    op: &'static str,
    shift: i64,
    weights: [i64; 2],
    cost: u32,
}

/// What a multiplication costs, and the instructions that may replace it. Of equal costs, the earlier wins.
fn instructions(target: Target) -> (u32, Vec<Instruction>) {
    let plain = |op, x, y, cost| Instruction { op, shift: 0, weights: [x, y], cost };
    let shifts = |op, range: std::ops::Range<i64>, weights: fn(i64) -> [i64; 2], cost: fn(i64) -> u32| {
        range.map(move |shift| Instruction { op, shift, weights: weights(1 << shift), cost: cost(shift) })
    };
    let (left, fused) = (|shift| 10 - u32::from(shift == 1), |shift| 20 + u32::from(shift > 4));
    let basic = |[add, neg, sub]: [&'static str; 3], cost| {
        vec![plain(add, 1, 1, 10), plain(neg, -1, 0, cost), plain(sub, 1, -1, cost)]
    };
    let mut all;
    let multiplication = match target {
        Target::Amd64 => {
            all = basic(["ADDQ", "NEGQ", "SUBQ"], 11);
            all.extend([("LEAQ2", 2), ("LEAQ4", 4), ("LEAQ8", 8)].map(|(op, scale)| plain(op, 1, scale, 10)));
            all.extend(shifts("SHLQconst", 2..64, |power| [power, 0], |_| 11));
            30
        }
        Target::Arm64 => {
            all = basic(["ADD", "NEG", "SUB"], 10);
            all.extend(shifts("SLLconst", 1..64, |power| [power, 0], left));
            all.extend(shifts("ADDshiftLL", 1..64, |power| [1, power], fused));
            all.extend(shifts("NEGshiftLL", 1..64, |power| [power.wrapping_neg(), 0], fused));
            all.extend(shifts("SUBshiftLL", 1..64, |power| [1, power.wrapping_neg()], fused));
            35
        }
        Target::Loong64 => {
            all = basic(["ADDV", "NEGV", "SUBV"], 10);
            all.extend(shifts("SLLVconst", 1..64, |power| [power, 0], left));
            all.extend(shifts("ADDshiftLLV", 1..5, |power| [1, power], |_| 10));
            45
        }
        _ => return (0, Vec::new()),
    };
    (multiplication, all)
}

/// What each instruction of a run reads: 0 is the multiplicand, and `n` the result of the nth instruction.
type Wiring = &'static [[usize; 2]];

/// In the order in which they are tried. Only LOONG64 tries runs of three.
const WIRINGS: [Wiring; 6] = [
    &[[0, 0]],
    &[[0, 0], [1, 1]],
    &[[0, 0], [0, 1]],
    &[[0, 0], [1, 0]],
    &[[0, 0], [0, 0], [1, 2]],
    &[[0, 0], [1, 0], [2, 0]],
];

struct Search<'a> {
    instructions: &'a [Instruction],
    factor: i64,
    to_beat: u32,
    best: Option<(Wiring, Vec<Instruction>)>,
}

impl Search<'_> {
    /// `multiples` holds what the multiplicand and each instruction chosen so far multiply by.
    fn extend(&mut self, wiring: Wiring, chosen: &mut Vec<Instruction>, mut multiples: [i64; 4], cost: u32) {
        let (done, [x, y]) = (chosen.len() + 1, wiring[chosen.len()]);
        for instruction in self.instructions {
            let ([a, b], cost) = (instruction.weights, cost + instruction.cost);
            multiples[done] = a.wrapping_mul(multiples[x]).wrapping_add(b.wrapping_mul(multiples[y]));
            if cost >= self.to_beat || done == wiring.len() && multiples[done] != self.factor {
                continue;
            }
            chosen.push(*instruction);
            if done < wiring.len() {
                self.extend(wiring, chosen, multiples, cost);
            } else {
                (self.to_beat, self.best) = (cost, Some((wiring, chosen.clone())));
            }
            chosen.pop();
        }
    }
}

/// Other rules see to 0 and 1.
fn cheapest(target: Target, factor: i64) -> Option<(Wiring, Vec<Instruction>)> {
    let (to_beat, instructions) = instructions(target);
    let mut search = Search { instructions: &instructions, factor, to_beat, best: None };
    for wiring in WIRINGS.into_iter().filter(|wiring| wiring.len() < 3 || target == Target::Loong64) {
        search.extend(wiring, &mut Vec::new(), [1; 4], 0);
    }
    search.best.filter(|_| factor != 0 && factor != 1)
}

fn build(cx: &mut Context, args: &[Value]) -> HelperResult {
    let (product, factor, target) = (args[0].as_node()?, args[2].as_i64()?, machine(cx));
    let too_dear = || Fault::Invalid(format!("no run of instructions is cheaper than multiplying by {factor}"));
    let (wiring, run) = cheapest(target, factor).ok_or_else(too_dear)?;
    let ty = cx.graph()[product].ty.clone();
    let narrow = target == Target::Amd64 && GoType::of(&ty).and_then(GoType::size) == Some(4);
    let mut values: Vec<NodeId> = vec![args[1].as_node()?];
    for (instruction, inputs) in run.iter().zip(wiring) {
        let op = if narrow { instruction.op.replace('Q', "L") } else { instruction.op.to_owned() };
        let args =
            inputs.iter().take(1 + usize::from(instruction.weights[1] != 0)).map(|&input| values[input]).collect();
        values.push(add_beside(cx, product, Node { aux_int: instruction.shift, ..Node::new(op, ty.clone(), args) }));
    }
    Ok(Value::Node(values[run.len()]))
}
