"""Reaches one `Decision` for each page. `fix` and `review` start from this, for any destination."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Protocol

from upright.errors import FileRefused, Signed
from upright.library.decision import AS_IT_IS, Decision, RunId
from upright.library.memory import EarlierDecisions, recall
from upright.library.original import Original
from upright.library.prior import LearnedPrior
from upright.options import FixOptions, Mode, Options
from upright.photo.orientation import Orientation
from upright.result import Method, Result

if TYPE_CHECKING:
    from upright.photo.correct import Corrected

_PRIOR_AFTER_FIX = (0.997, 0.001, 0.001, 0.001)
"""For a photo that `fix` has rotated, since its folder's shares describe how it lay before."""


class Verdicts(Protocol):
    """A `Judge`, or a `RemoteJudge`."""

    def result(self, original: Original, prior: Sequence[float] | None = None) -> Result: ...


class _Service(Protocol):
    def analyze(self, source: Any, options: Options) -> Result: ...


@dataclass(frozen=True)
class RemoteJudge:
    """Asks a running service, which judges each photo alone."""

    client: _Service
    options: Options

    def result(self, original: Original, prior: Sequence[float] | None = None) -> Result:
        return self.client.analyze(original.data, self.options)


@dataclass(frozen=True)
class Plan:
    original: Original
    run: RunId
    memory: EarlierDecisions
    decisions: tuple[Decision, ...]
    is_new_choice: bool = False
    """A person is deciding now, and not merely remembered to have done so."""
    held: str | None = None
    """Why the photo is left alone, whatever the verdict."""
    corrected: "Corrected | None" = None
    """None while the file is to stay as it is."""

    @property
    def method(self) -> Method:
        return self.corrected.method if self.corrected else "unchanged"

    @property
    def data(self) -> bytes:
        return self.corrected.data if self.corrected else self.original.data

    @property
    def changes(self) -> tuple[Orientation, ...]:
        return tuple(decision.change for decision in self.decisions)

    @property
    def rotates_a_page(self) -> bool:
        return any(change != AS_IT_IS for change in self.changes)

    def leaving_alone(self, why: str) -> "Plan":
        """The plan to leave the photo as it is."""
        none = (Decision(),) * len(self.decisions)
        return replace(self, decisions=none, corrected=None, held=why)

    def with_correction(self, mode: Mode) -> "Plan":
        """Make the corrected file. One that is known to need nothing is not read."""
        from upright.photo.correct import correct

        original, is_new = self.original, self.is_new_choice
        is_plain = original.examined is not None and original.examined.is_plain(mode)
        if self.held or (is_plain and not (self.rotates_a_page or is_new)):
            return self
        changes = [None if each.by == "nobody" else each.change for each in self.decisions]
        try:
            corrected = correct(original.photo, changes, mode, original.limits, chosen=is_new)
        except Signed as error:
            if is_new:  # Even a person cannot rotate a signed PDF, and must hear that it failed.
                raise
            return self.leaving_alone(str(error))
        return self if corrected.method == "unchanged" else replace(self, corrected=corrected)


@dataclass(frozen=True)
class Planner:
    verdicts: Verdicts
    options: FixOptions
    run: RunId
    overwrite: bool = False
    """An orientation that someone has put into a sidecar is replaced."""

    def plan(self, original: Original, learned: LearnedPrior | None = None) -> tuple[Result, Plan]:
        """A person's choice overrides the verdict: the option first, then records, then sidecar."""
        chosen = self.options.rotate_clockwise is not None
        memory = recall(original, self.run, verify=chosen)
        result = self._result(original, memory, learned)
        pages = pages_of(result)
        if not chosen and not self._needs_nothing(original, pages, memory):
            memory, believed = recall(original, self.run), memory
            if learned and memory.page(0).by != believed.page(0).by:
                pages = pages_of(result := self._result(original, memory, learned))

        # A folder that is reached by two names must not be rotated twice.
        is_repeated = memory.record is not None and memory.record.run == self.run
        if not is_repeated and (degrees := self.options.chosen_degrees(len(pages))):
            choices = [Orientation.clockwise(each) for each in degrees]
            return result, plan_choices(original, choices, self.run, memory, overwrite=True)
        decisions = tuple(_decide(memory, index, page) for index, page in enumerate(pages))
        plan = Plan(original, self.run, memory, decisions)
        return result, self._respecting_others(plan, result)

    def _result(
        self, original: Original, memory: EarlierDecisions, learned: LearnedPrior | None
    ) -> Result:
        if learned is None:
            return self.verdicts.result(original)
        was_rotated = memory.page(0).decision == Decision(by="verdict")
        return self.verdicts.result(original, _PRIOR_AFTER_FIX if was_rotated else learned.shares)

    def _needs_nothing(
        self, original: Original, pages: list[Result], memory: EarlierDecisions
    ) -> bool:
        """Whether the file stays as it is, whatever a closer look at the records may show."""
        decisions = (_decide(memory, index, page) for index, page in enumerate(pages))
        is_plain = original.examined is not None and original.examined.is_plain(self.options.mode)
        return is_plain and all(d.by != "nobody" and d.change == AS_IT_IS for d in decisions)

    def _respecting_others(self, plan: Plan, result: Result) -> Plan:
        tag, first = result.image.exif_orientation, plan.decisions[0]
        rewrites = plan.rotates_a_page or (self.options.mode == "pixels" and tag != 1)
        if rewrites and plan.memory.unreadable:
            return plan.leaving_alone(plan.memory.unreadable)
        is_open = rewrites or (first.by == "nobody" and not result.pages)
        if is_open and not self.overwrite and (theirs := _sidecars_choice(plan, tag)):
            return plan.leaving_alone(f"the sidecar's own orientation, {theirs}, is kept")
        return plan


def plan_choices(
    original: Original,
    choices: Sequence[Orientation | None],
    run: RunId,
    memory: EarlierDecisions,
    *,
    overwrite: bool = False,
) -> Plan:
    """The plan for a person's choices. None says nothing about a page."""
    decisions = tuple(Decision(choice, "person") if choice else Decision() for choice in choices)
    plan = Plan(original, run, memory, decisions, is_new_choice=True)
    if not overwrite and (theirs := _sidecars_choice(plan, original.photo.exif_orientation)):
        raise FileRefused(
            f"someone has set the orientation {theirs} in its sidecar; "
            "pass --overwrite to replace that"
        )
    return plan


def pages_of(result: Result) -> list[Result]:
    """An answer for each page. An ordinary photo has one."""
    return result.pages or [result]


def decision_of(page: Result) -> Decision:
    """What the verdict alone decides."""
    if page.rotate_clockwise is None:
        return Decision()
    return Decision(Orientation.clockwise(page.rotate_clockwise), "verdict")


def _decide(memory: EarlierDecisions, index: int, page: Result) -> Decision:
    earlier = memory.page(index)
    return earlier.decision if earlier.by == "person" else decision_of(page)


def _sidecars_choice(plan: Plan, tag: int) -> int | None:
    """The sidecar's orientation, if it is neither what we left there nor what we would write."""
    with suppress(FileRefused):  # One that is not XMP says nothing.
        if not plan.original.entry.is_stdin:
            ours = (plan.memory.page(0).pending, plan.changes[0])
            present = plan.original.sidecar.orientation
            if present not in [Orientation.from_exif(tag).then(change).exif for change in ours]:
                return present
    return None
