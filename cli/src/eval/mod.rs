//! `stepfold eval`: one op on tensors.

mod flags;
mod operands;

use std::io::Write;

use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{ArgMatches, Args, FromArgMatches};
use stepfold_ops::{Attrs, Computation, OpDef};

use crate::report::{Failure, Outcome};

#[derive(Args)]
#[command(after_help = "Examples:
  stepfold eval Max x.npy --axis 1 -o out.npy
  stepfold eval Sum '[16777216, 1, 1]' --axis 0 --dtype float32 --order reversed --steps
  stepfold eval MaxPool --help")]
pub struct Eval {
    /// The op's name in tf.raw_ops, then its inputs and flags, which `stepfold eval OP --help` lists
    #[arg(value_name = "OP", trailing_var_arg = true, required_unless_present = "list")]
    words: Vec<String>,
    /// List the ops
    #[arg(long)]
    list: bool,
}

impl Eval {
    pub fn run(self, out: &mut dyn Write) -> Outcome {
        let Some((name, words)) = self.words.split_first().filter(|_| !self.list) else { return list_ops(out) };
        let op = stepfold_ops::all()
            .find(|op| op.name.eq_ignore_ascii_case(name))
            .map_or_else(|| stepfold_ops::lookup(name), Ok);
        let op = op.map_err(|error| {
            clap::Error::raw(ErrorKind::InvalidValue, format!("{error} `stepfold eval --list` lists them all.\n"))
        })?;
        let mut command = flags::command(op);
        let matches = command.try_get_matches_from_mut(words)?;
        let mut misuse = |message: String| command.error(ErrorKind::InvalidValue, message);
        let common = flags::Common::from_arg_matches(&matches)?;
        check_switches(op, &matches).map_err(&mut misuse)?;
        let noted = match op.notation.and_then(|notation| Some((notation, matches.get_one::<String>(flags::NOTATION)?)))
        {
            Some((notation, text)) => {
                Some((notation.parse)(text).map_err(|fault| Failure::in_text(notation.label, text, &[fault]))?)
            }
            None => None,
        };
        let arguments = operands::arguments(op, &matches, noted.as_ref()).map_err(&mut misuse)?;
        let attrs = read_attrs(op, &matches, noted.map(|noted| noted.attrs).unwrap_or_default()).map_err(misuse)?;
        let inputs = operands::read(op, &arguments, common.dtype, &common.table.choices())?;
        let mut computation = op.prepare(&inputs, &attrs, common.switches.conventions()).map_err(Failure::new)?;
        let results = computation.run().map_err(Failure::new)?;
        if common.steps {
            match tell_steps(&mut *computation, out) {
                // The files of -o are still wanted.
                Ok(()) | Err(Failure::ClosedPipe) => {}
                Err(failure) => return Err(failure),
            }
        }
        let names: Vec<String> = (0..results.len()).map(|at| op.output_symbol(at, results.len())).collect();
        common.destination.deliver(&names, &results, out)
    }
}

fn list_ops(out: &mut dyn Write) -> Outcome {
    let mut families = Vec::new();
    for op in stepfold_ops::all() {
        if !families.contains(&op.family) {
            families.push(op.family);
        }
    }
    for (at, family) in families.into_iter().enumerate() {
        writeln!(out, "{}{}:", if at == 0 { "" } else { "\n" }, family.title())?;
        stepfold_ops::all()
            .filter(|op| op.family == family)
            .try_for_each(|op| writeln!(out, "  {:<20} {}", op.name, op.doc))?;
    }
    Ok(())
}

/// A switch that changes nothing must not seem to have been heeded.
fn check_switches(op: &OpDef, matches: &ArgMatches) -> Result<(), String> {
    let is_given = |id| matches.value_source(id) == Some(ValueSource::CommandLine);
    match flags::SWITCH_FLAGS.iter().find(|(switch, id)| is_given(id) && !op.switches.contains(switch)) {
        Some((_, id)) => Err(format!("--{} has no effect on {}. Leave it out.", flags::dashed(id), op.name)),
        None => Ok(()),
    }
}

fn read_attrs(op: &OpDef, matches: &ArgMatches, mut attrs: Attrs) -> Result<Attrs, String> {
    for attr in op.attrs {
        match matches.get_one::<String>(&flags::attr_id(attr)) {
            Some(text) => attrs.set(attr.name, attr.parse(text).map_err(|error| error.message)?),
            None if attr.default_value().is_some() || attrs.get(attr.name).is_some() => {}
            None => return Err(format!("{} needs --{}. {}", op.name, flags::dashed(attr.name), attr.help)),
        }
    }
    Ok(attrs)
}

fn tell_steps(computation: &mut dyn Computation, out: &mut dyn Write) -> Outcome {
    let last = computation.steps();
    let width = last.to_string().len();
    Ok((0..=last).try_for_each(|at| writeln!(out, "{at:>width$}  {}", computation.step(at).sentence))?)
}
