use super::*;
use crate::Handler;
use crate::reduce::form::check_form;
use crate::reduce::{example_form, form_of_fields};
use stepfold_protocol::Source;
use stepfold_protocol::reduce::{
    Body, CellFrame, Data, EditCell, Export, ExportFormat, Fill, Form, FormInput, Frame, GetFrame, GetMap, GetResult,
    GetSnippets, ListOps, Mark, OpenReduction, PanelFrame, Pattern, Region, Save, Verdict, View,
};

const SESSION: &str = "test";

fn form(op: &str, dtype: DType, inputs: &[&str]) -> Form {
    let inputs = inputs.iter().map(|&text| FormInput::text(text)).collect();
    Form { op: op.to_owned(), dtype: Some(dtype), inputs, ..Form::default() }
}

fn open(engine: &mut Engine, form: Form) -> Verdict {
    OpenReduction { session: SESSION.to_owned(), form }.answer(engine).unwrap()
}

fn at(step: u64) -> GetFrame {
    GetFrame { session: SESSION.to_owned(), step, ..GetFrame::default() }
}

/// Each panel on a line, with each cell's marks after it.
fn picture(frame: &Frame) -> String {
    let cell = |cell: &CellFrame| {
        cell.marks.iter().fold(cell.label.clone(), |text, mark| format!("{text}:{mark:?}").to_lowercase())
    };
    let line = |panel: &PanelFrame| match &panel.body {
        Body::Numbers { slabs, .. } => {
            format!(
                "{} {}",
                panel.symbol,
                Vec::from_iter(slabs.iter().flat_map(|slab| &slab.cells).map(cell)).join(" ")
            )
        }
        other => format!("{} {other:?}", panel.symbol),
    };
    Vec::from_iter(frame.panels.iter().map(line)).join("\n")
}

fn complaints(form: Form) -> String {
    let errors = open(&mut Engine::new(), form).errors;
    let line = |each: &stepfold_protocol::Problem| format!("{}: {}", each.field.as_deref().unwrap(), each.message);
    Vec::from_iter(errors.iter().map(line)).join("\n")
}

#[test]
fn a_frame_marks_what_is_read_and_written() {
    let mut engine = Engine::new();
    let verdict = open(&mut engine, form("Max", DType::Float32, &["[[3, 9, 4], [7, 1, 8]]", "-1"]));
    let understood = Vec::from_iter(verdict.inputs.iter().flatten().map(|input| &*input.understood));
    assert_eq!((understood, verdict.steps), (vec!["float32, 2 × 3", "axis 1, of size 3"], Some(6)));
    insta::assert_snapshot!(picture(&at(5).answer(&mut engine).unwrap()), @r"
    x 3 9 4 7:seen 1:read:seen 8:lane
    result 9 8:target:pending
    ");
    let pointing = GetFrame { pointed: Some(Cell::output(0, 0)), ..at(0) };
    insta::assert_snapshot!(picture(&pointing.answer(&mut engine).unwrap()), @r"
    x 3:linked 9:linked 4:linked 7 1 8
    result 9:pending 8:pending
    ");
}

#[test]
fn each_fault_is_shown_in_its_own_field() {
    let faults = [
        form("Max", DType::Int8, &["[[1, 300], [3, 4]]", "one"]),
        form("Max", DType::Float32, &["[[1, 2], [3]]", "1"]),
        form("Max", DType::Float32, &["[[1, 2], [3, 4]]", "2"]),
        form("UnsortedSegmentSum", DType::Float32, &["[1, 2]", "[0, 5]", "2"]),
        form("Maxx", DType::Float32, &[]),
        form("Max", DType::Float32, &["1"]),
    ];
    insta::assert_snapshot!(faults.map(complaints).join("\n"), @r#"
    input 0: 300 does not fit in int8, which holds -128 to 127. Change it, or choose another dtype.
    input 1: `one` is not a whole number. Write a whole number, such as 1.
    input 0: This row has 1 value, but the first has 2. Give every row the same length.
    input 1: There is no axis 2: x has 2 axes. Use 0 or 1, or -1 or -2 to count from the end.
    input 1: ids[1] is 5, but num_segments is 2. Use an id below 2, or raise num_segments to 6.
    op: stepfold has no op named "Maxx". Did you mean Max?
    op: Max takes 2 inputs (input and axis), but got 1.
    "#);
}

#[test]
fn the_last_good_picture_outlasts_a_fault() {
    let mut engine = Engine::new();
    open(&mut engine, form("Sum", DType::Int32, &["[1, 2]", "0"]));
    assert_eq!(open(&mut engine, form("Sum", DType::Int32, &["[1, 2", "0"])).steps, None);
    assert_eq!(at(u64::MAX).answer(&mut engine).unwrap().results, ["3"]);
}

#[test]
fn a_printout_keeps_its_dtype_until_another_is_chosen() {
    let pasted = form("Sum", DType::Float32, &["array([100, 100], dtype=int8)", "0"]);
    let dtypes = [false, true].map(|converts| open(&mut Engine::new(), Form { converts, ..pasted.clone() }).dtype);
    assert_eq!(dtypes, [Some(DType::Int8), Some(DType::Float32)]);
}

#[test]
fn every_example_opens_and_can_be_pointed_at_in_every_step() {
    let catalog = ListOps {}.answer(&mut Engine::new()).unwrap();
    assert_eq!(catalog.ops.len(), stepfold_ops::all().count());
    for op in catalog.ops {
        let mut engine = Engine::new();
        let verdict = open(&mut engine, op.example);
        assert_eq!(verdict.errors, [], "{}", op.name);
        let panels = Reduction::of(&mut engine, SESSION).unwrap().panels();
        for step in 0..=verdict.steps.unwrap() {
            let cell = Some(Cell { panel: panels[step as usize % panels.len()], index: step as usize / 3 });
            let frame = GetFrame { pointed: cell, selected: cell, ..at(step) }.answer(&mut engine).unwrap();
            assert!(!frame.sentence.is_empty(), "{} at step {step}", op.name);
        }
        assert!(!picture(&at(u64::MAX).answer(&mut engine).unwrap()).contains("pending"), "{}", op.name);
    }
}

#[test]
fn a_large_tensor_is_a_map_that_zooms_to_the_cell_being_read() {
    let mut engine = Engine::new();
    let mut large = form("Max", DType::Int32, &["", "1"]);
    let fill = Fill { pattern: Pattern::Range, dtype: DType::Int32, shape: "300 × 400".into(), seed: 0 };
    large.inputs[0].data = fill.answer(&mut engine).unwrap().data;
    open(&mut engine, large);
    let step = 123 * 400 + 45 + 1;
    let input = at(step).answer(&mut engine).unwrap().panels.remove(0);
    let Body::Map { states, pins, columns, .. } = &input.body else { panic!("{:?}", input.body) };
    assert_eq!(states.matches(['l', 's']).count(), *columns);
    assert_eq!(*pins, [(123.5 / 300.0, 45.5 / 400.0, Mark::Read)]);

    let map = |region| GetMap { session: SESSION.to_owned(), panel: input.panel, region };
    let whole = map(input.region.clone()).answer(&mut engine).unwrap();
    assert_eq!((whole.rows, &*whole.low, &*whole.high), (150, "200.5", "119798.5"));
    assert!(map(Region { ranges: vec![(0, 301), (0, 400)], ..input.region }).answer(&mut engine).is_err());

    let views = vec![View { panel: input.panel, zoom: input.deepest_zoom.unwrap(), at: Vec::new() }];
    assert!(picture(&GetFrame { views, ..at(step) }.answer(&mut engine).unwrap()).contains(" 49245:read"));
}

#[test]
fn every_pattern_reads_back_in_every_dtype() {
    for pattern in [Pattern::Range, Pattern::Random, Pattern::Ties, Pattern::Special, Pattern::Waves] {
        for dtype in DType::ALL {
            let fill = Fill { pattern, dtype, shape: "[2, 3]".into(), seed: 7 };
            let Data::Text(text) = fill.clone().answer(&mut Engine::new()).unwrap().data else { panic!() };
            let read = stepfold_data::parse(&text, Some(dtype)).unwrap();
            assert_eq!(read, super::fill::generate(&fill, dtype).unwrap(), "{text}");
        }
    }
}

#[test]
fn a_cell_is_edited_in_the_text_or_refused() {
    let input = FormInput { data: Data::File(Source::text("[1, 2, 3]")), ..FormInput::text("") };
    let edit = |text: &str| {
        EditCell { input: input.clone(), dtype: DType::Int8, index: 1, text: text.into() }.answer(&mut Engine::new())
    };
    assert_eq!(edit("-7").unwrap().text, "[1, -7, 3]");
    assert!(["300", "", "[1, 2]"].map(edit).iter().all(Result::is_err));
}

#[test]
fn new_bytes_under_a_blobs_id_are_read_anew() {
    let (mut engine, mut form) = (Engine::new(), form("Neg", DType::Int32, &[""]));
    form.inputs[0].data = Data::File(Source { blob: Some("x".into()), ..Source::default() });
    for (text, cells) in [("[1, 2]", 2), ("[1, 2, 3]", 3)] {
        engine.put_blob("x", text.into());
        assert_eq!(open(&mut engine, form.clone()).inputs[0].as_ref().unwrap().shape, [cells]);
    }
}

#[test]
fn nothing_is_handed_over_while_a_field_is_invalid() {
    let mut engine = Engine::new();
    let session = || SESSION.to_owned();
    for (text, is_valid) in [("[1, 2]", true), ("[1, 2", false), ("[1, 3]", true)] {
        open(&mut engine, form("Sum", DType::Int32, &[text, "0"]));
        let (panel, format) = (Panel::Output(0), ExportFormat::Text);
        let answered = [
            Export { session: session(), panel, format }.answer(&mut engine).is_ok(),
            Save { session: session(), panel: Panel::Input(0), format, to: "x".into() }.answer(&mut engine).is_ok(),
            GetResult { session: session() }.answer(&mut engine).is_ok(),
            GetSnippets { session: session() }.answer(&mut engine).is_ok(),
        ];
        assert_eq!(answered, [is_valid; 4]);
    }
}

#[test]
fn an_index_that_is_no_whole_number_is_told_what_to_write() {
    let with = |op: &str, position: usize, text: &str| {
        let mut form = example_form(stepfold_ops::find(op).unwrap());
        form.inputs[position] = FormInput::text(text);
        complaints(form)
    };
    let attr = |op: &str, name: &str, text: &str| {
        let mut form = example_form(stepfold_ops::find(op).unwrap());
        form.attrs.insert(name.into(), text.into());
        complaints(form)
    };
    let said = [
        with("Sum", 1, "None"),
        with("ArgMax", 1, "1.5"),
        with("Cumsum", 1, " "),
        with("Reshape", 1, "(None, 2)"),
        with("TopKV2", 1, "99999999999"),
        with("GatherV2", 1, "array([0., 0.5], dtype=float32)"),
        attr("MaxPool", "ksize", ""),
        attr("Pack", "axis", "None"),
    ];
    insta::assert_snapshot!(said.join("\n"), @r"
    input 1: `None` is not a whole number. Write an axis, such as 0, or -1 for the last. For every axis, write [0, 1].
    input 1: `1.5` is not a whole number. Write an axis, such as 0, or -1 for the last.
    input 1: Axis is empty. Write an axis, such as 0, or -1 for the last.
    input 1: `None` is not a whole number. Write whole numbers, such as [3, -1].
    input 1: 99999999999 is out of range. Write a whole number, such as 3.
    input 1: `0.5` is not a whole number. Write whole numbers, such as [2, 0, 2].
    attr ksize: ksize is empty, but must be a list of whole numbers. Write one such as [1, 2, 2, 1].
    attr axis: axis is None, but must be a whole number. Write one such as 1.
    ");

    for op in stepfold_ops::all() {
        let count = op.example.inputs.len();
        let is_index = |&at: &usize| matches!(op.input_at(at, count).0.typing, stepfold_ops::Typing::Own(allowed, _) if allowed.iter().all(DType::is_integer));
        for position in (0..count).filter(is_index) {
            for text in ["None", "1.5", "", "[0, nan]"] {
                let said = with(op.name, position, text);
                assert!(said.contains("Write ") && !said.contains("NaN") && !said.contains("dtype"), "{said}");
            }
        }
    }
}

#[test]
fn a_matrix_is_offered_the_axes_that_a_window_needs() {
    let windowed = stepfold_ops::all().filter(|op| op.family == stepfold_ops::Family::Window);
    for op in windowed {
        let mut form = example_form(op);
        form.inputs.fill(FormInput::text("[[1, 2], [3, 4]]"));
        if form.attrs.contains_key("ksize") && op.name.contains("3D") {
            form.attrs.insert("ksize".into(), "[1, 1, 2, 2, 1]".into());
        }
        let refused = open(&mut Engine::new(), form.clone());
        let taken = open(&mut Engine::new(), Form { adds_axes: true, ..form });
        assert_eq!((refused.steps, taken.errors), (None, Vec::new()), "{}", op.name);
        for (before, after) in refused.inputs.iter().flatten().zip(taken.inputs.iter().flatten()) {
            assert_eq!((before.offered_shape.as_ref(), &after.offered_shape), (Some(&after.shape), &None));
        }
    }
    let offered = |op: &str, position, format, sizes: &[usize]| {
        let op = stepfold_ops::find(op).unwrap();
        stepfold_ops::with_all_axes(op, &op.inputs[position], format, sizes).unwrap_or_default()
    };
    assert_eq!(offered("MaxPool", 0, None, &[4, 5]), [1, 4, 5, 1]);
    assert_eq!(offered("MaxPool", 0, Some("NCHW"), &[4, 5]), [1, 1, 4, 5]);
    assert_eq!(offered("AvgPool", 0, None, &[4, 5, 3]), [1, 4, 5, 3]);
    assert_eq!(offered("Conv2D", 1, Some("NCHW"), &[2, 3]), [2, 3, 1, 1]);
    assert_eq!(offered("Conv3D", 0, None, &[4, 5]), [1, 1, 4, 5, 1]);
    assert!(offered("BiasAdd", 0, None, &[4, 5]).is_empty());
}

#[test]
fn a_default_dtype_gives_way_to_what_the_data_needs() {
    let dtype_of = |op: &str, texts: &[&str], adapts: bool| {
        let inputs = texts.iter().map(|&text| FormInput::text(text)).collect();
        let form = Form { op: op.to_owned(), dtype: Some(DType::Float32), adapts, inputs, ..Form::default() };
        let verdict = check_form(&form, &Engine::new(), &mut Default::default()).0;
        assert_eq!(verdict.errors, []);
        verdict.dtype.unwrap()
    };
    for text in ["t\n1\n2", "[1700000001, 1700000002]", "[1e-50]", "array([0.1])"] {
        assert_eq!(dtype_of("Mean", &[text, "0"], true), DType::Float64, "{text}");
        assert_eq!(dtype_of("Mean", &[text, "0"], false), DType::Float32, "{text}");
    }
    assert_eq!(dtype_of("Mean", &["array([1, 2])", "0"], true), DType::Float32);
    assert_eq!(dtype_of("AddV2", &["[1, 2]", "t\n1\n2"], true), DType::Float64);
}

#[test]
fn the_small_engine_leaves_tables_to_the_whole_one() {
    let errors = |x: &str| {
        let fields = [("x", x), ("axis", "0,1")].map(|(name, text)| (name.to_owned(), text.to_owned()));
        check_form(&form_of_fields("Sum", &fields.into()).unwrap(), &Engine::for_reducing(), &mut Default::default())
            .0
            .errors
    };
    assert_eq!(errors("[[1, 2]]"), []);
    assert!(include_str!("../../../www/js/worker/router.js").contains(&errors("1,2\n3,4")[0].message));
}
