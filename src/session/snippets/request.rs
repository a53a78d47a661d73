//! The `snippets` call: an `op` request as a script for each Python library.

use serde::{Deserialize, Serialize};

use crate::snippets;
use crate::{Call, Engine, Failure, RunOp};
use stepfold_ops::Args;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GetSnippets(pub RunOp);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Snippets {
    pub snippets: Vec<JsonSnippet>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct JsonSnippet {
    pub library: String,
    /// `None` where the library has no equivalent call.
    pub code: Option<String>,
    /// Why the library's answer differs for these inputs, or may.
    pub note: Option<String>,
}

impl Snippets {
    pub fn of(args: &Args) -> Snippets {
        let json =
            |each: snippets::Snippet| JsonSnippet { library: each.library.into(), code: each.code, note: each.note };
        Snippets { snippets: snippets::for_call(args).into_iter().map(json).collect() }
    }
}

impl Call for GetSnippets {
    const NAME: &str = "snippets";
    type Reply = Snippets;

    fn answer(self, _: &mut Engine) -> Result<Snippets, Failure> {
        Ok(Snippets::of(self.0.prepare()?.args()))
    }
}
