mod running;

use super::*;

/// Each node of the entry function, or each fault after the text that it blames.
fn shown(text: &str, fetch: &[&str]) -> String {
    let fetch: Vec<String> = fetch.iter().map(|&name| name.to_owned()).collect();
    let lines: Vec<String> = match read(&text.as_bytes().into(), &fetch) {
        Ok(graph) => {
            let block = graph.functions[graph.entry].blocks[0];
            let numbers = |ids: &[stepfold_ir::NodeId]| ids.iter().map(|id| id.0).collect::<Vec<_>>();
            let nodes = graph.nodes_in(block).iter().map(|&id| {
                let node = &graph[id];
                format!("{} {} {:?} after {:?}", id.0, node.op, numbers(&node.args), numbers(&node.after))
            });
            nodes.chain([format!("return {:?}", numbers(&graph[block].controls))]).collect()
        }
        Err(faults) => faults
            .iter()
            .map(|fault| format!("`{}`: {fault}", fault.span.map_or("", |span| &text[span.range()])))
            .collect(),
    };
    lines.join("\n")
}

const OUT_OF_ORDER: &str = r#"
    node { name: "y" op: "Neg" input: "rows:1" input: "^wait" }
    node { name: "spare" op: "Exp" input: "x" }
    node { name: "wait" op: "NoOp" input: "^x" }
    node { name: "rows" op: "Unpack" input: "x" attr { key: "num" value { i: 2 } } }
    node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
    node { name: "path" op: "Placeholder" attr { key: "dtype" value { type: DT_STRING } } }
    versions { producer: 1 }"#;

#[test]
fn the_fetched_nodes_are_built_in_order() {
    insta::assert_snapshot!(shown(OUT_OF_ORDER, &["y"]), @r"
    0 Parameter [] after []
    1 tf.Unpack [0] after []
    2 tf.NoOp [] after [0]
    3 Result [1] after []
    4 tf.Neg [3] after [2]
    return [4]
    ");
    assert!(shown(OUT_OF_ORDER, &[]).ends_with("5 tf.Exp [0] after []\nreturn [4, 5]"));
}

#[test]
fn all_broken_links_are_reported() {
    let text = r#"node { name: "x" op: "Placeholder" } node { name: "x" op: "Placeholder" }
        node { name: "total" op: "Mul" input: "x:2" input: "scale" }"#;
    insta::assert_snapshot!(shown(text, &["totl"]), @r#"
    `name: "x"`: Two nodes are named x. Rename one.
    `input: "x:2"`: total reads x:2, but x has 1 output. They are numbered from 0.
    `input: "scale"`: total reads scale, but no node has that name.
    ``: `fetch` names totl, but no node has that name. Did you mean total?
    "#);
}

#[test]
fn a_cycle_is_named() {
    let text = r#"node { name: "a" op: "Neg" input: "b" } node { name: "b" op: "Neg" input: "^a" }"#;
    assert!(shown(text, &["a"]).contains("The graph has a cycle: a → b → a."));
}

#[test]
fn a_long_chain_needs_no_deep_stack() {
    let chain: String =
        (1..20_000).map(|at| format!("node {{ name: 'n{at}' op: 'Neg' input: 'n{}' }}", at - 1)).collect();
    assert!(shown(&(chain + "node { name: 'n0' op: 'Placeholder' }"), &[]).ends_with("return [19999]"));
}

#[test]
fn a_truncated_file_is_blamed_at_its_byte() {
    let bytes = b"\x0a\x10\x0a\x01x\x12";
    assert!(is_graphdef(bytes) && !is_graphdef(b"func.func @main()"));
    assert!(
        read(&bytes[..].into(), &[]).unwrap_err()[0]
            .message
            .starts_with("The GraphDef is broken at byte 1: it is truncated")
    );
}

#[test]
fn an_attribute_has_one_value() {
    let text = r#"node { name: "a" op: "A" attr { key: "k" value { i: 1 s: "x" } } }"#;
    assert_eq!(shown(text, &[]), "`s`: AttrValue has `i` already. Remove one of the two.");
    // On the wire the later case wins.
    let graph = read(&b"\x0a\x12\x0a\x01a\x12\x01A\x2a\x0a\x0a\x01k\x12\x05\x18\x01\x12\x01x"[..].into(), &[]).unwrap();
    assert_eq!(graph[stepfold_ir::NodeId(0)].attrs.text("k"), "x");
}
