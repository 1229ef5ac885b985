"""`@kernel` compiles a function with Numba, which is not imported until a kernel is called."""

import shutil
from collections.abc import Callable
from functools import update_wrapper
from pickle import UnpicklingError
from threading import Lock
from typing import Any, TypeVar, cast

from upright.jit.target import choose_target

Function = TypeVar("Function", bound=Callable[..., Any])

choose_target()


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk, and run without the GIL or any check of bounds."""
    return cast(Function, update_wrapper(Kernel(function), function))


class Kernel:
    """A compiled function that moves on to the next cache folder whenever one fails it."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.dispatcher: Any = None
        self._remaining: Any = None
        self._lock = Lock()

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._attempt(lambda dispatcher: dispatcher(*args, **kwargs))

    def compile(self, signature: Any) -> None:
        self._attempt(lambda dispatcher: dispatcher.compile(signature))

    def _attempt(self, action: Callable[[Any], Any]) -> Any:
        while True:
            dispatcher = self.dispatcher or self._replace(None)
            try:
                return action(dispatcher)
            except (OSError, EOFError, UnpicklingError) as error:  # The kernel has not yet run.
                if not (folder := dispatcher.stats.cache_path):
                    raise
                if not isinstance(error, OSError):  # It is damaged. The next run writes it again.
                    shutil.rmtree(folder, ignore_errors=True)
                self._replace(dispatcher)

    def _replace(self, failed: Any) -> Any:
        from upright.jit.cache import dispatchers

        with self._lock:
            if self.dispatcher is failed:  # Otherwise another thread has replaced it.
                self._remaining = self._remaining or dispatchers(self.function)
                self.dispatcher = next(self._remaining)
            return self.dispatcher
