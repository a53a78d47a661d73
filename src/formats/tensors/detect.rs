//! Which reader a text or a file needs.

use super::archive::{self, Archive};
use super::{ReadOptions, Reading, choice, dense, literal, npy, safetensors, table, xlsx};
use crate::diagnostic::Diagnostic;
use crate::formats::protobuf::{self, schema};
use crate::formats::text_of;
use crate::limits::MAX_TEXT_BYTES;
use crate::tensor::DType;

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

pub fn read(bytes: &[u8], options: &ReadOptions) -> Result<Reading, Vec<Diagnostic>> {
    let name = options.name.as_deref().unwrap_or_default().to_lowercase();
    if safetensors::is_safetensors(bytes) {
        return safetensors::read(bytes, options.key.as_deref());
    }
    if bytes.starts_with(npy::MAGIC) {
        let mut notes = Vec::new();
        let tensor = npy::read(bytes, &mut notes)?;
        return Ok(Reading { notes, ..Reading::of(tensor, "NumPy .npy", true) });
    }
    if bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"PK\x05\x06") {
        return read_zip(bytes, options);
    }
    let refusal = |what, remedy| Diagnostic::new(format!("This is {what}, which stepfold does not read. {remedy}"));
    if let Some((_, what, remedy)) = UNREADABLE.iter().find(|(magic, ..)| bytes.starts_with(magic)) {
        return Err(refusal(*what, *remedy).into());
    }
    // A TensorProto starts with the tag of its dtype.
    let is_proto = bytes.starts_with(b"\x08") || name.ends_with(".pb");
    match protobuf::is_binary(bytes) {
        false => read_text(&text_of(bytes), options.dtype),
        true if is_proto => {
            let tensor = protobuf::tensor::decode(&protobuf::read_binary(bytes, &schema::TENSOR)?)?;
            Ok(Reading::of(tensor, "TensorProto", true))
        }
        true => {
            Err(refusal("a kind of binary file", "Use .npy, .npz, .safetensors, .xlsx, CSV or TensorProto.").into())
        }
    }
}

pub fn read_text(text: &str, dtype: Option<DType>) -> Result<Reading, Vec<Diagnostic>> {
    if text.len() > MAX_TEXT_BYTES {
        let limit = MAX_TEXT_BYTES >> 20;
        let message = format!("The text is longer than the limit of {limit} MiB. Save the data as .npy.");
        return Err(Diagnostic::new(message).into());
    }
    if starts_like_proto(text) {
        let tensor = protobuf::tensor::decode(&protobuf::read_text(text, &schema::TENSOR)?)?;
        Ok(Reading::of(tensor, "TensorProto text", true))
    } else if let Some(start) = text.find(dense::START) {
        Ok(Reading::of(dense::read(text, start)?, "MLIR dense", true))
    } else if literal::starts_like_one(text) {
        // A table's title may look like the start of code, as in `Mass(kg)` or `n = 5`.
        literal::read(text, dtype).or_else(|faults| {
            let has_title = text.trim_start().starts_with(char::is_alphabetic);
            let is_flat = !text.contains(['[', '{']) && text.trim().contains(['\n', '\r']);
            if has_title && is_flat { table::read(text, dtype).map_err(|_| faults) } else { Err(faults) }
        })
    } else {
        table::read(text, dtype)
    }
}

fn starts_like_proto(text: &str) -> bool {
    protobuf::first_field(text).is_some_and(|first| schema::TENSOR.fields.iter().any(|field| field.1 == first))
}

fn read_zip(bytes: &[u8], options: &ReadOptions) -> Result<Reading, Vec<Diagnostic>> {
    let zip = archive::locate(bytes)?;
    let mut archive = Archive::list(&zip)?;
    if archive.position(xlsx::WORKBOOK).is_some() {
        return xlsx::read(&mut archive, options);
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
    choice::gather("NumPy .npz", &names, options.key.as_deref(), &mut |at, notes| {
        npy::read(&archive.unpack(places[at])?, notes)
    })
}
