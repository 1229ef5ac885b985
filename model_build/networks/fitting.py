"""The optimisation loop that the networks share: AdamW, a cosine schedule, checkpoints."""

import math
from collections import defaultdict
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


def quick_arithmetic() -> torch.autocast:
    """bfloat16 where the CPU has it. Elsewhere it is emulated, and many times slower than float."""
    has = torch.cpu.get_capabilities()
    native = any(has.get(name) for name in ("avx512_bf16", "amx_bf16", "bf16"))
    return torch.autocast("cpu", torch.bfloat16, enabled=native)


def fit(
    network: nn.Module,
    batch_loss: BatchLoss,
    *,
    steps: int,
    learning_rate: float,
    checkpoint: Path,
    seed: int,
    rate_share: Callable[[str], float] = lambda name: 1.0,
) -> None:
    """Train `network` in place, going on from `checkpoint` if it exists.

    The checkpoint's name must depend on every setting, `steps` included. `rate_share` gives each
    parameter, by name, its share of the learning rate.
    """
    groups = defaultdict(list)
    for name, parameter in network.named_parameters():
        if parameter.requires_grad:
            groups[rate_share(name), 0.05 * (parameter.ndim > 1)].append(parameter)
    optimiser = torch.optim.AdamW(
        [
            {"params": members, "share": share, "weight_decay": decay}
            for (share, decay), members in groups.items()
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
            group["lr"] = learning_rate * rate * group["share"]
        rng = np.random.default_rng([seed, step])
        torch.manual_seed(int(rng.integers(2**31)))
        with quick_arithmetic():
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
