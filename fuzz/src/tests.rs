use std::panic::{AssertUnwindSafe, catch_unwind};

use super::*;

fn survives(target: &Target, engine: &mut Engine, input: &[u8]) {
    let outcome = catch_unwind(AssertUnwindSafe(|| (target.run)(engine, input)));
    assert!(outcome.is_ok(), "{} broke on:\n{}", target.name, String::from_utf8_lossy(input));
}

#[test]
fn past_findings_stay_mended() {
    let mut engine = Engine::new();
    for target in &TARGETS {
        target.past_findings().iter().for_each(|input| survives(target, &mut engine, input));
    }
}

#[test]
fn changed_seeds_break_nothing() {
    const INPUTS: usize = 12;
    let mut engine = Engine::new();
    for target in &TARGETS {
        let seeds = target.seeds();
        assert!(seeds.len() >= 10, "{} has {} seeds", target.name, seeds.len());
        let mutator = Mutator::new(&seeds);
        for number in 0..INPUTS {
            survives(target, &mut engine, &mutator.mutate(&seeds[number * seeds.len() / INPUTS], number as u64));
        }
    }
}

#[test]
fn the_seeds_make_every_call() {
    let refusal = Engine::new().call_json("{}");
    let names = refusal.split_once("`call` is ").unwrap().1.split_once('.').unwrap().0.replace(" or ", ", ");
    let requests = String::from_utf8(seeds::requests().concat()).unwrap();
    let missing = Vec::from_iter(names.split(", ").filter(|name| !requests.contains(&format!(r#""call":"{name}""#))));
    assert!(missing.is_empty(), "Add {missing:?} to fuzz/seeds/requests.txt.");
}

#[test]
fn a_spread_workbook_packs_into_the_same_tensors() {
    let read = |bytes: &[u8]| stepfold_data::read(bytes, &Default::default());
    let workbook = include_bytes!("../../tests/fixtures/files/sheets.xlsx");
    assert_eq!(read(&zip::pack(&zip::spread(workbook).unwrap()).unwrap()), read(workbook));
}
