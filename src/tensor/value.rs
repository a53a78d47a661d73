//! A tensor with its elements.

use std::fmt;
use std::sync::Arc;

use stepfold_kernels::{Buffer, Strided};

use super::storage::{Derived, FilePart, SharedBytes, Storage};
use super::{Allocation, DType, Element, Layout, Scalar, TensorBuilder, TensorType, element, shape};
use stepfold_base::budget::Progress;
use stepfold_base::diagnostic::{Diagnostic, counted};

/// An immutable, shared buffer, and the layout in which it is read. A *flat index* counts the elements in row-major
/// order, wherever they lie in the buffer.
#[derive(Clone)]
pub struct Tensor {
    pub(super) dtype: DType,
    pub(super) storage: Arc<dyn Storage>,
    pub(super) layout: Arc<Layout>,
    /// The layout from before any reshaping, which gives the tensor its address.
    pub(super) original: Arc<Layout>,
    len: usize,
    is_contiguous: bool,
    /// The number of elements that were given, if the rest are known to repeat the last of them.
    pub(super) given: Option<usize>,
}

impl Tensor {
    pub(super) fn new(dtype: DType, storage: Arc<dyn Storage>, layout: Layout) -> Tensor {
        let len = layout.len();
        let is_contiguous = layout.is_contiguous();
        let layout = Arc::new(layout);
        Tensor { dtype, storage, original: Arc::clone(&layout), layout, len, is_contiguous, given: None }
    }

    /// Calls `element` for each flat index in order, once the shape is known to be within the limits.
    /// Each value is converted as by [`Scalar::to`].
    pub fn try_from_fn<E: From<Diagnostic>>(
        dtype: DType,
        shape: &[usize],
        mut element: impl FnMut(usize) -> Result<Scalar, E>,
    ) -> Result<Tensor, E> {
        let mut builder = TensorBuilder::new(dtype, shape)?;
        let len = shape::len(shape);
        let mut progress = Progress::new(len as u64);
        for index in 0..len {
            progress.reach(index as u64).map_err(Diagnostic::from)?;
            builder.push(element(index)?);
        }
        Ok(builder.finish()?)
    }

    /// [`Tensor::try_from_fn`] for elements that cannot fail.
    pub fn from_fn(
        dtype: DType,
        shape: &[usize],
        mut element: impl FnMut(usize) -> Scalar,
    ) -> Result<Tensor, Diagnostic> {
        // Through `dyn`, the loop is compiled once.
        let element: &mut dyn FnMut(usize) -> Result<Scalar, Diagnostic> = &mut |index| Ok(element(index));
        Tensor::try_from_fn(dtype, shape, element)
    }

    /// Begins with `elements`, and repeats the last of them, or 0, to its end. That is as quick as copying memory.
    pub fn repeating(
        dtype: DType,
        shape: &[usize],
        elements: impl IntoIterator<Item = Scalar>,
    ) -> Result<Tensor, Diagnostic> {
        let mut builder = TensorBuilder::new(dtype, shape)?;
        let len = shape::len(shape);
        let mut elements = elements.into_iter();
        let first = elements.next().unwrap_or(Scalar::Int(0));
        let mut last = first;
        for element in [first].into_iter().chain(elements).take(len) {
            builder.push(element);
            last = element;
        }
        let given = Some(builder.count()).filter(|&given| given < len);
        builder.buffer().fill_to(len * dtype.bytes(), &last.to(dtype).to_bits(dtype).to_le_bytes()[..dtype.bytes()]);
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
        Ok(Tensor::new(T::DTYPE, Arc::new(elements), Layout::contiguous(shape)))
    }

    pub fn from_le_bytes(dtype: DType, shape: &[usize], bytes: &[u8]) -> Result<Tensor, Diagnostic> {
        check_byte_count(dtype, shape, bytes.len())?;
        let mut builder = TensorBuilder::new(dtype, shape)?;
        builder.extend_from_le_bytes(bytes);
        builder.finish()
    }

    /// [`Tensor::from_le_bytes`] of a part of `file`, which must lie within it. The tensor shares the file's memory,
    /// unless the part is not aligned for its dtype or has bytes that are no element of it.
    pub fn from_shared_bytes(
        dtype: DType,
        shape: &[usize],
        file: &SharedBytes,
        part: std::ops::Range<usize>,
    ) -> Result<Tensor, Diagnostic> {
        let bytes = &file[part.clone()];
        let is_aligned = bytes.as_ptr().addr().is_multiple_of(dtype.bytes().min(8));
        if !is_aligned || dtype.bits() < 8 || (dtype == DType::Bool && bytes.iter().any(|&byte| byte > 1)) {
            return Tensor::from_le_bytes(dtype, shape, bytes);
        }
        check_byte_count(dtype, shape, bytes.len())?;
        Ok(Tensor::new(dtype, Arc::new(FilePart { file: Arc::clone(file), part }), Layout::contiguous(shape)))
    }

    /// A tensor of this one's dtype and shape that stores nothing: `element` gives each value when it is read.
    pub fn derived(&self, element: impl Fn(usize) -> Scalar + Send + Sync + 'static) -> Tensor {
        Tensor::new(self.dtype, Arc::new(Derived(Box::new(element))), Layout::contiguous(self.shape()))
    }

    pub fn scalar(dtype: DType, value: Scalar) -> Tensor {
        Tensor::small(dtype, &[], &[value])
    }

    /// A vector of integers, such as axes or a shape.
    pub fn int_vector(dtype: DType, values: &[i64]) -> Tensor {
        Tensor::small(dtype, &[values.len()], &Vec::from_iter(values.iter().map(|&value| Scalar::Int(value.into()))))
    }

    fn small(dtype: DType, shape: &[usize], values: &[Scalar]) -> Tensor {
        let mut buffer = Buffer::new(values.len() * dtype.bytes());
        values.iter().for_each(|&value| element::append(dtype, &mut buffer, value));
        Tensor::new(dtype, Arc::new(buffer), Layout::contiguous(shape))
    }

    /// A number that a tensor shares with its clones and reshapes, and with no other while it lives. Any other view
    /// has its own, since its flat indices mean other elements.
    pub fn address(&self) -> usize {
        Arc::as_ptr(&self.original).addr()
    }

    /// The memory that this tensor keeps alive. A slice may keep much more than it shows, and a broadcast much less.
    pub fn allocation(&self) -> Allocation {
        self.storage.allocation()
    }

    pub fn dtype(&self) -> DType {
        self.dtype
    }

    pub fn shape(&self) -> &[usize] {
        &self.layout.shape
    }

    /// Where the elements lie in the buffer.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// Whether the elements lie side by side in row-major order.
    pub fn is_contiguous(&self) -> bool {
        self.is_contiguous
    }

    pub fn rank(&self) -> usize {
        self.shape().len()
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn ty(&self) -> TensorType {
        TensorType::new(self.dtype, self.shape())
    }

    /// The element at a flat index, which must be in range.
    pub fn get(&self, index: usize) -> Scalar {
        assert!(index < self.len, "the index is in range");
        let cell = if self.is_contiguous { self.layout.offset as usize + index } else { self.layout.source(index) };
        self.storage.read(self.dtype, cell)
    }

    /// Fills `words` with the [`Scalar::word`] of every `stride`th element from `first` on.
    pub fn read_words(&self, first: usize, stride: usize, words: &mut [u64]) {
        fn read<T: Copy>(elements: &[T], stride: usize, words: &mut [u64], word: impl Fn(T) -> u64) {
            words.iter_mut().enumerate().for_each(|(at, slot)| *slot = word(elements[at * stride]));
        }
        if let Some(singles) = self.as_slice::<f32>() {
            read(&singles[first..], stride, words, |x| f64::from(x).to_bits());
        } else if let Some(doubles) = self.as_slice::<f64>() {
            read(&doubles[first..], stride, words, f64::to_bits);
        } else {
            words.iter_mut().enumerate().for_each(|(at, word)| *word = self.get(first + at * stride).word());
        }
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

    /// The elements, if `T` is their type and they are stored contiguously. See [`Tensor::contiguous`].
    pub fn as_slice<T: Element>(&self) -> Option<&[T]> {
        T::slice_of(self.as_bytes().filter(|_| T::DTYPE == self.dtype)?)
    }

    /// The elements' bytes, if they are stored contiguously.
    pub fn as_bytes(&self) -> Option<&[u8]> {
        let bytes = self.storage.bytes().filter(|_| self.is_contiguous)?;
        let width = self.dtype.bytes();
        Some(&bytes[self.layout.offset as usize * width..][..self.len * width])
    }

    /// The buffer and the strides, as the kernels take them. A derived tensor has none.
    pub fn strided(&self) -> Option<Strided<'_>> {
        let Layout { shape, strides, offset } = &*self.layout;
        Some(Strided {
            bytes: self.storage.bytes()?,
            format: element::format_of(self.dtype),
            shape,
            strides,
            offset: *offset,
        })
    }

    pub fn to_le_bytes(&self) -> Vec<u8> {
        if let Some(bytes) = self.contiguous().ok().as_ref().and_then(Tensor::as_bytes) {
            return bytes.to_vec();
        }
        self.iter().flat_map(|x| x.to_bits(self.dtype).to_le_bytes().into_iter().take(self.dtype.bytes())).collect()
    }
}

fn check_byte_count(dtype: DType, shape: &[usize], given: usize) -> Result<(), Diagnostic> {
    let needed = shape::checked_len(dtype, shape)? * dtype.bytes();
    if given != needed {
        return Err(Diagnostic::new(format!(
            "A tensor of {dtype} with shape {} takes {}, but the data has {given}.",
            shape::bracketed(shape),
            counted(needed, "byte"),
        )));
    }
    Ok(())
}

pub(super) fn check_count(dtype: DType, shape: &[usize], given: usize) -> Result<(), Diagnostic> {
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
            && self.shape() == other.shape()
            && (Arc::ptr_eq(&self.storage, &other.storage) && self.layout == other.layout
                || self.as_bytes().is_some_and(|bytes| Some(bytes) == other.as_bytes())
                || self.iter().zip(other.iter()).all(|(a, b)| a.identical(b)))
    }
}

impl Eq for Tensor {}

/// Nested lists on one line. A precision, as in `{:.8}`, is the most elements to write before `…`.
impl fmt::Display for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn nested(x: &Tensor, axis: usize, next: &mut usize, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            let Some(&size) = x.shape().get(axis) else {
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
        write!(f, "{}{} {self:.64}", self.dtype, shape::bracketed(self.shape()))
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
    fn any_byte_but_0_is_true() {
        let x = Tensor::from_le_bytes(DType::Bool, &[3], &[0, 1, 7]).unwrap();
        assert_eq!(x.as_slice::<bool>().unwrap(), [false, true, true]);
    }

    #[test]
    fn display_can_be_cut_short() {
        let x = Tensor::from_vec(&[2, 3], vec![1, 2, 3, 4, 5, 6]).unwrap();
        assert_eq!(format!("{x} {x:.4}"), "[[1, 2, 3], [4, 5, 6]] [[1, 2, 3], [4, …]]");
    }
}
