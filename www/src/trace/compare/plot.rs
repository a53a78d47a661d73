//! The error of each layer on a log scale: a bar for what it makes, a line for what it is passed, and rounding's band.

use std::fmt::Write;
use std::rc::Rc;

use stepfold_protocol::layers::{LayerRow, OpenedLayers, share_text};
use web_sys::Element;
use yew::prelude::*;

use super::filtered;

/// The powers of ten that the axis can reach.
const LOWEST: i32 = -17;
const HIGHEST: i32 = 3;
const MOST_TICKS: i32 = 5;
/// With fewer layers, a bar leaves more of its place empty.
const WIDEST_BAR: f64 = 1.0 / 36.0;

#[derive(PartialEq, Properties)]
pub struct PlotProps {
    pub opened: Rc<OpenedLayers>,
    pub at: usize,
    pub onchoose: Callback<usize>,
}

/// The powers of ten at the foot and at the top.
#[derive(Clone, Copy)]
struct Axis(i32, i32);

impl Axis {
    fn of(layers: &[LayerRow]) -> Axis {
        let errors = || layers.iter().flat_map(|it| [it.made, it.passed_on, it.band]).filter(|&error| error > 0.0);
        let least = errors().fold(1e-3, f64::min).log10().floor() as i32;
        let greatest = errors().fold(1e-3, f64::max).log10().ceil() as i32;
        let foot = (least - 1).max(LOWEST);
        Axis(foot, greatest.clamp(foot + 2, HIGHEST))
    }

    /// From 0 at the top to 100 at the foot.
    fn depth(self, error: f64) -> f64 {
        100.0 * ((f64::from(self.1) - error.log10()) / f64::from(self.1 - self.0)).clamp(0.0, 1.0)
    }

    fn ticks(self) -> impl Iterator<Item = i32> {
        (self.0 + 1..=self.1).rev().step_by(((self.1 - self.0 + MOST_TICKS - 1) / MOST_TICKS) as usize)
    }
}

fn tick_name(power: i32) -> String {
    match power {
        -2.. => format!("{}%", 10_u32.pow((power + 2) as u32)),
        -3 => "0.1%".to_owned(),
        _ => format!("1e{power}"),
    }
}

#[component]
pub fn Plot(&PlotProps { ref opened, at, ref onchoose }: &PlotProps) -> Html {
    let area = use_node_ref();
    let layers = &opened.layers;
    let count = layers.len();
    let axis = Axis::of(layers);
    let onclick = filtered(onchoose, {
        let area = area.clone();
        move |event: MouseEvent| {
            let area = area.cast::<Element>()?.get_bounding_client_rect();
            Some((((f64::from(event.client_x()) - area.left()) / area.width() * count as f64) as usize).min(count - 1))
        }
    });
    let onkeydown = filtered(onchoose, move |event: KeyboardEvent| {
        let next = match event.key().as_str() {
            _ if event.alt_key() || event.ctrl_key() || event.meta_key() => return None,
            "ArrowLeft" | "ArrowDown" => at.saturating_sub(1),
            "ArrowRight" | "ArrowUp" => at + 1,
            "PageDown" => at.saturating_sub(10),
            "PageUp" => at + 10,
            "Home" => 0,
            "End" => count,
            _ => return None,
        };
        event.prevent_default();
        Some(next.min(count - 1))
    });

    // A layer takes one unit across.
    let half = (WIDEST_BAR * count as f64).min(0.72) / 2.0;
    let is_stressed = |at: usize| if opened.method.is_some() { opened.landing == Some(at) } else { layers[at].differs };
    let (mut band, mut passed) = ("M0 100".to_owned(), String::new());
    let mut bars = [String::new(), String::new()];
    let mut lost = String::new();
    for (at, layer) in layers.iter().enumerate() {
        let middle = at as f64 + 0.5;
        _ = write!(band, "V{:.1}H{}", axis.depth(layer.band), at + 1);
        // What is exact keeps a stub, and what has no size to measure, such as another shape, takes the whole height.
        let top = if layer.differs && layer.made == 0.0 { 0.0 } else { axis.depth(layer.made).min(98.5) };
        _ = write!(bars[usize::from(is_stressed(at))], "M{:.3} 100V{top:.1}h{:.3}V100Z", middle - half, 2.0 * half);
        if layer.passed_on > 0.0 {
            let goes_on = at > 0 && layers[at - 1].passed_on > 0.0;
            _ = write!(passed, "{}{middle} {:.1}h0", if goes_on { "L" } else { "M" }, axis.depth(layer.passed_on));
        }
        if layer.non_finite > 0 {
            _ = write!(lost, "M{at} 0h1v5h-1Z");
        }
    }
    let [plain, stressed] = bars;
    let row = &layers[at];
    let said = format!("{}: {} made here, {} passed on", row.names[1], share_text(row.made), share_text(row.passed_on));
    let stress = if opened.method.is_some() { "the worst layer" } else { "more than rounding" };
    let keys = [
        ("sf-made", "made here", true),
        ("sf-stressed", stress, !stressed.is_empty()),
        ("sf-passed", "passed on", true),
        ("sf-band", "within rounding", true),
        ("sf-lost", "NaN or infinity", !lost.is_empty()),
    ];
    html! {
        <figure class="sf-error-plot">
            <figcaption>
                <b>{ "Error by layer" }</b>
                for (class, name, _) in keys.into_iter().filter(|key| key.2) { <span {class}>{ name }</span> }
            </figcaption>
            <div ref={area} class="sf-error-area" role="slider" tabindex="0" aria-label="Layer" aria-valuemin="1"
                aria-valuemax={count.to_string()} aria-valuenow={(at + 1).to_string()} aria-valuetext={said} {onclick} {onkeydown}>
                <div aria-hidden="true">
                    for power in axis.ticks() {
                        <span class="sf-tick" style={format!("top: {:.1}%", axis.depth(10_f64.powi(power)))} data-text={tick_name(power)} />
                    }
                </div>
                <span class="sf-chosen" style={format!("left: {:.3}%; width: {:.3}%", 100.0 * (at as f64 + 0.5) / count as f64, 100.0 * (4.0 * half).min(1.0) / count as f64)} />
                <svg viewBox={format!("0 0 {count} 100")} preserveAspectRatio="none" aria-hidden="true">
                    <path class="sf-band" d={band + "V100Z"} />
                    <path class="sf-made" d={plain} />
                    <path class="sf-stressed" d={stressed} />
                    <path class="sf-lost" d={lost} />
                    <path class="sf-passed" d={passed} />
                </svg>
            </div>
        </figure>
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_axis_holds_every_error_and_has_few_ticks() {
        let axis = Axis::of(&[LayerRow { made: 3e-8, passed_on: 0.4, band: 2e-5, ..LayerRow::default() }]);
        assert_eq!(Vec::from_iter(axis.ticks().map(tick_name)), ["100%", "1%", "1e-4", "1e-6", "1e-8"]);
        assert!(axis.depth(3e-8) < 90.0 && axis.depth(0.0) == 100.0 && axis.depth(1e30) == 0.0);
    }
}
