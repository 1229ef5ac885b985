"""The orientation of HEIC and AVIF, which is in the properties `irot` and `imir`, not EXIF."""

import struct
from collections import defaultdict

from upright.errors import CannotCorrect
from upright.photo.formats import exif, raw_xmp
from upright.photo.formats.heif_boxes import IsoBox, MetaBox
from upright.photo.orientation import Orientation

_Properties = dict[tuple[int, bytes], bytes]
"""The content that items' properties should have, by item and kind."""


def orientation(meta: MetaBox, item: int) -> Orientation:
    transform = Orientation()
    for _, box in meta.properties(item):
        if box.kind == b"irot":
            transform = transform.then(Orientation(-meta.data[box.body] % 4))
        elif box.kind == b"imir":
            transform = transform.then(
                Orientation(0 if meta.data[box.body] & 1 else 2, mirrored=True)
            )
    return transform


def _rotating_together(meta: MetaBox) -> list[int]:
    """The picture, and the thumbnails, alpha, depth and gain maps that share its frame."""
    related, tone_maps = {meta.primary}, meta.items(b"tmap")
    for kind, source, targets in meta.references:
        if kind in (b"thmb", b"auxl") and meta.primary in targets:
            related.add(source)
        elif source in tone_maps and meta.primary in targets:
            related.update(targets)
    # One that already goes without the picture's rotation is given in the stored frame.
    own = orientation(meta, meta.primary)
    return [
        item
        for item in sorted(related & meta.associations.keys())
        if meta.find(item, b"irot") or orientation(meta, item) == own
    ]


def _new_angle(meta: MetaBox, item: int, quarters: int) -> bytes:
    """`irot` counts anticlockwise, and a mirroring that comes after it reverses a rotation."""
    rotation, mirror = meta.find(item, b"irot"), meta.find(item, b"imir")
    reverses = mirror and not (rotation and rotation[0].position > mirror[0].position)
    angle = meta.data[rotation[1].body] if rotation else 0
    return bytes([(angle + quarters if reverses else angle - quarters) % 4])


def _tone_maps(meta: MetaBox, transform: Orientation) -> _Properties:
    """Apple's HDR picture derives from the rotated one: it has `irot` 0, and the displayed size.

    libavif's has no `irot` and the stored size, and stays as it is.
    """
    wanted: _Properties = {}
    width, height = transform.size(*meta.size(meta.primary))
    for kind, item, targets in meta.references:
        derived = kind == b"dimg" and item in meta.items(b"tmap") and meta.primary in targets
        if derived and meta.find(item, b"irot") and meta.find(item, b"ispe"):
            sides = sorted(meta.size(item), reverse=width > height)
            wanted |= {(item, b"irot"): b"\0", (item, b"ispe"): struct.pack(">4xII", *sides)}
    return wanted


def rotated(meta: MetaBox, transform: Orientation) -> bytes:
    """The file with its picture at `transform`, which must be mirrored as the present one is."""
    quarters = orientation(meta, meta.primary).inverse().then(transform).quarters
    wanted = {(i, b"irot"): _new_angle(meta, i, quarters) for i in _rotating_together(meta)}
    wanted |= _tone_maps(meta, transform)
    patched = bytearray(meta.data)
    # Viewers ignore these copies of the orientation, but tools show them.
    for kind, copy in ((b"mime", raw_xmp), (b"Exif", exif)):
        for span in meta.spans(kind):
            patched[span] = copy.retagged(meta.data[span], transform.exif)

    users = defaultdict(list)
    for item in meta.associations:
        for _, box in meta.properties(item):
            users[box].append((item, box.kind))
    for box, keys in users.items():
        old = meta.data[box.body : box.end]
        contents = {wanted.get(key, old) for key in keys}
        content = contents.pop() if len(contents) == 1 else old
        if len(content) == len(old):
            patched[box.body : box.end] = content
            for key in keys:
                if wanted.get(key) == content:
                    del wanted[key]
    if wanted:
        _add_properties(meta, patched, wanted)
    return bytes(patched)


def _add_properties(meta: MetaBox, patched: bytearray, wanted: _Properties) -> None:
    """Give items a property of their own, where they had none or shared it with other pictures."""
    new = {key: (8 + len(body)).to_bytes(4) + key[1] + body for key, body in wanted.items()}
    distinct = sorted(set(new.values()))
    insertions = [(meta.container.end, b"".join(distinct), meta.container)]
    for (item, kind), content in new.items():
        association = meta.associations[item]
        index = meta.property_count + 1 + distinct.index(content)
        if index >= association.essential or association.length.value == 255:
            raise CannotCorrect("The file has no room for one more property. Use mode=pixels.")
        entry = index | association.essential * (kind == b"irot")
        if present := meta.find(item, kind):
            present[0].write(patched, entry)
            continue
        length, size = association.length, association.entry_size
        length.write(patched, length.value + 1)
        mirror = meta.find(item, b"imir")
        at = mirror[0].position if mirror else length.position + 1 + length.value * size
        insertions.append((at, entry.to_bytes(size), association.table))

    growth = sum(len(content) for _, content, _ in insertions)
    for extents in meta.extents.values():
        for extent in extents:
            if not extent.in_meta and extent.start >= meta.container.end:
                by_base = extent.base.value >= meta.container.end or not extent.offset.size
                field = extent.base if by_base else extent.offset
                field.write(patched, field.value + growth)
    sizes: dict[IsoBox, int] = defaultdict(int)
    for _, content, inner in insertions:
        for box in (inner, meta.children[b"iprp"], meta.box):
            sizes[box] += len(content)
    for box, extra in sizes.items():
        at, size = (box.start, 4) if box.body - box.start == 8 else (box.start + 8, 8)
        patched[at : at + size] = (box.end - box.start + extra).to_bytes(size)
    for at, content, _ in sorted(insertions, reverse=True):
        patched[at:at] = content
