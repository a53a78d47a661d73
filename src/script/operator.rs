//! Python's operators.

use std::cmp::Ordering;

use ruff_python_ast as ast;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Modulo,
    Power,
    MatMul,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Prefix {
    Negative,
    Positive,
    Invert,
}

/// For each operator: its sign with `=` after it, its method, and the method of the right operand.
#[rustfmt::skip]
const SPELLINGS: [(&str, &str, &str); 19] = [
    ("+=", "add", "radd"), ("-=", "sub", "rsub"), ("*=", "mul", "rmul"), ("/=", "truediv", "rtruediv"),
    ("//=", "floordiv", "rfloordiv"), ("%=", "mod", "rmod"), ("**=", "pow", "rpow"), ("@=", "matmul", "rmatmul"),
    ("&=", "and", "rand"), ("|=", "or", "ror"), ("^=", "xor", "rxor"), ("<<=", "lshift", "rlshift"),
    (">>=", "rshift", "rrshift"), ("===", "eq", "eq"), ("!==", "ne", "ne"), ("<=", "lt", "gt"), ("<==", "le", "ge"),
    (">=", "gt", "lt"), (">==", "ge", "le"),
];

impl Operator {
    pub fn sign_in_place(self) -> &'static str {
        SPELLINGS[self as usize].0
    }

    pub fn sign(self) -> &'static str {
        let sign = self.sign_in_place();
        &sign[..sign.len() - 1]
    }

    /// The name of its method, such as `add` for `__add__`, and of the right operand's.
    pub fn methods(self) -> (&'static str, &'static str) {
        let (_, own, reflected) = SPELLINGS[self as usize];
        (own, reflected)
    }

    /// `None` for `is` and `in`, which no operand can give a meaning cell by cell.
    pub fn comparing(comparison: ast::CmpOp) -> Option<Operator> {
        match comparison {
            ast::CmpOp::Eq => Some(Operator::Equal),
            ast::CmpOp::NotEq => Some(Operator::NotEqual),
            ast::CmpOp::Lt => Some(Operator::Less),
            ast::CmpOp::LtE => Some(Operator::LessEqual),
            ast::CmpOp::Gt => Some(Operator::Greater),
            ast::CmpOp::GtE => Some(Operator::GreaterEqual),
            ast::CmpOp::Is | ast::CmpOp::IsNot | ast::CmpOp::In | ast::CmpOp::NotIn => None,
        }
    }

    pub fn compares(self) -> bool {
        self >= Operator::Equal
    }

    pub fn holds_for(self, order: Option<Ordering>) -> bool {
        match self {
            Operator::NotEqual => order != Some(Ordering::Equal),
            Operator::Less => order.is_some_and(Ordering::is_lt),
            Operator::LessEqual => order.is_some_and(Ordering::is_le),
            Operator::Greater => order.is_some_and(Ordering::is_gt),
            Operator::GreaterEqual => order.is_some_and(Ordering::is_ge),
            _ => order == Some(Ordering::Equal),
        }
    }
}

impl From<ast::Operator> for Operator {
    fn from(operator: ast::Operator) -> Operator {
        match operator {
            ast::Operator::Add => Operator::Add,
            ast::Operator::Sub => Operator::Subtract,
            ast::Operator::Mult => Operator::Multiply,
            ast::Operator::MatMult => Operator::MatMul,
            ast::Operator::Div => Operator::Divide,
            ast::Operator::Mod => Operator::Modulo,
            ast::Operator::Pow => Operator::Power,
            ast::Operator::LShift => Operator::ShiftLeft,
            ast::Operator::RShift => Operator::ShiftRight,
            ast::Operator::BitOr => Operator::Or,
            ast::Operator::BitXor => Operator::Xor,
            ast::Operator::BitAnd => Operator::And,
            ast::Operator::FloorDiv => Operator::FloorDivide,
        }
    }
}

impl Prefix {
    /// `None` for `not`.
    pub fn of(operator: ast::UnaryOp) -> Option<Prefix> {
        match operator {
            ast::UnaryOp::USub => Some(Prefix::Negative),
            ast::UnaryOp::UAdd => Some(Prefix::Positive),
            ast::UnaryOp::Invert => Some(Prefix::Invert),
            ast::UnaryOp::Not => None,
        }
    }
}
