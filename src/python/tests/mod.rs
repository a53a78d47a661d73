//! `tests/conformance/python.jsonl` has the libraries' numbers. These test their text, and what is stepfold's own.

mod manual;

use stepfold_tensor::Tensor;
use stepfold_trace::Recording;

use crate::{Library, Options, run};

fn sampled(text: &str) -> Recording {
    run(text, &Options { uses_samples: true, ..Options::default() })
}

/// What a script prints, and then its fault after the text that it blames.
fn outcome(text: &str) -> String {
    let recording = run(text, &Options::default());
    let fault = recording
        .fault
        .as_ref()
        .map(|fault| format!("`{:.30}`: {}", &text[fault.diagnostic.span.unwrap().range()], fault.diagnostic));
    recording.printed(recording.last_step()).to_owned() + &fault.unwrap_or_default()
}

#[test]
fn scripts_print_what_python_prints() {
    for block in include_str!("transcripts.txt").split("# --- ").skip(1) {
        let expected: Vec<&str> = block.lines().filter_map(|line| line.strip_prefix("#>")).collect();
        let printed: Vec<String> =
            outcome(&format!("# {block}")).lines().map(|line| format!(" {line}").trim_end().to_owned()).collect();
        assert_eq!(printed, expected, "{block}");
    }
}

#[test]
fn a_narrow_array_is_converted_before_it_is_computed_with() {
    assert!(outcome("np.ones(2).astype(ml_dtypes.int4).sum()").contains("does not run sum on int4. Convert the array"));
    assert!(outcome("torch.ones(2).to(torch.float8_e5m2) * 2").ends_with("first, with .float()."));
}

#[test]
fn a_pasted_script_runs_as_a_clean_one() {
    for pasted in [
        "    for i in [1]:\n        print('it’s', i)\n",
        "x = 1\n    for i in [x]:\n        print(\"it’s\", i)",
        "\u{feff}for i in [2 − 1]:\r\n\u{a0}\u{a0}print(“it’s”, i)\r\n",
        "```python\n%matplotlib inline\n!pip install einops\nimport matplotlib.pyplot as plt\nprint('it’s', 1)\n```",
        "  >>> for i in [1]:\n  ...     print('it’s', i)\n  ...\n  it’s 1",
        "In [1]: for i in [1]:\n   ...:     print('it’s', i)\nit’s 1",
        "def f():\n    '''\n    >>> f()\n    '''\n    print('it’s', 1)\nf()",
    ] {
        assert_eq!(outcome(pasted), "it’s 1\n", "{pasted}");
    }
    assert!(outcome("  >>> “a” + nothing").starts_with("`nothing`"));
}

#[test]
fn a_fault_has_its_place_and_the_lines_above_it_run() {
    let faulty = [
        "x = (1,\ny = 2",
        "for i in range(3):\n    print(2)\n    y = = 1",
        "print 'a'",
        "np.ones(3).sum(dim=0)",
        "np.sum([1], out=1)",
        "np.arnage(3)",
        "import pandas as pd\npd.DataFrame()",
        "try:\n    np.fft\nexcept Exception:\n    pass",
        "a = np.ones((3, 4))\nb = a.sum(1)\na / b",
        "a = np.ones((2, 3))\na @ a",
        "np.arange(4)[4 / 2]",
        "total += 1",
        "match 1:\n    case _: pass",
    ];
    let outcomes = faulty.map(|text| outcome(&format!("print(1)\n{text}")).strip_prefix("1\n").unwrap().to_owned());
    insta::assert_snapshot!(outcomes.join("\n"), @r"
    `(`: This `(` is never closed.
    `=`: Expected a value, such as x or 2, but found `=`.
    `'a'`: Python 3 needs brackets around what it prints: print(x).
    `dim=0`: stepfold knows no argument dim of sum. Here it is called axis.
    `out=1`: stepfold does not read the argument out of sum. Leave it out.
    `arnage`: stepfold does not have numpy.arnage. Did you mean arange?
    `pd`: stepfold does not have pandas. It reads NumPy, PyTorch, einops and math.
    `fft`: stepfold does not have numpy.fft.
    `a / b`: a has the shape (3, 4) and b has (3,), which do not broadcast. Lined up from the right, sizes must be equal or 1, but 4 meets 3.
    `a @ a`: a has the shape (2, 3) and a has (2, 3). The product pairs axis 1 of the first with axis 0 of the second, so their sizes must be equal, but they are 3 and 2.
    `np.arange(4)[4 / 2]`: An index must be an integer, and 2.0 is a float. To divide, use // and not /.
    `total`: total has no value yet. Define it above this line.
    `match 1`: stepfold does not read `match`. Use `if` and `elif`.
    ");
}

#[test]
fn a_clash_names_both_operands_and_their_axes() {
    let recording = sampled("rows = np.ones((3, 4))\nsums = rows.sum(axis=1)\nnp.maximum(rows, sums)");
    let sides = recording.fault.unwrap().clash.unwrap().sides.map(|side| (side.name, side.shape, side.axis));
    assert_eq!(sides, [("rows".to_owned(), vec![3, 4], Some(1)), ("sums".to_owned(), vec![3], Some(0))]);
}

#[test]
fn what_never_ends_or_nests_too_deeply_is_stopped() {
    for (text, reason) in [
        ("while True:\n    x = [0] * 2_000_000", "limit on work"),
        ("np.broadcast_to(1.0, (40000, 40000)) + 1", "limit on work"),
        ("def f(n):\n    return f(n + 1)\nf(0)", "too deep"),
        ("def g():\n    yield from g()\nlist(g())", "too deep"),
        ("a = []\na.append(a)\nprint(a)", "too deep"),
        (&format!("x{}", "[0]".repeat(1000)), "too deep"),
        (&"(]".repeat(3000), "nested more than"),
        (&"not ".repeat(3000), "nested more than"),
        (&"1 + ".repeat(3000), "too long a chain"),
        ("'a' * 10 ** 12", "A string can hold"),
        ("9 ** 9 ** 9", "128 bits"),
    ] {
        assert!(outcome(text).contains(reason), "{text:.60}: {}", outcome(text));
    }
    assert_eq!(outcome(&format!("{}1{}", "(".repeat(250), ")".repeat(250))), "1\n");
    assert_eq!(outcome("a = []\nfor i in range(20000):\n    a = [a]\na = 0\na"), "0\n");
}

#[test]
fn a_name_that_is_never_defined_is_an_input() {
    let recording = sampled("h = np.zeros((n, 3)) + table[ids]\nh = np.where(mask, h, 0)\nx = x @ h");
    assert!(recording.fault.is_none());
    let inputs: Vec<String> =
        recording.inputs.iter().map(|it| format!("{} {} {:?}", it.name, it.value.dtype(), it.value.shape())).collect();
    assert_eq!(inputs, ["n int64 []", "table float64 [3, 3]", "ids int64 [3]", "mask bool [3, 3]", "x float64 [3, 3]"]);
    assert!(sampled("y = x + 1\nx = 2").fault.unwrap().diagnostic.message.contains("Define it above"));
}

#[test]
fn a_given_value_stands_before_a_built_in_name_and_a_later_assignment() {
    for (name, text) in [("e", "e * 2"), ("sum", "sum * 2"), ("x", "x *= 2\nx"), ("x", "y = x * 2\nx = 0\ny")] {
        let named_inputs = vec![(name.to_owned(), Tensor::from_vec(&[1], vec![21.0]).unwrap())];
        let recording = run(text, &Options { named_inputs, ..Options::default() });
        assert_eq!(recording.outputs[0].get(0).as_f64(), 42.0, "{text}");
    }
}

#[test]
fn the_library_is_chosen_only_where_the_spelling_leaves_it_open() {
    let variance = |text: &str, library| {
        let x = Tensor::from_vec(&[2], vec![1.0, 3.0]).unwrap();
        let recording = run(text, &Options { library, inputs: vec![x], ..Options::default() });
        (recording.outputs[0].get(0).as_f64(), recording.is_library_guessed)
    };
    assert_eq!(variance("x.var()", None), (1.0, true));
    assert_eq!(variance("x.var()", Some(Library::PyTorch)), (2.0, true));
    assert_eq!(variance("x.var(dim=0)", Some(Library::NumPy)), (2.0, false));
    assert_eq!(variance("x.double().var()", None), (2.0, false));
    assert_eq!(variance("np.var(x)", Some(Library::PyTorch)), (1.0, false));
    assert_eq!(variance("sum(relu(x), axis=0)", None), (4.0, true));
}

#[test]
fn comments_name_axes_and_their_positions() {
    let text = "# token: the cat sat\n# note: no axis\na = q  # (B, T) @ (T, C) -> (token, 4)\nb = a  # scaled (roughly)\n\
                c = a  # [class]; class: ice cream, tea\nd = a  # as f(x, y)";
    let labels = sampled(text).labels;
    let mut axes: Vec<_> =
        labels.of_statement.iter().map(|(&start, names)| (&text[start..=start], names.join("|"))).collect();
    axes.sort();
    assert_eq!(axes, [("a", "token|".to_owned()), ("c", "class".to_owned())]);
    let mut positions: Vec<_> =
        labels.positions.iter().map(|(axis, words)| format!("{axis}={}", words.join("|"))).collect();
    positions.sort();
    assert_eq!(positions, ["class=ice cream|tea", "token=the|cat|sat"]);
}

#[test]
fn each_op_has_a_sentence_about_its_own_arguments() {
    let recording =
        sampled("a = x.sum(axis=1)\nb = np.concatenate([x, y], 1)\nc = np.where(x > 0, 1, y)\nx[0] = a\nx.std()");
    let sentences: Vec<&str> = recording.ops().iter().map(|op| &*op.sentence).collect();
    assert_eq!(
        sentences,
        [
            "Adds up {0} along axis 1.",
            "Joins {0} and {1} end to end along axis 1.",
            "Marks where {0} is greater than {1}.",
            "Takes {1} where {0} is true, and {2} where it is false.",
            "Writes {1} into the cells of {0} that the subscript names.",
            "Takes the square root of the variance of {0} over all its cells.",
        ]
    );
    let stages: Vec<&str> = recording.ops()[5].stages.iter().map(|stage| &*stage.name).collect();
    assert_eq!(stages, ["mean", "centred", "squares", "sum of squares", "variance"]);
}

#[test]
fn an_array_lacks_the_names_that_only_numpy_has() {
    assert!(["amax", "amin", "around"].iter().all(|name| outcome(&format!("np.ones(2).{name}()")).contains(name)));
}
