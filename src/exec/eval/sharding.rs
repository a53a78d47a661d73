//! How Shardy cuts a tensor into a part for each device of a mesh.

use stepfold_base::diagnostic::Diagnostic;
use stepfold_ir::{Graph, Node};
use stepfold_ops::Attr;
use stepfold_tensor::{DType, Layout, Tensor, TensorType, shape};

const MOST_DEVICES: usize = 1024;

/// Devices are numbered in row-major order.
struct Mesh {
    axes: Vec<String>,
    sizes: Vec<usize>,
}

pub struct Sharding {
    mesh: Mesh,
    /// For each axis of the tensor, the axes of the mesh that cut it, the outermost first.
    cuts: Vec<Vec<usize>>,
}

/// What stands between each pair of double quotes.
fn quoted(text: &str) -> impl Iterator<Item = &str> {
    text.split('"').skip(1).step_by(2)
}

impl Mesh {
    /// From a declaration such as `sdy.mesh @name = <["x"=2, "y"=4]>`. `None` for one that orders its devices otherwise.
    fn named(graph: &Graph, name: &str) -> Option<Mesh> {
        let start = format!("sdy.mesh @{name} = <[");
        let text = graph.declarations.iter().find_map(|text| text.strip_prefix(&start))?.strip_suffix("]>")?;
        let size = |axis: &str| axis.rsplit_once('=')?.1.trim().parse().ok();
        let sizes = text.split_terminator(',').map(size).collect::<Option<Vec<usize>>>()?;
        let axes: Vec<String> = quoted(text).map(str::to_owned).collect();
        let devices = sizes.iter().try_fold(1, |count: usize, &size| count.checked_mul(size))?;
        (axes.len() == sizes.len() && (1..=MOST_DEVICES).contains(&devices)).then_some(Mesh { axes, sizes })
    }
}

impl Sharding {
    /// Those of an attribute of `sdy.manual_computation`, such as `<[<@mesh, [{"x"}, {}]>, …]>`, along its manual axes.
    /// `None` if one has parts of axes or sums that are left open.
    pub fn list(graph: &Graph, node: &Node, name: &str) -> Option<Vec<Sharding>> {
        let [text, manual] = [name, "manual_axes"].map(|name| node.attrs.get(name).map(Attr::to_string));
        let (text, manual) = (text.filter(|text| !text.contains(":(") && !text.contains("unreduced"))?, manual?);
        let sharding = |text: &str| {
            let (mesh, rest) = text.split_once(',')?;
            let mesh = Mesh::named(graph, mesh.trim())?;
            let cuts = |axis: &str| {
                let names = quoted(axis).filter(|&name| quoted(&manual).any(|other| other == name));
                names.map(|name| mesh.axes.iter().position(|other| other == name)).collect()
            };
            let cuts = rest.split_once(']')?.0.split('{').skip(1).map(cuts).collect::<Option<Vec<Vec<usize>>>>()?;
            let used = cuts.concat();
            (0..used.len()).all(|at| !used[..at].contains(&used[at])).then_some(Sharding { mesh, cuts })
        };
        text.split("<@").skip(1).map(sharding).collect()
    }

    pub fn devices(&self) -> usize {
        shape::len(&self.mesh.sizes)
    }

    /// Into how many parts each axis of a tensor of this rank is cut.
    pub fn counts(&self, rank: usize) -> Result<Vec<usize>, Diagnostic> {
        if rank != self.cuts.len() {
            return Err(Diagnostic::new(format!(
                "A sharding has {} axes, but its tensor has {rank}.",
                self.cuts.len()
            )));
        }
        Ok(self.cuts.iter().map(|cuts| cuts.iter().map(|&axis| self.mesh.sizes[axis]).product()).collect())
    }

    /// Which part of each axis a device holds.
    fn parts_of(&self, device: usize) -> Vec<usize> {
        let place = shape::unravel(&self.mesh.sizes, device);
        let part = |cuts: &Vec<usize>| cuts.iter().fold(0, |part, &axis| part * self.mesh.sizes[axis] + place[axis]);
        self.cuts.iter().map(part).collect()
    }

    /// Where a device's shard lies in a tensor of this type.
    pub fn shard_layout(&self, dtype: DType, sizes: &[usize], device: usize) -> Result<Layout, Diagnostic> {
        let mut parts = self.counts(sizes.len())?.into_iter().zip(self.parts_of(device)).enumerate();
        parts.try_fold(Layout::contiguous(sizes), |whole, (axis, (count, part))| cut(dtype, &whole, axis, part, count))
    }

    /// The device that gives each part, in row-major order. Of devices that hold the same part, the first counts.
    pub fn holders(&self, counts: &[usize]) -> Vec<usize> {
        let mut holders = vec![0; shape::len(counts)];
        (0..self.devices()).rev().for_each(|device| holders[flat(&self.parts_of(device), counts)] = device);
        holders
    }

    /// The whole tensor, from each device's shard.
    pub fn joined(&self, shards: &[&Tensor]) -> Result<Tensor, Diagnostic> {
        let local = shards[0].shape();
        if shards.iter().any(|shard| shard.shape() != local) {
            return Err(Diagnostic::new("The devices give results of different shapes."));
        }
        let counts = self.counts(local.len())?;
        let holders = self.holders(&counts);
        let sizes: Vec<usize> = local.iter().zip(&counts).map(|(size, &count)| size.saturating_mul(count)).collect();
        Tensor::from_fn(shards[0].dtype(), &sizes, |at| {
            let index = shape::unravel(&sizes, at).into_iter().zip(local);
            let (part, within): (Vec<_>, Vec<_>) = index.map(|(at, size)| (at / size, at % size)).unzip();
            shards[holders[flat(&part, &counts)]].get(flat(&within, local))
        })
    }
}

fn flat(index: &[usize], sizes: &[usize]) -> usize {
    index.iter().zip(sizes).fold(0, |flat, (at, size)| flat * size + at)
}

/// Where part number `part` of `count` along an axis lies in a tensor of this type.
pub fn part_layout(
    dtype: DType,
    sizes: &[usize],
    axis: usize,
    part: usize,
    count: usize,
) -> Result<Layout, Diagnostic> {
    cut(dtype, &Layout::contiguous(sizes), axis, part, count)
}

fn cut(dtype: DType, whole: &Layout, axis: usize, part: usize, count: usize) -> Result<Layout, Diagnostic> {
    let Some(size) = whole.shape.get(axis).filter(|size| size.is_multiple_of(count)).map(|size| size / count) else {
        let ty = TensorType::new(dtype, &whole.shape);
        return Err(Diagnostic::new(format!("Axis {axis} of ({ty}) cannot be cut into {count} equal parts.")));
    };
    Ok(whole.clone().slice(axis, part * size, 1, size))
}
