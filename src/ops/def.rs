//! The one value that an op's form, help, types, lowering, steps and gradient all come from, in any dialect.

use super::primitive::Function;
use super::{
    Args, Arity, AttrDef, Attrs, Computation, Conventions, EffectKind, Gradient, Lowered, Lowering, Meaning, OpResult,
    Operand, Signature, Switch,
};
use stepfold_base::diagnostic::Diagnostic;
use stepfold_base::signature::input_place;
use stepfold_tensor::{DType, DTypes, Tensor, TensorType, shape};

#[derive(Clone, Copy)]
pub struct OpDef {
    /// In a program it begins with the dialect, as in `tf.Sum`. In Reduce it is that of `tf.raw_ops`, like the names and
    /// the order of inputs and attributes.
    pub name: &'static str,
    pub meaning: Meaning,
    pub family: Family,
    pub class: Class,
    /// One sentence of help.
    pub doc: &'static str,
    /// What the [`Typing::Shared`] inputs may be.
    pub dtypes: DTypes,
    pub inputs: &'static [Input],
    /// How many operands it takes, where `inputs` does not list them.
    pub arity: Option<Arity>,
    pub regions: Arity,
    pub attrs: &'static [AttrDef],
    /// What sentences call the outputs. Where there are more outputs than names, the last name is numbered.
    pub outputs: &'static [&'static str],
    pub commutative: bool,
    /// Whether its result reaches a limit, or overflows, on operands of everyday size.
    pub saturates: bool,
    /// Whether its second operand is a divisor.
    pub divides: bool,
    /// What it does besides computing its results. The effects of its bodies are not counted here.
    pub effect: Option<EffectKind>,
    /// The [`Conventions`] that the op heeds.
    pub switches: &'static [Switch],
    pub notation: Option<&'static Notation>,
    pub example: Example,
    /// Checks all that can be checked from what is known, and gives the outputs' types.
    pub types: fn(&Signature) -> OpResult<Vec<TensorType>>,
    /// Writes the op as primitives. By default it is the one primitive that `plan` steps.
    pub lower: fn(&mut Lowering) -> Lowered,
    /// The steps in Reduce. Like `lower`, it is called only on arguments that `types` accepted.
    pub plan: fn(Args) -> OpResult<Box<dyn Computation>>,
    /// What a pointwise op does to single elements.
    pub function: Option<Function>,
    /// Whether its operands broadcast as NumPy's do.
    pub broadcasts: bool,
    /// The rule of an op that has a form, in TensorFlow's own ops. Any other has the gradient of what it is made of.
    pub grad: Gradient,
}

impl OpDef {
    /// The usual values, for a definition to end with `..OpDef::BASE`.
    pub const BASE: OpDef = OpDef {
        name: "",
        meaning: Meaning::Stepped,
        arity: None,
        regions: Arity::exactly(0),
        effect: None,
        lower: super::lowering::as_planned,
        family: Family::Reduction,
        class: Class::Reduction,
        doc: "",
        dtypes: DTypes::ALL,
        inputs: &[],
        attrs: &[],
        outputs: &["result"],
        commutative: false,
        saturates: false,
        divides: false,
        switches: &[],
        notation: None,
        example: Example::new(DType::Float32, &[]),
        types: |signature| Ok(vec![signature.ty(0).clone()]),
        plan: |args| Err(Diagnostic::new(format!("{} has no kernel.", args.op.short_name())).into()),
        function: None,
        broadcasts: false,
        grad: Gradient::Unsupported,
    };

    /// The outputs' types, as far as the operands tell. Attributes that the op does not define are ignored.
    pub fn infer(&'static self, operands: &[Operand], attrs: &Attrs) -> OpResult<Vec<TensorType>> {
        (self.types)(&Signature::checked(self, operands, attrs)?)
    }

    /// Checks the arguments and the limits. Nothing is computed yet.
    pub fn prepare(
        &'static self,
        inputs: &[Tensor],
        attrs: &Attrs,
        conventions: Conventions,
    ) -> OpResult<Box<dyn Computation>> {
        (self.plan)(self.bind(inputs, attrs, conventions)?)
    }

    pub fn run(&'static self, inputs: &[Tensor], attrs: &Attrs) -> OpResult<Vec<Tensor>> {
        self.prepare(inputs, attrs, Conventions::default())?.run()
    }

    /// The checked arguments, with default attributes filled in.
    pub fn bind(&'static self, inputs: &[Tensor], attrs: &Attrs, conventions: Conventions) -> OpResult<Args> {
        let operands: Vec<Operand> = inputs.iter().map(Operand::from).collect();
        let signature = Signature::checked(self, &operands, attrs)?;
        let mut outputs = Vec::new();
        for ty in (self.types)(&signature)? {
            let sizes = ty.shape().ok_or_else(|| Diagnostic::new("The result is too large. Use smaller sizes."))?;
            shape::checked_len(ty.dtype, &sizes)?;
            outputs.push((ty.dtype, sizes));
        }
        let conventions = conventions.only(self.switches);
        Ok(Args::new(self, inputs.to_vec(), signature.attrs, conventions, outputs))
    }

    /// The definition of the input at `position` among `count`, and its place in the list if it belongs to one.
    pub fn input_at(&self, position: usize, count: usize) -> (&Input, Option<usize>) {
        let list = self.inputs.iter().position(|input| input.is_list);
        let (defined, place) = input_place(self.inputs.len(), list, position, count);
        (&self.inputs[defined], place)
    }

    pub fn check_input_count(&self, count: usize) -> OpResult<()> {
        Ok(super::signature::check_count(self, count)?)
    }

    /// What sentences call the input at `position` among `count`.
    pub fn input_symbol(&self, position: usize, count: usize) -> String {
        match self.input_at(position, count) {
            (input, Some(number)) => format!("{}{number}", input.symbol),
            (input, None) => input.symbol.to_owned(),
        }
    }

    /// What sentences call the output at `position` among `count`.
    pub(crate) fn output_symbol(&self, position: usize, count: usize) -> String {
        let last = self.outputs.len() - 1;
        if count > self.outputs.len() && position >= last {
            format!("{}{}", self.outputs[last], position - last)
        } else {
            self.outputs[position].to_owned()
        }
    }
}

/// The heading under which an op is listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Reduction,
    Scan,
    Segment,
    Window,
    Softmax,
    Matrix,
    Layout,
    Unary,
    Binary,
    Replicas,
    Gradient,
}

impl Family {
    pub fn title(self) -> &'static str {
        match self {
            Family::Reduction => "Reductions",
            Family::Scan => "Running totals",
            Family::Segment => "Segments",
            Family::Window => "Windows",
            Family::Softmax => "Softmax",
            Family::Matrix => "Matrix products",
            Family::Layout => "Shapes and layout",
            Family::Unary => "One operand",
            Family::Binary => "Two operands",
            Family::Replicas => "Replicas",
            Family::Gradient => "Gradient kernels",
        }
    }
}

/// How result cells depend on input cells, which decides what a compiler can fuse.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Pointwise,
    Reduction,
    PointwiseReduction,
    Window,
    Layout,
    /// It computes nothing: a constant, a call, control flow or an annotation.
    Structure,
}

#[derive(Clone, Copy, Debug)]
pub struct Input {
    pub name: &'static str,
    /// What sentences and pictures call it.
    pub symbol: &'static str,
    /// What a form calls it.
    pub label: &'static str,
    pub help: &'static str,
    pub typing: Typing,
    /// Whether the picture draws its cells. An axis or a size is not drawn.
    pub is_drawn: bool,
    /// Whether it stands for one or more tensors.
    pub is_list: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Typing {
    /// The one dtype that all such inputs of the op have.
    Shared,
    /// A dtype of its own, and the one that typed text gets by default.
    Own(DTypes, DType),
}

impl Input {
    /// The op's main input.
    pub const fn tensor(name: &'static str, help: &'static str) -> Input {
        Input { symbol: "x", ..Input::data(name, "Tensor", help) }
    }

    /// A further input in the op's dtype.
    pub const fn data(name: &'static str, label: &'static str, help: &'static str) -> Input {
        Input { name, symbol: name, label, help, typing: Typing::Shared, is_drawn: true, is_list: false }
    }

    /// Integers that say what to do, such as an axis or a shape.
    pub const fn parameter(name: &'static str, label: &'static str, help: &'static str) -> Input {
        Input { typing: Typing::Own(DTypes::INTEGER, DType::Int32), is_drawn: false, ..Input::data(name, label, help) }
    }

    /// The one axis or the axes that the op works along.
    pub const fn axis(name: &'static str, help: &'static str) -> Input {
        Input { symbol: "axis", ..Input::parameter(name, "Axis", help) }
    }
}

/// Arguments that show what the op does, as a user would type them.
#[derive(Clone, Copy, Debug)]
pub struct Example {
    pub dtype: DType,
    pub inputs: &'static [&'static str],
    pub attrs: &'static [(&'static str, &'static str)],
}

impl Example {
    pub const fn new(dtype: DType, inputs: &'static [&'static str]) -> Example {
        Example { dtype, inputs, attrs: &[] }
    }

    pub const fn with(self, attrs: &'static [(&'static str, &'static str)]) -> Example {
        Example { attrs, ..self }
    }
}

/// A shorter way to write an op's parameters, such as `x[1:, ::-1]`. A form keeps the two ways in step.
pub struct Notation {
    pub label: &'static str,
    pub help: &'static str,
    pub parse: fn(&str) -> Result<Noted, Diagnostic>,
    pub print: fn(&Args) -> String,
}

/// The inputs, by position, and the attributes that a [`Notation`] spells.
#[derive(Clone, Debug, PartialEq)]
pub struct Noted {
    pub inputs: Vec<(usize, Tensor)>,
    pub attrs: Attrs,
}
