"""A matrix product whose operands are addressed by offsets."""

from upright.arrays import Floats, Ints
from upright.jit import kernel
from upright.jit.simd import WIDE, add, load, multiply, spread, store, zeros

ROWS = 4
COLUMNS = WIDE


@kernel
def matmul(a: Floats, rows: Ints, a_steps: Ints, b: Floats, b_steps: Ints, out: Floats) -> None:
    """out[i, j] = sum over k of a[rows[i] + a_steps[k]] * b[b_steps[k] + j], with flat indices.

    The steps let either operand be a window into a picture, so that no window is ever copied.
    The sides of `out` are multiples of ROWS and COLUMNS.
    """
    width = out.shape[1]
    for i in range(0, out.shape[0], ROWS):
        r0, r1, r2, r3 = rows[i], rows[i + 1], rows[i + 2], rows[i + 3]
        for j in range(0, width, COLUMNS):
            s0 = s1 = s2 = s3 = zeros(WIDE)
            for k in range(len(a_steps)):
                values, step = load(b, b_steps[k] + j, WIDE), a_steps[k]
                s0 = add(s0, multiply(spread(a, r0 + step, WIDE), values))
                s1 = add(s1, multiply(spread(a, r1 + step, WIDE), values))
                s2 = add(s2, multiply(spread(a, r2 + step, WIDE), values))
                s3 = add(s3, multiply(spread(a, r3 + step, WIDE), values))
            for row, sums in enumerate((s0, s1, s2, s3)):
                store(out, (i + row) * width + j, sums)
