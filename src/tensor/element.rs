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

/// A vector of any [`Element`].
pub(super) trait Storage: Any + Send + Sync {
    fn count(&self) -> usize;
    fn read(&self, index: usize) -> Scalar;
    fn append(&mut self, value: Scalar);
    /// False when there is no memory for `count` more elements.
    fn make_room(&mut self, count: usize) -> bool;
}

impl<T: Element> Storage for Vec<T> {
    fn count(&self) -> usize {
        self.len()
    }

    fn read(&self, index: usize) -> Scalar {
        self[index].widen()
    }

    fn append(&mut self, value: Scalar) {
        self.push(T::narrow(value));
    }

    fn make_room(&mut self, count: usize) -> bool {
        self.try_reserve_exact(count).is_ok()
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

        pub(super) fn empty_storage(dtype: DType) -> Box<dyn Storage> {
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
