//! Types and aux values that a language defines for itself. A graph only compares, hashes and prints them.

use std::any::Any;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::rc::Rc;

pub trait CustomData: DynKey + fmt::Debug + fmt::Display {
    /// The language's own `==`, which may take two spellings for one thing.
    fn is_equivalent(&self, other: &Custom) -> bool {
        self.dyn_eq(&**other)
    }

    /// The bytes of a string, which a rule may compare with a string of its own.
    fn as_bytes(&self) -> Option<&[u8]> {
        None
    }
}

/// `Eq` and `Hash`, in the form that a trait object needs.
pub trait DynKey: Any {
    fn dyn_eq(&self, other: &dyn Any) -> bool;
    fn dyn_hash(&self, state: &mut dyn Hasher);
}

impl<T: Any + Eq + Hash> DynKey for T {
    fn dyn_eq(&self, other: &dyn Any) -> bool {
        other.downcast_ref() == Some(self)
    }

    fn dyn_hash(&self, mut state: &mut dyn Hasher) {
        self.hash(&mut state);
    }
}

#[derive(Clone, Debug)]
pub struct Custom(Rc<dyn CustomData>);

impl Custom {
    pub fn new(data: impl CustomData) -> Custom {
        Custom(Rc::new(data))
    }

    pub fn downcast<T: CustomData>(&self) -> Option<&T> {
        (&*self.0 as &dyn Any).downcast_ref()
    }
}

impl Deref for Custom {
    type Target = dyn CustomData;

    fn deref(&self) -> &Self::Target {
        &*self.0
    }
}

impl PartialEq for Custom {
    fn eq(&self, other: &Custom) -> bool {
        Rc::ptr_eq(&self.0, &other.0) || (*self.0).dyn_eq(&*other.0)
    }
}

impl Eq for Custom {}

impl Hash for Custom {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (*self.0).dyn_hash(state);
    }
}

impl fmt::Display for Custom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&*self.0, f)
    }
}
