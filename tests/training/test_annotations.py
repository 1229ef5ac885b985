from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat

from model_build.data.annotations import BadData, find_annotations
from model_build.evaluation.metrics import calibration_error, credit, trade_off
from model_build.faces.boxes import match

FDDB, CALTECH = "FDDB-fold-01-ellipseList.txt", "WebFaces_GroundThruth.txt"


def read(tmp_path_factory, name, content, photo="2002/img_1.jpg"):
    folder = tmp_path_factory.mktemp("annotations")
    (folder / name).write_bytes(content.encode())
    return find_annotations(folder, [folder / "pictures" / photo])[0]


@given(st.floats(5, 99), st.floats(5, 99), st.floats(-2, 2), st.sampled_from(["\n", "\r\n\r\n"]))
def test_an_ellipse_gives_its_bounding_box(tmp_path_factory, major, minor, angle, newline):
    text = f"\ufeff2002/img_1\n1\n{major} {minor} {angle} 200 300  1\n".replace("\n", newline)
    t = np.linspace(0, 2 * np.pi, 2000)
    outline = (major * np.cos(t) + 1j * minor * np.sin(t)) * np.exp(1j * angle) + 200 + 300j
    expected = [outline.real.min(), outline.imag.min(), np.ptp(outline.real), np.ptp(outline.imag)]
    assert read(tmp_path_factory, FDDB, text).boxes[0] == pytest.approx(expected, abs=0.01)


@given(st.floats(0.2, 5), st.floats(0, 500))
def test_landmarks_give_a_box_around_them(tmp_path_factory, scale, offset):
    points = np.array([203, 101, 246, 103, 224, 127, 223, 146]) * scale + offset
    note = read(tmp_path_factory, CALTECH, " ".join(["img_1.jpg", *map(str, points)]))
    box = (note.boxes[0] - (offset, offset, 0, 0)) / scale
    assert box == pytest.approx([178, 58, 92, 118], abs=6)


@given(st.sampled_from([FDDB, CALTECH]), st.text("2/img_1.jp -e9nan\n", max_size=60))
def test_any_text_is_read_or_refused(tmp_path_factory, name, text):
    with suppress(BadData):
        note = read(tmp_path_factory, name, f"2002/img_1\n{text}")
        assert note is None or np.isfinite(note.boxes).all()


def test_a_bad_line_is_named(tmp_path_factory):
    with pytest.raises(BadData, match=r"ellipseList.txt: line 4 should hold 5 numbers"):
        read(tmp_path_factory, FDDB, "2002/img_1\n2\n9 8 1 50 50 1\n9 8\n")


def test_wider_marks_invalid_and_hidden_faces_as_unclear(tmp_path):
    def cell(value):
        holder = np.empty((1, 1), object)
        holder[0, 0] = value
        return holder

    columns = {
        "file_list": "a",
        "face_bbx_list": np.arange(12).reshape(3, 4),
        "invalid_label_list": np.array([[0], [1], [0]]),
        "occlusion_label_list": np.array([[1], [0], [2]]),
    }
    table = {name: cell(cell(value)) for name, value in columns.items()}
    savemat(tmp_path / "wider_face_val.mat", {"event_list": cell("0--Parade"), **table})
    note, other = find_annotations(tmp_path, [tmp_path / "0--Parade/a.jpg", tmp_path / "a.jpg"])
    assert note.boxes[1].tolist() == [4, 5, 6, 7]
    assert note.clear.tolist() == [True, False, False]
    assert other is None


def test_a_face_is_found_only_once():
    found = np.array([[0, 0, 10, 10], [1, 0, 10, 10], [50, 0, 10, 10], [26, 0, 10, 10]], float)
    truth = np.array([[0, 0, 10, 10], [20, 0, 10, 10]], float)
    assert match(found, truth).tolist() == [True, False, False, False]


def test_metrics_on_a_worked_example():
    scores, outcomes = np.array([0.95, 0.95, 0.55, 0.55]), np.array([True, True, True, False])
    assert calibration_error(scores, outcomes) == pytest.approx(0.05)
    assert np.array(trade_off(scores, outcomes)).tolist() == [[0, 0, 1], [0, 2, 3]]
    assert credit(np.array([[0.25] * 4, [0.7, 0.1, 0.1, 0.1], [0, 1, 0, 0]])).tolist() == [
        0.25,
        1,
        0,
    ]
