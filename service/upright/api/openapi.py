"""What each route takes and returns, as arguments for FastAPI's route decorators."""

from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema
from starlette.responses import PlainTextResponse

from upright.api.download import FIX_HEADERS, FORM, NORMALIZE_HEADERS, ZIP
from upright.api.problems import MEDIA_TYPE, Problem
from upright.api.schemas import (
    FORM_ANSWERS,
    FixAnswer,
    NormalizeAnswer,
    PreviewOptions,
    SplitAnswer,
)
from upright.options import FixOptions, NormalizeOptions, Options, SplitOptions
from upright.photo.format import FORMATS, JPEG, Format
from upright.publish.encode import ENCODERS

Json = dict[str, Any]

_REFERENCE = "#/components/schemas/{model}"
_SECURITY_SCHEMES = {
    "bearer": {"type": "http", "scheme": "bearer"},
    "apiKey": {"type": "apiKey", "in": "header", "name": "X-API-Key"},
}
_PROBLEMS = {
    400: ("damaged_photo", "The photo or the form is empty or damaged."),
    401: ("unauthorized", "The service needs an API key, and it is missing or wrong."),
    408: ("stalled_upload", "The upload paused or took too long."),
    413: ("too_many_pixels", "Too many bytes, pixels or files, or too much for the memory."),
    415: ("unsupported_format", "Not a supported picture."),
    422: ("bad_option", "A bad option, or a correction that would lose something."),
    503: ("busy", "The service is at capacity."),
}
_RETRY_AFTER = {"Retry-After": {"description": "Seconds to wait.", "schema": {"type": "integer"}}}
_BINARY = {"type": "string", "format": "binary"}
_ANSWER = {
    "verdict": "upside_down",
    "rotate_clockwise": 180,
    "confidence": 0.998,
    "probabilities": {"0": 0.001, "90": 0.0005, "180": 0.998, "270": 0.0005},
    "reason": "faces",
    "faces": [
        {
            "box": {"x": 412, "y": 300, "width": 96, "height": 120},
            "upright_box": {"x": 292, "y": 180, "width": 96, "height": 120},
            "probability": 0.97,
            "rotate_clockwise": 180,
            "landmarks": {
                "right_eye": {"x": 482.4, "y": 375.1},
                "left_eye": {"x": 438.0, "y": 372.8},
                "nose": {"x": 461.2, "y": 349.5},
                "mouth_right": {"x": 480.3, "y": 330.9},
                "mouth_left": {"x": 444.6, "y": 329.0},
            },
            "roll": -177.0,
        }
    ],
    "image": {"width": 800, "height": 600, "format": "JPEG", "exif_orientation": 1},
    "model": "3f9a1c0e",
}


def completed(document: Json, has_key: bool) -> Json:
    """Add what FastAPI cannot find in the routes: the answers inside forms, and the key."""
    _, answers = models_json_schema(
        [(answer, "serialization") for answer in FORM_ANSWERS], ref_template=_REFERENCE
    )
    components = document["components"]
    components["schemas"] = answers["$defs"] | components["schemas"]
    if has_key:
        components["securitySchemes"] = _SECURITY_SCHEMES
        document["security"] = [{name: []} for name in _SECURITY_SCHEMES]
    return document


def _reference(model: type[BaseModel]) -> Json:
    return {"$ref": _REFERENCE.format(model=model.__name__)}


def _problem_example(status: int) -> Json:
    return Problem.new(status, *_PROBLEMS[status]).model_dump()


def _problems(*statuses: int) -> dict[int, Json]:
    schema = _reference(Problem)
    return {
        status: {
            "description": _PROBLEMS[status][1],
            "content": {MEDIA_TYPE: {"schema": schema, "example": _problem_example(status)}},
            **({"headers": _RETRY_AFTER} if status == 503 else {}),
        }
        for status in statuses
    }


def _parameters(kind: type[BaseModel]) -> list[Json]:
    parameters = []
    for name, schema in kind.model_json_schema()["properties"].items():
        # A query says null by leaving the parameter out, and a list by commas.
        kinds = [each for each in schema.pop("anyOf", []) if each.get("type") != "null"]
        if kinds:
            schema |= kinds[0] if len(kinds) == 1 else {"anyOf": [_as_text(k) for k in kinds]}
        if schema.get("default", "") is None:
            del schema["default"]
        description = schema.pop("description")
        parameters.append(
            {"name": name, "in": "query", "description": description, "schema": schema}
        )
    return parameters


def _as_text(schema: Json) -> Json:
    if schema.get("type") != "array":
        return schema
    one = f"({'|'.join(map(str, schema['items']['enum']))})"
    return {"type": "string", "pattern": f"^{one}(,{one})+$"}


def _form(fields: Json) -> Json:
    return {FORM: {"schema": {"type": "object", "properties": fields, "required": list(fields)}}}


def _binary(media_types: Iterable[str]) -> Json:
    """Client generators return a body as bytes only if it lists application/octet-stream."""
    return {name: {"schema": _BINARY} for name in ("application/octet-stream", *media_types)}


_ONE_PHOTO = _form({"file": _BINARY}) | _binary([])


def _operation(options: type[BaseModel], success: Json, body: Json = _ONE_PHOTO) -> Json:
    request = {"required": True, "content": body}
    return {
        "tags": ["photos"],
        "responses": {200: success, **_problems(*_PROBLEMS)},
        "openapi_extra": {"parameters": _parameters(options), "requestBody": request},
    }


def _json(description: str, example: object) -> Json:
    return {"description": description, "content": {"application/json": {"example": example}}}


def _file(formats: Iterable[Format], answer: type[BaseModel], headers: dict[str, str]) -> Json:
    fields = {"answer": _reference(answer), "file": _BINARY}
    return {
        "description": "The file. A request that accepts a form gets the whole answer too.",
        "content": _binary(each.media_type for each in formats) | _form(fields),
        "headers": {
            name: {"description": meaning, "required": True, "schema": {"type": "string"}}
            for name, meaning in headers.items()
        },
    }


_FILES = {"files": {"type": "array", "items": _BINARY, "minItems": 1}}
_WEB_FORMATS = [encoder.format for encoder in ENCODERS.values()]
_ENTRIES = [
    {"filename": "scan.jpg", "result": _ANSWER},
    {"filename": "notes.txt", "error": _problem_example(415)},
]
_PREVIEW = {"description": "The preview.", "content": _binary([JPEG.media_type])}
_CUTS_FORM = _form(
    {"answer": _reference(SplitAnswer), "files": {"type": "array", "items": _BINARY}}
)
_CUTS_FORM[FORM]["schema"]["required"] = ["answer"]  # A blank bed gives no files.
_CUTS = {
    "description": "A ZIP of the prints and `answer.json`, or a form if the request accepts one.",
    "content": _binary([ZIP]) | _CUTS_FORM,
}

ANALYZE = _operation(Options, _json("The answer.", _ANSWER))
BATCH = _operation(Options, _json("The entries.", _ENTRIES), _form(_FILES))
FIX = _operation(FixOptions, _file(FORMATS, FixAnswer, FIX_HEADERS))
NORMALIZE = _operation(NormalizeOptions, _file(_WEB_FORMATS, NormalizeAnswer, NORMALIZE_HEADERS))
SPLIT = _operation(SplitOptions, _CUTS)
PREVIEW = _operation(PreviewOptions, _PREVIEW)
MODEL: Json = {"tags": ["service"], "responses": _problems(401)}
ACCESS: Json = {**MODEL, "status_code": 204}
METRICS: Json = {**MODEL, "response_class": PlainTextResponse}
PROBE: Json = {"tags": ["service"], "openapi_extra": {"security": []}}
