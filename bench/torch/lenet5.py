"""The twin of experiments/lenet5.star."""

import torch
from torch import nn

from images import FlattenChannelsLast, class_loss, classifier, conv_variables, image_batches
from twin import Data, Twin, dense_variables


def build(data: Data) -> Twin:
    net = classifier(
        data.device,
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
    )
    return Twin(
        loss=class_loss(net),
        optimizer=torch.optim.Adam(net.parameters(), lr=1e-3, fused=True),
        batches=image_batches(data, "fashion-mnist/train-images-idx3-ubyte.gz", "fashion-mnist/train-labels-idx1-ubyte.gz", 256),
        variables=conv_variables("conv2d_0", net[0])
        | conv_variables("conv2d_1", net[3])
        | dense_variables("dense_0", net[7])
        | dense_variables("output", net[9]),
    )
