"""NumPy's forms."""

from . import common

ANALYTIC = "exp|expm1|log|log1p|log2|log10|sqrt|sin|cos|tan|sinh|cosh|tanh|arcsin|arccos|arctan"
ARITHMETIC = "add|subtract|multiply|divide|floor_divide|remainder|mod|fmod|maximum|minimum"
LOGIC = "equal|not_equal|less|greater_equal|logical_and|logical_or|logical_xor|isclose|allclose|array_equal"
SIMPLE = "abs|negative|sign|square|floor|ceil|round|trunc|isnan|isinf|isfinite|logical_not|nan_to_num"
AXES = "{|, <axes>|, axis=<axes>|, axis=<axes>, keepdims=<flag>}"
METHOD_AXES = "{|<axis>|axis=<axes>|axis=<axis>, keepdims=<flag>}"
AXIS = "{|, axis=<axis>|, axis=<axis>}"

MOVING = [
    *common.MOVING,
    "np.{ravel|transpose|squeeze|flip|diag|copy|array|asarray|atleast_2d|tril|triu}($)",
    "$.{transpose()|copy()|transpose(1, 0)|transpose(2, 0, 1)|repeat(2)|repeat(2, axis=<axis>)}",
    "$.{reshape(<shape>, |ravel(|flatten(}order='{F|C}')",
    "np.{reshape|broadcast_to|tile}($, {<shape>|2|(2, 1)|(2, 2, 3)|(2,) + $.shape})",
    "np.transpose($, {(1, 0)|[0, 1]|(2, 0, 1)|(-1, 0)|axes=(0, 2, 1)})",
    "np.{expand_dims|squeeze|flip}($, {|axis=}<axes>)",
    "np.{swapaxes|moveaxis}($, <axis>, <axis>)",
    "np.{diag|tril|triu}($, {|k=}<offset>)",
    f"np.take($, {{i|0|-1|[0, 1]|[[1], [3]]}}{AXIS})",
    "np.take_along_axis($, {j|j[:1]|j[..., :1]}, axis=<axis>)",
    f"np.roll($, <offset>{AXIS})",
    f"np.repeat($, {{<count>|[1, 2]|[2, 0, 1]}}{AXIS})",
    "np.pad($, {1|2|(1, 2)|[[1, 0], [0, 2]]}{|, constant_values=3|, mode='{edge|reflect|wrap|symmetric}'})",
    f"np.{{split|array_split}}($, {{2|3|[1]|[1, 2]}}{AXIS}){{|[0]|[-1]}}",
    "np.lib.stride_tricks.sliding_window_view($, {2|(2, 2)|2, axis=<axis>})",
    "$[np.ix_([0, 1], {[1]|[1, 0]})]",
]
EXACT = [
    *common.EXACT,
    "$ <operator> <list>",
    *[f"np.{{{ARITHMETIC}}}($, <any>)"] * 2,
    f"np.{{{LOGIC}}}({{$, <any>|<any>, $}})",
    *[f"np.{{{SIMPLE}}}({{$|$|$|<number>|<list>}})"] * 3,
    "np.nan_to_num($, nan=2{|, posinf=9|, posinf=9, neginf=-9})",
    "np.where({m|$ > 1|y}, {$, <any>|<any>, $|<small>, <small>})",
    "np.clip($, {<other>|None}, {<other>|None})",
    "$.clip({0, 2|3, 1|min=1|max=<number>})",
    "np.{zeros_like|ones_like}(${|, dtype=<dtype>})",
    "np.full_like($, {1|2|2.5}{|, dtype=<dtype>})",
    "$ <operator> np.{float32|float64|int8|uint8|int64}({1|2|3})",
    "$ + np.{zeros|ones}({3|(2, 1)|$.shape|()}{|, <dtype>|, dtype=<dtype>})",
    "np.full({2|(1, 2)|$.shape}, {1|2.5|True}{|, dtype=<dtype>})",
    "np.eye(<count>{|, 3|, k=<offset>}{|, dtype=<dtype>})",
    "np.array({<list>|[$, $]|[z, 1]})",
    "np.arange({<count>|1, 7, 2|5, 0, -2|0, 1, 0.25|2.5|3, 1|$.size})",
    "np.{concatenate|stack}({[$, <any>]|($, y)|[$, $, x]}{|, <axis>|, axis=<axis>})",
    "np.{vstack|hstack|column_stack}({[$, y]|($, $)|[$, z]})",
    f"np.append($, <any>{AXIS})",
    *[f"np.{{max|min|argmax|argmin|any|all|nanmax|nanmin|nanargmax|count_nonzero}}(${AXES})"] * 4,
    *[f"$.{{max|min|argmax|argmin|any|all}}({METHOD_AXES})"] * 2,
    "np.{nonzero|where|argwhere}($)",
    "np.sort(${|, axis=<axes>})",
    "{np.argsort($, |$.argsort(}{|axis=<axis>, }kind='stable')",
    "np.unique(${|, return_counts=True|, return_inverse=True|, return_index=True})",
    "np.searchsorted(np.sort($.ravel()), <any>{|, side='right'})",
    "np.bincount({$|j.ravel()|abs(i)}{|, minlength=4|, weights=d.ravel()})",
    "np.unravel_index({$.argmax()|[0, 1]|5}, $.shape)",
    "np.meshgrid($, {z|[1, 2]}{|, indexing='ij'})",
    f"np.diff(${{|, 2}}{AXIS})",
    "np.outer($, <any>)",
]
ROUNDING = [
    *common.ROUNDING,
    *[f"np.{{{ANALYTIC}}}({{$|$|$|<number>}})"] * 3,
    "np.{power|logaddexp|arctan2|hypot}($, <any>)",
    "{np.round($ / 7, |($ / 7).round(decimals=}{1|2})",
    *[f"np.{{sum|prod|mean|var|std|median|nansum|nanmean|nanstd}}(${AXES})"] * 5,
    *[f"$.{{sum|prod|mean|var|std}}({METHOD_AXES})"] * 2,
    "np.{sum|prod|mean|cumsum}($, {|axis=<axis>, }dtype=np.{float32|float64})",
    f"np.{{cumsum|cumprod}}(${AXIS})",
    "$.{cumsum|cumprod}({|<axis>})",
    "{np.var($, |np.std($, |$.var(}{|axis=<axis>, }ddof=<count>)",
    f"np.{{percentile($, {{25|50|90|[10, 75]}}|quantile($, {{0|0.3|1|[0.5, 0.75]}}}}{AXIS})",
    f"np.average(${AXIS}{{|, weights=[1, 2, 1]|, weights=abs(d) + 1}})",
    "np.linalg.norm(${||, 1|, 2|, np.inf|, 'fro'}{|, axis=<axes>}{||, keepdims=<flag>})",
    *["{$.dot(<any>)|np.dot(<any>, $)|np.matmul($, y)|np.inner($, y)|$ @ <list>}"] * 2,
    "np.tensordot($, y{|, 1|, axes=0|, axes=([0], [0])|, axes=([-1], [<axis>])})",
    *["np.einsum({<subscripts>, $, y|<subscripts>, $, $|'ij->ji', $|'ii->i', $|'ij->', $|'ii', $})"] * 2,
    "np.trace(${|, <offset>})",
    "np.convolve($.ravel(), {[1, 2]|z|[0.5, 1, 2]}{|, 'same'|, mode='valid'})",
    "np.linspace(<small>, {1|5|-2}, {<count>|5}{|, endpoint=False})",
]
CASTING = ["$.astype({<dtype>|<dtype>|y.dtype|float|int|bool|'float32'})", "np.{array|asarray}($, dtype=<dtype>)"]
WRITING = [
    *common.WRITING,
    "$.{fill(3)|sort()|sort(axis=0)}",
    "np.fill_diagonal($, 9)",
    "np.add.at($, {[0, 0, 1]|i}, {1|0.5})",
]
PRINTED = ["$", "$", "$ / 3", "f * {1e-5|1e9|1000|0.01}", "$.sum()", "np.arange({30|2000}){| / 7| * 1.0}", "$.shape"]

LEGACY = (
    "np.random.{rand(2, 3)|rand()|randn(3)|randn()|random(<size>)|standard_normal(<size>)|normal(1, 2, <size>)"
    "|normal([0, 10], 0.5)|uniform(-1, 3, size=<size>)|uniform()|randint({5|100|2**40})|randint(-3, 9, <size>)"
    "|randint(0, 100, size=5, dtype=np.{uint8|int16|int32})|permutation({7|np.arange(6).reshape(3, 2)})"
    "|choice({6|[4, 5, 6, 7]}{|, 3|, (2, 2)|, 3, replace=False})|choice(4, 3, p=[.1, .2, .3, .4]{|, replace=False})"
    "|binomial({1|10}, {0.3|0.8}, <size>)|exponential(2, 3)}"
)
MODERN = (
    "rng.{random()|random(<size>)|random(3, dtype=np.float32)|standard_normal({<size>|400})|normal(1, 2, <size>)"
    "|standard_normal(90, dtype=np.float32)|uniform(-1, 3, size=<size>)|integers({5|100|2**40})"
    "|integers(-3, 9, <size>{|, endpoint=True})|integers(0, 100, size=5, dtype=np.{uint8|int16|int32})"
    "|permutation({7|np.arange(6).reshape(3, 2)})|choice({6|[4, 5, 6, 7]|20000}{|, 3|, (2, 2)|, 3, replace=False})"
    "|choice(4, 3, p=[.1, .2, .3, .4]{|, replace=False})|binomial({1|10}, {0.3|0.8}, <size>)}"
)
RANDOM = [
    f"np.random.seed(<seed>)\nprint({LEGACY})\nprint({LEGACY})\na = np.arange(5)\nnp.random.shuffle(a)\nprint(a)",
    f"rng = np.random.default_rng(<seed>)\nprint({MODERN})\nprint({MODERN})\na = np.eye(3)\nrng.shuffle(a)\nprint(a)",
    f"rng = np.random.RandomState(<seed>)\nprint({LEGACY.replace('np.random.', 'rng.')}, rng.rand())",
]

FORMS = {
    "moving": MOVING,
    "exact": EXACT,
    "rounding": ROUNDING,
    "casting": CASTING,
    "writing": WRITING,
    "printed": PRINTED,
    "random": RANDOM,
}
