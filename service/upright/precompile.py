"""Kernels that are compiled on one machine and run on another, as in a container image.

Numba caches machine code for the exact CPU that compiled it, and compiles again on any other.
With UPRIGHT_PORTABLE_KERNELS=1 the kernels target the best standard level that the CPU supports,
and their cache may be read-only. `python -m upright.precompile` fills it for every level.
"""

import os
import platform
import sys
from importlib import import_module
from typing import Any

_SWITCH = "UPRIGHT_PORTABLE_KERNELS"
_V3 = ("avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe")
_V4 = (*_V3, "avx512bw", "avx512cd", "avx512dq", "avx512f", "avx512vl")
_LEVELS: dict[str, tuple[str, ...]] = {"generic": ()}
if platform.machine().lower() in ("x86_64", "amd64"):
    _LEVELS = {"x86-64-v4": _V4, "x86-64-v3": _V3, **_LEVELS}


def level_settings(level: str) -> dict[str, str]:
    """Numba's environment variables for compiling to `level`."""
    features = ",".join(f"+{name}" for name in _LEVELS[level])
    return {"NUMBA_CPU_NAME": level, "NUMBA_CPU_FEATURES": features}


def choose_target() -> None:
    if os.environ.get(_SWITCH) != "1":
        return
    from llvmlite.binding import get_host_cpu_features

    present = get_host_cpu_features()
    level = next(name for name, needs in _LEVELS.items() if all(map(present.get, needs)))
    os.environ.update(level_settings(level))
    os.environ["NUMBA_CACHE_LOCATOR_CLASSES"] = "upright.cascade.locator.ReadOnlyLocator"


def _used_kernels() -> list[tuple[str, str, Any]]:
    """Module, name and argument types of each kernel that serving any model calls."""
    import numpy as np
    from numba.extending import is_jitted

    from upright.analyzer import Analyzer
    from upright.cascade.layers import Layers
    from upright.cascade.pyramid import Pyramid
    from upright.cascade.scanner import SCANNERS

    Analyzer().warm_up()
    for kind in SCANNERS.values():
        shapes = kind.size, (), kind.size, (kind.size, 1), 1, ()
        linear, bias, mean, basis, coefficients, _ = (np.zeros(s, np.float32) for s in shapes)
        layers = Layers(linear, bias, mean, basis, np.zeros((1, 2), int), coefficients, bias)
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

    os.environ.pop(_SWITCH, None)
    kernels = _used_kernels()
    for level in _LEVELS:
        os.environ.update(level_settings(level))
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            fresh.submit(_compile, kernels).result()


if __name__ == "__main__":
    main()
