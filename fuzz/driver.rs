//! Runs the target that `FUZZ_TARGET` names under libFuzzer. Without one, it lists the targets.

#![no_main]

use std::cell::RefCell;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::{env, fs};

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use rustix::process::{Resource, Rlimit, setrlimit};
use stepfold_fuzz::{Engine, Mutator, TARGETS, Target};

/// Of the whole process. The engine must refuse what does not fit.
const MEMORY_BYTES: u64 = 768 << 20;

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = env::var("FUZZ_TARGET").unwrap_or_default();
    TARGETS.iter().find(|target| target.name == name).unwrap_or_else(|| {
        println!("{}", TARGETS.each_ref().map(|target| target.name).join(" "));
        std::process::exit(0)
    })
});
static MUTATOR: LazyLock<Mutator> = LazyLock::new(|| Mutator::new(&TARGET.seeds()));

thread_local!(static ENGINE: RefCell<Engine> = RefCell::default());

fn start() {
    let target = *TARGET;
    let corpus = env::var_os("FUZZ_CORPUS").map(PathBuf::from);
    if let Some(corpus) = corpus.filter(|corpus| !corpus.join("seed-0").exists()) {
        for (number, seed) in target.seeds().into_iter().chain(target.past_findings()).enumerate() {
            fs::write(corpus.join(format!("seed-{number}")), seed).expect("the corpus is writable");
        }
    }
    setrlimit(Resource::As, Rlimit { current: Some(MEMORY_BYTES), maximum: None }).expect("memory can be limited");
}

fuzz_target!(init: start(), |input: &[u8]| ENGINE.with_borrow_mut(|engine| (TARGET.run)(engine, input)));

fuzz_mutator!(|buffer: &mut [u8], size: usize, most: usize, seed: u32| {
    if seed.is_multiple_of(2) {
        return fuzzer_mutate(buffer, size, most);
    }
    let changed = MUTATOR.mutate(&buffer[..size], seed.into());
    let size = changed.len().min(most);
    buffer[..size].copy_from_slice(&changed[..size]);
    size
});
