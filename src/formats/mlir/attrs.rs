//! MLIR's attribute values.

use std::collections::HashSet;

use super::cursor::{Cursor, Parsed};
use super::dense::{not_a_value, number_as};
use super::spelling::CONVOLUTION_LAYOUTS;
use super::syntax::Operation;
use super::types::element_named;
use stepfold_base::diagnostic::Diagnostic;
use stepfold_ops::{Attr, Attrs};
use stepfold_tensor::{DType, Scalar};

/// Attributes are kept in order, so a vast number of them would take quadratic time.
const MOST_FIELDS: usize = 10_000;

impl<'t> Cursor<'t> {
    pub fn attr(&mut self) -> Parsed<Attr> {
        let start = self.start();
        self.nested(|cursor| match cursor.peek() {
            Some('"') => Ok(Attr::Str(cursor.string()?.into())),
            Some('@') => cursor.symbol_attr(start),
            Some('[') if cursor.eat("[") => Ok(Attr::List(cursor.list("]", Self::attr)?)),
            Some('{') if cursor.eat("{") => Ok(Attr::Dict(cursor.fields("}")?)),
            Some('#') => cursor.dialect_attr(start),
            Some('(') => cursor.function_type().map(|_| cursor.as_written(start)),
            Some('!') => cursor.ty().map(|_| cursor.as_written(start)),
            Some('-' | '0'..='9') => cursor.number_attr(start),
            _ => cursor.word_attr(start),
        })
    }

    fn as_written(&self, start: usize) -> Attr {
        Attr::Opaque(self.text[start..self.at].into())
    }

    /// All from the bracket `open` to its partner, with what a pretty form leaves out before and after it.
    pub fn bracketed(&mut self, open: &str, before: &str, after: &str) -> Parsed<Attr> {
        let start = self.start();
        if !self.sees(open) {
            return Err(self.expected(&format!("`{open}`")));
        }
        self.skip_brackets()?;
        Ok(Attr::Opaque(format!("{before}{}{after}", &self.text[start..self.at]).into()))
    }

    /// A function's name, or a path to one such as `@module::@f`.
    fn symbol_attr(&mut self, start: usize) -> Parsed<Attr> {
        let mut symbol = Attr::Str(self.symbol()?.into());
        while self.eat("::") {
            symbol = self.symbol().map(|_| self.as_written(start))?;
        }
        Ok(symbol)
    }

    /// `name = value`, or a name alone, which is a flag. Also returns the value as written.
    fn field(&mut self) -> Parsed<(String, Attr, &'t str)> {
        let name = match self.word() {
            Some(word) => word.to_owned(),
            None if self.sees("\"") => self.string()?,
            None => return Err(self.expected("the name of an attribute")),
        };
        if !self.eat("=") {
            return Ok((name, Attr::Bool(true), "unit"));
        }
        let start = self.start();
        let mut value = self.attr()?;
        // A string, a sparse tensor and a dialect's own attribute may be followed by a type.
        if matches!(value, Attr::Str(_) | Attr::Opaque(_)) && self.eat(":") {
            self.ty()?;
            value = if let Attr::Str(_) = value { value } else { self.as_written(start) };
        }
        Ok((name, value, &self.text[start..self.at]))
    }

    fn distinct_fields(&mut self, close: &str) -> Parsed<Vec<(String, Attr, &'t str)>> {
        let mut names = HashSet::new();
        self.list(close, |cursor| {
            let start = cursor.start();
            let field = cursor.field()?;
            let complaint = if !names.insert(field.0.clone()) {
                format!("The attribute {:.40} is given twice. Remove one.", field.0)
            } else if names.len() > MOST_FIELDS {
                format!("There are more than {MOST_FIELDS} attributes here, which is the limit.")
            } else {
                return Ok(field);
            };
            Err(Diagnostic::at(cursor.since(start), complaint))
        })
    }

    pub fn fields(&mut self, close: &str) -> Parsed<Attrs> {
        Ok(self.distinct_fields(close)?.into_iter().map(|(name, value, _)| (name, value)).collect())
    }

    /// Adds to the operation the attributes in `<{…}>` or in `{…}`, if such come next.
    pub(crate) fn attr_dict(&mut self, operation: &mut Operation<'t>) -> Parsed<()> {
        let is_properties = self.sees_both("<", '{') && self.eat("<");
        if self.eat("{") {
            for (name, value, text) in self.distinct_fields("}")? {
                operation.attrs.set(&name, value);
                operation.attr_texts.push((name, text));
            }
        }
        if is_properties { self.expect(">") } else { Ok(()) }
    }

    fn number_attr(&mut self, start: usize) -> Parsed<Attr> {
        let text = self.number().ok_or_else(|| self.expected("a number"))?;
        let (span, end) = (self.since(start), self.at);
        let is_float = text.contains(['.', 'e', 'E']) && !text.contains("0x");
        let mut dtype = if is_float { DType::Float64 } else { DType::Int64 };
        // In a pretty form the colon may instead begin the operation's type.
        match self.eat(":").then(|| self.word()).flatten().filter(|&word| !matches!(word, "tensor" | "tuple")) {
            Some(word) if element_named(word).is_none() && number_as(text, dtype).is_none() => {
                return Ok(self.as_written(start));
            }
            Some(word) => dtype = element_named(word).unwrap_or(dtype),
            None => self.at = end,
        }
        Ok(match number_as(text, dtype).ok_or_else(|| not_a_value(text, dtype, span))? {
            Scalar::Bool(flag) => Attr::Bool(flag),
            Scalar::Int(n) => Attr::Int(n as i64),
            x => Attr::Float(x.shortest_decimal(dtype)),
        })
    }

    fn word_attr(&mut self, start: usize) -> Parsed<Attr> {
        let word = self.word().ok_or_else(|| self.expected("a value"))?;
        match word {
            "true" | "false" => Ok(Attr::Bool(word == "true")),
            "dense" | "dense_resource" => Ok(self.dense(start)?.0),
            "array" => {
                self.expect("<")?;
                self.ty()?;
                self.eat(":");
                Ok(Attr::List(self.list(">", Self::attr)?))
            }
            _ => {
                if word == "distinct" && self.sees("[") {
                    self.skip_brackets()?;
                }
                let has_brackets = self.text[self.at..].starts_with(['<', '(']) || word == "loc" && self.sees("(");
                if has_brackets {
                    self.skip_brackets()?;
                }
                let other = || if has_brackets { self.as_written(start) } else { Attr::Str(word.into()) };
                Ok(element_named(&self.text[start..self.at]).map_or_else(other, Attr::DType))
            }
        }
    }

    /// An alias, a case of an enumeration such as `#stablehlo<precision DEFAULT>`, or a record of dimension numbers.
    fn dialect_attr(&mut self, start: usize) -> Parsed<Attr> {
        let name = self.sigil_name().ok_or_else(|| self.expected("a value"))?;
        if !self.text[self.at..].starts_with('<') {
            let known = self.expand(start, |cursor| cursor.attr_aliases.get(name))?;
            return Ok(known.unwrap_or_else(|| self.as_written(start)));
        }
        match name.split_once('.') {
            Some(("stablehlo" | "mhlo", "conv")) if self.eat("<") => {
                let is_raw = self.eat_word("raw");
                let numbers = if is_raw { self.fields(">")? } else { self.convolution_layouts()? };
                if is_raw { Ok(()) } else { self.expect(">") }.map(|()| Attr::Dict(numbers))
            }
            Some(("stablehlo" | "mhlo", "dot" | "gather" | "scatter") | ("chlo", "ragged_dot")) if self.eat("<") => {
                Ok(Attr::Dict(self.fields(">")?))
            }
            _ => {
                let inside = self.at + 1;
                self.skip_brackets()?;
                let words: Vec<&str> =
                    self.text[inside..].get(..self.at - 1 - inside).unwrap_or("").split_whitespace().take(3).collect();
                Ok(match (&words[..], name) {
                    ([_, case], "stablehlo" | "mhlo" | "chlo" | "tfl") | ([case], "mhlo.rng_algorithm") => {
                        Attr::Str((*case).into())
                    }
                    _ => self.as_written(start),
                })
            }
        }
    }

    /// `[b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]`.
    pub(crate) fn convolution_layouts(&mut self) -> Parsed<Attrs> {
        let mut numbers = Attrs::new();
        for layout in CONVOLUTION_LAYOUTS {
            let start = self.start();
            self.expect("[")?;
            let labels = self.list("]", |cursor| {
                cursor.word().or_else(|| cursor.digits()).ok_or_else(|| cursor.expected("an axis"))
            })?;
            let [(first, _), (second, _)] = layout.letters;
            let faulty = || {
                Diagnostic::at(
                    self.since(start),
                    format!("This layout needs {first}, {second} and 0, 1, … for the spatial axes."),
                )
            };
            let place =
                |label: &str| labels.iter().position(|other| *other == label).map(|at| at as i64).ok_or_else(faulty);
            for (letter, name) in layout.letters {
                numbers.set(name, Attr::Int(place(letter)?));
            }
            let spatial = (0..labels.len() - 2).map(|axis| place(&axis.to_string())).collect::<Parsed<Vec<_>>>()?;
            numbers.set(layout.spatial, Attr::ints(spatial));
            if !layout.then.is_empty() {
                self.expect(layout.then)?;
            }
        }
        Ok(numbers)
    }
}
