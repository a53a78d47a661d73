//! Making arrays, converting them, and asking what they are.

use std::f64::consts::{E, PI};

use stepfold_tensor::{DType, Scalar, shape};

use crate::Library::NumPy;
use crate::arguments::Arguments;
use crate::array::{Access, create, dtype_of, index, join, pointwise, promote, views};
use crate::builtin::{Builtin, both, constant, function, method, property};
use crate::class::NativeClass;
use crate::error::{Result, raise, refuse};
use crate::interpreter::{Interpreter, Iteration, Operator, Way};
use crate::value::Value;

pub static TABLE: &[Builtin] = &[
    constant("pi", |_, _| Ok(PI.into())),
    constant("e", |_, _| Ok(E.into())),
    constant("inf", |_, _| Ok(f64::INFINITY.into())),
    constant("nan", |_, _| Ok(f64::NAN.into())),
    constant("True_|False_", |py, args| {
        let value = py.scalar(DType::Bool, Scalar::Bool(args.name == "True_"));
        py.result(NumPy, value)
    }),
    constant("__version__", |_, _| Ok("2.4.6".into())),
    constant("newaxis", |_, _| Ok(Value::None)),
    constant(
        "bool|int8|int16|int32|int64|uint8|uint16|uint32|uint64|float16|float32|float64|bool_|int_|intp|half|single|\
         double",
        |_, args| Ok(Value::DType(dtype_of(NumPy, &args.name.trim_end_matches('_').into())?, NumPy)),
    ),
    function("ndarray|integer|floating(*arguments)", "", |_, args| {
        refuse!("np.{} is a type. To make an array, use np.array.", args.name)
    }),
    function("dtype(dtype)", "", |_, args| Ok(Value::DType(dtype_of(NumPy, &args[0])?, NumPy))),
    function("result_type|promote_types(*arrays_and_dtypes)", "", result_type),
    function(
        "array(object, dtype=None, *, [copy=True], [order='K'], ndmin=0)",
        "Makes an array of the numbers given.",
        array,
    )
    .given(),
    function(
        "asarray|asanyarray(a, dtype=None)",
        "Makes an array of the numbers given, unless they are one already.",
        as_array,
    )
    .given(),
    function("ascontiguousarray(a, dtype=None)", "Lays {0} out row by row, copying it if it is not.", |py, args| {
        let array = as_array(py, args).and_then(|value| py.array_for(NumPy, &value))?;
        let array = views::at_least(py, &array, 1)?;
        if array.is_contiguous() { Ok(array) } else { py.copy_of(&array) }.map(Value::Array)
    }),
    method("copy(a, [order='C'])", "Copies {0} into a storage of its own.", |py, args| {
        let array = args.array(py, 0)?;
        if array.is_numpy_scalar() { Ok(array) } else { py.copy_of(&array) }.map(Value::Array)
    }),
    function("copy(a, [order='K'])", "Copies {0} into a storage of its own.", array),
    both("astype(a, dtype, *, copy=True)", "Converts each cell of {0} to {dtype}.", |py, args| {
        let converted = if args.flag(py, "copy")? { array(py, args) } else { as_array(py, args) }?;
        let is_scalar = args[0].as_array().is_some_and(|it| it.is_numpy_scalar());
        Ok(if is_scalar { py.array_for(NumPy, &converted)?.with_access(Access::Scalar).into() } else { converted })
    }),
    function("zeros(shape, dtype=None)", "Makes an array of zeros.", |py, args| create::constant(py, args, 0)).given(),
    function("ones(shape, dtype=None)", "Makes an array of ones.", |py, args| create::constant(py, args, 1)).given(),
    function("empty(shape, dtype=None)", EMPTY, |py, args| create::constant(py, args, 0)).given(),
    function("full(shape, fill_value, dtype=None)", "Makes an array with {fill_value} in every cell.", create::full)
        .given(),
    function("zeros_like(a, dtype=None)", "Makes zeros in the shape of {0}.", |py, args| {
        create::constant_like(py, args, 0)
    })
    .given(),
    function("ones_like(a, dtype=None)", "Makes ones in the shape of {0}.", |py, args| {
        create::constant_like(py, args, 1)
    })
    .given(),
    function("empty_like(a, dtype=None)", EMPTY, |py, args| create::constant_like(py, args, 0)).given(),
    function("full_like(a, fill_value, dtype=None)", "Fills the shape of {0} with {fill_value}.", create::full).given(),
    function(
        "arange(start=None, stop=None, step=None, dtype=None)",
        "Counts in even steps, and stops short of the end.",
        create::arange,
    )
    .given(),
    function(
        "linspace(start, stop, num=50, endpoint=True, [retstep=False], dtype=None)",
        "Spaces {num} numbers evenly from {start} to {stop}.",
        create::linspace,
    )
    .given(),
    function(
        "logspace(start, stop, num=50, endpoint=True, base=10.0)",
        "Raises {base} to {num} evenly spaced powers.",
        |py, args| {
            let powers = create::linspace(py, args)?;
            pointwise::operate(py, NumPy, Operator::Power, &args["base"], &powers)
        },
    ),
    function(
        "eye(N, M=None, k=0, dtype=None)",
        "Makes a matrix with ones on a diagonal, and zeros elsewhere.",
        create::eye,
    )
    .given(),
    function("identity(n, dtype=None)", "Makes a matrix with ones on its diagonal, and zeros elsewhere.", create::eye)
        .given(),
    function("tri(N, M=None, k=0, dtype=None)", "Makes a matrix with ones on and below a diagonal.", |py, args| {
        let (rows, offset) = (args.size(py, 0)?, args.int(py, 2)?);
        let columns = args.size(py, usize::from(!args[1].is_none()))?;
        let mask = join::triangle_mask(py, rows, columns, offset, true)?;
        let value = py.cast(mask, args.dtype(3)?.unwrap_or(DType::Float64))?;
        py.result(NumPy, value)
    })
    .given(),
    function("indices(dimensions)", "Gives, for each axis, every cell's position along it.", |py, args| {
        let grids = position_grids(py, args, 0, DType::Int64)?;
        join::stack(py, NumPy, &grids, 0).map(Value::Array)
    }),
    function("fromfunction(function, shape, *, dtype=None)", "", |py, args| {
        let grids = position_grids(py, args, 1, args.dtype(2)?.unwrap_or(DType::Float64))?;
        py.call(&args[0], grids.into_iter().map(Value::Array).collect::<Vec<_>>())
    }),
    property("shape(a)", "", shape_of),
    function("shape(a)", "", shape_of),
    property("ndim(a)", "", |py, args| Ok(args.array(py, 0)?.rank().into())),
    function("ndim(a)", "", |py, args| Ok(args.array(py, 0)?.rank().into())),
    property("size(a)", "", |py, args| Ok(args.array(py, 0)?.size().into())),
    function("size(a, axis=None)", "", |py, args| {
        let shape = args.array(py, 0)?.shape();
        Ok(args.axes(py, 1, shape.len())?.iter().map(|&axis| shape[axis]).product::<usize>().into())
    }),
    property("dtype(a)", "", |py, args| Ok(Value::DType(args.array(py, 0)?.dtype(), NumPy))),
    property("itemsize(a)", "", |py, args| Ok(args.array(py, 0)?.dtype().bytes().into())),
    property("nbytes(a)", "", |py, args| {
        args.array(py, 0).map(|it| Value::Int(it.size() as i128 * it.dtype().bytes() as i128))
    }),
    property("strides(a)", "", |py, args| {
        let array = args.array(py, 0)?;
        Ok(Value::tuple(array.layout().strides.iter().map(|stride| (stride * array.dtype().bytes() as i64).into())))
    }),
    property("base(a)", "", |py, args| Ok(args.array(py, 0)?.base().map_or(Value::None, Value::Array))),
    property("flags(a)", "", flags),
    function("isscalar(element)", "", |_, args| {
        Ok((args[0].as_number().is_some() || args[0].as_array().is_some_and(|it| it.is_numpy_scalar())).into())
    }),
    method("item(a, *index)", "", |py, args| {
        let array = args.array(py, 0)?;
        let index = args.ints(py, 1)?;
        let array = if index.len() == 1 { views::reshape(py, &array, &[array.size()])? } else { array };
        let cell = if index.is_empty() {
            array.into()
        } else {
            index::get(py, &array, &Value::tuple(index.into_iter().map(Value::from)))?
        };
        py.array_for(NumPy, &cell).and_then(|cell| py.item(&cell)).map(Value::from)
    }),
    method("tolist(a)", "", |py, args| args.array(py, 0).and_then(|array| py.nested_lists(&array))),
    function("ndindex(*shape)", "", |py, args| args.shape(py, 0).and_then(|shape| positions(py, &shape))),
    function("ndenumerate(a)", "", |py, args| {
        let array = args.array(py, 0)?;
        let cells = views::reshape(py, &array, &[array.size()])?.into();
        Ok(Iteration::of(Way::Zip, [positions(py, &array.shape())?, py.iterate(&cells)?]))
    }),
];

const EMPTY: &str = "Sets memory aside. NumPy leaves in it whatever was there, which stepfold shows as zeros.";

const FLAG_NAMES: [&str; 4] = ["c_contiguous", "f_contiguous", "owndata", "writeable"];

static FLAGS: NativeClass = NativeClass {
    name: "flagsobj",
    base: None,
    library: NumPy,
    members: &[
        method("__getitem__(self, name)", "", |py, args| py.attribute(&args[0], &args.text(1)?.to_lowercase())),
        method("__repr__(self)", "", |py, args| {
            let line = |name: &str| {
                Ok(format!(
                    "  {} : {}\n",
                    name.to_uppercase(),
                    py.attribute(&args[0], name).and_then(|it| py.str(&it))?
                ))
            };
            FLAG_NAMES.into_iter().map(line).collect::<Result<String>>().map(Value::from)
        }),
        method("__setattr__(self, name, value)", "", |_, _| refuse!("stepfold cannot change an array's flags.")),
    ],
};

fn flags(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let array = args.array(py, 0)?;
    let is_column_major = views::transpose(py, &array)?.is_contiguous();
    let answers = [array.is_contiguous(), is_column_major, array.base().is_none(), array.is_writable()];
    let flags = py.new_instance(&FLAGS);
    FLAG_NAMES.into_iter().zip(answers).for_each(|(name, answer)| flags.set(name, answer));
    Ok(Value::Instance(flags))
}

fn shape_of(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    Ok(Value::shape(NumPy, &args.array(py, 0)?.shape()))
}

fn array(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let value = py.tensor_from(NumPy, &args[0], args.dtype("dtype")?)?;
    let result = py.result_like(NumPy, value, args[0].as_array().as_slice())?;
    let array = py.array_for(NumPy, &result)?.with_access(Access::Writable);
    let rank = args.optional_int(py, "ndmin")?.unwrap_or(0).clamp(0, 64);
    views::at_least(py, &array, rank as usize).map(Value::Array)
}

fn as_array(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let dtype = args.dtype("dtype")?;
    match args[0].as_array() {
        Some(own) if !own.is_numpy_scalar() && dtype.is_none_or(|dtype| dtype == own.dtype()) => {
            args.array(py, 0).map(Value::Array)
        }
        _ => array(py, args),
    }
}

/// `np.float32(2)`.
pub fn call_dtype(py: &mut Interpreter, dtype: DType, arguments: &[Value]) -> Result<Value> {
    let [value] = arguments else { raise!(TypeError, "np.{dtype} takes one value.") };
    let parsed = value.as_str().and_then(|text| text.parse().ok()).filter(|_| dtype.is_float()).map(Value::Float);
    let value = parsed.as_ref().unwrap_or(value);
    py.op(dtype.name(), format!("Converts {{0}} to {dtype}."), &[value], |py| {
        let value = py.tensor_from(NumPy, value, Some(dtype))?;
        py.result(NumPy, value)
    })
}

fn result_type(py: &mut Interpreter, args: &Arguments) -> Result<Value> {
    let weighed = |value: &Value| match (value.as_number(), value.as_array()) {
        (Some(number), _) => Ok((promote::dtype_of_number(NumPy, number), promote::Strength::Number)),
        (_, array) => Ok((array.map_or_else(|| dtype_of(NumPy, value), |it| Ok(it.dtype()))?, promote::Strength::Full)),
    };
    let operands = py.items(&args[0])?.iter().map(weighed).collect::<Result<Vec<_>>>()?;
    Ok(Value::DType(promote::result_type(NumPy, &operands), NumPy))
}

fn position_grids(
    py: &mut Interpreter,
    args: &Arguments,
    which: usize,
    dtype: DType,
) -> Result<Vec<crate::array::Array>> {
    let shape = args.shape(py, which)?;
    let grid = |(stride, size): (usize, &usize)| {
        let value = py.generate(dtype, &shape, |cell| Scalar::Int((cell / stride % size) as i128))?;
        py.new_array(NumPy, value)
    };
    shape::strides(&shape).into_iter().zip(&shape).map(grid).collect()
}

fn positions(py: &mut Interpreter, shape: &[usize]) -> Result<Value> {
    py.make_room(shape::len(shape).saturating_mul(shape.len().max(1)))?;
    let all = (0..shape::len(shape)).map(|cell| Value::shape(NumPy, &shape::unravel(shape, cell)));
    Ok(Iteration::of(Way::Listed, all.collect::<Vec<_>>()))
}

pub static FLOAT_INFO: NativeClass = NativeClass {
    name: "finfo",
    base: None,
    library: NumPy,
    members: &[method("__init__(self, dtype)", "", |py, args| {
        let dtype = dtype_of(NumPy, &args[1])?;
        let Some(format) = dtype.float_format() else {
            raise!(ValueError, "finfo needs a float. For {dtype}, use iinfo.")
        };
        let (least, greatest) = Scalar::finite_range(dtype);
        let tiny = Scalar::Float(format.least_normal());
        let facts = [
            ("min", least),
            ("max", greatest),
            ("eps", Scalar::Float(dtype.epsilon())),
            ("tiny", tiny),
            ("smallest_normal", tiny),
        ];
        for (name, number) in facts {
            let value = py.scalar(dtype, number);
            args.instance()?.set(name, py.result(NumPy, value)?);
        }
        args.instance()?.set("bits", dtype.bits() as usize);
        Ok(Value::None)
    })],
};

pub static INTEGER_INFO: NativeClass = NativeClass {
    name: "iinfo",
    base: None,
    library: NumPy,
    members: &[method("__init__(self, dtype)", "", |_, args| {
        let dtype = dtype_of(NumPy, &args[1])?;
        let Some((least, greatest)) = dtype.integer_range().filter(|_| dtype.is_integer()) else {
            raise!(ValueError, "iinfo needs an integer dtype, and this is {dtype}.")
        };
        for (name, number) in [("min", least), ("max", greatest), ("bits", dtype.bits().into())] {
            args.instance()?.set(name, Value::Int(number));
        }
        Ok(Value::None)
    })],
};
