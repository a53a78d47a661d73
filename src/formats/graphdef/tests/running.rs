//! What graphs compute: checks, optional inputs, branches and named outputs.

use std::rc::Rc;

use crate::program::{ReadOptions, print, read};
use stepfold_exec::eval;
use stepfold_ir::Graph;
use stepfold_rules::{BUILT_IN, Rewriter, RuleSet};

/// A GraphDef from lines of `name op input… key=field:value…`.
fn graphdef(field: &str, lines: &str) -> String {
    let part = |word: &str| match word.split_once('=') {
        Some((key, value)) => format!("attr {{ key: '{key}' value {{ {value} }} }} "),
        None => format!("input: '{word}' "),
    };
    let node = |line: &str| {
        let words: Vec<&str> = line.split_whitespace().collect();
        format!(
            "{field} {{ name: '{}' op: '{}' {}}}\n",
            words[0],
            words[1],
            words[2..].iter().copied().map(part).collect::<String>()
        )
    };
    lines.lines().map(node).collect()
}

fn results(graph: &Graph, inputs: &[&str]) -> String {
    let dtypes = eval::inputs(graph).into_iter().map(|id| Some(graph[id].ty.as_tensor()?.dtype));
    let dtypes = dtypes.chain(std::iter::repeat(None));
    let inputs: Vec<_> =
        inputs.iter().zip(dtypes).map(|(text, dtype)| stepfold_data::parse(text, dtype).unwrap()).collect();
    match eval::run(graph, &inputs) {
        Ok(results) => results.iter().map(ToString::to_string).collect::<Vec<_>>().join(" "),
        Err(faults) => faults[0].to_string(),
    }
}

/// The results or the first fault. They must be the same after `simplify`, printing and reading again.
fn outcome_of_text(text: &str, fetch: &[&str], inputs: &[&str]) -> String {
    let options = ReadOptions { fetch: fetch.iter().map(|&name| name.to_owned()).collect(), pass: None };
    let graph = match read(text.as_bytes(), &options) {
        Ok(graph) => graph,
        Err(faults) => return faults[0].to_string(),
    };
    let mut rewriter = Rewriter::new(graph.clone(), vec![built_in("simplify")]);
    rewriter.run();
    let printed = print(rewriter.graph()).text;
    let again =
        read(printed.as_bytes(), &ReadOptions::default()).unwrap_or_else(|faults| panic!("{faults:?}\n{printed}"));
    assert_eq!(results(&again, inputs), results(&graph, inputs), "{printed}");
    results(&graph, inputs)
}

fn outcome(lines: &str, fetch: &[&str], inputs: &[&str]) -> String {
    outcome_of_text(&graphdef("node", lines), fetch, inputs)
}

fn built_in(name: &str) -> Rc<RuleSet> {
    Rc::new(BUILT_IN.iter().find(|set| set.name == name).unwrap().rules())
}

#[test]
fn an_assertion_ends_the_run() {
    let graph = "x Placeholder dtype=type:DT_FLOAT
        message Const dtype=type:DT_STRING value=tensor{dtype:DT_STRING,string_val:'oh'}
        fine IsFinite x
        check Assert fine message x
        y Neg x";
    let read = read(graphdef("node", graph).as_bytes(), &ReadOptions::default()).unwrap();
    let mut rewriter = Rewriter::new(read, vec![built_in("tf-to-hlo")]);
    rewriter.run();
    let printed = print(rewriter.graph()).text;
    assert!(!printed.contains("stablehlo.constant"), "{printed}");
    assert!(printed.contains(r#"dense<"oh"> : tensor<!tf_type.string>} : () -> tensor<!tf_type.string>"#), "{printed}");
    assert_eq!(outcome(graph, &[], &["1"]), "-1");
    assert_eq!(outcome(graph, &[], &["inf"]), "tf.Assert failed: its condition is false.");
    assert_eq!(outcome(graph, &["y"], &["inf"]), "-inf");
    assert!(outcome(&format!("{graph} ^check"), &["y"], &["inf"]).starts_with("tf.Assert failed"));
    assert_eq!(outcome(&graph.replace("IsFinite", "Oracle"), &[], &["1"]), "stepfold does not know the op tf.Oracle.");
}

#[test]
fn a_shape_is_ensured() {
    let graph = "x Placeholder dtype=type:DT_FLOAT\n y EnsureShape x shape=shape{dim{size:-1},dim{size:2}}";
    assert_eq!(outcome(graph, &[], &["[[1, 2]]"]), "[[1, 2]]");
    assert_eq!(outcome(graph, &[], &["[[1]]"]), "tf.EnsureShape needs (float32, ? × 2), but got (float32, 1 × 1).");
}

#[test]
fn a_default_gives_way_to_an_input() {
    let graph = "one Const value=tensor{dtype:DT_FLOAT,float_val:1}
        shift PlaceholderWithDefault one shape=shape{}
        scale PlaceholderWithDefault one shape=shape{unknown_rank:true}
        x Placeholder dtype=type:DT_FLOAT
        scaled Mul x scale
        y AddV2 scaled shift";
    assert_eq!(outcome(graph, &[], &["5"]), "6");
    assert_eq!(outcome(graph, &[], &["5", "2"]), "7");
    assert_eq!(outcome(graph, &[], &["5", "2", "[10, 100]"]), "[52, 502]");
    assert_eq!(outcome(graph, &[], &[]), "The program takes 1 input (x) and optionally shift, scale, but got 0.");
    assert!(outcome(graph, &[], &["5", "[2, 3]"]).starts_with("The program takes (float32, scalar) as shift"));
}

/// As `tf.cond` writes it. The true side divides, and the false side is a constant that only a control edge holds there.
const CONDITIONAL: &str = "x Placeholder dtype=type:DT_INT32
    p Placeholder dtype=type:DT_BOOL
    pivot Switch p p
    on_true Identity pivot:1
    on_false Identity pivot
    p_again Identity p
    twelve Const ^on_true value=tensor{dtype:DT_INT32,int_val:12}
    x_inside Switch x p_again
    quotient FloorDiv twelve x_inside:1
    seven Const ^on_false value=tensor{dtype:DT_INT32,int_val:7}
    y Merge seven quotient";

#[test]
fn only_the_chosen_side_of_a_switch_runs() {
    assert_eq!(outcome(CONDITIONAL, &[], &["4", "true"]), "3 1");
    assert_eq!(outcome(CONDITIONAL, &[], &["0", "false"]), "7 0");
    assert!(outcome(CONDITIONAL, &[], &["0", "true"]).contains('0'));
    assert_eq!(outcome(CONDITIONAL, &["quotient"], &["4", "true"]), "3");
    assert!(outcome(CONDITIONAL, &["quotient"], &["4", "false"]).starts_with("tf.Assert failed"));
    assert!(outcome(CONDITIONAL, &["y", "quotient"], &[]).starts_with("quotient has a value only on one side"));
}

#[test]
fn conditionals_nest_and_follow_one_another() {
    let graph = "x Placeholder dtype=type:DT_INT32
        p Placeholder dtype=type:DT_BOOL
        q Placeholder dtype=type:DT_BOOL
        outer Switch x p
        q_inside Switch q p
        inner Switch outer:1 q_inside:1
        squared Square inner:1
        negated Neg inner
        first Merge squared negated
        second Merge outer first
        later Switch second p
        doubled AddV2 later later
        y Merge doubled later:1";
    let outcomes =
        [["true", "true"], ["true", "false"], ["false", "true"]].map(|[p, q]| outcome(graph, &["y"], &["3", p, q]));
    assert_eq!(outcomes, ["9", "-3", "6"]);
    assert!(
        outcome(&format!("{graph}\n z Merge x x"), &["z"], &[]).starts_with("z must read one value from each side")
    );
}

#[test]
fn an_output_is_found_by_its_number_or_its_name() {
    let nodes = "ones Const value=tensor{dtype:DT_FLOAT,tensor_shape{dim{size:1}},float_val:1}
        bn FusedBatchNormV3 x ones:0 ones:0 ones:0 ones:0";
    let (x, input) = ("x Placeholder dtype=type:DT_FLOAT\n", ["[[[[1], [5]]]]"]);
    assert_eq!(outcome(&format!("{x}{nodes}"), &["bn:1", "bn:2"], &input), "[3] [8]");
    let called = |result: &str| {
        let main = graphdef("node", &format!("{x}y PartitionedCall x f=func{{name:'f'}} Tout=list{{type:DT_FLOAT}}"));
        let signature = "signature { name: 'f' input_arg { name: 'x' type: DT_FLOAT } output_arg { name: 'y' } }";
        let function = format!("{signature} {} ret {{ key: 'y' value: '{result}' }}", graphdef("node_def", nodes));
        outcome_of_text(&format!("{main} library {{ function {{ {function} }} }}"), &[], &input)
    };
    assert_eq!([called("bn:batch_mean:0"), called("bn:batch_variance:0")], ["[3]", "[8]"]);
    assert!(
        called("bn:mean:0").starts_with("f returns bn:mean:0, but the outputs of FusedBatchNormV3 are y, batch_mean")
    );
}

#[test]
fn an_attribute_may_state_the_dtype_of_the_result() {
    assert_eq!(
        outcome("x Placeholder dtype=type:DT_FLOAT\n y Bitcast x type=type:DT_INT32", &[], &["1"]),
        "1065353216"
    );
    let product = "x Placeholder dtype=type:DT_UINT8\n y BatchMatMulV3 x x Tout=type:DT_INT32";
    assert_eq!(outcome(product, &[], &["[[200]]"]), "[[40000]]");
}

#[test]
fn a_model_in_another_format_is_named() {
    let fault = |bytes: &[u8]| read(bytes, &ReadOptions::default()).unwrap_err().remove(0).message;
    assert!(fault(b"\x1c\0\0\0TFL3\x14\0\x20\0").starts_with("The .tflite file is damaged or cut short"));
    assert!(fault(b"\x08\x01\x12\x00").starts_with("This is a SavedModel"));
}
