"""The program that opens one PDF, so that no crash, hang or flood of memory reaches its caller.

It reads pickled requests from stdin and answers on stdout: the file first, then calls of
`Document`. It runs by its path and imports nothing of Upright, to start quickly.
"""

import faulthandler
import io
import pickle
import sys
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import pypdfium2 as pdfium

MEMORY = 1 << 30
"""Bytes of address space, besides copies of the file."""


class Refused(Exception):
    """Its argument is one of the reasons that `pdf._REFUSALS` explains."""


class Document:
    def __init__(self, data: bytes) -> None:
        self._data = data
        try:
            self._pdf = pdfium.PdfDocument(data)
        except pdfium.PdfiumError as error:
            if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
                raise Refused("encrypted") from None
            raise
        if pdfium.raw.FPDF_GetSecurityHandlerRevision(self._pdf) != -1:
            raise Refused("encrypted")

    def sizes(self, most: int) -> list[tuple[float, float]]:
        """Each page's size as displayed, in points. Of too many pages, only one too many."""
        return [self._pdf.get_page_size(index) for index in range(min(len(self._pdf), most + 1))]

    def render(self, index: int, width: int, height: int, quarters: int = 0) -> bytes:
        """Rows of RGB, on white."""
        raw = pdfium.raw
        with (
            closing(self._pdf[index]) as page,
            closing(pdfium.PdfBitmap.new_native(width, height, raw.FPDFBitmap_BGR)) as bitmap,
        ):
            bitmap.fill_rect((255, 255, 255, 255), 0, 0, width, height)
            flags = raw.FPDF_ANNOT | raw.FPDF_REVERSE_BYTE_ORDER | raw.FPDF_RENDER_LIMITEDIMAGECACHE
            raw.FPDF_RenderPageBitmap(bitmap, page, 0, 0, width, height, quarters, flags)
            return bytes(bitmap.buffer)

    def rotated(self, quarters: dict[int, int]) -> bytes:
        """The file with pages rotated clockwise: written by qpdf, and read back by PDFium."""
        import pikepdf

        angles = [(angle + 90 * quarters.get(i, 0)) % 360 for i, angle in enumerate(self._angles())]
        buffer = io.BytesIO()
        with pikepdf.open(io.BytesIO(self._data)) as pdf:
            form: Any = pdf.Root.get("/AcroForm") or {}
            items = [*pdf.objects, *form.get("/Fields", ())]
            items += [item.get("/V") for item in items if isinstance(item, pikepdf.Dictionary)]
            if any(isinstance(item, pikepdf.Dictionary) and _signs(item) for item in items):
                raise Refused("signed")
            for index in quarters:
                pdf.pages[index].Rotate = angles[index]
            pdf.save(
                buffer,
                compress_streams=False,
                stream_decode_level=pikepdf.StreamDecodeLevel.none,
                fix_metadata_version=False,
                deterministic_id=True,
                linearize=pdf.is_linearized,
            )
            repaired = bool(pdf.get_warnings())
        after = Document(buffer.getvalue())
        # The two libraries may repair a file differently, so then each page must look the same.
        if after._angles() != angles or any(
            self.render(index, 128, 128, quarters.get(index, 0)) != after.render(index, 128, 128)
            for index in range(len(angles) * repaired)
        ):
            raise Refused("changed")
        return after._data

    def _angles(self) -> list[int]:
        angles = []
        for index in range(len(self._pdf)):
            with closing(self._pdf[index]) as page:
                angles.append(page.get_rotation())
        return angles


def _signs(item: Any) -> bool:
    """A signature, a field that holds one, or Content Credentials."""
    return (
        "/ByteRange" in item
        or (item.get("/FT") == "/Sig" and "/V" in item)
        or item.get("/AFRelationship") == "/C2PA_Manifest"
    )


def _limit_memory(allowed: int) -> None:
    if sys.platform == "linux":
        import resource

        inherited = resource.getrlimit(resource.RLIMIT_AS)[0]
        if inherited == resource.RLIM_INFINITY or inherited > allowed:
            resource.setrlimit(resource.RLIMIT_AS, (allowed, allowed))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(OSError):  # Where a container has less, this process is the one to go.
            Path("/proc/self/oom_score_adj").write_text("1000")


def main() -> None:
    data, document = pickle.load(sys.stdin.buffer), None
    _limit_memory(MEMORY + 6 * len(data))
    answer: tuple[str | None, object]
    while True:
        seconds, call, arguments = pickle.load(sys.stdin.buffer)
        faulthandler.dump_traceback_later(seconds, exit=True)
        try:
            document = document or Document(data)
            answer = None, getattr(document, call)(*arguments)
        except Exception as error:
            answer = error.args[0] if isinstance(error, Refused) else "damaged", None
        faulthandler.cancel_dump_traceback_later()
        pickle.dump(answer, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
