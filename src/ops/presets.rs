//! Settings of the switches that reproduce what real systems were seen to do.

use super::{Conventions, NanInArgMax, NanInMax};

pub struct Preset {
    pub name: &'static str,
    /// The observations that the preset rests on. It claims nothing beyond them.
    pub evidence: &'static str,
    pub conventions: fn() -> Conventions,
}

pub static PRESETS: &[Preset] = &[
    Preset {
        name: "stepfold",
        evidence: "TensorFlow's answers on the CPU, except that subnormals are kept.",
        conventions: Conventions::default,
    },
    Preset {
        name: "TensorFlow on the CPU",
        evidence: "Seen in TensorFlow 2.22: Max of [1, NaN, 2] is NaN, its ArgMax is 2, and 1e-40 × 1 is 0.",
        conventions: || Conventions { flush_to_zero: true, ..Conventions::default() },
    },
    Preset {
        name: "XLA on the CPU",
        evidence: "Seen in TensorFlow 2.22 with jit_compile and fast min/max: Max of [1, NaN, 2] is 2, and 1e-40 × 1 is 0. \
                   Its ArgMax with NaN follows neither switch.",
        conventions: || Conventions { nan_in_max: NanInMax::Ignored, flush_to_zero: true, ..Conventions::default() },
    },
    Preset {
        name: "NumPy",
        evidence: "Seen in NumPy: max of [1, NaN, 2] is NaN, its argmax is 1, and 1e-40 × 1 is 1e-40.",
        conventions: || Conventions { nan_in_argmax: NanInArgMax::Wins, ..Conventions::default() },
    },
];

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Attrs;
    use stepfold_tensor::{DType, Tensor};

    #[test]
    fn each_preset_gives_what_was_seen() {
        let answers = |preset: &Preset| {
            [("Max", vec![1.0, f32::NAN, 2.0]), ("ArgMax", vec![1.0, f32::NAN, 2.0]), ("Prod", vec![1e-40, 1.0])].map(
                |(op, x)| {
                    let inputs = [Tensor::from_vec(&[x.len()], x).unwrap(), Tensor::int_vector(DType::Int32, &[0])];
                    let computation = crate::find(op).unwrap().prepare(&inputs, &Attrs::new(), (preset.conventions)());
                    computation.unwrap().run().unwrap()[0].show(0)
                },
            )
        };
        let seen = [["NaN", "2", "1e-40"], ["NaN", "2", "0"], ["2", "2", "0"], ["NaN", "1", "1e-40"]];
        assert_eq!(PRESETS.iter().map(answers).collect::<Vec<_>>(), seen);
    }
}
