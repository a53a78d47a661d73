//! The numbers and sizes that two programs name, and their neighbours. A program's behaviour changes there.

use stepfold_base::limits::MAX_COMPARED_ELEMENTS;
use stepfold_ir::{Graph, NodeId};
use stepfold_ops::Attr;
use stepfold_tensor::{DType, Scalar, Tensor, TensorType, shape};

/// A constant with more distinct elements holds weights, not thresholds.
const MOST_IN_A_CONSTANT: usize = 16;
const MOST_NUMBERS: usize = 128;
/// The first numbers are also tried in pairs, for tests such as `2 * x == 42`.
const MOST_PAIRED: usize = 8;
/// The size of a free axis while values are tried, so that one trial takes many.
const BATCH: usize = 16;

pub struct Thresholds {
    /// Those of only one program come first.
    numbers: Vec<Scalar>,
}

fn collect(attr: &Attr, found: &mut Vec<Scalar>) {
    match attr {
        Attr::Int(n) => found.push(Scalar::Int((*n).into())),
        Attr::Float(x) => found.push(Scalar::Float(*x)),
        Attr::List(items) => items.iter().for_each(|item| collect(item, found)),
        Attr::Tensor(value) if value.dtype() != DType::Bool => {
            let own = distinct(value.iter(), MOST_IN_A_CONSTANT + 1);
            found.extend(own.iter().filter(|_| own.len() <= MOST_IN_A_CONSTANT));
        }
        _ => {}
    }
}

fn distinct(numbers: impl Iterator<Item = Scalar>, most: usize) -> Vec<Scalar> {
    let mut kept: Vec<Scalar> = Vec::new();
    for number in numbers {
        if kept.len() == most {
            break;
        }
        if !kept.iter().any(|other| other.identical(number)) {
            kept.push(number);
        }
    }
    kept
}

fn numbers_in(graph: &Graph) -> Vec<Scalar> {
    let mut found = Vec::new();
    for id in (0..graph.node_count() as u32).map(NodeId) {
        graph[id].attrs.iter().for_each(|(_, attr)| collect(attr, &mut found));
    }
    distinct(found.into_iter().filter(|x| x.is_finite()), 16 * MOST_NUMBERS)
}

impl Thresholds {
    pub fn in_programs(programs: [&Graph; 2]) -> Thresholds {
        let sides = programs.map(numbers_in);
        let mut numbers = sides.concat();
        numbers.sort_by_cached_key(|number| sides.iter().all(|side| side.contains(number)));
        Thresholds { numbers: distinct(numbers.into_iter(), MOST_NUMBERS) }
    }

    /// Whether a number is as large or as small as one that a program names.
    pub fn is_near(&self, x: f64) -> bool {
        self.numbers.iter().any(|named| (0.5..=2.0).contains(&(x / named.as_f64()).abs()))
    }

    /// The likeliest first.
    fn values(&self, dtype: DType) -> Vec<Scalar> {
        let plus = |x: Scalar, step: i128| match x {
            Scalar::Int(n) => Scalar::Int(n + step),
            _ => Scalar::Float(x.as_f64() + step as f64),
        };
        let next = |x: Scalar, step: i128| {
            let bits = x.to(dtype).to_bits(dtype).saturating_add_signed(step);
            if dtype.is_float() { Scalar::from_bits(bits, dtype) } else { x }
        };
        let around = |&x: &Scalar| {
            let scaled = [-1.0, 0.5, 2.0].map(|factor| Scalar::Float(x.as_f64() * factor));
            [[plus(x, 1), plus(x, -1), next(x, 1), next(x, -1)].as_slice(), &scaled].concat()
        };
        let paired = Vec::from_iter(self.numbers.iter().take(MOST_PAIRED).map(|x| x.as_f64()));
        let pairs =
            paired.iter().flat_map(|&a| paired.iter().map(move |&b| [(a + b) / 2.0, a - b, a / b, a + b, a * b]));
        let roots = paired.iter().map(|&a| libm::sqrt(a));
        let derived = pairs.flatten().chain(roots).map(Scalar::Float);
        let all = self.numbers.iter().copied().chain(self.numbers.iter().flat_map(around)).chain(derived);
        distinct(all.map(|x| x.to(dtype)).filter(|x| x.is_finite()), usize::MAX)
    }

    fn sizes(&self) -> Vec<usize> {
        /// One more than a byte can count is always worth a try.
        const PAST_A_BYTE: usize = 257;
        let whole = self.numbers.iter().map(|x| x.as_f64().abs()).filter(|x| x.fract() == 0.0);
        let named = whole.filter(|&x| x >= 2.0 && x < MAX_COMPARED_ELEMENTS as f64).map(|x| x as usize);
        let mut sizes: Vec<usize> = named.flat_map(|size| [size + 1, size, size - 1]).collect();
        sizes.extend((!sizes.is_empty()).then_some(PAST_A_BYTE));
        sizes.sort_unstable();
        sizes.dedup();
        sizes
    }

    /// The inputs of each trial: values on small shapes, and then sizes from the smallest up.
    pub fn trials<'a>(&'a self, types: &'a [TensorType], most: usize) -> impl Iterator<Item = Vec<Tensor>> + 'a {
        let has_free_size = types.iter().any(|ty| ty.shape().is_none());
        let sizes = self.sizes().into_iter().filter(move |_| has_free_size);
        let of_size = |size: usize| [vec![size], vec![size, 2], vec![2, size], vec![size, size], vec![2, 2, size]];
        let sized = sizes.flat_map(of_size).filter_map(|free| counting(types, &free));
        self.value_trials(types).take(most / 2).chain(sized).take(most)
    }

    fn value_trials<'a>(&'a self, types: &'a [TensorType]) -> impl Iterator<Item = Vec<Tensor>> + 'a {
        let values: Vec<Vec<Scalar>> = types.iter().map(|ty| self.values(ty.dtype)).collect();
        let count = values.iter().map(Vec::len).max().unwrap_or(0);
        let input = move |at: usize, free: &[usize], index: &dyn Fn(usize, usize) -> usize| {
            let (sizes, own) = (shape_of(&types[at], free)?, &values[at]);
            let len = shape::len(&sizes);
            let value = |cell| own.get(index(cell, len) % own.len().max(1)).copied().unwrap_or(Scalar::Int(0));
            Tensor::from_fn(types[at].dtype, &sizes, value).ok()
        };
        let (named, paired) = (self.numbers.len(), self.numbers.len().min(MOST_PAIRED));
        let round = move |round: usize| {
            let each = |free: &[usize], index: &dyn Fn(usize, usize, usize) -> usize| {
                (0..types.len())
                    .map(|at| input(at, free, &|cell, len| index(at, cell, len)))
                    .collect::<Option<Vec<_>>>()
            };
            let is_batched = types.iter().all(|ty| ty.shape().is_none_or(|sizes| shape::len(&sizes) >= BATCH));
            // One value throughout reaches a test on a sum or a maximum, and a run of them covers many at once.
            let uniform = (round < 3 * named || !is_batched).then(|| each(&[1], &|_, _, _| round));
            let run = (round * BATCH < count).then(|| each(&[BATCH], &|_, cell, len| round * len + cell));
            let square = (round * BATCH < count).then(|| each(&[4, 4], &|_, cell, len| round * len + cell));
            // Each input counts at its own pace, so that pairs of values meet.
            let pace = |at: usize, cell: usize, len: usize| (round * len + cell) / paired.pow(at as u32 % 2) % paired;
            let mixed = (types.len() > 1 && round < paired * paired).then(|| each(&[BATCH], &pace));
            [run, uniform, mixed, square].into_iter().flatten().flatten().collect::<Vec<_>>()
        };
        (0..count).flat_map(round)
    }
}

/// The type's shape, with `free` for an unknown rank and its last sizes for unknown ones.
fn shape_of(ty: &TensorType, free: &[usize]) -> Option<Vec<usize>> {
    let mut offered = free.iter().copied().cycle();
    let known = |dims: &Vec<Option<usize>>| dims.iter().map(|dim| dim.or_else(|| offered.next())).collect();
    let sizes: Vec<usize> = ty.dims.as_ref().map_or_else(|| Some(free.to_vec()), known)?;
    (shape::checked_len(ty.dtype, &sizes).ok()? <= MAX_COMPARED_ELEMENTS).then_some(sizes)
}

/// Inputs in which every position counts: none is 0, and the last is the largest.
fn counting(types: &[TensorType], free: &[usize]) -> Option<Vec<Tensor>> {
    /// A square of a large size would use up the search.
    const MOST_IN_A_GRID: usize = 1 << 16;
    let input = |ty: &TensorType| {
        let sizes = shape_of(ty, free).filter(|sizes| free.len() == 1 || shape::len(sizes) <= MOST_IN_A_GRID)?;
        let len = shape::len(&sizes);
        let last = if ty.dtype.is_inexact() { len.max(2) } else { 2 };
        Tensor::from_fn(ty.dtype, &sizes, |at| Scalar::Int(if at + 1 == len { last as i128 } else { 1 })).ok()
    };
    types.iter().map(input).collect()
}
