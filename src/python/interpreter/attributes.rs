//! What follows a dot, and the types of values.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use stepfold_base::diagnostic::did_you_mean;

use super::Interpreter;
use crate::array::Array;
use crate::builtin::{Builtin, Form, Module, function};
use crate::class::Class;
use crate::error::{Error, Result, raise, refuse};
use crate::value::{TupleKind, Value};
use crate::{Library, builtins, torch};

/// The entries of some tables, by each of their names.
pub type Members = FxHashMap<&'static str, &'static Builtin>;

/// A method that ends in `_`. It is bound to the function that it stands for, and then to the array.
static IN_PLACE: Builtin = function("in_place(function, *arguments, **options)", "", |py, args| {
    py.call_in_place(&args[0], args[1].as_sequence().unwrap_or_default(), args.options.clone())
});

impl Interpreter<'_> {
    /// Finds a module's member, or with `is_on_object` a method or a property.
    fn find(
        &mut self,
        tables: &[&'static [Builtin]],
        is_on_object: bool,
        name: &str,
    ) -> Option<(&'static str, &'static Builtin)> {
        let key = (tables.iter().map(|table| (table.as_ptr().addr(), table.len())).collect(), is_on_object);
        let members = self.tables.entry(key).or_insert_with(|| {
            let all = tables
                .iter()
                .copied()
                .flatten()
                .filter(|it| if is_on_object { it.is_on_object() } else { it.is_in_module() });
            all.flat_map(|builtin| builtin.names().map(move |name| (name, builtin))).collect()
        });
        members.get_key_value(name).map(|(name, builtin)| (*name, *builtin))
    }

    pub fn module_member(&mut self, module: &'static Module, name: &str) -> Result<Option<Value>> {
        if let Some((name, builtin)) = self.find(module.tables, false, name) {
            let member = Value::Builtin(builtin, name, module.library);
            return if builtin.form == Form::Constant { self.call(&member, []) } else { Ok(member) }.map(Some);
        }
        if let Some(class) = module.classes.iter().find(|class| class.name == name) {
            return Ok(Some(Value::Class(self.class(class))));
        }
        Ok(module.modules.iter().find(|inner| inner.last_name() == name).map(|inner| Value::Module(inner)))
    }

    /// A method that is bound to its owner, or a property's value.
    fn object_member(
        &mut self,
        tables: &[&'static [Builtin]],
        library: Library,
        owner: &Value,
        name: &str,
    ) -> Result<Option<Value>> {
        let Some((name, builtin)) = self.find(tables, true, name) else { return Ok(None) };
        let member = Value::Builtin(builtin, name, library);
        match (builtin.form, owner) {
            (_, Value::Class(_)) if !builtin.signature.contains("(cls,") => Ok(Some(member)),
            (Form::Property, _) => self.call(&member, [owner.clone()]).map(Some),
            _ => Ok(Some(Value::method(member, owner.clone()))),
        }
    }

    /// What a class or its ancestors give `owner` under a name, which is an instance or the class itself. The first
    /// `skipped` of them are passed over.
    pub(super) fn class_member(
        &mut self,
        class: &Rc<Class>,
        skipped: usize,
        owner: &Value,
        name: &str,
    ) -> Result<Option<Value>> {
        for ancestor in class.lineage().skip(skipped) {
            let own = ancestor.attributes.borrow().get(name).cloned();
            match own {
                Some(function @ Value::Function(_)) if owner.as_instance().is_some() => {
                    return Ok(Some(Value::method(function, owner.clone())));
                }
                Some(value) => {
                    let arguments = [owner.clone(), Value::Class(class.clone())];
                    return Ok(Some(self.call_special(&value, "__get__", arguments)?.unwrap_or(value)));
                }
                None => {}
            }
            if let Some(native) = ancestor.native
                && let Some(member) = self.object_member(&[native.members], native.library, owner, name)?
            {
                return Ok(Some(member));
            }
        }
        Ok(None)
    }

    fn array_member(&mut self, array: &Array, owner: &Value, name: &str) -> Result<Option<Value>> {
        let (library, tables) = (array.library(), crate::module_of(array.library()).tables);
        if array.is_numpy_scalar() && name == "dot" {
            raise!(AttributeError, "This is a single NumPy number, which has no dot. To scale by it, use *.");
        }
        if let Some(member) = self.object_member(tables, library, owner, name)? {
            return Ok(Some(member));
        }
        let plain = name.strip_suffix('_').and_then(|name| self.find(tables, true, name));
        Ok(plain.filter(|(_, builtin)| builtin.has_in_place).map(|(name, builtin)| {
            let function =
                Value::method(Value::Builtin(&IN_PLACE, name, library), Value::Builtin(builtin, name, library));
            Value::method(function, owner.clone())
        }))
    }

    pub fn optional_attribute(&mut self, owner: &Value, name: &str) -> Result<Option<Value>> {
        match (owner, name) {
            (_, "__class__") => self.type_of(owner).map(Some),
            (Value::Class(class), "__name__") => Ok(Some(Value::Str(class.name.clone()))),
            (Value::Function(function), "__name__") => Ok(Some(Value::Str(function.name.clone()))),
            (Value::Builtin(_, name, _), "__name__") => Ok(Some((*name).into())),
            (Value::Instance(instance), "__dict__") => {
                refuse!("stepfold does not read __dict__ of {}.", instance.class.name)
            }
            (Value::Array(array), _) => self.array_member(array, owner, name),
            (Value::Module(module), _) => self.module_member(module, name),
            (Value::Instance(instance), _) => match instance.get(name) {
                Some(value) => Ok(Some(value)),
                None => self.class_member(&instance.class, 0, owner, name),
            },
            (Value::Class(class), _) => self.class_member(class, 0, owner, name),
            (Value::Super(class, instance), _) => {
                let skipped = instance.class.lineage().position(|it| Rc::ptr_eq(it, class)).map_or(0, |at| at + 1);
                let member = self.class_member(&instance.class, skipped, &Value::Instance(instance.clone()), name)?;
                Ok(member
                    .or((name == "__init__").then(|| Value::Builtin(&builtins::NOTHING, "__init__", Library::NumPy))))
            }
            (Value::Tuple(tuple), _)
                if let TupleKind::Named(_, fields) = tuple.kind
                    && let Some(at) = fields.iter().position(|field| *field == name) =>
            {
                Ok(tuple.items.get(at).cloned())
            }
            _ => self.object_member(&[builtins::methods_of(owner)], Library::NumPy, owner, name),
        }
    }

    pub fn attribute(&mut self, owner: &Value, name: &str) -> Result<Value> {
        self.optional_attribute(owner, name)?.ok_or_else(|| missing(owner, name))
    }

    pub fn set_attribute(&mut self, owner: &Value, name: &str, value: Value) -> Result<()> {
        match owner {
            Value::Instance(instance) => {
                if self.call_special(owner, "__setattr__", [name.into(), value.clone()])?.is_none() {
                    instance.set(name, value);
                }
            }
            Value::Class(class) if class.native.is_none() => {
                _ = class.attributes.borrow_mut().insert(name.into(), value)
            }
            Value::Array(array) if array.library() == Library::PyTorch => {
                return torch::set_attribute(self, array, name, value);
            }
            Value::Array(array) if name == "shape" => return crate::numpy::set_shape(self, array, &value),
            _ => refuse!("stepfold cannot set {name:.40} of {}.", owner.described()),
        }
        Ok(())
    }

    /// `type(value)`.
    pub fn type_of(&mut self, value: &Value) -> Result<Value> {
        let found = match value {
            Value::Instance(instance) => Some(Value::Class(instance.class.clone())),
            Value::Array(array) if array.is_numpy_scalar() => Some(Value::DType(array.dtype(), Library::NumPy)),
            Value::Array(array) => self.module_member(crate::module_of(array.library()), value.type_name())?,
            Value::Tuple(tuple) if tuple.kind == TupleKind::Size => self.module_member(&torch::TORCH, "Size")?,
            _ => self.module_member(&builtins::BUILTINS, value.type_name())?,
        };
        Ok(found.unwrap_or_else(|| format!("<class '{}'>", value.type_name()).into()))
    }

    /// `isinstance(value, class)`.
    pub fn is_instance(&mut self, value: &Value, class: &Value) -> Result<bool> {
        let scalar = value.as_array().filter(|array| array.is_numpy_scalar()).map(Array::dtype);
        Ok(match class {
            Value::Tuple(classes) => {
                for class in classes.items.iter() {
                    if self.nested(|py| py.is_instance(value, class))? {
                        return Ok(true);
                    }
                }
                false
            }
            Value::Class(class) if &*class.name == "object" && class.native.is_some() => true,
            Value::Class(class) => {
                value.as_instance().is_some_and(|it| it.class.lineage().any(|own| Rc::ptr_eq(own, class)))
            }
            Value::DType(dtype, Library::NumPy) => scalar == Some(*dtype),
            Value::Builtin(_, name, _) => match *name {
                "int" => matches!(value, Value::Int(_) | Value::Bool(_)),
                "float" => matches!(value, Value::Float(_)) || scalar == Some(stepfold_tensor::DType::Float64),
                "bool" => matches!(value, Value::Bool(_)),
                "tuple" => matches!(value, Value::Tuple(_)),
                "Size" => value.type_name() == "torch.Size",
                "Parameter" => value.as_array().is_some_and(|it| it.tracking().borrow().is_parameter),
                "integer" => scalar.is_some_and(|dtype| dtype.is_integer()),
                "floating" => scalar.is_some_and(|dtype| dtype.is_float()),
                "str" | "list" | "dict" | "set" | "range" | "slice" | "type" | "ndarray" | "Tensor" => {
                    value.type_name() == *name
                }
                _ => refuse!("stepfold cannot tell whether something is a {name}."),
            },
            _ => raise!(TypeError, "A class is needed here, and this is {}.", class.described()),
        })
    }
}

/// What a library has and stepfold lacks is a refusal, so that no `except` takes it for the library's answer.
fn missing(owner: &Value, name: &str) -> Error {
    let name = &name[..name.floor_char_boundary(60)];
    let methods =
        |library: Library| crate::module_of(library).members().filter(|it| it.is_on_object()).flat_map(Builtin::names);
    let (message, hint) = match owner {
        Value::Module(_) if matches!(name, "argpartition" | "partition") => {
            (format!("The order that {name} gives depends on the processor."), " Use argsort or sort.".to_owned())
        }
        Value::Module(module) => {
            (format!("stepfold does not have {}.{name}.", module.name), did_you_mean(name, module.names()))
        }
        Value::Array(array) => {
            let (library, noun) = (array.library(), array.library().noun());
            let other = if library == Library::NumPy { Library::PyTorch } else { Library::NumPy };
            let hint = match methods(other).any(|known| known == name) {
                true => format!(" That is {}'s spelling.", other.name()),
                false => did_you_mean(name, methods(library)),
            };
            (format!("stepfold knows no {name} of a {} {noun}.", library.name()), hint)
        }
        Value::Instance(instance) => {
            let mut names: Vec<Rc<str>> = instance.attributes.borrow().keys().cloned().collect();
            instance.class.lineage().for_each(|class| names.extend(class.attributes.borrow().keys().cloned()));
            let hint = did_you_mean(name, names.iter().map(|name| &**name));
            if instance.class.lineage().all(|class| class.native.is_none()) {
                return Error::new(
                    "AttributeError",
                    format!("This {} has no attribute {name}.{hint}", instance.class.name),
                );
            }
            (format!("This {} has no attribute {name} that stepfold knows.", instance.class.name), hint)
        }
        Value::None => return Error::new("AttributeError", format!("This is None, so it has no {name}.")),
        _ if methods(Library::NumPy).chain(methods(Library::PyTorch)).any(|known| known == name) => {
            let message = format!("This is {}, not an array or a tensor, so it has no {name}.", owner.described());
            return Error::new("AttributeError", message);
        }
        _ => {
            let known = builtins::methods_of(owner).iter().flat_map(Builtin::names);
            (format!("stepfold knows no {name} of {}.", owner.described()), did_you_mean(name, known))
        }
    };
    Error::refusal(message + &hint)
}
