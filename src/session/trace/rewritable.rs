//! The `trace_program` call: a session's code as a program that Rewrite opens.

use stepfold_base::diagnostic::{Diagnostic, Span};
use stepfold_data::write;
use stepfold_exec::eval::{self, ValueStore};
use stepfold_formats::expression;
use stepfold_protocol::Failure;
use stepfold_protocol::trace::{GetProgram, TracedProgram};
use stepfold_python::{Library, Options, StraightLine};
use stepfold_tensor::{Change, Tensor};

use super::Trace;
use crate::{Engine, Handler};

/// Cells of all the inputs, which go to Rewrite as typed lists.
const MOST_CELLS: usize = 1 << 20;
/// Bytes of the values that are kept while a program's results are checked.
const KEPT_BYTES: u64 = 64 << 20;

type Inputs = Vec<(String, Tensor)>;

impl Handler for GetProgram {
    fn answer(self, engine: &mut Engine) -> Result<TracedProgram, Failure> {
        let recording = &Trace::whole(engine, &self.session)?.recording;
        let inputs: Inputs = recording.inputs.iter().map(|input| (input.name.clone(), input.value.clone())).collect();
        let (text, inputs) =
            match [Library::NumPy, Library::PyTorch].into_iter().find(|it| it.name() == recording.library) {
                None => (recording.text.clone(), inputs),
                Some(library) => {
                    let options = Options { library: Some(library), named_inputs: inputs, ..Options::default() };
                    translated(&recording.text, &options).map_err(|fault| refusal(&recording.text, fault))?
                }
            };
        if inputs.iter().map(|input| input.1.len()).sum::<usize>() > MOST_CELLS {
            return Err(Failure::new(format!(
                "The inputs have more than {MOST_CELLS} cells. Use smaller sizes, or open the files in Rewrite."
            )));
        }
        let typed = |(name, value): (String, Tensor)| (name, value.dtype().to_string(), write::literal(&value));
        Ok(TracedProgram { text, inputs: inputs.into_iter().map(typed).collect() })
    }
}

fn refusal(text: &str, mut fault: Diagnostic) -> Failure {
    if let Some(span) = fault.span {
        let line = text[..span.start].matches('\n').count() + 1;
        fault.message = format!("Rewrite cannot take line {line}. {}", fault.message);
    }
    Failure::in_text(text, fault).in_field("program")
}

/// The script as an expression, with its inputs in argument order. It is run, and must give what the script gave.
fn translated(script: &str, options: &Options) -> Result<(String, Inputs), Diagnostic> {
    let StraightLine { text, origins, inputs, results } = stepfold_python::straight_line(script, options)?;
    let in_script = |fault: Diagnostic| {
        let origin = fault.span.and_then(|span| origins.get(text[..span.start].matches('\n').count()));
        let span =
            origin.map(|&start| Span::new(start, start + script[start..].lines().next().unwrap_or_default().len()));
        Diagnostic { span, ..fault }
    };
    let input = |name: String| {
        inputs.iter().find(|input| input.0 == name).cloned().ok_or_else(|| {
            let mut lines = text.lines().zip(&origins);
            let span = lines
                .find(|(line, _)| stepfold_trace::mentions(line, &name))
                .map(|(_, &start)| Span::new(start, start));
            Diagnostic { span, message: format!("It uses {name} in a way that only a script can.") }
        })
    };
    let inputs = expression::variables(&text).into_iter().map(input).collect::<Result<Inputs, _>>()?;
    let types: Vec<_> = inputs.iter().map(|input| Some(input.1.ty())).collect();
    let graph = expression::read(&text, &types).map_err(in_script)?;
    let values: Vec<_> = inputs.iter().map(|input| Some(input.1.clone())).collect();
    let run = ValueStore::new(&graph, &values, None, KEPT_BYTES);
    let outputs = eval::outputs(&run.results).map_err(|mut faults| in_script(faults.swap_remove(0)))?;
    if Change::between(&results, &outputs, || [(); 2].map(|()| run.margins(&graph))) > Change::Rounding {
        let message =
            "As a program it would give other numbers. Does an earlier line change a tensor that has two names?";
        return Err(in_script(Diagnostic::at(text.len() - 1..text.len(), message)));
    }
    Ok((text, inputs))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use crate::Engine;

    fn sent(code: &str) -> Value {
        let mut engine = Engine::new();
        let opened = engine.call(json!({"call": "trace_open", "program": {"text": code}}));
        assert_eq!(opened["problems"], json!([]), "{code}");
        engine.call(json!({"call": "trace_program"}))
    }

    #[test]
    fn tensors_from_nothing_become_inputs() {
        let program =
            sent("n = 2\nx = torch.ones(n)\nx += torch.rand(n) * 0\nspread = x.var()\nprint('spread', spread / n)");
        assert_eq!(program["text"], "import torch\nn = 2\nx = x + (draw_1 * 0)\nspread = x.var()\nspread / n\n");
        assert_eq!(program["inputs"][0], json!(["x", "float32", "[1, 1]"]));
        assert_eq!(program["inputs"][1][0], "draw_1");
    }

    #[test]
    fn what_a_program_cannot_mean_is_refused_with_its_line() {
        for (code, reason) in [
            ("a = np.ones(3)\nfor i in range(2):\n    a = a * 2", "line 2. Rewrite takes only assignments"),
            ("a = np.ones(3)\nb = a * 2\nb[0] = 5", "line 3. Rewrite has no writes"),
            ("a = np.ones(3)\n\nb = np.unique(a)", "line 3. unique is not among"),
            ("a = np.ones(3)\nb = a\na += 1\nb * 2", "line 4. As a program it would give other numbers"),
        ] {
            let message = sent(code)["errors"][0]["message"].to_string();
            assert!(message.contains(reason), "{code}: {message}");
        }
    }

    #[test]
    fn every_expression_opens_and_goes_to_rewrite() {
        for code in ["softmax(x @ w, -1)", "tf.reduce_sum(x, 1)", "top_k(x, 2).indices", "jnp.mean(x)", "table[ids]"] {
            assert!(sent(code)["text"].as_str().is_some_and(|text| text.contains(code)), "{code}");
        }
    }
}
