import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from upright.api.form import Form
from upright.errors import BadUpload, UprightError

CONTENT_TYPE = "multipart/form-data; boundary=edge"
names = st.text(st.characters(categories=["L", "N"], include_characters=" ;=<.'"), min_size=1)
contents = st.lists(st.binary() | st.sampled_from([b"\r\n", b"--", b"\r\n--edg"])).map(b"".join)
files = st.lists(st.tuples(names, contents), min_size=1, max_size=4)


def body_of(files):
    fields = [("files", file) for file in files]
    return httpx.Request("POST", "/", files=fields, headers={"content-type": CONTENT_TYPE}).read()


def parsed(body, step=1000):
    form = Form(CONTENT_TYPE, "files", 4)
    for start in range(0, len(body), step):
        form.write(body[start : start + step])
    return [(part.filename, part.content.getvalue()) for part in form.parts()]


@given(files, st.integers(1, 200))
def test_files_survive_any_split_into_chunks(files, step):
    assert parsed(body_of(files), step) == files


@given(files, st.data())
def test_form_cut_short_is_refused(files, data):
    body = body_of(files)
    with pytest.raises(BadUpload):
        parsed(body[: data.draw(st.integers(0, len(body) - 4))])


@given(files, st.data(), st.binary(min_size=1, max_size=4))
def test_damaged_form_gives_files_or_a_refusal(files, data, noise):
    body = body_of(files)
    at = data.draw(st.integers(0, len(body)))
    try:
        assert 1 <= len(parsed(body[:at] + noise + body[at + 1 :])) <= len(files)
    except UprightError as error:
        assert 400 <= error.status < 500
