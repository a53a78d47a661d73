//! What the user brought to Trace. It is the content that links and saved work hold.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use stepfold_protocol::Source;
use stepfold_protocol::trace::{GivenInput, OpenTrace, OpenedTrace};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Script {
    pub code: String,
    /// A program that is not for editing, such as an ONNX model. It stands in for `code`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<Source>,
    /// For code whose spelling leaves the library open.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub library: Option<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub inputs: BTreeMap<String, Input>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decimals: Option<u8>,
}

/// The value of a name that the code never defines.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Input {
    pub text: String,
    /// It stands in for `text`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<Source>,
    /// The tensor to take from a file that holds several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
}

impl Script {
    pub fn of(code: &str) -> Script {
        Script { code: code.trim_end().to_owned(), ..Script::default() }
    }

    pub fn request(&self, session: &str) -> OpenTrace {
        let given = self.inputs.iter().filter(|(_, input)| input.file.is_some() || !input.text.trim().is_empty());
        let inputs = given.map(|(name, input)| GivenInput {
            name: name.clone(),
            source: input.file.clone().unwrap_or_else(|| Source::text(&input.text)),
            key: input.key.clone(),
            ..GivenInput::default()
        });
        OpenTrace {
            session: session.to_owned(),
            program: self.file.clone().unwrap_or_else(|| Source::text(&self.code)),
            library: self.library.clone(),
            inputs: inputs.collect(),
        }
    }

    /// What the page shows of it. The inputs of earlier code stay out, and a file gives way to its listing.
    pub fn shown(&self, opened: &OpenedTrace) -> Script {
        let mut shown = Script { file: None, ..self.clone() };
        shown.inputs.retain(|name, _| opened.inputs.iter().any(|input| input.name == *name));
        if self.file.is_some() {
            shown.code = opened.text.clone().unwrap_or_default();
        }
        shown
    }
}
