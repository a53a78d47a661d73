"""The holes of every form, and the forms that both libraries spell alike."""

HOLES = {
    "axis": ["0", "0", "0", "1", "1", "-1", "-1", "-1", "-2", "2"],
    "axes": ["<axis>", "<axis>", "<axis>", "(0, 1)", "(-1, 0)", "(0,)", "None"],
    "flag": ["True", "False"],
    "count": ["0", "1", "1", "2", "2", "3"],
    "offset": ["0", "1", "-1", "2", "-2"],
    "seed": ["{0|1|2|7|42|123|1337|2147483647}", "{1|2|3|4|5|6|7|8|9}{0|1|2|3|4|5|6|7|8|9}{0|1|2|3|4|5|6|7|8|9}"],
    "size": ["(3,)", "(2, 3)", "(1,)", "(4, 4)", "(3, 7)", "(2, 2, 2)", "(33,)", "(15,)"],
    "shape": ["(-1,)", "(2, -1)", "(-1, 3)", "(1, -1, 1)", "(3, 2)", "(-1, 2, 2)", "()", "($.shape[0], -1)"],
    "number": ["{0|1|2|3|-1|-3|7|200|300}", "{0|1|2|3|-2}", "{0.5|2.0|-1.5|0.25|0.0|math.inf|True|False}"],
    "small": ["0", "1", "2", "-1", "0.5", "-1.5"],
    "tensor": ["y", "y", "y", "z", "m", "x", "f"],
    "list": ["[1, 2]", "[1, 2, 3]", "[0.5, 2]", "[True, False]", "[[1], [2]]", "(1, 2)", "[]"],
    "other": ["<tensor>", "<tensor>", "<number>"],
    "any": ["<other>", "<other>", "<other>", "<list>"],
    "bound": ["", "", "", "0", "1", "2", "-1", "-2", "5", "-5", "None"],
    "basic": ["{0|1|-1|2|-3|0}", "<bound>:<bound>", "<bound>:<bound>:{1|2|2|-1|3}", "{:|:|...|None}"],
    "index": ["<basic>", "<basic>", "<basic>", "{i|m|j|[0, 1]|[1, 0, -1]|[[0], [1]]|[True, False]|i[0]|range(2)|True}"],
    "operator": ["+", "-", "*", "/", "//", "%", "<", "<=", ">", ">=", "==", "!=", "&", "|", "^"],
    "subscripts": ["'{ij,kj->ik|ij,ij->|i,i->|i,j->ij|...i,...i->...|ij,j->i|ij,jk|bij,bkj->bik|i...,i...|ij,ij->j}'"],
    "reduction": ["", "", ", reduction='{none|sum|mean}'"],
}

MOVING = [
    *["$[<index>]", "$[<index>, <index>]"] * 2,
    "$[<index>, <index>, <index>]",
    "$.{T|T|mT}",
    "$.reshape({<shape>|-1|-1, 2|3, -1})",
    "$.{flatten|ravel|squeeze}()",
    "$.squeeze(<axis>)",
    "$.swapaxes(<axis>, <axis>)",
    "$.diagonal({|<offset>|offset=<offset>|0, <axis>, <axis>})",
    "einops.rearrange($, '{p q -> q p|p q -> (q p)|p ... -> ... p|p q r -> r (p q)|... p -> (...) p 1}')",
    "einops.rearrange($, '{(p q) ... -> q p ...|... (q p) -> p ... q}', p=2)",
]
EXACT = [
    *["$ <operator> <other>"] * 6,
    *["<other> <operator> $"] * 3,
    "{-|+|~}$",
    "{abs|len|float|bool}($)",
    "$.{ndim|shape|shape[<axis>]|tolist()|item()}",
    "$[$ {>|<|!=} <number>]",
    "$ ** {2|0|1|3}",
    "einops.reduce($, '{p q -> p|p ... -> ...|p q r -> r p|(p 2) ... -> p ...|p q -> 1 q}', '{max|min}')",
    "einops.repeat($, '{p -> p n|p ... -> (n p) ...|p q -> p (q n)|... -> n ...}', n=2)",
]
ROUNDING = [
    "{$ ** <other>|<other> ** $|$ ** 0.5|$ ** -1}",
    "{$ @ y|$ @ z|z @ $|$ @ $.T|$ @ x|x @ $|$ @ $.mT}",
    "einops.reduce($, '{p q -> p|p ... -> ...|p q r -> r p|... -> }', '{sum|mean|prod}')",
    "{sum|max|min}($)",
]
WRITING = [
    *["$[<basic>] = <small>", "$[<basic>, <basic>] {=|+=|*=} <small>", "$ {+=|-=|*=|/=} {<small>|2|y|z}"] * 2,
    "$[{m|$ > 0|[0, 1]|[-1]|..., [1, 0]}] {=|+=|-=} {<small>|z}",
    "$[{0|:|...|-1}] {=|+=} {y|y[0]|z|$[-1] * 2}",
]
