//! A tensor with its elements.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use super::element::{Derived, Growing, Storage, empty_storage};
use super::{DType, Element, Layout, Scalar, TensorType, shape};
use stepfold_base::budget::{Progress, report_outgrown};
use stepfold_base::diagnostic::{Diagnostic, counted};

/// Immutable and row-major. Clones share their elements.
#[derive(Clone)]
pub struct Tensor {
    dtype: DType,
    shape: Vec<usize>,
    data: Arc<dyn Storage>,
    /// The number of elements that were given, if the rest are known to repeat the last of them.
    given: Option<usize>,
}

impl Tensor {
    /// Calls `element` for each flat index in order, once the shape is known to be within the limits.
    /// Each value is converted as by [`Scalar::to`].
    pub fn try_from_fn<E: From<Diagnostic>>(
        dtype: DType,
        shape: &[usize],
        mut element: impl FnMut(usize) -> Result<Scalar, E>,
    ) -> Result<Tensor, E> {
        let mut builder = TensorBuilder::new(dtype, shape)?;
        let mut progress = Progress::new(builder.len as u64);
        for index in 0..builder.len {
            progress.reach(index as u64).map_err(Diagnostic::from)?;
            builder.data.append(element(index)?);
        }
        Ok(Tensor::holding(dtype, builder.shape, builder.data))
    }

    /// [`Tensor::try_from_fn`] for elements that cannot fail.
    pub fn from_fn(
        dtype: DType,
        shape: &[usize],
        mut element: impl FnMut(usize) -> Scalar,
    ) -> Result<Tensor, Diagnostic> {
        Tensor::try_from_fn(dtype, shape, |index| Ok(element(index)))
    }

    /// Begins with `elements`, and repeats the last of them, or 0, to its end. That is as quick as copying memory.
    pub fn repeating(
        dtype: DType,
        shape: &[usize],
        elements: impl IntoIterator<Item = Scalar>,
    ) -> Result<Tensor, Diagnostic> {
        let mut builder = TensorBuilder::new(dtype, shape)?;
        let mut elements = elements.into_iter();
        let first = elements.next().unwrap_or(Scalar::Int(0));
        [first].into_iter().chain(elements).take(builder.len).for_each(|element| builder.data.append(element));
        let given = Some(builder.data.count()).filter(|&given| given < builder.len);
        builder.data.repeat_last(builder.len);
        Ok(Tensor { given, ..builder.finish()? })
    }

    /// For a tensor from [`Tensor::repeating`], the number of elements before the repeats.
    pub fn given(&self) -> Option<usize> {
        self.given
    }

    pub fn from_scalars(dtype: DType, shape: &[usize], elements: &[Scalar]) -> Result<Tensor, Diagnostic> {
        check_count(dtype, shape, elements.len())?;
        Tensor::from_fn(dtype, shape, |index| elements[index])
    }

    pub fn from_vec<T: Element>(shape: &[usize], elements: Vec<T>) -> Result<Tensor, Diagnostic> {
        check_count(T::DTYPE, shape, elements.len())?;
        Ok(Tensor { dtype: T::DTYPE, shape: shape.to_vec(), data: Arc::new(elements), given: None })
    }

    pub fn from_le_bytes(dtype: DType, shape: &[usize], bytes: &[u8]) -> Result<Tensor, Diagnostic> {
        let width = dtype.bytes();
        let needed = shape::checked_len(dtype, shape)? * width;
        if bytes.len() != needed {
            return Err(Diagnostic::new(format!(
                "A tensor of {dtype} with shape {} takes {}, but the data has {}.",
                shape::bracketed(shape),
                counted(needed, "byte"),
                bytes.len()
            )));
        }
        let mut builder = TensorBuilder::new(dtype, shape)?;
        builder.extend_from_le_bytes(bytes);
        builder.finish()
    }

    /// A tensor of this one's dtype and shape that stores nothing: `element` gives each value when it is read.
    pub fn derived(&self, element: impl Fn(usize) -> Scalar + Send + Sync + 'static) -> Tensor {
        let dtype = self.dtype;
        Tensor::holding(
            dtype,
            self.shape.clone(),
            Box::new(Derived(self.len(), Box::new(move |at| element(at).to(dtype)))),
        )
    }

    fn holding(dtype: DType, shape: Vec<usize>, data: Box<dyn Storage>) -> Tensor {
        Tensor { dtype, shape, data: data.into(), given: None }
    }

    pub fn scalar(dtype: DType, value: Scalar) -> Tensor {
        let mut data = empty_storage(dtype);
        data.append(value);
        Tensor::holding(dtype, Vec::new(), data)
    }

    /// A vector of integers, such as axes or a shape.
    pub fn int_vector(dtype: DType, values: &[i64]) -> Tensor {
        let mut data = empty_storage(dtype);
        values.iter().for_each(|&value| data.append(Scalar::Int(value.into())));
        Tensor::holding(dtype, vec![values.len()], data)
    }

    /// The same for all tensors that share their elements.
    pub fn address(&self) -> usize {
        Arc::as_ptr(&self.data).addr()
    }

    pub fn dtype(&self) -> DType {
        self.dtype
    }

    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    pub fn len(&self) -> usize {
        self.data.count()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn ty(&self) -> TensorType {
        TensorType::new(self.dtype, &self.shape)
    }

    /// The element at a flat index, which must be in range.
    pub fn get(&self, index: usize) -> Scalar {
        self.data.read(index)
    }

    /// Fills `words` with the [`Scalar::word`] of every `stride`th element from `first` on.
    pub fn read_words(&self, first: usize, stride: usize, words: &mut [u64]) {
        self.data.read_words(first, stride, words);
    }

    /// [`Scalar::show`] of the element at a flat index.
    pub fn show(&self, index: usize) -> String {
        self.get(index).show(self.dtype)
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Scalar> + ExactSizeIterator {
        (0..self.len()).map(|index| self.get(index))
    }

    /// The elements as integers, held to the range of `i64`.
    pub fn ints(&self) -> Vec<i64> {
        self.iter().map(|x| x.as_int().clamp(i64::MIN.into(), i64::MAX.into()) as i64).collect()
    }

    /// The stored elements, if `T` is their type.
    pub fn as_slice<T: Element>(&self) -> Option<&[T]> {
        (&*self.data as &dyn Any).downcast_ref::<Vec<T>>().map(Vec::as_slice)
    }

    pub fn to_le_bytes(&self) -> Vec<u8> {
        self.iter().flat_map(|x| x.to_bits(self.dtype).to_le_bytes().into_iter().take(self.dtype.bytes())).collect()
    }

    pub fn reshape(&self, shape: &[usize]) -> Result<Tensor, Diagnostic> {
        check_count(self.dtype, shape, self.len())?;
        Ok(Tensor { shape: shape.to_vec(), ..self.clone() })
    }

    pub fn cast(&self, dtype: DType) -> Result<Tensor, Diagnostic> {
        if dtype == self.dtype { Ok(self.clone()) } else { Tensor::from_fn(dtype, &self.shape, |at| self.get(at)) }
    }

    /// Copies out a view of this tensor.
    pub fn view(&self, layout: &Layout) -> Result<Tensor, Diagnostic> {
        Tensor::from_fn(self.dtype, &layout.shape, |flat| self.get(layout.source(flat)))
    }
}

/// A tensor whose memory is set aside, and whose elements are still arriving.
pub struct TensorBuilder {
    dtype: DType,
    shape: Vec<usize>,
    len: usize,
    data: Box<dyn Growing>,
}

impl TensorBuilder {
    pub fn new(dtype: DType, shape: &[usize]) -> Result<TensorBuilder, Diagnostic> {
        let (len, mut data) = (shape::checked_len(dtype, shape)?, empty_storage(dtype));
        if !data.make_room(len) {
            report_outgrown();
            let shape = shape::bracketed(shape);
            return Err(Diagnostic::new(format!(
                "There is no memory for a tensor of {dtype} with shape {shape}. Use smaller sizes."
            )));
        }
        Ok(TensorBuilder { dtype, shape: shape.to_vec(), len, data })
    }

    /// `bytes` holds whole elements. Those that the shape has no place for are left out.
    pub fn extend_from_le_bytes(&mut self, bytes: &[u8]) {
        let missing = (self.len - self.data.count()) * self.dtype.bytes();
        self.data.append_le_bytes(&bytes[..missing.min(bytes.len())]);
    }

    pub fn finish(self) -> Result<Tensor, Diagnostic> {
        check_count(self.dtype, &self.shape, self.data.count())?;
        Ok(Tensor::holding(self.dtype, self.shape, self.data))
    }
}

fn check_count(dtype: DType, shape: &[usize], given: usize) -> Result<(), Diagnostic> {
    let needed = shape::checked_len(dtype, shape)?;
    if needed != given {
        let (shape, needed) = (shape::bracketed(shape), counted(needed, "element"));
        return Err(Diagnostic::new(format!("The shape {shape} holds {needed}, but the data has {given}.")));
    }
    Ok(())
}

/// The same dtype, shape and bits, with all NaNs alike.
impl PartialEq for Tensor {
    fn eq(&self, other: &Tensor) -> bool {
        self.dtype == other.dtype
            && self.shape == other.shape
            && (Arc::ptr_eq(&self.data, &other.data) || self.iter().zip(other.iter()).all(|(a, b)| a.identical(b)))
    }
}

impl Eq for Tensor {}

/// Nested lists on one line. A precision, as in `{:.8}`, is the most elements to write before `…`.
impl fmt::Display for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn nested(x: &Tensor, axis: usize, next: &mut usize, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            let Some(&size) = x.shape.get(axis) else {
                *next += 1;
                return f.write_str(&x.show(*next - 1));
            };
            f.write_str("[")?;
            *next += usize::from(size == 0);
            for at in 0..size {
                f.write_str(if at == 0 { "" } else { ", " })?;
                if f.precision().is_some_and(|most| *next >= most) {
                    f.write_str("…")?;
                    break;
                }
                nested(x, axis + 1, next, f)?;
            }
            f.write_str("]")
        }
        nested(self, 0, &mut 0, f)
    }
}

impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{} {self:.64}", self.dtype, shape::bracketed(&self.shape))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_element_repeats_to_the_end() {
        let of = |len, given: &[i128]| Tensor::repeating(DType::Int8, &[len], given.iter().map(|&n| Scalar::Int(n)));
        assert_eq!(of(7, &[1, 2]).unwrap().ints(), [1, 2, 2, 2, 2, 2, 2]);
        assert_eq!(of(3, &[]).unwrap().ints(), [0, 0, 0]);
        assert_eq!(of(0, &[5]).unwrap().len(), 0);
    }

    #[test]
    fn a_huge_shape_is_refused_before_any_element_is_made() {
        for shape in [&[1 << 30, 1 << 30][..], &[0, 1 << 30, 1 << 30, 1 << 30], &[1; 33]] {
            assert!(Tensor::from_fn(DType::Float32, shape, |_| unreachable!()).is_err());
        }
    }

    #[test]
    fn bytes_round_trip_in_every_dtype() {
        for dtype in DType::ALL {
            let x = Tensor::from_fn(dtype, &[2, 3], |at| Scalar::Float(at as f64 - 2.5)).unwrap();
            assert_eq!(Tensor::from_le_bytes(dtype, &[2, 3], &x.to_le_bytes()).unwrap(), x);
        }
    }

    #[test]
    fn display_can_be_cut_short() {
        let x = Tensor::from_vec(&[2, 3], vec![1, 2, 3, 4, 5, 6]).unwrap();
        assert_eq!(format!("{x} {x:.4}"), "[[1, 2, 3], [4, 5, 6]] [[1, 2, 3], [4, …]]");
    }
}
