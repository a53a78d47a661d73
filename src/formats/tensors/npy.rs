//! NumPy's `.npy` files.

use super::cells::excerpt;
use super::{NpyStream, dtype_names};
use crate::diagnostic::Diagnostic;
use crate::tensor::{DType, Tensor, shape};

pub const MAGIC: &[u8] = b"\x93NUMPY";

pub struct Header {
    pub dtype: DType,
    pub shape: Vec<usize>,
    pub is_big_endian: bool,
    pub is_column_major: bool,
    pub notes: Vec<String>,
}

pub fn read(bytes: &[u8], notes: &mut Vec<String>) -> Result<Tensor, Diagnostic> {
    let mut reading = NpyStream::open(bytes, bytes.len() as u64)?.finish()?;
    notes.append(&mut reading.notes);
    Ok(reading.tensors.swap_remove(0).1)
}

/// The header, and the bytes after it.
pub fn header(bytes: &[u8]) -> Result<(Header, &[u8]), Diagnostic> {
    let (header, data) = split(bytes)?;
    let header = String::from_utf8_lossy(header);
    let broken = |key| Diagnostic::new(format!("The .npy header has no readable `{key}`. Save the array again."));
    let descr = entry(&header, "descr").ok_or_else(|| broken("descr"))?;
    let sizes = entry(&header, "shape").and_then(sizes).ok_or_else(|| broken("shape"))?;
    let is_column_major = entry(&header, "fortran_order").ok_or_else(|| broken("fortran_order"))?.starts_with("True");
    let code = descr.strip_prefix(['\'', '"']).and_then(|rest| rest.split(['\'', '"']).next()).unwrap_or("[");
    let mut notes = Vec::new();
    let dtype = dtype_of(code.trim_start_matches(['<', '>', '|', '=']), &mut notes)?;
    let shape = shape::from_declared(dtype, &sizes)?;
    Ok((Header { dtype, shape, is_big_endian: code.starts_with('>'), is_column_major, notes }, data))
}

fn split(bytes: &[u8]) -> Result<(&[u8], &[u8]), Diagnostic> {
    let parts = match *bytes.strip_prefix(MAGIC).ok_or_else(|| Diagnostic::new("This is not a .npy file."))? {
        [1, _, a, b, ref rest @ ..] => rest.split_at_checked(u16::from_le_bytes([a, b]).into()),
        [2 | 3, _, a, b, c, d, ref rest @ ..] => rest.split_at_checked(u32::from_le_bytes([a, b, c, d]) as usize),
        [version @ (0 | 4..), ..] => {
            return Err(Diagnostic::new(format!("The .npy file has version {version}, and stepfold reads 1 to 3.")));
        }
        _ => None,
    };
    parts.ok_or_else(|| Diagnostic::new("The .npy file is truncated inside its header. Save it again."))
}

/// What follows a key of the header, which is a Python dict.
fn entry<'h>(header: &'h str, key: &str) -> Option<&'h str> {
    Some(header.split_once(key)?.1.split_once(':')?.1.trim_start())
}

fn sizes(tuple: &str) -> Option<Vec<i128>> {
    let words = tuple.strip_prefix('(')?.split_once(')')?.0.split(',').map(str::trim);
    // Python 2 wrote `3L`.
    words.filter(|word| !word.is_empty()).map(|word| word.trim_end_matches('L').parse().ok()).collect()
}

fn dtype_of(code: &str, notes: &mut Vec<String>) -> Result<DType, Diagnostic> {
    if code == "V2" {
        notes.push("Took the two-byte elements as bfloat16, which .npy has no name for.".to_owned());
        return Ok(DType::BFloat16);
    }
    dtype_names::from_npy_descr(code).ok_or_else(|| {
        let contents = match code.chars().next() {
            Some('O') => "pickled Python objects".to_owned(),
            Some('U' | 'S') => "strings".to_owned(),
            Some('M' | 'm') => "dates or times".to_owned(),
            Some('[') => "records".to_owned(),
            _ => format!("elements of type `{}`", excerpt(code)),
        };
        Diagnostic::new(format!("The array holds {contents}. Save numbers, as in `np.save(path, x.astype(float))`."))
    })
}

/// Version 1, byte for byte as NumPy writes it. bfloat16 is `V2`, as it is from `ml_dtypes`.
pub fn write(tensor: &Tensor) -> Vec<u8> {
    const ALIGNMENT: usize = 64;
    const BEFORE_HEADER: usize = MAGIC.len() + 4;
    /// NumPy leaves room for the first size to grow to this many digits.
    const GROWTH_DIGITS: usize = 21;
    let order = if tensor.dtype().bytes() == 1 { '|' } else { '<' };
    let code = dtype_names::numpy_code(tensor.dtype()).unwrap_or_else(|| "V2".to_owned());
    let sizes: Vec<String> = tensor.shape().iter().map(ToString::to_string).collect();
    let tuple = sizes.join(", ") + if sizes.len() == 1 { "," } else { "" };
    let mut header = format!("{{'descr': '{order}{code}', 'fortran_order': False, 'shape': ({tuple}), }}");
    header += &" ".repeat(sizes.first().map_or(0, |first| GROWTH_DIGITS - first.len()));
    header += &" ".repeat(ALIGNMENT - (BEFORE_HEADER + header.len() + 1) % ALIGNMENT);
    header.push('\n');
    [MAGIC, &[1, 0], &(header.len() as u16).to_le_bytes(), header.as_bytes(), &tensor.to_le_bytes()].concat()
}
