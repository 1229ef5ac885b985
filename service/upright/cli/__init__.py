"""The `upright` command. Each subcommand imports what it needs, so that `--help` is instant."""

import gc
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from upright.errors import UprightError

CANNOT_RUN, INTERRUPTED, PIPE_CLOSED = 2, 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    gc.disable()  # Start-up makes many objects and no garbage; `settle` turns it on again.
    from upright.cli.outcome import explain
    from upright.cli.terminal import say

    try:
        status = _run(sys.argv[1:] if argv is None else argv)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # For the flush at exit.
        return PIPE_CLOSED
    except (UprightError, OSError) as error:
        say(f"upright: {explain(error)}")
        return CANNOT_RUN
    finally:
        settle()
    return status


def settle() -> None:
    """Exempt all that is loaded from garbage collection: in workers, and at exit."""
    gc.freeze()
    gc.enable()


def _run(argv: Sequence[str]) -> int:
    from upright.cli.arguments import parse

    arguments = parse(argv)
    # Photos are worked on side by side, one thread each. The libraries read these as they load.
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    if arguments.command == "serve":
        from upright.api.server import serve

        settle()
        serve(arguments.host, arguments.port, arguments.workers, arguments.model)
        return 0
    if arguments.command == "undo":
        from upright.cli.undo import undo

        settle()
        return undo(arguments.paths, as_json=arguments.json)

    from upright.cli.run import run

    with _without("scipy"):  # Numba would spend start-up time loading it, for nothing.
        return run(arguments)


@contextmanager
def _without(module: str) -> Iterator[None]:
    """Make importing `module` fail, unless it is loaded already."""
    modules: dict[str, Any] = sys.modules
    hidden = modules.setdefault(module, None) is None
    try:
        yield
    finally:
        if hidden:
            del modules[module]
