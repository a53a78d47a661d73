//! What fills a program's inputs, besides the values that are given by name.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Source;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Feed {
    /// The files beside the program: its weights, tensors and images. A later one wins over an earlier.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<Attachment>,
    /// For the dynamic axes that no given input settles, by their names.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub sizes: BTreeMap<String, usize>,
    /// Of the numbers that fill the inputs which are not given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seed: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scaling: Option<Scaling>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Attachment {
    /// Its name tells what it holds. An image comes decoded, as a .npy of `[1, height, width, 3]` from 0 to 255.
    pub file: Source,
    /// The input that it is for. Without one, names and shapes decide.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    Image,
    Tensors,
    /// A model's weights, which only that model can read.
    Weights,
    Program,
}

impl FileKind {
    pub fn of(name: &str) -> FileKind {
        match &*name.rsplit_once('.').map_or(String::new(), |(_, extension)| extension.to_lowercase()) {
            "png" | "jpg" | "jpeg" | "webp" | "gif" | "bmp" | "avif" => FileKind::Image,
            "npy" | "npz" | "safetensors" | "csv" | "tsv" | "xlsx" => FileKind::Tensors,
            "data" | "bin" | "weights" => FileKind::Weights,
            shard if shard.starts_with("onnx_data") => FileKind::Weights,
            _ => FileKind::Program,
        }
    }
}

/// What becomes of an image's values, which run from 0 to 255.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scaling {
    ZeroToOne,
    ImageNet,
    MinusOneToOne,
    Bytes,
}

impl Scaling {
    pub const ALL: [Scaling; 4] = [Scaling::ZeroToOne, Scaling::ImageNet, Scaling::MinusOneToOne, Scaling::Bytes];

    pub fn name(self) -> &'static str {
        match self {
            Scaling::ZeroToOne => "0 to 1",
            Scaling::ImageNet => "ImageNet's mean and spread",
            Scaling::MinusOneToOne => "−1 to 1",
            Scaling::Bytes => "0 to 255",
        }
    }
}

/// How a [`Feed`] was understood.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FeedReport {
    pub axes: Vec<DynamicAxis>,
    /// Present if an image was scaled.
    pub scaling: Option<Scaling>,
    /// Whether the seed filled any input.
    pub is_seeded: bool,
    /// A sentence for each file that filled nothing.
    pub notes: Vec<String>,
}

/// An axis whose size the program leaves open.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DynamicAxis {
    pub name: String,
    pub size: usize,
    /// The given input that has this size.
    pub settled_by: Option<String>,
}
