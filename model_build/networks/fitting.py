"""The optimisation loop that both networks share: AdamW, a cosine schedule, checkpoints."""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import nn
from tqdm import tqdm

_CHECKPOINT_EVERY = 250
_WARM_UP = 0.03

BatchLoss = Callable[[np.random.Generator, float], torch.Tensor]
"""Draws a batch, given the share of training that is done, and returns its loss."""


def fit(
    network: nn.Module,
    batch_loss: BatchLoss,
    *,
    steps: int,
    learning_rate: float,
    checkpoint: Path,
    seed: int,
) -> None:
    """Train `network` in place, going on from `checkpoint` if it exists."""
    trained = [p for p in network.parameters() if p.requires_grad]
    optimiser = torch.optim.AdamW(
        [
            {"params": [p for p in trained if p.ndim > 1], "weight_decay": 0.05},
            {"params": [p for p in trained if p.ndim <= 1], "weight_decay": 0.0},
        ],
        fused=True,
    )
    done = 0
    if checkpoint.exists():
        state = torch.load(checkpoint, weights_only=True)
        network.load_state_dict(state["network"])
        optimiser.load_state_dict(state["optimiser"])
        done = state["step"]
    recent = 0.0
    bar = tqdm(range(done, steps), checkpoint.stem, total=steps, initial=done, mininterval=2)
    for step in bar:
        progress = (step + 1) / steps
        rate = min(progress / _WARM_UP, 0.5 + 0.5 * math.cos(math.pi * step / steps))
        for group in optimiser.param_groups:
            group["lr"] = learning_rate * rate
        rng = np.random.default_rng([seed, step])
        torch.manual_seed(int(rng.integers(2**31)))
        with torch.autocast("cpu", torch.bfloat16):
            loss = batch_loss(rng, progress)
        optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        optimiser.step()
        recent += (loss.item() - recent) / min(step - done + 1, 200)
        bar.set_postfix(loss=f"{recent:.4f}", refresh=False)
        if (step + 1) % _CHECKPOINT_EVERY == 0 or step + 1 == steps:
            partial = checkpoint.with_suffix(".partial")
            state = {"network": network.state_dict(), "optimiser": optimiser.state_dict()}
            torch.save({**state, "step": step + 1}, partial)
            partial.replace(checkpoint)
    network.eval()
