//! `stepfold api`: the engine on standard input and output.

use std::io::{self, BufRead, Write};

use stepfold_base::text::text_of;
use stepfold_session::Engine;

pub fn answer_lines(requests: impl BufRead, mut replies: impl Write) -> io::Result<()> {
    let mut engine = Engine::new();
    for line in requests.split(b'\n') {
        let line = line?;
        let text = text_of(&line);
        let request = text.trim();
        if !request.is_empty() {
            writeln!(replies, "{}", engine.call_json(request))?;
            replies.flush()?;
        }
    }
    Ok(())
}
