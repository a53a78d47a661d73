//! How the time and the memory of `stepfold rewrite` grow with its input, on shapes that invite quadratic work.

use std::fmt::Write as _;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use wait4::Wait4;

use crate::report::{Failure, Outcome};

/// Ten times the input may cost this many times the time, and the memory.
const GOAL: f64 = 15.0;
const RUNS: usize = 3;
const T: &str = "tensor<2xf32>";

struct Shape {
    name: &'static str,
    /// The smaller of the two sizes.
    size: usize,
    flags: &'static [&'static str],
    program: fn(usize) -> String,
}

const SIMPLIFY: &[&str] = &["--rules", "simplify"];
const INLINE: &[&str] = &["--rules", "hlo-to-tf"];
const FILECHECK: &[&str] = &["--rules", "expand-lgamma", "--filecheck"];

#[rustfmt::skip]
const SHAPES: [Shape; 15] = [
    Shape { name: "simplify, an AddN of Identity ops", size: 3000, flags: SIMPLIFY, program: |n| wide_sum("Identity", n) },
    Shape { name: "the same with --steps", size: 3000, flags: &["--steps"], program: |n| wide_sum("Identity", n) },
    Shape { name: "--steps on a chain", size: 3000, flags: &["--steps"], program: |n| main(&chain(n), &format!("%a{n}"), 1) },
    Shape { name: "--steps on a Go function", size: 3000, flags: &["--steps"], program: go_chain },
    Shape { name: "tf-to-hlo, a wide AddN", size: 3000, flags: &["--rules", "tf-to-hlo"], program: |n| wide_sum("Neg", n) },
    Shape { name: "simplify, many results", size: 3000, flags: SIMPLIFY, program: many_results },
    Shape { name: "simplify, a wide IdentityN", size: 1000, flags: SIMPLIFY, program: wide_identity },
    Shape { name: "inlining many functions", size: 900, flags: INLINE, program: |n| calls(n, n) },
    Shape { name: "inlining one function often", size: 3000, flags: INLINE, program: |n| calls(n, 1) },
    Shape { name: "inlining calls with two results", size: 3000, flags: INLINE, program: paired_calls },
    Shape { name: "CHECK-DAG, all different", size: 3000, flags: FILECHECK,
        program: |n| checked(n, |at| format!("CHECK-DAG: %a{} = \"tf.Neg\"", n + 1 - at)) },
    Shape { name: "CHECK-DAG, all alike", size: 3000, flags: FILECHECK,
        program: |n| checked(n, |at| format!("CHECK-DAG: %[[A{at}:.*]] = \"tf.Neg\"")) },
    Shape { name: "CHECK-DAG, through variables", size: 3000, flags: FILECHECK,
        program: |n| "// CHECK: @main(%[[A0:.*]]:\n".to_owned()
            + &checked(n, |at| format!("CHECK-DAG: %[[A{at}:.*]] = \"tf.Neg\"(%[[A{}]])", at - 1)) },
    Shape { name: "CHECK-NOT", size: 3000, flags: FILECHECK, program: |n| checked(n, |at| format!("CHECK-NOT: %b{at} =")) },
    Shape { name: "CHECK", size: 3000, flags: FILECHECK, program: |n| checked(n, |at| format!("CHECK: %a{at} = {{{{.*}}}}Neg")) },
];

/// Processor seconds and peak bytes.
#[derive(Clone, Copy)]
struct Cost {
    seconds: f64,
    bytes: f64,
}

pub fn run(out: &mut dyn Write) -> Outcome {
    writeln!(out, "{:<36}{:>7}{:>9}{:>8}   times the cost of a tenth", "shape", "size", "seconds", "MiB")?;
    let folder = tempfile::tempdir()?;
    for shape in &SHAPES {
        let cost = |size| measure(shape, size, &folder.path().join("program"));
        // What even the least input costs is taken off, so that it cannot flatter the ratios.
        let [least, small, large] = [cost(2)?, cost(shape.size)?, cost(10 * shape.size)?];
        let time = (large.seconds - least.seconds) / (small.seconds - least.seconds);
        let memory = (large.bytes - least.bytes) / (small.bytes - least.bytes);
        let verdict = if time.max(memory) > GOAL { format!(", which is over {GOAL}") } else { String::new() };
        let (name, size, mebibytes) = (shape.name, 10 * shape.size, large.bytes / f64::from(1 << 20));
        writeln!(
            out,
            "{name:<36}{size:>7}{:>9.2}{mebibytes:>8.0}   {time:.1} in time, {memory:.1} in memory{verdict}",
            large.seconds
        )?;
        out.flush()?;
    }
    Ok(())
}

/// The quickest of a few runs, each in a process of its own.
fn measure(shape: &Shape, size: usize, file: &Path) -> Outcome<Cost> {
    // A child's peak counts its parent's, so the large text too is made in a child.
    let mut maker = Command::new(std::env::current_exe()?);
    maker.args(["bench", "--program", shape.name, &size.to_string()]).stdout(std::fs::File::create(file)?).status()?;
    let mut best = Cost { seconds: f64::INFINITY, bytes: f64::INFINITY };
    for _ in 0..RUNS {
        let mut command = Command::new(std::env::current_exe()?);
        command.arg("rewrite").arg(file).args(shape.flags).stdout(Stdio::null()).stderr(Stdio::null());
        let used = command.spawn()?.wait4()?;
        if !used.status.success() {
            return Err(Failure::new(format!("The rewrite failed on \"{}\" at size {size}.", shape.name)));
        }
        best.seconds = best.seconds.min((used.rusage.utime + used.rusage.stime).as_secs_f64());
        best.bytes = best.bytes.min(used.rusage.maxrss as f64);
    }
    Ok(best)
}

pub fn print_program(name: &str, size: &str, out: &mut dyn Write) -> Outcome {
    let shape = SHAPES.iter().find(|shape| shape.name == name);
    let shape = shape.ok_or_else(|| Failure::new("There is no such shape. `stepfold bench --growth` lists them."))?;
    Ok(out.write_all((shape.program)(size.parse().map_err(Failure::new)?).as_bytes())?)
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (1..=count).map(|at| line(at) + "\n").collect()
}

fn commas(count: usize, item: impl Fn(usize) -> String) -> String {
    (1..=count).map(item).collect::<Vec<_>>().join(", ")
}

fn types(count: usize) -> String {
    commas(count, |_| T.to_owned())
}

fn main(body: &str, results: &str, count: usize) -> String {
    let types = types(count);
    format!("func.func @main(%a0: {T}) -> ({types}) {{\n{body}  return {results} : {types}\n}}\n")
}

fn side_by_side(op: &str, count: usize) -> String {
    lines(count, |at| format!("  %a{at} = \"tf.{op}\"(%a0) : ({T}) -> {T}"))
}

fn chain(count: usize) -> String {
    lines(count, |at| format!("  %a{at} = \"tf.Neg\"(%a{}) : ({T}) -> {T}", at - 1))
}

fn wide_sum(op: &str, count: usize) -> String {
    let sum = format!("  %sum = \"tf.AddN\"({}) : ({}) -> {T}\n", commas(count, |at| format!("%a{at}")), types(count));
    main(&(side_by_side(op, count) + &sum), "%sum", 1)
}

fn many_results(count: usize) -> String {
    main(&side_by_side("Identity", count), &commas(count, |at| format!("%a{at}")), count)
}

fn wide_identity(count: usize) -> String {
    let (operands, types) = (commas(count, |at| format!("%a{at}")), types(count));
    let mut body = side_by_side("Exp", count);
    let _ = writeln!(body, "  %all:{count} = \"tf.IdentityN\"({operands}) : ({types}) -> ({types})");
    body += &lines(count, |at| format!("  %b{at} = \"tf.Neg\"(%all#{}) : ({T}) -> {T}", at - 1));
    main(&body, &commas(count, |at| format!("%b{at}")), count)
}

fn calls(count: usize, functions: usize) -> String {
    let body = lines(count, |at| format!("  %a{at} = call @f{}(%a{}) : ({T}) -> {T}", at % functions + 1, at - 1));
    let function = |at| {
        format!("func.func private @f{at}(%x: {T}) -> {T} {{\n  %y = stablehlo.sine %x : {T}\n  return %y : {T}\n}}")
    };
    main(&body, &format!("%a{count}"), 1) + &lines(functions, function)
}

fn paired_calls(count: usize) -> String {
    let call = |at: usize| {
        let operands = if at == 1 { "%a0, %a0".to_owned() } else { format!("%a{0}#0, %a{0}#1", at - 1) };
        format!("  %a{at}:2 = call @f({operands}) : ({T}, {T}) -> ({T}, {T})")
    };
    main(&lines(count, call), &format!("%a{count}#0"), 1)
        + &format!(
            "func.func private @f(%x: {T}, %y: {T}) -> ({T}, {T}) {{\n  %z = stablehlo.add %x, %y : {T}\n  \
             return %z, %x : {T}, {T}\n}}\n"
        )
}

fn checked(count: usize, check: impl Fn(usize) -> String) -> String {
    lines(count, |at| format!("// {}", check(at))) + &main(&chain(count), &format!("%a{count}"), 1)
}

fn go_chain(count: usize) -> String {
    format!("func(x, y int64) int64 {{\n{}  return x\n}}\n", lines(count, |_| "  x = (x + 0) * y".to_owned()))
}
