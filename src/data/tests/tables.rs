//! Each table reads as its author meant, or is refused at the place that is in doubt.

use super::*;

const ONE_TO_FOUR: &str = "float64[2, 2] [[1, 2], [3, 4]]";

fn shown_with(text: &str, choices: &str) -> String {
    outcome(text, &ReadOptions { table: serde_json::from_str(choices).unwrap(), ..ReadOptions::default() })
}

fn view(text: &str, table: TableChoices) -> TableView {
    *read(text.as_bytes(), &ReadOptions { table, ..ReadOptions::default() })
        .map_or_else(|no| no.table, |yes| yes.table)
        .unwrap()
}

#[test]
fn a_table_as_people_save_it_reads_like_the_clean_one() {
    let cases = [
        "1.5,-2\n3,4000\n",
        "1.5, -2\n3, 4000",
        "\"1.5\",\"-2\"\n\"3\",\"4,000\"\n",
        "1,5;-2\n3;4000\n",
        "sep=;\n1,5;-2\n3;4.000\n",
        "1,5\t-2\n3\t4 000\n",
        "1,5 -2\n3,0 4000\n",
        "\"1,5\",-2\n3,4000\n",
        "Run 3, north field\nExported 2024-01-05\n\nmass (kg),\"speed,\nmean\"\n1.5,-2\n\n3,4000\n,\nSource: the lab\n",
        "Mass(kg),Speed\n1.5,-2\n3,4000\n",
        "n = 2\n1.5,-2\n3,4000\n",
        ",a,b\n0,1.5,-2\n1,3,4000\n",
        ",0,1\n0,1.5,-2\n1,3,4000\n",
        "     a     b\n0  1.5    -2\n1  3.0  4000\n\n[2 rows x 2 columns]",
        "     0     1\n0  1.5    -2\n1  3.0  4000",
        "name,day,a,b\nAda,2024-01-05,1.5,-2\nBo,2024-01-06,3,4000\nTotal,,4.5,3998\n",
        ",1.5,-2,\n,3,4000,\n",
        "| a | b |\n|---|---|\n| 1.5 | -2 |\n| 3 | 4000 |\n",
        "# x y\n1.5 -2\n# later\n3 4000\n",
        "x =\n\n   1.5000  -2.0000\n   3.0000  4000.0\n",
        "mass,speed\nkg,m/s\n1.5,-2\n3,4000\n",
        "```csv\na,b\n1.5,-2\n3,4000\n```\n",
        "Unnamed: 0,a,b\n0,1.5,-2\n1,3,4000\n",
        "[m],[s]\n1.5,-2\n3,4000\n",
        "<18,18-65\n1.5,-2\n3,4000\n",
        "Samples,2\nRate,5\n\nname,a,b\nx,1.5,-2\ny,3,4000\n",
        "Title,,\n,,\nname,a,b\nx,1.5,-2\ny,3,4000\n,,\nSource: the lab,,\n",
        ",2022,2023\nNorth,1.5,-2\nSouth,3,4000\n",
        "| region | 2022 | 2023 |\n|:--|--:|--:|\n| North | 1.5 | -2 |\n| South | 3 | 4000 |\n",
        " a | b\n---+---\n 1.5 | -2\n 3 | 4000\n(2 rows)\n",
        "id,a,b\n#1,1.5,-2\n#two,3,4000\n",
        "name,a,b\n\"Smith, J\",1.5,-2\n\"two\nlines\",3,4000\n",
    ];
    assert_starts(&cases.map(|text| (text, "float64[2, 2] [[1.5, -2], [3, 4000]]")));
}

#[test]
fn the_delimiter_gives_the_header_and_the_rows_one_width() {
    let scores = [
        "name,score\nStudent 1,85\nStudent 2,90",
        "Class 5\nTerm 2\nfull name,score\nStudent 1,85\nStudent 2,90",
        "tags,score\n1;2;x,85\nfour;5,90",
    ];
    assert_starts(&scores[..2].iter().map(|&text| (text, "float64[2] [85, 90]")).collect::<Vec<_>>());
    assert!(shown_with(scores[2], r#"{"columns": "score"}"#).starts_with("float64[2] [85, 90]"));
    assert_starts(&[
        ("name height\nAnna 1,85\nBen 1,72", "float64[2] [1.85, 1.72]"),
        ("name;height\nRoom 1;1,85\nRoom 2;1,72", "float64[2] [1.85, 1.72]"),
        ("mass\n1,5\n2\n3,25", "float64[3] [1.5, 2, 3.25]"),
        ("1,\t2\n3,\t4", ONE_TO_FOUR),
    ]);
}

#[test]
fn a_printout_loses_its_index_and_nothing_else() {
    let frames = [
        "    a  b\n7   1  2\n12  3  4",
        "a  b\n7   1  2\n12  3  4",
        "          a  b\nNew York  1  2\nParis     3  4",
        "           unit price  n sold\nStudent 1           1       2\nStudent 2           3       4",
        "      a  b\nyear      \n2020  1  2\n2021  3  4",
        "        a  b\n2020 1  1  2\n     2  3  4",
        "year    2022  2023\nregion            \nN          1     2\nS          3     4",
        "     v    \n  mean sum\nr         \nE    1   2\nN    3   4",
        "       date  a  b\n0  Jan 2020  1  2\n1  Feb 2020  3  4",
        "     [,1] [,2]\n[1,]    1    2\n[2,]    3    4",
        "  a b\n1 1 2\n2 3 4",
        "# A tibble: 2 × 2\n      a     b\n  <dbl> <dbl>\n1     1     2\n2     3     4",
        "┌─────┬─────┐\n│ a   ┆ b   │\n│ --- ┆ --- │\n│ i64 ┆ i64 │\n╞═════╪═════╡\n│ 1   ┆ 2   │\n│ 3   ┆ 4   │\n└─────┴─────┘",
        ",,0,1\na,x,1,2\na,y,3,4",
    ];
    assert_starts(&frames.map(|text| (text, ONE_TO_FOUR)));
    let vectors = [
        "4     1\n17    2\n9     3\nName: v, dtype: int64",
        "key  sub\n2020  1    1\n      2    2\n2021  1    3\ndtype: int64",
        "(0, 1]    1\n(1, 2]    2\n(2, 3]    3\nName: count, dtype: int64",
        "[1] 1 2\n[3] 3",
    ];
    assert_starts(&vectors.map(|text| (text, "float64[3] [1, 2, 3]")));
    assert_starts(&[
        ("0    Room 1\n1    Room 2\ndtype: object", "error at `Room 1`"),
        ("   a  b  \\\n0  1  2   \n\n   c  \n0  3  ", "error at `   a  b  \\`: This printout is wrapped"),
        ("      a\n  <dbl>\n1     1\n# ℹ 18 more rows", "error at `# ℹ 18 more rows`: This printout leaves values out"),
        ("   1.0e+03 *\n\n    1.0    2.0\n    3.0    4.0", "error at `*`"),
    ]);
}

#[test]
fn a_total_is_skipped_when_its_name_and_its_numbers_agree() {
    let with = |last: &str| format!("k,a,b\nx,1,2\ny,3,4\n{last}");
    for last in ["Grand Total,4,6", "Summe,4,6", "合计,4,6", "All,4,", "Average,2,3", "Total,4,6\nMean,2,3\nMax,3,4"]
    {
        assert_starts(&[(&with(last), ONE_TO_FOUR)]);
    }
    assert_starts(&[
        (&with("Totalware,4,6"), "float64[3, 2]"),
        (&with("Max,3,4"), "float64[3, 2]"),
        ("k,a,b\nTotal,4,6\nx,1,2\ny,3,4", ONE_TO_FOUR),
        ("k,a\nx,1\ny,2\nSubtotal,3\nz,3\nw,4\nSubtotal,7\nTotal,10", "float64[4] [1, 2, 3, 4]"),
        ("k,a\nx,0.33\ny,0.33\nz,0.33\nTotal,1.00", "float64[3]"),
    ]);
}

#[test]
fn what_was_skipped_is_said() {
    insta::assert_snapshot!(shown("Trial 7\n\n;who;a;b\n0;Ada;1,5;2\n\n1;Bo;3;4\n;Total;4,5;6"), @r"
    float64[2, 2] [[1.5, 2], [3, 4]]
    Skipped the title “Trial 7”.
    Skipped the header “who;a;b”.
    Skipped 2 blank rows.
    Skipped column 1, an index with no heading.
    Skipped column “who”, which holds no numbers.
    Took commas as decimal marks.
    Skipped the totals row “Total;4,5;6”.
    ");
}

#[test]
fn one_row_or_column_is_a_vector_of_float64() {
    let texts = ["1, 2, 3", "1 2 3", "1\n2\n3\n", "score\n1\n2\n3", "1,2,3,", "1\t2\t3"];
    assert_starts(&texts.map(|text| (text, "float64[3] [1, 2, 3]")));
    assert_starts(&[("TRUE\nFALSE", "bool[2]"), ("1\n2j", "complex128[2]")]);
    assert!(shown_as("a\n1\n2", DType::Int8).starts_with("int8[2]"));
}

#[test]
fn no_bad_row_or_cell_is_dropped() {
    assert_starts(&[
        ("1,5;2\n3.5;4", "error at `3.5`: 1,5 has a decimal comma, but 3.5 does not."),
        ("1,2;3,4", "error at `1,2;3,4`: This is ambiguous"),
        ("1,2\n3,4", "float64[2, 2] [[1, 2], [3, 4]]\nTook the comma in 1,2 as parting values"),
        ("1\t1.300", "float64[2] [1, 1.3]\nTook the point in 1.300 as a decimal point"),
        ("1,,3\n4,,6", "float64[2, 2] [[1, 3], [4, 6]]\nSkipped column 2, which is empty."),
        ("1,2,3\n4,,6", "error at ``: This cell is empty."),
        ("name,a\nann,\nbob,3", "error at ``: This cell is empty."),
        ("name,a\nann,3\nMary Ann,", "error at ``: This cell is empty."),
        ("a\n1\n2\n\"\"", "error at ``: This cell is empty."),
        ("name,a\nann,3\nbob,4\ncy", "error at `cy`: This row has 1 value"),
        ("name a b\nann\nbob 3 4\ncy 5 6", "error at `ann`"),
        ("1,2,3\n4,5\n7,8,9", "error at `4,5`: This row has 2 values, but most have 3."),
        ("name,a\nann,absent\nbob,3", "error at `absent`"),
        ("name,a\nann,1,5\nbob,2,5", "error at `name,a`: This line has 2 headings, but the next row has 3 cells."),
        ("1,x,3\n4,5,6", "error at `x`"),
        ("l,2,3\n4,5,6", "error at `l`"),
        ("1,2,3\n4,5,NA", "error at `NA`"),
        ("a,b\n1,#DIV/0!\n2,3", "error at `#DIV/0!`"),
        ("a,b\n1,2\n\nc,d\n5,6", "error at `c`"),
        ("k,a\n# of cars,1\nvans,3", "error at `# of cars,1`: This line may be a comment"),
        ("k,a\n\"x,1\n\"y,2\nz,3", "error at `\"`: This quote is not closed"),
        ("1 2 ... 9\n1 2 ... 9", "error at `...`: This printout leaves values out"),
        (&("1,".repeat(50_000) + &"\nx".repeat(50_000)), "error at `x`: This row has 1 value, but another has 50000."),
        ("hello", "error at `hello`: `hello` is not a number."),
    ]);
}

#[test]
fn a_doubt_is_refused_at_its_place_and_each_switch_settles_it() {
    for (text, place, answers) in [
        ("region,2022,2023\nN,1,2", "region,2022,2023", &["[[2022, 2023], [1, 2]]", "[1, 2]"][..]),
        ("0,1\n1.5,2.5", "0,1", &["[[0, 1], [1.5, 2.5]]", "[1.5, 2.5]"]),
        ("k,a\nx,1\ny,2\nTotal Oil,9", "Total Oil,9", &["[1, 2]", "[1, 2, 9]"]),
        ("k,a\nx,1\ny,2\nz,4\nWorld,7", "World,7", &["[1, 2, 4]", "[1, 2, 4, 7]"]),
        ("k,a\nx,1\ny,2\n,3", ",3", &["[1, 2]", "[1, 2, 3]"]),
        ("student_id,a\n101,85\n102,90", "101", &["[85, 90]", "[[101, 85], [102, 90]]"]),
        ("name score\nStudent 1 85\nStudent 2 90", "1", &["[85, 90]", "[[1, 85], [2, 90]]"]),
        ("0    5.5\n1    6.0", "0", &["[5.5, 6]", "[[0, 5.5], [1, 6]]"]),
        ("date,a\n45296,1\n45297,2", "45296", &["[1, 2]", "[[45296, 1], [45297, 2]]"]),
        ("a,b\n1,12%\n2,13%", "12%", &["[1, 2]", "error"]),
        ("Student 1,85\nStudent 2,90", "Student 1,85", &["[85, 90]", "[1.85, 2.9]"]),
        ("mass\n1,234\n2,500", "1,234", &["[[1, 234], [2, 500]]", "[1.234, 2.5]", "[1234, 2500]"]),
        ("1,05\n2,5", "1,05", &["[[1, 5], [2, 5]]", "[1.05, 2.5]"]),
        ("1,234\t5", "1,234", &["[1.234, 5]", "[1234, 5]"]),
        ("a;b\n1.300;950", "1.300", &["[1300, 950]", "[1.3, 950]"]),
    ] {
        assert_starts(&[(text, &format!("error at `{place}`"))]);
        let switches = view(text, TableChoices::default()).switches;
        let open = switches.into_iter().find(|switch| switch.chosen.is_none()).unwrap();
        assert_eq!(open.answers.len(), answers.len(), "{text:?}");
        for (at, ((_, choice), expected)) in open.answers.into_iter().zip(answers).enumerate() {
            let shown = shown_with(text, &serde_json::to_string(&choice).unwrap());
            let first_line = shown.lines().next().unwrap();
            assert!(
                first_line.ends_with(&format!("] {expected}")) || first_line.starts_with(expected),
                "{text:?} gave {shown}"
            );
            let after = view(text, choice).switches;
            assert_eq!(after.iter().find(|switch| switch.label == open.label).unwrap().chosen, Some(at), "{text:?}");
        }
    }
}

#[test]
fn columns_are_chosen_by_position_range_or_heading() {
    let text = "name,a,b,2024,d\nx,1,2,3,4";
    let chosen = |columns: &str| shown_with(text, &format!(r#"{{"columns": "{columns}", "header": 1}}"#));
    assert!(chosen("2-3, d").starts_with("float64[3] [1, 2, 4]"));
    assert!(chosen("2024").starts_with("float64[] 3"));
    assert!(chosen("nmae").ends_with("It has 5 columns, counted from 1. Did you mean name?"));
    assert!(chosen("").contains("No column of values is left"));
    assert!(shown_with(text, r#"{"header": 9}"#).contains("No row of values is left"));
}

#[test]
fn the_view_of_a_long_table_keeps_its_ends_and_its_fault() {
    let row = |line: usize| format!("row {line},{}\n", if line == 500 { "oops".to_owned() } else { line.to_string() });
    let view = view(&format!("k,a\n{}", String::from_iter((2..1000).map(row))), TableChoices::default());
    let rows = Vec::from_iter(view.rows.iter().map(|row| (row.line, row.rows_before, row.faulty.len())));
    assert_eq!(rows, [(1, 0, 0), (2, 0, 0), (3, 0, 0), (4, 0, 0), (500, 495, 1), (998, 497, 0), (999, 0, 0)]);
    assert_eq!(
        Vec::from_iter(view.columns.iter().map(|column| (column.is_read, &*column.toggled))),
        [(false, "1-2"), (true, "")]
    );
}

#[rustfmt::skip]
const CELLS: &[&str] = &[
    "1", "0", "2022", "-2.5", "1,5", "1.300", "a", "é b", "Total", "mean", "id", "", "", "NA", "#", "# x", "12%", "\"", "---",
    "[1]", "dtype: int64", "│", "=A1", "   ",
];

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(400) })]

    #[test]
    fn a_labelled_table_reads_whole_and_a_gap_anywhere_is_refused(
        rows in prop::collection::vec((prop::sample::select(&["Student 1", "#7", "Jan 2020", "Totalware", "Ada", "2024-01-05"][..]), any::<[i16; 3]>()), 2..6),
        width in 1..4usize,
        delimiter in prop::sample::select(&[",", ";", "\t", "|"][..]),
        title in prop::sample::select(&["", "Class 5\n", "Run 3, north field\n\n"][..]),
        gap in any::<(u8, u8)>(),
    ) {
        let text = |gap: Option<(usize, usize)>| {
            let lines = rows.iter().enumerate().map(|(row, (label, values))| {
                let cell = |column| if gap == Some((row, column)) { String::new() } else { values[column].to_string() };
                format!("{label}{delimiter}{}\n", Vec::from_iter((0..width).map(cell)).join(delimiter))
            });
            format!("{title}{}\n{}", ["full name", "a", "b", "c"][..=width].join(delimiter), String::from_iter(lines))
        };
        let values = Vec::from_iter(rows.iter().flat_map(|row| &row.1[..width]).map(|&value| f64::from(value)));
        let whole = parse(&text(None), None).unwrap();
        prop_assert_eq!(whole.as_slice::<f64>().unwrap(), values);
        let gapped = text(Some((usize::from(gap.0) % rows.len(), usize::from(gap.1) % width)));
        prop_assert!(parse(&gapped, None).is_err(), "{}", gapped);
    }

    #[test]
    fn any_cells_get_a_tensor_or_an_error_under_any_switch(
        rows in prop::collection::vec(prop::collection::vec(prop::sample::select(CELLS), 0..4), 1..6),
        delimiter in prop::sample::select(&[",", ";", "\t", " | ", " ", "  "][..]),
    ) {
        let text = Vec::from_iter(rows.iter().map(|row| row.join(delimiter))).join("\n");
        let view = read(text.as_bytes(), &ReadOptions::default()).map_or_else(|no| no.table, |yes| yes.table);
        let answers = view.into_iter().flat_map(|view| view.switches).flat_map(|switch| switch.answers);
        for table in answers.map(|answer| answer.1).chain([TableChoices::default()]) {
            let options = ReadOptions { table, ..ReadOptions::default() };
            prop_assert!(!outcome(&text, &options).is_empty());
        }
    }
}
