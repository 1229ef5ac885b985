import io
import json
import re
from dataclasses import fields, replace

import httpx
import numpy as np
import pytest
from PIL import Image, ImageOps

from tests.api.harness import FORM, direct, form_parts, problem
from tests.support import encode, turned
from upright.api.schemas import CutAnswer, FixAnswer, NormalizeAnswer
from upright.result import Cut, Fixed, Normalized, Result


@pytest.mark.parametrize("kind", [None, "image/png", "application/x-www-form-urlencoded"])
def test_raw_body_of_any_type_gets_the_library_s_answer(client, analyzer, photo, kind):
    headers = {"content-type": kind} if kind else {}
    response = client.post("/v1/analyze", content=photo, headers=headers)
    assert Result(**response.json()) == analyzer.analyze(photo)
    assert response.json()["verdict"] == "upside_down"


def test_form_and_chunked_body_get_the_same_answer(client, photo):
    raw = client.post("/v1/analyze", content=photo).json()
    assert client.post("/v1/analyze", files={"file": photo}, data={"note": "x"}).json() == raw
    assert client.post("/v1/analyze", content=iter([photo[:99], photo[99:]])).json() == raw


def test_offer_of_http2_is_ignored(client, photo):
    plain = client.post("/v1/analyze", content=photo).json()
    offer = {"connection": "Upgrade, HTTP2-Settings", "upgrade": "h2c", "http2-settings": "AAMA"}
    for _ in range(2):
        assert client.post("/v1/analyze", content=photo, headers=offer).json() == plain


def test_options_reach_the_analysis(client, photo):
    answer = client.post("/v1/analyze?faces=false&turns=2", content=photo).json()
    assert answer["faces"] is None
    assert answer["probabilities"]["90"] == 0


@pytest.mark.parametrize(
    "query",
    ["turns=3", "faces=", "min_confidence=nan", "face=false", "turns=2&turns=4", "mode=pixels"],
)
def test_bad_option_is_named(client, photo, query):
    response = client.post(f"/v1/analyze?{query}", content=photo)
    assert problem(response) == (422, "bad_option")
    assert query.split("=")[0] in response.json()["detail"]


@pytest.mark.parametrize(
    "route", ["/v1/analyze", "/v1/fix", "/v1/normalize", "/v1/split", "/v1/preview"]
)
def test_bad_uploads_are_problems(client, photo, route):
    def refusal(**request):
        return problem(client.post(route, **request))

    assert refusal() == (400, "empty_photo")
    assert refusal(content=photo[: len(photo) // 2]) == (400, "damaged_photo")
    assert refusal(content=b"not a picture at all") == (415, "unsupported_format")
    assert refusal(files={"image": photo}) == (400, "bad_upload")
    assert refusal(files=[("file", photo)] * 2) == (413, "too_many_files")
    assert refusal(files={"file": photo}, data={"turns": "2"}) == (422, "bad_option")
    no_boundary = {"content-type": "multipart/form-data"}
    assert refusal(content=photo, headers=no_boundary) == (400, "bad_upload")


def test_unknown_route_and_method_are_problems(client):
    assert problem(client.get("/v2")) == (404, "not_found")
    response = client.get("/v1/analyze")
    assert problem(response) == (405, "method_not_allowed")
    assert response.headers["allow"] == "POST"


def test_batch_keeps_order_and_names_and_survives_bad_files(client, portrait):
    files = [(f"größe <{angle}>.jpg", encode(turned(portrait, angle))) for angle in (270, 0, 90)]
    files.insert(1, ("notes.txt", b"not a picture at all"))
    url = "/v1/analyze/batch?min_confidence=0"
    entries = client.post(url, files=[("files", file) for file in files]).json()
    assert [entry["filename"] for entry in entries] == [name for name, _ in files]
    failure = entries.pop(1)
    assert (failure["error"]["code"], "result" in failure) == ("unsupported_format", False)
    assert [entry["result"]["rotate_clockwise"] for entry in entries] == [270, 0, 90]
    assert not any("error" in entry for entry in entries)


def test_batch_needs_a_form(client, photo):
    assert problem(client.post("/v1/analyze/batch", content=photo)) == (400, "bad_upload")


def test_fix_rotates_the_photo_and_says_how(client, portrait, photo):
    response = client.post("/v1/fix?faces=true&min_confidence=0.9", content=photo)
    shown = ImageOps.exif_transpose(Image.open(io.BytesIO(response.content)))
    assert np.abs(np.asarray(shown, float) - portrait).mean() < 5
    headers = response.headers
    assert headers["content-type"] == "image/jpeg"
    assert headers["upright-verdict"] == "upside_down"
    assert (headers["upright-rotate-clockwise"], headers["upright-method"]) == ("180", "tag")
    result = Result(**json.loads(headers["upright-result"]))
    assert (result.confidence, result.faces) == (float(headers["upright-confidence"]), None)


def test_fix_gives_a_form_that_standard_parsers_read(client, analyzer, photo):
    accept = {"accept": "multipart/form-data"}
    response = client.post("/v1/fix?faces=true", content=photo, headers=accept)
    answer, file = form_parts(response)
    fixed = analyzer.fix(photo, faces=True)
    assert Result(**json.loads(answer.get_payload())["result"]) == fixed.result
    assert (file.get_content_type(), file.get_payload(decode=True)) == ("image/jpeg", fixed.data)


@pytest.mark.parametrize(
    ("made", "answer"), [(Fixed, FixAnswer), (Normalized, NormalizeAnswer), (Cut, CutAnswer)]
)
def test_a_form_s_answer_has_every_field_of_the_library_s(made, answer):
    assert {field.name for field in fields(made)} - {"data"} <= set(answer.model_fields)


@pytest.mark.anyio
async def test_notices_are_sent_as_a_header_and_in_the_form(held, analyzer, photo):
    notices = ["Page 2 needs OCR again.", "Größe\r\n"]
    held.fix = lambda *given: replace(analyzer.fix(*given), notices=tuple(notices))
    async with direct(held) as client:
        response = await client.post("/v1/fix", content=photo, headers={"accept": FORM})
    assert json.loads(response.headers["upright-notices"]) == notices
    assert json.loads(form_parts(response)[0].get_payload(decode=True))["notices"] == notices


def test_fix_returns_an_upright_photo_byte_for_byte(client, portrait):
    original = encode(portrait, "BMP")
    response = client.post("/v1/fix", files={"file": original})
    assert (response.content, response.headers["upright-method"]) == (original, "unchanged")


def test_fix_applies_the_caller_s_rotation_to_the_pixels(client, portrait):
    url = "/v1/fix?rotate_clockwise=90&mode=pixels"
    response = client.post(url, content=encode(portrait, "PNG"))
    assert np.array_equal(Image.open(io.BytesIO(response.content)), portrait.rotate(-90))
    assert response.headers["upright-rotate-clockwise"] == "90"


def test_preview_is_small_and_as_displayed(client, portrait):
    tiff = encode(portrait.resize((1280, 640)), "TIFF", tiffinfo={274: 6})
    preview = Image.open(io.BytesIO(client.post("/v1/preview", content=tiff).content))
    assert (preview.format, preview.size) == ("JPEG", (320, 640))


def test_preview_takes_a_side_and_a_page(client, portrait):
    tiff = encode(portrait, "TIFF", save_all=True, append_images=[portrait.resize((400, 200))])
    preview = client.post("/v1/preview?side=100&page=2", content=tiff)
    assert Image.open(io.BytesIO(preview.content)).size == (100, 50)
    for query in ("page=3", "page=0", "side=5000"):
        assert problem(client.post(f"/v1/preview?{query}", content=tiff)) == (422, "bad_option")


def test_a_pdf_comes_back_as_one(client, portrait):
    pdf = encode(turned(portrait, 90), "PDF", resolution=300)
    response = client.post("/v1/fix?rotate_clockwise=90", content=pdf)
    assert response.headers["content-type"] == "application/pdf"
    assert response.headers["content-disposition"] == 'attachment; filename="fixed.pdf"'
    assert json.loads(response.headers["upright-result"])["pages"] is None
    (page,) = client.post("/v1/analyze", content=response.content).json()["pages"]
    assert page["verdict"] == "right_side_up"


def test_model_card(client, analyzer):
    assert client.get("/v1/model").json() == analyzer.card.model_dump(mode="json")


def test_request_id_is_kept_only_when_plain(client):
    def answered(offer):
        return client.get("/healthz", headers={"x-request-id": offer}).headers["x-request-id"]

    assert answered("job-7") == "job-7"
    assert re.fullmatch("[0-9a-f]{16}", answered('"<b>'))


def test_reference_loads_only_from_the_service(client):
    links = re.findall(r'(?:src|href)="([^"]+)"', client.get("/docs").text)
    assert len(links) >= 2
    for link in links:
        assert httpx.URL(link).is_relative_url
        assert client.get(link).status_code == 200
