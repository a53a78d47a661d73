//! Which library an expression was written for, and what that library's names stand for.

use std::f64::consts::{E, PI};

use super::functions;
use super::lexer::Token;
use super::term::Term;
use stepfold_base::diagnostic::{Diagnostic, Span};
use stepfold_tensor::DType;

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

/// Whether `name.` starts the path of a module here.
pub fn starts_module(name: &str, next: Option<Token>) -> bool {
    let is_functional = name == "F" && matches!(next, Some(Token::Name(next)) if FUNCTIONAL.contains(&next));
    is_functional || matches!(name, "np" | "numpy" | "torch" | "jnp" | "jax" | "lax" | "tf" | "nn" | "math" | "linalg")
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
    pub fn of(text: &str, tokens: &[(Token, Span)]) -> Result<Spelling, Diagnostic> {
        let token = |at: usize| tokens.get(at).map(|token| token.0);
        let has_top_k = text.to_lowercase().replace('_', "").contains("topk");
        let mut signs: Vec<(Library, Span)> = Vec::new();
        let mut has_numpy_keyword = false;
        for (at, &(name, span)) in tokens.iter().enumerate() {
            let Token::Name(name) = name else { continue };
            let follows_dot = at > 0 && token(at - 1) == Some(Token::Sign("."));
            let follows_module = follows_dot && at > 1 && is_in_path(tokens, at - 2);
            let is_argument = at > 0 && matches!(token(at - 1), Some(Token::Sign("(" | ",")));
            let library = match (name, token(at + 1)) {
                _ if follows_module => continue,
                (_, Some(Token::Sign("."))) if !follows_dot && starts_module(name, token(at + 2)) => match name {
                    "np" | "numpy" => Library::NumPy,
                    "torch" | "F" | "nn" => Library::PyTorch,
                    "jnp" | "jax" => Library::Jax,
                    "tf" => Library::TensorFlow,
                    _ => continue,
                },
                (_, Some(Token::Sign("="))) if is_argument => {
                    has_numpy_keyword |= matches!(name, "axis" | "axes" | "keepdims" | "ddof");
                    if !matches!(name, "dim" | "dims" | "keepdim" | "unbiased" | "start_dim" | "end_dim") {
                        continue;
                    }
                    Library::PyTorch
                }
                ("astype", _) if follows_dot => {
                    has_numpy_keyword = true;
                    continue;
                }
                (_, Some(Token::Sign("("))) if functions::is_only_pytorchs(name, follows_dot) => Library::PyTorch,
                ("values" | "indices", _) if follows_dot && !has_top_k => Library::PyTorch,
                _ => continue,
            };
            signs.push((library, span));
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

/// Whether the token is a module's name, or one that follows it in a path such as `torch.nn.functional`.
fn is_in_path(tokens: &[(Token, Span)], at: usize) -> bool {
    let Token::Name(name) = tokens[at].0 else { return false };
    starts_module(name, tokens.get(at + 2).map(|next| next.0)) || matches!(name, "functional" | "raw_ops" | "bitwise")
}
