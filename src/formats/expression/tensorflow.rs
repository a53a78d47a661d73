//! Ops under TensorFlow's names, where a number or a list takes the dtype of what it meets.

use super::arguments::{Argument, Parameters};
use super::builder::{Builder, Built};
use super::spelling::Library;
use super::term::Term;
use stepfold_ops::{Attr, AttrKind, Attrs, OpDef, Typing};
use stepfold_tensor::{DType, DTypes, Scalar};

/// The functions of TensorFlow whose ops have other names.
#[rustfmt::skip]
const ALIASES: [(&str, &str); 7] = [
    ("add", "AddV2"), ("concat", "ConcatV2"), ("mod", "FloorMod"), ("select", "SelectV2"), ("stack", "Pack"),
    ("unstack", "Unpack"), ("where", "SelectV2"),
];

/// The op that a name such as `reduce_sum`, `top_k` or `relu` stands for.
pub fn in_other_letters(name: &str) -> Option<&'static OpDef> {
    let plain = name.trim_start_matches("reduce_").replace('_', "");
    let alias = ALIASES.iter().find(|alias| alias.0 == plain).and_then(|alias| stepfold_ops::find(alias.1));
    // The op Inv is a reciprocal, but the function inv inverts a matrix.
    let mut named = stepfold_ops::all().filter(|op| op.name != "Inv");
    alias.or_else(|| named.find(|op| op.name.trim_end_matches("V2").eq_ignore_ascii_case(&plain)))
}

/// The inputs, the attributes, and last the axis of a softmax.
pub fn parameters(op: &OpDef) -> Parameters<'static> {
    let inputs = op
        .inputs
        .iter()
        .map(|input| if input.symbol == "axis" { vec!["axis", input.name] } else { vec![input.name, input.symbol] });
    let attrs = op
        .attrs
        .iter()
        .map(|attr| if let AttrKind::DType(..) = attr.kind { vec![attr.name, "dtype"] } else { vec![attr.name] });
    let names: Vec<_> = inputs.chain(attrs).chain(is_softmax(op).then(|| vec!["axis"])).collect();
    Parameters { positional: names.len(), names }
}

fn is_softmax(op: &OpDef) -> bool {
    op.name.ends_with("Softmax")
}

fn as_attr(term: &Term) -> Option<Attr> {
    Some(match (term, term.as_number(), term.items()) {
        (_, Some(Scalar::Bool(flag)), _) => Attr::Bool(flag),
        (_, Some(Scalar::Float(value)), _) => Attr::Float(value),
        (Term::Word(word), ..) => Attr::Str(word.as_str().into()),
        (.., Some(items)) => Attr::ints(items.iter().map(Term::as_int).collect::<Option<Vec<_>>>()?),
        _ => Attr::Int(term.as_int()?),
    })
}

impl Builder<'_> {
    /// A call of `op`, which is written as `name`. What it leaves out has the defaults of `library`.
    pub(crate) fn call_op(
        &mut self,
        name: &str,
        op: &'static OpDef,
        arguments: &[Argument],
        library: Library,
    ) -> Built<Term> {
        self.under(Library::TensorFlow, |builder| builder.build_op(name, op, arguments, library))
    }

    fn build_op(&mut self, name: &str, op: &'static OpDef, arguments: &[Argument], library: Library) -> Built<Term> {
        let bound = parameters(op).bind(name, arguments)?;
        let mut inputs: Vec<Option<Term>> = bound.into_iter().map(|term| term.filter(|term| !term.is_none())).collect();
        let softmax_axis = if is_softmax(op) { inputs.pop().flatten() } else { None };
        let attrs = self.attrs(op, inputs.split_off(op.inputs.len()))?;
        if name != op.name {
            self.refuse_numpys(name, &inputs)?;
            self.fill_defaults(op, &mut inputs, library)?;
        }
        let mut flat = Vec::new();
        for (input, term) in op.inputs.iter().zip(inputs) {
            let term =
                term.ok_or_else(|| self.fault(format!("{name} needs its argument {}. {}", input.name, input.help)))?;
            match term.items() {
                Some(items) if input.is_list => flat.extend(items.iter().cloned()),
                _ => flat.push(term),
            }
        }
        match softmax_axis {
            Some(axis) => self.along(&axis, op.name, &flat[0]),
            None if op.name == "Abs" && self.dtype(&flat[0]).is_complex() => self.apply("ComplexAbs", &[&flat[0]]),
            None => self.apply_with(op.name, &flat.iter().collect::<Vec<_>>(), attrs),
        }
    }

    /// Two of NumPy's functions share a name with an op, and can be told from it by their first argument.
    fn refuse_numpys(&self, name: &str, inputs: &[Option<Term>]) -> Built<()> {
        match (name, inputs) {
            ("identity", [Some(size)]) if size.as_int().is_some() => {
                Err(self.fault("For NumPy's identity matrix, write diag(ones(n)). For the op, write Identity(…)."))
            }
            ("select", [Some(conditions), ..]) if conditions.items().is_some() => {
                Err(self.fault("stepfold does not read NumPy's select. Write where(condition, x, y)."))
            }
            _ => Ok(()),
        }
    }

    fn attrs(&self, op: &OpDef, terms: Vec<Option<Term>>) -> Built<Attrs> {
        let given = op.attrs.iter().zip(terms).filter_map(|(attr, term)| Some((attr, term?)));
        given
            .map(|(attr, term)| {
                let term = if let AttrKind::Ints(_) = attr.kind { term.listed() } else { term };
                let complaint = || {
                    self.fault(format!(
                        "{} must be written out: it cannot be computed or come from an input.",
                        attr.name
                    ))
                };
                Ok((attr.name, as_attr(&term).ok_or_else(complaint)?))
            })
            .collect()
    }

    /// Fills in the inputs that the function lets one leave out. The op's own name gets no such help.
    fn fill_defaults(&mut self, op: &OpDef, inputs: &mut [Option<Term>], library: Library) -> Built<()> {
        let [Some(x), rest @ ..] = inputs else { return Ok(()) };
        let is_tensorflows = library == Library::TensorFlow;
        if op.name == "Mean" && !is_tensorflows {
            let dtype = self.array_dtype(x, DTypes::INEXACT)?;
            *x = self.cast(x, if dtype.is_inexact() { dtype } else { library.float() })?;
        }
        match (op.name, rest) {
            ("ArgMax" | "ArgMin" | "Cumsum" | "Cumprod", [axis @ None]) if !is_tensorflows => {
                *x = self.flattened(x)?;
                *axis = Some(Term::int(0));
            }
            (
                "Sum" | "Prod" | "Min" | "Max" | "Mean" | "EuclideanNorm" | "All" | "Any" | "ReverseV2" | "Transpose",
                [axis @ None],
            ) => {
                let dtype = self.op_dtype(&[x], op.dtypes)?;
                *x = self.cast(x, dtype)?;
                *axis = Some(self.all_axes(x, op.name == "Transpose")?);
            }
            ("ArgMax" | "ArgMin" | "Cumsum" | "Cumprod" | "ConcatV2" | "GatherV2", [.., axis @ None]) => {
                *axis = Some(Term::int(0));
            }
            ("ReverseV2" | "Reshape" | "Tile" | "BroadcastTo", [Some(list)]) => *list = list.listed(),
            ("Fill", _) => *x = x.listed(),
            ("TopKV2", [k @ None]) => *k = Some(Term::int(1)),
            ("OneHot", [_, on, off]) => {
                on.get_or_insert(Term::float(1.0));
                off.get_or_insert(Term::int(0));
            }
            ("Range", [limit, step]) => {
                limit.get_or_insert_with(|| std::mem::replace(x, Term::int(0)));
                step.get_or_insert(Term::int(1));
            }
            _ => {}
        }
        Ok(())
    }

    /// The dtype that these terms are brought to, which is one of `allowed` if any of those can hold them.
    fn op_dtype(&mut self, terms: &[&Term], allowed: DTypes) -> Built<DType> {
        let dtype = self.under(Library::TensorFlow, |builder| builder.common_dtype(terms, allowed))?;
        let wider: &[DType] = match dtype {
            DType::Bool => &[DType::Int32, DType::Float32, DType::Complex64],
            DType::Float64 => &[DType::Complex128],
            _ if dtype.is_integer() => &[DType::Float32, DType::Complex64],
            _ => &[DType::Complex64],
        };
        Ok([dtype].iter().chain(wider).copied().find(|&dtype| allowed.contains(dtype)).unwrap_or(dtype))
    }

    pub fn apply(&mut self, name: &str, inputs: &[&Term]) -> Built<Term> {
        self.apply_with(name, inputs, Attrs::new())
    }

    /// The op of this name on `inputs`, with list inputs flattened.
    pub(crate) fn apply_with(&mut self, name: &str, inputs: &[&Term], attrs: Attrs) -> Built<Term> {
        let op = stepfold_ops::lookup(name).map_err(|problem| problem.or_at(Some(self.span)))?;
        if inputs.len() < op.inputs.len() {
            return Err(self.fault(format!("{name} needs at least one tensor in its list.")));
        }
        let typing = |at: usize| op.input_at(at, inputs.len()).0.typing;
        let shared = (0..inputs.len()).filter(|&at| typing(at) == Typing::Shared);
        let shared = self.op_dtype(&shared.map(|at| inputs[at]).collect::<Vec<_>>(), op.dtypes)?;
        let mut args = Vec::new();
        for (at, &input) in inputs.iter().enumerate() {
            let dtype = match typing(at) {
                Typing::Shared => shared,
                Typing::Own(_, usual) if self.is_untyped(input) || input.leaves().next().is_none() => usual,
                Typing::Own(allowed, _) => {
                    self.under(Library::TensorFlow, |builder| builder.common_dtype(&[input], allowed))?
                }
            };
            args.push(self.cast(input, dtype)?);
        }
        self.emit(name, &args, attrs)
    }
}
