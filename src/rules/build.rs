//! Embeds the rule sets that `static/rules/sets.txt` lists, so that the engine needs no files beside it.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

const FOLDER: &str = "../../static/rules";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={FOLDER}");
    let read = |name: &str| {
        fs::read_to_string(Path::new(FOLDER).join(name)).map_err(|error| format!("static/rules/{name}: {error}"))
    };
    let mut rows = Vec::new();
    for line in read("sets.txt")?.lines().filter(|line| !line.starts_with('#') && !line.trim().is_empty()) {
        let [files, language, summary] = Vec::from_iter(line.splitn(3, '|').map(str::trim))[..] else {
            return Err(format!("A row of sets.txt needs files | language | sentence, but one is: {line}").into());
        };
        let name = files.split_whitespace().next().unwrap_or_default();
        let text: String =
            files.split_whitespace().map(|file| read(&format!("{file}.rules"))).collect::<Result<_, _>>()?;
        rows.push([name, language, summary, &text].map(str::to_owned));
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("sets.rs"), format!("&{rows:?}"))?)
}
