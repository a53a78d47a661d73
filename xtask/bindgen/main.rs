//! Writes a module's JavaScript bindings. It takes the one command line of wasm-bindgen's that `site.rs` uses.

use wasm_bindgen_cli_support::Bindgen;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let arguments = Vec::from_iter(arguments.iter().map(String::as_str));
    let [module, "--target", "web", "--no-typescript", "--out-name", name, "--out-dir", folder] = arguments[..] else {
        return Err("Only `cargo xtask` can use this wasm-bindgen.".into());
    };
    let mut bindgen = Bindgen::new();
    bindgen.web(true)?.input_path(module).typescript(false).omit_default_module_path(false).out_name(name);
    Ok(bindgen.generate(folder)?)
}
