//! From computations to functions and regions. Tuples are taken apart as they are read, so the graph holds none.

use std::collections::HashMap;
use std::rc::Rc;

use super::parser::too_many_ops;
use super::shape::Shape;
use super::syntax::{Computation, Cursor, Instruction, Module, Parsed};
use stepfold_base::diagnostic::{Diagnostic, counted, did_you_mean};
use stepfold_base::limits::{MAX_FUNCTIONS, MAX_NESTING, MAX_NODES};
use stepfold_base::scanner::Token;
use stepfold_exec::shapes;
use stepfold_ir::{Block, BlockId, Function, Graph, Name, Node, NodeId, Tensors, Type, structural};
use stepfold_ops::{Attr, Attrs};

/// What an instruction gave: its stated shape, and a node for each array or token in that.
#[derive(Clone)]
pub struct Value<'m> {
    pub shape: &'m Shape,
    pub leaves: Rc<[NodeId]>,
}

pub struct Builder<'m> {
    pub graph: Graph,
    computations: HashMap<&'m str, &'m Computation<'m>>,
    /// The name of the function that each called computation has become.
    functions: HashMap<&'m str, Name>,
    /// The computations that are being read, the outermost first.
    open: Vec<&'m str>,
    problems: Vec<Diagnostic>,
    /// Counts instructions and the values that they read. A computation counts once for each region that it becomes.
    work: usize,
    suggestions: usize,
}

pub fn build(module: &Module) -> Result<Graph, Vec<Diagnostic>> {
    let mut builder = Builder {
        graph: Graph::new(&Tensors),
        computations: HashMap::new(),
        functions: HashMap::new(),
        open: Vec::new(),
        problems: Vec::new(),
        work: 0,
        suggestions: 0,
    };
    for computation in &module.computations {
        if builder.computations.insert(computation.name.text, computation).is_some() {
            builder.problems.push(defined_twice(computation.name));
        }
    }
    let entry = module.computations.iter().find(|computation| computation.is_entry).or(module.computations.last());
    let entry = entry.ok_or_else(|| Diagnostic::new("The module has no computation. Paste the whole of it."))?;
    let added = builder.add_function(entry, "main".into(), Attrs::new());
    let Builder { mut graph, mut problems, .. } = builder;
    problems.extend(added.err());
    if problems.is_empty() {
        graph.entry = graph.functions.len() - 1;
        problems = shapes::refine(&mut graph);
    }
    problems.sort_by_key(|problem| problem.span);
    problems.dedup();
    if problems.is_empty() { Ok(graph) } else { Err(problems) }
}

fn defined_twice(name: Token) -> Diagnostic {
    name.error(format!("{:.60} is already defined. Give this one another name.", name.text))
}

impl<'m> Builder<'m> {
    fn computation(&self, name: Token) -> Parsed<&'m Computation<'m>> {
        self.computations.get(name.text).copied().ok_or_else(|| {
            name.error(format!("There is no computation named {:.60}. Paste the whole module.", name.text))
        })
    }

    /// The function that a call or a fusion runs.
    pub fn function(&mut self, name: Token) -> Parsed<Name> {
        let computation = self.computation(name)?;
        if let Some(function) = self.functions.get(name.text) {
            return Ok(function.clone());
        } else if self.functions.len() >= MAX_FUNCTIONS {
            return Err(name.error(format!("The program has more than {MAX_FUNCTIONS} functions, which is the limit.")));
        }
        // No name of HLO's holds a `$`.
        let function = Name::from(if name.text == "main" { "main$" } else { name.text });
        self.add_function(
            computation,
            function.clone(),
            Attrs::new().with("sym_visibility", Attr::Str("private".into())),
        )?;
        self.functions.insert(computation.name.text, function.clone());
        Ok(function)
    }

    fn add_function(&mut self, computation: &'m Computation<'m>, name: Name, attrs: Attrs) -> Parsed<()> {
        let body = self.block(computation, "func.return", None)?;
        let types = |ids: &[NodeId]| ids.iter().map(|&id| self.graph[id].ty.clone()).collect();
        let (params, results) = (types(&self.graph[body].params), types(&self.graph[body].controls));
        self.graph.functions.push(Function { name, blocks: vec![body], params, results, attrs });
        Ok(())
    }

    /// A branch has no parameters in StableHLO, and reads its `captured` operand from outside.
    pub fn region(&mut self, name: Token, captured: Option<&[NodeId]>) -> Parsed<BlockId> {
        self.block(self.computation(name)?, "stablehlo.return", captured)
    }

    fn block(&mut self, computation: &'m Computation<'m>, kind: &str, captured: Option<&[NodeId]>) -> Parsed<BlockId> {
        let name = computation.name;
        if self.open.contains(&name.text) {
            return Err(name.error(format!("{:.60} calls itself, which stepfold cannot run. Use a loop.", name.text)));
        } else if self.open.len() >= MAX_NESTING {
            return Err(name.error(format!("Calls and regions are nested more than {MAX_NESTING} deep.")));
        }
        let root = computation.instructions.iter().find(|it| it.is_root).or(computation.instructions.last());
        let root = root.ok_or_else(|| name.error(format!("{:.60} has no instruction.", name.text)))?;
        let block = self.graph.add_block(Block::default());
        let mut values = HashMap::new();
        let params = self.parameters(block, computation, captured, &mut values)?;
        self.open.push(name.text);
        let read = computation.instructions.iter().try_for_each(|it| self.define(block, it, &mut values));
        self.open.pop();
        read?;
        let controls = values[root.name.text].leaves.to_vec();
        self.graph.replace_block(block, Block { kind: kind.into(), controls, params, ..Block::default() });
        Ok(block)
    }

    /// They may be written anywhere, and in any order.
    fn parameters(
        &mut self,
        block: BlockId,
        computation: &'m Computation<'m>,
        captured: Option<&[NodeId]>,
        values: &mut HashMap<&'m str, Value<'m>>,
    ) -> Parsed<Vec<NodeId>> {
        let written = computation.instructions.iter().filter(|it| it.opcode.text == "parameter");
        let mut numbered: Vec<(usize, &Instruction)> =
            written.map(|it| Ok((it.literal.whole(Cursor::number)?, it))).collect::<Parsed<_>>()?;
        numbered.sort_by_key(|&(number, _)| number);
        let mut params = Vec::new();
        for (expected, (number, instruction)) in numbered.into_iter().enumerate() {
            if number != expected {
                let message = format!("This is parameter {number}, but the next number is {expected}.");
                return Err(Diagnostic::at(instruction.span, message));
            }
            let types = instruction.shape.leaves();
            self.count(types.len())?;
            let first = params.len();
            let leaves = match captured {
                Some(given) if number == 0 => self.passed_on(block, instruction, given)?,
                Some(_) => return Err(Diagnostic::at(instruction.span, "A branch takes one parameter.")),
                None => {
                    for (at, ty) in types.into_iter().enumerate() {
                        let mut node = instruction.node(structural::PARAMETER, ty, Vec::new());
                        node.aux_int = params.len() as i64;
                        if let Shape::Tuple(_) = instruction.shape {
                            node.name = Some(format!("{}.{at}", instruction.name.text).into());
                        }
                        params.push(self.graph.add(block, node));
                    }
                    params[first..].to_vec()
                }
            };
            if values
                .insert(instruction.name.text, Value { shape: &instruction.shape, leaves: leaves.into() })
                .is_some()
            {
                self.problems.push(defined_twice(instruction.name));
            }
        }
        Ok(params)
    }

    /// The search for a near name is slow, so it is made only so often.
    pub fn may_suggest(&mut self) -> bool {
        const MOST_SUGGESTIONS: usize = 100;
        self.suggestions += 1;
        self.suggestions <= MOST_SUGGESTIONS
    }

    fn count(&mut self, work: usize) -> Parsed<()> {
        /// Each `get-tuple-element` looks through its whole tuple.
        const WORK_OF_A_NODE: usize = 64;
        self.work += work;
        let is_within = self.work <= WORK_OF_A_NODE * MAX_NODES && self.graph.node_count() <= MAX_NODES;
        if is_within { Ok(()) } else { Err(too_many_ops()) }
    }

    /// Only a limit ends the reading. After any other fault, stand-ins let the later instructions be checked.
    fn define(
        &mut self,
        block: BlockId,
        instruction: &'m Instruction<'m>,
        values: &mut HashMap<&'m str, Value<'m>>,
    ) -> Parsed<()> {
        if instruction.opcode.text == "parameter" {
            return Ok(());
        }
        let operand = |name: &Token| {
            values.get(name.text).cloned().ok_or_else(|| {
                let mut known: Vec<&str> =
                    if self.may_suggest() { values.keys().copied().collect() } else { Vec::new() };
                known.sort_unstable();
                let hint = did_you_mean(name.text, known);
                name.error(format!("{:.60} is not defined before this point.{hint}", name.text))
            })
        };
        let operands: Parsed<Vec<Value>> = instruction.operands.iter().map(operand).collect();
        let types = instruction.shape.leaves();
        self.count(1 + types.len() + operands.iter().flatten().map(|operand| operand.leaves.len()).sum::<usize>())?;
        let leaves = operands.and_then(|operands| self.instruction(block, instruction, &operands));
        self.count(0)?;
        let leaves = leaves.unwrap_or_else(|problem| {
            self.problems.push(problem.or_at(Some(instruction.span)));
            types.into_iter().map(|ty| self.graph.add(block, Node::new(structural::INVALID, ty, Vec::new()))).collect()
        });
        if values.insert(instruction.name.text, Value { shape: &instruction.shape, leaves: leaves.into() }).is_some() {
            self.problems.push(defined_twice(instruction.name));
        }
        Ok(())
    }

    /// The value of an instruction that computes nothing. A lone array gets a node, which keeps the name.
    pub fn passed_on(&mut self, block: BlockId, instruction: &Instruction, leaves: &[NodeId]) -> Parsed<Vec<NodeId>> {
        let stated = instruction.shape.leaves();
        let misfit = |stated: String, found: String| {
            let message = format!("{:.60} states {stated}, but is given {found}.", instruction.name.text);
            Err(Diagnostic::at(instruction.span, message))
        };
        if stated.len() != leaves.len() {
            return misfit(counted(stated.len(), "array"), leaves.len().to_string());
        }
        for (stated, found) in stated.iter().zip(leaves.iter().map(|&id| &self.graph[id].ty)) {
            let merged = stated.as_tensor().zip(found.as_tensor()).and_then(|(stated, found)| stated.merge(found));
            if merged.is_none() && stated != found {
                return misfit(format!("({stated})"), format!("({found})"));
            }
        }
        Ok(match (&instruction.shape, leaves) {
            (Shape::Array(_), &[leaf]) => {
                let (source, ty) = (self.graph.source(leaf), self.graph[leaf].ty.clone());
                vec![self.graph.add(block, instruction.node(structural::COPY, ty, vec![source]))]
            }
            _ => leaves.to_vec(),
        })
    }

    /// Adds a node whose results are the arrays and tokens of the instruction's shape.
    pub fn add(&mut self, block: BlockId, instruction: &Instruction, node: Node) -> Vec<NodeId> {
        let mut types = instruction.shape.leaves();
        if types.len() == 1 {
            return vec![self.graph.add(block, Node { ty: types.remove(0), ..node })];
        }
        let whole = self.graph.add(block, Node { ty: Type::Tuple(types.as_slice().into()), ..node });
        let result =
            |(at, ty)| Node { aux_int: at as i64, name: None, ..instruction.node(structural::RESULT, ty, vec![whole]) };
        types.into_iter().enumerate().map(|leaf| self.graph.add(block, result(leaf))).collect()
    }
}

impl Instruction<'_> {
    /// A node with this instruction's name and place.
    pub fn node(&self, op: &str, ty: Type, args: Vec<NodeId>) -> Node {
        Node {
            name: Some(self.name.text.into()),
            scope: self.scope(),
            span: Some(self.span),
            ..Node::new(op, ty, args)
        }
    }
}
