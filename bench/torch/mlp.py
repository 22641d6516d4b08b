"""The twin of bench/experiments/mlp.star."""

import itertools

import torch
from torch import nn

from images import FlattenChannelsLast, class_loss, classifier, image_batches
from twin import Data, Twin, dense_variables

WIDTHS = 27 * 29, 1001, 517, 259, 67


def build(data: Data) -> Twin:
    hidden, output = [nn.Linear(*pair) for pair in itertools.pairwise(WIDTHS)], nn.Linear(WIDTHS[-1], 10)
    net = classifier(data.device, FlattenChannelsLast(), *(nn.Sequential(layer, nn.ReLU(inplace=True)) for layer in hidden), output)
    variables = dense_variables("output", output)
    for i, layer in enumerate(hidden):
        variables |= dense_variables(f"dense_{i}", layer)
    return Twin(
        loss=class_loss(net),
        optimizer=torch.optim.SGD(net.parameters(), lr=0.01, momentum=0.9, fused=True),
        batches=image_batches(data, "made-up/mlp-images.gz", "made-up/mlp-labels.gz", 250),
        variables=variables,
    )
