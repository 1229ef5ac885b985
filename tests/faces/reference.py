"""The window features in plain NumPy, a window at a time, written apart from the kernels."""

import numpy as np
from scipy.stats import rankdata

from upright.faces.memo import MASK


def channels(patch):
    p = patch.astype(float)

    def cells(pixels):
        return pixels.reshape(10, 3, 10, 3).mean((1, 3))

    def around(plane):
        return np.lib.stride_tricks.sliding_window_view(plane, (3, 3)).mean((2, 3))

    across, down = cells(abs(p[1:-1, 2:] - p[1:-1, :-2])), cells(abs(p[2:, 1:-1] - p[:-2, 1:-1]))
    falling = 0.75 * cells(abs(p[2:, 2:] - p[:-2, :-2]))
    rising = 0.75 * cells(abs(p[2:, :-2] - p[:-2, 2:]))
    gradient, grey = (across + down + falling + rising) / 4 + 2, cells(p[1:-1, 1:-1])
    contrast = 1.2 * (grey[1:-1, 1:-1] - around(grey)) / around(gradient)
    edges = [(0.7 * d / gradient)[1:-1, 1:-1] for d in (across - down, falling - rising)]
    return np.ravel([*edges, 1.3 * contrast / (1 + abs(contrast))])


def memo(patch):
    values = patch[6:25, 6:25][MASK].astype(float)
    plane = np.column_stack([*np.nonzero(MASK), np.ones(283)])
    levels = np.floor(values - plane @ np.linalg.lstsq(plane, values)[0] + 0.5).clip(-128, 127)
    return (rankdata(levels) - 1) / 282


def window(pyramid, position):
    level, row, column, quarters = position
    start, width, height = pyramid.table[level]
    pixels = pyramid.pixels[start : start + width * height].reshape(height, width)
    stride, side = pyramid.window.stride, pyramid.window.patch
    return np.rot90(pixels[row * stride :, column * stride :][:side, :side], -quarters)


def scores(layers, x):
    z = np.append((x - layers.mean) @ layers.basis, 1)
    terms = zip(layers.terms, layers.coefficients, strict=True)
    second = sum(c * z[i] * z[j] for (i, j), c in terms) + layers.quadratic_bias
    return x @ layers.linear + layers.linear_bias, second
