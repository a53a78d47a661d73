//! Numbers as text: `format`, `str.format` and `%`.

use stepfold_tensor::{DType, Scalar};

use crate::arguments::Keywords;
use crate::error::{Result, raise, refuse};
use crate::interpreter::Interpreter;
use crate::value::Value;

/// Digits after the point that a format may ask for.
const MOST_DIGITS: usize = 1000;

/// Rust's `1.5e3` as Python's `1.5e+03`.
pub fn with_signed_exponent(text: &str) -> String {
    let Some((digits, exponent)) = text.split_once('e') else { return text.to_owned() };
    format!("{digits}e{:+03}", exponent.parse::<i32>().unwrap_or(0))
}

/// `repr` of a float.
pub fn float_text(number: f64) -> String {
    if number.is_nan() { "nan".to_owned() } else { with_signed_exponent(&format!("{number:?}")) }
}

/// `[[fill]align][sign][#][0][width][,][.precision][type]`.
#[derive(Default)]
struct Spec {
    fill: Option<char>,
    align: Option<char>,
    sign: Option<char>,
    width: usize,
    grouping: Option<char>,
    precision: Option<usize>,
    style: Option<char>,
}

impl Spec {
    fn parse(text: &str) -> Option<Spec> {
        fn take(rest: &mut &str, choices: &str) -> Option<char> {
            let found = rest.chars().next().filter(|&next| choices.contains(next))?;
            *rest = &rest[1..];
            Some(found)
        }
        fn count(rest: &mut &str) -> Option<usize> {
            let (digits, after) = rest.split_at(rest.find(|next: char| !next.is_ascii_digit()).unwrap_or(rest.len()));
            *rest = after;
            digits.parse().ok()
        }
        let mut spec = Spec::default();
        let mut rest = text;
        if rest.chars().nth(1).is_some_and(|second| "<>^=".contains(second)) {
            spec.fill = rest.chars().next();
            rest = &rest[spec.fill?.len_utf8()..];
        }
        spec.align = take(&mut rest, "<>^=");
        spec.sign = take(&mut rest, "+- ");
        if take(&mut rest, "0").is_some() {
            spec.fill = spec.fill.or(Some('0'));
            spec.align = spec.align.or(Some('='));
        }
        spec.width = count(&mut rest).unwrap_or(0);
        spec.grouping = take(&mut rest, ",_");
        if take(&mut rest, ".").is_some() {
            spec.precision = Some(count(&mut rest)?.min(MOST_DIGITS));
        }
        spec.style = take(&mut rest, "bdeEfFgGosxX%");
        rest.is_empty().then_some(spec)
    }

    /// The digits of a number that is not negative. `None` if the style does not fit it.
    fn digits(&self, number: Scalar) -> Option<String> {
        let (whole, size) = (number.as_int().unsigned_abs(), number.as_f64().abs());
        let is_whole = !matches!(number, Scalar::Float(_));
        let precision = self.precision.unwrap_or(6);
        let text = match self.style.map(|style| style.to_ascii_lowercase()) {
            None | Some('d') if is_whole => self.precision.is_none().then(|| whole.to_string())?,
            Some('b') if is_whole => format!("{whole:b}"),
            Some('o') if is_whole => format!("{whole:o}"),
            Some('x') if is_whole => format!("{whole:x}"),
            Some('b' | 'd' | 'o' | 's' | 'x') => return None,
            Some('%') => format!("{:.precision$}%", size * 100.0).to_lowercase(),
            _ if !size.is_finite() => float_text(size),
            Some('f') => format!("{size:.precision$}"),
            Some('e') => with_signed_exponent(&format!("{size:.precision$e}")),
            None if self.precision.is_none() => float_text(size),
            style => general(size, precision.max(1), style.is_none()),
        };
        let text = if self.style.is_some_and(char::is_uppercase) { text.to_uppercase() } else { text };
        let Some(separator) = self.grouping else { return Some(text) };
        let count = text.find(|next: char| !next.is_ascii_digit()).unwrap_or(text.len());
        let starts_group = |at: usize| at > 0 && at < count && (count - at).is_multiple_of(3);
        Some(
            text.char_indices()
                .flat_map(|(at, digit)| starts_group(at).then_some(separator).into_iter().chain([digit]))
                .collect(),
        )
    }

    fn padded(&self, sign: &str, body: &str, usual: char) -> String {
        let missing = self.width.saturating_sub(sign.len() + body.chars().count());
        let fill = |count| self.fill.unwrap_or(' ').to_string().repeat(count);
        match self.align.unwrap_or(usual) {
            '<' => format!("{sign}{body}{}", fill(missing)),
            '^' => format!("{}{sign}{body}{}", fill(missing / 2), fill(missing - missing / 2)),
            '=' => format!("{sign}{}{body}", fill(missing)),
            _ => format!("{}{sign}{body}", fill(missing)),
        }
    }
}

/// The style `g`. With `keeps_point` a whole number ends in `.0`.
fn general(size: f64, digits: usize, keeps_point: bool) -> String {
    let trimmed = |text: &str| {
        if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { text }.to_owned()
    };
    let scientific = format!("{size:.*e}", digits - 1);
    let (mantissa, exponent) = scientific.split_once('e').unwrap_or_default();
    let exponent: i64 = exponent.parse().unwrap_or(0);
    if exponent < -4 || exponent >= digits as i64 - i64::from(keeps_point && size != 0.0) {
        return with_signed_exponent(&format!("{}e{exponent}", trimmed(mantissa)));
    }
    let text = trimmed(&format!("{size:.*}", (digits as i64 - 1 - exponent) as usize));
    if keeps_point && !text.contains('.') { text + ".0" } else { text }
}

impl Interpreter<'_> {
    /// `format(value, spec)`.
    pub fn format(&mut self, value: &Value, text: &str) -> Result<String> {
        let number = match value {
            Value::Array(array) if array.rank() == 0 && (array.dtype() != DType::Bool || !array.is_numpy_scalar()) => {
                return self.item(array).and_then(|number| self.format(&number.into(), text));
            }
            _ if text.is_empty() => return self.str(value),
            Value::Array(array) if array.rank() == 0 => Some(self.item(array)?),
            _ => value.as_number(),
        };
        let Some(spec) = Spec::parse(text) else { refuse!("stepfold does not read the format '{text:.40}'.") };
        self.make_room_for_text(spec.width)?;
        if let (Value::Str(whole), None | Some('s')) = (value, spec.style) {
            return Ok(spec.padded(
                "",
                &whole.chars().take(spec.precision.unwrap_or(usize::MAX)).collect::<String>(),
                '<',
            ));
        }
        let Some((number, digits)) = number.and_then(|number| Some((number, spec.digits(number)?))) else {
            let exception = if number.is_some() || value.as_str().is_some() { "ValueError" } else { "TypeError" };
            let hint =
                if value.as_array().is_some_and(|it| it.rank() > 0) { " It is for a single number." } else { "" };
            return Err(crate::error::Error::new(
                exception,
                format!("The format '{text}' does not fit {}.{hint}", value.described()),
            ));
        };
        let sign = match spec.sign {
            _ if number.as_f64().is_sign_negative() && !number.is_nan() => "-",
            Some('+') => "+",
            Some(' ') => " ",
            _ => "",
        };
        Ok(spec.padded(sign, &digits, '>'))
    }

    /// `template.format(*values, **fields)`.
    pub fn format_braces(&mut self, template: &str, values: &[Value], fields: &Keywords) -> Result<String> {
        let mut result = String::new();
        let mut rest = template;
        let mut next = 0;
        while let Some(at) = rest.find(['{', '}']) {
            let (brace, after) = rest[at..].split_at(1);
            result.push_str(&rest[..at]);
            if let Some(after) = after.strip_prefix(brace) {
                result.push_str(brace);
                rest = after;
                continue;
            }
            let Some((field, after)) = after.split_once('}').filter(|_| brace == "{") else {
                raise!(ValueError, "A brace of this format has no partner.")
            };
            let (name, spec) = field.split_once(':').unwrap_or((field, ""));
            let (name, conversion) = name.split_once('!').unwrap_or((name, ""));
            if field.contains('{') || name.contains(['.', '[']) {
                refuse!("stepfold does not read the field {{{field:.40}}}. Use an f-string.");
            }
            next += usize::from(name.is_empty());
            let position = if name.is_empty() { Some(next - 1) } else { name.parse().ok() };
            let named = || fields.iter().find(|field| *field.0 == *name).map(|field| &field.1);
            let Some(value) = position.map_or_else(named, |at| values.get(at)) else {
                raise!(IndexError, "The format has the field {{{field:.40}}}, but no value is given for it.")
            };
            let value = match conversion {
                "" => value.clone(),
                "s" => self.str(value)?.into(),
                _ => self.repr(value)?.into(),
            };
            result.push_str(&self.format(&value, spec)?);
            self.make_room_for_text(result.len())?;
            rest = after;
        }
        self.spend(template.len() as u64).map(|()| result + rest)
    }

    /// `template % values`.
    pub fn format_percent(&mut self, template: &str, values: &Value) -> Result<String> {
        let mut values =
            if let Value::Tuple(tuple) = values { tuple.items.to_vec() } else { vec![values.clone()] }.into_iter();
        let mut result = String::new();
        let mut rest = template;
        while let Some((before, after)) = rest.split_once('%') {
            result.push_str(before);
            let (options, after) =
                after.split_at(after.find(|next| !"+- .0123456789".contains(next)).unwrap_or(after.len()));
            let Some(style) = after.chars().next().filter(|&style| "%diuseEfFgGrxXo".contains(style)) else {
                refuse!("stepfold does not read the format '%{options:.20}{after:.1}'. Use an f-string.")
            };
            rest = &after[1..];
            if style == '%' {
                result.push('%');
                continue;
            }
            let Some(value) = values.next() else {
                raise!(TypeError, "The format has more fields than there are values.")
            };
            let (flags, sizes) = options.split_at(options.find(|next| !"+- 0".contains(next)).unwrap_or(options.len()));
            let side = if flags.contains('-') {
                "<"
            } else if flags.contains('0') {
                "0="
            } else {
                ">"
            };
            let sign = ["+", " "].into_iter().find(|sign| flags.contains(sign)).unwrap_or_default();
            let sizes = if sizes.ends_with('.') { format!("{sizes}0") } else { sizes.to_owned() };
            let (value, spec) = match style {
                's' => (self.str(&value)?.into(), format!("{side}{sizes}")),
                'r' => (self.repr(&value)?.into(), format!("{side}{sizes}")),
                'd' | 'i' | 'u' => {
                    let width = sizes.split('.').next().unwrap_or_default();
                    (super::functions::whole(self.number(&value)?)?, format!("{side}{sign}{width}"))
                }
                _ => (self.number(&value)?.into(), format!("{side}{sign}{sizes}{style}")),
            };
            result.push_str(&self.format(&value, &spec)?);
            self.make_room_for_text(result.len())?;
        }
        if values.next().is_some() {
            raise!(TypeError, "There are more values than the format has fields. To print a shape, write % (shape,).");
        }
        self.spend(template.len() as u64).map(|()| result + rest)
    }
}
