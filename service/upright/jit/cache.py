"""Tells Numba where to cache each kernel, through its locator setting and its event API.

Numba's own locators pass over a folder that is read-only, even if it holds the kernels.
"""

import hashlib
import inspect
import multiprocessing
import os
import stat
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any

import numba
from numba.core import caching, event
from numba.extending import typeof_impl
from platformdirs import user_cache_path

from upright.jit import Kernel, simd

_config: Any = numba.config
_config_lock = Lock()
_folder_of: dict[Callable[..., Any], Path] = {}
_PRIVATE = "drwx------", "drwx--S---"
_FAST_MATH = {"contract", "reassoc", "arcp", "nsz"}
_OPTIONS: Any = {"nogil": True, "fastmath": _FAST_MATH, "error_model": "numpy"}
_uncached = cache(numba.njit(**_OPTIONS))
# A kernel that is called by another is compiled into its caller, and cached as a part of it.
typeof_impl.register(Kernel, lambda callee, _: numba.typeof(_uncached(callee.function)))  # type: ignore[no-untyped-call]


def dispatchers(function: Callable[..., Any]) -> Iterator[Any]:
    """Numba dispatchers for `function`: one for each cache folder in order, then one with none."""
    source = Path(inspect.getfile(function))
    name = f"{source.stem}.{function.__name__}-{_digest(source)}"
    for root in _cache_roots(source):
        _folder_of[function] = root / name
        with _config_lock:  # The setting is global, and the host program may use Numba too.
            previous = _config.CACHE_LOCATOR_CLASSES
            others = previous or "UserProvidedCacheLocator,InTreeCacheLocator,UserWideCacheLocator"
            _config.CACHE_LOCATOR_CLASSES = f"{__name__}.KernelLocator,{others}"
            dispatcher = numba.njit(cache=True, **_OPTIONS)(function)
            _config.CACHE_LOCATOR_CLASSES = previous
        yield dispatcher
    yield _uncached(function)


def _cache_roots(source: Path) -> Iterator[Path]:
    if _config.CACHE_DIR:
        yield Path(_config.CACHE_DIR, "upright")
    yield source.parent / "__pycache__"
    with suppress(RuntimeError):  # The account may have no home.
        yield user_cache_path("upright", appauthor=False)
    with suppress(OSError, AttributeError):  # Windows has no `geteuid`.
        folder = Path(tempfile.gettempdir(), f"upright-kernels-{os.geteuid()}")
        folder.mkdir(0o700, exist_ok=True)
        found = folder.lstat()  # The cache is code, so nobody else may be able to write to it.
        if found.st_uid == os.geteuid() and stat.filemode(found.st_mode) in _PRIVATE:
            yield folder


@cache
def _digest(source: Path) -> str:
    """Changes with the kernel's own file, this package, and the width of the vectors."""
    files = source, *sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()[:12] + f"x{simd.LANES}"


class KernelLocator(caching.InTreeCacheLocator):
    def __init__(self, function: Callable[..., Any], source: str) -> None:
        super().__init__(function, source)  # type: ignore[no-untyped-call]
        self._folder = _folder_of[function]

    @classmethod
    def from_function(cls, function: Callable[..., Any], source: str) -> Any:
        return cls(function, source) if function in _folder_of else None

    def get_cache_path(self) -> str:
        return str(self._folder)


class _BeforeCompiling(event.Listener):
    """Raises OSError if the result could not be saved: a later folder may hold it, or take it."""

    def on_start(self, started: Any) -> None:
        dispatcher = started.data["dispatcher"]
        if dispatcher.py_func in _folder_of:
            if folder := dispatcher.stats.cache_path:
                Path(folder).mkdir(parents=True, exist_ok=True)
                tempfile.TemporaryFile(dir=folder).close()
            _announce_compiling()

    def on_end(self, ended: Any) -> None: ...


event.register("numba:compile", _BeforeCompiling())  # type: ignore[no-untyped-call]


@cache
def _announce_compiling() -> None:
    if sys.stderr and sys.stderr.isatty() and not multiprocessing.parent_process():
        message = "Upright is compiling its kernels for this machine: a first run is slow."
        print(message, file=sys.stderr)
