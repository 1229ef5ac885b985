"""Counts what a run did, and sums it up for the terminal and the report."""

import shlex
from collections import Counter
from collections.abc import Iterator

from upright.cli.outcome import Group, Judged, Outcome, group_of
from upright.cli.request import Batch
from upright.library.companions import extension
from upright.library.output import left_behind
from upright.library.search import PDF, Found


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


class Summary:
    def __init__(self, batch: Batch, found: Found) -> None:
        self._batch, self._found = batch, found
        self.total = len(found.entries) + len(found.unreadable)
        self.groups: Counter[Group] = Counter()
        self._facts: Counter[str] = Counter()
        self._dropped: Counter[str] = Counter()
        self._growth = 0.0
        self.not_copied = left_behind(found) if batch.output else []

    def add(self, outcome: Outcome) -> None:
        self.groups[group_of(outcome)] += 1
        if not isinstance(outcome, Judged):
            return
        facts = self._facts
        facts["doubtful"] += bool(outcome.doubtful_pages)
        if len(outcome.turns) > 1:
            facts["pages"] += len(outcome.turns)
            facts["pages turned"] += sum(map(bool, outcome.turns))
            facts["pages in doubt"] += len(outcome.doubtful_pages)
        if done := outcome.correction:
            facts[done.method] += 1
            facts["rewritten"] += done.method in ("tag", "lossless") and not any(done.turns)
            facts["written"] += done.method != "unchanged"
            facts["grew"] += bool(done.growth)
            facts["unturned"] += bool(done.unturned)
            facts["companions"] += len(done.companions)
            self._dropped.update(done.dropped)
            self._growth = max(self._growth, done.growth or 0)

    @property
    def stopped(self) -> bool:
        return self.groups.total() < self.total

    def lines(self) -> list[str]:
        """What was found, what else happened to the files, and what to do next."""
        first = [self._photos(), *self.others()]
        if self._batch.dry_run:
            first.append("This was a dry run.")
        return [" ".join(first), *self._changes(), *self._next_steps()]

    def review_command(self) -> str:
        """For the folder of copies, if those are what the user keeps."""
        batch = self._batch
        paths = [str(batch.output)] if batch.output and not batch.dry_run else batch.paths
        return _command("review", paths)

    def _photos(self) -> str:
        labels: dict[Group, str] = {
            "upright": "right side up",
            "turn": "turned" if self._writes else "to turn",
            "chosen": "kept as chosen",
            "undecided": "undecided",
            "held": "left alone",
            "failed": "failed",
        }
        parts = ", ".join(f"{n:,} {text}" for g, text in labels.items() if (n := self.groups[g]))
        photos = counted(self.total, "photo")
        if self.stopped:
            photos = f"Stopped after {self.groups.total():,} of {photos}"
        return f"{photos}: {parts}." if parts else f"{photos}."

    def others(self) -> Iterator[str]:
        """Of the files that are no photos."""
        if companions := self._facts["companions"]:
            yield f"{counted(companions, 'companion')} {'copied' if self._writes else 'to copy'}."
        if self.not_copied:
            yield f"{counted(len(self.not_copied), 'other file')} not copied."
        elif self._found.skipped and not self._batch.output:
            yield f"{counted(len(self._found.skipped), 'other file')} skipped."
        if pdfs := sum(extension(path) == PDF for path in self._found.skipped):
            yield f"Pass --pdf to include {counted(pdfs, 'PDF')}."

    def _changes(self) -> Iterator[str]:
        facts, done = self._facts, "" if self._writes else "would be "
        if facts["pages"]:
            turned = f"{facts['pages turned']:,} {'turned' if self._writes else 'to turn'}"
            pages = f"Multi-page files hold {facts['pages']:,} pages"
            yield f"{pages}: {turned}, {facts['pages in doubt']:,} undecided."
        if facts["reencoded"]:
            yield f"{counted(facts['reencoded'], 'file')} {done}re-encoded, losing some quality."
        if facts["rewritten"]:
            files = counted(facts["rewritten"], "file")
            yield f"{files} {done}rewritten without a turn, to look the same in every program."
        if facts["sidecar"]:
            yield f"{counted(facts['sidecar'], 'sidecar')} {done}written."
        if facts["grew"]:
            grew = "grew" if self._writes else "would grow"
            yield f"{counted(facts['grew'], 'file')} {grew}, up to {self._growth:.1f} times."
        if self._dropped:
            lost = ", ".join(f"{what} ({counted(n, 'file')})" for what, n in self._dropped.items())
            yield f"{'Dropped' if self._writes else 'Would be dropped'}: {lost}."
        if facts["unturned"]:
            photos = counted(facts["unturned"], "photo")
            yield f"The raw file or video of {photos} stays as it was."

    def _next_steps(self) -> Iterator[str]:
        batch = self._batch
        if self._writes and not batch.output and self._facts["written"]:
            yield f"To take this run back: {_command('undo', batch.paths)}"
        if batch.fixing and self._facts["doubtful"]:
            yield f"To settle the undecided by eye: {self.review_command()}"

    @property
    def _writes(self) -> bool:
        return self._batch.fixing and not self._batch.dry_run


def _command(name: str, paths: list[str]) -> str:
    if len(paths) > 3:
        return f"upright {name} PATH..."
    return shlex.join(["upright", name, *(f"./{p}" if p.startswith("-") else p for p in paths)])
