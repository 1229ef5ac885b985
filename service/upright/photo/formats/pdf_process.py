"""The program that opens one PDF, so that no crash, hang or flood of memory reaches its caller.

It reads pickled requests from stdin and answers on stdout: the file first, then calls of
`Document`. It ends as soon as stdin closes, so it never outlives its caller.
"""

import ctypes
import faulthandler
import os
import pickle
import sys
import threading
from contextlib import closing, suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import pypdfium2 as pdfium
from pypdfium2 import raw

from upright.photo.formats import pdf_content
from upright.photo.formats.pdf_types import PageHeader, Refused, ScannedPicture, TextDirection

MEMORY = 1 << 30
"""Bytes of address space, besides copies of the file and what a call is known to need."""
_POINTS_PER_INCH = 72
_COMPARED_SIDE = 128


class Document:
    """pikepdf is imported only by the calls that need it, so that rendering starts sooner."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        try:
            self._pdf = pdfium.PdfDocument(data)
        except pdfium.PdfiumError as error:
            if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
                raise Refused("encrypted") from None
            raise

    def headers(self, most: int) -> list[PageHeader]:
        """Each page as displayed. Of too many pages, only one too many."""
        from upright.photo.formats.pdf_structure import units_and_pictures

        headers = []
        count = min(len(self._pdf), most + 1)
        for index, (unit, size, memory) in enumerate(units_and_pictures(self._data, count)):
            width, height = self._pdf.get_page_size(index)
            headers.append(PageHeader(width, height, _POINTS_PER_INCH / unit, size, memory))
        return headers

    def render(self, index: int, width: int, height: int) -> bytearray:
        with closing(self._pdf[index]) as page:
            return _rendered(page, width, height)

    def text_direction(self, index: int) -> TextDirection:
        with closing(self._pdf[index]) as page:
            return pdf_content.text_direction(page)

    def pictures(self) -> tuple[list[ScannedPicture | None], dict[str, str]]:
        """Each page's main picture, and the document's title, author and date."""
        pictures = []
        for index in range(len(self._pdf)):
            with closing(self._pdf[index]) as page:
                pictures.append(pdf_content.main_picture(page))
        return pictures, _information(self._pdf)

    def update(self, quarters: dict[int, int]) -> tuple[bytes, list[int]]:
        """What to append to rotate pages clockwise, and the pages whose OCR layer is then stale.

        The update is made from qpdf's view of the file, and read back by PDFium.
        """
        from upright.photo.formats.pdf_update import rotation_update

        before, angles, stale = [], {}, []
        for index in range(len(self._pdf)):
            with closing(self._pdf[index]) as page:
                before.append((angle := page.get_rotation(), _outline(page)))
                if index in quarters:
                    angles[index] = (angle + 90 * quarters[index]) % 360
                    hidden = pdf_content.text_direction(page).hidden_quarters
                    if hidden not in (None, quarters[index]):
                        stale.append(index)
        is_sound = bool(raw.FPDF_DocumentHasValidCrossReferenceTable(self._pdf))
        update, doubtful = rotation_update(self._data, angles, is_sound)
        try:
            after = Document(self._data + update)
        except pdfium.PdfiumError:
            raise Refused("changed") from None
        if len(after._pdf) != len(before) or _information(after._pdf) != _information(self._pdf):
            raise Refused("changed")
        for index, (angle, outline) in enumerate(before):
            with closing(after._pdf[index]) as page:
                expected = angles.get(index, angle), outline
                is_right = (page.get_rotation(), _outline(page)) == expected
                if is_right and index in doubtful:
                    # Rotated back in memory, since notes stay upright when their page rotates.
                    page.set_rotation(angle)
                    size = _COMPARED_SIDE, _COMPARED_SIDE
                    is_right = _rendered(page, *size) == self.render(index, *size)
            if not is_right:
                raise Refused("changed")
        return update, stale


def _information(pdf: pdfium.PdfDocument) -> dict[str, str]:
    """The title, author and the like. `get_metadata_dict` would fail on a broken character."""
    found = {}
    for key in pdf.METADATA_KEYS:
        size = raw.FPDF_GetMetaText(pdf, key.encode(), None, 0)
        raw.FPDF_GetMetaText(pdf, key.encode(), text := ctypes.create_string_buffer(size), size)
        found[key] = text.raw[:-2].decode("utf-16-le", "ignore")
    return found


def _outline(page: Any) -> object:
    """What a rotation does not change: the page's box, and its object and annotation counts."""
    return page.get_bbox(), raw.FPDFPage_CountObjects(page), raw.FPDFPage_GetAnnotCount(page)


def _rendered(page: Any, width: int, height: int) -> bytearray:
    """Rows of RGB, on white."""
    rows = bytearray(b"\xff") * (3 * width * height)
    buffer = (ctypes.c_ubyte * len(rows)).from_buffer(rows)
    bitmap = pdfium.PdfBitmap.new_native(width, height, raw.FPDFBitmap_BGR, buffer=buffer)
    with closing(bitmap):
        flags = raw.FPDF_ANNOT | raw.FPDF_REVERSE_BYTE_ORDER | raw.FPDF_RENDER_LIMITEDIMAGECACHE
        raw.FPDF_RenderPageBitmap(bitmap, page, 0, 0, width, height, 0, flags)
    return rows


def _limit_memory(allowed: int, inherited: tuple[int, int]) -> None:
    import resource

    soft, hard = inherited
    is_lower = soft == resource.RLIM_INFINITY or allowed < soft
    resource.setrlimit(resource.RLIMIT_AS, (allowed if is_lower else soft, hard))


def _receive(requests: SimpleQueue[Any]) -> None:
    try:
        while True:
            requests.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)


def main() -> None:
    data, document = pickle.load(sys.stdin.buffer), None
    requests: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_receive, args=[requests], daemon=True).start()
    if sys.platform == "linux":
        import resource

        inherited = resource.getrlimit(resource.RLIMIT_AS)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(OSError):  # Where a container has less, this process is the one to go.
            Path("/proc/self/oom_score_adj").write_text("1000")
    answer: tuple[str | None, object]
    while True:
        seconds, memory, call, arguments = requests.get()
        if sys.platform == "linux":
            _limit_memory(MEMORY + 6 * len(data) + memory, inherited)
        faulthandler.dump_traceback_later(seconds, exit=True)
        try:
            document = document or Document(data)
            answer = None, getattr(document, call)(*arguments)
        except Exception as error:
            answer = error.args[0] if isinstance(error, Refused) else "damaged", None
        faulthandler.cancel_dump_traceback_later()
        pickle.dump(answer, sys.stdout.buffer, protocol=5)  # It writes a bytearray without a copy.
        sys.stdout.buffer.flush()
        del answer


if __name__ == "__main__":
    main()
