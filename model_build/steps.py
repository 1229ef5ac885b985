"""Resumable steps: each result is kept under a hash of everything that it depends on."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Steps:
    folder: Path
    key: str = ""

    def given(self, *inputs: object) -> "Steps":
        """The steps that also depend on `inputs`, whose repr must be stable."""
        digest = hashlib.sha256(repr((self.key, inputs)).encode(errors="replace")).hexdigest()
        return Steps(self.folder, digest[:12])

    def path(self, name: str, suffix: str) -> Path:
        self.folder.mkdir(parents=True, exist_ok=True)
        return self.folder / f"{name}-{self.key}{suffix}"

    def run(self, name: str, compute: Callable[[], Arrays]) -> Arrays:
        path = self.path(name, ".npz")
        if path.exists():
            with np.load(path) as saved:
                return dict(saved)
        arrays = compute()
        partial = self.path(name, ".partial.npz")
        np.savez(partial, allow_pickle=False, **arrays)
        partial.replace(path)
        return arrays
