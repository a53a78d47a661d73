//! Finds the programs that building and testing need, and installs those that are missing.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError, RwLock};

use crate::install::Slot;
use crate::process::{Run, step};
use crate::{Result, files};

pub const WASM32: &str = "wasm32-unknown-unknown";
pub const WASM64: &str = "wasm64-unknown-unknown";

const RUST: &str = "1.96.0";
const GO: &str = "1.26.3";
const RUFF: &str = "0.17.5";
const WASM_PACK: &str = "0.14.0";

pub struct Browser {
    /// The environment variable that names its program.
    pub setting: &'static str,
    /// The first is also Debian's package.
    programs: &'static [&'static str],
}

pub const BROWSERS: [Browser; 2] = [
    Browser { setting: "CHROMIUM", programs: &["chromium", "chromium-browser", "google-chrome"] },
    Browser { setting: "FIREFOX", programs: &["firefox-esr", "firefox"] },
];

/// Starts programs with the installed tools first on their PATH.
#[derive(Default)]
pub struct Tools {
    folders: RwLock<Vec<PathBuf>>,
}

impl Tools {
    /// Starts with a Rust that builds for WebAssembly. Other tools are added by the tasks that need them.
    pub fn set_up() -> Result<Self> {
        let tools = Tools::default();
        let conda = Slot::new(&format!("rust-{RUST}"), "cargo")?;
        if tools.rust_is_complete() || (!conda.is_filled() && tools.complete_rust_with_rustup()) {
            return Ok(tools);
        }
        let pinned = ["rust", &format!("rust-std-{WASM32}"), "rust-src"].map(|name| format!("{name}={RUST}"));
        let packages = [&pinned[..], &["wasm-pack", "binaryen", "nodejs"].map(String::from)].concat();
        let by_hand = format!("Install rustup, then run `rustup target add {WASM32}; rustup component add rust-src`");
        tools.add(conda.fill("Rust for WebAssembly", |folder| tools.conda_create(folder, &packages, &by_hand))?);
        Ok(tools)
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut folders = self.folders.read().unwrap_or_else(PoisonError::into_inner).clone();
        folders.extend(env::split_paths(&env::var_os("PATH").unwrap_or_default()));
        let mut command = Command::new(program);
        command.envs(env::join_paths(folders).map(|path| ("PATH", path)));
        // These describe the cargo that started us, which may belong to another toolchain. RUSTFLAGS would replace
        // the flags in .cargo/config.toml.
        for variable in ["CARGO", "CARGO_MANIFEST_DIR", "RUSTFLAGS"] {
            command.env_remove(variable);
        }
        command
    }

    pub fn has(&self, program: &str) -> bool {
        self.version_of(program).is_some()
    }

    /// It must be the very version of the library in Cargo.lock. A debug build installs sooner and copes with the
    /// small modules of a release. The development loop runs it often and on large modules, so wants it `optimised`.
    pub fn need_wasm_bindgen(&self, optimised: bool) -> Result {
        const HOT_CRATES: [&str; 5] =
            ["walrus", "wasmparser", "wasm-encoder", "wasm-bindgen-cli-support", "rustc-demangle"];
        let lock = std::fs::read_to_string("Cargo.lock")?;
        let version = locked_version(&lock, "wasm-bindgen").ok_or("Cargo.lock does not name wasm-bindgen.")?;
        let quick = Slot::new(&format!("wasm-bindgen-{version}-optimised"), "wasm-bindgen")?;
        let plain = Slot::new(&format!("wasm-bindgen-{version}"), "wasm-bindgen")?;
        if !quick.is_filled() && self.version_of("wasm-bindgen") == Some(format!("wasm-bindgen {version}")) {
            return Ok(());
        }
        let slot = if optimised || quick.is_filled() { quick } else { plain };
        self.add(slot.fill("wasm-bindgen", |folder| {
            let mut install = self.cargo_install("wasm-bindgen-cli", version, folder);
            if optimised {
                install.args(HOT_CRATES.map(|name| format!("--config=profile.dev.package.{name}.opt-level=2")));
            }
            install.args(["--bin", "wasm-bindgen", "--no-default-features"]).run()
        })?);
        Ok(())
    }

    /// conda-forge has it ready built, and wasm-opt too.
    pub fn need_wasm_pack(&self) -> Result {
        if self.has("wasm-pack") {
            return Ok(());
        }
        self.add(Slot::new("wasm-pack", "wasm-pack")?.fill("wasm-pack", |folder| {
            self.conda_create(folder, &["wasm-pack", "binaryen"].map(String::from), "")
                .or_else(|_| self.cargo_install("wasm-pack", WASM_PACK, folder).run())
        })?);
        Ok(())
    }

    pub fn need_node_modules(&self) -> Result {
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        let _turn = ONE_AT_A_TIME.lock();
        files::when_changed("node_modules/.stamp".as_ref(), &["package-lock.json".as_ref()], || {
            step("Installing npm packages", || {
                self.command("npm")
                    .args(["ci", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"])
                    .run()
            })
        })
    }

    /// Tests read the rewrite rules in Go's sources, so they need the release that their cases were recorded from.
    pub fn need_go(&self) -> Result {
        if self.command("go").args(["env", "GOVERSION"]).read() != Some(format!("go{GO}")) {
            let (package, by_hand) = (format!("go-nocgo={GO}"), format!("Put Go {GO} on PATH"));
            let slot = Slot::new(&format!("go-{GO}"), "go")?;
            self.add(slot.fill("Go", |folder| self.conda_create(folder, &[package], &by_hand))?);
        }
        Ok(())
    }

    /// Returns the program, since its folder also holds a Python that should stay off PATH.
    pub fn need_ruff(&self) -> Result<PathBuf> {
        let bin = Slot::new(&format!("ruff-{RUFF}"), "ruff")?.fill("ruff", |folder| {
            let mut pip = self.command("python3");
            pip.args(["-m", "pip", "install", "--quiet", &format!("ruff=={RUFF}"), "--target"]).arg(folder).run()
        })?;
        Ok(bin.join("ruff"))
    }

    /// Returns the program.
    pub fn need_browser(&self, browser: &Browser) -> Result<PathBuf> {
        let Browser { setting, programs } = *browser;
        let find = || {
            let path = env::var_os("PATH").unwrap_or_default();
            let mut candidates =
                env::split_paths(&path).flat_map(|folder| programs.iter().map(move |name| folder.join(name)));
            env::var_os(setting).map(PathBuf::from).or_else(|| candidates.find(|program| program.is_file()))
        };
        if find().is_none() && self.has("apt-get") && self.command("id").arg("-u").read().as_deref() == Some("0") {
            step(&format!("Installing Debian's {}", programs[0]), || {
                self.command("apt-get").args(["update", "-qq"]).run()?;
                let mut install = self.command("apt-get");
                install.env("DEBIAN_FRONTEND", "noninteractive").stdout(Stdio::null());
                install.args(["install", "-qq", "--no-install-recommends", programs[0], "fonts-dejavu-core"]).run()
            })?;
        }
        find().ok_or_else(|| {
            format!("The browser tests need {}. Install it, or set {setting} to its path.", programs[0]).into()
        })
    }

    fn add(&self, folder: PathBuf) {
        self.folders.write().unwrap_or_else(PoisonError::into_inner).insert(0, folder);
    }

    fn version_of(&self, program: &str) -> Option<String> {
        self.command(program).arg("--version").read()
    }

    /// The wasm64 target has no prebuilt standard library, so it needs the source.
    fn rust_is_complete(&self) -> bool {
        self.command("rustc").args(["--print", "sysroot"]).read().is_some_and(|sysroot| {
            let parts = Path::new(&sysroot).join("lib/rustlib");
            parts.join(WASM32).is_dir() && parts.join("src/rust/library").is_dir()
        })
    }

    fn complete_rust_with_rustup(&self) -> bool {
        if !self.has("rustup") {
            return false;
        }
        let added = step("Adding the WebAssembly target with rustup", || {
            self.command("rustup").args(["target", "add", WASM32]).run()?;
            self.command("rustup").args(["component", "add", "rust-src", "clippy", "rustfmt"]).run()
        });
        added.inspect_err(|error| eprintln!("    {error} Trying conda-forge instead.")).is_ok()
            && self.rust_is_complete()
    }

    fn conda_create(&self, folder: &Path, packages: &[String], by_hand: &str) -> Result {
        if !self.has("micromamba") {
            return Err(format!("{by_hand}. Or install micromamba, and this command will do the rest.").into());
        }
        let mut create = self.command("micromamba");
        create.args(["create", "--yes", "--quiet", "--channel", "conda-forge", "--prefix"]).arg(folder);
        create.args(packages).run()
    }

    fn cargo_install(&self, package: &str, version: &str, folder: &Path) -> Command {
        let mut install = self.command("cargo");
        install.args(["install", package, "--quiet", "--version", version, "--debug", "--root"]).arg(folder);
        install.args(["--config=profile.dev.debug=false", "--config=profile.dev.debug-assertions=false"]);
        install
    }
}

fn locked_version<'a>(lock: &'a str, package: &str) -> Option<&'a str> {
    let name = format!("name = \"{package}\"");
    lock.lines().skip_while(|line| *line != name).nth(1)?.split('"').nth(1)
}
