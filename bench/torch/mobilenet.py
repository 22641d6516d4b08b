"""The twin of bench/experiments/mobilenet.star."""

import torch
from torch import nn

from images import FlattenChannelsLast, class_loss, classifier, conv_variables, image_batches
from twin import Data, Twin, dense_variables, norm_variables


def build(data: Data, width: int = 32, stages: int = 4) -> Twin:
    convs, channels = {"conv2d_0": nn.Conv2d(3, width, 3, 2, 1, bias=False)}, width
    for i in range(2 * stages):
        stride, filters = 2 if i > 0 and i % 2 == 0 else 1, 2 * width << i // 2
        convs[f"depthwise_conv2d_{i}"] = nn.Conv2d(channels, channels, 3, stride, 1, groups=channels, bias=False)
        convs[f"conv2d_{i + 1}"] = nn.Conv2d(channels, filters, 1, bias=False)
        channels = filters
    norms, output = [nn.BatchNorm2d(conv.out_channels) for conv in convs.values()], nn.Linear(channels, 10)
    layers = [layer for pair in zip(convs.values(), norms) for layer in (*pair, nn.ReLU(inplace=True))]
    net = classifier(data.device, *layers, nn.AdaptiveAvgPool2d(1), FlattenChannelsLast(), output)
    variables = dense_variables("output", output)
    for i, (name, conv) in enumerate(convs.items()):
        variables |= conv_variables(name, conv) | norm_variables(f"batch_norm_{i}", norms[i])
    return Twin(
        loss=class_loss(net),
        optimizer=torch.optim.SGD(net.parameters(), lr=0.01, momentum=0.9, fused=True),
        batches=image_batches(data, "made-up/mobilenet-images.gz", "made-up/mobilenet-labels.gz", 32),
        variables=variables,
    )
