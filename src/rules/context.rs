//! Evaluates a rule's expressions, and calls its helpers.

use std::fmt;

use super::operators::{binary, to_float, to_int, unary};
use super::{Editor, Expr, ExprKind, Fault, RuleSet, Value, work};
use stepfold_ir::{BlockId, Graph};

/// A function, method or field that rules may use.
pub struct Helper {
    pub name: &'static str,
    /// How many arguments `run` gets, a receiver among them. The parser holds rules to it.
    pub arity: Option<usize>,
    pub run: HelperFn,
}

pub type HelperFn = fn(&mut Context, &[Value]) -> Result<Value, Fault>;

impl Helper {
    pub const fn new(name: &'static str, arity: usize, run: HelperFn) -> Helper {
        Helper { name, arity: Some(arity), run }
    }

    pub const fn variadic(name: &'static str, run: HelperFn) -> Helper {
        Helper { name, arity: None, run }
    }
}

impl fmt::Debug for Helper {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

/// List items that the expressions of one match may make, which bounds a rule's time and memory.
const ITEM_BUDGET: usize = 1 << 20;

/// A tensor's elements are small, and are not copied.
const ELEMENTS_TO_AN_ITEM: usize = 64;

/// What a helper can see and change. Its changes are taken back if the rule does not fire.
pub struct Context<'a> {
    pub editor: &'a mut Editor,
    pub set: &'a RuleSet,
    /// Where new values go.
    pub block: BlockId,
    /// By [`super::Slot`].
    pub values: Vec<Value>,
    items_left: usize,
}

impl<'a> Context<'a> {
    pub fn new(editor: &'a mut Editor, set: &'a RuleSet, block: BlockId, values: Vec<Value>) -> Self {
        Context { editor, set, block, values, items_left: ITEM_BUDGET }
    }

    pub fn graph(&self) -> &Graph {
        self.editor.graph()
    }

    /// Accounts for a list of `count` items before it is made.
    pub fn spend(&mut self, count: usize) -> Result<(), Fault> {
        let too_many = || Fault::Unknown(format!("its lists would hold more than {ITEM_BUDGET} items"));
        self.editor.work.charge(count.min(self.items_left) as u64 * work::ITEM);
        self.items_left = self.items_left.checked_sub(count).ok_or_else(too_many)?;
        Ok(())
    }

    pub fn eval(&mut self, expr: &Expr) -> Result<Value, Fault> {
        let value = self.compute(expr)?;
        self.spend(weight(&value, self.items_left))?;
        Ok(value)
    }

    fn compute(&mut self, expr: &Expr) -> Result<Value, Fault> {
        match &expr.kind {
            ExprKind::Literal(value) => Ok(value.clone()),
            ExprKind::Var(slot) | ExprKind::Bind(slot) => Ok(self.values[*slot].clone()),
            ExprKind::Let(slot, value) => {
                self.values[*slot] = self.eval(value)?;
                Ok(Value::Bool(true))
            }
            ExprKind::Unary(operator, operand) => unary(operator, &self.eval(operand)?),
            ExprKind::Binary(operator, operands) => match (*operator, self.eval(&operands[0])?) {
                ("&&", decided @ Value::Bool(false)) | ("||", decided @ Value::Bool(true)) => Ok(decided),
                (_, left) => binary(operator, &left, &self.eval(&operands[1])?),
            },
            ExprKind::ToInt(ty, operand) => to_int(*ty, &self.eval(operand)?),
            ExprKind::ToFloat(ty, operand) => to_float(*ty, &self.eval(operand)?),
            ExprKind::Call(helper, args) => {
                let args = self.eval_all(args)?;
                (helper.run)(self, &args).map_err(|fault| match fault {
                    Fault::Invalid(clause) => Fault::Invalid(format!("in `{}`, {clause}", helper.name)),
                    other => other,
                })
            }
            ExprKind::Missing(name) => Err(Fault::Missing(name.clone())),
            ExprKind::Index(operands) => index(&self.eval(&operands[0])?, &self.eval(&operands[1])?),
            ExprKind::If(parts) => {
                let holds = self.eval(&parts[0])?.as_bool()?;
                self.eval(&parts[if holds { 1 } else { 2 }])
            }
            ExprKind::List(items) => Ok(Value::List(self.eval_all(items)?.into())),
            ExprKind::Comprehension(slot, parts) => {
                let [item, list, condition] = &**parts;
                let mut items = Vec::new();
                for each in self.eval(list)?.as_list()? {
                    self.values[*slot] = each.clone();
                    if self.eval(condition)?.as_bool()? {
                        items.push(self.eval(item)?);
                    }
                }
                Ok(Value::List(items.into()))
            }
        }
    }

    fn eval_all(&mut self, exprs: &[Expr]) -> Result<Vec<Value>, Fault> {
        exprs.iter().map(|expr| self.eval(expr)).collect()
    }
}

/// The items in a value, counted only until they are more than `most`, since lists share their items.
fn weight(value: &Value, most: usize) -> usize {
    match value {
        Value::List(items) => {
            let add = |sum: usize, item| Some(sum + 1 + weight(item, most.checked_sub(sum + 1)?));
            items.iter().try_fold(0, add).unwrap_or(most + 1)
        }
        Value::Str(text) => text.len(),
        Value::Tensor(tensor) => tensor.len().min(ITEM_BUDGET) / ELEMENTS_TO_AN_ITEM,
        _ => 0,
    }
}

/// A negative position counts from the end, and a list of positions picks a list.
fn index(list: &Value, position: &Value) -> Result<Value, Fault> {
    if let Value::List(positions) = position {
        return positions.iter().map(|position| index(list, position)).collect::<Result<_, _>>().map(Value::List);
    }
    let (items, position) = (list.as_list()?, position.as_int()?);
    let from_start = if position < 0 { position + items.len() as i128 } else { position };
    (usize::try_from(from_start).ok().and_then(|at| items.get(at)).cloned())
        .ok_or_else(|| Fault::Unknown(format!("{list} has no item {position}")))
}
