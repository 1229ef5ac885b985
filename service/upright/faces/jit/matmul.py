"""The one matrix product behind both SVM layers."""

from upright.arrays import Floats, Ints
from upright.faces.jit.simd import LANES, add, kernel, load, multiply, spread, store, zeros

ROWS = 4
COLUMNS = 2 * LANES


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
            s0 = s1 = s2 = s3 = t0 = t1 = t2 = t3 = zeros()
            for k in range(len(a_steps)):
                left, right = load(b, b_steps[k] + j), load(b, b_steps[k] + j + LANES)
                step = a_steps[k]
                a0, a1 = spread(a, r0 + step), spread(a, r1 + step)
                a2, a3 = spread(a, r2 + step), spread(a, r3 + step)
                s0, t0 = add(s0, multiply(a0, left)), add(t0, multiply(a0, right))
                s1, t1 = add(s1, multiply(a1, left)), add(t1, multiply(a1, right))
                s2, t2 = add(s2, multiply(a2, left)), add(t2, multiply(a2, right))
                s3, t3 = add(s3, multiply(a3, left)), add(t3, multiply(a3, right))
            at = i * width + j
            for first, second in ((s0, t0), (s1, t1), (s2, t2), (s3, t3)):
                store(out, at, first)
                store(out, at + LANES, second)
                at += width
