//! Draws the engine's tree of prose, and its tensors. Text only ever becomes text nodes.

use stepfold_protocol::lessons::{Node, Shown, Tag, row_length};
use yew::prelude::*;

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
    let (caption, body) = match value {
        Shown::Text(text) => (None, html! { <pre>{ unbroken(text) }</pre> }),
        Shown::Grid { rows, caption, .. } => {
            let row = |cells: &Vec<String>| html! { <tr> for cell in cells { <td>{ cell }</td> } </tr> };
            let style = format!("--sf-row-length: {}", row_length(rows));
            (
                Some(caption),
                html! { <div class="sf-lesson-grid"><table {style}><tbody>{ for rows.iter().map(row) }</tbody></table></div> },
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
