//! Tensors as PyTorch prints them.

use stepfold_tensor::{DType, Scalar, Tensor, shape};

use super::autograd;
use crate::arguments::Arguments;
use crate::array::{Array, shape_text};
use crate::builtin::{Builtin, function};
use crate::error::Result;
use crate::interpreter::Interpreter;
use crate::value::Value;

const PREFIX: &str = "tensor(";
const MOST_DIGITS: usize = 100;

pub static TABLE: &[Builtin] = &[function(
    "set_printoptions(precision=None, threshold=None, edgeitems=None, linewidth=None, profile=None, sci_mode=None)",
    "",
    set_options,
)];

#[derive(Clone, Copy)]
pub struct PrintOptions {
    precision: usize,
    /// A tensor with more cells shows only the ends of each axis.
    threshold: usize,
    edge_items: usize,
    line_width: usize,
    scientific: Option<bool>,
}

impl Default for PrintOptions {
    fn default() -> PrintOptions {
        PrintOptions { precision: 4, threshold: 1000, edge_items: 3, line_width: 80, scientific: None }
    }
}

fn set_options(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let usual = PrintOptions::default();
    let mut options =
        match args["profile"].given().map(|_| args.choice("profile", &["default", "short", "full"])).transpose()? {
            Some("short") => PrintOptions { precision: 2, edge_items: 2, ..usual },
            Some("full") => PrintOptions { threshold: usize::MAX, ..usual },
            Some(_) => usual,
            None => py.torch.print_options,
        };
    let numbers = [&mut options.precision, &mut options.threshold, &mut options.edge_items, &mut options.line_width];
    for (position, number) in numbers.into_iter().enumerate().filter(|(position, _)| !args[*position].is_none()) {
        *number = args.float(py, position)? as usize;
    }
    options.precision = options.precision.min(MOST_DIGITS);
    options.scientific = args["sci_mode"].given().map(|mode| py.truth(mode)).transpose()?;
    py.torch.print_options = options;
    Ok(Value::None)
}

pub fn text(py: &mut Interpreter, array: &Array) -> Result<String> {
    let tensor = py.cells(array)?;
    let options = py.torch.print_options;
    let mut suffixes = Vec::new();
    let mut text = PREFIX.to_owned();
    if tensor.is_empty() {
        text.push_str("[]");
        suffixes.extend((tensor.rank() != 1).then(|| format!("size={}", shape_text(tensor.shape()))));
    } else {
        let mut printer = Printer { tensor: &tensor, options, style: Style::Whole, width: 1 };
        let mut shown = Vec::new();
        printer.collect(0, 0, &mut shown);
        py.make_room(shown.len())?;
        printer.choose_style(&shown);
        printer.write(0, 0, &mut text);
    }
    let is_implied = matches!(tensor.dtype(), DType::Int64 | DType::Bool) && !tensor.is_empty();
    if tensor.dtype() != DType::Float32 && !is_implied {
        suffixes.push(format!("dtype=torch.{}", tensor.dtype()));
    }
    match autograd::grad_fn(py, array) {
        Some(name) => suffixes.push(format!("grad_fn=<{name}>")),
        None => suffixes.extend(autograd::requires_grad(py, array).then(|| "requires_grad=True".to_owned())),
    }
    let mut line = text.rsplit('\n').next().unwrap_or_default().len() + 2;
    for suffix in suffixes {
        let fits = line + suffix.len() + 2 <= options.line_width;
        text += &if fits { format!(", {suffix}") } else { format!(",\n{:1$}{suffix}", "", PREFIX.len()) };
        line = suffix.len() + if fits { line + 2 } else { PREFIX.len() };
    }
    let heading = if array.tracking().borrow().is_parameter { "Parameter containing:\n" } else { "" };
    Ok(format!("{heading}{text})"))
}

/// How all the floats of one tensor are written.
#[derive(Clone, Copy)]
enum Style {
    Whole,
    Fixed,
    Scientific,
}

struct Printer<'a> {
    tensor: &'a Tensor,
    options: PrintOptions,
    style: Style,
    width: usize,
}

impl Printer<'_> {
    /// The first cell of each part that is shown along an axis, with `None` for the gap.
    fn parts(&self, axis: usize, first: usize) -> Vec<Option<usize>> {
        let (size, edge) = (self.tensor.shape()[axis], self.options.edge_items);
        let stride = shape::len(&self.tensor.shape()[axis + 1..]);
        let start = |position: usize| Some(first + position * stride);
        if self.tensor.len() <= self.options.threshold || size <= edge.saturating_mul(2) {
            return (0..size).map(start).collect();
        }
        (0..edge).map(start).chain([None]).chain((size - edge..size).map(start)).collect()
    }

    fn collect(&self, axis: usize, first: usize, shown: &mut Vec<Scalar>) {
        if axis == self.tensor.rank() {
            return shown.push(self.tensor.get(first));
        }
        self.parts(axis, first).into_iter().flatten().for_each(|part| self.collect(axis + 1, part, shown));
    }

    fn choose_style(&mut self, shown: &[Scalar]) {
        let counts = |cell: &&Scalar| !matches!(cell, Scalar::Float(x) if *x == 0.0 || !x.is_finite());
        let sizes = || shown.iter().filter(counts).map(|cell| cell.as_f64().abs());
        if let (Some(least), Some(greatest)) = (sizes().reduce(f64::min), sizes().reduce(f64::max)) {
            let is_wide = greatest / least > 1000.0 || greatest > 1e8 || least < 1e-4;
            if self.options.scientific.unwrap_or(is_wide) {
                self.style = Style::Scientific;
            } else if sizes().any(|size| size.fract() != 0.0) {
                self.style = Style::Fixed;
            }
        }
        self.width = shown.iter().filter(counts).map(|&cell| self.number(cell).len()).fold(1, usize::max);
    }

    fn number(&self, cell: Scalar) -> String {
        let precision = self.options.precision;
        match (cell, self.style) {
            (Scalar::Bool(flag), _) => if flag { "True" } else { "False" }.to_owned(),
            (Scalar::Float(x), _) if !x.is_finite() => x.to_string().to_lowercase(),
            (Scalar::Float(x), Style::Whole) => format!("{x:.0}."),
            (Scalar::Float(x), Style::Fixed) => format!("{x:.precision$}"),
            (Scalar::Float(x), Style::Scientific) => {
                let text = format!("{x:.precision$e}");
                let (digits, exponent) = text.split_once('e').unwrap_or_default();
                format!("{digits}e{:+03}", exponent.parse::<i32>().unwrap_or_default())
            }
            _ => cell.show(self.tensor.dtype()),
        }
    }

    fn write(&self, axis: usize, first: usize, text: &mut String) {
        let axes_left = self.tensor.rank() - axis;
        if axes_left == 0 {
            return text.push_str(&format!("{:>1$}", self.number(self.tensor.get(first)), self.width));
        }
        let indent = PREFIX.len() + axis;
        let is_row = axes_left == 1;
        let per_line =
            if is_row { (self.options.line_width.saturating_sub(indent) / (self.width + 2)).max(1) } else { 1 };
        let line_break = format!(",{}{}", "\n".repeat((axes_left - 1).max(1)), " ".repeat(indent + 1));
        text.push('[');
        for (at, part) in self.parts(axis, first).into_iter().enumerate() {
            if at > 0 {
                text.push_str(if at.is_multiple_of(per_line) { &line_break } else { ", " });
            }
            match part {
                Some(part) => self.write(axis + 1, part, text),
                None => text.push_str(if is_row { " ..." } else { "..." }),
            }
        }
        text.push(']');
    }
}
