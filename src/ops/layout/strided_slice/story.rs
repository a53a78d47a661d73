//! The steps that lead from a slice as written to the cells that it takes.

use super::spec::{Bound, Entry, Placed, Walk};
use super::{Slicing, notation};
use crate::cellwise::Cells;
use crate::{Args, Axis, Cell, Event, Figure, Panel, Step};
use stepfold_base::diagnostic::listed;
use stepfold_tensor::{Layout, Scalar, shape};

/// One step spells out the ellipsis, one more goes to each entry, and then one to each cell.
pub(super) struct Story {
    pub slicing: Slicing,
    pub layout: Layout,
}

impl Story {
    /// The table, with the first `settled` rows worked out.
    fn table(&self, args: &Args, settled: usize, active_row: Option<usize>) -> Option<Figure> {
        let row = |(number, &(entry, axis)): (usize, &Placed)| {
            let (place, size) = match entry {
                Entry::NewAxis => ("new".to_owned(), String::new()),
                _ => (axis.to_string(), args.inputs[0].shape()[axis].to_string()),
            };
            let (taken, kept) = match entry {
                _ if number >= settled => (String::new(), String::new()),
                Entry::NewAxis => (String::new(), "1".to_owned()),
                Entry::Index(_) => (positions(self.slicing.walks[axis]), "dropped".to_owned()),
                _ => (positions(self.slicing.walks[axis]), self.slicing.walks[axis].count.to_string()),
            };
            vec![place, size, entry.to_string(), taken, kept]
        };
        Some(Figure::Table {
            headings: ["axis", "size", "written", "takes", "result size"].map(str::to_owned).to_vec(),
            rows: self.slicing.placed.iter().enumerate().map(row).collect(),
            active_row,
        })
    }

    /// Outlines what is left of x once its first `settled` axes are cut.
    fn outline(&self, args: &Args, step: &mut Step, settled: usize) {
        let range = |(axis, (walk, &size)): (usize, (&Walk, &usize))| match walk.count.checked_sub(1) {
            _ if axis >= settled => (0, size as i64),
            Some(last) => (walk.first.min(walk.position(last)), walk.first.max(walk.position(last)) + 1),
            None => (0, 0),
        };
        step.outline(
            Panel::Input(0),
            self.slicing.walks.iter().zip(args.inputs[0].shape()).enumerate().map(range).collect(),
        );
    }

    fn expansion(&self, args: &Args) -> Step {
        let Slicing { entries, placed, walks } = &self.slicing;
        let skipped = walks.len() - entries.iter().filter(|entry| entry.reads_an_axis()).count();
        let axes = if skipped == 1 { "one whole axis".to_owned() } else { format!("{skipped} whole axes") };
        let formula = notation::print(placed.iter().map(|&(entry, _)| entry));
        let sentence = match (entries.contains(&Entry::Ellipsis), skipped) {
            (true, 0) => format!("Every axis is named, so the ellipsis stands for nothing: {formula}."),
            (true, _) => format!("The ellipsis stands for the {axes} that nothing else names: {formula}."),
            (false, 0) => "Each axis of x has its own range or index, so nothing needs filling in.".to_owned(),
            (false, _) => format!("The slice ends early, which leaves {axes}: {formula}."),
        };
        Step { formula, figure: self.table(args, 0, None), ..Step::saying(sentence) }
    }
}

fn positions(walk: Walk) -> String {
    const SPELT_OUT: usize = 6;
    match walk.count {
        0 => "nothing".to_owned(),
        1..=SPELT_OUT => listed((0..walk.count).map(|number| walk.position(number)), "and"),
        count => format!("{}, {}, …, {}", walk.first, walk.position(1), walk.position(count - 1)),
    }
}

/// Tells how a written bound became `resolved`, if it changed.
fn tell_bound(step: &mut Step, name: &str, written: Option<i64>, resolved: i64, size: i64) {
    let Some(mut at) = written else { return };
    if at < 0 {
        step.say(&format!("The {name} {at} counts from the end: {size} − {} = {}.", at.unsigned_abs(), at + size));
        at += size;
    }
    if at != resolved {
        let place = if resolved < 0 { "just before 0".to_owned() } else { resolved.to_string() };
        step.note(Event::SpecialCase, &format!("The {name} {at} lies outside the axis, and is clamped to {place}."));
    }
}

fn tell_range(step: &mut Step, [begin, end]: [Bound; 2], walk: Walk, size: i64) {
    let (near, far) = if walk.stride > 0 { ("first", "last") } else { ("last", "first") };
    match (begin, end) {
        (Bound::Open, Bound::Open) => step.say(&format!("With no bounds, it runs from the {near} cell to the {far}.")),
        (Bound::Open, _) => step.say(&format!("With no begin, it starts at the {near} cell.")),
        (_, Bound::Open) => step.say(&format!("With no end, it runs on to the {far} cell.")),
        _ => {}
    }
    for (name, bound, resolved) in [("begin", begin, walk.first), ("end", end, walk.stop)] {
        if let Bound::At(written) = bound {
            tell_bound(step, name, written, resolved, size);
        }
    }
    let pace = if walk.stride == 1 { "It".to_owned() } else { format!("In steps of {}, it", walk.stride) };
    let stop =
        if end == Bound::Open || walk.stop < 0 { String::new() } else { format!(", stopping short of {}", walk.stop) };
    match walk.count {
        0 => step.note(Event::Empty, &format!("{pace} takes nothing, since it starts at or past its end.")),
        1 => step.say(&format!("{pace} takes position {}{stop}.", walk.first)),
        _ => step.say(&format!("{pace} takes positions {}{stop}.", positions(walk))),
    }
}

impl Cells for Story {
    fn value(&self, args: &Args, _: usize, index: usize) -> Scalar {
        args.inputs[0].get(self.layout.source(index))
    }

    fn sources(&self, _: &Args, _: usize, index: usize) -> Vec<Cell> {
        vec![Cell::input(0, self.layout.source(index))]
    }

    fn tell(&self, args: &Args, step: &mut Step, target: Cell, value: Scalar) {
        let (name, source) = (args.cell_name(target), args.cell_name(step.reads[0]));
        let value = value.show(args.output_dtype());
        step.formula = format!("{name} = {source} = {value}");
        step.say(&format!("{name} takes {source}, which is {value}."));
        step.figure = self.table(args, usize::MAX, None);
        self.outline(args, step, usize::MAX);
    }

    fn introduce(&self, args: &Args) -> Step {
        let formula = notation::print(self.slicing.entries.iter().copied());
        let sizes = shape::bracketed(args.inputs[0].shape());
        let sentence = format!("The numbers and masks spell {formula}, for an x of shape {sizes}.");
        Step { formula, figure: self.table(args, 0, None), ..Step::saying(sentence) }
    }

    fn prelude(&self) -> u64 {
        1 + self.slicing.placed.len() as u64
    }

    fn prelude_step(&self, args: &Args, number: usize) -> Step {
        let Some(row) = number.checked_sub(1) else { return self.expansion(args) };
        let (entry, axis) = self.slicing.placed[row];
        let mut step = Step { figure: self.table(args, number, Some(row)), ..Step::default() };
        self.outline(args, &mut step, axis + usize::from(entry.reads_an_axis()));
        if entry == Entry::NewAxis {
            step.formula = "None → size 1".to_owned();
            step.say("None reads no axis of x. It gives the result a new axis of size 1.");
            return step;
        }
        let (walk, size) = (self.slicing.walks[axis], args.inputs[0].shape()[axis] as i64);
        step.formula = format!("{entry} → {}", positions(walk));
        step.say(&format!("Axis {axis} has size {size}."));
        if let Entry::Range { begin, end, .. } = entry {
            tell_range(&mut step, [begin, end], walk, size);
        } else if let Entry::Index(index) = entry {
            tell_bound(&mut step, "index", index, walk.first, size);
            step.say(&format!("A single index takes position {}, and shrinks the axis away.", walk.first));
        }
        step
    }

    fn axes(&self, args: &Args, panel: Panel) -> Option<Vec<Axis>> {
        let mut new_colours = args.inputs[0].rank()..;
        let colour = |&(entry, axis): &Placed| match entry {
            Entry::NewAxis => new_colours.next(),
            Entry::Index(_) => None,
            _ => Some(axis),
        };
        (panel == Panel::Output(0)).then(|| self.slicing.placed.iter().filter_map(colour).map(Axis::plain).collect())
    }
}
