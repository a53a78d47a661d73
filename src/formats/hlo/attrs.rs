//! An instruction's op and attributes, under StableHLO's names.

use super::syntax::{Cursor, Instruction, Parsed};
use stepfold_base::diagnostic::{Diagnostic, Span};
use stepfold_base::limits::MAX_RANK;
use stepfold_base::scanner::Token;
use stepfold_ops::{Attr, Attrs};

/// They tell the compiler something, and leave the value alone.
#[rustfmt::skip]
const HINTS: &[&str] = &[
    "async_execution_thread", "backend_config", "control-predecessors", "frontend_attributes", "metadata", "origin",
    "output_to_operand_aliasing", "result_accuracy", "sharding", "statistics",
];
/// The computations that become an op's regions, in order.
pub const REGIONS: [&str; 3] = ["select", "scatter", "to_apply"];

/// The op that an opcode is.
pub fn op_name(opcode: &str) -> String {
    let name = match opcode {
        "broadcast" => "broadcast_in_dim",
        "dot" => "dot_general",
        "opt-barrier" => "optimization_barrier",
        "topk" => "top_k",
        other => &other.replace('-', "_"),
    };
    let [stable, client] = ["stablehlo", "chlo"].map(|dialect| format!("{dialect}.{name}"));
    if stepfold_dialects::find(&stable).is_none() && stepfold_dialects::find(&client).is_some() {
        client
    } else {
        stable
    }
}

fn renamed<'t>(opcode: &str, name: &'t str) -> &'t str {
    match (opcode, name) {
        ("broadcast", "dimensions") => "broadcast_dimensions",
        ("transpose", "dimensions") => "permutation",
        ("concatenate" | "get-dimension-size" | "scan" | "sort", "dimensions") => "dimension",
        ("compare", "direction") => "comparison_direction",
        ("compare", "type") => "compare_type",
        (_, "dynamic_slice_sizes") => "slice_sizes",
        (_, "lhs_batch_dims") => "lhs_batching_dimensions",
        (_, "rhs_batch_dims") => "rhs_batching_dimensions",
        (_, "lhs_contracting_dims") => "lhs_contracting_dimensions",
        (_, "rhs_contracting_dims") => "rhs_contracting_dimensions",
        (_, "lhs_ragged_dims") => "lhs_ragged_dimensions",
        (_, "rhs_group_dims") => "rhs_group_dimensions",
        _ => name,
    }
}

fn meaningful<'i, 't>(instruction: &'i Instruction<'t>) -> impl Iterator<Item = &'i (Token<'t>, Cursor<'t>)> {
    instruction.attrs.0.iter().filter(|(name, _)| !HINTS.contains(&name.text) && !REGIONS.contains(&name.text))
}

/// For an op that stepfold knows, which itself refuses a name that it does not have.
pub fn translated(instruction: &Instruction) -> Parsed<Attrs> {
    let opcode = instruction.opcode.text;
    let mut attrs = Attrs::new();
    for &(name, value) in meaningful(instruction) {
        let mut columns = |names: [&str; 3], rows: Vec<[i64; 3]>| {
            (0..3).for_each(|at| attrs.set(names[at], Attr::ints(rows.iter().map(|row| row[at]))));
        };
        match (opcode, renamed(opcode, name.text)) {
            ("slice", "slice") => columns(
                ["start_indices", "limit_indices", "strides"],
                value.whole(|value| value.list(["{", "}"], Cursor::range))?,
            ),
            ("pad", "padding") => {
                columns(["edge_padding_low", "edge_padding_high", "interior_padding"], value.whole(Cursor::paddings)?);
            }
            (_, "window") => window(opcode, value, &mut attrs)?,
            (_, "dim_labels") => dim_labels(value, &mut attrs)?,
            (_, "operand_precision") => {
                let cases = value.whole(|value| value.list(["{", "}"], Cursor::name))?;
                attrs.set("precision_config", Attr::List(cases.iter().map(|case| upper(case.text)).collect()));
            }
            ("rng-bit-generator", "algorithm") => {
                attrs.set("rng_algorithm", upper(value.rest().trim_start_matches("rng_")))
            }
            ("scan", "num_carries") => {
                let carried: u32 = value.whole(Cursor::number)?;
                let counts = [
                    ("operandSegmentSizes", instruction.operands.len()),
                    ("resultSegmentSizes", instruction.shape.leaf_count()),
                ];
                for (name, all) in counts {
                    attrs.set(name, Attr::ints([all as i64 - i64::from(carried), carried.into()]));
                }
            }
            // A product is computed in the full precision of its types.
            (_, "algorithm") => {}
            (_, "dimension") => {
                let axis = value.whole(|value| value.bracketed()?.whole(Cursor::number))?;
                attrs.set("dimension", Attr::Int(axis));
            }
            (_, name) => attrs.set(name, plain(value)?),
        }
    }
    Ok(attrs)
}

/// For an op that stepfold does not know.
pub fn as_written(instruction: &Instruction) -> Attrs {
    meaningful(instruction)
        .map(|(name, value)| (name.text.replace('-', "_"), Attr::Str(value.unquoted().into())))
        .collect()
}

pub fn of_custom_call(instruction: &Instruction) -> Attrs {
    let text = |name| instruction.attrs.get(name).map_or("", Cursor::unquoted);
    let mut attrs = Attrs::new().with("call_target_name", Attr::Str(text("custom_call_target").into()));
    if text("custom_call_has_side_effect") == "true" {
        attrs.set("has_side_effect", Attr::Bool(true));
    }
    // A routine's options are written as in MLIR: `{uplo = 76 : ui8}`.
    let option = |field: &str| {
        let (name, value) = field.split_once('=')?;
        Some((name.trim().to_owned(), Attr::Int(value.split(':').next()?.trim().parse().ok()?)))
    };
    let options: Attrs =
        text("backend_config").trim_matches(['{', '}']).split(',').take(64).filter_map(option).collect();
    if options.is_empty() { attrs } else { attrs.with("mhlo.backend_config", Attr::Dict(options)) }
}

fn upper(case: &str) -> Attr {
    Attr::Str(case.to_uppercase().into())
}

fn plain(value: Cursor) -> Parsed<Attr> {
    let text = value.rest();
    if text.starts_with('{') {
        return value.whole(|value| value.list(["{", "}"], Cursor::number)).map(Attr::ints);
    }
    let parsed = text.parse().map(Attr::Int).or_else(|_| text.parse().map(Attr::Float));
    Ok(parsed.or_else(|_| text.parse().map(Attr::Bool)).unwrap_or_else(|_| upper(text)))
}

/// `{size=2x2 stride=2x1 pad=0_1x1_1}`.
fn window(opcode: &str, value: Cursor, attrs: &mut Attrs) -> Parsed<()> {
    let is_convolution = opcode == "convolution";
    for (field, value) in value.record()?.0 {
        let name = match field.text {
            // The kernel's shape says the same.
            "size" if is_convolution => continue,
            "size" => "window_dimensions",
            "stride" => "window_strides",
            "lhs_dilate" if is_convolution => "lhs_dilation",
            "rhs_dilate" if is_convolution => "rhs_dilation",
            "lhs_dilate" => "base_dilations",
            "rhs_dilate" => "window_dilations",
            "rhs_reversal" => "window_reversal",
            "pad" => {
                let pairs = value.whole(Cursor::paddings)?.into_iter().map(|[low, high, _]| Attr::ints([low, high]));
                attrs.set("padding", Attr::List(pairs.collect()));
                continue;
            }
            other => return Err(field.error(format!("A window has no field named {other:.40}."))),
        };
        attrs.set(name, Attr::ints(value.whole(|value| value.each_axis(Cursor::number))?));
    }
    Ok(())
}

/// `b01f_01io->b01f` names the axes of the input, the kernel and the output.
fn dim_labels(value: Cursor, attrs: &mut Attrs) -> Parsed<()> {
    const BATCH_AND_FEATURE: [(char, &str); 2] = [('b', "batch"), ('f', "feature")];
    const FEATURES: [(char, &str); 2] = [('i', "input_feature"), ('o', "output_feature")];
    let misfit = || Diagnostic::at(Span::new(value.at, value.text.len()), "Write dim_labels as in b01f_01io->b01f.");
    let (input, rest) = value.rest().split_once('_').ok_or_else(misfit)?;
    let (kernel, output) = rest.split_once("->").ok_or_else(misfit)?;
    let tensors =
        [("input", input, BATCH_AND_FEATURE), ("kernel", kernel, FEATURES), ("output", output, BATCH_AND_FEATURE)];
    for (tensor, labels, letters) in tensors {
        let axis = |label: char| labels.find(label).map(|axis| axis as i64);
        for (letter, role) in letters {
            attrs.set(&format!("{tensor}_{role}_dimension"), Attr::Int(axis(letter).ok_or_else(misfit)?));
        }
        attrs.set(&format!("{tensor}_spatial_dimensions"), Attr::ints(('0'..='9').map_while(axis)));
    }
    Ok(())
}

impl Cursor<'_> {
    /// Items with an `x` between them.
    fn each_axis<T>(&mut self, item: impl Fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while items.len() < MAX_RANK && self.eat_char('x') {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Two numbers and perhaps a third, with `sign` between them.
    fn triple(&mut self, sign: &str, usual_third: i64) -> Parsed<[i64; 3]> {
        let first = self.number()?;
        self.expect(sign)?;
        Ok([first, self.number()?, if self.eat(sign) { self.number()? } else { usual_third }])
    }

    /// `[0:5:2]`.
    fn range(&mut self) -> Parsed<[i64; 3]> {
        self.bracketed()?.whole(|range| range.triple(":", 1))
    }

    /// `1_-1_1x0_2`.
    fn paddings(&mut self) -> Parsed<Vec<[i64; 3]>> {
        self.each_axis(|axis| axis.triple("_", 0))
    }
}
