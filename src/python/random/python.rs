//! Python's own module `random`.

use std::f64::consts::TAU;

use rand_mt::Mt;

use crate::Library;
use crate::builtin::{Builtin, Module, function};
use crate::error::{Result, raise, refuse};
use crate::interpreter::Interpreter;
use crate::value::{Range, Value};

pub static RANDOM: Module =
    Module { name: "random", library: Library::NumPy, tables: &[TABLE], classes: &[], modules: &[] };

pub struct PythonStream {
    bits: Box<Mt>,
    spare_normal: Option<f64>,
}

impl PythonStream {
    fn new(seed: u64) -> PythonStream {
        let words = [seed as u32, (seed >> 32) as u32];
        let key = words.into_iter().take(if words[1] == 0 { 1 } else { 2 });
        PythonStream { bits: Box::new(Mt::new_with_key(key)), spare_normal: None }
    }

    fn fraction(&mut self) -> f64 {
        let (high, low) = (self.bits.next_u32() >> 5, self.bits.next_u32() >> 6);
        (f64::from(high) * f64::from(1 << 26) + f64::from(low)) / (1u64 << 53) as f64
    }

    fn normal(&mut self) -> f64 {
        self.spare_normal.take().unwrap_or_else(|| {
            let angle = self.fraction() * TAU;
            let radius = (-2.0 * libm::log(1.0 - self.fraction())).sqrt();
            self.spare_normal = Some(libm::sin(angle) * radius);
            libm::cos(angle) * radius
        })
    }
}

fn stream<'p>(py: &'p mut Interpreter) -> &'p mut PythonStream {
    py.streams.python.get_or_insert_with(|| PythonStream::new(0))
}

/// Draws as many bits as the count has, until they are less than it.
fn below(py: &mut Interpreter, count: u64) -> Result<u64> {
    let Ok(count) = u32::try_from(count) else { refuse!("stepfold's random draws from at most {} numbers.", u32::MAX) };
    if count == 0 {
        raise!(ValueError, "There is nothing to draw from.");
    }
    loop {
        let draw = stream(py).bits.next_u32() >> count.leading_zeros();
        if draw < count {
            return Ok(draw.into());
        }
    }
}

fn from_range(py: &mut Interpreter, range: Range) -> Result<Value> {
    let count = if range.step == 0 { 0 } else { range.len() };
    below(py, count).map(|position| range.at(position).into())
}

static TABLE: &[Builtin] = &[
    function("seed(a=0)", "", |py, args| {
        py.streams.python = Some(PythonStream::new(args.optional_int(py, 0)?.unwrap_or(0).unsigned_abs()));
        Ok(Value::None)
    }),
    function("random()", "", |py, _| Ok(stream(py).fraction().into())),
    function("uniform(a, b)", "", |py, args| {
        let (low, high) = (args.float(py, 0)?, args.float(py, 1)?);
        Ok((low + (high - low) * stream(py).fraction()).into())
    }),
    function("gauss(mu=0.0, sigma=1.0)", "", |py, args| {
        let (mean, spread) = (args.float(py, 0)?, args.float(py, 1)?);
        Ok((mean + stream(py).normal() * spread).into())
    }),
    function("randint(a, b)", "", |py, args| {
        let range = Range { start: args.int(py, 0)?, stop: args.int(py, 1)?.saturating_add(1), step: 1 };
        from_range(py, range)
    }),
    function("randrange(start, stop=None, step=1)", "", |py, args| {
        let first = args.int(py, 0)?;
        let (start, stop) = args.optional_int(py, 1)?.map_or((0, first), |stop| (first, stop));
        args.int(py, 2).and_then(|step| from_range(py, Range { start, stop, step }))
    }),
    function("choice(seq)", "", |py, args| {
        let position = py.len(&args[0]).and_then(|count| below(py, count))?;
        py.get_item(&args[0], &Value::Int(position.into()))
    }),
    function("shuffle(x)", "", |py, args| {
        for last in (1..py.len(&args[0])?).rev() {
            let places = [last, below(py, last + 1)?].map(|position| Value::Int(position.into()));
            let items = [py.get_item(&args[0], &places[1])?, py.get_item(&args[0], &places[0])?];
            places.iter().zip(items).try_for_each(|(place, item)| py.set_item(&args[0], place, item))?;
            py.spend(30)?;
        }
        Ok(Value::None)
    }),
];
