//! A cell as a formula of the cells that its op read, in names and in numbers.

use stepfold_ops::primitive::{Function, Primitive, ReduceKind, Source, functions};
use stepfold_tensor::Layout;

use crate::names::short_number;
use crate::piece::DEEPEST;
use crate::{Named, Op, Piece, Recording, Snapshot, ValueId};

/// Terms of one sum that are written out. The rest are `…`.
const MOST_TERMS: usize = 4;
/// Primitives in one formula.
const MOST_NODES: usize = 200;
/// The cells of a view that are searched for one cell of its storage.
const MOST_SEARCHED: usize = 1 << 22;

/// One level of a cell's history.
#[derive(Default)]
pub struct Derivation {
    /// The cell's own, and then one for each stage that it came through.
    pub formulas: Vec<String>,
    /// The cells of the op's operands that the formulas name.
    pub terms: Vec<(Named, usize)>,
    /// The same, with those that `…` stands for.
    pub count: usize,
}

#[derive(Clone, Default)]
struct Formula {
    names: String,
    numbers: String,
    /// Whether it needs brackets to be an operand.
    is_compound: bool,
}

struct Writer<'a> {
    recording: &'a Recording,
    piece: &'a Piece,
    terms: Vec<(Named, usize)>,
    left_out: usize,
    nodes: usize,
}

impl Recording {
    /// The op that made a tensor, or else the one that last wrote to its storage.
    pub fn maker(&self, snapshot: &Snapshot) -> Option<&Op> {
        let first = self.ops.partition_point(|op| op.values.end <= snapshot.value.0);
        let gives = |op: &&Op| op.results.iter().any(|result| result.snapshot == *snapshot);
        let writer = self.op_of(snapshot.value);
        let is_written = self.replaced.contains_key(&snapshot.value) || self.is_whole(snapshot);
        writer.filter(|_| is_written).or_else(|| self.ops[first..].iter().find(gives)).or(writer)
    }

    pub fn show_briefly(&self, snapshot: &Snapshot, index: usize) -> String {
        short_number(self.tensor(snapshot.value).show(snapshot.layout.source(index)))
    }

    pub fn derive(&self, named: &Named, index: usize) -> Derivation {
        let Some(op) = self.maker(&named.snapshot) else { return Derivation::default() };
        let stages = self.stages(op);
        let mut known = match self.backward_names(op) {
            Some(names) => names.operands.iter().chain(names.all()).cloned().collect(),
            None => self.operands(op),
        };
        known.iter_mut().for_each(|operand| operand.tell_from(named));
        let operands = known.len();
        known.extend(stages.iter().map(|stage| stage.output.clone()));
        let mut derivation = Derivation::default();
        let mut pending = vec![(named.clone(), index)];
        while let Some((output, index)) = pending.pop() {
            let is_earlier =
                |input: &&Named| !op.made(input.snapshot.value) || input.snapshot.value.0 < output.snapshot.value.0;
            let inputs = known.iter().filter(is_earlier).filter(|input| input.snapshot != output.snapshot);
            let piece = Piece::of_op(op, inputs.cloned().collect(), output.clone());
            let mut writer = Writer { recording: self, piece: &piece, terms: Vec::new(), left_out: 0, nodes: 0 };
            let formula = writer.cell(output.snapshot.value, output.snapshot.layout.source(index), DEEPEST);
            let mut sides = vec![
                output.cell_name(index),
                formula.names,
                formula.numbers,
                self.show_briefly(&output.snapshot, index),
            ];
            sides.dedup();
            derivation.formulas.push(sides.join(" = "));
            derivation.count += writer.left_out;
            for term in writer.terms {
                let is_stage = known[operands..].contains(&term.0);
                if is_stage && !pending.iter().any(|(stage, _)| *stage == term.0) {
                    pending.push(term);
                } else if !is_stage && !derivation.terms.contains(&term) {
                    derivation.terms.push(term);
                }
            }
            pending.sort_by_key(|(stage, _)| stage.snapshot.value.0);
        }
        derivation.count += derivation.terms.len();
        derivation
    }

    /// A value as a formula of a piece's inputs, with no cells named.
    pub(crate) fn symbol(&self, piece: &Piece, value: ValueId, depth: usize) -> String {
        let in_storage = piece.inputs.iter().rfind(|input| input.snapshot.value == value);
        let (primitive, operands) = match (self.input_number(piece, value), in_storage, self.origin(value)) {
            (Some(at), ..) => return piece.inputs[at].name.clone(),
            (_, Some(input), _) => return format!("storage of {}", input.as_operand()),
            (.., None) if self.values[value].len() == 1 => return short_number(self.tensor(value).show(0)),
            (.., None) => return "constant".to_owned(),
            (.., Some(origin)) if depth > 0 && piece.holds(value) => origin,
            _ => return "…".to_owned(),
        };
        let depth = depth - usize::from(self.computes(value));
        let inner = |&operand: &ValueId| {
            let named = Named { name: self.symbol(piece, operand, depth.min(3)), snapshot: self.whole(operand) };
            Formula { is_compound: named.as_operand() != named.name, names: named.name, numbers: String::new() }
        };
        let parts: Vec<Formula> = operands.iter().take(MOST_TERMS).map(inner).collect();
        match primitive {
            Primitive::Map(map) if map.function.name == functions::CAST.name => parts[0].names.clone(),
            Primitive::Map(map) => applied(map.function, &parts).names,
            Primitive::View(layout) => {
                format!("{}{}", parts[0].bracketed().names, view_suffix(self.shape(operands[0]), layout))
            }
            Primitive::Contract(_) if parts.len() == 2 => joined(parts.iter().map(Formula::bracketed), " · ").names,
            _ => format!("{}({})", primitive.name(), joined(parts, ", ").names),
        }
    }

    /// What one primitive does for one cell, in numbers alone.
    pub(crate) fn arithmetic(&self, value: ValueId, index: usize) -> String {
        let piece = Piece::of_op(
            &Op { values: value.0..value.0 + 1, ..Op::default() },
            Vec::new(),
            Named { name: String::new(), snapshot: self.whole(value) },
        );
        Writer { recording: self, piece: &piece, terms: Vec::new(), left_out: 0, nodes: 0 }
            .cell(value, index, 1)
            .numbers
    }

    pub(crate) fn cell_sources(&self, value: ValueId, index: usize) -> Vec<Source> {
        self.origin(value)
            .map_or(Vec::new(), |(primitive, operands)| primitive.sources(&self.values.tensors(operands), index))
    }
}

/// The position in a view of one cell of its storage.
pub(crate) fn position_in(layout: &Layout, cell: usize) -> Option<usize> {
    if layout.is_contiguous() {
        return cell.checked_sub(layout.offset as usize).filter(|&at| at < layout.len());
    }
    (0..layout.len().min(MOST_SEARCHED)).find(|&flat| layout.source(flat) == cell)
}

fn view_suffix(from: &[usize], layout: &Layout) -> &'static str {
    let mut order: Vec<usize> = (0..from.len()).collect();
    order[from.len().saturating_sub(2)..].reverse();
    let squeezed = |sizes: &[usize]| -> Vec<usize> { sizes.iter().copied().filter(|&size| size != 1).collect() };
    if *layout == Layout::broadcast(from, &layout.shape)
        || (layout.is_contiguous() && squeezed(from) == squeezed(&layout.shape))
    {
        ""
    } else if *layout == Layout::contiguous(from).select(&order) {
        "ᵀ"
    } else {
        " rearranged"
    }
}

impl Writer<'_> {
    fn cell(&mut self, value: ValueId, index: usize, depth: usize) -> Formula {
        let (recording, piece) = (self.recording, self.piece);
        let number = short_number(recording.tensor(value).show(index));
        let in_storage =
            |input: &Named| position_in(&input.snapshot.layout, index).filter(|_| input.snapshot.value == value);
        let input = (recording.input_number(piece, value).map(|at| (&piece.inputs[at], index)))
            .or_else(|| piece.inputs.iter().rev().find_map(|input| Some((input, in_storage(input)?))));
        if let Some((input, index)) = input {
            if input.name.parse::<f64>().is_err() {
                self.terms.push((input.clone(), index));
            }
            return Formula { names: input.cell_name(index), numbers: number, is_compound: false };
        }
        self.nodes += 1;
        let is_open = piece.holds(value) && depth > 0 && self.nodes < MOST_NODES;
        let Some((primitive, operands)) = recording.origin(value).filter(|_| is_open) else {
            return Formula::plain(number);
        };
        let mut sources = recording.cell_sources(value, index);
        let depth = depth - usize::from(recording.computes(value));
        let part = |writer: &mut Self, source: &Source| writer.cell(operands[source.operand], source.index, depth);
        if let Primitive::Map(map) = primitive
            && map.function.name != functions::CAST.name
        {
            let place =
                |&operand: &ValueId| Layout::broadcast(recording.shape(operand), recording.shape(value)).source(index);
            let parts: Vec<Formula> =
                operands.iter().map(|operand| self.cell(*operand, place(operand), depth)).collect();
            return applied(map.function, &parts);
        }
        sources.retain(|source| !source.is_index);
        let is_product = matches!(primitive, Primitive::Contract(_) | Primitive::Convolution(_));
        // In a product each term has a factor from every operand, but padding has no cell.
        let terms: Vec<&[Source]> = sources.chunk_by(|a, b| is_product && a.operand < b.operand).collect();
        let count = terms.len();
        let mut parts = Vec::new();
        for (at, factors) in terms.into_iter().enumerate() {
            if count <= MOST_TERMS || at + 2 < MOST_TERMS || at + 1 == count {
                let mut written: Vec<Formula> = factors.iter().map(|source| part(self, source)).collect();
                if is_product && factors.len() < operands.len() {
                    written.insert(0, Formula::plain("0".to_owned()));
                }
                parts.push(if written.len() == 1 {
                    written.remove(0)
                } else {
                    joined(written.iter().map(Formula::bracketed), " × ")
                });
            } else {
                self.left_out += factors.len();
                parts.extend((at + 2 == MOST_TERMS).then(|| Formula::plain("…".to_owned())));
            }
        }
        let kind = match primitive {
            Primitive::Reduce(reduce) => Some(reduce.kind),
            Primitive::Scan(scan) => Some(scan.kind),
            Primitive::Pool(pool) => Some(pool.kind),
            Primitive::Scatter(scatter) => scatter.combine,
            _ => is_product.then_some(ReduceKind::Sum),
        };
        match kind {
            _ if count == 0 => Formula::plain(number),
            None | Some(ReduceKind::Sum | ReduceKind::Prod)
                if count == 1 && (kind.is_some() || !recording.computes(value)) =>
            {
                parts.remove(0)
            }
            Some(ReduceKind::Sum) => joined(parts.iter().map(Formula::signed), " + ").compound(),
            Some(ReduceKind::Prod) => joined(parts.iter().map(Formula::bracketed), " × ").compound(),
            Some(ReduceKind::Mean) => {
                joined(parts.iter().map(Formula::signed), " + ").changed(|sum| format!("({sum}) / {count}")).compound()
            }
            _ => joined(parts, ", ")
                .changed(|list| format!("{}({list})", kind.map_or(primitive.name(), |kind| kind.name()))),
        }
    }
}

impl Formula {
    fn plain(text: String) -> Formula {
        Formula { names: text.clone(), numbers: text, is_compound: false }
    }

    fn changed(&self, change: impl Fn(&str) -> String) -> Formula {
        Formula { names: change(&self.names), numbers: change(&self.numbers), is_compound: false }
    }

    fn compound(self) -> Formula {
        Formula { is_compound: true, ..self }
    }

    /// As a factor.
    fn bracketed(&self) -> Formula {
        self.changed(
            |text| if self.is_compound || text.starts_with('-') { format!("({text})") } else { text.to_owned() },
        )
    }

    /// As a term of a sum.
    fn signed(&self) -> Formula {
        self.changed(|text| if text.starts_with('-') { format!("({text})") } else { text.to_owned() })
    }
}

fn joined(parts: impl IntoIterator<Item = Formula>, between: &str) -> Formula {
    let (names, numbers): (Vec<String>, Vec<String>) = parts.into_iter().map(|part| (part.names, part.numbers)).unzip();
    Formula { names: names.join(between), numbers: numbers.join(between), is_compound: false }
}

fn applied(function: &Function, operands: &[Formula]) -> Formula {
    let text = function.formula.text;
    let is_call = text.ends_with(')')
        && text.split('(').next().is_some_and(|name| !name.is_empty() && name.chars().all(char::is_alphanumeric))
        && !text.contains(") ");
    let enclose = |part: &Formula| if part.is_compound && !is_call { part.bracketed() } else { part.clone() };
    let (names, numbers): (Vec<String>, Vec<String>) =
        operands.iter().map(enclose).map(|part| (part.names, part.numbers)).unzip();
    Formula {
        names: function.spell(&names),
        numbers: function.spell(&numbers),
        is_compound: !is_call && text.contains(' '),
    }
}
