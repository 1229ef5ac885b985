"""Where a photo's results go, and when they must not."""

import os
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from upright.cli import files, journal
from upright.cli.outcome import Correction, Job
from upright.cli.search import annotation_name
from upright.errors import BadOption, FileRefused
from upright.result import Result


def prepare(arguments: Namespace, jobs: Sequence[Job]) -> None:
    """Refuse a run whose results would land on its own photos, and make the folders."""
    if arguments.output and arguments.annotate and _same(arguments.output, arguments.annotate):
        raise BadOption("--output and --annotate need different folders")
    for folder in filter(None, (arguments.output, arguments.annotate)):
        real = os.path.realpath(folder)
        name = annotation_name if folder is arguments.annotate else str
        if folder.exists():
            photos = {os.path.realpath(job.path) for job in jobs}
            if any(os.path.realpath(Path(real, name(job.name))) in photos for job in jobs):
                raise BadOption(f"{folder} holds the photos themselves; choose another folder")
        if folder is arguments.annotate or not arguments.dry_run:
            files.prepare_folder(folder)


def tidy(arguments: Namespace, jobs: Sequence[Job]) -> None:
    """Remove what an earlier run that was killed left half done."""
    if arguments.dry_run:
        return
    if arguments.in_place or arguments.sidecar:
        for folder in {Path(os.path.realpath(job.path)).parent for job in jobs}:
            journal.tidy(folder)
    for top in filter(None, (arguments.output, arguments.annotate)):
        for folder in {(top / job.name).parent for job in jobs}:
            files.sweep(folder)


def to_folder(job: Job, data: bytes, arguments: Namespace) -> str:
    """A file that already holds `data` is left as it is, so a stopped run can be repeated."""
    target: Path = arguments.output / job.name
    if target.is_file() and target.stat().st_size == len(data) and target.read_bytes() == data:
        return str(target)
    if os.path.lexists(target) and not arguments.overwrite:
        raise _taken(target)
    if not arguments.dry_run:
        like = Path(job.path)
        _write(target, data, like if like.is_file() else None, overwrite=arguments.overwrite)
    return str(target)


def to_annotations(job: Job, jpeg: bytes, arguments: Namespace) -> None:
    from upright.cli.pictures import is_annotation

    target: Path = arguments.annotate / annotation_name(job.name)
    overwrite = arguments.overwrite or (target.is_file() and is_annotation(target))
    _write(target, jpeg, None, overwrite=overwrite)


def in_place(
    job: Job, old: bytes, new: bytes, as_read: os.stat_result, arguments: Namespace
) -> str | None:
    """Returns anything that the user should know."""
    photo = Path(job.path)
    files.regular_status(photo)
    if photo.is_symlink():
        photo = photo.resolve()
        if not job.named:
            raise FileRefused(f"it is a link to {photo}, outside these folders; name it to fix it")
    files.require_writable(photo)
    if not arguments.dry_run:
        journal.change(photo, old, new, as_read)
    return "its other hard links are not changed" if as_read.st_nlink > 1 else None


def to_sidecar(job: Job, result: Result, chosen: int | None, arguments: Namespace) -> Correction:
    """`chosen` is a turn that the user asked for, which outranks the verdict and the sidecar."""
    from upright.cli import sidecar

    files.regular_status(Path(job.path))
    path = sidecar.sidecar_of(Path(job.path))
    degrees = result.rotate_clockwise if chosen is None else chosen
    overwrite = arguments.overwrite or chosen is not None
    changed, kept = sidecar.update(
        path, result, degrees, overwrite=overwrite, dry_run=arguments.dry_run
    )
    return Correction(
        applied=0 if kept else degrees or 0,
        method="sidecar" if changed else "unchanged",
        output=str(path) if changed or path.exists() else None,
        note=f"the sidecar's own orientation, {kept}, is kept" if kept else None,
    )


def _write(target: Path, data: bytes, like: Path | None, *, overwrite: bool) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        files.create(target, [data], like, overwrite=overwrite)
    except FileExistsError:
        raise _taken(target) from None


def _taken(target: Path) -> FileRefused:
    return FileRefused(f"{target} exists and differs; remove it, or pass --overwrite")


def _same(one: Path, other: Path) -> bool:
    return os.path.realpath(one) == os.path.realpath(other)
