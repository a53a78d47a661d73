//! The command line of one op, made from its definition.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Arg, ArgAction, Args, Command};
use stepfold_base::conventions::{Conventions, NanInArgMax, NanInMax, Order, Switch, Tie};
use stepfold_base::dtype::DType;
use stepfold_protocol::reduce::{AttrInfo, Control, Data, InputInfo, OpInfo};

use crate::input::TENSOR_HELP;
use crate::output::Destination;
use crate::table::TableFlags;

pub const TENSORS: &str = "tensors";
pub const NOTATION: &str = "notation";

#[derive(Args)]
pub struct Common {
    /// The dtype of the op's main inputs [default: the input's own, or the first that suits its values]
    #[arg(long)]
    pub dtype: Option<DType>,
    /// Say what each step does, before the result
    #[arg(long)]
    pub steps: bool,
    #[command(flatten)]
    pub switches: Switches,
    #[command(flatten)]
    pub destination: Destination,
    #[command(flatten)]
    pub table: TableFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Conventions")]
pub struct Switches {
    /// The order in which terms are combined
    #[arg(long, value_parser = order_parser())]
    order: Option<Order>,
    /// The dtype that partial results are kept in
    #[arg(long, value_name = "DTYPE")]
    accumulator: Option<DType>,
    /// Let a maximum or a minimum pass over NaN
    #[arg(long)]
    ignore_nan: bool,
    /// Give the index of a NaN, as NumPy does
    #[arg(long)]
    nan_wins: bool,
    /// Give the index of the last of equal elements
    #[arg(long)]
    last_tie: bool,
    /// Count subnormal numbers as zero
    #[arg(long)]
    flush_to_zero: bool,
}

/// An order goes by the name that requests give it.
fn order_parser() -> impl TypedValueParser<Value = Order> {
    let name = |order| serde_json::to_value(order).ok()?.as_str().map(str::to_owned);
    PossibleValuesParser::new(Order::CHOICES.into_iter().filter_map(name))
        .try_map(|name| serde_json::from_value(name.into()))
}

pub const SWITCH_FLAGS: [(Switch, &str); 6] = [
    (Switch::Order, "order"),
    (Switch::Accumulator, "accumulator"),
    (Switch::NanInMax, "ignore_nan"),
    (Switch::NanInArgmax, "nan_wins"),
    (Switch::Tie, "last_tie"),
    (Switch::FlushToZero, "flush_to_zero"),
];

impl Switches {
    pub fn conventions(&self) -> Conventions {
        Conventions {
            order: self.order.unwrap_or_default(),
            accumulator: self.accumulator,
            nan_in_max: if self.ignore_nan { NanInMax::Ignored } else { NanInMax::Spreads },
            nan_in_argmax: if self.nan_wins { NanInArgMax::Wins } else { NanInArgMax::Loses },
            tie: if self.last_tie { Tie::Last } else { Tie::First },
            flush_to_zero: self.flush_to_zero,
        }
    }
}

pub fn input_id(input: &InputInfo) -> String {
    format!("input {}", input.name)
}

pub fn attr_id(attr: &AttrInfo) -> String {
    format!("attr {}", attr.name)
}

pub fn dashed(name: &str) -> String {
    name.replace('_', "-")
}

pub fn command(op: &OpInfo) -> Command {
    let names: Vec<String> =
        op.inputs.iter().map(|input| input.symbol.clone() + if input.is_list { "…" } else { "" }).collect();
    let tensors =
        Arg::new(TENSORS).value_name("TENSOR").num_args(0..).action(ArgAction::Append).allow_negative_numbers(true);
    let tensors = tensors.help(format!("The inputs that no flag gives, in order: {}", names.join(", ")));
    let mut command =
        Common::augment_args(Command::new(format!("stepfold eval {}", op.name)).no_binary_name(true).arg(tensors));
    for (_, id) in SWITCH_FLAGS.iter().filter(|(switch, _)| !op.switches.contains(switch)) {
        command = command.mut_arg(id, |arg| arg.hide(true));
    }
    for input in op.inputs.iter().filter(|input| !input.is_list) {
        let arg = named(input_id(input), &[&input.symbol, &input.name], &command).help(&input.help);
        command = command.arg(arg.value_name("TENSOR").allow_hyphen_values(true).help_heading("Inputs"));
    }
    if let Some((label, help)) = &op.notation {
        let arg = Arg::new(NOTATION).long(label.to_lowercase().replace(' ', "-")).help(help);
        command = command.arg(arg.value_name("TEXT").allow_hyphen_values(true).help_heading("Inputs"));
    }
    for attr in &op.attrs {
        let arg = attr_flag(attr, &command);
        command = command.arg(arg.help_heading("Attributes"));
    }
    command.about(&op.doc).after_help(format!("{TENSOR_HELP}\n\nExample:\n  {}", example(op)))
}

/// A flag that answers to each of `names` that is still free, with dashes or with underscores.
fn named(id: String, names: &[&str], command: &Command) -> Arg {
    let is_taken = |name: &str| {
        let mut flags = command.get_arguments();
        flags.any(|arg| arg.get_long() == Some(name) || arg.get_all_aliases().is_some_and(|all| all.contains(&name)))
    };
    let mut free: Vec<String> = Vec::new();
    for name in names.iter().flat_map(|name| [dashed(name), name.to_string()]) {
        if !is_taken(&name) && !free.contains(&name) {
            free.push(name);
        }
    }
    let mut free = free.into_iter();
    let long = free.next().unwrap_or_else(|| id.replace(' ', "-"));
    Arg::new(id).long(long).aliases(free)
}

fn attr_flag(attr: &AttrInfo, command: &Command) -> Arg {
    let arg = named(attr_id(attr), &[&attr.name], command);
    let default = if attr.is_required { " [required]".to_owned() } else { format!(" [default: {}]", attr.default) };
    let arg = arg.help(format!("{}{default}", attr.help));
    match &attr.control {
        Control::Checkbox => arg.value_name("BOOL").num_args(0..=1).require_equals(true).default_missing_value("true"),
        Control::Text => arg.value_name("VALUE").allow_hyphen_values(true),
        Control::List => arg.value_name("N,N,…").allow_hyphen_values(true),
        Control::Choice(choices) if choices.iter().all(|name| name.parse::<DType>().is_ok()) => arg.value_name("DTYPE"),
        Control::Choice(choices) => arg.value_name(choices.join("|")),
    }
}

/// The op's example, as a shell would take it.
fn example(op: &OpInfo) -> String {
    let quoted = |text: &str| {
        let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
        if line.chars().all(|c| c.is_alphanumeric() || "-._".contains(c)) { line } else { format!("'{line}'") }
    };
    let mut words = format!("stepfold eval {}", op.name);
    for (at, input) in op.example.inputs.iter().enumerate() {
        let Data::Text(text) = &input.data else { continue };
        words += &match op.input_at(at, op.example.inputs.len()) {
            Some((input, None)) if !input.is_drawn || text.starts_with('-') => {
                format!(" --{} {}", dashed(&input.symbol), quoted(text))
            }
            _ => format!(" {}", quoted(text)),
        };
    }
    words.extend(op.example.attrs.iter().map(|(name, text)| format!(" --{}={}", dashed(name), quoted(text))));
    words.extend(op.example.dtype.map(|dtype| format!(" --dtype {dtype}")));
    words
}
