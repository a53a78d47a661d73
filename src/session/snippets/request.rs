//! The `snippets` call: an `op` request as a script for each Python library.

use crate::{Engine, Handler, snippets};
use stepfold_ops::Args;
use stepfold_protocol::{Failure, GetSnippets, JsonSnippet, Snippets};

pub fn snippets_of(args: &Args) -> Snippets {
    let json = |each: snippets::Snippet| JsonSnippet { library: each.library.into(), code: each.code, note: each.note };
    Snippets { snippets: snippets::for_call(args).into_iter().map(json).collect() }
}

/// The script round one line of NumPy or PyTorch, which reads the op's inputs by their symbols.
pub fn snippet_of_line(args: &Args, line: &str) -> Snippets {
    let library = if line.starts_with("np.") { snippets::Library::NumPy } else { snippets::Library::PyTorch };
    let code = Some(snippets::python::script(library, args, line));
    Snippets { snippets: vec![JsonSnippet { library: library.name().to_owned(), code, note: None }] }
}

impl Handler for GetSnippets {
    fn answer(self, _: &mut Engine) -> Result<Snippets, Failure> {
        Ok(snippets_of(crate::op::prepare(&self.0)?.args()))
    }
}
