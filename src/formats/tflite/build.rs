//! From a model's subgraphs to one program. The first is its function, and the others become regions where they are used.

use std::collections::HashMap;

use super::flatbuffer::{Read, Table, Tables, damaged};
use super::operators;
use super::schema::{model, operator, signature, subgraph};
use super::tensors::Declared;
use crate::content::Content;
use stepfold_base::budget::{Budget, Exhausted};
use stepfold_base::diagnostic::Diagnostic;
use stepfold_base::limits::{MAX_NODES, MAX_RESULTS};
use stepfold_dialects::{Quantization, Quantizations};
use stepfold_ir::{Block, BlockId, Function, Graph, Name, Node, NodeId, Tensors, Type, structural};
use stepfold_ops::{Attr, Attrs};
use stepfold_tensor::{DType, Tensor};

/// Subgraphs inside one another.
const MAX_DEPTH: usize = 32;
/// Parts of a file may share their bytes. They may be read this many times over.
const MOST_REPEATS: u64 = 64;

/// Types are not yet refined.
pub fn read(content: &Content) -> Result<Graph, Diagnostic> {
    let root = Table::root(content)?;
    let mut builder = Builder {
        content,
        graph: Graph::new(&Tensors),
        codes: root.tables(model::OPERATOR_CODES)?,
        subgraphs: root.tables(model::SUBGRAPHS)?,
        buffers: root.tables(model::BUFFERS)?,
        work: Budget::new((1 << 28) + MOST_REPEATS * content.len() as u64),
    };
    let block = builder.graph.add_block(Block::default());
    let mut main = builder.scope(0, block, 0)?;
    main.aliases = builder.signature_names(root)?;
    builder.body(main, "func.return")?;
    let mut graph = builder.graph;
    let types = |ids: &[NodeId]| ids.iter().map(|&id| graph[id].ty.clone()).collect();
    let (params, results) = (types(&graph[block].params), types(&graph[block].controls));
    graph.functions.push(Function { name: "main".into(), blocks: vec![block], params, results, attrs: Attrs::new() });
    Ok(graph)
}

struct Builder<'f> {
    content: &'f Content<'f>,
    graph: Graph,
    codes: Tables<'f>,
    subgraphs: Tables<'f>,
    buffers: Tables<'f>,
    /// Bytes that have been decoded or copied.
    work: Budget,
}

/// One use of a subgraph.
struct Scope<'f> {
    table: Table<'f>,
    block: BlockId,
    depth: usize,
    /// The nodes of the tensors that have a value so far, by their numbers.
    values: HashMap<i32, NodeId>,
    /// What the model's signature calls its inputs and outputs.
    aliases: HashMap<i32, Name>,
}

impl<'f> Builder<'f> {
    fn spend(&mut self, bytes: usize) -> Read<()> {
        match self.work.spend(bytes as u64 + 1) {
            Err(Exhausted::Cancelled) => Err(stepfold_base::budget::Cancelled.into()),
            Err(_) => Err(damaged("it repeats its parts without end")),
            Ok(()) => Ok(()),
        }
    }

    fn signature_names(&mut self, root: Table) -> Read<HashMap<i32, Name>> {
        let mut names = HashMap::new();
        for table in root.tables(model::SIGNATURES)?.iter() {
            let table = table?;
            if table.index(signature::SUBGRAPH)? != 0 {
                continue;
            }
            for entry in table.tables(signature::INPUTS)?.iter().chain(table.tables(signature::OUTPUTS)?.iter()) {
                let (entry, name) = entry.and_then(|entry| Ok((entry, entry.string(signature::NAME)?)))?;
                self.spend(name.len())?;
                names.entry(entry.number(signature::TENSOR, 0)?).or_insert_with(|| name.into());
            }
            break;
        }
        Ok(names)
    }

    fn scope(&self, number: usize, block: BlockId, depth: usize) -> Read<Scope<'f>> {
        if depth > MAX_DEPTH {
            return Err(Diagnostic::new(format!(
                "The model's subgraphs are nested more than {MAX_DEPTH} deep, or run themselves."
            )));
        }
        let table = self.subgraphs.get(number, "subgraph")?;
        Ok(Scope { table, block, depth, values: HashMap::new(), aliases: HashMap::new() })
    }

    fn tensor_numbers(&mut self, table: Table, field: usize) -> Read<Vec<i32>> {
        let numbers = table.numbers(field)?;
        self.spend(4 * numbers.len())?;
        if numbers.len() > MAX_RESULTS {
            return Err(Diagnostic::new(format!(
                "An op or a subgraph can have {MAX_RESULTS} inputs and as many outputs."
            )));
        }
        Ok(numbers)
    }

    fn declared(&mut self, scope: &Scope<'f>, number: i32) -> Read<Declared<'f>> {
        let declared = Declared::read(scope.table.tables(subgraph::TENSORS)?.get(number as u32 as usize, "tensor")?)?;
        self.spend(declared.name.len() + declared.quantization.as_ref().map_or(0, |own| 16 * own.scales.len()))?;
        Ok(declared)
    }

    fn add(&mut self, scope: &Scope, mut node: Node, results: &[Option<Quantization>]) -> Read<NodeId> {
        if self.graph.node_count() >= MAX_NODES {
            return Err(Diagnostic::new(format!("The model has more than {MAX_NODES} values, which is the limit.")));
        }
        for &arg in &node.args {
            self.spend(Quantization::of(&self.graph, arg).map_or(0, |own| 16 * own.scales.len()))?;
        }
        Quantizations::note(&self.graph, &mut node, results);
        Ok(self.graph.add(scope.block, node))
    }

    /// Adds the node that gives a tensor its value.
    fn define(&mut self, scope: &mut Scope, number: i32, declared: &Declared, node: Node) -> Read<NodeId> {
        let own = Some(declared.name.clone()).filter(|name| !name.is_empty());
        let name = scope.aliases.get(&number).cloned().or(own);
        let is_result = node.is(structural::RESULT);
        let id = if is_result {
            self.graph.add(scope.block, Node { name, ..node })
        } else {
            self.add(scope, Node { name, ..node }, std::slice::from_ref(&declared.quantization))?
        };
        scope.values.insert(number, id);
        Ok(id)
    }

    /// A constant gets its node when it is first read. -1 is an operand that is left out.
    fn value(&mut self, scope: &mut Scope<'f>, number: i32) -> Read<NodeId> {
        if let Some(&id) = scope.values.get(&number) {
            return Ok(id);
        } else if number == -1 {
            let node = Node::new("tfl.no_value", Type::Opaque("none".into()), Vec::new());
            let id =
                self.add(scope, Node { attrs: Attrs::new().with("value", Attr::Opaque("unit".into())), ..node }, &[])?;
            scope.values.insert(number, id);
            return Ok(id);
        }
        let declared = self.declared(scope, number)?;
        let value = declared.constant(self.content, self.buffers).map_err(|fault| declared.place(fault))?;
        let value = value.ok_or_else(|| damaged(&format!("{:.100} is read before it has a value", declared.name)))?;
        self.spend(value.allocation().bytes)?;
        let op = if declared.quantization.is_some() { "tfl.pseudo_qconst" } else { "tfl.pseudo_const" };
        self.define(scope, number, &declared, constant(op, value))
    }

    /// Fills the scope's block, whose parameters are the subgraph's inputs.
    fn body(&mut self, mut scope: Scope<'f>, kind: &str) -> Read<BlockId> {
        let mut params = Vec::new();
        for number in self.tensor_numbers(scope.table, subgraph::INPUTS)? {
            let declared = self.declared(&scope, number)?;
            let ty = if scope.depth == 0 { declared.given_type()? } else { declared.computed_type()? };
            let node = Node { aux_int: params.len() as i64, ..Node::new(structural::PARAMETER, ty, Vec::new()) };
            params.push(self.define(&mut scope, number, &declared, node)?);
        }
        let controls = self.operators(&mut scope)?;
        self.graph.replace_block(scope.block, Block { kind: kind.into(), controls, params, ..Block::default() });
        Ok(scope.block)
    }

    /// Adds a subgraph's ops to `block`, on values that exist already, and gives its outputs.
    fn inlined(&mut self, number: usize, block: BlockId, depth: usize, args: &[NodeId]) -> Read<Vec<NodeId>> {
        let mut scope = self.scope(number, block, depth)?;
        let inputs = self.tensor_numbers(scope.table, subgraph::INPUTS)?;
        if inputs.len() != args.len() {
            return Err(damaged(&format!(
                "subgraph {number} takes {} values, and is given {}",
                inputs.len(),
                args.len()
            )));
        }
        scope.values.extend(inputs.into_iter().zip(args.iter().copied()));
        self.operators(&mut scope)
    }

    fn operators(&mut self, scope: &mut Scope<'f>) -> Read<Vec<NodeId>> {
        for table in scope.table.tables(subgraph::OPERATORS)?.iter() {
            self.operator(scope, table?)?;
        }
        let outputs = self.tensor_numbers(scope.table, subgraph::OUTPUTS)?;
        outputs.into_iter().map(|number| self.value(scope, number)).collect()
    }

    fn operator(&mut self, scope: &mut Scope<'f>, table: Table<'f>) -> Read<()> {
        /// About what an op takes in memory.
        const OP_BYTES: usize = 512;
        self.spend(OP_BYTES)?;
        let op = operators::op_name(self.codes.get(table.index(operator::CODE)?, "operator")?)?;
        let mut inputs = self.tensor_numbers(table, operator::INPUTS)?;
        let outputs = self.tensor_numbers(table, operator::OUTPUTS)?;
        match (&*op, inputs.len()) {
            ("tfl.conv_2d" | "tfl.conv_3d" | "tfl.depthwise_conv_2d" | "tfl.fully_connected", 2)
            | ("tfl.transpose_conv", 3) => inputs.push(-1),
            _ => {}
        }
        let args = inputs.into_iter().map(|number| self.value(scope, number)).collect::<Read<Vec<_>>>()?;
        let options = table.table(operator::OPTIONS)?;
        let mut node = Node { attrs: operators::attrs(&op, options)?, ..Node::new(&*op, Type::Unknown, args) };
        let depth = scope.depth + 1;
        match &*op {
            // Its operand was filled in as it was read.
            "tfl.densify" => return pass_on(scope, &outputs, &node.args),
            "tfl.stablehlo_composite" => {
                let decomposition = table.table(operator::LATER_OPTIONS)?.index(1)?;
                let results = self.inlined(decomposition, scope.block, depth, &node.args)?;
                return pass_on(scope, &outputs, &results);
            }
            "tfl.while" => {
                for field in [0, 1] {
                    let block = self.graph.add_block(Block::default());
                    let inner = self.scope(options.index(field)?, block, depth)?;
                    node.regions.push(self.body(inner, "tfl.yield")?);
                }
            }
            "tfl.if" => {
                let passed = node.args.split_off(node.args.len().min(1));
                for field in [0, 1] {
                    let block = self.graph.add_block(Block::default());
                    let controls = self.inlined(options.index(field)?, block, depth, &passed)?;
                    self.graph.replace_block(block, Block { kind: "tfl.yield".into(), controls, ..Block::default() });
                    node.regions.push(block);
                }
            }
            "tfl.reshape" => self.give_shape(scope, &mut node)?,
            _ => {}
        }
        self.define_outputs(scope, node, &outputs)
    }

    /// An older reshape has its sizes among its options, which count unless its second operand is a vector.
    fn give_shape(&mut self, scope: &Scope, node: &mut Node) -> Read<()> {
        let sizes = node.attrs.remove("new_shape").and_then(|sizes| sizes.as_ints()).unwrap_or_default();
        let given = node.args.get(1).and_then(|&id| self.graph[id].ty.as_tensor());
        if given.is_none_or(|ty| ty.rank().is_some_and(|rank| rank != 1)) {
            node.args.truncate(1);
            node.args.push(self.add(
                scope,
                constant("tfl.pseudo_const", Tensor::int_vector(DType::Int32, &sizes)),
                &[],
            )?);
        }
        Ok(())
    }

    fn define_outputs(&mut self, scope: &mut Scope<'f>, mut node: Node, outputs: &[i32]) -> Read<()> {
        let declared = outputs.iter().map(|&number| self.declared(scope, number)).collect::<Read<Vec<_>>>()?;
        let types = declared.iter().map(Declared::computed_type).collect::<Read<Vec<_>>>()?;
        // The converter lists the ops that it fused into this one, with `;` between. The first is the outermost.
        node.op_name = declared.first().map(|first| first.name.clone()).filter(|name| !name.is_empty());
        node.scope = node
            .op_name
            .as_ref()
            .and_then(|name| name.split(';').next())
            .filter(|path| path.contains('/'))
            .map(Name::from);
        if let ([ty], [declared]) = (&types[..], &declared[..]) {
            return self.define(scope, outputs[0], declared, Node { ty: ty.clone(), ..node }).map(drop);
        }
        node.ty = Type::Tuple(types.as_slice().into());
        let whole = self.add(scope, node, &Vec::from_iter(declared.iter().map(|own| own.quantization.clone())))?;
        for (at, ty) in types.into_iter().enumerate() {
            let result = Node { aux_int: at as i64, ..Node::new(structural::RESULT, ty, vec![whole]) };
            self.define(scope, outputs[at], &declared[at], result)?;
        }
        Ok(())
    }
}

fn constant(op: &str, value: Tensor) -> Node {
    let node = Node::new(op, Type::Tensor(value.ty()), Vec::new());
    Node { attrs: Attrs::new().with("value", Attr::Tensor(value)), ..node }
}

/// Makes these values those of the tensors with these numbers.
fn pass_on(scope: &mut Scope, numbers: &[i32], values: &[NodeId]) -> Read<()> {
    if numbers.len() != values.len() {
        return Err(damaged("an operator has the wrong number of outputs"));
    }
    scope.values.extend(numbers.iter().copied().zip(values.iter().copied()));
    Ok(())
}
