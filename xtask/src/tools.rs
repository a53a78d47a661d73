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
/// What builds and tests the Python package. Change the number in [`NOTEBOOK_FOLDER`] with any of them.
const NOTEBOOK: [&str; 5] = ["jupyterlab==4.7.0", "anywidget==0.11.0", "mypy==2.5.0", "hatchling", "numpy"];
const NOTEBOOK_FOLDER: &str = "notebook-1";
const WASM_PACK: &str = "0.14.0";
const CARGO_FUZZ: &str = "0.13.2";

pub struct Browser {
    /// The environment variable that names its program.
    pub setting: &'static str,
    /// Names on PATH, of which the first is also Debian's package, and then where macOS and Windows keep it.
    programs: &'static [&'static str],
}

pub const BROWSERS: [Browser; 2] = [
    Browser {
        setting: "CHROMIUM",
        programs: &[
            "chromium",
            "chromium-browser",
            "google-chrome",
            "/Applications/Chromium.app/Contents/MacOS/Chromium",
            "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
            r"C:\Program Files\Google\Chrome\Application\chrome.exe",
            r"C:\Program Files (x86)\Microsoft\Edge\Application\msedge.exe",
        ],
    },
    Browser {
        setting: "FIREFOX",
        programs: &[
            "firefox-esr",
            "firefox",
            "/Applications/Firefox.app/Contents/MacOS/firefox",
            r"C:\Program Files\Mozilla Firefox\firefox.exe",
        ],
    },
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
        let path = env::join_paths(folders).ok();
        // By itself, `Command` finds only an .exe on Windows, where npm is npm.cmd.
        let found = which::which_in(&program, path.as_ref(), ".");
        let mut command = Command::new(found.unwrap_or_else(|_| program.as_ref().into()));
        command.envs(path.map(|path| ("PATH", path)));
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

    /// On Windows it is `python` or `py`, and `python3` only opens the store.
    pub fn python(&self) -> Result<Command> {
        let is_python_3 = |name: &&str| self.version_of(name).is_some_and(|version| version.starts_with("Python 3"));
        Ok(self
            .command(["python3", "python", "py"].into_iter().find(is_python_3).ok_or("Install Python 3.10 or later.")?))
    }

    /// It must be the very version of the library in Cargo.lock. Only wasm-pack needs the whole command. Any other
    /// build makes do with `xtask/bindgen`, which compiles sooner.
    pub fn need_wasm_bindgen(&self, is_for_wasm_pack: bool) -> Result {
        let lock = std::fs::read_to_string("Cargo.lock")?;
        let version = locked_version(&lock, "wasm-bindgen").ok_or("Cargo.lock does not name wasm-bindgen.")?;
        if self.version_of("wasm-bindgen") == Some(format!("wasm-bindgen {version}")) {
            return Ok(());
        }
        let name = format!("wasm-bindgen-{version}{}", if is_for_wasm_pack { "" } else { "-library" });
        self.add(Slot::new(&name, "wasm-bindgen")?.fill("wasm-bindgen", |folder| {
            if is_for_wasm_pack {
                let mut install = self.cargo_install("wasm-bindgen-cli", version, folder);
                return install.args(["--bin", "wasm-bindgen", "--no-default-features"]).run();
            }
            if locked_version(&std::fs::read_to_string("xtask/bindgen/Cargo.lock")?, "wasm-bindgen-shared")
                != Some(version)
            {
                return Err(format!("Update xtask/bindgen to version {version} of wasm-bindgen.").into());
            }
            let mut install = self.command("cargo");
            install.args([
                "install",
                "--quiet",
                "--locked",
                "--debug",
                "--path=xtask/bindgen",
                "--example=wasm-bindgen",
            ]);
            install
                .arg("--target-dir")
                .arg(crate::site::target_folder().join("bindgen"))
                .arg("--root")
                .arg(folder)
                .run()
        })?);
        Ok(())
    }

    pub fn need_cargo_fuzz(&self) -> Result {
        if !self.has("cargo-fuzz") {
            let slot = Slot::new(&format!("cargo-fuzz-{CARGO_FUZZ}"), "cargo-fuzz")?;
            self.add(slot.fill("cargo-fuzz", |folder| {
                self.cargo_install("cargo-fuzz", CARGO_FUZZ, folder).arg("--locked").run()
            })?);
        }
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
            let mut pip = self.python()?;
            pip.args(["-m", "pip", "install", "--quiet", &format!("ruff=={RUFF}"), "--target"]).arg(folder).run()
        })?;
        Ok(bin.join("ruff"))
    }

    /// Returns the Python of an environment that has JupyterLab, mypy and what the package needs.
    pub fn need_notebook(&self) -> Result<PathBuf> {
        let bin = Slot::new(NOTEBOOK_FOLDER, "python")?.fill("JupyterLab and mypy", |folder| {
            // Debian's Python cannot give an environment a pip of its own.
            self.python()?.args(["-m", "venv", "--without-pip"]).arg(folder).run()?;
            let mut pip = self.python()?;
            pip.args(["-m", "pip", "--python"]).arg(folder);
            pip.args(["install", "--quiet", "--no-compile", "pip"]).args(NOTEBOOK).run()
        })?;
        Ok(bin.join("python"))
    }

    /// Returns the program.
    pub fn need_browser(&self, browser: &Browser) -> Result<PathBuf> {
        let Browser { setting, programs } = *browser;
        let find = || {
            env::var_os(setting).map(PathBuf::from).or_else(|| programs.iter().find_map(|name| which::which(name).ok()))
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
        let mut folders = self.folders.write().unwrap_or_else(PoisonError::into_inner);
        // `serve` asks again for each build.
        folders.retain(|known| *known != folder);
        folders.insert(0, folder);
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
