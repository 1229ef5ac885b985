"""Rotates pages by an incremental update (ISO 32000-1, 7.5.6), so that every old byte stays.

The update holds the changed page dictionaries and a cross-reference section for them. qpdf reads
the file, but cannot write such an update.
"""

import hashlib
import re
from collections.abc import Collection, Iterator, Mapping
from itertools import groupby
from typing import Any

import pikepdf
from pikepdf import Array, Dictionary, Name, String
from pikepdf.models import EncryptionInfo, EncryptionMethod

from upright.photo.formats.pdf_structure import containers, is_signed, open_pdf
from upright.photo.formats.pdf_types import Refused

_Entries = dict[int, tuple[int, int, int]]
"""By object number, the three fields of an entry in a cross-reference stream."""
_FREE, _PLAIN, _COMPRESSED = 0, 1, 2
_START = re.compile(rb"startxref\s*(\d+)")
_TABLE = re.compile(rb"\s*xref")
_SECTION_KEYS = ("/Prev", "/XRefStm", "/Type", "/W", "/Index", "/Length", "/Filter", "/DecodeParms")
"""What a trailer says about its own section, and does not pass on to the next."""


def rotation_update(
    data: bytes, angles: Mapping[int, int], is_sound: bool, *, is_repaired: bool = False
) -> tuple[bytes, Collection[int]]:
    """The bytes that give pages these angles, and the pages that qpdf may have misread.

    Unless the file's cross-reference `is_sound`, the update lists every object anew.
    """
    try:
        pdf = open_pdf(data)
    except pikepdf.PdfError:
        raise Refused("malformed") from None
    with pdf:
        if is_signed(pdf):
            raise Refused("signed")
        if not pdf.allow.modify_assembly:
            raise Refused("forbidden")
        pages = [page.obj for page in pdf.pages]
        if max(angles) >= len(pages):
            raise Refused("malformed")
        for index, angle in angles.items():
            pages[index].Rotate = angle
        changed = [pages[index] for index in angles]
        stored = pdf.get_xref_table()
        # qpdf makes a new object of a page that is listed twice, or written inside its parent.
        if added := [page for page in pages if page.objgen not in stored]:
            changed += [*added, *_page_tree(pdf.Root.Pages)]
        warnings = " ".join(map(str, pdf.get_warnings()))
        start = _START.match(data, max(0, data.rfind(b"startxref")))
        previous = int(start[1]) if start and is_sound and "reconstruct" not in warnings else None
        if previous is None and pdf.is_encrypted:
            # While qpdf rebuilds a cross-reference, it reads the pages without decrypting their
            # strings. So the new cross-reference is appended alone, and the file is read again.
            if is_repaired:
                raise Refused("malformed")
            repair = _update(data, pdf, {}, None)
            update, _ = rotation_update(data + repair, angles, True, is_repaired=True)
            return repair + update, range(len(pages))
        update = _update(data, pdf, {item.objgen: item for item in changed}, previous)
    return update, range(len(pages)) if previous is None or added else angles if warnings else ()


def _page_tree(node: Any) -> Iterator[Any]:
    """The nodes above the pages, and their lists of children where those are objects too."""
    if "/Kids" in node:
        yield from (item for item in (node, node.Kids) if item.is_indirect)
        for child in node.Kids:
            yield from _page_tree(child)


def _update(
    data: bytes, pdf: pikepdf.Pdf, objects: Mapping[tuple[int, int], Any], previous: int | None
) -> bytes:
    origin = data.index(b"%PDF-")  # Offsets count from the header, whatever precedes it.
    length, update = len(data) - origin, bytearray(b"\n")
    entries = _all_entries(pdf) if previous is None else {}
    for (number, generation), item in sorted(objects.items()):
        if pdf.is_encrypted:
            _encrypt_strings(item, pdf.encryption)
        entries[number] = _PLAIN, length + len(update), generation
        update += b"%d %d obj\n%b\nendobj\n" % (number, generation, item.unparse(resolved=True))

    trailer = Dictionary({k: v for k, v in pdf.trailer.items() if k not in _SECTION_KEYS})
    highest = max(number for number, _ in [*pdf.get_xref_table(), *objects])
    trailer.Size = max(highest + 1, 0 if previous is None else int(trailer.get("/Size", 0)))
    if previous is not None:
        trailer.Prev = previous
    if isinstance(identifier := trailer.get("/ID"), Array) and len(identifier) == 2:
        # The first half names the document, and the second this revision.
        trailer.ID = [identifier[0], String(hashlib.sha256(b"%d" % length + update).digest()[:16])]
    position = length + len(update)
    if previous is None:
        as_table = all(kind != _COMPRESSED for kind, _, _ in entries.values())
    else:  # Some readers refuse a file that mixes the two kinds of section.
        as_table = _TABLE.match(data, origin + previous) is not None
    update += _table(entries, trailer) if as_table else _stream(entries, trailer, position)
    return bytes(update + b"startxref\n%d\n%%%%EOF\n" % position)


def _all_entries(pdf: pikepdf.Pdf) -> _Entries:
    entries: _Entries = {}
    for (number, generation), entry in sorted(pdf.get_xref_table().items()):
        if entry.type == _PLAIN:
            entries[number] = _PLAIN, entry.offset or 0, generation
        elif entry.type == _COMPRESSED:
            entries[number] = _COMPRESSED, entry.obj_stream_number or 0, entry.obj_stream_index or 0
    return entries


def _runs(entries: _Entries) -> list[list[int]]:
    """The object numbers, in runs of consecutive ones."""
    groups = groupby(enumerate(sorted(entries)), lambda pair: pair[1] - pair[0])
    return [[number for _, number in group] for _, group in groups]


def _table(entries: _Entries, trailer: Dictionary) -> bytes:
    entries, lines = entries | {0: (_FREE, 0, 65535)}, [b"xref\n"]
    for run in _runs(entries):
        lines.append(b"%d %d\n" % (run[0], len(run)))
        for kind, offset, generation in map(entries.__getitem__, run):
            lines.append(b"%010d %05d %b \n" % (offset, generation, b"n" if kind else b"f"))
    return b"".join([*lines, b"trailer\n", trailer.unparse(), b"\n"])


def _stream(entries: _Entries, trailer: Dictionary, position: int) -> bytes:
    """A cross-reference stream is an object of its own, and is never encrypted."""
    number = int(trailer.Size)
    entries = entries | {number: (_PLAIN, position, 0)}
    widths = 1, 5, 3
    fields = (zip(entries[key], widths, strict=True) for key in sorted(entries))
    rows = b"".join(value.to_bytes(width) for row in fields for value, width in row)
    trailer.Type, trailer.Size, trailer.W, trailer.Length = Name.XRef, number + 1, widths, len(rows)
    trailer.Index = [value for run in _runs(entries) for value in (run[0], len(run))]
    return b"%d 0 obj\n%b\nstream\n%b\nendstream\nendobj\n" % (number, trailer.unparse(), rows)


def _encrypt_strings(item: Any, encryption: EncryptionInfo) -> None:
    """qpdf has decrypted the object's strings, and they must be written encrypted again."""
    for container in list(containers(item)):
        pairs = container.items() if isinstance(container, Dictionary) else enumerate(container)
        for key, value in list(pairs):
            if isinstance(value, String) and not value.is_indirect:
                container[key] = String(_encrypted(bytes(value), item.objgen, encryption))


def _encrypted(text: bytes, objgen: tuple[int, int], encryption: EncryptionInfo) -> bytes:
    """Algorithms 1 and 1.A of ISO 32000-2, 7.6.3."""
    from cryptography.hazmat.decrepit.ciphers.algorithms import ARC4
    from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

    key = encryption.encryption_key
    method = encryption.string_method if encryption.V >= 4 else EncryptionMethod.rc4
    if method == EncryptionMethod.none:
        return text
    if method != EncryptionMethod.aesv3:
        salt = b"sAlT" * (method == EncryptionMethod.aes)
        seed = key + objgen[0].to_bytes(3, "little") + objgen[1].to_bytes(2, "little") + salt
        key = hashlib.md5(seed, usedforsecurity=False).digest()[: len(key) + 5]
    if method == EncryptionMethod.rc4:
        return Cipher(ARC4(key), None).encryptor().update(text)
    # The vector derives from the content, so that the same correction gives the same bytes.
    vector, padding = hashlib.sha256(key + text).digest()[:16], 16 - len(text) % 16
    cipher = Cipher(algorithms.AES(key), modes.CBC(vector)).encryptor()
    return vector + cipher.update(text + bytes([padding]) * padding)
