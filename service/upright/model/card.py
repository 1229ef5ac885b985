"""The model card: everything about a model that is not an array or a network."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from upright.options import Effort

FORMAT_VERSION = 4
FEATURE_COUNTS = {"channels": 192, "memo": 283}
"""The number of features of a window, for each kind of `window_features`."""

Share = Annotated[float, Field(ge=0, le=1)]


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


class _Tier(_Part):
    """One source of evidence about which way is up."""

    name: str = Field(description="Also the name of its scores in `weights`.")
    thresholds: dict[Effort, Share] = Field(
        description="For each effort at which it runs: it is skipped from this confidence on."
    )
    weights: dict[str, list[float]] = Field(
        {}, description="Once it has run: by tier, a weight for each row of scores so far."
    )


class SceneTier(_Tier):
    """One view of the whole picture. Its one row of scores is the network's log-probabilities."""

    kind: Literal["scene"] = "scene"
    network: str = Field(description="Its file in the model folder.")
    side: int = Field(ge=32, le=512)
    start: Literal["brightest_side", "best_guess"] = "brightest_side"
    quarters: int = Field(0, ge=0, le=3, description="Clockwise, from `start` at the top.")
    mirrored: bool = False


class FaceTier(_Tier):
    """A search for faces at every rotation.

    Its rows of scores: log(1 + sum of odds), log(1 + sum of probabilities), the best probability.
    """

    kind: Literal["faces"] = "faces"
    name: str = "faces"
    smallest: Share = Field(0, description="Face width, as a share of the picture's longer side.")
    faint: bool = Field(False, description="True: the wide thresholds. False: the narrow ones.")


class TextTier(_Tier):
    """Reads which way the writing runs. It gives one row of log-likelihoods."""

    kind: Literal["text"] = "text"
    name: str = "text"
    network: str = Field(description="Its file in the model folder.")
    first_if_plain: Share = Field(
        0.5, description="It runs first if this share of the picture has one shade, as paper does."
    )
    min_ink: dict[Effort, Share] = Field(
        {}, description="The share of the strokes that must stand on an even ground, if any."
    )


Tier = Annotated[SceneTier | FaceTier | TextTier, Field(discriminator="kind")]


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
    wide_gate: Thresholds = Field(description="For rotations that the photo may well have.")
    narrow_gate: Thresholds = Field(description="For clear faces only.")
    close_gate: Thresholds | None = Field(default=None, description="Wider, for `thorough`.")
    verifier_sigmoid: Sigmoid | None = Field(default=None, description="Null without a verifier.")
    refiner_sigmoids: dict[Effort, Sigmoid] = Field(
        default={}, description="For each effort. Empty without a refiner."
    )
    tiers: list[Tier] = Field(min_length=1, description="Cheapest first.")
    faces_alone: FaceTier = Field(description="The one tier for `evidence=faces`.")
    svm_alone: FaceTier | None = Field(
        default=None, description="The same for layers 1 and 2, if there is a verifier."
    )
    training_data: list[DataSet] = []
    runs: list[Run] = Field(default=[], description="Oldest first.")
    files: dict[str, str] = Field(default={}, description="SHA-256 of the folder's other files.")

    @property
    def widest_gate(self) -> Thresholds:
        return self.close_gate or self.wide_gate
