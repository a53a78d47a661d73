//! Einsum: a product written as an equation of axis letters, such as `bij,bjk->bik`.

use std::collections::BTreeMap;

use super::PRODUCTS;
use crate::primitive::Contract;
use crate::{
    Args, Attr, AttrDef, AttrKind, Attrs, Computation, Example, Grad, Gradient, Input, OpDef, OpError, OpResult,
    Signature, Value, broadcast_dims,
};
use stepfold_base::diagnostic::counted;
use stepfold_tensor::DType::Float32;
use stepfold_tensor::{DType, Dim, TensorType};

pub const EINSUM: OpDef = OpDef {
    name: "Einsum",
    doc: "Multiplies one or two tensors along axes with the same letter, and sums over the letters that the result lacks.",
    inputs: &[Input { is_list: true, ..Input::tensor("inputs", "One or two tensors.") }],
    attrs: &[AttrDef::new("equation", AttrKind::Text, "A letter for each axis, such as qd,kd->qk.")],
    example: Example::new(Float32, &["[[1, 2],\n [3, 4]]", "[[1, 0],\n [1, 1],\n [0, -1]]"])
        .with(&[("equation", "qd,kd->qk")]),
    types,
    plan,
    grad: Gradient::Rule(gradient),
    ..PRODUCTS
};

/// Stands for the three dots of an ellipsis.
const DOTS: char = '.';
/// Stands for a letter that its term has had before.
const REPEAT: char = '=';

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Label {
    Letter(char),
    /// One of the axes under an ellipsis, counted from the last.
    Unnamed(usize),
}

struct Equation {
    operands: Vec<String>,
    result: String,
}

fn refuse<T>(message: String) -> OpResult<T> {
    Err(OpError::attr("equation", message))
}

impl Equation {
    fn parse(attrs: &Attrs, given: usize) -> OpResult<Equation> {
        let text: String = attrs.text("equation").split_whitespace().collect();
        let Some((left, right)) = text.split_once("->") else {
            return refuse("The equation has no ->. Name the result's axes after one, as in ij,jk->ik.".to_owned());
        };
        let term = |written: &str| match written.replacen("...", "", 1).chars().find(|c| !c.is_alphanumeric()) {
            Some(other) => {
                refuse(format!("{other:?} cannot name an axis. Use letters, and ... at most once in a term."))
            }
            None => Ok(written.replacen("...", ".", 1)),
        };
        let (operands, result) = (left.split(',').map(term).collect::<OpResult<Vec<_>>>()?, term(right)?);
        if operands.len() != given || given > 2 {
            let (terms, given) = (counted(operands.len(), "term"), counted(given, "tensor"));
            return refuse(format!("The equation has {terms} for {given}. Give one or two of each."));
        }
        for (at, letter) in result.char_indices().filter(|&(_, letter)| letter != DOTS) {
            if result[..at].contains(letter) || !left.contains(letter) {
                return refuse(format!(
                    "The result can have the letter {letter} only once, and only if an operand has it."
                ));
            }
        }
        Ok(Equation { operands, result })
    }
}

/// The label of each axis, when the ellipsis, if there is one, covers `unnamed` axes.
fn labels(term: &str, unnamed: usize) -> Vec<Label> {
    let spell = |letter| match letter {
        DOTS => (0..unnamed).rev().map(Label::Unnamed).collect(),
        _ => vec![Label::Letter(letter)],
    };
    term.chars().flat_map(spell).collect()
}

fn letters(term: &str) -> usize {
    term.chars().filter(|&letter| letter != DOTS).count()
}

fn types(signature: &Signature) -> OpResult<Vec<TensorType>> {
    let equation = Equation::parse(&signature.attrs, signature.operands.len())?;
    let (mut sizes, mut unnamed) = (BTreeMap::<Label, Dim>::new(), Some(0));
    for (input, term) in equation.operands.iter().enumerate() {
        let dims = match signature.dims(input) {
            _ if !term.contains(DOTS) => signature.of_rank(input, letters(term))?,
            Some(dims) if dims.len() >= letters(term) => dims.to_vec(),
            Some(_) => return Err(signature.misshapen(input, &format!("at least {} axes", letters(term)))),
            None => {
                unnamed = None;
                continue;
            }
        };
        unnamed = unnamed.map(|most| most.max(dims.len() - letters(term)));
        for (label, dim) in labels(term, dims.len() - letters(term)).into_iter().zip(dims) {
            let known = sizes.entry(label).or_insert(dim);
            let (met, name) = match (label, *known, dim) {
                (Label::Unnamed(_), ..) => (broadcast_dims(&[*known], &[dim]).map(|met| met[0]), "The ellipsis".into()),
                (Label::Letter(letter), Some(a), Some(b)) if a != b => (Err((a, b)), format!("The letter {letter}")),
                _ => (Ok(known.or(dim)), String::new()),
            };
            let clash = |(a, b)| {
                OpError::input(input, format!("{name} stands for size {a} and for size {b}. Make them equal."))
            };
            *known = met.map_err(clash)?;
        }
    }
    if unnamed > Some(0) && !equation.result.contains(DOTS) {
        return refuse("The operands have axes under an ellipsis. Put ... in the result too.".to_owned());
    }
    let unnamed = unnamed.or((!equation.result.contains(DOTS)).then_some(0));
    let dims =
        unnamed.map(|unnamed| labels(&equation.result, unnamed).iter().map(|label| *sizes.get(label)?).collect());
    Ok(vec![TensorType { dtype: signature.dtype(0), dims }])
}

fn plan(args: Args) -> OpResult<Box<dyn Computation>> {
    let (equation, rank) = (Equation::parse(&args.attrs, args.inputs.len())?, args.output_shape().len());
    let terms = equation.operands.iter().zip(&args.inputs);
    let operands: Vec<Vec<Label>> = terms.map(|(term, x)| labels(term, x.rank() - letters(term))).collect();
    let contract = Contract::labelled(
        &operands.iter().map(Vec::as_slice).collect::<Vec<_>>(),
        &labels(&equation.result, rank - letters(&equation.result)),
        |label| if let Label::Letter(letter) = label { Some(*letter) } else { None },
    );
    contract.steps(args, contract.by_letters())
}

/// Swaps the input's term with the result's. A letter that only the input has comes back by broadcasting.
/// So does a repeated one, of which only the diagonal is then kept.
fn gradient<'t>(g: &Grad<'t>) -> Value<'t> {
    let (x, Ok(equation)) = (g.own(), Equation::parse(&g.attrs, g.inputs.len())) else { return g.own() };
    let written = &equation.operands[g.wrt];
    let first_only = |(at, letter): (usize, char)| if written[..at].contains(letter) { REPEAT } else { letter };
    let own: String = written.char_indices().map(first_only).collect();
    let other = equation.operands.get(1 - g.wrt);
    let given = other.map_or(equation.result.clone(), |other| format!("{},{other}", equation.result));
    let own = if given.contains(DOTS) && !own.contains(DOTS) { format!("{DOTS}{own}") } else { own };
    let kept: String = own.chars().filter(|&letter| letter == DOTS || given.contains(letter)).collect();
    let attrs = Attrs::new().with("equation", Attr::Str(format!("{given}->{kept}").replace(DOTS, "...").into()));
    let mut gradient = g.dy().with("Einsum", &Vec::from_iter(other.map(|_| g.other().conj())), attrs);
    for (_, place) in places(&own).filter(|&(letter, _)| !given.contains(letter)) {
        gradient = gradient.op("ExpandDims", &[x.int(place)]);
    }
    // The other term's ellipsis may cover more axes. Those in front of everything are summed with the rest, below.
    if let Some((front, _)) = own.split_once(DOTS).filter(|(front, _)| !front.is_empty()) {
        let first = x.int(front.chars().count() as i64);
        gradient = gradient.op("Sum", &[first.op("Range", &[first + gradient.rank() - x.rank(), x.int(1)])]);
    }
    if kept != own {
        gradient = gradient + x.then("ZerosLike");
    }
    let positions = |place| x.then("OnesLike").cast(DType::Int32).op("Cumsum", &[x.int(place)]);
    for (letter, place) in places(written) {
        if let Some((_, first)) = places(written).find(|axis| axis.0 == letter).filter(|axis| axis.1 != place) {
            gradient = gradient.only_where(positions(first).op("Equal", &[positions(place)]));
        }
    }
    gradient.summed_to(x)
}

/// Each letter of a term with its axis. Those after an ellipsis are counted from the end.
fn places(term: &str) -> impl Iterator<Item = (char, i64)> {
    let (front, back) = term.split_once(DOTS).unwrap_or((term, ""));
    front.chars().zip(0..).chain(back.chars().rev().zip((1..).map(|from_end: i64| -from_end)))
}
