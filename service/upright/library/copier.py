"""Carries out a plan in a folder of copies."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from upright.errors import UprightError
from upright.library import apply, output
from upright.library.apply import Correction
from upright.library.journal import Rewrite
from upright.library.original import Original
from upright.library.plan import Plan, turns_of
from upright.library.search import PhotoFile
from upright.library.standing import standing
from upright.options import Mode
from upright.result import DEGREES, Result


@dataclass(frozen=True)
class Copier:
    """Puts each photo into `folder`, corrected or not, with its companions."""

    folder: Path
    overwrite: bool = False
    among_photos: bool = False
    """The folder lies within one that was searched, so a file in the way may be an original."""
    mode: Mode = "lossless"

    def copy(self, plan: Plan, result: Result, run: int, *, dry_run: bool = False) -> Correction:
        original, target = plan.original, self.folder / plan.original.entry.name
        if not plan.chosen and _is_settled(target, original) and self._is_copy(target, original):
            kept = plan.holding("its copy stays at the turn that was chosen")
            return replace(Correction.of(kept), output=str(target))

        photo = Rewrite(Path(original.entry.path), original.data, plan.data, original.as_read)
        sidecar, remarks = apply.sidecar_in_step(plan, original.entry)
        companions: dict[Path, Path | Rewrite] = {
            self.folder / name: sidecar if sidecar and sidecar.path == Path(path) else Path(path)
            for name, path in output.copies(original.entry).items()
            if path != original.entry.path and Path(path).is_file()
        }
        overwrite = self.overwrite and not self.among_photos
        replaces = overwrite or (self.overwrite and self._is_copy(target, original))
        for only_checks in (True,) if dry_run else (True, False):  # All of the files, or none.
            self._write(target, photo, overwrite=replaces, dry_run=only_checks)
            for copy, source in companions.items():
                self._write(copy, source, overwrite=overwrite, dry_run=only_checks)

        agreed = result.rotate_clockwise is not None and turns_of(result) == plan.turns
        if plan.chosen and not (dry_run or agreed or _is_settled(target, original)):
            # Or a `fix` of the copies would reverse the choice.
            as_copied = Rewrite(target, plan.data, plan.data, target.stat())
            apply.commit(plan, as_copied, None, run, turn=plan.turns[0])
        made = tuple(map(str, companions))
        return replace(Correction.of(plan), output=str(target), companions=made, remarks=remarks)

    def _write(self, copy: Path, source: Path | Rewrite, *, overwrite: bool, dry_run: bool) -> None:
        content: bytes | Path
        if isinstance(source, Path):
            path, content, mtime = source, source, None
        else:
            path, content = source.path, source.new
            mtime = source.noticeable_time if source.changes else None
        output.write(
            copy,
            content,
            path if path.is_file() else None,
            mtime=mtime,
            overwrite=overwrite,
            dry_run=dry_run,
            advice="it may be an original, so move it away" if self.among_photos else None,
        )

    def _is_copy(self, target: Path, original: Original) -> bool:
        """Whether the file is this photo at some turn, so that replacing it loses nothing."""
        from upright.photo.correct import correct

        for degrees in DEGREES if target.is_file() else ():
            with suppress(UprightError):
                turned = correct(original.photo, degrees, self.mode, original.limits).data
                if output.holds(target, turned):
                    return True
        return output.holds(target, original.data)


def _is_settled(target: Path, original: Original) -> bool:
    return standing(PhotoFile(str(target), target.name), original.limits).settled
