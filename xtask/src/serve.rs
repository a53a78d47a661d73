//! Serves the site on this machine, and builds it again whenever a source changes.

use std::io::Write;
use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::process::{Child, Stdio};
use std::time::Duration;
use std::{fs, thread};

use crate::process::step;
use crate::site::{self, Mode};
use crate::tools::Tools;
use crate::{Result, files};

const WATCHED: [&str; 7] = ["Cargo.toml", "docs", "index.html", "package-lock.json", "src", "static", "www"];
const WATCH_INTERVAL: Duration = Duration::from_millis(300);
/// A browser gives one host six connections, so a tab that is out of sight lets go of its own.
const RELOADER: &str = r#"<script type="module">
  let source;
  const listen = () => (document.hidden ? source?.close() : ((source = new EventSource("/reload")).onmessage = () => location.reload()));
  document.addEventListener("visibilitychange", listen);
  listen();
</script>
"#;

pub fn run(mode: Mode, port: u16) -> Result {
    // A port in use is reported before the build, not after it.
    TcpListener::bind((Ipv4Addr::LOCALHOST, port))
        .map_err(|error| format!("Port {port} cannot be used: {error}. Choose another with --port."))?;
    let tools = Tools::set_up()?;
    if mode == Mode::Release {
        site::build(&tools, mode)?;
        return watch(start_server(&tools, site::DIST.as_ref(), port)?, None, || Ok(()));
    }
    let folder = site::target_folder().join("site/preview");
    let build = || {
        site::build_preview(&tools, &folder)?;
        Ok(fs::File::options().append(true).open(folder.join("index.html"))?.write_all(RELOADER.as_bytes())?)
    };
    let sources = files::fingerprint(&WATCHED.map(Path::new))?;
    step("Building the site", build)?;
    watch(start_server(&tools, &folder, port)?, Some(sources), build)
}

fn start_server(tools: &Tools, folder: &Path, port: u16) -> Result<Child> {
    Ok(tools.command("node").arg("www/serve.js").arg(folder).arg(port.to_string()).stdin(Stdio::piped()).spawn()?)
}

/// Runs for as long as the server does. `built` is the fingerprint of the sources, if they are to be watched.
fn watch(mut server: Child, mut built: Option<u64>, build: impl Fn() -> Result) -> Result {
    let mut reloads = server.stdin.take().ok_or("The server has no input.")?;
    while server.try_wait()?.is_none() {
        thread::sleep(WATCH_INTERVAL);
        // A file may vanish while it is looked at, as an editor saves it.
        let sources = built.and_then(|_| files::fingerprint(&WATCHED.map(Path::new)).ok());
        if sources.is_some() && sources != built {
            built = sources;
            match step("Building the site again", &build) {
                Ok(()) => writeln!(reloads)?,
                Err(error) => eprintln!("error: {error}\nThe last good site is still served."),
            }
        }
    }
    Err("The server has stopped.".into())
}
