//! `stepfold eval`: one op on tensors, through the calls of the Reduce workspace.

mod flags;
mod operands;

use std::collections::BTreeMap;
use std::io::Write;

use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{ArgMatches, Args, FromArgMatches};
use stepfold_base::diagnostic::did_you_mean;
use stepfold_protocol::reduce::{Form, GetSentences, KeepResult, Library, ListOps, OpInfo, OpenReduction, attr_field};
use stepfold_session::{Engine, Handler};

use crate::input::Document;
use crate::report::{Failure, Outcome};

const SESSION: &str = "eval";

#[derive(Args)]
#[command(after_help = "Examples:
  stepfold eval Max x.npy --axis 1 -o out.npy
  stepfold eval Sum '[16777216, 1, 1]' --axis 0 --dtype float32 --order reversed --steps
  stepfold eval torch.std x.npy --dim 1
  stepfold eval MaxPool --help")]
pub struct Eval {
    /// The op's name, such as Max, np.max or torch.max, then its inputs and flags, which `stepfold eval OP --help` lists
    #[arg(value_name = "OP", trailing_var_arg = true, required_unless_present = "list")]
    words: Vec<String>,
    /// List the ops
    #[arg(long)]
    list: bool,
}

/// The text of each field that an op's shorter notation stands for.
type Spelled = BTreeMap<String, String>;

impl Eval {
    pub fn run(self, out: &mut dyn Write) -> Outcome {
        let engine = &mut Engine::new();
        let catalog = ListOps {}.answer(engine)?;
        let ops = [catalog.ops, catalog.python_ops].concat();
        let Some((name, words)) = self.words.split_first().filter(|_| !self.list) else { return list_ops(&ops, out) };
        let op = find_op(&ops, name)?;
        let mut command = flags::command(op);
        let matches = command.try_get_matches_from_mut(words)?;
        let mut misuse = |message: String| command.error(ErrorKind::InvalidValue, message);
        let common = flags::Common::from_arg_matches(&matches)?;
        check_switches(op, &matches).map_err(&mut misuse)?;
        let spelled = read_notation(engine, op, &matches)?;
        let arguments = operands::arguments(op, &matches, &spelled).map_err(&mut misuse)?;
        let form = Form {
            op: op.name.clone(),
            attrs: read_attrs(op, &matches, &spelled).map_err(&mut misuse)?,
            inputs: operands::load(engine, op, &arguments, common.dtype, &common.table.choices())?,
            conventions: common.switches.conventions(),
            ..Form::default()
        };
        let verdict = OpenReduction { session: SESSION.to_owned(), form }.answer(engine)?;
        if let Some(problem) = verdict.errors.first() {
            let is_of_a_flag = op.attrs.iter().any(|attr| problem.field == Some(attr_field(&attr.name)));
            return Err(if is_of_a_flag {
                misuse(problem.message.clone()).into()
            } else {
                Failure::new(&problem.message)
            });
        }
        if let Some(last) = verdict.steps.filter(|_| common.steps) {
            match tell_steps(engine, last, out) {
                // The files of -o are still wanted.
                Ok(()) | Err(Failure::ClosedPipe) => {}
                Err(failure) => return Err(failure),
            }
        }
        let kept = KeepResult { session: SESSION.to_owned(), to: "result".to_owned() }.answer(engine)?;
        common.destination.deliver(engine, &kept.results, out)
    }
}

fn find_op<'a>(ops: &'a [OpInfo], name: &str) -> Result<&'a OpInfo, clap::Error> {
    ops.iter().find(|op| op.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
        let hint = did_you_mean(name, ops.iter().map(|op| op.name.as_str()));
        let message = format!("There is no op named {name:?}.{hint} `stepfold eval --list` lists them all.\n");
        clap::Error::raw(ErrorKind::InvalidValue, message)
    })
}

fn list_ops(ops: &[OpInfo], out: &mut dyn Write) -> Outcome {
    let heading = |op: &OpInfo| format!("{} in {}", op.family, Library::of_op(&op.name).name());
    for (at, family) in ops.chunk_by(|one, other| heading(one) == heading(other)).enumerate() {
        writeln!(out, "{}{}:", if at == 0 { "" } else { "\n" }, heading(&family[0]))?;
        family.iter().try_for_each(|op| writeln!(out, "  {:<20} {}", op.name, op.doc))?;
    }
    Ok(())
}

/// A switch that changes nothing must not seem to have been heeded.
fn check_switches(op: &OpInfo, matches: &ArgMatches) -> Result<(), String> {
    let is_given = |id| matches.value_source(id) == Some(ValueSource::CommandLine);
    match flags::SWITCH_FLAGS.iter().find(|(switch, id)| is_given(id) && !op.switches.contains(switch)) {
        Some((_, id)) => Err(format!("--{} has no effect on {}. Leave it out.", flags::dashed(id), op.name)),
        None => Ok(()),
    }
}

/// The notation is tried on the op's example, since which inputs are still to be given depends on what it spells.
fn read_notation(engine: &mut Engine, op: &OpInfo, matches: &ArgMatches) -> Outcome<Spelled> {
    let Some((label, _)) = &op.notation else { return Ok(Spelled::new()) };
    let Some(text) = matches.get_one::<String>(flags::NOTATION) else { return Ok(Spelled::new()) };
    let form = Form { notation: Some(text.clone()), ..op.example.clone() };
    let mut verdict = OpenReduction { session: SESSION.to_owned(), form }.answer(engine)?;
    verdict.errors.retain(|problem| problem.field.as_deref() == Some("notation"));
    if verdict.errors.is_empty() {
        Ok(verdict.spelled)
    } else {
        Err(Document::new(engine, label, text.as_str().into()).blame(&verdict.errors))
    }
}

fn read_attrs(op: &OpInfo, matches: &ArgMatches, spelled: &Spelled) -> Result<BTreeMap<String, String>, String> {
    let mut attrs = BTreeMap::new();
    for attr in &op.attrs {
        match matches.get_one::<String>(&flags::attr_id(attr)).or(spelled.get(&attr_field(&attr.name))) {
            Some(text) => _ = attrs.insert(attr.name.clone(), text.clone()),
            None if attr.is_required => {
                return Err(format!("{} needs --{}. {}", op.name, flags::dashed(&attr.name), attr.help));
            }
            None => {}
        }
    }
    Ok(attrs)
}

fn tell_steps(engine: &mut Engine, last: u64, out: &mut dyn Write) -> Outcome {
    let width = last.to_string().len();
    let mut at = 0;
    while at <= last {
        let page = GetSentences { session: SESSION.to_owned(), from: at }.answer(engine)?;
        for sentence in page.sentences {
            writeln!(out, "{at:>width$}  {sentence}")?;
            at += 1;
        }
    }
    Ok(())
}
