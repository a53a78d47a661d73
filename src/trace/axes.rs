//! Follows axes through primitives, for their colours within an op and their labels along the whole run.

use std::collections::HashMap;

use stepfold_ops::primitive::Primitive;
use stepfold_tensor::Layout;

use crate::{Binding, Piece, Recording, Snapshot, ValueId};

/// Labels are carried through this many values of a run.
const MOST_LABELLED: usize = 100_000;

/// For each axis, the number that stands for it, if it has one.
type Tags = Vec<Option<usize>>;

/// A value's tagged axes, each by its stride and its size, so that any view of the value can find them.
#[derive(Clone, Default)]
struct Marks(Vec<(i64, usize, usize)>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AxisRole {
    pub colour: usize,
    pub is_folded: bool,
}

/// The names that comments give to axes, carried on to the tensors that are made from those.
#[derive(Default)]
pub struct AxisNames {
    names: Vec<String>,
    marks: HashMap<ValueId, Marks>,
}

/// What a primitive does to tagged axes, besides handing them on.
#[derive(Default)]
struct Events {
    meetings: Vec<(usize, usize)>,
    folded: Vec<usize>,
}

impl Marks {
    fn new(layout: &Layout, tags: &[Option<usize>]) -> Marks {
        let axes = layout.strides.iter().zip(&layout.shape).zip(tags);
        Marks(axes.filter_map(|((&stride, &size), tag)| Some((stride, size, (*tag)?))).collect())
    }

    fn tags(&self, layout: &Layout) -> Tags {
        let tag = |(&stride, &size): (&i64, &usize)| {
            self.0.iter().find(|mark| (mark.0, mark.1) == (stride, size)).map(|mark| mark.2)
        };
        layout.strides.iter().zip(&layout.shape).map(tag).collect()
    }
}

impl AxisNames {
    pub fn new(recording: &Recording) -> AxisNames {
        let mut found = AxisNames::default();
        if recording.labels.of_statement.is_empty() {
            return found;
        }
        let mut stated: HashMap<ValueId, Marks> = HashMap::new();
        for assignment in recording.scopes.iter().flat_map(|scope| &scope.variables).flat_map(|it| &it.history) {
            if let Binding::Array(array) = &assignment.binding
                && let Some(names) = recording.labels.of_statement.get(&assignment.statement.start)
                && names.len() == array.layout.shape.len()
            {
                let tags: Tags = names.iter().map(|name| (!name.is_empty()).then(|| found.number(name))).collect();
                let marks = stated.entry(recording.contents_at(array.storage, assignment.from)).or_default();
                marks.0.extend(Marks::new(&array.layout, &tags).0);
            }
        }
        for value in (0..recording.values.count().min(MOST_LABELLED)).map(ValueId) {
            let mut marks = stated.remove(&value).unwrap_or_default();
            marks.0.extend(recording.carry(value, &found.marks, &mut Events::default()).0);
            if !marks.0.is_empty() {
                found.marks.insert(value, marks);
            }
        }
        found
    }

    /// An axis's name, and the labels of its positions if there is one for each.
    pub fn of<'a>(
        &'a self,
        recording: &'a Recording,
        snapshot: &Snapshot,
        axis: usize,
    ) -> Option<(&'a str, &'a [String])> {
        let name = &self.names[self.marks.get(&snapshot.value)?.tags(&snapshot.layout)[axis]?];
        let labels = recording.labels.positions.get(name).filter(|labels| labels.len() == snapshot.shape()[axis]);
        Some((name, labels.map_or(&[], Vec::as_slice)))
    }

    fn number(&mut self, name: &str) -> usize {
        self.names.iter().position(|known| known == name).unwrap_or_else(|| {
            self.names.push(name.to_owned());
            self.names.len() - 1
        })
    }
}

impl Recording {
    /// The roles of the axes of each input, and of the output. Axes that meet have one colour.
    pub fn axis_roles(&self, piece: &Piece) -> (Vec<Vec<AxisRole>>, Vec<AxisRole>) {
        let mut count = 0;
        let mut fresh = || {
            count += 1;
            count - 1
        };
        let inputs: Vec<Tags> =
            piece.inputs.iter().map(|it| it.snapshot.shape().iter().map(|_| Some(fresh())).collect()).collect();
        let mut marks = HashMap::new();
        for (input, tags) in piece.inputs.iter().zip(&inputs).rev() {
            marks.insert(input.snapshot.value, Marks::new(&input.snapshot.layout, tags));
        }
        let mut events = Events::default();
        for value in self.inner(piece) {
            for &operand in self.origin(value).map_or(&[][..], |(_, operands)| operands) {
                if let Some(at) = self.input_number(piece, operand) {
                    marks.insert(operand, Marks::new(&self.whole(operand).layout, &inputs[at]));
                }
            }
            marks.insert(value, self.carry(value, &marks, &mut events));
        }
        let output = &piece.output.snapshot;
        let tags = marks.remove(&output.value).unwrap_or_default().tags(&output.layout);
        let output: Tags = tags.into_iter().map(|tag| Some(tag.unwrap_or_else(&mut fresh))).collect();

        let mut leaders: Vec<usize> = (0..count).collect();
        for &(a, b) in &events.meetings {
            let (kept, dropped) = (leaders[a].min(leaders[b]), leaders[a].max(leaders[b]));
            leaders.iter_mut().filter(|leader| **leader == dropped).for_each(|leader| *leader = kept);
        }
        let role = |&tag: &usize| AxisRole {
            colour: (0..leaders[tag]).filter(|&other| leaders[other] == other).count(),
            is_folded: events.folded.iter().any(|&folded| leaders[folded] == leaders[tag]),
        };
        let roles = |tags: &Tags| tags.iter().flatten().map(role).collect();
        (inputs.iter().map(roles).collect(), roles(&output))
    }

    /// The marks that a value gets from its operands.
    fn carry(&self, value: ValueId, marks: &HashMap<ValueId, Marks>, events: &mut Events) -> Marks {
        let is_marked = |(_, operands): &(_, &[ValueId])| operands.iter().any(|operand| marks.contains_key(operand));
        let Some((primitive, operands)) = self.origin(value).filter(is_marked) else { return Marks::default() };
        let tags_in = |operand: ValueId, layout: &Layout| {
            marks.get(&operand).map_or(vec![None; layout.shape.len()], |it| it.tags(layout))
        };
        let tags_of = |operand: ValueId| tags_in(operand, &Layout::contiguous(self.shape(operand)));
        let sizes = self.shape(value);
        let mut tags: Tags = vec![None; sizes.len()];
        let mut send = |tags: &mut Tags, tag: Option<usize>, to: usize| match (tags[to], tag) {
            (Some(known), Some(tag)) => events.meetings.push((known, tag)),
            (known, tag) => tags[to] = known.or(tag),
        };
        let first = tags_of(operands[0]);
        match primitive {
            Primitive::View(layout) => tags = tags_in(operands[0], layout),
            Primitive::Map(_) | Primitive::Join(_) => {
                for &operand in operands {
                    let axes = (0..sizes.len()).rev().zip(tags_of(operand).into_iter().zip(self.shape(operand)).rev());
                    axes.filter(|(to, (_, size))| sizes[*to] == **size)
                        .for_each(|(to, (tag, _))| send(&mut tags, tag, to));
                }
            }
            Primitive::Contract(contract) => {
                tags.resize(
                    contract.labels.iter().flatten().map(|label| label + 1).fold(contract.rank, usize::max),
                    None,
                );
                for (&operand, labels) in operands.iter().zip(&contract.labels) {
                    tags_of(operand).into_iter().zip(labels).for_each(|(tag, &label)| send(&mut tags, tag, label));
                }
                events.folded.extend(tags.split_off(contract.rank).into_iter().flatten());
            }
            Primitive::Reduce(reduce) => {
                let is_kept = |axis: &usize| !reduce.axes.contains(axis);
                let kept = (0..first.len()).filter(|axis| reduce.keep_dims || is_kept(axis));
                tags = kept.map(|axis| first[axis].filter(|_| is_kept(&axis))).collect();
                events.folded.extend(reduce.axes.iter().filter_map(|&axis| first[axis]));
            }
            Primitive::Scan(scan) => {
                events.folded.extend(first[scan.axis]);
                tags = first;
            }
            Primitive::Sort(sort) => {
                tags = first;
                events.folded.extend(tags[sort.axis].take());
            }
            Primitive::Convolution(convolution) if convolution.input[0] == convolution.output[0] => {
                let batch = convolution.input[0];
                tags[batch] = first[batch].filter(|_| self.shape(operands[0])[batch] == sizes[batch]);
            }
            Primitive::Scatter(_) => return marks.get(&operands[0]).cloned().unwrap_or_default(),
            Primitive::Pool(_) | Primitive::Pad(_) => {
                tags = (0..sizes.len())
                    .map(|axis| first[axis].filter(|_| self.shape(operands[0])[axis] == sizes[axis]))
                    .collect();
            }
            _ => {}
        }
        Marks::new(&Layout::contiguous(sizes), &tags)
    }
}
