"""What the PyTorch twins of the files in experiments/ have in common."""

import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import torch
from torch import nn


class Twin(NamedTuple):
    loss: Callable[..., torch.Tensor]  # takes the tensors of a batch, and returns what lingo logs
    optimizer: torch.optim.Optimizer
    batches: Iterator[tuple]  # endless
    variables: dict[str, torch.Tensor]  # views of the parameters, with lingo's names and shapes
    schedule: Callable[[int], float] | None = None  # multiplies the rate at a step
    loss_scale: float = 1  # turns the logged loss into the one that is minimised
    clip_norm: float = 0


class Data(NamedTuple):
    folders: list[Path]
    in_order: bool  # take no random windows and drop nothing out, so that lingo can do the same
    device: torch.device  # holds the model and all of the data, so that no step waits for a copy

    def find(self, name: str) -> Path:
        for folder in self.folders:
            if (folder / name).exists():
                return folder / name
        raise SystemExit(f"cannot find {name} in {', '.join(map(str, self.folders))}; name its folder with --data or $LINGO_DATA")


def dense_variables(scope: str, layer: nn.Linear, rows: slice = slice(None)) -> dict[str, torch.Tensor]:
    return {f"{scope}/w": layer.weight[rows].T, f"{scope}/b": layer.bias[rows]}


def norm_variables(scope: str, norm: nn.LayerNorm | nn.BatchNorm2d) -> dict[str, torch.Tensor]:
    return {f"{scope}/scale": norm.weight, f"{scope}/b": norm.bias}


def token_loss(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    return nn.functional.cross_entropy(logits.flatten(0, 1), labels.flatten())


def epoch_of_windows(ids: torch.Tensor, batch_size: int, seq_len: int) -> list[tuple[torch.Tensor, torch.Tensor]]:
    """Cuts a text into rows and then windows, as TextStream does, but drops the remainder."""
    used = (len(ids) - 1) // (batch_size * seq_len) * batch_size * seq_len
    inputs, labels = (ids[shift : used + shift].view(batch_size, -1).split(seq_len, dim=1) for shift in (0, 1))
    return list(zip(inputs, labels))


def window_batches(ids: torch.Tensor, batch_size: int, seq_len: int, in_order: bool):
    if in_order:
        yield from itertools.cycle(epoch_of_windows(ids, batch_size, seq_len))
    windows = ids.unfold(0, seq_len + 1, 1)
    while True:
        chosen = windows[torch.randint(len(windows), (batch_size,), device=ids.device)]
        yield chosen[:, :-1], chosen[:, 1:]
