//! Draws the engine's tree of prose, and its tensors. Text only ever becomes text nodes.

use stepfold_protocol::lessons::{MATH_ATTRIBUTES, MATH_ELEMENTS, Node, Shown, Tag, row_length};
use yew::prelude::*;
use yew::virtual_dom::VTag;

use crate::unbroken::unbroken;

pub fn prose(nodes: &[Node]) -> Html {
    nodes.iter().map(node).collect()
}

fn node(node: &Node) -> Html {
    match node {
        Node::Text(text) => unbroken(text),
        Node::Code(text) => html! { <code>{ unbroken(text) }</code> },
        Node::Computed(text) => html! { <span class="sf-computed">{ unbroken(text) }</span> },
        Node::Element(tag, children) => element(tag, children),
    }
}

fn element(tag: &Tag, children: &[Node]) -> Html {
    let name = match tag {
        Tag::Paragraph => "p",
        Tag::Title | Tag::Heading => "h2",
        Tag::Subheading => "h3",
        Tag::Quote => "blockquote",
        Tag::Listing => "pre",
        Tag::Bullets => "ul",
        Tag::Item => "li",
        Tag::Row => "tr",
        Tag::Cell => "td",
        Tag::Emphasis => "em",
        Tag::Strong => "strong",
        Tag::Break => return html! { <br /> },
        Tag::Rule => return html! { <hr /> },
        Tag::Group => return prose(children),
        Tag::Numbers(first) => return html! { <ol start={first.to_string()}>{ prose(children) }</ol> },
        Tag::Table => return html! { <table><tbody>{ prose(children) }</tbody></table> },
        Tag::Calls => return html! { <dl class="sf-calls">{ for children.iter().map(call) }</dl> },
        Tag::Math(name, attributes) => return formula(name, attributes, children),
        Tag::HeadRow => {
            let content = |cell: &Node| if let Node::Element(_, inside) = cell { prose(inside) } else { node(cell) };
            return html! { <tr> for cell in children { <th scope="col">{ content(cell) }</th> } </tr> };
        }
        Tag::Link(address) => {
            let target = (!address.starts_with('#')).then_some("_blank");
            return html! { <a href={address.clone()} {target} rel="noopener noreferrer">{ prose(children) }</a> };
        }
    };
    html! { <@{name}>{ prose(children) }</@> }
}

fn children_of(node: &Node) -> &[Node] {
    if let Node::Element(_, children) = node { children } else { &[] }
}

fn call(row: &Node) -> Html {
    let cell = |at| prose(children_of(row).get(at).map_or(&[], children_of));
    html! { <><dt>{ cell(0) }</dt><dd>{ cell(1) }{ cell(2) }</dd></> }
}

fn formula(name: &str, attributes: &[(String, String)], children: &[Node]) -> Html {
    let mut element = VTag::new(MATH_ELEMENTS.into_iter().find(|&known| known == name).unwrap_or("mrow"));
    for (name, value) in attributes {
        if let Some(known) = MATH_ATTRIBUTES.into_iter().find(|known| known == name) {
            element.add_attribute(known, value.clone());
        }
    }
    element.add_children(
        children.iter().map(|child| if let Node::Text(text) = child { text.into() } else { node(child) }),
    );
    let is_block = attributes.iter().any(|(name, value)| name == "display" && value == "block");
    if is_block {
        html! { <span class="sf-formula" tabindex="0">{ Html::from(element) }</span> }
    } else {
        element.into()
    }
}

pub fn belief(belief: &[Node]) -> Html {
    html! {
        if !belief.is_empty() {
            <div class="sf-belief">
                <span class="sf-eyebrow">{ "It is tempting to think" }</span>
                <q>{ prose(belief) }</q>
            </div>
        }
    }
}

/// A value under its name.
pub fn figure(name: &str, value: &Shown) -> Html {
    marked_figure(name, value, &[])
}

/// With a frame round some of a grid's cells, which are counted row by row.
pub fn marked_figure(name: &str, value: &Shown, marked: &[usize]) -> Html {
    let (caption, body) = match value {
        Shown::Text(text) => (None, html! { <pre>{ unbroken(text) }</pre> }),
        Shown::Grid { rows, caption, .. } => {
            let row = |(row, cells): (usize, &Vec<String>)| {
                let class = |column| marked.contains(&(row * cells.len() + column)).then_some("sf-differing");
                html! { <tr> for (column, cell) in cells.iter().enumerate() { <td class={class(column)}>{ cell }</td> } </tr> }
            };
            let style = format!("--sf-row-length: {}", row_length(rows));
            (
                Some(caption),
                html! { <div class="sf-lesson-grid"><table {style}><tbody>{ for rows.iter().enumerate().map(row) }</tbody></table></div> },
            )
        }
    };
    html! {
        <figure class="sf-lesson-given">
            <figcaption><b>{ name }</b>{ " " }{ caption }</figcaption>
            { body }
        </figure>
    }
}

pub fn givens(givens: &[(String, Shown)]) -> Html {
    html! {
        if !givens.is_empty() {
            <div class="sf-givens">{ for givens.iter().map(|(name, value)| figure(name, value)) }</div>
        }
    }
}
