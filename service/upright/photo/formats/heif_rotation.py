"""The orientation of HEIC and AVIF, which is in the properties `irot` and `imir`, not EXIF."""

from collections import defaultdict

from upright.errors import CannotCorrect
from upright.photo.formats import exif, xmp
from upright.photo.formats.heif_boxes import Box, Field, Meta
from upright.photo.orientation import Orientation

_ROTATION_BOX = b"\0\0\0\x09irot"


def orientation(meta: Meta, item: int) -> Orientation:
    total = Orientation()
    for _, box in meta.properties(item):
        if box.kind == b"irot":
            total = total.then(Orientation(-meta.data[box.body] % 4))
        elif box.kind == b"imir":
            total = total.then(Orientation(0 if meta.data[box.body] & 1 else 2, mirrored=True))
    return total


def _find(meta: Meta, item: int, kind: bytes) -> tuple[Field, Box] | None:
    return next((pair for pair in meta.properties(item) if pair[1].kind == kind), None)


def _turning_together(meta: Meta) -> list[int]:
    """The picture, and the thumbnails, alpha, depth and gain maps that share its frame."""
    related, tone_maps = {meta.primary}, meta.items(b"tmap")
    for kind, source, targets in meta.references:
        if kind in (b"thmb", b"auxl") and meta.primary in targets:
            related.add(source)
        elif source in tone_maps and meta.primary in targets:
            related.update(targets)
            if _find(meta, source, b"irot"):
                related.add(source)
    # One that already goes without the picture's rotation is given in the stored frame.
    own = orientation(meta, meta.primary)
    return [
        item
        for item in sorted(related & meta.associations.keys())
        if _find(meta, item, b"irot") or orientation(meta, item) == own
    ]


def _new_angle(meta: Meta, item: int, quarters: int) -> int:
    """`irot` counts anticlockwise, and a mirroring that comes after it reverses a turn."""
    rotation, mirror = _find(meta, item, b"irot"), _find(meta, item, b"imir")
    reverses = mirror and not (rotation and rotation[0].position > mirror[0].position)
    angle = meta.data[rotation[1].body] if rotation else 0
    return (angle + quarters if reverses else angle - quarters) % 4


def rotated(meta: Meta, tag: int) -> bytes:
    """The file with its picture rotated to `tag`, which must be mirrored as the present one is."""
    turn = orientation(meta, meta.primary).inverse().then(Orientation.from_exif(tag))
    angles = {item: _new_angle(meta, item, turn.quarters) for item in _turning_together(meta)}
    patched = bytearray(meta.data)
    _keep_metadata_in_step(meta, patched, tag)

    users = defaultdict(list)
    for item in meta.associations:
        if found := _find(meta, item, b"irot"):
            users[found[1]].append(item)
    for box, items in users.items():
        if items[0] in angles and all(angles.get(item) == angles[items[0]] for item in items):
            patched[box.body] = angles[items[0]]
            angles = {item: angle for item, angle in angles.items() if item not in items}
    if angles:
        _add_rotations(meta, patched, angles)
    return bytes(patched)


def _add_rotations(meta: Meta, patched: bytearray, angles: dict[int, int]) -> None:
    """Give items a property of their own, where they had none or shared it with other pictures."""
    distinct = sorted(set(angles.values()))
    added = b"".join(_ROTATION_BOX + bytes([angle]) for angle in distinct)
    insertions = [(meta.container.end, added, meta.container)]
    for item, angle in angles.items():
        association = meta.associations[item]
        index = meta.property_count + 1 + distinct.index(angle)
        if index >= association.essential or association.length.value == 255:
            raise CannotCorrect("The file has no room for one more property. Use mode=pixels.")
        entry = index | association.essential
        if rotation := _find(meta, item, b"irot"):
            rotation[0].write(patched, entry)
            continue
        length, size = association.length, association.entry_size
        length.write(patched, length.value + 1)
        mirror = _find(meta, item, b"imir")
        at = mirror[0].position if mirror else length.position + 1 + length.value * size
        insertions.append((at, entry.to_bytes(size), association.table))

    growth = sum(len(content) for _, content, _ in insertions)
    for extents in meta.extents.values():
        for extent in extents:
            if not extent.in_meta and extent.start >= meta.container.end:
                by_base = extent.base.value >= meta.container.end or not extent.offset.size
                field = extent.base if by_base else extent.offset
                field.write(patched, field.value + growth)
    sizes: dict[Box, int] = defaultdict(int)
    for _, content, inner in insertions:
        for box in (inner, meta.children[b"iprp"], meta.box):
            sizes[box] += len(content)
    for box, extra in sizes.items():
        at, size = (box.start, 4) if box.body - box.start == 8 else (box.start + 8, 8)
        patched[at : at + size] = (box.end - box.start + extra).to_bytes(size)
    for at, content, _ in sorted(insertions, reverse=True):
        patched[at:at] = content


def metadata_spans(meta: Meta, kind: bytes) -> list[slice]:
    """Where the picture's items of a kind lie: `Exif`, from the TIFF header on, or `mime`."""
    described = {item: targets for name, item, targets in meta.references if name == b"cdsc"}
    spans = []
    for item in meta.items(kind):
        extents = meta.extents.get(item, [])
        if len(extents) == 1 and meta.primary in described.get(item, [meta.primary]):
            start, end = extents[0][:2]
            if kind == b"Exif":
                start += 4 + int.from_bytes(meta.data[start : start + 4])
            spans.append(slice(start, end))
    return spans


def _keep_metadata_in_step(meta: Meta, patched: bytearray, tag: int) -> None:
    """Viewers ignore these copies of the orientation, but tools show them."""
    for span in metadata_spans(meta, b"mime"):
        patched[span] = xmp.with_orientation(meta.data[span], tag)
    for span in metadata_spans(meta, b"Exif"):
        if exif.orientation(block := meta.data[span]):
            patched[span] = exif.Directory(block).edited({exif.ORIENTATION: (exif.SHORT, [tag])})
