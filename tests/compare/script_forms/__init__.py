"""The scripts that scripts.py compares.

A form is a piece of Python with gaps: `$` is the tensor so far, `{a|b}` a choice, and `<name>` one of `common.HOLES`.
These names stand for tensors, which are defined at the top of any script that reads them:

    x, y, z   of any dtype. y's shape mostly fits x's, and z is a scalar or a row
    f, d      floats in x's shape. No two cells of d are equal
    m         a mask in x's shape, or along its first axis
    i, j      indices: two of them, and zeros and ones in x's shape

A library's forms come in groups. "moving" ones only pick cells, "exact" ones have one right answer to the last bit,
and "rounding" ones do not, so only moving ones may follow them. "casting" ones need cells that every dtype holds.
"writing" ones are statements that change `$` in place. The other groups are whole scripts.
"""
