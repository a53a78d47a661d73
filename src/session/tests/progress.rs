
use std::cell::RefCell;

use serde_json::json;

use crate::Engine;
use stepfold_base::progress::{News, listen};

thread_local!(static HEARD: RefCell<Vec<News>> = const { RefCell::new(Vec::new()) });

#[test]
fn the_parts_of_a_program_share_one_rising_measure() {
    listen(|news| HEARD.with_borrow_mut(|heard| heard.push(news)));
    let x = json!({"dtype": "int32", "shape": [5000], "data": vec![1; 5000]});
    let reply = Engine::new().call(json!({"call": "run", "program": {"text": "sum(abs(x) + x)"}, "inputs": [x]}));
    assert_eq!(reply["outputs"][0]["data"], json!([10000]), "{reply}");
    let shares = Vec::from_iter(HEARD.take().into_iter().map(|news| if let News::Done(x) = news { x } else { -1.0 }));
    // Reading the input comes first, and has a measure of its own.
    let run = shares.chunk_by(|a, b| *a <= b + 1e-9).next_back().unwrap();
    assert!(run.len() > 1500 && run[0] == 0.0 && (0.7..=1.0).contains(&run[run.len() - 1]), "{}", run.len());
}
