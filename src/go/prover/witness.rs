//! Makes a real function of a point where the formulas differ, and has the matcher and the evaluator confirm it.

use std::rc::Rc;

use super::claim::{Claim, SsaValue, TypeSource};
use super::difference::Compared;
use super::expressions::{Symbolic, aux_of};
use super::unknowns::types_of;
use crate::bits::{WordPool, low_mask};
use crate::ssa::meaning::MachineType;
use crate::ssa::{Aux, GoType, Radix, scalar_dtype, set_parameter_names, show_value, trace_with_upper_bits};
use stepfold_check::{Counterexample, Discrepancy, Given};
use stepfold_ir::{Block, BlockId, Custom, Function, Graph, Node, NodeId, Type};
use stepfold_rules::{Rewriter, RuleId, RuleSet, Site};
use stepfold_tensor::{DType, Scalar, Tensor};

const ENTRY: BlockId = BlockId(0);

struct Witness<'a> {
    claim: &'a Claim<'a>,
    word: &'a dyn Fn(crate::bits::Word) -> u64,
    graph: Graph,
    memory: NodeId,
    nodes: Vec<Option<NodeId>>,
    inputs: Vec<(String, Tensor)>,
    given: Vec<Given>,
}

fn scalar_type(dtype: DType) -> Type {
    Type::from(GoType::of_dtype(dtype))
}

/// `None` unless rule number `index` fires on the function and changes its result in the way that `kind` names.
/// `upper_ones` is as in [`trace_with_upper_bits`].
pub fn confirm(
    set: &Rc<RuleSet>,
    index: usize,
    claim: &Claim,
    compared: &[Compared],
    point: &[u64],
    kind: Discrepancy,
    upper_ones: Option<bool>,
) -> Option<Counterexample> {
    let values = claim.words.evaluate(point);
    let mut graph = Graph::new(set.language);
    graph.add_block(Block::default());
    let memory = graph.add(ENTRY, Node::new("InitMem", Type::from(GoType::Mem), Vec::new()));
    let (nodes, inputs, given) = (vec![None; claim.values.len()], Vec::new(), Vec::new());
    let mut witness = Witness { claim, word: &|word| values[word], graph, memory, nodes, inputs, given };
    let site = if claim.rule.pattern.ends_block { witness.branch() } else { witness.computation(kind) };
    witness.note_constants();
    let Witness { graph: program, inputs, mut given, .. } = witness;
    given.extend(upper_ones.map(|ones| Given {
        name: "upper bits".to_owned(),
        ty: "of each narrow result".to_owned(),
        value: format!("all {}", u8::from(ones)),
    }));
    let mut rewriter = Rewriter::new(program.clone(), vec![Rc::clone(set)]);
    rewriter.fire(RuleId { set: 0, index }, site).then_some(())?;
    let arguments: Vec<_> = inputs.iter().map(|(_, tensor)| Some(tensor.clone())).collect();
    let traces = [&program, rewriter.graph()].map(|graph| trace_with_upper_bits(graph, &arguments, upper_ones));
    let (kind, [before, after]) = match site {
        Site::Node(root) => {
            let sides = traces.map(|trace| trace.words[root.0 as usize]);
            let half =
                (0..compared.len()).find(|&at| differs(claim, compared[at], sides.map(|side| side[at]), kind))?;
            let words = sides.map(|side| side[half]);
            let ty = match compared[half].kind {
                MachineType::Low(_) | MachineType::Signed(_) | MachineType::Unsigned(_) | MachineType::Bool
                    if kind == Discrepancy::UpperBits =>
                {
                    scalar_type(DType::UInt64)
                }
                _ if compared.len() == 1 => program[root].ty.clone(),
                kind => Type::from(types_of(kind, false).swap_remove(0)),
            };
            let radix = if kind == Discrepancy::UpperBits { Radix::Hex } else { Radix::Decimal };
            let shown =
                words.map(|word| show_value(claim.target, &ty, [word, None], radix).unwrap_or("no value".to_owned()));
            (refined(kind, compared[half].kind, words, &inputs), shown)
        }
        Site::Block(_) => {
            let [Ok(before), Ok(after)] = traces.map(|trace| trace.results) else { return None };
            (before != after).then_some(())?;
            let kind = refined(kind, MachineType::Bool, [None; 2], &inputs);
            (kind, [before, after].map(|results| format!("successor {}", results[0].show(0))))
        }
    };
    Some(Counterexample { kind, rule: claim.rule.text(), program, inputs, given, before, after })
}

fn differs(claim: &Claim, compared: Compared, sides: [Option<u64>; 2], kind: Discrepancy) -> bool {
    let [Some(before), Some(after)] = sides else { return sides[0].is_some() && kind == Discrepancy::Failure };
    let mut words = WordPool::new();
    let sides = [before, after].map(|word| words.constant(word));
    let truth = compared.differ(&mut words, claim.target, sides, kind);
    kind != Discrepancy::Failure && words.known(truth) == Some(1)
}

/// Tells the milder differences between floats from a plain one.
fn refined(
    kind: Discrepancy,
    result: MachineType,
    sides: [Option<u64>; 2],
    inputs: &[(String, Tensor)],
) -> Discrepancy {
    match (kind, result, sides) {
        (Discrepancy::Value, ..) if inputs.iter().any(|(_, input)| !input.get(0).is_finite()) => Discrepancy::NonFinite,
        (Discrepancy::Value, MachineType::Float(bits), [Some(a), Some(b)])
            if (a & low_mask(bits)).abs_diff(b & low_mask(bits)) <= 4 =>
        {
            Discrepancy::Rounding
        }
        _ => kind,
    }
}

impl Witness<'_> {
    fn add(&mut self, op: &str, ty: Type, args: Vec<NodeId>) -> NodeId {
        self.graph.add(ENTRY, Node::new(op, ty, args))
    }

    fn computation(&mut self, kind: Discrepancy) -> Site {
        let root = self.node(0);
        // A caller sees only the bits of the result's type, so upper bits are returned as a wider one.
        if kind == Discrepancy::UpperBits && self.claim.type_of(0).is_err() && self.claim.values[0].kinds.len() == 1 {
            self.graph.replace(root, Node { ty: scalar_type(DType::UInt64), ..self.graph[root].clone() });
        }
        let results = match self.graph[root].ty.clone() {
            Type::Tuple(types) => ["Select0", "Select1"]
                .iter()
                .zip(&*types)
                .map(|(op, ty)| self.add(op, ty.clone(), vec![root]))
                .collect(),
            _ => vec![root],
        };
        let types = results.iter().map(|&id| self.graph[id].ty.clone()).collect();
        self.end(ENTRY, results);
        self.declare(vec![ENTRY], types);
        Site::Node(root)
    }

    /// Each successor returns its own number.
    fn branch(&mut self) -> Site {
        let root = &self.claim.values[0];
        let controls = root.args.iter().map(|&arg| self.node(arg)).collect();
        let succs = [1, 2].map(|number| {
            let block = self.graph.add_block(Block { preds: vec![ENTRY], ..Block::default() });
            let constant = Node { aux_int: number, ..Node::new("Const64", scalar_type(DType::Int64), Vec::new()) };
            let result = self.graph.add(block, constant);
            self.end(block, vec![result]);
            block
        });
        let (aux_int, aux) = self.auxes(root);
        self.graph.replace_block(
            ENTRY,
            Block {
                kind: root.signature.name.into(),
                controls,
                succs: succs.to_vec(),
                aux_int,
                aux,
                ..Block::default()
            },
        );
        self.declare([&[ENTRY], &succs[..]].concat(), vec![scalar_type(DType::Int64)]);
        Site::Block(ENTRY)
    }

    fn end(&mut self, block: BlockId, mut results: Vec<NodeId>) {
        results.push(self.memory);
        let ty = Type::Tuple(results.iter().map(|&id| self.graph[id].ty.clone()).collect());
        let controls = vec![self.graph.add(block, Node::new("MakeResult", ty, results))];
        self.graph.replace_block(block, Block { kind: "Ret".into(), controls, ..self.graph[block].clone() });
    }

    fn declare(&mut self, blocks: Vec<BlockId>, results: Vec<Type>) {
        let params = self.inputs.iter().map(|(_, input)| scalar_type(input.dtype())).collect();
        let mut function = Function { name: "counterexample".into(), blocks, params, results, ..Function::default() };
        set_parameter_names(&mut function, self.inputs.iter().map(|(name, _)| name.as_str().into()));
        self.graph.functions.push(function);
    }

    fn auxes(&self, value: &SsaValue) -> (i64, Option<Custom>) {
        ((self.word)(value.aux_int) as i64, aux_of(value.signature.aux, (self.word)(value.aux)))
    }

    fn type_of(&self, at: usize) -> Type {
        let value = &self.claim.values[at];
        let plainest = |&kind: &MachineType| Type::from(types_of(kind, false).swap_remove(0));
        match (&value.ty, &value.kinds[..]) {
            (TypeSource::Like(other), _) => self.type_of(*other),
            (_, [kind]) => self.claim.type_of(at).unwrap_or_else(|_| plainest(kind)),
            (_, kinds) => Type::Tuple(kinds.iter().map(plainest).collect()),
        }
    }

    fn node(&mut self, at: usize) -> NodeId {
        if let Some(id) = self.nodes[at] {
            return id;
        }
        let value = &self.claim.values[at];
        let id = if value.signature.name.is_empty() {
            self.variable(at)
        } else {
            let (args, (aux_int, aux)) = (value.args.iter().map(|&arg| self.node(arg)).collect(), self.auxes(value));
            self.graph.add(ENTRY, Node { aux_int, aux, ..Node::new(value.signature.name, self.type_of(at), args) })
        };
        *self.nodes[at].insert(id)
    }

    /// An argument. One whose upper bits are not those of its type arrives whole and is then truncated.
    fn variable(&mut self, at: usize) -> NodeId {
        let (value, mut ty) = (&self.claim.values[at], self.type_of(at));
        let Some(dtype) = scalar_dtype(&ty) else { return self.memory };
        let word = (self.word)(value.words[0]);
        let holds = |dtype: &DType| dtype.is_float() || Scalar::from_bits(word.into(), *dtype).as_int() as u64 == word;
        let mut dtypes = vec![dtype];
        if self.claim.type_of(at).is_err() {
            dtypes.extend(types_of(value.kinds[0], false).iter().filter_map(GoType::dtype));
        }
        let clean = dtypes.into_iter().find(holds);
        ty = clean.map_or(ty, scalar_type);
        let taken = |name: &String| {
            self.claim.rule.slots.iter().flatten().any(|slot| **slot == **name)
                || self.inputs.iter().any(|(other, _)| other == name)
        };
        let own = value.slot.and_then(|slot| self.claim.rule.slots[slot].as_deref()).filter(|&name| name != "_");
        let name = own
            .map(str::to_owned)
            .or_else(|| (1..).map(|n| format!("arg{n}")).find(|name| !taken(name)))
            .unwrap_or_default();
        let passed = clean.unwrap_or(DType::UInt64);
        let input = Tensor::scalar(passed, Scalar::from_bits(word.into(), passed));
        let shown = Scalar::from_bits(word.into(), dtype).show(dtype);
        let shown =
            if clean.is_some() { input.show(0) } else { format!("{shown}, in a register that holds {word:#x}") };
        self.given.push(Given { name: name.clone(), ty: ty.to_string(), value: shown });
        let argument = Node {
            aux: Some(Aux::Sym(name.as_str().into()).into()),
            ..Node::new("Arg", scalar_type(passed), Vec::new())
        };
        self.inputs.push((name, input));
        let id = self.graph.add(ENTRY, argument);
        if clean.is_some() { id } else { self.add(&format!("Trunc64to{}", dtype.bits().max(8)), ty, vec![id]) }
    }

    fn note_constants(&mut self) {
        let claim = self.claim;
        for (name, bound) in claim.rule.slots.iter().zip(&claim.slots).take(claim.rule.bound) {
            let value = match bound {
                Some(Symbolic::Known(value)) if value.as_block().is_err() => value.to_string(),
                &Some(Symbolic::Int(word, ty)) => ty.of((self.word)(word) as i64).to_string(),
                &Some(Symbolic::Truth(word)) => ((self.word)(word) != 0).to_string(),
                &Some(Symbolic::Float(word, ty)) => ty.of(f64::from_bits((self.word)(word))).to_string(),
                &Some(Symbolic::Aux(word, kind)) => {
                    aux_of(kind, (self.word)(word)).map_or("nil".to_owned(), |aux| aux.to_string())
                }
                &Some(Symbolic::TypeOf(at)) if claim.type_of(at).is_ok() => self.type_of(at).to_string(),
                _ => continue,
            };
            self.given.extend(name.as_ref().map(|name| Given { name: name.to_string(), ty: String::new(), value }));
        }
    }
}
