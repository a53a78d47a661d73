use stepfold_protocol::lessons::{MarkAnswer, Marking, Part, Shown, Standing, Task, plain_text};
use stepfold_protocol::reduce::Library;

use super::tests::{every_lesson, open_in};
use crate::{Engine, Handler};

const HEAD: &str = "---\nstepfold-lesson: 2\nlibraries: NumPy, PyTorch\n---\n# Title\n";
const ROWS: &str = "given x: (rows, columns), positive\nsolution: x / x.sum(1)[:, None]";

fn lesson(fields: &str) -> String {
    format!("{HEAD}```write\nask: ?\n{fields}\n```\n")
}

fn task(fields: &str) -> Task {
    open_in(&lesson(fields), 0, None, false).unwrap().exercises().next().unwrap().task.clone()
}

fn mark(task: &Task, text: &str) -> Marking {
    MarkAnswer { task: task.clone(), text: text.to_owned() }.answer(&mut Engine::new()).unwrap()
}

fn text(shown: &Shown) -> String {
    match shown {
        Shown::Text(text) => text.clone(),
        Shown::Grid { rows, .. } => Vec::from_iter(rows.iter().map(|row| row.join(" "))).join("; "),
    }
}

/// A line for each answer, with what the learner is shown.
fn told(fields: &str, answers: &[&str]) -> String {
    let task = task(fields);
    let line = |answer: &&str| {
        let Marking { standing, remark, problems, inputs, results, .. } = mark(&task, answer);
        let results = results.into_iter().flat_map(|it| it.yours.into_iter().chain([it.wanted]));
        let figures = inputs.into_iter().chain(results).map(|(name, value)| format!(" | {name}: {}", text(&value)));
        let places = problems.iter().map(|it| format!(" @{}:{}", it.line.unwrap_or(0), it.column.unwrap_or(0)));
        format!("{standing:?}: {remark}{}\n", String::from_iter(figures.chain(places)))
    };
    answers.iter().map(line).collect()
}

fn standings(fields: &str, answers: &[&str]) -> Vec<Standing> {
    let task = task(fields);
    answers.iter().map(|answer| mark(&task, answer).standing).collect()
}

#[test]
fn every_built_in_exercise_accepts_its_solution_and_explains_its_traps() {
    for (id, text) in every_lesson() {
        let lesson = open_in(&text, 0, None, false).unwrap_or_else(|why| panic!("{id}: {why}"));
        for &library in &lesson.libraries {
            open_in(&text, 1, Some(library), false).unwrap_or_else(|why| panic!("{id} in {library:?}: {why}"));
        }
        for task in lesson.exercises().map(|exercise| &exercise.task) {
            assert!(mark(task, &task.solution).standing.passes() && !task.traps.is_empty(), "{id}");
            for (trap, hint) in &task.traps {
                let marking = mark(task, trap);
                assert!(!marking.standing.passes() && marking.steps.is_some(), "{id}: {trap}");
                assert_eq!(plain_text(&marking.hint), plain_text(hint), "{id}: {trap}");
            }
        }
    }
}

#[test]
fn an_answer_can_take_any_form_in_either_library() {
    let answers = [
        "s = np.sum(x, axis=1, keepdims=True)\nx = x / s",
        "    s = x.sum(dim=-1, keepdim=True)\n    return x * (1 / s)\n",
        "def normalise(m):\n    return (m.T / m.T.sum(0)).T",
        ">>> print(np.array([row / sum(row) for row in x]))",
    ];
    assert_eq!(standings(ROWS, &answers), [Standing::Tested; 4]);
}

#[test]
fn a_wrong_answer_gets_its_smallest_input_and_a_fault_its_place() {
    let answers = [
        "x / x.sum()",
        "x / x.sum(1)",
        "x / x.sum(1)[:, None] if len(x) != x.shape[1] or len(x) < 3 else x",
        "s = x.sum(1)\nreturn x / t",
        "x / (",
        "x.shape",
        "x /= x.sum(1)[:, None]",
        "while True:\n    pass\nx",
    ];
    insta::assert_snapshot!(told(ROWS, &answers), @r"
    Wrong: It gives another answer on this input, the smallest that was found. | x: 1; 1 | Your result: 0.5; 0.5 | The right result: 1; 1
    Wrong: On this input, its result has the shape (2, 2), where (2, 1) is wanted. | x: 1; 2 | Your result: 1 0.5; 2 1 | The right result: 1; 1
    Wrong: It gives another answer on this input, the smallest that was found. | x: 1 1 1; 1 1 1; 1 1 1 | Your result: 1 1 1; 1 1 1; 1 1 1 | The right result: 0.3333 0.3333 0.3333; 0.3333 0.3333 0.3333; 0.3333 0.3333 0.3333
    Wrong: In NumPy, it stops with an error on this input. | x: 4 | The right result: 1 @2:12
    Unjudged: Mend the marked place, and check again. @1:5
    Wrong: It gives a tuple, where one tensor is wanted. | x: 4 | The right result: 1
    Disallowed: The values are right. But it writes into x, which its caller still needs. Make a new tensor instead.
    Unjudged: stepfold could not run it to its end on this input. | x: 4 | The right result: 1 @1:7
    ");
}

#[test]
fn what_is_forbidden_goes_by_what_ran() {
    let fields = "given x: (n,)\nsize n: 2\nforbid: loops, sum\nmost ops: 3\nsolution: x @ np.ones(2)";
    let answers = [
        "x.sum()",
        "from numpy import sum as total\ntotal(x)",
        "getattr(x, 'su' + 'm')()",
        "np.add.reduce(x)",
        "t = 0\nfor cell in x:\n    t = t + cell\nt",
        "from functools import reduce\nreduce(np.add, x)",
        "def f(x):\n    return x[0] + f(x[1:]) if len(x) else 0",
        "x[0] + x[1] + 0 * x[0]",
    ];
    insta::assert_snapshot!(told(fields, &answers), @r"
    Disallowed: The values are right. But it uses sum, which the task forbids. @1:1
    Disallowed: The values are right. But it uses sum, which the task forbids. @2:1
    Disallowed: The values are right. But it uses sum, which the task forbids. @1:1
    Disallowed: The values are right. But it uses sum, as add.reduce, which the task forbids. @1:1
    Disallowed: The values are right. But it goes through items one by one, and the task allows no loop. @2:1
    Disallowed: The values are right. But it goes through items one by one, and the task allows no loop. @2:1
    Disallowed: The values are right. But it goes through items one by one, and the task allows no loop. @2:19
    Disallowed: The values are right. But it runs 6 ops, and the task allows 3.
    ");
    let allowed = ["a, b = x\nsum = a + b", "x[0] + x[1] if len(x) else x.sum()"];
    assert_eq!(standings(fields, &allowed), [Standing::Tested; 2]);
}

#[test]
fn rounding_is_excused_and_nothing_else() {
    let centre = "given x: (n,), float32\nsolution: x - x.mean()";
    let answers = ["x - (x / len(x))[::-1].sum()", "(x + 1e9) - (x.mean() + 1e9)", "x - x.mean() * 1.001"];
    assert_eq!(standings(centre, &answers), [Standing::Tested, Standing::Wrong, Standing::Wrong]);
    let step = "given x: (n,)\nsolution: (x > 0) * 1.0";
    assert_eq!(standings(step, &["(x >= 0) * 1.0", "x > 0"]), [Standing::Wrong, Standing::Disallowed]);
}

#[test]
fn a_faulty_exercise_is_reported_at_its_line() {
    let blocks = [
        "solution: x",
        "given x: n\nsolution: x",
        "given x: (n,), postive\nsolution: x",
        "given x: (n,)\nsize m: 2\nsolution: x",
        "given x: (n,)\nforbid: sofmax\nsolution: x",
        "given x: (n,)\nforbid: sum\nsolution: x.sum()",
        "given x: (n,)\nsolution: x[1]",
        "given x: (n,)\nassume: x > 5000\nsolution: x",
        "given x: (n,), positive\nsolution: x\ntrap: abs(x)",
        "given x: (n,)\nsolution: x\nsolution in PyTorch: x[::-1].flip(0)",
        "given x: (n,)\nsolution: x\nsolution in TensorFlow: x",
    ];
    let told = blocks.map(|fields| open_in(&lesson(fields), 0, None, true).unwrap_err());
    insta::assert_snapshot!(told.join("\n"), @r"
    8: Add a line for each input, as in given x: (rows, columns).
    8: Start with the shape, such as (rows, columns), or () for a scalar. Or write size.
    8: postive is no dtype, and not positive, any, a range such as 0..9, or below AXIS.
    9: No input has an axis named m. Did you mean n?
    9: There is no function named sofmax to forbid. Did you mean softmax?
    10: The solution must meet its own task. But it uses sum, which the task forbids.
    9: The solution fails. The index 1 is outside axis 0, which has the size 1. Its positions are 0 to 0.
    10: Too few inputs are left to test with. An input needs at most 400 cells, every assume line true, and no NaN or overflow from the solution.
    10: This trap passes the task. Make it wrong, or allow inputs that show it up.
    10: In PyTorch: The solution fails. A slice of a tensor cannot have a negative step. Use x.flip(dim).
    10: Add TensorFlow to a line for libraries in the header.
    ");
}

#[test]
fn a_rule_is_judged_by_check_and_by_cost() {
    let answers = [
        "x * 8 => x << 2",
        "x * 4 => x << 2 for int32",
        "x * 8 => (x * 4) << 1 for int32",
        "// assumes: exact arithmetic\nx * 8 => x << 4",
        "x * 8 => y",
    ];
    insta::assert_snapshot!(told("program: a * 8\na: array(3, dtype=int32)\nforbid: *\nsolution: x * 8 => x << 3", &answers), @r"
    Wrong: The rule changes the answer on this input. | x: int32, scalar: 1 | After your rule: 4 | Without it: 8
    Disallowed: Check finds no fault in the rule. But it does not fire on this program.
    Disallowed: Check finds no fault in the rule. But the program still has a * afterwards.
    Disallowed: It assumes exact arithmetic, and this task's rule must always hold.
    Unjudged: Mend the marked place, and check again. @1:10
    ");
}

#[test]
fn a_wrong_rule_is_refuted_in_the_tasks_own_dtype() {
    let task = task("program: a * 7\na: array(6, dtype=int32)\nsolution: x * 7 => (x << 3) - x for int32");
    let Marking { standing, inputs, .. } = mark(&task, "x * 7 => x + x");
    assert_eq!(standing, Standing::Wrong);
    assert!(inputs[0].0.starts_with("x: int32"), "{inputs:?}");
    assert!(mark(&task, "x * 7 -> x").remark.contains("the arrow =>"));
}

fn prose(text: &str, library: Option<Library>) -> Result<String, String> {
    let parts = open_in(text, 0, library, false)?.parts;
    Ok(parts.iter().map(|part| if let Part::Prose(nodes) = part { plain_text(nodes) } else { String::new() }).collect())
}

#[test]
fn a_lesson_follows_the_chosen_library() {
    let block = "```let\nop: Mean\ndtype: int32\nx: [1, 2]\naxis: 0\nfails in PyTorch: true\n```";
    let text = format!("{HEAD}{block}\n{{{{library}}}}: {{{{result}}}}\n```prose in PyTorch\n!\n```");
    let read = [None, Some(Library::PyTorch), Some(Library::TensorFlow)].map(|it| prose(&text, it).unwrap());
    assert_eq!(read, ["NumPy: 1.5", "PyTorch: an error!", "NumPy: 1.5"]);
    let calls = |line: &str| prose(&format!("{HEAD}```calls\nx: [1, 3]\n{line}\n```"), None);
    assert_eq!(calls("NumPy: int(x.sum())").unwrap(), "NumPyint(x.sum())4");
    assert!(calls("PyTorch: x.mean()").unwrap().contains("An error."));
    assert!(calls("NumPy: y.sum()").is_err() && calls("NumPy: np.summ(x)").is_err());
}

#[test]
fn format_1_has_no_formulas_and_no_new_blocks() {
    let old = |body: &str| prose(&format!("---\nstepfold-lesson: 1\n---\n# Title\n{body}"), None);
    assert_eq!(old("From $5-$6, or $\\x$ and $$y$$").unwrap(), "From $5-$6, or $\\x$ and $$y$$");
    assert_eq!(old("```write\nread: 1\n```\n```prose\na\n```").unwrap(), "read: 1\na\n");
    assert!(old("```write\nask: ?\nsolution: x\n```").unwrap_err().contains("stepfold-lesson: 2"));
}

#[test]
fn a_formula_is_a_tree_of_mathml_and_its_faults_have_their_lines() {
    let read = |body: &str| prose(&format!("{HEAD}{body}"), None);
    assert_eq!(read(r"$a < b \text{<mi>\&}$ costs \$5").unwrap().replace('\\', ""), "a<b<mi>& costs $5");
    let deep = format!("${}x{}$", r"\sqrt{".repeat(30), "}".repeat(30));
    let faulty = [r"$\sqr{x}$", r"$\operatorname{<mi>}$", r"$\def\a{\a\a}\a$", "$x^{{n}}$", &deep];
    for formula in faulty {
        assert!(read(&format!("Text.\n\n{formula}")).unwrap_err().starts_with("8: "), "{formula}");
    }
    let tex =
        r"\left(\frac{é_1^2}{\sqrt[3]y}\right)\not=\begin{array}{c|l}1&\color{red}2\\[1em]\hline\text{a b}\end{array}%";
    for (at, _) in tex.char_indices() {
        for half_typed in [&tex[..at], &tex[at..]] {
            assert!(read(&format!("$${half_typed}$$")).map_or_else(|why| why.starts_with("6: "), |_| true));
        }
    }
}
