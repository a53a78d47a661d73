//! How one element of each dtype is stored.

use half::{bf16, f16};
use stepfold_kernels::{Buffer, Format};
use zerocopy::{FromBytes, Immutable, IntoBytes, TryFromBytes};

use super::{Complex, DType, Scalar};

const _: () = assert!(cfg!(target_endian = "little"), "a buffer holds the bytes that files do");

/// The Rust type that stores one dtype.
pub trait Element: Copy + Send + Sync + IntoBytes + Immutable + 'static {
    const DTYPE: DType;

    fn widen(self) -> Scalar;

    /// Converts as [`Scalar::to`] does.
    fn narrow(value: Scalar) -> Self;

    /// The elements that these bytes hold, if they are aligned.
    fn slice_of(bytes: &[u8]) -> Option<&[Self]>;
}

/// What the kernels call a dtype.
pub fn format_of(dtype: DType) -> Format {
    match dtype {
        DType::Bool => Format::Bool,
        DType::Int8 => Format::I8,
        DType::Int16 => Format::I16,
        DType::Int32 => Format::I32,
        DType::Int64 => Format::I64,
        DType::UInt8 => Format::U8,
        DType::UInt16 => Format::U16,
        DType::UInt32 => Format::U32,
        DType::Float16 => Format::F16,
        DType::BFloat16 => Format::BF16,
        DType::Float32 => Format::F32,
        DType::Float64 => Format::F64,
        _ => Format::Opaque(dtype.bytes() as u8),
    }
}

trait Stored: Sized {
    fn read(bytes: &[u8], index: usize) -> Self;
    fn all(bytes: &[u8]) -> Option<&[Self]>;
}

macro_rules! stored_plainly {
    ($($type:ty),*) => {$(
        impl Stored for $type {
            #[inline]
            fn read(bytes: &[u8], index: usize) -> Self {
                zerocopy::transmute!(bytes.as_chunks::<{ size_of::<$type>() }>().0[index])
            }

            fn all(bytes: &[u8]) -> Option<&[Self]> {
                if bytes.is_empty() { Some(&[]) } else { <[Self]>::ref_from_bytes(bytes).ok() }
            }
        }
    )*};
}

stored_plainly!(i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64, [f32; 2], [f64; 2]);

impl Stored for bool {
    fn read(bytes: &[u8], index: usize) -> bool {
        bytes[index] != 0
    }

    fn all(bytes: &[u8]) -> Option<&[bool]> {
        <[bool]>::try_ref_from_bytes(bytes).ok()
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

            fn slice_of(bytes: &[u8]) -> Option<&[Self]> {
                Stored::all(bytes)
            }
        })*

        pub(super) fn read(dtype: DType, bytes: &[u8], index: usize) -> Scalar {
            match dtype {
                $(DType::$dtype => <$type as Stored>::read(bytes, index).widen(),)*
                _ => Scalar::from_bits(bytes[index].into(), dtype),
            }
        }

        pub(super) fn append(dtype: DType, buffer: &mut Buffer, value: Scalar) {
            match dtype {
                $(DType::$dtype => {
                    let bytes: [u8; size_of::<$type>()] = zerocopy::transmute!(<$type>::narrow(value));
                    buffer.extend(&bytes);
                })*
                // A narrow dtype has no Rust type. Its bits are the low ones of a byte.
                _ => buffer.extend(&[value.to_bits(dtype) as u8]),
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
    Complex64: [f32; 2], |x| Scalar::Complex(Complex::new(x[0].into(), x[1].into())),
        |v| [f32::narrow(v), v.as_complex().im as f32];
    Complex128: [f64; 2], |x| Scalar::Complex(Complex::new(x[0], x[1])), |v| [v.as_complex().re, v.as_complex().im];
}
