//! The tensors of a backward op under their names, and each value's gradient so far.

use std::collections::HashMap;

use crate::{Named, Op, Piece, Recording, Snapshot, ValueId, fill};

pub struct BackwardNames {
    /// Of the forward op.
    pub operands: Vec<Named>,
    pub result: Named,
    pub upstream: Named,
    pub shares: Vec<ShareNames>,
}

pub struct ShareNames {
    pub value: Named,
    pub formula: String,
    pub local: Option<Named>,
    /// Where `local` is a factor of a matrix product: the side on which the upstream gradient stands, 0 or 1.
    pub product_side: Option<usize>,
    /// Present where the product takes the upstream gradient transposed.
    pub transposed_upstream: Option<Named>,
    pub share: Named,
    /// The sum of the earlier shares, and the sum with this one.
    pub sums: Option<[Named; 2]>,
}

/// For each value, the gradients that its views were given, each with its step.
pub(crate) type GradientIndex = HashMap<ValueId, Vec<(usize, Snapshot, ValueId)>>;

impl BackwardNames {
    /// The primitives that give one share.
    pub fn piece(&self, op: &Op, share: usize) -> Piece {
        let share = &self.shares[share.min(self.shares.len() - 1)];
        let inputs = self.operands.iter().chain([&self.result, &self.upstream]).chain(&share.local);
        Piece::of_op(
            op,
            inputs.filter(|input| input.snapshot != share.share.snapshot).cloned().collect(),
            share.share.clone(),
        )
    }

    pub fn all(&self) -> impl Iterator<Item = &Named> {
        let of_shares = self
            .shares
            .iter()
            .flat_map(|it| [&it.value, &it.share].into_iter().chain(&it.local).chain(it.sums.iter().flatten()));
        [&self.result, &self.upstream].into_iter().chain(of_shares)
    }
}

fn transposed(named: &Named) -> Named {
    let snapshot = Snapshot { value: named.snapshot.value, layout: named.snapshot.layout.select(&[1, 0]) };
    Named { name: format!("{}ᵀ", named.as_operand()), snapshot }
}

/// For a product of two matrices: what the upstream gradient is multiplied by, and the side on which that gradient stands.
fn other_factor(forward: &Op, operands: &[Named], own: usize) -> Option<(Named, usize)> {
    let matrices = operands.get(..2).filter(|pair| pair.iter().all(|operand| operand.snapshot.shape().len() == 2))?;
    let other = matrices.get(own ^ 1)?;
    match &*forward.name {
        // Its weight is stored transposed.
        "linear" => Some((other.clone(), 0)),
        _ => forward.is_matrix_product().then(|| (transposed(other), own)),
    }
}

impl Recording {
    pub fn backward_names(&self, op: &Op) -> Option<BackwardNames> {
        let backward = op.backward.as_ref()?;
        let forward = self.op(backward.forward);
        let (operands, results) = (self.operands(forward), self.results(forward));
        let result =
            results.iter().find(|it| it.snapshot.shape() == self.shape(backward.upstream)).or(results.first())?.clone();
        let named = |name: String, value: ValueId| Named { name, snapshot: self.whole(value) };
        let upstream = named(self.gradient_name(op, &result), backward.upstream);
        let mut shares = Vec::new();
        for share in &backward.shares {
            let Some(value) = operands.get(share.operand).cloned() else { continue };
            let total = self.total_name(op, &value);
            let earlier =
                self.origin(share.total).and_then(|(_, terms)| terms.iter().find(|&&term| term != share.share));
            let sums = earlier
                .filter(|_| share.total != share.share)
                .map(|&earlier| [named("earlier shares".to_owned(), earlier), named(total.clone(), share.total)]);
            let name = if sums.is_some() { format!("share of {}", self.gradient_name(op, &value)) } else { total };
            let rule = fill(&share.rule, &operands, &[("upstream", &upstream.name), ("result", &result.as_operand())]);
            let factor = other_factor(forward, &operands, share.operand).filter(|_| share.local.is_none());
            let (factor, product_side) = factor.unzip();
            let is_of_weight = factor.is_some() && forward.name == "linear" && share.operand == 1;
            shares.push(ShareNames {
                formula: format!("{name} = {rule}"),
                product_side,
                transposed_upstream: is_of_weight.then(|| transposed(&upstream)),
                local: share
                    .local
                    .map(|local| named(format!("∂{}/∂{}", result.as_operand(), value.as_operand()), local))
                    .or(factor),
                share: named(name, share.share),
                sums,
                value,
            });
        }
        Some(BackwardNames { operands, result, upstream, shares })
    }

    /// The latest gradient of a tensor by this step, and the step that gave it.
    pub fn gradient(&self, of: &Named, step: usize) -> Option<(usize, Named)> {
        let given = self.gradients.get_or_init(|| self.index_gradients()).get(&of.snapshot.value)?;
        let (at, _, total) = given.iter().rfind(|(at, snapshot, _)| *at <= step && *snapshot == of.snapshot)?;
        Some((*at, Named { name: self.total_name(self.op_at(*at)?, of), snapshot: self.whole(*total) }))
    }

    /// The name of a gradient as it stands after an op, to which later ops of the same pass may still add.
    fn total_name(&self, op: &Op, of: &Named) -> String {
        let visit = |step: usize| self.step(step).map(|step| step.visit);
        let given = self.gradients.get_or_init(|| self.index_gradients()).get(&of.snapshot.value);
        let next = given.into_iter().flatten().find(|(at, snapshot, _)| *at > op.step && *snapshot == of.snapshot);
        let is_partial = next.is_some_and(|(at, ..)| visit(*at) == visit(op.step));
        format!("{}{}", self.gradient_name(op, of), if is_partial { " so far" } else { "" })
    }

    fn index_gradients(&self) -> GradientIndex {
        let mut index = GradientIndex::new();
        for (op, backward) in self.ops.iter().filter_map(|op| Some((op, op.backward.as_ref()?))) {
            let forward = self.op(backward.forward);
            let totals =
                backward.shares.iter().filter_map(|share| Some((forward.operands.get(share.operand)?, share.total)));
            let loss = forward
                .results
                .iter()
                .filter(|result| result.snapshot == backward.loss)
                .map(|loss| (loss, backward.upstream));
            for (operand, total) in totals.chain(loss) {
                index.entry(operand.snapshot.value).or_default().push((op.step, operand.snapshot.clone(), total));
            }
        }
        index
    }
}
