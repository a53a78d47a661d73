//! Real models, for the benchmark and for a comparison with ONNX Runtime. The work is in `xtask/models.py`.

use std::path::PathBuf;

use crate::install::cache_folder;
use crate::process::{Run, step};
use crate::tools::Tools;
use crate::{Result, site};

const PACKAGES: &str = "onnx onnxruntime onnxscript timm torch transformers";

pub fn folder() -> Result<PathBuf> {
    Ok(cache_folder()?.join("models"))
}

pub fn run(tools: &Tools, check: bool) -> Result {
    let has_packages = format!("import importlib.util as u; exit(not all(map(u.find_spec, {PACKAGES:?}.split())))");
    if !tools.python()?.args(["-c", &has_packages]).status()?.success() {
        return Err(format!("This needs some Python packages. Run `pip install {PACKAGES}`.").into());
    }
    step("Fetching the models", || tools.python()?.args(["xtask/models.py", "fetch"]).arg(folder()?).run())?;
    if !check {
        return Ok(());
    }
    step("Building the command", || tools.command("cargo").args(["build", "--package", "stepfold-cli"]).run())?;
    let stepfold = site::target_folder().join("debug/stepfold");
    tools.python()?.args(["xtask/models.py", "check"]).arg(folder()?).arg(stepfold).run()
}
