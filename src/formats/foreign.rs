//! Models and programs that stepfold does not read, each answered with the way to export it to a form that it does.
//! Only their first and last bytes are looked at. Nothing is unpacked, and a pickle is never run.

use stepfold_base::diagnostic::Diagnostic;

const TORCH_EXPORT: &str = "torch.onnx.export(model.eval(), (x,), \"model.onnx\")";
const KERAS_EXPORT: &str = "model.export(\"model.onnx\", format=\"onnx\")";

fn refusal(what: &str, lines: &[&str]) -> Diagnostic {
    let lines = lines.join("\n    ");
    Diagnostic::new(format!(
        "This is {what}, which stepfold does not read. Export it, and open the result:\n    {lines}"
    ))
}

pub fn refuse_file(bytes: &[u8]) -> Result<(), Diagnostic> {
    const PICKLE: &str = "model.load_state_dict(torch.load(\"model.pt\"))  # after building the model";
    const KERAS: &str = "a Keras model";
    Err(match bytes {
        [b'M', b'L', 0xef, b'R', ..] => {
            Diagnostic::new("This is MLIR bytecode, a format that stepfold does not read. Print the module as text.")
        }
        [b'P', b'K', 3, 4, ..] => match |name: &str| lists(bytes, name) {
            has if has("/archive_format") || has("serialized_exported_program") => refusal(
                "a PyTorch exported program (.pt2)",
                &["torch.onnx.export(torch.export.load(\"model.pt2\"), f=\"model.onnx\")"],
            ),
            has if has("/constants.pkl") => refusal(
                "a TorchScript model (.pt)",
                &["torch.onnx.export(torch.jit.load(\"model.pt\").eval(), (x,), \"model.onnx\", dynamo=False)"],
            ),
            has if has("/data.pkl") => refusal("a PyTorch checkpoint (.pt)", &[PICKLE, TORCH_EXPORT]),
            has if has("model.weights.") => {
                refusal(KERAS, &["model = keras.saving.load_model(\"model.keras\")", KERAS_EXPORT])
            }
            has if has("saved_model.pb") => saved_model(),
            has if [".onnx", ".tflite", ".mlir"].into_iter().any(has) => {
                Diagnostic::new("This is a zip archive with a model in it. Unpack it, and open its files together.")
            }
            _ => return Ok(()),
        },
        // The version of a pickle, and then a frame, a global, PyTorch's old magic number or a container.
        [0x80, 2..=5, 0x95 | b'c' | 0x8a | b'}' | b']' | b'(', ..] => {
            refusal("a Python pickle, perhaps of a PyTorch model", &[PICKLE, TORCH_EXPORT])
        }
        [0x89, b'H', b'D', b'F', b'\r', b'\n', ..] => refusal(
            "an HDF5 file, perhaps a Keras model",
            &["model = keras.saving.load_model(\"model.h5\")", KERAS_EXPORT],
        ),
        // A SavedModel starts with its version, 1, and then its first graph.
        [0x08, 1, 0x12, ..] => saved_model(),
        _ => return Ok(()),
    })
}

fn saved_model() -> Diagnostic {
    let lines = [
        "converter = tf.lite.TFLiteConverter.from_saved_model(\"folder\")",
        "open(\"model.tflite\", \"wb\").write(converter.convert())",
    ];
    refusal("a SavedModel", &lines)
}

/// Whether a name in a zip archive holds this text. An archive lists its files at its end, and names one at its start.
fn lists(archive: &[u8], text: &str) -> bool {
    const NEAR: usize = 1 << 20;
    let ends = [&archive[..archive.len().min(1024)], &archive[archive.len().saturating_sub(NEAR)..]];
    ends.iter().any(|end| end.windows(text.len()).any(|window| window == text.as_bytes()))
}

pub fn refuse_text(text: &str) -> Result<(), Diagnostic> {
    let start = text.trim_start();
    let head = &start[..start.floor_char_boundary(4096)];
    // A jaxpr may begin with the functions that it shares.
    if head.starts_with("{ lambda") || (head.starts_with("let ") && head.contains("= { lambda")) {
        return Err(refusal("a jaxpr", &["print(jax.jit(f).lower(x).as_text())"]));
    }
    let is_graph = head.starts_with("graph(") && head.contains('%');
    let is_table = head.starts_with("opcode ") && head.contains("placeholder");
    let is_module = ["ExportedProgram:", "class GraphModule(", "class <lambda>(", "GraphModule("];
    // The code of an fx graph frees each value after its last use.
    let frees = |line: &str| line.contains(");  ") && line.trim_end().ends_with(" = None");
    let is_code = head.contains("def forward(self") && head.lines().any(frees);
    if is_graph || is_table || is_code || is_module.iter().any(|first| head.starts_with(first)) {
        return Err(refusal("a printout of a PyTorch graph", &[TORCH_EXPORT]));
    }
    if head.starts_with("saved_model_schema_version") { Err(saved_model()) } else { Ok(()) }
}

#[cfg(test)]
mod tests {
    use crate::program::{ReadOptions, is_python, read};

    #[test]
    fn each_is_named_with_the_line_that_exports_it() {
        let fx_code = b"def forward(self, x):\n    relu = torch.relu(x);  x = None\n    return relu";
        let samples: [(&[u8], &str, &str); 11] = [
            (b"PK\x03\x04\0\0model/data.pkl", "checkpoint", "torch.onnx.export(model"),
            (b"PK\x03\x04\0\0m/data.pkl\0m/constants.pkl", "TorchScript", "torch.jit.load"),
            (b"PK\x03\x04\0\0m/data/weights/data.pkl\0m/archive_format", ".pt2", "torch.export.load"),
            (b"PK\x03\x04\0\0metadata.json\0config.json\0model.weights.h5", "Keras", "format=\"onnx\""),
            (b"\x89HDF\r\n\x1a\n\0\0", "HDF5", "model.h5"),
            (b"\x80\x04\x95\x10\0\0", "pickle", "torch.onnx.export"),
            (b"\x08\x01\x12\x02\x0a\x00", "SavedModel", "from_saved_model"),
            (b"{ lambda ; a:f32[3]. let b:f32[3] = sin a in (b,) }", "jaxpr", "as_text()"),
            (b"let f = { lambda ; a:f32[]. let  in (a,) } in\n{ lambda", "jaxpr", "as_text()"),
            (b"graph():\n    %x : [num_users=1] = placeholder[target=x]", "PyTorch graph", "torch.onnx.export"),
            (fx_code, "PyTorch graph", "torch.onnx.export"),
        ];
        for (bytes, name, line) in samples {
            let message = &read(bytes, &ReadOptions::default()).unwrap_err()[0].message;
            assert!(message.contains(name) && message.contains(line), "{message}");
        }
        assert!(is_python("class Net(nn.Module):\n    def forward(self, x):\n        mask = None\n        return x"));
    }
}
