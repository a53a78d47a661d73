//! NumPy's `.npy` files.

use npyz::{Endianness, NpyHeader, Order, TypeChar};

use super::choice::Entry;
use super::{NpyStream, Reading, dtype_names};
use stepfold_base::diagnostic::Diagnostic;
use stepfold_tensor::{DType, DTypes, Tensor, shape};

pub const MAGIC: &[u8] = b"\x93NUMPY";
/// What ml_dtypes calls float8_e5m2. Its other narrow dtypes are all `V1`.
const E5M2: &str = "f1";

pub struct Header {
    pub dtype: DType,
    pub shape: Vec<usize>,
    pub is_big_endian: bool,
    pub is_column_major: bool,
    pub notes: Vec<String>,
}

/// `asked` says what untyped bytes are.
pub fn read(bytes: &[u8], asked: Option<DType>) -> Result<Reading, Diagnostic> {
    NpyStream::open_as(bytes, bytes.len() as u64, asked)?.finish()
}

/// One array of a `.npz`.
pub fn read_entry(bytes: &[u8], asked: Option<DType>) -> Entry {
    match parse_header(bytes).ok().and_then(|(header, _)| other_contents(&header.dtype())) {
        Some(contents) => Entry::Other(holds(contents).message),
        None => Entry::Data(read(bytes, asked).map_err(Into::into)),
    }
}

/// The header, and the bytes after it.
pub fn header(bytes: &[u8], asked: Option<DType>) -> Result<(Header, &[u8]), Diagnostic> {
    let (header, data) = parse_header(bytes)?;
    let descr = match (header.dtype(), other_contents(&header.dtype())) {
        (npyz::DType::Plain(descr), None) => descr,
        (_, contents) => return Err(holds(contents.unwrap_or("records"))),
    };
    let code = format!("{}{}", descr.type_char(), descr.size_field());
    let mut notes = Vec::new();
    let dtype = if code == "V2" {
        notes.push("Took the two-byte elements as bfloat16, which .npy has no name for.".to_owned());
        DType::BFloat16
    } else if code == "V1" && descr_at(bytes, E5M2).is_some() {
        DType::Float8E5M2
    } else if code == "V1" {
        asked.filter(|dtype| dtype.is_narrow()).ok_or_else(|| {
            let lead = "The array holds untyped bytes, as NumPy saves the narrow dtypes, so it does not say which.";
            Diagnostic::new(format!("{lead} Choose its dtype: {}.", DTypes::NARROW))
        })?
    } else {
        dtype_names::from_numpy_code(&code).ok_or_else(|| holds(&format!("elements of type `{code}`")))?
    };
    let shape = shape::from_declared(dtype, &Vec::from_iter(header.shape().iter().copied().map(i128::from)))?;
    let is_big_endian = descr.endianness() == Endianness::Big;
    Ok((Header { dtype, shape, is_big_endian, is_column_major: header.order() == Order::Fortran, notes }, data))
}

/// Where a header that NumPy wrote gives this type.
pub fn descr_at(bytes: &[u8], code: &str) -> Option<usize> {
    const WITHIN: usize = 32;
    let quoted = [code.as_bytes(), b"'"].concat();
    bytes.windows(quoted.len()).take(WITHIN).position(|window| window == quoted)
}

fn parse_header(bytes: &[u8]) -> Result<(NpyHeader, &[u8]), Diagnostic> {
    /// NumPy itself reads no longer header unasked.
    const LONGEST: usize = 10_000;
    /// An array of numbers has two, its dict and its shape.
    const MOST_BRACKETS: usize = 6;
    let faulty = |why: &str| Diagnostic::new(format!("The .npy header cannot be read: {why}. Save the array again."));
    // npyz allocates the stated length, and its time doubles with each bracket that is nested.
    let text = match *bytes.strip_prefix(MAGIC).ok_or_else(|| Diagnostic::new("This is not a .npy file."))? {
        [1, _, a, b, ref rest @ ..] => rest.get(..u16::from_le_bytes([a, b]).into()),
        [_, _, a, b, c, d, ref rest @ ..] => rest.get(..u32::from_le_bytes([a, b, c, d]) as usize),
        _ => None,
    };
    let text = text.ok_or_else(|| Diagnostic::new("The .npy file is truncated inside its header. Save it again."))?;
    if text.iter().filter(|byte| b"([{".contains(byte)).count() > MOST_BRACKETS {
        return Err(holds("records"));
    } else if text.len() > LONGEST {
        return Err(faulty("it is too long"));
    }
    let (start, data) = bytes.split_at(MAGIC.len() + if bytes[MAGIC.len()] == 1 { 4 } else { 6 } + text.len());
    let mut start = start.to_vec();
    // npyz knows no float of one byte.
    if let Some(at) = descr_at(&start, E5M2) {
        start[at] = b'V';
    }
    let header = NpyHeader::from_reader(&start[..])
        .map_err(|error| faulty(error.to_string().split([':', '\n']).next().unwrap_or_default()))?;
    Ok((header, data))
}

/// What an array holds, if that is not numbers.
fn other_contents(dtype: &npyz::DType) -> Option<&'static str> {
    let npyz::DType::Plain(descr) = dtype else { return Some("records") };
    match descr.type_char() {
        TypeChar::Object => Some("pickled Python objects"),
        TypeChar::ByteStr | TypeChar::UnicodeStr => Some("strings"),
        TypeChar::DateTime | TypeChar::TimeDelta => Some("dates or times"),
        _ => None,
    }
}

fn holds(contents: &str) -> Diagnostic {
    Diagnostic::new(format!("The array holds {contents}. Save numbers, as in `np.save(path, x.astype(float))`."))
}

/// Version 1, byte for byte as NumPy writes it. A dtype that NumPy lacks is untyped bytes, as from `ml_dtypes`.
pub fn write(tensor: &Tensor) -> Vec<u8> {
    const ALIGNMENT: usize = 64;
    const BEFORE_HEADER: usize = MAGIC.len() + 4;
    /// NumPy leaves room for the first size to grow to this many digits.
    const GROWTH_DIGITS: usize = 21;
    let order = if tensor.dtype().bytes() == 1 { '|' } else { '<' };
    let code = dtype_names::numpy_code(tensor.dtype()).unwrap_or_else(|| format!("V{}", tensor.dtype().bytes()));
    let sizes: Vec<String> = tensor.shape().iter().map(ToString::to_string).collect();
    let tuple = sizes.join(", ") + if sizes.len() == 1 { "," } else { "" };
    let mut header = format!("{{'descr': '{order}{code}', 'fortran_order': False, 'shape': ({tuple}), }}");
    header += &" ".repeat(sizes.first().map_or(0, |first| GROWTH_DIGITS - first.len()));
    header += &" ".repeat(ALIGNMENT - (BEFORE_HEADER + header.len() + 1) % ALIGNMENT);
    header.push('\n');
    [MAGIC, &[1, 0], &(header.len() as u16).to_le_bytes(), header.as_bytes(), &tensor.to_le_bytes()].concat()
}
