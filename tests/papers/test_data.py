import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from model_build.data.annotations import BadData
from model_build.papers.data import load_cbcl, load_cmu_mit, read_truth

FACE = "10 10 20 10 15 16 11 21 15 21 19 21"


@pytest.fixture
def published(tmp_path, windows):
    for name, folder in (("test_faces", "face"), ("test_nonfaces", "non-face")):
        (tmp_path / "test" / folder).mkdir(parents=True)
        for index, window in enumerate(windows[name]):
            Image.fromarray(window).save(tmp_path / "test" / folder / f"cmu_{index:04}.pgm")
    return tmp_path


def test_the_published_layout_gives_the_same_windows(published, cbcl):
    loaded = load_cbcl(published, "test")
    assert (loaded.x.shape, loaded.labels.sum()) == ((80, 283), 20)
    assert loaded.digest() == load_cbcl(cbcl, "test").digest() != load_cbcl(cbcl, "train").digest()


def test_a_window_of_another_size_is_named(published):
    Image.new("L", (24, 24)).save(published / "test" / "face" / "large.pgm")
    with pytest.raises(BadData, match=r"large\.pgm.*24 x 24"):
        load_cbcl(published, "test")


@pytest.mark.parametrize(
    ("faces", "cause"),
    [(np.zeros((20, 19, 19)), "uint8"), (np.zeros((3, 19, 19), np.uint8), "needs 10 faces")],
)
def test_unusable_arrays_are_refused(tmp_path, windows, faces, cause):
    np.savez(tmp_path / "cbcl.npz", **{**windows, "train_faces": faces})
    with pytest.raises(BadData, match=cause):
        load_cbcl(tmp_path, "train")


@pytest.mark.parametrize("length", [0, 3, 5000])
def test_a_cut_file_is_refused(tmp_path, cbcl, length):
    (tmp_path / "cbcl.npz").write_bytes((cbcl / "cbcl.npz").read_bytes()[:length])
    with pytest.raises(BadData, match="Cannot read the array"):
        load_cbcl(tmp_path, "train")


@given(
    st.lists(st.lists(st.integers(0, 2000), min_size=12, max_size=12), min_size=1), st.booleans()
)
def test_truth_is_read_whatever_the_line_ends(tmp_path_factory, faces, windows_style):
    path = tmp_path_factory.getbasetemp() / "truth.txt"
    lines = ["List of Faces", "", *("a.gif " + " ".join(map(str, face)) for face in faces)]
    encoding, end = ("utf-8-sig", "\r\n") if windows_style else ("utf-8", "\n")
    path.write_bytes(end.join(lines).encode(encoding))
    assert read_truth(path)["a.gif"].reshape(-1, 12).tolist() == faces


@pytest.mark.parametrize("line", ["b.gif 1 2 3", f"b.gif x {FACE}", f"b.gif nan {FACE}"])
def test_a_bad_line_of_truth_is_named(tmp_path, line):
    (tmp_path / "truth.txt").write_text(f"a.gif {FACE}\n{line}\n")
    with pytest.raises(BadData, match="line 2"):
        read_truth(tmp_path / "truth.txt")


def test_the_real_sets_have_their_published_sizes(shared):
    examples = load_cmu_mit(shared / "data" / "cmu_mit")
    faces, inverted = (sum(len(getattr(e, n)) for e in examples) for n in ("faces", "doubtful"))
    assert (len(examples), faces, inverted) == (130, 507, 4)
    assert np.bincount(load_cbcl(shared / "data", "train").labels).tolist() == [4548, 2429]
