use std::cell::{Cell, RefCell};
use std::rc::Rc;

use serde_json::json;

use crate::Engine;
use stepfold_base::budget::{Host, set_host};

#[derive(Default)]
struct Listener(RefCell<Vec<f64>>);

impl Host for Listener {
    fn should_cancel(&self, done: Option<f64>) -> bool {
        self.0.borrow_mut().extend(done);
        false
    }
}

#[test]
fn the_parts_of_a_program_share_one_rising_measure() {
    let listener = Rc::new(Listener::default());
    set_host(listener.clone());
    let x = json!({"dtype": "float64", "shape": [5000], "data": vec![1; 5000]});
    // Lgamma has no quick kernel, and so reports within its part.
    let reply =
        Engine::new().call(json!({"call": "run", "program": {"text": "Lgamma(Lgamma(x + x) + x)"}, "inputs": [x]}));
    assert_eq!(reply["outputs"][0]["data"][4999], 0.0, "{reply}");
    let shares = listener.0.take();
    // Reading the input comes first, and has a measure of its own.
    let run = shares.chunk_by(|a, b| *a <= b + 1e-9).next_back().unwrap();
    assert!(run.len() > 150 && run[0] == 0.0 && (0.7..=1.0).contains(&run[run.len() - 1]), "{}", run.len());
}

struct Canceller(Cell<bool>);

impl Host for Canceller {
    fn should_cancel(&self, _: Option<f64>) -> bool {
        self.0.take()
    }
}

#[test]
fn a_cancelled_request_closes_its_own_session_and_no_other() {
    let host = Rc::new(Canceller(Cell::new(false)));
    set_host(host.clone());
    let mut engine = Engine::new();
    let open = |name| json!({"call": "rewrite_open", "session": name, "program": {"text": "sum(ones([9]))"}});
    let has_session = |engine: &mut Engine, name| {
        engine.call(json!({"call": "rewrite_results", "session": name})).get("errors").is_none()
    };
    engine.call(open("kept"));
    host.0.set(true);
    assert_eq!(engine.call(open("cancelled"))["errors"][0]["message"], "The request was cancelled.");
    assert!(has_session(&mut engine, "kept") && !has_session(&mut engine, "cancelled"));
    engine.call(open("cancelled"));
    assert!(has_session(&mut engine, "cancelled"));
}
