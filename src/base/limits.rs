//! The sizes past which a request is refused. The manual states each.

/// Axes of one tensor.
pub const MAX_RANK: usize = 32;
/// Brackets, regions or calls inside one another, in any parser.
pub const MAX_NESTING: usize = 256;
/// Parentheses and operators inside one another, in one rule.
pub const MAX_RULE_NESTING: usize = 100;
/// Bytes of typed or pasted text.
pub const MAX_TEXT_BYTES: usize = 64 << 20;
/// Bytes of one tensor: what the address space of this build can hold.
pub(crate) const MAX_TENSOR_BYTES: u64 = if usize::BITS == 32 { 4 << 30 } else { MAX_TENSOR_BYTES_ANYWHERE };
/// The same in a 64-bit build.
pub(crate) const MAX_TENSOR_BYTES_ANYWHERE: u64 = 16 << 30;
/// Bytes that a small file may grow to, by decompression or by repeating a value.
pub const MAX_UNPACKED_BYTES: u64 = 1 << 30;
/// Elements of all the tensors in one reply. JSON takes about a hundred bytes of memory for each.
pub const MAX_REPLY_ELEMENTS: u64 = 1 << 24;
/// Results of one op in a program.
pub const MAX_RESULTS: usize = 10_000;
/// Values in the tuples within one tuple, with a value that is there twice counted twice.
pub const MAX_TUPLE_PARTS: usize = 1000;
/// Nodes of one program.
pub const MAX_NODES: usize = 200_000;
/// Functions of one MLIR module.
pub const MAX_FUNCTIONS: usize = 10_000;
/// Rule firings in one rewrite.
pub const MAX_FIRINGS: usize = 1_000_000;
/// Sweeps of one rule set over a program in which a rule fires.
pub const MAX_SWEEPS: usize = 1000;
/// Work of one rule set, and how much more it may do for each node that it starts with, in the units of a budget.
pub const MAX_RULE_WORK: u64 = 1 << 26;
pub const MAX_RULE_WORK_PER_NODE: u64 = 1 << 15;
/// Steps of one op, such as the multiplications of a matrix product.
pub const MAX_STEPS: u64 = 1 << 35;
/// Elements that one run may compute in loops and repeated calls, with each op counting as 64 more.
pub const MAX_LOOP_WORK: u64 = 1 << 25;
/// Bytes of a run's values that are kept to be looked at. Any other is computed again when it is asked for.
pub const MAX_KEPT_BYTES: u64 = 256 << 20;
/// Values computed, and writes searched for a load, in one run of a Go function.
pub const MAX_GO_STEPS: u64 = 1_000_000;
/// Parameters of a Go function.
pub const MAX_GO_PARAMETERS: usize = 256;
/// Parts of a declared Go type, with every name in it written out.
pub const MAX_GO_TYPE_PARTS: usize = 1000;
/// Bytes of a Go function's results as S-expressions, where a shared value is written out each time.
pub const MAX_TERM_BYTES: usize = 1 << 20;
/// Elements of one input in the search for a difference between two programs.
pub const MAX_COMPARED_ELEMENTS: usize = 1 << 20;
/// Bytes of one lesson.
pub const MAX_LESSON_BYTES: usize = 256 << 10;
/// Questions and examples of one lesson.
pub const MAX_LESSON_BLOCKS: usize = 100;
/// Lists, quotes and emphasis inside one another, in a lesson.
pub const MAX_LESSON_NESTING: usize = 16;
/// Cells of a tensor that a lesson writes out or asks for.
pub const MAX_LESSON_CELLS: usize = 400;
