//! The custom calls that JAX and TensorFlow emit for everyday code. Any other stays opaque.

use super::linalg::{factor_of, require_square};
use super::lu::{lu_of, lu_types};
use crate::find;
use crate::table::{Types, flag, lowered};
use crate::tf::unchanged;
use crate::tf_checks::assert;
use stepfold_ops::primitive::{ReduceKind, functions};
use stepfold_ops::{
    Attr, AttrDef, AttrKind, Attrs, Class, EffectKind, Lowered, Lowering, Meaning, OpDef, Signature, results,
};
use stepfold_tensor::{DType, TensorType};

static HINT: OpDef = OpDef::new("A hint for the compiler", 1, "Hands on its operand.", Meaning::Recipe(unchanged));
static ASSERTION: OpDef = OpDef::new(
    "The check of the inputs' shapes",
    1,
    "Ends the run unless its first operand is true.",
    Meaning::Recipe(assert),
)
.variadic()
.effect(EffectKind::Check)
.attrs(&[AttrDef::bare("error_message", AttrKind::Any)]);
static LU: OpDef =
    lowered("LAPACK's getrf", 1, Class::Reduction, "The LU factors, the pivots and a status.", (getrf_types, lower_lu));
static CHOLESKY: OpDef =
    lowered("LAPACK's potrf", 1, Class::Reduction, "The Cholesky factor and a status.", (cholesky_types, cholesky))
        .attrs(&[flag("lower")]);

/// The op and the attributes that do what a `stablehlo.custom_call` with these attributes does.
pub fn stand_in(attrs: &Attrs) -> Option<(&'static OpDef, Attrs)> {
    let target = attrs.text("call_target_name");
    // LAPACK's options are letters, and a routine's first letter is its dtype.
    let is = |name: &str, letter: u8| Some(Attr::Bool(setting(attrs, name)? == letter.to_string()));
    match (target, target.strip_prefix("lapack_").and_then(|routine| routine.get(1..))) {
        ("Sharding" | "LayoutConstraint" | "annotate_device_placement" | "xla.sdy.FuncResultSharding", _) => {
            Some((&HINT, Attrs::new()))
        }
        ("shape_assertion", _) => Some((&ASSERTION, attrs.clone())),
        ("mhlo.erf", _) => Some((find("chlo.erf")?, Attrs::new())),
        ("mhlo.topk", _) if setting(attrs, "largest").as_deref() != Some("false") => {
            Some((find("chlo.top_k")?, Attrs::new().with("k", Attr::Int(setting(attrs, "k")?.parse().ok()?))))
        }
        (_, Some("getrf_ffi")) => Some((&LU, Attrs::new())),
        (_, Some("potrf_ffi")) => Some((&CHOLESKY, Attrs::new().with("lower", is("uplo", b'L')?))),
        (_, Some("trsm_ffi")) => {
            let transpose = match setting(attrs, "trans_x")?.parse().ok()? {
                b'N' => "NO_TRANSPOSE",
                b'T' => "TRANSPOSE",
                _ => "ADJOINT",
            };
            let flags =
                [("left_side", is("side", b'L')?), ("lower", is("uplo", b'L')?), ("unit_diagonal", is("diag", b'U')?)];
            Some((
                find("stablehlo.triangular_solve")?,
                Attrs::from_iter(flags).with("transpose_a", Attr::Str(transpose.into())),
            ))
        }
        _ => None,
    }
}

/// A field of the call's configuration, which is kept as it was written unless the printer would write the same.
fn setting(attrs: &Attrs, name: &str) -> Option<String> {
    ["mhlo.backend_config", "backend_config", "mhlo.attributes"].into_iter().find_map(|record| {
        match attrs.get(record)? {
            Attr::Dict(fields) => fields.get(name).map(Attr::to_string),
            Attr::Opaque(text) => {
                let mut fields = text.trim_matches(['{', '}']).split(',').filter_map(|field| field.split_once('='));
                Some(fields.find(|field| field.0.trim() == name)?.1.split(':').next()?.trim().to_owned())
            }
            _ => None,
        }
    })
}

fn cholesky_types(site: &Signature) -> Types {
    let rank = require_square(site)?;
    Ok(vec![site.ty(0).clone(), TensorType::ranked(DType::Int32, site.known_dims(0)[..rank - 2].to_vec())])
}

/// The status is 0, or 1 for a matrix that is not positive definite. The other triangle is 0.
fn cholesky(op: &mut Lowering) -> Lowered {
    let (factor, rank) = (factor_of(op.operands[0], op.signature.attrs.flag("lower")), op.shape().len());
    let has_failed = factor.then(&functions::IS_NAN).reduce(ReduceKind::Any, &[rank - 2, rank - 1], false);
    results([factor, has_failed.cast(DType::Int32)])
}

fn lower_lu(op: &mut Lowering) -> Lowered {
    results(lu_of(op.operands[0]).into_iter().take(3))
}

fn getrf_types(site: &Signature) -> Types {
    Ok(lu_types(site)?.into_iter().take(3).collect())
}
