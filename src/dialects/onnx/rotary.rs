//! Rotary position embedding, which turns pairs of cells by an angle that grows with the token's position.

use super::arguments::{Arguments, Known, known};
use super::attention::{heads_of, split_heads};
use super::rows::{alike, float, op, optional, usually};
use super::terms::{Inputs, Terms};
use stepfold_ops::primitive::{Bounds, Term};
use stepfold_ops::{AttrDef, Class, Lowered, Lowering, OpDef, Signature};
use stepfold_tensor::{DType, DTypes};

const DOC: &str = "Turns pairs of cells in each head by an angle that depends on the token's position.";
#[rustfmt::skip]
const ATTRS: &[AttrDef] = &[
    optional("num_heads"), usually("rotary_embedding_dim", 0), usually("interleaved", 0), usually("is_packed_batching", 0), float("scale", 1.0),
];

#[rustfmt::skip]
pub static OPS: &[OpDef] = &[
    op("onnx.RotaryEmbedding", 3..=4, Class::PointwiseReduction, DOC, (|site| alike(site, geometry(site, [1, 2, 3])), |op| embed(op, [1, 2, 3]))).attrs(ATTRS.split_at(3).0),
    op("com.microsoft.RotaryEmbedding", 4..=4, Class::PointwiseReduction, DOC, (|site| alike(site, geometry(site, [2, 3, 1])), |op| embed(op, [2, 3, 1]))).attrs(ATTRS),
];

/// The inputs that hold the cosines, the sines and the positions.
type Tables = [usize; 3];

/// The number of heads, and of pairs that turn in each.
fn geometry(site: &Signature, [cos, sin, positions]: Tables) -> Known<(usize, usize)> {
    site.require_alike([0, cos, sin], DTypes::FLOAT).and(site.require_alike([positions], DTypes::INDEX))?;
    site.one_of("is_packed_batching", &[0])?;
    site.require(site.attrs.get("scale").is_none() || site.float("scale") == 1.0, || {
        "cannot run in stepfold with a scale".to_owned()
    })?;
    let table = site.of_rank(cos, if site.operand_of(positions).is_some() { 2 } else { 3 })?;
    site.require_dims(sin, &table)?;
    let listed = known(table[table.len() - 1])?;
    let [batch, heads, tokens, width] = match *site.ranked(0)? {
        // The tables then tell the width of a head.
        [batch, tokens, all] if site.op.dialect() != "onnx" && !site.is_set("num_heads") => {
            [batch, site.share(all, listed.saturating_mul(2), "its last axis")?, tokens, Some(2 * listed)]
        }
        _ => heads_of(site, 0, "num_heads")?,
    };
    site.require_spreads(positions, &[batch, tokens])?;
    let width = known(width)?;
    let turned =
        Some(site.dim(site.attrs.int("rotary_embedding_dim").into())?).filter(|&turned| turned > 0).unwrap_or(width);
    site.require(turned % 2 == 0 && turned <= width && turned / 2 <= listed, || {
        format!("cannot turn {turned} cells of a head of {width} by tables of {listed} angles")
    })?;
    Ok((known(heads)?, turned / 2))
}

/// `x` is heads. The cosines and sines are batch × tokens × pairs, and cells past those pairs stay as they are.
pub fn rotated<'b>(x: Term<'b>, angles: [Term<'b>; 2], is_interleaved: bool) -> Term<'b> {
    let (&[batch, heads, tokens, width], &[rows, columns, pairs]) = (&x.shape()[..], &angles[0].shape()[..]) else {
        return x.refuse("The positions must be batch × tokens.");
    };
    let [cos, sin] = angles.map(|table| table.shaped(&[rows, 1, columns, pairs]));
    let (second_start, step) = if is_interleaved { (1, 2) } else { (pairs, 1) };
    let [first, second] = [0, second_start].map(|start| x.strided(3, start, step, pairs));
    let mut parts = [first * cos - second * sin, first * sin + second * cos];
    if is_interleaved {
        parts = parts.map(|part| part.shaped(&[batch, heads, tokens, pairs, 1]));
    }
    let turned =
        parts[0].joined(3 + usize::from(is_interleaved), &parts[1..]).shaped(&[batch, heads, tokens, 2 * pairs]);
    let whole = if width > 2 * pairs { turned.joined(3, &[x.sliced(3, 2 * pairs, width - 2 * pairs)]) } else { turned };
    whole.stage("rotated", "Turns each pair of cells by its angle at the token's position.")
}

fn embed(op: &Lowering, tables: Tables) -> Lowered {
    let (heads, pairs) = geometry(op.signature, tables)?;
    let x = split_heads(op.operands[0].widened(), heads);
    let tokens = op.shapes[0][op.shapes[0].len() - 2];
    let mut positions = op.input(tables[2]).map(|given| given.cast(DType::Int64));
    if let Some(first) = positions.filter(|given| given.rank() < 2) {
        let steps = op.indices(tokens, |at| at as i128)?;
        positions =
            Some(if first.shape().iter().all(|&size| size == 1) { first + steps } else { first }.shaped(&[1, tokens]));
    }
    let angles = [tables[0], tables[1]].map(|at| {
        let table = op.operands[at];
        positions.map_or(table, |positions| table.taken(0, positions, Bounds::Refuse)).sliced(2, 0, pairs).widened()
    });
    let y = rotated(x, angles, op.signature.is_set("interleaved"));
    op.give([if op.shape().len() == 3 { y.swapped(1, 2) } else { y }])
}
