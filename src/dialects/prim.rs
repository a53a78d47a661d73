//! The primitives as ops of a program, so that a gradient which is written in them can be printed, read and run.

use std::rc::Rc;

use super::table::{Results, Types, VALUE, flag, int, ints, lowered};
use stepfold_base::diagnostic::Diagnostic;
use stepfold_base::limits::MAX_RANK;
use stepfold_ops::primitive::{
    Border, Bounds, Contract, Convolution, Index, Indexing, Join, Map, Pad, Pool, Primitive,
};
use stepfold_ops::primitive::{Reduce, ReduceKind, Scan, Slide, Sort, Sought, Widths, functions};
use stepfold_ops::{Attr, AttrDef, AttrKind, Attrs, Class, EffectKind, Meaning, OpDef, OpResult, Signature, Site};
use stepfold_tensor::{Layout, TensorType};

/// The cases of an enumeration, with what the text calls each.
struct Cases<T: 'static>(&'static str, &'static [&'static str], &'static [T]);

#[rustfmt::skip]
const KIND: Cases<ReduceKind> = {
    use ReduceKind::*;
    Cases("kind", &["sum", "product", "mean", "norm", "min", "max", "all", "any", "argmin", "argmax"], &[Sum, Prod, Mean, Norm, Min, Max, All, Any, ArgMin, ArgMax])
};
#[rustfmt::skip]
const COMBINE: Cases<Option<ReduceKind>> = {
    use ReduceKind::*;
    Cases("combine", &["replace", "sum", "product", "mean", "min", "max", "all", "any"], &[None, Some(Sum), Some(Prod), Some(Mean), Some(Min), Some(Max), Some(All), Some(Any)])
};
#[rustfmt::skip]
const BOUNDS: Cases<Bounds> = Cases("bounds", &["refuse", "from_end", "clamp", "skip"], &[Bounds::Refuse, Bounds::FromEnd, Bounds::Clamp, Bounds::Skip]);
#[rustfmt::skip]
const BORDER: Cases<Border> = Cases("border", &["constant", "reflect", "symmetric", "edge", "wrap"], &[Border::Constant, Border::Reflect, Border::Symmetric, Border::Edge, Border::Wrap]);
const SOUGHT: AttrDef = AttrDef::bare("sought", AttrKind::Choice(&["output", "input", "filter"], Some("output")));

impl<T: Copy + PartialEq> Cases<T> {
    const fn def(&self) -> AttrDef {
        AttrDef::bare(self.0, AttrKind::Choice(self.1, None))
    }

    fn write(&self, case: T) -> Option<(&'static str, Attr)> {
        Some((self.0, Attr::Str(self.1[self.2.iter().position(|&own| own == case)?].into())))
    }

    fn read(&self, attrs: &Attrs) -> Option<T> {
        Some(self.2[self.1.iter().position(|&name| name == attrs.text(self.0))?])
    }
}

const fn primitive(name: &'static str, class: Class, doc: &'static str, attrs: &'static [AttrDef]) -> OpDef {
    lowered(name, 1, class, doc, (types, |op| op.as_primitive(read(op.signature)?))).variadic().attrs(attrs)
}

#[rustfmt::skip]
pub(super) static OPS: &[OpDef] = &[
    primitive("prim.map", Class::Pointwise, "Applies a function to the elements at each place, after broadcasting.", &[AttrDef::bare("function", AttrKind::Text)]),
    primitive("prim.reduce", Class::Reduction, "Combines the elements along the given axes.", &[KIND.def(), ints("axes"), flag("keep_dims")]),
    primitive("prim.scan", Class::Reduction, "Gives every partial result along one axis.", &[KIND.def(), int("axis"), flag("exclusive"), flag("reverse")]),
    primitive("prim.contract", Class::PointwiseReduction, "Adds up products. Each axis has a label, and those below the rank are the result's.", &[ints("left"), ints("right"), int("rank"), flag("conjugate_left"), flag("conjugate_right")]),
    primitive("prim.convolution", Class::Window, "A convolution, or one of its transposes. Each slide is a window, a stride, two paddings and two dilations.", &[ints("input"), ints("filter"), ints("output"), ints("slides"), int("groups"), SOUGHT]),
    primitive("prim.pool", Class::Window, "Combines the elements under a sliding window. Each slide is a window, a stride, two paddings and two dilations.", &[KIND.def(), ints("slides")]),
    primitive("prim.gather", Class::Layout, "Reads the cells that indices name.", &[ints("shape"), ints("strides"), int("offset"), ints("indices"), BOUNDS.def()]),
    primitive("prim.scatter", Class::Reduction, "Puts updates into the cells that indices name.", &[ints("shape"), ints("strides"), int("offset"), ints("indices"), BOUNDS.def(), COMBINE.def()]),
    primitive("prim.view", Class::Layout, "Reads its operand's cells, counted row by row, from an offset with a stride for each axis.", &[ints("shape"), ints("strides"), int("offset")]),
    primitive("prim.join", Class::Layout, "Joins tensors end to end along one axis.", &[int("axis")]),
    primitive("prim.pad", Class::Layout, "Adds cells before, after and between those of each axis.", &[ints("widths"), BORDER.def()]),
    primitive("prim.sort", Class::Layout, "Gives the position of the element that sorting puts at each place.", &[int("axis"), flag("descending")]),
    OpDef::new("prim.expect", 1, "Ends the run unless a condition has the value that a gradient was written for.", Meaning::Recipe(expect)).effect(EffectKind::Check).attrs(VALUE),
];

fn expect(site: &Site) -> Results {
    let found = site.operands[0].value.as_ref().filter(|_| site.is_running);
    if found.is_some_and(|found| Some(found) != site.attrs.get("value").and_then(Attr::as_tensor)) {
        let message = "This gradient was written for inputs that take another way through a branch or a loop. \
                       Ask for it again with these inputs.";
        return Err(Diagnostic::new(message).into());
    }
    Ok(Vec::new())
}

fn types(site: &Signature) -> Types {
    let shapes: Option<Vec<Vec<usize>>> = site.operands.iter().map(|x| x.ty.shape()).collect();
    let Some(shapes) = shapes else { return Ok(vec![site.stated(0)?.clone()]) };
    for (x, sizes) in site.operands.iter().zip(&shapes) {
        stepfold_tensor::shape::checked_len(x.ty.dtype, sizes)?;
    }
    let operands: Vec<_> = site.operands.iter().zip(&shapes).map(|(x, sizes)| (x.ty.dtype, &sizes[..])).collect();
    let (dtype, sizes) = read(site)?.result_type(&operands)?;
    Ok(vec![TensorType::new(dtype, &sizes)])
}

/// The op that a primitive is, with its attributes, if a program can spell it. A custom one may be one of
/// that op's several results.
pub fn primitive_as_op(primitive: &Primitive) -> Option<(&'static OpDef, Attrs)> {
    let counts = |values: &[usize]| Attr::ints(values.iter().map(|&value| value as i64));
    let count = |value: usize| Attr::Int(value as i64);
    let slides = |slides: &[Slide]| {
        let fields = |s: &Slide| [s.window as i64, s.stride, s.before, s.after, s.dilation, s.input_dilation];
        ("slides", Attr::ints(slides.iter().flat_map(fields)))
    };
    let layout = |Layout { shape, strides, offset }: &Layout| {
        vec![("shape", counts(shape)), ("strides", Attr::ints(strides.iter().copied())), ("offset", Attr::Int(*offset))]
    };
    let indexing = |indexing: &Indexing| {
        let fields = |index: &Index| {
            let axis = index.slice_axis.map_or(-1, |axis| axis as i64);
            let first = [index.operand as i64, index.size as i64, index.stride as i64, axis, index.layout.offset];
            [&first[..], &index.layout.strides].concat()
        };
        let indices = ("indices", Attr::ints(indexing.indices.iter().flat_map(fields)));
        Some([layout(&indexing.base), vec![indices, BOUNDS.write(indexing.bounds)?]].concat())
    };
    let (name, attrs) = match primitive {
        // A dialect's own function has the name of its op.
        Primitive::Map(map) if let Some(op) = super::find(map.function.name) => return Some((op, map.attrs.clone())),
        Primitive::Map(map) => ("prim.map", vec![("function", Attr::Str(map.function.name.into()))]),
        Primitive::Reduce(Reduce { kind, axes, keep_dims }) => {
            ("prim.reduce", vec![KIND.write(*kind)?, ("axes", counts(axes)), ("keep_dims", Attr::Bool(*keep_dims))])
        }
        Primitive::Scan(scan) => {
            let flags = [("exclusive", Attr::Bool(scan.exclusive)), ("reverse", Attr::Bool(scan.reverse))];
            ("prim.scan", [&[KIND.write(scan.kind)?, ("axis", count(scan.axis))], &flags[..]].concat())
        }
        Primitive::Contract(contract) => {
            let labels = ["left", "right"].into_iter().zip(contract.labels.iter().map(|labels| counts(labels)));
            let flags = ["conjugate_left", "conjugate_right"].into_iter().zip(contract.conjugates.map(Attr::Bool));
            ("prim.contract", labels.chain(flags).chain([("rank", count(contract.rank))]).collect())
        }
        Primitive::Convolution(convolution) => {
            let sought = match convolution.sought {
                Sought::Output => "output",
                Sought::Input(_) => "input",
                Sought::Filter(_) => "filter",
            };
            let Convolution { input, filter, output, groups, .. } = &**convolution;
            let axes = [("input", counts(input)), ("filter", counts(filter)), ("output", counts(output))];
            let rest =
                [slides(&convolution.slides), ("groups", count(*groups)), (SOUGHT.name, Attr::Str(sought.into()))];
            ("prim.convolution", [axes, rest].concat())
        }
        Primitive::Pool(pool) => ("prim.pool", vec![KIND.write(pool.kind)?, slides(&pool.slides)]),
        Primitive::Gather(gather) => ("prim.gather", indexing(&gather.indexing)?),
        Primitive::Scatter(scatter) => {
            ("prim.scatter", [indexing(&scatter.indexing)?, vec![COMBINE.write(scatter.combine)?]].concat())
        }
        Primitive::View(view) => ("prim.view", layout(view)),
        Primitive::Join(join) => ("prim.join", vec![("axis", count(join.axis))]),
        Primitive::Pad(pad) => {
            let widths = pad.widths.iter().flat_map(|widths| [widths.before, widths.after, widths.between as i64]);
            ("prim.pad", vec![("widths", Attr::ints(widths)), BORDER.write(pad.border)?])
        }
        Primitive::Sort(sort) => {
            ("prim.sort", vec![("axis", count(sort.axis)), ("descending", Attr::Bool(sort.descending))])
        }
        Primitive::Custom(custom) => {
            let (algorithm, _) = custom.as_op()?;
            return Some((super::find(algorithm.op.name)?, algorithm.attrs.clone()));
        }
    };
    Some((super::find(name)?, attrs.into_iter().collect()))
}

fn read(site: &Signature) -> OpResult<Primitive> {
    decoded(site).ok_or_else(|| site.fault("has attributes that describe no primitive"))
}

fn decoded(site: &Signature) -> Option<Primitive> {
    let attrs = &site.attrs;
    let natural = |value: i64| usize::try_from(value).ok();
    let count = |name| natural(attrs.int(name));
    let counts = |name| attrs.ints(name).into_iter().map(natural).collect::<Option<Vec<usize>>>();
    let slides = || {
        let slide = |fields: &[i64]| {
            let &[window, stride, before, after, dilation, input_dilation] = fields else { return None };
            Some(Slide { window: natural(window)?, stride, before, after, dilation, input_dilation })
        };
        attrs.ints("slides").chunks(6).map(slide).collect::<Option<Vec<Slide>>>()
    };
    let layout =
        || Some(Layout { shape: counts("shape")?, strides: attrs.ints("strides"), offset: attrs.int("offset") });
    let indexing = || {
        let base = layout()?;
        let index = |fields: &[i64]| {
            let (&[operand, size, stride, axis, offset], strides) = fields.split_first_chunk()?;
            let layout = Layout { shape: base.shape.clone(), strides: strides.to_vec(), offset };
            let (operand, size, stride) = (natural(operand)?, natural(size)?, natural(stride)?);
            Some(Index { operand, layout, size, stride, slice_axis: natural(axis) })
        };
        let indices = attrs.ints("indices").chunks(5 + base.shape.len()).map(index).collect::<Option<_>>()?;
        Some(Indexing { base, indices, bounds: BOUNDS.read(attrs)? })
    };
    Some(match site.op.short_name() {
        "map" => {
            let function = functions::ALL
                .iter()
                .chain(&crate::quantized::FUNCTIONS)
                .find(|own| own.name == attrs.text("function"))?;
            Primitive::Map(Map { dtype: site.stated(0).ok().map(|ty| ty.dtype), ..Map::new(function) })
        }
        "reduce" => Primitive::reduce(KIND.read(attrs)?, &counts("axes")?, attrs.flag("keep_dims")),
        "scan" => {
            let (exclusive, reverse) = (attrs.flag("exclusive"), attrs.flag("reverse"));
            Primitive::Scan(Scan { kind: KIND.read(attrs)?, axis: count("axis")?, exclusive, reverse })
        }
        "contract" => {
            let labels: Vec<_> = [counts("left")?, counts("right")?].into_iter().take(site.operands.len()).collect();
            let rank = count("rank").filter(|rank| labels.iter().flatten().chain([rank]).all(|&n| n < 3 * MAX_RANK))?;
            let conjugates = ["conjugate_left", "conjugate_right"].map(|name| attrs.flag(name));
            Primitive::Contract(Contract { conjugates, ..Contract::new(labels, rank) })
        }
        "convolution" => {
            let sought = match attrs.text(SOUGHT.name) {
                "input" => Sought::Input(site.stated(0).ok()?.shape()?),
                "filter" => Sought::Filter(site.stated(0).ok()?.shape()?),
                _ => Sought::Output,
            };
            let (input, filter, output) = (counts("input")?, counts("filter")?, counts("output")?);
            let (slides, groups) = (slides()?, count("groups")?);
            Primitive::Convolution(Rc::new(Convolution { input, filter, output, slides, groups, sought }))
        }
        "pool" => Primitive::Pool(Pool { kind: KIND.read(attrs)?, slides: slides()? }),
        "gather" => Primitive::gather(indexing()?),
        "scatter" => Primitive::scatter(indexing()?, COMBINE.read(attrs)?),
        "view" => Primitive::View(layout()?),
        "join" => Primitive::Join(Join { axis: count("axis")? }),
        "pad" => {
            let widths = |fields: &[i64]| {
                let &[before, after, between] = fields else { return None };
                Some(Widths { before, after, between: natural(between)? })
            };
            let widths = attrs.ints("widths").chunks(3).map(widths).collect::<Option<_>>()?;
            Primitive::Pad(Pad { widths, border: BORDER.read(attrs)? })
        }
        _ => Primitive::Sort(Sort { axis: count("axis")?, descending: attrs.flag("descending") }),
    })
}
