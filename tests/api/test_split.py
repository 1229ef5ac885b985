import io
import json
from dataclasses import replace
from zipfile import ZipFile

import pytest
from PIL import Image

import upright
from tests.api.harness import FORM, direct, form_parts, problem
from tests.support import encode, turned
from upright.api.settings import MIB


@pytest.fixture(scope="module")
def scan(portrait):
    """Two prints on a white bed. The second lies on its side."""
    bed = Image.new("RGB", (1240, 1754), (245, 245, 242))
    bed.paste(portrait.resize((640, 640)), (120, 130))
    bed.paste(turned(portrait.resize((640, 640)), 90), (460, 950))
    return encode(bed, quality=90)


def test_a_zip_and_a_form_hold_the_library_s_cuts(client, analyzer, scan):
    cuts = analyzer.split(scan)
    assert [cut.result.rotate_clockwise for cut in cuts] == [0, 90]
    files = {"print-1.jpg": cuts[0].data, "print-2.jpg": cuts[1].data}

    response = client.post("/v1/split", content=scan)
    assert response.headers["content-disposition"] == 'attachment; filename="prints.zip"'
    archive = ZipFile(io.BytesIO(response.content))
    answer = json.loads(archive.read("answer.json"))
    assert {c["filename"]: archive.read(c["filename"]) for c in answer["cuts"]} == files

    first, *parts = form_parts(client.post("/v1/split", content=scan, headers={"accept": FORM}))
    assert json.loads(first.get_payload()) == answer
    assert {part.get_filename(): part.get_payload(decode=True) for part in parts} == files


@pytest.mark.anyio
async def test_both_clients_split_as_the_library_does(server, analyzer, scan, photo):
    blank = encode(Image.new("RGB", (1240, 1754), "white"))
    async with upright.AsyncClient(server) as awaited:
        assert await awaited.split(scan, faces=True) == analyzer.split(scan, faces=True)
    with upright.Client(server) as client:
        for file, count in ((scan, 2), (photo, 1), (blank, 0)):
            cuts = client.split(file)
            assert (cuts, len(cuts)) == (analyzer.split(file), count)
        in_memory = client.split(Image.open(io.BytesIO(scan)))
        assert [cut.result.rotate_clockwise for cut in in_memory] == [0, 90]


def test_prints_reach_the_client_and_stay_out_of_headers(server, client, analyzer, scan):
    with upright.Client(server) as remote:
        result = remote.analyze(scan)
    assert (result, len(result.prints)) == (analyzer.analyze(scan), 2)
    header = client.post("/v1/fix", content=scan).headers["upright-result"]
    assert json.loads(header)["prints"] is None


@pytest.mark.anyio
async def test_a_document_s_prints_cannot_outgrow_their_memory(held, analyzer, portrait, photo):
    (cut,) = analyzer.split(photo)
    made = []

    def cuts(*_):
        for page in range(1, 100):
            made.append(page)
            yield replace(cut, data=cut.data.ljust(30 * MIB), page=page)

    held.cuts, held.memory_to_split = cuts, analyzer.memory_to_split
    tiff = encode(portrait, "TIFF", save_all=True, append_images=[portrait])
    async with direct(held) as client:
        assert problem(await client.post("/v1/split", content=tiff)) == (413, "too_much_memory")
    assert made == [1, 2, 3]
