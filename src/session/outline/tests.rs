use stepfold_formats::program::{self, ReadOptions};

use super::{Calls, Outline, PartKind};

/// The tree, with only the first of the blocks that repeat.
fn sketch(text: &str, calls: Calls) -> String {
    fn write(outline: &Outline, at: usize) -> String {
        let part = &outline.parts[at];
        let inner: Vec<String> = part.children.iter().map(|&child| write(outline, child)).collect();
        match part.kind {
            PartKind::Layer => part.name.clone(),
            PartKind::Module => format!("{}({})", part.name, inner.join(" ")),
            PartKind::Repeat => format!("[{} × {}: {}]", part.name, inner.len(), inner[0]),
        }
    }
    let graph = program::read(text.as_bytes(), &ReadOptions::default()).unwrap();
    write(&Outline::of(&graph, calls), Outline::ROOT)
}

fn node(name: &str, op: &str, inputs: &[&str]) -> String {
    let inputs: String = inputs.iter().map(|input| format!(" input: \"{input}\"")).collect();
    let attr = if op == "Placeholder" { " attr { key: \"dtype\" value { type: DT_FLOAT } }" } else { "" };
    format!("node {{ name: \"{name}\" op: \"{op}\"{inputs}{attr} }}\n")
}

#[test]
fn numbered_modules_fold_and_shapes_are_plumbing() {
    let mut text = node("x", "Placeholder", &[]);
    let mut input = "x".to_owned();
    for number in 0..3 {
        let name = |end: &str| format!("net/layer.{number}/{end}");
        text += &node(&name("shape"), "Shape", &[&input]);
        text += &node(&name("act/a"), "Relu", &[&input]);
        text += &node(&name("mix"), "Reshape", &[&name("act/a"), &name("shape")]);
        text += &node(&name("act/b"), "Relu", &[&name("mix")]);
        text += &node(&name("add"), "AddV2", &[&name("act/b"), &input]);
        input = name("add");
    }
    assert_eq!(sketch(&text, Calls::Opened), "(x net([layer.0 … 2 × 3: layer.0(act(a) mix act(b) add)]))");
}

#[test]
fn blocks_are_found_in_a_program_without_names() {
    let mut body = String::new();
    let mut input = "%x".to_owned();
    for first in [0, 4, 8, 12] {
        let [a, b, c, d] = [0, 1, 2, 3].map(|at| format!("%{}", first + at));
        body += &format!(
            "{a} = stablehlo.tanh {input} : tensor<2xf32>\n{b} = stablehlo.negate {a} : tensor<2xf32>\n\
             {c} = call @f({b}) : (tensor<2xf32>) -> tensor<2xf32>\n{d} = stablehlo.add {c}, {input} : tensor<2xf32>\n"
        );
        input = d;
    }
    let text = format!(
        "func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {{\n{body}return {input} : tensor<2xf32>\n}}\n\
         func.func private @f(%y: tensor<2xf32>) -> tensor<2xf32> {{\n\
         %r = stablehlo.abs %y : tensor<2xf32>\nreturn %r : tensor<2xf32>\n}}"
    );
    assert_eq!(sketch(&text, Calls::Opened), "(x [block 0 … 3 × 4: block 0(%0 %1 f(r) %3)])");
    assert_eq!(sketch(&text, Calls::Closed), "(x [block 0 … 3 × 4: block 0(%0 %1 %2 %3)])");
}
