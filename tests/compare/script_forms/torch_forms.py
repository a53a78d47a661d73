"""PyTorch's forms for one tensor. For gradients, "piecewise" ones keep ties exact and "smooth" ones round."""

from . import common

ANALYTIC = "exp|expm1|log|log1p|log2|log10|sqrt|rsqrt|sin|cos|tan|sinh|cosh|tanh|asin|acos|atan|sigmoid|erf|reciprocal"
ARITHMETIC = "add|sub|mul|div|floor_divide|remainder|fmod|maximum|minimum|max|min"
LOGIC = "eq|ne|lt|le|gt|ge|logical_and|logical_or|logical_xor|isclose|allclose|equal"
SIMPLE = "abs|neg|sign|square|floor|ceil|round|trunc|isnan|isinf|isfinite|logical_not|relu|nan_to_num"
ACTIVATIONS = "relu|relu6|elu|selu|gelu|silu|mish|softplus|softsign|leaky_relu|logsigmoid|hardtanh|sigmoid|tanh"
DIM = "{|<axis>|dim=<axis>|dim=<axis>, keepdim=<flag>|<axis>, <flag>}"
DIMS = "{|<axis>|dim=<axes>|dim=<axes>, keepdim=<flag>|axis=<axis>, keepdims=True}"


def call(names: str, arguments: str = "") -> list[str]:
    """As a function and as a method."""
    return [f"torch.{{{names}}}($, {arguments})", f"$.{{{names}}}({arguments})"]


MOVING = [
    *common.MOVING,
    "$.{clone|contiguous|t|cpu}()",
    "$.{view|view|reshape}({-1|-1, 2|(3, -1)|$.size(0), -1|<shape>})",
    "$.{view_as|reshape_as|expand_as}({x|y})",
    "$.permute({1, 0|(0, 1)|2, 0, 1|-1, 0|0, 2, 1})",
    "$.unflatten(<axis>, {(2, -1)|(1, -1)|(2, 2)})",
    "$.{expand|repeat|tile}({2, 1|2|(2, 1, 2)|2, *$.shape|-1, 3})",
    "{$.fliplr()|torch.flipud($)|torch.atleast_2d($)|torch.broadcast_tensors($, y)[0]|x.as_strided((2, 2), (1, 1))}",
    "$.unfold(<axis>, {1|2}, {1|2})",
    *call("unsqueeze|squeeze", "{|dim=}<axis>"),
    *call("transpose|movedim|flatten", "<axis>, <axis>"),
    *call("flatten", "{|1|start_dim=<axis>|end_dim=<axis>}"),
    *call("flip", "{[0]|(0, 1)|dims=[-1]}"),
    *call("roll", "{<offset>|<offset>, <axis>|shifts=(1, -1), dims=(0, 1)}"),
    *call("diag|tril|triu", "{|<offset>|diagonal=<offset>}"),
    *call("narrow", "<axis>, <offset>, <count>"),
    *call("select", "<axis>, <offset>"),
    *call("gather", "<axis>, {j|j[:1]|j[..., :1]}"),
    *call("index_select", "<axis>, {i|i.abs().flatten()}"),
    *call("repeat_interleave", "{2|2, dim=<axis>|torch.tensor([1, 2]), dim=<axis>}"),
    "{torch.masked_select($, m)|torch.take($, i)|torch.take_along_dim($, j[..., :1], dim=-1)}",
    "$.{split({1|2|[1, 1]|[1, 2]}|chunk({2|3}}{|, <axis>|, dim=<axis>}){[0]|[-1]}",
    "$.unbind({|<axis>})[-1]",
    "torch.{cat|stack}([$, $]{|, <axis>|, dim=<axis>})",
    "F.pad($, {(1, 0)|(1, 2)|(0, 1, 1, 0)|(1, -1)}{||, value=1|, mode='{reflect|replicate|circular}'})",
]
SELECTING = [
    *call("max|min", "{|dim=<axis>|<axis>, keepdim=<flag>}"),
    *call("amax|amin", DIMS),
    "$.{max|min}({|dim=}<axis>){.values|[0]}",
    "$.median({|dim=<axis>}){|.values}",
    "$.sort({|dim=<axis>, }{|descending=True, }stable=True).values",
    "{torch.where(m, $, <other>)|torch.where($ > 1, <other>, $)|$.where(m, y)}",
    "$.masked_fill({m|m|y == 0}, <small>)",
    *call("clamp|clip", "{0, 2|3, 1|min=<small>|max=<small>|min=y|<small>, <small>|y, y + 1}"),
    "$.{scatter|scatter_add}(0, j[:1], {y|x|$ * 2})",
    "$.scatter(-1, j[..., :1], {1|value=2})",
    "$.index_add(0, torch.tensor([1, 1]), $[:2]{|, alpha=2})",
    "torch.{cat|stack}({[$, y]|($, x, $)}{|, <axis>|, dim=<axis>})",
    "torch.{vstack|hstack|column_stack}({[$, y]|($, $)})",
    "torch.diff(${|, dim=<axis>|, n=2})",
    "torch.outer($.flatten(), y.flatten())",
]
EXACT = [
    *common.EXACT,
    *SELECTING,
    *call(ARITHMETIC, "<other>") * 2,
    *call(LOGIC, "<other>"),
    *call(SIMPLE) * 2,
    *call("add|sub", "<other>, alpha={2|0.5}"),
    *call("div", "<other>, rounding_mode='{floor|trunc}'"),
    *call("argmax|argmin|any|all", DIM) * 2,
    *call("count_nonzero", "{|dim=<axis>}"),
    *call("sort|argsort", "{|dim=<axis>, }{|descending=True, }stable=True"),
    *call("nonzero", "{|as_tuple=True}"),
    *call("unique", "{|return_counts=True|return_inverse=True}"),
    "$.{numel()|dim()|size()|size(<axis>)|is_contiguous()|is_floating_point()|detach()|numpy()|split(2)|chunk(2, -1)}",
    "$.nan_to_num({1|nan=2, posinf=9, neginf=-9})",
    "d.{topk({1|2}{|, dim=<axis>|, largest=False})|median(dim=<axis>)|kthvalue(1)|cummax(<axis>)|argsort()}",
    "torch.where({$ > 1|m, <small>, <small>})",
    "$.{float|double|half|bfloat16|bool}()",
    "torch.{zeros_like|ones_like}(${|, dtype=<dtype>})",
    "torch.full_like($, {1|2.5}{|, dtype=<dtype>})",
    "$.{new_zeros(2, 1)|new_ones((2,))|new_full((2,), 3)|new_tensor([1, 0])}",
    "$ + torch.{zeros|ones}({3|2, 1|(2, 1)|$.shape|()}{|, dtype=<dtype>})",
    "torch.full({(2,)|(1, 2)}, {1|2.5|True}{|, dtype=<dtype>})",
    "$ * torch.{tensor|as_tensor}({<list>|<number>|[z, z]|np.array(<list>)})",
    "torch.{Tensor|FloatTensor|LongTensor}(<list>)",
    "torch.arange({<count>|1, 7, 2|5, 0, -2|0, 1, 0.25|2.5|3, 1}{||, dtype=torch.{float32|float64}})",
    "torch.eye(<count>{|, 3}{|, dtype=<dtype>})",
    "torch.bincount({$|j.flatten()}{|, minlength=4|, weights=d.flatten()})",
    "F.one_hot({$|j|i}{|, 3|, num_classes=4})",
    "torch.meshgrid($.flatten(), x.flatten(), indexing='{ij|xy}')",
]
SMOOTH = [
    *common.ROUNDING,
    *call(ANALYTIC) * 3,
    *[f"F.{{{ACTIVATIONS}}}($)"] * 3,
    "F.{leaky_relu($, 0.25)|elu($, alpha=0.5)|gelu($, approximate='tanh')|softplus($, beta=2, threshold=3)}",
    "{$ / y|y / $|1 / $|torch.atan2($, y)|torch.logaddexp($, y)|torch.lerp($, y, 0.25)|$.pow(y)}",
    *call("softmax|log_softmax|logsumexp|cumsum|cumprod", "{|dim=}<axis>") * 2,
    "F.{softmax|log_softmax|normalize}($, dim=<axis>)",
    *call("sum|mean|var|std|nansum|nanmean", DIMS) * 3,
    *call("prod", DIM),
    *call("var|std", "{|dim=<axis>, }{unbiased=<flag>|correction=<count>}"),
    *call("norm", "{|1|2|p=3|p=math.inf|dim=<axis>|p=1, dim=<axis>|dim=<axis>, keepdim=True}"),
    *call("matmul|mm|bmm|mv|dot", "{x|y|$.mT|$[0]}"),
    "$.{sum|mean|cumsum|softmax}(dim=<axis>, dtype=torch.{float32|float64})",
    "torch.linalg.{norm|vector_norm}(${||, 1|, 2|, ord=math.inf}{|, dim=<axis>}{||, keepdim=True})",
    "torch.einsum({<subscripts>, $, $|<subscripts>, $, y|'ij->ji', $|'ii->i', $|'ij->', $})",
    "torch.tensordot($, y, dims={0|1|2|([0], [0])})",
    "{torch.trace($)|torch.cdist($, y{|, p=1})|torch.round($ / 7, decimals=2)}",
    "F.cosine_similarity($, y{|, dim=<axis>})",
    "F.{mse_loss|l1_loss|smooth_l1_loss|huber_loss}($, y<reduction>)",
    "F.layer_norm($, $.shape[-1:], eps=0.1)",
]
# Which of equal cells gets a quantile's gradient is left open.
ROUNDING = [
    *SMOOTH,
    *call("quantile", "{0.5|0.3|torch.tensor([0.25, 1.0])}{|, dim=<axis>|, dim=<axis>, keepdim=True}"),
    "np.{exp(d)|maximum(d, 0)|isnan(f)|add(f, f)}",
    "torch.linspace(<small>, {1|5|-2}, {<count>|5})",
]
PIECEWISE = [
    *SELECTING,
    *["$ {+|-|*} {y|y|x|2|0.5|m|y.detach()}", "{y|2|1} {-|*} $"] * 3,
    *call("abs|relu|neg|square|sign|floor|round|nan_to_num"),
    *call("maximum|minimum|max|min", "y"),
    "$ {%|//} 2",
    "$.{double|float|detach}()",
    "$.sum(<axis>)",
]
CASTING = ["$.{int|long|short}()", "$.{to|type}({<dtype>|y.dtype|torch.float|torch.long})", "$.{to|type_as}(y)"]
WRITING = [
    *common.WRITING,
    "$.{add_|sub_|mul_|copy_}({2|y|z})",
    "$.{zero_()|fill_(3)|clamp_(min=0)|relu_()|neg_()|abs_()|div_(2)|masked_fill_(m, 9)|tril_()|fill_diagonal_(9)}",
    "$.{unsqueeze_(0)|squeeze_()|t_()|transpose_(0, -1)}",
    "$.{scatter_(0, j[:1], 9)|scatter_add_(0, j, x * 1)|index_add_(0, torch.tensor([0]), $[:1] * 1)}",
]
WEIGHTS = "(torch.arange($.numel()) % 5 - 1).view($.shape)"
BACKWARD = [
    *[f"($ * {WEIGHTS}).sum().backward()\nprint($, x.grad)"] * 4,
    *[f"($ * {WEIGHTS}).sum().backward()\nprint(x.grad, y.grad if y.grad is not None else 0)"] * 4,
    "print($.requires_grad, $.is_leaf)\n$.backward({|torch.ones_like($)})\nprint(x.grad)",
    "a.retain_grad()\n$.sum().backward()\nprint(a.grad, x.grad)",
    "loss = $.sum()\nloss.backward({|retain_graph=True})\nloss.backward()\nprint(x.grad)",
    "with torch.no_grad():\n    {x|a|$}.mul_(2)\n$.sum().backward()\nprint(x.grad)",
    f"print(torch.autograd.grad(($ * {WEIGHTS}).sum(), {{x|[x, a]}}), x.grad is None)",
]
# Text is compared exactly, so no cell may depend on the last digit of a routine such as exp.
PRINTED = [
    *["$", "$", "$ / 3", "f * {1e-5|1e9|1000|0.01}", "$.sum()", "torch.arange({30|2000}){| / 7| * 1.0}", "$.shape"],
    "d.requires_grad_(){| * 2| + 1|.sum()|.mul(0).exp()|.mean()|.view(-1)|.mul(0).softmax(-1)| ** 2|.relu()| / 2}",
    "{d.max(0)|nn.Parameter(d)|$.dtype|$.device|nn.Linear(2, 3)|nn.Sequential(nn.Conv2d(1, 2, 3), nn.ReLU())}",
]

FORMS = {
    "moving": MOVING,
    "exact": EXACT,
    "rounding": ROUNDING,
    "casting": CASTING,
    "writing": WRITING,
    "printed": PRINTED,
    "piecewise": PIECEWISE,
    "smooth": SMOOTH,
    "backward": BACKWARD,
}
