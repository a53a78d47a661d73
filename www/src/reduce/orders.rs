//! One result cell under every order, side by side, each drawn as its tree.

use stepfold_base::conventions::Order;
use stepfold_base::orders::{Outcome, TreeNode};
use stepfold_protocol::reduce::CompareOrders;
use yew::prelude::*;

use super::use_session;
use crate::engine::use_call_after;
use crate::player::grouped;
use crate::unbroken::unbroken;

/// An order's name, and a line on how it goes.
pub fn order_name(order: Order) -> (&'static str, &'static str) {
    match order {
        Order::Default => ("Default", "Sequential, but blocked for a long run"),
        Order::Sequential => ("Sequential", "First to last"),
        Order::Reversed => ("Reversed", "Last to first"),
        Order::Pairwise => ("Pairwise", "Neighbours, then pairs of pairs"),
        Order::Lanes => ("SIMD lanes", "Four lanes, then a step across them"),
        Order::Compensated => ("Compensated", "Keeps what rounding loses"),
        Order::Ring => ("Ring", "Four devices pass the total round"),
        Order::Blocked => ("Blocked", "Blocks of 4096, in 16 lanes"),
    }
}

#[derive(PartialEq, Properties)]
pub struct OrdersProps {
    pub serial: u32,
    pub cell: usize,
    pub onchoose: Callback<Order>,
}

#[component]
pub fn OrdersView(props: &OrdersProps) -> Html {
    let session = use_session();
    let answer = use_call_after(props.serial, Some(CompareOrders { session, cell: props.cell }));
    let Some(comparison) = answer.reply.as_ref().and_then(|reply| reply.comparison.as_ref()) else {
        return html! { <p class="sf-show-empty">{ answer.problems().first().map(|problem| problem.message.clone()) }</p> };
    };
    let first = comparison.outcomes.first().map(|outcome| &outcome.result);
    let agree = comparison.outcomes.iter().all(|outcome| Some(&outcome.result) == first);
    let terms =
        format!("{} {}", grouped(comparison.terms as u64), if comparison.terms == 1 { "term" } else { "terms" });
    html! {
        <div class="sf-orders">
            <p class="sf-sentence">
                { format!("The orders {} on the {terms} of {}. ", if agree { "agree" } else { "disagree" }, comparison.cell) }
                { match &comparison.exact {
                    Ok(exact) => html! { <>{ "The exact value is " }<b class="sf-code">{ unbroken(exact) }</b>{ "." }</> },
                    Err(reason) => html! { reason },
                } }
            </p>
            <div class="sf-order-cards">{ for comparison.outcomes.iter().map(|outcome| card(outcome, &props.onchoose)) }</div>
        </div>
    }
}

fn card(outcome: &Outcome, onchoose: &Callback<Order>) -> Html {
    let (order, (name, how)) = (outcome.order, order_name(outcome.order));
    let (class, error) = match outcome.ulps {
        Some(0.0) => ("sf-exact", "exact".to_owned()),
        Some(ulps @ ..0.01) => ("sf-nearest", format!("off by {ulps:.0e} ulp")),
        Some(ulps @ ..=0.5) => ("sf-nearest", format!("off by {ulps:.2} ulp")),
        Some(ulps @ ..1e6) => (
            "sf-inexact",
            format!("off by {} {}", (ulps * 100.0).round() / 100.0, if ulps > 1.0 { "ulps" } else { "ulp" }),
        ),
        Some(ulps) => ("sf-inexact", format!("off by {ulps:.1e} ulps")),
        None => ("", String::new()),
    };
    html! {
        <section class="sf-order" aria-label={name}>
            <header>
                <h2>{ name }</h2>
                <button type="button" class="btn btn-link btn-sm p-0" onclick={onchoose.reform(move |_| order)}>{ "Step through" }</button>
            </header>
            <small>{ how }</small>
            { tree(&outcome.tree) }
            <div class="sf-order-result"><b class="sf-code">{ unbroken(&outcome.result) }</b><span {class}>{ unbroken(&error) }</span></div>
            <small>
                if let Some(rounding) = &outcome.first_rounding {
                    { format!("Step {} rounds first: ", grouped(rounding.step)) }<span class="sf-code">{ unbroken(&rounding.formula) }</span>
                } else {
                    { "No step rounds." }
                }
            </small>
        </section>
    }
}

/// Each node's column and row. Leaves stand in the top row, in the order in which the tree joins them.
fn places(nodes: &[TreeNode]) -> Vec<(f64, usize)> {
    let mut places = vec![(0.0, 0); nodes.len()];
    let (mut pending, mut leaves) = (Vec::from_iter(nodes.len().checked_sub(1)), 0.0);
    while let Some(at) = pending.pop() {
        if nodes[at].children.is_empty() {
            (places[at].0, leaves) = (leaves, leaves + 1.0);
        }
        pending.extend(nodes[at].children.iter().rev());
    }
    for (at, node) in nodes.iter().enumerate().filter(|(_, node)| !node.children.is_empty()) {
        let children = Vec::from_iter(node.children.iter().map(|&child| places[child]));
        let row = children.iter().map(|child| child.1).max().unwrap_or(0) + 1;
        places[at] = (children.iter().map(|child| child.0).sum::<f64>() / children.len() as f64, row);
    }
    places
}

fn tree(nodes: &[TreeNode]) -> Html {
    /// Past this many characters across, the values are left to tooltips and the tree shows its shape.
    const MOST_CHARACTERS: usize = 48;
    if nodes.is_empty() {
        return Html::default();
    }
    let (places, leaves) = (places(nodes), nodes.iter().filter(|node| node.children.is_empty()).count());
    let longest = nodes.iter().map(|node| node.value.chars().count()).max().unwrap_or(1).max(2);
    let shows_values = leaves * (longest + 2) <= MOST_CHARACTERS;
    let rows = places.iter().map(|place| place.1).max().unwrap_or(0) + 1;
    let (column, row) = if shows_values {
        (8.4 * longest as f64 + 16.0, 36.0)
    } else {
        (300.0 / leaves as f64, (130.0 / rows as f64).min(30.0))
    };
    let point = |at: usize| ((places[at].0 + 0.5) * column, places[at].1 as f64 * row + 26.0);
    let edges = nodes.iter().enumerate().flat_map(|(at, node)| node.children.iter().map(move |&child| (child, at)));
    let draw = |(at, node): (usize, &TreeNode)| {
        let (x, y) = point(at);
        let (width, height) =
            if shows_values { (8.4 * node.value.chars().count() as f64 + 10.0, 22.0) } else { (8.0, 8.0) };
        html! {
            <g class={classes!("sf-term", node.is_rounded.then_some("sf-rounded"))} transform={format!("translate({x} {y})")}>
                <title>{ &node.value }{ node.is_rounded.then_some(" (rounded)") }</title>
                <rect x={(-width / 2.0).to_string()} y={(-height / 2.0).to_string()} width={width.to_string()}
                    height={height.to_string()} rx={if node.is_rounded { "0" } else { "5" }} />
                if shows_values {
                    <text y="5">{ &node.value }</text>
                }
                if let Some(position) = node.position.filter(|_| leaves <= 20) {
                    <text class="sf-term-index" y="-14">{ position }</text>
                }
            </g>
        }
    };
    let path: String = edges
        .map(|(child, parent)| (point(child), point(parent)))
        .map(|(a, b)| format!("M{} {}L{} {}", a.0, a.1, b.0, b.1))
        .collect();
    let width = leaves as f64 * column;
    let height = (rows - 1) as f64 * row + 40.0;
    html! {
        <div class="sf-tree" style={format!("--sf-width: {width}px; --sf-height: {height}px")}>
            <svg role="img" aria-label="Tree of partial results" viewBox={format!("0 0 {width} {height}")}>
                <path d={path} />
                { for nodes.iter().enumerate().map(draw) }
            </svg>
        </div>
    }
}
