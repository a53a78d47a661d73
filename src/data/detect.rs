//! Which reader a text or a file needs.

use super::archive::Archive;
use super::choice::{self, Entry};
use super::{Claim, ReadOptions, Reading, Refusal, dense, literal, npy, row, safetensors, table, xlsx};
use stepfold_base::diagnostic::Diagnostic;
use stepfold_base::limits::MAX_TEXT_BYTES;
use stepfold_base::text::is_binary;
use stepfold_formats::protobuf::{self, schema};
use stepfold_formats::text_of;

const OPEN_IN_PAGE: &str = "Open it in the page, or save its pixels with `np.save`.";
const SAVE_WITH_NUMPY: &str = "Load it in Python, and save the array with `np.save`.";

/// The first bytes of files that people try, what they are, and what to do instead.
const UNREADABLE: [(&[u8], &str, &str); 10] = [
    (b"\x89PNG", "a PNG image", OPEN_IN_PAGE),
    (b"\xff\xd8\xff", "a JPEG image", OPEN_IN_PAGE),
    (b"GIF8", "a GIF image", OPEN_IN_PAGE),
    (b"\x1f\x8b", "compressed with gzip", "Unpack it first."),
    (b"\xd0\xcf\x11\xe0", "an old or encrypted Excel workbook", "Save it as .xlsx or CSV, with no password."),
    (b"\x89HDF", "an HDF5 file", SAVE_WITH_NUMPY),
    (b"MATLAB ", "a MATLAB data file", "Paste what `mat2str(x)` prints."),
    (b"PAR1", "a Parquet file", SAVE_WITH_NUMPY),
    (b"\x80", "a Python pickle", SAVE_WITH_NUMPY),
    (b"%PDF", "a PDF document", "Copy the table out of it, and paste that."),
];

pub fn read(bytes: &[u8], options: &ReadOptions) -> Result<Reading, Refusal> {
    let name = options.name.as_deref().unwrap_or_default().to_lowercase();
    if safetensors::is_safetensors(bytes) {
        return safetensors::read(bytes, options);
    }
    if bytes.starts_with(npy::MAGIC) {
        return Ok(npy::read(bytes, options.dtype)?);
    }
    if bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"PK\x05\x06") {
        return read_zip(bytes, options);
    }
    let refusal = |what, remedy| Diagnostic::new(format!("This is {what}, which stepfold does not read. {remedy}"));
    if let Some((_, what, remedy)) = UNREADABLE.iter().find(|(magic, ..)| bytes.starts_with(magic)) {
        return Err(refusal(*what, *remedy).into());
    }
    if !is_binary(bytes) {
        return read_text(&text_of(bytes), options, &ALL);
    }
    // A TensorProto starts with the tag of its dtype.
    if bytes.starts_with(b"\x08") || name.ends_with(".pb") {
        let tensor = protobuf::tensor::decode(&protobuf::read_binary(bytes, &schema::TENSOR)?)?;
        return Ok(Reading::of(tensor, "TensorProto", Claim::Declared));
    }
    let remedy = "Use .npy, .npz, .safetensors, .xlsx, TensorProto, or text without control codes such as NUL.";
    Err(refusal("a kind of binary file", remedy).into())
}

type ReadText = fn(&str, &ReadOptions) -> Result<Reading, Refusal>;

/// The readers of what is not a typed list. They are passed in, so that a build can leave them out.
pub struct Readers {
    pub table: ReadText,
    /// For a tensor as a compiler prints it.
    pub dump: ReadText,
}

pub const ALL: Readers = Readers { table: table::read_text, dump: read_dump };

fn read_dump(text: &str, _: &ReadOptions) -> Result<Reading, Refusal> {
    if let Some(start) = text.find(dense::START).filter(|_| !starts_like_proto(text)) {
        return Ok(Reading::of(dense::read(text, start)?, "MLIR dense", Claim::Declared));
    }
    let tensor = protobuf::tensor::decode(&protobuf::read_text(text, &schema::TENSOR)?)?;
    Ok(Reading::of(tensor, "TensorProto text", Claim::Declared))
}

pub fn read_text(text: &str, options: &ReadOptions, readers: &Readers) -> Result<Reading, Refusal> {
    if text.len() > MAX_TEXT_BYTES {
        let limit = MAX_TEXT_BYTES >> 20;
        let message = format!("The text is longer than the limit of {limit} MiB. Save the data as .npy.");
        return Err(Diagnostic::new(message).into());
    }
    let read_table = readers.table;
    if starts_like_proto(text) || text.contains(dense::START) {
        (readers.dump)(text, options)
    } else if literal::starts_like_one(text) {
        let outcome = literal::read(text, options.dtype);
        outcome.or_else(|faults| if may_be_table(text) { read_table(text, options) } else { Err(faults.into()) })
    } else {
        row::read(text, options).map_or_else(|| read_table(text, options), |outcome| Ok(outcome?))
    }
}

/// A table may start like code: with a heading such as `Mass(kg)`, `[m]` or `<18`, a title `n = 5`, or R's `[1]`.
fn may_be_table(text: &str) -> bool {
    let mut lines = text.trim().split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty());
    let first = lines.next().unwrap_or_default();
    let is_r_vector = first.strip_prefix("[1] ").is_some_and(|rest| !rest.contains('['));
    if is_r_vector
        || first.starts_with("[,1]")
        || lines.clone().next_back().is_some_and(|last| last.contains("dtype: "))
    {
        return true;
    }
    let is_closed = first.matches(['[', '(', '{']).count() == first.matches([']', ')', '}']).count();
    // What starts with a whole list of numbers is a list with something after it.
    let opening = first.find([']', '}']).map(|end| &first[..=end]);
    let starts_with_list = opening.is_some_and(|list| literal::read(list, None).is_ok());
    let has_list = |line: &str| line.starts_with(['[', '{']) && !line.ends_with("columns]") || line.contains("([");
    is_closed && !starts_with_list && lines.clone().next().is_some() && !lines.any(has_list)
}

fn starts_like_proto(text: &str) -> bool {
    protobuf::first_field(text).is_some_and(|first| schema::TENSOR.fields.iter().any(|field| field.1 == first))
}

fn read_zip(bytes: &[u8], options: &ReadOptions) -> Result<Reading, Refusal> {
    let mut archive = Archive::open(bytes)?;
    if archive.position(xlsx::WORKBOOK).is_some() {
        return xlsx::read(bytes, &mut archive, options);
    }
    let arrays =
        archive.names.iter().enumerate().filter_map(|(at, name)| Some((at, name.strip_suffix(".npy")?.to_owned())));
    let (places, names): (Vec<usize>, Vec<String>) = arrays.unzip();
    if names.is_empty() && !archive.names.is_empty() {
        let message = if archive.names.iter().any(|name| name.ends_with("data.pkl")) {
            "This is a PyTorch checkpoint, which is pickled. Save it as safetensors, or one tensor with `np.save`."
        } else {
            "This zip archive is neither .npz nor .xlsx. Unpack it, or save a spreadsheet as .xlsx or CSV."
        };
        return Err(Diagnostic::new(message).into());
    }
    choice::gather("NumPy .npz", &names, options, &mut |at| match archive.unpack(places[at]) {
        Ok(bytes) => npy::read_entry(&bytes, options.dtype),
        Err(fault) => Entry::Data(Err(fault.into())),
    })
}
