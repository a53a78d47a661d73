//! Makes a valid program that has the form of a rule's pattern, operands first, from the choices on a tape.

use super::elements::Palette;
use super::integers::integers;
use super::roles::{self, Role, dtype_among};
use super::tape::{Choices, Tape};
use crate::check::{Given, mentions};
use crate::ir::dialects::{self, DialectOp};
use crate::ir::{Block, BlockId, Function, Graph, Language, Node, NodeId, Type, shapes, structural};
use crate::ops::{Attr, Attrs};
use crate::rules::{self, Apply, Context, Editor, ExprKind, Part, ROOT, Region, Rule, RuleSet, Slot, Term, Value};
use crate::tensor::{DType, DTypes, Scalar, Tensor, TensorType, shape};

/// How often one op's own operands and attributes are chosen anew before the program is given up.
const RETRIES: usize = 12;
const MOST_ELEMENTS: usize = 256;
/// Where the choices that belong to no part of the pattern are filed, and from where those of unnamed operands are.
const WHOLE: usize = usize::MAX;
const UNNAMED: usize = 1 << 16;

const CONSTANT_READERS: [&str; 7] = ["splat", "ints", "constant", "isConstant", "axis", "axes", "iotaAxes"];

pub type Shaped = (DType, Vec<usize>);

/// What the search knows of a rule before it starts.
pub struct Subject<'a> {
    pub set: &'a RuleSet,
    pub rule: &'a Rule,
    pub palette: Palette,
    /// The variables that the rule reads as constants, each with the helper that does.
    pub constants: Vec<(Slot, &'static str)>,
}

impl<'a> Subject<'a> {
    pub fn new(set: &'a RuleSet, rule: &'a Rule) -> Self {
        let read = mentions::calls(rule).filter(|(name, _)| CONSTANT_READERS.contains(name) || *name == "canFold");
        let slot = |(name, args): (_, &[rules::Expr])| {
            if let ExprKind::Var(slot) = args.first()?.kind { Some((slot, name)) } else { None }
        };
        Subject { set, rule, palette: Palette::of(rule), constants: read.filter_map(slot).collect() }
    }

    fn is_read_by(&self, slot: Slot, helper: &str) -> bool {
        self.constants.iter().any(|&(read, by)| read == slot && by == helper)
    }
}

pub struct Instance {
    pub program: Graph,
    pub root: NodeId,
    /// Each argument's name, dtype and shape.
    pub inputs: Vec<(String, Shaped)>,
    /// The constants and attributes.
    pub given: Vec<Given>,
}

struct Maker<'a, 'b, 'c> {
    subject: &'a Subject<'a>,
    tape: &'a mut Tape<'b>,
    cx: Context<'c>,
    /// The type that operands have unless an op suggests another.
    base: Shaped,
    inputs: Vec<(NodeId, String, Shaped)>,
    given: Vec<Given>,
}

/// `base` is the dtype and shape of the main operands, which the tape chooses if it is `None`.
pub fn make(subject: &Subject, tape: &mut Tape, base: Option<Shaped>) -> Option<Instance> {
    let base = base.unwrap_or_else(|| (dtype_among(tape, (WHOLE, "dtype", 0), DTypes::ALL), any_shape(tape, WHOLE)));
    let mut graph = Graph::new(Language::Tensor);
    let body = graph.add_block(Block { kind: "func.return".into(), ..Block::default() });
    let mut editor = Editor::new(graph);
    let cx = Context::new(&mut editor, subject.set, body, vec![Value::Nil; subject.rule.slots.len()]);
    let mut maker = Maker { subject, tape, cx, base, inputs: Vec::new(), given: Vec::new() };
    let root = maker.apply(&subject.rule.pattern)?;
    let Maker { inputs, given, .. } = maker;
    let mut program = editor.graph().clone();
    let controls: Vec<NodeId> = match program[root].ty.clone() {
        Type::Tuple(types) => {
            let result =
                |(at, ty): (i64, &Type)| Node { aux_int: at, ..Node::new(structural::RESULT, ty.clone(), vec![root]) };
            (0..).zip(&*types).map(|each| program.add(body, result(each))).collect()
        }
        _ => vec![root],
    };
    let params: Vec<NodeId> = inputs.iter().map(|&(id, ..)| id).collect();
    let [param_types, results] = [&params, &controls].map(|ids| ids.iter().map(|&id| program[id].ty.clone()).collect());
    program.functions.push(Function {
        name: "main".into(),
        blocks: vec![body],
        params: param_types,
        results,
        ..Function::default()
    });
    program.replace_block(body, Block { params, controls, ..program[body].clone() });
    Some(Instance { program, root, inputs: inputs.into_iter().map(|(_, name, ty)| (name, ty)).collect(), given })
}

/// The same choices, but with main operands of this shape, whose sizes are from 1 to 5.
pub fn with_shape(mut choices: Choices, sizes: &[usize]) -> Choices {
    choices.insert((WHOLE, "rank", 0), sizes.len());
    choices.extend(sizes.iter().enumerate().map(|(axis, size)| ((WHOLE, "size", axis), size - 1)));
    choices
}

fn any_shape(tape: &mut Tape, at: usize) -> Vec<usize> {
    let rank = tape.weighted((at, "rank", 0), &[2, 6, 7, 3, 2, 1]);
    let weights: &[usize] = if rank < 4 { &[4, 7, 6, 2, 1, 1] } else { &[5, 5, 3] };
    (0..rank).map(|axis| [1, 2, 3, 4, 5, 0][tape.weighted((at, "size", axis), weights)]).collect()
}

impl Maker<'_, '_, '_> {
    fn shaped(&self, id: NodeId) -> Option<Shaped> {
        let ty = self.cx.graph()[id].ty.as_tensor()?;
        let argument = self.inputs.iter().find(|(input, ..)| *input == id).map(|(.., (_, sizes))| sizes.clone());
        Some((ty.dtype, argument.or(ty.shape()).unwrap_or_else(|| self.base.1.clone())))
    }

    fn apply(&mut self, apply: &Apply) -> Option<NodeId> {
        if let Value::Node(made) = self.cx.values[apply.slot] {
            return Some(made);
        }
        for term in &apply.operands {
            self.made(term)?;
        }
        for _ in 0..RETRIES {
            let (mark, read, values) = (self.cx.editor.mark(), self.tape.read.len(), self.cx.values.clone());
            let (inputs, given, block) = (self.inputs.len(), self.given.len(), self.cx.block);
            if let Some(node) = self.node(apply) {
                let id = self.cx.editor.add(block, node);
                self.cx.values[apply.slot] = Value::Node(id);
                return Some(id);
            }
            self.cx.editor.roll_back(mark);
            (self.cx.values, self.cx.block) = (values, block);
            self.inputs.truncate(inputs);
            self.given.truncate(given);
            self.tape.forget_since(read).then_some(())?;
        }
        None
    }

    /// The node that a term stands for, or `Some(None)` for an operand that is still to be chosen.
    fn made(&mut self, term: &Term) -> Option<Option<NodeId>> {
        let rule = self.subject.rule;
        match term {
            Term::Apply(apply) => self.apply(apply).map(Some),
            Term::Var(slot, _) => match mentions::pattern_ops(rule).into_iter().find(|op| op.slot == *slot) {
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
        let op = dialects::find(&apply.op).or_else(|| {
            let any: Vec<_> = dialects::all().filter(|op| op.class.is_some() && op.regions.least == 0).collect();
            (&*apply.op == "_").then(|| self.tape.pick((at, "op", 0), &any))
        })?;
        let mut node = Node::new(op.name, Type::Unknown, Vec::new());
        let (args, lead) = self.operands(apply, op)?;
        node.args = args;
        node.attrs = self.attributes(apply, op, &lead)?;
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
                .is_none_or(|sizes| shape::len(&sizes) <= 16 * MOST_ELEMENTS.max(shape::len(&self.base.1)))
        };
        is_small(&node.ty).then_some(())?;
        for (part, expr) in &apply.parts {
            if let ExprKind::Bind(slot) = expr.kind {
                self.cx.values[slot] = if let Part::Attr(name) = part {
                    rules::attribute(&node, name)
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

    /// With the type of the operand that the others are made to suit.
    fn operands(&mut self, apply: &Apply, op: &DialectOp) -> Option<(Vec<NodeId>, Shaped)> {
        let is_rest = |term: &Term| matches!(term, Term::Rest(_));
        let named = apply.operands.iter().filter(|term| !is_rest(term)).count();
        let extra = if op.operands.most > op.operands.least {
            self.tape.weighted((apply.slot, "count", 0), &[1, 2, 1])
        } else {
            0
        };
        let unnamed = (op.operands.least.max(named) + extra).min(op.operands.most).saturating_sub(named);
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
        for position in order {
            let slot = if let Some(Term::Var(slot, _)) = terms[position] { Some(*slot) } else { None };
            if let Some(made) = args[position].or(slot.and_then(|slot| self.cx.values[slot].as_node().ok())) {
                args[position] = Some(made);
                continue;
            }
            let like = match roles[position] {
                Role::Initial(of) => Some((self.shaped(args[of]?)?.0, Vec::new())),
                _ => lead.clone(),
            };
            let id = self.leaf(slot.unwrap_or(UNNAMED * (position + 1) + apply.slot), roles[position], like, op)?;
            lead = lead.or_else(|| self.shaped(id).filter(|_| roles[position] == Role::Data));
            args[position] = Some(id);
        }
        Some((args.into_iter().flatten().collect(), lead.unwrap_or_else(|| self.base.clone())))
    }

    /// A new argument or constant.
    fn leaf(&mut self, at: usize, role: Role, like: Option<Shaped>, user: &DialectOp) -> Option<NodeId> {
        let (subject, is_first) = (self.subject, like.is_none());
        let (mut dtype, mut sizes) = like.unwrap_or_else(|| self.base.clone());
        let is_constant = subject.constants.iter().any(|&(slot, by)| slot == at || slot == ROOT && by == "canFold");
        if subject.is_read_by(at, "iotaAxes")
            || !is_first && user.dialect() != "tf" && self.tape.one_in((at, "other dtype", 0), 24)
        {
            dtype = dtype_among(self.tape, (at, "dtype", 0), DTypes::INTEGER);
        }
        if matches!(role, Role::Data | Role::Condition) && !(is_first && self.inputs.is_empty()) {
            sizes = self.related_shape(at, sizes, is_constant);
        }
        let constant = match role {
            Role::Parameter(name) => {
                let (shape, values) = integers(self.tape, at, name, &sizes);
                let dtype = if self.tape.one_in((at, "wide", 0), 6) { DType::Int64 } else { DType::Int32 };
                Some(Tensor::int_vector(dtype, &values).reshape(&shape).ok()?)
            }
            _ if shape::len(&sizes) > MOST_ELEMENTS && sizes != self.base.1 => return None,
            _ => {
                dtype = if role == Role::Condition { DType::Bool } else { dtype };
                is_constant.then(|| self.constant(at, dtype, &sizes)).flatten()
            }
        };
        let own = subject.rule.slots.get(at).and_then(Option::as_deref).filter(|&name| name != "_");
        let name = own.map_or_else(|| format!("arg{}", self.inputs.len() + self.given.len()), str::to_owned);
        let id = if let Some(tensor) = constant {
            self.given.push(Given { name, ty: tensor.ty().to_string(), value: format!("{tensor:.64}") });
            rules::add_constant(&mut self.cx, tensor, user.name)
        } else {
            let is_unknown = self.tape.one_in((at, "unknown size", 0), 16);
            let dims = sizes.iter().enumerate().map(|(axis, &size)| Some(size).filter(|_| axis > 0 || !is_unknown));
            let node =
                Node::new(structural::PARAMETER, Type::Tensor(TensorType::ranked(dtype, dims.collect())), Vec::new());
            let id = self
                .cx
                .editor
                .add(BlockId(0), Node { aux_int: self.inputs.len() as i64, name: Some(name.as_str().into()), ..node });
            self.inputs.push((id, name, (dtype, sizes)));
            id
        };
        if let Some(value) = self.cx.values.get_mut(at) {
            *value = Value::Node(id);
        }
        Some(id)
    }

    /// The same shape, or one that broadcasts or multiplies with it.
    fn related_shape(&mut self, at: usize, mut sizes: Vec<usize>, is_constant: bool) -> Vec<usize> {
        match self.tape.weighted((at, "shape", 0), &[10, if is_constant { 6 } else { 3 }, 2, 2, 1, 2, 1]) {
            0 => {}
            1 => sizes.clear(),
            2 => sizes = sizes.split_off(sizes.len().saturating_sub(1)),
            3 => {
                for (axis, size) in sizes.iter_mut().enumerate() {
                    *size = self.tape.pick((at, "size", axis), &[*size, if *size == 1 { 2 } else { 1 }]);
                }
            }
            4 => sizes.insert(0, self.tape.pick((at, "size", 0), &[1, 2])),
            5 => {
                let batch = sizes.len().saturating_sub(2);
                sizes[batch..].reverse();
            }
            _ => sizes = any_shape(self.tape, at),
        }
        sizes
    }

    /// Most often one number throughout, as guards ask.
    fn constant(&mut self, at: usize, dtype: DType, sizes: &[usize]) -> Option<Tensor> {
        let (palette, tape) = (&self.subject.palette, &mut *self.tape);
        if self.subject.is_read_by(at, "iotaAxes") && !sizes.is_empty() {
            let axis = tape.below((at, "axis", 0), sizes.len());
            let stride = shape::strides(sizes)[axis];
            return Tensor::from_fn(dtype, sizes, |place| {
                Scalar::Int((place / stride % sizes[axis]) as i128).to(dtype)
            })
            .ok();
        }
        let count = if self.subject.is_read_by(at, "splat") || tape.one_in((at, "uniform", 0), 3) { 1 } else { 5 };
        let mut code = |place| match tape.one_in((at, "unusual", place), 4) {
            true => tape.below((at, "any number", place), palette.len()),
            false => tape.pick((at, "number", place), &palette.constants),
        };
        let codes: Vec<usize> = (0..count).map(&mut code).collect();
        palette.tensor(dtype, sizes, &|place| [codes[place % count], 0])
    }

    fn attributes(&mut self, apply: &Apply, op: &DialectOp, (dtype, sizes): &Shaped) -> Option<Attrs> {
        let mut attrs = Attrs::new();
        for spec in op.attrs {
            let written = apply.part(&Part::Attr(spec.name.into()));
            let attr = match written {
                Some(expr) if !matches!(expr.kind, ExprKind::Bind(_)) => {
                    let value = self.cx.eval(expr).ok()?;
                    if let Some(attr) = Some(value).filter(|value| *value != Value::Nil) {
                        attrs.set(spec.name, rules::to_attr(&attr).ok()?);
                    }
                    continue;
                }
                _ if dialects::is_constant(op.name) => self.constant(apply.slot, *dtype, sizes).map(Attr::Tensor),
                _ => roles::attribute(self.tape, apply.slot, spec, sizes, written.is_some()),
            };
            if let Some(attr) = attr {
                self.given.push(Given {
                    name: format!("{} of {}", spec.name, op.short_name()),
                    ty: String::new(),
                    value: attr.to_string(),
                });
                attrs.set(spec.name, attr);
            }
        }
        Some(attrs)
    }

    /// For the ops whose result type is what tells them what to do.
    fn stated_type(&mut self, at: usize, op: &DialectOp, attrs: &Attrs, (dtype, sizes): &Shaped) -> Option<Shaped> {
        let as_sizes = |list: Vec<i64>| list.into_iter().map(|size| size.unsigned_abs() as usize).collect();
        Some(match op.name {
            "stablehlo.convert" | "stablehlo.bitcast_convert" | "tfl.cast" => {
                (dtype_among(self.tape, (at, "dtype", 0), DTypes::ALL), sizes.clone())
            }
            "stablehlo.iota" => (*dtype, sizes.clone()),
            "stablehlo.reshape" => (*dtype, as_sizes(integers(self.tape, at, "shape", sizes).1)),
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
    fn body(&mut self, at: usize, region: Option<&Region>, op: &DialectOp, args: &[NodeId]) -> Option<BlockId> {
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
