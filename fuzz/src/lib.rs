//! What the fuzzer runs and starts from. The tests run the same targets briefly, without libFuzzer.

mod mutate;
mod seeds;
mod targets;
#[cfg(test)]
mod tests;
mod zip;

pub use mutate::Mutator;
pub use stepfold_session::Engine;

pub struct Target {
    pub name: &'static str,
    /// Panics, hangs or aborts if the engine does. A refusal is as good as an answer.
    pub run: fn(&mut Engine, &[u8]),
    samples: fn() -> Vec<Vec<u8>>,
}

pub static TARGETS: [Target; 13] = [
    Target { name: "tensor-text", run: targets::tensor, samples: seeds::tensor_texts },
    Target { name: "tensor-files", run: targets::tensor_file, samples: seeds::tensor_files },
    Target { name: "mlir", run: targets::program, samples: seeds::mlir },
    Target { name: "hlo", run: targets::program, samples: seeds::hlo },
    Target { name: "expressions", run: targets::program, samples: seeds::expressions },
    Target { name: "scripts", run: targets::script, samples: seeds::scripts },
    Target { name: "graphdef", run: targets::program, samples: seeds::graphdefs },
    Target { name: "onnx", run: targets::model, samples: seeds::onnx_models },
    Target { name: "tflite", run: targets::program, samples: seeds::tflite },
    Target { name: "go", run: targets::program, samples: seeds::go },
    Target { name: "rules", run: targets::rules, samples: seeds::rules },
    Target { name: "lessons", run: targets::lesson, samples: seeds::lessons },
    Target { name: "requests", run: targets::requests, samples: seeds::requests },
];

impl Target {
    /// Good inputs to start from, taken from the project's own cases and examples.
    pub fn seeds(&self) -> Vec<Vec<u8>> {
        let mut seeds = (self.samples)();
        // Longer ones would slow the search, and reach little other code.
        seeds.retain(|seed| seed.len() <= 8 << 10);
        seeds.sort();
        seeds.dedup();
        seeds
    }

    /// Inputs that once broke the engine, from `fuzz/found/`.
    pub fn past_findings(&self) -> Vec<Vec<u8>> {
        seeds::files_in(&format!("fuzz/found/{}", self.name))
    }
}
