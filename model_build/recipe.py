"""The settings of a training run. Each is a flag of `python -m model_build train`."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveInt

from model_build.faces.dimensions import Rule
from model_build.faces.selection import TermOrder

_NETWORK_SETTINGS = {
    "verifier.onnx": {"verifier_steps", "verifier_passes"},
    "refiner.onnx": {"refiner_steps"},
    "scene.onnx": {"scene_steps", "backbone", "pretrained"},
    "medium.onnx": {"medium_steps", "medium_backbone", "pretrained"},
    "large.onnx": {"large_steps", "large_backbone", "pretrained"},
    "text.onnx": {"text_steps"},
    "prints.onnx": {"print_steps", "backbone", "pretrained"},
    "screening.onnx": {"print_steps"},
}


class Recipe(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    seed: int = Field(0, ge=0, description="seeds every random choice")
    new_layers: bool = Field(False, description="with --base: train layers 1 and 2 again")
    window_features: Literal["channels", "memo"] = Field(
        "channels", description="grey/gradient channels, or the memo's equalised grey values"
    )
    passes: int = Field(1, ge=1, description="varied views of each photo that yield faces")
    cost: float = Field(0.5, gt=0, description="C of the quadratic SVM")
    face_weight: float = Field(3, gt=0, description="the factor on C for faces")
    outliers: float = Field(
        0.03, ge=0, lt=1, description="share of faces, the least face-like, that layer 2 ignores"
    )
    pca_features: PositiveInt | Rule = Field(
        60, description="features that layer 2 keeps: a number, or by bound, bic or variance"
    )
    quadratic_terms: int = Field(1000, ge=1, description="terms that layer 2 keeps")
    term_order: TermOrder = Field("spread", description="how terms are ranked for pruning")
    refit: bool = Field(True, description="fit layer 2 again after pruning")
    mining_rounds: int = Field(2, ge=0, description="rounds of hard-negative mining")
    mining_photos: int = Field(3000, ge=1, description="photos scanned in each round")
    mining_keeps: float = Field(
        0.98, gt=0, le=1, description="share of faces that pass layer 1 during training"
    )
    linear_keeps: float = Field(0.94, gt=0, le=1, description="share of faces that pass layer 1")
    quadratic_keeps: float = Field(0.87, gt=0, le=1, description="share that pass both layers")
    verifier_steps: int = Field(0, ge=0, description="batches for the verifier")
    verifier_passes: int = Field(1, ge=1, description="views of each photo for the verifier")
    refiner_steps: int = Field(0, ge=0, description="batches for the refiner")
    scene_steps: int = Field(0, ge=0, description="batches for the small scene network")
    backbone: str = Field(
        "mobilenetv4_conv_small.e2400_r224_in1k", description="a MobileNet of timm's, to fine-tune"
    )
    medium_steps: int = Field(0, ge=0, description="batches for the medium scene network")
    medium_backbone: str = Field(
        "vit_tiny_patch16_224.augreg_in21k_ft_in1k", description="a ViT of timm's, patches of 16"
    )
    large_steps: int = Field(0, ge=0, description="batches for the large scene network")
    large_backbone: str = Field(
        "vit_small_patch14_reg4_dinov2.lvd142m", description="a DINOv2 of timm's, with registers"
    )
    text_steps: int = Field(0, ge=0, description="batches for the text network")
    print_steps: int = Field(0, ge=0, description="batches for the print finder")
    pretrained: bool = Field(True, description="start from the backbone's published weights")

    def settings_of(self, *files: str) -> dict[str, Any]:
        """The settings on which these files of a model depend."""
        of_layers = set(Recipe.model_fields).difference(*_NETWORK_SETTINGS.values())
        of_layers.remove("new_layers")
        names = {"seed"}.union(*(_NETWORK_SETTINGS.get(file, of_layers) for file in files))
        return self.model_dump(include=names)
