//! The pretty forms. Most are a list of operands and keywords and then a type, and one routine reads them all.

use super::cursor::{Cursor, Parsed};
use super::spelling::{DOT_KEYWORDS, WINDOW_KEYWORDS, canonical_name, keywords};
use super::syntax::{Operation, Param, Region, ValueName};
use stepfold_base::diagnostic::Diagnostic;
use stepfold_ir::Type;
use stepfold_ops::Attr;
use stepfold_tensor::TensorType;

impl<'t> Cursor<'t> {
    pub(crate) fn pretty(&mut self, operation: &mut Operation<'t>) -> Parsed<()> {
        match &*operation.name {
            "stablehlo.reduce" => self.reduce(operation),
            "stablehlo.while" => self.while_loop(operation),
            "tf_executor.graph" | "tf_executor.island" => self.island(operation),
            "chlo.scan" => self.scan(operation),
            "sdy.mesh" => self.mesh(operation),
            "sdy.manual_computation" | "sdy.named_computation" => self.computation(operation),
            "sdy.sharding_constraint" | "sdy.reshard" => self.sharded_value(operation),
            "sdy.propagation_barrier" => self.propagation_barrier(operation),
            name if name.ends_with(".constant") => self.constant(operation),
            _ => {
                self.items(operation)?;
                while self.rest().starts_with(['<', '{']) && !self.is_at_operation_end() {
                    if !self.sees("{") && !self.sees_both("<", '{') {
                        return Err(self.expected("`:` and a type"));
                    }
                    self.attr_dict(operation)?;
                }
                self.short_type(operation)
            }
        }
    }

    fn constant(&mut self, operation: &mut Operation<'t>) -> Parsed<()> {
        self.attr_dict(operation)?;
        let start = self.start();
        let (value, ty) = if self.eat_word("dense") || self.eat_word("dense_resource") {
            self.dense(start)?
        } else if operation.name == "arith.constant" {
            self.attr()?;
            let text = &self.text[start..self.at];
            (Attr::Opaque(text.into()), Type::Opaque(text.rsplit_once(':').map_or("i1", |(_, ty)| ty.trim()).into()))
        } else {
            return Err(self.expected("a constant, such as `dense<1.0> : tensor<f32>`"));
        };
        operation.attrs.set("value", value);
        operation.result_types.push(ty);
        Ok(())
    }

    fn items(&mut self, operation: &mut Operation<'t>) -> Parsed<()> {
        let mut goes_on = !self.is_at_operation_end();
        while goes_on && self.item(operation)? {
            goes_on = self.eat(",") || !self.is_at_operation_end();
        }
        Ok(())
    }

    /// False if no item comes next.
    fn item(&mut self, operation: &mut Operation<'t>) -> Parsed<bool> {
        match (self.peek(), &*operation.name) {
            (Some('%'), _) => operation.operands.push(self.value_name()?),
            (Some('('), _) if self.eat("(") => {
                let one_item = |cursor: &mut Self| {
                    if cursor.item(operation)? { Ok(()) } else { Err(cursor.expected("an operand")) }
                };
                self.nested(|cursor| cursor.list(")", one_item))?;
            }
            (Some('@'), "func.call") => operation.attrs.set("callee", self.attr()?),
            (Some('@'), _) => operation.attrs.set("call_target_name", self.attr()?),
            (Some('"'), _) => operation.attrs.set("name", self.attr()?),
            (Some('['), "stablehlo.get_tuple_element") if self.eat("[") => {
                operation.attrs.set("index", Attr::Int(self.integer()?));
                self.expect("]")?;
            }
            (Some('['), _) if self.eat("[") => self.ranges(operation)?,
            _ if self.sees_both("loc", '(') => return Ok(false),
            _ => match self.word() {
                Some(word) if self.eat("=") => self.keyword(operation, word)?,
                Some(word) if operation.name == "stablehlo.compare" => {
                    let is_first = operation.attrs.get("comparison_direction").is_none();
                    operation
                        .attrs
                        .set(if is_first { "comparison_direction" } else { "compare_type" }, Attr::Str(word.into()));
                }
                Some(word) => {
                    return Err(Diagnostic::at(
                        self.at - word.len()..self.at,
                        format!("Expected an operand, such as %{word:.40}."),
                    ));
                }
                None => return Ok(false),
            },
        }
        Ok(true)
    }

    /// `0:4, 1:7:2]`.
    fn ranges(&mut self, operation: &mut Operation<'t>) -> Parsed<()> {
        let ranges = self.list("]", |cursor| {
            let start = cursor.integer()?;
            cursor.expect(":")?;
            Ok([start, cursor.integer()?, if cursor.eat(":") { cursor.integer()? } else { 1 }])
        })?;
        for (at, name) in ["start_indices", "limit_indices", "strides"].into_iter().enumerate() {
            operation.attrs.set(name, Attr::ints(ranges.iter().map(|range| range[at])));
        }
        Ok(())
    }

    fn keyword(&mut self, operation: &mut Operation<'t>, keyword: &str) -> Parsed<()> {
        let attrs = &mut operation.attrs;
        if let Some((_, [left, right])) = DOT_KEYWORDS.into_iter().find(|dot| dot.0 == keyword) {
            attrs.set(left, self.attr()?);
            self.expect("x")?;
            attrs.set(right, self.attr()?);
            return Ok(());
        }
        match keyword {
            "dim_numbers" => attrs.set("dimension_numbers", Attr::Dict(self.convolution_layouts()?)),
            "window" if self.eat("{") => {
                for (keyword, value) in self.fields("}")?.iter() {
                    attrs.set(renamed(&WINDOW_KEYWORDS, keyword), value.clone());
                }
            }
            "algorithm" if self.sees("<") => attrs.set(keyword, self.bracketed("<", "#stablehlo.dot_algorithm", "")?),
            "precision" => attrs.set("precision_config", self.attr()?),
            "format" => {
                let widths = self.peek_word().and_then(|word| word.strip_prefix('e')?.split_once('m'));
                let widths = widths.and_then(|(exponent, mantissa)| exponent.parse().ok().zip(mantissa.parse().ok()));
                let (exponent, mantissa) = widths.ok_or_else(|| self.expected("a format, such as e5m10"))?;
                self.word();
                attrs.set("exponent_bits", Attr::Int(exponent));
                attrs.set("mantissa_bits", Attr::Int(mantissa));
            }
            _ => attrs.set(renamed(keywords(&operation.name), keyword), self.attr()?),
        }
        Ok(())
    }

    /// `: (A, B) -> C`, `: A -> B`, or a list of types that the op knows how to spread.
    pub fn short_type(&mut self, operation: &mut Operation<'t>) -> Parsed<()> {
        if !self.eat(":") {
            let needs_none = operation.operands.is_empty() && operation.results.is_empty();
            return if needs_none { Ok(()) } else { Err(self.expected("`:` and a type, such as tensor<3xf32>")) };
        }
        let mut types = self.type_group()?;
        while self.eat(",") {
            types.push(self.ty()?);
        }
        let operands = operation.operands.len();
        (operation.operand_types, operation.result_types) = match (&*operation.name, &types[..]) {
            _ if self.eat("->") || self.eat_word("to") => (types, self.type_group()?),
            (name, _) if name.ends_with("return") || name.starts_with("tf_executor.") => (types, Vec::new()),
            ("sdy.sharding_group", _) => (types, Vec::new()),
            ("stablehlo.complex" | "stablehlo.tuple", _) => (Vec::new(), types),
            ("stablehlo.select", [flags, ty]) => (vec![flags.clone(), ty.clone(), ty.clone()], vec![ty.clone()]),
            (_, [ty]) => (vec![ty.clone(); operands], types.clone()),
            _ => (types.clone(), types),
        };
        Ok(())
    }

    fn reduce(&mut self, operation: &mut Operation<'t>) -> Parsed<()> {
        let mut starts = Vec::new();
        while starts.is_empty() || self.eat(",") {
            self.expect("(")?;
            operation.operands.push(self.value_name()?);
            self.expect_word("init")?;
            self.expect(":")?;
            starts.push(self.value_name()?);
            self.expect(")")?;
        }
        operation.operands.extend(starts);
        let start = self.eat_word("applies").then(|| self.start());
        let applied = start.map(|_| self.word().ok_or_else(|| self.expected("an op"))).transpose()?;
        let span = self.since(start.unwrap_or(self.at));
        self.expect_word("across")?;
        self.expect_word("dimensions")?;
        self.expect("=")?;
        operation.attrs.set("dimensions", self.attr()?);
        self.attr_dict(operation)?;
        self.expect(":")?;
        (operation.operand_types, operation.result_types) = self.function_type()?;
        let region = match applied {
            Some(name) => one_op_region(canonical_name(name), span, operation.operand_types.last()),
            None => self.reducer()?,
        };
        operation.regions.push(region);
        Ok(())
    }

    /// The parameters come in pairs, but the region takes all the first ones first.
    fn reducer(&mut self) -> Parsed<Region<'t>> {
        self.expect_word("reducer")?;
        let (mut firsts, mut seconds) = (Vec::new(), Vec::new());
        while self.sees("(") {
            let mut pair = self.params()?.into_iter();
            firsts.extend(pair.next());
            seconds.extend(pair);
        }
        self.region([firsts, seconds].concat())
    }

    fn while_loop(&mut self, operation: &mut Operation<'t>) -> Parsed<()> {
        self.expect("(")?;
        let pairs = self.list(")", |cursor| {
            let param = cursor.value_name()?;
            cursor.expect("=")?;
            Ok((param, cursor.value_name()?))
        })?;
        operation.operands = pairs.iter().map(|pair| pair.1).collect();
        self.short_type(operation)?;
        if self.eat_word("attributes") {
            self.attr_dict(operation)?;
        }
        let param = |(pair, ty): (&(_, _), &Type)| Param { value: pair.0, ty: ty.clone(), label: None };
        let params: Vec<Param> = pairs.iter().zip(&operation.operand_types).map(param).collect();
        for keyword in ["cond", "do"] {
            self.expect_word(keyword)?;
            operation.regions.push(self.region(params.clone())?);
        }
        Ok(())
    }

    /// `(inputs) inits (starts) dimension=0 attributes {…} {…} : type`.
    fn scan(&mut self, operation: &mut Operation<'t>) -> Parsed<()> {
        self.expect("(")?;
        operation.operands = self.list(")", Self::value_name)?;
        let inputs = operation.operands.len() as i64;
        self.expect_word("inits")?;
        self.expect("(")?;
        operation.operands.extend(self.list(")", Self::value_name)?);
        let carried = operation.operands.len() as i64 - inputs;
        self.expect_word("dimension")?;
        self.expect("=")?;
        operation.attrs.set("dimension", Attr::Int(self.integer()?));
        if self.eat_word("attributes") {
            self.attr_dict(operation)?;
        }
        operation.regions.push(self.region(Vec::new())?);
        self.generic_ending(operation)?;
        operation.attrs.set("operandSegmentSizes", Attr::ints([inputs, carried]));
        operation.attrs.set("resultSegmentSizes", Attr::ints([operation.result_types.len() as i64 - carried, carried]));
        Ok(())
    }

    /// An island that `wraps` one op gets a region of that op alone, with nothing to yield it.
    fn island(&mut self, operation: &mut Operation<'t>) -> Parsed<()> {
        if self.eat("(") {
            operation.operands = self.list(")", Self::value_name)?;
        }
        if !self.eat_word("wraps") {
            operation.regions.push(self.region(Vec::new())?);
            return if self.is_at_line_end() { Ok(()) } else { self.attr_dict(operation) };
        }
        let (start, mut wrapped) = (self.start(), Operation::default());
        self.nested(|cursor| cursor.named_operation(&mut wrapped))?;
        wrapped.span = self.since(start);
        operation.regions.push(Region { operations: vec![wrapped], ..Region::default() });
        Ok(())
    }
}

fn renamed<'a>(keywords: &[(&str, &'a str)], keyword: &'a str) -> &'a str {
    keywords.iter().find(|pair| pair.0 == keyword).map_or(keyword, |pair| pair.1)
}

/// The region that `applies stablehlo.add` stands for. Its names have a space, so that they hide none in the text.
fn one_op_region<'t>(name: String, span: stepfold_base::diagnostic::Span, start: Option<&Type>) -> Region<'t> {
    let ty = match start {
        Some(Type::Tensor(ty)) => Type::Tensor(TensorType::new(ty.dtype, &[])),
        // A quantised type, for one, is still text here.
        other => other.cloned().unwrap_or(Type::Unknown),
    };
    let value = |name, number| ValueName { name, number, span };
    let params = [" lhs", " rhs"].map(|name| Param { value: value(name, 0), ty: ty.clone(), label: None });
    let base = |name: String, operands| Operation { name, name_span: span, span, operands, ..Operation::default() };
    let applied = Operation {
        results: vec![value(" joined", 1)],
        result_types: vec![ty.clone()],
        ..base(name, vec![value(" lhs", 0), value(" rhs", 0)])
    };
    let operations = vec![applied, base("stablehlo.return".to_owned(), vec![value(" joined", 0)])];
    Region { params: params.into(), operations, end: span }
}
