//! Proves that a rule never fires, where its guards on a dtype contradict each other.

use super::exhaust::DTYPE_HELPERS;
use super::subject::Subject;
use crate::Verdict;
use stepfold_ir::{Block, Graph, Node, Tensors, Type, structural};
use stepfold_rules::{Context, Editor, Expr, ExprKind, Slot, Value};
use stepfold_tensor::{DType, TensorType};

/// Whether the expression reads nothing but the dtype of this variable.
fn reads_only_dtype(expr: &Expr, slot: Slot) -> bool {
    match &expr.kind {
        ExprKind::Call(helper, args) => {
            DTYPE_HELPERS.contains(&helper.name)
                && matches!(args[..], [Expr { kind: ExprKind::Var(own), .. }] if own == slot)
        }
        ExprKind::Literal(_) | ExprKind::Unary(..) | ExprKind::Binary(..) => {
            expr.children().iter().all(|child| reads_only_dtype(child, slot))
        }
        _ => false,
    }
}

fn refuses(subject: &Subject, slot: Slot, dtype: DType) -> bool {
    let mut graph = Graph::new(&Tensors);
    let body = graph.add_block(Block::default());
    let ty = Type::Tensor(TensorType::unranked(dtype));
    let mut values = vec![Value::Nil; subject.rule.slots.len()];
    values[slot] = Value::Node(graph.add(body, Node::new(structural::PARAMETER, ty, Vec::new())));
    let mut editor = Editor::new(graph);
    let mut cx = Context::new(&mut editor, subject.set, body, values);
    let mut guards = subject.rule.guards.iter().filter(|guard| reads_only_dtype(guard, slot));
    guards.any(|guard| matches!(cx.eval(guard), Ok(Value::Bool(false))))
}

pub fn prove(subject: &Subject) -> Option<Verdict> {
    let mut slots = 0..subject.rule.slots.len();
    let is_vacuous = slots.any(|slot| DType::ALL.into_iter().all(|dtype| refuses(subject, slot, dtype)));
    is_vacuous.then(|| Verdict::Vacuous(format!("By exhaustion: its guard fails for all {} dtypes.", DType::ALL.len())))
}
