//! Makes a valid program that has the form of a rule's pattern, operands first, from the choices on a tape.

use super::plans::{Planned, plan};
use super::roles::{self, Role, dtype_among};
use super::sizes::{self, MOST_ELEMENTS, StaticType};
use super::subject::Subject;
use super::tape::Tape;
use stepfold_exec::shapes;
use stepfold_ir::{Block, BlockId, Function, Graph, Node, NodeId, Tensors, Type, structural};
use stepfold_ops::{Attr, Attrs, Class, OpDef};
use stepfold_rules::{Apply, Context, Editor, ExprKind, Part, Region, Slot, Term, Value};
use stepfold_tensor::{DTypes, Tensor, TensorType, shape};

/// How often one op's own operands and attributes are chosen anew before the program is given up.
const RETRIES: usize = 12;
/// From where the choices of unnamed operands are filed.
const UNNAMED: usize = 1 << 16;
/// The ops that take their result's dtype from its stated type.
pub const CASTS: [&str; 3] = ["stablehlo.convert", "stablehlo.bitcast_convert", "tfl.cast"];

pub struct Argument {
    pub id: NodeId,
    pub name: String,
    pub ty: StaticType,
    /// For an axis or the like, which few values suit.
    pub fixed: Option<Tensor>,
}

/// A part of a program that a counterexample lists.
pub enum Chosen {
    Constant(String, Tensor),
    Attribute(&'static OpDef, &'static str, Attr),
}

pub struct Instance {
    pub program: Graph,
    pub root: NodeId,
    pub inputs: Vec<Argument>,
    pub chosen: Vec<Chosen>,
    /// What each slot of the pattern is meant to match.
    pub meant: Vec<Value>,
}

pub(super) struct InstanceBuilder<'a, 'b, 'c> {
    pub subject: &'a Subject<'a>,
    pub tape: &'a mut Tape<'b>,
    pub cx: Context<'c>,
    /// The type that operands have unless an op suggests another.
    pub base: StaticType,
    pub inputs: Vec<Argument>,
    pub chosen: Vec<Chosen>,
}

/// The variable that an attribute of the pattern is, if it is nothing more.
fn variable(apply: &Apply, name: &str) -> Option<Slot> {
    let (_, expr) = apply.parts.iter().find(|(part, _)| matches!(part, Part::Attr(own) if &**own == name))?;
    if let ExprKind::Bind(slot) | ExprKind::Var(slot) = expr.kind { Some(slot) } else { None }
}

/// `base` is the dtype and shape of the main operands, which the tape chooses if it is `None`.
pub fn make(subject: &Subject, tape: &mut Tape, base: Option<StaticType>) -> Option<Instance> {
    let base = base.or_else(|| sizes::base(subject, tape))?;
    let mut graph = Graph::new(&Tensors);
    let body = graph.add_block(Block { kind: "func.return".into(), ..Block::default() });
    let mut editor = Editor::new(graph);
    let cx = Context::new(&mut editor, subject.set, body, vec![Value::Nil; subject.rule.slots.len()]);
    let mut builder = InstanceBuilder { subject, tape, cx, base, inputs: Vec::new(), chosen: Vec::new() };
    let root = builder.apply(&subject.rule.pattern)?;
    let InstanceBuilder { inputs, chosen, cx: Context { values: meant, .. }, .. } = builder;
    let mut program = editor.graph().clone();
    let controls: Vec<NodeId> = match program[root].ty.clone() {
        Type::Tuple(types) => {
            let result =
                |(at, ty): (i64, &Type)| Node { aux_int: at, ..Node::new(structural::RESULT, ty.clone(), vec![root]) };
            (0..).zip(&*types).map(|each| program.add(body, result(each))).collect()
        }
        _ => vec![root],
    };
    let params: Vec<NodeId> = inputs.iter().map(|input| input.id).collect();
    let [param_types, results] = [&params, &controls].map(|ids| ids.iter().map(|&id| program[id].ty.clone()).collect());
    program.functions.push(Function {
        name: "main".into(),
        blocks: vec![body],
        params: param_types,
        results,
        ..Function::default()
    });
    program.replace_block(body, Block { params, controls, ..program[body].clone() });
    Some(Instance { program, root, inputs, chosen, meant })
}

impl InstanceBuilder<'_, '_, '_> {
    fn shaped(&self, id: NodeId) -> Option<StaticType> {
        let ty = self.cx.graph()[id].ty.as_tensor()?;
        let argument = self.inputs.iter().find(|input| input.id == id).map(|input| input.ty.1.clone());
        let guess = |(axis, size): (usize, &Option<usize>)| size.or(self.base.1.get(axis).copied()).unwrap_or(1);
        let guessed = || ty.dims.as_ref().map(|dims| dims.iter().enumerate().map(guess).collect());
        Some((ty.dtype, argument.or_else(guessed).unwrap_or_else(|| self.base.1.clone())))
    }

    fn apply(&mut self, apply: &Apply) -> Option<NodeId> {
        if let Value::Node(made) = self.cx.values[apply.slot] {
            return Some(made);
        }
        for term in &apply.operands {
            self.made(term)?;
        }
        // No other choice helps an op that does not take the dtype at hand.
        let definition = stepfold_dialects::find(&apply.op).filter(|op| op.is_stepped());
        let is_hopeful = definition.is_none_or(|def| def.dtypes.contains(self.base.0));
        for _ in 0..if is_hopeful { RETRIES } else { 1 } {
            let (mark, read, values) = (self.cx.editor.mark(), self.tape.read.len(), self.cx.values.clone());
            let (inputs, chosen, block) = (self.inputs.len(), self.chosen.len(), self.cx.block);
            if let Some(node) = self.node(apply) {
                let id = self.cx.editor.add(block, node);
                self.cx.values[apply.slot] = Value::Node(id);
                return Some(id);
            }
            self.cx.editor.roll_back(mark);
            (self.cx.values, self.cx.block) = (values, block);
            self.inputs.truncate(inputs);
            self.chosen.truncate(chosen);
            self.tape.forget_since(read).then_some(())?;
        }
        None
    }

    /// The node that a term stands for, or `Some(None)` for an operand that is still to be chosen.
    fn made(&mut self, term: &Term) -> Option<Option<NodeId>> {
        match term {
            Term::Apply(apply) => self.apply(apply).map(Some),
            Term::Var(slot, _) => match self.subject.pattern_ops.iter().find(|op| op.slot == *slot) {
                Some(named) => self.apply(named).map(Some),
                _ => Some(self.cx.values[*slot].as_node().ok()),
            },
            _ => Some(None),
        }
    }

    fn node(&mut self, apply: &Apply) -> Option<Node> {
        let at = apply.slot;
        if &*apply.op == structural::RESULT {
            return self.result_of(apply);
        }
        let op = stepfold_dialects::find(&apply.op).or_else(|| {
            let any: Vec<_> =
                stepfold_dialects::all().filter(|op| op.class != Class::Structure && op.regions.least == 0).collect();
            (&*apply.op == "_").then(|| self.tape.pick((at, "op", 0), &any))
        })?;
        let mut node = Node::new(op.name, Type::Unknown, Vec::new());
        let (args, lead) = self.operands(apply, op, &mut node.attrs)?;
        node.args = args;
        self.attributes(apply, op, &lead, &mut node.attrs)?;
        node.ty = self
            .stated_type(at, op, &node.attrs, &lead)
            .map_or(Type::Unknown, |(dtype, sizes)| Type::Tensor(TensorType::new(dtype, &sizes)));
        for index in 0..apply.regions.len().max(op.regions.least) {
            node.regions.push(self.body(at, apply.regions.get(index), op, &node.args)?);
        }
        shapes::complete(self.cx.graph(), &mut node).ok()?;
        let is_small = |ty: &Type| {
            ty.as_tensor()
                .and_then(TensorType::shape)
                .is_none_or(|sizes| sizes::fit(&sizes, 16 * MOST_ELEMENTS.max(shape::len(&self.base.1))))
        };
        is_small(&node.ty).then_some(())?;
        for (part, expr) in &apply.parts {
            if let ExprKind::Bind(slot) | ExprKind::Var(slot) = expr.kind
                && self.cx.values[slot] == Value::Nil
            {
                self.cx.values[slot] = if let Part::Attr(name) = part {
                    stepfold_rules::attribute(&node, name)
                } else {
                    Value::Type(node.ty.clone())
                };
            }
        }
        Some(node)
    }

    fn result_of(&mut self, apply: &Apply) -> Option<Node> {
        let of = self.made(apply.operands.first()?)??;
        let Type::Tuple(types) = self.cx.graph()[of].ty.clone() else { return None };
        let index = match apply.part(&Part::AuxInt).map(|expr| &expr.kind) {
            Some(ExprKind::Literal(index)) => usize::try_from(index.as_int().ok()?).ok()?,
            _ => self.tape.below((apply.slot, "result", 0), types.len()),
        };
        Some(Node { aux_int: index as i64, ..Node::new(structural::RESULT, types.get(index)?.clone(), vec![of]) })
    }

    /// With the type of the operand that the others are made to suit. Sets the attributes that they depend on.
    fn operands(&mut self, apply: &Apply, op: &OpDef, attrs: &mut Attrs) -> Option<(Vec<NodeId>, StaticType)> {
        let is_rest = |term: &Term| matches!(term, Term::Rest(_));
        let named = apply.operands.iter().filter(|term| !is_rest(term)).count();
        let extra = if op.operands().most > op.operands().least {
            let odds: &[usize] = if self.subject.counts { &[2, 4, 3, 2, 1, 1, 1, 1, 1] } else { &[1, 2, 1] };
            self.tape.weighted((apply.slot, "count", 0), odds)
        } else {
            0
        };
        let unnamed = (op.operands().least.max(named) + extra).min(op.operands().most).saturating_sub(named);
        let mut terms: Vec<Option<&Term>> = vec![None; if apply.ellipsis { unnamed } else { 0 }];
        apply
            .operands
            .iter()
            .for_each(|term| terms.extend(if is_rest(term) { vec![None; unnamed] } else { vec![Some(term)] }));
        let roles = roles::roles(op, terms.len());
        let mut args =
            terms.iter().map(|term| term.map_or(Some(None), |term| self.made(term))).collect::<Option<Vec<_>>>()?;
        let mut lead =
            args.iter().zip(&roles).filter(|(_, role)| **role == Role::Data).find_map(|(arg, _)| self.shaped((*arg)?));
        let mut order: Vec<usize> = (0..terms.len()).collect();
        order.sort_by_key(|&position| roles[position] != Role::Data);
        let mut planned: Vec<Planned> = Vec::new();
        self.spelt_out(apply, attrs);
        for position in order {
            let slot = if let Some(Term::Var(slot, _)) = terms[position] { Some(*slot) } else { None };
            args[position] = args[position].or(slot.and_then(|slot| self.cx.values[slot].as_node().ok()));
            if args[position].is_none() {
                let like = match roles[position] {
                    Role::Initial(of) => Some((self.shaped(args[of]?)?.0, Vec::new())),
                    _ => lead.clone(),
                };
                let at = slot.unwrap_or(UNNAMED * (position + 1) + apply.slot);
                let own = position.checked_sub(1).and_then(|after_first| planned.get(after_first));
                let id = self.leaf(at, roles[position], like, own, op)?;
                lead = lead.or_else(|| self.shaped(id).filter(|_| roles[position] == Role::Data));
                args[position] = Some(id);
            }
            if position == 0
                && let Some((_, sizes)) = self.shaped(args[0]?)
            {
                planned = plan(self.tape, apply.slot, op, terms.len(), &sizes, attrs);
            }
        }
        Some((args.into_iter().flatten().collect(), lead.unwrap_or_else(|| self.base.clone())))
    }

    /// Sets the attributes to which the pattern gives a value by now.
    fn spelt_out(&mut self, apply: &Apply, attrs: &mut Attrs) {
        for (part, expr) in &apply.parts {
            if let Part::Attr(name) = part
                && let Ok(attr) = self.cx.eval(expr).and_then(|value| stepfold_rules::to_attr(&value))
            {
                attrs.set(name, attr);
            }
        }
    }

    /// Now and then, what a guard compares an open attribute with.
    fn asked(&mut self, at: usize, slot: Slot) -> Option<Attr> {
        let options: Vec<_> = self.subject.equations.iter().filter(|it| it.0 == slot).map(|it| it.1).collect();
        let is_open = !options.is_empty() && self.cx.values[slot] == Value::Nil;
        (is_open && self.tape.one_in((at, "as asked", slot), 4)).then_some(())?;
        stepfold_rules::to_attr(&self.cx.eval(self.tape.pick((at, "which asked", slot), &options)).ok()?).ok()
    }

    /// Chooses the attributes that are still open.
    fn attributes(&mut self, apply: &Apply, op: &'static OpDef, lead: &StaticType, attrs: &mut Attrs) -> Option<()> {
        for spec in op.attrs {
            let slot = variable(apply, spec.name);
            if slot.is_none() && apply.part(&Part::Attr(spec.name.into())).is_some() {
                continue;
            }
            let mut twins = op.attrs.iter().filter(|other| slot.is_some() && variable(apply, other.name) == slot);
            let attr = match attrs.get(spec.name).or_else(|| twins.find_map(|twin| attrs.get(twin.name))) {
                Some(settled) => Some(settled.clone()),
                None if stepfold_dialects::is_constant(op.name) => {
                    Some(Attr::Tensor(self.constant(apply.slot, lead.0, &lead.1)?))
                }
                None => roles::attribute(self.subject, self.tape, apply.slot, spec, &lead.1, slot.is_some()),
            };
            if let Some(attr) = slot.and_then(|slot| self.asked(apply.slot, slot)).or(attr) {
                attrs.set(spec.name, attr.clone());
                self.chosen.push(Chosen::Attribute(op, spec.name, attr));
            }
        }
        Some(())
    }

    /// For the ops whose result type is what tells them what to do.
    fn stated_type(&mut self, at: usize, op: &OpDef, attrs: &Attrs, (dtype, sizes): &StaticType) -> Option<StaticType> {
        let as_sizes = |list: Vec<i64>| list.into_iter().map(|size| size.unsigned_abs() as usize).collect();
        Some(match op.name {
            name if CASTS.contains(&name) => {
                (dtype_among(self.tape, (at, sizes::CAST_DTYPE, 0), DTypes::ALL), sizes.clone())
            }
            "stablehlo.iota" => (*dtype, sizes.clone()),
            "stablehlo.reshape" => (*dtype, as_sizes(self.subject.integers(self.tape, at, "shape", sizes).1)),
            "stablehlo.broadcast_in_dim" => {
                let places: Vec<usize> = as_sizes(attrs.get("broadcast_dimensions")?.as_ints()?);
                let rank = places.iter().max().map_or(0, |last| last + 1).min(8)
                    + self.tape.weighted((at, "rank", 0), &[3, 1]);
                let kept = |axis| {
                    places
                        .iter()
                        .position(|&place| place == axis)
                        .and_then(|from| sizes.get(from))
                        .filter(|&&size| size != 1)
                };
                (
                    *dtype,
                    (0..rank)
                        .map(|axis| {
                            kept(axis).copied().unwrap_or_else(|| self.tape.pick((at, "size", axis), &[1, 2, 3]))
                        })
                        .collect(),
                )
            }
            _ => return None,
        })
    }

    /// The body that the pattern spells out, or else one that combines or compares two elements.
    fn body(&mut self, at: usize, region: Option<&Region>, op: &OpDef, args: &[NodeId]) -> Option<BlockId> {
        let body = self.cx.editor.add_block(Block { kind: "stablehlo.return".into(), ..Block::default() });
        let (outer, is_sort) = (std::mem::replace(&mut self.cx.block, body), op.short_name() == "sort");
        let (count, mut params) = (region.map_or(2, |region| region.params.len()), Vec::new());
        for index in 0..count {
            let of = if is_sort { index / 2 } else { index % (count / 2).max(1) };
            let ty = Type::Tensor(TensorType::new(self.shaped(*args.get(of)?)?.0, &[]));
            params.push(
                self.cx
                    .editor
                    .add(body, Node { aux_int: index as i64, ..Node::new(structural::PARAMETER, ty, Vec::new()) }),
            );
        }
        let controls = if let Some(region) = region {
            region.params.iter().zip(&params).for_each(|(&(slot, _), &id)| self.cx.values[slot] = Value::Node(id));
            region.results.iter().map(|term| self.made(term).flatten()).collect::<Option<_>>()?
        } else {
            let combiner =
                self.tape.pick((at, "body", 0), &["stablehlo.add", "stablehlo.maximum", "stablehlo.multiply"]);
            let mut node =
                Node::new(if is_sort { "stablehlo.compare" } else { combiner }, Type::Unknown, params.clone());
            node.attrs =
                if is_sort { Attrs::new().with("comparison_direction", Attr::Str("LT".into())) } else { Attrs::new() };
            shapes::complete(self.cx.graph(), &mut node).ok()?;
            vec![self.cx.editor.add(body, node)]
        };
        self.cx.editor.change_block(body, |block| (block.params, block.controls) = (params, controls));
        self.cx.block = outer;
        Some(body)
    }
}
