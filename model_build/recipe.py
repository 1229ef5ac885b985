"""The settings of a training run. Each is a flag of `python -m model_build train`."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveInt

from model_build.faces.dimensions import Rule
from model_build.faces.selection import TermOrder


class Recipe(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    seed: int = Field(0, ge=0, description="seeds every random choice")
    window_features: Literal["channels", "memo"] = Field(
        "channels", description="grey/gradient channels, or the memo's equalised grey values"
    )
    passes: int = Field(2, ge=1, description="varied views of each photo that yield faces")
    cost: float = Field(0.5, gt=0, description="C of the quadratic SVM")
    outliers: float = Field(
        0.2, ge=0, lt=1, description="share of faces, the least face-like, that layer 2 ignores"
    )
    pca_features: PositiveInt | Rule = Field(
        60, description="features that layer 2 keeps: a number, or by bound, bic or variance"
    )
    quadratic_terms: int = Field(1000, ge=1, description="terms that layer 2 keeps")
    term_order: TermOrder = Field("spread", description="how terms are ranked for pruning")
    refit: bool = Field(True, description="fit layer 2 again after pruning")
    mining_rounds: int = Field(2, ge=0, description="rounds of hard-negative mining")
    mining_photos: int = Field(5000, ge=1, description="photos scanned in each round")
    mining_keeps: float = Field(
        0.95, gt=0, le=1, description="share of faces that pass layer 1 during training"
    )
    linear_keeps: float = Field(0.92, gt=0, le=1, description="share of faces that pass layer 1")
    quadratic_keeps: float = Field(0.85, gt=0, le=1, description="share that pass both layers")
    verifier_steps: int = Field(0, ge=0, description="batches for the verifier; 0 for none")
    verifier_passes: int = Field(4, ge=1, description="views of each photo for the verifier")
    scene_steps: int = Field(0, ge=0, description="batches for the scene network; 0 for none")
    backbone: str = Field(
        "mobilenetv4_conv_small.e2400_r224_in1k", description="a MobileNet of timm's, to fine-tune"
    )
    pretrained: bool = Field(True, description="start from the backbone's published weights")
