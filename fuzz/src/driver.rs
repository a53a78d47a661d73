//! Runs the target that `FUZZ_TARGET` names under libFuzzer, in the current folder.
//!
//! A panic or a slow input is saved in `findings/` and the search goes on. A hang, a stack overflow or a failed
//! allocation ends the process, and leaves its input in `last-input`.

#![no_main]

use std::cell::RefCell;
use std::collections::HashSet;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use libfuzzer_sys::{Corpus, fuzz_mutator, fuzz_target, fuzzer_mutate};
use rustix::process::{Resource, Rlimit, setrlimit};
use rustix::time::{ClockId, clock_gettime};
use stepfold_fuzz::{Mutator, TARGETS, Target};
use stepfold_session::Engine;

/// Of the whole process. The engine must refuse what does not fit.
const MEMORY_BYTES: u64 = 768 << 20;
// Times are the processor's, so that a busy machine reports no hang.
const TOO_SLOW_TO_KEEP_MS: u64 = 100;
const SLOW_MS: u64 = 2000;
const HUNG_MS: u64 = 6000;

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = std::env::var("FUZZ_TARGET").unwrap_or_default();
    TARGETS.iter().find(|target| target.name == name).unwrap_or_else(|| {
        println!("{}", TARGETS.each_ref().map(|target| target.name).join(" "));
        std::process::exit(0)
    })
});
static MUTATOR: LazyLock<Mutator> = LazyLock::new(|| Mutator::new(&TARGET.seeds()));
static LAST_INPUT: LazyLock<File> = LazyLock::new(|| File::create("last-input").expect("the folder is writable"));
static PROGRESS: LazyLock<File> = LazyLock::new(|| File::create("progress").expect("the folder is writable"));
static INPUTS: AtomicU64 = AtomicU64::new(0);
static STARTED_MS: AtomicU64 = AtomicU64::new(u64::MAX);
/// The place and the message of the latest panic.
static PANIC: Mutex<(String, String)> = Mutex::new((String::new(), String::new()));

thread_local! {
    static ENGINE: RefCell<Engine> = RefCell::default();
    static REPORTED: RefCell<HashSet<String>> = RefCell::default();
}

fn processor_ms() -> u64 {
    let time = clock_gettime(ClockId::ProcessCPUTime);
    time.tv_sec as u64 * 1000 + time.tv_nsec as u64 / 1_000_000
}

fn start() {
    let target = *TARGET;
    if fs::create_dir("corpus").is_ok() {
        for (number, seed) in target.seeds().into_iter().chain(target.past_findings()).enumerate() {
            fs::write(format!("corpus/seed-{number}"), seed).expect("the folder is writable");
        }
    }
    fs::create_dir_all("findings").expect("the folder is writable");
    panic::set_hook(Box::new(|info| {
        let place = info.location().map(|at| format!("{}-{}", at.file().replace('/', "-"), at.line()));
        *PANIC.lock().unwrap() = (place.unwrap_or_default(), info.to_string());
    }));
    std::thread::spawn(watch);
    setrlimit(Resource::As, Rlimit { current: Some(MEMORY_BYTES), maximum: None }).expect("memory can be limited");
}

/// Keeps the count of inputs and the processor time in a file, and ends a run that hangs.
fn watch() {
    loop {
        std::thread::sleep(Duration::from_millis(250));
        let now = processor_ms();
        let _ = PROGRESS.write_all_at(format!("{:20} {now:20}", INPUTS.load(Relaxed)).as_bytes(), 0);
        if now.saturating_sub(STARTED_MS.load(Relaxed)) > HUNG_MS {
            eprintln!("finding: still running after {HUNG_MS} ms");
            std::process::abort();
        }
    }
}

fn report(name: &str, input: &[u8], message: &str) {
    if REPORTED.with_borrow_mut(|reported| reported.insert(name.to_owned())) {
        eprintln!("finding: {name}: {message}");
        fs::write(format!("findings/{name}"), input).expect("the folder is writable");
    }
}

fn try_input(input: &[u8]) -> Corpus {
    LAST_INPUT.write_all_at(input, 0).and_then(|()| LAST_INPUT.set_len(input.len() as u64)).expect("the disk has room");
    let number = INPUTS.fetch_add(1, Relaxed);
    STARTED_MS.store(processor_ms(), Relaxed);
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| ENGINE.with_borrow_mut(|each| (TARGET.run)(each, input))));
    let spent = processor_ms() - STARTED_MS.swap(u64::MAX, Relaxed);
    if outcome.is_err() {
        let (place, message) = PANIC.lock().unwrap().clone();
        // The start of the message tells apart the faults that one assertion catches.
        let words = message.lines().nth(1).unwrap_or_default().chars().filter(char::is_ascii_alphabetic).take(60);
        report(&format!("panic-{place}-{}", String::from_iter(words)), input, &message);
        ENGINE.take();
    } else if spent > SLOW_MS {
        report(&format!("slow-{number}"), input, &format!("{spent} ms"));
    }
    if outcome.is_ok() && spent < TOO_SLOW_TO_KEEP_MS { Corpus::Keep } else { Corpus::Reject }
}

fuzz_target!(init: start(), |input: &[u8]| -> Corpus { try_input(input) });

fuzz_mutator!(|buffer: &mut [u8], size: usize, most: usize, seed: u32| {
    if seed.is_multiple_of(2) {
        return fuzzer_mutate(buffer, size, most);
    }
    let changed = MUTATOR.mutate(&buffer[..size], seed.into());
    let size = changed.len().min(most);
    buffer[..size].copy_from_slice(&changed[..size]);
    size
});
