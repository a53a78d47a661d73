//! Builds a Go rule's result, in the order that the compiler's generated code does.

use super::{write_aux, write_aux_int};
use crate::ssa::{AuxKind, Target};
use stepfold_ir::{BlockId, Custom, Node, NodeId, Type};
use stepfold_rules::{Apply, Context, Fault, Part, Rule, Site, Slot, Term, Value};

pub fn build(cx: &mut Context, target: Target, rule: &Rule, site: Site) -> Result<(), Fault> {
    let root = if let Site::Node(id) = site { Some(id) } else { None };
    let mut builder = Builder { cx, target, rule, root, unfinished: Vec::new() };
    match (site, &rule.result) {
        (Site::Block(block), Term::Apply(result)) => builder.block(block, result),
        (Site::Block(_), _) => Err(Fault::Invalid("a block can only become a block".to_owned())),
        (Site::Node(root), Term::Apply(result)) if result.ellipsis => {
            builder.cx.editor.change(root, |node| node.op = result.op.clone());
            Ok(())
        }
        (Site::Node(root), Term::Apply(result)) if rule.destination.is_none() => {
            builder.cx.editor.reset(root, &result.op);
            builder.fill(root, result)
        }
        (Site::Node(root), result) => {
            if let Some(destination) = &rule.destination {
                builder.cx.block = builder.cx.eval(destination)?.as_block()?;
            }
            let source = builder.operand(result)?;
            builder.cx.editor.make_copy(root, source);
            Ok(())
        }
    }
}

struct Builder<'a, 'b> {
    cx: &'a mut Context<'b>,
    target: Target,
    rule: &'a Rule,
    root: Option<NodeId>,
    /// The new values whose operands are being built.
    unfinished: Vec<NodeId>,
}

impl Builder<'_, '_> {
    fn operand(&mut self, term: &Term) -> Result<NodeId, Fault> {
        let id = match term {
            Term::Var(slot, _) if self.cx.values[*slot] == Value::Nil => self.defined_later(*slot)?,
            Term::Var(slot, _) | Term::Rest(slot) | Term::Each(slot, ..) => self.cx.values[*slot].as_node()?,
            Term::Expr(expr) => self.cx.eval(expr)?.as_node()?,
            Term::Apply(apply) => self.subterm(apply)?,
        };
        if Some(id) == self.root {
            return Err(Fault::Invalid("the result uses the value that it replaces".to_owned()));
        }
        if self.unfinished.contains(&id) {
            return Err(Fault::Invalid("a subterm of the result contains itself".to_owned()));
        }
        Ok(id)
    }

    fn defined_later(&mut self, slot: Slot) -> Result<NodeId, Fault> {
        let mut definition = None;
        self.rule.result.walk(&mut |term| match term {
            Term::Apply(apply) if apply.slot == slot => definition = Some(apply),
            _ => {}
        });
        self.subterm(definition.ok_or_else(|| Value::Nil.is_not("a value of the program"))?)
    }

    fn subterm(&mut self, apply: &Apply) -> Result<NodeId, Fault> {
        if let Value::Node(built) = self.cx.values[apply.slot] {
            return Ok(built);
        }
        let ty = self.target.op(&apply.op).and_then(|op| op.default_type()).unwrap_or(Type::Unknown);
        let (span, line) = self.root.map_or((None, 0), |id| (self.cx.graph()[id].span, self.cx.graph()[id].line));
        let id = self.cx.editor.add(self.cx.block, Node { span, line, ..Node::new(apply.op.clone(), ty, Vec::new()) });
        self.cx.values[apply.slot] = Value::Node(id);
        self.unfinished.push(id);
        self.fill(id, apply)?;
        self.unfinished.pop();
        // The compiler demands `<type>` where the op has no default. A learner's rule gets its operand's.
        let graph = self.cx.graph();
        if let (Type::Unknown, Some(like)) = (&graph[id].ty, graph[id].args.first().copied().or(self.root)) {
            let ty = graph[like].ty.clone();
            self.cx.editor.change(id, |node| node.ty = ty);
        }
        Ok(id)
    }

    fn fill(&mut self, id: NodeId, apply: &Apply) -> Result<(), Fault> {
        if let Some(ty) = apply.part(&Part::Type) {
            let ty = self.cx.eval(ty)?.as_type()?.clone();
            self.cx.editor.change(id, |node| node.ty = ty);
        }
        let (aux_int, aux) = self.auxes(apply)?;
        let mut args = Vec::new();
        for term in &apply.operands {
            match term {
                Term::Rest(slot) => {
                    for item in self.cx.values[*slot].as_list()? {
                        args.push(item.as_node()?);
                    }
                }
                _ => args.push(self.operand(term)?),
            }
        }
        self.cx.editor.change(id, |node| (node.aux_int, node.aux, node.args) = (aux_int, aux, args));
        Ok(())
    }

    fn auxes(&mut self, apply: &Apply) -> Result<(i64, Option<Custom>), Fault> {
        let (mut aux_int, mut aux) = (0, None);
        for (part, expr) in &apply.parts {
            match part {
                Part::AuxInt => aux_int = write_aux_int(self.aux_kind(apply), &self.cx.eval(expr)?)?,
                Part::Aux => aux = write_aux(self.aux_kind(apply), &self.cx.eval(expr)?)?,
                Part::Type | Part::Attr(_) => {}
            }
        }
        Ok((aux_int, aux))
    }

    fn aux_kind(&self, apply: &Apply) -> AuxKind {
        let kind = match apply.ends_block {
            true => self.target.block_kind(&apply.op).map(|kind| kind.aux),
            false => self.target.op(&apply.op).map(|op| op.aux),
        };
        kind.unwrap_or(AuxKind::None)
    }

    fn block(&mut self, id: BlockId, result: &Apply) -> Result<(), Fault> {
        let count = self.target.block_kind(&result.op).map_or(0, |kind| kind.controls);
        let (controls, named) = result.operands.split_at(count.min(result.operands.len()));
        let controls = controls.iter().map(|term| self.operand(term)).collect::<Result<_, _>>()?;
        let (aux_int, aux) = self.auxes(result)?;
        let mut succs = self.cx.graph()[id].succs.clone();
        let is =
            |term: &Term, block| matches!(term, Term::Var(slot, _) if self.cx.values[*slot] == Value::Block(block));
        let are_named = |succs: &[BlockId]| {
            succs.len() == named.len() && named.iter().zip(succs).all(|(term, &block)| is(term, block))
        };
        if !named.is_empty() && !are_named(&succs) {
            succs.reverse();
            if !are_named(&succs) {
                return Err(Fault::Invalid("a block rule can only keep or swap the successors".to_owned()));
            }
        }
        self.cx.editor.change_block(id, |block| {
            (block.kind, block.controls, block.succs) = (result.op.clone(), controls, succs);
            (block.aux_int, block.aux) = (aux_int, aux);
        });
        Ok(())
    }
}
