//! The `stepfold` command as a shell runs it.

#[cfg(target_os = "linux")]
mod limits;

use std::io::Write;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use stepfold_protocol::reduce::ListOps;
use stepfold_session::{Engine, Handler};

const SCRATCH: &str = env!("CARGO_TARGET_TMPDIR");
const FILES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/fixtures/files");

const NEGATED_TWICE: &str = r#"func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %a = "tf.Neg"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  %b = "tf.Neg"(%a) : (tensor<2xf32>) -> tensor<2xf32>
  return %b : tensor<2xf32>
}
"#;

fn start(args: &[&str]) -> Child {
    let mut command = Command::new(env!("CARGO_BIN_EXE_stepfold"));
    command.args(args).current_dir(SCRATCH).env("NO_COLOR", "1");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

/// The exit code, standard output and standard error.
fn stepfold(args: &[&str], input: &str) -> (i32, String, String) {
    let mut child = start(args);
    // A command that reads no input may have ended already.
    let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    let output = child.wait_with_output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8(output.stdout).unwrap(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

#[track_caller]
fn printed(args: &[&str], input: &str) -> String {
    let (code, out, errors) = stepfold(args, input);
    assert_eq!(code, 0, "{args:?}: {errors}");
    out
}

#[track_caller]
fn assert_fails(args: &[&str], input: &str, code: i32, words: &[&str]) {
    let (found, _, errors) = stepfold(args, input);
    assert!(found == code && words.iter().all(|word| errors.contains(word)), "{args:?} gave {found}: {errors}");
}

fn scratch_file<'n>(name: &'n str, text: &str) -> &'n str {
    std::fs::write(Path::new(SCRATCH).join(name), text).unwrap();
    name
}

fn scratch_text(name: &str) -> String {
    std::fs::read_to_string(Path::new(SCRATCH).join(name)).unwrap()
}

#[test]
fn eval_takes_files_text_and_standard_input() {
    assert_eq!(printed(&["eval", "Max", &format!("{FILES}/range.npy"), "--axis", "-1"], ""), "[2, 5]\n");
    assert_eq!(printed(&["eval", "Sum", "--axis", "0", "--keep-dims"], "a;b\n1,5;2\n3;4\n"), "[[4.5, 6]]\n");
    assert_eq!(printed(&["eval", "AddV2", &format!("{FILES}/several.safetensors:bias"), "-1"], ""), "[-0.5]\n");
    assert_eq!(printed(&["eval", "ConcatV2", "[1]", "[2]", "[3.5]", "--axis", "0"], ""), "[1, 2, 3.5]\n");
    assert_eq!(printed(&["eval", "StridedSlice", "[1, 2, 3]", "--slice", "::-1"], ""), "[3, 2, 1]\n");
}

#[test]
fn eval_speaks_numpy_and_pytorch() {
    assert_eq!(printed(&["eval", "np.mean", "[1, 2]"], ""), "1.5\n");
    assert_eq!(printed(&["eval", "torch.sum", "[[1, 2]]", "--dim", "1", "--keepdim"], ""), "[[3]]\n");
    assert_fails(&["eval", "torch.cumsum", "[1, 2]"], "", 2, &["needs --dim"]);
}

#[test]
fn eval_saves_what_it_can_read_again() {
    for file in ["saved.npy", "saved.csv", "saved.txt"] {
        assert_eq!(printed(&["eval", "Neg", "[[0.1, 2], [3, 4]]", "-o", file], ""), "");
        assert_eq!(printed(&["eval", "Neg", file], ""), "[[0.1, 2],\n [3, 4]]\n");
    }
}

#[test]
fn eval_follows_the_chosen_order_step_by_step() {
    let sum = |order| printed(&["eval", "Sum", "[16777216., 1, 1]", "--axis", "0", "--steps", "--order", order], "");
    assert!(sum("sequential").ends_with("\n16777216\n") && sum("reversed").ends_with("\n16777218\n"));
    assert!(sum("sequential").lines().nth(3).unwrap().starts_with("3  x[2] is 1"), "{}", sum("sequential"));
}

#[test]
fn every_op_has_help_whose_example_runs() {
    for op in (ListOps {}).answer(&mut Engine::new()).unwrap().ops {
        let help = printed(&["eval", &op.name, "--help"], "");
        let mut words = vec![String::new()];
        for (at, part) in help.lines().last().unwrap().trim().split('\'').enumerate() {
            let mut pieces = part.split(|c| c == ' ' && at % 2 == 0);
            *words.last_mut().unwrap() += pieces.next().unwrap();
            words.extend(pieces.map(str::to_owned));
        }
        assert!(!printed(&words[1..].iter().map(String::as_str).collect::<Vec<_>>(), "").is_empty());
    }
}

#[test]
fn faulty_input_exits_with_1_and_a_faulty_command_with_2() {
    assert_fails(&["eval", "Neg", "-"], "[[1, 2],\n [3]]", 1, &["<stdin>:2:2", "^^^", "same length"]);
    assert_fails(&["eval", "Neg", "absent.npy"], "", 1, &["Cannot read absent.npy"]);
    assert_fails(&["eval", "Max", "[1]", "--axis", "3"], "", 1, &["3"]);
    assert_fails(&["eval", "Neg", &format!("{FILES}/several.npz")], "", 1, &["several.npz:weights"]);
    assert_fails(&["eval", "TopKV2", "[1]", "1", "-o", "one.npy"], "", 1, &["one -o for each"]);
    assert_fails(&["eval", "Mx"], "", 2, &["Did you mean Max?"]);
    assert_fails(&["eval", "Max", "[1]"], "", 2, &["needs --axis"]);
    assert_fails(&["eval", "Neg", "1", "2"], "", 2, &["no input left"]);
    assert_fails(&["eval", "Neg", "1", "--last-tie"], "", 2, &["no effect"]);
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    let mut child = start(&["eval", "Range", "0", "1000000", "1", "--steps"]);
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn a_closed_pipe_changes_no_verdict_and_loses_no_file() {
    let code_unread = |args: &[&str]| {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = Command::new(env!("CARGO_BIN_EXE_stepfold"));
        command.args(args).current_dir(SCRATCH).stdout(writer).output().unwrap().status.code()
    };
    let sound = "(tf.LogicalNot (tf.LogicalNot x)) => x\n";
    let wrong = format!("{sound}(tf.LogicalNot x) => x\n");
    assert_eq!(code_unread(&["check", "--quick", scratch_file("unread-sound.rules", sound)]), Some(0));
    assert_eq!(code_unread(&["check", "--quick", scratch_file("unread-wrong.rules", &wrong)]), Some(1));
    assert_eq!(code_unread(&["diff", "x", "-x"]), Some(1));
    let endless = scratch_file("unread-endless.rules", "(tf.Neg x) => (tf.Abs x)\n(tf.Abs x) => (tf.Neg x)\n");
    let long_chain = format!("y = x{}", "; y = -y".repeat(300));
    assert_eq!(code_unread(&["rewrite", &long_chain, "--rules", endless, "--steps"]), Some(1));
    let file = scratch_file("unread.txt", "old");
    assert_eq!(code_unread(&["eval", "Range", "0", "2000", "1", "--steps", "-o", file]), Some(0));
    assert!(scratch_text(file).starts_with("[0, 1, 2"));
}

#[test]
fn no_file_is_replaced_unless_all_can_be() {
    let file = scratch_file("kept.txt", "old");
    assert_fails(&["eval", "TopKV2", "[1]", "1", "-o", file, "-o", "absent/second.txt"], "", 1, &["absent/second.txt"]);
    assert_eq!(scratch_text(file), "old");
}

#[test]
#[cfg(unix)]
fn a_write_that_is_cut_short_leaves_the_old_file() {
    let file = scratch_file("cut-short.txt", "old");
    for command in ["eval Range 0 10000 1", "rewrite \"x$(printf ' + x%.0s' $(seq 200))\""] {
        let script = format!("ulimit -f 1 && exec \"$0\" {command} -o {file}");
        let mut shell = Command::new("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_stepfold")]).current_dir(SCRATCH);
        assert!(!shell.output().unwrap().status.success());
        assert_eq!(scratch_text(file), "old");
    }
}

#[test]
#[cfg(unix)]
fn a_saved_file_keeps_its_link_and_its_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let target = Path::new(SCRATCH).join(scratch_file("linked.txt", "old"));
    std::fs::set_permissions(&target, PermissionsExt::from_mode(0o640)).unwrap();
    let link = Path::new(SCRATCH).join("link.txt");
    let _ = std::fs::remove_file(&link);
    symlink("linked.txt", &link).unwrap();
    printed(&["eval", "Neg", "1", "-o", "link.txt"], "");
    assert!(link.is_symlink() && scratch_text("linked.txt") == "-1\n");
    assert_eq!(target.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(printed(&["eval", "Neg", "1", "-o", "/dev/stdout"], ""), "-1\n");
}

#[test]
fn run_reads_inputs_in_the_programs_dtypes() {
    assert_eq!(printed(&["run", "-", "[16777217, 2]"], NEGATED_TWICE), "[16777216, 2]\n");
    assert_eq!(printed(&["run", "argmin(relu(x))", "[1, -1, -5, 2]"], ""), "1\n");
    assert_fails(&["run", "-"], NEGATED_TWICE, 1, &["takes 1 input"]);
    assert_fails(&["run", "-", "[1, 2]"], &NEGATED_TWICE.replace("(%a)", "(%c)"), 1, &["<stdin>:3:"]);
}

#[test]
fn run_fetches_the_nodes_of_a_graphdef() {
    let graph = r#"node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_INT32 } } }
        node { name: "minus" op: "Neg" input: "x" }
        node { name: "square" op: "Square" input: "minus" }"#;
    assert_eq!(printed(&["run", "-", "3"], graph), "9\n");
    assert_eq!(
        printed(&["run", "-", "3", "--fetch", "minus,x"], graph),
        "# minus: int32, scalar\n-3\n# x: int32, scalar\n3\n"
    );
}

#[test]
fn rewrite_prints_a_program_that_runs_even_with_its_steps() {
    let rules = scratch_file("cancel.rules", "// cancel: Two signs cancel.\n(tf.Neg (tf.Neg x)) => x\n");
    let result = printed(&["rewrite", "-", "--rules", rules, "--steps"], NEGATED_TWICE);
    assert!(result.starts_with("// 1. cancel (cancel.rules:2) Two signs cancel.\n//  - "), "{result}");
    assert!(result.lines().all(|line| line.starts_with("//") || !line.contains("tf.Neg")));
    assert!(result.contains("\n//    %b is now %x\n"), "{result}");
    assert_eq!(printed(&["run", "-", "[1, 2]"], &result), "[1, 2]\n");
}

#[test]
fn rewrite_tells_what_each_fired_rule_assumes() {
    let (_, result, notes) = stepfold(&["rewrite", "log(softmax(-(-x))) + log(softmax(y))", "--steps"], "");
    assert!(result.contains("\n//    It assumes exact arithmetic and no infinity.\n"), "{result}");
    assert!(notes.starts_with("note: log-of-softmax") && notes.lines().count() == 1, "{notes}");
    assert!(notes.ends_with("fired 2 times, and assumes exact arithmetic and no infinity.\n"), "{notes}");
}

#[test]
fn a_step_shows_its_own_lines_however_wide_their_user() {
    let terms = vec!["identity(x)"; 50].join(", ");
    let result = printed(&["rewrite", &format!("add_n([{terms}])"), "--steps"], "");
    assert_eq!(result.matches("tf.AddN").count(), 1, "{result}");
    assert!(result.contains("//  - %49 = \"tf.Identity\"(%x)") && result.contains("//    %49 is now %x\n"), "{result}");
}

#[test]
fn rewrite_reports_faulty_and_endless_rules() {
    let faulty = scratch_file("faulty.rules", "\n(tf.Neg x) x\n");
    assert_fails(&["rewrite", "-", "--rules", faulty], NEGATED_TWICE, 1, &["faulty.rules:2:"]);
    let endless = scratch_file("endless.rules", "(tf.Neg x) => (tf.Abs x)\n(tf.Abs x) => (tf.Neg x)\n");
    assert_fails(&["rewrite", "-", "--rules", endless], NEGATED_TWICE, 1, &["loop"]);
    assert_fails(&["rewrite", "-", "--rules", "simplfy"], NEGATED_TWICE, 1, &["Did you mean simplify?"]);
}

#[test]
fn filecheck_rewrites_each_part_and_checks_them_all() {
    let args = ["rewrite", "-", "--filecheck", "--rules", scratch_file("checked.rules", "(tf.Neg (tf.Neg x)) => x\n")];
    let test = format!(
        "// CHECK-LABEL: @main\n// CHECK-SAME: (%[[X:.*]]: tensor\n// CHECK-NEXT: return %[[X]]\n{NEGATED_TWICE}\
         // -----\n// CHECK-LABEL: @main\n// CHECK: tf.Abs\n{}",
        NEGATED_TWICE.replacen("Neg", "Abs", 1)
    );
    assert_eq!(printed(&args, &test), "<stdin>: 5 checks passed.\n");
    assert_fails(&args, &test.replace("CHECK: tf.Abs", "CHECK: tf.Exp"), 1, &["<stdin>:11:4", "searched here"]);
    assert_fails(&args, &test.replace("\"tf.Abs\"(%x)", "\"tf.Abs\"(%y)"), 1, &["<stdin>:13:"]);
}

#[test]
fn a_table_is_float64_and_flags_settle_its_doubts() {
    let mean = ["eval", "Mean", "--axis", "0"];
    assert_eq!(printed(&mean, "t\n1700000001\n1700000002\n").trim(), "1700000001.5");
    let years = "region,2022,2023\nN,1,3\nS,2,5\n";
    assert_fails(&mean, years, 1, &["<stdin>:1", "header of years", "`--header 1`"]);
    assert_eq!(printed(&[&mean[..], &["--header", "1", "--columns", "2023"]].concat(), years).trim(), "4");
    assert_eq!(printed(&["run", "sum(x)", "-", "--header", "1"], years).trim(), "11");
    assert_fails(&["run", "x", &format!("{FILES}/formulas.xlsx")], "", 1, &["“Uncomputed”: Cell B2"]);
}

#[test]
fn trace_lists_each_op_and_explains_the_first_nan() {
    let script = "e = np.exp(z)\np = e / e.sum()\n";
    let out = printed(&["trace", "-", "z=[0.0, 1000.0]"], script);
    let rows: Vec<String> = out.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    assert_eq!(rows[0], "line 1 exp e float64[2] 1, 1 infinite");
    assert!(out.contains("The first NaN is made on line 2.") && out.contains("too large for float64"), "{out}");
    assert_fails(&["trace", "-", "y=1"], script, 1, &["no input named y"]);
    assert_fails(&["trace", "-", "z=[1,"], script, 1, &["<z>"]);
    assert!(printed(&["trace", "-"], NEGATED_TWICE).contains("tf.Neg"));
}

#[test]
fn trace_lists_a_models_layers_and_none_of_its_weights() {
    let model = concat!(env!("CARGO_MANIFEST_DIR"), "/../static/examples/trace/tiny-with-nan.onnx");
    let out = printed(&["trace", model, "--size", "batch=2"], "");
    let first = Vec::from_iter(out.split_whitespace().take(6)).join(" ");
    assert_eq!(first, "stem/conv/Conv Conv float32[2, 4, 24, 24]");
    assert_eq!(out.lines().take_while(|line| !line.is_empty()).count(), 17);
    assert!(out.contains("The first NaN is in blocks.1/norm/BatchNormalization.") && out.contains("√(-0.25)"), "{out}");
    assert_fails(&["trace", model, "--size", "bach=2"], "", 1, &["no dynamic axis named bach"]);
}

#[test]
fn a_model_finds_its_weights_in_its_own_folder_and_is_saved_whole() {
    let folder = Path::new(SCRATCH).join("outside-weights");
    let _ = std::fs::remove_dir_all(&folder);
    std::fs::create_dir(&folder).unwrap();
    std::fs::copy(format!("{FILES}/../models/outside.onnx"), folder.join("m.onnx")).unwrap();
    let run = ["run", "outside-weights/m.onnx", "[1, 2]"];
    assert_fails(&run, "", 1, &["keeps its weights in w.bin", "Put it beside the model"]);

    let weights = [10f32, 20.0].map(f32::to_le_bytes).concat();
    #[cfg(unix)]
    {
        std::fs::write(Path::new(SCRATCH).join("elsewhere.bin"), &weights).unwrap();
        std::os::unix::fs::symlink("../elsewhere.bin", folder.join("w.bin")).unwrap();
        assert_fails(&run, "", 1, &["no file inside the model's folder"]);
        std::fs::remove_file(folder.join("w.bin")).unwrap();
    }
    std::fs::write(folder.join("w.bin"), weights).unwrap();
    assert_eq!(printed(&run, ""), "[11, 22]\n");

    printed(&["rewrite", "outside-weights/m.onnx", "--rules", "simplify", "-o", "whole.onnx"], "");
    assert_eq!(printed(&["run", "whole.onnx", "[1, 2]"], ""), "[11, 22]\n");
}
