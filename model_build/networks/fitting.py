"""The optimisation loop that the networks share: AdamW or Muon, a schedule, checkpoints."""

import math
from collections import defaultdict
from collections.abc import Callable, Container, Sequence
from pathlib import Path
from typing import cast

import numpy as np
import torch
from torch import nn
from tqdm import tqdm

_CHECKPOINT_EVERY = 250
_WARM_UP = 0.03
_MUON_SHARE = 5
"""Muon's learning rate, as a multiple of AdamW's."""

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
    filters: Sequence[torch.Tensor] = (),
) -> None:
    """Train `network` in place, going on from `checkpoint` if it exists.

    The checkpoint's name must depend on every setting, `steps` included. `rate_share` gives each
    parameter, by name, its share of the learning rate. The weights in `filters` follow Muon, which
    trains a network from scratch in about half the batches of AdamW.
    """
    # Muon takes matrices. These share their memory with the filters, which are channels-last.
    matrices = {weight: nn.Parameter(_matrix(weight.detach())) for weight in filters}
    optimisers: list[torch.optim.Optimizer] = [_adam(network, matrices, rate_share)]
    if matrices:
        members = {"params": list(matrices.values()), "share": _MUON_SHARE}
        optimisers.append(torch.optim.Muon([members], weight_decay=0.02, momentum=0.93))
    done = 0
    if checkpoint.exists():
        state = torch.load(checkpoint, weights_only=True)
        network.load_state_dict(state["network"])
        for optimiser, saved in zip(optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)
        done = state["step"]
    recent = 0.0
    bar = tqdm(range(done, steps), checkpoint.stem, total=steps, initial=done, mininterval=2)
    for step in bar:
        progress = (step + 1) / steps
        rate = min(progress / _WARM_UP, 0.5 + 0.5 * math.cos(math.pi * step / steps))
        for group in (group for each in optimisers for group in each.param_groups):
            group["lr"] = learning_rate * rate * group["share"]
        rng = np.random.default_rng([seed, step])
        torch.manual_seed(int(rng.integers(2**31)))
        with quick_arithmetic():
            loss = batch_loss(rng, progress)
        network.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        for weight, matrix in matrices.items():
            matrix.grad = _matrix(cast(torch.Tensor, weight.grad))
        for optimiser in optimisers:
            optimiser.step()
        recent += (loss.item() - recent) / min(step - done + 1, 200)
        bar.set_postfix(loss=f"{recent:.4f}", refresh=False)
        if (step + 1) % _CHECKPOINT_EVERY == 0 or step + 1 == steps:
            partial = checkpoint.with_suffix(".partial")
            state = {"network": network.state_dict(), "step": step + 1}
            torch.save(state | {"optimisers": [each.state_dict() for each in optimisers]}, partial)
            partial.replace(checkpoint)
    network.eval()


def _adam(
    network: nn.Module, left_out: Container[torch.Tensor], rate_share: Callable[[str], float]
) -> torch.optim.AdamW:
    groups = defaultdict(list)
    for name, parameter in network.named_parameters():
        if parameter.requires_grad and parameter not in left_out:
            groups[rate_share(name), 0.05 * (parameter.ndim > 1)].append(parameter)
    return torch.optim.AdamW(
        [
            {"params": members, "share": share, "weight_decay": decay}
            for (share, decay), members in groups.items()
        ],
        fused=True,
    )


def _matrix(weight: torch.Tensor) -> torch.Tensor:
    return weight.movedim(1, -1).view(len(weight), -1)
