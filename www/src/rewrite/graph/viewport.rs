//! A frame in which a picture is panned and zoomed.

use std::rc::Rc;

use stepfold_protocol::rewriting::{Change, Picture, Role, Site};
use wasm_bindgen::prelude::*;
use web_sys::{Element, ResizeObserver};
use yew::prelude::*;

use super::camera::{Camera, Size, around, on_paper};
use crate::rewrite::widgets::button;

const ZOOM_STEP: f64 = 1.3;

#[derive(PartialEq, Properties)]
pub struct ViewportProps {
    pub picture: Rc<Picture>,
    #[prop_or_default]
    pub selected: Option<Site>,
    pub children: Html,
}

#[hook]
fn use_size(frame: &NodeRef) -> Size {
    let size = use_state_eq(Size::default);
    use_effect_with((frame.clone(), size.setter()), |(frame, setter)| {
        let watch = frame.cast::<Element>().and_then(|frame| {
            let (measured, setter) = (frame.clone(), setter.clone());
            let measure = move || {
                // A hidden frame has no size.
                if measured.client_width() > 0 {
                    setter.set((measured.client_width().into(), measured.client_height().into()));
                }
            };
            measure();
            let listener = Closure::<dyn Fn()>::new(measure);
            let observer = ResizeObserver::new(listener.as_ref().unchecked_ref()).ok()?;
            observer.observe(&frame);
            Some((observer, listener))
        });
        move || watch.iter().for_each(|(observer, _)| observer.disconnect())
    });
    *size
}

#[component]
pub fn Viewport(props: &ViewportProps) -> Html {
    let (picture, frame) = (&props.picture, use_node_ref());
    let size = use_size(&frame);
    // Where the user, or a selection, has put the camera. A new layout takes it back.
    let chosen = use_state_eq(|| None::<Camera>);
    let (grip, is_dragging) = (use_mut_ref(|| None::<(Size, Camera)>), use_state_eq(|| false));

    let changed = picture.nodes.iter().filter(|card| card.change != Change::None).map(|card| card.rect);
    let selected = picture.nodes.iter().find(|card| card.site.is_some() && card.site == props.selected);
    let first_input = picture.nodes.iter().find(|card| card.role == Role::Input);
    let with = |change| picture.nodes.iter().rfind(|card| card.change == change);
    let root = [Change::Rewritten, Change::Added, Change::Removed].into_iter().find_map(with);
    let foci =
        Vec::from_iter(around(changed).into_iter().chain(root.or(selected).or(first_input).map(|card| card.rect)));
    let whole = Camera::fitting(picture.bounds, size);
    let camera = chosen.unwrap_or(Camera::framing(picture.bounds, &foci, size));
    let bounds = picture.bounds;
    let layout: Vec<_> = picture.nodes.iter().map(|card| (card.rect, card.change)).collect();
    use_effect_with(layout, {
        let chosen = chosen.setter();
        move |_| chosen.set(None)
    });
    use_effect_with(selected.and(props.selected), {
        let (chosen, rect) = (chosen.setter(), selected.map(|card| card.rect));
        move |_| {
            if rect.is_some_and(|rect| size.0 > 0.0 && !camera.shows(rect, size)) {
                chosen.set(Some(Camera::framing(bounds, rect.as_slice(), size)));
            }
        }
    });
    let (printed, sheet) = on_paper(bounds, &foci);
    let style = format!("--sf-printed-width: {}px; --sf-printed-height: {}px", sheet.0, sheet.1);
    let views = format!("--sf-camera: {}; --sf-printed-camera: {}", camera.transform(), printed.transform());
    let world = html! {
        if size.0 > 0.0 { <div class="sf-world" style={views}>{ props.children.clone() }</div> }
    };

    let pointer = |event: &MouseEvent| (f64::from(event.client_x()), f64::from(event.client_y()));
    let onpointerdown = {
        let grip = grip.clone();
        move |event: PointerEvent| *grip.borrow_mut() = (event.button() == 0).then(|| (pointer(&event), camera))
    };
    let onpointermove = {
        let (grip, chosen, is_dragging, frame) = (grip.clone(), chosen.setter(), is_dragging.clone(), frame.clone());
        move |event: PointerEvent| {
            let Some((from, camera)) = grip.borrow().filter(|_| event.buttons() == 1) else { return };
            let by = (pointer(&event).0 - from.0, pointer(&event).1 - from.1);
            // A click wobbles by a pixel or two, and must still reach its node.
            if *is_dragging || by.0.abs() + by.1.abs() > 4.0 {
                frame.cast::<Element>().map(|frame| frame.set_pointer_capture(event.pointer_id()));
                is_dragging.set(true);
                chosen.set(Some(camera.moved(by)));
            }
        }
    };
    let release = {
        let is_dragging = is_dragging.setter();
        Callback::from(move |_| {
            grip.take();
            is_dragging.set(false);
        })
    };
    let onwheel = {
        let (chosen, frame) = (chosen.setter(), frame.clone());
        move |event: WheelEvent| {
            let Some(corner) = frame.cast::<Element>().map(|frame| frame.get_bounding_client_rect()) else { return };
            // On a page that scrolls, the bare wheel is the page's.
            let page = gloo::utils::document_element();
            if page.scroll_height() > page.client_height() + 1 && !event.ctrl_key() && !event.meta_key() {
                return;
            }
            event.prevent_default();
            let at = (pointer(&event).0 - corner.left(), pointer(&event).1 - corner.top());
            chosen.set(Some(camera.zoomed((-event.delta_y().clamp(-100.0, 100.0) / 400.0).exp(), at)));
        }
    };
    let onkeydown = {
        let chosen = chosen.setter();
        move |event: KeyboardEvent| {
            let by = match event.key().as_str() {
                "ArrowLeft" => (80.0, 0.0),
                "ArrowRight" => (-80.0, 0.0),
                "ArrowUp" => (0.0, 80.0),
                "ArrowDown" => (0.0, -80.0),
                _ => return,
            };
            if event.shift_key() {
                event.prevent_default();
                chosen.set(Some(camera.moved(by)));
            }
        }
    };
    let go = |camera: Camera| {
        let chosen = chosen.setter();
        Callback::from(move |_| chosen.set(Some(camera)))
    };
    let middle = (size.0 / 2.0, size.1 / 2.0);
    html! {
        <div ref={frame} class={classes!("sf-viewport", is_dragging.then_some("sf-dragging"))} {style}
            {onpointerdown} {onpointermove} onpointerup={release.clone()} onpointercancel={release} {onwheel} {onkeydown}>
            { world }
            <div class="sf-zoom btn-group">
                for (name, sign, factor) in [("Zoom out", "−", 1.0 / ZOOM_STEP), ("Zoom in", "+", ZOOM_STEP)] {
                    <button type="button" class="btn btn-sm btn-outline-secondary" aria-label={name} title={name}
                        onclick={go(camera.zoomed(factor, middle))}>{ sign }</button>
                }
                { button("Fit", go(whole)) }
            </div>
        </div>
    }
}
