//! The conformance cases hold PyTorch's numbers. These test what the recording gets beside them.

use stepfold_trace::Recording;

use crate::{Options, run};

fn recorded(text: &str) -> Recording {
    let recording = run(text, &Options::default());
    assert_eq!(recording.fault.as_ref().map(|fault| &fault.diagnostic.message), None);
    recording
}

/// Each share of the backward pass: its op, then its local slope, itself and the total so far.
fn shares(text: &str) -> Vec<String> {
    let recording = recorded(text);
    let cells = |value| recording.tensor(value).iter().map(|cell| cell.as_f64()).collect::<Vec<_>>();
    let mut lines = Vec::new();
    for op in recording.ops().iter() {
        for share in op.backward.iter().flat_map(|backward| &backward.shares) {
            let local = share.local.map(cells).unwrap_or_default();
            lines.push(format!("{} {local:?} {:?} {:?}", op.name, cells(share.share), cells(share.total)));
        }
    }
    lines
}

#[test]
fn backward_passes_each_op_in_reverse_and_adds_up_the_shares() {
    let text = "x = torch.tensor([1., -2.], requires_grad=True)\n(x.relu() + x * 3).sum().backward()";
    let expected = [
        "sum [] [1.0, 1.0] [1.0, 1.0]",
        "+ [1.0, 1.0] [1.0, 1.0] [1.0, 1.0]",
        "+ [1.0, 1.0] [1.0, 1.0] [1.0, 1.0]",
        "* [3.0, 3.0] [3.0, 3.0] [3.0, 3.0]",
        "relu [1.0, 0.0] [1.0, 0.0] [4.0, 3.0]",
    ];
    assert_eq!(shares(text), expected);
}

#[test]
fn views_and_writes_are_steps_of_the_backward_pass() {
    let text = "x = torch.ones(3, requires_grad=True)\ny = x.clone()\ny[0] = 5\ny[:2].sum().backward()";
    let expected = [
        "sum [] [1.0, 1.0] [1.0, 1.0]",
        "[ ] [] [1.0, 1.0, 0.0] [1.0, 1.0, 0.0]",
        "[ ] = [] [0.0, 1.0, 0.0] [0.0, 1.0, 0.0]",
        "clone [] [0.0, 1.0, 0.0] [0.0, 1.0, 0.0]",
    ];
    assert_eq!(shares(text), expected);
}

#[test]
fn composite_ops_name_their_stages() {
    for (call, expected) in [
        ("x.softmax(-1)", "maximum, shifted, exp, sum, weights"),
        ("nn.LayerNorm(2)(x)", "mean, centred, variance, normalised, scaled, shifted"),
        ("F.cross_entropy(x, torch.tensor([0, 1]))", "log-probabilities, picked, losses, mean"),
        ("F.scaled_dot_product_attention(x, x, x, is_causal=True)", "scores, scaled, masked, weights, weighted values"),
    ] {
        let recording = recorded(&format!("x = torch.eye(2)\ny = {call}"));
        let stages: Vec<&str> = recording.ops().last().unwrap().stages.iter().map(|stage| &*stage.name).collect();
        assert_eq!(stages.join(", "), expected);
    }
}

#[test]
fn the_layers_of_a_model_have_results_with_names_of_their_own() {
    let recording =
        recorded("net = nn.Sequential(nn.Linear(2, 2), nn.ReLU(), nn.Linear(2, 1))\ny = net(torch.ones(2))");
    let names: Vec<String> = recording.ops().iter().skip(1).map(|op| recording.results(op).remove(0).name).collect();
    assert_eq!(names, ["net[0](…)", "net[1](…)", "y"]);
}

#[test]
fn a_script_with_no_seed_draws_the_same_numbers_each_time() {
    let text =
        "print(torch.rand(2), np.random.rand(2), np.random.default_rng().random(2), np.random.default_rng().random(2))";
    let draws = || recorded(text).outputs.iter().map(|output| output.get(0).as_f64()).collect::<Vec<_>>();
    assert_eq!(draws(), draws());
    assert_ne!(draws()[2], draws()[3]);
}
