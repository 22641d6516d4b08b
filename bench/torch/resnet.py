"""The twin of bench/experiments/resnet_timed.star."""

import torch
from torch import nn

from images import FlattenChannelsLast, class_loss, classifier, conv_variables, image_batches
from twin import Data, Twin, dense_variables, norm_variables


class NormedConv(nn.Sequential):
    def __init__(self, channels, filters, kernel=3, stride=1):
        super().__init__(nn.Conv2d(channels, filters, kernel, stride, (kernel - 1) // 2, bias=False), nn.BatchNorm2d(filters))

    def variables(self, prefix, ordinal=0):
        return conv_variables(f"{prefix}conv2d_{ordinal}", self[0]) | norm_variables(f"{prefix}batch_norm_{ordinal}", self[1])


class Block(nn.Module):
    def __init__(self, filters, halves):
        super().__init__()
        self.first = NormedConv(filters // 2, filters, 4, 2) if halves else NormedConv(filters, filters)
        self.second = NormedConv(filters, filters)
        self.shortcut = NormedConv(filters // 2, filters, 1, 2) if halves else None

    def forward(self, x):
        return self.second(self.first(x).relu_()).add_(x if self.shortcut is None else self.shortcut(x)).relu_()

    def variables(self, prefix):
        shortcut = {} if self.shortcut is None else self.shortcut.variables(f"{prefix}shortcut/")
        return self.first.variables(prefix) | self.second.variables(prefix, 1) | shortcut


def build(data: Data, width=16, blocks=3) -> Twin:
    stem, output = NormedConv(3, width), nn.Linear(4 * width, 10)
    stages = [Block(width << stage, stage > 0 and i == 0) for stage in range(3) for i in range(blocks)]
    net = classifier(data.device, stem, nn.ReLU(inplace=True), *stages, nn.AdaptiveAvgPool2d(1), FlattenChannelsLast(), output)
    variables = stem.variables("") | dense_variables("output", output)
    for i, block in enumerate(stages):
        variables |= block.variables(f"residual_{i}/")
    return Twin(
        loss=class_loss(net),
        optimizer=torch.optim.SGD(net.parameters(), lr=0.01, momentum=0.9, fused=True),
        batches=image_batches(data, "made-up/resnet-images.gz", "made-up/resnet-labels.gz", 64),
        variables=variables,
    )
