"""The contact sheet: one HTML file that needs no script, no network and none of the photos."""

import base64
import sqlite3
from collections import Counter
from collections.abc import Iterator
from html import escape
from importlib.resources import files as package_files
from pathlib import Path

from upright.cli import files
from upright.cli.outcome import Correction, Outcome
from upright.cli.terminal import percent, visible
from upright.errors import FileRefused
from upright.result import Result

PAGE = 200
"""Photos in each fold. A browser lays out and decodes only the open ones."""

_START = b'<!doctype html>\n<html lang="en" data-generator="upright">\n'
_SECTIONS = {
    "undecided": ("Doubtful", "Shown as they are, least certain first. Turns are clockwise."),
    "failed": ("Failed", "These files could not be read or written."),
    "turn": ("Wrong way up", "Shown corrected, least certain first."),
    "upright": ("Right side up", "Least certain first."),
}


class Report:
    """Keeps the figures in a temporary database on disk until their order is known."""

    def __init__(self, path: Path, *, overwrite: bool) -> None:
        if path.exists():
            files.regular_status(path)
            with path.open("rb") as file:
                if not overwrite and file.read(len(_START)) not in (_START, b""):
                    raise FileRefused(f"{path} exists and is no report; choose another name")
        files.prepare_folder(path.parent)
        self._path = path
        self._figures = sqlite3.connect("")
        self._figures.executescript(
            "CREATE TABLE figures (section, confidence, html);"
            "CREATE INDEX by_doubt ON figures (section, confidence)"
        )

    def add(self, outcome: Outcome) -> None:
        row = outcome.group, outcome.confidence, outcome.figure.encode()
        try:
            self._figures.execute("INSERT INTO figures VALUES (?, ?, ?)", row)
        except sqlite3.OperationalError as error:
            raise FileRefused(f"the report does not fit in TMPDIR: {error}") from None

    def write(self, counts: Counter[str], summary: str) -> None:
        files.create(self._path, self._page(counts, summary), overwrite=True)
        self._figures.close()

    def _page(self, counts: Counter[str], summary: str) -> Iterator[bytes]:
        present = {group: texts for group, texts in _SECTIONS.items() if counts[group]}
        links = "".join(
            f'<a class="{group}" href="#{group}"><b>{counts[group]:,}</b> {title}</a>'
            for group, (title, _) in present.items()
        )
        yield _START + package_files("upright.cli").joinpath("report.html").read_bytes()
        yield f"<p>{_text(summary)}</p>\n<nav>{links}</nav>\n".encode()
        for group, (title, advice) in present.items():
            yield f'<section id="{group}" class="{group}">'.encode()
            yield f"<h2>{title}</h2><p>{advice}</p>\n".encode()
            yield from self._folds(group, counts[group])
            yield b"</section>\n"
        yield b"</main>\n</html>\n"

    def _folds(self, group: str, total: int) -> Iterator[bytes]:
        rows = self._figures.execute(
            "SELECT html FROM figures WHERE section = ? ORDER BY confidence, rowid", (group,)
        )
        for start in range(0, total, PAGE):
            sheet = b'<div class="sheet">\n%b</div>' % b"".join(r[0] for r in rows.fetchmany(PAGE))
            if start:
                label = f"{start + 1:,} to {min(start + PAGE, total):,}".encode()
                sheet = b"<details><summary>%b</summary>%b</details>\n" % (label, sheet)
            yield sheet


def photo_figure(path: str, result: Result, done: Correction | None, thumbnail: bytes) -> str:
    degrees = done.applied if done else result.rotate_clockwise
    if degrees:
        finding = f"{degrees}° clockwise"
    elif result.reason == "no_evidence":
        finding = "No telling"
    elif result.verdict == "undecided":
        likeliest = max(result.probabilities, key=result.probabilities.__getitem__)
        finding = "Perhaps upright" if likeliest == "0" else f"Perhaps {likeliest}°"
    else:
        finding = "Upright" if result.verdict == "right_side_up" else "Left as it is"
    reason = result.reason.replace("_", " ")
    details = [
        reason if "evidence" in reason else f"from the {reason}",
        done.note if done else None,
    ]
    source = base64.b64encode(thumbnail).decode()
    return (
        f'<figure><img loading="lazy" alt="" src="data:image/webp;base64,{source}"><figcaption>'
        f"<b>{finding} <span>{percent(result.confidence)}</span></b><bdi>{_text(path)}</bdi>"
        f"<small>{_text('; '.join(filter(None, details)))}</small></figcaption></figure>\n"
    )


def error_figure(path: str, detail: str) -> str:
    caption = f"<bdi>{_text(path)}</bdi><small>{_text(detail)}</small>"
    return f"<figure><figcaption>{caption}</figcaption></figure>\n"


def _text(text: str) -> str:
    return escape(visible(text))
