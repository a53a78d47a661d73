//! What tensor rules may call and name, and how their results are built.

mod attrs;
mod build;
mod calls;
mod constants;
mod kept;
mod lists;
mod notation;
mod shapes;
mod weights;

pub use attrs::{attribute, check_attribute, to_attr};
pub use build::add_constant;
pub use calls::drop_uncalled_functions;
pub use weights::arithmetic;

use super::rule::ANY_OP;
use super::{
    AuxReader, Context, Fault, FloatType, Grammar, Helper, IntType, OpFacts, Place, Rule, RuleLanguage, Site, Value,
};
use stepfold_base::diagnostic::Diagnostic;
use stepfold_ir::{Custom, Graph, NodeId, Tensors, structural};
use stepfold_ops::OpDef;
use stepfold_tensor::DType;

/// As the root of a result, gives an op with several results one value for each.
pub const RESULTS: &str = "Results";

/// Among a result's attributes, names a value whose attributes the new op starts from.
pub const LIKE: &str = "like";

static FUNCTIONS: [&[Helper]; 6] =
    [build::HELPERS, shapes::HELPERS, constants::HELPERS, lists::HELPERS, calls::HELPERS, weights::HELPERS];

static MEMBERS: &[Helper] = &[
    Helper::new("Op", 1, |cx, args| Ok(Value::Str(cx.graph()[args[0].as_node()?].op.clone()))),
    Helper::new("Type", 1, |cx, args| Ok(Value::Type(cx.graph()[args[0].as_node()?].ty.clone()))),
    Helper::new("Uses", 1, |cx, args| Ok(IntType::UNTYPED.of(cx.graph().uses(args[0].as_node()?)))),
];

impl RuleLanguage for Tensors {
    fn grammar(&self) -> Grammar {
        Grammar::Tensor
    }

    fn op_facts(&self, name: &str, place: Place) -> Result<OpFacts, Diagnostic> {
        if name == RESULTS && (place.in_pattern || !place.is_root) {
            return Err(Diagnostic::new("`Results` can only be the whole result of a rule."));
        }
        // Programs in MHLO are read as StableHLO.
        let name = name.strip_prefix("mhlo.").map_or(name.to_owned(), |bare| format!("stablehlo.{bare}"));
        let op = if name == ANY_OP && place.in_pattern { None } else { find_op(&name)? };
        let exact = op.filter(|op| op.operands().least == op.operands().most).map(|op| op.operands().least);
        Ok(OpFacts {
            name: name.into(),
            commutative: op.is_some_and(|op| op.commutative),
            arities: exact.into_iter().collect(),
            aux: &ResultNumber,
            ends_block: false,
        })
    }

    fn function(&self, name: &str) -> Option<&'static Helper> {
        FUNCTIONS.into_iter().flatten().find(|helper| helper.name == name)
    }

    fn member(&self, name: &str) -> Option<&'static Helper> {
        MEMBERS.iter().find(|helper| helper.name == name)
    }

    fn constant(&self, name: &str) -> Option<Value> {
        let number = match name {
            "inf" => f64::INFINITY,
            "nan" => f64::NAN,
            "pi" => std::f64::consts::PI,
            _ => return DType::ALL.into_iter().find(|dtype| dtype.name() == name).map(Value::DType),
        };
        Some(FloatType::Untyped.of(number))
    }

    fn may_be_predefined(&self, _: &str, _: bool) -> bool {
        false
    }

    fn function_names(&self) -> Vec<&'static str> {
        FUNCTIONS.into_iter().flatten().map(|helper| helper.name).collect()
    }

    fn expects_unknowns(&self) -> bool {
        true
    }

    fn notations(&self) -> &'static [&'static dyn super::Notation] {
        &notation::NOTATIONS
    }

    fn build(&self, cx: &mut Context, rule: &Rule, site: Site) -> Result<(), Fault> {
        build::build(cx, rule, site.value().as_node()?)
    }
}

/// The one auxint of a tensor program: which of an op's results a [`structural::RESULT`] reads.
#[derive(Debug)]
struct ResultNumber;

impl AuxReader for ResultNumber {
    fn has_aux_int(&self) -> bool {
        true
    }

    fn has_aux(&self) -> bool {
        false
    }

    fn read_aux_int(&self, raw: i64) -> Value {
        Value::int(raw)
    }

    fn read_aux(&self, _: Option<&Custom>) -> Value {
        Value::Nil
    }
}

/// `None` for an op that the engine does not know but a program may hold. What looks like a slip is refused.
pub fn find_op(name: &str) -> Result<Option<&'static OpDef>, Diagnostic> {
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

/// What a fault calls a node.
fn label(graph: &Graph, id: NodeId) -> String {
    graph[id].name.as_ref().map_or_else(|| format!("the result of {}", graph[id].op), |name| format!("%{name}"))
}
