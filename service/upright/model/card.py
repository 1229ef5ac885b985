"""The model card: everything about a model that is not an array or a network."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

FORMAT_VERSION = 1
FEATURE_COUNTS = {"channels": 192, "memo": 283}
"""Of a window, for each kind of `window_features`."""


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Sigmoid(_Part):
    """p = 1 / (1 + exp(alpha * score + beta)): eq. 14 of Popovici and Thiran."""

    alpha: float
    beta: float


class Gate(_Part):
    """The scores that a window must exceed."""

    linear: float
    quadratic: float
    faces_kept_by_linear: float = Field(description="The share of held-out faces that pass.")
    faces_kept_by_both: float


class Look(_Part):
    """One run of a scene network."""

    network: str = Field(description="Its file in the model folder.")
    side: int = Field(ge=32, le=512)
    quarters: int = Field(ge=0, le=3, description="Clockwise turns from the brightest side up.")
    mirrored: bool


class Fusion(_Part):
    """The weights of the evidence for a turn, after some number of looks."""

    looks: list[float] = Field(description="For each look's log-probability.")
    faces: tuple[float, float, float] = Field(
        description="For log(1 + sum of odds), log(1 + sum of probabilities), best probability."
    )


class DataSet(_Part):
    name: str
    photos: int
    faces: int
    labels: Literal["published", "model-labelled", "published and model-labelled", "none"]
    terms: str


class Card(_Part):
    format_version: int = FORMAT_VERSION
    window_features: Literal["channels", "memo"]
    pca_features: int
    quadratic_terms: int
    sigmoid: Sigmoid = Field(description="Layer 2's.")
    wide_gate: Gate = Field(description="For turns that the photo may well have.")
    narrow_gate: Gate = Field(description="For turns that other evidence has made unlikely.")
    verifier_sigmoid: Sigmoid | None = Field(default=None, description="Null without a verifier.")
    looks: list[Look] = Field(
        default=[], description="In the order taken. Empty without a scene network."
    )
    fusion: list[Fusion] = Field(description="After 0, 1, 2... looks.")
    svm_fusion: Fusion | None = Field(
        default=None, description="For layers 1 and 2 without the verifier."
    )
    training_data: list[DataSet] = []
    recipe: dict[str, str | bool | int | float | None] = Field(
        default={}, description="Training settings."
    )
    files: dict[str, str] = Field(default={}, description="SHA-256 of the folder's other files.")
