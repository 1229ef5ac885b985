"""`upright undo`: tells what was taken back."""

from upright.cli.request import Undo
from upright.cli.terminal import json_line, line_of, print_line, say, visible
from upright.library import undo as last_run
from upright.library.faults import Fault


def undo(request: Undo) -> int:
    paths, folder = request.paths, request.output
    restored = failed = 0
    for outcome in last_run.originals(paths, folder) if folder else last_run.undo(paths):
        if isinstance(outcome, Fault):
            failed += 1
            print_line(line_of(outcome, as_json=request.json), is_error=not request.json)
            continue
        restored += 1
        if request.json:
            print_line(json_line(outcome.path, restored=True, output=outcome.output))
        else:
            end = f" -> {outcome.output}" if outcome.output else ""
            print_line(visible(f"restored {outcome.path}{end}"))
    if restored or failed:
        say(f"{restored:,} restored" + (f", {failed:,} failed." if failed else "."))
    else:
        say("Nothing to undo.")
    return 1 if failed else 0
