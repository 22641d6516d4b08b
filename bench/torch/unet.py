"""The twin of bench/experiments/unet_timed.star."""

import torch
from torch import nn

from images import classifier, conv_variables, image_batches
from twin import Data, Twin, norm_variables


class Block(nn.Sequential):
    def __init__(self, channels: int, width: int):
        super().__init__()
        for inputs in (channels, width):
            self.extend([nn.Conv2d(inputs, width, 3, padding=1, bias=False), nn.BatchNorm2d(width), nn.ReLU(inplace=True)])

    def variables(self, prefix: str) -> dict[str, torch.Tensor]:
        variables = {}
        for i in range(2):
            variables |= conv_variables(f"{prefix}/conv_{i}", self[3 * i]) | norm_variables(f"{prefix}/norm_{i}", self[3 * i + 1])
        return variables


class Level(nn.Module):
    def __init__(self, channels: int, widths: list[int]):
        super().__init__()
        width, below = widths[:2]
        self.encoder, self.decoder = Block(channels, width), Block(2 * width, width)
        self.lower = Level(width, widths[1:]) if len(widths) > 2 else Block(width, below)
        self.up = nn.ConvTranspose2d(below, width, 2, 2)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = self.encoder(x)
        return self.decoder(torch.cat([x, self.up(self.lower(nn.functional.max_pool2d(x, 2)))], 1))

    def variables(self, prefix: str) -> dict[str, torch.Tensor]:
        lower = self.lower.variables(f"{prefix}lower/" if isinstance(self.lower, Level) else f"{prefix}lower/bottom")
        blocks = self.encoder.variables(f"{prefix}encoder") | self.decoder.variables(f"{prefix}decoder")
        return lower | blocks | conv_variables(f"{prefix}lower/up", self.up)


def build(data: Data, width: int = 32) -> Twin:
    top, output = Level(3, [width, 2 * width, 4 * width]), nn.Conv2d(width, 3, 1)
    net = classifier(data.device, top, output)
    return Twin(
        loss=lambda images, _: nn.functional.mse_loss(net(images), images),
        optimizer=torch.optim.SGD(net.parameters(), lr=0.01, momentum=0.9, fused=True),
        batches=image_batches(data, "made-up/unet-images.gz", "made-up/unet-labels.gz", 8),
        variables=top.variables("net/") | conv_variables("net/output", output),
    )
