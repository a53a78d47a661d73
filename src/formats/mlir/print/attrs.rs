//! Attributes as each dialect writes them.

use super::super::dense::{dense_text, number_text};
use super::super::quantized;
use super::super::spelling::{CONVOLUTION_LAYOUTS, record};
use super::super::types::element_text;
use super::joined;
use stepfold_dialects::{InProgram, QUANTIZATION, Quantization};
use stepfold_ir::{Node, Type};
use stepfold_ops::{Attr, AttrDef, AttrKind, Attrs, OpDef};
use stepfold_tensor::{DType, Scalar};

pub fn string_text(text: &str) -> String {
    let escaped = |byte: u8| match byte {
        b' '..=b'~' if byte != b'"' && byte != b'\\' => char::from(byte).to_string(),
        _ => format!("\\{byte:02X}"),
    };
    format!("\"{}\"", text.bytes().map(escaped).collect::<String>())
}

/// A name, in quotes if it is no plain word.
fn name_text(name: &str) -> String {
    let is_plain = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '$'));
    if is_plain { name.to_owned() } else { string_text(name) }
}

pub fn symbol_text(name: &str) -> String {
    format!("@{}", name_text(name))
}

/// An attribute of which nothing is known but its value.
pub fn opaque_attr_text(attr: &Attr) -> String {
    match attr {
        Attr::Bool(flag) => flag.to_string(),
        Attr::Int(value) => format!("{value} : i64"),
        Attr::Float(value) => {
            format!("{} : f32", number_text(Scalar::Float(*value).to(DType::Float32), DType::Float32))
        }
        Attr::Str(text) => string_text(text),
        Attr::DType(dtype) => element_text(*dtype).to_owned(),
        Attr::Tensor(value) => dense_text(value, &value.ty()),
        Attr::List(items) => {
            format!(
                "[{}]",
                joined(
                    items.iter().map(|item| item.as_int().map_or_else(|| opaque_attr_text(item), |n| n.to_string()))
                )
            )
        }
        Attr::Dict(attrs) => format!("{{{}}}", joined(opaque_entries(attrs))),
        Attr::Opaque(text) => text.to_string(),
    }
}

fn opaque_entries(attrs: &Attrs) -> Vec<String> {
    attrs
        .iter()
        .filter(|(name, _)| *name != QUANTIZATION)
        .map(|(name, value)| format!("{} = {}", name_text(name), opaque_attr_text(value)))
        .collect()
}

/// A constant's `dense<…> : type`.
pub fn value_text(node: &Node) -> Option<String> {
    Some(match (node.attrs.get("value")?, &node.ty) {
        (Attr::Tensor(value), Type::Tensor(ty)) if value.rank() == 0 && ty.shape().is_some() => dense_text(value, ty),
        (other, _) => opaque_attr_text(other),
    })
}

/// `[b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]`.
pub fn convolution_layouts(attrs: &Attrs) -> String {
    let text = CONVOLUTION_LAYOUTS.map(|layout| {
        let mut labels: Vec<(i64, String)> =
            attrs.ints(layout.spatial).into_iter().zip((0..).map(|axis: usize| axis.to_string())).collect();
        labels.extend(layout.letters.map(|(letter, name)| (attrs.int(name), letter.to_owned())));
        labels.sort();
        format!("[{}]{}", joined(labels.into_iter().map(|(_, label)| label)), layout.then)
    });
    text.concat()
}

/// ` {name = value, …}` with those attributes that `is_wanted` picks, or nothing if there are none.
pub fn dictionary(node: &Node, is_wanted: impl Fn(&str) -> bool) -> String {
    let plain = |(name, value): (&str, &Attr)| {
        format!("{} = {}", name_text(name), value.as_int().map_or_else(|| opaque_attr_text(value), |n| n.to_string()))
    };
    let entries = match stepfold_dialects::find(&node.op) {
        Some(_) if let Some(attrs) = crate::onnx::listed_attrs(node) => attrs.into_iter().map(plain).collect(),
        Some(op) => entries(op, node, &is_wanted),
        None => opaque_entries(&node.attrs),
    };
    if entries.is_empty() { String::new() } else { format!(" {{{}}}", entries.join(", ")) }
}

fn entries(op: &OpDef, node: &Node, is_wanted: &dyn Fn(&str) -> bool) -> Vec<String> {
    let (record, mut entries) = (record(op.name), Vec::new());
    if let Some(record) = &record {
        let fields = record.fields.iter().filter_map(|&name| Some((name, node.attrs.get(name)?)));
        let fields =
            fields.filter(|(_, value)| **value != Attr::ints([])).map(|(name, value)| format!("{name} = {value}"));
        entries.push(format!("{} = #{}<{}>", record.attr, record.mnemonic, joined(fields)));
    }
    if op.name == "stablehlo.dynamic_conv" {
        entries.push(format!("dimension_numbers = #stablehlo.conv<{}>", convolution_layouts(&node.attrs)));
    }
    let is_grouped = |name: &str| {
        record.as_ref().is_some_and(|record| record.fields.contains(&name))
            || CONVOLUTION_LAYOUTS
                .iter()
                .any(|layout| layout.spatial == name || layout.letters.iter().any(|letter| letter.1 == name))
    };
    for spec in op.attrs.iter().filter(|spec| !spec.is_derived && !is_grouped(spec.name) && is_wanted(spec.name)) {
        let text = if stepfold_dialects::is_constant(op.name) { value_text(node) } else { attr_text(op, spec, node) };
        let name = if op.name == "tf.Squeeze" { "squeeze_dims" } else { spec.name };
        entries.extend(text.map(|text| format!("{name} = {text}")));
    }
    for (name, value) in op.kept_attrs(&node.attrs).filter(|(name, _)| is_wanted(name)) {
        let text = match (name, value) {
            ("precision_config", Attr::List(cases)) => {
                format!("[{}]", joined(cases.iter().map(|case| format!("#{}<precision {case}>", op.dialect()))))
            }
            _ => opaque_attr_text(value),
        };
        entries.push(format!("{name} = {text}"));
    }
    if matches!(op.name, "tfl.quantize" | "tfl.pseudo_qconst") {
        entries.push(format!("qtype = {}", quantized::text(&node.ty, Quantization::of_result(node, 0))));
    }
    entries.sort();
    entries
}

/// `None` where the attribute is best left out.
fn attr_text(op: &OpDef, spec: &AttrDef, node: &Node) -> Option<String> {
    let (value, dialect) = (node.attrs.get(spec.name)?, op.dialect());
    let is_hlo = matches!(dialect, "stablehlo" | "chlo");
    let items = if let Attr::List(items) = value { &items[..] } else { &[] };
    let array = |element: &str| match joined(items.iter().map(Attr::to_string)) {
        items if items.is_empty() => format!("array<{element}>"),
        items => format!("array<{element}: {items}>"),
    };
    Some(match (spec.kind, value) {
        (AttrKind::Ones { .. }, _) if items.iter().all(|item| *item == Attr::Int(1)) => return None,
        (AttrKind::Padding { .. }, _) if items.iter().all(|item| *item == Attr::ints([0, 0])) => return None,
        (AttrKind::Flags, _) if items.is_empty() => return None,
        (AttrKind::List, _) if items.is_empty() && (dialect == "chlo" || spec.name.starts_with("known_")) => {
            return None;
        }
        (AttrKind::Padding { .. }, _) => format!("dense<{value}> : tensor<{}x2xi64>", items.len()),
        (AttrKind::Flags, _) => array("i1"),
        (AttrKind::List, _) if spec.name.ends_with("SegmentSizes") => array("i32"),
        (AttrKind::List | AttrKind::Ones { .. }, _) if is_hlo => array("i64"),
        (AttrKind::Case(mnemonic, ..), _) => format!("#{dialect}<{mnemonic} {value}>"),
        (_, Attr::Float(_) | Attr::Int(_)) if op.name == "chlo.constant_like" => {
            let dtype = node.ty.as_tensor().map_or(DType::Float32, |ty| ty.dtype);
            format!("{} : {}", number_text(Scalar::Float(value.as_float()?).to(dtype), dtype), element_text(dtype))
        }
        (AttrKind::Symbol, Attr::Str(name)) => symbol_text(name),
        (AttrKind::Symbol, _) => format!("[{}]", joined(items.iter().filter_map(Attr::as_str).map(symbol_text))),
        (_, Attr::Int(value))
            if dialect == "tfl" || op.name == "stablehlo.get_tuple_element" || spec.name.ends_with("_bits") =>
        {
            format!("{value} : i32")
        }
        _ => opaque_attr_text(value),
    })
}
