//! Tensor literals: `dense<[[1, 2], [3, 4]]>`, splats and hexadecimal data, read and written.

use std::fmt::Write;

use super::cursor::{Cursor, Parsed, whole_number};
use super::resources;
use super::types::{element_text, tensor_text};
use stepfold_base::diagnostic::{Diagnostic, Span};
use stepfold_base::limits::MAX_RANK;
use stepfold_ir::Type;
use stepfold_ops::Attr;
use stepfold_tensor::{Complex, DType, Scalar, Tensor, TensorType, shape};

/// A splat with more elements than this is kept as its one element, and spread only when it runs.
const LARGEST_SPREAD: usize = 1 << 16;
/// Once the splats of a text have been spread over this many elements, only short ones still are.
const MOST_SPREAD: usize = 1 << 22;
/// A tensor with more elements than this is written in hexadecimal, as MLIR writes it.
const LARGEST_SPELT_OUT: usize = 100;

/// The value that a number stands for in a dtype. Hexadecimal gives a float's bits.
pub fn number_as(text: &str, dtype: DType) -> Option<Scalar> {
    let hex = text.strip_prefix("0x").map(|digits| u64::from_str_radix(digits, 16).ok());
    match (hex, dtype.integer_range()) {
        (Some(bits), _) => {
            bits.filter(|&bits| u128::from(bits) >> dtype.bits() == 0).map(|bits| Scalar::from_bits(bits.into(), dtype))
        }
        (None, Some((low, high))) => {
            // MLIR's plain integers have no sign, so they may be written as unsigned too.
            let (low, high) = if dtype == DType::Bool { (-1, 1) } else { (low, high - low) };
            whole_number(text).filter(|n| (low..=high).contains(n)).map(|n| Scalar::Int(n).to(dtype))
        }
        (None, None) => text.split_whitespace().collect::<String>().parse().ok().map(|x| rounded_once(x, dtype)),
    }
}

/// A cast reaches 16 bits by way of float32, where a number just past a tie would become the tie.
fn rounded_once(x: f64, dtype: DType) -> Scalar {
    let near = x as f32;
    let is_in_doubt = dtype.bytes() == 2 && f64::from(near) != x && near.to_bits().is_multiple_of(2);
    let odd = if f64::from(near) < x { near.next_up() } else { near.next_down() };
    Scalar::Float(if is_in_doubt { odd.into() } else { x }).to(dtype)
}

impl Cursor<'_> {
    /// All that follows the word `dense` or `dense_resource`, which is at `start`, the type included.
    pub fn dense(&mut self, start: usize) -> Parsed<(Attr, Type)> {
        let (is_resource, literal) = (self.text[start..].starts_with("dense_"), self.start());
        if !self.sees("<") {
            return Err(self.expected("`<`"));
        }
        self.skip_brackets()?;
        let span = self.since(start);
        self.expect(":")?;
        let ty = self.ty()?;
        let (end, as_written) = (self.at, Attr::Opaque(self.text[start..self.at].into()));
        let Type::Tensor(tensor) = &ty else { return Ok((as_written, ty)) };
        let sizes = tensor.shape().ok_or_else(|| Diagnostic::at(span, "A constant's type must state every size."))?;
        self.at = literal + 1;
        let value = if is_resource {
            self.resource(tensor.dtype, &sizes)
        } else {
            self.literal(tensor.dtype, &sizes).map(Some)
        };
        let value = value.map_err(|problem| problem.or_at(Some(span)))?;
        self.at = end;
        Ok((value.map_or(as_written, Attr::Tensor), ty))
    }

    /// The data of a `dense_resource`, if the end of the file holds it.
    fn resource(&mut self, dtype: DType, sizes: &[usize]) -> Parsed<Option<Tensor>> {
        let (start, text, name) = (self.start(), self.text, self.resource_name().unwrap_or_default());
        let Some(&digits) = self.blobs.get_or_insert_with(|| resources::blobs(text)).get(name) else { return Ok(None) };
        self.copy(digits.len(), start)?;
        self.hex(digits, dtype, sizes).map(Some)
    }

    fn literal(&mut self, dtype: DType, sizes: &[usize]) -> Parsed<Tensor> {
        let len = shape::checked_len(dtype, sizes)?;
        if self.sees("\"") {
            let digits = self.raw_string()?.strip_prefix("0x");
            return self.hex(
                digits.ok_or_else(|| Diagnostic::new("Data in quotes must start with 0x."))?,
                dtype,
                sizes,
            );
        }
        let mut elements = Vec::new();
        let tensor = match self.peek() {
            Some('>') if len == 0 => Tensor::from_scalars(dtype, sizes, &[]),
            Some('[') => {
                self.rows(dtype, sizes, &mut elements).and_then(|()| Tensor::from_scalars(dtype, sizes, &elements))
            }
            _ => self.element_value(dtype).and_then(|element| self.splat(element, dtype, sizes)),
        }?;
        self.expect(">").map(|()| tensor)
    }

    fn splat(&mut self, element: Scalar, dtype: DType, sizes: &[usize]) -> Parsed<Tensor> {
        let largest = if self.spread < MOST_SPREAD { LARGEST_SPREAD } else { 2 * MAX_RANK };
        let sizes = if shape::len(sizes) > largest { &[] } else { sizes };
        self.spread += shape::len(sizes);
        Tensor::from_fn(dtype, sizes, |_| element)
    }

    fn hex(&mut self, digits: &str, dtype: DType, sizes: &[usize]) -> Parsed<Tensor> {
        let digit = |byte: u8| char::from(byte).to_digit(16);
        let bytes = digits.as_bytes().chunks(2).map(|pair| Some((digit(pair[0])? * 16 + digit(*pair.get(1)?)?) as u8));
        let bytes: Vec<u8> = bytes
            .collect::<Option<_>>()
            .ok_or_else(|| Diagnostic::new("The data must be pairs of hexadecimal digits."))?;
        let len = shape::checked_len(dtype, sizes)?;
        if bytes.len() == dtype.bytes() {
            self.splat(Tensor::from_le_bytes(dtype, &[], &bytes)?.get(0), dtype, sizes)
        } else if dtype == DType::Bool && bytes.len() == len.div_ceil(8) {
            // Older versions of MLIR pack eight bools into a byte.
            Tensor::from_fn(dtype, sizes, |at| Scalar::Bool(bytes[at / 8] >> (at % 8) & 1 == 1))
        } else {
            Tensor::from_le_bytes(dtype, sizes, &bytes)
        }
    }

    fn rows(&mut self, dtype: DType, sizes: &[usize], elements: &mut Vec<Scalar>) -> Parsed<()> {
        let Some((&size, inner)) = sizes.split_first() else {
            return self.element_value(dtype).map(|element| elements.push(element));
        };
        let start = self.start();
        self.expect("[")?;
        match self.list("]", |cursor| cursor.rows(dtype, inner, elements))?.len() {
            count if count == size => Ok(()),
            count => Err(Diagnostic::at(
                self.since(start),
                format!("The type asks for {size} here, but this list has {count}."),
            )),
        }
    }

    fn element_value(&mut self, dtype: DType) -> Parsed<Scalar> {
        self.keep_going()?;
        if dtype.is_complex() {
            self.expect("(")?;
            let re = self.element_value(dtype.real())?.as_f64();
            self.expect(",")?;
            let im = self.element_value(dtype.real())?.as_f64();
            return self.expect(")").map(|()| Scalar::Complex(Complex::new(re, im)));
        }
        if dtype == DType::Bool && matches!(self.peek_word(), Some("true" | "false")) {
            return Ok(Scalar::Bool(self.word() == Some("true")));
        }
        let start = self.start();
        let text = self.number().ok_or_else(|| self.expected("a number"))?;
        number_as(text, dtype).ok_or_else(|| not_a_value(text, dtype, self.since(start)))
    }
}

pub fn not_a_value(text: &str, dtype: DType, span: Span) -> Diagnostic {
    Diagnostic::at(span, format!("{text:.40} is not a value of {}.", element_text(dtype)))
}

/// A number as MLIR reads it: a float has a point, and one that is not finite is written as its bits.
pub fn number_text(x: Scalar, dtype: DType) -> String {
    match x {
        Scalar::Complex(z) => {
            let [re, im] = [z.re, z.im].map(|part| number_text(Scalar::Float(part), dtype.real()));
            format!("({re},{im})")
        }
        Scalar::Float(_) if !x.is_finite() => format!("0x{:X}", x.to_bits(dtype)),
        Scalar::Float(_) => match x.show(dtype) {
            text if text.contains('.') => text,
            text if text.contains('e') => text.replace('e', ".0e"),
            text => text + ".0",
        },
        _ => x.show(dtype),
    }
}

/// `dense<…> : type`. A scalar `value` fills a larger `ty`.
pub fn dense_text(value: &Tensor, ty: &TensorType) -> String {
    let mut text = String::from("dense<");
    if value.is_empty() {
    } else if value.iter().all(|x| x.to_bits(value.dtype()) == value.get(0).to_bits(value.dtype())) {
        text += &number_text(value.get(0), value.dtype());
    } else if value.len() > LARGEST_SPELT_OUT && value.dtype() != DType::Bool {
        text += "\"0x";
        value.to_le_bytes().into_iter().for_each(|byte| _ = write!(text, "{byte:02X}"));
        text += "\"";
    } else {
        let strides = shape::strides(value.shape());
        let edges = |at: usize| {
            value.shape().iter().zip(&strides).filter(|&(size, stride)| at.is_multiple_of(size * stride)).count()
        };
        for (at, x) in value.iter().enumerate() {
            let (comma, open, close) =
                (if at > 0 { ", " } else { "" }, "[".repeat(edges(at)), "]".repeat(edges(at + 1)));
            _ = write!(text, "{comma}{open}{}{close}", number_text(x, value.dtype()));
        }
    }
    format!("{text}> : {}", tensor_text(ty))
}
