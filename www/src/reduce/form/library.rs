//! The switch between NumPy, PyTorch and TensorFlow.

use std::rc::Rc;

use stepfold_protocol::reduce::{Library, TranslateForm};
use yew::prelude::*;

use super::FormProps;
use crate::engine::use_engine;
use crate::reduce::draft::Edit;
use crate::reduce::find_op;

/// Where the switch leads from an op that has no counterpart.
fn first_op(library: Library) -> &'static str {
    match library {
        Library::NumPy => "np.max",
        Library::PyTorch => "torch.max",
        Library::TensorFlow => "Max",
    }
}

#[component]
pub fn LibrarySwitch(FormProps { catalog, form, edit, .. }: &FormProps) -> Html {
    let engine = use_engine();
    // What the last switch could not carry over, with the op that it led to.
    let gap = use_state_eq(|| None::<(String, String)>);
    let chosen = Library::of_op(&form.op);
    let choose = Callback::from({
        let (catalog, form, edit, gap) = (Rc::clone(catalog), Rc::clone(form), edit.clone(), gap.setter());
        move |library: Library| {
            if library == chosen {
                return;
            }
            let request = TranslateForm { form: (*form).clone(), library };
            let (engine, catalog, edit, gap) = (engine.clone(), Rc::clone(&catalog), edit.clone(), gap.clone());
            yew::platform::spawn_local(async move {
                let (form, why) = engine.call(request).await.map_or((None, None), |reply| (reply.form, reply.gap));
                let name = form.as_ref().map_or(first_op(library), |form| &form.op).to_owned();
                gap.set(why.map(|why| (name.clone(), why)));
                match form {
                    Some(form) => edit.emit(Edit::Translate(Box::new(form))),
                    None => find_op(&catalog, &name).into_iter().for_each(|op| edit.emit(Edit::ChooseOp(op))),
                }
            });
        }
    });
    html! {
        <div class="sf-library-switch">
            <div class="nav nav-pills" role="group" aria-label="Library">
                for library in Library::ALL {
                    <button type="button" class={classes!("nav-link", (library == chosen).then_some("active"))}
                        aria-pressed={(library == chosen).to_string()} onclick={choose.reform(move |_| library)}>
                        { library.name() }
                    </button>
                }
            </div>
            if let Some((_, why)) = gap.as_ref().filter(|(op, _)| *op == form.op) {
                <p class="form-text mb-0" role="status">{ why }</p>
            }
        </div>
    }
}
