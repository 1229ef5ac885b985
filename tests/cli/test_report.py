import base64
import io
import os

import lxml.html
from PIL import Image

from tests.support import encode
from upright.cli import report


def test_the_report_stands_alone_with_doubts_first(cli, put, tmp_path, monkeypatch):
    monkeypatch.setattr(report, "PAGE", 2)
    markup = "<img src=x onerror=alert(1)>&amp;.jpg"
    put("box/a.jpg", 0)
    for name, degrees in ((markup, 90), ("b.jpg", 180), (os.fsdecode(b"caf\xe9.jpg"), 270)):
        put(f"box/{name}", degrees)
    put("box/y.jpg", b"text")
    put("box/z.jpg", encode(Image.new("L", (64, 64), 128)))
    rows = cli("analyze", "box", "--report", "new/sheet.html", "--json").rows

    page = lxml.html.parse(tmp_path / "new/sheet.html")
    to_turn = sorted(
        filter(lambda r: r.get("rotate_clockwise"), rows), key=lambda r: r["confidence"]
    )
    names = [row["path"].replace("\udce9", r"\xe9") for row in to_turn]
    assert page.xpath("//bdi/text()") == ["box/z.jpg", "box/y.jpg", *names, "box/a.jpg"]
    assert f"box/{markup}" in names
    assert len(page.xpath("//details//figure")) == 1
    assert not page.xpath("//script | //link | //a[not(starts-with(@href, '#'))]")
    encoded = [source.removeprefix("data:image/webp;base64,") for source in page.xpath("//@src")]
    sizes = [Image.open(io.BytesIO(base64.b64decode(text))).size for text in encoded]
    assert sizes == [(64, 64)] + [(176, 147)] * 4


def test_a_report_replaces_only_a_report(cli, put, jpegs):
    photo = put("a.jpg")
    assert cli("analyze", "--report", "a.jpg", "a.jpg").status == 2
    assert photo.read_bytes() == jpegs[180]
    for _ in range(2):
        assert cli("fix", "a.jpg", "--dry-run", "--report", "sheet.html").status == 0
