//! What tensor rules may call and name, and how their results are built.

mod attrs;
mod build;
mod calls;
mod constants;
mod kept;
mod lists;
mod shapes;

pub use attrs::{attribute, check_attribute, to_attr};
pub use build::{add_constant, build};
pub use calls::drop_uncalled_functions;

use super::{FloatType, Helper, IntType, Value};
use stepfold_base::diagnostic::Diagnostic;
use stepfold_dialects::DialectOp;
use stepfold_ir::{Graph, Node, NodeId, structural};
use stepfold_tensor::DType;

/// As the root of a result, gives an op with several results one value for each.
pub const RESULTS: &str = "Results";

static FUNCTIONS: [&[Helper]; 5] =
    [build::HELPERS, shapes::HELPERS, constants::HELPERS, lists::HELPERS, calls::HELPERS];

static MEMBERS: &[Helper] = &[
    Helper::new("Op", 1, |cx, args| Ok(Value::Str(cx.graph()[args[0].as_node()?].op.clone()))),
    Helper::new("Type", 1, |cx, args| Ok(Value::Type(cx.graph()[args[0].as_node()?].ty.clone()))),
    Helper::new("Uses", 1, |cx, args| Ok(IntType::UNTYPED.of(cx.graph().uses(args[0].as_node()?)))),
];

pub fn function(name: &str) -> Option<&'static Helper> {
    FUNCTIONS.into_iter().flatten().find(|helper| helper.name == name)
}

pub fn function_names() -> impl Iterator<Item = &'static str> {
    FUNCTIONS.into_iter().flatten().map(|helper| helper.name)
}

pub fn member(name: &str) -> Option<&'static Helper> {
    MEMBERS.iter().find(|helper| helper.name == name)
}

pub fn constant(name: &str) -> Option<Value> {
    let number = match name {
        "inf" => f64::INFINITY,
        "nan" => f64::NAN,
        "pi" => std::f64::consts::PI,
        _ => return DType::ALL.into_iter().find(|dtype| dtype.name() == name).map(Value::DType),
    };
    Some(FloatType::Untyped.of(number))
}

/// `None` for an op that the engine does not know but a program may hold. What looks like a slip is refused.
pub fn find_op(name: &str) -> Result<Option<&'static DialectOp>, Diagnostic> {
    match stepfold_dialects::find(name) {
        None if ![structural::RESULT, RESULTS].contains(&name)
            && (!name.contains('.') || stepfold_dialects::nearest(name).is_some()) =>
        {
            Err(stepfold_dialects::unknown_op(name))
        }
        found => Ok(found),
    }
}

pub fn is_control_flow(op: &str) -> bool {
    stepfold_dialects::find(op).is_some_and(|op| op.control().is_some())
}

/// Whether the node goes once nothing uses it. A tensor program is its effects and all that its results need.
pub fn is_removable(node: &Node) -> bool {
    node.effect.is_none() && !node.is(structural::PARAMETER) && !node.is(structural::INVALID)
}

/// What a fault calls a node.
fn label(graph: &Graph, id: NodeId) -> String {
    graph[id].name.as_ref().map_or_else(|| format!("the result of {}", graph[id].op), |name| format!("%{name}"))
}
