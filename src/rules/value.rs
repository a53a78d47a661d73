//! What a rule's variables and expressions hold.

use std::fmt;
use std::rc::Rc;

use stepfold_ir::{BlockId, Custom, Name, NodeId, Type};
use stepfold_ops::Attr;
use stepfold_tensor::{DType, Scalar, Tensor, shape};

/// An integer type of the rule syntax. A named type such as `ValAndOff` is one too, so that methods can tell it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IntType {
    pub name: &'static str,
    pub bits: u8,
    pub signed: bool,
}

impl IntType {
    /// A constant, which takes the type of whatever it meets.
    pub(crate) const UNTYPED: IntType = IntType::new("untyped int", 128, true);
    pub const INT: IntType = IntType::new("int", 64, true);
    pub const INT8: IntType = IntType::new("int8", 8, true);
    pub const INT16: IntType = IntType::new("int16", 16, true);
    pub const INT32: IntType = IntType::new("int32", 32, true);
    pub const INT64: IntType = IntType::new("int64", 64, true);
    pub const UINT: IntType = IntType::new("uint", 64, false);
    pub const UINT8: IntType = IntType::new("uint8", 8, false);
    pub const UINT16: IntType = IntType::new("uint16", 16, false);
    pub const UINT32: IntType = IntType::new("uint32", 32, false);
    pub const UINT64: IntType = IntType::new("uint64", 64, false);

    pub const fn new(name: &'static str, bits: u8, signed: bool) -> IntType {
        IntType { name, bits, signed }
    }

    /// A predeclared integer type.
    pub fn named(name: &str) -> Option<IntType> {
        use IntType as T;
        let name = match name {
            "byte" => "uint8",
            "rune" => "int32",
            "uintptr" => "uint64",
            _ => name,
        };
        [T::INT, T::INT8, T::INT16, T::INT32, T::INT64, T::UINT, T::UINT8, T::UINT16, T::UINT32, T::UINT64]
            .into_iter()
            .find(|ty| ty.name == name)
    }

    pub fn is_untyped(self) -> bool {
        self.bits == 128
    }

    /// The low bits of `n`, read as this type.
    pub fn wrap(self, n: i128) -> i128 {
        let spare = 128 - u32::from(self.bits);
        if self.signed { n << spare >> spare } else { ((n << spare) as u128 >> spare) as i128 }
    }

    pub fn of(self, n: impl Into<i128>) -> Value {
        Value::Int(self.wrap(n.into()), self)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatType {
    Untyped,
    Float32,
    Float64,
}

impl FloatType {
    pub fn of(self, x: f64) -> Value {
        Value::Float(if self == FloatType::Float32 { f64::from(x as f32) } else { x }, self)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Value {
    /// `nil`: an aux or an attribute that is absent, or a size that is unknown.
    #[default]
    Nil,
    Bool(bool),
    /// Always within the range of its type.
    Int(i128, IntType),
    Float(f64, FloatType),
    Str(Name),
    Node(NodeId),
    Block(BlockId),
    Type(Type),
    Aux(Custom),
    /// Something of the compiler's that is known only by name, such as `config`.
    Object(&'static str),
    DType(DType),
    Tensor(Tensor),
    List(Rc<[Value]>),
    /// An attribute that rules can only pass on or compare.
    Attr(Rc<Attr>),
}

/// Why an expression has no value. The rule then does not fire.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The rule is wrong, as with a type error. A clause without a full stop.
    Invalid(String),
    /// The rule is wrong: the operands of its result have shapes that do not go together. A clause without a full stop.
    Misshapen(String),
    /// The program does not tell, as with the shape of an unranked tensor. A clause without a full stop.
    Unknown(String),
    /// The rule needs a helper of this name, which the engine lacks.
    Missing(Name),
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Fault::Invalid(clause) | Fault::Misshapen(clause) | Fault::Unknown(clause) => f.write_str(clause),
            Fault::Missing(name) => write!(f, "`{name}` is not supported"),
        }
    }
}

impl Value {
    /// An untyped integer.
    pub fn int(n: impl Into<i128>) -> Value {
        Value::Int(n.into(), IntType::UNTYPED)
    }

    pub fn ints(items: impl IntoIterator<Item = i64>) -> Value {
        Value::List(items.into_iter().map(Value::int).collect())
    }

    pub fn type_name(&self) -> &'static str {
        match self {
            Value::Nil => "nil",
            Value::Bool(_) => "bool",
            Value::Int(_, ty) => ty.name,
            Value::Float(_, FloatType::Untyped) => "untyped float",
            Value::Float(_, FloatType::Float32) => "float32",
            Value::Float(_, FloatType::Float64) => "float64",
            Value::Str(_) => "string",
            Value::Node(_) => "value",
            Value::Block(_) => "block",
            Value::Type(_) => "type",
            Value::Aux(_) => "aux",
            Value::Object(name) => name,
            Value::DType(_) => "dtype",
            Value::Tensor(_) => "tensor",
            Value::List(_) => "list",
            Value::Attr(_) => "attribute",
        }
    }

    /// The fault of finding this where `wanted` (such as "an integer") belongs.
    pub fn is_not(&self, wanted: &str) -> Fault {
        Fault::Invalid(format!("expected {wanted}, but found {}", self.type_name()))
    }

    pub fn as_bool(&self) -> Result<bool, Fault> {
        if let Value::Bool(b) = *self { Ok(b) } else { Err(self.is_not("a bool")) }
    }

    pub fn as_int(&self) -> Result<i128, Fault> {
        match *self {
            Value::Int(n, _) => Ok(n),
            Value::Float(x, FloatType::Untyped) if x.fract() == 0.0 => Ok(x as i128),
            _ => Err(self.is_not("an integer")),
        }
    }

    /// The low 64 bits of an integer.
    pub fn as_i64(&self) -> Result<i64, Fault> {
        self.as_int().map(|n| n as i64)
    }

    pub fn as_float(&self) -> Result<f64, Fault> {
        match *self {
            Value::Float(x, _) => Ok(x),
            Value::Int(n, ty) if ty.is_untyped() => Ok(n as f64),
            _ => Err(self.is_not("a float")),
        }
    }

    pub fn as_str(&self) -> Result<&str, Fault> {
        if let Value::Str(text) = self { Ok(text) } else { Err(self.is_not("a string")) }
    }

    pub fn as_node(&self) -> Result<NodeId, Fault> {
        if let Value::Node(id) = *self { Ok(id) } else { Err(self.is_not("a value of the program")) }
    }

    pub fn as_block(&self) -> Result<BlockId, Fault> {
        if let Value::Block(id) = *self { Ok(id) } else { Err(self.is_not("a block")) }
    }

    pub fn as_type(&self) -> Result<&Type, Fault> {
        if let Value::Type(ty) = self { Ok(ty) } else { Err(self.is_not("a type")) }
    }

    pub fn as_list(&self) -> Result<&[Value], Fault> {
        if let Value::List(items) = self { Ok(items) } else { Err(self.is_not("a list")) }
    }
}

impl From<bool> for Value {
    fn from(b: bool) -> Value {
        Value::Bool(b)
    }
}

/// A node or a block shows only its id: its name is the printer's to give.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Nil => f.write_str("nil"),
            Value::Bool(b) => b.fmt(f),
            Value::Int(n, _) => n.fmt(f),
            Value::Float(x, FloatType::Float32) => f.write_str(&Scalar::Float(*x).show(DType::Float32)),
            Value::Float(x, _) => f.write_str(&Scalar::Float(*x).show(DType::Float64)),
            Value::Str(text) => write!(f, "{text:?}"),
            Value::Node(id) => write!(f, "value {}", id.0),
            Value::Block(id) => write!(f, "block {}", id.0),
            Value::Type(ty) => ty.fmt(f),
            Value::Aux(aux) => aux.fmt(f),
            Value::Object(name) => f.write_str(name),
            Value::DType(dtype) => dtype.fmt(f),
            Value::Tensor(tensor) => write!(f, "{tensor:.16}"),
            Value::List(items) => f.write_str(&shape::bracketed(items)),
            Value::Attr(attr) => attr.fmt(f),
        }
    }
}
