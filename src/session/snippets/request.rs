//! The `snippets` call: an `op` request as a script for each Python library.

use crate::{Engine, Handler, snippets};
use stepfold_ops::Args;
use stepfold_protocol::{Failure, GetSnippets, JsonSnippet, Snippets};

pub fn snippets_of(args: &Args) -> Snippets {
    let json = |each: snippets::Snippet| JsonSnippet { library: each.library.into(), code: each.code, note: each.note };
    Snippets { snippets: snippets::for_call(args).into_iter().map(json).collect() }
}

impl Handler for GetSnippets {
    fn answer(self, _: &mut Engine) -> Result<Snippets, Failure> {
        Ok(snippets_of(crate::op::prepare(&self.0)?.args()))
    }
}
