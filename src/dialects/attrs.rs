//! The one form that an op's attributes have in the graph, whichever syntax they came in.

use super::{Checked, DialectOp};
use stepfold_base::diagnostic::{Diagnostic, listed};
use stepfold_ops::{Attr, AttrDef, AttrKind, Attrs};
use stepfold_tensor::TensorType;

#[derive(Clone, Copy, Debug)]
pub struct AttrSpec {
    pub name: &'static str,
    pub kind: Kind,
}

/// An attribute's form, with its default. One whose default is `None` must be given.
#[derive(Clone, Copy, Debug)]
pub enum Kind {
    /// As an [`stepfold_ops::OpDef`] defines it.
    Def(&'static AttrDef),
    Bool(bool),
    Int(Option<i64>),
    Float(f64),
    /// A list of integers, empty by default.
    Ints,
    /// An integer for each axis of the first operand, bar so many of them. All are 1 by default.
    Ones {
        but: usize,
    },
    /// A `[low, high]` list for each axis of the first operand, bar so many of them. All are 0 by default.
    Padding {
        but: usize,
    },
    /// A list of flags, empty unless one is set.
    Flags,
    /// A case of the enumeration that MLIR calls by the first field, or a plain string if that is empty.
    Choice(&'static str, &'static [&'static str], Option<&'static str>),
    /// The name of a function, or a list of such names.
    Symbol,
    /// Anything. It may be left out.
    Any,
}

impl AttrSpec {
    pub const fn new(name: &'static str, kind: Kind) -> AttrSpec {
        AttrSpec { name, kind }
    }

    /// Whether MLIR leaves the attribute out because the result types tell it.
    pub fn is_derived(&self) -> bool {
        matches!(self.kind, Kind::Def(AttrDef { kind: AttrKind::DType(..), .. }))
            || matches!(self.name, "num" | "num_split") && matches!(self.kind, Kind::Def(_))
    }

    /// Whether the op has this value when the attribute is left out.
    pub fn is_default(&self, value: &Attr) -> bool {
        self.kind.default(None).as_ref() == Some(value)
    }

    fn derive(&self, results: &[Option<TensorType>]) -> Option<Attr> {
        match self.kind {
            _ if !self.is_derived() || results.is_empty() => None,
            // Where there are two results, the dtype is that of the indices, which come second.
            Kind::Def(AttrDef { kind: AttrKind::DType(..), .. }) => Some(Attr::DType(results.last()?.as_ref()?.dtype)),
            _ => Some(Attr::Int(results.len() as i64)),
        }
    }
}

impl Kind {
    fn default(self, rank: Option<usize>) -> Option<Attr> {
        let axes = |but: usize| rank.unwrap_or(0).saturating_sub(but);
        match self {
            Kind::Def(def) => def.default_value(),
            Kind::Bool(value) => Some(Attr::Bool(value)),
            Kind::Int(value) => value.map(Attr::Int),
            Kind::Float(value) => Some(Attr::Float(value)),
            Kind::Ints | Kind::Flags => Some(Attr::List(Vec::new())),
            Kind::Ones { but } => Some(Attr::ints(vec![1; axes(but)])),
            Kind::Padding { but } => Some(Attr::List(vec![Attr::ints([0, 0]); axes(but)])),
            Kind::Choice(_, _, value) => value.map(|value| Attr::Str(value.into())),
            Kind::Symbol | Kind::Any => None,
        }
    }

    fn admit(self, given: &Attr, rank: Option<usize>) -> Option<Attr> {
        match self {
            // The definition checks these itself, and words its own complaints.
            Kind::Def(def) => match def.kind {
                AttrKind::Ints(_) => given.as_ints().map(Attr::ints),
                AttrKind::Float(_) => given.as_float().map(Attr::Float),
                AttrKind::DType(..) => given.as_dtype().map(Attr::DType),
                _ => None,
            }
            .or_else(|| Some(given.clone())),
            Kind::Bool(_) => given.as_bool().map(Attr::Bool),
            Kind::Int(_) => given.as_int().map(Attr::Int),
            Kind::Float(_) => given.as_float().map(Attr::Float),
            Kind::Ints => leaves(given).map(Attr::ints),
            Kind::Ones { .. } | Kind::Padding { .. } if leaves(given)?.is_empty() => self.default(rank),
            Kind::Ones { .. } => leaves(given).map(Attr::ints),
            Kind::Padding { .. } => {
                let sizes = leaves(given).filter(|sizes| sizes.len() % 2 == 0)?;
                Some(Attr::List(sizes.chunks(2).map(|pair| Attr::ints(pair.iter().copied())).collect()))
            }
            Kind::Flags => {
                let flags = leaves(given)?;
                let kept = if flags.iter().any(|&flag| flag != 0) { &flags[..] } else { &[] };
                Some(Attr::List(kept.iter().map(|&flag| Attr::Bool(flag != 0)).collect()))
            }
            Kind::Choice(_, choices, _) => choices.contains(&given.as_str()?).then(|| given.clone()),
            Kind::Symbol => matches!(given, Attr::Str(_) | Attr::List(_)).then(|| given.clone()),
            Kind::Any => Some(given.clone()),
        }
    }

    fn in_words(self) -> String {
        match self {
            Kind::Bool(_) => "true or false".to_owned(),
            Kind::Int(_) => "a whole number".to_owned(),
            Kind::Float(_) => "a number".to_owned(),
            Kind::Ints | Kind::Ones { .. } => "a list of whole numbers".to_owned(),
            Kind::Padding { .. } => "a list of [low, high] pairs".to_owned(),
            Kind::Flags => "a list of true or false".to_owned(),
            Kind::Choice(_, choices, _) => listed(choices, "or"),
            Kind::Symbol => "the name of a function".to_owned(),
            Kind::Def(_) | Kind::Any => "a value".to_owned(),
        }
    }
}

/// The integers or flags in a number, a tensor or nested lists, in order.
pub fn leaves(attr: &Attr) -> Option<Vec<i64>> {
    match attr {
        Attr::Int(value) => Some(vec![*value]),
        Attr::Bool(flag) => Some(vec![i64::from(*flag)]),
        Attr::Tensor(tensor) if !tensor.dtype().is_inexact() => Some(tensor.ints()),
        Attr::List(items) => Some(items.iter().map(leaves).collect::<Option<Vec<_>>>()?.concat()),
        _ => None,
    }
}

impl DialectOp {
    /// The attributes that the op defines, each in its one form, with defaults filled in, and those that it keeps.
    pub fn canonical_attrs(
        &self,
        given: &Attrs,
        first_operand: Option<&TensorType>,
        results: &[Option<TensorType>],
    ) -> Checked<Attrs> {
        let (rank, given) = (first_operand.and_then(TensorType::rank), &self.flattened(given));
        let mut attrs: Attrs = self.kept_attrs(given).map(|(name, value)| (name, value.clone())).collect();
        for spec in self.attrs {
            let (name, wanted) = (spec.name, || spec.kind.in_words());
            let value = match given.get(name) {
                Some(value) => Some(spec.kind.admit(value, rank).ok_or_else(|| {
                    Diagnostic::new(format!("{name} is {value}, but {} needs {} here.", self.name, wanted()))
                })?),
                None => spec.derive(results).or(spec.kind.default(rank)),
            };
            match (value, spec.kind) {
                (Some(value), _) => attrs.set(name, value),
                (None, Kind::Any | Kind::Def(_)) => {}
                (None, _) => {
                    return Err(Diagnostic::new(format!("{} needs the attribute {name}: {}.", self.name, wanted())));
                }
            }
        }
        if let (Some(operand), "NOTYPE") = (first_operand, attrs.text("compare_type")) {
            attrs.set("compare_type", Attr::Str(usual_comparison(operand).into()));
        }
        Ok(attrs)
    }

    /// Takes dimension numbers out of their record, and gives attributes that go by two names the one that is kept.
    pub fn flattened(&self, given: &Attrs) -> Attrs {
        let mut flat = Attrs::new();
        for (name, value) in given.iter() {
            match (name, value) {
                (_, Attr::Dict(fields)) if name.ends_with("dimension_numbers") => {
                    fields.iter().for_each(|(name, value)| flat.set(name, value.clone()));
                }
                ("squeeze_dims", _) if self.name == "tf.Squeeze" => flat.set("axis", value.clone()),
                _ => flat.set(name, value.clone()),
            }
        }
        flat
    }
}

fn usual_comparison(operand: &TensorType) -> &'static str {
    match operand.dtype {
        dtype if dtype.is_inexact() => "FLOAT",
        dtype if dtype.is_integer() && !dtype.is_unsigned() => "SIGNED",
        _ => "UNSIGNED",
    }
}
