//! Builds a tensor rule's result, operands first, and infers the type of each new node.

use super::attrs::to_attr;
use super::constants::tensor_from;
use super::kept::{attrs_under, carried_attrs};
use super::shapes::{dims_from, type_of};
use super::{LIKE, RESULTS};
use crate::{Apply, Context, Fault, Helper, Part, ROOT, Region, Rule, Term, Value, work};
use stepfold_base::diagnostic::Diagnostic;
use stepfold_exec::shapes;
use stepfold_ir::{Block, BlockId, Effect, Node, NodeId, Type, live_nodes, structural};
use stepfold_ops::{Attr, Attrs};
use stepfold_tensor::{DType, Tensor, TensorType};

pub static HELPERS: &[Helper] = &[Helper::new("chain", 2, chain)];

/// Joins values from the left with an op of two operands.
fn chain(cx: &mut Context, args: &[Value]) -> Result<Value, Fault> {
    let Value::Str(op) = &args[0] else { return Err(args[0].is_not("the name of an op")) };
    super::find_op(op).map_err(invalid)?;
    let (first, rest) =
        args[1].as_list()?.split_first().ok_or_else(|| Fault::Unknown("the list is empty".to_owned()))?;
    let span = cx.values[ROOT].as_node().ok().and_then(|root| cx.graph()[root].span);
    let mut so_far = first.as_node()?;
    for next in rest {
        let mut node = Node { span, ..Node::new(op.clone(), Type::Unknown, vec![so_far, next.as_node()?]) };
        complete(cx, &mut node)?;
        so_far = cx.editor.add(cx.block, node);
    }
    Ok(Value::Node(so_far))
}

pub fn build(cx: &mut Context, rule: &Rule, root: NodeId) -> Result<(), Fault> {
    let before = cx.graph()[root].ty.clone();
    replace(cx, rule, root)?;
    if let (Type::Tensor(before), Type::Tensor(after)) = (&before, &cx.graph()[root].ty)
        && before.merge(after).is_none()
    {
        retype_users(cx);
    }
    Ok(())
}

/// A wrong rule changed a type. The nodes that can follow it do, so that the run shows the result's new shape.
fn retype_users(cx: &mut Context) {
    cx.editor.work.charge(cx.graph().node_count() as u64 * 4 * work::VISIT);
    for id in live_nodes(cx.graph(), cx.block) {
        let node = &cx.graph()[id];
        let inferred = match shapes::infer_node(cx.graph(), node) {
            Err(_) => shapes::infer_node(cx.graph(), &Node { ty: Type::Unknown, ..node.clone() }),
            agreeing => agreeing,
        };
        if let Some(ty) = inferred.ok().filter(|ty| *ty != node.ty) {
            cx.editor.change(id, |node| node.ty = ty);
        }
    }
}

fn replace(cx: &mut Context, rule: &Rule, root: NodeId) -> Result<(), Fault> {
    let carried = carried_attrs(cx, rule, root)?;
    let mut builder = Builder { cx, root };
    let result = match &rule.result {
        Term::Apply(result) if &*result.op == RESULTS => return builder.stand_for(&result.operands),
        Term::Apply(result) => result,
        other => return builder.stand_for(std::slice::from_ref(other)),
    };
    let old = builder.cx.graph()[root].clone();
    let mut node = builder.node(result)?;
    if result.ellipsis {
        node.attrs = attrs_under(&old, &result.op)?;
        (node.args, node.regions) = (old.args, old.regions);
    }
    for (name, value) in carried.iter().filter(|(name, _)| result.part(&Part::Attr((*name).into())).is_none()) {
        node.attrs.set(name, value.clone());
    }
    // The old type tells what only a type can, such as a reshape's shape. A wrong rule may contradict it.
    let mut typed_as_before = Node { ty: old.ty, ..node.clone() };
    if node.ty == Type::Unknown && shapes::complete(cx.graph(), &mut typed_as_before).is_ok() {
        node = typed_as_before;
    } else {
        complete(cx, &mut node)?;
    }
    put_at(cx, root, node);
    Ok(())
}

/// The value keeps its name, and its place in the order of the program.
fn put_at(cx: &mut Context, root: NodeId, node: Node) {
    cx.editor.change(root, |root| {
        let effect = node.effect.clone().map(|_| root.effect.take().unwrap_or_default());
        let (name, op_name, scope) = (root.name.take(), root.op_name.take(), root.scope.take());
        *root = Node { name, op_name, scope, after: std::mem::take(&mut root.after), effect, ..node };
    });
}

pub fn complete(cx: &Context, node: &mut Node) -> Result<(), Fault> {
    shapes::complete(cx.graph(), node).map_err(|problem| match invalid(problem) {
        Fault::Invalid(clause) if shapes::is_misshapen(cx.graph(), node) => Fault::Misshapen(clause),
        other => other,
    })?;
    if let (Some(effect), Some(&Value::Node(root))) = (&mut node.effect, cx.values.get(ROOT)) {
        *effect = Effect::in_place_of(cx.graph(), root);
    }
    Ok(())
}

pub fn invalid(problem: Diagnostic) -> Fault {
    Fault::Invalid(problem.message.trim_end_matches('.').to_owned())
}

/// A constant in the dialect of the op that will read it.
pub fn add_constant(cx: &mut Context, tensor: Tensor, user: &str) -> NodeId {
    let op = match user.split('.').next() {
        Some("stablehlo" | "chlo") => "stablehlo.constant",
        Some("onnx" | "com") => "onnx.Constant",
        Some("tfl") => "tfl.pseudo_const",
        _ => "tf.Const",
    };
    let node = Node::new(op, Type::Tensor(tensor.ty()), Vec::new());
    cx.editor.add(cx.block, Node { attrs: Attrs::new().with("value", Attr::Tensor(tensor)), ..node })
}

struct Builder<'a, 'b> {
    cx: &'a mut Context<'b>,
    root: NodeId,
}

impl Builder<'_, '_> {
    fn bare(&self, op: &str, ty: Type, args: Vec<NodeId>) -> Node {
        let root = &self.cx.graph()[self.root];
        Node { span: root.span, scope: root.scope.clone(), ..Node::new(op, ty, args) }
    }

    fn node(&mut self, apply: &Apply) -> Result<Node, Fault> {
        let mut node = self.bare(&apply.op, Type::Unknown, Vec::new());
        for term in &apply.operands {
            self.operands(term, &apply.op, &mut node.args)?;
        }
        let mut lone_dtype = None;
        for (part, expr) in &apply.parts {
            match (part, self.cx.eval(expr)?) {
                (Part::Type, value) => {
                    lone_dtype = if let Value::DType(dtype) = value { Some(dtype) } else { None };
                    node.ty = self.stated_type(&value, node.args.first().copied())?;
                }
                (Part::AuxInt | Part::Aux, value) => node.aux_int = value.as_i64()?,
                (Part::Attr(name), model) if &**name == LIKE => {
                    let own = std::mem::take(&mut node.attrs);
                    node.attrs = attrs_under(&self.cx.graph()[model.as_node()?], &apply.op)?;
                    own.iter().for_each(|(name, value)| node.attrs.set(name, value.clone()));
                }
                (Part::Attr(_), Value::Nil) => {}
                (Part::Attr(name), value) => node.attrs.set(name, to_attr(&value)?),
            }
        }
        for region in &apply.regions {
            node.regions.push(self.body(region)?);
        }
        // An op such as ArgMax has a shape of its own, which is then inferred.
        if let Some(dtype) = lone_dtype
            && shapes::complete(self.cx.graph(), &mut node.clone()).is_err()
        {
            node.ty = Type::Tensor(TensorType::unranked(dtype));
        }
        Ok(node)
    }

    /// A shape or a dtype alone takes the other from the first operand.
    fn stated_type(&self, value: &Value, first: Option<NodeId>) -> Result<Type, Fault> {
        let like = || type_of(self.cx, &Value::Node(first.unwrap_or(self.root)));
        Ok(Type::Tensor(match value {
            Value::Type(ty) => return Ok(ty.clone()),
            Value::DType(dtype) => like()?.with_dtype(*dtype),
            Value::List(_) => TensorType::ranked(like()?.dtype, dims_from(value)?),
            _ => type_of(self.cx, value)?,
        }))
    }

    /// Adds the nodes that a term stands for. `user` is the op that will read them.
    fn operands(&mut self, term: &Term, user: &str, out: &mut Vec<NodeId>) -> Result<(), Fault> {
        let value = match term {
            Term::Var(slot, _) | Term::Rest(slot) => self.cx.values[*slot].clone(),
            Term::Expr(expr) => self.cx.eval(expr)?,
            Term::Apply(apply) => {
                let mut node = self.node(apply)?;
                complete(self.cx, &mut node)?;
                self.cx.spend(1)?;
                self.cx.values[apply.slot] = Value::Node(self.cx.editor.add(self.cx.block, node));
                self.cx.values[apply.slot].clone()
            }
            Term::Each(slot, list, item) => {
                for each in self.cx.eval(list)?.as_list()? {
                    self.cx.values[*slot] = each.clone();
                    self.operands(item, user, out)?;
                }
                return Ok(());
            }
        };
        let values = match &value {
            Value::List(items) if matches!(term, Term::Rest(_)) || matches!(items.first(), Some(Value::Node(_))) => {
                items
            }
            one => std::slice::from_ref(one),
        };
        for value in values {
            out.push(match *value {
                Value::Node(id) if id == self.root => {
                    return Err(Fault::Invalid("the result uses the value that it replaces".to_owned()));
                }
                Value::Node(id) => id,
                _ => self.constant(value, user)?,
            });
        }
        Ok(())
    }

    /// Bare integers, such as axes, are int32.
    fn constant(&mut self, value: &Value, user: &str) -> Result<NodeId, Fault> {
        let tensor = match value {
            Value::Tensor(tensor) => tensor.clone(),
            Value::Int(..) | Value::List(_) => tensor_from(value, DType::Int32)?,
            _ => return Err(value.is_not("an operand: write a constant as `scalar(x, 1.5)` or `like(x, 1.5)`")),
        };
        Ok(add_constant(self.cx, tensor, user))
    }

    fn body(&mut self, region: &Region) -> Result<BlockId, Fault> {
        let body = self.cx.editor.add_block(Block { kind: "stablehlo.return".into(), ..Block::default() });
        let outer = std::mem::replace(&mut self.cx.block, body);
        let (mut params, mut results) = (Vec::new(), Vec::new());
        for (slot, ty) in &region.params {
            let stated = ty.as_ref().map_or(Ok(Value::Nil), |ty| self.cx.eval(ty))?;
            let param = self.bare(structural::PARAMETER, Type::Tensor(type_of(self.cx, &stated)?), Vec::new());
            params.push(self.cx.editor.add(body, Node { aux_int: params.len() as i64, ..param }));
            self.cx.values[*slot] = Value::Node(params[params.len() - 1]);
        }
        for term in &region.results {
            self.operands(term, "stablehlo.return", &mut results)?;
        }
        self.cx.editor.change_block(body, |block| (block.params, block.controls) = (params, results));
        self.cx.block = outer;
        Ok(body)
    }

    /// Replaces the root by values. A lone new one takes the root's place, so that the value keeps its name.
    fn stand_for(&mut self, terms: &[Term]) -> Result<(), Fault> {
        let (graph, root) = (self.cx.graph(), self.root);
        let owner = graph[root].args.first().filter(|_| graph[root].is(structural::RESULT)).unwrap_or(&root);
        let (user, first_new, mut sources) = (graph[*owner].op.clone(), graph.node_count(), Vec::new());
        for term in terms {
            self.operands(term, &user, &mut sources)?;
        }
        let graph = self.cx.graph();
        match sources[..] {
            [new]
                if new.0 as usize >= first_new
                    && graph.uses(new) == 0
                    && graph[root].ty.as_tensor().is_some()
                    && graph[new].regions.is_empty()
                    && graph[new].effect.is_none() =>
            {
                let node = graph[new].clone();
                put_at(self.cx, root, node);
                Ok(())
            }
            _ => self.redirect(&sources),
        }
    }

    /// Lets the root's users read `sources`, one for each of its results.
    fn redirect(&mut self, sources: &[NodeId]) -> Result<(), Fault> {
        let (graph, root) = (self.cx.graph(), self.root);
        match (&graph[root].ty, sources) {
            (Type::Tuple(types), _) if types.len() == sources.len() => {
                let readers: Vec<NodeId> = graph.results_of(root).collect();
                if readers.len() != graph.uses(root) as usize {
                    return Err(Fault::Unknown("its results are not all read one by one".to_owned()));
                }
                for reader in readers {
                    let source = sources.get(self.cx.graph()[reader].aux_int as usize);
                    self.cx.editor.make_copy(reader, *source.ok_or_else(|| Value::Nil.is_not("a result"))?);
                }
                self.cx.editor.invalidate(root);
            }
            (_, &[source]) => {
                self.cx.editor.make_copy(root, source);
                // A copy is never printed, so it can order nothing.
                self.cx.editor.change(root, |node| node.after.clear());
            }
            _ => {
                return Err(Fault::Invalid(format!(
                    "the result has {} values, which is too many or too few",
                    sources.len()
                )));
            }
        }
        Ok(())
    }
}
