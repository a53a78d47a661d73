//! The primitives between some named tensors and another: a whole op, or one stage of it.

use std::collections::BTreeSet;
use std::ops::Range;

use stepfold_base::diagnostic::Diagnostic;
use stepfold_ops::Computation;
use stepfold_ops::primitive::{Names, Primitive, functions};
use stepfold_tensor::Layout;

use crate::{Named, Op, Recording, Snapshot, ValueId, fill};

/// An op that names no stages gets one for each primitive that computes, if they are no more than this.
const MOST_UNNAMED_STAGES: usize = 16;
/// Primitives inside one another, in a formula.
pub(crate) const DEEPEST: usize = 12;

#[derive(Clone, Debug)]
pub struct Piece {
    pub inputs: Vec<Named>,
    pub output: Named,
    /// For a stage.
    pub sentence: String,
    /// The values of the op that it belongs to.
    values: Range<usize>,
}

impl Piece {
    pub fn of_op(op: &Op, inputs: Vec<Named>, output: Named) -> Piece {
        Piece { inputs, output, sentence: String::new(), values: op.values.clone() }
    }

    /// Whether the value is made between the inputs and the output.
    pub(crate) fn holds(&self, value: ValueId) -> bool {
        self.values.contains(&value.0) && !self.inputs.iter().any(|input| input.snapshot.value == value)
    }
}

impl Recording {
    /// The stages of a composite op, of which the last gives its result. Another op has none.
    pub fn stages(&self, op: &Op) -> Vec<Piece> {
        let (operands, results) = (self.operands(op), self.results(op));
        let Some(result) = results.first().filter(|_| op.backward.is_none()) else { return Vec::new() };
        let whole = Piece::of_op(op, operands.clone(), result.clone());
        let computing: Vec<ValueId> = self.inner(&whole).into_iter().filter(|&value| self.computes(value)).collect();
        let result_name = result.as_operand();
        let named = op.stages.iter().filter(|stage| op.made(stage.value));
        let mut marks: Vec<(ValueId, String, String)> = named
            .map(|it| (it.value, it.name.to_string(), fill(&it.sentence, &operands, &[("result", &result_name)])))
            .collect();
        if marks.is_empty() && computing.len() <= MOST_UNNAMED_STAGES {
            marks.extend(computing.iter().map(|&value| (value, String::new(), String::new())));
        }
        marks.sort_by_key(|(value, ..)| value.0);
        marks.dedup_by_key(|(value, ..)| *value);
        // The result takes the place of the stage that it only rearranges.
        let last = marks.pop_if(|(value, ..)| Some(&*value) == computing.last());
        if marks.is_empty() {
            return Vec::new();
        }
        let mut known = operands;
        let mut pieces = Vec::new();
        let stages =
            marks.into_iter().map(|(value, name, sentence)| (Named { name, snapshot: self.whole(value) }, sentence));
        for (output, sentence) in stages.chain([(result.clone(), last.map(|last| last.2).unwrap_or_default())]) {
            let mut piece = Piece { sentence, ..Piece::of_op(op, known.clone(), output) };
            let formula = self.symbol(&piece, piece.output.snapshot.value, DEEPEST);
            if piece.output.name.is_empty() {
                piece.output.name =
                    if formula.chars().count() <= 24 { formula.clone() } else { format!("stage {}", pieces.len() + 1) };
            }
            if piece.sentence.is_empty() {
                piece.sentence = format!("This stage works out {formula}.");
            }
            piece.inputs = self.inputs_read(&piece);
            known.push(piece.output.clone());
            pieces.push(piece);
        }
        pieces
    }

    /// The values between a piece's inputs and its output, in order. A view that is an input is not among them.
    pub(crate) fn inner(&self, piece: &Piece) -> Vec<ValueId> {
        let mut found = BTreeSet::new();
        let mut pending = vec![piece.output.snapshot.value];
        while let Some(value) = pending.pop() {
            if piece.holds(value) && self.input_number(piece, value).is_none() && found.insert(value.0) {
                pending.extend(self.origin(value).map_or(&[][..], |(_, operands)| operands));
            }
        }
        found.into_iter().map(ValueId).collect()
    }

    /// The input that a value is, cell for cell.
    pub(crate) fn input_number(&self, piece: &Piece, value: ValueId) -> Option<usize> {
        piece.inputs.iter().rposition(|input| self.is_reading(value, &input.snapshot))
    }

    fn is_reading(&self, value: ValueId, snapshot: &Snapshot) -> bool {
        match self.origin(value) {
            _ if value == snapshot.value => self.is_whole(snapshot),
            Some((Primitive::View(layout), &[operand])) => operand == snapshot.value && *layout == snapshot.layout,
            _ => false,
        }
    }

    fn inputs_read(&self, piece: &Piece) -> Vec<Named> {
        let mut numbers = Vec::new();
        for (_, operands) in self.inner(piece).into_iter().filter_map(|value| self.origin(value)) {
            for &operand in operands {
                let in_storage = || piece.inputs.iter().rposition(|input| input.snapshot.value == operand);
                numbers
                    .extend(self.input_number(piece, operand).or_else(in_storage).filter(|at| !numbers.contains(at)));
            }
        }
        numbers.into_iter().map(|at| piece.inputs[at].clone()).collect()
    }

    /// Whether a value is worked out, and not only given, moved or converted.
    pub(crate) fn computes(&self, value: ValueId) -> bool {
        self.weight(value) >= 3
    }

    /// How much of an op's work a value stands for.
    fn weight(&self, value: ValueId) -> u8 {
        match self.origin(value).map(|(primitive, _)| primitive) {
            None => 0,
            Some(Primitive::View(_)) => 1,
            Some(Primitive::Map(map)) if map.function.name == functions::CAST.name => 1,
            Some(Primitive::Gather(_) | Primitive::Scatter(_) | Primitive::Join(_) | Primitive::Pad(_)) => 2,
            Some(Primitive::Map(_)) => 3,
            Some(_) => 4,
        }
    }

    /// Whether each cell of the output is worked out from the cells at its place.
    pub fn is_pointwise(&self, piece: &Piece) -> bool {
        let inner = self.inner(piece);
        let is_local = |&value: &ValueId| match self.origin(value) {
            Some((Primitive::View(layout), &[operand])) => {
                *layout == Layout::broadcast(self.shape(operand), &layout.shape) || value == piece.output.snapshot.value
            }
            Some((primitive, _)) => matches!(primitive, Primitive::Map(_)),
            None => true,
        };
        inner.iter().any(|&value| self.computes(value)) && inner.iter().all(is_local)
    }

    /// Whether the output holds an input's cells, and nothing but their order has changed.
    pub fn only_rearranges(&self, piece: &Piece) -> bool {
        self.inner(piece).iter().all(|&value| matches!(self.origin(value), Some((Primitive::View(_), _))))
    }

    /// The value whose cells Step into plays: the one that stands for most of the work, or else the view itself.
    pub fn core(&self, piece: &Piece) -> Option<ValueId> {
        let output = &piece.output.snapshot;
        let heaviest = self
            .inner(piece)
            .into_iter()
            .filter(|&value| self.weight(value) > 0)
            .max_by_key(|&value| self.weight(value));
        heaviest
            .or_else(|| piece.inputs.iter().any(|input| input.snapshot.value == output.value).then_some(output.value))
    }

    /// The steps of a piece's [`Recording::core`], under the names of its tensors.
    pub fn plan(&self, piece: &Piece, title: &str) -> Result<Box<dyn Computation>, Diagnostic> {
        let core = self
            .core(piece)
            .ok_or_else(|| Diagnostic::new("This step only brings in numbers, so it has no cells to play."))?;
        let output = &piece.output;
        let Some(origin) =
            self.values[core].origin.as_ref().filter(|_| piece.holds(core) && self.input_number(piece, core).is_none())
        else {
            let name = self.input_number(piece, core).map_or("storage", |at| &piece.inputs[at].name);
            let names = Names { op: title.to_owned(), operands: vec![name.to_owned()], result: output.as_operand() };
            return Ok(Primitive::View(output.snapshot.layout.clone()).plan(
                &[self.tensor(core)],
                self.conventions,
                &names,
            )?);
        };
        let name =
            |value: ValueId| Named { name: self.symbol(piece, value, 2), snapshot: self.whole(value) }.as_operand();
        let names = Names {
            op: title.to_owned(),
            operands: origin.operands.iter().map(|&operand| name(operand)).collect(),
            result: if self.whole(core) == output.snapshot { output.as_operand() } else { name(core) },
        };
        Ok(origin.primitive.plan(&self.values.tensors(&origin.operands), origin.conventions, &names)?)
    }

    /// What the array that an op wrote to held before.
    pub fn overwritten(&self, op: &Op, result: &Snapshot) -> Option<Snapshot> {
        let before = *self.replaced.get(&result.value).filter(|_| op.made(result.value))?;
        Some(Snapshot { value: before, layout: result.layout.clone() })
    }
}
