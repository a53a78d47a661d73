//! What is known of a tensor before it has a value.

use std::fmt;

use super::{DType, shape};

/// The size of an axis, or `None` where it is unknown.
pub type Dim = Option<usize>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TensorType {
    pub dtype: DType,
    /// `None` when even the rank is unknown.
    pub dims: Option<Vec<Dim>>,
}

impl TensorType {
    pub fn new(dtype: DType, shape: &[usize]) -> Self {
        TensorType::ranked(dtype, shape.iter().copied().map(Some).collect())
    }

    pub fn ranked(dtype: DType, dims: Vec<Dim>) -> Self {
        TensorType { dtype, dims: Some(dims) }
    }

    pub fn unranked(dtype: DType) -> Self {
        TensorType { dtype, dims: None }
    }

    pub fn with_dtype(&self, dtype: DType) -> Self {
        TensorType { dtype, dims: self.dims.clone() }
    }

    pub fn rank(&self) -> Option<usize> {
        self.dims.as_ref().map(Vec::len)
    }

    /// The shape, when every size is known.
    pub fn shape(&self) -> Option<Vec<usize>> {
        self.dims.as_ref()?.iter().copied().collect()
    }

    /// All that the two say together, or `None` when they contradict each other.
    pub fn merge(&self, other: &TensorType) -> Option<TensorType> {
        let dims = match (&self.dims, &other.dims) {
            (Some(a), Some(b)) if a.len() != b.len() => return None,
            (Some(a), Some(b)) => {
                Some(a.iter().zip(b).map(|(a, b)| (a.or(*b) == b.or(*a)).then_some(a.or(*b))).collect::<Option<_>>()?)
            }
            (a, b) => a.as_ref().or(b.as_ref()).cloned(),
        };
        (self.dtype == other.dtype).then_some(TensorType { dtype: self.dtype, dims })
    }

    /// `2 × ?`, `vector of 4`, `scalar` or `any shape`.
    pub fn shape_in_words(&self) -> String {
        let Some(dims) = &self.dims else { return "any shape".to_owned() };
        let sizes: Vec<String> = dims.iter().map(|dim| dim.map_or("?".to_owned(), |size| size.to_string())).collect();
        shape::in_words(&sizes)
    }
}

impl fmt::Display for TensorType {
    /// Such as `float32, 2 × 3`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, {}", self.dtype, self.shape_in_words())
    }
}
