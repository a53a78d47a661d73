use crate::program::{Format, Locations, ReadOptions, format_of, print, read};
use stepfold_base::random::Random;
use stepfold_data::parse;
use stepfold_exec::eval;
use stepfold_ir::Graph;
use stepfold_tensor::{DType, Tensor};

const RARE: &str = include_str!("rare_ops.hlo");

fn program(text: &str) -> Graph {
    read(text.as_bytes(), &ReadOptions::default()).unwrap_or_else(|problems| panic!("{problems:?}\n{text}"))
}

fn recorded() -> impl Iterator<Item = String> {
    let files = [
        include_str!("../../../tests/conformance/hlo.jsonl"),
        include_str!("../../../tests/conformance/hlo-variety.jsonl"),
    ];
    let cases =
        files.into_iter().flat_map(str::lines).map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    cases.map(|case| case["request"]["program"]["text"].as_str().unwrap().to_owned())
}

/// What goes wrong as the lines of an entry computation are read, or else run, each with the text that it points at.
fn problems_in(lines: &str) -> String {
    let text = format!("ENTRY main {{\n{lines}\n}}");
    let problems = read(text.as_bytes(), &ReadOptions::default()).and_then(|graph| eval::run(&graph, &[])).unwrap_err();
    problems.iter().map(|problem| format!("{}: {problem}\n", &text[problem.span.unwrap().range()])).collect()
}

#[test]
fn the_rarer_forms_run() {
    let x = parse("[[1, 2, 3], [4, 5, 6]]", Some(DType::Float32)).unwrap();
    let run = |flag: &str| {
        let results = eval::run(&program(RARE), &[x.clone(), parse(flag, Some(DType::Bool)).unwrap()]).unwrap();
        results.iter().map(Tensor::to_string).collect::<Vec<_>>()
    };
    let results = run("true");
    assert_eq!(results[0], "[1, 4, 2, 5, 3, 6]");
    assert!(results[1].starts_with("[0, 0, 128, 63, 0, 0, 128, 64,"), "{}", results[1]);
    assert_eq!(results[2..], ["[[2, 4, 6], [8, 10, 12]]", "[NaN, 2.5]"]);
    assert_eq!(run("false")[2], "[[-2, -4, -6], [-8, -10, -12]]");
}

#[test]
fn a_module_prints_as_stablehlo_that_gives_the_same() {
    // Collatz's loop would never end on a random input of 0.
    for text in recorded().chain([RARE.to_owned()]).filter(|text| text.len() < 8000 && !text.contains("collatz")) {
        let graph = program(&text);
        let inputs = stepfold_exec::random::inputs(&graph, 1);
        assert_eq!(eval::run(&program(&print(&graph).text), &inputs).unwrap(), eval::run(&graph, &inputs).unwrap());
    }
}

#[test]
fn it_is_told_from_other_texts() {
    let is_hlo = |text: &str| format_of(text.as_bytes()) == Format::Hlo;
    assert!(
        ["// dump\nHloModule m", "%f (x: f32[]) -> f32[] {\n ROOT %x = f32[] parameter(0)"].into_iter().all(is_hlo)
    );
    assert!(
        !["module { %0 = stablehlo.abs %x", "node { name: \"x\" }", "f(x)", "HloModule = 2"].into_iter().any(is_hlo)
    );
}

#[test]
fn metadata_gives_the_line_of_python() {
    let text = r#"HloModule m
        FileNames
        1 "/src/model.py"
        FileLocations
        1 {file_name_id=1 function_name_id=1 line=5 end_line=5 column=2 end_column=38}
        2 {file_name_id=1 function_name_id=1 line=12 end_line=12 column=2 end_column=38}
        StackFrames
        1 {file_location_id=2 parent_frame_id=1}
        ENTRY main { x = f32[] parameter(0)
          y = f32[] exponential(x), metadata={op_name="jit(f)/exp" stack_frame_id=1} }"#;
    let of = |text: &str, name: &str| Locations::new(text).of_op(text.find(name).unwrap());
    assert_eq!([of(text, "x ="), of(text, "y =")], [None, Some("model.py, line 12".to_owned())]);
    assert_eq!(program(text)[stepfold_ir::NodeId(1)].scope.as_deref(), Some("jit(f)/y"));
    assert_eq!(of(RARE, "%mapped =").unwrap(), "m.py, line 7");
}

#[test]
fn each_fault_is_told_at_its_place() {
    let faulty = [
        "a = f33[] constant(1)\nb = f32[2]{1} iota(), iota_dimension=0\nc = f32[] negate(a",
        "first = s8[2] constant({1, 200})\nb = s8[2] negat(first)\nc = s8[2] abs(frist)\nd = s8[] call(), to_apply=main",
        "a = f32[2] constant({1, 2})\nb = f32[3] negate(a)\nc = f32[2] reverse(a), dimensions={0}, twice=true",
        "a = f32[8,256]{1,0:T(8,128)} iota(), iota_dimension=0\nb = f32[2,8,128]{2,1,0:T(8,128)} bitcast(a)",
        "weights = f32[99] constant({...})",
        "a = f32[] custom-call(), custom_call_target=\"my_kernel\"",
        "a = f32[] constant(0)\nb = f32[2] rng(a, a), distribution=rng_uniform",
    ];
    insta::assert_snapshot!(String::from_iter(faulty.map(problems_in)), @r"
    f33: stepfold has no element type f33. Did you mean f32?
    {1}: A layout must name each axis once, and no other.
    }: Expected `,` or `)` here, not `}`.
    main: main calls itself, which stepfold cannot run. Use a loop.
    200: 200 is not a value of int8.
    negat: HLO has no op negat. Did you mean negate?
    frist: frist is not defined before this point. Did you mean first?
    b = f32[3] negate(a): stablehlo.negate gives (float32, vector of 2), but the program states (float32, vector of 3).
    c = f32[2] reverse(a): stablehlo.reverse has no attribute named twice. It has dimensions.
    b = f32[2,8,128]{2,1,0:T(8,128)} bitcast(a): bitcast changes a tiled layout, which stepfold cannot follow. Use the text before optimisation.
    weights = f32[99] constant({...}): The text leaves out the data of weights. Print the module with its large constants, as `--xla_dump_large_constants` does.
    a = f32[] custom-call(): stepfold cannot run the custom call @my_kernel, whose code is outside the program.
    b = f32[2] rng(a, a): stepfold cannot run stablehlo.rng: its value depends on more than the program says.
    ");
}

#[test]
fn regions_that_double_at_each_level_are_refused() {
    let level = |n: usize| {
        let branch = format!("c{}", n - 1);
        format!(
            "c{n} {{ p = pred[] parameter(0)\n r = pred[] conditional(p, p, p), branch_computations={{{branch}, {branch}}} }}\n"
        )
    };
    let text = format!("c0 {{ p = pred[] parameter(0) }}\n{}", String::from_iter((1..60).map(level)));
    let problems = read(text.as_bytes(), &ReadOptions::default()).unwrap_err();
    assert!(problems.iter().all(|problem| problem.message.contains("which is the limit")), "{problems:?}");
}

#[test]
fn changed_modules_never_panic() {
    const PIECES: [&str; 14] = ["", "0", "1", "-1", "7", "99999999999", "{", "}", "(", ")", ",", "\"", "é", "-start"];
    let mut random = Random::new(16);
    for text in recorded().filter(|text| text.len() < 2500).chain(std::iter::repeat_n(RARE.to_owned(), 10)) {
        let body = text.find('\n').unwrap();
        for _ in 0..12 {
            let at = body + random.below(text.len() - body - 1);
            let digit = text[at..].find(|c: char| c.is_ascii_digit()).filter(|_| random.below(2) == 0);
            let at = at + digit.unwrap_or(0);
            let changed = [&text[..at], random.pick(&PIECES), &text[at + 1..]].concat();
            if let Ok(graph) = read(changed.as_bytes(), &ReadOptions::default()) {
                program(&print(&graph).text);
            }
        }
    }
}
