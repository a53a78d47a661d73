use super::*;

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
    ];
    assert_starts(&cases.map(|text| (text, "float32[2, 2] [[1.5, -2], [3, 4000]]")));
}

#[test]
fn what_was_skipped_is_said() {
    insta::assert_snapshot!(shown("Trial 7\n\n;who;a;b\n0;Ada;1,5;2\n\n1;Bo;3;4\n"), @r"
    float32[2, 2] [[1.5, 2], [3, 4]]
    Skipped the title “Trial 7”.
    Skipped the header “who;a;b”.
    Skipped 2 blank rows.
    Skipped the first column, an index with no heading.
    Skipped column “who”, which holds no numbers.
    Took commas as decimal marks.
    ");
}

#[test]
fn one_row_or_column_is_a_vector() {
    assert_starts(
        &["1, 2, 3", "1 2 3", "1\n2\n3\n", "score\n1\n2\n3", "1,2,3,"].map(|text| (text, "int32[3] [1, 2, 3]")),
    );
}

#[test]
fn doubt_is_named_and_no_bad_cell_is_dropped() {
    assert_starts(&[
        ("1,234\t5\n6\t7", "error at `1,234`: 1,234 is ambiguous"),
        ("1,05\n2,5", "error at `1,05`: 1,05 is ambiguous"),
        ("mass\n1,5\n2,5", "error at `1,5`: 1,5 is ambiguous"),
        ("1,2;3,4", "error at `1,2;3,4`: This is ambiguous"),
        ("1,5;2\n3.5;4", "error at `3.5`: 1,5 has a decimal comma, but 3.5 does not."),
        ("1,2\n3,4", "int32[2, 2] [[1, 2], [3, 4]]\nTook 1,2 as two values"),
        ("1\t1.300", "float32[2] [1, 1.3]\nTook the point in 1.300 as a decimal point"),
        ("1,,3\n4,,6", "int32[2, 2] [[1, 3], [4, 6]]\nSkipped column 2, which is empty."),
        ("1,2,3\n4,,6", "error at ``: This cell is empty."),
        ("1,2,3\n4,5\n7,8,9", "error at `4,5`: This row has 2 values, but most have 3."),
        ("1,x,3\n4,5,6", "error at `x`"),
        ("l,2,3\n4,5,6", "error at `l`"),
        ("1,2,3\n4,5,NA", "error at `NA`"),
        ("a,b\n1,12%\n2,13%", "error at `12%`"),
        ("a,b\n1,#DIV/0!\n2,3", "error at `#DIV/0!`"),
        ("1 2 ... 9\n1 2 ... 9", "error at `...`: This printout leaves values out"),
        ("hello", "error at `hello`: `hello` is not a number."),
    ]);
}
