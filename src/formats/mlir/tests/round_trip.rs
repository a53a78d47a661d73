//! Printing a program and reading it again gives the same graph.

use std::collections::{BTreeSet, HashMap};
use std::fmt::Write;

use crate::program::{ReadOptions, print, read};
use stepfold_exec::{eval, random};
use stepfold_ir::{BlockId, Graph, NodeId, live_functions, live_nodes, structural};

/// All that a program means, without the printer's help and without names or ids.
fn structure(graph: &Graph) -> String {
    fn block(graph: &Graph, id: BlockId, numbers: &mut HashMap<NodeId, String>, out: &mut String) {
        for node_id in [graph[id].params.clone(), live_nodes(graph, id)].concat() {
            let node = &graph[node_id];
            let args: Vec<String> = node.args.iter().map(|arg| numbers[arg].clone()).collect();
            if node.is(structural::RESULT) {
                numbers.insert(node_id, format!("{}#{}", args[0], node.aux_int));
                continue;
            }
            numbers.insert(node_id, out.lines().count().to_string());
            writeln!(out, "{} {args:?} {:?} {:?}", node.op, node.attrs, node.ty).unwrap();
            node.regions.iter().for_each(|&region| block(graph, region, numbers, out));
        }
        writeln!(out, "{} {:?}", graph[id].kind, graph[id].controls.iter().map(|id| &numbers[id]).collect::<Vec<_>>())
            .unwrap();
    }
    let mut out = format!("{}\n", graph.functions[graph.entry].name);
    for at in live_functions(graph) {
        graph.functions[at].blocks.iter().for_each(|&body| block(graph, body, &mut HashMap::new(), &mut out));
    }
    out
}

fn reread(graph: &Graph) -> Graph {
    let text = print(graph).text;
    let again = read(text.as_bytes(), &ReadOptions::default()).unwrap_or_else(|faults| panic!("{faults:?}\n{text}"));
    for (read, written) in structure(&again).lines().zip(structure(graph).lines()) {
        assert_eq!(read, written, "{text}");
    }
    assert_eq!(print(&again).text, text);
    again
}

#[test]
fn random_programs_survive() {
    let (mut ops, mut ran) = (BTreeSet::new(), 0);
    for seed in 0..300 {
        let graph = random::program(seed, [&["tf"][..], &["stablehlo"], &["tfl", "chlo"]][seed as usize % 3], 6);
        let inputs = random::inputs(&graph, seed);
        let outputs = eval::run(&graph, &inputs).ok();
        assert_eq!(eval::run(&reread(&graph), &inputs).ok(), outputs, "seed {seed}");
        ran += usize::from(outputs.is_some());
        ops.extend(live_nodes(&graph, graph.functions[0].blocks[0]).into_iter().map(|id| graph[id].op.clone()));
    }
    assert!(ops.len() > 250 && ran > 240, "only {} ops occurred, and {ran} programs ran", ops.len());
}

#[test]
fn recorded_programs_survive() {
    let files = [
        include_str!("../../../../tests/conformance/programs.jsonl"),
        include_str!("../../../../tests/conformance/exported.jsonl"),
        include_str!("../../../../tests/conformance/jax-devices.jsonl"),
    ];
    let mut count = 0;
    for case in
        files.into_iter().flat_map(str::lines).map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap())
    {
        let Some(text) = case["request"]["program"]["text"].as_str().filter(|_| case["expect"]["error"].is_null())
        else {
            continue;
        };
        let graph = read(text.as_bytes(), &ReadOptions::default()).unwrap();
        // Control edges are printed as comments, so the ops that only they keep alive do not come back.
        if !print(&graph).text.contains("// after") {
            reread(&graph);
            count += 1;
        }
    }
    assert!(count > 250, "only {count} programs were tried");
}
