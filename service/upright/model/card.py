"""The model card: everything about a model that is not an array or a network."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from upright.options import Effort

FORMAT_VERSION = 3
FEATURE_COUNTS = {"channels": 192, "memo": 283}
"""Of a window, for each kind of `window_features`."""


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Sigmoid(_Part):
    """p = 1 / (1 + exp(alpha * score + beta)): eq. 14 of Popovici and Thiran."""

    alpha: float
    beta: float


class Thresholds(_Part):
    """The scores that a window must exceed."""

    linear: float
    quadratic: float
    faces_kept_by_linear: float = Field(description="The share of held-out faces that pass.")
    faces_kept_by_both: float
    verifier_odds: float = Field(default=0, ge=0, description="The least that go on to a refiner.")


class _Stage(_Part):
    name: str = Field(description="Of its scores, which replace earlier ones of that name.")
    effort: Effort = Field("fast", description="The least effort at which it runs.")
    doubt: float = Field(
        0.25,
        ge=0,
        description="It runs while the doubt left is over this share of what the caller allows.",
    )
    weights: dict[str, list[float]] = Field(
        {}, description="Once it has run: by name, a weight for each row of scores so far."
    )


class SceneStage(_Stage):
    """One view of the whole picture. Its one row of scores is the network's log-probabilities."""

    kind: Literal["scene"] = "scene"
    network: str = Field(description="Its file in the model folder.")
    side: int = Field(ge=32, le=512)
    start: Literal["brightest_side", "best_guess"] = "brightest_side"
    quarters: int = Field(0, ge=0, le=3, description="Clockwise turns, with `start` at the top.")
    mirrored: bool = False


class FaceStage(_Stage):
    """A search for faces at every turn.

    Its rows of scores: log(1 + sum of odds), log(1 + sum of probabilities), the best probability.
    """

    kind: Literal["faces"] = "faces"
    name: str = "faces"
    smallest: float = Field(0, ge=0, le=1, description="Face width, of the picture's longer side.")
    faint: bool = Field(False, description="True: the wide thresholds. False: the narrow ones.")


class TextStage(_Stage):
    """Reads which way the writing runs, where there may be any. It gives one row of scores."""

    kind: Literal["text"] = "text"
    name: str = "text"
    network: str = Field(description="Its file in the model folder.")
    least_plain: float = Field(0, ge=0, le=1, description="Share of the picture in one shade.")
    least_ink: float = Field(
        0.07, ge=0, le=1, description="Share of its strokes that stand on an even ground."
    )


Stage = Annotated[SceneStage | FaceStage | TextStage, Field(discriminator="kind")]


class DataSet(_Part):
    name: str
    photos: int
    faces: int
    labels: Literal["published", "model-labelled", "published and model-labelled", "none"]
    terms: str


class Run(_Part):
    """One run of training."""

    made: list[str] = Field(description="The files that it wrote. A later run may replace them.")
    settings: dict[str, str | bool | int | float | None]


class Card(_Part):
    format_version: int = FORMAT_VERSION
    window_features: Literal["channels", "memo"]
    pca_features: int
    quadratic_terms: int
    sigmoid: Sigmoid = Field(description="Layer 2's.")
    wide_gate: Thresholds = Field(description="For turns that the photo may well have.")
    narrow_gate: Thresholds = Field(description="For clear faces only.")
    close_gate: Thresholds | None = Field(default=None, description="Wider, for `thorough`.")
    verifier_sigmoid: Sigmoid | None = Field(default=None, description="Null without a verifier.")
    refiner_sigmoids: dict[Effort, Sigmoid] = Field(
        default={}, description="For each effort. Empty without a refiner."
    )
    stages: list[Stage] = Field(min_length=1, description="In the order in which they run.")
    faces_alone: FaceStage = Field(description="The one stage for `evidence=faces`.")
    svm_alone: FaceStage | None = Field(
        default=None, description="The same for layers 1 and 2, if there is a verifier."
    )
    training_data: list[DataSet] = []
    runs: list[Run] = Field(default=[], description="Oldest first.")
    files: dict[str, str] = Field(default={}, description="SHA-256 of the folder's other files.")

    @property
    def widest_gate(self) -> Thresholds:
        return self.close_gate or self.wide_gate
