//! Opens a session on a form, and hands the requests for its picture to the views.

use super::form::check_form;
use super::view::{frame, map};
use super::{Reduction, Session};
use crate::{Engine, Handler};
use stepfold_protocol::Failure;
use stepfold_protocol::reduce::{Frame, GetFrame, GetMap, HeatMap, OpenReduction, Verdict};

impl Handler for GetFrame {
    fn answer(self, engine: &mut Engine) -> Result<Frame, Failure> {
        Ok(frame::frame(Reduction::of(engine, &self.session)?, &self))
    }
}

impl Handler for GetMap {
    fn answer(self, engine: &mut Engine) -> Result<HeatMap, Failure> {
        map::heat_map(Reduction::of(engine, &self.session)?, &self)
    }
}

impl Handler for OpenReduction {
    fn answer(self, engine: &mut Engine) -> Result<Verdict, Failure> {
        let mut session = engine.sessions.get(&self.session).map(std::mem::take::<Session>).unwrap_or_default();
        let (verdict, reduction) = check_form(&self.form, engine, &mut session.inputs);
        session.is_stale = reduction.is_none();
        session.reduction = reduction.or(session.reduction);
        engine.sessions.open(&self.session, session);
        Ok(verdict)
    }
}
