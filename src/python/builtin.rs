//! How a library's functions are declared.
//!
//! ```text
//! both("sum(input, dim|axis=None, keepdim|keepdims=False, *, dtype=None)", "Adds up {0} {along}.", reduce::sum)
//! ```
//!
//! **The signature** is Python's, with `*rest`, a lone `*` and `**options`. A `|` separates other names for the
//! function or for a parameter. A default is `None`, `True`, `False`, a number or a quoted word. A parameter in square
//! brackets, such as `[out=None]`, is the library's but not stepfold's: any value but its default is refused by name.
//!
//! **The sentence** makes each call an op of the recording. Leave it empty for a function that is no step, such as
//! `size` or a module's `__call__`. The op's operands are the arrays among the arguments, in order. In the sentence,
//!
//! - `{0}` is the first parameter as an operand, even if it is a number, a list of numbers or a list of arrays;
//! - `{name}` is the operand with that role, or else the parameter's value as Python writes it;
//! - `{along}` is "along axis 1" or "over all its cells", from the parameter `axis` or `dim`;
//! - `{result}` is the result.
//!
//! **The lowering** gets the bound [`Arguments`]. It may serve both libraries: a parameter is found by any of its
//! names, and one that the signature lacks is `None`.

use crate::Library;
use crate::arguments::Arguments;
use crate::class::NativeClass;
use crate::error::Result;
use crate::interpreter::Interpreter;
use crate::value::Value;

pub type Lowering = fn(&mut Interpreter, &Arguments) -> Result<Value>;

pub struct Builtin {
    pub signature: &'static str,
    pub sentence: &'static str,
    pub lowering: Lowering,
    pub form: Form,
    /// Whether it only brings in numbers, so that a NaN or an infinity in its result is not made.
    pub is_given: bool,
    /// Whether arrays also have it as a method that ends in `_` and writes its result into the array.
    pub has_in_place: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Function,
    /// Of the module's arrays, or of a class's instances.
    Method,
    Both,
    /// A method that is read without brackets.
    Property,
    /// A module's member that is read without brackets.
    Constant,
}

pub struct Module {
    /// As it is imported: `torch.nn.functional`.
    pub name: &'static str,
    pub library: Library,
    /// The methods and properties in the tables of `numpy` and of `torch` are those of their arrays.
    pub tables: &'static [&'static [Builtin]],
    pub classes: &'static [&'static NativeClass],
    /// Each is found by the last part of its name. One with a function `__call__` can be called, as `np.add` can.
    pub modules: &'static [&'static Module],
}

pub const fn function(signature: &'static str, sentence: &'static str, lowering: Lowering) -> Builtin {
    Builtin { signature, sentence, lowering, form: Form::Function, is_given: false, has_in_place: false }
}

pub const fn method(signature: &'static str, sentence: &'static str, lowering: Lowering) -> Builtin {
    Builtin { form: Form::Method, ..function(signature, sentence, lowering) }
}

pub const fn both(signature: &'static str, sentence: &'static str, lowering: Lowering) -> Builtin {
    Builtin { form: Form::Both, ..function(signature, sentence, lowering) }
}

/// Its signature has the one parameter: `T(a)`.
pub const fn property(signature: &'static str, sentence: &'static str, lowering: Lowering) -> Builtin {
    Builtin { form: Form::Property, ..function(signature, sentence, lowering) }
}

/// `names` has no brackets: `inf|Inf`. The lowering finds the one that was used in `Arguments::name`.
pub const fn constant(names: &'static str, lowering: Lowering) -> Builtin {
    Builtin { form: Form::Constant, ..function(names, "", lowering) }
}

impl Builtin {
    pub const fn given(self) -> Builtin {
        Builtin { is_given: true, ..self }
    }

    /// The same under another name, which only the module has.
    pub const fn in_module_as(self, signature: &'static str) -> Builtin {
        Builtin { signature, form: Form::Function, ..self }
    }

    pub const fn and_in_place(self) -> Builtin {
        Builtin { has_in_place: true, ..self }
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.signature.split('(').next().unwrap_or_default().split('|')
    }

    pub fn is_in_module(&self) -> bool {
        matches!(self.form, Form::Function | Form::Both | Form::Constant)
    }

    pub fn is_on_object(&self) -> bool {
        matches!(self.form, Form::Method | Form::Both | Form::Property)
    }
}

impl Module {
    pub fn members(&self) -> impl Iterator<Item = &'static Builtin> + use<> {
        self.tables.iter().copied().flatten()
    }

    pub fn last_name(&self) -> &'static str {
        self.name.rsplit('.').next().unwrap_or_default()
    }

    /// All that can follow its name and a dot.
    pub fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        let functions = self.members().filter(|member| member.is_in_module()).flat_map(Builtin::names);
        let classes = self.classes.iter().map(|class| class.name);
        functions.chain(classes).chain(self.modules.iter().map(|module| module.last_name()))
    }
}
