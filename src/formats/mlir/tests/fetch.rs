//! Values taken as results by their names.

use crate::program::{ReadOptions, read};
use stepfold_exec::eval;

fn fetched(text: &str, names: &[&str]) -> String {
    let options = ReadOptions { fetch: names.iter().map(|&name| name.to_owned()).collect(), pass: None };
    let lines: Vec<String> = match read(text.as_bytes(), &options).and_then(|graph| eval::run(&graph, &[])) {
        Ok(results) => results.iter().map(ToString::to_string).collect(),
        Err(faults) => faults.iter().map(ToString::to_string).collect(),
    };
    lines.join(" ")
}

#[test]
fn a_value_is_fetched_by_its_name() {
    let text = "%start = stablehlo.constant dense<[4, 7]> : tensor<2xi32>
        %top:2 = chlo.top_k(%start, k = 1) : tensor<2xi32> -> (tensor<1xi32>, tensor<1xi32>)
        %0 = stablehlo.negate %top#0 : tensor<1xi32>";
    assert_eq!(fetched(text, &[]), "[-7]");
    assert_eq!(fetched(text, &["%start", "top#1", "top:0", "0"]), "[4, 7] [1] [7] [-7]");
    assert_eq!(fetched(text, &["top"]), "[7] [1]");
    assert_eq!(fetched(text, &["top#2"]), "`fetch` names top#2, but top has 2 results. They are numbered from 0.");
    assert!(fetched(text, &["strat"]).ends_with("@main has no such value outside its regions. Did you mean start?"));
    assert_eq!(fetched("y = abs(-3); y * 2", &["y"]), "3");
}
