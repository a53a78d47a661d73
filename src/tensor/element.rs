//! How elements are stored: one vector type per dtype.

use std::any::Any;

use half::{bf16, f16};
use num_complex::Complex32;

use super::{Complex, DType, Scalar};

/// The Rust type that stores one dtype.
pub trait Element: Copy + Send + Sync + 'static {
    const DTYPE: DType;

    fn widen(self) -> Scalar;

    /// Converts as [`Scalar::to`] does.
    fn narrow(value: Scalar) -> Self;
}

trait FromBytes {
    fn from_le(bytes: &[u8]) -> Self;
}

/// The elements of a tensor.
pub(super) trait Storage: Any + Send + Sync {
    fn count(&self) -> usize;
    fn read(&self, index: usize) -> Scalar;

    fn read_words(&self, first: usize, stride: usize, words: &mut [u64]) {
        words.iter_mut().enumerate().for_each(|(at, word)| *word = self.read(first + at * stride).word());
    }
}

/// A vector of any [`Element`].
pub(super) trait Growing: Storage {
    fn append(&mut self, value: Scalar);
    /// `bytes` holds whole elements.
    fn append_le_bytes(&mut self, bytes: &[u8]);
    /// Copies the last element until there are `count`.
    fn repeat_last(&mut self, count: usize);
    /// False when there is no memory for `count` more elements.
    fn make_room(&mut self, count: usize) -> bool;
}

impl<T: Element> Storage for Vec<T> {
    fn count(&self) -> usize {
        self.len()
    }

    #[inline]
    fn read(&self, index: usize) -> Scalar {
        self[index].widen()
    }
}

impl<T: Element + FromBytes> Growing for Vec<T> {
    fn append(&mut self, value: Scalar) {
        self.push(T::narrow(value));
    }

    fn append_le_bytes(&mut self, bytes: &[u8]) {
        self.extend(bytes.chunks_exact(size_of::<T>()).map(T::from_le));
    }

    fn repeat_last(&mut self, count: usize) {
        let Some(last) = self.len().checked_sub(1) else { return };
        while self.len() < count {
            self.extend_from_within(last..self.len().min(last + count - self.len()));
        }
    }

    fn make_room(&mut self, count: usize) -> bool {
        self.try_reserve_exact(count).is_ok()
    }
}

/// Elements that are worked out each time that they are read.
pub(super) struct Derived(pub usize, pub Box<dyn Fn(usize) -> Scalar + Send + Sync>);

impl Storage for Derived {
    fn count(&self) -> usize {
        self.0
    }

    fn read(&self, index: usize) -> Scalar {
        self.1(index)
    }
}

macro_rules! numbers_from_bytes {
    ($($type:ty),*) => {$(
        impl FromBytes for $type {
            #[inline]
            fn from_le(bytes: &[u8]) -> Self {
                <$type>::from_le_bytes(bytes.try_into().unwrap_or_default())
            }
        }
    )*};
}

numbers_from_bytes!(i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64);

impl FromBytes for bool {
    fn from_le(bytes: &[u8]) -> Self {
        bytes[0] != 0
    }
}

impl<T: FromBytes> FromBytes for num_complex::Complex<T> {
    fn from_le(bytes: &[u8]) -> Self {
        let (re, im) = bytes.split_at(size_of::<T>());
        num_complex::Complex::new(T::from_le(re), T::from_le(im))
    }
}

macro_rules! elements {
    ($($dtype:ident: $type:ty, |$x:ident| $widen:expr, |$value:ident| $narrow:expr;)*) => {
        $(impl Element for $type {
            const DTYPE: DType = DType::$dtype;

            fn widen(self) -> Scalar {
                let $x = self;
                $widen
            }

            fn narrow($value: Scalar) -> Self {
                $narrow
            }
        })*

        pub(super) fn empty_storage(dtype: DType) -> Box<dyn Growing> {
            match dtype {
                $(DType::$dtype => Box::new(Vec::<$type>::new()),)*
            }
        }
    };
}

elements! {
    Bool: bool, |x| Scalar::Bool(x), |v| v.as_bool();
    Int8: i8, |x| Scalar::Int(x.into()), |v| v.as_int() as i8;
    Int16: i16, |x| Scalar::Int(x.into()), |v| v.as_int() as i16;
    Int32: i32, |x| Scalar::Int(x.into()), |v| v.as_int() as i32;
    Int64: i64, |x| Scalar::Int(x.into()), |v| v.as_int() as i64;
    UInt8: u8, |x| Scalar::Int(x.into()), |v| v.as_int() as u8;
    UInt16: u16, |x| Scalar::Int(x.into()), |v| v.as_int() as u16;
    UInt32: u32, |x| Scalar::Int(x.into()), |v| v.as_int() as u32;
    UInt64: u64, |x| Scalar::Int(x.into()), |v| v.as_int() as u64;
    Float16: f16, |x| Scalar::Float(x.to_f32().into()), |v| f16::from_f32(f32::narrow(v));
    BFloat16: bf16, |x| Scalar::Float(x.to_f32().into()), |v| bf16::from_f32(f32::narrow(v));
    Float32: f32, |x| Scalar::Float(x.into()), |v| v.to(DType::Float32).as_f64() as f32;
    Float64: f64, |x| Scalar::Float(x), |v| v.as_f64();
    Complex64: Complex32, |x| Scalar::Complex(Complex::new(x.re.into(), x.im.into())),
        |v| Complex32::new(f32::narrow(v), v.as_complex().im as f32);
    Complex128: Complex, |x| Scalar::Complex(x), |v| v.as_complex();
}
