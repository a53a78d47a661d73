//! TensorFlow 1's `Switch` and `Merge`, as the `IfRegion` ops that they stand for.
//!
//! All that reads an output of a `Switch`, by value or by a control edge, runs only if that output is chosen, up to the
//! `Merge` that joins the two sides. A region says the same in a form that can be printed and rewritten.

use std::collections::BTreeMap;

use super::links::{Body, Item, Output};
use stepfold_base::diagnostic::Diagnostic;
use stepfold_base::limits::MAX_NESTING;
use stepfold_ops::{Attr, Attrs};
use stepfold_tensor::DType;

/// One side of a conditional.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Side {
    /// While the sides are sought this is a `Switch`, and afterwards the `IfRegion`.
    pub item: usize,
    pub is_true: bool,
}

fn is_switch(item: &Item) -> bool {
    matches!(&*item.op, "Switch" | "RefSwitch")
}

fn is_merge(item: &Item) -> bool {
    matches!(&*item.op, "Merge" | "RefMerge")
}

fn fault(item: &Item, complaint: &str) -> Diagnostic {
    let message = format!("{} {complaint}. stepfold reads the nested branches that `tf.cond` writes.", item.name);
    Diagnostic::new(message).or_at(item.proto.span)
}

/// Which side each item is on. The switches whose sides meet are one conditional, which their leader stands for.
struct SideAnalysis<'b, 'p> {
    items: &'b [Item<'p>],
    sides: Vec<Option<Side>>,
    /// For a switch, another of its conditional that is nearer to the leader.
    towards_leader: Vec<usize>,
    /// What each item's first output is a copy of.
    sources: Vec<Output>,
}

impl<'b, 'p> SideAnalysis<'b, 'p> {
    fn of(items: &'b [Item<'p>], order: &[usize]) -> Result<Self, Diagnostic> {
        let sources = (0..items.len()).map(|item| Output { item, index: 0 }).collect();
        let mut survey =
            SideAnalysis { items, sides: vec![None; items.len()], towards_leader: (0..items.len()).collect(), sources };
        for &at in order {
            let item = &items[at];
            if is_switch(item) && item.inputs.len() != 2 {
                return Err(fault(item, "needs a value and a condition as its inputs"));
            }
            if let (true, Some(&input)) = (is_switch(item) || item.op == "Identity", item.inputs.first()) {
                survey.sources[at] = survey.source(input);
            }
            survey.sides[at] = if is_merge(item) { survey.merged(item)? } else { survey.joined(item)? };
            if survey.outwards(survey.sides[at]).count() > MAX_NESTING {
                return Err(fault(item, &format!("lies in branches that are nested more than {MAX_NESTING} deep")));
            }
        }
        Ok(survey)
    }

    fn source(&self, output: Output) -> Output {
        if output.index == 0 || is_switch(&self.items[output.item]) { self.sources[output.item] } else { output }
    }

    fn condition(&self, switch: usize) -> Output {
        self.source(self.items[switch].inputs[1])
    }

    fn side_of(&self, output: Output) -> Option<Side> {
        let chosen = Side { item: output.item, is_true: output.index == 1 };
        if is_switch(&self.items[output.item]) { Some(chosen) } else { self.sides[output.item] }
    }

    /// A side and those around it.
    fn outwards(&self, side: Option<Side>) -> impl Iterator<Item = Side> {
        std::iter::successors(side, |side| self.sides[side.item])
    }

    fn leader(&mut self, mut switch: usize) -> usize {
        while self.towards_leader[switch] != switch {
            self.towards_leader[switch] = self.towards_leader[self.towards_leader[switch]];
            switch = self.towards_leader[switch];
        }
        switch
    }

    /// The inner of two sides, if one lies within the other.
    fn inner(&mut self, a: Option<Side>, b: Option<Side>) -> Option<Option<Side>> {
        let [around_a, around_b] = [a, b].map(|side| self.outwards(side).collect::<Vec<_>>());
        for (a, b) in around_a.iter().rev().zip(around_b.iter().rev()) {
            if a.is_true != b.is_true || self.condition(a.item) != self.condition(b.item) {
                return None;
            }
            let leader = self.leader(b.item);
            self.towards_leader[leader] = self.leader(a.item);
        }
        Some(if around_a.len() >= around_b.len() { a } else { b })
    }

    fn joined(&mut self, item: &Item) -> Result<Option<Side>, Diagnostic> {
        let values = item.inputs.iter().map(|&input| self.side_of(input));
        let sides: Vec<Option<Side>> = values.chain(item.after.iter().map(|&earlier| self.sides[earlier])).collect();
        let side = sides.into_iter().try_fold(None, |so_far, side| self.inner(so_far, side));
        side.ok_or_else(|| fault(item, "reads from two branches, of which neither lies within the other"))
    }

    fn merged(&mut self, merge: &Item) -> Result<Option<Side>, Diagnostic> {
        if let [Some(a), Some(b)] = merge.inputs.iter().map(|&input| self.side_of(input)).collect::<Vec<_>>()[..]
            && self.outwards(Some(a)).count() == self.outwards(Some(b)).count()
            && self.inner(Some(a), Some(Side { is_true: !b.is_true, ..b })).is_some()
        {
            return Ok(self.sides[a.item]);
        }
        Err(fault(merge, "must read one value from each side of one condition"))
    }
}

/// Of the nodes that nothing reads, those in a branch are left-overs of `tf.cond`, unless there are no others.
pub fn drop_results_in_branches(body: &mut Body) -> Result<(), Diagnostic> {
    if !body.items.iter().any(is_switch) {
        return Ok(());
    }
    let survey = SideAnalysis::of(&body.items, &body.needed_in_order()?)?;
    let (outside, inside): (Vec<Output>, _) =
        body.results.iter().partition(|&&result| survey.side_of(result).is_none());
    if !outside.is_empty() {
        body.targets.extend(inside.iter().map(|result: &Output| result.item));
        body.results = outside;
    }
    Ok(())
}

/// The items of one conditional.
#[derive(Default)]
struct Conditional {
    merges: Vec<usize>,
    members: Vec<usize>,
    /// The side that a result lies on.
    required: Option<bool>,
}

/// Leaves no `Switch` or `Merge` among the needed items.
pub fn make_regions(body: &mut Body, needed: &[usize]) -> Result<(), Diagnostic> {
    if !needed.iter().any(|&at| is_switch(&body.items[at]) || is_merge(&body.items[at])) {
        return Ok(());
    }
    let mut survey = SideAnalysis::of(&body.items, needed)?;
    let mut conditionals: BTreeMap<usize, Conditional> = BTreeMap::new();
    for &at in needed {
        if let Some(side) = survey.sides[at] {
            conditionals.entry(survey.leader(side.item)).or_default().members.push(at);
        }
        if let Some(side) = body.items[at].inputs.first().and_then(|&input| survey.side_of(input))
            && is_merge(&body.items[at])
        {
            conditionals.entry(survey.leader(side.item)).or_default().merges.push(at);
        }
    }
    let mut sides = survey.sides.clone();
    for &result in &body.results {
        for side in survey.outwards(survey.side_of(result)).collect::<Vec<_>>() {
            let conditional = conditionals.entry(survey.leader(side.item)).or_default();
            let is_alone =
                conditional.members.iter().all(|&at| survey.sides[at].is_some_and(|it| it.is_true == side.is_true));
            if *conditional.required.get_or_insert(side.is_true) != side.is_true
                || !conditional.merges.is_empty()
                || !is_alone
            {
                let (item, remedy) = (&body.items[result.item], "Fetch it alone, or fetch a value after the Merge.");
                let message = format!("{} has a value only on one side of a Switch. {remedy}", item.name);
                return Err(Diagnostic::new(message).or_at(item.proto.span));
            }
        }
    }
    // Each conditional gets the next new item. Where a result requires one side, all around it is required too.
    let places: BTreeMap<usize, usize> = conditionals.keys().copied().zip(body.items.len()..).collect();
    for side in &mut sides {
        let leader = side.map(|side| survey.leader(side.item)).filter(|leader| conditionals[leader].required.is_none());
        *side = side.zip(leader).map(|(side, leader)| Side { item: places[&leader], ..side });
    }
    let conditions: Vec<Output> = conditionals.keys().map(|&leader| survey.condition(leader)).collect();
    let first_is_true = |&merge: &usize| survey.side_of(body.items[merge].inputs[0]).is_some_and(|side| side.is_true);
    let merges = conditionals.values().flat_map(|conditional| &conditional.merges);
    let first_is_true: BTreeMap<usize, bool> = merges.map(|merge| (*merge, first_is_true(merge))).collect();

    body.items.iter_mut().zip(sides).for_each(|(item, side)| item.side = side);
    for (&leader, &condition) in conditionals.keys().zip(&conditions) {
        let region = body.items[leader].helper("IfRegion", vec![condition], 0);
        body.items.push(region);
    }
    let mut moved = BTreeMap::new();
    for ((leader, conditional), condition) in conditionals.into_iter().zip(conditions) {
        let at = places[&leader];
        match conditional.required {
            Some(is_true) => require(body, leader, at, condition, is_true),
            None => {
                let mut yields = [Vec::new(), Vec::new()];
                for (index, &merge) in conditional.merges.iter().enumerate() {
                    let inputs = std::mem::replace(&mut body.items[merge].inputs, vec![Output { item: at, index }]);
                    yields[0].push(inputs[usize::from(!first_is_true[&merge])]);
                    yields[1].push(inputs[usize::from(first_is_true[&merge])]);
                    moved.insert((merge, 1), chosen_input(body, merge, condition, first_is_true[&merge]));
                }
                let region = &mut body.items[at];
                (region.outputs, region.yields, region.members) = (yields[0].len(), Some(yields), conditional.members);
            }
        }
        body.targets.push(at);
    }
    body.targets.extend(needed);
    hand_on_values(body, needed, moved);
    Ok(())
}

/// A result on one side has no value unless that side is chosen, so item `at` becomes an assertion that it is.
fn require(body: &mut Body, switch: usize, at: usize, condition: Output, is_true: bool) {
    let holds = if is_true { condition } else { add_helper(body, switch, "LogicalNot", condition) };
    body.items[at] = body.items[switch].helper("Assert", vec![holds], 0);
}

/// A merge's second output, which is the number of the input that it took.
fn chosen_input(body: &mut Body, merge: usize, condition: Output, first_is_true: bool) -> Output {
    let is_second = if first_is_true { add_helper(body, merge, "LogicalNot", condition) } else { condition };
    let number = add_helper(body, merge, "Cast", is_second);
    body.items[number.item].attrs = Some(Attrs::new().with("DstT", Attr::DType(DType::Int32)));
    number
}

fn add_helper(body: &mut Body, owner: usize, op: &str, input: Output) -> Output {
    let helper = body.items[owner].helper(op, vec![input], 1);
    body.items.push(helper);
    Output { item: body.items.len() - 1, index: 0 }
}

/// Each switch and merge becomes an `Identity`, which keeps its name. `moved` has the outputs that go elsewhere.
fn hand_on_values(body: &mut Body, needed: &[usize], mut moved: BTreeMap<(usize, usize), Output>) {
    let sides: Vec<Option<Side>> = body.items.iter().map(|item| item.side).collect();
    for &at in needed {
        let item = &mut body.items[at];
        if is_switch(item) {
            moved.insert((at, 1), Output { item: at, index: 0 });
        } else if is_merge(item) {
            item.after.retain(|&earlier| sides[earlier].is_none() || sides[earlier] == sides[at]);
        } else {
            continue;
        }
        item.inputs.truncate(1);
        (item.op, item.outputs, item.attrs) = ("Identity".to_owned(), 1, Some(Attrs::new()));
    }
    let read =
        body.items.iter_mut().flat_map(|item| item.inputs.iter_mut().chain(item.yields.iter_mut().flatten().flatten()));
    for output in read.chain(&mut body.results) {
        *output = moved.get(&(output.item, output.index)).copied().unwrap_or(*output);
    }
}
