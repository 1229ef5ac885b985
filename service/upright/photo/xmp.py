"""Edits an XMP packet, embedded or in a sidecar, and keeps all else that it holds."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from lxml import etree
from lxml.etree import _Element as Element

from upright.errors import FileRefused
from upright.photo.description import Description
from upright.photo.orientation import Orientation

Area = tuple[float, float, float, float]
"""Centre x and y, width and height, as fractions of the stored picture."""

_URIS = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "tiff": "http://ns.adobe.com/tiff/1.0/",
    "mwg-rs": "http://www.metadataworkinggroup.com/schemas/regions/",
    "stArea": "http://ns.adobe.com/xmp/sType/Area#",
    "stDim": "http://ns.adobe.com/xap/1.0/sType/Dimensions#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "xmp": "http://ns.adobe.com/xap/1.0/",
    "exif": "http://ns.adobe.com/exif/1.0/",
    "MPReg": "http://ns.microsoft.com/photo/1.2/t/Region#",
    "acdsee-stArea": "http://ns.acdsee.com/sType/Area#",
    "Iptc4xmpExt": "http://iptc.org/std/Iptc4xmpExt/2008-02-29/",
}
_EMPTY = f"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
 <rdf:RDF xmlns:rdf="{_URIS["rdf"]}">
 </rdf:RDF>
</x:xmpmeta>""".encode()
_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
_SIZES = (
    ("tiff:ImageWidth", "tiff:ImageLength"),
    ("tiff:XResolution", "tiff:YResolution"),
    ("exif:PixelXDimension", "exif:PixelYDimension"),
)
_ATTACHMENT = re.compile(
    r"\{http://ns\.(adobe\.com/hdr-gain-map/|apple\.com/HDRGainMap/"
    r"|google\.com/photos/1\.0/(container/|camera/\}(MotionPhoto|MicroVideo)))"
)
_GEOMETRY = re.compile(
    r"\{.*\}(Orientation|Image(Width|Length)|[XY]Resolution|ResolutionUnit|Pixel[XY]Dimension"
    r"|Subject(Area|Location)|Regions|RegionInfo|ImageRegion|Thumbnails|HasExtendedXMP"
    r"|(Document|Instance|ImageUnique)ID|provenance)$"
    r"|\{http://ns\.adobe\.com/camera-raw-settings/"
    r"|\{http://ns\.google\.com/photos/1\.0/(panorama|depthmap|image)/"
)
"""Sizes, regions, thumbnails, identifiers, and edits or maps that are tied to positions."""
_STRUCTURE = {"rdf:parseType": "Resource"}
for _prefix, _uri in _URIS.items():
    etree.register_namespace(_prefix, _uri)


class XmpPacket:
    """XMP allows each simple property as an attribute or as an element; both are read."""

    def __init__(self, data: bytes) -> None:
        parser = etree.XMLParser(resolve_entities=False, strip_cdata=False)
        text = data if b"\0" in data[:4] else data.rstrip(b"\0").strip()  # UTF-16 has its own NULs.
        try:
            self._tree = etree.fromstring(text or _EMPTY, parser).getroottree()
        except etree.XMLSyntaxError as error:
            raise FileRefused(f"it is not well-formed XML ({error.msg})") from None
        rdf = next(self._tree.iter(_name("rdf:RDF")), None)
        if rdf is None or self._tree.docinfo.internalDTD is not None:
            raise FileRefused("it is not XMP")
        self._rdf, self._declared = rdf, b"<?xml" in text[:8]

    def to_bytes(self) -> bytes:
        return etree.tostring(self._tree, encoding="UTF-8", xml_declaration=self._declared) + b"\n"

    @property
    def orientation(self) -> int | None:
        values = (_get(part, "tiff:Orientation") for part in self._rdf)
        return next((int(value) for value in values if value in list("12345678")), None)

    def set_orientation(self, tag: int) -> None:
        parts = [part for part in self._parts() if _get(part, "tiff:Orientation")]
        for part in parts or [self._description()]:
            _set(part, "tiff:Orientation", str(tag))

    def follow(self, tag: int, pixels: Orientation) -> bool:
        """Keep in step with a photo that now has `tag`, and whose stored `pixels` were rotated.

        Regions refer to the stored pixels, so a new tag alone moves none. A packet without an
        orientation gets none. Returns whether anything changed.
        """
        before = self.to_bytes()
        if self.orientation not in (None, tag):
            self.set_orientation(tag)
        if pixels != Orientation():
            for structure in self._rdf.iter(etree.Element):
                _transform_region(structure, pixels)
        if pixels.quarters % 2:
            for part in self._parts():
                for across, down in _SIZES:
                    _swap(part, across, down)
            for size in self._rdf.iter("{*}AppliedToDimensions"):
                _swap(_fields(size), "stDim:w", "stDim:h")
        return self.to_bytes() != before

    def drop_attachments(self) -> bool:
        """Stop claiming a gain map or a motion video. Returns whether there was a claim."""
        before = self.to_bytes()
        for part in self._parts():
            _remove(part, _ATTACHMENT)
        if self.to_bytes() == before:
            return False
        # Some readers take the namespace alone for a claim. Others may be named in values.
        declared = {p: uri for e in self._rdf.iter(etree.Element) for p, uri in e.nsmap.items()}
        kept = [p for p, uri in declared.items() if p and not _ATTACHMENT.match(f"{{{uri}}}")]
        etree.cleanup_namespaces(self._tree, keep_ns_prefixes=kept)
        return True

    def drop_geometry(self) -> None:
        """Remove what is true only of this very picture, and not of a part cut out of it."""
        self.drop_attachments()
        for structure in list(self._rdf.iter(etree.Element)):  # Editors nest whole packets.
            _remove(structure, _GEOMETRY)

    def add_description(self, description: Description) -> None:
        """Add each of the title, caption, keywords and rating that the packet lacks."""

        def lacks(name: str) -> bool:
            return not any(_has(part, name) for part in self._parts())

        for name, text in (
            ("dc:title", description.title),
            ("dc:description", description.caption),
        ):
            if text and lacks(name):
                item = _add(_add(_add(self._description(), name, {}), "rdf:Alt", {}), "rdf:li", {})
                item.set(_LANGUAGE, "x-default")
                item.text = text
        if description.keywords:
            if lacks("dc:subject"):
                _add(_add(self._description(), "dc:subject", {}), "rdf:Bag", {})
            for bag in self._rdf.findall("*/dc:subject/*", _URIS)[:1]:
                listed = {item.text for item in bag}
                for keyword in description.keywords:
                    if keyword not in listed:
                        _add(bag, "rdf:li", {}).text = keyword
        if description.rating is not None and lacks("xmp:Rating"):
            _set(self._description(), "xmp:Rating", str(description.rating))

    def add_faces(self, areas: Sequence[Area], width: int, height: int) -> int:
        """Add the faces that no region marks yet, and return how many those were."""
        regions = self._rdf.find("*/mwg-rs:Regions", _URIS)
        marked = [] if regions is None else _marked_faces(regions)
        fresh = [area for area in areas if not any(_same_face(area, other) for other in marked)]
        if not fresh:
            return 0
        if regions is None:
            regions = _add(self._description(), "mwg-rs:Regions", _STRUCTURE)
            size = {"stDim:w": str(width), "stDim:h": str(height), "stDim:unit": "pixel"}
            _add(regions, "mwg-rs:AppliedToDimensions", size)
        listed = regions.find(".//mwg-rs:RegionList/*", _URIS)
        if listed is None:
            listed = _add(_region_list(regions), "rdf:Bag", {})
        for area in fresh:
            region = _add(listed, "rdf:li", _STRUCTURE)
            _add(region, "mwg-rs:Type", {}).text = "Face"
            fields = {f"stArea:{key}": f"{v:.6f}" for key, v in zip("xywh", area, strict=True)}
            _add(region, "mwg-rs:Area", {**fields, "stArea:unit": "normalized"})
        return len(fresh)

    def _parts(self) -> Iterator[Element]:
        return self._rdf.iterchildren(etree.Element)

    def _description(self) -> Element:
        """Where new properties go."""
        first = self._rdf.find("rdf:Description", _URIS)
        return _add(self._rdf, "rdf:Description", {"rdf:about": ""}) if first is None else first


def _name(prefixed: str) -> str:
    prefix, local = prefixed.split(":")
    return f"{{{_URIS[prefix]}}}{local}"


def _add(parent: Element, name: str, attributes: dict[str, str]) -> Element:
    element = etree.SubElement(parent, _name(name), {_name(k): v for k, v in attributes.items()})
    element.tail = "\n"
    return element


def _get(structure: Element, name: str) -> str:
    if not isinstance(structure.tag, str):  # A comment.
        return ""
    return (structure.get(_name(name)) or structure.findtext(_name(name)) or "").strip()


def _has(structure: Element, name: str) -> bool:
    return _name(name) in structure.attrib or structure.find(_name(name)) is not None


def _set(structure: Element, name: str, value: str) -> None:
    elements = structure.findall(_name(name))
    for element in elements:
        element.text = value
    if not elements or _name(name) in structure.attrib:
        structure.set(_name(name), value)


def _remove(structure: Element, names: re.Pattern[str]) -> None:
    for name in filter(names.match, list(map(str, structure.attrib))):
        del structure.attrib[name]
    for element in list(structure.iterchildren(etree.Element)):
        if names.match(element.tag):
            structure.remove(element)


def _swap(structure: Element, one: str, other: str) -> None:
    first, second = _get(structure, one), _get(structure, other)
    if first and second:
        _set(structure, one, second)
        _set(structure, other, first)


def _transform_region(structure: Element, transform: Orientation) -> None:
    """Move the structure, if it is a region. One whose numbers cannot be read stays."""
    with suppress(ValueError):
        for prefix in ("stArea", "acdsee-stArea"):  # A centre, perhaps with a size or a diameter.
            if _has(structure, f"{prefix}:x") and _get(structure, f"{prefix}:unit") != "pixel":
                _move(structure, transform, f"{prefix}:x", f"{prefix}:y")
                if transform.quarters % 2:
                    _swap(structure, f"{prefix}:w", f"{prefix}:h")
        if rectangle := _get(structure, "MPReg:Rectangle"):
            x, y, w, h = map(float, rectangle.split(","))
            moved = transform.box((x, y, w, h), 1.0, 1.0)
            _set(structure, "MPReg:Rectangle", ", ".join(map(_number, moved)))
        if _get(structure, "Iptc4xmpExt:rbUnit") == "relative":
            names = [f"Iptc4xmpExt:rb{key}" for key in "XYWH"]
            for part in structure.iter(etree.Element):  # The shape, and a polygon's corners.
                if _has(part, names[0]):
                    _move(part, transform, *names[: 4 if _has(part, names[2]) else 2])


def _move(structure: Element, transform: Orientation, *names: str) -> None:
    """Rotate the fields of a point, or of a box given by its corner and size, all as fractions."""
    x, y, w, h = [*(float(_get(structure, name)) for name in names), 0.0, 0.0][:4]
    for name, value in zip(names, transform.box((x, y, w, h), 1.0, 1.0), strict=False):
        _set(structure, name, _number(value))


def _number(value: float) -> str:
    return f"{value:.6f}".rstrip("0").removesuffix(".")


def _fields(structure: Element) -> Element:
    """The element that holds a structure's fields."""
    inner = structure.find("rdf:Description", _URIS)
    return structure if inner is None else inner


def _region_list(regions: Element) -> Element:
    holder = _fields(regions)
    if holder is regions:
        regions.set(_name("rdf:parseType"), "Resource")
    found = holder.find("mwg-rs:RegionList", _URIS)
    return _add(holder, "mwg-rs:RegionList", {}) if found is None else found


def _marked_faces(regions: Element) -> list[Area]:
    areas = []
    for area in regions.iter(_name("mwg-rs:Area")):
        region = area.getparent()
        if region is not None and _get(region, "mwg-rs:Type") not in ("Focus", "BarCode"):
            try:
                x, y, w, h = (float(_get(_fields(area), f"stArea:{key}")) for key in "xywh")
            except ValueError:  # A point or a circle.
                continue
            areas.append((x, y, w, h))
    return areas


def _same_face(one: Area, other: Area) -> bool:
    return all(abs(one[i] - other[i]) <= max(one[i + 2], other[i + 2]) / 2 for i in (0, 1))
