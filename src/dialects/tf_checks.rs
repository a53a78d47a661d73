//! TensorFlow's ops that test a value or take it from outside.

use super::table::{Results, recipe};
use stepfold_ops::{Attr, AttrDef, AttrKind, Class, EffectKind, Meaning, OpDef, OpResult, Operand, Site};
use stepfold_tensor::{DTypes, Dim, Scalar, TensorType};

const SHAPE: &[AttrDef] = &[AttrDef::bare("shape", AttrKind::Any)];

#[rustfmt::skip]
pub(super) static OPS: &[OpDef] = &[
    OpDef::new("tf.Assert", 1, "Ends the run unless its first operand is true.", Meaning::Recipe(assert))
        .variadic().effect(EffectKind::Check).attrs(&[AttrDef::bare("summarize", AttrKind::Int(Some(3)))]),
    recipe("tf.CheckNumerics", 1, Class::Pointwise, "Hands on its operand, and fails on NaN or infinity.", check_numerics)
        .effect(EffectKind::Check).attrs(&[AttrDef::bare("message", AttrKind::Any)]),
    recipe("tf.EnsureShape", 1, Class::Pointwise, "Hands on its operand, which must have the stated shape.", ensure_shape).attrs(SHAPE),
    OpDef::new("tf.PlaceholderWithDefault", 1, "An input if one is given, and else its operand.", Meaning::Recipe(optional_input))
        .effect(EffectKind::OptionalInput).attrs(SHAPE),
];

pub(super) fn assert(site: &Site) -> Results {
    site.require_dtype(0, DTypes::BOOL)?;
    let condition = site.operands[0].value.as_ref().filter(|_| site.is_running);
    site.require(condition.is_none_or(|x| x.len() == 1), || "needs one bool as its condition".to_owned())?;
    site.require(condition.is_none_or(|x| x.get(0).as_bool()), || match site.attrs.text("error_message") {
        "" => "failed: its condition is false".to_owned(),
        message => format!("failed: {}", message.trim_end_matches('.')),
    })?;
    Ok(Vec::new())
}

fn check_numerics(site: &Site) -> Results {
    let is_finite = site.operands[0].value.iter().all(|x| !site.is_running || x.iter().all(Scalar::is_finite));
    site.require(is_finite, || format!("found NaN or infinity: {}", site.attrs.text("message")))
        .map(|()| site.operands.to_vec())
}

/// The operand's dtype, with the sizes of the attribute `shape`, which is written as `#tf_type.shape<2x?>`.
fn with_stated_shape(site: &Site) -> OpResult<TensorType> {
    let text = site.attrs.get("shape").map_or("<*>".to_owned(), Attr::to_string);
    let size = |word: &str| if word.trim() == "?" { Some(None) } else { word.trim().parse().ok().map(Some) };
    let dims = match text.split_once('<').and_then(|(_, rest)| rest.strip_suffix('>')) {
        Some("*") => return Ok(TensorType::unranked(site.dtype(0))),
        Some(sizes) => sizes.split_terminator('x').map(size).collect::<Option<Vec<Dim>>>(),
        None => None,
    };
    let dims = dims.ok_or_else(|| site.fault(format!("needs a shape such as #tf_type.shape<2x?>, but has {text}")))?;
    Ok(TensorType::ranked(site.dtype(0), dims))
}

fn ensure_shape(site: &Site) -> Results {
    let (x, wanted) = (&site.operands[0], with_stated_shape(site)?);
    let ty = x.ty.merge(&wanted).ok_or_else(|| site.fault(format!("needs ({wanted}), but got ({})", x.ty)))?;
    Ok(vec![Operand { ty, ..x.clone() }])
}

/// Before the run, the default says nothing of the value or its shape, since another may be fed.
fn optional_input(site: &Site) -> Results {
    let default = ensure_shape(site)?;
    if site.is_running {
        Ok(default)
    } else {
        Ok(vec![Operand { id: default[0].id, ..with_stated_shape(site)?.into() }])
    }
}
