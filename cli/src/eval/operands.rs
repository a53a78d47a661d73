//! An op's inputs: which argument gives each, and in which dtype it is read.

use std::io::{self, IsTerminal};

use clap::ArgMatches;
use stepfold_data::{Claim, Reading, write};
use stepfold_ops::{Input, Noted, OpDef, Typing};
use stepfold_protocol::table::TableChoices;
use stepfold_tensor::{DType, Tensor};

use super::flags::{TENSORS, dashed, input_id};
use crate::input::{Document, STANDARD_INPUT};
use crate::report::Outcome;

/// The text of each input, with lists flattened, or what is wrong with the command line.
pub fn arguments(op: &OpDef, matches: &ArgMatches, noted: Option<&Noted>) -> Result<Vec<String>, String> {
    let spelled = |at| Some(write::literal(&noted?.inputs.iter().find(|input| input.0 == at)?.1));
    let flagged = |(at, input): (usize, &Input)| {
        if input.is_list { None } else { matches.get_one::<String>(&input_id(input)).cloned().or_else(|| spelled(at)) }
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
                let wanted =
                    if input.is_drawn { input.symbol.to_owned() } else { format!("--{}", dashed(input.symbol)) };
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
pub fn read(op: &OpDef, arguments: &[String], asked: Option<DType>, table: &TableChoices) -> Outcome<Vec<Tensor>> {
    let mut found = Vec::new();
    for (at, argument) in arguments.iter().enumerate() {
        let input = op.input_at(at, arguments.len()).0;
        let table = if input.is_drawn { table.clone() } else { TableChoices::default() };
        let document = Document::of_argument(argument, &op.input_symbol(at, arguments.len()))?;
        let reading = document.reading(asked.filter(|_| input.typing == Typing::Shared), &table)?;
        found.push((input.typing, document, reading, table));
    }
    let sharing: Vec<&Reading> = found.iter().filter(|each| each.0 == Typing::Shared).map(|each| &each.2).collect();
    let shared = asked.unwrap_or_else(|| shared_dtype(op, &sharing));
    let tensors = found.into_iter().map(|(typing, document, reading, table)| {
        let own = dtype_of(&reading);
        let dtype = match typing {
            _ if reading.claim == Claim::Declared => own,
            Typing::Shared => shared,
            Typing::Own(allowed, usual) if allowed.contains(own) && own > usual && !reading.tensors[0].1.is_empty() => {
                own
            }
            Typing::Own(_, usual) => usual,
        };
        Ok(document.accept(if dtype == own { reading } else { document.reading(Some(dtype), &table)? }))
    });
    tensors.collect()
}

fn dtype_of(reading: &Reading) -> DType {
    reading.tensors[0].1.dtype()
}

/// A dtype that an input names, or else the first that suits all the values and the op.
fn shared_dtype(op: &OpDef, readings: &[&Reading]) -> DType {
    if let Some(declared) = readings.iter().find(|reading| reading.claim == Claim::Declared) {
        return dtype_of(declared);
    }
    let suited = readings.iter().map(|reading| dtype_of(reading)).max();
    let dtype = suited.filter(|&dtype| op.dtypes.contains(dtype)).unwrap_or(op.example.dtype);
    let needs_float64 = readings.iter().any(|reading| reading.dtype_or(dtype) == DType::Float64);
    if dtype == DType::Float32 && needs_float64 && op.dtypes.contains(DType::Float64) { DType::Float64 } else { dtype }
}
