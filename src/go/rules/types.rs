//! Questions about types.

use std::rc::Rc;

use super::HelperResult;
use crate::ssa::GoType;
use stepfold_ir::Type;
use stepfold_rules::operators::equal;
use stepfold_rules::{Fault, Helper, IntType, Value};
use stepfold_tensor::DType;

/// The types that `types.Types` holds, by the names of its indices.
const KINDS: [&str; 14] = [
    "BOOL", "INT8", "INT16", "INT32", "INT64", "INT", "UINT8", "UINT16", "UINT32", "UINT64", "UINT", "UINTPTR",
    "FLOAT32", "FLOAT64",
];

/// The most fields, and words, of a struct that is kept in registers.
const SSA_STRUCT_LIMIT: usize = 4;

#[rustfmt::skip]
pub static HELPERS: &[Helper] = &[
    Helper::new("is8BitInt", 1, |_, a| is(a, |t| t.is_integer() && t.size() == Some(1))),
    Helper::new("is16BitInt", 1, |_, a| is(a, |t| t.is_integer() && t.size() == Some(2))),
    Helper::new("is32BitInt", 1, |_, a| is(a, |t| t.is_integer() && t.size() == Some(4))),
    Helper::new("is64BitInt", 1, |_, a| is(a, |t| t.is_integer() && t.size() == Some(8))),
    Helper::new("is32BitFloat", 1, |_, a| is(a, |t| t.dtype() == Some(DType::Float32))),
    Helper::new("is64BitFloat", 1, |_, a| is(a, |t| t.dtype() == Some(DType::Float64))),
    Helper::new("isPtr", 1, |_, a| is(a, GoType::is_pointer_shaped)),
    Helper::new("registerizable", 2, |_, a| is(&a[1..], |t| t.is_pointer_shaped() || t.dtype().is_some_and(|d| !d.is_complex()))),
    Helper::new("CanSSA", 1, |_, a| Ok(fits_registers(known(&a[0])?)?.into())),
    Helper::new("copyCompatibleType", 2, |_, a| {
        let (first, second) = (known(&a[0])?, known(&a[1])?);
        let alike = |test: fn(&GoType) -> bool| test(first) && test(second) && first.size() == second.size();
        Ok((alike(GoType::is_integer) || alike(GoType::is_pointer_shaped) || equal(&a[0], &a[1]) == Some(true)).into())
    }),
    Helper::new("types.NewTuple", 2, |_, a| Ok(Value::Type(Type::Tuple([a[0].as_type()?.clone(), a[1].as_type()?.clone()].into())))),

    Helper::new(".IsBoolean", 1, |_, a| is(a, GoType::is_boolean)),
    Helper::new(".IsInteger", 1, |_, a| is(a, GoType::is_integer)),
    Helper::new(".IsSigned", 1, |_, a| is(a, GoType::is_signed)),
    Helper::new(".IsUnsigned", 1, |_, a| is(a, GoType::is_unsigned)),
    Helper::new(".IsFloat", 1, |_, a| is(a, GoType::is_float)),
    Helper::new(".IsComplex", 1, |_, a| is(a, |t| t.dtype().is_some_and(DType::is_complex))),
    Helper::new(".IsPtr", 1, |_, a| is(a, |t| matches!(t, GoType::Pointer(_)))),
    Helper::new(".IsPtrShaped", 1, |_, a| is(a, GoType::is_pointer_shaped)),
    Helper::new(".IsString", 1, |_, a| is(a, |t| *t == GoType::String)),
    Helper::new(".IsSlice", 1, |_, a| is(a, |t| matches!(t, GoType::Slice(_)))),
    Helper::new(".IsArray", 1, |_, a| is(a, |t| matches!(t, GoType::Array(..)))),
    Helper::new(".IsStruct", 1, |_, a| is(a, |t| t.fields().is_some())),
    Helper::new(".IsInterface", 1, |_, a| is(a, |t| matches!(t, GoType::Interface(_)))),
    Helper::new(".IsSIMD", 1, |_, a| is(a, |t| matches!(t, GoType::Wide { .. }))),
    Helper::new(".IsFlags", 1, |_, a| Ok((*a[0].as_type()? == GoType::Flags).into())),
    Helper::new(".IsMemory", 1, |_, a| Ok((*a[0].as_type()? == GoType::Mem).into())),
    Helper::new(".Compare", 2, |_, a| Ok(IntType::INT8.of(equal(&a[0], &a[1]) != Some(true)))),

    Helper::new(".Size", 1, |_, a| measure(a, GoType::size)),
    Helper::new(".Alignment", 1, |_, a| measure(a, GoType::alignment)),
    Helper::new(".HasPointers", 1, |_, a| known(&a[0]).and_then(|t| t.has_pointers().map(Value::Bool).ok_or_else(|| undeclared(t)))),
    Helper::new(".NumElem", 1, |_, a| match known(&a[0])? {
        GoType::Array(length, _) => Ok(IntType::INT64.of(*length)),
        _ => Err(a[0].is_not("an array type")),
    }),
    Helper::new(".Elem", 1, |_, a| known(&a[0])?.elem().map(value).ok_or_else(|| a[0].is_not("a pointer, slice or array type"))),
    Helper::new(".PtrTo", 1, |_, a| match GoType::of(a[0].as_type()?) {
        Some(ty) => Ok(value(&ty.clone().pointer())),
        _ => Err(a[0].is_not("a type that has pointers to it")),
    }),
    Helper::new(".NumFields", 1, |_, a| Ok(IntType::INT.of(field_types(&a[0])?.len() as u64))),
    Helper::new(".FieldType", 2, |_, a| field_types(&a[0]).and_then(|all| Ok(Value::Type(all[field_index(a)?].clone())))),
    Helper::new(".FieldOff", 2, |_, a| {
        let (ty, index) = (known(&a[0])?, field_index(a)?);
        ty.field_offset(index).map(|offset| IntType::INT64.of(offset)).ok_or_else(|| undeclared(ty))
    }),
];

pub fn constant(name: &str) -> Option<Value> {
    let of_kind = |kind: &str| GoType::predefined(kind).as_ref().map(value);
    match name {
        "types.CMPeq" => Some(Value::int(0)),
        "types.Types" => KINDS.into_iter().map(of_kind).collect::<Option<Rc<[Value]>>>().map(Value::List),
        _ => {
            let index = KINDS.iter().position(|kind| name.strip_prefix("types.T") == Some(kind));
            let predefined = || of_kind(name.strip_prefix("typ.").or(name.strip_prefix("types.Type"))?);
            index.map(|index| Value::int(index as u8)).or_else(predefined)
        }
    }
}

fn value(ty: &GoType) -> Value {
    Value::Type(Type::from(ty.clone()))
}

/// The fault of needing the layout of a type that is, or holds, a name with no declaration.
pub fn undeclared(ty: &GoType) -> Fault {
    let mut name = None;
    ty.visit(&mut |part| {
        if name.is_none() && !part.is_known() {
            name = Some(part.to_string());
        }
        part.size().is_none()
    });
    Fault::Unknown(match name {
        Some(name) => format!("the dump does not say what {name} is; add a line such as `type {name} int` above it"),
        None => format!("{ty} is too large"),
    })
}

/// What the type stands for.
pub fn known(ty: &Value) -> Result<&GoType, Fault> {
    match GoType::of(ty.as_type()?) {
        Some(ty) if ty.is_known() => Ok(ty.underlying()),
        Some(ty) => Err(undeclared(ty)),
        None => Err(Fault::Unknown(format!("{ty} is not the type of one value"))),
    }
}

fn is(args: &[Value], test: fn(&GoType) -> bool) -> HelperResult {
    if let Type::Tuple(_) = args[0].as_type()? { Ok(false.into()) } else { Ok(test(known(&args[0])?).into()) }
}

fn measure(args: &[Value], of: fn(&GoType) -> Option<u64>) -> HelperResult {
    if let Type::Tuple(_) = args[0].as_type()? {
        return Ok(IntType::INT64.of(0));
    }
    let ty = known(&args[0])?;
    of(ty).map(|bytes| IntType::INT64.of(bytes)).ok_or_else(|| undeclared(ty))
}

fn field_types(ty: &Value) -> Result<Vec<Type>, Fault> {
    if let Type::Tuple(parts) = ty.as_type()? {
        return Ok(parts.to_vec());
    }
    let fields = known(ty)?.fields().ok_or_else(|| ty.is_not("a struct type or a tuple"))?;
    Ok(fields.iter().map(|field| Type::from(field.ty.clone())).collect())
}

fn field_index(args: &[Value]) -> Result<usize, Fault> {
    let (count, index) = (field_types(&args[0])?.len(), args[1].as_int()?);
    let absent = || Fault::Invalid(format!("{} has no field {index}", args[0]));
    usize::try_from(index).ok().filter(|&index| index < count).ok_or_else(absent)
}

fn fits_registers(ty: &GoType) -> Result<bool, Fault> {
    let size = ty.size().ok_or_else(|| undeclared(ty))?;
    Ok(match ty.underlying() {
        GoType::Wide { .. } => true,
        _ if size == 0 || size > 8 * SSA_STRUCT_LIMIT as u64 => size == 0,
        GoType::Array(length, element) => *length == 1 && fits_registers(element)?,
        GoType::Struct(_) if size == 8 && ty.has_pointers() == Some(true) => true,
        GoType::Struct(fields) => {
            fields.len() <= SSA_STRUCT_LIMIT && fields.iter().all(|field| fits_registers(&field.ty) == Ok(true))
        }
        _ => true,
    })
}
