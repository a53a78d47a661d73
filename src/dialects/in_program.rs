//! What a program asks of an op's definition.

use super::apply::{Emitting, Running, expand};
use super::extra_attrs;
use super::inference::Inference;
use stepfold_base::diagnostic::Diagnostic;
use stepfold_ops::primitive::{Builder, ValueId};
use stepfold_ops::{Attr, Attrs, Bodies, Conventions, NoBodies, OpDef, Operand, Signature};
use stepfold_tensor::{Tensor, TensorType};

/// `declared` are the result types that the program states. It is empty if the program does not tell their number.
pub trait InProgram {
    fn definition(&self) -> &OpDef;

    /// What can be told of the results without running the program. The attributes must be canonical.
    fn infer_results(
        &'static self,
        operands: &[Operand],
        attrs: &Attrs,
        declared: &[Option<TensorType>],
    ) -> Result<Vec<Operand>, Diagnostic> {
        let signature = Signature { op: self.definition(), operands, attrs: attrs.clone(), declared };
        Ok(expand(&mut Inference, signature, &mut NoBodies)?)
    }

    fn evaluate(
        &'static self,
        inputs: &[Tensor],
        attrs: &Attrs,
        declared: &[Option<TensorType>],
        bodies: &mut dyn Bodies,
        conventions: Conventions,
    ) -> Result<Vec<Tensor>, Diagnostic> {
        let operands: Vec<Operand> = inputs.iter().map(Operand::from).collect();
        let results = expand(&mut Running(conventions), self.signature(&operands, attrs, declared)?, bodies)?;
        results.into_iter().map(|result| result.value.ok_or_else(|| no_value(self.definition()))).collect()
    }

    /// [`InProgram::evaluate`] by way of primitives, which go into `builder`. Each input comes with its number there.
    fn evaluate_into(
        &'static self,
        builder: &mut dyn Builder,
        inputs: &[(ValueId, Tensor)],
        attrs: &Attrs,
        declared: &[Option<TensorType>],
        bodies: &mut dyn Bodies,
        conventions: Conventions,
    ) -> Result<Vec<ValueId>, Diagnostic> {
        let operands: Vec<Operand> = inputs.iter().map(|(id, x)| Operand { id: Some(*id), ..x.into() }).collect();
        let signature = self.signature(&operands, attrs, declared)?;
        let results = expand(&mut Emitting { builder, conventions }, signature, bodies)?;
        let id = |result: Operand| result.id.or_else(|| Some(builder.constant(result.value?)));
        results.into_iter().map(id).collect::<Option<_>>().ok_or_else(|| no_value(self.definition()))
    }

    /// The op on these operands, with its attributes made canonical.
    fn signature<'a>(
        &'static self,
        operands: &'a [Operand],
        attrs: &Attrs,
        declared: &'a [Option<TensorType>],
    ) -> Result<Signature<'a>, Diagnostic> {
        let attrs = self.canonical_attrs(attrs, operands.first().map(|first| &first.ty), declared)?;
        Ok(Signature { op: self.definition(), operands, attrs, declared })
    }

    /// The attributes that the op defines, each in its one form, with defaults filled in, and those that it keeps.
    fn canonical_attrs(
        &self,
        given: &Attrs,
        first_operand: Option<&TensorType>,
        declared: &[Option<TensorType>],
    ) -> Result<Attrs, Diagnostic> {
        super::attrs::canonical(self.definition(), given, first_operand, declared)
    }

    /// Takes dimension numbers out of their record, and gives attributes that go by two names the one that is kept.
    fn flattened(&self, given: &Attrs) -> Attrs {
        super::attrs::flattened(self.definition(), given)
    }

    fn defines(&self, name: &str) -> bool {
        self.definition().attrs.iter().any(|attr| attr.name == name)
    }

    /// Whether the attribute stays on a node of this op, though the value does not depend on it here.
    fn keeps(&self, name: &str) -> bool {
        extra_attrs::usual_values(self.definition(), name).is_some() || extra_attrs::is_carried(self.definition(), name)
    }

    /// Those of the attributes that the op [keeps](InProgram::keeps), and that ask for something unusual.
    fn kept_attrs<'a>(&self, given: &'a Attrs) -> impl Iterator<Item = (&'a str, &'a Attr)> {
        given.iter().filter(|&(name, value)| {
            let usual = extra_attrs::usual_values(self.definition(), name).filter(|_| !self.defines(name));
            usual.is_some_and(|usual| !usual.contains(&&*value.to_string()))
        })
    }

    /// An attribute that stepfold does not know may change the op's meaning, so it is never passed over.
    fn check_attr_names(&self, given: &Attrs) -> Result<(), Diagnostic> {
        extra_attrs::check_names(self.definition(), &self.flattened(given))
    }

    fn no_such_attr(&self, name: &str) -> Diagnostic {
        extra_attrs::no_such_attr(self.definition(), name)
    }
}

impl InProgram for OpDef {
    fn definition(&self) -> &OpDef {
        self
    }
}

fn no_value(op: &OpDef) -> Diagnostic {
    Diagnostic::new(format!("{} has no value.", op.name))
}
