//! A record of one run of a script or a program, from which any step can be shown and any cell explained.
//!
//! Whatever runs the code writes into a [`Recording`] at three levels.
//!
//! - **Values.** Each is a tensor that never changes. It is given ([`Recording::given`]), or made from earlier ones by
//!   one primitive ([`Recording::apply`]). Sources and Step into follow these alone.
//! - **Arrays.** An [`Array`] is a [`StorageId`] and a layout, so views alias. [`Recording::read`] gives its value now.
//!   A write makes a new value of the whole storage ([`Recording::overwrite`]), which every view of it then sees.
//! - **Ops.** One is what the user called: `softmax`, `@`, `x[0]`, `x[0] = 1`, a layer. Its primitives are those applied
//!   between [`Recording::begin_op`] and [`Recording::end_op`]. Each is a step of the timeline. An op that begins inside
//!   another is only a part of it.
//!
//! Around those, [`Recording::begin_statement`], [`Recording::bind`], [`Recording::print`] and the calls say where the
//! run is. Operands need no names: the views find them from the variables and the source text.

mod axes;
mod flow;
mod formula;
mod gradients;
mod influence;
mod names;
mod op;
mod piece;
mod recording;
mod snapshot;
#[cfg(test)]
mod tests;
mod timeline;
mod trouble;
mod values;
mod variables;

pub use axes::{AxisNames, AxisRole};
pub use flow::Lit;
pub use gradients::BackwardNames;
pub use names::{Named, fill, mentions, short_number};
pub use op::{Backward, Op, OpId, Operand, Share, Stage};
pub use piece::Piece;
pub use recording::{Clash, ClashSide, Fault, Input, Recording, Step};
pub use snapshot::{Array, Snapshot, StorageId};
pub use stepfold_ops::primitive::ValueId;
pub use timeline::{Moment, Visible};
pub use trouble::{Cause, Trouble};
pub use variables::{AxisLabels, Binding};
