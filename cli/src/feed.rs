//! Inputs that are given by name or as whole files. A seed fills the rest.

use std::path::Path;

use clap::Args;
use stepfold_protocol::trace::{Attachment, Feed, GivenInput, OpenTrace};
use stepfold_session::Engine;

use crate::input::Document;
use crate::report::{Failure, Outcome};

#[derive(Args)]
pub struct Sizes {
    /// The size of a program's dynamic axis, such as sequence_length=128
    #[arg(long, value_name = "AXIS=SIZE", value_parser = axis_size)]
    size: Vec<(String, usize)>,
}

fn axis_size(argument: &str) -> Result<(String, usize), &'static str> {
    let parsed = argument.rsplit_once('=').and_then(|(axis, size)| Some((axis.to_owned(), size.parse().ok()?)));
    parsed.ok_or("give an axis and a whole number, as in batch=2")
}

pub struct Given {
    pub feed: Feed,
    inputs: Vec<(String, Document)>,
}

impl Given {
    /// Each argument is a file, or `NAME=TENSOR`.
    pub fn open(engine: &mut Engine, arguments: &[String], sizes: Sizes, seed: Option<u64>) -> Outcome<Given> {
        let mut feed = Feed { sizes: sizes.size.into_iter().collect(), seed, ..Feed::default() };
        let mut inputs = Vec::new();
        for argument in arguments {
            if Path::new(argument).is_file() {
                feed.files.push(Attachment { file: Document::open(engine, argument)?.source(), input: None });
                continue;
            }
            let unnamed = || Failure::new(format!("Say which input this is, as in x={argument}"));
            let (name, tensor) = argument.split_once('=').ok_or_else(unnamed)?;
            inputs.push((name.to_owned(), Document::of_argument(engine, tensor, name)?));
        }
        Ok(Given { feed, inputs })
    }

    pub fn named(&self) -> Vec<GivenInput> {
        let given = |(name, document): &(String, Document)| GivenInput {
            name: name.clone(),
            source: document.source(),
            key: document.key.clone(),
            dtype: None,
        };
        self.inputs.iter().map(given).collect()
    }

    pub fn document(&self, input: &str) -> Option<&Document> {
        self.inputs.iter().find(|(name, _)| name == input).map(|(_, document)| document)
    }

    pub fn opening(&self, program: &Document) -> OpenTrace {
        OpenTrace { program: program.source(), inputs: self.named(), feed: self.feed.clone(), ..OpenTrace::default() }
    }
}
