//! Function calls: arguments find their inputs and attributes, and NumPy's defaults fill the rest.

use super::builder::{Builder, Built, Term};
use super::names::{self, COMPOUNDS};
use crate::diagnostic::{Diagnostic, Span, listed};
use crate::limits::MAX_RANK;
use crate::ops::{Attr, AttrKind, Attrs, OpDef};
use crate::tensor::{DTypes, Scalar};

pub struct Argument {
    pub keyword: Option<String>,
    pub term: Term,
    pub span: Span,
}

/// Gives each slot its argument. A slot has one or more names.
fn bind(function: &str, slots: &[Vec<&str>], arguments: Vec<Argument>) -> Built<Vec<Option<Term>>> {
    let mut bound = vec![None; slots.len()];
    for (position, Argument { keyword, term, span }) in arguments.into_iter().enumerate() {
        let slot = match keyword.as_deref() {
            Some(keyword) => {
                let plain =
                    |name: &str| if matches!(name, "dim" | "axes") { "axis".to_owned() } else { name.replace('_', "") };
                slots.iter().position(|names| names.iter().any(|name| plain(name) == plain(keyword)))
            }
            None => Some(position).filter(|&position| position < slots.len()),
        };
        let takes = || listed(slots.iter().map(|names| names[0]), "and");
        let complaint = match (slot, keyword) {
            (Some(slot), _) if bound[slot].replace(term).is_none() => continue,
            (Some(slot), _) => format!("{function} is given its {} twice.", slots[slot][0]),
            (None, Some(keyword)) => format!("{function} has no argument named {keyword:.40}. It takes {}.", takes()),
            (None, None) => format!("This is one argument too many: {function} takes {}.", takes()),
        };
        return Err(Diagnostic::at(span, complaint));
    }
    Ok(bound.into_iter().map(|term| term.filter(|term| !term.is_none())).collect())
}

fn as_attr(term: &Term) -> Option<Attr> {
    Some(match term {
        Term::Number(Scalar::Bool(flag)) => Attr::Bool(*flag),
        Term::Number(Scalar::Float(value)) => Attr::Float(*value),
        Term::Word(word) => Attr::Str(word.as_str().into()),
        Term::List(items) => Attr::ints(items.iter().map(Term::as_int).collect::<Option<Vec<_>>>()?),
        _ => Attr::Int(term.as_int()?),
    })
}

fn as_list(term: Term) -> Term {
    if matches!(term, Term::Number(_)) { Term::List([term].into()) } else { term }
}

impl Builder<'_> {
    pub fn call(&mut self, name: &str, name_span: Span, mut arguments: Vec<Argument>) -> Built<Term> {
        if COMPOUNDS.contains(&name) || name == "matmul" && arguments.len() == 2 {
            return self.compound(name, arguments);
        }
        let op = names::function(name, name_span)?;
        // `x.reshape(2, 3)` spreads its list over the arguments.
        if matches!(op.name, "Reshape" | "Transpose") && arguments.len() > 2 {
            let sizes = Term::List(arguments.drain(1..).map(|argument| argument.term).collect());
            arguments.push(Argument { keyword: None, term: sizes, span: self.span });
        }
        let inputs = op.inputs.iter().map(|input| {
            if input.symbol == "axis" { vec!["axis", input.name] } else { vec![input.name, input.symbol] }
        });
        let attrs = op
            .attrs
            .iter()
            .map(|attr| if let AttrKind::DType(..) = attr.kind { vec![attr.name, "dtype"] } else { vec![attr.name] });
        let mut slots: Vec<Vec<&str>> = inputs.chain(attrs).collect();
        let is_softmax = op.name.ends_with("Softmax");
        slots.extend(is_softmax.then(|| vec!["axis"]));
        let mut inputs = bind(name, &slots, arguments)?;
        let softmax_axis = if is_softmax { inputs.pop().flatten() } else { None };
        let attrs = self.attrs(op, inputs.split_off(op.inputs.len()))?;
        if name != op.name {
            self.follow_numpy(op, &mut inputs)?;
        }
        let mut flat = Vec::new();
        for (input, term) in op.inputs.iter().zip(inputs) {
            match term.ok_or_else(|| self.fault(format!("{name} needs its argument {}. {}", input.name, input.help)))? {
                Term::List(items) if input.is_list => flat.extend(items.iter().cloned()),
                term => flat.push(term),
            }
        }
        match softmax_axis {
            Some(axis) => self.along(&axis, op.name, &flat[0]),
            None if op.name == "Abs" && self.common_dtype(&flat, DTypes::ALL).is_complex() => {
                self.apply("ComplexAbs", &[&flat[0]])
            }
            None => self.apply_with(op.name, &flat, attrs),
        }
    }

    fn attrs(&self, op: &OpDef, terms: Vec<Option<Term>>) -> Built<Attrs> {
        let given = op.attrs.iter().zip(terms).filter_map(|(attr, term)| Some((attr, term?)));
        given
            .map(|(attr, term)| {
                let term = if let AttrKind::Ints(_) = attr.kind { as_list(term) } else { term };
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

    /// Fills in the inputs that NumPy lets one leave out. An op under its TensorFlow name gets no such help.
    fn follow_numpy(&mut self, op: &OpDef, inputs: &mut [Option<Term>]) -> Built<()> {
        let [Some(x), rest @ ..] = inputs else { return Ok(()) };
        if matches!(op.name, "Mean" | "EuclideanNorm" | "RealDiv") {
            *x = self.settled(x, DTypes::INEXACT)?;
        }
        match (op.name, rest) {
            (
                "Sum" | "Prod" | "Min" | "Max" | "Mean" | "EuclideanNorm" | "All" | "Any" | "ReverseV2" | "Transpose",
                [axis @ None],
            ) => {
                *x = self.settled(x, op.dtypes)?;
                *axis = Some(self.axes(x, op.name == "Transpose")?);
            }
            ("ArgMax" | "ArgMin" | "Cumsum" | "Cumprod", [axis @ None]) => {
                *x = self.flattened(x)?;
                *axis = Some(Term::int(0));
            }
            ("ReverseV2" | "Reshape" | "Tile" | "BroadcastTo", [Some(list)]) => *list = as_list(list.clone()),
            ("Fill", _) => *x = as_list(x.clone()),
            ("ConcatV2" | "GatherV2", [.., axis @ None]) => *axis = Some(Term::int(0)),
            ("TopKV2", [k @ None]) => *k = Some(Term::int(1)),
            ("OneHot", [_, on, off]) => {
                on.get_or_insert(Term::Number(Scalar::Float(1.0)));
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

    fn flattened(&mut self, x: &Term) -> Built<Term> {
        if self.rank(x) == Some(1) { Ok(x.clone()) } else { self.apply("Reshape", &[x, &Term::ints([-1])]) }
    }

    /// An op that works along the last axis, along another.
    fn along(&mut self, axis: &Term, op: &str, x: &Term) -> Built<Term> {
        let axis = axis.as_int().ok_or_else(|| self.fault("The axis must be a whole number."))?;
        let least_rank = if axis < 0 { axis.saturating_neg() } else { axis.saturating_add(1).max(2) };
        // Until the input is known, the least rank that has the axis will do.
        let rank = self.rank(x).map_or(least_rank.min(MAX_RANK as i64), |rank| rank as i64);
        if !(-rank..rank).contains(&axis) {
            return Err(self.fault(format!("There is no axis {axis}: the tensor has rank {rank}.")));
        } else if axis.rem_euclid(rank) == rank - 1 && (axis < 0 || self.rank(x).is_some()) {
            return self.apply(op, &[x]);
        }
        let mut order: Vec<i64> = (0..rank).collect();
        order.swap(axis.rem_euclid(rank) as usize, rank as usize - 1);
        let order = Term::ints(order);
        let moved = self.apply("Transpose", &[x, &order])?;
        self.apply(op, &[&moved]).and_then(|result| self.apply("Transpose", &[&result, &order]))
    }

    fn compound(&mut self, name: &str, arguments: Vec<Argument>) -> Built<Term> {
        let slots: &[&str] = match name {
            "dot" | "matmul" => &["a", "b"],
            "flatten" | "ravel" => &["x"],
            "zeros" | "ones" => &["shape"],
            _ => &["x", "axis", "keepdims"],
        };
        let bound = bind(name, &slots.iter().map(|&slot| vec![slot]).collect::<Vec<_>>(), arguments)?;
        match (name, &bound[..]) {
            ("zeros" | "ones", [Some(shape)]) => {
                self.apply("Fill", &[&as_list(shape.clone()), &Term::Number(Scalar::Float(f64::from(name == "ones")))])
            }
            (_, [Some(x)]) => self.flattened(x),
            (_, [Some(a), Some(b)]) => self.matrix_product(a, b),
            (_, [Some(x), axis, keeps]) => {
                let x = self.settled(x, DTypes::FLOAT)?;
                let axis = axis.clone().map_or_else(|| self.axes(&x, false), Ok)?;
                let axis = self.settled(&axis, DTypes::INDEX)?;
                self.statistic(name, x, axis, matches!(keeps, Some(Term::Number(flag)) if flag.as_bool()))
            }
            _ => Err(self.fault(format!("{name} needs its argument {}.", slots[usize::from(bound[0].is_some())]))),
        }
    }

    fn statistic(&mut self, name: &str, x: Term, axis: Term, keeps_dims: bool) -> Built<Term> {
        let reduce = |builder: &mut Self, op: &str, x: &Term, keeps: bool| {
            builder.apply_with(op, &[x.clone(), axis.clone()], Attrs::new().with("keep_dims", Attr::Bool(keeps)))
        };
        let centre = reduce(self, if name == "logsumexp" { "Max" } else { "Mean" }, &x, true)?;
        if name != "logsumexp" {
            let squares = self.apply("SquaredDifference", &[&x, &centre])?;
            let variance = reduce(self, "Mean", &squares, keeps_dims)?;
            return if name == "std" { self.apply("Sqrt", &[&variance]) } else { Ok(variance) };
        }
        let is_finite = self.apply("IsFinite", &[&centre])?;
        let shift = self.apply("SelectV2", &[&is_finite, &centre, &Term::int(0)])?;
        let powers = self.apply("Sub", &[&x, &shift]).and_then(|shifted| self.apply("Exp", &[&shifted]))?;
        let logarithm = reduce(self, "Sum", &powers, keeps_dims).and_then(|total| self.apply("Log", &[&total]))?;
        let shift = if keeps_dims { shift } else { reduce(self, "Max", &shift, false)? };
        self.apply("AddV2", &[&logarithm, &shift])
    }
}
