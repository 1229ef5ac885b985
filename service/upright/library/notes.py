"""Records that change no file, and only say whose decision it is that a photo lies as it does."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

from upright.library import journal
from upright.library.decision import AS_IT_IS, RunId
from upright.library.memory import recall
from upright.library.original import Original
from upright.library.record import PageRecord, Record
from upright.photo.source import Limits


def note_decision(path: Path, chosen_pages: Collection[int], run: RunId) -> None:
    """A person has decided that these pages stay as they lie now."""
    original = Original.of(path)
    memory, pages = recall(original, run), {}
    for index in range(original.photo.page_count):
        page = memory.page(index)
        page = PageRecord("person", total=page.total) if index in chosen_pages else page
        if page.by != "nobody":
            pages[index] = page
    _store(original, pages, run)


def note_new_file(path: Path, limits: Limits, run: RunId) -> None:
    """Upright has just written this print or copy, so no person has rotated it.

    The folder may hold the record of an earlier file that showed the same picture at another
    rotation. Without a note, that difference would count as a person's decision.
    """
    original = Original.of(path, limits)
    memory = recall(original, run)
    rotated = {
        index: PageRecord() for index, page in memory.pages.items() if page.was_set_elsewhere
    }
    if rotated and memory.record and memory.record.content != original.content:
        _store(original, {**memory.pages, **rotated}, run)


def _store(original: Original, pages: Mapping[int, PageRecord], run: RunId) -> None:
    note = Record(
        name=original.entry.name,
        run=run,
        content=original.content,
        stamp=(original.as_read.st_size, original.as_read.st_mtime_ns),
        pages={
            index: replace(page, fingerprint=original.fingerprint(index), change=AS_IT_IS)
            for index, page in pages.items()
        },
        page_count=original.photo.page_count,
    )
    journal.store_note(Path(original.entry.path), note)
