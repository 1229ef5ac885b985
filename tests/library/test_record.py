import json
import random
from contextlib import suppress
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from upright.errors import FileRefused
from upright.library import delta, record
from upright.library.record import Decision, Edit, Record

pieces = st.lists(st.tuples(st.binary(max_size=3), st.integers(0, 200)), max_size=4).map(
    lambda runs: b"".join(text * times for text, times in runs)
)
EXAMPLE = Record(
    "a.jpg", 7, "new", (Edit("a.jpg", "old", "new", 5, 3),), (1, 2), Decision(90, 0, (1,), "0f")
)


@given(pieces, pieces, pieces, pieces)
def test_what_is_kept_gives_the_old_version(head, removed, added, tail):
    old, new = head + removed + tail, head + added + tail
    with mock.patch.multiple(delta, HEAD=40, TAIL=20):
        assert next(delta.recover(delta.keep(old, new), new)) == old


def test_picture_data_is_not_kept_and_is_found_among_other_metadata():
    picture = b"\xff" * 900_000 + random.Random(0).randbytes(200_000) + b"\xff" * 900_000
    old = b"tag 1" + picture + b"trailer"
    kept = delta.keep(old, b"longer tag 6" + picture + b"trailer")
    assert len(kept) < 170_000
    assert old in delta.recover(kept, b"keywords " * 50_000 + picture)
    assert old not in delta.recover(kept, picture[::-1])


@pytest.mark.parametrize("recover", [delta.recover, delta.recover_format_1])
@given(st.lists(st.sampled_from([0, 1, 30, 2**40, 2**64 - 1]), max_size=6), pieces, pieces)
def test_damage_makes_nothing_larger_than_its_parts(recover, numbers, rest, current):
    kept = b"".join(number.to_bytes(8, "little") for number in numbers) + rest
    assert all(len(old) <= 2 * (len(kept) + len(current)) for old in recover(kept, current))


@given(
    st.sampled_from([*vars(EXAMPLE), *vars(EXAMPLE.edits[0]), *vars(EXAMPLE.meaning)]),
    st.sampled_from([None, "../x", "..", "", "zz", 1.5, 45, [], [{}], {}]),
)
def test_an_edited_header_is_refused_or_sound(tmp_path_factory, name, value):
    header, path = json.loads(EXAMPLE.header()), tmp_path_factory.getbasetemp() / "record"
    for part in (header["edits"][0], header["meaning"], header):
        if name in part:
            part[name] = value
    path.write_text(json.dumps(header))
    with suppress(FileRefused):
        read = record.read(path)
        assert {read.name, *(edit.name for edit in read.edits)} <= {"a.jpg", "zz"}
        assert read.meaning.choice in (None, 0)
        assert isinstance(read.run + read.meaning.turn + sum(read.meaning.pages), int)


def test_a_header_reads_back_and_a_later_format_is_named(tmp_path):
    path = tmp_path / "record"
    path.write_bytes(EXAMPLE.header())
    assert record.read(path) == EXAMPLE
    path.write_text('{"format": 3}')
    with pytest.raises(FileRefused, match="newer Upright"):
        record.read(path)
