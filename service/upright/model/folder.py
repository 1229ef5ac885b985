"""A model folder: a JSON card, arrays and optional ONNX networks. Never a pickle."""

import hashlib
import io
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from upright.errors import BadModel
from upright.model.card import FEATURE_COUNTS, FORMAT_VERSION, Card
from upright.model.migration import migrate
from upright.model.svm_weights import SvmWeights
from upright.once import once

SHIPPED = Path(__file__).parent / "data"
CARD, LAYERS, VERIFIER, REFINER = "card.json", "layers.npz", "verifier.onnx", "refiner.onnx"
SCREENING, PRINTS = "screening.onnx", "prints.onnx"


@dataclass(frozen=True)
class Model:
    card: Card
    layers: SvmWeights
    networks: dict[str, bytes] = field(default_factory=dict)
    """ONNX files by name."""

    @property
    def face_networks(self) -> set[str]:
        """The files that follow layer 2."""
        used = {VERIFIER: self.card.verifier_sigmoid, REFINER: self.card.refiner_sigmoids}
        return {name for name, sigmoid in used.items() if sigmoid}

    @once
    def id(self) -> str:
        """A content hash: the card holds those of the other files."""
        fields = self.card.model_dump_json(exclude_defaults=True)
        return hashlib.sha256(fields.encode()).hexdigest()[:8]


def save_model(model: Model, folder: Path) -> None:
    arrays = io.BytesIO()
    np.savez(arrays, **asdict(model.layers))
    files = {LAYERS: arrays.getvalue(), **model.networks}
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    hashes = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    card = model.card.model_copy(update={"files": hashes})
    (folder / CARD).write_text(card.model_dump_json(indent=2) + "\n", encoding="utf-8")


def load_model(folder: Path) -> Model:
    try:
        card = _read_card(folder)
        files = {name: _read_file(folder, name, digest) for name, digest in card.files.items()}
        with np.load(io.BytesIO(files.pop(LAYERS))) as arrays:
            model = Model(card, SvmWeights(**arrays), files)
        _check(model)
    except (OSError, ValueError, LookupError, TypeError, BadZipFile) as error:
        raise BadModel(
            f"The model in {folder} is missing or damaged: {error}. Copy or train it again."
        ) from error
    return model


def _read_card(folder: Path) -> Card:
    fields = json.loads((folder / CARD).read_bytes())
    if fields["format_version"] > FORMAT_VERSION:
        raise BadModel(
            f"The model in {folder} has format {fields['format_version']}, newer than the "
            f"{FORMAT_VERSION} that this release reads. Upgrade upright."
        )
    return Card.model_validate(migrate(fields))


def _read_file(folder: Path, name: str, digest: str) -> bytes:
    content = (folder / Path(name).name).read_bytes()
    if hashlib.sha256(content).hexdigest() != digest:
        raise ValueError(f"{name} does not match its checksum")
    return content


def _check(model: Model) -> None:
    """Check the arrays against the card, since the compiled kernels do not check bounds."""
    card, layers = model.card, model.layers
    size, terms = FEATURE_COUNTS[card.window_features], card.quadratic_terms
    shapes = [(size,), (), (size,), (size, card.pca_features), (terms, 2), (terms,), ()]
    for (name, array), shape in zip(vars(layers).items(), shapes, strict=True):
        if array.shape != shape or not np.isfinite(array).all():
            raise ValueError(f"the array {name} does not fit the card")
    if layers.terms.min() < 0 or layers.terms.max() > card.pca_features:
        raise ValueError("a term names a feature that does not exist")
    if len(card.refiner_sigmoids) == 1:
        raise ValueError("the refiner needs a sigmoid for each effort")
    needed = model.face_networks | {t.network for t in card.tiers if t.kind != "faces"}
    if missing := needed - set(model.networks):
        raise ValueError(f"the card does not list {', '.join(sorted(missing))}")
