"""The contact sheet: one HTML file that needs no script, no network and none of the photos."""

import base64
import sqlite3
from collections.abc import Iterator
from html import escape
from importlib.resources import files as package_files
from itertools import groupby
from pathlib import Path

from upright.cli.outcome import Group, Judged, Outcome, group_of
from upright.cli.summary import Summary
from upright.cli.terminal import percent, visible
from upright.errors import FileRefused
from upright.library import files
from upright.library.decision import Decision
from upright.library.faults import Fault
from upright.library.plan import pages_of
from upright.result import Result

PAGE = 200
"""Photos in each fold. A browser lays out and decodes only the open ones."""

_START = b'<!doctype html>\n<html lang="en" data-generator="upright">\n'
_SECTIONS: dict[Group, tuple[str, str]] = {
    "undecided": ("Doubtful", "Shown as they are, least certain first. Angles are clockwise."),
    "failed": ("Failed", "These files could not be read or written."),
    "held": ("Left alone", "Not turned, for the reason under each."),
    "turn": ("Wrong way up", "Shown corrected, least certain first."),
    "blank": ("Blank", "There is nothing on these pages."),
    "chosen": ("Kept as chosen", "A person has said that these are right."),
    "upright": ("Right side up", "Least certain first."),
}
_REASONS = {
    "blank": "nothing on the page",
    "several_pictures": "several pictures that lie different ways",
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
        if isinstance(outcome, Fault):
            confidence, figure = 0.0, _error_figure(outcome)
        else:
            confidence, figure = outcome.confidence, _photo_figure(outcome)
        row = group_of(outcome), confidence, figure.encode()
        try:
            self._figures.execute("INSERT INTO figures VALUES (?, ?, ?)", row)
        except sqlite3.OperationalError as error:
            raise FileRefused(f"the report does not fit in TMPDIR: {error}") from None

    def write(self, summary: Summary, threshold: float) -> None:
        files.create(self._path, self._page(summary, threshold), overwrite=True)
        self._figures.close()

    def _page(self, summary: Summary, threshold: float) -> Iterator[bytes]:
        counts = summary.groups
        present = {group: texts for group, texts in _SECTIONS.items() if counts[group]}
        if "turn" in present and summary.writes:
            present["turn"] = "Turned", "Shown as they are now, least certain first."
        links = "".join(
            f'<a class="{group}" href="#{group}"><b>{counts[group]:,}</b> {title}</a>'
            for group, (title, _) in present.items()
        )
        yield _START + package_files("upright.cli").joinpath("report.html").read_bytes()
        yield f"<p>{'<br>'.join(map(_text, summary.lines()))}</p>\n".encode()
        yield f"{_guide(summary, threshold)}<nav>{links}</nav>\n".encode()
        for group, (title, advice) in present.items():
            yield f'<section id="{group}" class="{group}">'.encode()
            yield f"<h2>{title}</h2><p>{advice}</p>\n".encode()
            yield from self._folds(group, counts[group])
            yield b"</section>\n"
        if summary.not_copied:
            yield b'<section id="not-copied"><h2>Not copied</h2><ul>\n'
            yield from (f"<li><bdi>{_text(p)}</bdi></li>\n".encode() for p in summary.not_copied)
            yield b"</ul></section>\n"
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


def _guide(summary: Summary, threshold: float) -> str:
    return (
        "<p>The figure beside each photo is the probability of its likeliest rotation. "
        f"Below the threshold of <b>{100 * threshold:g}%</b> a photo is doubtful and stays as it "
        "is, since a wrong rotation costs more than a missed one; <code>--min-confidence</code> "
        "sets that. The best guess is often right all the same. To accept or correct each guess "
        "with one key, or to check the photos that were turned, run "
        f"<code>{_text(summary.review_command())}</code></p>\n"
    )


def _photo_figure(answer: Judged) -> str:
    pages, done = pages_of(answer.result), answer.correction
    findings = list(map(_finding, pages, answer.decisions))
    if len(pages) > 1:
        title, grounds = f"{len(pages)} pages", _by_page(findings)
    else:
        title = findings[0]
        grounds = "as chosen" if answer.is_chosen(0) else _grounds(answer.result)
    again = ["re-encoded"] if done and done.method == "reencoded" else []
    details = "; ".join([grounds, *again, *(done.notes if done else ())])
    source = base64.b64encode(answer.thumbnail).decode()
    return (
        f'<figure><img loading="lazy" alt="" src="data:image/webp;base64,{source}"><figcaption>'
        f"<b>{title} <span>{percent(answer.confidence)}</span></b><bdi>{_text(answer.path)}</bdi>"
        f"<small>{_text(details)}</small></figcaption></figure>\n"
    )


def _finding(result: Result, decision: Decision) -> str:
    if decision.degrees:
        return f"{decision.degrees}° clockwise"
    if decision.by == "person" or result.verdict == "right_side_up":
        return "Upright"
    if result.reason == "blank":
        return "Blank"
    if result.verdict != "undecided":
        return f"Needs {result.rotate_clockwise}°"
    if result.reason in ("no_evidence", "several_pictures"):
        return "No telling"
    likeliest = max(result.probabilities, key=result.probabilities.__getitem__)
    return "Perhaps upright" if likeliest == "0" else f"Perhaps {likeliest}°"


def _by_page(findings: list[str]) -> str:
    """Such as "1-3: upright, 4: 90° clockwise"."""
    parts = []
    for finding, alike in groupby(enumerate(findings, 1), key=lambda page: page[1]):
        first, *others = (number for number, _ in alike)
        parts.append(f"{first}{f'-{others[-1]}' if others else ''}: {finding.lower()}")
    return ", ".join(parts)


def _grounds(result: Result) -> str:
    reason = result.reason.replace("_", " ")
    return _REASONS.get(result.reason, reason if "evidence" in reason else f"from the {reason}")


def _error_figure(fault: Fault) -> str:
    caption = f"<bdi>{_text(fault.path)}</bdi><small>{_text(fault.detail)}</small>"
    return f"<figure><figcaption>{caption}</figcaption></figure>\n"


def _text(text: str) -> str:
    return escape(visible(text))
