//! Which library an expression was written for, and what that library's names stand for.

use std::f64::consts::{E, PI};

use super::functions;
use super::term::Term;
use stepfold_base::diagnostic::{Diagnostic, Span};
use stepfold_script::Script;
use stepfold_script::ast::visitor::{Visitor, walk_expr};
use stepfold_script::ast::{Expr, ExprAttribute, Keyword, Stmt};
use stepfold_tensor::{DType, Scalar};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Library {
    NumPy,
    PyTorch,
    /// NumPy's functions, with 32-bit defaults.
    Jax,
    TensorFlow,
}

/// What the names before a function's own lead to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Module {
    Of(Library),
    /// The `linalg` of a library, whose names must not be taken for that library's others.
    Linalg(Library),
    /// `jax.nn`.
    JaxActivations,
    /// Python's `math`.
    Math,
}

/// What the whole text tells.
#[derive(Clone, Copy, Debug)]
pub struct Spelling {
    /// The library of the operators, the methods and the bare names.
    pub library: Library,
    /// False if PyTorch's reading is as likely as NumPy's, as in `x.sum(0)`.
    pub is_settled: bool,
}

/// The functions for which `F.` is `torch.nn.functional`. Before any other name, `F` is a variable.
#[rustfmt::skip]
const FUNCTIONAL: [&str; 11] = [
    "relu", "relu6", "elu", "selu", "leaky_relu", "softplus", "softsign", "sigmoid", "tanh", "softmax", "log_softmax",
];

/// The names before the last dot, if they are a module's and not a variable with its properties.
pub fn module_path(attribute: &ExprAttribute) -> Option<Vec<&str>> {
    const LONGEST: usize = 6;
    let mut path = Vec::new();
    let mut link = attribute;
    while let Expr::Attribute(owner) = &*link.value
        && path.len() < LONGEST
    {
        path.insert(0, owner.attr.as_str());
        link = owner;
    }
    let first = link.value.as_name_expr()?.id.as_str();
    let is_functional = first == "F" && FUNCTIONAL.contains(&link.attr.as_str());
    let is_module = matches!(first, "np" | "numpy" | "torch" | "jnp" | "jax" | "lax" | "tf" | "nn" | "math" | "linalg");
    path.insert(0, first);
    (is_functional || is_module).then_some(path)
}

/// The module of an import that gives it its usual name, such as `import numpy as np`. No other import is read.
pub fn imported_library(statement: &Stmt) -> Option<Module> {
    let (path, alias) = match statement {
        Stmt::Import(it) if let [alias] = &it.names[..] => (alias.name.to_string(), alias),
        Stmt::ImportFrom(it) if let [alias] = &it.names[..] => {
            (format!("{}.{}", it.module.as_ref()?, alias.name), alias)
        }
        _ => return None,
    };
    let usual = match path.as_str() {
        "numpy" => "np",
        "tensorflow" => "tf",
        "jax.numpy" => "jnp",
        "torch.nn.functional" => "F",
        "torch" | "math" => &path,
        _ => return None,
    };
    let name = alias.asname.as_ref().unwrap_or(&alias.name).as_str();
    module(&[name]).filter(|_| name == usual || name == path)
}

pub fn module(path: &[&str]) -> Option<Module> {
    use Library::{Jax, NumPy, PyTorch, TensorFlow};
    Some(match path {
        ["np" | "numpy"] => Module::Of(NumPy),
        ["np" | "numpy", "linalg"] | ["linalg"] => Module::Linalg(NumPy),
        ["torch" | "F"] | ["torch", "nn", "functional"] | ["nn", "functional"] => Module::Of(PyTorch),
        ["torch", "linalg"] => Module::Linalg(PyTorch),
        ["jnp"] | ["jax", "numpy"] => Module::Of(Jax),
        ["jnp", "linalg"] => Module::Linalg(Jax),
        ["jax", "nn"] => Module::JaxActivations,
        ["tf"] | ["tf", "nn" | "math" | "raw_ops" | "bitwise"] => Module::Of(TensorFlow),
        ["tf", "linalg"] => Module::Linalg(TensorFlow),
        ["math"] => Module::Math,
        _ => return None,
    })
}

/// What a name stands for if it is no variable: a dtype, `None`, or with a module also a number such as `np.e`.
pub fn constant(module: Option<Module>, name: &str) -> Option<Term> {
    let is_pytorch = module == Some(Module::Of(Library::PyTorch));
    let word = match name {
        "true" | "false" => return Some(Term::Number(Scalar::Bool(name == "true"))),
        "inf" | "Infinity" => return Some(Term::float(f64::INFINITY)),
        "nan" | "NaN" => return Some(Term::float(f64::NAN)),
        "pi" => return Some(Term::float(PI)),
        "e" if module.is_some() => return Some(Term::float(E)),
        "tau" if module == Some(Module::Math) => return Some(Term::float(2.0 * PI)),
        "None" | "newaxis" => "None",
        "float" if is_pytorch => "float32",
        "int" if is_pytorch => "int32",
        "long" if is_pytorch => "int64",
        "double" if module.is_some() => "float64",
        "half" if module.is_some() => "float16",
        "bool_" if module.is_some() => "bool",
        "SAME" | "VALID" | "float" | "int" => name,
        _ => name.parse::<DType>().ok()?.name(),
    };
    Some(Term::Word(word.to_owned()))
}

impl Spelling {
    /// Refuses a text with both NumPy's and PyTorch's spellings, since the two give operators other meanings.
    pub fn of(script: &Script) -> Result<Spelling, Diagnostic> {
        let text = script.text;
        let has_top_k = text.to_lowercase().replace('_', "").contains("topk");
        let mut finder = Signs { script, has_top_k, signs: Vec::new(), has_numpy_keyword: false };
        finder.visit_body(&script.body);
        let Signs { mut signs, has_numpy_keyword, .. } = finder;
        if signs.is_empty() {
            let imported = script.body.iter().filter_map(|it| Some((imported_library(it)?, script.span(it))));
            let mut libraries =
                imported.filter_map(|(module, span)| if let Module::Of(it) = module { Some((it, span)) } else { None });
            let first = libraries.next();
            signs.extend(first.filter(|first| libraries.all(|other| other.0 == first.0)));
        }
        let sign_of = |library| signs.iter().find(|sign| sign.0 == library).map(|sign| sign.1);
        let other = signs.iter().find(|sign| sign.0 != Library::PyTorch);
        if let (Some(pytorch), Some(&(_, other))) = (sign_of(Library::PyTorch), other) {
            let message = format!(
                "`{}` is PyTorch's spelling, but `{}.` is another library's, and their rules differ. Keep to one. \
                 For a plain number, write math.sqrt(2) or 2 ** 0.5.",
                &text[pytorch.range()],
                &text[other.range()]
            );
            return Err(Diagnostic::at(pytorch, message));
        }
        let libraries = [Library::PyTorch, Library::Jax, Library::TensorFlow];
        let library = libraries.into_iter().find(|&library| sign_of(library).is_some()).unwrap_or(Library::NumPy);
        Ok(Spelling { library, is_settled: has_numpy_keyword || !signs.is_empty() })
    }
}

/// Collects the words that belong to one library.
struct Signs<'s> {
    script: &'s Script<'s>,
    has_top_k: bool,
    signs: Vec<(Library, Span)>,
    has_numpy_keyword: bool,
}

impl Signs<'_> {
    fn note_attribute(&mut self, attribute: &ExprAttribute, is_called: bool) {
        if let Some(path) = module_path(attribute) {
            let library = match path[0] {
                "np" | "numpy" => Library::NumPy,
                "torch" | "F" | "nn" => Library::PyTorch,
                "jnp" | "jax" => Library::Jax,
                "tf" => Library::TensorFlow,
                _ => return,
            };
            let start = self.script.span(attribute).start;
            return self
                .signs
                .push((library, Span::new(start, self.script.text.floor_char_boundary(start + path[0].len()))));
        }
        self.visit_expr(&attribute.value);
        let name = attribute.attr.as_str();
        self.has_numpy_keyword |= name == "astype";
        let is_field = matches!(name, "values" | "indices") && !self.has_top_k;
        if is_field || (is_called && name != "astype" && functions::is_only_pytorchs(name, true)) {
            self.signs.push((Library::PyTorch, self.script.span(&attribute.attr)));
        }
    }
}

impl Visitor<'_> for Signs<'_> {
    fn visit_expr(&mut self, expression: &Expr) {
        match expression {
            Expr::Attribute(attribute) => self.note_attribute(attribute, false),
            Expr::Call(call) => {
                match &*call.func {
                    Expr::Attribute(attribute) => self.note_attribute(attribute, true),
                    Expr::Name(name) if functions::is_only_pytorchs(&name.id, false) => {
                        self.signs.push((Library::PyTorch, self.script.span(name)));
                    }
                    _ => {}
                }
                self.visit_arguments(&call.arguments);
            }
            _ => walk_expr(self, expression),
        }
    }

    fn visit_keyword(&mut self, keyword: &Keyword) {
        if let Some(name) = &keyword.arg {
            self.has_numpy_keyword |= matches!(name.as_str(), "axis" | "axes" | "keepdims" | "ddof");
            if matches!(name.as_str(), "dim" | "dims" | "keepdim" | "unbiased" | "start_dim" | "end_dim") {
                self.signs.push((Library::PyTorch, self.script.span(name)));
            }
        }
        self.visit_expr(&keyword.value);
    }
}
