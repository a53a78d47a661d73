//! Which functions a node of a tensor program refers to.

use stepfold_ops::Attr;

use super::{Name, Node};

/// The attributes that name a function, in the order in which a control op numbers its bodies.
const SYMBOLS: [&str; 8] = ["callee", "f", "decomposition", "cond", "body", "then_branch", "else_branch", "branches"];

/// The functions that the node runs.
pub fn callees(node: &Node) -> Vec<Name> {
    let names = SYMBOLS.iter().filter_map(|name| node.attrs.get(name)).flat_map(|attr| match attr {
        Attr::List(names) => &names[..],
        name => std::slice::from_ref(name),
    });
    names.filter_map(|name| Some(name.as_str()?.into())).collect()
}

/// The [`callees`], and each `@name` in an attribute that was not understood, since an unknown op may call it.
pub fn mentioned_functions(node: &Node) -> Vec<Name> {
    let texts = node.attrs.iter().filter_map(|(_, attr)| if let Attr::Opaque(text) = attr { Some(text) } else { None });
    let words = texts.flat_map(|text| text.split('@').skip(1));
    let names = words.filter_map(|word| word.split([' ', ',', ']', '}', '>']).next()).map(Name::from);
    callees(node).into_iter().chain(names).collect()
}
