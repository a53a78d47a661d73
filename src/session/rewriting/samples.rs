//! Sample inputs that a program accepts. Type inference prunes a search over ranks and sizes, and a run confirms it.

use std::collections::HashSet;

use super::inputs::{self, Parameter};
use super::open;
use crate::languages::Format;
use crate::{Engine, Handler};
use stepfold_data::write;
use stepfold_exec::eval::{self, Cause};
use stepfold_exec::shapes;
use stepfold_formats::program::{self, ReadOptions};
use stepfold_ir::{Graph, Node, NodeId, Type};
use stepfold_protocol::Failure;
use stepfold_protocol::rewriting::{Open, SampleInputs, Samples};
use stepfold_tensor::{Scalar, Tensor, TensorType, shape};

/// A sample with more elements is offered as `random(seed)`, not written out.
const MOST_WRITTEN: usize = 48;
/// How many choices of one attempt may be other than the first that inference allows.
const MOST_DETOURS: usize = 3;

impl Handler for SampleInputs {
    fn answer(self, engine: &mut Engine) -> Result<Samples, Failure> {
        let Open { program, inputs: texts, fetch, .. } = &self.of;
        let bytes = engine.content(program)?;
        let parameters = &open::parameters(&self.of, &bytes);
        let is_empty = |&at: &usize| {
            parameters[at].has_field
                && !parameters[at].is_optional
                && texts.get(&parameters[at].key()).is_none_or(|text| text.trim().is_empty())
        };
        let empty: Vec<usize> = (0..parameters.len()).filter(is_empty).collect();
        let values = inputs::read(parameters, texts).0;
        let mut types: Vec<_> = values.iter().map(|value| value.as_ref().map(Tensor::ty)).collect();
        for &at in &empty {
            types[at].clone_from(&parameters[at].ty);
        }
        let program = match Format::of(&bytes) {
            Format::EXPRESSION => Some(Program::Expression(&bytes)),
            Format::Go(_) => None,
            _ => program::read_file(&bytes, &ReadOptions { fetch: fetch.clone(), ..Default::default() }, &[])
                .ok()
                .map(|graph| Program::Typed(Box::new(graph))),
        };
        let mut search = Search { parameters, empty, values, types, prunes: false, trials_left: 0 };
        let found = program.and_then(|program| search.run(&program));
        // Where the program declares every shape, no others could do better.
        let texts = found.or_else(|| search.texts(Integers::Drawn)).ok_or_else(|| {
            Failure::new("No sample was found that the program accepts. Check the other fields, or type the inputs.")
        })?;
        Ok(Samples { texts: search.empty.iter().map(|&at| parameters[at].key()).zip(texts).collect() })
    }
}

enum Program<'a> {
    /// It takes its types from its inputs, and so is read again for each.
    Expression(&'a [u8]),
    Typed(Box<Graph>),
}

impl Program<'_> {
    /// The graph for inputs of these types, unless it refuses them.
    fn on(&self, types: &[Option<TensorType>]) -> Option<Graph> {
        match self {
            Program::Expression(text) => program::read_with(text, &ReadOptions::default(), types).ok(),
            Program::Typed(declared) => {
                let mut graph = Graph::clone(declared);
                for (&id, ty) in eval::parameters(declared).iter().zip(types) {
                    if let Some(ty) = ty {
                        graph.replace(id, Node { ty: Type::Tensor(ty.clone()), ..declared[id].clone() });
                    }
                }
                shapes::refine(&mut graph).is_empty().then_some(graph)
            }
        }
    }
}

/// What an input of integers holds. It may serve as indices, axes, a permutation, a divisor or a shape.
#[derive(Clone, Copy, PartialEq)]
enum Integers {
    Drawn,
    Alternating,
    Counting,
    Ones,
    Zeros,
    /// -1 and then ones, which is a shape for any tensor.
    Flattening,
}

impl Integers {
    const ALL: [Integers; 6] =
        [Self::Drawn, Self::Alternating, Self::Counting, Self::Ones, Self::Zeros, Self::Flattening];

    /// Absent where the elements are drawn at random.
    fn element(self, at: usize) -> Option<i128> {
        match self {
            Integers::Drawn => None,
            Integers::Alternating => Some((at as i128 + 1) % 2),
            Integers::Counting => Some(at as i128),
            Integers::Ones => Some(1),
            Integers::Zeros => Some(0),
            Integers::Flattening => Some(if at == 0 { -1 } else { 1 }),
        }
    }
}

struct Search<'a> {
    parameters: &'a [Parameter],
    /// The parameters that need a sample.
    empty: Vec<usize>,
    /// Of those that are given.
    values: Vec<Option<Tensor>>,
    /// As far as they are given, declared or chosen.
    types: Vec<Option<TensorType>>,
    /// False for an expression that can be read only once its inputs have shapes.
    prunes: bool,
    trials_left: usize,
}

impl Search<'_> {
    fn run(&mut self, program: &Program) -> Option<Vec<String>> {
        /// Trials times the size of the program.
        const WORK: usize = 200_000;
        let graph = program.on(&self.types);
        let size = match program {
            Program::Expression(text) => text.len() / 2,
            Program::Typed(graph) => graph.node_count(),
        };
        self.prunes = graph.is_some();
        self.trials_left = (WORK / size.max(1)).clamp(100, 10_000);
        let most_detours = if self.undecided().is_some() { MOST_DETOURS } else { 0 };
        (0..=most_detours).find_map(|detours| self.complete(program, graph.as_ref(), detours))
    }

    /// The first input whose shape is not whole yet.
    fn undecided(&self) -> Option<usize> {
        self.empty.iter().copied().find(|&at| self.types[at].as_ref().and_then(TensorType::shape).is_none())
    }

    /// Makes the remaining choices. On failure, `types` is as it was.
    fn complete(&mut self, program: &Program, graph: Option<&Graph>, detours: usize) -> Option<Vec<String>> {
        let Some(at) = self.undecided() else { return self.confirm(graph?) };
        let before = self.types[at].clone();
        let mut detours_left = Some(detours);
        for choice in self.choices(at, graph) {
            let Some(allowed) = detours_left.filter(|_| self.trials_left > 0) else { break };
            self.trials_left -= 1;
            self.types[at] = Some(choice);
            let graph = program.on(&self.types);
            if graph.is_none() && self.prunes {
                continue;
            }
            if let Some(texts) = self.complete(program, graph.as_ref(), allowed) {
                return Some(texts);
            }
            detours_left = detours.checked_sub(1);
        }
        self.types[at] = before;
        None
    }

    /// The input's type with its rank decided, or else its next size. The plainest come first.
    fn choices(&self, at: usize, graph: Option<&Graph>) -> Vec<TensorType> {
        let dtype = self.parameters[at].likely;
        let Some(dims) = self.types[at].as_ref().and_then(|ty| ty.dims.as_ref()) else {
            let first = if dtype.is_integer() { [1, 0, 2] } else { [2, 1, 0] };
            return first.into_iter().chain(3..=8).map(|rank| TensorType::ranked(dtype, vec![None; rank])).collect();
        };
        let axis = dims.iter().position(Option::is_none).unwrap_or_default();
        // The first input of a high rank is likely an image, and a later one its filter.
        let usual = match dims.len() {
            1..=3 if axis == dims.len() - 1 => 3,
            4 | 5 if at == 0 && axis == 0 => 1,
            4 | 5 if at == 0 && axis < dims.len() - 1 => 4,
            _ => 2,
        };
        let with_size = |size| {
            let mut dims = dims.clone();
            dims[axis] = Some(size);
            TensorType::ranked(dtype, dims)
        };
        likely_sizes(usual, graph).into_iter().map(with_size).collect()
    }

    /// Runs the program, since an index or a size that is computed shows only then.
    fn confirm(&mut self, graph: &Graph) -> Option<Vec<String>> {
        /// A run of this much work counts as one more trial.
        const WORK_PER_TRIAL: u64 = 10_000;
        let has_integers = self.empty.iter().any(|&at| self.parameters[at].likely.is_integer());
        for integers in Integers::ALL.into_iter().take(if has_integers { usize::MAX } else { 1 }) {
            let texts = self.texts(integers)?;
            let mut values = self.values.clone();
            for (&at, text) in self.empty.iter().zip(&texts) {
                values[at] = Some(self.parameters[at].parse(text).ok()?.0);
            }
            let trace = eval::trace(graph, &values);
            if !trace.results.iter().any(|result| result.as_ref().is_err_and(|lack| lack.cause == Cause::Failed)) {
                return Some(texts);
            }
            self.trials_left = self.trials_left.saturating_sub(1 + (trace.work / WORK_PER_TRIAL) as usize);
        }
        None
    }

    /// Absent while a shape is undecided.
    fn texts(&self, integers: Integers) -> Option<Vec<String>> {
        let text =
            |&at: &usize| sample(&self.parameters[at], &self.types[at].as_ref()?.shape()?, at as u64 + 1, integers);
        self.empty.iter().map(text).collect()
    }
}

fn sample(parameter: &Parameter, sizes: &[usize], seed: u64, integers: Integers) -> Option<String> {
    const MOST_IN_A_PATTERN: usize = 100_000;
    let dtype = parameter.ty.as_ref().map_or(parameter.likely, |ty| ty.dtype);
    let count = shape::checked_len(dtype, sizes).unwrap_or(usize::MAX);
    let value = if dtype.is_integer() && integers != Integers::Drawn && count <= MOST_IN_A_PATTERN {
        Tensor::from_fn(dtype, sizes, |at| Scalar::Int(integers.element(at).unwrap_or_default()).to(dtype))
    } else if (1..=MOST_WRITTEN).contains(&count) {
        parameter.random(seed, sizes)
    } else if parameter.usual_sizes() == sizes {
        return Some(format!("random({seed})"));
    } else {
        return Some(format!("random({seed}, {})", shape::bracketed(sizes)));
    };
    value.ok().as_ref().map(write::literal)
}

/// Small sizes, and those that the program speaks of: in its types, as an index, or as a shape to be split.
fn likely_sizes(usual: usize, graph: Option<&Graph>) -> Vec<usize> {
    const LARGEST: usize = 1 << 20;
    const MOST_TRIED: usize = 64;
    const MOST_NODES_READ: usize = 500;
    let (mut dims, mut numbers, mut products) = (Vec::new(), Vec::new(), Vec::new());
    let nodes = graph.iter().flat_map(|graph| (0..graph.node_count() as u32).map(|id| &graph[NodeId(id)]));
    for node in nodes.take(MOST_NODES_READ) {
        dims.extend(node.ty.as_tensor().and_then(|ty| ty.dims.as_ref()).into_iter().flatten().flatten());
        let short = node.attrs.iter().filter(|(_, attr)| attr.as_tensor().is_none_or(|tensor| tensor.len() <= 8));
        for list in short.filter_map(|(_, attr)| attr.as_ints().or_else(|| Some(vec![attr.as_int()?]))) {
            let sizes = list.iter().filter_map(|number| usize::try_from(number.unsigned_abs()).ok());
            numbers.extend(sizes.clone().flat_map(|size| [size, size.saturating_add(1)]));
            products.push(sizes.fold(1, usize::saturating_mul));
        }
    }
    let parts = products.iter().flat_map(|&whole| (1..=8).filter(move |by| whole % by == 0).map(move |by| whole / by));
    let all = [usual, 3, 2, 4].into_iter().chain(dims).chain(numbers).chain(parts).chain(1..=16);
    let mut seen = HashSet::new();
    let mut sizes: Vec<usize> = all.filter(|&size| (2..=LARGEST).contains(&size) || size == usual).collect();
    sizes.retain(|&size| seen.insert(size));
    sizes.truncate(MOST_TRIED);
    // A size of 1 broadcasts, so it would suit nearly anywhere and show little.
    sizes.extend((usual != 1).then_some(1));
    sizes
}
