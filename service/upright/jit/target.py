"""Chooses the CPU that kernels are compiled for.

Numba caches machine code for the exact CPU that compiled it, and compiles again on any other.
With UPRIGHT_PORTABLE_KERNELS=1 the kernels target the best standard level that the CPU supports.
`python -m upright.precompile` fills the cache beside the source for every level.
"""

import os
import platform

SWITCH = "UPRIGHT_PORTABLE_KERNELS"
_V3 = ("avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe")
_V4 = (*_V3, "avx512bw", "avx512cd", "avx512dq", "avx512f", "avx512vl")
LEVELS: dict[str, tuple[str, ...]] = {"generic": ()}
if platform.machine().lower() in ("x86_64", "amd64"):
    LEVELS = {"x86-64-v4": _V4, "x86-64-v3": _V3, **LEVELS}


def level_settings(level: str) -> dict[str, str]:
    """Numba's environment variables for compiling to `level`."""
    features = ",".join(f"+{name}" for name in LEVELS[level])
    return {"NUMBA_CPU_NAME": level, "NUMBA_CPU_FEATURES": features}


def choose_target() -> None:
    """Call this before Numba is imported, because it reads its settings then."""
    if os.environ.get(SWITCH) != "1":
        return
    from llvmlite.binding import get_host_cpu_features

    present = get_host_cpu_features()
    level = next(name for name, needs in LEVELS.items() if all(map(present.get, needs)))
    os.environ.update(level_settings(level))
