//! The `trace_statistics` call: the histogram and the largest cells of each tensor of a step.

use stepfold_protocol::Failure;
use stepfold_protocol::trace::{GetStatistics, Statistics, Term, ValueStatistics};
use stepfold_tensor::shape;
use stepfold_trace::short_number;

use crate::trace::Trace;
use crate::trace::scene::Subject;
use crate::trace::survey::{Survey, for_each_height};
use crate::{Engine, Handler};

const BINS: usize = 32;
const MOST_LARGEST: usize = 5;

impl Handler for GetStatistics {
    fn answer(self, engine: &mut Engine) -> Result<Statistics, Failure> {
        let trace = Trace::of(engine, &self.session)?;
        let Trace { recording, registry, .. } = &mut *trace;
        let subject = Subject::of(recording, self.step.min(recording.last_step() as u64) as usize, None);
        let mut tensors = subject.tensors();
        if let Subject::Forward { results, .. } = &subject {
            tensors.sort_by_key(|named| !results.contains(named));
        }
        let mut values = Vec::new();
        for named in tensors {
            let key = registry.key(named);
            let survey = registry.survey(recording, key);
            let sizes = named.snapshot.shape();
            let step = recording.maker(&named.snapshot).map_or(self.step, |op| op.step as u64);
            let term = |index: usize| {
                // A batch of one is no part of a class's number.
                let is_row = sizes.iter().filter(|&&size| size > 1).count() == 1;
                let place =
                    shape::unravel(sizes, index).into_iter().zip(sizes).filter(|(_, size)| !is_row || **size > 1);
                let cell = shape::bracketed(&Vec::from_iter(place.map(|(at, _)| at)));
                Term { key, index, cell, value: short_number(survey.tensor.show(index)), step }
            };
            let (histogram, largest) = distribution(&survey);
            values.push(ValueStatistics {
                name: named.name.clone(),
                dtype: survey.tensor.dtype().to_string(),
                shape: sizes.to_vec(),
                range: super::range(&survey),
                nans: survey.nans,
                infinities: survey.infinities,
                histogram,
                largest: largest.into_iter().map(term).collect(),
            });
        }
        trace.check_gaps().map(|()| Statistics { values })
    }
}

/// The histogram of the finite cells, and the indices of the greatest.
fn distribution(survey: &Survey) -> (Vec<usize>, Vec<usize>) {
    let Some((low, high)) = survey.extremes.map(|(low, high)| (survey.height(low), survey.height(high))) else {
        return Default::default();
    };
    // Halves have a finite difference.
    let scale = if high > low { BINS as f64 / (high / 2.0 - low / 2.0) } else { 0.0 };
    let mut counts = vec![0; BINS];
    let mut largest: Vec<(f64, usize)> = Vec::new();
    let mut bar = f64::NEG_INFINITY;
    for_each_height(&survey.tensor, |index, height| {
        if !height.is_finite() {
            return;
        }
        counts[(((height / 2.0 - low / 2.0) * scale) as usize).min(BINS - 1)] += 1;
        if height > bar {
            largest.insert(largest.partition_point(|&(other, _)| other >= height), (height, index));
            largest.truncate(MOST_LARGEST);
            bar = largest.get(MOST_LARGEST - 1).map_or(bar, |&(least, _)| least);
        }
    });
    (counts, largest.into_iter().map(|(_, index)| index).collect())
}
