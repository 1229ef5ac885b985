"""Collects the files of a multipart form in memory, as it arrives."""

import io
from dataclasses import dataclass, field

from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header

from upright.errors import BadOption, BadUpload, TooManyFiles
from upright.options import FixOptions, NormalizeOptions

_MAX_OTHER_FIELDS = 32
_OPTIONS = {*FixOptions.model_fields, *NormalizeOptions.model_fields}
_MALFORMED = "The multipart form is malformed or cut short. Let your HTTP library build it."


@dataclass
class FormPart:
    filename: str
    content: io.BytesIO = field(default_factory=io.BytesIO)


class Form:
    """Keeps the parts called `name`, at most `max_files` of them, and skips the others."""

    def __init__(self, content_type: str, name: str, max_files: int) -> None:
        self._name = name
        self._max_files = max_files
        self._parts: list[FormPart] = []
        self._others = 0
        self._current: FormPart | None = None
        self._header_name = self._header_value = self._disposition = b""
        self._complete = False
        boundary = parse_options_header(content_type)[1].get(b"boundary")
        if not boundary:
            raise BadUpload(
                "The Content-Type names no multipart boundary. Let your HTTP library set it."
            )
        try:
            self._parser = MultipartParser(
                boundary,
                {
                    "on_header_field": self._on_header_name,
                    "on_header_value": self._on_header_value,
                    "on_header_end": self._on_header_end,
                    "on_headers_finished": self._on_part,
                    "on_part_data": self._on_data,
                    "on_end": self._on_end,
                },
            )
        except FormParserError:
            raise BadUpload(_MALFORMED) from None

    def write(self, chunk: bytes) -> None:
        try:
            self._parser.write(chunk)
        except FormParserError:
            raise BadUpload(_MALFORMED) from None

    def parts(self) -> list[FormPart]:
        if not self._complete:
            raise BadUpload(_MALFORMED)
        if not self._parts:
            raise BadUpload(f"The form has no field `{self._name}`. Send photos under that name.")
        return self._parts

    def close(self) -> None:
        """Break the cycle through the parser, so that photos are freed without a collection."""
        self._parser.callbacks = {}

    def _on_header_name(self, data: bytes, start: int, end: int) -> None:
        self._header_name += data[start:end]

    def _on_header_value(self, data: bytes, start: int, end: int) -> None:
        self._header_value += data[start:end]

    def _on_header_end(self) -> None:
        if self._header_name.lower() == b"content-disposition":
            self._disposition = self._header_value
        self._header_name = self._header_value = b""

    def _on_part(self) -> None:
        attributes = parse_options_header(self._disposition)[1]
        self._disposition, self._current = b"", None
        name = _text(attributes.get(b"name", b""))
        if name == self._name:
            if len(self._parts) == self._max_files:
                raise TooManyFiles(
                    f"This route takes at most {self._max_files} file(s) a request. Send fewer; "
                    "/v1/analyze/batch takes as many as UPRIGHT_MAX_BATCH_FILES."
                )
            self._current = FormPart(_text(attributes.get(b"filename", b"")))
            self._parts.append(self._current)
        elif name in _OPTIONS:
            raise BadOption(f"{name}: options go in the query string, not in the form.")
        elif b"filename" in attributes:
            raise BadUpload(f"A file came in another field. Send photos as `{self._name}`.")
        else:
            self._others += 1
            if self._others > _MAX_OTHER_FIELDS:
                raise BadUpload(f"The form has too many fields. Send only `{self._name}`.")

    def _on_data(self, data: bytes, start: int, end: int) -> None:
        if self._current:
            self._current.content.write(memoryview(data)[start:end])

    def _on_end(self) -> None:
        self._complete = True


def _text(raw: bytes) -> str:
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw.decode("latin-1")
