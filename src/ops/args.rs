//! An op with the checked values that it is applied to.

use super::primitive::{Primitive, Sought};
use super::{Attrs, Cell, Conventions, OpDef, Panel, fast};
use stepfold_tensor::{DType, Tensor, shape};

#[derive(Clone)]
pub struct Args {
    pub op: &'static OpDef,
    pub inputs: Vec<Tensor>,
    /// All that the op defines, with defaults filled in.
    pub attrs: Attrs,
    pub conventions: Conventions,
    /// The dtype and shape of each output, within the limits.
    pub outputs: Vec<(DType, Vec<usize>)>,
    /// What to call panels where the op is part of a larger story.
    pub names: Vec<(Panel, String)>,
    /// What sentences call the op, where that is not its own name.
    pub title: Option<String>,
    /// The primitive that gives the first output, if the op is one.
    pub primitive: Option<Computed>,
    /// Whether to pass over the typed kernels.
    pub is_plain: bool,
}

/// A primitive on an op's inputs. Its result is the first output, but perhaps for a reshape or a cast of indices.
#[derive(Clone)]
pub struct Computed {
    pub primitive: Primitive,
    /// Each operand, after the position of the input that it is a reshape of. Any other is a constant.
    pub operands: Vec<(Option<usize>, Tensor)>,
}

impl Args {
    pub fn new(
        op: &'static OpDef,
        inputs: Vec<Tensor>,
        attrs: Attrs,
        conventions: Conventions,
        outputs: Vec<(DType, Vec<usize>)>,
    ) -> Args {
        Args {
            op,
            inputs,
            attrs,
            conventions,
            outputs,
            names: Vec::new(),
            title: None,
            primitive: None,
            is_plain: false,
        }
    }

    /// Says that the op is this primitive on these of its inputs.
    pub(crate) fn computing(self, primitive: Primitive, inputs: impl IntoIterator<Item = usize>) -> Args {
        let operands = inputs.into_iter().map(|input| (Some(input), self.inputs[input].clone())).collect();
        self.computing_on(primitive, operands)
    }

    pub(crate) fn computing_on(self, primitive: Primitive, operands: Vec<(Option<usize>, Tensor)>) -> Args {
        Args { primitive: Some(Computed { primitive, operands }), ..self }
    }

    /// The first output by a typed kernel, if there is one for it.
    pub(crate) fn quickly(&self) -> Option<Tensor> {
        let Computed { primitive, operands } = self.primitive.as_ref().filter(|_| !self.is_plain)?;
        let operands: Vec<Tensor> = operands.iter().map(|(_, x)| x.clone()).collect();
        let (dtype, sizes) = &self.outputs[0];
        let own = match primitive {
            Primitive::View(layout) => return operands[0].view(layout).ok()?.reshape(sizes).ok(),
            Primitive::Convolution(convolution) if let Sought::Filter(own) = &convolution.sought => own,
            _ => sizes,
        };
        fast::run(primitive, &operands, &(*dtype, own.clone()), self.conventions)?.reshape(sizes).ok()
    }

    pub(crate) fn typed_kernels(&self) -> Option<&'static fast::TypedKernels> {
        fast::typed(self.conventions).filter(|_| !self.is_plain)
    }

    pub fn title(&self) -> &str {
        self.title.as_deref().unwrap_or(self.op.short_name())
    }

    /// The first element of an input, as an integer.
    pub fn int(&self, input: usize) -> i64 {
        self.inputs[input].ints().first().copied().unwrap_or(0)
    }

    /// The axes of the first input that `input` names, counted from the front.
    pub fn axes(&self, input: usize) -> Vec<usize> {
        let rank = self.inputs[0].rank().max(1) as i64;
        self.inputs[input].ints().into_iter().map(|axis| axis.rem_euclid(rank) as usize).collect()
    }

    pub fn output_dtype(&self) -> DType {
        self.outputs[0].0
    }

    pub fn output_shape(&self) -> &[usize] {
        &self.outputs[0].1
    }

    /// What sentences call an input or an output, and its shape.
    pub fn panel(&self, panel: Panel) -> (String, &[usize]) {
        let given = self.names.iter().find(|(named, _)| *named == panel).map(|(_, name)| name.clone());
        match panel {
            Panel::Input(at) => {
                (given.unwrap_or_else(|| self.op.input_symbol(at, self.inputs.len())), self.inputs[at].shape())
            }
            Panel::Output(at) => {
                (given.unwrap_or_else(|| self.op.output_symbol(at, self.outputs.len())), &self.outputs[at].1)
            }
            Panel::Stage(at) => (format!("stage {}", at + 1), &[]),
        }
    }

    /// Such as `x[1, 2]`.
    pub fn cell_name(&self, cell: Cell) -> String {
        let (symbol, sizes) = self.panel(cell.panel);
        shape::cell_name(&symbol, sizes, cell.index)
    }
}
