import json
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from tests.cli.conftest import snapshot
from tests.support import encode, turned
from upright.errors import FileRefused
from upright.photo.xmp import XmpPacket

START = """<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/"><!-- a comment -->
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><!-- another -->
<rdf:Description rdf:about="" xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmp:Rating="4"
 xmlns:tiff="http://ns.adobe.com/tiff/1.0/" xmlns:darktable="http://darktable.sf.net/"
 xmlns:crs="http://ns.adobe.com/camera-raw-settings/1.0/"
 xmlns:mwg-rs="http://www.metadataworkinggroup.com/schemas/regions/"
 xmlns:stArea="http://ns.adobe.com/xmp/sType/Area#" """
END = '</rdf:Description></rdf:RDF></x:xmpmeta>\n  \n<?xpacket end="w"?>'
AREA = 'stArea:x="0.05" stArea:y="0.05" stArea:w="0.08" stArea:h="0.08" stArea:unit="normalized"'
STYLES = {
    "darktable": """darktable:history_end="1"><darktable:history><rdf:Seq>
        <rdf:li darktable:operation="exposure" darktable:params="00ff"/>
        </rdf:Seq></darktable:history>""",
    "digikam": f"""><tiff:Orientation>1</tiff:Orientation><mwg-rs:Regions rdf:parseType="Resource">
        <mwg-rs:RegionList><rdf:Bag><rdf:li rdf:parseType="Resource"><mwg-rs:Name>Zoë</mwg-rs:Name>
        <mwg-rs:Area {AREA}/></rdf:li></rdf:Bag></mwg-rs:RegionList></mwg-rs:Regions>""",
    "lightroom": f"""tiff:Orientation="1" xmp:Label="two&#xA;lines &amp; é" crs:Exposure2012="+0.5">
        <mwg-rs:Regions><rdf:Description><mwg-rs:RegionList><rdf:Bag><rdf:li>
        <rdf:Description mwg-rs:Name="Zoë" mwg-rs:Type="Face"><mwg-rs:Area {AREA}/>
        </rdf:Description></rdf:li></rdf:Bag></mwg-rs:RegionList></rdf:Description>
        </mwg-rs:Regions>""",
}


def sample(style, encoding="utf-8"):
    return (START + STYLES[style] + END).encode(encoding)


def exiftool(path):
    if not shutil.which("exiftool"):
        pytest.skip("needs ExifTool")
    command = ["exiftool", "-json", "-struct", "-n", "-XMP:all", "-Warning", path]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)[0]


@pytest.mark.parametrize("tag", [1, 5, 6])
def test_a_new_sidecar_describes_the_stored_picture(cli, put, portrait, tag):
    upright = portrait.crop((60, 0, 420, 300))
    stored = turned(upright, 180)
    exif = Image.Exif()
    exif[0x0112] = tag
    data = encode(stored, exif=exif, quality=90)
    photo = put("a.jpg", data)
    assert cli("fix", "a.jpg", "--sidecar").status == 0
    assert photo.read_bytes() == data

    read = exiftool("a.jpg.xmp")
    assert "Warning" not in read
    stored.getexif()[0x0112] = read["Orientation"]
    expected = ImageOps.mirror(upright) if tag == 5 else upright
    assert ImageOps.exif_transpose(stored).tobytes() == expected.tobytes()
    assert read["RegionInfo"]["AppliedToDimensions"] == {"W": 360, "H": 300, "Unit": "pixel"}
    region = read["RegionInfo"]["RegionList"][0]
    assert region["Type"] == "Face"
    centre = region["Area"]["X"] * 360, region["Area"]["Y"] * 300
    assert centre == pytest.approx((360 - 164, 300 - 118), abs=18)


@pytest.mark.parametrize(
    ("style", "name", "encoding"),
    [
        ("darktable", "a.jpg.xmp", "utf-8"),
        ("digikam", "a.jpg.xmp", "utf-16"),
        ("lightroom", "a.xmp", "utf-8"),
    ],
)
def test_an_existing_sidecar_keeps_all_it_had(cli, put, tmp_path, style, name, encoding):
    put("a.jpg")
    sidecar = put(name, sample(style, encoding))
    before = exiftool(name)
    (row,) = cli("fix", ".", "--sidecar", "--json").rows
    after = exiftool(name)
    assert after.pop("Orientation") == 3
    before.pop("Orientation", None)
    before.pop("Warning", None)  # About UTF-16's byte order mark.
    theirs = before.pop("RegionInfo", {"RegionList": []})["RegionList"]
    regions = after.pop("RegionInfo")["RegionList"]
    assert regions[: len(theirs)] == theirs
    assert len(regions) == len(theirs) + len(row["faces"]) > len(theirs)
    assert after == before
    assert after["Rating"] == 4

    written = sidecar.read_bytes()
    assert cli("fix", ".", "--sidecar", "--json").rows[0]["method"] == "unchanged"
    assert (sidecar.read_bytes(), len(list(tmp_path.glob("a*")))) == (written, 2)


@pytest.mark.parametrize("raw", ["a.CR2", "A.CR2"])
def test_a_raw_files_sidecar_is_not_taken_over(cli, put, raw):
    put("a.jpg")
    put(raw, b"raw")
    theirs = put("a.xmp", sample("lightroom"))
    cli("fix", ".", "--sidecar")
    assert theirs.read_bytes() == sample("lightroom")
    assert XmpPacket(Path("a.jpg.xmp").read_bytes()).orientation == 3


def test_an_orientation_that_someone_chose_stays(cli, put):
    put("a.jpg")
    sidecar = put("a.jpg.xmp", sample("digikam").replace(b">1<", b">6<"))
    assert "is kept" in cli("fix", "a.jpg", "--sidecar").out
    assert XmpPacket(sidecar.read_bytes()).orientation == 6
    cli("fix", "a.jpg", "--sidecar", "--overwrite")
    assert XmpPacket(sidecar.read_bytes()).orientation == 3


def test_an_undecided_photo_gets_no_sidecar(cli, put, tmp_path):
    photo = put("blank.jpg", encode(Image.new("L", (64, 64), 128)))
    assert cli("fix", ".", "--sidecar").status == 0
    assert list(tmp_path.iterdir()) == [photo]


@pytest.mark.parametrize(
    "content",
    [sample("digikam")[:-40], b"<other/>", b"<!DOCTYPE x>" + sample("digikam")],
    ids=["cut", "other", "doctype"],
)
def test_what_is_not_xmp_is_left_alone(cli, put, content):
    put("a.jpg")
    sidecar = put("a.jpg.xmp", content)
    ran = cli("fix", "a.jpg", "--sidecar")
    assert (ran.status, sidecar.read_bytes()) == (1, content)
    assert "a.jpg.xmp is left alone" in ran.err


@given(st.sampled_from(list(STYLES)), st.integers(0, 1100), st.text(max_size=3), st.integers(1, 8))
def test_an_edited_packet_is_refused_or_reads_back(style, place, noise, tag):
    data, face = sample(style), [(0.5, 0.5, 0.2, 0.2)]
    with suppress(FileRefused):
        packet = XmpPacket(data[:place] + noise.encode() + data[place + 1 :])
        packet.set_orientation(tag)
        packet.add_faces(face, 10, 10)
        again = XmpPacket(packet.to_bytes())
        assert (again.orientation, again.add_faces(face, 10, 10)) == (tag, 0)


def test_a_sidecar_is_written_only_where_it_has_something_to_say(cli, put):
    put("right.jpg", 0)
    put("wrong.jpg")
    put("theirs.jpg", 0)
    theirs = put("theirs.jpg.xmp", sample("darktable"))
    assert "1 sidecar written" in cli("fix", ".", "--sidecar").err
    assert sorted(map(str, Path().glob("*.xmp"))) == ["theirs.jpg.xmp", "wrong.jpg.xmp"]
    assert theirs.read_bytes() == sample("darktable")
    assert "2 sidecars written" in cli("fix", ".", "--sidecar", "--faces").err
    assert exiftool("right.jpg.xmp")["RegionInfo"]["RegionList"][0]["Type"] == "Face"


def test_a_new_sidecar_hides_nothing(cli, put, portrait):
    exif = Image.Exif()
    exif[0x010E] = "At the launch"
    put("a.jpg", encode(turned(portrait, 90), xmp=sample("lightroom"), exif=exif))
    own = exiftool("a.jpg")
    cli("fix", "a.jpg", "--sidecar")
    read = exiftool("a.jpg.xmp")
    assert (read["Orientation"], read["Description"]) == (6, "At the launch")
    assert (read["Rating"], read["Label"]) == (4, own["Label"])
    assert read["RegionInfo"]["RegionList"][0] == own["RegionInfo"]["RegionList"][0]


def test_faces_are_not_added_where_they_would_hide_the_photos_names(cli, put, portrait):
    put("a.jpg", encode(turned(portrait, 90), xmp=sample("lightroom")))
    put("a.jpg.xmp", sample("darktable"))
    cli("fix", "a.jpg", "--sidecar")
    read = exiftool("a.jpg.xmp")
    assert (read["Orientation"], "RegionInfo" in read) == (6, False)


@pytest.mark.parametrize("where", [["--in-place"], ["-o", "out"]])
@pytest.mark.parametrize(
    ("mode", "orientation", "centre"), [("lossless", 6, (0.05, 0.05)), ("pixels", 1, (0.95, 0.05))]
)
def test_a_sidecar_stays_in_step_with_its_photo(cli, put, where, mode, orientation, centre):
    put("box/a.jpg", 90)
    put("box/a.xmp", sample("lightroom"))
    before = snapshot("box")
    assert cli("fix", "box", *where, "--mode", mode).status == 0
    read = exiftool("out/a.xmp" if "-o" in where else "box/a.xmp")
    area = read["RegionInfo"]["RegionList"][0]["Area"]
    assert (read["Orientation"], (area["X"], area["Y"])) == (orientation, centre)
    cli("undo", "box")
    assert snapshot("box") == before


def test_somebodys_orientation_in_a_sidecar_holds_the_photo_too(cli, put, tmp_path):
    put("a.jpg")
    put("a.jpg.xmp", sample("digikam").replace(b">1<", b">6<"))
    before = snapshot(tmp_path)
    assert "1 left alone" in cli("fix", "a.jpg", "--in-place").err
    assert snapshot(tmp_path) == before


def test_working_a_tag_into_the_pixels_loses_no_orientation_in_a_sidecar(cli, put, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 3
    put("blank.jpg", encode(Image.new("L", (64, 64), 128), exif=exif))
    put("blank.jpg.xmp", sample("digikam").replace(b">1<", b">6<"))
    before = snapshot(tmp_path)
    assert "is kept" in cli("fix", ".", "--in-place", "--mode", "pixels").out
    assert snapshot(tmp_path) == before


def test_a_read_only_sidecar_keeps_its_photo_from_contradicting_it(cli, put, tmp_path):
    put("a.jpg")
    put("a.jpg.xmp", sample("digikam")).chmod(0o444)
    before = snapshot(tmp_path)
    assert "a.jpg.xmp is read-only" in cli("fix", "a.jpg", "--in-place").err
    assert snapshot(tmp_path) == before


def test_a_linked_photo_gets_its_sidecar_beside_the_link(cli, put, tmp_path):
    Path("box").mkdir()
    Path("box/a.jpg").symlink_to(put("store/1.jpg"))
    cli("fix", "box", "--sidecar")
    assert XmpPacket(Path("box/a.jpg.xmp").read_bytes()).orientation == 3
    assert cli("undo", "box").status == 0
    assert snapshot(tmp_path).keys() == {"box/a.jpg", "store/1.jpg"}
