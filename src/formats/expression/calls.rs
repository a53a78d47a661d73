//! Which function or op a call means.

use super::arguments::{Argument, Call, Form, Parameters};
use super::builder::{Builder, Built};
use super::functions::{self, Function};
use super::spelling::{self, Library, Module};
use super::tensorflow;
use super::term::Term;
use stepfold_base::diagnostic::{Diagnostic, Span, did_you_mean};
use stepfold_tensor::DType;

/// The name in a call, as it is written.
#[derive(Clone, Copy)]
pub struct Callee<'t> {
    pub module: Option<Module>,
    pub name: &'t str,
    pub is_method: bool,
    pub span: Span,
}

/// The functions of `jax.nn` that are TensorFlow's of the same name.
const JAX_ACTIVATIONS: [&str; 9] =
    ["relu", "relu6", "elu", "selu", "sigmoid", "softplus", "softmax", "log_softmax", "tanh"];

impl Builder<'_> {
    pub fn call(&mut self, callee: Callee, arguments: &[Argument]) -> Built<Term> {
        let name = callee.name;
        if let Some(Term::Word(dtype)) = spelling::constant(callee.module, name).filter(|_| !callee.is_method) {
            return self.call_dtype(&dtype, arguments);
        }
        let (library, form) = match callee.module {
            None if callee.is_method => (self.spelling.library, Form::Method),
            None => (self.spelling.library, Form::Bare),
            Some(Module::Of(library)) => (library, Form::InModule),
            Some(Module::Linalg(library)) if matches!(name, "norm" | "matmul") => (library, Form::InModule),
            Some(Module::JaxActivations) if JAX_ACTIVATIONS.contains(&name) => (Library::TensorFlow, Form::InModule),
            Some(Module::Math) => {
                return self.math(name, &arguments.iter().map(|argument| &argument.term).collect::<Vec<_>>());
            }
            Some(_) => return Err(self.unknown(callee)),
        };
        let is_tensorflows = match form {
            Form::Bare => library != Library::PyTorch,
            Form::InModule => library == Library::TensorFlow,
            Form::Method => false,
        };
        let op = stepfold_ops::find(name).or_else(|| tensorflow::in_other_letters(name).filter(|_| is_tensorflows));
        let is_linalg_norm = name == "norm" && matches!(callee.module, Some(Module::Linalg(_)));
        let function = match is_linalg_norm {
            true => functions::find(name, Library::NumPy, form),
            false => functions::find(name, library, form),
        };
        let is_plain_product = name == "matmul" && arguments.len() == 2;
        match (function, op) {
            (Some(_), Some(op)) if library == Library::TensorFlow && !is_plain_product && name != "einsum" => {
                self.call_op(name, op, arguments, Library::TensorFlow)
            }
            (Some((function, signature)), _) => {
                let call = self.bind(name, form, function, signature, arguments);
                match (call, op) {
                    (Ok(call), _) => self.under(library, |builder| (function.build)(builder, &call)),
                    // Arguments that NumPy does not have, such as `exclusive=`, make a bare name TensorFlow's.
                    (Err(_), Some(op)) if tensorflow::parameters(op).bind(name, arguments).is_ok() => {
                        self.call_op(name, op, arguments, library)
                    }
                    (Err(fault), _) => Err(fault),
                }
            }
            (None, Some(op)) => self.call_op(name, op, arguments, Library::TensorFlow),
            (None, None) => Err(self.unknown(callee)),
        }
    }

    /// One of the functions by NumPy's name for it, under the rules of the expression's own library.
    pub fn function(&mut self, name: &str, operands: &[&Term]) -> Built<Term> {
        let argument = |&term: &&Term| Argument { keyword: None, term: term.clone(), span: self.span };
        let arguments: Vec<Argument> = operands.iter().map(argument).collect();
        let found = functions::find(name, Library::NumPy, Form::InModule);
        let (function, signature) = found.ok_or_else(|| self.fault(format!("There is no function named {name}.")))?;
        let call = self.bind(name, Form::InModule, function, signature, &arguments)?;
        (function.build)(self, &call)
    }

    fn bind<'n>(
        &self,
        name: &'n str,
        form: Form,
        function: &Function,
        signature: &'static str,
        arguments: &[Argument],
    ) -> Built<Call<'n>> {
        let mut arguments = arguments.to_vec();
        // `x.reshape(2, 3)` and `torch.zeros(2, 3)` spread a list over their last arguments.
        let (signature, is_spread) = signature.strip_prefix("... ").map_or((signature, false), |rest| (rest, true));
        let parameters = Parameters::parse(signature);
        let spread =
            parameters.positional.saturating_sub(1)..arguments.iter().take_while(|it| it.keyword.is_none()).count();
        if is_spread && spread.len() > 1 {
            let list = Term::Tuple(arguments.drain(spread.clone()).map(|argument| argument.term).collect());
            arguments.insert(spread.start, Argument { keyword: None, term: list, span: self.span });
        }
        let terms = parameters.bind(name, &arguments)?;
        Ok(Call { name, form, op: function.op, parameters, terms, span: self.span })
    }

    /// `np.float32(2)` or `float('-inf')`.
    fn call_dtype(&mut self, dtype: &str, arguments: &[Argument]) -> Built<Term> {
        match (dtype, arguments) {
            ("float", [Argument { term: Term::Word(text), .. }]) if let Ok(value) = text.parse() => {
                Ok(Term::float(value))
            }
            (_, [Argument { keyword: None, term, .. }]) if dtype != "bool" && dtype.parse::<DType>().is_ok() => {
                self.function("array", &[term, &Term::Word(dtype.to_owned())])
            }
            _ => Err(self.fault("To convert a tensor, name its dtype in full, as in x.astype(float32).")),
        }
    }

    fn unknown(&self, Callee { module, name, is_method, span }: Callee) -> Diagnostic {
        let is_linalg = matches!(module, Some(Module::Linalg(_)));
        let hint = match tensorflow::in_other_letters(name) {
            _ if is_linalg || name == "inv" => " Of linear algebra it has matmul, dot, einsum and norm.".to_owned(),
            Some(op) => format!(" For TensorFlow's op, which may differ, write {}(…).", op.name),
            None if module.is_none() && !is_method => {
                let lower: Vec<String> =
                    stepfold_ops::all().map(|op| op.name.trim_end_matches("V2").to_lowercase()).collect();
                let known = functions::names().chain(lower.iter().map(String::as_str));
                did_you_mean(name, known.filter(|&known| known != name))
            }
            None => did_you_mean(name, functions::names().filter(|&known| known != name)),
        };
        let library = match module.unwrap_or(Module::Of(self.spelling.library)) {
            Module::Of(Library::PyTorch) | Module::Linalg(Library::PyTorch) => "PyTorch's",
            Module::Of(Library::TensorFlow) | Module::Linalg(Library::TensorFlow) => "TensorFlow's",
            Module::Of(Library::Jax) | Module::Linalg(Library::Jax) | Module::JaxActivations => "JAX's",
            _ if module.is_none() => {
                let what = if is_method { "method" } else { "function" };
                return Diagnostic::at(span, format!("There is no {what} named {name:.40}.{hint}"));
            }
            _ => "NumPy's",
        };
        Diagnostic::at(span, format!("{name:.40} is not among {library} functions that stepfold reads.{hint}"))
    }
}
