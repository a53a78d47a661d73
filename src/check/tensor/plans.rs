//! Attributes and further operands that suit an op's first operand, for the ops where chance would seldom find any.

use super::integers::integers;
use super::tape::Tape;
use stepfold_ops::{Attr, Attrs, Class, OpDef};

pub enum Planned {
    Shape(Vec<usize>),
    /// A shape and its elements.
    Integers(Vec<usize>, Vec<i64>),
}

use Planned::{Integers, Shape};

/// The operands after the first, as many as need a plan. It keeps to what `attrs` holds, and adds to them.
pub fn plan(tape: &mut Tape, at: usize, op: &OpDef, count: usize, x: &[usize], attrs: &mut Attrs) -> Vec<Planned> {
    let mut planner = Planner { tape, at, read: 0, attrs };
    let operands = match op.name {
        "tf.MatMul" => planner.product(x, ["transpose_a", "transpose_b"]),
        "tf.BatchMatMul" | "tf.BatchMatMulV2" | "tfl.batch_matmul" => planner.product(x, ["adj_x", "adj_y"]),
        "tf.Einsum" => planner.einsum(x, count),
        "stablehlo.dot_general" => planner.dot(x),
        "tf.Conv2D" | "tf.Conv3D" | "tf.DepthwiseConv2dNative" => planner.filter(x).map(|sizes| vec![Shape(sizes)]),
        "tfl.conv_2d" | "tfl.fully_connected" => planner.layer(x),
        "stablehlo.convolution" => planner.convolution(x),
        "stablehlo.reduce_window" => planner.window(x),
        "stablehlo.gather" => planner.gather(x),
        "stablehlo.scatter" if count == 3 => planner.scatter(x),
        "tf.StridedSlice" | "tfl.strided_slice" => planner.strided_slice(x),
        "onnx.MatMul" => planner.matrix(x, [false; 2]),
        "onnx.Gemm" => planner.gemm(x),
        "onnx.Conv" => planner.channels_first_filter(x),
        "onnx.AveragePool" | "onnx.MaxPool" => planner.channels_first_window(x).map(|_| Vec::new()),
        "onnx.BatchNormalization" => x.get(1).map(|&channels| (0..4).map(|_| Shape(vec![channels])).collect()),
        "onnx.LayerNormalization" => x.last().map(|&width| (0..2).map(|_| Shape(vec![width])).collect()),
        _ => None,
    };
    operands.unwrap_or_default()
}

/// The rank that the op's first operand must have.
pub fn usual_rank(op: &OpDef) -> Option<usize> {
    match op.name {
        "tf.Conv3D"
        | "tf.MaxPool3D"
        | "tf.AvgPool3D"
        | "tf.MaxPool3DGrad"
        | "tf.MaxPool3DGradGrad"
        | "tf.AvgPool3DGrad" => Some(5),
        "tf.MatMul" | "tfl.fully_connected" | "onnx.Gemm" => Some(2),
        "tf.SoftmaxCrossEntropyWithLogits" | "tf.SparseSoftmaxCrossEntropyWithLogits" => Some(2),
        "stablehlo.reduce_window" | "stablehlo.select_and_scatter" => None,
        _ => (op.class == Class::Window).then_some(4),
    }
}

struct Planner<'a, 'b> {
    tape: &'a mut Tape<'b>,
    at: usize,
    read: usize,
    attrs: &'a mut Attrs,
}

type Plan = Option<Vec<Planned>>;

/// What TensorFlow's SAME puts before and after an axis.
fn same_padding(size: usize, window: usize, stride: usize) -> [usize; 2] {
    let total = (size.div_ceil(stride.max(1)).saturating_sub(1) * stride + window).saturating_sub(size);
    [total / 2, total - total / 2]
}

impl Planner<'_, '_> {
    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        self.read += 1;
        self.tape.pick((self.at, "plan", self.read), options)
    }

    /// Half of the time in their own order.
    fn shuffled<T: Copy>(&mut self, mut items: Vec<T>) -> Vec<T> {
        if self.pick(&[false, true]) {
            for first in 0..items.len() {
                let other = self.pick(&(first..items.len()).collect::<Vec<_>>());
                items.swap(first, other);
            }
        }
        items
    }

    /// The pattern's own value of an attribute, or else this one.
    fn settle(&mut self, name: &str, planned: Attr) -> Attr {
        let attr = self.attrs.get(name).cloned().unwrap_or(planned);
        self.attrs.set(name, attr.clone());
        attr
    }

    fn list(&mut self, name: &str, planned: impl IntoIterator<Item = usize>) -> Option<Vec<usize>> {
        let list = self.settle(name, Attr::ints(planned.into_iter().map(|n| n as i64))).as_ints()?;
        list.into_iter().map(|n| usize::try_from(n).ok().filter(|&n| n <= 256)).collect()
    }

    fn number(&mut self, name: &str, planned: usize) -> Option<usize> {
        usize::try_from(self.settle(name, Attr::Int(planned as i64)).as_int()?).ok().filter(|&n| n <= 256)
    }

    fn each(&mut self, count: usize, options: &[usize]) -> Vec<usize> {
        (0..count).map(|_| self.pick(options)).collect()
    }

    fn pad(&mut self, pairs: impl Iterator<Item = [usize; 2]>) {
        self.settle("padding", Attr::List(pairs.map(|pair| Attr::ints(pair.map(|n| n as i64))).collect()));
    }

    fn product(&mut self, x: &[usize], flags: [&str; 2]) -> Plan {
        x.get(1)?;
        let flips = flags.map(|name| {
            let planned = Attr::Bool(self.pick(&[false, true]));
            self.settle(name, planned) == Attr::Bool(true)
        });
        self.matrix(x, flips)
    }

    fn gemm(&mut self, x: &[usize]) -> Plan {
        let flips = ["transA", "transB"].map(|name| {
            let planned = self.pick(&[0, 1]);
            self.number(name, planned) != Some(0)
        });
        let Shape(y) = self.matrix(x, flips)?.pop()? else { return None };
        let columns = y[y.len() - 1 - usize::from(flips[1])];
        Some(vec![Shape(y), Shape(self.pick(&[vec![columns], vec![1, columns], Vec::new()]))])
    }

    /// A window over the axes after the batch and the channels, with its steps and its padding.
    fn channels_first_window(&mut self, x: &[usize]) -> Option<Vec<usize>> {
        let space = x.get(2..)?;
        let window = Vec::from_iter(space.iter().map(|&size| self.pick(&[2, 1, 2, 3]).min(size.max(1))));
        let window = self.list("kernel_shape", window)?;
        let is_padded = self.pick(&[false, true]);
        let pads = window.iter().chain(&window).map(|&size| usize::from(is_padded && size > 1) * self.pick(&[0, 1]));
        let [pads, strides] = [Vec::from_iter(pads), self.each(space.len(), &[1, 1, 2])];
        self.list("pads", pads)?;
        self.list("strides", strides)?;
        self.list("dilations", [])?;
        self.settle("auto_pad", Attr::Str("NOTSET".into()));
        Some(window)
    }

    fn channels_first_filter(&mut self, x: &[usize]) -> Plan {
        let (window, groups) = (self.channels_first_window(x)?, self.pick(&[1, 1, 1, x[1]]));
        let groups = self.number("group", groups)?.max(1);
        let filters = groups * self.pick(&[2, 1]);
        Some(vec![Shape([vec![filters, x[1] / groups], window].concat()), Shape(vec![filters])])
    }

    fn matrix(&mut self, x: &[usize], [is_x_flipped, is_y_flipped]: [bool; 2]) -> Plan {
        let (batch, &[rows, columns]) = x.split_last_chunk()?;
        let inner = if is_x_flipped { rows } else { columns };
        let outer = self.pick(&[1, 2, 3, inner, inner, inner, rows, 0]);
        let batch = self.pick(&[batch, batch, &[], &vec![1; batch.len()]]).to_vec();
        Some(vec![Shape([batch, if is_y_flipped { vec![outer, inner] } else { vec![inner, outer] }].concat())])
    }

    fn einsum(&mut self, x: &[usize], count: usize) -> Plan {
        let own: Vec<char> = ('a'..='z').take(x.len()).collect();
        let (mut second, mut result) = (Vec::new(), Vec::new());
        for &letter in &own {
            let (is_shared, is_kept) =
                self.pick(&[(true, false), (false, true), (true, true), (false, true), (false, false)]);
            second.extend(is_shared.then_some(letter));
            result.extend(is_kept.then_some(letter));
        }
        for letter in ['y', 'z'].into_iter().take(if count > 1 { self.pick(&[0, 1, 1, 2]) } else { 0 }) {
            second.push(letter);
            result.push(letter);
        }
        let [second, result] = [second, result].map(|letters| String::from_iter(self.shuffled(letters)));
        let operands = [String::from_iter(own), second][..count.min(2)].join(",");
        let equation = self.settle("equation", Attr::Str(format!("{operands}->{result}").into()));
        let (first, second) = equation.as_str()?.split("->").next()?.split_once(',')?;
        // An ellipsis stands for the axes that the letters leave.
        let size = |letter| {
            let from_end = first.chars().rev().filter(|c| c.is_alphabetic()).position(|other| other == letter);
            from_end.and_then(|back| x.iter().rev().nth(back).copied()).unwrap_or_else(|| self.pick(&[1, 2, 2, 3]))
        };
        Some(vec![Shape(second.chars().filter(|c| c.is_alphabetic()).take(6).map(size).collect())])
    }

    fn dot(&mut self, x: &[usize]) -> Plan {
        let axes = self.shuffled((0..x.len()).collect());
        let batches = self.pick(&[0, 0, 1, 1, 2]);
        let batch = self.list("lhs_batching_dimensions", axes.iter().copied().take(batches))?;
        let sums = self.pick(&[1, 1, 1, 2, 0]);
        let summed = self.list(
            "lhs_contracting_dimensions",
            axes.iter().rev().copied().filter(|it| !batch.contains(it)).take(sums),
        )?;
        let rank = (batch.len() + summed.len() + self.pick(&[0, 1, 1, 1, 2])).min(6);
        let axes = self.shuffled((0..rank).collect());
        let partners = self.list("rhs_batching_dimensions", axes.iter().copied().take(batch.len()))?;
        let others = axes.iter().copied().filter(|it| !partners.contains(it)).take(summed.len());
        let others = self.list("rhs_contracting_dimensions", others)?;
        let mut y = self.each(rank, &[1, 2, 2, 3]);
        for (own, partner) in batch.iter().zip(partners).chain(summed.iter().zip(others)) {
            *y.get_mut(partner)? = *x.get(*own)?;
        }
        Some(vec![Shape(y)])
    }

    /// The spatial axes, then the channels in and out.
    fn filter(&mut self, x: &[usize]) -> Option<Vec<usize>> {
        let [_, space @ .., channels] = x else { return None };
        let mut sizes: Vec<usize> = space.iter().map(|&size| self.pick(&[1, 2, 2, 3]).min(size.max(1))).collect();
        sizes.extend([*channels, self.pick(&[1, 2])]);
        Some(sizes)
    }

    /// TensorFlow Lite's weights, which have their outputs first, and a bias.
    fn layer(&mut self, x: &[usize]) -> Plan {
        let mut weights = self.filter(x)?;
        weights.rotate_right(1);
        let bias = vec![weights[0]];
        Some(vec![Shape(weights), Shape(bias)])
    }

    /// Some order of a convolution's axes: the two that `names` begins with, and then the spatial ones.
    fn layout(&mut self, names: [&str; 3], rank: usize) -> Option<Vec<usize>> {
        let axes = self.shuffled([0, rank - 1].into_iter().chain(1..rank - 1).collect());
        let ends = vec![self.number(names[0], axes[0])?, self.number(names[1], axes[1])?];
        let axes = [ends, self.list(names[2], axes[2..].iter().copied())?].concat();
        (axes.len() == rank && axes.iter().all(|&axis| axis < rank)).then_some(axes)
    }

    fn convolution(&mut self, x: &[usize]) -> Plan {
        let (rank, spatial) = (x.len(), x.len().checked_sub(2)?);
        let input =
            self.layout(["input_batch_dimension", "input_feature_dimension", "input_spatial_dimensions"], rank)?;
        let names = ["kernel_output_feature_dimension", "kernel_input_feature_dimension", "kernel_spatial_dimensions"];
        let kernel = self.layout(names, rank)?;
        self.layout(["output_batch_dimension", "output_feature_dimension", "output_spatial_dimensions"], rank)?;
        let groups = self.pick(&[1, 1, 1, x[input[1]]]);
        let groups = self.number("feature_group_count", groups)?.max(1);
        let [window, strides, holes] = [&[1, 2, 2, 3][..], &[1, 1, 2], &[1, 1, 1, 2]].map(|it| self.each(spatial, it));
        let (strides, holes) = (self.list("window_strides", strides)?, self.list("rhs_dilation", holes)?);
        if self.pick(&[false, true]) {
            let axes = input[2..].iter().zip(&window).zip(holes.iter().zip(&strides));
            self.pad(axes.map(|((&axis, size), (hole, &stride))| same_padding(x[axis], (size - 1) * hole + 1, stride)));
        }
        let (sizes, mut w) =
            ([vec![groups * self.pick(&[1, 2]), x[input[1]] / groups], window].concat(), vec![1; rank]);
        kernel.into_iter().zip(sizes).for_each(|(axis, size)| w[axis] = size);
        Some(vec![Shape(w)])
    }

    /// A scan, a pool with its channels last or first, or else no plan.
    fn window(&mut self, x: &[usize]) -> Plan {
        let rank = x.len();
        let first = self.pick(if rank < 3 { &[Some(0), None] } else { &[Some(1), Some(1), Some(2), Some(0), None] })?;
        if first == 0 {
            let scanned = self.tape.below((self.at, "scanned axis", 0), rank);
            let (reach, is_reversed) = (x.get(scanned)?.checked_sub(1)?, self.pick(&[false, true]));
            let along = |axis| usize::from(axis == scanned) * reach;
            self.list("window_dimensions", (0..rank).map(|axis| along(axis) + 1))?;
            self.pad((0..rank).map(|axis| if is_reversed { [0, along(axis)] } else { [along(axis), 0] }));
            return None;
        }
        let mut spread = |name, options: &[usize]| {
            let moving = self.each(rank - 2, options);
            self.list(name, [vec![1; first], moving, vec![1; 2 - first]].concat())
        };
        let (window, strides) = (spread("window_dimensions", &[1, 2, 2, 3])?, spread("window_strides", &[1, 1, 2])?);
        let is_padded = self.pick(&[false, true]);
        let axes = x.iter().zip(window).zip(strides);
        self.pad(
            axes.map(|((&size, window), stride)| if is_padded { same_padding(size, window, stride) } else { [0, 0] }),
        );
        None
    }

    /// Positions along `count` axes for each place of a batch, some out of range. Gives the batch's shape too.
    fn positions(&mut self, count: usize) -> Option<(Planned, Vec<usize>)> {
        let batch = self.pick(&[&[2][..], &[3], &[], &[2, 2]]).to_vec();
        let mut sizes = batch.clone();
        let vector_axis = self.pick(&[batch.len(), batch.len(), 0]);
        let vector_axis = self.number("index_vector_dim", vector_axis)?.min(batch.len());
        if count != 1 || vector_axis < batch.len() || self.pick(&[true, false]) {
            sizes.insert(vector_axis, count);
        }
        let values = (0..sizes.iter().product()).map(|_| self.pick(&[0, 1, 0, 1, 2, -1, 5])).collect();
        Some((Integers(sizes, values), batch))
    }

    fn gather(&mut self, x: &[usize]) -> Plan {
        let (axes, count) = (self.shuffled((0..x.len()).collect()), self.pick(&[1, 1, 1, 2]));
        let mut axes: Vec<usize> = axes.into_iter().take(count).collect();
        axes.sort_unstable();
        let dropped = self.list("collapsed_slice_dims", axes)?;
        let indexed = self.list("start_index_map", dropped.iter().copied())?;
        let (positions, batch) = self.positions(indexed.len())?;
        let is_whole = self.pick(&[true, true, false]);
        let size = |(axis, &size): (usize, &usize)| if dropped.contains(&axis) || !is_whole { 1 } else { size };
        self.list("slice_sizes", x.iter().enumerate().map(size))?;
        let before = self.pick(&[*dropped.first()?, *dropped.first()?, 0]);
        let kept = 0..x.len().checked_sub(dropped.len())?;
        self.list("offset_dims", kept.map(|axis| if axis < before { axis } else { axis + batch.len() }))?;
        self.list("operand_batching_dims", [])?;
        self.list("start_indices_batching_dims", [])?;
        Some(vec![positions])
    }

    fn scatter(&mut self, x: &[usize]) -> Plan {
        let axis = self.pick(&[0, 0, x.len().checked_sub(1)?]);
        let dropped = self.list("inserted_window_dims", [axis])?;
        let indexed = self.list("scatter_dims_to_operand_dims", dropped.iter().copied())?;
        let (positions, batch) = self.positions(indexed.len())?;
        let is_whole = self.pick(&[true, true, true, false]);
        let kept = x.iter().enumerate().filter(|(axis, _)| !dropped.contains(axis));
        let window: Vec<usize> = kept.map(|(_, &size)| if is_whole { size } else { size.min(1) }).collect();
        self.list("update_window_dims", batch.len()..batch.len() + window.len())?;
        self.list("input_batching_dims", [])?;
        self.list("scatter_indices_batching_dims", [])?;
        Some(vec![positions, Shape([batch, window].concat())])
    }

    /// Bounds for only the first axes, often with each end left open.
    fn strided_slice(&mut self, x: &[usize]) -> Plan {
        let named = &x[..self.pick(&[x.len(), x.len(), x.len().min(1)])];
        if self.pick(&[false, true]) {
            self.number("end_mask", (1 << named.len()) - 1)?;
        }
        let bounds = ["begin", "end", "strides"].map(|name| integers(self.tape, self.at, name, named));
        Some(bounds.into_iter().map(|(sizes, values)| Integers(sizes, values)).collect())
    }
}
