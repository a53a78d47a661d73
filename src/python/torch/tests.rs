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

/// Each printed tensor with its dtype. The expected texts are PyTorch's values.
fn printed(text: &str) -> Vec<String> {
    recorded(text).outputs.iter().map(|output| format!("{} {output}", output.dtype())).collect()
}

#[test]
fn of_two_zeros_the_first_operand_stays() {
    for call in ["torch.maximum(x, -x)", "x.min(-x)", "x.clamp(min=0)", "x.clamp(0, 1)", "F.relu6(x)"] {
        let text = format!("x = torch.tensor([-0.0, 0.0])\nprint({call}.rsqrt())");
        assert_eq!(printed(&text), ["float32 [-inf, inf]"], "{call}");
    }
    let text =
        "x = torch.tensor(-0.0, requires_grad=True)\nx.maximum(torch.tensor(0.)).rsqrt().backward()\nprint(x.grad)";
    assert_eq!(printed(text), ["float32 inf"]);
}

#[test]
fn a_narrower_operand_is_squared_in_its_own_dtype() {
    for (call, expected) in
        [("torch.atan2(y, a)", 0.2881467040547544), ("F.cosine_similarity(y, a, 0)", 0.4291805129875992)]
    {
        let text = format!(
            "a = torch.tensor([3.3, 0.7])\ny = torch.tensor([0.75, 1.3], dtype=torch.float64, requires_grad=True)\n\
             {call}.sum().backward()\nprint(y.grad)"
        );
        let found = recorded(&text).outputs[0].get(0).as_f64();
        assert!((found - expected).abs() < 1e-13, "{call}: {found}");
    }
}

#[test]
fn a_scalars_dtype_counts_in_a_loss_that_broadcasts_first() {
    let text = "a, b = torch.tensor(3., dtype=torch.float64), torch.ones(2)\n\
                print(F.mse_loss(a, b), F.l1_loss(b, a), F.huber_loss(b, a), F.kl_div(a, b))";
    assert_eq!(printed(text), ["float64 4", "float64 2", "float32 1.5", "float32 -3"]);
}

#[test]
fn a_variance_without_freedom_has_pytorchs_gradient() {
    let gradient = |cells: &str, arguments: &str| {
        printed(&format!(
            "x = torch.tensor({cells}, requires_grad=True)\nx.var({arguments}).backward()\nprint(x.grad + 0)"
        ))
    };
    assert_eq!(gradient("[1., 2, 3]", "correction=5"), ["float32 [inf, NaN, inf]"]);
    assert_eq!(gradient("[1., 2, 3]", "0, correction=3"), ["float32 [-inf, NaN, inf]"]);
    assert_eq!(gradient("[1., 2, 3]", "0, correction=5"), ["float32 [1, 0, -1]"]);
    assert_eq!(gradient("[1.]", "0, correction=3"), ["float32 [0]"]);
}
