//! How the arguments of a call find their parameters.

use super::builder::{Builder, Built};
use super::spelling::Library;
use super::term::Term;
use stepfold_base::diagnostic::{Diagnostic, Span, listed};
use stepfold_tensor::{DType, Scalar};

#[derive(Clone)]
pub struct Argument {
    pub keyword: Option<String>,
    pub term: Term,
    pub span: Span,
}

/// The parameters of a function, each with one or more names.
pub struct Parameters<'n> {
    pub names: Vec<Vec<&'n str>>,
    /// How many can be given without their names.
    pub positional: usize,
}

impl<'n> Parameters<'n> {
    /// Such as `x|a axis * keepdims`, where those after the `*` must be named.
    pub fn parse(signature: &'n str) -> Self {
        let words = || signature.split_whitespace();
        let names = words().filter(|&word| word != "*").map(|word| word.split('|').collect()).collect();
        Parameters { names, positional: words().take_while(|&word| word != "*").count() }
    }

    /// The argument of each parameter, if it has one.
    pub fn bind(&self, function: &str, arguments: &[Argument]) -> Built<Vec<Option<Term>>> {
        let mut bound = vec![None; self.names.len()];
        for (position, Argument { keyword, term, span }) in arguments.iter().enumerate() {
            let slot = match keyword {
                Some(keyword) => self.names.iter().position(|names| names.iter().any(|name| is_same(name, keyword))),
                None => Some(position).filter(|&position| position < self.positional),
            };
            let takes = || {
                let shown = |(at, names): (usize, &Vec<&str>)| {
                    if at < self.positional { names[0].to_owned() } else { format!("{}=", names[0]) }
                };
                listed(self.names.iter().enumerate().map(shown), "and")
            };
            let complaint = match (slot, keyword) {
                (Some(slot), None) if self.names[slot][0] == "dtype" && !matches!(term, Term::Word(_)) => {
                    format!("This argument of {function} is its dtype. It takes {}.", takes())
                }
                (Some(slot), _) if bound[slot].replace(term.clone()).is_none() => continue,
                (Some(slot), _) => format!("{function} is given its {} twice.", self.names[slot][0]),
                (None, Some(keyword)) => {
                    format!("{function} has no argument named {keyword:.40} here. It takes {}.", takes())
                }
                (None, None) => format!("This is one argument too many: here {function} takes {}.", takes()),
            };
            return Err(Diagnostic::at(*span, complaint));
        }
        Ok(bound)
    }
}

/// The libraries' spellings of one keyword are alike.
fn is_same(parameter: &str, keyword: &str) -> bool {
    let plain = |name: &str| match name {
        "dim" | "dims" | "axes" => "axis".to_owned(),
        "keepdim" => "keepdims".to_owned(),
        "a" | "input" => "x".to_owned(),
        _ => name.replace('_', ""),
    };
    plain(parameter) == plain(keyword)
}

/// How a function is named where it is called.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// `sum(x)`.
    Bare,
    /// `np.sum(x)`, or an operator.
    InModule,
    /// `x.sum()`.
    Method,
}

/// A call of one of NumPy's or PyTorch's functions.
pub struct Call<'n> {
    pub name: &'n str,
    pub form: Form,
    /// The op that the function's entry names.
    pub op: &'static str,
    pub parameters: Parameters<'static>,
    pub terms: Vec<Option<Term>>,
    pub span: Span,
}

impl Call<'_> {
    /// The argument as it was written, even if that is `None`.
    pub fn written(&self, name: &str) -> Option<&Term> {
        self.terms[self.parameters.names.iter().position(|names| is_same(names[0], name))?].as_ref()
    }

    pub fn get(&self, name: &str) -> Option<&Term> {
        self.written(name).filter(|term| !term.is_none())
    }

    pub fn need(&self, name: &str) -> Built<&Term> {
        self.get(name).ok_or_else(|| {
            let spelt = self.parameters.names.iter().find(|names| is_same(names[0], name));
            self.fault(format!("needs its argument {}.", spelt.map_or(name, |names| names[0])))
        })
    }

    pub fn fault(&self, predicate: impl std::fmt::Display) -> Diagnostic {
        Diagnostic::at(self.span, format!("{} {predicate}", self.name))
    }

    pub fn flag(&self, name: &str) -> Built<bool> {
        match self.get(name).map(Term::as_number) {
            None => Ok(false),
            Some(Some(flag @ (Scalar::Bool(_) | Scalar::Int(_)))) => Ok(flag.as_bool()),
            _ => Err(self.fault(format!("needs True or False for {name}."))),
        }
    }

    pub fn int(&self, name: &str) -> Built<i64> {
        self.need(name)?.as_int().ok_or_else(|| self.fault(format!("needs one whole number, written out, as {name}.")))
    }

    pub fn dtype(&self, builder: &Builder) -> Built<Option<DType>> {
        let library = builder.spelling.library;
        match self.get("dtype") {
            None => Ok(None),
            Some(Term::Word(word)) => match word.as_str() {
                "float" if library == Library::PyTorch => Ok(Some(DType::Float64)),
                "float" => Ok(Some(library.float())),
                "int" => Ok(Some(library.integer())),
                _ => word.parse().map(Some).map_err(|fault: Diagnostic| fault.or_at(Some(self.span))),
            },
            Some(_) => Err(self.fault("needs a dtype here, such as float32 or x.dtype.")),
        }
    }
}
