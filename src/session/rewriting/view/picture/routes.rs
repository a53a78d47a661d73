//! Turns dagre's routes into lines that run straight past each row of cards, and bend only between rows.

use stepfold_protocol::rewriting::Rect;

const PORT_SPACING: f64 = 20.0;

type Point = (f64, f64);

pub struct Route {
    pub from: usize,
    pub to: usize,
    /// As dagre gives them, both ends among them.
    pub bends: Vec<Point>,
}

/// Each route's points, and the place for its label. None arrives within `covered` of a card's left side.
pub fn smooth(routes: &[Route], cards: &[Rect], covered: &[f64]) -> Vec<(Vec<Point>, Point)> {
    let passes: Vec<Vec<Point>> = routes.iter().map(|route| passes(route, cards)).collect();
    let mut arrivals = vec![0.0; routes.len()];
    for (target, card) in cards.iter().enumerate() {
        let approach = |at: usize| passes[at].last().map_or(centre(cards[routes[at].from]).0, |point| point.0);
        let mut arriving: Vec<usize> = (0..routes.len()).filter(|&at| routes[at].to == target).collect();
        arriving.sort_by(|&a, &b| approach(a).total_cmp(&approach(b)));
        // Each end moves toward where its line comes from.
        let (mut least, most, count) = (card.x + covered[target], card.x + card.width - 14.0, arriving.len());
        let spacing = PORT_SPACING.min((most - least) / count as f64);
        for (place, at) in arriving.into_iter().enumerate() {
            arrivals[at] = approach(at).min(most - spacing * (count - 1 - place) as f64).max(least).round();
            least = arrivals[at] + spacing;
        }
    }
    routes
        .iter()
        .zip(passes)
        .zip(arrivals)
        .map(|((route, passes), arrival)| line(route, &passes, arrival, cards))
        .collect()
}

fn centre(card: Rect) -> Point {
    ((card.x + card.width / 2.0).round(), card.y + card.height / 2.0)
}

/// The top and the bottom of the row whose cards are centred on `y`.
fn row_at(y: f64, cards: &[Rect]) -> Option<(f64, f64)> {
    let row = cards.iter().filter(|&&card| (centre(card).1 - y).abs() < 1.5);
    row.map(|card| (card.y, card.y + card.height)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}

/// The bends that lie beside cards. The others only kept room for labels.
fn passes(route: &Route, cards: &[Rect]) -> Vec<Point> {
    let inner = route.bends.get(1..route.bends.len().saturating_sub(1)).unwrap_or_default();
    inner.iter().filter(|bend| row_at(bend.1, cards).is_some()).map(|bend| (bend.0.round(), bend.1)).collect()
}

fn line(route: &Route, passes: &[Point], arrival: f64, cards: &[Rect]) -> (Vec<Point>, Point) {
    let (from, to) = (cards[route.from], cards[route.to]);
    // Only a loop's back edge climbs.
    let in_order =
        |(top, bottom): (f64, f64)| if centre(from).1 < centre(to).1 { [top, bottom] } else { [bottom, top] };
    let (row, own) =
        (|y| in_order(row_at(y, cards).unwrap_or((y, y))), |card: Rect| in_order((card.y, card.y + card.height)));
    let mut points = vec![(centre(from).0, own(from)[1]), (centre(from).0, row(centre(from).1)[1])];
    points.extend(passes.iter().flat_map(|&(x, y)| row(y).map(|y| (x, y))));
    let (last, entry) = (points[points.len() - 1], (arrival, row(centre(to).1)[0]));
    let label_at = passes.first().copied().unwrap_or((last.0.midpoint(entry.0), last.1.midpoint(entry.1) - 3.0));
    points.extend([entry, (arrival, own(to)[0])]);
    points.dedup();
    (points, (label_at.0.round(), label_at.1.round()))
}
