//! Builds what the benchmark needs, and runs it. The measuring is in `www/bench`.

use clap::ValueEnum;

use crate::process::{Run, step};
use crate::tools::{BROWSERS, Tools};
use crate::{Result, models, site};

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Part {
    /// The float32 kernels beside the peers and a plain read
    Kernels,
    /// The same kernels in other dtypes
    Dtypes,
    /// The same kernels on wasm64
    Wasm64,
    /// ResNet-18 and MiniLM beside ONNX Runtime, once `cargo xtask models` has fetched them
    Models,
    /// The same models in Trace: from the drop to the overview, any layer's values, and memory
    Overview,
    /// Jumps, rule firings and refuting rules
    Engine,
    /// Keystrokes, a cell's sources, and a large rule set in a widget
    Latency,
    /// What Reduce and Trace fetch before they are usable
    Download,
    /// A file of 5 GiB
    File,
}

impl Part {
    /// The modules of the site that it runs.
    fn modules(self) -> &'static [&'static str] {
        match self {
            Part::Kernels | Part::Dtypes | Part::Models | Part::Engine => &["engine32"],
            Part::Overview => &["page", "page_trace", "engine_trace", "engine32"],
            Part::Wasm64 => &["engine32", "engine64"],
            Part::Latency => &["page", "page_reduce", "engine_reduce", "page_trace", "engine_trace", "engine32"],
            Part::Download => &["page_reduce", "engine_reduce", "page_trace", "engine_trace", "engine32"],
            Part::File => &["page_reduce", "engine_reduce", "engine32", "engine64"],
        }
    }
}

/// With no parts, it measures them all.
pub fn run(tools: &Tools, parts: &[Part]) -> Result {
    let parts = if parts.is_empty() { Part::value_variants() } else { parts };
    let site = site::target_folder().join("bench-site");
    site::build_part(tools, &Vec::from_iter(parts.iter().flat_map(|part| part.modules()).copied()), &site)?;
    if parts.contains(&Part::Latency) {
        tools.need_go()?;
    }
    let install = ["ci", "--prefix", "www/bench", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"];
    step("Installing the peers", || tools.command("npm").args(install).run())?;
    let [chromium, _] = &BROWSERS;
    let names = parts.iter().flat_map(Part::to_possible_value).map(|value| value.get_name().to_owned());
    let mut node = tools.command("node");
    node.env("STEPFOLD_MODELS", models::folder()?);
    node.env(chromium.setting, tools.need_browser(chromium)?).arg("www/bench/run.js").arg(site).args(names).run()
}
