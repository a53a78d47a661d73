//! The searchable list of ops.

use std::rc::Rc;

use stepfold_protocol::reduce::{Catalog, Library, OpInfo};
use web_sys::{Element, HtmlInputElement, ScrollIntoViewOptions, ScrollLogicalPosition};
use yew::prelude::*;

use crate::host::use_host;

#[derive(PartialEq, Properties)]
pub struct OpPickerProps {
    pub catalog: Rc<Catalog>,
    pub chosen: Rc<OpInfo>,
    pub onchoose: Callback<Rc<OpInfo>>,
}

/// The open list.
#[derive(Clone, Default, PartialEq)]
struct Search {
    /// `None` until the user types, so that the list opens whole.
    query: Option<String>,
    active: usize,
}

/// Letter case, spaces and underscores do not count, so `top_k` finds TopKV2.
fn plain(text: &str) -> String {
    text.chars().filter(|each| each.is_alphanumeric()).map(|each| each.to_ascii_lowercase()).collect()
}

/// A name without its module: `layernorm` for `F.layer_norm`.
fn bare(name: &str) -> String {
    plain(name.rsplit('.').next().unwrap_or(name))
}

/// The ops that suit a query, best first: `library`'s own by name, then any by name, by its names in other libraries, by
/// an argument's name, and by family and help. An empty query lists `library`'s own alone.
fn matching<'a>(catalog: &'a Catalog, library: Library, query: &str) -> Vec<&'a OpInfo> {
    let (words, query) = (query.trim().to_ascii_lowercase(), plain(query));
    let is_foreign = |op: &OpInfo| Library::of_op(&op.name) != library;
    if words.is_empty() {
        return catalog.all_ops().filter(|op| !is_foreign(op)).collect();
    }
    let rank = |op: &OpInfo| {
        let name = bare(&op.name);
        let tests = [
            !is_foreign(op) && name == query,
            !is_foreign(op) && name.starts_with(&query),
            name == query || plain(&op.name) == query,
            !is_foreign(op) && op.counterparts.iter().any(|other| bare(other) == query),
            op.attrs.iter().any(|attr| plain(&attr.name) == query),
            name.starts_with(&query),
            plain(&op.name).contains(&query),
            format!("{} {}", op.family, op.doc).to_ascii_lowercase().contains(&words),
        ];
        tests.iter().position(|&holds| holds)
    };
    let ranked = Vec::from_iter(catalog.all_ops().filter_map(|op| Some(((rank(op)?, is_foreign(op)), op))));
    let places = (0..8).flat_map(|rank| [(rank, false), (rank, true)]);
    places.flat_map(|place| ranked.iter().filter(move |each| each.0 == place).map(|each| each.1)).collect()
}

#[component]
pub fn OpPicker(OpPickerProps { catalog, chosen, onchoose }: &OpPickerProps) -> Html {
    let (search, control, active_option) = (use_state_eq(|| None::<Search>), use_node_ref(), use_node_ref());
    let host = use_host();
    let query = search.as_ref().and_then(|search| search.query.clone());
    let library = Library::of_op(&chosen.name);
    let found = matching(catalog, library, query.as_deref().unwrap_or_default());
    let active = search.as_ref().map(|search| search.active);
    let is_unknown = found.is_empty();

    use_effect_with((active, active_option.clone()), |(_, option)| {
        let options = ScrollIntoViewOptions::new();
        options.set_block(ScrollLogicalPosition::Nearest);
        option.cast::<Element>().inspect(|option| option.scroll_into_view_with_scroll_into_view_options(&options));
    });
    use_effect_with((is_unknown, control.clone()), |(is_unknown, control)| {
        let message = if *is_unknown { "No op matches." } else { "" };
        control.cast::<HtmlInputElement>().inspect(|input| input.set_custom_validity(message));
    });

    let choose = {
        let (search, onchoose) = (search.setter(), onchoose.clone());
        Callback::from(move |op: OpInfo| {
            search.set(None);
            onchoose.emit(Rc::new(op));
        })
    };
    let whole_list = Search {
        query: None,
        active: matching(catalog, library, "").iter().position(|op| op.name == chosen.name).unwrap_or(0),
    };
    let open = {
        let (search, control, whole_list) = (search.clone(), control.clone(), whole_list.clone());
        move |_| {
            if search.is_none() {
                control.cast::<HtmlInputElement>().inspect(|input| input.select());
                search.set(Some(whole_list.clone()));
            }
        }
    };
    let oninput = {
        let (search, catalog, onchoose) = (search.setter(), Rc::clone(catalog), onchoose.clone());
        move |event: InputEvent| {
            let query = event.target_unchecked_into::<HtmlInputElement>().value();
            let is_named = |op: &&OpInfo| Library::of_op(&op.name) == library && bare(&op.name) == plain(&query);
            if let Some(op) = catalog.all_ops().find(is_named) {
                onchoose.emit(Rc::new(op.clone()));
            }
            search.set(Some(Search { query: Some(query), active: 0 }));
        }
    };
    let onkeydown = {
        let (search, choose, last) = (search.clone(), choose.clone(), found.len().saturating_sub(1));
        let active_op = active.and_then(|at| found.get(at)).map(|&op| op.clone());
        move |event: KeyboardEvent| {
            match (event.key().as_str(), (*search).clone(), active_op.clone()) {
                ("ArrowDown" | "ArrowUp", None, _) => search.set(Some(whole_list.clone())),
                ("ArrowDown", Some(open), _) => search.set(Some(Search { active: last.min(open.active + 1), ..open })),
                ("ArrowUp", Some(open), _) => {
                    search.set(Some(Search { active: open.active.saturating_sub(1), ..open }))
                }
                ("Enter", _, Some(op)) => choose.emit(op),
                ("Escape", Some(_), _) => search.set(None),
                _ => return,
            }
            event.prevent_default();
        }
    };
    let onblur = {
        let search = search.setter();
        move |_| search.set(None)
    };

    let option = |(at, &op): (usize, &&OpInfo)| {
        let opens_family = query.is_none() && (at == 0 || found[at - 1].family != op.family);
        let (is_active, picked) = (active == Some(at), op.clone());
        html! {
            <>
                if opens_family {
                    <div class="dropdown-header sf-eyebrow" role="presentation">{ &op.family }</div>
                }
                <div id={host.id(&format!("op-{at}"))} role="option" aria-selected={is_active.to_string()}
                    ref={if is_active { active_option.clone() } else { NodeRef::default() }}
                    class={classes!("dropdown-item", is_active.then_some("sf-active"))}
                    onclick={choose.reform(move |_| picked.clone())}>
                    <b>{ &op.name }</b>
                    <small aria-hidden="true">{ &op.doc }</small>
                </div>
            </>
        }
    };
    let is_open = search.is_some() && !is_unknown;
    html! {
        <div class="sf-field sf-op-picker">
            <label class="form-label" for={host.id("op")}>{ "Op" }</label>
            <input id={host.id("op")} ref={control} class={classes!("form-control", is_unknown.then_some("is-invalid"))}
                role="combobox" aria-autocomplete="list" aria-controls={host.id("op-list")} aria-expanded={is_open.to_string()}
                aria-activedescendant={active.filter(|_| is_open).map(|at| host.id(&format!("op-{at}")))}
                aria-invalid={is_unknown.to_string()} aria-describedby={["op-feedback", "op-doc"].map(|part| host.id(part)).join(" ")}
                value={query.clone().unwrap_or_else(|| chosen.name.clone())} placeholder="Search…"
                spellcheck="false" autocomplete="off" autocapitalize="off" onclick={open} {oninput} {onkeydown} {onblur} />
            <div id={host.id("op-feedback")} class="invalid-tooltip">
                if is_unknown {
                    { "No op matches. Try fewer letters, or a word such as “largest”." }
                }
            </div>
            if is_open {
                // The field must keep the focus, or the list would close before the click.
                <div id={host.id("op-list")} class="dropdown-menu show" role="listbox" aria-label="Matches" tabindex="-1"
                    onmousedown={|event: MouseEvent| event.prevent_default()}>
                    { for found.iter().enumerate().map(option) }
                </div>
            }
        </div>
    }
}

#[cfg(test)]
mod tests {
    use stepfold_protocol::reduce::{Library, ListOps};
    use stepfold_session::{Engine, Handler};

    fn names(library: Library, query: &str) -> Vec<String> {
        let catalog = ListOps {}.answer(&mut Engine::new()).unwrap();
        super::matching(&catalog, library, query).into_iter().map(|op| op.name.clone()).collect()
    }

    #[test]
    fn names_come_before_descriptions() {
        let names = |query| names(Library::TensorFlow, query);
        assert_eq!([&names("max")[0], &names("top_k")[0]], ["Max", "TopKV2"]);
        assert!(names("max").contains(&"ArgMax".into()) && names("largest").contains(&"Max".into()));
        assert!(names("zzz").is_empty() && names("").iter().all(|name| !name.contains('.')));
    }

    #[test]
    fn any_librarys_words_find_an_op() {
        assert_eq!(names(Library::NumPy, "permute")[..2], ["torch.permute", "np.transpose"]);
        assert_eq!(names(Library::TensorFlow, "layer norm")[0], "F.layer_norm");
        assert_eq!(names(Library::PyTorch, "median")[..2], ["torch.median", "np.median"]);
        assert_eq!(names(Library::TensorFlow, "dim")[0], "torch.sum");
    }
}
