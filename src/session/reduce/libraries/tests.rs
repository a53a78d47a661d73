use super::definitions;
use crate::reduce::form::check_form;
use crate::reduce::{example_form, form_of_fields, values_of_form};
use crate::{Engine, Handler};
use stepfold_ops::{Cell, Panel};
use stepfold_protocol::reduce::{CompareLibraries, Form, Library, Likeness, TranslateForm};

fn form(op: &str, fields: &[(&str, &str)]) -> Form {
    form_of_fields(op, &fields.iter().map(|&(name, text)| (name.to_owned(), text.to_owned())).collect()).unwrap()
}

/// The outputs, or the first fault with its field.
fn answer(op: &str, fields: &[(&str, &str)]) -> String {
    match values_of_form(&form(op, fields), &Engine::new()) {
        Ok((_, outputs)) => Vec::from_iter(outputs.iter().map(ToString::to_string)).join(" "),
        Err(problems) => format!("{}: {}", problems[0].field.as_deref().unwrap_or_default(), problems[0].message),
    }
}

/// Of NumPy, PyTorch and TensorFlow.
fn likenesses(form: Form) -> Vec<Likeness> {
    let reply = CompareLibraries { session: String::new(), form }.answer(&mut Engine::new()).unwrap();
    reply.answers.iter().map(|answer| answer.likeness).collect()
}

#[test]
fn the_steps_of_every_example_write_its_result() {
    for op in definitions() {
        let (verdict, reduction) = check_form(&example_form(op), &Engine::new(), &mut Default::default());
        let mut reduction = reduction.unwrap_or_else(|| panic!("{}: {:?}", op.name, verdict.errors));
        let steps = Vec::from_iter((0..=reduction.computation.steps()).map(|at| reduction.computation.step(at)));
        assert!(steps.iter().all(|step| !step.sentence.is_empty()), "{}", op.name);
        assert!(steps.iter().flat_map(|step| &step.reads).all(|&cell| reduction.has(cell)), "{}", op.name);
        for (number, output) in reduction.outputs.iter().enumerate() {
            for cell in (0..output.len()).map(|index| Cell::output(number, index)) {
                let step = &steps[reduction.computation.written_at(cell) as usize];
                let written =
                    step.writes.iter().rfind(|write| write.0 == cell).map(|write| write.1.show(output.dtype()));
                assert_eq!(written, Some(output.show(cell.index)), "{}", op.name);
            }
        }
    }
}

#[test]
fn an_op_has_its_own_librarys_meaning() {
    let x = ("x", "[1, 2, 3, 10]");
    assert_eq!([answer("np.median", &[x]), answer("torch.median", &[x])], ["2.5", "2"]);
    assert_eq!([answer("np.var", &[x]), answer("torch.var", &[x, ("correction", "2")])], ["12.5", "25"]);
    assert_eq!(answer("torch.max", &[("x", "[[1, 5], [7, 2]]"), ("dim", "1")]), "[5, 7] [1, 0]");
    assert_eq!(answer("np.sum", &[("x", "[[100, 100]]"), ("dtype", "int8"), ("axis", "0, 1")]), "200");
    assert_eq!(answer("torch.masked_fill", &[x, ("mask", "[1, 0, 0, 0]"), ("value", "-inf")]), "[-inf, 2, 3, 10]");
}

#[test]
fn an_argument_is_one_value_or_is_refused_at_its_field() {
    for text in ["1), (2", "x", "0, keepdims=True", "(1", "7"] {
        assert!(answer("np.sum", &[("axis", text)]).starts_with("attr axis: "), "{text}");
    }
    assert!(answer("torch.cumsum", &[("dim", "")]).starts_with("attr dim: dim is empty"));
}

#[test]
fn a_result_cell_is_linked_to_its_own_row_through_every_stage() {
    let (_, reduction) = check_form(&form("F.layer_norm", &[]), &Engine::new(), &mut Default::default());
    let reduction = reduction.unwrap();
    assert!(reduction.panels().contains(&Panel::Stage(1)));
    let link = |source, result| reduction.computation.link(Cell::input(0, source), Cell::output(0, result)).is_some();
    assert_eq!([0, 1, 2, 3, 4, 5].map(|source| link(source, 4)), [false, false, false, true, true, true]);
    assert_eq!([0, 1, 2, 3, 4, 5].map(|result| link(0, result)), [true, true, true, false, false, false]);
}

#[test]
fn the_incoming_gradient_weighs_each_result_cell() {
    let given = |axis, cotangent| [("x", "[[5, 5], [1, 2]]"), (axis, "1"), ("backward", ""), ("cotangent", cotangent)];
    assert_eq!(answer("Max", &given("axis", "[4, -3]")), "[[2, 2], [-0, -3]]");
    assert_eq!(answer("torch.max", &given("dim", "[4, -3]")), "[[4, 0], [0, -3]]");
    assert_eq!(answer("Sum", &given("axis", "2")), "[[2, 2], [2, 2]]");
    assert!(answer("Sum", &given("axis", "[1, 2, 3]")).starts_with("cotangent: "));
    assert!(answer("np.sum", &given("axis", "")).starts_with("backward: NumPy has no gradients"));
}

#[test]
fn a_form_keeps_its_arguments_in_another_library() {
    let moved = |form: Form, library| TranslateForm { form, library }.answer(&mut Engine::new()).unwrap();
    let sum = form("Sum", &[("x", "[[1, 2]]"), ("axis", "[0, 1]"), ("keep_dims", "")]);
    let in_torch = moved(sum.clone(), Library::PyTorch).form.unwrap();
    assert_eq!(super::call_text(&in_torch).unwrap(), "torch.sum(x, dim=(0, 1), keepdim=True)");
    assert_eq!(moved(in_torch, Library::TensorFlow).form, Some(sum));
    let of_all = moved(form("np.sum", &[("x", "[[1, 2]]")]), Library::TensorFlow).form.unwrap();
    assert_eq!(values_of_form(&of_all, &Engine::new()).unwrap().1[0].to_string(), "3");
    assert_eq!(moved(form("np.median", &[]), Library::TensorFlow).form, None);
}

#[test]
fn the_other_libraries_are_run_and_their_differences_named() {
    use Likeness::*;
    assert_eq!(likenesses(form("np.std", &[])), [Own, Differs, Absent]);
    assert_eq!(likenesses(form("np.var", &[("ddof", "1")])), [Own, Same, Absent]);
    let integers = [("x", "[1, 2]"), ("axis", "0"), ("dtype", "int32")];
    assert_eq!(likenesses(form("Mean", &integers)), [Differs, Refuses, Own]);
    assert_eq!(likenesses(form("Sum", &integers)), [OtherDType, OtherDType, Own]);
    assert_eq!(likenesses(form("ArgMax", &[("x", "[1, nan, 3]"), ("axis", "0")])), [Differs, Differs, Own]);
    assert_eq!(likenesses(form("Cumsum", &[("exclusive", "")])), [Absent, Absent, Own]);
    assert_eq!(likenesses(form("torch.softmax", &[("dim", "0")])), [Absent, Own, Absent]);
    assert_eq!(likenesses(form("Max", &[("x", "[5, 5]"), ("axis", "0"), ("backward", "")])), [Absent, Differs, Own]);
}

/// A refusal here would be a fault of the table, shown to users as one of a library.
#[test]
fn no_library_refuses_the_example_of_a_counterpart() {
    for op in definitions().chain(stepfold_ops::all().filter(|op| !super::counterparts(op.name).is_empty())) {
        let form = example_form(op);
        let reply = CompareLibraries { session: String::new(), form }.answer(&mut Engine::new()).unwrap();
        assert!(reply.answers.iter().all(|answer| answer.likeness != Likeness::Refuses), "{}: {reply:?}", op.name);
    }
}

#[test]
fn the_small_engine_leaves_python_to_the_whole_one() {
    let problems = values_of_form(&form("np.sum", &[]), &Engine::for_reducing()).unwrap_err();
    assert_eq!(problems[0].message, stepfold_protocol::NEEDS_WHOLE_ENGINE);
}
