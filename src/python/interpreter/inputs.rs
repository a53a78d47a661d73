//! Names that a script reads and never defines, and the library that they belong to.

use rustc_hash::FxHashMap;
use stepfold_base::diagnostic::did_you_mean;
use stepfold_script::ast::Stmt;
use stepfold_tensor::{DType, Scalar, Tensor};
use stepfold_trace::{Binding, Input};

use super::Interpreter;
use super::names::{Extent, Locals, Spelling};
use crate::builtin::Builtin;
use crate::error::{Result, raise, refuse};
use crate::value::Value;
use crate::{Library, Options, builtins};
use stepfold_script::Script;

pub struct Inputs<'a> {
    /// The number of the statement of the top level that is running.
    pub statement: usize,
    options: &'a Options,
    spelling: Spelling<'a>,
    /// For each name of the top level, the first statement that defines it, and whether that is a plain assignment.
    defined_in: FxHashMap<&'a str, (usize, bool)>,
    /// How many of the inputs without a name are taken.
    taken: usize,
    is_library_used: bool,
    is_bare: bool,
}

impl<'a> Inputs<'a> {
    pub fn new(script: &'a Script, options: &'a Options) -> Inputs<'a> {
        let mut defined_in = FxHashMap::default();
        for (number, statement) in script.body.iter().enumerate() {
            for name in Locals::of(std::slice::from_ref(statement)).assigned {
                defined_in.entry(name).or_insert((number, !matches!(statement, Stmt::AugAssign(_))));
            }
        }
        let spelling = Spelling::of(&script.body);
        Inputs {
            statement: 0,
            options,
            spelling,
            defined_in,
            taken: 0,
            is_library_used: false,
            is_bare: Extent::of(script).is_bare(),
        }
    }

    /// Whether the script names NumPy's modules, and whether it names PyTorch's.
    fn modules(&self) -> (bool, bool) {
        let is_assumed = |name: &&str| self.spelling.owners.contains(name) && !self.defined_in.contains_key(name);
        let names =
            |package, aliases: &[&str]| self.spelling.imported.contains(package) || aliases.iter().any(is_assumed);
        (names("numpy", &["np", "numpy"]), names("torch", &["torch", "nn", "F", "optim"]))
    }

    /// The library that the spelling settles.
    fn spelt_library(&self) -> Option<Library> {
        let has_keyword = |words: &[&str]| words.iter().any(|word| self.spelling.keywords.contains(word));
        let has_own_method = |ours: Library, theirs: Library| {
            let methods = |library: Library| {
                crate::module_of(library).members().filter(|it| it.is_on_object()).flat_map(Builtin::names)
            };
            let is_used = |name: &&str| self.spelling.attributes.contains(name) && !builtins::is_method_name(name);
            methods(ours).filter(is_used).any(|name| methods(theirs).all(|other| other != name))
        };
        let (is_numpy, is_torch) = match self.modules() {
            (false, false) => (
                has_keyword(&["ddof"]) || has_own_method(Library::NumPy, Library::PyTorch),
                has_keyword(&["dim", "dims", "keepdim"]) || has_own_method(Library::PyTorch, Library::NumPy),
            ),
            named => named,
        };
        (is_numpy != is_torch).then_some(if is_torch { Library::PyTorch } else { Library::NumPy })
    }

    pub fn library(&self) -> Library {
        let likely = if self.modules().1 { Library::PyTorch } else { Library::NumPy };
        self.spelt_library().or(self.options.library).unwrap_or(likely)
    }

    pub fn is_library_guessed(&self) -> bool {
        self.is_library_used && self.spelt_library().is_none()
    }
}

/// Small whole numbers that differ from one input to the next. A square fits most products and broadcasts.
fn sample(dtype: DType, number: usize) -> Result<Tensor> {
    const CELLS: [i8; 11] = [1, 2, 0, -1, 3, 1, 2, -2, 4, 0, -3];
    Ok(Tensor::from_fn(dtype, &[3, 3], |at| Scalar::Int(CELLS[(at * (number % 10 + 1) + number) % 11].into()))?)
}

impl Interpreter<'_> {
    /// The value of a name that no scope holds.
    pub(super) fn undefined(&mut self, name: &str) -> Result<Value> {
        if let Some(path) = self.unread_imports.get(name) {
            refuse!("stepfold does not have {path}. It reads NumPy, PyTorch, einops and math.");
        }
        let is_called = self.inputs.spelling.callees.contains(name);
        let is_owner = self.inputs.spelling.owners.contains(name);
        // A value that was given stands as a notebook's variable would: before `e` or `id`, and before a later assignment.
        if !is_called && self.inputs.options.named_inputs.iter().any(|input| input.0 == name) {
            return self.input(name);
        }
        // Inputs are often called `input`, `max` or `filter`.
        if (is_called || !builtins::LIKELY_VARIABLES.contains(&name))
            && let Some(value) = self.module_member(&builtins::BUILTINS, name)?
        {
            return self.with_library_twin(name, value);
        }
        if is_owner && let Some(module) = self.assumed_module(name)? {
            return Ok(module);
        }
        match self.inputs.defined_in.get(name) {
            Some(&(first, is_plain)) if first != self.inputs.statement || !is_plain || is_called => {
                raise!(NameError, "{name} has no value yet. Define it above this line.")
            }
            _ => {}
        }
        if let Some(value) = self.bare_name(name, is_called)? {
            self.inputs.is_library_used = true;
            return Ok(value);
        }
        match name {
            "true" | "false" if self.inputs.is_bare => return Ok(Value::Bool(name == "true")),
            "NaN" if self.inputs.is_bare => return Ok(Value::Float(f64::NAN)),
            "Infinity" if self.inputs.is_bare => return Ok(Value::Float(f64::INFINITY)),
            "true" | "false" | "null" => {
                raise!(NameError, "{name} is not defined. Python writes True, False and None.")
            }
            _ => {}
        }
        if is_called && builtins::MISSING.contains(&name) {
            refuse!("stepfold does not have Python's {name}.");
        }
        if is_called {
            refuse!("There is no function named {name:.40}.{}", self.hint(name, true));
        }
        self.input(name)
    }

    /// In a bare expression, `sum` and its like are the library's.
    fn with_library_twin(&mut self, name: &str, builtin: Value) -> Result<Value> {
        if matches!(name, "sum" | "max" | "min" | "any" | "all" | "round")
            && self.inputs.is_bare
            && let Some(twin) = self.bare_name(name, true)?
        {
            self.inputs.is_library_used = true;
            return Ok(twin);
        }
        Ok(builtin)
    }

    fn hint(&self, name: &str, is_function: bool) -> String {
        let scopes = self.scope.outwards();
        let own: Vec<_> =
            scopes.flat_map(|scope| scope.variables.borrow().keys().cloned().collect::<Vec<_>>()).collect();
        let mut known: Vec<&str> = own.iter().map(|name| &**name).collect();
        if is_function {
            builtins::BUILTINS.names().chain(crate::module_of(self.library).names()).for_each(|name| known.push(name));
        }
        if name.len() > 2 { did_you_mean(name, known) } else { String::new() }
    }

    fn input(&mut self, name: &str) -> Result<Value> {
        let options = self.inputs.options;
        let is_size = self.inputs.spelling.sizes.contains(name);
        let tensor = if let Some((_, tensor)) = options.named_inputs.iter().find(|input| input.0 == name) {
            tensor.clone()
        } else if let Some(tensor) = options.inputs.get(self.inputs.taken) {
            self.inputs.taken += 1;
            tensor.clone()
        } else if !options.uses_samples {
            raise!(NameError, "{name:.40} is never defined, and no input gives it a value.{}", self.hint(name, false));
        } else if is_size {
            Tensor::scalar(DType::Int64, Scalar::Int(if matches!(name, "axis" | "dim") { 0 } else { 3 }))
        } else if name.contains("mask") {
            Tensor::from_fn(DType::Bool, &[3, 3], |at| Scalar::Bool(at % 3 <= at / 3))?
        } else if self.inputs.spelling.indices.contains(name) {
            Tensor::int_vector(DType::Int64, &[2, 0, 1])
        } else {
            sample(self.library.default_float(), self.recording.inputs.len())?
        };
        self.recording.inputs.push(Input { name: name.to_owned(), value: tensor.clone() });
        let value = if is_size && tensor.rank() == 0 {
            self.recording.bind(name, Binding::Text(tensor.show(0)));
            tensor.get(0).into()
        } else {
            self.inputs.is_library_used = true;
            let value = self.given(tensor)?;
            let array = self.new_array(self.library, value)?;
            self.recording.bind(name, Binding::Array(array.place()));
            Value::Array(array)
        };
        self.globals.variables.borrow_mut().insert(name.into(), value.clone());
        Ok(value)
    }
}
