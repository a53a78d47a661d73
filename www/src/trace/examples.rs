//! The menu of examples.

use stepfold_protocol::Source;

use super::script::{EXAMPLE_MODEL, Script};
use super::state::{Saved, SavedView};

pub struct Example {
    pub title: &'static str,
    pub point: &'static str,
    /// Empty for the example that is a model.
    code: &'static str,
    /// How the line that it opens on starts.
    opens_on: &'static str,
}

macro_rules! file {
    ($name:literal) => {
        include_str!(concat!("../../../static/examples/trace/", $name))
    };
}

pub static ATTENTION: Example = Example {
    title: "Attention",
    point: "Each token takes a weighted mean of those before it",
    code: file!("attention.py"),
    opens_on: "weights =",
};

pub static BROADCASTING: Example = Example {
    title: "Broadcasting",
    point: "A row and a column are repeated until they fit",
    code: file!("broadcasting.py"),
    opens_on: "table =",
};

pub static BACKPROPAGATION: Example = Example {
    title: "Backpropagation",
    point: "Two layers forward, then the chain rule back",
    code: file!("backpropagation.py"),
    opens_on: "z =",
};

pub static NAN_HUNT: Example = Example {
    title: "A NaN hunt",
    point: "The loss is NaN. Which line made it, and why?",
    code: file!("nan-hunt.py"),
    opens_on: "loss =",
};

pub static CONVOLUTION: Example = Example {
    title: "A convolution",
    point: "A small kernel slides over an image, and finds its edges",
    code: file!("convolution.py"),
    opens_on: "edges =",
};

static NORMS: Example = Example {
    title: "Layer norm and batch norm",
    point: "The same arithmetic, along different axes",
    code: file!("norms.py"),
    opens_on: "by_layer =",
};

static VIEWS: Example = Example {
    title: "Views and strides",
    point: "What view, permute and contiguous do to memory",
    code: file!("views.py"),
    opens_on: "turned =",
};

static TRAINING: Example = Example {
    title: "A training loop",
    point: "Gradient descent fits a line, step by step",
    code: file!("training.py"),
    opens_on: "    loss =",
};

pub static MODEL: Example = Example {
    title: "A model with a NaN",
    point: "A small ONNX network. Which layer goes wrong, and why?",
    code: "",
    opens_on: "",
};

pub static ALL: [&Example; 8] =
    [&ATTENTION, &BROADCASTING, &BACKPROPAGATION, &NORMS, &CONVOLUTION, &VIEWS, &TRAINING, &NAN_HUNT];

impl Example {
    pub fn script(&self) -> Script {
        let file = self.code.is_empty().then(|| Source { name: Some(EXAMPLE_MODEL.to_owned()), ..Source::default() });
        Script { file, ..Script::of(self.code) }
    }

    pub fn saved(&self) -> Saved {
        let line = self.code.lines().position(|line| line.starts_with(self.opens_on)).map(|at| at + 1);
        Saved { script: self.script(), view: Some(SavedView { line, ..SavedView::default() }) }
    }
}
