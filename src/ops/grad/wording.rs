//! Why an input cell gets the gradient that it does. The numbers come from the op's rule, and only the words from here.

use crate::fold::ReduceKind;
use crate::{Cell, Class, Computation, Event, Family, Panel, Step};
use stepfold_base::diagnostic::{counted, listed};
use stepfold_tensor::{Layout, Scalar, Tensor};

/// What flows back to one input cell.
pub struct Flow<'a> {
    pub forward: &'a dyn Computation,
    pub result: &'a Tensor,
    pub source: Cell,
    /// The result cells that it went into.
    pub users: Vec<usize>,
    pub gradient: Scalar,
}

impl Flow<'_> {
    pub fn tell(&self, step: &mut Step) {
        let args = self.forward.args();
        let (op, name, users) = (args.op, args.cell_name(self.source), self.name_cells(&self.users));
        let (input, count) = (self.input(), self.users.len());
        let subject = format!("{name} is {}", args.inputs[input].show(self.source.index));
        let kind = self.forward.as_fold().map(|fold| fold.reducer().kind);
        let each = if count == 1 { "its 1" } else { "a 1 from each" };
        step.say(&match (op.family, kind) {
            _ if count == 0 && self.gradient.as_bool() => format!("{subject}."),
            _ if count == 0 => format!("{subject}. No result cell uses it, so nothing comes back."),
            _ if op.short_name() == "L2Loss" => format!("{subject}. The slope of half its square is its own value."),
            _ if op.short_name() == "MaxPool3D" && self.gradient.as_bool() => {
                format!(
                    "{subject}, the maximum of {}. Here every cell that ties gets the whole 1.",
                    self.name_cells(&self.matched())
                )
            }
            (Family::Window, _) if op.short_name().starts_with("MaxPool") => return self.tell_pool(step, &subject),
            (_, Some(ReduceKind::Max | ReduceKind::Min)) => return self.tell_contest(step, &subject),
            (_, Some(ReduceKind::Mean)) => {
                format!("{name} was averaged into {users}, so it gets an equal share of {each}.")
            }
            (_, Some(ReduceKind::Prod)) => {
                format!("{name} is a factor of {users}, so it gets the product of the others.")
            }
            (_, Some(ReduceKind::Norm)) => format!("{subject}. It gets its own value over the norm, {users}."),
            (Family::Matrix | Family::Window, _) if args.inputs.len() > 1 => {
                format!("{name} was multiplied into {users}, so it gets the sum of what it was multiplied by.")
            }
            (Family::Scan, _) if op.short_name() == "Cumprod" => {
                format!("{name} is a factor of {users}. From each, it gets the product of the others.")
            }
            (Family::Reduction | Family::Segment, Some(_)) | (Family::Scan, _) => {
                format!("{name} was added into {users}, so it gets {each}.")
            }
            (Family::Softmax, _) => format!("{subject}. {}", softmax_reason(op.short_name(), input)),
            _ if op.class == Class::Pointwise => return self.tell_slope(step, &subject),
            (Family::Layout | Family::Reduction, None) => format!("{name} was copied to {users}, so it gets {each}."),
            _ => format!("{subject}. It went into {users}, and gets {each} times its slope there."),
        });
    }

    /// What holds for any op and any cotangent.
    pub(crate) fn tell_chain_rule(&self, step: &mut Step, cotangent: &Tensor) {
        let args = self.forward.args();
        let subject =
            format!("{} is {}", args.cell_name(self.source), args.inputs[self.input()].show(self.source.index));
        let users = self.name_cells(&self.users);
        step.say(&match self.users[..] {
            [] => format!("{subject}. No result cell uses it."),
            [user] => format!(
                "{subject}. It was read for {users}, whose incoming gradient of {} is multiplied by the slope there.",
                cotangent.show(user)
            ),
            _ => format!("{subject}. It was read for {users}. Each sends its incoming gradient times the slope there, and those add up."),
        });
    }

    fn input(&self) -> usize {
        if let Panel::Input(input) = self.source.panel { input } else { 0 }
    }

    fn value(&self) -> Scalar {
        self.forward.args().inputs[self.input()].get(self.source.index)
    }

    fn name_cells(&self, cells: &[usize]) -> String {
        const MOST_NAMED: usize = 3;
        if cells.len() > MOST_NAMED {
            return counted(cells.len(), "result cell");
        }
        if self.result.rank() == 0 {
            return format!("the {}", self.forward.args().panel(Panel::Output(0)).0);
        }
        listed(cells.iter().map(|&cell| self.forward.args().cell_name(Cell::output(0, cell))), "and")
    }

    /// The users whose value is the source's.
    fn matched(&self) -> Vec<usize> {
        self.users.iter().copied().filter(|&user| self.result.get(user) == self.value()).collect()
    }

    fn tell_contest(&self, step: &mut Step, subject: &str) {
        let (share, users) = (self.gradient.as_f64(), self.name_cells(&self.users));
        if share.is_nan() {
            step.note(
                Event::Nan,
                &format!("{subject}, but {users} is NaN, which equals no element, so the share is 0 / 0."),
            );
        } else if share == 0.0 {
            step.say(&format!("{subject}, and did not win {users}. A small change to it changes nothing."));
        } else if share == 1.0 {
            step.say(&format!("{subject}, and alone won {users}, so it gets the whole 1."));
        } else {
            let winners = libm::round(1.0 / share);
            step.note(
                Event::Tie,
                &format!("{subject}, one of {winners} that tie for {users}. They share its 1 equally."),
            );
        }
    }

    fn tell_pool(&self, step: &mut Step, subject: &str) {
        let (wins, matched) = (self.gradient.as_f64() as usize, self.matched());
        step.say(&match wins {
            0 if matched.is_empty() => format!("{subject}, and won no window, so nothing comes back."),
            0 => format!("{subject}, the same as {}.", self.name_cells(&matched)),
            1 => format!("{subject}, and won a window, which sends it the whole 1."),
            _ => format!("{subject}, and won {wins} windows. Each sends it the whole 1."),
        });
        if wins < matched.len() {
            step.note(Event::Tie, "Where it ties with an earlier cell, that one takes all: a pool does not share.");
        }
    }

    fn tell_slope(&self, step: &mut Step, subject: &str) {
        let args = self.forward.args();
        step.say(&match self.users.len() {
            1 => format!("{subject}. The 1 from {} is multiplied by the slope there.", self.name_cells(&self.users)),
            count => format!("{subject}. Broadcasting used it {count} times, so the slopes at all of them add up."),
        });
        let is_tie = |&user: &usize| {
            let rival = &args.inputs[1 - self.input()];
            let layout = Layout::broadcast(rival.shape(), self.result.shape());
            rival.get(layout.source(user)) == self.value()
        };
        if matches!(args.op.short_name(), "Maximum" | "Minimum") && self.users.iter().any(is_tie) {
            step.note(Event::Tie, "Where x and y tie, x takes all.");
        } else if matches!(args.op.short_name(), "Relu" | "Relu6" | "Abs") && !self.value().as_bool() {
            step.note(Event::SpecialCase, "The function has a corner at 0, where its slope is taken to be 0.");
        } else if self.result.dtype().is_complex()
            && self.value().as_complex().im != 0.0
            && args.op.short_name() != "Conj"
        {
            step.say("A complex slope is conjugated.");
        }
    }
}

fn softmax_reason(op: &str, input: usize) -> &'static str {
    match (op, input) {
        ("Softmax", _) => "Its row adds up to 1 whatever the scores are, so equal 1s cancel, up to rounding.",
        ("LogSoftmax", _) => "It gets its own 1, less its probability for each cell of its row.",
        (_, 0) => "The loss grows with a score by the class's probability minus its true one.",
        _ => "The loss grows with a label by minus the class's log-probability.",
    }
}
