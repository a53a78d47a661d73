//! One step, drawn: the inputs, the work in the middle, and the result.

mod cell_editor;
mod figure;
mod grid;
mod inspector;
mod map;
mod navigator;
mod panel;

use std::rc::Rc;

use stepfold_base::picture::{Cell, Figure, Panel, Register};
use stepfold_protocol::reduce::{Body, EditCell, Frame, PanelFrame, View};
use wasm_bindgen::prelude::wasm_bindgen;
use web_sys::Element;
use yew::prelude::*;

pub use inspector::Inspector;

use crate::host::use_host;
use crate::icon::Icon;

#[wasm_bindgen(raw_module = "../js/reduce.js")]
extern "C" {
    pub type Choreographer;

    #[wasm_bindgen(constructor)]
    fn new(picture: &Element) -> Choreographer;

    #[wasm_bindgen(method)]
    fn show(this: &Choreographer, layout: &str, step: f64);

    #[wasm_bindgen(method)]
    fn stop(this: &Choreographer);
}

pub enum Gesture {
    Point(Option<Cell>),
    Select(Option<Cell>),
    Look(View),
    /// Looks at a cell and selects it, without opening its editor.
    Visit(View, Cell),
    /// Whether the selected cell's editor holds text that the engine refuses.
    Mistype(bool),
    Reset,
}

#[derive(PartialEq, Properties)]
pub struct PictureProps {
    pub frame: Rc<Frame>,
    pub serial: u32,
    pub views: Vec<View>,
    /// If the selected cell can be edited: the request that changes it, and where the tensor's new text goes.
    pub editor: Option<(EditCell, Callback<String>)>,
    pub gesture: Callback<Gesture>,
}

/// The reference for a `.sf-picture`, whose scene is then kept fitted to it. `layout` gives a frame's layout and step.
#[hook]
pub fn use_choreographer<F: PartialEq + 'static>(
    start: fn(&Element) -> Choreographer,
    frame: Rc<F>,
    layout: fn(&F) -> (String, u64),
) -> NodeRef {
    let picture = use_node_ref();
    let choreographer = use_mut_ref(|| None::<Choreographer>);
    use_effect_with(picture.clone(), {
        let choreographer = Rc::clone(&choreographer);
        move |picture| {
            choreographer.replace(picture.cast::<Element>().as_ref().map(start));
            move || choreographer.take().iter().for_each(Choreographer::stop)
        }
    });
    use_effect_with(frame, move |frame| {
        let (layout, step) = layout(frame);
        choreographer.borrow().iter().for_each(|each| each.show(&layout, step as f64));
    });
    picture
}

#[component]
pub fn Picture(props: &PictureProps) -> Html {
    let (frame, host) = (&props.frame, use_host());
    let picture = use_choreographer(Choreographer::new, Rc::clone(frame), |frame| (layout_of(frame), frame.step));
    let of_kind = |wanted: fn(&Panel) -> bool| frame.panels.iter().filter(move |each| wanted(&each.panel));
    let draw = |each| panel::view(each, props);
    let arrow = html! { <div class="sf-flow" aria-hidden="true">{ Icon::ArrowRight.view() }</div> };
    // A table is wide, so it goes under the tensors. Other figures are where the values pass through.
    let (table, figure) = match &frame.figure {
        Some(table @ Figure::Table { .. }) => (Some(figure::view(table)), None),
        other => (None, other.as_ref().map(figure::view)),
    };
    let inputs = || of_kind(|each| matches!(each, Panel::Input(_)));
    let has_column = inputs().any(|each| each.region.row_axis.is_some() && each.region.column_axis.is_none());
    html! {
        <div ref={picture} class="sf-picture">
            <div class="sf-scene" data-op={frame.op.clone()} data-step={frame.step.to_string()}>
                <svg class="sf-wires" aria-hidden="true" />
                <svg class="sf-wires sf-wire-heads" aria-hidden="true" />
                <div class="sf-air" aria-hidden="true" />
                <div class="sf-parts">
                    <div class={classes!("sf-tensors", has_column.then_some("sf-abreast"))}>{ for inputs().map(draw) }</div>
                    { for of_kind(|each| matches!(each, Panel::Stage(_))).map(draw) }
                    if figure.is_some() || !frame.registers.is_empty() {
                        <div class="sf-work">{ figure }{ registers(&frame.registers) }</div>
                    } else {
                        { arrow }
                    }
                    <section class="sf-tensors" aria-label={host.landmark("Result")}>
                        { for of_kind(|each| matches!(each, Panel::Output(_))).map(draw) }
                        <span class="visually-hidden">{ format!(" {}", frame.results.join(" ")) }</span>
                    </section>
                </div>
                { table }
                if frame.panels_not_shown > 0 {
                    <p class="sf-type">{ format!("{} more tensors are not drawn.", frame.panels_not_shown) }</p>
                }
            </div>
        </div>
    }
}

fn registers(registers: &[Register]) -> Html {
    html! {
        <div class={classes!("sf-registers", (registers.len() > 5).then_some("sf-many"))} role="group" aria-label="Accumulator">
            for Register { label, value, is_active } in registers {
                <div class="sf-register">
                    <span class="sf-register-label">{ label }</span>
                    <span class={classes!("sf-register-value", is_active.then_some("sf-active"))}>
                        <span style={format!("--sf-length: {}", value.chars().count().max(1))}>{ value }</span>
                    </span>
                </div>
            }
        </div>
    }
}

/// The same for all steps whose tensors take the same room, so that the picture keeps its scale between them.
fn layout_of(frame: &Frame) -> String {
    let room = |each: &PanelFrame| {
        let width: usize = if let Body::Numbers { widths, .. } = &each.body { widths.iter().sum() } else { 0 };
        let extents = [each.region.row_axis, each.region.column_axis].map(|axis| each.region.extent(axis));
        format!("{:?}{extents:?}{width}", each.shape)
    };
    frame.panels.iter().map(room).fold(frame.op.clone(), |layout, room| layout + &room)
}
