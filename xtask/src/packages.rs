//! Packs the site for those who do not build it: as a Python wheel, and as an npm tarball.

use std::fs;

use crate::process::{Run, step};
use crate::site::{self, Mode};
use crate::tools::Tools;
use crate::{Result, files};

pub fn write(tools: &Tools, mode: Mode) -> Result {
    site::build(tools, mode)?;
    let folder = site::target_folder().join("packages");
    files::remove_folder(&folder)?;
    fs::create_dir_all(&folder)?;
    step("Building the wheel", || {
        tools.python()?.args(["-m", "pip", "wheel", "--quiet", "--no-deps", "./python", "-w"]).arg(&folder).run()
    })?;
    step("Building the npm tarball", || {
        let site = format!("./{}", site::DIST);
        tools.command("npm").args(["pack", "--silent", &site, "--pack-destination"]).arg(&folder).run()
    })?;
    eprintln!("==> The packages are in {}", folder.display());
    Ok(())
}
