//! Where a node stands among the modules of the model that it was exported from.

use crate::protobuf::Message;

/// The metadata in which a saved model keeps a scope that the node's name does not tell.
pub const SCOPE_KEY: &str = "stepfold.scope";

/// The node's modules from the outermost on, and then its own name, with `/` between.
pub fn of_node(node: &Message) -> Option<String> {
    let name = node.string("name");
    let noted = |key: &str| {
        node.messages("metadata_props").find(|entry| entry.string("key") == key).map(|entry| entry.string("value"))
    };
    if let Some(scope) = noted(SCOPE_KEY) {
        return Some(scope.into_owned());
    }
    match noted("pkg.torch.onnx.name_scopes") {
        Some(list) => Some(from_name_scopes(&list)),
        None => name.contains('/').then(|| name.into_owned()),
    }
}

/// PyTorch lists each module by its full name, and then the node, as in `['', 'layer1', 'layer1.0', 'layer1.0.act',
/// 'relu_1']`. The result is spelt as its older exporter names nodes: `/layer1/layer1.0/act/relu_1`.
fn from_name_scopes(list: &str) -> String {
    let names: Vec<&str> = list.split('\'').skip(1).step_by(2).collect();
    let Some((own, modules)) = names.split_last() else { return String::new() };
    let mut scope = String::new();
    let mut outer = "";
    for &module in modules.iter().filter(|module| !module.is_empty()) {
        let own_part = module.strip_prefix(outer).and_then(|rest| rest.strip_prefix('.')).unwrap_or(module);
        // A number alone is no name, so it keeps the name of the list that it is in.
        let list = scope.rsplit('/').next().filter(|_| !outer.is_empty() && own_part.starts_with(char::is_numeric));
        scope += &list.map_or_else(|| format!("/{own_part}"), |list| format!("/{list}.{own_part}"));
        outer = module;
    }
    format!("{scope}/{own}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_of_pytorchs_exporters_give_one_spelling() {
        let listed = "['', 'layer1', 'layer1.0', 'layer1.0.conv1', 'conv2d_1']";
        assert_eq!(from_name_scopes(listed), "/layer1/layer1.0/conv1/conv2d_1");
        assert_eq!(from_name_scopes("['', 'net', 'net.h.0', 'net.h.0.mlp', 'mul']"), "/net/h.0/mlp/mul");
        assert_eq!(from_name_scopes("['', 'add']"), "/add");
    }
}
