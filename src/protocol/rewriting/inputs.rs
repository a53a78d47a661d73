//! Texts for a program's input fields: from a file, or made up.

use serde::{Deserialize, Serialize};

use super::Open;
use crate::{Call, Failure, Source};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReadInputFile {
    /// The program. No session is opened.
    pub of: Open,
    /// The input's key.
    pub input: String,
    pub file: Source,
    /// Which of the file's arrays to take. Without it, that is the one of the input's name, or else the first that fits.
    pub array: Option<usize>,
}

impl Call for ReadInputFile {
    const NAME: &str = "rewrite_input_file";
    type Reply = InputFile;
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct InputFile {
    /// The name and type of each array.
    pub arrays: Vec<String>,
    pub chosen: usize,
    /// For the field, or why the chosen array cannot go into it.
    pub text: Result<String, Failure>,
    /// What the reader skipped or assumed.
    pub notes: Vec<String>,
}

/// A text for each input whose field is empty, such that the program runs on them and on the inputs that are given.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SampleInputs {
    /// The program and its inputs. No session is opened.
    pub of: Open,
}

impl Call for SampleInputs {
    const NAME: &str = "rewrite_samples";
    type Reply = Samples;
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Samples {
    /// Each with its input's key.
    pub texts: Vec<(String, String)>,
}
