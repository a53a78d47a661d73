//! Stands in for the table of Unicode's names, which is 400 KB of the download and serves only `"\N{…}"`.

pub fn character(_name: &str) -> Option<char> {
    None
}
