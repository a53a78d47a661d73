use insta::assert_snapshot;

use super::html::pass_text;
use super::print::print;
use super::*;
use crate::ssa::{scalar_dtype, trace};
use stepfold_protocol::Failure;
use stepfold_tensor::{Scalar, Tensor};

/// Sums the numbers below `n` in a variable on the stack.
const LOOP: &str = "\
sum func(int) int
  b1:
    (?) v1 = InitMem <mem>
    (?) v2 = SP <uintptr>
    (+3) v6 = ArgIntReg <int> {n+0} [0] : AX (n[int])
    (?) v7 = Const64 <int> [0]
    (?) v8 = Const64 <int> [1]
    (4) v9 = LocalAddr <*int> {total} v2 v1
    (4) v10 = Zero <mem> {int} [8] v9 v1
    (4) v30 = Const64 <int> [9] DEAD
    Plain -> b2
  b2: <- b1 b3
    (5) v11 = Phi <int> v7 v17 (i[int])
    (5) v12 = Phi <mem> v10 v16
    (5) v13 = Less64 <bool> v11 v6
    (6) v14 = Load <int> v9 v12
    If v13 -> b3 b4 (likely)
  b3: <- b2
    (6) v15 = Add64 <int> v14 v11
    (6) v16 = Store <mem> {int} v9 v15 v12
    (5) v17 = Add64 <int> v11 v8
    Plain -> b2
  b4: <- b2
    (8) v18 = MakeResult <int,mem> v14 v12
    Ret v18
name n[int]: [v6]
";

fn problems(text: &str, faults: Vec<Diagnostic>) -> String {
    let errors = Failure::in_text(text, faults).errors;
    errors.iter().map(|e| format!("{}:{} {}\n", e.line.unwrap_or(0), e.column.unwrap_or(0), e.message)).collect()
}

fn shown(text: &str) -> String {
    read(text, None, None).map_or_else(|faults| problems(text, faults), |graph| print(&graph).text)
}

fn term(text: &str) -> String {
    read(text, None, None).map_or_else(|faults| problems(text, faults), |graph| terms(&graph).unwrap().join("\n"))
}

fn run(text: &str, inputs: &[f64]) -> String {
    let graph = read(text, None, None).unwrap();
    let input = |(&x, ty)| scalar_dtype(ty).map(|dtype| Tensor::scalar(dtype, Scalar::Float(x).to(dtype)));
    match trace(&graph, &inputs.iter().zip(&graph.functions[0].params).map(input).collect::<Vec<_>>()).results {
        Ok(results) => results.iter().map(|result| result.show(0)).collect::<Vec<_>>().join(" "),
        Err(fault) => problems(text, vec![fault]),
    }
}

#[test]
fn a_loop_through_memory_runs_and_reads_back() {
    assert_eq!(run(LOOP, &[10.0]), "45");
    assert_eq!(shown(&shown(LOOP)), shown(LOOP));
    assert_eq!(run(&shown(LOOP), &[0.0]), "0");
    assert!(run(LOOP, &[1e15]).contains("still running"));
}

#[test]
fn the_entry_block_need_not_be_printed_first() {
    let (start, last) = LOOP.split_at(LOOP.find("  b4:").unwrap());
    assert_eq!(run(&start.replace("  b1:", &format!("{last}  b1:")), &[10.0]), "45");
}

#[test]
fn a_variables_type_is_guessed_from_the_fields_that_are_touched() {
    let dump = "b1:\n v1 = InitMem <mem>\n v2 = SP <uintptr>\n v3 = LocalAddr <*T> {t} v2 v1\n \
                v4 = OffPtr <*string> [8] v3\n Ret v1";
    assert!(shown(dump).starts_with("type T [3]unsafe.Pointer // guessed"));
    assert!(shown(&dump.replace("*string", "*[5]int32")).starts_with("type T [7]uint32 // guessed"));
}

#[test]
fn each_span_holds_its_value() {
    let printed = print(&read(LOOP, None, None).unwrap());
    assert_eq!(printed.spans.len(), 15);
    assert_eq!(&printed.text[printed.spans[14].1.range()], "v18 = MakeResult <int,mem> v14 v12");
}

#[test]
fn every_fault_of_a_dump_has_its_place() {
    let broken = LOOP.replace("v14 v11", "v14 v99").replace("[1]", "[one]").replace("v7 v17", "v7");
    assert_snapshot!(shown(&broken), @r"
    7:29 Const64 takes an integer of 64 bits in […].
    13:5 Phi takes 2 arguments, one for each block that leads here, not 1.
    19:31 No line defines v99.
    ");
    assert!(shown(&LOOP.replace("v11 v8", "v17 v8")).starts_with("21:5 This value depends on itself."));
    assert_eq!(shown(&LOOP.replace("b3 b4", "b3 b9")), "17:18 There is no block b9.\n");
    assert!(shown(&LOOP.replace("Ret v18", "Rett v18")).ends_with("Did you mean Ret?\n"));
}

#[test]
fn no_cut_of_any_form_panics() {
    let source = "func(x, y uint8) (int, bool) { x <<= 'é' - 230; return bits.Len8(x &^ 0x1_f), !(1e+2 > y) }";
    for text in [LOOP, source, "(Add8 s:(Com8 <uint8> (Arg {é})) (Trunc64to8 (Const64 [-0x3])))"] {
        assert!(read(text, None, None).is_ok(), "{}", shown(text));
        for (at, c) in text.char_indices() {
            for changed in [text[..at].to_owned(), format!("{}{}", &text[..at], &text[at + c.len_utf8()..])] {
                if let Ok(graph) = read(&changed, None, None) {
                    assert!(read(&print(&graph).text, None, None).is_ok(), "{changed}");
                    let _ = trace(&graph, &vec![None; graph.functions[0].params.len()]);
                }
            }
        }
    }
}

#[test]
fn a_named_type_is_guessed_from_its_uses_unless_declared() {
    let dump = "f func(Kind) Kind\n b1:\n v1 = InitMem <mem>\n v2 = Arg <Kind> {k}\n v3 = Div16u <Kind> v2 v2\n \
                v4 = MakeResult <Kind,mem> v3 v1\n Ret v4";
    assert!(shown(dump).starts_with("type Kind uint16 // guessed from its uses\nf func(k Kind) Kind\n"));
    assert!(shown(&format!("type Kind int16\n{dump}")).starts_with("type Kind int16\n"));
    assert_eq!(run(dump, &[7.0]), "1");
}

#[test]
fn a_target_is_asked_for_only_when_it_matters() {
    assert_eq!(run("(ADD x (NEG y))", &[5.0, 3.0]), "2");
    assert!(term("(SLL x y)").starts_with("1:2 SLL differs between RISCV64, LOONG64 and ARM64."));
    assert_eq!(run("// target: LOONG64\n(SLL x y)", &[1.0, 33.0]), "2");
    assert_eq!(run("// target: arm64\n(SLL x y)", &[1.0, 33.0]), "8589934592");
}

#[test]
fn s_expressions_take_their_types_from_their_ops() {
    assert_snapshot!(shown("(ZeroExt8to64 (CvtBoolToUint8 (Eq32F x y)))"), @r"
    f func(x float32, y float32) uint64
      b1:
        (?) v1 = InitMem <mem>
        (?) v2 = Arg <float32> {x}
        (?) v3 = Arg <float32> {y}
        (?) v4 = Eq32F <bool> v2 v3
        (?) v5 = CvtBoolToUint8 <uint8> v4
        (?) v6 = ZeroExt8to64 <uint64> v5
        (?) v7 = MakeResult <uint64,mem> v6 v1
        Ret v7
    ");
    assert_eq!(term("(Add64 (Com8 x) x)"), "1:8 Add64 takes int64 here, not int8. Convert it first.\n");
    assert_eq!(term("(Comm64 x)"), "1:2 There is no op Comm64. Did you mean Com64?\n");
    assert_eq!(run("(Mul64uhilo x x)", &[4294967296.0]), "1 0");
}

#[test]
fn go_source_becomes_generic_ops() {
    assert_eq!(term("func(x uint64) uint64 { return ^x * 8 }"), "(Mul64 (Com64 (Arg {x})) (Const64 [8]))");
    assert_eq!(term("func(x uint8) float32 { return float32(x) }"), "(Cvt32to32F (ZeroExt8to32 (Arg {x})))");
    assert_eq!(run("func(x int8) int8 { x += 1<<7 - 1; x++; return x >> 1 }", &[0.0]), "-64");
    assert_eq!(run("func(x, y int) (int, int) { x, y = y, x; return x, min(x, y, 3) }", &[5.0, 9.0]), "9 3");
    assert_eq!(run("func(x uint32) uint32 { return ^uint32(0) / x }", &[2.0]), "2147483647");
    assert_eq!(run("func(x, y uint64) (uint64, uint64) { return bits.Sub64(x, y, 1) }", &[3.0, 2.0]), "0 0");
    assert!(run("func(x int) int { return 1 / x }", &[0.0]).starts_with("1:26 v4 = Div64 has no defined value"));
}

#[test]
fn go_source_is_checked_as_go_checks_it() {
    let fault = |body| term(&format!("func(x uint8, y int) uint8 {{ {body} }}"));
    assert_eq!(fault("return x + y"), "1:39 + needs one type on both sides, not uint8 and int. Convert one.\n");
    assert_eq!(fault("return x + 256"), "1:41 This constant is not a value of uint8.\n");
    assert_eq!(fault("return y"), "1:37 This is int, where uint8 is needed. Write uint8(…).\n");
    assert_eq!(fault("return x / 0"), "1:41 This divides by zero.\n");
    assert!(fault("if y > 0 { return x }").starts_with("1:30 Only assignments and return"));
}

#[test]
fn deep_or_exploding_input_is_refused() {
    assert!(term(&"(Com64 ".repeat(100_000)).contains("may nest 256 deep"));
    assert!(term(&format!("func(x int) int {{ return {}", "min((-".repeat(100_000))).contains("at most 256 deep"));
    let doubling = read(&format!("func(x int) int {{ {} return x }}", "x *= x;".repeat(64)), None, None).unwrap();
    assert!(terms(&doubling).is_err());
    let types: String = (1..64).map(|n| format!("type T{n} struct {{ a T{0}; b T{0} }}\n", n - 1)).collect();
    assert!(shown(&(types + LOOP)).contains("more than 1000 parts"));
}

#[test]
fn every_pass_of_the_compilers_own_page_gives_the_same_value() {
    let folder = std::env::temp_dir().join(format!("stepfold-ssa-{}", std::process::id()));
    std::fs::create_dir_all(&folder).unwrap();
    let source = "package p\nfunc F(_ bool, n uint8, x float64) (s int) { for i := range n { s += int(i) * 7 }; \
                  if x < 1 { s = -s }; return }";
    std::fs::write(folder.join("p.go"), source).unwrap();
    let mut go = std::process::Command::new("go");
    go.args(["tool", "compile", "-p", "p", "p.go"])
        .current_dir(&folder)
        .envs([("GOSSAFUNC", "F"), ("GOARCH", "arm64")]);
    let page = go.env("GOOS", "linux").output().and_then(|_| std::fs::read_to_string(folder.join("ssa.html")));
    std::fs::remove_dir_all(&folder).unwrap();
    let page = page.expect("this test needs Go on PATH, where `cargo xtask test` puts it");

    assert_eq!(default_pass(&passes(&page)), Some("writebarrier"));
    assert!(passes(&page).len() > 40);
    for pass in passes(&page) {
        assert_eq!(run(&pass_text(&page, Some(pass)).unwrap(), &[0.0, 5.0, 0.5]), "-70", "{pass}");
    }
    let has_generic_ops = |pass| print(&read(&page, None, pass).unwrap()).text.contains("Less64F");
    assert!(has_generic_ops(None) && !has_generic_ops(Some("lower")));
    let target = |pass| Target::of(&read(&page, None, pass).unwrap());
    assert_eq!((target(None), target(Some("lower"))), (Target::Generic, Target::Arm64));
    assert!(read(&page, None, Some("lowre")).unwrap_err()[0].message.ends_with("Did you mean lower?"));
}

#[test]
fn line_endings_change_nothing() {
    let source = "package p\n// Doubles.\nfunc f(x int64) int64 {\n\ty := x * 2\n\treturn y\n}\n";
    for text in [&format!("// target: ARM64\n{LOOP}"), source] {
        for ending in ["\r\n", "\r"] {
            assert_eq!(shown(&text.replace('\n', ending)), shown(text));
        }
    }
}
