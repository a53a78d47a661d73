//! Modules: those that a script imports, and those that it uses without saying so.

use stepfold_script::ast::{StmtImport, StmtImportFrom};

use super::Interpreter;
use crate::builtin::Module;
use crate::error::{Result, refuse};
use crate::value::Value;
use crate::{Library, builtins, einops, numpy, torch};

pub static MODULES: &[&Module] = &[
    &numpy::NUMPY,
    &torch::TORCH,
    &einops::EINOPS,
    &crate::narrow::ML_DTYPES,
    &builtins::MATH,
    &builtins::ITERTOOLS,
    &builtins::FUNCTOOLS,
    &crate::random::RANDOM,
    &builtins::COLLECTIONS,
    &builtins::WARNINGS,
    &builtins::COPY,
    &builtins::DATACLASSES,
    &builtins::TQDM,
];

/// The usual names of modules.
const ALIASES: [(&str, &str); 4] =
    [("np", "numpy"), ("nn", "torch.nn"), ("F", "torch.nn.functional"), ("optim", "torch.optim")];
/// The usual names of modules that stepfold lacks. Such a name is not taken for an input.
#[rustfmt::skip]
const OTHER_MODULES: [&str; 15] = [
    "plt", "pd", "sns", "tf", "jax", "jnp", "lax", "scipy", "sklearn", "torchvision", "cv2", "os", "sys", "time", "re",
];

fn find_module(path: &str) -> Option<&'static Module> {
    let mut parts = path.split('.');
    let first = parts.next()?;
    let package = MODULES.iter().copied().find(|module| module.name == first)?;
    parts.try_fold(package, |module, part| module.modules.iter().copied().find(|inner| inner.last_name() == part))
}

impl<'a> Interpreter<'a> {
    /// A module that stepfold lacks is refused where it is used, since scripts often import more than they need.
    pub(super) fn import(&mut self, statement: &'a StmtImport) -> Result<()> {
        for alias in &statement.names {
            let package = alias.name.split('.').next().unwrap_or_default();
            let (name, path) = alias.asname.as_ref().map_or((package, package), |name| (name, &alias.name));
            self.bind_import(name, path, find_module(path).map(Value::Module))?;
        }
        Ok(())
    }

    pub(super) fn import_from(&mut self, statement: &'a StmtImportFrom) -> Result<()> {
        let path = statement.module.as_deref().unwrap_or_default();
        let module = find_module(path).filter(|_| statement.level == 0);
        for alias in &statement.names {
            match (alias.name.as_str(), module) {
                ("*", Some(module)) => {
                    for name in module.names() {
                        let value = self.module_member(module, name).ok().flatten();
                        self.globals.variables.borrow_mut().extend(value.map(|value| (name.into(), value)));
                    }
                }
                ("*", None) if path == "typing" => {}
                ("*", None) => refuse!("stepfold does not have {path:.60}. It reads NumPy, PyTorch, einops and math."),
                (name, _) => {
                    let value = module.map(|module| self.module_member(module, name)).transpose()?.flatten();
                    self.bind_import(alias.asname.as_deref().unwrap_or(name), &format!("{path}.{name}"), value)?;
                }
            }
        }
        Ok(())
    }

    fn bind_import(&mut self, name: &'a str, path: &str, value: Option<Value>) -> Result<()> {
        if let Some(value) = value {
            return self.set_variable(name, value);
        }
        self.scope.variables.borrow_mut().shift_remove(name);
        self.unread_imports.insert(name, format!("{path:.60}"));
        Ok(())
    }

    /// The module that a name before a dot stands for, though it was not imported.
    pub(super) fn assumed_module(&self, name: &str) -> Result<Option<Value>> {
        if OTHER_MODULES.contains(&name) {
            refuse!("stepfold does not have the module {name}. It reads NumPy, PyTorch, einops and math.");
        }
        let path = ALIASES.iter().find(|alias| alias.0 == name).map_or(name, |alias| alias.1);
        Ok(find_module(path).map(Value::Module))
    }

    /// A function or a constant that is used with no module, as in `softmax(x @ w, -1)` or `-inf`.
    pub(super) fn bare_name(&mut self, name: &str, is_called: bool) -> Result<Option<Value>> {
        let is_constant =
            matches!(name, "inf" | "nan" | "pi" | "newaxis") || name.parse::<stepfold_tensor::DType>().is_ok();
        if !is_called && !is_constant {
            return Ok(None);
        }
        let paths: &[&str] = match self.library {
            Library::NumPy => &["numpy", "numpy.linalg", "einops"],
            Library::PyTorch => &["torch", "torch.nn.functional", "torch.nn", "einops"],
        };
        let extra = (self.library == Library::NumPy).then_some(&numpy::ACTIVATIONS);
        for module in paths.iter().filter_map(|path| find_module(path)).chain(extra) {
            if let Some(value) = self.module_member(module, name)? {
                return Ok(Some(value));
            }
        }
        Ok(None)
    }
}
