"""`upright undo` and `upright prune`: print what was taken back or cleared."""

from datetime import datetime
from pathlib import Path

from upright.cli.request import Prune, Undo
from upright.cli.summary import counted, readable_size
from upright.cli.terminal import json_line, line_of, print_line, say, visible
from upright.errors import BadOption
from upright.library import prune as stale_records
from upright.library.decision import RunId
from upright.library.faults import Fault
from upright.library.undo import History


def undo(request: Undo) -> int:
    history, folder = History(request.paths), request.output
    restored = failed = staying = 0
    for outcome in history.originals(folder, request.run) if folder else history.undo(request.run):
        if isinstance(outcome, Fault):
            failed += 1
            print_line(line_of(outcome, as_json=request.json), is_error=not request.json)
            continue
        restored += not outcome.is_untouched
        staying += outcome.stays
        if request.json:
            run = history.run and str(history.run.started_ns)
            fields = {"restored": not outcome.is_untouched, "output": outcome.output, "run": run}
            print_line(json_line(outcome.path, None, **fields))
        elif outcome.is_untouched:
            print_line(visible(f"left {outcome.path} as someone has rotated it since"))
        else:
            end = f" -> {outcome.output}" if outcome.output else ""
            print_line(visible(f"restored {outcome.path}{end}"))
    if not (restored or failed or staying):
        say("Nothing to undo." if request.run is None else "Nothing to undo of that run.")
        return 0
    counts = f"{restored:,} restored" + (f", {failed:,} failed." if failed else ".")
    if history.run is None or not restored:
        say(counts)
    else:
        say(f"{'The files before' if folder else 'Took back'} {_described(history.run)}: {counts}")
    if staying:
        say(f"`fix` now leaves {counted(staying, 'photo')} alone, unless you choose a rotation.")
    if not folder:
        say(_remaining(history))
    return 1 if failed else 0


def prune(request: Prune) -> int:
    for path in request.paths:
        if not Path(path).is_dir():
            raise BadOption(f"{path} is not a folder; name the folder that held the photos")
    cleared = failed = size = 0
    done = "would clear" if request.dry_run else "cleared"
    for outcome in stale_records.prune(request.paths, dry_run=request.dry_run):
        if isinstance(outcome, Fault):
            failed += 1
            print_line(line_of(outcome, as_json=False), is_error=True)
        else:
            cleared, size = cleared + 1, size + outcome.size
            print_line(visible(f"{done} {outcome.path}"))
    total = f"the records of {counted(cleared, 'photo')}: {readable_size(size)}"
    say(f"{done.capitalize()} {total}." if cleared else "Nothing to clear.")
    return 1 if failed else 0


def _described(run: RunId) -> str:
    if not run.started_ns:
        return "a run of release 0.1.0"
    started = datetime.fromtimestamp(min(max(run.started_ns // 10**9, 0), 1 << 34))
    return f"the {f'`{run.command}`' if run.command else 'run'} of {started:%Y-%m-%d %H:%M:%S}"


def _remaining(history: History) -> str:
    if not (runs := history.runs()):
        return "No more runs remain."
    more = "1 more run remains" if len(runs) == 1 else f"{len(runs):,} more runs remain"
    return f"{more}. Run `upright undo` again to go further back."
