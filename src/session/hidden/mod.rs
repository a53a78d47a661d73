//! Keeps a hidden answer out of replies, so that no view has to. It applies to requests that have `"hides_answer": true`.
//!
//! Until the reader has reached a session's last step, only the calls that are listed here are answered from it.

use serde_json::Value;

use super::{Engine, Handler, Route, parse, route, written};
use stepfold_ops::Panel;
use stepfold_protocol::reduce::{Body, Mark};
use stepfold_protocol::rewriting::{Effect, Role};
use stepfold_protocol::{Failure, reduce, rewriting, trace};

const BLANK: &str = "?";
const REFUSAL: &str = "This would show the answer. Go to the last step first.";

/// How one kind of session hides its answer.
pub(super) struct Hiding {
    /// The step that gives the whole answer, if the session is of this kind.
    last_step: fn(&mut Engine, &str) -> Option<u64>,
    /// A plain route's reply holds no answer, or is for the host and not for a view.
    routes: &'static [Route],
}

pub(super) static REDUCE: Hiding = Hiding {
    last_step: crate::reduce::last_step,
    routes: &[
        route::<reduce::OpenReduction>(),
        route::<reduce::GetResult>(),
        blanked::<reduce::GetFrame>(),
        blanked::<reduce::GetMap>(),
    ],
};

/// Apart from the rest of Reduce's, so that its small engine need not hold them.
pub(super) static SNIPPETS: Hiding =
    Hiding { last_step: crate::reduce::last_step, routes: &[blanked::<reduce::GetSnippets>()] };

pub(super) static REWRITE: Hiding = Hiding {
    // Where no rule fires there is no step to take, and the value stays hidden.
    last_step: |engine, session| Some(crate::rewriting::last_step(engine, session)?.max(1)),
    routes: &[
        route::<rewriting::GetResults>(),
        route::<rewriting::ListChoices>(),
        blanked::<rewriting::Draw>(),
        blanked::<rewriting::Evaluate>(),
        blanked::<rewriting::GetDiff>(),
        blanked::<rewriting::GetFrame>(),
        blanked::<rewriting::Inspect>(),
        blanked::<rewriting::ListRules>(),
        blanked::<rewriting::ListSteps>(),
        blanked::<rewriting::Open>(),
        blanked::<rewriting::WhyNot>(),
    ],
};

/// A step shows all that its op made, so only what lies ahead of it is hidden.
pub(super) static TRACE: Hiding = Hiding {
    last_step: crate::trace::last_step,
    routes: &[
        route::<trace::FindLine>(),
        route::<trace::GetResults>(),
        route::<trace::StepInto>(),
        blanked::<trace::GetFrame>(),
        blanked::<trace::OpenTrace>(),
    ],
};

/// The route that takes the place of a call's own, if the request hides the answer.
pub(super) fn route_for(engine: &mut Engine, name: &str, request: &Value) -> Result<Option<&'static Route>, Failure> {
    let Some(reader) = Reader::of(request) else { return Ok(None) };
    match engine.abilities.hidings.iter().flat_map(|hiding| hiding.routes).find(|route| route.0 == name) {
        None if reader.is_before_the_end(engine) => Err(Failure::new(REFUSAL)),
        listed => Ok(listed),
    }
}

/// Where in a session a request looks from.
struct Reader {
    session: String,
    /// The request's own step, or else its `reached`.
    step: u64,
}

impl Reader {
    /// `None` if the request hides nothing, is for no session, or asks only about an input.
    fn of(request: &Value) -> Option<Reader> {
        if request["hides_answer"] != true || request["panel"].get("input").is_some() {
            return None;
        }
        let at = request.get("at").unwrap_or(request);
        let step = at["step"].as_u64().or(request["reached"].as_u64());
        Some(Reader { session: at["session"].as_str()?.to_owned(), step: step.unwrap_or(0) })
    }

    fn is_before_the_end(&self, engine: &mut Engine) -> bool {
        let last = engine.abilities.hidings.iter().find_map(|hiding| (hiding.last_step)(engine, &self.session));
        last.is_some_and(|last| self.step < last)
    }
}

/// A call whose reply is of use without the answer.
trait Blank: Handler + Clone {
    fn blank(self, reply: &mut Self::Reply, engine: &mut Engine);
}

const fn blanked<C: Blank>() -> Route {
    (C::NAME, |engine, request| {
        let reader = Reader::of(&request);
        let call: C = parse(request)?;
        let mut reply = call.clone().answer(engine)?;
        if reader.is_some_and(|reader| reader.is_before_the_end(engine)) {
            call.blank(&mut reply, engine);
        }
        written(reply)
    })
}

impl Blank for reduce::GetFrame {
    fn blank(self, frame: &mut reduce::Frame, _: &mut Engine) {
        let selected = frame.inspection.as_ref().map(|inspection| inspection.cell);
        let mut is_known = selected.is_some_and(|cell| matches!(cell.panel, Panel::Input(_)));
        for panel in &mut frame.panels {
            let Body::Numbers { slabs, .. } = &mut panel.body else { continue };
            for cell in slabs.iter_mut().flat_map(|slab| &mut slab.cells) {
                if cell.marks.contains(&Mark::Pending) {
                    cell.label = BLANK.to_owned();
                } else {
                    is_known |= selected.is_some_and(|it| it.panel == panel.panel && Some(it.index) == cell.index);
                }
            }
        }
        frame.inspection.take_if(|_| !is_known);
        frame.results.clear();
        frame.compared_cell = None;
    }
}

impl Blank for reduce::GetMap {
    fn blank(self, map: &mut reduce::HeatMap, _: &mut Engine) {
        /// One block, from the middle of the ramp.
        const FLAT: &str = "fw==";
        *map = reduce::HeatMap {
            rows: 1,
            columns: 1,
            shades: FLAT.into(),
            low: String::new(),
            high: String::new(),
            rings: Vec::new(),
            findings: Vec::new(),
        };
    }
}

impl Blank for reduce::GetSnippets {
    fn blank(self, reply: &mut stepfold_protocol::Snippets, _: &mut Engine) {
        // A note says how a library's answer differs from this one.
        reply.snippets.iter_mut().for_each(|snippet| snippet.note = None);
    }
}

impl Blank for rewriting::Open {
    fn blank(self, opened: &mut rewriting::Opened, _: &mut Engine) {
        opened.run = opened.run.take().map(|run| rewriting::RunSummary {
            last: run.last,
            is_settled: run.is_settled,
            // That of a loop names its rules.
            stop: if run.is_settled { run.stop } else { "The rules do not settle.".to_owned() },
            evaluation: rewriting::Evaluation { through: run.evaluation.through, ..Default::default() },
            ..Default::default()
        });
    }
}

impl Blank for rewriting::Evaluate {
    fn blank(self, evaluation: &mut rewriting::Evaluation, _: &mut Engine) {
        *evaluation = rewriting::Evaluation { through: evaluation.through, ..Default::default() };
    }
}

impl Blank for rewriting::GetFrame {
    fn blank(self, frame: &mut rewriting::Frame, _: &mut Engine) {
        frame.value.iter_mut().for_each(|values| *values = vec![BLANK.to_owned()]);
        frame.was = None;
        // Folded constants would spell the answer out.
        frame.expressions = Default::default();
        frame.firing.iter_mut().flat_map(|firing| &mut firing.bindings).for_each(|binding| binding.value = None);
    }
}

impl Blank for rewriting::ListSteps {
    fn blank(self, steps: &mut rewriting::Steps, _: &mut Engine) {
        // That a later step passes a filter tells what it does.
        if self.changes_only || !self.filter.trim().is_empty() {
            steps.rows.retain(|row| row.step <= self.at.step);
            (steps.later, steps.passing) = (0, None);
        }
        for row in &mut steps.rows {
            (row.value, row.expression) = (None, None);
            if row.step > self.at.step {
                (row.rule, row.summary, row.effect) = (Some(BLANK.to_owned()), String::new(), Effect::Unknown);
            }
        }
    }
}

impl Blank for rewriting::Draw {
    fn blank(self, picture: &mut rewriting::Picture, _: &mut Engine) {
        for card in picture.nodes.iter_mut().filter(|card| !matches!(card.role, Role::Input | Role::Constant)) {
            card.cells.iter_mut().flatten().for_each(|cell| *cell = rewriting::Cell { text: BLANK.into(), was: None });
            card.is_reduction = false;
            // A Go value that holds the processor's flags ends its detail with them.
            card.detail.truncate(card.detail.find("= ").unwrap_or(usize::MAX));
        }
    }
}

impl Blank for rewriting::GetDiff {
    fn blank(self, diff: &mut rewriting::Diff, _: &mut Engine) {
        let listings = diff.before.iter_mut().chain([&mut diff.after]);
        listings.flat_map(|listing| &mut listing.places).for_each(|place| place.reduction = None);
    }
}

impl Blank for rewriting::Inspect {
    fn blank(self, node: &mut rewriting::NodeReport, _: &mut Engine) {
        node.facts.retain(|(heading, _)| heading != "Value");
        node.is_reduction = false;
    }
}

impl Blank for rewriting::ListRules {
    fn blank(self, rules: &mut rewriting::Rules, engine: &mut Engine) {
        *rules = crate::rewriting::list_rules(&self, engine, self.step).unwrap_or_default();
    }
}

impl Blank for rewriting::WhyNot {
    fn blank(self, reply: &mut rewriting::Misses, _: &mut Engine) {
        // The rule that does not miss is the next to fire.
        (reply.misses, reply.more, reply.otherwise) = (Vec::new(), 0, REFUSAL.to_owned());
    }
}

impl Blank for trace::OpenTrace {
    fn blank(self, opened: &mut trace::OpenedTrace, _: &mut Engine) {
        (opened.first_nan, opened.first_overflow) = (None, None);
    }
}

impl Blank for trace::GetFrame {
    fn blank(self, frame: &mut trace::Frame, engine: &mut Engine) {
        // A cell's effects are shown on the variables as they stand at the end, and a pin may be of a later step.
        let lighting = self.lighting.filter(|lighting| lighting.reach == trace::Reach::Sources);
        let is_on_show = |key: &trace::GridKey| crate::trace::is_made_by(engine, &self.session, *key, self.step);
        let pinned: Vec<_> = self.pinned.iter().copied().filter(is_on_show).collect();
        if lighting != self.lighting || pinned != self.pinned {
            *frame = trace::GetFrame { lighting, pinned, ..self }.answer(engine).unwrap_or_default();
        }
        frame.explanation.take_if(|explanation| explanation.step > frame.step);
        frame.shapes.retain(|shape| shape.has_run);
    }
}

#[cfg(test)]
mod tests;
