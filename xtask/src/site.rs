//! Builds the static site.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, thread};

use crate::process::{Run, finish, step};
use crate::tools::{Tools, WASM32, WASM64};
use crate::{Result, files, manual};

pub const DIST: &str = "dist";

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
}

/// A WebAssembly module of the site, which becomes `wasm/NAME.js` and `wasm/NAME_bg.wasm`.
struct Module {
    name: &'static str,
    /// Its folder in `www/modules`.
    source: &'static str,
    target: &'static str,
    /// Whether a release builds it for size, and not for speed.
    is_small: bool,
}

const PAGE: Module = Module { name: "page", source: "page", target: WASM32, is_small: true };
const ENGINE64: Module = Module { name: "engine64", source: "engine", target: WASM64, is_small: false };
static MODULES: [Module; 7] = [
    PAGE,
    Module { name: "page_reduce", source: "page-reduce", ..PAGE },
    Module { name: "engine_reduce", source: "engine-reduce", ..PAGE },
    Module { name: "page_trace", source: "page-trace", ..PAGE },
    Module { name: "engine_trace", source: "engine-trace", ..PAGE },
    Module { name: "engine32", target: WASM32, ..ENGINE64 },
    ENGINE64,
];

pub fn target_folder() -> PathBuf {
    env::var_os("CARGO_TARGET_DIR").map_or_else(|| "target".into(), PathBuf::from)
}

pub fn build(tools: &Tools, mode: Mode) -> Result {
    let modules = Vec::from_iter(MODULES.iter().filter(|module| mode != Mode::Dev || module.target == WASM32));
    assemble(tools, mode, &modules, DIST.as_ref())?;
    eprintln!("==> The site is in {DIST}/");
    Ok(())
}

/// The quickest site to build. It has only the whole page and the whole engine, which stand in for their parts.
pub fn build_preview(tools: &Tools, site: &Path) -> Result {
    let modules = Vec::from_iter(MODULES.iter().filter(|module| module.target == WASM32 && module.whole().is_none()));
    assemble(tools, Mode::Dev, &modules, site)
}

/// A release that has only the named modules.
pub fn build_part(tools: &Tools, names: &[&str], site: &Path) -> Result {
    assemble(tools, Mode::Release, &Vec::from_iter(MODULES.iter().filter(|module| names.contains(&module.name))), site)
}

fn assemble(tools: &Tools, mode: Mode, modules: &[&Module], dist: &Path) -> Result {
    thread::scope(|scope| {
        let assets = scope.spawn(|| bundle(tools, mode));
        let bindgen = scope.spawn(|| tools.need_wasm_bindgen(mode == Mode::Release));
        let has_wasm64 = modules.iter().any(|module| module.target == WASM64);
        let wasm64 = has_wasm64.then(|| scope.spawn(|| compile(tools, mode, &[&ENGINE64])));
        compile_wasm32(tools, mode, modules)?;
        finish(bindgen)?;
        wasm64.map_or(Ok(()), finish)?;
        let packages: Vec<_> = modules.iter().map(|module| scope.spawn(|| module.package(tools, mode))).collect();
        packages.into_iter().try_for_each(finish)?;
        finish(assets)
    })?;

    files::remove_folder(dist)?;
    copy_folder(&staging(mode, "assets"), dist)?;
    for module in modules {
        copy_folder(&staging(mode, module.name), &dist.join("wasm"))?;
    }
    for part in MODULES.iter().filter(|part| modules.iter().all(|built| built.name != part.name)) {
        if let Some(Module { name, .. }) = part.whole() {
            let stand_in = format!("export * from './{name}.js';\nexport {{ default }} from './{name}.js';\n");
            fs::write(dist.join(format!("wasm/{}.js", part.name)), stand_in)?;
            // The page fetches it ahead of need.
            fs::write(dist.join(format!("wasm/{}_bg.wasm", part.name)), "")?;
        }
    }
    tools.command("node").arg("www/release.js").arg(dist).run()?;
    manual::write(dist)?;
    tools.command("node").arg("www/offline.js").arg(dist).run()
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
    let inputs = ["www/js", "www/src", "static", "www/bundle.js", "www/lessons.js", "www/trim.js", "package-lock.json"]
        .map(Path::new);
    stage(mode, "assets", &inputs, |folder| {
        step("Bundling scripts and styles", || {
            tools.command("node").arg("www/bundle.js").arg(folder).args((mode == Mode::Dev).then_some("--dev")).run()
        })
    })
}

fn compile_wasm32(tools: &Tools, mode: Mode, modules: &[&Module]) -> Result {
    // The modules of one profile are built in one command, so that they share one build of their dependencies.
    let modules = Vec::from_iter(modules.iter().copied().filter(|module| module.target == WASM32));
    modules
        .chunk_by(|a, b| a.profile(mode) == b.profile(mode))
        .try_for_each(|modules| compile(tools, mode, modules))?;
    let has_page = modules.iter().any(|module| module.name == PAGE.name);
    if mode == Mode::Release && has_page { tools.need_wasm_pack() } else { Ok(()) }
}

fn compile(tools: &Tools, mode: Mode, modules: &[&Module]) -> Result {
    let names = Vec::from_iter(modules.iter().map(|module| module.name));
    step(&format!("Compiling {}", names.join(", ")), || {
        let mut cargo = tools.command("cargo");
        cargo.args(["build", "--quiet", "--target", modules[0].target, "--profile", modules[0].profile(mode)]);
        cargo.args(modules.iter().map(|module| format!("--package={}", module.package_name())));
        modules[0].choose_std(&mut cargo, mode);
        cargo.run()
    })
}

impl Module {
    /// The module that this one is a part of, as `page-reduce` is of `page`.
    fn whole(&self) -> Option<&'static Module> {
        let (source, _) = self.source.split_once('-')?;
        MODULES.iter().find(|module| module.source == source && module.target == self.target)
    }

    fn package_name(&self) -> String {
        format!("stepfold-{}", self.source)
    }

    fn profile(&self, mode: Mode) -> &'static str {
        match mode {
            Mode::Dev => "dev",
            Mode::Test if self.target == WASM64 => "tested64",
            Mode::Release if self.is_small => "small",
            _ => mode.folder(),
        }
    }

    /// The flags that build its standard library from source, if it needs that. wasm64 has no other, and a small
    /// module is a tenth smaller with one that is made for size and has no panic messages.
    fn std_flags(&self, mode: Mode) -> &'static [&'static str] {
        const FROM_SOURCE: &str = "-Zbuild-std=std,panic_abort";
        match (self.target, self.profile(mode)) {
            (WASM64, _) => &[FROM_SOURCE],
            (_, "small") => &[
                FROM_SOURCE,
                "-Zbuild-std-features=optimize_for_size",
                "-Zpanic-immediate-abort",
                "--config=profile.small.panic='immediate-abort'",
            ],
            _ => &[],
        }
    }

    fn choose_std(&self, cargo: &mut Command, mode: Mode) {
        if let flags @ [_, ..] = self.std_flags(mode) {
            cargo.args(flags).env("RUSTC_BOOTSTRAP", "1").env("CARGO_TARGET_DIR", self.target_folder(mode));
        }
    }

    /// Build scripts watch RUSTC_BOOTSTRAP, and would make the other builds start over if they shared a folder.
    fn target_folder(&self, mode: Mode) -> PathBuf {
        let root = std::path::absolute(target_folder()).unwrap_or_default();
        if self.std_flags(mode).is_empty() { root } else { root.join("own-std") }
    }

    fn compiled(&self, mode: Mode) -> PathBuf {
        let folder = if mode == Mode::Dev { mode.folder() } else { self.profile(mode) };
        let file = format!("{}.wasm", self.package_name().replace('-', "_"));
        self.target_folder(mode).join(self.target).join(folder).join(file)
    }

    /// Writes the module's JavaScript bindings, and optimises it for a release.
    fn package(&self, tools: &Tools, mode: Mode) -> Result {
        let compiled = self.compiled(mode);
        stage(mode, self.name, &[&compiled], |folder| {
            step(&format!("Packaging {}", self.name), || {
                // wasm-pack starts too slowly for the development loop, and knows no wasm64. For an engine it would
                // select other features than the page has, and so compile the engine once more.
                let uses_wasm_pack = mode == Mode::Release && self.name == PAGE.name;
                let mut bind = tools.command(if uses_wasm_pack { "wasm-pack" } else { "wasm-bindgen" });
                if uses_wasm_pack {
                    bind.args(["--log-level", "error", "build", &format!("www/modules/{}", self.source)]);
                    bind.args(["--profile", self.profile(mode), "--mode", "no-install", "--no-pack", "--no-opt"]);
                } else {
                    bind.arg(&compiled);
                }
                bind.args(["--target", "web", "--no-typescript", "--out-name", self.name, "--out-dir"]).arg(folder);
                if uses_wasm_pack {
                    self.choose_std(bind.arg("--"), mode);
                }
                bind.run()?;
                if mode == Mode::Release { self.optimise(tools, folder) } else { Ok(()) }
            })
        })
    }

    fn optimise(&self, tools: &Tools, folder: &Path) -> Result {
        tools.need_node_modules()?;
        let mut minify = tools.command("npm");
        minify.args(["exec", "--no", "--", "esbuild", "--minify", "--format=esm", "--target=es2022"]);
        minify.args(["--log-level=error", "--allow-overwrite", &format!("--outdir={}", folder.display())]);
        minify.arg(folder.join(format!("{}.js", self.name))).run()?;
        if !tools.has("wasm-opt") {
            eprintln!("    wasm-opt is not installed, so {} stays larger. It comes with binaryen.", self.name);
            return Ok(());
        }
        let wasm = folder.join(format!("{}_bg.wasm", self.name));
        let level = if self.is_small { "-Oz" } else { "-O2" };
        tools.command("wasm-opt").args([level, "--strip-debug"]).arg(&wasm).arg("-o").arg(&wasm).run()
    }
}
