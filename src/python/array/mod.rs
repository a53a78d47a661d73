//! Arrays and tensors: what NumPy and PyTorch share.
//!
//! An [`Array`] is a layout over a storage of the recording, so views alias. A lowering reads arrays into values
//! ([`Interpreter::read`]), works on those with primitives (`lower`), and makes an array of its last value
//! ([`Interpreter::result`]) or writes it into one ([`Interpreter::write`]).

mod convert;
pub mod create;
pub mod index;
pub mod join;
mod lower;
mod overflow;
pub mod pointwise;
pub mod products;
pub mod reduce;
pub mod search;
pub mod solve;
pub mod views;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use stepfold_base::diagnostic::Span;
use stepfold_ops::primitive::{Indexing, Primitive};
use stepfold_tensor::{DType, Layout, Scalar, Tensor, shape};
use stepfold_trace::{Array as Place, ValueId};

pub use convert::dtype_of;
pub use lower::{broadcast_shapes, shape_text};
pub use stepfold_script::promote;

use crate::Library;
use crate::error::{Result, raise};
use crate::interpreter::Interpreter;
use crate::torch::{self, hooks};
use crate::value::Value;

/// Clones are the same object, as two names for one array are.
#[derive(Clone)]
pub struct Array(Rc<Object>);

struct Object {
    library: Library,
    /// Arrays are numbered as they are made.
    number: u64,
    dtype: Cell<DType>,
    place: RefCell<Place>,
    access: Cell<Access>,
    /// For one of NumPy's views, the array that owns the storage.
    base: RefCell<Option<Array>>,
    spelling: Cell<Span>,
    tracking: RefCell<torch::Tracking>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Writable,
    ReadOnly,
    /// A NumPy scalar, which never changes.
    Scalar,
}

impl Array {
    pub fn library(&self) -> Library {
        self.0.library
    }

    pub fn dtype(&self) -> DType {
        self.0.dtype.get()
    }

    pub fn place(&self) -> Place {
        self.0.place.borrow().clone()
    }

    pub fn layout(&self) -> Layout {
        self.0.place.borrow().layout.clone()
    }

    pub fn shape(&self) -> Vec<usize> {
        self.0.place.borrow().layout.shape.clone()
    }

    pub fn rank(&self) -> usize {
        self.0.place.borrow().layout.shape.len()
    }

    /// The number of cells.
    pub fn size(&self) -> usize {
        self.0.place.borrow().layout.len()
    }

    pub fn is_contiguous(&self) -> bool {
        views::is_row_major(&self.0.place.borrow().layout)
    }

    pub(crate) fn is_numpy_scalar(&self) -> bool {
        self.0.access.get() == Access::Scalar
    }

    pub(crate) fn is_writable(&self) -> bool {
        self.0.access.get() == Access::Writable
    }

    pub(crate) fn base(&self) -> Option<Array> {
        self.0.base.borrow().clone()
    }

    pub(crate) fn with_access(self, access: Access) -> Array {
        self.0.access.set(access);
        self
    }

    pub(crate) fn shares_storage(&self, other: &Array) -> bool {
        self.0.place.borrow().storage == other.0.place.borrow().storage
    }

    pub fn address(&self) -> usize {
        Rc::as_ptr(&self.0).addr()
    }

    pub fn number(&self) -> u64 {
        self.0.number
    }

    /// The last expression that gave it, for messages.
    pub fn spelling(&self) -> Span {
        self.0.spelling.get()
    }

    pub(crate) fn set_spelling(&self, span: Span) {
        self.0.spelling.set(span);
    }

    /// What autograd knows of it.
    pub(crate) fn tracking(&self) -> &RefCell<torch::Tracking> {
        &self.0.tracking
    }
}

impl Interpreter<'_> {
    /// Another array object on these cells, of which autograd is told nothing.
    pub fn array_at(&mut self, library: Library, place: Place) -> Array {
        self.arrays_made += 1;
        Array(Rc::new(Object {
            library,
            number: self.arrays_made - 1,
            dtype: self.recording.dtype(self.recording.contents(place.storage)).into(),
            place: place.into(),
            access: Access::Writable.into(),
            base: RefCell::default(),
            spelling: Cell::default(),
            tracking: RefCell::default(),
        }))
    }

    /// Gives an array other cells, as `x.data = y` and `x.unsqueeze_(0)` do.
    pub fn move_array(&mut self, array: &Array, place: Place) {
        array.0.dtype.set(self.recording.dtype(self.recording.contents(place.storage)));
        array.0.place.replace(place);
        self.has_moved_array = true;
    }

    /// No two storages hold one value, so that the sources of a copy can be told from the original's.
    fn unshared(&mut self, value: ValueId) -> Result<ValueId> {
        if self.stored.insert(value) {
            return Ok(value);
        }
        let copy = self.apply(Primitive::reshape(&self.shape(value)), &[value])?;
        self.stored.insert(copy);
        Ok(copy)
    }

    /// An array with a storage of its own.
    pub fn new_array(&mut self, library: Library, value: ValueId) -> Result<Array> {
        self.new_array_in_order(library, value, None)
    }

    /// `order` has the axes from the one whose steps through the storage are longest.
    fn new_array_in_order(&mut self, library: Library, value: ValueId, order: Option<Vec<usize>>) -> Result<Array> {
        let stored = order.as_ref().map_or(Ok(value), |order| self.permute(value, order))?;
        let stored = self.unshared(stored)?;
        let mut place = self.recording.store(stored);
        if let Some(order) = order {
            place.layout = place.layout.select(&views::inverse(&order));
        }
        let array = self.array_at(library, place);
        hooks::created(self, &array, stored)?;
        Ok(array)
    }

    /// [`Interpreter::new_array`] for what a computation gives: NumPy makes a scalar of a result with no axes.
    pub fn result(&mut self, library: Library, value: ValueId) -> Result<Value> {
        self.result_like(library, value, &[])
    }

    /// [`Interpreter::result`], laid out in its storage as the first of these operands of its shape is.
    pub fn result_like(&mut self, library: Library, value: ValueId, operands: &[&Array]) -> Result<Value> {
        let shape = self.shape(value);
        let mut orders = operands.iter().filter(|it| it.shape() == shape).map(|it| views::axis_order(&it.layout()));
        let first = orders.next().flatten();
        let order = first.filter(|first| library == Library::PyTorch || orders.all(|it| it.as_ref() == Some(first)));
        let array = self.new_array_in_order(library, value, order)?;
        let is_scalar = library == Library::NumPy && shape.is_empty();
        Ok(Value::Array(if is_scalar { array.with_access(Access::Scalar) } else { array }))
    }

    /// Another view of an array's storage. `layout` is over the storage, as [`Array::layout`] is.
    pub fn view_of(&mut self, parent: &Array, layout: Layout) -> Result<Array> {
        shape::checked_len(parent.dtype(), &layout.shape)?;
        self.spend(30)?;
        self.note_operand("", parent);
        if parent.is_numpy_scalar() {
            let copy = self.copy_of(parent)?;
            return if layout.shape.is_empty() {
                Ok(copy.with_access(Access::Scalar))
            } else {
                self.view_of(&copy, layout)
            };
        }
        let view = self.array_at(parent.library(), Place { storage: parent.place().storage, layout });
        view.0.access.set(parent.0.access.get());
        if parent.library() == Library::NumPy {
            view.0.base.replace(parent.base().or(Some(parent.clone())));
        }
        hooks::viewed(self, parent, &view)?;
        Ok(view)
    }

    /// A row-major array with the same numbers in a storage of its own.
    pub fn copy_of(&mut self, array: &Array) -> Result<Array> {
        let value = self.read(array)?;
        self.new_array(array.library(), value)
    }

    /// An array's cells as they are now.
    pub fn read(&mut self, array: &Array) -> Result<ValueId> {
        self.note_operand("", array);
        let place = array.place();
        let whole = self.recording.contents(place.storage);
        let value = self.view(whole, place.layout)?;
        hooks::read(self, array, value)
    }

    /// An array's numbers, for the interpreter to look at. Nothing is recorded.
    pub fn cells(&mut self, array: &Array) -> Result<Tensor> {
        self.spend(30 + array.size() as u64)?;
        let place = array.place();
        Ok(self.recording.tensor(self.recording.contents(place.storage)).view(&place.layout)?)
    }

    /// The number in an array of one cell.
    pub fn item(&mut self, array: &Array) -> Result<Scalar> {
        if array.size() != 1 {
            let (noun, size) = (array.library().noun(), array.size());
            let exception = if array.library() == Library::NumPy { "ValueError" } else { "RuntimeError" };
            let message = format!("Only one cell can become a Python number, and this {noun} has {size}.");
            return Err(crate::error::Error::new(exception, message));
        }
        Ok(self.cells(array)?.get(0))
    }

    /// Replaces an array's cells by a value of its shape and dtype. Every view of them sees it.
    pub fn write(&mut self, array: &Array, value: ValueId) -> Result<()> {
        let Place { storage, layout } = array.place();
        if !array.is_writable() {
            raise!(
                ValueError,
                "This array is read-only, since several of its cells are one in memory. Write to a copy."
            );
        }
        if array.library() == Library::PyTorch && views::may_overlap(&layout) {
            raise!(RuntimeError, "Several cells of this view are one in memory. Write to its clone().");
        }
        self.note_written(array);
        let old = self.recording.contents(storage);
        let old = hooks::before_write(self, array, old)?;
        let is_whole = views::is_row_major(&layout) && layout.len() == shape::len(self.recording.shape(old));
        let new = match is_whole {
            true => self.unshared(value)?,
            false => self.apply(Primitive::scatter(Indexing::view(layout), None), &[old, value])?,
        };
        self.stored.insert(new);
        self.recording.overwrite(storage, new);
        hooks::written(self, array, new)
    }

    /// Writes what an op gave into an array, as `+=`, `add_` and `out=` do. It may not widen the shape or the kind.
    pub fn write_result(&mut self, target: &Array, result: &Value) -> Result<()> {
        let result = self.array_for(target.library(), result)?;
        let (shape, dtype) = (target.shape(), target.dtype());
        if !promote::can_hold(target.library(), dtype, result.dtype()) {
            let exception = if target.library() == Library::NumPy { "TypeError" } else { "RuntimeError" };
            let message = format!(
                "The result is {}, which cannot be written in place into {dtype}. Make a new one, as in a = a / 2.",
                result.dtype()
            );
            return Err(crate::error::Error::new(exception, message));
        }
        if result.shape() != shape {
            let (own, wanted) = (shape_text(&shape), shape_text(&result.shape()));
            let message = format!("The result has the shape {wanted}, so it cannot be written in place into {own}.");
            return Err(crate::error::Error::clash(
                message,
                [("", &shape, None), ("the result", &result.shape(), None)],
            ));
        }
        let value = self.read(&result)?;
        let value = self.cast(value, dtype)?;
        self.write(target, value)
    }
}
