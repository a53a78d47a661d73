//! Classes and their instances. A library's class is a table of methods, and a script's class may derive from it.

use std::any::Any;
use std::cell::{RefCell, RefMut};
use std::rc::Rc;

use crate::Library;
use crate::builtin::Builtin;
use crate::value::{Namespace, Value};

/// A class of a library, such as `nn.Linear`.
///
/// Each member takes the instance as its first parameter. The interpreter calls `__init__`, `__call__`, `__len__`,
/// `__iter__` (which may give a list), `__getitem__`, `__setitem__`, `__enter__`, `__exit__`, `__repr__`, `__str__`,
/// `__eq__` and the operators' methods where Python would.
pub struct NativeClass {
    pub name: &'static str,
    pub base: Option<&'static NativeClass>,
    pub library: Library,
    pub members: &'static [Builtin],
}

pub struct Class {
    pub name: Rc<str>,
    /// In the order in which they are searched, after this class.
    pub ancestors: Vec<Rc<Class>>,
    pub attributes: RefCell<Namespace>,
    pub native: Option<&'static NativeClass>,
}

pub struct Instance {
    pub class: Rc<Class>,
    pub attributes: RefCell<Namespace>,
    /// What a library's class keeps out of the script's reach, such as a generator's state.
    state: RefCell<Option<Box<dyn Any>>>,
}

impl Class {
    /// This class, and then its ancestors.
    pub(crate) fn lineage(self: &Rc<Class>) -> impl Iterator<Item = &Rc<Class>> {
        std::iter::once(self).chain(&self.ancestors)
    }

    pub(crate) fn derives_from(self: &Rc<Class>, native: &NativeClass) -> bool {
        self.lineage().any(|class| class.native.is_some_and(|it| std::ptr::eq(it, native)))
    }
}

impl Instance {
    pub fn new(class: Rc<Class>) -> Rc<Instance> {
        Rc::new(Instance { class, attributes: RefCell::default(), state: RefCell::default() })
    }

    /// One of its own attributes, and not its class's.
    pub fn get(&self, name: &str) -> Option<Value> {
        self.attributes.borrow().get(name).cloned()
    }

    pub fn set(&self, name: &str, value: impl Into<Value>) {
        self.attributes.borrow_mut().insert(name.into(), value.into());
    }

    pub fn set_state(&self, state: impl Any) {
        self.state.replace(Some(Box::new(state)));
    }

    pub fn has_state(&self) -> bool {
        self.state.try_borrow().map_or(true, |state| state.is_some())
    }

    /// Its state, if that is of this type and not in use.
    pub fn state<T: Any>(&self) -> Option<RefMut<'_, T>> {
        RefMut::filter_map(self.state.try_borrow_mut().ok()?, |state| state.as_mut()?.downcast_mut()).ok()
    }
}
