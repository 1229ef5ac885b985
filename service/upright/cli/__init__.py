"""The `upright` command. Each subcommand imports what it needs, so that `--help` is instant."""

import gc
import os
import sys
from collections.abc import Sequence

from upright.cli.arguments import parse
from upright.cli.request import Prune, Request, Review, Serve, Split, Undo
from upright.errors import UprightError

CANNOT_RUN, INTERRUPTED, PIPE_CLOSED = 2, 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    try:
        status = _run(parse(sys.argv[1:] if argv is None else argv))
        sys.stdout.flush()
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # For the flush at exit.
        return PIPE_CLOSED
    except (UprightError, OSError) as error:
        from upright.cli.terminal import say
        from upright.library.faults import explain

        say(f"upright: {explain(error)}")
        return CANNOT_RUN
    return status


def _run(request: Request) -> int:
    # Photos are worked on side by side, one thread each. The libraries read these as they load.
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    if isinstance(request, Serve):
        from upright.api.server import serve

        serve(request.host, request.port, request.workers, request.model)
        return 0
    if isinstance(request, Review):
        from upright.cli.review import review

        return review(request)
    if isinstance(request, Undo | Prune):
        from upright.cli.undo import prune, undo

        return undo(request) if isinstance(request, Undo) else prune(request)

    gc.set_threshold(50_000)  # Loading the libraries makes many objects, and no garbage.
    if isinstance(request, Split):
        from upright.cli.split import split

        return split(request)

    from upright.cli.run import run

    return run(request)
