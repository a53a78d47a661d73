//! Numbers with the same decimals all over a picture.

use stepfold_tensor::Scalar;

use super::survey::Survey;

pub const MOST_DECIMALS: u8 = 8;
/// Cells of each tensor that are looked at to choose the decimals.
const SAMPLE: usize = 400;

/// The fewest decimals that show these tensors exactly, or else two, and more for small values.
pub fn decimals_for<'a>(surveys: impl Iterator<Item = &'a Survey>) -> u8 {
    let needed = |survey: &Survey| {
        let (tensor, dtype) = (&survey.tensor, survey.tensor.dtype());
        let sample = || (0..tensor.len().min(SAMPLE)).map(|at| tensor.get(at)).filter(|value| value.is_finite());
        let is_exact = |decimals: &u8| {
            let scale = 10_f64.powi((*decimals).into());
            sample().all(|value| Scalar::Float((value.as_f64() * scale).round() / scale).to(dtype) == value)
        };
        let usual = match survey.peak {
            0.001..0.01 => 4,
            0.01..0.1 => 3,
            _ => 2,
        };
        (0..usual).find(is_exact).unwrap_or(usual)
    };
    surveys.filter(|survey| survey.tensor.dtype().is_inexact()).map(needed).max().unwrap_or(0)
}

pub fn label(survey: &Survey, index: usize, decimals: u8) -> String {
    let decimals = usize::from(decimals);
    // Where every cell would read as zero, exponents say more.
    let is_tiny = survey.peak < 0.5 * 10_f64.powi(-(decimals as i32)) && decimals > 0;
    let real = |x: f64| match x {
        _ if !x.is_finite() => Scalar::Float(x).show(survey.tensor.dtype().real()),
        _ if x.abs() >= 1e6 || (is_tiny && x != 0.0) => format!("{x:.1e}").replace(".0e", "e"),
        _ => {
            let text = format!("{x:.decimals$}");
            if text.bytes().all(|digit| b"-0.".contains(&digit)) { text.replace('-', "") } else { text }
        }
    };
    match survey.tensor.get(index) {
        Scalar::Bool(truth) => if truth { "True" } else { "False" }.to_owned(),
        Scalar::Int(number) => number.to_string(),
        Scalar::Float(x) => real(x),
        Scalar::Complex(z) => format!("{}{}{}j", real(z.re), if z.im < 0.0 { "-" } else { "+" }, real(z.im.abs())),
    }
}
