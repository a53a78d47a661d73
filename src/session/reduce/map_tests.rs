use base64::Engine as _;

use super::*;
use crate::Handler;
use stepfold_base::random::Random;
use stepfold_data::write;
use stepfold_protocol::Source;
use stepfold_protocol::reduce::{Data, Form, FormInput, GetFrame, GetMap, HeatMap, Notable, OpenReduction, PanelFrame};
use stepfold_tensor::Complex;

/// The map of an input as it first shows.
fn map_of(tensor: &Tensor) -> HeatMap {
    let mut engine = Engine::new();
    engine.put_blob("x", write::npy(tensor));
    let data = Data::File(Source { blob: Some("x".into()), ..Source::default() });
    let form =
        Form { op: "Identity".into(), inputs: vec![FormInput { data, ..FormInput::text("") }], ..Form::default() };
    assert_eq!(OpenReduction { session: String::new(), form }.answer(&mut engine).unwrap().errors, []);
    let PanelFrame { panel, region, .. } = GetFrame::default().answer(&mut engine).unwrap().panels.remove(0);
    GetMap { session: String::new(), panel, region }.answer(&mut engine).unwrap()
}

/// Seeded values from 0 to 1, but for the `planted` ones.
fn noise(dtype: DType, sizes: &[usize], planted: &[(usize, f64)]) -> Tensor {
    let mut random = Random::new(1);
    let element = |at| {
        let usual = (random.bits() % 1001) as f64 / 1000.0;
        Scalar::Float(planted.iter().find(|plant| plant.0 == at).map_or(usual, |plant| plant.1))
    };
    Tensor::from_fn(dtype, sizes, element).unwrap()
}

fn shades(map: &HeatMap) -> Vec<u8> {
    base64::engine::general_purpose::STANDARD.decode(&map.shades).unwrap()
}

fn found(map: &HeatMap, kind: Notable) -> Option<(usize, &[usize], &str)> {
    map.findings.iter().find(|each| each.kind == kind).map(|each| (each.count, &each.cells[..], &*each.value))
}

#[test]
fn one_odd_cell_is_counted_and_ringed_wherever_it_lies() {
    let kinds = [
        (f64::NAN, Notable::Nan),
        (f64::INFINITY, Notable::Infinity),
        (f64::NEG_INFINITY, Notable::NegativeInfinity),
        (-50.0, Notable::Outlier),
    ];
    let mut random = Random::new(2);
    for sizes in [&[70_001][..], &[3, 9001], &[9001, 3], &[261, 530], &[17, 17]] {
        for dtype in [DType::Float32, DType::Float64] {
            let quarter = shape::len(sizes) / 4;
            let cells = [0, 1, 2, 3].map(|part| part * quarter + random.bits() as usize % quarter);
            let planted = Vec::from_iter(cells.into_iter().zip(kinds.map(|kind| kind.0)));
            let map = map_of(&noise(dtype, sizes, &planted));
            let rings = Vec::from_iter(map.rings.iter().map(|ring| (ring.index, ring.kind)));
            assert_eq!(rings, Vec::from_iter(cells.into_iter().zip(kinds.map(|kind| kind.1))), "{sizes:?}");
            for (cell, kind) in rings {
                assert_eq!(found(&map, kind).map(|each| (each.0, each.1)), Some((1, &[cell][..])));
            }
            assert_eq!(found(&map, Notable::Least), Some((1, &cells[3..], "-50")));
            assert_eq!(shades(&map).iter().filter(|&&shade| shade > 251).count(), 4);
        }
    }
}

#[test]
fn an_outlier_changes_only_its_own_block() {
    let plain = map_of(&noise(DType::Float32, &[600, 600], &[]));
    assert_eq!((&plain.rings[..], found(&plain, Notable::Outlier)), (&[][..], None));
    let spiked = map_of(&noise(DType::Float32, &[600, 600], &[(123_457, 1e30)]));
    assert_eq!(shades(&plain).iter().zip(shades(&spiked)).filter(|(before, after)| *before != after).count(), 1);
    assert_eq!((&spiked.low, &spiked.high), (&plain.low, &plain.high));
    assert_eq!(found(&spiked, Notable::Greatest), Some((1, &[123_457][..], "1e30")));
}

#[test]
fn a_whole_column_of_outliers_does_not_flatten_the_rest() {
    let column = Vec::from_iter((0..40).map(|row| (row * 40 + 7, 1000.0 + row as f64)));
    let map = map_of(&noise(DType::Float32, &[40, 40], &column));
    assert_eq!(found(&map, Notable::Outlier).unwrap().0, 40);
    assert!(map.high.parse::<f64>().unwrap() <= 1.0);
}

#[test]
fn the_legend_gives_back_each_blocks_mean() {
    let tensor = noise(DType::Float32, &[512, 768], &[]);
    let map = map_of(&tensor);
    let [low, high] = [&map.low, &map.high].map(|end| end.parse::<f64>().unwrap());
    for (block, shade) in shades(&map).into_iter().enumerate() {
        let corner = block / 256 * 2 * 768 + block % 256 * 3;
        let mean = [0, 1, 2, 768, 769, 770].map(|at| tensor.get(corner + at).as_f64()).iter().sum::<f64>() / 6.0;
        assert!((low + (high - low) * f64::from(shade) / 251.0 - mean).abs() <= (high - low) / 251.0);
    }
}

#[test]
fn a_nan_in_a_grid_that_is_not_on_show_is_counted() {
    let map = map_of(&noise(DType::Float16, &[5, 30, 30], &[(4000, f64::NAN), (4499, f64::NAN)]));
    assert_eq!((found(&map, Notable::Nan), &map.rings[..]), (Some((2, &[4000, 4499][..], "NaN")), &[][..]));
}

#[test]
fn a_mask_is_painted_and_a_nan_within_it_is_ringed() {
    let element = |at: usize| match at {
        500 => f64::NAN,
        _ if at % 512 > at / 512 => f64::NEG_INFINITY,
        _ => 1.0,
    };
    let map = map_of(&Tensor::from_fn(DType::Float32, &[512, 512], |at| Scalar::Float(element(at))).unwrap());
    assert_eq!(Vec::from_iter(map.rings.iter().map(|ring| ring.index)), [500]);
    assert_eq!(found(&map, Notable::NegativeInfinity).unwrap().0, 512 * 511 / 2 - 1);
}

#[test]
fn a_lone_one_is_an_outlier_and_a_diagonal_is_not() {
    let outliers = |is_one: fn(usize) -> bool| {
        let map = map_of(&Tensor::from_fn(DType::Int32, &[300, 300], |at| Scalar::Int(is_one(at).into())).unwrap());
        found(&map, Notable::Outlier).map(|each| each.0)
    };
    assert_eq!([outliers(|at| at == 777), outliers(|at| at % 301 == 0), outliers(|_| false)], [Some(1), None, None]);
}

#[test]
fn extreme_values_keep_the_legend_true() {
    let of = |dtype, element: fn(usize) -> Scalar| map_of(&Tensor::from_fn(dtype, &[9000], element).unwrap());
    let huge = of(DType::Float64, |at| Scalar::Float(if at < 4500 { f64::MIN } else { f64::MAX }));
    assert_eq!((&*huge.low, &*huge.high, huge.findings.len()), ("-1.79769e308", "1.79769e308", 2));
    let close = of(DType::Int64, |at| Scalar::Int((1 << 62) + i128::from(at == 8000)));
    assert_eq!(found(&close, Notable::Greatest), Some((1, &[8000][..], "4611686018427387905")));
    let nothing = of(DType::Complex64, |_| Scalar::Complex(Complex::new(f64::INFINITY, f64::NAN)));
    assert_eq!((&*nothing.low, nothing.findings.len(), nothing.findings[0].count), ("", 1, 9000));
}
