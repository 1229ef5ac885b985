"""`python -m upright.precompile`: fills the kernel cache for every portable CPU level."""

import os
import sys
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from multiprocessing import get_context
from typing import Any

from upright.jit import Kernel
from upright.jit.target import LEVELS, SWITCH, level_settings

Specialisation = tuple[str, str, Any]
"""A kernel's module, its name, and the types of its arguments."""


def use_every_kernel() -> None:
    """Call each kernel that serving any model calls."""
    import numpy as np  # These imports would slow down each process that `compile_portably` starts.

    from upright.analysis.analyzer import Analyzer
    from upright.faces.pyramid import Pyramid
    from upright.faces.scanner import SCANNERS
    from upright.model.svm_weights import SvmWeights

    Analyzer().warm_up()
    for kind in SCANNERS.values():
        shapes = kind.size, (), kind.size, (kind.size, 1), 1
        linear, bias, mean, basis, coefficients = (np.zeros(s, np.float32) for s in shapes)
        layers = SvmWeights(linear, bias, mean, basis, np.zeros((1, 2), int), coefficients, bias)
        pyramid = Pyramid(np.zeros((48, 48), np.uint8), kind.window, (48, 48), 24)
        kind(layers).scan(pyramid, np.zeros((4, 2)))


def compiled_kernels() -> list[Specialisation]:
    return [
        (module_name, name, signature)
        for module_name, module in list(sys.modules.items())
        if module_name.startswith("upright.")
        for name, each in vars(module).items()
        if isinstance(each, Kernel) and each.dispatcher and each.__module__ == module_name
        for signature in each.dispatcher.signatures
    ]


def _compile(kernels: list[Specialisation]) -> None:
    """Compiles without running anything, so the level may be beyond this CPU."""
    for module_name, name, signature in kernels:
        getattr(import_module(module_name), name).compile(signature)


def compile_portably(kernels: list[Specialisation]) -> None:
    os.environ.pop(SWITCH, None)  # Otherwise each new process would choose its own level.
    for level in LEVELS:
        os.environ.update(level_settings(level))
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            fresh.submit(_compile, kernels).result()


if __name__ == "__main__":
    use_every_kernel()
    compile_portably(compiled_kernels())
