"""`python -m upright.precompile`: fills the kernel cache for every portable CPU level."""

import os
import sys
from importlib import import_module
from typing import Any

from upright.faces.jit.portable import LEVELS, SWITCH, level_settings


def _used_kernels() -> list[tuple[str, str, Any]]:
    """Module, name and argument types of each kernel that serving any model calls."""
    import numpy as np
    from numba.extending import is_jitted

    from upright.analysis.analyzer import Analyzer
    from upright.faces.pyramid import Pyramid
    from upright.faces.scanner import SCANNERS
    from upright.model.svm_weights import SvmWeights

    Analyzer().warm_up()
    for kind in SCANNERS.values():
        shapes = kind.size, (), kind.size, (kind.size, 1), 1, ()
        linear, bias, mean, basis, coefficients, _ = (np.zeros(s, np.float32) for s in shapes)
        layers = SvmWeights(linear, bias, mean, basis, np.zeros((1, 2), int), coefficients, bias)
        pyramid = Pyramid(np.zeros((48, 48), np.uint8), kind.window, (48, 48), 24)
        kind(layers).scan(pyramid, np.zeros((4, 2)))
    return [
        (module_name, name, signature)
        for module_name, module in list(sys.modules.items())
        if module_name.startswith("upright.")
        for name, function in vars(module).items()
        if is_jitted(function) and function.__module__ == module_name
        for signature in function.signatures
    ]


def _compile(kernels: list[tuple[str, str, Any]]) -> None:
    """Compiles without running anything, so the level may be beyond this CPU."""
    for module_name, name, signature in kernels:
        getattr(import_module(module_name), name).compile(signature)


def main() -> None:
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    os.environ.pop(SWITCH, None)
    kernels = _used_kernels()
    for level in LEVELS:
        os.environ.update(level_settings(level))
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            fresh.submit(_compile, kernels).result()


if __name__ == "__main__":
    main()
