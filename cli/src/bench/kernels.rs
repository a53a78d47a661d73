//! The kernels that the site's `bench.html` measures.

use std::collections::BTreeMap;
use std::io::Write;
use std::time::Instant;

use serde_json::Value;
use stepfold_base::dtype::DType;
use stepfold_protocol::reduce::{Data, Fill, Form, MakeForm, OpenReduction, Pattern};
use stepfold_session::{Engine, Handler};

use crate::report::{Failure, Outcome};

const RUNS: usize = 21;

pub fn run(out: &mut dyn Write) -> Outcome {
    let kernels: Vec<Value> = serde_json::from_str(include_str!("../../../static/bench.json")).map_err(Failure::new)?;
    writeln!(out, "{:<40} {:>9}   quartiles of {RUNS} runs on float32", "kernel", "median ms")?;
    for kernel in kernels {
        let request = OpenReduction { session: String::new(), form: form_of(&kernel)? };
        let mut engine = Engine::new();
        let mut timed = || {
            let start = Instant::now();
            let is_done = request.clone().answer(&mut engine).is_ok_and(|verdict| verdict.steps.is_some());
            is_done.then(|| start.elapsed().as_secs_f64() * 1000.0).ok_or_else(|| Failure::new("A kernel did not run."))
        };
        timed()?; // The first run makes the input, which the session then keeps.
        let mut times = (0..RUNS).map(|_| timed()).collect::<Result<Vec<f64>, _>>()?;
        times.sort_by(f64::total_cmp);
        let [low, median, high] = [1, 2, 3].map(|quarter| times[RUNS * quarter / 4]);
        writeln!(out, "{:<40} {median:>9.2}   {low:.2} to {high:.2}", kernel["name"].as_str().unwrap_or_default())?;
        out.flush()?;
    }
    Ok(())
}

fn form_of(kernel: &Value) -> Result<Form, Failure> {
    let mut fields: BTreeMap<String, String> =
        serde_json::from_value(kernel["fields"].clone()).map_err(Failure::new)?;
    if let Some(segments) = fields.get("num_segments").and_then(|text| text.parse::<u64>().ok()) {
        let ids = (0..kernel["shapes"][0][0].as_u64().unwrap_or(0)).map(|row| row % segments);
        fields.insert("segment_ids".to_owned(), format!("{:?}", Vec::from_iter(ids)));
    }
    let mut form = MakeForm { op: kernel["op"].as_str().unwrap_or_default().to_owned(), fields }
        .answer(&mut Engine::new())
        .map_err(|error| Failure::new(&error.errors[0].message))?;
    for (seed, (input, shape)) in
        (1..).zip(form.inputs.iter_mut().zip(kernel["shapes"].as_array().into_iter().flatten()))
    {
        let shape = shape.to_string();
        input.data = Data::Generated(Fill { pattern: Pattern::Random, dtype: DType::Float32, shape, seed });
    }
    Ok(form)
}
