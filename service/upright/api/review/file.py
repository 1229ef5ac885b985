"""One of the user's files, from when it is judged until the review ends."""

import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from upright.api.review.bounds import Bounds
from upright.api.review.items import (
    ChoiceRequest,
    Estimate,
    Feed,
    FileProblem,
    Item,
    PageOrientation,
    ReviewState,
    printable,
)
from upright.errors import FileRefused, Signed
from upright.library import choices, files, record
from upright.library.decision import AS_IT_IS
from upright.library.faults import Fault
from upright.library.judge import Examined, Judge
from upright.library.original import Original
from upright.library.plan import Plan, Planner, pages_of
from upright.library.prior import LearnedPrior, PhotoGroup, PriorSample
from upright.library.search import PhotoFile
from upright.photo.format import PDF
from upright.photo.transpose import transpose_image
from upright.publish.encode import ENCODERS
from upright.publish.render import render
from upright.result import Result

Priors = dict[PhotoGroup, LearnedPrior]

CHANGED_ELSEWHERE = "another program has changed the file meanwhile"
_CHOSEN_ELSEWHERE = "a different choice was made in another tab meanwhile"
_SEVERAL_PRINTS = "The command upright split cuts a scan into its prints."
_SIGNED = "Turning it would invalidate its Content Credentials."


@dataclass(frozen=True)
class ReviewContext:
    """What all files of a review share."""

    judge: Judge
    planner: Planner
    bounds: Bounds
    feed: Feed


class ReviewedFile:
    """Its `items` say what is on disk, and each change to them is posted to the feed.

    Pictures and choices refer to the file as it was before this review wrote to it. So a choice
    can be sent twice without harm, and a photo is compressed again at most once. If another
    program changes the file or its records, the items are replaced by new ones with new ids.
    """

    def __init__(self, number: int, entry: PhotoFile, context: ReviewContext) -> None:
        self.entry = entry
        self.target = os.path.realpath(entry.path) if entry.is_link else entry.path
        """The file that is written, beside which its records lie."""
        self.items: list[Item] = []
        self.sample: PriorSample | None = None
        self._number, self._context = number, context
        self._generation = 0
        self._stamp: tuple[object, ...] | None = None
        self._prior: LearnedPrior | None = None
        self._evidence = ""
        """As JSON, which is small. Kept until the prior is final, and for a file with a choice."""
        self._settled_earlier: frozenset[int] = frozenset()
        self._caution = ""
        self._lock = threading.RLock()

    def judge(self, priors: Priors) -> None:
        """Judge the file for the first time, under the priors that are known so far."""
        with self._lock:
            self._stamp = self._present_stamp()
            self._show(priors)

    def finish(self, priors: Priors) -> None:
        """Judge it again under its folder's final prior, unless a person has settled it."""
        with self._lock:
            if any(item.choice for item in self.items):
                return
            if self.sample and priors.get(self.sample.group) != self._prior:
                self.refresh()
                if self.items:
                    self._show(priors)
            self._evidence = ""

    def refresh(self) -> None:
        """Replace the items, if another program has changed the file or its records."""
        with self._lock:
            if self._stamp in (None, stamp := self._present_stamp()):
                return
            self._update([replace(item, state="gone") for item in self.items])
            self.items, self.sample, self._stamp, self._evidence = [], None, stamp, ""
            self._generation += 1
            if os.path.lexists(self.entry.path):
                self._show({self._prior.group: self._prior} if self._prior else {})

    def picture(self, id: str, side: int) -> bytes:
        with self._lock:
            self._context.bounds.require(self.entry)
            self.refresh()
            item = self._item(id)
            photo = self._open().photo
        image = render(photo.page(item.page - 1), side)
        if item.choice and item.choice.orientation != AS_IT_IS:
            image = transpose_image(image, item.choice.orientation.inverse())
        return ENCODERS["jpeg"].encode(image)

    def choose(self, requests: Sequence[ChoiceRequest]) -> dict[str, str]:
        """Save choices for any of its pages in one write. Returns, by id, why any was refused."""
        with self._lock:
            self.refresh()
            refusals, wanted = {}, {}
            for request in requests:
                try:
                    if (present := self._item(request.id).choice) != request.choice:
                        if present != request.replaces:
                            raise FileRefused(_CHOSEN_ELSEWHERE)
                        wanted[request.id] = request.choice
                except FileRefused as error:
                    refusals[request.id] = str(error)
            try:
                if wanted:
                    self._write(wanted)
            except Exception as error:  # The page must hear of any failure to save.
                problem = FileProblem.of(Fault.of(self.entry.path, error))
                refusals |= dict.fromkeys(wanted, problem.detail)
                items = [replace(i, problem=problem) if i.id in wanted else i for i in self.items]
                if isinstance(error, Signed):  # Every other page would be refused too.
                    items = [_held(item, problem.detail) for item in items]
                self._update(items)
            return refusals

    def _write(self, wanted: dict[str, PageOrientation | None]) -> None:
        chosen = [wanted.get(item.id, item.choice) for item in self.items]
        for index in self._settled_earlier:  # An earlier review's choice is not taken back.
            chosen[index] = chosen[index] or PageOrientation()
        changes = [
            None
            if choice is None or (index in self._settled_earlier and choice == PageOrientation())
            else choice.orientation
            for index, choice in enumerate(chosen)
        ]
        judge, planner, original = self._context.judge, self._context.planner, self._open()
        if self.sample:  # The record keeps the evidence, for the folder's prior in later runs.
            self._evidence = self._evidence or judge.examine(original).model_dump_json()
            original.examined = Examined.model_validate_json(self._evidence)
        done = choices.choose(
            original, changes, planner.run, planner.options.mode, overwrite=planner.overwrite
        )
        self._stamp = self._present_stamp()
        notes = ["compressed again"] * (done.method == "reencoded") + list(done.notes)
        note = _sentences(notes) if any(changes) else self._caution
        self._update(
            [
                replace(item, choice=choice, problem=None, note=note) if item.id in wanted else item
                for item, choice in zip(self.items, chosen, strict=True)
            ]
        )

    def _show(self, priors: Priors) -> None:
        try:
            self._update(self._judged_items(priors))
        except Exception as error:  # One bad file never stops the review.
            problem = FileProblem.of(Fault.of(self.entry.path, error))
            name = printable(self.entry.name)
            failed = Item(self._id(0), name, "failed", problem=problem)
            self._update([failed, *(replace(item, state="gone") for item in self.items[1:])])

    def _judged_items(self, priors: Priors) -> list[Item]:
        judge, planner, original = self._context.judge, self._context.planner, self._open()
        if self._evidence:
            original.examined = Examined.model_validate_json(self._evidence)
        elif judge.may_learn_from(self.entry):
            self.sample = judge.sample(original, planner.run)
        self._prior = priors.get(self.sample.group) if self.sample else None
        result, plan = planner.plan(original, self._prior)
        examined = judge.examine(original)
        self._evidence = examined.model_dump_json() if self.sample else ""
        signed = _SIGNED if examined.has_credentials else ""
        self._caution = _sentences([plan.held]) if plan.held else signed

        pages = pages_of(result)
        items = [
            _item(self._id(index), plan, index, page, len(pages), self._caution)
            for index, page in enumerate(pages)
        ]
        # A choice of this review survives when another program only touches the file.
        own = choices.own_change(original, planner.run) if self._generation else None
        own_pages = {
            index: page.change
            for index, page in (own.pages if own else {}).items()
            if page.run_started_ns == planner.run.started_ns
        }
        self._settled_earlier = frozenset(
            index for index, item in enumerate(items) if item.choice and index not in own_pages
        )
        for index, change in own_pages.items():
            items[index] = replace(items[index], choice=PageOrientation.of(change), earlier=None)
        return items

    def _update(self, items: list[Item]) -> None:
        present = {item.id: item for item in self.items}
        self.items = [self._context.feed.post(item, present.get(item.id)) for item in items]

    def _id(self, page_index: int) -> str:
        return f"{self._number}.{self._generation}.{page_index}"

    def _item(self, id: str) -> Item:
        for item in self.items:
            if item.id == id and item.state not in ("failed", "gone"):
                return item
        raise FileRefused(CHANGED_ELSEWHERE)

    def _open(self) -> Original:
        self._context.bounds.require(self.entry)
        files.regular_status(Path(self.entry.path))
        return Original.at(self.entry, self._context.judge.analyzer.limits)

    def _present_stamp(self) -> tuple[object, ...]:
        """The identity, size and time of the photo and of its records. It reads no file."""
        path = Path(self.target)
        stamps = []
        for each in (path, *record.paths_of(path), record.undone_path_of(path)):
            with suppress(OSError):
                status = each.stat()
                stamps.append((status.st_ino, status.st_size, status.st_mtime_ns))
        return tuple(stamps)


def _item(id: str, plan: Plan, index: int, result: Result, page_count: int, note: str) -> Item:
    """A page that an earlier run settled or rotated is shown as it is now, without a verdict."""
    item = Item(
        id,
        printable(plan.original.entry.name),
        "upright",
        page=index + 1,
        pages=page_count,
        note=note,
        mirrorable=result.image.format != PDF.name,
    )
    remembered = plan.memory.page(index)
    earlier = PageOrientation.of(remembered.total)
    if remembered.by == "person":
        if remembered.pending != AS_IT_IS:
            item = replace(item, note="Your choice is only in its sidecar, and does not show here.")
        return replace(item, choice=PageOrientation(), earlier=earlier)
    if remembered.by == "verdict" and remembered.pending == AS_IT_IS:
        return replace(item, state="turned", earlier=earlier)
    return replace(
        item,
        state="held" if plan.held else _state_of(result),
        answer=Estimate(result.probabilities, result.reason),
        note=note or (_SEVERAL_PRINTS if len(result.prints or ()) > 1 else ""),
        priority=1 - result.probabilities["0"],
    )


def _held(item: Item, reason: str) -> Item:
    if item.choice or item.state not in ("doubtful", "proposed"):
        return item
    return replace(item, state="held", note="" if item.problem else reason)


def _state_of(result: Result) -> ReviewState:
    if result.rotate_clockwise is None:
        return "blank" if result.reason == "blank" else "doubtful"
    return "proposed" if result.rotate_clockwise else "upright"


def _sentences(notes: Sequence[str]) -> str:
    return printable(" ".join(f"{note[0].upper()}{note[1:].rstrip('.')}." for note in notes))
