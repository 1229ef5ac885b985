"""Decides what is to become of a photo. A dry run and every destination start from this."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Protocol

from upright.errors import BadOption, FileRefused, Signed
from upright.library.original import Original
from upright.library.record import Decision
from upright.library.sidecar import Sidecar
from upright.library.standing import last_change
from upright.options import FixOptions, Mode, Options
from upright.result import Method, Result

if TYPE_CHECKING:
    from upright.photo.decode import Photo


class Engine(Protocol):
    """An `Analyzer` or a `Client`."""

    def analyze(self, source: Any, options: Options) -> Result: ...


@dataclass(frozen=True)
class Plan:
    original: Original
    turns: tuple[int, ...]
    """Degrees clockwise, for each page."""
    data: bytes
    """The corrected file."""
    method: Method = "unchanged"
    dropped: tuple[str, ...] = ()
    chosen: bool = False
    """The turns are a person's, given now or remembered."""
    remembered: bool = False
    settled_pages: tuple[int, ...] = ()
    """If a person has settled only some pages: those, counted from 0."""
    held: str | None = None
    """Why the photo is left alone, though the verdict would turn it."""

    @property
    def is_new_choice(self) -> bool:
        return self.chosen and not self.remembered

    def holding(self, why: str) -> "Plan":
        """The plan to leave the photo as it is."""
        none, same = (0,) * len(self.turns), self.original.data
        return replace(self, turns=none, data=same, method="unchanged", dropped=(), held=why)

    def corrected_photo(self) -> "Photo":
        from upright.photo.decode import open_photo

        if self.method == "unchanged":
            return self.original.photo
        return open_photo(self.data, replace(self.original.limits, max_bytes=len(self.data)))


@dataclass(frozen=True)
class Planner:
    engine: Engine
    remote: bool = False
    """The engine takes the file's bytes, and not the photo that was opened here."""

    def analyze(self, original: Original, options: Options) -> Result:
        return self.engine.analyze(original.data if self.remote else original.photo, options)

    def plan(
        self,
        original: Original,
        options: FixOptions,
        run: int,
        *,
        corrects: bool = True,
        overwrite: bool = False,
    ) -> tuple[Result, Plan]:
        """A person's word comes first: the option, then the journal, then the sidecar.

        Without `corrects` the turn is found, and no corrected file made. With `overwrite` the
        sidecar has no say.
        """
        last = last_change(original, run)
        memory = last.meaning if last else Decision()
        # A folder that is reached by two names must not be turned twice.
        given = options.rotate_clockwise is not None and not (last and last.run == run)
        if not given:
            choice = memory.choice if memory.settled else None
            options = options.model_copy(update={"rotate_clockwise": choice})
        result, chosen = self.analyze(original, options), options.rotate_clockwise is not None
        kept = () if chosen else memory.pages
        advice = [None if i in kept else p.rotate_clockwise for i, p in enumerate(pages_of(result))]
        degrees = turns_of(result, options.rotate_clockwise) if chosen else advice
        turns = tuple(each or 0 for each in degrees)
        if len(turns) != (count := len(pages_of(result))):
            raise BadOption(f"{len(turns)} turns were chosen, but the count of pages is {count}")
        plan = Plan(original, turns, original.data, settled_pages=kept)
        if chosen:
            plan = replace(plan, chosen=True, remembered=not given)
        if corrects:
            plan = _corrected(plan, degrees, options.mode)
        changes = plan.turns[0] or plan.method != "unchanged"
        if changes and not (chosen or overwrite) and (theirs := _sidecars_choice(plan, result)):
            plan = plan.holding(f"the sidecar's own orientation, {theirs}, is kept")
        return result, plan


def pages_of(result: Result) -> list[Result]:
    """An answer for each page. An ordinary photo has one."""
    return result.pages or [result]


def turns_of(result: Result, chosen: int | tuple[int, ...] | None = None) -> tuple[int, ...]:
    """The turn for each page: as chosen, or else as the verdicts say."""
    if isinstance(chosen, tuple):
        return chosen
    return tuple(
        (page.rotate_clockwise or 0) if chosen is None else chosen for page in pages_of(result)
    )


def _corrected(plan: Plan, degrees: Sequence[int | None], mode: Mode) -> Plan:
    from upright.photo.correct import correct

    original = plan.original
    try:
        fixed = correct(original.photo, degrees, mode, original.limits, chosen=plan.is_new_choice)
    except Signed as error:
        return plan.holding(str(error))
    return replace(plan, data=fixed.data, method=fixed.method, dropped=fixed.dropped)


def _sidecars_choice(plan: Plan, result: Result) -> int | None:
    with suppress(FileRefused):  # One that is not XMP says nothing.
        sidecar = Sidecar.of(plan.original.entry)
        return sidecar.other_choice(result.image.exif_orientation, plan.turns[0])
    return None
