//! The line of Python that each op of a compiler's dump came from.

use std::collections::HashMap;

use super::{hlo, mlir};

pub enum Locations<'a> {
    Mlir(mlir::Locations<'a>),
    Hlo(HashMap<usize, String>),
}

impl<'a> Locations<'a> {
    pub fn new(text: &'a str) -> Locations<'a> {
        if hlo::is_hlo(text) {
            Locations::Hlo(hlo::locations(text))
        } else {
            Locations::Mlir(mlir::Locations::new(text))
        }
    }

    /// Such as `model.py, line 12`, for the op that starts at this byte.
    pub fn of_op(&self, start: usize) -> Option<String> {
        match self {
            Locations::Mlir(locations) => locations.of_op(start),
            Locations::Hlo(locations) => locations.get(&start).cloned(),
        }
    }
}
