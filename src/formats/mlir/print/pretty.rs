//! The pretty forms of calls and of StableHLO's ops.

use super::super::spelling::{DOT_KEYWORDS, WINDOW_KEYWORDS, keywords};
use super::super::types::type_text;
use super::{MlirPrinter, attrs, joined};
use stepfold_dialects::InProgram;
use stepfold_exec::single_op;
use stepfold_ir::{BlockId, Node, Type};
use stepfold_ops::{Attr, Class};

impl MlirPrinter<'_> {
    /// Writes the op from its name on. False, with nothing written, if it is to be in generic form.
    pub(super) fn pretty(&mut self, node: &Node) -> bool {
        let Some(op) = stepfold_dialects::find(&node.op) else { return false };
        match (op.name, &node.regions[..]) {
            _ if !op.operands().admits(node.args.len()) => return false,
            ("stablehlo.reduce", [_]) if node.args.len().is_multiple_of(2) => self.reduce(node),
            ("stablehlo.while", [_, _]) if self.has_one_signature(node) => self.while_loop(node),
            (_, []) => match self.one_line(node, op) {
                Some(line) => self.write(&line),
                None => return false,
            },
            _ => return false,
        }
        true
    }

    fn one_line(&self, node: &Node, op: &stepfold_ops::OpDef) -> Option<String> {
        let (name, operands, attrs) = (op.name, self.values(&node.args), &node.attrs);
        let (full, result) = (self.function_type(node), type_text(&node.ty));
        let is_result_type = |ids: &[_]| ids.iter().all(|&id| *self.ty(id) == node.ty);
        if op.kept_attrs(attrs).next().is_some() && !matches!(name, "stablehlo.dot_general" | "stablehlo.convolution") {
            return None;
        }
        Some(match name {
            "func.call" => format!("func.call {}({operands}){full}", attrs::symbol_text(attrs.text("callee"))),
            "stablehlo.constant" => format!("{name} {}", attrs::value_text(node)?),
            "stablehlo.iota" => format!("{name} dim = {} : {result}", attrs.int("iota_dimension")),
            "stablehlo.reshape" | "stablehlo.dynamic_update_slice" => format!("{name} {operands}{full}"),
            "stablehlo.select" if is_result_type(&node.args[1..]) => {
                format!("{name} {operands} : {}", self.types(&node.args[..2]))
            }
            "stablehlo.compare" => {
                let kind = attrs.get("compare_type").map(|kind| format!(", {kind}")).unwrap_or_default();
                format!("{name} {}, {operands}{kind}{full}", attrs.text("comparison_direction"))
            }
            "stablehlo.slice" => {
                let bounds = attrs.ints("start_indices").into_iter().zip(attrs.ints("limit_indices")).enumerate();
                let strides = attrs.ints("strides");
                let stride = |at: usize| strides.get(at).filter(|&&step| step != 1).map(|step| format!(":{step}"));
                let ranges =
                    bounds.map(|(at, (start, limit))| format!("{start}:{limit}{}", stride(at).unwrap_or_default()));
                format!("{name} {operands} [{}]{full}", joined(ranges))
            }
            "stablehlo.dot_general" => {
                let written = DOT_KEYWORDS
                    .into_iter()
                    .filter(|(keyword, [left, _])| *keyword == "contracting_dims" || !attrs.ints(left).is_empty());
                let pairs = written.map(|(keyword, [left, right])| {
                    format!("{keyword} = {:?} x {:?}", attrs.ints(left), attrs.ints(right))
                });
                let precision = attrs.get("precision_config").map(|cases| format!("precision = {cases}"));
                let algorithm = attrs.get("algorithm").map(|algorithm| {
                    format!("algorithm = {}", algorithm.to_string().trim_start_matches("#stablehlo.dot_algorithm"))
                });
                format!("{name} {operands}, {}{full}", joined(pairs.chain(precision).chain(algorithm)))
            }
            "stablehlo.convolution" => {
                let window = WINDOW_KEYWORDS.into_iter().filter_map(|(keyword, name)| {
                    attrs
                        .get(name)
                        .filter(|value| **value != Attr::ints([]))
                        .map(|value| format!("{keyword} = {value}"))
                });
                let (layouts, groups) = (
                    attrs::convolution_layouts(attrs),
                    attrs::dictionary(node, |name| name.ends_with("_count") || op.keeps(name)),
                );
                format!("{name}({operands}) dim_numbers = {layouts}, window = {{{}}}{groups}{full}", joined(window))
            }
            _ if !keywords(name).is_empty() && name != "stablehlo.einsum" => {
                let items =
                    keywords(name).iter().map(|(keyword, attr)| Some(format!("{keyword} = {}", attrs.get(attr)?)));
                let is_short = matches!(name, "stablehlo.reverse" | "stablehlo.cholesky") && is_result_type(&node.args);
                let ty = if is_short { format!(" : {result}") } else { full };
                format!("{name} {operands}, {}{ty}", joined(items.collect::<Option<Vec<_>>>()?))
            }
            _ if op.class != Class::Pointwise || !op.attrs.is_empty() || !matches!(node.ty, Type::Tensor(_)) => {
                return None;
            }
            _ if op.dialect() == "stablehlo"
                && is_result_type(&node.args)
                && name != "stablehlo.bitcast_convert"
                && name != "stablehlo.is_finite" =>
            {
                format!("{name} {operands} : {result}")
            }
            _ if op.dialect() == "stablehlo" => format!("{name} {operands}{full}"),
            _ if op.dialect() == "chlo" && node.args.len() == 1 => {
                format!("{name} {operands} : {} -> {result}", self.types(&node.args))
            }
            _ => return None,
        })
    }

    fn reduce(&mut self, node: &Node) {
        let ((inputs, starts), region) = (node.args.split_at(node.args.len() / 2), node.regions[0]);
        let pairs = inputs
            .iter()
            .zip(starts)
            .map(|(&input, &start)| format!("({} init: {})", self.names.of(input), self.names.of(start)));
        let dtype = |id| self.ty(id).as_tensor().map(|ty| ty.dtype);
        let keeps_dtype = self.graph[region].params.first().is_some_and(|&param| dtype(param) == dtype(inputs[0]));
        let is_short = |name: &&str| {
            keeps_dtype && stepfold_dialects::find(name).is_some_and(|op| op.commutative && op.dialect() == "stablehlo")
        };
        let applied = single_op(self.graph, region).filter(is_short);
        self.write(&format!(
            "stablehlo.reduce{}{} across dimensions = {:?}{}",
            joined(pairs),
            applied.map(|name| format!(" applies {name}")).unwrap_or_default(),
            node.attrs.ints("dimensions"),
            self.function_type(node)
        ));
        if applied.is_none() {
            let (nodes, params) = (self.enter(region), &self.graph[region].params);
            self.new_line();
            self.write(" reducer");
            for (&first, &second) in params.iter().zip(&params[params.len() / 2..]) {
                self.params(&[first, second]);
                self.write(" ");
            }
            self.write("{");
            self.body(region, &nodes, "stablehlo.return");
        }
    }

    /// Whether the loop's pretty form, which states one list of names and types for everything, says it all.
    fn has_one_signature(&self, node: &Node) -> bool {
        let graph = self.graph;
        let names =
            |region: BlockId| graph[region].params.iter().map(|&id| graph[id].name.clone()).collect::<Option<Vec<_>>>();
        let types = self.types(&node.args);
        !node.args.is_empty()
            && type_text(&node.ty).trim_start_matches('(').trim_end_matches(')') == types
            && node.regions.iter().all(|&region| self.types(&graph[region].params) == types)
            && names(node.regions[0]).is_some_and(|first| Some(first) == names(node.regions[1]))
    }

    fn while_loop(&mut self, node: &Node) {
        let (condition, round) = (node.regions[0], node.regions[1]);
        let (nodes, params) = (self.enter(condition), &self.graph[condition].params);
        let pairs = params
            .iter()
            .zip(&node.args)
            .map(|(&param, &arg)| format!("{} = {}", self.names.of(param), self.names.of(arg)));
        self.write(&format!("stablehlo.while({}) : {}", joined(pairs), self.types(&node.args)));
        self.new_line();
        self.write(" cond {");
        self.body(condition, &nodes, "stablehlo.return");
        self.write(" do {");
        let nodes = self.enter(round);
        self.names.share(params, &self.graph[round].params);
        self.body(round, &nodes, "stablehlo.return");
    }
}
