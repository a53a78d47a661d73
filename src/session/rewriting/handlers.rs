//! Answers the requests that look into an open session. Each finds its session, and leaves the reply to a view.

use super::history;
use super::view::{diff, inspect, steps, targets, why_not};
use crate::tensor::checked_outputs;
use crate::{Engine, Handler};
use stepfold_go::Target;
use stepfold_protocol::reduce::{Form, Saved};
use stepfold_protocol::rewriting::{
    Choices, Diff, Draw, Evaluate, Evaluation, Frame, GetDiff, GetFrame, GetReduction, GetResults, IdentifyTargets,
    Inspect, ListChoices, ListSteps, LowerForAll, Lowerings, Misses, NodeReport, Picture, SaveModel, Steps, Targets,
    WhyNot,
};
use stepfold_protocol::{Failure, Outputs};

impl Handler for ListSteps {
    fn answer(self, engine: &mut Engine) -> Result<Steps, Failure> {
        Ok(steps::list(history(engine, &self.at.session)?, &self))
    }
}

impl Handler for GetFrame {
    fn answer(self, engine: &mut Engine) -> Result<Frame, Failure> {
        Ok(steps::frame(history(engine, &self.at.session)?, &self))
    }
}

impl Handler for Draw {
    fn answer(self, engine: &mut Engine) -> Result<Picture, Failure> {
        steps::draw(history(engine, &self.at.session)?, &self)
    }
}

impl Handler for ListChoices {
    fn answer(self, engine: &mut Engine) -> Result<Choices, Failure> {
        Ok(steps::choices(history(engine, &self.at.session)?, &self))
    }
}

impl Handler for GetDiff {
    fn answer(self, engine: &mut Engine) -> Result<Diff, Failure> {
        Ok(diff::diff(history(engine, &self.at.session)?, &self))
    }
}

impl Handler for Inspect {
    fn answer(self, engine: &mut Engine) -> Result<NodeReport, Failure> {
        inspect::report(history(engine, &self.at.session)?, &self)
    }
}

impl Handler for GetReduction {
    fn answer(self, engine: &mut Engine) -> Result<Form, Failure> {
        inspect::reduction_form(history(engine, &self.at.session)?, &self)
    }
}

impl Handler for WhyNot {
    fn answer(self, engine: &mut Engine) -> Result<Misses, Failure> {
        Ok(why_not::misses(history(engine, &self.at.session)?, &self))
    }
}

impl Handler for LowerForAll {
    fn answer(self, engine: &mut Engine) -> Result<Lowerings, Failure> {
        targets::lowerings(history(engine, &self.session)?, &self)
    }
}

impl Handler for Evaluate {
    fn answer(self, engine: &mut Engine) -> Result<Evaluation, Failure> {
        let history = history(engine, &self.session)?;
        if history.run.evaluation.through <= self.through {
            history.evaluate_further();
        }
        Ok(history.run.evaluation)
    }
}

impl Handler for GetResults {
    fn answer(self, engine: &mut Engine) -> Result<Outputs, Failure> {
        let last = history(engine, &self.session)?.snapshot(usize::MAX);
        checked_outputs(last.values.results.as_deref().map_err(|lack| Failure::new(lack.to_string()))?)
    }
}

impl Handler for SaveModel {
    fn answer(self, engine: &mut Engine) -> Result<Saved, Failure> {
        let file = stepfold_formats::onnx::write(&history(engine, &self.session)?.snapshot(usize::MAX).graph)?;
        let bytes = file.len();
        engine.put_blob(&self.to, file);
        Ok(Saved { bytes })
    }
}

impl Handler for IdentifyTargets {
    fn answer(self, _: &mut Engine) -> Result<Targets, Failure> {
        let target_of = |file: &String| Some((file.clone(), Target::from_file_name(file)?.to_string()));
        Ok(Targets {
            known: Target::ALL.iter().map(ToString::to_string).collect(),
            of_file: self.files.iter().filter_map(target_of).collect(),
            unsupported: self
                .files
                .into_iter()
                .filter(|file| Target::unsupported_in_file_name(file).is_some())
                .collect(),
        })
    }
}
