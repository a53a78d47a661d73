//! What the recorded answers of `tests/conformance/onnx*.jsonl` cannot show.

use super::{DOMAINS, code_of, dtype_of};
use crate::{InProgram, find};
use stepfold_ops::primitive::{Builder, Eager, OperandType, Primitive, ValueId};
use stepfold_ops::{Attr, Attrs, Conventions, NoBodies, OpResult, Operand};
use stepfold_tensor::{DType, Dim, Scalar, Tensor, TensorType};

fn ints(pairs: &[(&str, i64)]) -> Attrs {
    pairs.iter().map(|&(name, value)| (name, Attr::Int(value))).collect()
}

fn inferred(name: &str, operands: &[&Operand], attrs: Attrs) -> Result<Operand, String> {
    let op = find(name).unwrap();
    let operands = Vec::from_iter(operands.iter().copied().cloned());
    let attrs = op.canonical_attrs(&attrs, Some(&operands[0].ty), &[]).unwrap();
    op.infer_results(&operands, &attrs, &[]).map(|mut results| results.remove(0)).map_err(|error| error.message)
}

fn floats(dims: &[Dim]) -> Operand {
    TensorType::ranked(DType::Float32, dims.to_vec()).into()
}

fn run(name: &str, dtype: DType, cells: &[f64], attrs: Attrs) -> Vec<f64> {
    let x = Tensor::from_fn(dtype, &[cells.len()], |at| Scalar::Float(cells[at])).unwrap();
    let results = find(name).unwrap().evaluate(&[x], &attrs, &[], &mut NoBodies, Conventions::default()).unwrap();
    results[0].iter().map(Scalar::as_f64).collect()
}

#[test]
fn a_shape_that_is_put_together_keeps_the_sizes_that_are_known() {
    let x = floats(&[None, Some(5), Some(12)]);
    let sizes = inferred("onnx.Shape", &[&x], Attrs::new()).unwrap();
    let front = inferred("onnx.Gather", &[&sizes, &Operand::integers(&[0, 1])], Attrs::new()).unwrap();
    let shape = inferred("onnx.Concat", &[&front, &Operand::integers(&[3, 4])], ints(&[("axis", 0)])).unwrap();
    assert_eq!(inferred("onnx.Reshape", &[&x, &shape], Attrs::new()), Ok(floats(&[None, Some(5), Some(3), Some(4)])));
    let flat = inferred("onnx.Reshape", &[&x, &Operand::integers(&[0, -1])], Attrs::new());
    assert_eq!(flat, Ok(floats(&[None, Some(60)])));
}

#[test]
fn an_unknown_index_gives_an_unknown_size() {
    let index = TensorType::new(DType::Int64, &[1]).into();
    let picked = inferred("onnx.Gather", &[&Operand::integers(&[9, 4, 4]), &index], Attrs::new()).unwrap();
    assert_eq!((picked.value, picked.partial), (None, None));
}

#[test]
fn gemm_takes_a_batch_only_in_an_opset_that_allows_one() {
    let [batch, matrix] = [floats(&[Some(2); 3]), floats(&[Some(2); 2])];
    let is_taken = |attrs| inferred("onnx.Gemm", &[&batch, &matrix], attrs).is_ok();
    assert_eq!([Attrs::new(), ints(&[("opset", 28)]), ints(&[("opset", 29)])].map(is_taken), [false, false, true]);
}

#[test]
fn log_softmax_keeps_a_probability_that_is_just_below_one() {
    let nearly_sure = run("onnx.LogSoftmax", DType::Float64, &[0.0, -40.0], Attrs::new());
    assert!((nearly_sure[0] / -libm::exp(-40.0) - 1.0).abs() < 1e-12, "{nearly_sure:?}");
    let tied = run("onnx.LogSoftmax", DType::Float64, &[3.0, 3.0], Attrs::new());
    assert!(tied.iter().all(|cell| (cell + std::f64::consts::LN_2).abs() < 1e-15), "{tied:?}");
}

#[test]
fn a_cast_to_eight_bits_saturates_unless_it_is_told_not_to() {
    let cast = |to, saturate, mode: &str, cells: &[f64]| {
        let attrs = ints(&[("to", code_of(to)), ("saturate", saturate)]).with("round_mode", Attr::Str(mode.into()));
        run("onnx.Cast", DType::Float32, cells, attrs)
    };
    assert_eq!(cast(DType::Float8E5M2, 1, "up", &[1e6, f64::NEG_INFINITY]), [57344.0, -57344.0]);
    assert_eq!(cast(DType::Float8E5M2, 0, "up", &[1e6]), [f64::INFINITY]);
    let powers = ["up", "down", "nearest"].map(|mode| cast(DType::Float8E8M0FNU, 1, mode, &[4.0, 5.0, 6.0]));
    assert_eq!(powers, [[4.0, 8.0, 8.0], [4.0, 4.0, 4.0], [4.0, 4.0, 8.0]]);
}

#[test]
fn every_dtype_has_a_number() {
    assert!(DType::ALL.into_iter().all(|dtype| dtype_of(code_of(dtype)) == Ok(dtype)));
    assert!(dtype_of(8).unwrap_err().message.contains("string"));
}

#[derive(Default)]
struct Staged {
    eager: Eager,
    names: Vec<&'static str>,
}

impl Builder for Staged {
    fn constant(&mut self, value: Tensor) -> ValueId {
        self.eager.constant(value)
    }

    fn emit(&mut self, primitive: Primitive, operands: &[ValueId]) -> OpResult<ValueId> {
        self.eager.emit(primitive, operands)
    }

    fn type_of(&self, value: ValueId) -> OperandType<'_> {
        self.eager.type_of(value)
    }

    fn known(&self, value: ValueId) -> Option<Tensor> {
        self.eager.known(value)
    }

    fn stage(&mut self, _: ValueId, name: &'static str, _: &'static str) {
        self.names.push(name);
    }
}

#[test]
fn a_composite_op_names_its_stages() {
    let mut builder = Staged::default();
    let x = Tensor::from_vec(&[2], vec![1f32, 3.0]).unwrap();
    let inputs = [(); 2].map(|()| (builder.constant(x.clone()), x.clone()));
    let op = find("onnx.LayerNormalization").unwrap();
    op.evaluate_into(&mut builder, &inputs, &Attrs::new(), &[], &mut NoBodies, Conventions::default()).unwrap();
    assert_eq!(builder.names, ["mean", "centred", "variance", "normalised"]);
}

#[test]
fn the_manual_lists_every_op() {
    const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/onnx-ops.md");
    const START: &str = "<!-- A test writes the rest of this page. -->\n";
    let old = std::fs::read_to_string(PATH).unwrap();
    let mut page = format!("{}{START}", old.split_once(START).unwrap().0);
    for domain in DOMAINS {
        page += &format!("\n### {domain}\n\n| op | what it does |\n| --- | --- |\n");
        for op in crate::all().filter(|op| op.dialect() == *domain) {
            page += &format!("| `{}` | {} |\n", op.short_name(), op.doc.replace('|', "\\|"));
        }
    }
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(PATH, &page).unwrap();
    } else {
        assert!(
            page == old,
            "docs/onnx-ops.md is out of date. Run UPDATE_DOCS=1 cargo test -p stepfold-dialects manual"
        );
    }
}
