//! Input past each limit, sent to `stepfold api` under a cap on memory and processor time.
//!
//! `$STEPFOLD` names another build to test. With `--nocapture`, each case says how long it took.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::time::Instant;

use base64::Engine as _;
use serde_json::{Value, json};

const CAPS: &str = "ulimit -v 1048576 && ulimit -t 300";
const DEEP: usize = 20_000;

/// Each request must be refused in these words, and a good one after it must be answered.
fn assert_refused(cases: impl IntoIterator<Item = (Value, &'static str)>) {
    let stepfold = std::env::var("STEPFOLD").unwrap_or(env!("CARGO_BIN_EXE_stepfold").to_owned());
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("{CAPS} && exec \"$0\" api"), &stepfold]);
    let mut child = shell.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut requests, mut replies) =
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    let mut ask = |request: &str| -> Value {
        writeln!(requests, "{request}").unwrap();
        let reply = replies.next().unwrap_or_else(|| panic!("The process ended on {request:.200}"));
        serde_json::from_str(&reply.unwrap()).unwrap()
    };
    let mut wrong = Vec::new();
    for (request, words) in cases {
        let (request, start) = (request.as_str().map_or_else(|| request.to_string(), str::to_owned), Instant::now());
        let reply = ask(&request);
        println!("{:6} ms  {words}: {request:.90}", start.elapsed().as_millis());
        let said = ["errors", "stopped", "warnings"].map(|field| reply[field].to_string()).concat();
        if !said.contains(words) {
            wrong.push(format!("{request:.200}\n    gave {said:.300}"));
        }
        assert_eq!(ask(&read("[7]").to_string())["outputs"][0]["data"], json!([7]));
    }
    drop(requests);
    assert!(child.wait().unwrap().success() && wrong.is_empty(), "{}", wrong.join("\n"));
}

fn read(text: impl AsRef<str>) -> Value {
    json!({"call": "read", "source": {"text": text.as_ref()}})
}

fn encoded(bytes: &[u8]) -> Value {
    json!({"base64": base64::engine::general_purpose::STANDARD.encode(bytes)})
}

fn read_file(bytes: &[u8]) -> Value {
    json!({"call": "read", "source": encoded(bytes)})
}

fn run(text: impl AsRef<str>) -> Value {
    json!({"call": "run", "program": {"text": text.as_ref()}})
}

fn rewrite(program: &str, rules: &str) -> Value {
    json!({"call": "rewrite", "program": {"text": program}, "rules": [{"text": rules}]})
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (1..=count).map(|number| line(number) + "\n").collect()
}

fn npy(shape: &str) -> Vec<u8> {
    let header = format!("{{'descr': '<f4', 'fortran_order': False, 'shape': ({shape})}}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes()].concat()
}

fn safetensors(shape: &str) -> Vec<u8> {
    let header = format!(r#"{{"x": {{"dtype": "F32", "shape": [{shape}], "data_offsets": [0, 4]}}}}"#);
    [&(header.len() as u64).to_le_bytes(), header.as_bytes(), &[0; 4]].concat()
}

fn proto(sizes: &[u64]) -> String {
    let dims: String = sizes.iter().map(|size| format!("dim {{ size: {size} }} ")).collect();
    format!("dtype: DT_FLOAT tensor_shape {{ {dims}}} float_val: 1")
}

fn constant_node(name: usize, sizes: &[u64]) -> String {
    format!(
        r#"node {{ name: "c{name}" op: "Const" attr {{ key: "value" value {{ tensor {{ {} }} }} }} }}"#,
        proto(sizes)
    )
}

/// An archive with one entry that says it unpacks to `size` bytes, as a megabyte of deflated zeros may.
fn zip(name: &str, size: u32) -> Vec<u8> {
    let (packed, name_len) = (vec![0; 1 << 20], (name.len() as u16).to_le_bytes());
    let sizes = [0, packed.len() as u32, size].map(u32::to_le_bytes).concat();
    let about = [&[20, 0, 0, 0, 8, 0, 0, 0, 0, 0][..], &sizes, &name_len, &[0, 0]].concat();
    let entry = [b"PK\x03\x04", &about[..], name.as_bytes(), &packed].concat();
    let index = [b"PK\x01\x02\x14\0", &about[..], &[0; 14], name.as_bytes()].concat();
    let places = [index.len() as u32, entry.len() as u32].map(u32::to_le_bytes).concat();
    [&entry[..], &index, b"PK\x05\x06\0\0\0\0\x01\0\x01\0", &places, &[0, 0]].concat()
}

/// A loop that counts for ever, with more work in its body.
fn endless_loop(work: &str) -> Value {
    run(format!(
        "func.func @main() -> tensor<f64> {{
          %one = stablehlo.constant dense<1.0> : tensor<f64>
          %big = stablehlo.iota dim = 0 : tensor<1000000xf64>
          %0 = stablehlo.while(%n = %one) : tensor<f64>
          cond {{
            %yes = stablehlo.compare GE, %n, %one : (tensor<f64>, tensor<f64>) -> tensor<i1>
            stablehlo.return %yes : tensor<i1>
          }} do {{
            %step = {work}
            %next = stablehlo.add %n, %step : tensor<f64>
            stablehlo.return %next : tensor<f64>
          }}
          return %0 : tensor<f64>
        }}"
    ))
}

#[test]
fn a_huge_declared_shape() {
    let tensor = json!({"dtype": "float32", "shape": [1 << 30, 1 << 30], "data": []});
    let sum = r#"node { name: "sum" op: "AddN" input: ["c1", "c2", "c3"] }"#;
    assert_refused([
        (json!({"call": "op", "op": "Neg", "inputs": [tensor]}), "too large"),
        (read("tf.constant(1.0, shape=[100000, 100000])"), "too large"),
        (read("tf.constant(1.0, shape=[30000, 30000])"), "limit of 1 GiB"),
        (read("dense<1.0> : tensor<100000x100000xf32>"), "too large"),
        (read(proto(&[100_000, 100_000])), "too large"),
        (read(proto(&[30_000, 30_000])), "limit of 1 GiB"),
        (read_file(&npy("100000, 100000")), "too large"),
        (read_file(&npy("30000, 30000")), "truncated"),
        (read_file(&safetensors("100000, 100000")), "invalid shape"),
        (read_file(&safetensors("30000, 30000")), "invalid shape"),
        (run("%0 = stablehlo.constant dense<1.0> : tensor<100000x100000xf32>"), "too large"),
        (run(constant_node(0, &[100_000, 100_000])), "too large"),
        (run(lines(3, |name| constant_node(name, &[10_000, 10_000])) + sum), "limit of 1 GiB"),
    ]);
}

#[test]
fn thirty_three_axes() {
    let (ones, axes) = ("1, ".repeat(32) + "1", "1x".repeat(33));
    assert_refused([
        (read("[".repeat(33) + "1" + &"]".repeat(33)), "32"),
        (read(proto(&[1; 33])), "limit is 32"),
        (read_file(&npy(&ones)), "limit is 32"),
        (read_file(&safetensors(&ones)), "limit is 32"),
        (run(format!("%0 = stablehlo.constant dense<1.0> : tensor<{axes}f32>")), "at most 32 axes"),
        (run(format!("reshape(1, [{ones}])")), "32"),
    ]);
}

#[test]
fn an_op_that_would_explode() {
    let ints = |data: &[i32]| json!({"dtype": "int32", "shape": [data.len()], "data": data});
    let past_the_limit = [
        "tile([[1.0]], [100000, 100000])",
        "range(0.0, 1e12, 1.0)",
        "fill([100000, 100000], 1.0)",
        "pad([[1.0]], [[0, 100000], [0, 100000]])",
        "broadcast_to(1.0, [100000, 100000])",
        "fill([100000, 1], 1.0) + fill([100000], 1.0)",
        "one_hot(fill([100000], 1), 100000)",
    ];
    // A repeated element takes no memory until something is computed from it.
    let past_memory = [
        "sum(tile([[1.0]], [30000, 30000]) * 2)",
        "sum(range(0.0, 1e9, 1.0))",
        "sum(fill([30000, 30000], 1.0) * 2)",
        "sum(pad([[1.0]], [[0, 30000], [0, 30000]]))",
        "sum(fill([30000, 1], 1.0) + fill([30000], 1.0))",
        "sum(unsorted_segment_sum([1.0], [0], 1000000000))",
    ];
    assert_refused(past_the_limit.map(|text| (run(text), "too large")));
    assert_refused(past_memory.map(|text| (run(text), "memory")));
    assert_refused([
        (json!({"call": "op", "op": "Tile", "inputs": [ints(&[1]), ints(&[100_000_000])]}), "limit for JSON"),
        (json!({"call": "op", "op": "Tile", "inputs": [ints(&[1]), ints(&[16_000_000])]}), "not enough memory"),
        (run("fill([10000, 10000], 1.0)"), "limit for JSON"),
        (run("x = fill([4000, 50], 1.0); einsum([x, x], equation='ia,jb->ij').sum()"), "steps"),
    ]);
}

#[test]
fn deep_nesting() {
    let nested = |open: &str, inside: &str, close: &str| open.repeat(DEEP) + inside + &close.repeat(DEEP);
    let with_attr = |before: String, attr: String| run(format!("{before}%0 = \"a.b\"() {{c = {attr}}} : () -> i1"));
    let calls = lines(300, |n| format!("func.func @f{n}() {{\n call @f{}() : () -> ()\n return\n}}", n + 1));
    let groups = [&b"\x08\x01"[..], &b"\xa3\x06".repeat(DEEP)].concat();
    assert_refused([
        (json!(nested("[", "", "]")), "recursion limit"),
        (read(nested("[", "1", "]")), "256 deep"),
        (read(nested("array(", "1", ")")), "256 deep"),
        (read_file(&groups), "100 deep"),
        (run(nested("(", "1", ")")), "256"),
        (run(nested("-", "1", "")), "256"),
        (run(nested("relu(", "1", ")")), "256"),
        (run(nested("module {", "", "}")), "256 deep"),
        (run(format!("%0 = \"a.b\"() : () -> {}", nested("tensor<1x", "f32", ">"))), "element type"),
        (run(format!("%0 = \"a.b\"() : {}", nested("(", "", ") -> ()"))), "256 deep"),
        (with_attr(String::new(), nested("[", "1", "]")), "256 deep"),
        (with_attr(lines(300, |n| format!("#a{n} = [#a{}]", n - 1)), "#a300".into()), "256 deep"),
        (run(calls + "func.func @f301() {\n return\n}"), "256 deep"),
        (run(format!("versions {}", nested("{ a ", "{}", "}"))), "100 deep"),
        (run(nested("(Com64 ", "x", ")")), "256 deep"),
        (run(format!("func(x int) int {{ return {} }}", nested("(", "x", ")"))), "256 deep"),
        (rewrite("x", &format!("{}x{} => x", "(tf.Neg ".repeat(200), ")".repeat(200))), "100"),
        (rewrite("x", &format!("(tf.Neg x) && {}true => x", "!".repeat(2000))), "100"),
        (
            json!({"call": "lesson", "text": format!("---\nstepfold-lesson: 1\n---\n# A\n\n{}", nested("> ", "a", ""))}),
            "16",
        ),
    ]);
}

#[test]
fn a_small_input_that_stands_for_a_vast_one() {
    let aliases = lines(60, |n| format!("#a{n} = [#a{0}, #a{0}]", n - 1));
    let tuples = lines(60, |n| format!(r#"%{n} = "stablehlo.tuple"(%{0}, %{0}) : (!t.t, !t.t) -> !t.t"#, n - 1));
    assert_refused([
        (read_file(&zip("x.npy", 4_000_000_000)), "limit of 1 GiB"),
        (read_file(&zip("x.npy", 1 << 30)), "not enough memory"),
        (read_file(&zip("xl/workbook.xml", 4_000_000_000)), "limit of 1 GiB"),
        (run(aliases + "%0 = \"a.b\"() : () -> i1"), "Written out"),
        (run("%0 = \"stablehlo.tuple\"() : () -> !t.t\n".to_owned() + &tuples), "limit of 1000 values"),
    ]);
}

#[test]
fn rules_that_never_end() {
    let doubled =
        |start: &str| (1..60).fold(format!("a0 := {start}"), |all, n| format!("{all} && a{n} := [a{0}, a{0}]", n - 1));
    let guarded = |guard: &str| rewrite("sin(x)", &format!("(tf.Sin x) && {guard} => (tf.Sin (tf.Neg x))"));
    let unfired = [doubled("[]"), "l := repeat(range(100000), 100000)".to_owned(), "l := range(1 << 40)".to_owned()];
    // A condition that passes its budget is not known to hold, so here only the last rule fires, and loops.
    let then_loop = |guard: String| format!("(tf.Sin x) && {guard} => x\n(tf.(Sin|Cos) x) => (tf.(Cos|Sin) x)");
    assert_refused(unfired.map(|guard| (rewrite("sin(x)", &then_loop(guard)), "The rules loop")));
    assert_refused([(guarded("l := range(300000)"), "limit of work")]);
}

#[test]
#[ignore = "takes minutes unless it is optimised"]
fn long_inputs_and_long_runs() {
    const MIB: usize = 1 << 20;
    let too_long = " ".repeat(64 * MIB + 1);
    let constants = format!("func(x int) int {{ {} return x }}", lines(2000, |n| format!("x += {n}")));
    let calls = lines(60, |n| {
        let call = format!("call @f{}(%x) : (tensor<f32>) -> tensor<f32>", n - 1);
        let body = format!("%a = {call}\n %b = {call}\n %c = stablehlo.add %a, %b : tensor<f32>");
        format!("func.func @f{n}(%x: tensor<f32>) -> tensor<f32> {{\n {body}\n return %c : tensor<f32>\n}}")
    });
    let mut doubling = run(calls + "func.func @f0(%x: tensor<f32>) -> tensor<f32> {\n return %x : tensor<f32>\n}");
    (doubling["call"], doubling["inputs"]) = (json!("grad"), json!([{"dtype": "float32", "shape": [], "data": [1]}]));
    let node = |n: usize| format!(r#"node {{ name: "n{n}" op: "NoOp" }}"#);
    let sum = "stablehlo.reduce(%big init: %one) applies stablehlo.add across dimensions = [0] : \
        (tensor<1000000xf64>, tensor<f64>) -> tensor<f64>";
    assert_refused([
        (read(&too_long), "64 MiB"),
        (run(&too_long), "64 MiB"),
        (rewrite("x", &too_long), "64 MiB"),
        (json!({"call": "lesson", "text": too_long}), "256"),
        (read("1,".repeat(30 * MIB)), "not enough memory"),
        (read(format!("[{}]", "1,".repeat(30 * MIB))), "not enough memory"),
        (read(format!("dense<[{}1]> : tensor<{}xi8>", "1,".repeat(30 * MIB), 30 * MIB + 1)), "not enough memory"),
        (run("1+".repeat(30 * MIB)), "not enough memory"),
        (run("node{}".repeat(10 * MIB)), "not enough memory"),
        (run("(Add64 ".to_owned() + &"(x) ".repeat(15 * MIB)), "not enough memory"),
        (rewrite("x", &"\n".repeat(30 * MIB)), "lines"),
        (json!(format!("[{}1]", "1,".repeat(40 * MIB))), "not enough memory"),
        (json!({"call": "run", "program": encoded(&b"\x0a\x02\x0a\x00".repeat(10 * MIB))}), "not enough memory"),
        (run(lines(200_001, |n| format!("%{n} = stablehlo.abs %{} : tensor<f32>", n - 1))), "200000"),
        (run(lines(200_001, node)), "200000"),
        (run(lines(200_001, |_| "x = -x".to_owned()) + "x"), "200000"),
        (run(format!("b1:\n{} Ret v1", lines(200_001, |n| format!(" v{n} = Const64 <int> [1]")))), "200000"),
        (run(format!("func(x int) int {{ {} return x }}", "x = -x;".repeat(200_001))), "200000"),
        (rewrite("sin(x)", "(tf.Sin x) => (tf.Sin (tf.Neg x))"), "1000 sweeps"),
        (rewrite("sin(x)", "(tf.Sin x) => (tf.AddV2 (tf.Sin x) (tf.Sin x))"), "limit of work"),
        (rewrite("sin(x)", "(tf.Sin x) => (tf.Sin (tf.Pack (each i range(300) (tf.Neg x))))"), "limit of work"),
        (rewrite("(Neg64 x)", "(Neg64 x) => (Add64 (Neg64 <x.Type> x) (Neg64 <x.Type> x))"), "1000 sweeps"),
        (rewrite(&constants, "(Const64 [c]) => (Const64 [c + 1])"), "1000000 firings"),
        (endless_loop("stablehlo.abs %one : tensor<f64>"), "ran past the limit"),
        (doubling, "200000"),
        (endless_loop(sum), "ran past the limit"),
    ]);
}
