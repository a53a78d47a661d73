//! A small web server for the built site, on this machine only.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::{Component, Path, PathBuf};
use std::time::Duration;
use std::{fs, thread};

use crate::Result;

pub fn listen(port: u16) -> Result<TcpListener> {
    Ok(TcpListener::bind((Ipv4Addr::LOCALHOST, port))
        .map_err(|error| format!("Port {port} cannot be used: {error}. Choose another with --port."))?)
}

pub fn serve(listener: &TcpListener, site: &Path) -> Result {
    println!("stepfold is at http://{}/ (Ctrl-C stops it)", listener.local_addr()?);
    thread::scope(|scope| {
        for stream in listener.incoming().flatten() {
            // Browsers often hang up early, which is nothing to report.
            scope.spawn(move || respond(&stream, site).ok());
        }
    });
    Ok(())
}

fn respond(mut stream: &TcpStream, site: &Path) -> io::Result<()> {
    const LONGEST_HEAD: u64 = 64 << 10;
    stream.set_read_timeout(Some(Duration::from_secs(30)))?;
    let lines = BufReader::new(stream.take(LONGEST_HEAD)).lines().map_while(io::Result::ok);
    let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let Some(request) = head.first() else { return Ok(()) };
    let mut words = request.split(' ');
    let (method, target) = (words.next(), words.next());
    let found = target.and_then(file_for).and_then(|file| Some((media_type(&file), fs::read(site.join(file)).ok()?)));
    let (status, media, body) = match (method, found) {
        (Some("GET" | "HEAD"), Some((media, body))) => ("200 OK", media, body),
        (Some("GET" | "HEAD"), None) => ("404 Not Found", "text/plain", b"Not found\n".to_vec()),
        _ => ("405 Method Not Allowed", "text/plain", Vec::new()),
    };
    // A course page on another origin may load the widget, as it can from GitHub Pages.
    let shared = "Cache-Control: no-cache\r\nAccess-Control-Allow-Origin: *";
    let headers = format!("Content-Type: {media}\r\nContent-Length: {}\r\n{shared}", body.len());
    stream.write_all(format!("HTTP/1.1 {status}\r\n{headers}\r\nConnection: close\r\n\r\n").as_bytes())?;
    if method == Some("HEAD") { Ok(()) } else { stream.write_all(&body) }
}

/// The file that a request names, if it is inside the site. No name in the site needs percent-encoding.
fn file_for(target: &str) -> Option<PathBuf> {
    let path = target.split('?').next()?.strip_prefix('/')?;
    let file = if path.is_empty() || path.ends_with('/') { Path::new(path).join("index.html") } else { path.into() };
    file.components().all(|part| matches!(part, Component::Normal(_))).then_some(file)
}

fn media_type(file: &Path) -> &'static str {
    match file.extension().and_then(|extension| extension.to_str()) {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("json") => "application/json",
        Some("png") => "image/png",
        Some("svg") => "image/svg+xml",
        Some("wasm") => "application/wasm",
        Some("woff2") => "font/woff2",
        _ => "application/octet-stream",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_files_inside_the_site_are_named() {
        assert_eq!(file_for("/?a=1"), Some("index.html".into()));
        assert_eq!(file_for("/js/main.js"), Some("js/main.js".into()));
        for outside in ["/../Cargo.toml", "/js/../../Cargo.toml", "//Cargo.toml", "Cargo.toml"] {
            assert_eq!(file_for(outside), None, "{outside}");
        }
    }
}
