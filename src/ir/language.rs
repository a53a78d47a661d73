//! What a graph needs to know of the language that it is in.

use std::any::Any;
use std::fmt;

use super::{Node, structural};

/// A language of programs. The layers above ask more of it through traits of their own.
pub trait Language: Any + fmt::Debug + Sync {
    /// No two languages share one.
    fn name(&self) -> &'static str;

    /// Whether a function is made of basic blocks, whose endings rules may rewrite.
    fn has_basic_blocks(&self) -> bool;

    /// Whether a program's text shows its copies. If it does not, patterns look through them.
    fn shows_copies(&self) -> bool;

    /// Whether the node goes once nothing uses it.
    fn is_removable(&self, node: &Node) -> bool;

    /// Whether all that only a removed node used goes with it. Otherwise each waits for a sweep to reach it.
    fn removes_dead_code_at_once(&self) -> bool;

    /// Whether rules in the language `other` lower a program in this one, which is then a program in that one.
    fn lowers_to(&self, other: &dyn Language) -> bool;
}

impl dyn Language {
    pub fn is_tensor(&self) -> bool {
        self.downcast::<Tensors>().is_some()
    }

    pub fn downcast<L: Language>(&self) -> Option<&L> {
        (self as &dyn Any).downcast_ref()
    }

    /// Whether rules in the language `rules` can run on a program in this one.
    pub fn admits(&self, rules: &dyn Language) -> bool {
        self == rules || self.lowers_to(rules) || rules.lowers_to(self)
    }

    /// The language of a program in this one, after rules in the language `rules` have run on it.
    pub fn after(&'static self, rules: &'static dyn Language) -> &'static dyn Language {
        if self.lowers_to(rules) { rules } else { self }
    }
}

impl PartialEq for dyn Language {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

/// The language of tensor programs, in any dialect.
#[derive(Clone, Copy, Debug)]
pub struct Tensors;

impl Language for Tensors {
    fn name(&self) -> &'static str {
        "tensor"
    }

    fn has_basic_blocks(&self) -> bool {
        false
    }

    fn shows_copies(&self) -> bool {
        false
    }

    /// A tensor program is its effects and all that its results need.
    fn is_removable(&self, node: &Node) -> bool {
        node.effect.is_none() && !node.is(structural::PARAMETER) && !node.is(structural::INVALID)
    }

    fn removes_dead_code_at_once(&self) -> bool {
        true
    }

    fn lowers_to(&self, _: &dyn Language) -> bool {
        false
    }
}
