"""The orientation of HEIC and AVIF, which is in the properties `irot` and `imir`, not EXIF."""

import struct
from collections import defaultdict
from collections.abc import Iterable

from upright.errors import CannotCorrect
from upright.photo.formats import exif, raw_xmp
from upright.photo.formats.heif_boxes import IsoBox, MetaBox
from upright.photo.orientation import Orientation

_NO_ROOM = "The file has no room for one more property. Use mode=pixels."

_Properties = dict[tuple[int, bytes], bytes]
"""The content that items' properties should have, by item and kind. Empty content removes one."""


def _transforms(meta: MetaBox, item: int) -> list[tuple[bytes, int]]:
    """The kind and value of the item's `irot` and `imir`, in the order in which they apply."""
    found = (box for _, box in meta.properties(item) if box.kind in (b"irot", b"imir"))
    return [(box.kind, meta.data[box.body]) for box in found]


def _composed(transforms: Iterable[tuple[bytes, int]]) -> Orientation:
    """`irot` counts anticlockwise. `imir` swaps left and right if 1, and top and bottom if 0."""
    result = Orientation()
    for kind, value in transforms:
        mirror = Orientation(0 if value & 1 else 2, mirrored=True)
        result = result.then(Orientation(-value % 4) if kind == b"irot" else mirror)
    return result


def orientation(meta: MetaBox, item: int) -> Orientation:
    return _composed(_transforms(meta, item))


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


def _changed(meta: MetaBox, item: int, change: Orientation) -> _Properties:
    """The `irot`, and for a mirroring the `imir`, that add `change` to the item's orientation."""
    target, values = orientation(meta, item).then(change), dict(_transforms(meta, item))
    values = values if b"irot" in values else {b"irot": 0} | values
    mirror: _Properties = {}
    if change.mirrored and values.pop(b"imir", None) is None:
        values[b"imir"], mirror[item, b"imir"] = 1, b"\1"
    elif change.mirrored:
        mirror[item, b"imir"] = b""
    for angle in range(4):
        if _composed((values | {b"irot": angle}).items()) == target:
            return {(item, b"irot"): bytes([angle])} | mirror
    raise CannotCorrect("The file states its orientation twice. Use mode=pixels.")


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
    """The file with `transform` as the orientation of its picture."""
    change = orientation(meta, meta.primary).inverse().then(transform)
    wanted: _Properties = {}
    for item in _rotating_together(meta):
        wanted |= _changed(meta, item, change)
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
    new = {key: (8 + len(body)).to_bytes(4) + key[1] + body for key, body in wanted.items() if body}
    distinct = sorted(set(new.values()))
    if any(meta.property_count + len(distinct) >= meta.associations[i].essential for i, _ in new):
        raise CannotCorrect(_NO_ROOM)
    indices = {key: meta.property_count + 1 + distinct.index(box) for key, box in new.items()}
    # Each edit is a position, the number of bytes replaced, the new bytes and the enclosing box.
    edits = [(meta.container.end, 0, b"".join(distinct), meta.container)]
    for item in {item for item, _ in wanted}:
        association = meta.associations[item]
        own = {kind: indices.get((item, kind)) for other, kind in wanted if other == item}
        old = 1 + association.length.value * association.entry_size
        edits.append((association.length.position, old, _list(meta, item, own), association.table))

    growth = sum(len(content) - old for _, old, content, _ in edits)
    for extents in meta.extents.values():
        for extent in extents:
            if not extent.in_meta and extent.start >= meta.container.end:
                by_base = extent.base.value >= meta.container.end or not extent.offset.size
                field = extent.base if by_base else extent.offset
                field.write(patched, field.value + growth)
    sizes: dict[IsoBox, int] = defaultdict(int)
    for _, old, content, inner in edits:
        for box in (inner, meta.children[b"iprp"], meta.box):
            sizes[box] += len(content) - old
    for box, extra in sizes.items():
        at, size = (box.start, 4) if box.body - box.start == 8 else (box.start + 8, 8)
        patched[at : at + size] = (box.end - box.start + extra).to_bytes(size)
    for at, old, content, _ in sorted(edits, reverse=True):
        patched[at : at + old] = content


def _list(meta: MetaBox, item: int, indices: dict[bytes, int | None]) -> bytes:
    """The item's list of properties, with those of some kinds replaced, added or removed."""
    association = meta.associations[item]
    entries = [(box.kind, entry.value) for entry, box in meta.properties(item)]
    for kind, index in indices.items():
        kinds = [other for other, _ in entries]
        # A new `irot` goes ahead of any `imir`, as the standard wants.
        at = next((kinds.index(other) for other in (kind, b"imir") if other in kinds), len(kinds))
        flag = association.essential * (kind != b"ispe")
        entries[at : at + (kind in kinds)] = [(kind, index | flag)] if index else []
    if len(entries) > 255:
        raise CannotCorrect(_NO_ROOM)
    values = (value.to_bytes(association.entry_size) for _, value in entries)
    return bytes([len(entries)]) + b"".join(values)
