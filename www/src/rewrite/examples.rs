//! The menu of examples. Rules that are wrong on purpose live here, and never in a built-in set.

use stepfold_protocol::rewriting::SetSource;

use super::document::Document;

pub struct Example {
    id: &'static str,
    pub title: &'static str,
    program: &'static str,
    inputs: &'static [(&'static str, &'static str)],
    /// The name and text of a set of its own, which runs first.
    own_rules: Option<(&'static str, &'static str)>,
    built_in: &'static [&'static str],
    gradient: bool,
    other: &'static str,
}

macro_rules! file {
    ($name:literal) => {
        include_str!(concat!("../../../static/examples/rewrite/", $name))
    };
}

const fn example(
    (id, title): (&'static str, &'static str),
    program: &'static str,
    inputs: &'static [(&'static str, &'static str)],
    built_in: &'static [&'static str],
) -> Example {
    Example { id, title, program, inputs, own_rules: None, built_in, gradient: false, other: "" }
}

/// The one that the workspace opens on, and that the front page's gallery leads to.
const FIRST: &str = "relu";

const MATRIX: &str = "[[1, 7, 7, -2],\n [-3, -3, -1, -1],\n [4, 0, 0, 4]]";

const WRONG: &[Example] = &[
    Example {
        own_rules: Some(("optimiser", file!("optimiser.rules"))),
        ..example(
            (FIRST, "A rule that changes the answer"),
            "argmin(relu(identity(x)), axis=0)",
            &[("x", "[1, -1, -5, 2]")],
            &[],
        )
    },
    Example {
        own_rules: Some(("fast math", file!("reciprocal.rules"))),
        ..example(
            ("rounding", "A rule that changes only the rounding"),
            "x / y",
            &[("x", "[5, 6]"), ("y", "[3, 4]")],
            &[],
        )
    },
    Example {
        own_rules: Some(("arithmetic", file!("arithmetic.rules"))),
        ..example(
            ("cost", "A rule that makes code worse"),
            "(a * 2 + b * 1) // 2",
            &[("a", "array([3, -4], dtype=int32)"), ("b", "array([10, 7], dtype=int32)")],
            &[],
        )
    },
    Example {
        own_rules: Some(("signs", file!("loop.rules"))),
        ..example(("loop", "Two rules that undo each other"), "-(x + y)", &[("x", "[1, 2]"), ("y", "[10, 20]")], &[])
    },
    Example {
        own_rules: Some(("shifts", file!("halve.rules"))),
        ..example(("go-halve", "Halving by a shift, in Go"), "(Div64 x (Const64 [2]))", &[("go:x", "-7")], &[])
    },
    Example {
        other: "max(x) * s",
        ..example(
            ("compare", "Comparing a program with its optimised form"),
            "max(x * s)",
            &[("x", "[1, 4, 2]"), ("s", "3")],
            &[],
        )
    },
];

const TENSORS: &[Example] = &[
    example(
        ("jax-argmax", "JAX's argmax, raised to TensorFlow and TFLite"),
        file!("argmax.mlir"),
        &[("arg0", MATRIX)],
        &["hlo-to-tf", "tf-to-tfl"],
    ),
    example(
        ("softmax", "Softmax, lowered to StableHLO"),
        "softmax(x)",
        &[("x", "[[1, 2, 3], [0, 0, 4]]")],
        &["tf-to-hlo"],
    ),
    example(
        ("simplify", "Simplifying a classifier's last layer"),
        "argmax(softmax(-(-x) * (3 - 2)), axis=1)",
        &[("x", MATRIX)],
        &["simplify"],
    ),
    example(
        ("layer-norm", "Layer norm from JAX"),
        file!("layer-norm.mlir"),
        &[("arg0", "[[1, 2, 3, 6], [0, 0, -4, 4]]")],
        &["hlo-to-tf"],
    ),
    Example {
        gradient: true,
        ..example(("gradient", "The gradient of a maximum with ties"), "max(x, axis=1)", &[("x", MATRIX)], &[])
    },
];

#[rustfmt::skip]
const GO: &[Example] = &[
    example(("go-com", "Wasm: a complement becomes an xor"),
        "func(x int64) int64 {\n  return ^x * 8\n}", &[("go:x", "5")], &["go-wasm"]),
    example(("go-extension", "RISCV64: a comparison needs no extension"),
        "(ZeroExt8to64 (CvtBoolToUint8 (Eq32F x y)))", &[("go:x", "1.5"), ("go:y", "1.5")], &["go-riscv64"]),
    example(("go-mulv", "LOONG64: multiplying by -1 and by 0"),
        "func(x, y int64) (int64, int64, int64, int64) {\n  return x * -1, -1 * y, x * 0, 0 * y\n}",
        &[("go:x", "7"), ("go:y", "3")], &["go-loong64"]),
    example(("go-s390x-floats", "S390X: Floor and FMA"),
        "func(x, y, z float64) float64 {\n  return math.Floor(math.FMA(x, y, z))\n}",
        &[("go:x", "2.5"), ("go:y", "3"), ("go:z", "-10")], &["go-s390x"]),
    example(("go-borrow", "S390X: subtracting with a borrow"),
        "func(x, y, b uint64) (uint64, uint64) {\n  return bits.Sub64(x, y, b)\n}",
        &[("go:x", "3"), ("go:y", "5"), ("go:b", "1")], &["go-s390x"]),
    example(("go-amd64-floats", "AMD64: ROUNDSD and FMA"),
        "func(x, y, z float64) float64 {\n  return math.Floor(math.FMA(x, y, z))\n}",
        &[("go:x", "2.5"), ("go:y", "3"), ("go:z", "-10")], &["go-amd64"]),
    example(("go-popcount", "AMD64: counting bits"),
        "func(x uint16) int {\n  return bits.OnesCount16(x)\n}", &[("go:x", "0xf0f1")], &["go-amd64"]),
    example(("go-simplify", "Simplifying, then lowering for ARM64"),
        "func(x, y int32) int32 {\n  return (x + 3 + 4) * 8 - y + y\n}",
        &[("go:x", "1"), ("go:y", "2")], &["go-simplify", "go-arm64"]),
];

pub const GROUPS: &[(&str, &[Example])] = &[("When rules go wrong", WRONG), ("Tensor programs", TENSORS), ("Go", GO)];

impl Example {
    pub fn document(&self) -> Document {
        let own = self
            .own_rules
            .map(|(name, text)| SetSource { name: name.to_owned(), text: Some(text.trim_end().to_owned()) });
        let built_in = self.built_in.iter().map(|&name| SetSource { name: name.to_owned(), text: None });
        Document {
            program: self.program.trim_end().to_owned(),
            inputs: self.inputs.iter().map(|&(name, text)| (name.to_owned(), text.to_owned())).collect(),
            sets: own.into_iter().chain(built_in).collect(),
            gradient: self.gradient,
            other: self.other.to_owned(),
            ..Document::default()
        }
    }
}

fn all() -> impl Iterator<Item = &'static Example> {
    GROUPS.iter().flat_map(|(_, group)| *group)
}

pub fn first() -> Document {
    all().find(|example| example.id == FIRST).map(Example::document).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use stepfold_protocol::rewriting::{At, GetFrame};
    use stepfold_session::{Engine, Handler};

    use super::*;

    #[test]
    fn every_example_runs_and_shows_what_its_title_promises() {
        let mut engine = Engine::new();
        for example @ Example { id, .. } in all() {
            let opened = example.document().request(id).answer(&mut engine).unwrap();
            assert!(opened.is_valid() && opened.sets.iter().all(|set| !set.is_skipped), "{id}: {opened:#?}");
            let run = opened.run.unwrap();
            let frame = GetFrame { at: At { session: id.to_string(), step: run.last, ..At::default() } };
            assert!(frame.answer(&mut engine).unwrap().value.is_ok(), "{id}");
            assert_eq!(run.last > 0, !example.document().sets.is_empty(), "{id}");
            assert_eq!(run.evaluation.first_change.is_some(), [FIRST, "go-halve"].contains(id), "{id}");
            assert_eq!(run.cycle_since.is_some(), *id == "loop", "{id}");
            assert!(*id != "rounding" || run.evaluation.first_rounding.is_some());
        }
    }
}
