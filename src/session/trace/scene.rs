//! The picture of one step: an op, a stage of one, a backward op, or a statement that ran none.

use stepfold_base::diagnostic::listed;
use stepfold_protocol::trace::{GradientShare, Gradients, Scene, StageLink, StorageView};
use stepfold_tensor::{Layout, shape};
use stepfold_trace::{BackwardNames, Moment, Named, Op, Piece, Recording, ValueId, fill, mentions};

use super::painter::{Painter, Setting};
use super::survey::Survey;

/// A picture of more operands or results than this would be too small to read.
const MOST_GRIDS: usize = 6;
const MOST_STORAGE_CELLS: usize = 48;
/// A view of more cells than this is not searched for the readers of the storage's first cells.
const MOST_READERS: usize = 1 << 16;

#[rustfmt::skip]
const INFIXES: [(&str, &str); 21] = [
    ("+", "+"), ("-", "−"), ("*", "×"), ("/", "/"), ("//", "//"), ("%", "%"), ("**", "**"), ("@", "@"), ("&", "&"),
    ("|", "|"), ("^", "^"), ("<", "<"), ("<=", "≤"), (">", ">"), (">=", "≥"), ("==", "=="), ("!=", "≠"),
    ("Add", "+"), ("Sub", "−"), ("Mul", "×"), ("Div", "/"),
];

/// What a step shows, before any of it is drawn.
pub enum Subject<'a> {
    Statement { sentence: String, tensors: Vec<Named> },
    Forward { op: &'a Op, operands: Vec<Named>, results: Vec<Named>, stage: Option<Piece> },
    Backward { op: &'a Op, names: BackwardNames },
}

/// A program's inputs, which are the first values of its recording.
pub fn inputs_of(recording: &Recording) -> Vec<Named> {
    let inputs = recording.inputs.iter().enumerate();
    inputs.map(|(at, input)| Named { name: input.name.clone(), snapshot: recording.whole(ValueId(at)) }).collect()
}

impl<'a> Subject<'a> {
    pub fn of(recording: &'a Recording, step: usize, stage: Option<usize>) -> Subject<'a> {
        let Some(op) = recording.op_at(step) else { return Subject::of_statement(recording, step) };
        if let Some(names) = recording.backward_names(op) {
            return Subject::Backward { op, names };
        }
        match stage.and_then(|stage| recording.stages(op).into_iter().nth(stage)) {
            Some(piece) => Subject::Forward {
                op,
                operands: piece.inputs.clone(),
                results: vec![piece.output.clone()],
                stage: Some(piece),
            },
            None => {
                Subject::Forward { op, operands: recording.operands(op), results: recording.results(op), stage: None }
            }
        }
    }

    fn of_statement(recording: &'a Recording, step: usize) -> Subject<'a> {
        let Some(source) =
            recording.step(step).map(|step| recording.text.get(step.statement.range()).unwrap_or_default())
        else {
            if recording.is_of_model() && !recording.inputs.is_empty() {
                return Subject::Statement {
                    sentence: "The model is given this.".to_owned(),
                    tensors: inputs_of(recording),
                };
            }
            let sentence = match recording.last_step() {
                _ if recording.is_of_model() => "Nothing has run yet.",
                0 => "This code makes no tensor yet.",
                _ => "Nothing has run yet. Step forward to run the first line.",
            };
            return Subject::Statement { sentence: sentence.to_owned(), tensors: Vec::new() };
        };
        let variables = recording.variables(step, Moment::after(step));
        let tensors_where = |is_wanted: &dyn Fn(&str, Moment) -> bool| -> Vec<Named> {
            let wanted = variables.iter().filter(|variable| is_wanted(variable.name, variable.assigned_at));
            wanted.filter_map(|it| Some(Named { name: it.name.to_owned(), snapshot: it.snapshot.clone()? })).collect()
        };
        let assigned = tensors_where(&|_, moment| moment == Moment::after(step));
        let names = |tensors: &[Named]| listed(tensors.iter().take(MOST_GRIDS).map(|tensor| &tensor.name), "and");
        if !assigned.is_empty() {
            let verb = if assigned.len() == 1 { "stands for this tensor" } else { "stand for these tensors" };
            return Subject::Statement { sentence: format!("{} now {verb}.", names(&assigned)), tensors: assigned };
        }
        let tensors = tensors_where(&|name, _| mentions(source, name));
        let sentence = if tensors.is_empty() {
            "This line prints.".to_owned()
        } else {
            format!("This line prints, from {}.", names(&tensors))
        };
        Subject::Statement { sentence, tensors }
    }

    pub fn tensors(&self) -> Vec<&Named> {
        match self {
            Subject::Statement { tensors, .. } => tensors.iter().take(MOST_GRIDS).collect(),
            Subject::Forward { operands, results, .. } => {
                operands.iter().take(MOST_GRIDS).chain(results.iter().take(MOST_GRIDS)).collect()
            }
            Subject::Backward { names, .. } => names.all().collect(),
        }
    }

    pub fn draw(&self, painter: &mut Painter) -> Scene {
        match self {
            Subject::Statement { sentence, tensors } => Scene {
                sentence: sentence.clone(),
                results: tensors.iter().take(MOST_GRIDS).map(|named| painter.grid(named, Setting::default())).collect(),
                ..Scene::default()
            },
            Subject::Forward { op, operands, results, stage } => {
                forward(painter, op, operands, results, stage.as_ref())
            }
            Subject::Backward { op, names } => backward(painter, op, names),
        }
    }
}

fn forward(painter: &mut Painter, op: &Op, operands: &[Named], results: &[Named], stage: Option<&Piece>) -> Scene {
    let recording = painter.recording;
    let result_name = results.first().map_or_else(|| "the result".to_owned(), Named::as_operand);
    let stages = recording.stages(op).into_iter();
    let mut scene = Scene {
        op: op.name.to_string(),
        sentence: stage
            .map_or_else(|| fill(&op.sentence, operands, &[("result", &result_name)]), |it| it.sentence.clone()),
        stages: stages
            .map(|it| StageLink { shape: it.output.snapshot.shape().to_vec(), name: it.output.name })
            .collect(),
        ..Scene::default()
    };
    let Some(result) = results.first() else { return scene };
    let piece = stage.cloned().unwrap_or_else(|| Piece::of_op(op, operands.to_vec(), result.clone()));
    let (operand_roles, result_roles) = recording.axis_roles(&piece);
    let is_pointwise = recording.is_pointwise(&piece);
    let sizes = result.snapshot.shape();
    for (operand, roles) in operands.iter().zip(&operand_roles).take(MOST_GRIDS) {
        let own = operand.snapshot.shape();
        let repeats = is_pointwise && !own.is_empty() && shape::len(own) < shape::len(sizes) && broadcasts(own, sizes);
        if repeats {
            let (own, sizes) = (shape::bracketed(own), shape::bracketed(sizes));
            scene.notes.push(format!("{} is broadcast from {own} to {sizes}.", operand.as_operand()));
        }
        let broadcast_to = repeats.then_some((&result.snapshot, &result_roles[..]));
        let mut operand = operand.clone();
        operand.tell_from(result);
        scene.operands.push(painter.grid(&operand, Setting { roles, broadcast_to, ..Setting::default() }));
    }
    for result in results.iter().take(MOST_GRIDS) {
        let before = recording.overwritten(op, &result.snapshot);
        let roles = if result.snapshot.shape().len() == result_roles.len() { &result_roles[..] } else { &[] };
        scene.results.push(painter.grid(result, Setting { roles, before: before.as_ref(), ..Setting::default() }));
    }
    let left_out = operands.len().saturating_sub(MOST_GRIDS) + results.len().saturating_sub(MOST_GRIDS);
    if left_out > 0 {
        scene.notes.push(format!("The picture leaves out {left_out} more."));
    }
    if scene.results[0].nans > 0 && scene.operands.iter().all(|operand| operand.nans == 0) && !op.is_given {
        scene.notes.push("This step makes a NaN.".to_owned());
    }
    let infix = INFIXES.iter().find(|(name, _)| [*name, &format!("{name}=")].contains(&&*op.name));
    scene.infix = infix.filter(|_| stage.is_none() && operands.len() == 2).map(|(_, sign)| (*sign).to_owned());
    scene.has_cells = recording.core(&piece).is_some();
    if let ([operand], None) = (operands, stage) {
        scene.storage = storage(painter, &piece, operand);
    }
    scene
}

fn broadcasts(from: &[usize], to: &[usize]) -> bool {
    from.len() <= to.len() && from.iter().rev().zip(to.iter().rev()).all(|(&from, &to)| from == 1 || from == to)
}

/// The memory under the result of an op that only rearranges its operand.
fn storage(painter: &Painter, piece: &Piece, operand: &Named) -> Option<StorageView> {
    let (recording, result) = (painter.recording, &piece.output.snapshot);
    let is_copy = result.value != operand.snapshot.value;
    if recording.are_roles_names || result.shape().is_empty() || (is_copy && !recording.only_rearranges(piece)) {
        return None;
    }
    let stored = recording.tensor(result.value);
    let length = stored.len();
    let shown = length.min(MOST_STORAGE_CELLS);
    let survey = Survey::of(stored.view(&Layout::contiguous(&[shown])).ok()?);
    let mut readers = vec![None; shown];
    for flat in (0..result.layout.len().min(MOST_READERS)).rev() {
        if let Some(reader) = readers.get_mut(result.layout.source(flat)) {
            *reader = Some(flat);
        }
    }
    let mut cells: Vec<_> = (0..shown).map(|index| painter.cell(&survey, index)).collect();
    let lit = painter.lit_cells(&recording.whole(result.value)).unwrap_or_default();
    cells.iter_mut().zip(lit).for_each(|(cell, is_lit)| cell.is_lit = is_lit);
    Some(StorageView {
        cells,
        readers,
        length,
        strides: [operand.snapshot.layout.strides.clone(), result.layout.strides.clone()],
        offset: result.layout.offset,
        is_contiguous: result.layout.is_contiguous(),
        is_copy,
    })
}

fn backward(painter: &mut Painter, op: &Op, names: &BackwardNames) -> Scene {
    let forward = op.backward.as_ref().map_or(op, |backward| painter.recording.op(backward.forward));
    let is_pointwise =
        painter.recording.is_pointwise(&Piece::of_op(forward, names.operands.clone(), names.result.clone()));
    let mut grid_like = |named: &Named, model: &Named| {
        let labelled_as = Some(&model.snapshot).filter(|model| model.shape() == named.snapshot.shape());
        painter.grid(named, Setting { labelled_as, ..Setting::default() })
    };
    let (mut shares, mut notes) = (Vec::new(), Vec::new());
    for share in names.shares.iter().take(MOST_GRIDS) {
        if let Some([_, total]) = &share.sums {
            notes.push(format!(
                "{} is used more than once, so its shares add up to {}.",
                share.value.as_operand(),
                total.name
            ));
        }
        let (own, sizes) = (share.value.snapshot.shape(), names.result.snapshot.shape());
        if is_pointwise && shape::len(own) < shape::len(sizes) && broadcasts(own, sizes) {
            let name = share.value.as_operand();
            notes.push(format!("{name} was broadcast, so the gradients of its copies are summed."));
        }
        shares.push(GradientShare {
            value: grid_like(&share.value, &share.value),
            formula: share.formula.clone(),
            local: share
                .local
                .as_ref()
                .map(|local| grid_like(local, if share.product_side.is_some() { local } else { &names.result })),
            upstream: share.transposed_upstream.as_ref().map(|upstream| grid_like(upstream, upstream)),
            sign: if share.product_side.is_some() { "@" } else { "×" }.to_owned(),
            is_local_first: share.product_side == Some(1),
            share: grid_like(&share.share, &share.value),
            sums: share.sums.as_ref().map(|sums| sums.each_ref().map(|sum| grid_like(sum, &share.value))),
        });
    }
    let receivers = listed(names.shares.iter().take(MOST_GRIDS).map(|share| share.value.as_operand()), "and");
    let sentence = match &*op.sentence {
        "" => format!("Back through {}: {}.", op.name, chain_rule(op, names, &receivers)),
        given => {
            fill(given, &names.operands, &[("upstream", &names.upstream.name), ("result", &names.result.as_operand())])
        }
    };
    let (result, upstream) = (grid_like(&names.result, &names.result), grid_like(&names.upstream, &names.result));
    let link = |it: &GradientShare| StageLink { name: it.share.name.clone(), shape: it.share.shape.clone() };
    let has_cells = !shares.is_empty() && painter.recording.core(&names.piece(op, 0)).is_some();
    Scene {
        op: op.name.to_string(),
        sentence,
        notes,
        has_cells,
        stages: if shares.len() > 1 { shares.iter().map(link).collect() } else { Vec::new() },
        gradients: Some(Gradients { result, upstream, shares }),
        ..Scene::default()
    }
}

fn chain_rule(op: &Op, names: &BackwardNames, receivers: &str) -> String {
    let upstream = &names.upstream.name;
    if names.shares.iter().all(|share| share.product_side.is_some()) && op.name != "linear" {
        format!("a side's gradient is the upstream gradient {upstream}, multiplied by the other side transposed")
    } else if names.shares.iter().all(|share| share.local.is_some() && share.product_side.is_none()) {
        format!("the upstream gradient {upstream} times the local derivative, cell by cell, goes to {receivers}")
    } else {
        format!("the upstream gradient {upstream} goes to {receivers}, each by the formula over its row")
    }
}
