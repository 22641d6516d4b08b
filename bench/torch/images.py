"""What the twins that classify images have in common."""

import gzip
import struct
from pathlib import Path

import torch
from torch import nn

from twin import Data


def read_idx(path: Path) -> torch.Tensor:
    content = bytearray(gzip.decompress(path.read_bytes()))
    rank = content[3]
    dims = struct.unpack_from(f">{rank}I", content, 4)
    return torch.frombuffer(content, dtype=torch.uint8, offset=4 + 4 * rank).view(dims)


def image_batches(data: Data, images_file: str, labels_file: str, batch_size: int):
    """Shuffles each epoch. Indexing one tensor is far faster than a DataLoader."""
    images, labels = (read_idx(data.find(name)).to(data.device) for name in (images_file, labels_file))
    images = images.view(*images.shape[:3], -1)
    while True:
        for rows in torch.randperm(len(images), device=images.device).split(batch_size):
            yield images[rows].to(torch.get_default_dtype()).div_(255).permute(0, 3, 1, 2), labels[rows].long()


class FlattenChannelsLast(nn.Module):
    """Flattens in memory order, which needs no copy and is lingo's order too."""

    def forward(self, x):
        return x.permute(0, 2, 3, 1).flatten(1)


def classifier(device: torch.device, *layers: nn.Module) -> nn.Sequential:
    """Chains the layers, channels last, and initialises them as lingo does."""
    net = nn.Sequential(*layers).to(device, memory_format=torch.channels_last)
    for layer in net.modules():
        if isinstance(layer, (nn.Conv2d, nn.ConvTranspose2d, nn.Linear)):
            nn.init.xavier_uniform_(layer.weight)
            if layer.bias is not None:
                nn.init.zeros_(layer.bias)
    return net


def class_loss(net: nn.Module):
    return lambda images, labels: nn.functional.cross_entropy(net(images), labels)


def conv_variables(scope: str, layer: nn.Conv2d | nn.ConvTranspose2d):
    bias = {} if layer.bias is None else {f"{scope}/b": layer.bias}
    return {f"{scope}/w": layer.weight.permute(2, 3, 1, 0)} | bias
