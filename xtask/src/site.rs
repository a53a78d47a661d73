//! Builds the static site.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, thread};

use crate::process::{Run, finish, step};
use crate::tools::{Tools, WASM32, WASM64};
use crate::{Result, files};

pub const DIST: &str = "dist";

/// Selecting both crates in every wasm32 command gives their dependencies one set of features, and so one build.
const WASM_CRATES: [&str; 4] = ["--package", "stepfold-www", "--package", "stepfold-worker"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    Dev,
    /// Every part of a release, lightly optimised so that the tests can start sooner.
    Test,
    Release,
}

impl Mode {
    fn folder(self) -> &'static str {
        match self {
            Mode::Dev => "debug",
            Mode::Test => "tested",
            Mode::Release => "release",
        }
    }

    fn profile(self) -> [&'static str; 2] {
        ["--profile", if self == Mode::Dev { "dev" } else { self.folder() }]
    }
}

/// A WebAssembly module of the site, which becomes `wasm/NAME.js` and `wasm/NAME_bg.wasm`.
struct Module {
    name: &'static str,
    source: &'static str,
    library: &'static str,
    target: &'static str,
    /// The level for wasm-opt.
    optimise: &'static str,
}

const PAGE: Module = Module { name: "page", source: "www", library: "stepfold_www", target: WASM32, optimise: "-Oz" };
const ENGINE32: Module =
    Module { name: "engine32", source: "www/worker", library: "stepfold_worker", target: WASM32, optimise: "-O2" };
const ENGINE64: Module = Module { name: "engine64", target: WASM64, ..ENGINE32 };

pub fn target_folder() -> PathBuf {
    env::var_os("CARGO_TARGET_DIR").map_or_else(|| "target".into(), PathBuf::from)
}

pub fn build(tools: &Tools, mode: Mode) -> Result {
    let modules: &[Module] = if mode == Mode::Dev { &[PAGE, ENGINE32] } else { &[PAGE, ENGINE32, ENGINE64] };
    thread::scope(|scope| {
        let assets = scope.spawn(|| bundle(tools, mode));
        let bindgen = scope.spawn(|| tools.need_wasm_bindgen(mode == Mode::Dev));
        let wasm64 = (mode != Mode::Dev).then(|| scope.spawn(|| compile_wasm64(tools, mode)));
        compile_wasm32(tools, mode)?;
        finish(bindgen)?;
        wasm64.map_or(Ok(()), finish)?;
        let packages: Vec<_> = modules.iter().map(|module| scope.spawn(|| module.package(tools, mode))).collect();
        packages.into_iter().try_for_each(finish)?;
        finish(assets)
    })?;

    let dist = Path::new(DIST);
    files::remove_folder(dist)?;
    files::copy("index.html".as_ref(), &dist.join("index.html"))?;
    copy_folder(&staging(mode, "assets"), dist)?;
    for module in modules {
        copy_folder(&staging(mode, module.name), &dist.join("wasm"))?;
    }
    // Styles arrive bundled, with the assets.
    for file in files::walk("static".as_ref())?.iter().filter(|file| !file.starts_with("static/styles")) {
        files::copy(file, &dist.join(file.strip_prefix("static")?))?;
    }
    copy_folder("www/package".as_ref(), dist)?;
    files::copy("LICENSE".as_ref(), &dist.join("LICENSE"))?;
    tools.command("node").args(["www/offline.js", DIST]).run()?;
    eprintln!("==> The site is in {DIST}/");
    Ok(())
}

/// Where a part of the site is kept between builds.
fn staging(mode: Mode, part: &str) -> PathBuf {
    target_folder().join("site").join(mode.folder()).join(part)
}

/// Fills a part's folder anew if its inputs, or the way it is built, have changed.
fn stage(mode: Mode, part: &str, inputs: &[&Path], fill: impl FnOnce(&Path) -> Result) -> Result {
    let folder = std::path::absolute(staging(mode, part))?;
    files::when_changed(&folder.join(".stamp"), &[inputs, &[Path::new(file!())]].concat(), || {
        files::remove_folder(&folder)?;
        fs::create_dir_all(&folder)?;
        fill(&folder)
    })
}

fn copy_folder(from: &Path, to: &Path) -> Result {
    let hidden = |file: &Path| file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    for file in files::walk(from)?.iter().filter(|file| !hidden(file)) {
        files::copy(file, &to.join(file.strip_prefix(from)?))?;
    }
    Ok(())
}

fn bundle(tools: &Tools, mode: Mode) -> Result {
    tools.need_node_modules()?;
    let inputs = ["www/js", "static/styles", "www/bundle.js", "package-lock.json"].map(Path::new);
    stage(mode, "assets", &inputs, |folder| {
        step("Bundling scripts and styles", || {
            tools.command("node").arg("www/bundle.js").arg(folder).args((mode == Mode::Dev).then_some("--dev")).run()
        })
    })
}

fn compile_wasm32(tools: &Tools, mode: Mode) -> Result {
    step("Compiling the page and the engine for wasm32", || {
        let mut cargo = tools.command("cargo");
        cargo.args(["build", "--quiet", "--lib", "--target", WASM32]).args(WASM_CRATES);
        cargo.args(mode.profile()).run()
    })?;
    if mode == Mode::Release { tools.need_wasm_pack() } else { Ok(()) }
}

fn compile_wasm64(tools: &Tools, mode: Mode) -> Result {
    step("Compiling the engine for wasm64", || cargo_wasm64(tools).args(mode.profile()).run())
}

/// wasm64 is a tier 3 target, so its standard library is built from source. It has a folder of its own because build
/// scripts watch RUSTC_BOOTSTRAP, and would make the other builds start over.
fn cargo_wasm64(tools: &Tools) -> Command {
    let mut cargo = tools.command("cargo");
    cargo.env("RUSTC_BOOTSTRAP", "1");
    cargo.args(["build", "--quiet", "--package", "stepfold-worker", "--target", WASM64]);
    cargo.args(["-Zbuild-std=std,panic_abort", "--target-dir"]).arg(target_folder().join("wasm64"));
    cargo
}

impl Module {
    fn compiled(&self, mode: Mode) -> PathBuf {
        let root = if self.target == WASM64 { target_folder().join("wasm64") } else { target_folder() };
        root.join(self.target).join(mode.folder()).join(self.library).with_extension("wasm")
    }

    /// Writes the module's JavaScript bindings, and optimises it for a release.
    fn package(&self, tools: &Tools, mode: Mode) -> Result {
        let compiled = self.compiled(mode);
        stage(mode, self.name, &[&compiled], |folder| {
            step(&format!("Packaging {}", self.name), || {
                // wasm-pack starts too slowly for the development loop, and knows no wasm64. For the wasm32 engine
                // alone it would select other features than the page has, and so compile the engine a second time.
                let uses_wasm_pack = mode == Mode::Release && self.name == PAGE.name;
                let mut bind = tools.command(if uses_wasm_pack { "wasm-pack" } else { "wasm-bindgen" });
                if uses_wasm_pack {
                    bind.args(["--log-level", "error", "build", self.source, "--mode", "no-install"]);
                    bind.args(["--no-pack", "--no-opt"]);
                } else {
                    bind.arg(&compiled);
                }
                bind.args(["--target", "web", "--no-typescript", "--out-name", self.name, "--out-dir"]).arg(folder);
                bind.run()?;
                if mode == Mode::Release { self.optimise(tools, folder) } else { Ok(()) }
            })
        })
    }

    fn optimise(&self, tools: &Tools, folder: &Path) -> Result {
        if !tools.has("wasm-opt") {
            eprintln!("    wasm-opt is not installed, so {} stays larger. It comes with binaryen.", self.name);
            return Ok(());
        }
        let wasm = folder.join(format!("{}_bg.wasm", self.name));
        tools.command("wasm-opt").args([self.optimise, "--strip-debug"]).arg(&wasm).arg("-o").arg(&wasm).run()
    }
}
