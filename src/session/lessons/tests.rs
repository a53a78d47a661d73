use std::collections::BTreeSet;

use super::*;
use stepfold_protocol::lessons::{FindAnother, Grade, Key, ListVersions, Node, OpenLesson, Part, Tag, plain_text};

const HEAD: &str = "---\nstepfold-lesson: 1\n---\n# Title\n";
const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../static/lessons");
const VERSION_1: &str = include_str!("../../../tests/formats/1/lesson.md");

fn read(name: &str) -> String {
    std::fs::read_to_string(format!("{FOLDER}/{name}")).unwrap()
}

/// The id and the text of each built-in lesson, and of the template.
pub(super) fn every_lesson() -> Vec<(String, String)> {
    let names = std::fs::read_dir(FOLDER).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    names.filter_map(|name| Some((name.strip_suffix(".md")?.to_owned(), read(&name)))).collect()
}

#[test]
fn an_index_keeps_a_topic_together_and_lists_a_faulty_lesson() {
    let file = |id: &str, text| LessonFile { id: id.to_owned(), text };
    let mut files = Vec::from(["axis", "nan", "keepdims"].map(|id| file(id, read(&format!("{id}.md")))));
    files.push(file("draft", "No front matter".to_owned()));
    let lessons = ListLessons { files }.answer(&mut Engine::new()).unwrap().lessons;
    assert_eq!(Vec::from_iter(lessons.iter().map(|lesson| &lesson.id)), ["axis", "keepdims", "nan", "draft"]);
    assert_eq!(plain_text(&lessons[3].cover.title), "draft");
}

fn open(text: &str, seed: u32) -> Result<Lesson, String> {
    open_in(text, seed, None, false)
}

pub(super) fn open_in(text: &str, seed: u32, library: Option<Library>, is_thorough: bool) -> Result<Lesson, String> {
    OpenLesson { text: text.to_owned(), seed, library, is_thorough }.answer(&mut Engine::new()).map_err(|failure| {
        let placed = failure.errors.iter().map(|problem| format!("{}: {}", problem.line.unwrap_or(0), problem.message));
        placed.collect::<Vec<_>>().join("\n")
    })
}

/// The body starts on line 5.
fn problems(body: &str) -> String {
    open(&format!("{HEAD}{body}"), 1).unwrap_err()
}

fn answers(lesson: &Lesson) -> String {
    lesson.questions().map(|question| question.key.answer.as_str()).collect::<Vec<_>>().join(" | ")
}

fn prose(body: &str) -> Vec<Node> {
    let parts = open(&format!("{HEAD}{body}"), 0).unwrap().parts;
    parts.into_iter().flat_map(|part| if let Part::Prose(nodes) = part { nodes } else { Vec::new() }).collect()
}

/// The lessons' prose explains these answers, so a change in one calls for a look at its lesson.
#[test]
fn the_lessons_have_the_answers_that_they_explain() {
    let line = |id: &str| {
        format!("{id}: {}\n", open(&read(&format!("{id}.md")), 0).map_or_else(|why| why, |lesson| answers(&lesson)))
    };
    insta::assert_snapshot!(read("order.txt").lines().map(line).collect::<String>(), @r"
    axis: [7, 9, 8] | [2, 4]
    keepdims: [[-4, -4], [-3, 0]] | [[5], [9]]
    loss-broadcast: 2 | 1
    empty-axes: 10 | [[1, 2], [3, 4]]
    split-heads: [[10, 11], [12, 13], [20, 21]] | an error
    gather: [12, 33] | [[13], [21], [33]]
    einsum: [3, 30] | [2, 5, 3]
    slice-masks: [10, 11, 12, 13] | [12, 11, 10]
    same-padding: [9, 12, 15] | [-6, -6, -12]
    argmax-ties: 1 | 0
    nan: NaN | 2
    nothing: 1 | -inf
    empty-segments: [-1, 0, -2] | -3.4028235e38
    integer-mean: 2 | -2
    float-order: 16777216 | 16777218
    softmax: [NaN, NaN] | [0.5, 0.5]
    narrow-dtypes: [NaN, NaN, NaN] | [0, 0, 0, 127]
    norms: [[-1, -1], [1, 1]] | [1, 1]
    causal-attention: 9 | [1, 0, 0]
    backprop: [3, 0] | [[3, 0], [6, 0]]
    gradient-tie: [0, 0.5, 0, 0.5] | [0, 1, 0, 0]
    where-nan: [0.25, NaN] | [0.25, NaN]
    replica-means: 6 | 4
    rule-order: 1 | 2
    argmax-round-trip: stablehlo.reduce | tf.ArgMax | 1
    six-machines: 1 | 2
    wrong-rule: 1 | refuted
    cheaper-rules: 4 | refuted
    ");
}

fn versions(text: &str, count: usize) -> Vec<u32> {
    ListVersions { text: text.to_owned(), seed: 0, count, library: None }.answer(&mut Engine::new()).unwrap().seeds
}

/// What the learner reads in each question.
fn asked(text: &str, seed: u32) -> String {
    open(text, seed).unwrap().questions().map(|question| format!("{:?}{:?}", question.ask, question.givens)).collect()
}

#[test]
fn every_lesson_has_eight_different_worksheets() {
    for (id, text) in &every_lesson() {
        assert_eq!(versions(text, 8).len(), 8, "{id}");
    }
}

#[test]
fn a_lesson_with_few_variants_repeats_none_until_it_must() {
    // The worksheet does not show `unseen`.
    let block = "ask: Twice?\nanswer: n * 2\nshow: n\nop: Sum\nx: [1]\naxis: 0";
    let names = "```let\nn: 1\nvary n: 1 | 2 | 3 | 4\nunseen: 1\nvary unseen: 1..99\n```";
    let text = format!("{HEAD}{names}\n```predict\n{block}\n```\nIt was {{{{unseen}}}}.");
    let sheets: Vec<String> = versions(&text, 8).into_iter().map(|seed| asked(&text, seed)).collect();
    assert_eq!((sheets.len(), BTreeSet::from_iter(&sheets).len()), (4, 4));
    let next = |&seed: &u32| {
        Some(FindAnother { text: text.clone(), seed, library: None }.answer(&mut Engine::new()).unwrap().seed)
    };
    let met: Vec<String> = std::iter::successors(Some(0), next).take(7).map(|seed| asked(&text, seed)).collect();
    assert_eq!(BTreeSet::from_iter(&met[..4]).len(), 4);
    assert!(met.windows(2).all(|pair| pair[0] != pair[1]));
}

#[test]
fn every_lesson_has_variants_that_differ_and_can_be_answered() {
    for (id, text) in &every_lesson() {
        let written = open(text, 0).unwrap_or_else(|why| panic!("{id}: {why}"));
        assert!(!written.cover.belief.is_empty(), "{id}");
        assert!(written.parts.iter().any(|part| matches!(part, Part::Steps(_))), "{id}");
        assert!(written.parts.iter().any(|part| matches!(part, Part::Try(_))), "{id}");
        for seed in 1..=if written.cover.topic == "Rewriting" { 1 } else { 2 } {
            let variant = open(text, seed).unwrap_or_else(|why| panic!("{id} {seed}: {why}"));
            assert_ne!(variant, written, "{id} {seed}");
            for key in variant.questions().map(|question| &question.key) {
                assert_eq!(stepfold_lessons::judge(key, &key.answer).unwrap().grade, Grade::Right, "{id} {seed}");
                for (trap, hint) in &key.traps {
                    let judgement = stepfold_lessons::judge(key, trap).unwrap();
                    assert!(
                        judgement.grade != Grade::Right && !hint.is_empty() && !judgement.remark.is_empty(),
                        "{id} {seed}"
                    );
                }
            }
        }
    }
}

/// A printed variant must match a key that is printed years later, so its numbers are pinned too.
#[test]
fn a_lesson_of_version_1_still_opens() {
    let both = [0, 7].map(|seed| answers(&open(VERSION_1, seed).unwrap())).join("\n");
    insta::assert_snapshot!(both, @r"
    [3, 8] | 1
    [5, 15] | 1
    ");
    assert_eq!(open(&VERSION_1.replace('\n', "\r\n"), 7), open(VERSION_1, 7));
}

/// Links and worksheets hold only the seed.
#[test]
fn a_seed_gives_the_same_variant_in_every_release() {
    let fields = [
        "x: [1, 2, 2, 3]\nvary x: 1..9, shuffle",
        "x: 1\nvary x: 3 | 4 | 5 | 6 | 7",
        "x: [1, 2]\nvary x: -2147483648..2147483647",
    ];
    let blocks = fields.map(|fields| format!("```predict\nask: ?\nop: Neg\ndtype: int64\n{fields}\n```\n")).concat();
    let drawn = [1, 2, u32::MAX].map(|seed| answers(&open(&format!("{HEAD}{blocks}"), seed).unwrap()));
    insta::assert_snapshot!(drawn.join("\n"), @r"
    [-4, -8, -6, -8] | -3 | [1842903691, 1250017880]
    [-6, -6, -5, -1] | -5 | [-1979966851, 662188801]
    [-5, -3, -7, -7] | -3 | [1036818052, -900308356]
    ");
}

#[test]
fn a_range_keeps_ties_and_nans() {
    let text = format!("{HEAD}```predict\nask: ?\nop: Neg\nx: [1, nan, 1, 2]\nvary x: 10..11\n```");
    for seed in 1..6 {
        let answer = answers(&open(&text, seed).unwrap());
        assert!(["[-10, NaN, -10, -11]", "[-11, NaN, -11, -10]"].contains(&answer.as_str()), "{answer}");
    }
}

#[test]
fn a_miss_is_told_how_it_misses() {
    let judge = |answer: &str, dtype: &str, prediction: &str| {
        let key = Key { answer: answer.to_owned(), dtype: dtype.parse().ok(), traps: Vec::new() };
        let told = stepfold_lessons::judge(&key, prediction)
            .map(|told| format!("{:?} {}", told.grade, plain_text(&told.remark)));
        format!("{prediction}: {}", told.as_deref().unwrap_or("unreadable").trim())
    };
    let told = [
        judge("[[5], [9]]", "float32", "[5, 9]"),
        judge("[5, 9]", "float32", "9, 5"),
        judge("[5, 9]", "int32", "(5.0, 9)"),
        judge("[5, 9, 1]", "float32", "[5, 8, 1]"),
        judge("[5, 9]", "float32", "5"),
        judge("[5, 9]", "float32", "[5, 9"),
        judge("16777216", "float32", "16777217"),
        judge("9007199254740993", "int64", "9007199254740992"),
        judge("[0.33333334, 0.6666667]", "float32", "[1/3, 0.67]"),
        judge("0.33333334", "float32", "0.3"),
        judge("2", "int32", "2.001"),
        judge("[NaN, -inf]", "float32", "[nan, −∞]"),
        judge("-3.4028235e38", "float32", "-inf"),
        judge("refuted", "", " Refuted"),
    ];
    insta::assert_snapshot!(told.join("\n"), @r"
    [5, 9]: Near The values are right, but the shape is not: the answer is 2 × 1, and yours is a vector of 2.
    9, 5: Near The values are right, but they are in another order.
    (5.0, 9): Right
    [5, 8, 1]: Wrong The shape is right, and so are 2 of 3 values. At [1] the answer has 9, not 8.
    5: Wrong Start with the shape: the answer is a vector of 2, and yours is a scalar.
    [5, 9: unreadable
    16777217: Wrong
    9007199254740992: Wrong
    [1/3, 0.67]: Right
    0.3: Wrong
    2.001: Wrong
    [nan, −∞]: Right
    -inf: Wrong
     Refuted: Right
    ");
}

#[test]
fn problems_are_reported_at_their_lines() {
    let max = "```predict\nask: ?\nop: Max\naxis: 0\n";
    let told = [
        open("# Title", 0).unwrap_err(),
        open("---\nstepfold-lesson: 3\n---\n", 0).unwrap_err(),
        open("---\nstepfold-lesson: 1\ntopc: a\n---\ntext", 0).unwrap_err(),
        problems("```predcit\n```\n{{x\n\n```predict\nop Max\nvary y: 9..1\nhint: no\n```"),
        problems("```predict\nask: ?\n\n```steps\n```"),
        problems("```steps\n```"),
        problems("```steps\nop: Maks\n```"),
        problems(&format!("{max}x: [[1, 2],\n  [3, oops]]\n```")),
        problems(&format!("{max}x: [1]\nkeepdim: true\n```")),
        problems(&format!("{max}x: [1]\n```\n{{{{anser}}}}\n{{{{x[5]}}}}")),
        problems(&format!("{max}x: [1]\ntrap: min(x)\n```")),
        problems(&format!("{max}x: [1]\nchoices: 2 | 3\n```")),
        problems(&format!("{max}x: [1, 2]\nvary x: 5..5\n```")),
        problems(&format!("{max}x: [1, 2]\nvary x: 5..9\nkeep: x < 3\n```")),
        problems("```steps\nprogram: -x\ny: 1\nrules:\n  (tf.Neg x) => x\n  (tf.Neg x) =>\n```"),
        problems("{{arange(1000)}}"),
    ];
    insta::assert_snapshot!(told.join("\n"), @r#"
    1: A lesson starts with three lines: ---, then stepfold-lesson: 2, then --- again.
    2: This lesson has format version 3, and this stepfold reads up to 2. Open it in a newer one.
    3: The header takes topic, belief and libraries, not topc. Did you mean topic?
    4: Follow the header with a title, as in # My lesson.
    5: There is no block named predcit. Did you mean predict?
    7: Put a name or an expression here, and close it with }} on the same line. For plain braces, write \{\{.
    9: Add the question to this block, as in ask: What is the result?
    10: Write this line as name: value, or indent it to continue the line above.
    11: Say how it varies: a range of whole numbers such as 1..9, or shuffle, or both with a comma, or alternatives such as 0 | 1.
    12: A hint explains a trap. Put a trap line above it.
    5: Close this block with a line of ``` before going on.
    5: Say what to run, with a line for op, trace, program or check.
    6: stepfold has no op named "Maks".
    10: `oops` is not a number. Write values such as 3, -0.5, 1e-3, inf, NaN or true.
    10: Max has nothing named "keepdim". It takes x, axis, keep_dims and dtype.
    11: Nothing is named anser yet. Did you mean answer?
    12: Axis 0 has size 1, so it has no index 5. Use -1 to 0.
    10: This trap gives the right answer, 1, so it catches no one.
    10: Exactly one choice must be the answer, which is 1.
    10: x has more different values than this range. Widen it.
    11: None of 300 variants kept the lesson's point. Change the vary lines. This condition does not hold.
    10: Expected a result: a name, or an op in parentheses, but the rule ends here.
    7: The program has no input named y. It takes x.
    6: Add a line for the input x.
    5: This has 1000 cells, and a lesson can write out up to 400.
    "#);
}

#[test]
fn markup_stays_text() {
    let html = "<script>alert(1)</script>";
    assert_eq!(prose(html), [Node::Element(Tag::Paragraph, vec![Node::Text(html.to_owned())])]);
    assert_eq!(plain_text(&prose("a <img src=x onerror=b> c")), "a <img src=x onerror=b> c");
    assert_eq!(plain_text(&prose("```let\nt: *a* <b>\n```\n{{t}} {{2 * 3 * 4}} \\{\\{x}}")), "*a* <b> 24 {{x}}");
    for address in ["javascript:alert(1)", "JaVaScRiPt:a", "data:text/html,a", "//example.org", "java&#115;cript:a"] {
        assert!(problems(&format!("[a]({address})")).starts_with("5: A link must start with"), "{address}");
    }
    assert!(problems("![a](https://example.org/a.png)").starts_with("5: A lesson loads no images"));
}

#[test]
fn limits_are_refused() {
    assert!(problems(&">".repeat(5000)).contains("nest up to"));
    assert!(problems(&"```let\n```\n".repeat(101)).contains("up to 100 blocks"));
    assert!(problems(&"a".repeat(300_000)).contains("256 KiB"));
    assert!(
        problems(&format!("```let\nt: ab\n```\n{}", "```let\nt: {{t}}{{t}}{{t}}\n```\n".repeat(40)))
            .contains("longer than")
    );
}

#[test]
fn a_half_typed_lesson_is_answered_without_a_panic() {
    let text = VERSION_1.replace("row", "ρow");
    for (at, _) in text.char_indices().step_by(3) {
        let without_one = format!("{}{}", &text[..at], &text[text.ceil_char_boundary(at + 1)..]);
        for half_typed in [&text[..at], &without_one] {
            assert!(open(half_typed, 0).map_or_else(|why| !why.is_empty(), |lesson| !lesson.cover.title.is_empty()));
        }
    }
}

#[test]
fn a_traced_script_gives_its_variables_and_its_faults_have_their_lines() {
    let block = |last: &str| {
        format!(
            "```predict\nask: What?\ntrace:\n  for i in range(2):\n      y = x + i\n  {last}\nx: [1, 2]\nanswer: y\n```\n"
        )
    };
    assert_eq!(answers(&open(&format!("{HEAD}{}", block("print(i)")), 0).unwrap()), "[2, 3]");
    assert!(problems(&block("z = y + np.ones(3)")).starts_with("10: "));
    assert!(problems(&block("z = y + w")).contains("Add a line for the input w"));
}
