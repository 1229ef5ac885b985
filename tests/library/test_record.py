import json
import random
import zlib
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from upright.errors import FileRefused
from upright.library import delta, older_records, record
from upright.library.decision import RunId
from upright.library.record import Edit, PageRecord, Record
from upright.photo.orientation import Orientation

pieces = st.lists(st.tuples(st.binary(max_size=3), st.integers(0, 200)), max_size=4).map(
    lambda runs: b"".join(text * times for text, times in runs)
)
PAGE = PageRecord("person", 7, bytes(range(256)) * 4, Orientation(1, mirrored=True))
EXAMPLE = Record(
    name="a.jpg",
    run=RunId(7, "fix"),
    edits=(Edit("a.jpg", "old", "new", 5, 3),),
    pages={1: PAGE},
    log_likelihoods=(0.1, -2.0, 3.0, 0.0),
)


@given(pieces, pieces, pieces, pieces, pieces)
def test_what_is_kept_gives_the_old_version(head, removed, added, middle, tail):
    old, new = head + removed + middle + tail, head + added + tail + middle
    assert delta.recover(delta.keep(old, new), new, len(old)) == old


@pytest.mark.parametrize("inserted", [0, 30, 300_000])
def test_only_what_changed_is_kept(inserted):
    metadata, picture = (random.Random(size).randbytes(size) for size in (60_000, 2_000_000))
    old = b"tag 1" + metadata + b"offset 1" + picture
    new = b"tag 6" + metadata + b"offset 2" + b"x" * inserted + picture + b"update"
    kept = delta.keep(old, new)
    assert (len(kept) < 200, delta.recover(kept, new, len(old))) == (True, old)


@given(st.lists(st.sampled_from([0, 1, 30, 2**40, 2**64 - 1]), max_size=9), pieces, pieces)
def test_damage_makes_nothing_larger_than_its_parts(numbers, rest, current):
    kept = b"".join(number.to_bytes(8, "little") for number in numbers) + rest
    versions = [old for format in (1, 2) for old in older_records.recover(format, kept, current)]
    versions.append(delta.recover(kept, current, len(current)))
    assert all(len(old) <= 2 * (len(kept) + len(current)) for old in versions)


@given(
    st.sampled_from([*vars(EXAMPLE), *vars(EXAMPLE.edits[0]), *vars(PAGE)]),
    st.sampled_from([None, "../x", "..", "", "zz", 1.5, 45, [], [{}], {}]),
)
def test_an_edited_header_is_refused_or_sound(tmp_path_factory, name, value):
    header = json.loads(EXAMPLE.header().splitlines()[1])
    for part in (header["edits"][0], header["pages"]["1"], header):
        if name in part:
            part[name] = value
    body, path = json.dumps(header).encode(), tmp_path_factory.getbasetemp() / "record"
    path.write_bytes(b'{"format": 3, "crc32": %d}\n%b' % (zlib.crc32(body), body))
    with suppress(FileRefused):
        read = record.read(path)
        assert {read.name, *(edit.name for edit in read.edits)} <= {"a.jpg", "zz"}
        assert isinstance(read.run.started_ns + read.time_ns + sum(read.pages), int)


@given(st.integers(0, len(EXAMPLE.header()) - 1), st.integers(0, 7))
def test_any_flipped_bit_is_noticed(tmp_path_factory, place, bit):
    header, path = bytearray(EXAMPLE.header()), tmp_path_factory.getbasetemp() / "record"
    header[place] ^= 1 << bit
    path.write_bytes(header)
    with pytest.raises(FileRefused):
        record.read(path)


def test_a_header_reads_back_and_a_later_format_is_named(tmp_path):
    path = tmp_path / "record"
    path.write_bytes(EXAMPLE.header())
    assert record.read(path) == EXAMPLE
    path.write_text('{"format": 4}')
    with pytest.raises(FileRefused, match="newer Upright"):
        record.read(path)
