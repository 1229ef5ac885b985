"""Counts what a run did, and sums it up for the terminal and the report."""

import os
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress

from upright.cli.arguments import flag
from upright.cli.outcome import Group, Judged, Outcome, group_of
from upright.cli.request import Batch
from upright.library.companions import extension
from upright.library.output import left_behind
from upright.library.plan import pages_of
from upright.library.prior import LearnedPrior, PhotoGroup
from upright.library.search import PDF, STDIN, Found
from upright.photo.source import DEFAULT_LIMITS
from upright.result import DEGREES

_MOST_LISTED = 5
"""Of the folders in one list of the summary."""


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def readable_size(size: int) -> str:
    unit, scale = ("GB", 1e9) if size >= 1e9 else ("MB", 1e6) if size >= 1e6 else ("kB", 1e3)
    return f"{size / scale:.1f} {unit}"


def command_line(name: str, paths: Sequence[str], flags: Sequence[str] = ()) -> str:
    """To be pasted into a shell."""
    plain = [f"./{path}" if path.startswith("-") else path for path in paths]
    return shlex.join(["upright", name, *(plain if len(paths) <= 3 else ["PATH..."]), *flags])


class Summary:
    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self.total = 0
        self.groups: Counter[Group] = Counter()
        self.not_copied: list[str] = []
        self._facts: Counter[str] = Counter()
        self._dropped: Counter[str] = Counter()
        self._growth = 0.0
        self._learned: dict[PhotoGroup, LearnedPrior] = {}
        self._originals_kept: Counter[str] = Counter()

    def expect(self, found: Found) -> None:
        self.total += len(found.entries) + len(found.unreadable)
        self._facts["skipped"] += len(found.skipped)
        self._facts["skipped PDFs"] += sum(extension(path) == PDF for path in found.skipped)
        if self._batch.output:
            self.not_copied += left_behind(found)

    def add(self, outcome: Outcome) -> None:
        self.groups[group_of(outcome)] += 1
        if not isinstance(outcome, Judged):
            return
        facts = self._facts
        facts["doubtful"] += bool(outcome.doubtful_pages)
        facts["PDFs"] += outcome.result.image.format == "PDF"
        if outcome.learned:
            self._learned[outcome.learned.group] = outcome.learned
        if len(outcome.degrees) > 1:
            facts["blank pages"] += sum(p.reason == "blank" for p in pages_of(outcome.result))
            facts["pages"] += len(outcome.degrees)
            facts["pages turned"] += sum(map(bool, outcome.degrees))
            facts["pages in doubt"] += len(outcome.doubtful_pages)
        if done := outcome.correction:
            facts[done.method] += 1
            facts["rewritten"] += done.method in ("tag", "lossless") and not any(outcome.degrees)
            facts["written"] += done.method != "unchanged"
            facts["grew"] += bool(done.growth)
            facts["unrotated"] += bool(done.unrotated)
            facts["companions"] += len(done.companions)
            self._originals_kept.update(filter(None, [done.original_kept_in]))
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
        return [" ".join(first), *self._priors(), *self._changes(), *self._next_steps()]

    def review_command(self) -> str:
        """For the folder of copies, if those are what the user keeps."""
        batch = self._batch
        copies = None if batch.dry_run else batch.output_file or batch.output
        flags = self.flags(without=("faces", "rotate_clockwise"))
        if batch.pdf or (copies and not batch.output_file and self._facts["PDFs"]):
            flags.insert(0, "--pdf")
        return command_line("review", [str(copies)] if copies else batch.paths, flags)

    def _apply_command(self) -> str:
        batch, flags = self._batch, ["--sidecar" if self._batch.sidecar else "--in-place"]
        if batch.output:
            flags = ["--output", str(batch.output_file or batch.output)]
        flags += ["--pdf"] * batch.pdf + ["--overwrite"] * batch.overwrite
        flags += ["--server", batch.server] if batch.server else []
        is_implied = batch.sidecar and batch.options.faces and not batch.sidecars_for_faces
        flags += self.flags(without=("faces",) if is_implied else ())
        return command_line("fix", batch.paths, flags)

    def flags(self, without: Sequence[str] = ()) -> list[str]:
        """Those that make another command judge as this one did."""
        batch = self._batch
        values = batch.options.model_dump(exclude_unset=True, exclude=set(without))
        values |= {k: v for k, v in vars(batch.limits).items() if v != vars(DEFAULT_LIMITS)[k]}
        values["model"] = batch.model
        values["cache"] = False if batch.fixing and not batch.cache else None
        flags = []
        for name, value in values.items():
            if isinstance(value, bool):
                flags.append(flag(name if value else f"no_{name}"))
            elif value is not None:
                text = ",".join(map(str, value)) if isinstance(value, tuple) else str(value)
                flags += [flag(name), text]
        return flags

    def _photos(self) -> str:
        labels: dict[Group, str] = {
            "upright": "right side up",
            "turn": "turned" if self.writes else "to turn",
            "chosen": "kept as chosen",
            "undecided": "undecided",
            "blank": "blank",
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
            yield f"{counted(companions, 'companion')} {'copied' if self.writes else 'to copy'}."
        if self.not_copied:
            yield f"{counted(len(self.not_copied), 'other file')} not copied."
        elif self._facts["skipped"] and not self._batch.output:
            yield f"{counted(self._facts['skipped'], 'other file')} skipped."
        if pdfs := self._facts["skipped PDFs"]:
            yield f"Pass --pdf to include {counted(pdfs, 'PDF')}."

    def _priors(self) -> Iterator[str]:
        """The groups with the most photos that lay wrong come first."""
        ordered = sorted(self._learned.values(), key=lambda p: -p.photos * (1 - p.shares[0]))
        for (folder, camera, _), photos, shares in ordered[:_MOST_LISTED]:
            source = f"{counted(photos, 'photo')}{f' by {camera}' if camera else ''} in {folder}"
            wrong = zip(DEGREES[1:], shares[1:], strict=True)
            others = [f"{share:.0%} need {degrees}°" for degrees, share in wrong if share >= 0.005]
            yield f"Learned from {source}: {', '.join([f'{shares[0]:.0%} upright', *others])}."
        if more := ordered[_MOST_LISTED:]:
            yield f"Learned from {counted(len(more), 'more group')}; --json gives each."

    def _changes(self) -> Iterator[str]:
        facts, done = self._facts, "" if self.writes else "would be "
        if facts["pages"]:
            turned = f"{facts['pages turned']:,} {'turned' if self.writes else 'to turn'}"
            blank = f", {facts['blank pages']:,} blank" if facts["blank pages"] else ""
            pages = f"Multi-page files hold {facts['pages']:,} pages"
            yield f"{pages}: {turned}, {facts['pages in doubt']:,} undecided{blank}."
        if facts["reencoded"]:
            yield f"{counted(facts['reencoded'], 'file')} {done}re-encoded, losing some quality."
        if facts["rewritten"]:
            files = counted(facts["rewritten"], "file")
            yield f"{files} {done}rewritten without a turn, to look the same in every program."
        if facts["sidecar"]:
            yield f"{counted(facts['sidecar'], 'sidecar')} {done}written."
        if facts["grew"]:
            grew = "grew" if self.writes else "would grow"
            yield f"{counted(facts['grew'], 'file')} {grew}, up to {self._growth:.1f} times."
        if self._dropped:
            lost = ", ".join(f"{what} ({counted(n, 'file')})" for what, n in self._dropped.items())
            yield f"{'Dropped' if self.writes else 'Would be dropped'}: {lost}."
        if facts["unrotated"]:
            photos = counted(facts["unrotated"], "photo")
            yield f"The raw file or video of {photos} stays as it was."
        if kept := self._originals_kept:
            places = ", ".join(list(kept)[:_MOST_LISTED])
            places += f" and {len(kept) - _MOST_LISTED:,} more" * (len(kept) > _MOST_LISTED)
            size = readable_size(sum(map(_size_of_folder, kept)))
            yield f"Originals kept for undo: {kept.total():,}, in {places} ({size})."

    def _next_steps(self) -> Iterator[str]:
        batch = self._batch
        if batch.to_stdout or (batch.paths == [STDIN] and not self.writes):
            return
        if batch.dry_run and self._facts["written"]:
            yield f"To apply this: {self._apply_command()}"
        if self.writes and not (batch.output or batch.watch) and self._facts["written"]:
            yield f"To take this run back: {command_line('undo', batch.paths)}"
        if batch.fixing and self._facts["doubtful"]:
            yield f"To settle the undecided by eye: {self.review_command()}"

    @property
    def writes(self) -> bool:
        return self._batch.fixing and not self._batch.dry_run


def _size_of_folder(folder: str) -> int:
    with suppress(OSError), os.scandir(folder) as files:
        return sum(file.stat().st_size for file in files)
    return 0
