//! Stands in for the crate with which Ruff's parser grows its stack. WebAssembly's call stack cannot grow, so deep
//! nesting is refused before parsing, and the real crate's C and assembly would be built for nothing.

pub fn maybe_grow<R>(_red_zone: usize, _stack_size: usize, work: impl FnOnce() -> R) -> R {
    work()
}
