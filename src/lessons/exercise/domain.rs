//! The inputs that a task allows: `given x: (rows, columns), positive`, and `size rows: 2..5`.

use std::ops::RangeInclusive;

use stepfold_base::diagnostic::{Diagnostic, did_you_mean};
use stepfold_base::limits::MAX_LESSON_CELLS;
use stepfold_base::random::Random;
use stepfold_check::compare::Distribution;
use stepfold_tensor::{DType, Scalar, Tensor, shape};

use crate::block::is_name;

const USUAL_SIZES: RangeInclusive<usize> = 1..=5;
const LARGEST_SIZE: usize = 32;
const MOST_AXES: usize = 8;
const RANDOM_SHAPES: usize = 5;

#[derive(Clone, Debug, Default)]
pub struct Domain {
    pub axes: Vec<Axis>,
    pub inputs: Vec<Input>,
}

#[derive(Clone, Debug)]
pub struct Axis {
    name: String,
    sizes: RangeInclusive<usize>,
}

#[derive(Clone, Debug)]
pub struct Input {
    pub name: String,
    /// A plain `int`, which is the size of the axis with its name.
    pub is_size: bool,
    /// Each axis is a product.
    shape: Vec<Vec<Factor>>,
    dtype: DType,
    values: Values,
}

#[derive(Clone, Copy, Debug)]
enum Factor {
    Fixed(usize),
    Axis(usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Values {
    Finite,
    /// With NaN, the infinities and the ends of the dtype's range.
    Any,
    Positive,
    Between(f64, f64),
    /// Positions along the axis with this number.
    Below(usize),
}

impl Domain {
    /// Reads a `given` line. `float` is the dtype of an input that names none.
    pub fn add_input(&mut self, name: &str, text: &str, float: DType) -> Result<(), String> {
        const TAKEN: [&str; 6] = ["result", "gradient", "np", "torch", "F", "nn"];
        if !is_name(name) || TAKEN.contains(&name) || self.inputs.iter().any(|input| input.name == name) {
            return Err(format!("An input cannot be named {name:.40}. Choose another word."));
        }
        let is_size = text == "size";
        let mut input =
            Input { name: name.to_owned(), is_size, shape: Vec::new(), dtype: float, values: Values::Finite };
        if is_size {
            input.dtype = DType::Int64;
            input.values = Values::Below(self.axis(name)?);
            self.inputs.push(input);
            return Ok(());
        }
        let Some((axes, words)) = text.strip_prefix(['(', '[']).and_then(|rest| rest.split_once([')', ']'])) else {
            return Err("Start with the shape, such as (rows, columns), or () for a scalar. Or write size.".to_owned());
        };
        for axis in parts(axes) {
            let factors = axis.split('*').map(|factor| self.factor(factor.trim()));
            input.shape.push(factors.collect::<Result<_, _>>()?);
        }
        let mut named_dtype = None;
        for word in parts(words) {
            match (word, word.strip_prefix("below "), range::<f64>(word)) {
                ("any", ..) => input.values = Values::Any,
                ("positive", ..) => input.values = Values::Positive,
                (_, Some(axis), _) => input.values = Values::Below(self.axis(axis.trim())?),
                (.., Some((low, high))) if (high - low).is_finite() => input.values = Values::Between(low, high),
                _ => {
                    named_dtype = Some(word.parse::<DType>().map_err(|_| {
                        format!("{word:.40} is no dtype, and not positive, any, a range such as 0..9, or below AXIS.")
                    })?)
                }
            }
        }
        input.dtype = named_dtype.unwrap_or(if let Values::Below(_) = input.values { DType::Int64 } else { float });
        self.inputs.push(input);
        Ok(())
    }

    /// Reads a `size` line.
    pub fn limit_axis(&mut self, name: &str, text: &str) -> Result<(), String> {
        let hint = did_you_mean(name, self.axes.iter().map(|axis| axis.name.as_str()));
        let axis = self.axes.iter_mut().find(|axis| axis.name == name);
        let axis = axis.ok_or_else(|| format!("No input has an axis named {name:.40}.{hint}"))?;
        match range(text).or_else(|| text.parse().ok().map(|size| (size, size))) {
            Some((low @ 1.., high @ ..=LARGEST_SIZE)) => axis.sizes = low..=high,
            _ => return Err(format!("Give a size, or a range such as 2..5, from 1 to {LARGEST_SIZE}.")),
        }
        Ok(())
    }

    fn factor(&mut self, text: &str) -> Result<Factor, String> {
        match text.parse() {
            Ok(size @ 1..=LARGEST_SIZE) => Ok(Factor::Fixed(size)),
            _ => self.axis(text).map(Factor::Axis),
        }
    }

    fn axis(&mut self, name: &str) -> Result<usize, String> {
        match self.axes.iter().position(|axis| axis.name == name) {
            Some(known) => Ok(known),
            None if !is_name(name) => {
                Err(format!("An axis is a name, a size from 1 to {LARGEST_SIZE}, or a product such as heads * width."))
            }
            None if self.axes.len() == MOST_AXES => Err(format!("A task can name up to {MOST_AXES} axes.")),
            None => {
                self.axes.push(Axis { name: name.to_owned(), sizes: USUAL_SIZES });
                Ok(self.axes.len() - 1)
            }
        }
    }

    /// Sizes for the axes: all different, all equal, each of them 1 in turn, the extremes, and some at random.
    pub fn shapes(&self) -> Vec<Vec<usize>> {
        let count = self.axes.len();
        let each = |size: &mut dyn FnMut(usize) -> usize| -> Vec<usize> {
            let within = |(at, axis): (usize, &Axis)| size(at).clamp(*axis.sizes.start(), *axis.sizes.end());
            self.axes.iter().enumerate().map(within).collect()
        };
        let rising = |at: usize| 2 + at % 4;
        let mut shapes = vec![each(&mut |at| rising(at)), each(&mut |at| rising(count - 1 - at))];
        shapes.extend([2, 3, 1, 4, LARGEST_SIZE].map(|size| each(&mut |_| size)));
        shapes.extend((0..count).map(|one| each(&mut |at| if at == one { 1 } else { rising(at) })));
        let mut random = Random::new(0);
        shapes.extend((0..RANDOM_SHAPES).map(|_| each(&mut |at| 1 + random.below(*self.axes[at].sizes.end()))));
        let mut seen = std::collections::HashSet::new();
        shapes.retain(|sizes| self.fits(sizes) && seen.insert(sizes.clone()));
        shapes
    }

    /// Sizes that make fewer cells than `sizes` do, the fewest first.
    pub fn smaller_than(&self, sizes: &[usize]) -> Vec<Vec<usize>> {
        const MOST: usize = 24;
        let mut all = vec![Vec::from_iter(self.axes.iter().map(|axis| *axis.sizes.start()))];
        for (at, axis) in self.axes.iter().enumerate() {
            let with = |others: &Vec<usize>, size| [&others[..at], &[size], &others[at + 1..]].concat();
            all = all.iter().flat_map(|others| axis.sizes.clone().map(move |size| with(others, size))).collect();
            all.sort_by_key(|sizes| self.cells(sizes));
            all.truncate(MOST);
        }
        all.retain(|smaller| self.cells(smaller) < self.cells(sizes));
        all
    }

    fn fits(&self, sizes: &[usize]) -> bool {
        self.inputs.iter().all(|input| input.cells(sizes) <= MAX_LESSON_CELLS)
    }

    fn cells(&self, sizes: &[usize]) -> usize {
        self.inputs.iter().map(|input| input.cells(sizes)).fold(0, usize::saturating_add)
    }

    /// The kinds of values to draw.
    pub fn distributions(&self) -> Vec<Distribution> {
        let has_extremes = self.inputs.iter().any(|input| input.values == Values::Any);
        Distribution::ALL.into_iter().filter(|&style| has_extremes || !is_extreme(style)).collect()
    }

    pub fn draw(&self, sizes: &[usize], style: Distribution, random: &mut Random) -> Result<Vec<Tensor>, Diagnostic> {
        let tensor =
            |input: &Input| Tensor::from_fn(input.dtype, &input.sizes(sizes), |_| input.element(sizes, style, random));
        self.inputs.iter().map(tensor).collect()
    }

    /// Whether tensors of the right shapes hold only values that the task allows.
    pub fn allows(&self, sizes: &[usize], tensors: &[Tensor]) -> bool {
        self.inputs.iter().zip(tensors).all(|(input, x)| x.iter().all(|cell| input.allows(sizes, cell.as_f64())))
    }

    /// Such as `(rows, heads * width)`.
    pub fn shape_of(&self, input: &Input) -> String {
        let factor = |factor: &Factor| match *factor {
            Factor::Fixed(size) => size.to_string(),
            Factor::Axis(axis) => self.axes[axis].name.clone(),
        };
        let axes = Vec::from_iter(input.shape.iter().map(|axis| Vec::from_iter(axis.iter().map(factor)).join(" * ")));
        format!("({}{})", axes.join(", "), if axes.len() == 1 { "," } else { "" })
    }

    /// What the learner is told of an input.
    pub fn describe(&self, input: &Input) -> String {
        let values = match input.values {
            _ if input.is_size => return "a plain int".to_owned(),
            Values::Finite => String::new(),
            Values::Any if input.dtype.is_float() => ", with NaN and infinities".to_owned(),
            Values::Any => ", of any size".to_owned(),
            Values::Positive => ", positive".to_owned(),
            Values::Between(low, high) => format!(", from {low} to {high}"),
            Values::Below(axis) => format!(", from 0 to {} − 1", self.axes[axis].name),
        };
        format!("{} {}{values}", self.shape_of(input), input.dtype)
    }

    /// Such as `rows ≥ 2`, for each axis that is never 1.
    pub fn least_sizes(&self) -> impl Iterator<Item = String> {
        self.axes.iter().filter(|axis| *axis.sizes.start() > 1).map(|Axis { name, sizes }| {
            format!("{name} {} {}", if sizes.start() == sizes.end() { "=" } else { "≥" }, sizes.start())
        })
    }
}

impl Input {
    fn sizes(&self, sizes: &[usize]) -> Vec<usize> {
        let size = |factor: &Factor| match *factor {
            Factor::Fixed(size) => size,
            Factor::Axis(axis) => sizes[axis],
        };
        self.shape.iter().map(|axis| axis.iter().map(size).fold(1, usize::saturating_mul)).collect()
    }

    fn cells(&self, sizes: &[usize]) -> usize {
        shape::checked_len(self.dtype, &self.sizes(sizes)).unwrap_or(usize::MAX)
    }

    fn bounds(&self, sizes: &[usize]) -> Option<(f64, f64)> {
        match self.values {
            Values::Below(axis) if self.is_size => Some((sizes[axis] as f64, sizes[axis] as f64)),
            Values::Below(axis) => Some((0.0, sizes[axis] as f64 - 1.0)),
            Values::Between(low, high) => Some((low, high)),
            Values::Finite if self.dtype.is_integer() => Some((if self.dtype.is_unsigned() { 0.0 } else { -9.0 }, 9.0)),
            Values::Positive if self.dtype.is_integer() => Some((1.0, 9.0)),
            _ => None,
        }
    }

    fn allows(&self, sizes: &[usize], value: f64) -> bool {
        match (self.bounds(sizes), self.values) {
            (Some((low, high)), _) => (low..=high).contains(&value),
            (_, Values::Positive) => value > 0.0 && value.is_finite(),
            (_, values) => values == Values::Any || value.is_finite(),
        }
    }

    fn element(&self, sizes: &[usize], style: Distribution, random: &mut Random) -> Scalar {
        let style = if is_extreme(style) && self.values != Values::Any { Distribution::Small } else { style };
        let drawn = style.element(self.dtype, random).to(self.dtype);
        let is_whole = self.dtype.is_integer() || matches!(self.values, Values::Below(_));
        let Some((low, high)) = self.bounds(sizes) else {
            let size = drawn.as_f64().abs();
            return if self.values == Values::Positive {
                Scalar::Float(if size > 0.0 { size } else { 1.0 })
            } else {
                drawn
            };
        };
        let anywhere = low + (high - low) * random.unit();
        let value = match style {
            Distribution::Large => random.pick(&[low, high, anywhere]),
            Distribution::Ties if is_whole => random.pick(&[low, high]),
            Distribution::Small | Distribution::Zeros if self.allows(sizes, drawn.as_f64()) => drawn.as_f64(),
            _ if is_whole => (low + (high - low + 1.0) * random.unit()).floor(),
            _ if self.allows(sizes, drawn.as_f64()) => drawn.as_f64(),
            Distribution::Small => anywhere.round(),
            _ => anywhere,
        };
        Scalar::Float((if is_whole { value.round() } else { value }).clamp(low, high))
    }
}

fn is_extreme(style: Distribution) -> bool {
    matches!(style, Distribution::NonFinite | Distribution::Limits)
}

/// What stands between commas.
pub fn parts(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').map(str::trim).filter(|part| !part.is_empty())
}

fn range<T: std::str::FromStr + PartialOrd>(text: &str) -> Option<(T, T)> {
    let (low, high) = text.split_once("..")?;
    low.trim().parse().ok().zip(high.trim().parse().ok()).filter(|(low, high)| low <= high)
}
