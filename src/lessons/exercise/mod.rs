//! Judges code that a learner wrote, by running it beside the teacher's solution. That is a test, and no proof.

mod code;
mod conditions;
mod domain;
mod margins;
mod marking;
mod search;

use stepfold_base::diagnostic::{Diagnostic, did_you_mean};
use stepfold_base::limits::MAX_LESSON_CELLS;
use stepfold_base::random::Random;
use stepfold_check::compare::Distribution;
use stepfold_protocol::lessons::{Brief, Marking, Task};
use stepfold_protocol::reduce;
use stepfold_python::Library;
use stepfold_tensor::DType;

use crate::compose::shown;
use crate::{Fault, Value, libraries};
use code::Code;
use conditions::Conditions;
use domain::Domain;

/// A task, read and ready to judge by.
struct Rubric {
    /// The one that an answer is taken to be in, where its spelling leaves that open.
    library: Library,
    solution: Code,
    domain: Domain,
    /// Code that must be true of the inputs.
    assumptions: Vec<Code>,
    conditions: Conditions,
    /// The dtype that the result must have.
    dtype: Option<DType>,
    /// The input whose gradient is compared too.
    gradient: Option<String>,
}

impl Rubric {
    /// A fault with no field is the solution's.
    fn read(task: &Task) -> Result<Rubric, Fault> {
        let has_gradient = task.fields.iter().any(|field| field.0 == "gradient");
        let named = task.fields.iter().find(|field| field.0 == "library").and_then(|field| libraries::named(&field.1));
        let library = match named.or(task.library) {
            _ if has_gradient => Library::PyTorch,
            Some(reduce::Library::PyTorch) => Library::PyTorch,
            Some(reduce::Library::NumPy) => Library::NumPy,
            _ => stepfold_python::library_of(&task.solution, Library::NumPy),
        };
        let fields = || task.fields.iter().enumerate().map(|(at, (name, text))| (at, name.as_str(), text.trim()));
        let fault = |field, message| Fault { message, field, line: None };

        let mut domain = Domain::default();
        for (at, name, text) in fields() {
            if let Some(input) = name.strip_prefix("given ") {
                let added = domain.add_input(input.trim(), text, library.default_float());
                added.map_err(|message| fault(Some(at), message))?;
            }
        }
        if domain.inputs.is_empty() {
            return Err(fault(None, "Add a line for each input, as in given x: (rows, columns).".to_owned()));
        }
        let solution = Code::read(&task.solution, library, &domain.inputs).map_err(|why| fault(None, why.message))?;
        let (assumptions, conditions) = Default::default();
        let mut rubric = Rubric { library, solution, domain, assumptions, conditions, dtype: None, gradient: None };
        for (at, name, text) in fields().filter(|field| !field.1.starts_with("given ")) {
            rubric.add(name, text).map_err(|message| fault(Some(at), message))?;
        }
        Ok(rubric)
    }

    fn add(&mut self, name: &str, text: &str) -> Result<(), String> {
        match name {
            "library" if text.eq_ignore_ascii_case(self.library.name()) => {}
            "library" => return Err("Write NumPy or PyTorch as the library. A gradient needs PyTorch.".to_owned()),
            "forbid" => self.conditions.forbid(text)?,
            "most ops" => self.conditions.most_ops = Some(text.parse().map_err(|_| "Give a whole number of ops.")?),
            "assume" => self.assumptions.push(self.code(text).map_err(|why| why.message)?),
            "dtype" => self.dtype = Some(text.parse::<DType>().map_err(|why| why.to_string())?),
            "gradient" if self.domain.inputs.iter().any(|input| input.name == text) => {
                self.gradient = Some(text.into())
            }
            "gradient" => return Err("Name one of the inputs, whose gradient is to be compared.".to_owned()),
            _ if let Some(axis) = name.strip_prefix("size ") => self.domain.limit_axis(axis.trim(), text)?,
            _ => {
                let hint =
                    did_you_mean(name, ["solution", "forbid", "most ops", "assume", "dtype", "gradient", "library"]);
                return Err(format!("A write block has no field {name:.40}. An input is given {name:.40}.{hint}"));
            }
        }
        Ok(())
    }

    fn code(&self, text: &str) -> Result<Code, Diagnostic> {
        Code::read(text, self.library, &self.domain.inputs)
    }

    /// Also makes sure that the solution meets its own task: on every input, or only on the first.
    fn brief(&self, task: &Task, is_thorough: bool) -> Result<Brief, Diagnostic> {
        /// With fewer, a wrong answer would pass too easily.
        const FEWEST_CASES: usize = 8;
        let mut count = 0;
        for case in self.cases().take(if is_thorough { usize::MAX } else { 1 }) {
            let case = case?;
            count += 1;
            if let Some(breach) = self.conditions.breach(&case.solved) {
                return Err(Diagnostic::new(format!("The solution must meet its own task. {}", breach.remark)));
            }
            match &case.wanted[0] {
                result if self.dtype.is_some_and(|dtype| dtype != result.dtype()) => {
                    return Err(Diagnostic::new(format!("The solution gives another dtype: {}.", result.dtype())));
                }
                result if result.len() > 4 * MAX_LESSON_CELLS => {
                    return Err(Diagnostic::new("The solution's result is too large to show. Add size lines."));
                }
                _ => {}
            }
        }
        if count < if is_thorough { FEWEST_CASES } else { 1 } {
            return Err(Diagnostic::new(format!(
                "Too few inputs are left to test with. An input needs at most {MAX_LESSON_CELLS} cells, every assume \
                 line true, and no NaN or overflow from the solution."
            )));
        }
        let inputs = self.domain.inputs.iter().map(|input| (input.name.clone(), self.domain.describe(input)));
        let mut conditions = self.conditions.describe();
        conditions.extend(self.dtype.map(|dtype| format!("the result is {dtype}")));
        conditions.extend(self.gradient.iter().map(|name| format!("the gradient by {name} counts too")));
        conditions.extend(self.domain.least_sizes());
        conditions
            .extend(task.fields.iter().filter(|it| it.0 == "assume").map(|it| format!("you may assume {}", it.1)));
        let language = match self.library {
            _ if self.gradient.is_some() => "PyTorch",
            Library::NumPy => "NumPy or PyTorch",
            Library::PyTorch => "PyTorch or NumPy",
        };
        Ok(Brief { language: language.to_owned(), inputs: inputs.collect(), conditions, example: self.example() })
    }

    /// Small inputs with their result. It is empty if they would not fit in a glance.
    fn example(&self) -> Vec<(String, stepfold_protocol::lessons::Shown)> {
        const MOST_CELLS: usize = 24;
        let mut random = Random::new(2);
        let shapes = self.domain.shapes();
        let cases =
            shapes.iter().take(3).filter_map(|sizes| self.drawn(sizes, Distribution::Small, &mut random).ok()?);
        let mut cases = cases.filter(|case| case.inputs.iter().chain(&case.wanted).all(|x| x.len() <= MOST_CELLS));
        let Some(case) = cases.next() else { return Vec::new() };
        let names = self.domain.inputs.iter().map(|input| input.name.as_str()).chain(["result", "gradient"]);
        let values = case.inputs.into_iter().chain(case.wanted).map(|x| shown(&Value::Tensor(marking::rounded(&x))));
        names.map(str::to_owned).zip(values).collect()
    }
}

/// What the learner is told of a task for code.
pub fn brief(task: &Task, is_thorough: bool) -> Result<Brief, Fault> {
    Rubric::read(task)?.brief(task, is_thorough).map_err(|why| Fault { message: why.message, field: None, line: None })
}

/// Whether code meets a task. It is quicker than [`mark`], since it explains nothing.
pub fn passes(task: &Task, text: &str) -> Result<bool, Diagnostic> {
    let rubric = Rubric::read(task).map_err(|fault| Diagnostic::new(fault.message))?;
    let findings = rubric.search(&rubric.code(text)?)?;
    Ok(findings.failure.is_none() && findings.breach.is_none())
}

/// Judges code. It fails only if the task is faulty.
pub fn mark(task: &Task, text: &str) -> Result<Marking, Diagnostic> {
    Rubric::read(task).map_err(|fault| Diagnostic::new(fault.message))?.mark(text, &task.traps)
}
