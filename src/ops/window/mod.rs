//! Ops that slide a window over the spatial axes of a batch of images.

pub mod convolution;
mod geometry;
pub mod pool;
pub mod pool_gradients;

pub use geometry::Slide;

use super::{AttrDef, AttrKind};

const STRIDES: AttrDef = AttrDef::new("strides", AttrKind::Ints(None), "How far the window moves along each axis.");
const PADDING_HELP: &str = "VALID keeps the window inside x. SAME pads x so that a window starts at every stride.";
const PADDING: AttrDef = AttrDef::new("padding", AttrKind::Choice(&["VALID", "SAME"], None), PADDING_HELP);
const ANY_PADDING: AttrDef = AttrDef { kind: AttrKind::Choice(&["VALID", "SAME", "EXPLICIT"], None), ..PADDING };
const EXPLICIT: AttrDef = AttrDef::new(
    "explicit_paddings",
    AttrKind::Ints(Some(&[])),
    "For EXPLICIT padding: the cells before and after each axis, in one flat list.",
);
const FORMAT_HELP: &str = "The order of the axes: N is the batch, C the channels, and D, H and W are space.";
const FORMAT_2D: AttrDef = AttrDef::new("data_format", AttrKind::Choice(&["NHWC", "NCHW"], Some("NHWC")), FORMAT_HELP);
const FORMAT_3D: AttrDef = AttrDef { kind: AttrKind::Choice(&["NDHWC", "NCDHW"], Some("NDHWC")), ..FORMAT_2D };

const IMAGE: &str = "[[[[1], [5], [2]],\n  [[7], [3], [4]],\n  [[0], [9], [6]]]]";
const SMALL_IMAGE: &str = "[[[[10], [20]],\n  [[30], [40]]]]";
const VOLUME: &str = "[[[[[1], [5], [2]],\n   [[7], [3], [4]]],\n  [[[0], [2], [9]],\n   [[6], [1], [8]]]]]";
