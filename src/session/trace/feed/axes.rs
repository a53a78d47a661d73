//! The sizes of the axes that a program leaves open. Axes of one name have one size.

use std::collections::BTreeMap;

use stepfold_exec::eval;
use stepfold_ir::{Graph, axis_names};
use stepfold_protocol::trace::DynamicAxis;

use super::image::ImageAxes;
use crate::rewriting::Parameter;

const IMAGE_SIDE: usize = 224;
const SEQUENCE: usize = 16;
/// In a program that is read as text.
const READABLE: usize = 3;

enum Axis {
    Fixed(usize),
    Named(String),
}

pub struct Axes {
    /// For each parameter whose rank is known.
    declared: Vec<Option<Vec<Axis>>>,
    dynamic: Vec<DynamicAxis>,
}

impl Axes {
    pub fn of(graph: &Graph, parameters: &[Parameter], is_model: bool) -> Axes {
        let mut axes = Axes { declared: Vec::new(), dynamic: Vec::new() };
        for (parameter, node) in parameters.iter().zip(eval::traced_inputs(graph)) {
            let dims = parameter.ty.as_ref().and_then(|ty| ty.dims.as_ref()).filter(|_| parameter.has_field);
            let names = axis_names(graph, node);
            let image = dims.and_then(|dims| ImageAxes::of(dims));
            let axis = |(at, size): (usize, &Option<usize>)| {
                if let Some(size) = size {
                    return Axis::Fixed(*size);
                }
                let name = match names.get(at).cloned().flatten().filter(|name| !["?", "None"].contains(&&**name)) {
                    Some(name) => name.to_string(),
                    None if is_model && at == 0 => "batch".to_owned(),
                    None => format!("{}, axis {at}", parameter.name),
                };
                let size = match image {
                    _ if !is_model => READABLE,
                    _ if name.to_lowercase().contains("batch") => 1,
                    Some(image) if at == image.height || at == image.width => IMAGE_SIDE,
                    _ if at == 0 => 1,
                    _ => SEQUENCE,
                };
                if axes.find(&name).is_none() {
                    axes.dynamic.push(DynamicAxis { name: name.clone(), size, settled_by: None });
                }
                Axis::Named(name)
            };
            let declared = dims.map(|dims| dims.iter().enumerate().map(axis).collect());
            axes.declared.push(declared);
        }
        axes
    }

    fn find(&self, name: &str) -> Option<&DynamicAxis> {
        self.dynamic.iter().find(|axis| axis.name == name)
    }

    /// Takes the sizes of a tensor that was given for a parameter.
    pub fn settle(&mut self, parameter: usize, input: &str, sizes: &[usize]) {
        for (declared, &size) in self.declared[parameter].iter().flatten().zip(sizes) {
            let is_it = |axis: &&mut DynamicAxis| matches!(declared, Axis::Named(name) if *name == axis.name);
            if let Some(axis) = self.dynamic.iter_mut().filter(|axis| axis.settled_by.is_none()).find(is_it) {
                axis.size = size;
                axis.settled_by = Some(input.to_owned());
            }
        }
    }

    pub fn choose(&mut self, chosen: &BTreeMap<String, usize>) {
        for at in 0..self.dynamic.len() {
            let axis = &self.dynamic[at];
            if let Some(&size) = chosen.get(&axis.name).filter(|_| axis.settled_by.is_none()) {
                self.dynamic[at].size = size;
            }
        }
        for at in 0..self.dynamic.len() {
            let axis = &self.dynamic[at];
            if let Some(size) =
                self.sum(&axis.name).filter(|_| axis.settled_by.is_none() && !chosen.contains_key(&axis.name))
            {
                self.dynamic[at].size = size;
            }
        }
    }

    /// The size of an axis whose name is a sum, as in `past_length + length`.
    fn sum(&self, name: &str) -> Option<usize> {
        let term = |term: &str| term.parse().ok().or_else(|| Some(self.find(term)?.size));
        name.split('+').try_fold(0_usize, |sum, each| sum.checked_add(term(each.trim())?))
    }

    pub fn shape(&self, parameter: usize) -> Option<Vec<usize>> {
        let size = |axis: &Axis| match axis {
            Axis::Fixed(size) => Some(*size),
            Axis::Named(name) => Some(self.find(name)?.size),
        };
        self.declared[parameter].as_ref()?.iter().map(size).collect()
    }

    pub fn report(self) -> Vec<DynamicAxis> {
        self.dynamic
    }
}
