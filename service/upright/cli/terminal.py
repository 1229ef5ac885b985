"""What is printed: table rows or JSON Lines on stdout, and everything else on stderr."""

import json
import sys
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Protocol

from upright.cli.outcome import Judged, Outcome
from upright.library.apply import Correction
from upright.library.faults import Fault
from upright.library.plan import pages_of
from upright.library.prior import LearnedPrior
from upright.options import FixOptions, Options
from upright.result import DEGREES, Result

_ROW = "{:<14}{:>4}  {:>10}  {:>5}  "
_SKEW = "{:>5}  "
_BAR = "{l_bar}{bar}| {elapsed}<{remaining}"
_JOINERS = "\u200c\u200d"  # Part of the spelling in some scripts.


class Show(Protocol):
    def __call__(self, line: str | None, *, is_error: bool = False) -> None:
        """One step of the progress bar, with or without a line."""


def visible(text: str) -> str:
    """`text` with escapes for control characters, direction marks and undecodable bytes."""
    return text if text.isprintable() else "".join(map(_visible, text))


def _visible(character: str) -> str:
    if "\udc80" <= character <= "\udcff":
        return f"\\x{ord(character) - 0xDC00:02x}"
    harmless = character in _JOINERS or unicodedata.category(character) in ("Zs", "Cn")
    return character if harmless or character.isprintable() else ascii(character)[1:-1]


def say(message: str) -> None:
    print(visible(message), file=sys.stderr)


def percent(probability: float) -> str:
    """Rounded down, so that it neither claims certainty nor seems to reach a threshold."""
    return f"{min(int(probability * 1000 + 1e-9), 999) / 10:.1f}%"


def verdict_text(page: Result) -> str:
    return "blank" if page.reason == "blank" else page.verdict.replace("_", " ")


def heading(options: Options) -> str:
    start = _ROW.format("VERDICT", "TURN", "CONFIDENCE", "FACES")
    start += _SKEW.format("SKEW") if options.skew else ""
    return f"{start}{'METHOD':<11}PATH" if isinstance(options, FixOptions) else f"{start}PATH"


def line_of(outcome: Outcome, *, as_json: bool, options: Options | None = None) -> str:
    """A line of JSON, or a row of the table: one for each page, if there are several."""
    if isinstance(outcome, Fault):
        if as_json:
            return json_line(outcome.path, error={"code": outcome.code, "detail": outcome.detail})
        return visible(f"error: {outcome.path}: {outcome.detail}")
    if as_json:
        done = _fields(outcome.correction) if outcome.correction else {}
        learned = outcome.learned and _learned_fields(outcome.learned)
        return json_line(outcome.path, **done, learned_prior=learned, answer=outcome.result)
    pages = enumerate(pages_of(outcome.result))
    return "\n".join(
        _row(outcome, page, index, bool(options and options.skew)) for index, page in pages
    )


def json_line(path: str, answer: Result | None = None, **fields: Any) -> str:
    """Fields that are None are left out, but not those of the `answer`."""
    given = {name: value for name, value in fields.items() if value is not None}
    line = {"path": path, **given, **(answer.model_dump() if answer else {})}
    return json.dumps(line, separators=(",", ":"))


def _fields(done: Correction) -> dict[str, Any]:
    rewritten = done.method not in ("unchanged", "sidecar")
    degrees = [decision.degrees for decision in done.decisions]
    return {
        "applied": degrees[0],
        "applied_pages": degrees if len(degrees) > 1 else None,
        "method": done.method,
        "chosen": done.chosen or None,
        "output": done.output,
        "companions": done.companions or None,
        "dropped": done.dropped or None,
        "size_before": done.size_before if rewritten else None,
        "size_after": done.size_after if rewritten else None,
        "note": "; ".join(done.notes) or None,
    }


def _learned_fields(learned: LearnedPrior) -> dict[str, Any]:
    shares = {str(d): round(share, 6) for d, share in zip(DEGREES, learned.shares, strict=True)}
    return {"shares": shares, "photos": learned.photos, "camera": learned.group.camera or None}


def _row(answer: Judged, page: Result, index: int, with_skew: bool) -> str:
    done, degrees = answer.correction, answer.decisions[index].degrees
    faces = "-" if page.faces is None else len(page.faces)
    start = _ROW.format(verdict_text(page), degrees or "-", percent(page.confidence), faces)
    if with_skew:
        start += _SKEW.format("-" if page.skew is None else f"{page.skew:.1f}")
    name = f"{answer.path}, page {index + 1}" if len(answer.decisions) > 1 else answer.path
    if done is None:
        return start + visible(name)
    notes = ["as chosen"] if answer.is_chosen(index) else []
    if index == 0:  # These concern the file.
        name += f" -> {done.output}" if done.output else ""
        notes += done.notes
    name += f" ({'; '.join(notes)})" if notes else ""
    return f"{start}{done.method:<11}{visible(name)}"


def print_line(line: str, *, is_error: bool = False) -> None:
    stream = sys.stderr if is_error else sys.stdout
    encoding = stream.encoding or "utf-8"
    stream.write(f"{line}\n".encode(encoding, "backslashreplace").decode(encoding))
    stream.flush()


@contextmanager
def progress(total: int, *, quiet: bool) -> Iterator[Show]:
    """Prints the lines of `total` steps, above a progress bar if stderr is a terminal."""
    if quiet or total < 2 or not sys.stderr.isatty():
        yield lambda line, *, is_error=False: print_line(line, is_error=is_error) if line else None
        return

    from tqdm import tqdm

    tqdm.monitor_interval = 0  # Workers are forked, so there must be no other thread.
    shares_screen = sys.stdout.isatty()
    with tqdm(total=total, bar_format=_BAR, leave=False, miniters=1, dynamic_ncols=True) as bar:

        def show(line: str | None, *, is_error: bool = False) -> None:
            if covered := line is not None and (shares_screen or is_error):
                bar.clear()
            if line is not None:
                print_line(line, is_error=is_error)
            if not bar.update() and covered:
                bar.refresh()

        yield show
