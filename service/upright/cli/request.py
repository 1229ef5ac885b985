"""What the command line asks for, once it is checked."""

from dataclasses import dataclass
from pathlib import Path

from upright.options import FixOptions, Options
from upright.photo.source import DEFAULT_LIMITS, Limits


@dataclass(frozen=True, kw_only=True)
class Batch:
    """`analyze`, or with `FixOptions`, `fix`."""

    paths: list[str]
    options: Options
    limits: Limits = DEFAULT_LIMITS
    model: Path | None = None
    server: str | None = None
    pdf: bool = False
    jobs: int | None = None

    output: Path | None = None
    in_place: bool = False
    sidecar: bool = False
    sidecars_for_faces: bool = False
    """`--faces` was said, so faces alone are worth a sidecar."""
    dry_run: bool = False
    overwrite: bool = False

    annotate: Path | None = None
    report: Path | None = None
    json: bool = False
    quiet: bool = False

    @property
    def fixing(self) -> bool:
        return isinstance(self.options, FixOptions)


@dataclass(frozen=True)
class Undo:
    paths: list[str]
    output: Path | None
    json: bool


@dataclass(frozen=True)
class Review:
    paths: list[str]
    open_browser: bool
    model: Path | None


@dataclass(frozen=True)
class Serve:
    host: str | None
    port: int | None
    workers: int | None
    model: Path | None


Request = Batch | Undo | Review | Serve
