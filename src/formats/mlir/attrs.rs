//! MLIR's attribute values.

use super::cursor::{Cursor, Parsed};
use super::dense::{not_a_value, number_as};
use super::spelling::CONVOLUTION_LAYOUTS;
use super::syntax::Operation;
use super::types::element_named;
use crate::diagnostic::Diagnostic;
use crate::ops::{Attr, Attrs};
use crate::tensor::{DType, Scalar};

impl<'t> Cursor<'t> {
    pub fn attr(&mut self) -> Parsed<Attr> {
        let start = self.start();
        self.nested(|cursor| match cursor.peek() {
            Some('"') => Ok(Attr::Str(cursor.string()?.into())),
            Some('@') => Ok(Attr::Str(cursor.symbol()?.into())),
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
        Ok((name, self.attr()?, &self.text[start..self.at]))
    }

    pub fn fields(&mut self, close: &str) -> Parsed<Attrs> {
        Ok(self.list(close, Self::field)?.into_iter().map(|(name, value, _)| (name, value)).collect())
    }

    /// Adds to the operation the attributes in `<{…}>` or in `{…}`, if such come next.
    pub fn attr_dict(&mut self, operation: &mut Operation<'t>) -> Parsed<()> {
        let is_properties = self.eat("<{");
        if is_properties || self.eat("{") {
            for (name, value, text) in self.list("}", Self::field)? {
                operation.attrs.set(&name, value);
                operation.attr_texts.push((name, text));
            }
        }
        if is_properties { self.expect(">") } else { Ok(()) }
    }

    fn number_attr(&mut self, start: usize) -> Parsed<Attr> {
        let text = self.number().ok_or_else(|| self.expected("a number"))?;
        let (span, end) = (self.since(start), self.at);
        let is_float = text.contains(['.', 'e', 'E']) && !text.starts_with("0x");
        let mut dtype = if is_float { DType::Float64 } else { DType::Int64 };
        // In a pretty form the colon may instead begin the operation's type.
        match self.eat(":").then(|| self.word()).flatten().filter(|&word| !matches!(word, "tensor" | "tuple")) {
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
                let has_brackets = self.text[self.at..].starts_with(['<', '(']);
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
            return Ok(self.attr_aliases.get(name).cloned().unwrap_or_else(|| self.as_written(start)));
        }
        match name.split_once('.') {
            Some(("stablehlo" | "mhlo", "conv")) if self.eat("<") => {
                let is_raw = self.eat_word("raw");
                let numbers = if is_raw { self.fields(">")? } else { self.convolution_layouts()? };
                if is_raw { Ok(()) } else { self.expect(">") }.map(|()| Attr::Dict(numbers))
            }
            Some(("stablehlo" | "mhlo", "dot" | "gather" | "scatter")) if self.eat("<") => {
                Ok(Attr::Dict(self.fields(">")?))
            }
            _ => {
                let inside = self.at + 1;
                self.skip_brackets()?;
                let words: Vec<&str> =
                    self.text[inside..].get(..self.at - 1 - inside).unwrap_or("").split(' ').take(3).collect();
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
    pub fn convolution_layouts(&mut self) -> Parsed<Attrs> {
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
