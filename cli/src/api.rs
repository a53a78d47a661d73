//! `stepfold api`: the engine on standard input and output.

use std::io::{self, BufRead, Write};
use std::process::ExitCode;

use stepfold::api::Engine;

pub fn serve() -> ExitCode {
    match answer_lines(io::stdin().lock(), io::stdout().lock()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            eprintln!("stepfold: {error}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

fn answer_lines(requests: impl BufRead, mut replies: impl Write) -> io::Result<()> {
    let mut engine = Engine::new();
    for line in requests.split(b'\n') {
        let line = line?;
        let text = String::from_utf8_lossy(&line);
        let request = text.trim_start_matches('\u{feff}').trim();
        if !request.is_empty() {
            writeln!(replies, "{}", engine.call_json(request))?;
            replies.flush()?;
        }
    }
    Ok(())
}
