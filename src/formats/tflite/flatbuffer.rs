//! Reading a FlatBuffer in place. Every offset is checked, so a damaged file gives an error.

use std::borrow::Cow;

use stepfold_base::diagnostic::Diagnostic;

pub type Read<T> = Result<T, Diagnostic>;

pub fn damaged(what: &str) -> Diagnostic {
    Diagnostic::new(format!("The .tflite file is damaged or cut short: {what}. Save or download it again."))
}

/// A number that a field or a vector holds.
pub trait Number: Sized + Copy {
    fn decode(bytes: &[u8]) -> Option<Self>;
}

macro_rules! numbers {
    ($($type:ty),*) => {$(
        impl Number for $type {
            fn decode(bytes: &[u8]) -> Option<Self> {
                bytes.first_chunk().copied().map(<$type>::from_le_bytes)
            }
        }
    )*};
}

numbers!(u8, u16, i32, u32, i64, u64, f32);

fn outside() -> Diagnostic {
    damaged("a part of it lies past its end")
}

fn number_at<T: Number>(file: &[u8], at: usize) -> Read<T> {
    file.get(at..).and_then(T::decode).ok_or_else(outside)
}

/// Where the offset at `at` points.
fn target(file: &[u8], at: usize) -> Read<usize> {
    at.checked_add(number_at::<u32>(file, at)? as usize).filter(|&target| target < file.len()).ok_or_else(outside)
}

/// Fields by their numbers in the schema. The default table has none.
#[derive(Clone, Copy, Default)]
pub struct Table<'f> {
    file: &'f [u8],
    start: usize,
    /// Two bytes for each field: how far from the start it lies, or 0.
    places: &'f [u8],
}

impl<'f> Table<'f> {
    pub fn root(file: &'f [u8]) -> Read<Table<'f>> {
        Table::pointed_to(file, 0)
    }

    fn pointed_to(file: &'f [u8], at: usize) -> Read<Table<'f>> {
        let start = target(file, at)?;
        let directory =
            usize::try_from(start as i64 - i64::from(number_at::<i32>(file, start)?)).map_err(|_| outside())?;
        let size = usize::from(number_at::<u16>(file, directory)?);
        Ok(Table { file, start, places: file[directory..].get(4..size).ok_or_else(outside)? })
    }

    fn place(self, field: usize) -> Option<usize> {
        let offset = u16::decode(self.places.get(2 * field..)?).filter(|&offset| offset != 0)?;
        Some(self.start + usize::from(offset))
    }

    pub fn has(self, field: usize) -> bool {
        self.place(field).is_some()
    }

    pub fn number<T: Number>(self, field: usize, default: T) -> Read<T> {
        self.place(field).map_or(Ok(default), |at| number_at(self.file, at))
    }

    /// A field that numbers something, and is 0 by default.
    pub fn index(self, field: usize) -> Read<usize> {
        Ok(self.number(field, 0u32)? as usize)
    }

    pub fn table(self, field: usize) -> Read<Table<'f>> {
        self.place(field).map_or(Ok(Table::default()), |at| Table::pointed_to(self.file, at))
    }

    /// Where a vector's elements of this width start, and their bytes.
    fn vector(self, field: usize, width: usize) -> Read<(usize, &'f [u8])> {
        let Some(at) = self.place(field) else { return Ok((0, &[])) };
        let at = target(self.file, at)?;
        let size = (number_at::<u32>(self.file, at)? as usize).checked_mul(width);
        Ok((at + 4, size.and_then(|size| self.file[at + 4..].get(..size)).ok_or_else(outside)?))
    }

    pub fn bytes(self, field: usize) -> Read<&'f [u8]> {
        Ok(self.vector(field, 1)?.1)
    }

    pub fn string(self, field: usize) -> Read<Cow<'f, str>> {
        self.bytes(field).map(String::from_utf8_lossy)
    }

    pub fn numbers<T: Number>(self, field: usize) -> Read<Vec<T>> {
        Ok(self.vector(field, size_of::<T>())?.1.chunks(size_of::<T>()).filter_map(T::decode).collect())
    }

    pub fn tables(self, field: usize) -> Read<Tables<'f>> {
        let (start, offsets) = self.vector(field, 4)?;
        Ok(Tables { file: self.file, start, len: offsets.len() / 4 })
    }
}

#[derive(Clone, Copy)]
pub struct Tables<'f> {
    file: &'f [u8],
    start: usize,
    len: usize,
}

impl<'f> Tables<'f> {
    /// `what` is what a complaint calls one of them.
    pub fn get(self, index: usize, what: &str) -> Read<Table<'f>> {
        if index >= self.len {
            return Err(damaged(&format!("it has no {what} number {index}")));
        }
        Table::pointed_to(self.file, self.start + 4 * index)
    }

    pub fn iter(self) -> impl Iterator<Item = Read<Table<'f>>> {
        (0..self.len).map(move |index| self.get(index, "table"))
    }
}
