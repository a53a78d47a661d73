//! What a comparison found, in sentences.

use stepfold_base::diagnostic::counted;
use stepfold_check::compare::layers::{Layer, LayerEnd};
use stepfold_protocol::layers::{Precision, share_text};
use stepfold_tensor::{Change, Scalar};

use super::Layers;

const MOST_OPS: usize = 4;
const MOST_RESULTS: usize = 3;

pub struct Summary {
    pub headline: String,
    pub findings: Vec<String>,
    pub landing: Option<usize>,
}

pub fn name(end: &LayerEnd) -> String {
    match &end.name {
        Some(name) if name.starts_with(|sign: char| sign.is_ascii_digit()) => format!("%{name}"),
        // TFLite joins the names of all the ops that it has fused.
        Some(name) => name.split(';').next().unwrap_or(name).to_owned(),
        None => end.ops.last().cloned().unwrap_or_default(),
    }
}

pub fn ops(end: &LayerEnd) -> String {
    match end.ops.len().checked_sub(MOST_OPS) {
        Some(more @ 2..) => format!("{more} ops → {}", end.ops[more..].join(" → ")),
        _ => end.ops.join(" → "),
    }
}

pub fn summary(layers: &Layers) -> Summary {
    let comparison = &layers.comparison;
    let all = &comparison.layers;
    let called = |at: usize| name(&all[at].ends[1]);
    let first = comparison.first_difference();
    let worst = comparison.worst_layer();
    let mut findings = Vec::new();
    if comparison.outputs[0].iter().flatten().any(|result| result.iter().any(Scalar::is_nan)) {
        let model = if layers.against.run_in.is_some() { "The model" } else { &layers.titles[0] };
        findings.push(format!("{model} already gives NaN on this input. Where both have one, no error is counted."));
    }
    let (headline, landing) = match (layers.against.run_in.map(Precision::name), first, worst) {
        (Some(dtype), _, Some(at)) if all[at].non_finite > 0 => {
            (format!("In {dtype}, {} is the first layer to give a NaN or an infinity.", called(at)), worst)
        }
        (Some(dtype), _, Some(at)) => (format!("In {dtype}, {} suffers most.", called(at)), worst),
        (Some(dtype), _, None) if all.iter().all(|layer| layer.losses.rounded == 0) => {
            (format!("The model has no float that {dtype} would round."), None)
        }
        (Some(dtype), _, None) => (format!("In {dtype}, no layer changes on this input."), None),
        (None, Some(first), Some(at)) if first != at && comparison.is_one_quantised() => {
            findings.push(format!("One model is quantised. The first layer that differs is {}.", called(first)));
            (format!("{} makes the most error.", called(at)), worst)
        }
        (None, Some(at), _) if all[at].change <= Change::Rounding => {
            (format!("No layer makes more than rounding, but that tips {} over.", called(at)), first)
        }
        (None, Some(at), _) => {
            let later = all[at + 1..].iter().filter(|layer| layer.change > Change::Rounding).count();
            findings.extend(match later {
                _ if at + 1 == all.len() => None,
                0 => Some("The layers after it only pass its error on.".to_owned()),
                _ => Some(format!("More than rounding is also made in {}.", counted(later, "later layer"))),
            });
            (format!("{} is the first layer that differs by more than rounding.", called(at)), first)
        }
        (None, None, _) => match comparison.change() {
            Change::Same if worst.is_none() => ("The models give the same bits on this input.".to_owned(), None),
            Change::Shape => ("The models have different numbers of results.".to_owned(), None),
            Change::NonFinite | Change::Value => ("The models' results differ.".to_owned(), worst),
            _ => ("The models differ only by rounding on this input.".to_owned(), worst),
        },
    };
    if let Err(problems) = &comparison.outputs[1] {
        findings
            .extend(problems.first().map(|problem| format!("{} then fails: {}", layers.titles[1], problem.message)));
    }
    let mut results = Vec::from_iter(all.iter().filter(|layer| layer.is_result && layer.total_change > Change::Same));
    results.sort_by(|a, b| b.total.total_cmp(&a.total));
    findings.extend(results.iter().take(MOST_RESULTS).map(|layer| result(layer)));
    if results.is_empty() && first.is_some() && comparison.outputs[1].is_ok() {
        findings.push("The difference does not reach the results.".to_owned());
    }
    if layers.against.run_in.is_some() {
        let total = |count: fn(&Layer) -> u64| all.iter().map(count).sum();
        let counts = [total(|it| it.losses.rounded), total(|it| it.losses.clipped), total(|it| it.losses.zeroed)];
        findings.extend(losses(counts));
    }
    Summary { headline, findings, landing: landing.or(all.len().checked_sub(1)) }
}

fn result(layer: &Layer) -> String {
    let name = name(&layer.ends[1]);
    match layer.total_change {
        Change::Shape => format!("The result {name} has another shape."),
        _ if layer.non_finite > 0 => {
            format!("The result {name} has a NaN or an infinity on one side in {}.", counted(layer.non_finite, "cell"))
        }
        Change::SignOfZero => format!("The result {name} differs in the sign of a zero."),
        _ => format!("The result {name} is off by {} of its size.", share_text(layer.total)),
    }
}

fn losses([rounded, clipped, zeroed]: [u64; 3]) -> Option<String> {
    let [all, clipped, zeroed] = [rounded, clipped, zeroed].map(stepfold_base::text::grouped);
    (rounded > 0).then(|| format!("Values rounded: {all}. Clipped: {clipped}. Lost to zero: {zeroed}."))
}

/// What one layer makes and passes on.
pub fn of_layer(layer: &Layer) -> String {
    let made = share_text(layer.made);
    let mut sentence = match layer.change {
        Change::Shape => return "The two values have different shapes.".to_owned(),
        Change::Same => "On the same operands it gives the same bits.".to_owned(),
        Change::SignOfZero => "On the same operands only the sign of a zero differs.".to_owned(),
        Change::Rounding => format!("On the same operands it is off by {made} of its size, which is rounding."),
        Change::NonFinite => "On the same operands it gives a NaN or an infinity on one side.".to_owned(),
        Change::Value => format!("On the same operands it is off by {made} of its size."),
    };
    if layer.passed_on > 0.0 {
        sentence += &format!(" The layers before it pass on {}.", share_text(layer.passed_on));
    }
    let counts = [layer.losses.rounded, layer.losses.clipped, layer.losses.zeroed];
    losses(counts).map_or(sentence.clone(), |losses| format!("{sentence} {losses}"))
}

pub fn method(layers: &Layers) -> Option<String> {
    let precision = layers.against.run_in?;
    let dtype = precision.name();
    let inside = "Inside an op, products and sums keep the model's own dtype";
    if !precision.is_scaled() {
        return Some(format!(
            "Each op's operands, weights included, and its results are rounded to {dtype}. {inside}, as with a \
            float32 accumulator. A value that is too large becomes infinite, and counts as clipped."
        ));
    }
    let range = if precision == Precision::Int8 { "a scale and a zero point" } else { "a scale" };
    let activations =
        format!("has {range} from its range in the original run on this input, and is clipped beyond that");
    if !layers.comparison.has_products() {
        return Some(format!(
            "The program has no matrix product or convolution, so each op's operands and results are rounded to \
            {dtype}. Each {activations}. {inside}."
        ));
    }
    let weights = if layers.against.per_channel { "for each output channel" } else { "for the whole tensor" };
    Some(format!(
        "Both operands of each matrix product and convolution are rounded to {dtype}. The second, the weights, has one \
        symmetric scale {weights}. The first {activations}. Sums, biases and all other ops keep the model's own dtype."
    ))
}
