//! The pretty forms of Shardy's ops, which JAX prints for anything that touches devices. Each becomes its generic form.

use super::cursor::{Cursor, Parsed};
use super::syntax::Operation;
use stepfold_ops::Attr;

impl<'t> Cursor<'t> {
    /// `@name = <["x"=2]>`.
    pub fn mesh(&mut self, operation: &mut Operation<'t>) -> Parsed<()> {
        operation.attrs.set("sym_name", Attr::Str(self.symbol()?.into()));
        self.expect("=")?;
        operation.attrs.set("mesh", self.bracketed("<", "#sdy.mesh", "")?);
        self.attr_dict(operation)
    }

    /// `(operands) in_shardings=[…] out_shardings=[…] manual_axes={…} (parameters) {…} : type`.
    pub fn computation(&mut self, operation: &mut Operation<'t>) -> Parsed<()> {
        if self.eat("<") {
            operation.attrs.set("name", self.attr()?);
            self.expect(">")?;
        }
        self.expect("(")?;
        operation.operands = self.list(")", Self::value_name)?;
        while let Some(keyword) = self.word() {
            self.expect("=")?;
            let value = match keyword {
                "manual_axes" => self.bracketed("{", "#sdy<manual_axes", ">")?,
                _ => self.bracketed("[", "#sdy.sharding_per_value<", ">")?,
            };
            operation.attrs.set(keyword, value);
        }
        let params = self.params()?;
        operation.regions.push(self.region(params)?);
        self.generic_ending(operation)
    }

    /// `%x <@mesh, […]> : type`.
    pub(crate) fn sharded_value(&mut self, operation: &mut Operation<'t>) -> Parsed<()> {
        operation.operands.push(self.value_name()?);
        operation.attrs.set("sharding", self.bracketed("<", "#sdy.sharding", "")?);
        self.attr_dict(operation)?;
        self.short_type(operation)
    }

    /// `%x allowed_direction=FORWARD : type`.
    pub fn propagation_barrier(&mut self, operation: &mut Operation<'t>) -> Parsed<()> {
        operation.operands.push(self.value_name()?);
        self.expect_word("allowed_direction")?;
        self.expect("=")?;
        let number = ["NONE", "FORWARD", "BACKWARD", "BOTH"].iter().position(|direction| self.eat_word(direction));
        let number = number.ok_or_else(|| self.expected("NONE, FORWARD, BACKWARD or BOTH"))?;
        operation.attrs.set("allowed_direction", Attr::Opaque(format!("{number} : i32").into()));
        self.attr_dict(operation)?;
        self.short_type(operation)
    }
}
