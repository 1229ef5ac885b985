"""`upright undo`: takes back the last in-place change to each photo under the paths given."""

import os
from collections.abc import Sequence
from pathlib import Path

from upright.cli import journal
from upright.cli.search import Found, walk
from upright.cli.terminal import error_line, json_line, print_line, say, visible
from upright.errors import UprightError


def undo(paths: Sequence[str], *, as_json: bool) -> int:
    found, folders = Found(), set()
    photos: dict[Path, str] = {}  # By real path: one named twice must not go back two steps.
    for path in paths:
        if not Path(path).is_dir():
            photos.setdefault(Path(os.path.realpath(path)), path)
            continue
        for folder, _ in walk(path, found, set()):
            real = Path(folder).resolve()
            folders.add(real)
            for name in sorted(journal.changed_names(real)):
                photos.setdefault(real / name, str(Path(folder, name)))

    restored, failed = 0, 0

    def fail(path: str, error: Exception) -> None:
        nonlocal failed
        failed += 1
        print_line(error_line(path, error, as_json=as_json), is_error=not as_json)

    for entry in found.unreadable:
        fail(*entry)
    for photo, path in photos.items():
        try:
            changed = journal.undo(photo)
        except (UprightError, OSError) as error:
            fail(path, error)
            continue
        if changed:
            restored += 1
            print_line(json_line(path, restored=True) if as_json else f"restored {visible(path)}")
    for parent in folders | {photo.parent for photo in photos}:
        journal.tidy(parent)
    if restored or failed:
        say(f"{restored:,} restored" + (f", {failed:,} failed." if failed else "."))
    else:
        say("Nothing to undo.")
    return 1 if failed else 0
