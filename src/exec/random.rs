//! Seeded random tensor programs, for property tests.
//!
//! Ops, operands and attributes are drawn blindly from the dialects' tables, and what inference accepts is kept.
//! So a new op is covered as soon as it is in a table, and inference sees much that it must refuse.

use super::{cost, eval, shapes};
use stepfold_base::random::Random;
use stepfold_ir::{Block, BlockId, Function, Graph, Node, NodeId, Tensors, Type, structural};
use stepfold_ops::{Attr, AttrKind, Attrs, Class, OpDef, Typing};
use stepfold_tensor::{DType, DTypes, Scalar, Tensor, TensorType};

const DTYPES: [DType; 5] = [DType::Float32, DType::Float32, DType::Float32, DType::Int32, DType::Bool];
const SHAPES: [&[usize]; 8] = [&[], &[3], &[3], &[2, 3], &[2, 3], &[3, 3], &[2, 1, 3], &[1, 3, 3, 2]];

/// A well-typed program of about `ops` ops from these dialects, such as `["tf"]`. Every op is live.
pub fn program(seed: u64, dialects: &[&str], ops: usize) -> Graph {
    let is_wanted = |op: &&OpDef| dialects.contains(&op.dialect()) && op.class != Class::Structure;
    program_of(seed, &stepfold_dialects::all().filter(is_wanted).map(|op| op.name).collect::<Vec<_>>(), ops)
}

/// [`program`], from the ops of these names.
pub(crate) fn program_of(seed: u64, names: &[&str], ops: usize) -> Graph {
    const TRIES: usize = 30;
    let mut graph = Graph::new(&Tensors);
    let (body, random) = (graph.add_block(Block::default()), Random::new(seed));
    let mut writer = Writer { graph, body, random, values: Vec::new() };
    let wide = Vec::from_iter(DTypes::WIDE.iter());
    let dtype = if writer.random.below(4) == 0 { writer.random.pick(&wide) } else { writer.random.pick(&DTYPES) };
    let ty = Type::Tensor(TensorType::new(dtype, writer.random.pick(&SHAPES)));
    let params: Vec<NodeId> = (0..2).map(|number| writer.parameter(body, number, ty.clone())).collect();
    writer.values.clone_from(&params);
    for _ in 0..ops {
        let op = stepfold_dialects::find(writer.random.pick(names)).expect("a known op");
        (0..TRIES).find_map(|_| writer.try_op(op));
    }
    let Writer { mut graph, values, .. } = writer;
    let last = values.len() - 1;
    let controls: Vec<NodeId> = values
        .iter()
        .enumerate()
        .filter(|&(at, &id)| at == last || at >= 2 && graph.uses(id) == 0)
        .map(|(_, &id)| id)
        .collect();
    let results = controls.iter().map(|&id| graph[id].ty.clone()).collect();
    graph.replace_block(body, Block { kind: "func.return".into(), controls, params, ..Block::default() });
    graph.functions.push(Function {
        name: "main".into(),
        blocks: vec![body],
        params: vec![ty; 2],
        results,
        attrs: Attrs::new(),
    });
    graph
}

/// Small whole numbers and halves for each parameter, with many ties.
pub fn inputs(graph: &Graph, seed: u64) -> Vec<Tensor> {
    let mut random = Random::new(seed);
    let types = eval::parameters(graph).iter().filter_map(|&id| graph[id].ty.as_tensor());
    types.map(|ty| data(&mut random, ty.dtype, &ty.shape().expect("a static shape"))).collect()
}

fn data(random: &mut Random, dtype: DType, shape: &[usize]) -> Tensor {
    let element = |_| Scalar::Float(random.pick(&[0.0, 1.0, 1.0, 2.0, 3.0, -1.0, -2.0, 0.5, -1.5]));
    Tensor::from_fn(dtype, shape, element).expect("a small tensor")
}

struct Writer {
    graph: Graph,
    body: BlockId,
    random: Random,
    values: Vec<NodeId>,
}

impl Writer {
    fn parameter(&mut self, block: BlockId, aux_int: i64, ty: Type) -> NodeId {
        self.graph.add(block, Node { aux_int, ..Node::new(structural::PARAMETER, ty, Vec::new()) })
    }

    fn tensor_type(&self, id: NodeId) -> TensorType {
        self.graph[id].ty.as_tensor().expect("a tensor").clone()
    }

    /// Nodes of a failed try stay in the graph, but are dead.
    fn try_op(&mut self, op: &OpDef) -> Option<()> {
        let first = self.random.pick(&self.values);
        let model = self.tensor_type(first);
        let count = (op.operands().least + self.random.below(2)).min(op.operands().most);
        let args = (0..count).map(|at| self.operand(op, at, count, first)).collect();
        let attrs = op
            .attrs
            .iter()
            .filter_map(|spec| Some((spec.name, self.attr(spec.kind, model.rank().unwrap_or(0))?)))
            .collect();
        let stated = TensorType::new(
            if self.random.below(2) == 0 { model.dtype } else { self.random.pick(&DTYPES) },
            self.random.pick(&SHAPES),
        );
        let ty = if self.random.below(2) == 0 { Type::Unknown } else { Type::Tensor(stated) };
        let regions = (0..op.regions.least).map(|at| self.region(op, at, model.dtype)).collect::<Option<_>>()?;
        let mut node = Node { attrs, regions, ..Node::new(op.name, ty, args) };
        shapes::complete(&self.graph, &mut node).ok()?;
        let types = if let Type::Tuple(types) = &node.ty { types.to_vec() } else { vec![node.ty.clone()] };
        let is_small = |ty: &Type| ty.as_tensor().and_then(TensorType::shape).is_some() && cost::elements(ty) <= 200;
        (!types.is_empty() && types.iter().all(is_small) && matches!(node.ty, Type::Tuple(_)) == (types.len() > 1))
            .then_some(())?;
        let id = self.graph.add(self.body, node);
        for (at, ty) in types.iter().enumerate() {
            let result = Node { aux_int: at as i64, ..Node::new(structural::RESULT, ty.clone(), vec![id]) };
            self.values.push(if types.len() == 1 { id } else { self.graph.add(self.body, result) });
        }
        Some(())
    }

    fn operand(&mut self, op: &OpDef, at: usize, count: usize, first: NodeId) -> NodeId {
        let (model, random) = (self.tensor_type(first), &mut self.random);
        let (rank, shape) = (model.rank().unwrap_or(0), model.shape().unwrap_or_default());
        let is_parameter = match op.is_stepped() {
            true => op.input_at(at, count).0.typing != Typing::Shared,
            false => at > 0 && random.below(4) == 0,
        };
        let value = match random.below(4) {
            choice if is_parameter && (choice > 0 || at > 0) => {
                let shape =
                    random.pick(&[vec![], vec![], vec![1], vec![rank], vec![rank, 2], shape[..rank.min(1)].to_vec()]);
                Tensor::from_fn(DType::Int32, &shape, |_| Scalar::Int(random.pick(&[0, 0, 1, 1, 2, 3, -1])))
                    .expect("a small tensor")
            }
            _ if at == 0 => return first,
            0 => data(random, model.dtype, &[]),
            1 => data(random, model.dtype, &shape),
            _ => return random.pick(&self.values),
        };
        let name = match op.dialect() {
            "tf" => "tf.Const",
            "tfl" => "tfl.pseudo_const",
            _ => "stablehlo.constant",
        };
        let node = Node::new(name, Type::Tensor(value.ty()), Vec::new());
        self.graph.add(self.body, Node { attrs: Attrs::new().with("value", Attr::Tensor(value)), ..node })
    }

    /// `None` leaves the default.
    fn attr(&mut self, kind: AttrKind, rank: usize) -> Option<Attr> {
        let random = &mut self.random;
        let mut numbers =
            |choices: &[i64], count: usize| Attr::ints((0..count).map(|_| random.pick(choices)).collect::<Vec<_>>());
        Some(match kind {
            AttrKind::Ones { but } => numbers(&[1, 1, 2], rank.saturating_sub(but)),
            AttrKind::Padding { but } => numbers(&[0, 0, 1, -1], 2 * rank.saturating_sub(but)),
            AttrKind::List | AttrKind::Ints(None) => {
                let count = random.pick(&[0, 1, rank, rank, rank]);
                Attr::ints((0..count).map(|_| random.pick(&[0, 1, 1, 1, 2])).collect::<Vec<_>>())
            }
            AttrKind::Bool(_) => Attr::Bool(random.below(3) == 0),
            AttrKind::Int(_) => Attr::Int(random.pick(&[0, 0, 1, 1, 2, -1])),
            AttrKind::Case(_, choices, _) | AttrKind::Choice(choices, _) => Attr::Str(random.pick(choices).into()),
            _ => return None,
        })
    }

    /// One op on two scalars: a comparison where the op asks a question, and else arithmetic.
    fn region(&mut self, op: &OpDef, number: usize, dtype: DType) -> Option<BlockId> {
        let block = self.graph.add_block(Block::default());
        let params: Vec<NodeId> =
            (0..2).map(|at| self.parameter(block, at, Type::Tensor(TensorType::new(dtype, &[])))).collect();
        let asks = number == 0 && matches!(op.name, "stablehlo.sort" | "stablehlo.select_and_scatter");
        let name =
            if asks { "compare" } else { self.random.pick(&["add", "multiply", "maximum", "minimum", "subtract"]) };
        let attrs = Attrs::new().with("comparison_direction", Attr::Str(self.random.pick(&["LT", "GE"]).into()));
        let mut node = Node { attrs, ..Node::new(format!("stablehlo.{name}"), Type::Unknown, params.clone()) };
        shapes::complete(&self.graph, &mut node).ok()?;
        let controls = vec![self.graph.add(block, node)];
        self.graph
            .replace_block(block, Block { kind: "stablehlo.return".into(), controls, params, ..Block::default() });
        Some(block)
    }
}
