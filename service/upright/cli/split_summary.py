"""What `upright split` prints: a row or a JSON line for each scan, and the summary."""

from collections.abc import Iterator
from dataclasses import dataclass

from upright.cli.request import Split
from upright.cli.summary import Summary, command_line, counted
from upright.cli.terminal import json_line, line_of, percent, verdict_text, visible
from upright.library.faults import Fault
from upright.library.search import Found
from upright.library.split import SplitPage

_ROW = "{:<14}{:>4}  {:>10}  {:<9}"
HEADING = _ROW.format("VERDICT", "TURN", "CONFIDENCE", "FILE") + "PATH"


@dataclass(frozen=True)
class SplitScan:
    path: str
    pages: list[SplitPage]
    """All of them, or under `--review` the one that was just written."""

    def name_of(self, page: SplitPage) -> str:
        return f"{self.path}, page {page.index + 1}" if page.page_count > 1 else self.path


SplitOutcome = SplitScan | Fault


def lines_of(outcome: SplitOutcome, *, as_json: bool) -> str:
    """A line of JSON for the scan, or a row of the table for each of its prints."""
    if isinstance(outcome, Fault):
        return line_of(outcome, as_json=as_json)
    if not as_json:
        return "\n".join(row for page in outcome.pages for row in _rows(outcome, page))
    prints = [
        {
            "output": each.path,
            "status": each.status,
            "page": page.index + 1,
            "corners": [{"x": x, "y": y} for x, y in each.corners],
            "whole": page.is_whole,
            "doubtful": page.doubtful,
            "chosen": each.is_settled,
            "result": each.result.model_dump(),
        }
        for page in outcome.pages
        for each in page.prints
    ]
    return json_line(
        outcome.path,
        prints=prints,
        doubtful=any(page.doubtful for page in outcome.pages),
        empty_pages=[page.index + 1 for page in outcome.pages if not page.prints] or None,
        former=[path for page in outcome.pages for path in page.former] or None,
    )


def _rows(scan: SplitScan, page: SplitPage) -> Iterator[str]:
    if not page.prints:
        yield _ROW.format("no print", "-", "-", "-") + visible(scan.name_of(page))
    for each in page.prints:
        result = each.result
        degrees = "-" if each.is_settled else result.rotate_clockwise or "-"
        start = _ROW.format(verdict_text(result), degrees, percent(result.confidence), each.status)
        notes = {
            "whole picture": page.is_whole,
            "outlines in doubt": page.doubtful,
            "as chosen": each.is_settled,
        }
        said = "; ".join(note for note, applies in notes.items() if applies)
        yield start + visible(f"{scan.name_of(page)} -> {each.path}" + f" ({said})" * bool(said))


class SplitSummary:
    """Holds the latest state of each page, since `--watch` and `--review` may write one again."""

    def __init__(self, request: Split) -> None:
        self._request = request
        self._expected: set[str] = set()
        self._skipped = 0
        self._pages: dict[str, dict[int, SplitPage]] = {}
        self._written: set[str] = set()
        self.failed: set[str] = set()

    def expect(self, found: Found) -> None:
        self._expected.update(each.path for each in found.entries)
        self._skipped += len(found.skipped)

    def add(self, outcome: SplitOutcome) -> None:
        if isinstance(outcome, Fault):
            self.failed.add(outcome.path)
            return
        self.failed.discard(outcome.path)
        for page in outcome.pages:
            self._pages.setdefault(outcome.path, {})[page.index] = page
            self._written.update(each.path for each in page.prints if each.status == "written")

    @property
    def unfinished(self) -> int:
        """The scans of which some page was never reached."""

        def is_done(path: str) -> bool:
            pages = self._pages.get(path, {})
            return any(len(pages) == page.page_count for page in pages.values())

        return sum(not is_done(path) for path in self._expected - self.failed)

    def lines(self) -> Iterator[str]:
        """The counts, then each scan that wants a look, then what to do next."""
        pages = {
            SplitScan(path, []).name_of(page): page
            for path, by_index in self._pages.items()
            for page in by_index.values()
        }
        yield self._counts(list(pages.values()))
        for name, page in pages.items():
            if page.doubtful:
                yield f"Outlines in doubt: {name}"
            if not page.prints:
                yield f"No print: {name}"
            for path in page.former:
                yield f"Kept although its outline is gone, because you changed it: {path}"
        unchecked = any(
            page.doubtful or not (page.prints or page.checked) for page in pages.values()
        )
        if unchecked or (self._request.review and self.unfinished):
            yield f"To check the outlines by eye: {self._outlines_command()}"
        if left := sum(each.needs_review for page in pages.values() for each in page.prints):
            command = Summary(self._request).review_command()
            yield f"To settle {counted(left, 'undecided print')} by eye: {command}"

    def _counts(self, pages: list[SplitPage]) -> str:
        prints = [each for page in pages for each in page.prints]
        written = sum(each.path in self._written for each in prints)
        facts = {"written": written, "there already": len(prints) - written}
        scans = counted(len(self._pages), "scan")
        parts = ", ".join(f"{number:,} {text}" for text, number in facts.items() if number)
        sentences = [f"{scans} gave {counted(len(prints), 'print')}" + f": {parts}" * bool(parts)]
        if not self._pages:
            sentences = ["No scan was split"]
        if whole := sum(page.is_whole for page in pages):
            sentences.append(f"{counted(whole, 'picture')} kept whole")
        if self.failed:
            sentences.append(f"{counted(len(self.failed), 'scan')} failed")
        if self.unfinished:
            sentences.append(f"Stopped with {counted(self.unfinished, 'scan')} still to split")
        if self._skipped:
            sentences.append(f"{counted(self._skipped, 'other file')} skipped")
        return ". ".join(sentences) + "."

    def _outlines_command(self) -> str:
        request = self._request
        flags = ["--output", str(request.folder), "--review", *Summary(request).flags()]
        return command_line("split", request.paths, flags)
