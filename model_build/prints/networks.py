"""The print finder's two networks: one screens every page, and one segments the plausible scans."""

import timm
import torch
from torch import nn
from torch.nn import functional

from model_build.networks.blocks import block
from model_build.networks.depthwise import freeze_slow_depthwise


class ScreeningNetwork(nn.Module):
    """RGB bytes, N x 64 x 64 x 3, to the log-odds that each picture is a scan of prints."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            block(3, 16, 4, 2, 1),
            block(16, 24, 3, 2, 1),
            block(24, 48, 3, 2, 1),
            block(48, 48, 3, 2, 1),
        )
        self.head = nn.Sequential(nn.Linear(96, 32), nn.ReLU(), nn.Linear(32, 1))

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        features = self.layers(_standardised(pixels))
        log_odds: torch.Tensor = self.head(_pooled(features)).float()[:, 0]
        return log_odds


class SegmentationNetwork(nn.Module):
    """A U-Net on a MobileNetV4: RGB bytes, N x 256 x 256 x 3, to log-odds, N x 3 x 128 x 128.

    The three maps say where a print is, where a print's core is, and (the same in every cell)
    whether the picture is a scan of prints at all.
    """

    def __init__(self, backbone: str, *, pretrained: bool) -> None:
        super().__init__()
        source = timm.create_model(backbone, pretrained=pretrained)
        stages = [
            nn.Sequential(*each.children()) for each in source.get_submodule("blocks").children()
        ]
        stem = [source.get_submodule("conv_stem"), source.get_submodule("bn1")]
        self.fixed = nn.Sequential(*stem, stages[0]).requires_grad_(False).eval()
        self.encoder = nn.ModuleList([stages[1], stages[2], stages[3][:3]])
        freeze_slow_depthwise(self.encoder)
        self.context = nn.Sequential(nn.Linear(256, 64), nn.ReLU())
        self.is_scan = nn.Linear(64, 1)
        self.faint_edges = block(2, 32, 6, 4, 2)
        self.lateral = nn.ModuleList(
            [block(128, 64, 1), block(96, 64, 1), block(64, 48, 1), block(32, 32, 1)]
        )
        self.decoder = nn.ModuleList(
            [
                block(64, 64, 3, 1, 1),
                block(64, 48, 3, 1, 1),
                block(48, 32, 3, 1, 1),
                block(32, 32, 3, 1, 1),
            ]
        )
        self.maps = nn.Sequential(nn.Conv2d(32, 8, 3, padding=1), nn.PixelShuffle(2))

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        edges = self.faint_edges(_amplified_gradients(pixels))
        levels = [self.fixed(_standardised(pixels))]
        for stage in self.encoder:
            levels.append(stage(levels[-1]))
        context = self.context(_pooled(levels[-1]))
        features = context[:, :, None, None]
        for index, (lateral, layer) in enumerate(zip(self.lateral, self.decoder, strict=True)):
            if index:
                features = functional.interpolate(features, scale_factor=2.0)
            features = features + lateral(levels.pop())
            features = layer(features if levels else features + edges)
        maps = self.maps(features).float()
        is_scan = self.is_scan(context).float()[:, :, None, None]
        return torch.cat([maps, is_scan.expand(-1, 1, *maps.shape[2:])], 1)


def _standardised(pixels: torch.Tensor) -> torch.Tensor:
    return ((pixels.float() - 114) * (1 / 58)).permute(0, 3, 1, 2)


def _amplified_gradients(pixels: torch.Tensor) -> torch.Tensor:
    """White paper differs from a white bed by a few levels, and most of all in blue."""
    blue = pixels[..., 2].float()
    across, down = blue[:, 1:, 1:] - blue[:, 1:, :-1], blue[:, 1:, 1:] - blue[:, :-1, 1:]
    return (torch.stack([across, down], 3) * (1 / 8)).clamp(-1, 1).permute(0, 3, 1, 2)


def _pooled(features: torch.Tensor) -> torch.Tensor:
    return torch.cat([features.mean((2, 3)), features.amax((2, 3))], 1)
