"""What is printed: table rows or JSON Lines on stdout, and everything else on stderr."""

import json
import sys
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Protocol

from upright.cli.outcome import Correction, code_of, explain
from upright.result import Result

_ROW = "{:<14}{:>4}  {:>10}  {:>5}  "
_JOINERS = "\u200c\u200d"  # Part of the spelling in some scripts.


class Show(Protocol):
    def __call__(self, line: str, *, is_error: bool) -> None: ...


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


def heading(*, fixing: bool) -> str:
    start = _ROW.format("VERDICT", "TURN", "CONFIDENCE", "FACES")
    return f"{start}{'METHOD':<11}PATH" if fixing else f"{start}PATH"


def answer_line(path: str, result: Result, done: Correction | None, *, as_json: bool) -> str:
    if as_json:
        extra = {k: v for k, v in vars(done).items() if v is not None} if done else {}
        # Pydantic's encoder is the quicker, but cannot hold a name that is not UTF-8.
        return f"{json_line(path, **extra)[:-1]},{result.model_dump_json()[1:]}"
    degrees = done.applied if done else result.rotate_clockwise
    faces = "-" if result.faces is None else len(result.faces)
    verdict = result.verdict.replace("_", " ")
    start = _ROW.format(verdict, degrees or "-", percent(result.confidence), faces)
    if done is None:
        return start + visible(path)
    end = (f" -> {done.output}" if done.output else "") + (f" ({done.note})" if done.note else "")
    return f"{start}{done.method:<11}{visible(path + end)}"


def error_line(path: str, error: Exception, *, as_json: bool) -> str:
    detail = explain(error, path)
    if as_json:
        return json_line(path, error={"code": code_of(error), "detail": detail})
    return visible(f"error: {path}: {detail}")


def json_line(path: str, **fields: Any) -> str:
    return json.dumps({"path": path, **fields}, separators=(",", ":"))


def print_line(line: str, *, is_error: bool = False) -> None:
    stream = sys.stderr if is_error else sys.stdout
    encoding = stream.encoding or "utf-8"
    stream.write(f"{line}\n".encode(encoding, "backslashreplace").decode(encoding))
    stream.flush()


@contextmanager
def progress(total: int, *, quiet: bool) -> Iterator[Show]:
    """Prints one line per photo, above a progress bar if stderr is a terminal."""
    if quiet or total < 2 or not sys.stderr.isatty():
        yield print_line
        return

    from tqdm import tqdm

    tqdm.monitor_interval = 0  # Workers are forked, so there must be no other thread.
    shares_screen = sys.stdout.isatty()
    with tqdm(total=total, unit=" photos", leave=False, miniters=1, dynamic_ncols=True) as bar:

        def show(line: str, *, is_error: bool) -> None:
            if covered := shares_screen or is_error:
                bar.clear()
            print_line(line, is_error=is_error)
            if not bar.update() and covered:
                bar.refresh()

        yield show
