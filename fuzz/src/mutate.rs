//! Changes that keep most of a text's syntax, and so reach the code behind the parser.

use std::collections::BTreeMap;
use std::ops::Range;

use stepfold_base::random::Random;

#[rustfmt::skip]
const NUMBERS: &[&str] = &[
    "0", "1", "2", "3", "-1", "-2", "7", "8", "31", "32", "33", "63", "64", "65", "127", "-128", "255", "256", "65536",
    "2147483647", "-2147483648", "4294967295", "4294967296", "1099511627776", "4611686018427387904",
    "9223372036854775807", "-9223372036854775808", "18446744073709551615", "170141183460469231731687303715884105727",
    "0.5", "-0.0", "1e39", "1e308", "1e999999999",
];
/// Characters of several bytes, some of which change length with their case, count as spaces or count as digits.
const CHARACTERS: &[&str] =
    &["é", "İ", "−", "×", "…", "²", "٣", "\u{a0}", "\u{2028}", "\u{feff}", "😀", "\r", "\\", "\""];

pub struct Mutator {
    /// The words of the seeds, by the two bytes that come before them.
    words: BTreeMap<Vec<u8>, Vec<Vec<u8>>>,
}

impl Mutator {
    pub fn new(seeds: &[Vec<u8>]) -> Mutator {
        let mut words = BTreeMap::<_, Vec<_>>::new();
        for seed in seeds {
            for word in runs(seed, is_word).into_iter().filter(|word| !seed[word.start].is_ascii_digit()) {
                words.entry(context(seed, &word).to_vec()).or_default().push(seed[word].to_vec());
            }
        }
        for alike in words.values_mut() {
            alike.sort();
            alike.dedup();
        }
        Mutator { words }
    }

    /// The same input and seed give the same change.
    pub fn mutate(&self, input: &[u8], seed: u64) -> Vec<u8> {
        self.change(input, &mut Random::new(seed)).unwrap_or_else(|| input[..input.len() / 2].to_vec())
    }

    fn change(&self, input: &[u8], random: &mut Random) -> Option<Vec<u8>> {
        let replaced = |at: Range<usize>, new: &[u8]| [&input[..at.start], new, &input[at.end..]].concat();
        let (places, are_numbers) = match random.below(10) {
            0..4 => (runs(input, |byte| byte.is_ascii_digit()), true),
            4..6 => (runs(input, is_word), false),
            6 => {
                let at = random.below(input.len() + 1);
                return Some(replaced(at..at, pick(CHARACTERS, random)?.as_bytes()));
            }
            kind => {
                let parts = if kind == 7 { runs(input, |byte| byte != b'\n') } else { bracketed(input) };
                let (old, other) = (pick(&parts, random)?.clone(), &input[pick(&parts, random)?.clone()]);
                let inside = old.start + 1..(old.end - 1).max(old.start + 1);
                let (inner, separator) = (&input[inside.clone()], random.pick(&[&b","[..], b" "]));
                return Some(match random.below(4) {
                    0 => replaced(inside, b""),
                    1 => replaced(inside, &[inner, separator, inner].concat()),
                    _ => replaced(old, other),
                });
            }
        };
        let place = pick(&places, random)?.clone();
        let new = match are_numbers {
            true => pick(NUMBERS, random)?.as_bytes(),
            false if random.below(3) == 0 => &input[pick(&places, random)?.clone()],
            false => pick(self.words.get(context(input, &place))?, random)?,
        };
        if random.below(3) > 0 {
            return Some(replaced(place, new));
        }
        // Changing every use at once keeps types and names consistent.
        let (mut output, mut copied) = (Vec::new(), 0);
        for same in places.into_iter().filter(|other| input[other.clone()] == input[place.clone()]) {
            output.extend([&input[copied..same.start], new].concat());
            copied = same.end;
        }
        output.extend(&input[copied..]);
        Some(output)
    }
}

fn pick<'a, T>(choices: &'a [T], random: &mut Random) -> Option<&'a T> {
    choices.get(random.below(choices.len().max(1)))
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

fn context<'a>(input: &'a [u8], word: &Range<usize>) -> &'a [u8] {
    &input[word.start.saturating_sub(2)..word.start]
}

/// The longest stretches of bytes that `belongs` accepts.
fn runs(input: &[u8], belongs: fn(u8) -> bool) -> Vec<Range<usize>> {
    let (mut found, mut start) = (Vec::new(), 0);
    for run in input.chunk_by(|&a, &b| belongs(a) == belongs(b)) {
        found.extend(belongs(run[0]).then_some(start..start + run.len()));
        start += run.len();
    }
    found
}

/// Each pair of brackets, with what it holds.
fn bracketed(input: &[u8]) -> Vec<Range<usize>> {
    let (mut found, mut open) = (Vec::new(), Vec::new());
    for (at, byte) in input.iter().enumerate() {
        match byte {
            b'(' | b'[' | b'{' => open.push(at),
            b')' | b']' | b'}' => found.extend(open.pop().map(|start| start..at + 1)),
            _ => {}
        }
    }
    found
}
