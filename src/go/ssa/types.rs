//! Go's types, as far as their printed form tells them.

use std::collections::BTreeMap;
use std::fmt;
use std::rc::Rc;

use stepfold_base::limits::MAX_NESTING;
use stepfold_ir::{Custom, CustomData, Name, Type};
use stepfold_tensor::DType;

const SCALARS: [(&str, DType); 18] = [
    ("bool", DType::Bool),
    ("int8", DType::Int8),
    ("int16", DType::Int16),
    ("int32", DType::Int32),
    ("int64", DType::Int64),
    ("uint8", DType::UInt8),
    ("uint16", DType::UInt16),
    ("uint32", DType::UInt32),
    ("uint64", DType::UInt64),
    ("float32", DType::Float32),
    ("float64", DType::Float64),
    ("complex64", DType::Complex64),
    ("complex128", DType::Complex128),
    ("int", DType::Int64),
    ("uint", DType::UInt64),
    ("uintptr", DType::UInt64),
    ("byte", DType::UInt8),
    ("rune", DType::Int32),
];

const WIDE_REGISTERS: [(&str, u64); 5] = [("int128", 16), ("vec128", 16), ("vec256", 32), ("vec512", 64), ("mask", 8)];

/// What each declared type name stands for.
pub type TypeNames = BTreeMap<Name, GoType>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum GoType {
    /// A predeclared scalar under its Go name: `int` and `int64` differ only in that.
    Scalar {
        name: &'static str,
        dtype: DType,
    },
    Pointer(Rc<GoType>),
    UnsafePointer,
    String,
    Slice(Rc<GoType>),
    Array(u64, Rc<GoType>),
    Struct(Rc<[Field]>),
    /// An interface type, as it was written.
    Interface(Name),
    /// A map, channel or function type, as it was written. Each is one pointer.
    Reference(Name),
    /// A vector or another register type that only the compiler has.
    Wide {
        name: &'static str,
        size: u64,
    },
    Mem,
    Flags,
    Void,
    /// A declared type. A dump gives only its name, so what it stands for may be unknown.
    Named(Name, Option<Rc<GoType>>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    /// Empty when the field is embedded.
    pub name: Name,
    pub ty: GoType,
}

impl CustomData for GoType {
    fn is_equivalent(&self, other: &Custom) -> bool {
        other.downcast().is_some_and(|other| self.same_as(other))
    }
}

impl From<GoType> for Type {
    fn from(ty: GoType) -> Type {
        Type::Custom(Custom::new(ty))
    }
}

impl PartialEq<GoType> for Type {
    fn eq(&self, other: &GoType) -> bool {
        GoType::of(self) == Some(other)
    }
}

impl GoType {
    /// `None` for a tuple, and for a type that is unknown.
    pub fn of(ty: &Type) -> Option<&GoType> {
        if let Type::Custom(custom) = ty { custom.downcast() } else { None }
    }

    /// A predeclared scalar, such as `uint8` or `rune`.
    pub fn scalar(name: &str) -> Option<GoType> {
        SCALARS.into_iter().find(|(known, _)| *known == name).map(|(name, dtype)| GoType::Scalar { name, dtype })
    }

    /// The scalar that is named as its dtype is.
    pub fn of_dtype(dtype: DType) -> GoType {
        GoType::Scalar { name: dtype.name(), dtype }
    }

    /// The type that rules call `typ.UInt64`, `typ.BytePtr` or `types.TypeFlags`, by its last word less `Type`.
    pub fn predefined(name: &str) -> Option<GoType> {
        if let Some(target) = name.strip_suffix("Ptr") {
            return GoType::predefined(target).map(GoType::pointer);
        }
        // The compiler's `Byte` is `uint8` itself, and prints so.
        GoType::simple(&if name == "Byte" { "uint8".to_owned() } else { name.to_ascii_lowercase() })
    }

    pub fn pointer(self) -> GoType {
        GoType::Pointer(Rc::new(self))
    }

    fn simple(name: &str) -> Option<GoType> {
        let wide = WIDE_REGISTERS.into_iter().find(|(known, _)| *known == name);
        match name {
            "mem" => Some(GoType::Mem),
            "flags" => Some(GoType::Flags),
            "void" => Some(GoType::Void),
            "string" => Some(GoType::String),
            "unsafe.Pointer" => Some(GoType::UnsafePointer),
            "any" | "error" => Some(GoType::Interface(name.into())),
            _ => GoType::scalar(name).or(wide.map(|(name, size)| GoType::Wide { name, size })),
        }
    }

    /// Text that is no type literal is taken for a name, so this never fails.
    pub fn parse(text: &str, names: &TypeNames) -> GoType {
        GoType::parse_nested(text.trim(), names, 0)
    }

    fn parse_nested(text: &str, names: &TypeNames, depth: usize) -> GoType {
        let inner = |text: &str| GoType::parse_nested(text.trim(), names, depth + 1);
        let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| text.starts_with(prefix));
        let array = || {
            let (length, element) = text.strip_prefix('[')?.split_once(']')?;
            Some((length.parse().ok()?, element))
        };
        if depth >= MAX_NESTING {
            GoType::Named(text.into(), None)
        } else if let Some(simple) = GoType::simple(text) {
            simple
        } else if let Some(target) = text.strip_prefix('*') {
            inner(target).pointer()
        } else if let Some(element) = text.strip_prefix("[]") {
            GoType::Slice(Rc::new(inner(element)))
        } else if let Some((length, element)) = array() {
            GoType::Array(length, Rc::new(inner(element)))
        } else if let Some(body) = text.strip_prefix("struct {").and_then(|rest| rest.strip_suffix('}')) {
            let field = |text: &str| {
                let (name, ty) = text.split_once(' ').unwrap_or(("", text));
                let untagged = if ty.ends_with('"') { ty.split(" \"").next().unwrap_or(ty) } else { ty };
                Field { name: name.into(), ty: inner(untagged) }
            };
            GoType::Struct(split_list(body, b';').into_iter().map(field).collect())
        } else if starts(&["interface {", "interface{"]) {
            GoType::Interface(text.into())
        } else if starts(&["map[", "chan ", "chan<-", "<-chan", "func("]) {
            GoType::Reference(text.into())
        } else {
            GoType::Named(text.into(), names.get(text).map(|known| Rc::new(known.underlying().clone())))
        }
    }

    /// What a declared type stands for, if that is known. Any other type is itself.
    pub fn underlying(&self) -> &GoType {
        if let GoType::Named(_, Some(known)) = self { known } else { self }
    }

    /// False for a name with no declaration: the questions below then have no true answer.
    pub fn is_known(&self) -> bool {
        !matches!(self.underlying(), GoType::Named(..))
    }

    /// Whether Go holds them to be one type, as it does `byte` and `uint8`.
    pub fn same_as(&self, other: &GoType) -> bool {
        match (self, other) {
            (GoType::Scalar { name: a, dtype }, GoType::Scalar { name: b, dtype: other }) => {
                a == b || (dtype == other && dtype.bits() < 64)
            }
            (GoType::Pointer(a), GoType::Pointer(b)) | (GoType::Slice(a), GoType::Slice(b)) => a.same_as(b),
            (GoType::Array(m, a), GoType::Array(n, b)) => m == n && a.same_as(b),
            _ => self == other,
        }
    }

    pub fn dtype(&self) -> Option<DType> {
        if let GoType::Scalar { dtype, .. } = self.underlying() { Some(*dtype) } else { None }
    }

    pub fn is_boolean(&self) -> bool {
        self.dtype() == Some(DType::Bool)
    }

    pub fn is_integer(&self) -> bool {
        self.dtype().is_some_and(DType::is_integer)
    }

    pub fn is_signed(&self) -> bool {
        self.is_integer() && !self.is_unsigned()
    }

    pub fn is_unsigned(&self) -> bool {
        self.dtype().is_some_and(DType::is_unsigned)
    }

    pub fn is_float(&self) -> bool {
        self.dtype().is_some_and(DType::is_float)
    }

    /// Whether a value is one pointer: `*T`, `unsafe.Pointer`, a map, a channel or a function.
    pub fn is_pointer_shaped(&self) -> bool {
        matches!(self.underlying(), GoType::Pointer(_) | GoType::UnsafePointer | GoType::Reference(_))
    }

    /// What a pointer points to, or a slice or array holds.
    pub fn elem(&self) -> Option<&GoType> {
        match self.underlying() {
            GoType::Pointer(element) | GoType::Slice(element) | GoType::Array(_, element) => Some(element),
            _ => None,
        }
    }

    pub fn fields(&self) -> Option<&[Field]> {
        if let GoType::Struct(fields) = self.underlying() { Some(fields) } else { None }
    }

    /// Calls `enter` on this type, and on the parts of each for which it returns true.
    pub fn visit(&self, enter: &mut dyn FnMut(&GoType) -> bool) {
        if !enter(self) {
            return;
        }
        match self {
            GoType::Pointer(part) | GoType::Slice(part) | GoType::Array(_, part) => part.visit(enter),
            GoType::Named(_, Some(part)) => part.visit(enter),
            GoType::Struct(fields) => fields.iter().for_each(|field| field.ty.visit(enter)),
            _ => {}
        }
    }
}

impl fmt::Display for GoType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            GoType::Scalar { name, .. } | GoType::Wide { name, .. } => f.write_str(name),
            GoType::Interface(text) | GoType::Reference(text) | GoType::Named(text, _) => f.write_str(text),
            GoType::Pointer(target) => write!(f, "*{target}"),
            GoType::UnsafePointer => f.write_str("unsafe.Pointer"),
            GoType::String => f.write_str("string"),
            GoType::Slice(element) => write!(f, "[]{element}"),
            GoType::Array(length, element) => write!(f, "[{length}]{element}"),
            GoType::Struct(fields) if fields.is_empty() => f.write_str("struct {}"),
            GoType::Struct(fields) => {
                let field = |Field { name, ty }: &Field| format!("{name} {ty}").trim_start().to_owned();
                write!(f, "struct {{ {} }}", fields.iter().map(field).collect::<Vec<_>>().join("; "))
            }
            GoType::Mem => f.write_str("mem"),
            GoType::Flags => f.write_str("flags"),
            GoType::Void => f.write_str("void"),
        }
    }
}

/// The trimmed, non-empty parts of `text` between the separators that stand outside all brackets.
pub fn split_list(text: &str, separator: u8) -> Vec<&str> {
    let (mut parts, mut start, mut depth) = (Vec::new(), 0, 0usize);
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            _ if byte == separator && depth == 0 => {
                parts.push(text[start..at].trim());
                start = at + 1;
            }
            _ => {}
        }
    }
    parts.push(text[start..].trim());
    parts.retain(|part| !part.is_empty());
    parts
}

/// A value's type as a dump prints it between `<` and `>`, where commas make a tuple.
pub fn parse_type(text: &str, names: &TypeNames) -> Type {
    match split_list(text, b',')[..] {
        [] | ["?"] => Type::Unknown,
        [one] => Type::from(GoType::parse(one, names)),
        ref several => Type::Tuple(several.iter().map(|one| Type::from(GoType::parse(one, names))).collect()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> GoType {
        GoType::parse(text, &TypeNames::from([("Kind".into(), GoType::of_dtype(DType::UInt8))]))
    }

    #[test]
    fn types_print_as_they_were_read() {
        for text in ["func(int) (int, bool),mem", "*[10]T", "struct { x int; T; y []byte }", "<-chan int", "Pair[a,b]"]
        {
            assert_eq!(parse_type(text, &TypeNames::new()).to_string(), text);
        }
    }

    #[test]
    fn layouts_are_those_of_unsafe_sizeof() {
        let padded = parse("struct { a Kind; b int32; c complex64; d [0]string }");
        assert_eq!((padded.size(), padded.alignment(), padded.field_offset(2)), (Some(24), Some(8), Some(8)));
        assert_eq!(padded.has_pointers(), Some(false));
        assert_eq!(parse("[3][]T").size(), Some(72));
        assert_eq!(parse("[3]T").size(), None);
        assert_eq!(parse("[18446744073709551615]int").size(), None);
    }

    #[test]
    fn aliases_are_one_type_and_int_is_its_own() {
        assert!(parse("*byte").same_as(&parse("*uint8")));
        assert!(!parse("int").same_as(&parse("int64")));
    }
}
