mod built_in;
mod go;
mod mutations;
mod tensor;

use super::{Checker, Effort, Kind, Report, Verdict};
use stepfold_protocol::check::Exhibit;
use stepfold_rules::{BUILT_IN, language_of, parse};

fn checker(name: &str, text: &str) -> Checker {
    let (set, problems) = parse(name, text, language_of(name, text, None));
    assert_eq!(problems, [], "{text}");
    Checker::new(set, text)
}

fn report(name: &str, text: &str, effort: Effort) -> Report {
    checker(name, text).check(0, effort).unwrap()
}

/// `refuted` with its kind, or else the verdict alone.
fn brief(verdict: &Verdict) -> String {
    match verdict {
        Verdict::Refuted(found) => format!("{:?}", found.kind),
        other => other.name().to_owned(),
    }
}

/// Each line is an expected [`brief`], a file's stem and a rule.
fn assert_verdicts(table: &str) {
    let wrong = table.lines().map(str::trim).filter(|line| !line.is_empty()).filter_map(|line| {
        let [expected, name, rule] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let verdict = report(name, &rule.replace(" ; ", "\n"), Effort::QUICK).verdict;
        (brief(&verdict) != expected).then(|| format!("{} for {line}", brief(&verdict)))
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn the_gallerys_wrong_rules_are_refuted_and_its_mended_ones_are_not() {
    let gallery = serde_json::from_str::<Vec<Exhibit>>(include_str!("../../../static/examples/gallery.json")).unwrap();
    assert_eq!(gallery.len(), 8);
    for exhibit in gallery {
        let [wrong, mended] = [&exhibit.wrong, &exhibit.mended]
            .map(|lines| report(&exhibit.file, &lines.join("\n"), Effort::QUICK).verdict);
        let expected = if exhibit.file == "generic.rules" { Kind::SignOfZero } else { Kind::Value };
        assert!(
            matches!(&wrong, Verdict::Refuted(found) if found.kind == expected),
            "{}: {}",
            exhibit.title,
            brief(&wrong)
        );
        assert!(matches!(mended, Verdict::Proved(_) | Verdict::Tested { .. }), "{}: {}", exhibit.title, brief(&mended));
    }
}
