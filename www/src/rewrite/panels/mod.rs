//! The views beside the graph. Only the one on show is computed.

mod compare;
mod diff;
mod matched;
mod rules;
mod targets;
mod why_not;

pub(super) use compare::ComparePanel;
pub(super) use diff::DiffPanel;
pub(super) use matched::matched;
pub(super) use rules::RulesPanel;
pub(super) use targets::TargetsPanel;
pub(super) use why_not::WhyNotPanel;
