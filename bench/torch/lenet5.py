"""The twin of experiments/lenet5.star."""

import gzip
import struct
from pathlib import Path

import torch
from torch import nn

from twin import Data, Twin, dense_variables


def read_idx(path: Path) -> torch.Tensor:
    content = bytearray(gzip.decompress(path.read_bytes()))
    rank = content[3]
    dims = struct.unpack_from(f">{rank}I", content, 4)
    return torch.frombuffer(content, dtype=torch.uint8, offset=4 + 4 * rank).view(dims)


def image_batches(images: torch.Tensor, labels: torch.Tensor, batch_size: int):
    """Shuffles each epoch. Indexing one tensor is far faster than a DataLoader."""
    while True:
        for rows in torch.randperm(len(images), device=images.device).split(batch_size):
            pixels = images[rows].unsqueeze(3).float().div_(255)
            yield pixels.permute(0, 3, 1, 2), labels[rows].long()


class FlattenChannelsLast(nn.Module):
    """Flattens in memory order, which needs no copy and is lingo's order too."""

    def forward(self, x):
        return x.permute(0, 2, 3, 1).flatten(1)


def conv_variables(scope: str, layer: nn.Conv2d):
    return {f"{scope}/w": layer.weight.permute(2, 3, 1, 0), f"{scope}/b": layer.bias}


def build(data: Data) -> Twin:
    net = nn.Sequential(
        nn.Conv2d(1, 20, 5, padding=2),
        nn.ReLU(inplace=True),
        nn.MaxPool2d(2),
        nn.Conv2d(20, 50, 5, padding=2),
        nn.ReLU(inplace=True),
        nn.MaxPool2d(2),
        FlattenChannelsLast(),
        nn.Linear(7 * 7 * 50, 300),
        nn.ReLU(inplace=True),
        nn.Linear(300, 10),
    ).to(data.device, memory_format=torch.channels_last)
    for layer in net:
        if isinstance(layer, (nn.Conv2d, nn.Linear)):
            nn.init.xavier_uniform_(layer.weight)
            nn.init.zeros_(layer.bias)
    return Twin(
        loss=lambda images, labels: nn.functional.cross_entropy(net(images), labels),
        optimizer=torch.optim.Adam(net.parameters(), lr=1e-3, fused=True),
        batches=image_batches(
            read_idx(data.find("fashion-mnist/train-images-idx3-ubyte.gz")).to(data.device),
            read_idx(data.find("fashion-mnist/train-labels-idx1-ubyte.gz")).to(data.device),
            batch_size=256,
        ),
        variables=conv_variables("conv2d_0", net[0])
        | conv_variables("conv2d_1", net[3])
        | dense_variables("dense_0", net[7])
        | dense_variables("output", net[9]),
    )
