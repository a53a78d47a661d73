//! What the user brought to Trace. It is the content that links and saved work hold.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use stepfold_protocol::Source;
use stepfold_protocol::layers::Against;
use stepfold_protocol::trace::{Attachment, Feed, FileKind, GivenInput, OpenTrace, OpenedTrace};

pub const EXAMPLE_MODEL: &str = "tiny-with-nan.onnx";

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
    #[serde(flatten)]
    pub feed: Feed,
    /// What the program is being compared with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub against: Option<Against>,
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

impl Input {
    pub fn is_given(&self) -> bool {
        self.file.is_some() || !self.text.trim().is_empty()
    }
}

/// What a link says of a file that it does not hold.
fn name_alone(file: &Source) -> Source {
    Source { name: file.name.clone(), ..Source::default() }
}

impl Script {
    pub fn of(code: &str) -> Script {
        Script { code: code.trim_end().to_owned(), ..Script::default() }
    }

    pub fn program(&self) -> Source {
        let Some(file) = &self.file else { return Source::text(&self.code) };
        // The example's own model comes with the page, so work and links need only name it.
        let is_example = *file == Source { name: Some(EXAMPLE_MODEL.to_owned()), ..Source::default() };
        let base64 = crate::whole().filter(|_| is_example).map(|whole| (whole.model.example)());
        Source { base64: base64.or_else(|| file.base64.clone()), ..file.clone() }
    }

    /// The program, for a workspace that has no feed.
    pub fn with_weights(&self) -> Source {
        let is_weights = |file: &&Source| FileKind::of(file.name.as_deref().unwrap_or_default()) == FileKind::Weights;
        let mut program = self.program();
        program.beside.extend(self.feed.files.iter().map(|attachment| &attachment.file).filter(is_weights).cloned());
        program
    }

    pub fn request(&self, session: &str) -> OpenTrace {
        let given = self.inputs.iter().filter(|(_, input)| input.is_given());
        let inputs = given.map(|(name, input)| GivenInput {
            name: name.clone(),
            source: input.file.clone().unwrap_or_else(|| Source::text(&input.text)),
            key: input.key.clone(),
            ..GivenInput::default()
        });
        OpenTrace {
            session: session.to_owned(),
            program: self.program(),
            library: self.library.clone(),
            inputs: inputs.collect(),
            feed: self.feed.clone(),
        }
    }

    /// Whether it is a file with no text to show. Until the engine has said, any file is taken for one.
    pub fn is_model(&self, opened: &OpenedTrace) -> bool {
        self.file.is_some() && opened.text.as_ref().is_none_or(String::is_empty)
    }

    /// Puts a file beside the program, for one input or for all. It replaces a file that had the same job.
    pub fn attach(&mut self, file: Source, input: Option<String>) {
        let is_image = |file: &Source| FileKind::of(file.name.as_deref().unwrap_or_default()) == FileKind::Image;
        self.feed.files.retain(|other| {
            let has_same_job = other.input == input && (input.is_some() || (is_image(&file) && is_image(&other.file)));
            !has_same_job && (other.file.name != file.name || (input.is_some() && other.input.is_some()))
        });
        self.inputs.retain(|name, _| Some(name) != input.as_ref());
        self.feed.files.push(Attachment { file, input });
    }

    /// Has the open model and the one that it is compared with change places, each with its weights.
    pub fn swap_models(&mut self) {
        let Some(against) = self.against.as_mut().filter(|against| against.file.is_some()) else { return };
        let is_weights = |it: &mut Attachment| it.file.name.as_deref().map(FileKind::of) == Some(FileKind::Weights);
        let own = self.feed.files.extract_if(.., is_weights).collect();
        self.feed.files.append(&mut std::mem::replace(&mut against.weights, own));
        std::mem::swap(&mut self.file, &mut against.file);
    }

    /// What the page shows of it. The inputs of earlier code stay out, and a file gives way to its text.
    /// A model and the files beside it are only named.
    pub fn shown(&self, opened: &OpenedTrace) -> Script {
        let mut shown = Script { file: None, ..self.clone() };
        shown.inputs.retain(|name, _| opened.inputs.iter().any(|input| input.name == *name));
        if let Some(Against { file, weights, .. }) = &mut shown.against {
            let files = file.iter_mut().chain(weights.iter_mut().map(|attachment| &mut attachment.file));
            files.for_each(|file| *file = name_alone(file));
        }
        if self.is_model(opened) {
            shown.file = self.file.as_ref().map(name_alone);
            shown.feed.files.iter_mut().for_each(|attachment| attachment.file = name_alone(&attachment.file));
            return shown;
        }
        shown.feed.files.clear();
        for input in opened.inputs.iter().filter(|input| input.file.is_some()) {
            // Sharing puts the tensor that was read in the place of each input's file.
            shown.inputs.insert(input.name.clone(), Input { file: Some(Source::default()), ..Input::default() });
        }
        if self.file.is_some() {
            shown.code = opened.text.clone().unwrap_or_default();
        }
        shown
    }
}
