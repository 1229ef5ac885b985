"""Finds the faces in a photo and tells which way is up."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from upright.analysis.analyzer import Analyzer, analyze, fix, normalize, split
    from upright.client import AsyncClient, Client
    from upright.errors import UprightError
    from upright.photo.decode import Limits
    from upright.result import Result

__all__ = [
    "Analyzer",
    "AsyncClient",
    "Client",
    "Limits",
    "Result",
    "UprightError",
    "analyze",
    "fix",
    "normalize",
    "split",
]

# Imported on first use, so that `upright --help` and the client load no numerical library.
_HOMES = {
    "Analyzer": "analysis.analyzer",
    "AsyncClient": "client",
    "Client": "client",
    "Limits": "photo.decode",
    "Result": "result",
    "UprightError": "errors",
    "analyze": "analysis.analyzer",
    "fix": "analysis.analyzer",
    "normalize": "analysis.analyzer",
    "split": "analysis.analyzer",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'upright' has no attribute {name!r}")
    return getattr(import_module(f"upright.{_HOMES[name]}"), name)
