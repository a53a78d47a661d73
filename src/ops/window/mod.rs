//! Ops that slide a window over the spatial axes of a batch of images.

pub mod convolution;
mod geometry;
pub mod pool;
pub mod pool_gradients;

use super::{AttrDef, AttrKind, Input, OpDef, Typing};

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

/// For an image or a filter that has too few axes for `op`: its sizes, with a 1 for each axis that it lacks.
///
/// Its own axes are taken to be space first, then the channels. `format` is the `data_format`, if one was chosen.
pub fn with_all_axes(op: &OpDef, input: &Input, format: Option<&str>, sizes: &[usize]) -> Option<Vec<usize>> {
    let slides = op.attrs.iter().any(|attr| attr.name == STRIDES.name);
    let formats = op.attrs.iter().find(|attr| attr.name == FORMAT_2D.name).unwrap_or(&FORMAT_2D);
    let AttrKind::Choice(choices, Some(usual)) = formats.kind else { return None };
    let format = format.filter(|format| choices.contains(format)).unwrap_or(usual);
    let is_tensor = input.is_drawn || input.typing == Typing::Shared;
    if !slides || !is_tensor || !(1..format.len()).contains(&sizes.len()) {
        return None;
    }
    let has_channels = sizes.len() + 1 == format.len();
    let mut all = [&vec![1; (format.len() - 2).saturating_sub(sizes.len())], sizes].concat();
    if input.name == "filter" {
        all.resize(format.len(), 1);
    } else {
        all.insert(0, 1);
        if !has_channels {
            all.insert(format.find('C')?, 1);
        }
    }
    Some(all)
}
