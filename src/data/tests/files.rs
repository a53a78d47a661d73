//! `tests/record/files.py` writes the files that these tests read.

use super::*;

macro_rules! file {
    ($name:literal) => {
        include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/fixtures/files/", $name)).as_slice()
    };
}

fn keyed(bytes: &[u8], key: &str) -> String {
    outcome(bytes, &ReadOptions { key: Some(key.to_owned()), ..ReadOptions::default() })
}

#[test]
fn npy_is_written_as_numpy_writes_it() {
    let tensor = Tensor::from_vec(&[2, 3], vec![0i16, 1, 2, 3, 4, 5]).unwrap();
    assert_eq!(write::npy(&tensor), file!("range.npy"));
}

#[test]
fn a_file_with_several_tensors_offers_a_choice() {
    insta::assert_snapshot!(shown(file!("several.npz")), @r"
    weights complex64[2, 2] [[1+2j, 3+0j], [4+0j, 5+0j]]
    bias bfloat16[1] [0.5]
    “bias”: Took the two-byte elements as bfloat16, which .npy has no name for.
    Skipped “labels”: The array holds strings. Save numbers, as in `np.save(path, x.astype(float))`.
    ");
    assert_eq!(keyed(file!("several.safetensors"), "bias"), "bias float16[1] [0.5]");
    assert!(keyed(file!("several.safetensors"), "bais").ends_with("It holds bias and weights. Did you mean bias?"));
    assert!(keyed(b"[1]", "bias").contains("with no name"));
}

#[test]
fn each_sheet_is_a_table() {
    insta::assert_snapshot!(keyed(file!("sheets.xlsx"), "R&D"), @r"
    R&D float64[2, 2] [[1.5, 2], [3, 4]]
    “R&D”: Skipped the title “Trial <7>”.
    “R&D”: Skipped the header “day a b”.
    “R&D”: Skipped 1 blank row.
    “R&D”: Skipped column “day”, which holds no numbers.
    ");
    assert_eq!(keyed(file!("sheets.xlsx"), "Flags"), "Flags bool[2] [true, false]");
    assert!(keyed(file!("sheets.xlsx"), "Empty").ends_with("The sheet holds no numbers."));
}

#[test]
fn a_faulty_sheet_is_not_passed_over_for_another() {
    assert!(shown(file!("sheets.xlsx")).starts_with("error at ``: “Typo”: Cell AB2: `4O` is not a number."));
    let first_only = ReadOptions { first_only: true, ..ReadOptions::default() };
    let refusal = read(file!("formulas.xlsx"), &first_only).unwrap_err();
    assert_eq!((refusal.key.as_deref(), refusal.keys.len()), (Some("Uncomputed"), 4));
}

#[test]
fn a_formula_counts_only_if_it_was_computed() {
    assert!(keyed(file!("sheets.xlsx"), "Formula").contains("Cell B1: The formula `=A1+1` was never computed."));
    assert!(keyed(file!("formulas.xlsx"), "Uncomputed").contains("Cell B2: The formula `=A2*2` was never computed."));
    assert!(keyed(file!("formulas.xlsx"), "Computed").starts_with("Computed float64[2, 2] [[1, 2], [3, 6]]"));
}

#[test]
fn an_archive_unpacks_to_no_more_than_it_states_or_the_limit() {
    const SIZE_FIELD: usize = 24;
    let entry = file!("several.npz").windows(4).position(|bytes| bytes == b"PK\x01\x02").unwrap();
    for (stated, fault) in [
        (3u32 << 30, "more than the limit of 1 GiB"),
        (9, "is larger than its declared"),
        (9999, "does not unpack to its stated size"),
    ] {
        let mut bytes = file!("several.npz").to_vec();
        bytes[entry + SIZE_FIELD..][..4].copy_from_slice(&stated.to_le_bytes());
        assert!(keyed(&bytes, "weights").contains(fault), "{}", keyed(&bytes, "weights"));
    }
}

#[test]
fn a_broken_protobuf_says_what_is_wrong_and_where() {
    for (bytes, fault) in [
        (&b"\x08\x01\x00\x01"[..], "at byte 2: illegal tag 0"),
        (b"\x08\x01\x2f\x01", "at byte 2: `float_val` has the wrong wire type, 7 (undefined) instead of 5 (fixed32)"),
        (b"\x08\x01\x18\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x01", "at byte 3: varint overflow"),
        (b"\x08\x01\x22\x08\0\0", "at byte 3: it is truncated, since a field needs 8 bytes and has 2"),
        (b"\x08\x01\x12\x03\x12\x01\x08", "at byte 7: it is truncated inside a varint"),
    ] {
        assert!(shown(bytes).contains(fault), "{}", shown(bytes));
    }
    assert_starts(&[
        ("dtype: DT_FLOT", "error at `DT_FLOT`: `DT_FLOT` is not a DataType, such as DT_FLOAT. Did you mean DT_FLOAT?"),
        ("dtype: DT_FLOAT flot_val: 1", "error at `flot_val`: TensorProto has no field `flot_val`. Did you mean"),
        ("dtype: DT_FLOAT int_val: 1", "error at `int_val: 1`: A tensor of float32 keeps its values in `float_val`"),
        ("dtype: DT_FLOAT tensor_shape {", "error at `{`: This message is never closed."),
    ]);
}

#[test]
fn a_damaged_file_gets_a_tensor_or_an_error() {
    for whole in [file!("range.npy"), file!("several.npz"), file!("several.safetensors"), file!("sheets.xlsx")] {
        for at in (0..whole.len()).step_by(1 + whole.len() / 300) {
            assert!(shown(&whole[..at]).starts_with("error") || shown(&whole[..at]).contains("Skipped"), "{at}");
            let mut flipped = whole.to_vec();
            flipped[at] ^= 0xff;
            assert!(!shown(flipped).is_empty());
        }
    }
}
