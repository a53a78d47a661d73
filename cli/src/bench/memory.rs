//! The peak memory of `stepfold run`, against what a program cannot do without: its weights and its live values.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use wait4::Wait4;

use crate::report::{Failure, Outcome};

const GOAL: f64 = 1.25;
const SIDE: usize = 1024;
const MATRIX_BYTES: usize = 4 * SIDE * SIDE;
const LAYERS: usize = 16;

struct Workload {
    name: &'static str,
    /// How many matrices the weights, the inputs and the largest set of live values come to.
    matrices: usize,
    /// Writes its files into a folder, and gives the arguments of `run`.
    prepare: fn(&Path) -> io::Result<Vec<String>>,
}

const WORKLOADS: [Workload; 4] = [
    // The weights, and rows that are too small to count.
    Workload { name: "16 layers, weights as inputs", matrices: LAYERS, prepare: layers_on_inputs },
    Workload { name: "16 layers, weights in a GraphDef", matrices: LAYERS, prepare: layers_in_a_graph_def },
    // The input, an operand and a result.
    Workload { name: "a chain of 60 ops", matrices: 3 * 4, prepare: chain },
    // The input, the state, and the result that becomes the next state.
    Workload { name: "a loop of 6 rounds", matrices: 3 * 4, prepare: rounds },
];

pub fn run(out: &mut dyn Write) -> Outcome {
    writeln!(out, "{:<36}{:>12}{:>10}{:>7}", "memory of run", "needed MiB", "peak MiB", "ratio")?;
    let folder = tempfile::tempdir()?;
    let least = peak_bytes(folder.path(), &["sum(ones([2, 2]) @ ones([2, 2]))".to_owned()])?;
    for workload in &WORKLOADS {
        let peak = peak_bytes(folder.path(), &(workload.prepare)(folder.path())?)? - least;
        let needed = (workload.matrices * MATRIX_BYTES) as f64;
        let ratio = peak / needed;
        let verdict = if ratio > GOAL { format!(", which is over {GOAL}") } else { String::new() };
        let [needed, peak] = [needed, peak].map(|bytes| bytes / f64::from(1 << 20));
        writeln!(out, "{:<36}{needed:>12.0}{peak:>10.1}{ratio:>7.2}{verdict}", workload.name)?;
        out.flush()?;
    }
    Ok(())
}

fn peak_bytes(folder: &Path, arguments: &[String]) -> Outcome<f64> {
    let mut command = Command::new(std::env::current_exe()?);
    let used = command.current_dir(folder).arg("run").args(arguments).stdout(Stdio::null()).spawn()?.wait4()?;
    if used.status.success() { Ok(used.rusage.maxrss as f64) } else { Err(Failure::new("A program did not run.")) }
}

/// A child's peak counts its parent's, so no large data is held here.
fn write_floats(file: &mut impl Write, count: usize) -> io::Result<()> {
    (0..count).try_for_each(|at| file.write_all(&((at % 13) as f32 / 8192.0).to_le_bytes()))
}

fn write_npy(path: &Path, rows: usize, columns: usize) -> io::Result<()> {
    let header = format!("{{'descr': '<f4', 'fortran_order': False, 'shape': ({rows}, {columns})}}");
    let mut file = BufWriter::new(File::create(path)?);
    file.write_all(b"\x93NUMPY\x01\x00\x76\x00")?;
    writeln!(file, "{header:<117}")?;
    write_floats(&mut file, rows * columns)?;
    file.flush()
}

fn layers_on_inputs(folder: &Path) -> io::Result<Vec<String>> {
    write_npy(&folder.join("row.npy"), 1, SIDE)?;
    let mut arguments = vec![format!("{}x", "tanh(".repeat(LAYERS)), "row.npy".to_owned()];
    for layer in 0..LAYERS {
        arguments[0] += &format!(" @ w{layer})");
        arguments.push(format!("w{layer}.npy"));
        write_npy(&folder.join(format!("w{layer}.npy")), SIDE, SIDE)?;
    }
    Ok(arguments)
}

/// A field of a protocol buffer that holds `content` and then `more` bytes, which are written apart.
fn field(number: u8, content: &[u8], more: usize) -> Vec<u8> {
    let mut bytes = vec![number << 3 | 2];
    let mut length = content.len() + more;
    while length > 127 {
        bytes.push(length as u8 | 128);
        length >>= 7;
    }
    [&bytes, &[length as u8][..], content].concat()
}

fn layers_in_a_graph_def(folder: &Path) -> io::Result<Vec<String>> {
    const FLOAT: u8 = 1;
    /// A dimension of size `SIDE`.
    const DIMENSION: [u8; 3] = [8, 0x80, 8];
    let text = |number, text: &str| field(number, text.as_bytes(), 0);
    let attr = |name, value: &[u8], more| field(5, &[text(1, name), field(2, value, more)].concat(), more);
    let node =
        |name: &str, op, rest: &[Vec<u8>], more| field(1, &[text(1, name), text(2, op), rest.concat()].concat(), more);
    let dtype = |name| attr(name, &[6 << 3, FLOAT], 0);
    let shape = field(2, &field(2, &DIMENSION, 0).repeat(2), 0);
    let tensor = field(8, &[vec![8, FLOAT], shape, field(4, &[], MATRIX_BYTES)].concat(), MATRIX_BYTES);

    let mut file = BufWriter::new(File::create(folder.join("layers.pb"))?);
    file.write_all(&node("y0", "Placeholder", &[dtype("dtype")], 0))?;
    for layer in 0..LAYERS {
        let weight = format!("w{layer}");
        file.write_all(&node(&weight, "Const", &[dtype("dtype"), attr("value", &tensor, MATRIX_BYTES)], MATRIX_BYTES))?;
        write_floats(&mut file, SIDE * SIDE)?;
        let operands = [text(3, &format!("y{layer}")), text(3, &weight), dtype("T")];
        file.write_all(&node(&format!("y{}", layer + 1), "MatMul", &operands, 0))?;
    }
    file.flush()?;
    write_npy(&folder.join("row.npy"), 1, SIDE)?;
    Ok(["layers.pb", "row.npy"].map(String::from).into())
}

fn chain(folder: &Path) -> io::Result<Vec<String>> {
    write_npy(&folder.join("square.npy"), 2 * SIDE, 2 * SIDE)?;
    Ok(vec![format!("sum({}x{})", "abs(-".repeat(30), ")".repeat(30)), "square.npy".to_owned()])
}

fn rounds(folder: &Path) -> io::Result<Vec<String>> {
    const PROGRAM: &str = "func.func @main(%x: tensor<2048x2048xf32>) -> tensor<1x1xf32> {
      %zero = stablehlo.constant dense<0> : tensor<i32>
      %loop:2 = stablehlo.while(%i = %zero, %y = %x) : tensor<i32>, tensor<2048x2048xf32> cond {
        %six = stablehlo.constant dense<6> : tensor<i32>
        %more = stablehlo.compare LT, %i, %six : (tensor<i32>, tensor<i32>) -> tensor<i1>
        stablehlo.return %more : tensor<i1>
      } do {
        %one = stablehlo.constant dense<1> : tensor<i32>
        %next = stablehlo.add %i, %one : tensor<i32>
        %sum = stablehlo.add %y, %x : tensor<2048x2048xf32>
        stablehlo.return %next, %sum : tensor<i32>, tensor<2048x2048xf32>
      }
      %corner = stablehlo.slice %loop#1 [0:1, 0:1] : (tensor<2048x2048xf32>) -> tensor<1x1xf32>
      return %corner : tensor<1x1xf32>
    }";
    fs::write(folder.join("loop.mlir"), PROGRAM)?;
    write_npy(&folder.join("square.npy"), 2 * SIDE, 2 * SIDE)?;
    Ok(["loop.mlir", "square.npy"].map(String::from).into())
}
