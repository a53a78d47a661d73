//! What the other libraries answer to the same call.

use super::call_text;
use super::translate::translate;
use crate::reduce::form::check_form;
use crate::reduce::{Reduction, Session};
use crate::{Engine, Handler};
use stepfold_ops::Panel;
use stepfold_protocol::Failure;
use stepfold_protocol::reduce::{CompareLibraries, Form, Library, LibraryAnswer, LibraryAnswers, Likeness};
use stepfold_tensor::{Change, Tensor};

impl Handler for CompareLibraries {
    fn answer(self, engine: &mut Engine) -> Result<LibraryAnswers, Failure> {
        let mut cache =
            engine.sessions.get::<Session>(&self.session).map(|open| open.inputs.clone()).unwrap_or_default();
        let (verdict, own) = check_form(&self.form, engine, &mut cache);
        let own = own.ok_or(Failure { errors: verdict.errors })?;
        // Every library gets the same numbers, whatever it would make of their text.
        let form = Form { dtype: verdict.dtype, converts: true, adapts: false, ..self.form };
        let rank = own.computation.args().inputs.first().map(Tensor::rank);
        let mut answers = Vec::new();
        for library in Library::ALL {
            let blank =
                LibraryAnswer { library, likeness: Likeness::Absent, call: None, results: Vec::new(), remark: None };
            if library == Library::of_op(&form.op) {
                answers.push(LibraryAnswer {
                    likeness: Likeness::Own,
                    call: call(&form),
                    results: results(&own),
                    ..blank
                });
                continue;
            }
            let translation = translate(&form, library, &|| rank)?;
            let gap = translation
                .gap
                .or((form.backward && library == Library::NumPy).then(|| "NumPy has no gradients.".to_owned()));
            let Some(other) = translation.form.filter(|_| gap.is_none()) else {
                answers.push(LibraryAnswer { remark: gap, ..blank });
                continue;
            };
            let blank = LibraryAnswer { call: call(&other), ..blank };
            answers.push(match check_form(&other, engine, &mut cache.clone()) {
                (_, Some(theirs)) => LibraryAnswer {
                    likeness: likeness(&own.outputs, &theirs.outputs),
                    results: results(&theirs),
                    ..blank
                },
                (verdict, None) => {
                    let remark = verdict.errors.into_iter().next().map(|problem| problem.message);
                    LibraryAnswer { likeness: Likeness::Refuses, remark, ..blank }
                }
            });
        }
        Ok(LibraryAnswers { answers })
    }
}

fn call(form: &Form) -> Option<String> {
    if Library::of_op(&form.op) == Library::TensorFlow {
        Some(format!("tf.raw_ops.{}", form.op))
    } else {
        call_text(form).ok()
    }
}

/// Each output's name and type, and the start of its values.
fn results(reduction: &Reduction) -> Vec<(String, String)> {
    let result = |(at, output): (usize, &Tensor)| {
        (format!("{}: {}", reduction.symbol(Panel::Output(at)), output.ty()), format!("{output:.24}"))
    };
    reduction.outputs.iter().enumerate().map(result).collect()
}

/// An output that only one of the two has, such as the indices of PyTorch's `max`, is no difference.
fn likeness(own: &[Tensor], theirs: &[Tensor]) -> Likeness {
    let change_in = |judge: &Tensor, other: &Tensor| {
        let converted = Tensor::from_fn(judge.dtype(), other.shape(), |at| other.get(at).to(judge.dtype()));
        converted.map_or(Change::Shape, |other| Change::by_own_size(std::slice::from_ref(judge), &[other]))
    };
    let of_pair = |(one, other): (&Tensor, &Tensor)| {
        // The narrower float decides what rounding is. An integer has none, so it is judged as the other dtype.
        let is_judge = one.dtype().epsilon() >= other.dtype().epsilon();
        let change = if is_judge { change_in(one, other) } else { change_in(other, one) };
        match change {
            _ if change > Change::Rounding => Likeness::Differs,
            _ if one.dtype() != other.dtype() => Likeness::OtherDType,
            Change::Same => Likeness::Same,
            _ => Likeness::Rounding,
        }
    };
    own.iter().zip(theirs).map(of_pair).max().unwrap_or(Likeness::Same)
}
