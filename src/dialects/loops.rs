//! How the operands and the results of a scan and of a counted loop divide.

use stepfold_base::diagnostic::Diagnostic;
use stepfold_ir::Node;

/// The axis that an input of a scan is cut along, or that an output is stacked along.
#[derive(Clone, Copy)]
pub struct Along {
    /// A negative one counts from the end.
    axis: i64,
    pub is_reverse: bool,
}

impl Along {
    pub const FIRST: Along = Along { axis: 0, is_reverse: false };

    pub fn axis_in(self, rank: usize) -> Result<usize, Diagnostic> {
        let axis = usize::try_from(if self.axis < 0 { self.axis + rank as i64 } else { self.axis }).ok();
        let complaint = || format!("The scan has the dimension {}, but a tensor of rank {rank}.", self.axis);
        axis.filter(|&axis| axis < rank).ok_or_else(|| Diagnostic::new(complaint()))
    }
}

/// A `chlo.scan` or an `onnx.Scan`.
pub struct Scan {
    /// How many of the operands, and of the results, are carried values.
    carried: usize,
    are_carried_first: bool,
    inputs: Vec<Along>,
    outputs: Vec<Along>,
    /// For an input or an output that is not listed.
    usual: Along,
}

impl Scan {
    pub fn of(node: &Node) -> Result<Scan, Diagnostic> {
        if node.is("onnx.Scan") { Scan::of_onnx(node) } else { Scan::of_chlo(node) }
    }

    fn of_chlo(node: &Node) -> Result<Scan, Diagnostic> {
        let usual = Along { axis: node.attrs.int("dimension"), is_reverse: node.attrs.flag("is_reverse") };
        let carried = node.attrs.ints("operandSegmentSizes").get(1).and_then(|&count| usize::try_from(count).ok());
        let complaint =
            "chlo.scan needs a dimension from 0 up, at least one input, and operandSegmentSizes to count them.";
        let carried = carried.filter(|&count| count < node.args.len() && usual.axis >= 0);
        let carried = carried.ok_or_else(|| Diagnostic::new(complaint))?;
        Ok(Scan { carried, are_carried_first: false, inputs: Vec::new(), outputs: Vec::new(), usual })
    }

    fn of_onnx(node: &Node) -> Result<Scan, Diagnostic> {
        let scanned = usize::try_from(node.attrs.int("num_scan_inputs")).ok().filter(|&count| count > 0);
        let carried = scanned.and_then(|count| node.args.len().checked_sub(count)).ok_or_else(|| {
            Diagnostic::new(format!("onnx.Scan needs a num_scan_inputs from 1 to {}.", node.args.len()))
        })?;
        let listed = |axes: &str, directions: &str| {
            let (axes, directions) = (node.attrs.ints(axes), node.attrs.ints(directions));
            let along =
                |at| Along { axis: axes.get(at).copied().unwrap_or(0), is_reverse: directions.get(at) == Some(&1) };
            (0..axes.len().max(directions.len())).map(along).collect()
        };
        Ok(Scan {
            carried,
            are_carried_first: true,
            inputs: listed("scan_input_axes", "scan_input_directions"),
            outputs: listed("scan_output_axes", "scan_output_directions"),
            usual: Along::FIRST,
        })
    }

    pub fn input(&self, at: usize) -> Along {
        self.inputs.get(at).copied().unwrap_or(self.usual)
    }

    pub fn output(&self, at: usize) -> Along {
        self.outputs.get(at).copied().unwrap_or(self.usual)
    }

    /// Operands or results, of the op or of its body, as those that are scanned and those that are carried.
    pub fn divide<T>(&self, mut values: Vec<T>) -> (Vec<T>, Vec<T>) {
        let carried = self.carried.min(values.len());
        let rest = values.split_off(if self.are_carried_first { carried } else { values.len() - carried });
        if self.are_carried_first { (rest, values) } else { (values, rest) }
    }

    /// The reverse of [`Scan::divide`].
    pub fn join<T>(&self, scanned: Vec<T>, carried: Vec<T>) -> Vec<T> {
        let parts = if self.are_carried_first { [carried, scanned] } else { [scanned, carried] };
        parts.into_iter().flatten().collect()
    }
}

/// An `onnx.Loop`. Its operands are the greatest number of rounds and the first condition, either of which may be left
/// out, and then the carried values.
pub struct Loop {
    pub has_count: bool,
    pub has_condition: bool,
}

impl Loop {
    pub fn of(node: &Node) -> Result<Loop, Diagnostic> {
        let omitted = node.attrs.ints("omitted");
        if omitted.iter().any(|at| !(0..2).contains(at)) {
            return Err(Diagnostic::new("onnx.Loop can leave out its count and its condition, but no other operand."));
        }
        let has_count = !omitted.contains(&0) && !node.args.is_empty();
        Ok(Loop { has_count, has_condition: !omitted.contains(&1) && node.args.len() > usize::from(has_count) })
    }

    /// The place of the first carried value among the operands.
    pub fn first_carried(&self) -> usize {
        usize::from(self.has_count) + usize::from(self.has_condition)
    }
}
