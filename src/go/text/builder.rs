//! Builds a function of one block, for the forms that write no blocks of their own.

use crate::ssa::{Aux, GoType, Target, set_parameter_names};
use stepfold_base::diagnostic::{Diagnostic, Span};
use stepfold_base::limits::{MAX_GO_PARAMETERS, MAX_NODES};
use stepfold_ir::{Block, BlockId, Function, Graph, Name, Node, NodeId, Type};

pub struct Builder {
    pub graph: Graph,
    pub memory: NodeId,
    block: BlockId,
    params: Vec<(Name, NodeId)>,
}

impl Builder {
    pub fn new(target: Target) -> Builder {
        let mut graph = Graph::new(target.language());
        let block = graph.add_block(Block::default());
        let memory = graph.add(block, Node::new("InitMem", Type::from(GoType::Mem), Vec::new()));
        Builder { graph, memory, block, params: Vec::new() }
    }

    pub fn add(&mut self, node: Node, span: Span) -> Result<NodeId, Diagnostic> {
        if self.graph.node_count() >= MAX_NODES {
            return Err(Diagnostic::at(span, format!("The function has more than {MAX_NODES} values.")));
        }
        Ok(self.graph.add(self.block, Node { span: Some(span), ..node }))
    }

    pub(crate) fn parameter_named(&self, name: &str) -> Option<NodeId> {
        self.params.iter().find(|(known, _)| &**known == name).map(|&(_, id)| id)
    }

    pub(crate) fn add_parameter(&mut self, name: &str, ty: Type, span: Span) -> Result<NodeId, Diagnostic> {
        if self.params.len() >= MAX_GO_PARAMETERS {
            return Err(Diagnostic::at(span, format!("The function has more than {MAX_GO_PARAMETERS} parameters.")));
        }
        let id =
            self.add(Node { aux: Some(Aux::Sym(name.into()).into()), ..Node::new("Arg", ty, Vec::new()) }, span)?;
        self.params.push((name.into(), id));
        Ok(id)
    }

    /// Returns `results` as the types given, which a conversion that needs no op may have changed.
    pub fn finish(mut self, name: &str, results: Vec<(NodeId, Type)>) -> Graph {
        let (mut args, types): (Vec<NodeId>, Vec<Type>) = results.into_iter().unzip();
        args.push(self.memory);
        let memory = Type::from(GoType::Mem);
        let ty = if types.is_empty() { memory } else { Type::Tuple(types.iter().cloned().chain([memory]).collect()) };
        let control = self.graph.add(self.block, Node::new("MakeResult", ty, args));
        self.graph.replace_block(self.block, Block { kind: "Ret".into(), controls: vec![control], ..Block::default() });
        let params = self.params.iter().map(|&(_, id)| self.graph[id].ty.clone()).collect();
        let mut function =
            Function { name: name.into(), blocks: vec![self.block], params, results: types, ..Function::default() };
        set_parameter_names(&mut function, self.params.into_iter().map(|(name, _)| name));
        self.graph.functions.push(function);
        self.graph
    }
}
