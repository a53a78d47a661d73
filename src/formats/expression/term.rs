//! What a part of an expression stands for.

use std::rc::Rc;

use stepfold_base::limits::{MAX_NODES, MAX_RANK};
use stepfold_ir::NodeId;
use stepfold_tensor::Scalar;

/// Elements of one list, with a list that is there twice counted twice.
pub const MOST_LISTED: usize = MAX_NODES * 8;

#[derive(Clone, Debug)]
pub enum Term {
    /// A tensor.
    Node(NodeId),
    /// A number of Python, which has no dtype yet.
    Number(Scalar),
    /// A number of Python or a tuple of them that a node computes, such as a size. It may be known already.
    Computed(NodeId, Option<Scalar>),
    List(Rc<[Term]>),
    Tuple(Rc<[Term]>),
    /// The results of an op that has several.
    Results(Rc<[Term]>),
    /// A string, a dtype or `None`.
    Word(String),
}

impl Term {
    pub fn int(value: i64) -> Term {
        Term::Number(Scalar::Int(value.into()))
    }

    pub fn float(value: f64) -> Term {
        Term::Number(Scalar::Float(value))
    }

    pub fn ints(values: impl IntoIterator<Item = i64>) -> Term {
        Term::List(values.into_iter().map(Term::int).collect())
    }

    pub(crate) fn as_number(&self) -> Option<Scalar> {
        match *self {
            Term::Number(value) | Term::Computed(_, Some(value)) => Some(value),
            _ => None,
        }
    }

    pub fn as_int(&self) -> Option<i64> {
        if let Some(Scalar::Int(value)) = self.as_number() { value.try_into().ok() } else { None }
    }

    pub fn as_node(&self) -> Option<NodeId> {
        match *self {
            Term::Node(id) | Term::Computed(id, _) => Some(id),
            _ => None,
        }
    }

    pub fn items(&self) -> Option<&[Term]> {
        match self {
            Term::List(items) | Term::Tuple(items) | Term::Results(items) => Some(items),
            _ => None,
        }
    }

    pub fn is_none(&self) -> bool {
        matches!(self, Term::Word(word) if word == "None")
    }

    /// A lone number as a list of one.
    pub fn listed(&self) -> Term {
        if self.as_number().is_some() { Term::List([self.clone()].into()) } else { self.clone() }
    }

    /// The terms in it that are no lists, at any depth.
    pub fn leaves(&self) -> impl Iterator<Item = &Term> {
        let mut pending = vec![self];
        let all = std::iter::from_fn(move || {
            let term = pending.pop()?;
            pending.extend(term.items().unwrap_or_default().iter().rev());
            Some(term)
        });
        all.take(2 * MOST_LISTED).filter(|term| term.items().is_none())
    }

    /// The shape and the elements of a number or of even, nested lists of numbers.
    pub fn literal(&self) -> Option<(Vec<usize>, Vec<Scalar>)> {
        self.literal_at(0)
    }

    fn literal_at(&self, depth: usize) -> Option<(Vec<usize>, Vec<Scalar>)> {
        if let Term::Number(value) = self {
            return Some((Vec::new(), vec![*value]));
        }
        let items = self.items().filter(|_| depth < MAX_RANK)?;
        let mut inner = None;
        let mut elements = Vec::new();
        for item in items {
            let (shape, more) = item.literal_at(depth + 1)?;
            elements.extend(more);
            if *inner.get_or_insert_with(|| shape.clone()) != shape || elements.len() > MOST_LISTED {
                return None;
            }
        }
        Some(([vec![items.len()], inner.unwrap_or_default()].concat(), elements))
    }
}
