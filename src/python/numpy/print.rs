//! Arrays as NumPy prints them.

use stepfold_tensor::{DType, Scalar, Tensor};

use crate::Library::NumPy;
use crate::arguments::Arguments;
use crate::array::{Array, shape_text};
use crate::builtin::{Builtin, function, method};
use crate::builtins::format::{float_text, with_signed_exponent};
use crate::class::NativeClass;
use crate::error::{Result, refuse};
use crate::interpreter::Interpreter;
use crate::value::Value;

#[derive(Clone, Copy)]
pub struct PrintOptions {
    precision: usize,
    /// A larger array shows only its edges.
    threshold: usize,
    edge_items: usize,
    line_width: usize,
    /// Whether small numbers go without an exponent.
    suppresses: bool,
}

impl Default for PrintOptions {
    fn default() -> PrintOptions {
        PrintOptions { precision: 8, threshold: 1000, edge_items: 3, line_width: 75, suppresses: false }
    }
}

pub static TABLE: &[Builtin] = &[
    function(
        "set_printoptions(precision=None, threshold=None, edgeitems=None, linewidth=None, suppress=None)",
        "",
        |py, args| {
            py.print_options = changed(py, args)?;
            Ok(Value::None)
        },
    ),
    function("seterr(**actions)", "", check_actions),
];

/// `with np.printoptions(…)`.
pub static PRINT_OPTIONS: NativeClass = NativeClass {
    name: "printoptions",
    base: None,
    library: NumPy,
    members: &[
        method(
            "__init__(self, precision=None, threshold=None, edgeitems=None, linewidth=None, suppress=None)",
            "",
            |py, args| {
                args.instance()?.set_state(changed(py, args)?);
                Ok(Value::None)
            },
        ),
        method("__enter__|__exit__(self, *details)", "", |py, args| {
            args.instance()?
                .state()
                .into_iter()
                .for_each(|mut other| std::mem::swap(&mut *other, &mut py.print_options));
            Ok(Value::None)
        }),
    ],
};

/// `with np.errstate(…)`. stepfold prints no warnings, so there is nothing to silence.
pub static ERROR_STATE: NativeClass = NativeClass {
    name: "errstate",
    base: None,
    library: NumPy,
    members: &[
        method("__init__(self, **actions)", "", check_actions),
        method("__enter__|__exit__(self, *details)", "", |_, _| Ok(Value::None)),
    ],
};

fn check_actions(_: &mut Interpreter, args: &Arguments) -> Result<Value> {
    if args.options.iter().any(|(_, action)| !matches!(action.as_str(), Some("ignore" | "warn"))) {
        refuse!("stepfold reads only 'ignore' and 'warn' here. To find where a NaN is made, use First NaN.");
    }
    Ok(Value::None)
}

fn changed(py: &mut Interpreter, args: &Arguments) -> Result<PrintOptions> {
    let old = py.print_options;
    let mut count =
        |name, old: usize| args[name].given().map_or(Ok(old), |_| args.float(py, name).map(|number| number as usize));
    Ok(PrintOptions {
        precision: count("precision", old.precision)?.min(100),
        threshold: count("threshold", old.threshold)?,
        edge_items: count("edgeitems", old.edge_items)?.clamp(1, 1 << 20),
        line_width: count("linewidth", old.line_width)?,
        suppresses: args["suppress"].given().map_or(Ok(old.suppresses), |flag| py.truth(flag))?,
    })
}

/// From here on a float is written with an exponent.
fn plain_limit(dtype: DType, usual: f64) -> f64 {
    match dtype {
        DType::Float16 => 1e3,
        DType::Float32 => 1e6,
        _ => usual,
    }
}

/// The float64 with the fewest digits that is this number in `dtype`.
fn shortest(number: f64, dtype: DType) -> f64 {
    let reads_back = |digits| {
        format!("{number:.digits$e}").parse().ok().filter(|&it| Scalar::Float(it).to(dtype).as_f64() == number)
    };
    if dtype == DType::Float64 { number } else { (0..9).find_map(reads_back).unwrap_or(number) }
}

fn scalar_text(number: Scalar, dtype: DType) -> String {
    match number {
        _ if dtype.is_narrow() => crate::narrow::element_text(number),
        Scalar::Bool(flag) => if flag { "True" } else { "False" }.to_owned(),
        Scalar::Float(number) if number.is_finite() && number.abs() >= plain_limit(dtype, 1e16) => {
            with_signed_exponent(&format!("{:e}", shortest(number, dtype)))
        }
        Scalar::Float(number) => float_text(shortest(number, dtype)),
        _ => number.show(dtype),
    }
}

/// Floats with their points in one column.
fn float_words(numbers: &[f64], dtype: DType, options: PrintOptions) -> Vec<String> {
    let sizes = || numbers.iter().map(|number| number.abs()).filter(|size| size.is_finite() && *size != 0.0);
    let narrow = |number: f64| Scalar::Float(number).to(dtype).as_f64();
    let has_exponent = sizes().reduce(f64::min).zip(sizes().reduce(f64::max)).is_some_and(|(least, greatest)| {
        greatest >= plain_limit(dtype, 1e8)
            || (!options.suppresses && (least < narrow(1e-4) || narrow(greatest / least) > 1e3))
    });
    let written = |number: f64, digits: Option<usize>| match (has_exponent, digits) {
        (true, Some(digits)) => with_signed_exponent(&format!("{number:.digits$e}")),
        (true, None) => with_signed_exponent(&format!("{:e}", shortest(number, dtype))),
        (false, Some(digits)) => format!("{number:.digits$}"),
        (false, None) if number.fract() == 0.0 => format!("{number:.0}"),
        (false, None) => shortest(number, dtype).to_string(),
    };
    // The digits before the point and after it, and the exponent.
    let split = |text: String| {
        let (digits, exponent) = text.split_once('e').unwrap_or((&text, ""));
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        [whole, fraction.trim_end_matches('0'), exponent].map(str::to_owned)
    };
    let parts_of = |&number: &f64| {
        let parts = number.is_finite().then(|| split(written(number, None)))?;
        Some(if parts[1].len() > options.precision { split(written(number, Some(options.precision))) } else { parts })
    };
    let parts: Vec<Option<[String; 3]>> = numbers.iter().map(parts_of).collect();
    let [left, right, exponent_width] =
        [0, 1, 2].map(|at| parts.iter().flatten().map(|parts| parts[at].len()).max().unwrap_or(0));
    let word = |(&number, parts): (&f64, Option<[String; 3]>)| match parts {
        None => float_text(number),
        Some(_) if has_exponent => {
            let [whole, fraction, exponent] = split(written(number, Some(right)));
            let (sign, digits) = exponent.split_at(1);
            format!("{whole:>left$}.{fraction:0<right$}e{sign}{digits:0>0$}", exponent_width - 1)
        }
        Some([whole, fraction, _]) => format!("{whole:>left$}.{fraction:<right$}"),
    };
    numbers.iter().zip(parts).map(word).collect()
}

/// Lays words out in nested brackets.
struct Printer<'w> {
    /// For each axis, the number of positions that are shown, and whether some are left out in the middle.
    axes: Vec<(usize, bool)>,
    words: &'w mut dyn Iterator<Item = String>,
    separator: &'static str,
}

impl Printer<'_> {
    fn block(&mut self, axis: usize, indent: usize, width: usize) -> String {
        let Some(&(count, is_cut)) = self.axes.get(axis) else { return self.words.next().unwrap_or_default() };
        let below = self.axes.len() - axis - 1;
        let mut text = String::from("[");
        let mut column = indent;
        for at in 0..count + usize::from(is_cut) {
            let word = if is_cut && at == count / 2 {
                "...".to_owned()
            } else {
                self.block(axis + 1, indent + 1, width.saturating_sub(1))
            };
            if at > 0 && (below > 0 || column + self.separator.len() + word.len() >= width) {
                text.push_str(self.separator);
                text.truncate(text.trim_end().len());
                text.push_str(&("\n".repeat(below.max(1)) + &" ".repeat(indent)));
                column = indent;
            } else if at > 0 {
                text.push_str(self.separator);
                column += self.separator.len();
            }
            text.push_str(&word);
            column += word.len();
        }
        text + "]"
    }
}

/// The cells in brackets, for a line that has `indent` characters before them.
fn cells_text(py: &mut Interpreter, tensor: &Tensor, separator: &'static str, indent: usize) -> Result<String> {
    let options = py.print_options;
    let edge = options.edge_items;
    let is_cut = |size: usize| tensor.len() > options.threshold && size > 2 * edge;
    let axes: Vec<(usize, bool)> =
        tensor.shape().iter().map(|&size| (if is_cut(size) { 2 * edge } else { size }, is_cut(size))).collect();
    let count = axes.iter().map(|axis| axis.0).product();
    py.make_room(count)?;
    py.spend(60 * count as u64)?;
    let mut cells = vec![0];
    for (&size, &(count, is_cut)) in tensor.shape().iter().zip(&axes) {
        let position = move |at: usize| if is_cut && at >= edge { size - count + at } else { at };
        cells = cells.into_iter().flat_map(|cell| (0..count).map(move |at| cell * size + position(at))).collect();
    }
    let numbers = cells.into_iter().map(|cell| tensor.get(cell));
    let words = match tensor.dtype() {
        dtype if dtype.is_float() && !dtype.is_narrow() => {
            float_words(&numbers.map(Scalar::as_f64).collect::<Vec<_>>(), dtype, options)
        }
        dtype => numbers.map(|number| scalar_text(number, dtype)).collect(),
    };
    let least = if tensor.dtype() == DType::Bool && tensor.rank() > 0 { "False".len() } else { 0 };
    let width = if tensor.dtype().is_narrow() { 0 } else { words.iter().map(String::len).fold(least, usize::max) };
    let mut words = words.into_iter().map(|word| format!("{word:>width$}"));
    Ok(Printer { axes, words: &mut words, separator }.block(
        0,
        indent + 1,
        options.line_width.saturating_sub(indent.min(1)),
    ))
}

/// `str(array)`, or `repr(array)`.
pub fn text(py: &mut Interpreter, array: &Array, is_repr: bool) -> Result<String> {
    const PREFIX: &str = "array(";
    let (tensor, dtype) = (py.cells(array)?, array.dtype());
    match (is_repr, tensor.is_empty()) {
        (false, true) => return Ok("[]".to_owned()),
        (false, false) if array.rank() == 0 => return Ok(scalar_text(tensor.get(0), dtype)),
        (false, false) => return cells_text(py, &tensor, " ", 0),
        _ if !array.is_numpy_scalar() => {}
        _ if dtype.is_narrow() => return Ok(scalar_text(tensor.get(0), dtype)),
        _ if dtype == DType::Bool => return Ok(format!("np.{}_", scalar_text(tensor.get(0), dtype))),
        _ => return Ok(format!("np.{dtype}({})", scalar_text(tensor.get(0), dtype))),
    }
    let text = PREFIX.to_owned()
        + &if tensor.is_empty() { "[]".to_owned() } else { cells_text(py, &tensor, ", ", PREFIX.len())? };
    let mut notes = Vec::new();
    if (tensor.is_empty() && tensor.rank() > 1) || tensor.len() > py.print_options.threshold {
        notes.push(format!("shape={}", shape_text(tensor.shape())));
    }
    if dtype.is_narrow() {
        notes.push(format!("dtype=dtype({dtype})"));
    } else if tensor.is_empty() || !matches!(dtype, DType::Bool | DType::Int64 | DType::Float64) {
        notes.push(format!("dtype={dtype}"));
    }
    let notes = notes.join(", ");
    let last_line = text.rsplit('\n').next().unwrap_or_default();
    Ok(match notes.len() {
        0 => text + ")",
        len if last_line.len() + len + 3 > py.print_options.line_width => {
            format!("{text},\n{:1$}{notes})", "", PREFIX.len())
        }
        _ => format!("{text}, {notes})"),
    })
}
