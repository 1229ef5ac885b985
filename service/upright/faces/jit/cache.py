"""Keeps compiled kernels wherever this account can, and says so when it has to compile.

Numba's own cache fails where it finds no folder to write to, and cannot use a folder that it may
only read. Its classes are not public: pyproject.toml bounds its version.
"""

import multiprocessing
import os
import stat
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba.core import caching, config


class _Installed(caching.InTreeCacheLocator):
    """Beside the source, where an administrator or an image's build may have left kernels."""

    def ensure_cache_path(self) -> None:
        """Nothing is written here, so nothing need be tried."""


class _Temporary(caching.InTreeCacheLocator):
    """For an account with no home. The cache is code, so nobody else may be able to write it."""

    def __init__(self, function: Callable[..., Any], source: str) -> None:
        super().__init__(function, source)  # type: ignore[no-untyped-call]
        self._subfolder: str = self.get_suitable_cache_subpath(source)  # type: ignore[no-untyped-call]

    def get_cache_path(self) -> str:
        if not hasattr(os, "geteuid"):
            raise PermissionError("This system does not say whose a folder is.")
        folder = Path(tempfile.gettempdir(), f"upright-kernels-{os.geteuid()}")
        folder.mkdir(0o700, exist_ok=True)
        found = folder.lstat()
        if found.st_uid != os.geteuid() or not stat.S_ISDIR(found.st_mode) or found.st_mode & 0o77:
            raise PermissionError(f"{folder} is not private.")
        return str(folder / self._subfolder)


def _cache_in(*locators: Any) -> Callable[[Callable[..., Any]], Any]:
    """Opens a function's cache in the first of these places that will do, or in none."""

    class Places(caching.CompileResultCacheImpl):
        _locator_classes = list(locators)  # noqa: RUF012

    class Cache(caching.FunctionCache):
        _impl_class: Any = Places

    def open_cache(function: Callable[..., Any]) -> Any:
        try:
            return Cache(function)  # type: ignore[no-untyped-call]
        except RuntimeError:
            return caching.NullCache()

    return open_cache


_installed = _cache_in(_Installed)
_writable = _cache_in(
    caching.UserProvidedCacheLocator,
    caching.InTreeCacheLocator,
    caching.UserWideCacheLocator,
    _Temporary,
)


class KernelCache(caching.NullCache):
    """A cache that cannot be read or written, as on a full disk, costs only time."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._own = _writable(function)
        self._installed = caching.NullCache() if config.CACHE_DIR else _installed(function)  # type: ignore[attr-defined]

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        for place in (self._installed, self._own):
            with suppress(OSError):
                if kernel := place.load_overload(sig, target_context):
                    return kernel
        _say_compiling()
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        with suppress(OSError):
            self._own.save_overload(sig, cres)


@cache
def _say_compiling() -> None:
    if sys.stderr and sys.stderr.isatty() and not multiprocessing.parent_process():
        print(
            "Upright is compiling its kernels for this machine: a first run is slow.",
            file=sys.stderr,
        )
