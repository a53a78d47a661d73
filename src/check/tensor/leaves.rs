//! The arguments and constants of a made-up program.

use super::instance::{Argument, Chosen, InstanceBuilder};
use super::plans::Planned;
use super::roles::{Role, dtype_among};
use super::sizes::{self, MOST_OF_A_LEAF, StaticType};
use stepfold_ir::{BlockId, Node, NodeId, Type, structural};
use stepfold_ops::OpDef;
use stepfold_rules::{ROOT, Value};
use stepfold_tensor::{DType, DTypes, Scalar, Tensor, TensorType, shape};

impl InstanceBuilder<'_, '_, '_> {
    /// A new operand of `user`, with the type `like` or one near it, unless it is planned.
    pub fn leaf(
        &mut self,
        at: usize,
        role: Role,
        like: Option<StaticType>,
        planned: Option<&Planned>,
        user: &OpDef,
    ) -> Option<NodeId> {
        let (subject, is_first) = (self.subject, like.is_none());
        let (mut dtype, mut sizes) = like.unwrap_or_else(|| self.base.clone());
        let is_read =
            |&(slot, by): &(usize, &str)| slot == at && by != "isConstant" || slot == ROOT && by.starts_with("canFold");
        let is_asked = subject.is_read_by(at, "isConstant") || subject.is_read_by(ROOT, "isConstant");
        let is_constant = subject.constants.iter().any(is_read)
            || match role {
                Role::Parameter(_) => !self.tape.one_in((at, "computed", 0), if is_asked { 2 } else { 10 }),
                _ => is_asked && !self.tape.one_in((at, "computed", 0), 3),
            };
        if let Role::Parameter(name) = role {
            let (sizes, values) = match planned {
                Some(Planned::Integers(sizes, values)) => (sizes.clone(), values.clone()),
                _ => self.earlier_integers(at).unwrap_or_else(|| subject.integers(self.tape, at, name, &sizes)),
            };
            let dtype = if self.tape.one_in((at, "wide", 0), 6) { DType::Int64 } else { DType::Int32 };
            let tensor = Tensor::int_vector(dtype, &values).reshape(&sizes).ok()?;
            return Some(match is_constant {
                true => self.add_constant(at, tensor, user),
                false => self.add_argument(at, tensor.ty(), sizes, Some(tensor)),
            });
        }
        if role == Role::Condition {
            dtype = DType::Bool;
        } else if subject.is_read_by(at, "iotaAxes")
            || !is_first && user.dialect() != "tf" && self.tape.one_in((at, "other dtype", 0), 24)
        {
            dtype = dtype_among(self.tape, (at, "dtype", 0), DTypes::INTEGER);
        }
        if let Some(Planned::Shape(planned)) = planned {
            sizes = planned.clone();
        } else if matches!(role, Role::Data | Role::Condition) && !(is_first && self.inputs.is_empty()) {
            sizes = sizes::related(subject, self.tape, at, sizes, is_constant);
        }
        (sizes::fit(&sizes, MOST_OF_A_LEAF) || sizes == self.base.1).then_some(())?;
        if is_constant {
            let tensor = self.constant(at, dtype, &sizes)?;
            return Some(self.add_constant(at, tensor, user));
        }
        let dims = sizes::stated(subject, self.tape, at, &sizes);
        Some(self.add_argument(at, TensorType::ranked(dtype, dims), sizes, None))
    }

    /// Now and then, the constant before this one, which a guard may well ask it to equal.
    fn earlier_integers(&mut self, at: usize) -> Option<(Vec<usize>, Vec<i64>)> {
        let earlier = self.chosen.iter().rev().find_map(|chosen| match chosen {
            Chosen::Constant(_, earlier) if earlier.dtype().is_integer() => Some(earlier),
            _ => None,
        })?;
        let is_asked = self.subject.is_read_by(at, "ints") && self.tape.one_in((at, "as before", 0), 4);
        is_asked.then(|| (earlier.shape().to_vec(), earlier.ints()))
    }

    fn name(&self, at: usize) -> String {
        let own = self.subject.rule.slots.get(at).and_then(Option::as_deref).filter(|&name| name != "_");
        own.map_or_else(|| format!("arg{}", self.inputs.len() + self.chosen.len()), str::to_owned)
    }

    fn bind(&mut self, at: usize, id: NodeId) -> NodeId {
        if let Some(value) = self.cx.values.get_mut(at) {
            *value = Value::Node(id);
        }
        id
    }

    fn add_constant(&mut self, at: usize, tensor: Tensor, user: &OpDef) -> NodeId {
        self.chosen.push(Chosen::Constant(self.name(at), tensor.clone()));
        let id = stepfold_rules::add_constant(&mut self.cx, tensor, user.name);
        self.bind(at, id)
    }

    fn add_argument(&mut self, at: usize, stated: TensorType, sizes: Vec<usize>, fixed: Option<Tensor>) -> NodeId {
        let (name, ty) = (self.name(at), (stated.dtype, sizes));
        let node = Node::new(structural::PARAMETER, Type::Tensor(stated), Vec::new());
        let node = Node { aux_int: self.inputs.len() as i64, name: Some(name.as_str().into()), ..node };
        let id = self.cx.editor.add(BlockId(0), node);
        self.inputs.push(Argument { id, name, ty, fixed });
        self.bind(at, id)
    }

    /// The number that a guard asks this constant to be.
    fn wanted(&mut self, at: usize) -> Option<Scalar> {
        match self.cx.eval(self.subject.wanted(at)?).ok()? {
            Value::Int(n, _) => Some(Scalar::Int(n)),
            other => other.as_float().ok().map(Scalar::Float),
        }
    }

    /// Most often one number throughout, as guards ask.
    pub fn constant(&mut self, at: usize, dtype: DType, sizes: &[usize]) -> Option<Tensor> {
        if let Some(number) = self.wanted(at).filter(|_| !self.tape.one_in((at, "unasked", 0), 5)) {
            let is_flipped = dtype.is_float() && number.as_f64() == 0.0 && self.tape.one_in((at, "minus zero", 0), 3);
            let number = if is_flipped { Scalar::Float(-0.0) } else { number };
            return Tensor::from_fn(dtype, sizes, |_| number.to(dtype)).ok();
        }
        let (pool, tape) = (&self.subject.pool, &mut *self.tape);
        if self.subject.is_read_by(at, "iotaAxes") && !sizes.is_empty() {
            let axis = tape.below((at, "axis", 0), sizes.len());
            let stride = shape::strides(sizes)[axis];
            let element = |place: usize| Scalar::Int((place / stride % sizes[axis]) as i128).to(dtype);
            return Tensor::from_fn(dtype, sizes, element).ok();
        }
        let count = if self.subject.is_read_by(at, "splat") || tape.one_in((at, "uniform", 0), 3) { 1 } else { 5 };
        let mut code = |place| match tape.one_in((at, "unusual", place), 4) {
            true => tape.below((at, "any number", place), pool.len()),
            false => tape.pick((at, "number", place), &pool.constants),
        };
        let codes: Vec<usize> = (0..count).map(&mut code).collect();
        pool.tensor(dtype, sizes, &|place| [codes[place % count], 0])
    }
}
