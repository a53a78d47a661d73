//! How one workspace opens Reduce on an op and its inputs.

use std::rc::Rc;

use yew::html::ChildrenProps;
use yew::prelude::*;

use super::Route;

/// The Reduce form's contents, as a user would type them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ReduceSetup {
    pub op: String,
    /// In the op's order.
    pub inputs: Vec<TypedInput>,
    /// Each attribute's name and text.
    pub attrs: Vec<(String, String)>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TypedInput {
    pub dtype: String,
    pub text: String,
}

#[derive(Default, PartialEq)]
struct Handoff {
    setup: Option<ReduceSetup>,
    /// Tells a second hand-off of the same setup from the first.
    count: u32,
}

impl Reducible for Handoff {
    type Action = ReduceSetup;

    fn reduce(self: Rc<Self>, setup: ReduceSetup) -> Rc<Self> {
        Rc::new(Handoff { setup: Some(setup), count: self.count.wrapping_add(1) })
    }
}

#[component]
pub(super) fn HandoffProvider(props: &ChildrenProps) -> Html {
    let context = use_reducer(Handoff::default);
    html! {
        <ContextProvider<UseReducerHandle<Handoff>> {context}>
            { props.children.clone() }
        </ContextProvider<UseReducerHandle<Handoff>>>
    }
}

/// A callback that fills in the Reduce workspace and goes there.
#[hook]
pub fn use_open_in_reduce() -> Callback<ReduceSetup> {
    let dispatcher = use_context::<UseReducerHandle<Handoff>>().map(|handoff| handoff.dispatcher());
    use_callback(dispatcher, |setup, dispatcher| {
        if let Some(dispatcher) = dispatcher {
            dispatcher.dispatch(setup);
            Route::Reduce.open();
        }
    })
}

/// Calls `receive` once for each hand-off, including one made before this component first appeared.
#[hook]
pub fn use_handoff(receive: Callback<ReduceSetup>) {
    let handoff = use_context::<UseReducerHandle<Handoff>>();
    use_effect_with(handoff, move |handoff| {
        if let Some(setup) = handoff.as_ref().and_then(|handoff| handoff.setup.clone()) {
            receive.emit(setup);
        }
    });
}
