//! `torch.optim`. A step is one op for each parameter. Its settings are read from `param_groups` each time.

use std::f64::consts::PI;

use rustc_hash::FxHashMap;
use stepfold_ops::primitive::functions as f;
use stepfold_trace::ValueId;

use super::autograd::{clear_grad, grad, is_leaf};
use super::{class, one_or_many, stage, untracked};
use crate::Library::PyTorch;
use crate::arguments::Arguments;
use crate::array::Array;
use crate::builtin::{Module, method};
use crate::class::NativeClass;
use crate::error::{Result, raise, refuse};
use crate::interpreter::Interpreter;
use crate::value::Value;

macro_rules! optimiser {
    ($name:literal, $settings:literal, $sentence:expr, $rule:expr) => {
        &class(
            $name,
            Some(&OPTIMIZER),
            &[
                method(concat!("__init__(self, params, ", $settings, ")"), "", initialise),
                method("step(self, closure=None)", "", |py, args| {
                    step(py, args, concat!($name, ".step"), $sentence, $rule)
                }),
            ],
        )
    };
}

macro_rules! scheduler {
    ($name:literal, $settings:literal, $rate:expr) => {
        &class(
            $name,
            Some(&SCHEDULER),
            &[
                method(concat!("__init__(self, optimizer, ", $settings, ")"), "", |py, args| {
                    start_schedule(py, args, $rate)
                }),
                method("step(self)", "", |py, args| advance_schedule(py, args, $rate)),
            ],
        )
    };
}

const ADAM: &str =
    "Moves {0} against a running mean of its gradient, in steps that are scaled by that gradient's usual size.";

pub static OPTIM: Module = Module {
    name: "torch.optim",
    library: PyTorch,
    tables: &[],
    classes: &[
        optimiser!(
            "SGD",
            "lr=0.001, momentum=0, dampening=0, weight_decay=0, nesterov=False, *, maximize=False",
            "Moves {0} against its gradient, by the learning rate.",
            descend
        ),
        optimiser!(
            "Adam",
            "lr=0.001, betas=None, eps=1e-8, weight_decay=0, amsgrad=False, *, maximize=False",
            ADAM,
            |py, update| { update.add_decay(py).and_then(|()| adam(py, update)) }
        ),
        optimiser!(
            "AdamW",
            "lr=0.001, betas=None, eps=1e-8, weight_decay=0.01, amsgrad=False, *, maximize=False",
            ADAM,
            |py, update| {
                let kept = 1.0 - update.number(py, "lr")? * update.number(py, "weight_decay")?;
                update.parameter = stage(
                    py,
                    "decayed",
                    "Shrinks the parameter a little, apart from any gradient.",
                    &[update.parameter],
                    |t| t[0] * kept,
                )?;
                adam(py, update)
            }
        ),
        optimiser!(
            "RMSprop",
            "lr=0.01, alpha=0.99, eps=1e-8, weight_decay=0, momentum=0, [centered=False], *, maximize=False",
            "Moves {0} against its gradient, divided by that gradient's recent size.",
            rms_prop
        ),
        optimiser!(
            "Adagrad",
            "lr=0.01, [lr_decay=0], weight_decay=0, [initial_accumulator_value=0], eps=1e-10, *, maximize=False",
            "Moves {0} against its gradient, divided by the size of all its gradients so far.",
            adagrad
        ),
    ],
    modules: &[&SCHEDULERS],
};

static OPTIMIZER: NativeClass = class(
    "Optimizer",
    None,
    &[method("zero_grad(self, set_to_none=True)", "", |py, args| {
        let sets_to_none = args.flag(py, 1)?;
        for group in groups(py, &args[0])? {
            parameters(py, &group)?.iter().try_for_each(|parameter| clear_grad(py, parameter, sets_to_none))?;
        }
        Ok(Value::None)
    })],
);

/// What an optimiser carries from one step of a parameter to the next.
#[derive(Clone, Default)]
struct Memory {
    steps: i32,
    velocity: Option<ValueId>,
    mean_square: Option<ValueId>,
    greatest_square: Option<ValueId>,
}

/// By each parameter's number.
type Memories = FxHashMap<u64, Memory>;

struct Update {
    group: Value,
    parameter: ValueId,
    gradient: ValueId,
    memory: Memory,
}

/// Gives the direction that the parameter moves against, by the learning rate.
type Rule = fn(&mut Interpreter, &mut Update) -> Result<ValueId>;

fn groups(py: &mut Interpreter, optimiser: &Value) -> Result<Vec<Value>> {
    py.attribute(optimiser, "param_groups").and_then(|groups| py.items(&groups))
}

fn parameters(py: &mut Interpreter, group: &Value) -> Result<Vec<Array>> {
    py.get_item(group, &"params".into()).and_then(|parameters| one_or_many(py, &parameters))
}

fn initialise(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    if args["params"].as_array().is_some() {
        raise!(TypeError, "{} takes a list of tensors, as in {0}([w]), or model.parameters().", args.name);
    }
    let items = py.items(&args["params"])?;
    let given = match items.first() {
        None => raise!(
            ValueError,
            "{} got no parameters. A module has those that are nn.Parameter, and its layers'.",
            args.name
        ),
        Some(Value::Dict(_)) => items,
        Some(_) => vec![Value::dict([("params".into(), Value::list(items))])],
    };
    let usual = |name, value: &Value| {
        if name == "betas" && value.is_none() { Value::tuple([0.9.into(), 0.999.into()]) } else { value.clone() }
    };
    let mut groups = Vec::new();
    for own in given {
        let group = Value::dict(args.iter().skip(1).map(|(name, value)| (name.into(), usual(name, value))));
        py.call_method(&group, "update", [own])?;
        let tensors = parameters(py, &group)?;
        if tensors.iter().any(|tensor| !is_leaf(py, tensor)) {
            raise!(ValueError, "Only a leaf can be optimised, and one of these tensors was computed from another.");
        }
        py.set_item(&group, &"params".into(), Value::list(tensors.into_iter().map(Value::Array)))?;
        groups.push(group);
    }
    if let Some((name, _)) =
        args.iter().find(|(_, value)| value.as_number().is_some_and(|number| number.as_f64() < 0.0))
    {
        raise!(ValueError, "The {name} of {} cannot be negative.", args.name);
    }
    if args.flag(py, "nesterov")? && (args.float(py, "momentum")? == 0.0 || args.float(py, "dampening")? != 0.0) {
        raise!(ValueError, "nesterov needs a momentum, and no dampening.");
    }
    args.instance()?.set("param_groups", Value::list(groups));
    args.instance()?.set_state(Memories::default());
    Ok(Value::None)
}

fn step(
    py: &mut Interpreter,
    args: &Arguments,
    name: &'static str,
    sentence: &'static str,
    rule: Rule,
) -> Result<Value> {
    let loss = args["closure"].given().map(|closure| py.call(closure, [])).transpose()?;
    let optimiser = args.instance()?;
    for group in groups(py, &args[0])? {
        for parameter in parameters(py, &group)? {
            let Some(gradient) = grad(&parameter) else { continue };
            let Some(memory) = optimiser.state::<Memories>().map(|memories| memories.get(&parameter.number()).cloned())
            else {
                refuse!("stepfold cannot step an optimiser whose __init__ has not run.")
            };
            let mut memory = memory.unwrap_or_default();
            memory.steps = memory.steps.saturating_add(1);
            let work = |py: &mut Interpreter| {
                py.note_operand("gradient", &gradient);
                let mut update = Update {
                    group: group.clone(),
                    parameter: py.read(&parameter)?,
                    gradient: py.read(&gradient)?,
                    memory,
                };
                let value = update.apply(py, rule)?;
                optimiser.state::<Memories>().map(|mut memories| memories.insert(parameter.number(), update.memory));
                py.write(&parameter, value).map(|()| parameter.clone().into())
            };
            py.op(name, sentence, &[&parameter.clone().into()], |py| untracked(py, work))?;
        }
    }
    Ok(loss.unwrap_or_default())
}

impl Update {
    fn number(&self, py: &mut Interpreter, name: &str) -> Result<f64> {
        py.get_item(&self.group, &name.into()).and_then(|value| py.float(&value))
    }

    /// The parameter's new value.
    fn apply(&mut self, py: &mut Interpreter, rule: Rule) -> Result<ValueId> {
        if self.number(py, "maximize")? != 0.0 {
            self.gradient = py.map(&f::NEG, &[self.gradient])?;
        }
        let (direction, rate) = (rule(py, self)?, self.number(py, "lr")?);
        let step =
            stage(py, "step", format!("Multiplies by the learning rate, {rate}."), &[direction], |t| t[0] * rate)?;
        stage(py, "updated", "Subtracts the step from the parameter.", &[self.parameter, step], |t| t[0] - t[1])
    }

    fn add_decay(&mut self, py: &mut Interpreter) -> Result<()> {
        let decay = self.number(py, "weight_decay")?;
        if decay != 0.0 {
            let sentence = format!("Adds {decay} × the parameter to the gradient, which pulls it towards 0.");
            self.gradient =
                stage(py, "with decay", sentence, &[self.gradient, self.parameter], |t| t[0] + t[1] * decay)?;
        }
        Ok(())
    }
}

/// `kept × old + added × new`, where there may be no old value yet.
fn blend(
    py: &mut Interpreter,
    name: &'static str,
    of: &str,
    (old, kept): (Option<ValueId>, f64),
    (new, added): (ValueId, f64),
) -> Result<ValueId> {
    let sentence = format!("Keeps {} of the old {name}, and adds {} × {of}.", kept as f32, added as f32);
    stage(py, name, sentence, &[&[new], old.as_slice()].concat(), |t| {
        t.get(1).map_or(t[0] * added, |&old| old * kept + t[0] * added)
    })
}

fn descend(py: &mut Interpreter, update: &mut Update) -> Result<ValueId> {
    update.add_decay(py)?;
    let (momentum, old) = (update.number(py, "momentum")?, update.memory.velocity);
    if momentum == 0.0 {
        return Ok(update.gradient);
    }
    let added = if old.is_some() { 1.0 - update.number(py, "dampening")? } else { 1.0 };
    let velocity = blend(py, "velocity", "the gradient", (old, momentum), (update.gradient, added))?;
    update.memory.velocity = Some(velocity);
    if update.number(py, "nesterov")? == 0.0 {
        return Ok(velocity);
    }
    stage(py, "look ahead", "Adds the momentum's next push to the gradient.", &[update.gradient, velocity], |t| {
        t[0] + t[1] * momentum
    })
}

/// Blends the squared gradient into the memory.
fn mean_square(py: &mut Interpreter, update: &mut Update, kept: f64, added: f64) -> Result<ValueId> {
    let square = py.map(&f::SQUARE, &[update.gradient])?;
    let value = blend(py, "square", "the squared gradient", (update.memory.mean_square, kept), (square, added))?;
    Ok(*update.memory.mean_square.insert(value))
}

fn over_root(py: &mut Interpreter, update: &Update, value: ValueId, square: ValueId) -> Result<ValueId> {
    let epsilon = update.number(py, "eps")?;
    let sentence = "Divides by the root of the square, so that each cell moves about equally far.";
    stage(py, "scaled", sentence, &[value, square], |t| t[0] / (t[1].then(&f::SQRT) + epsilon))
}

fn adam(py: &mut Interpreter, update: &mut Update) -> Result<ValueId> {
    let betas = py.get_item(&update.group, &"betas".into()).and_then(|betas| py.items(&betas))?;
    let [first, second] = &betas[..] else { raise!(ValueError, "betas must be two numbers.") };
    let (first, second) = (py.float(first)?, py.float(second)?);
    let mean = blend(py, "mean", "the gradient", (update.memory.velocity, first), (update.gradient, 1.0 - first))?;
    update.memory.velocity = Some(mean);
    let mut square = mean_square(py, update, second, 1.0 - second)?;
    if update.number(py, "amsgrad")? != 0.0 {
        square =
            update.memory.greatest_square.map_or(Ok(square), |greatest| py.map(&f::MAXIMUM, &[greatest, square]))?;
        update.memory.greatest_square = Some(square);
    }
    let [first, second] = [first, second].map(|beta| 1.0 - libm::pow(beta, update.memory.steps.into()));
    let mean = stage(py, "corrected mean", "Scales the mean up, since it started from 0.", &[mean], |t| t[0] / first)?;
    let square = stage(py, "corrected square", "Scales the square up likewise.", &[square], |t| t[0] / second)?;
    over_root(py, update, mean, square)
}

fn rms_prop(py: &mut Interpreter, update: &mut Update) -> Result<ValueId> {
    update.add_decay(py)?;
    let (alpha, momentum) = (update.number(py, "alpha")?, update.number(py, "momentum")?);
    let square = mean_square(py, update, alpha, 1.0 - alpha)?;
    let scaled = over_root(py, update, update.gradient, square)?;
    if momentum == 0.0 {
        return Ok(scaled);
    }
    let velocity = blend(py, "velocity", "the scaled gradient", (update.memory.velocity, momentum), (scaled, 1.0))?;
    Ok(*update.memory.velocity.insert(velocity))
}

fn adagrad(py: &mut Interpreter, update: &mut Update) -> Result<ValueId> {
    update.add_decay(py)?;
    let square = mean_square(py, update, 1.0, 1.0)?;
    over_root(py, update, update.gradient, square)
}

static SCHEDULERS: Module = Module {
    name: "torch.optim.lr_scheduler",
    library: PyTorch,
    tables: &[],
    classes: &[
        scheduler!("StepLR", "step_size, gamma=0.1", |py, scheduler, epoch, [_, last]| {
            let is_due = epoch > 0.0 && epoch % schedule_setting(py, scheduler, "step_size")? == 0.0;
            Ok(if is_due { last * schedule_setting(py, scheduler, "gamma")? } else { last })
        }),
        scheduler!("ExponentialLR", "gamma", |py, scheduler, epoch, [_, last]| {
            Ok(if epoch > 0.0 { last * schedule_setting(py, scheduler, "gamma")? } else { last })
        }),
        scheduler!("CosineAnnealingLR", "T_max, eta_min=0.0", |py, scheduler, epoch, [first, _]| {
            let (length, least) =
                (schedule_setting(py, scheduler, "T_max")?, schedule_setting(py, scheduler, "eta_min")?);
            Ok(least + (first - least) * (1.0 + libm::cos(PI * epoch / length)) / 2.0)
        }),
        scheduler!("LambdaLR", "lr_lambda", |py, scheduler, epoch, [first, _]| {
            let factor = py.call_method(scheduler, "lr_lambda", [Value::Int(epoch as i128)])?;
            Ok(first * py.float(&factor)?)
        }),
    ],
    modules: &[],
};

static SCHEDULER: NativeClass = class(
    "LRScheduler",
    None,
    &[method("get_last_lr(self)", "", |py, args| {
        let groups = py.attribute(&args[0], "optimizer").and_then(|optimiser| groups(py, &optimiser))?;
        groups.iter().map(|group| py.get_item(group, &"lr".into())).collect::<Result<Vec<_>>>().map(Value::list)
    })],
);

/// The learning rate at an epoch, from the first rate and the last.
type Schedule = fn(&mut Interpreter, &Value, f64, [f64; 2]) -> Result<f64>;

fn schedule_setting(py: &mut Interpreter, scheduler: &Value, name: &str) -> Result<f64> {
    py.attribute(scheduler, name).and_then(|value| py.float(&value))
}

fn start_schedule(py: &mut Interpreter, args: &Arguments, schedule: Schedule) -> Result<Value> {
    let scheduler = args.instance()?;
    args.iter().skip(1).for_each(|(name, value)| scheduler.set(name, value.clone()));
    scheduler.set("last_epoch", -1i64);
    for group in groups(py, &args["optimizer"])? {
        let rate = py.get_item(&group, &"lr".into())?;
        py.call_method(&group, "setdefault", ["initial_lr".into(), rate])?;
    }
    advance_schedule(py, args, schedule)
}

fn advance_schedule(py: &mut Interpreter, args: &Arguments, schedule: Schedule) -> Result<Value> {
    let epoch = schedule_setting(py, &args[0], "last_epoch")? + 1.0;
    args.instance()?.set("last_epoch", epoch as i64);
    for group in py.attribute(&args[0], "optimizer").and_then(|optimiser| groups(py, &optimiser))? {
        let mut rate = |name: &str| py.get_item(&group, &name.into()).and_then(|rate| py.float(&rate));
        let rates = [rate("initial_lr")?, rate("lr")?];
        let rate = schedule(py, &args[0], epoch, rates)?;
        py.set_item(&group, &"lr".into(), rate.into())?;
    }
    Ok(Value::None)
}
