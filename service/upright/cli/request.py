"""What the command line asks for, once it is checked."""

from dataclasses import dataclass
from pathlib import Path

from upright.library.search import ALL_EXTENSIONS, PHOTO_EXTENSIONS
from upright.options import FixOptions, Options
from upright.photo.source import DEFAULT_LIMITS, Limits


@dataclass(frozen=True, kw_only=True)
class Judging:
    """Which photos are judged, and how."""

    paths: list[str]
    options: Options
    limits: Limits = DEFAULT_LIMITS
    model: Path | None = None
    pdf: bool = False
    cache: bool = False
    overwrite: bool = False

    @property
    def extensions(self) -> frozenset[str]:
        return ALL_EXTENSIONS if self.pdf else PHOTO_EXTENSIONS


@dataclass(frozen=True, kw_only=True)
class Batch(Judging):
    """`analyze`, or with `FixOptions`, `fix`."""

    server: str | None = None
    jobs: int | None = None
    watch: bool = False

    output: Path | None = None
    """The folder of the copies."""
    output_file: Path | None = None
    """The copy, in `output`, if the command names it."""
    to_stdout: bool = False
    in_place: bool = False
    sidecar: bool = False
    sidecars_for_faces: bool = False
    """`--faces` was said, so faces alone are worth a sidecar."""
    dry_run: bool = False

    annotate: Path | None = None
    report: Path | None = None
    json: bool = False
    quiet: bool = False

    @property
    def fixing(self) -> bool:
        return isinstance(self.options, FixOptions)


@dataclass(frozen=True, kw_only=True)
class Split(Batch):
    """Its options are `SplitOptions`. It always has an `output`, and always takes PDFs."""

    review: bool = False
    open_browser: bool = True

    @property
    def extensions(self) -> frozenset[str]:
        return ALL_EXTENSIONS

    @property
    def folder(self) -> Path:
        assert self.output
        return self.output


@dataclass(frozen=True)
class Undo:
    paths: list[str]
    output: Path | None
    json: bool
    run: int | None


@dataclass(frozen=True)
class Prune:
    paths: list[str]
    dry_run: bool


@dataclass(frozen=True, kw_only=True)
class Review(Judging):
    open_browser: bool


@dataclass(frozen=True)
class Serve:
    host: str | None
    port: int | None
    workers: int | None
    model: Path | None


Request = Batch | Undo | Prune | Review | Serve
