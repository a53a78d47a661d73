//! An op's inputs: which argument gives each, and in which dtype it is read.

use std::io::{self, IsTerminal};

use clap::ArgMatches;
use stepfold_base::dtype::DType;
use stepfold_protocol::reduce::{Data, FormInput, InputInfo, Library, OpInfo, input_field};
use stepfold_protocol::table::TableChoices;
use stepfold_protocol::{LoadedTensor, Source};
use stepfold_session::Engine;

use super::Spelled;
use super::flags::{TENSORS, dashed, input_id};
use crate::input::{Document, STANDARD_INPUT};
use crate::report::Outcome;

/// The text of each input, with lists flattened, or what is wrong with the command line.
pub fn arguments(op: &OpInfo, matches: &ArgMatches, spelled: &Spelled) -> Result<Vec<String>, String> {
    let flagged = |(at, input): (usize, &InputInfo)| {
        if input.is_list {
            None
        } else {
            matches.get_one::<String>(&input_id(input)).or(spelled.get(&input_field(at))).cloned()
        }
    };
    let flagged: Vec<Option<String>> = op.inputs.iter().enumerate().map(flagged).collect();
    let mut plain: Vec<String> = matches.get_many(TENSORS).unwrap_or_default().cloned().collect();
    let open = flagged.iter().filter(|text| text.is_none()).count();
    if plain.is_empty() && open == 1 && flagged[0].is_none() && !io::stdin().is_terminal() {
        plain.push(STANDARD_INPUT.to_owned());
    }
    let (listed, mut plain) = ((plain.len() + 1).saturating_sub(open).max(1), plain.into_iter());
    let mut texts = Vec::new();
    for (input, flagged) in op.inputs.iter().zip(flagged) {
        for _ in 0..if input.is_list { listed } else { 1 } {
            texts.push(flagged.clone().or_else(|| plain.next()).ok_or_else(|| {
                let wanted = if input.is_drawn { input.symbol.clone() } else { format!("--{}", dashed(&input.symbol)) };
                format!("{} needs {wanted}. {}", op.name, input.help)
            })?);
        }
    }
    match plain.next() {
        Some(extra) => Err(format!("{} has no input left for '{extra}'. Put a tensor with spaces in quotes.", op.name)),
        None if texts.iter().filter(|text| *text == STANDARD_INPUT).count() > 1 => {
            Err("Only one input can come from standard input.".to_owned())
        }
        None => Ok(texts),
    }
}

/// `table` is for the op's data, and not for an input such as its axes.
pub fn load(
    engine: &mut Engine,
    op: &OpInfo,
    arguments: &[String],
    asked: Option<DType>,
    table: &TableChoices,
) -> Outcome<Vec<FormInput>> {
    let mut found = Vec::new();
    for (at, argument) in arguments.iter().enumerate() {
        let Some((input, place)) = op.input_at(at, arguments.len()) else { continue };
        let table = if input.is_drawn { table.clone() } else { TableChoices::default() };
        let role = place.map_or_else(|| input.symbol.clone(), |place| format!("{}{place}", input.symbol));
        let document = Document::of_argument(engine, argument, &role)?;
        let loaded = document.load(engine, asked.filter(|_| input.dtypes.is_empty()), &table)?;
        found.push((input, document, loaded, table));
    }
    let sharing: Vec<_> = found.iter().filter(|each| each.0.dtypes.is_empty()).map(|each| &each.2).collect();
    let shared = asked.unwrap_or_else(|| shared_dtype(op, &sharing));
    let mut inputs = Vec::new();
    for (input, document, mut loaded, table) in found {
        let own = loaded.tensor.dtype;
        let dtype = match input.dtypes.first() {
            _ if loaded.is_declared => own,
            None => shared,
            Some(&usual) if input.dtypes.contains(&own) && own > usual && !loaded.tensor.shape.contains(&0) => own,
            Some(&usual) => usual,
        };
        if dtype != own {
            loaded = document.load(engine, Some(dtype), &table)?;
        }
        let file = Source::blob(document.accept(engine, loaded)?.blob);
        inputs.push(FormInput { dtype: Some(dtype), ..Data::File(file).into() });
    }
    Ok(inputs)
}

/// A dtype that an input names, or else the first that suits all the values and the op.
fn shared_dtype(op: &OpInfo, inputs: &[&LoadedTensor]) -> DType {
    if let Some(declared) = inputs.iter().find(|input| input.is_declared) {
        return declared.tensor.dtype;
    }
    let suited = inputs.iter().map(|input| Library::of_op(&op.name).usual_dtype(input.tensor.dtype)).max();
    let dtype = suited.filter(|dtype| op.dtypes.contains(dtype)).or(op.example.dtype).unwrap_or(DType::Float32);
    let needs_float64 = inputs.iter().any(|input| input.needs_float64);
    if dtype == DType::Float32 && needs_float64 && op.dtypes.contains(&DType::Float64) { DType::Float64 } else { dtype }
}
