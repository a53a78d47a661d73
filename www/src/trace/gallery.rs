//! The front page's gallery. Each picture is a short script, run by the engine and drawn as Trace draws it.

use gloo::timers::callback::Interval;
use stepfold_protocol::trace::{GetFrame, Lighting, Reach};
use web_sys::Element;
use yew::prelude::*;

use super::examples::{self, Example};
use super::scene::ScenePicture;
use super::script::Script;
use crate::browser::prefers_stillness;
use crate::engine::{use_call, use_call_after};
use crate::host::use_host;
use crate::shell::Route;

const BEAT_MILLIS: u32 = 1300;

enum Motion {
    /// Follows each cell of the last result in turn.
    Cells,
    /// Goes round this many steps at the end.
    Steps(u64),
}

struct Exhibit {
    /// What a click opens in Trace. Without one, it opens the rule that changed the answer, in Rewrite.
    example: Option<&'static Example>,
    code: &'static str,
    motion: Motion,
}

static EXHIBITS: [Exhibit; 6] = [
    Exhibit {
        example: Some(&examples::BROADCASTING),
        code: "column = np.array([[10], [20], [30]])\nrow = np.array([1, 2, 3])\ntable = column + row",
        motion: Motion::Cells,
    },
    Exhibit {
        example: Some(&examples::ATTENTION),
        code: "q = np.array([[1, 0], [2, 1], [0, 3]])\nkT = np.array([[2, -1, 0], [1, 1, -2]])\nscores = q @ kT",
        motion: Motion::Cells,
    },
    Exhibit {
        example: Some(&examples::BACKPROPAGATION),
        code: "z = torch.tensor([[2., -1.], [-3., 4.], [1., 2.]], requires_grad=True)\n\
               h = z.relu()\nloss = (h * h).sum()\nloss.backward()",
        motion: Motion::Cells,
    },
    Exhibit {
        example: Some(&examples::NAN_HUNT),
        code: "masked = torch.tensor([[1, 2, -torch.inf], [0, 1, 1], [-torch.inf] * 3])\nweights = masked.softmax(-1)",
        motion: Motion::Cells,
    },
    Exhibit {
        example: Some(&examples::CONVOLUTION),
        code: "image = torch.tensor([[[0., 0, 9, 9], [0, 0, 9, 9], [0, 9, 9, 0], [0, 9, 9, 0]]])\n\
               kernel = torch.tensor([[[[-1., 1], [-1, 1]]]])\nedges = F.conv2d(image, kernel)",
        motion: Motion::Cells,
    },
    Exhibit {
        example: None,
        code: "x = np.array([1, -1, -5, 2])\nrelu_x = np.maximum(x, 0)\nas_written = relu_x.argmin()\nrewritten = x.argmin()",
        motion: Motion::Steps(2),
    },
];

fn is_in_sight(element: &Element) -> bool {
    let area = element.get_bounding_client_rect();
    let height = f64::from(gloo::utils::document_element().client_height());
    !gloo::utils::document().hidden() && area.bottom() > 0.0 && area.top() < height
}

#[component]
pub fn Gallery() -> Html {
    let is_moving = use_state_eq(|| !prefers_stillness());
    let beat = use_state_eq(|| 0u64);
    let list = use_node_ref();
    use_effect_with((*beat, *is_moving), {
        let setter = beat.setter();
        let list = list.clone();
        move |&(beat, is_moving)| {
            let move_on = move || {
                if list.cast::<Element>().is_some_and(|list| is_in_sight(&list)) {
                    setter.set(beat + 1);
                }
            };
            let timer = is_moving.then(|| Interval::new(BEAT_MILLIS, move_on));
            move || drop(timer)
        }
    });
    let toggle = {
        let is_moving = is_moving.clone();
        move |_| is_moving.set(!*is_moving)
    };
    html! {
        <section class="sf-exhibits" aria-label="Gallery">
            <header>
                <h2>{ "More to watch" }</h2>
                <label class="form-check form-switch">
                    <input class="form-check-input" type="checkbox" role="switch" checked={*is_moving} onchange={toggle} />{ "Motion" }
                </label>
            </header>
            <ul ref={list}>for at in 0..EXHIBITS.len() { <Card {at} beat={*beat} /> }</ul>
        </section>
    }
}

#[derive(PartialEq, Properties)]
struct CardProps {
    at: usize,
    beat: u64,
}

#[component]
fn Card(&CardProps { at, beat }: &CardProps) -> Html {
    let exhibit = &EXHIBITS[at];
    let host = use_host();
    let session = host.session(&format!("gallery-{at}"));
    let opened = use_call(Some(Script::of(exhibit.code).request(&session)));
    // The key and the number of cells of the last result, once a frame has told them.
    let result = use_mut_ref(|| None);
    let request = opened.reply.as_ref().map(|run| match exhibit.motion {
        Motion::Steps(count) => {
            GetFrame { session, step: (run.steps + 1 + beat % count).saturating_sub(count), ..GetFrame::default() }
        }
        Motion::Cells => {
            let lighting = result.borrow().map(|(key, cells)| Lighting {
                key,
                index: beat as usize % cells,
                reach: Reach::Sources,
            });
            GetFrame { session, step: run.steps, lighting, ..GetFrame::default() }
        }
    });
    let frame = use_call_after(opened.serial, request).reply.clone();
    if let Some(scene) = frame.as_ref().map(|frame| &frame.scene) {
        let share = scene.gradients.as_ref().and_then(|gradients| gradients.shares.first()).map(|each| &each.share);
        result.replace(
            scene.results.first().or(share).map(|grid| (grid.key, grid.shape.iter().product::<usize>().max(1))),
        );
    }
    let (title, point) = match exhibit.example {
        Some(example) => (example.title, example.point),
        None => ("The rule that changed the answer", "A compiler drops a relu, and the argmin moves from 1 to 2"),
    };
    let onclick = move |_| match exhibit.example {
        Some(example) => host.open(Route::Trace, &example.saved(), 1),
        None => host.open(Route::Rewrite, &crate::rewrite::first_example(), u64::from(u32::MAX)),
    };
    html! {
        <li class="sf-panel sf-exhibit">
            <div class="sf-exhibit-picture" inert=true>
                if let Some(frame) = frame { <ScenePicture {frame} /> }
            </div>
            <h3><button type="button" {onclick}>{ title }</button></h3>
            <p>{ point }</p>
        </li>
    }
}
