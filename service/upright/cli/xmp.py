"""Adds an orientation and MWG face regions to an XMP packet, keeping all that it holds."""

from collections.abc import Sequence

from lxml import etree
from lxml.etree import _Element as Element

from upright.errors import FileRefused

Area = tuple[float, float, float, float]
"""Centre x and y, width and height, as fractions of the stored picture."""

_URIS = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "tiff": "http://ns.adobe.com/tiff/1.0/",
    "mwg-rs": "http://www.metadataworkinggroup.com/schemas/regions/",
    "stArea": "http://ns.adobe.com/xmp/sType/Area#",
    "stDim": "http://ns.adobe.com/xap/1.0/sType/Dimensions#",
}
_EMPTY = f"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
 <rdf:RDF xmlns:rdf="{_URIS["rdf"]}">
 </rdf:RDF>
</x:xmpmeta>""".encode()
_STRUCTURE = {"rdf:parseType": "Resource"}
for _prefix, _uri in _URIS.items():
    etree.register_namespace(_prefix, _uri)


class Packet:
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
        name, found = _name("tiff:Orientation"), False
        for part in self._rdf.iterchildren(etree.Element):
            if name in part.attrib:
                part.set(name, str(tag))
                found = True
            for element in part.findall(name):
                element.text = str(tag)
                found = True
        if not found:
            self._description().set(name, str(tag))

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
