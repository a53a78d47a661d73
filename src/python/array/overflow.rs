//! A float that an integer dtype cannot hold. The libraries leave that to the processor, and these are x86's answers.

use stepfold_ops::primitive::Function;
use stepfold_tensor::{DType, Scalar};

/// The processor converts to 32 or 64 bits, with the least integer for what does not fit. A narrower dtype keeps the low bits.
pub static WRAPPING_CAST: Function = Function::new("wrapping_cast", "cast({x})", |p| {
    let wide = if p.result.bits() == 64 || p.result == DType::UInt32 { DType::Int64 } else { DType::Int32 };
    match [p.result, wide].into_iter().find(|&dtype| fits(p.x, dtype)) {
        Some(dtype) => p.x.to(dtype).to(p.result),
        None => Scalar::range(wide).0.to(p.result),
    }
})
.remarking(|p| {
    let remark = || format!("{} cannot hold it. This is what x86 gives, and other processors may differ.", p.result);
    (!fits(p.x, p.result)).then(remark)
});

/// Whether the float's whole part is one of the dtype's integers.
pub fn fits(x: Scalar, dtype: DType) -> bool {
    let (least, greatest) = Scalar::range(dtype);
    // In float64 the greatest integer of 64 bits is already one too many.
    (least.as_f64()..greatest.as_f64() + 1.0).contains(&x.as_f64().trunc())
}
