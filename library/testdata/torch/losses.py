"""Writes the data of losses.star to a folder (write FOLDER), or compares its runs there with PyTorch (compare FOLDER)."""

import json
import struct
import sys
from pathlib import Path

import numpy as np
import torch
from sklearn import metrics
from torch import nn

folder = Path(sys.argv[2])
torch.manual_seed(0)
DATA = {
    "vectors": torch.randn(24, 6),
    "images": torch.randn(24, 4, 5, 6),
    "class": torch.randint(3, (24,)),
    "soft": torch.randn(24, 3).softmax(-1),
    "several": torch.randint(2, (24, 3)).float(),
    "pixels": torch.randint(3, (24, 4, 5)),
    "masks": torch.randint(2, (24, 4, 5, 3)).float(),
    "values": torch.randn(24, 3) * torch.tensor([1.0, 4.0, 9.0]) + 20,
}
DATA["void"] = DATA["pixels"].masked_fill(torch.rand(24, 4, 5) < 0.3, 255)
DATA["void"][7:14] = 255  # a whole batch of evaluation
if sys.argv[1] == "write":
    for name, array in DATA.items():
        np.save(folder / name, array.numpy())
    sys.exit()

WEIGHTS = torch.tensor([0.5, 3.0, 1.25])
MEAN, DEVIATION = DATA["values"].mean(), DATA["values"].std(correction=0)


def entropy(**options):
    return lambda z, y: nn.CrossEntropyLoss(**options)(z.movedim(-1, 1), y)


def dice(p, y, smooth):
    return (1 - (2 * (p * y).sum((1, 2)) + smooth) / ((p + y).sum((1, 2)) + smooth)).mean()


def dice_and_entropy(z, y):
    kept = (y != 255)[..., None]
    p, hot = z.softmax(-1) * kept, nn.functional.one_hot(y % 255, 3) * kept
    each = (1 - (2 * (p * hot).sum((1, 2)) + 1e-5) / ((p + hot).sum((1, 2)) + 1e-5)).mean(-1)
    return 1.5 * (each * kept.sum((1, 2, 3))).sum() / kept.sum() + 0.5 * entropy(ignore_index=255)(z, y)


def standard(loss):
    return lambda z, y: loss(z, (y - MEAN) / DEVIATION)


def compare(run, labels, loss, **logged):
    y = DATA[labels]
    x = DATA["images" if y.dim() > 2 else "vectors"]
    w, b = torch.full((6, 3), 0.25, requires_grad=True), torch.zeros(3, requires_grad=True)
    optimizer = torch.optim.SGD([w, b], 0.5)
    for _ in range(10):
        optimizer.zero_grad()
        loss(x @ w + b, y).backward()
        optimizer.step()

    data = (folder / run / "checkpoints" / "step-00000010.safetensors").read_bytes()
    (size,) = struct.unpack("<Q", data[:8])
    header, body = json.loads(data[8 : 8 + size]), bytearray(data[8 + size :])
    for name, want in {"output/w": w, "output/b": b}.items():
        got = torch.frombuffer(body[slice(*header[name]["data_offsets"])], dtype=torch.float32)
        torch.testing.assert_close(got, want.detach().flatten(), rtol=0, atol=2e-6, msg=lambda m: f"{run} {name}: {m}")

    last = json.loads((folder / run / "metrics.jsonl").read_text().splitlines()[-1])
    for name, measure in {"loss": loss, **logged}.items():
        np.testing.assert_allclose(last[name], float(measure((x @ w + b).detach(), y)), rtol=1e-5, err_msg=f"{run} {name}")


both = entropy(label_smoothing=0.2, weight=WEIGHTS)
compare("smoothed", "class", entropy(label_smoothing=0.1), cross_entropy=entropy())
compare("weighted", "class", both, cross_entropy=entropy(), accuracy=lambda z, y: metrics.accuracy_score(y, z.argmax(-1)))
compare("soft", "soft", both, cross_entropy=entropy(), accuracy=lambda z, y: metrics.accuracy_score(y.argmax(-1), z.argmax(-1)))
compare(
    "binary",
    "several",
    nn.BCEWithLogitsLoss(),
    accuracy=lambda z, y: 1 - metrics.hamming_loss(y, z > 0),
    f1=lambda z, y: metrics.f1_score(y, z > 0, average="macro"),
    auc=lambda z, y: metrics.roc_auc_score(y, z),
)
compare("binary_weighted", "several", nn.BCEWithLogitsLoss(pos_weight=WEIGHTS), **{"loss/cross_entropy": nn.BCEWithLogitsLoss()})
compare("pixels", "pixels", both, cross_entropy=entropy(), f1=lambda z, y: metrics.f1_score(y.flatten(), z.argmax(-1).flatten(), average="macro"))
compare("dice", "pixels", lambda z, y: dice(z.softmax(-1), nn.functional.one_hot(y), 1e-5))
compare(
    "void",
    "void",
    entropy(label_smoothing=0.2, weight=WEIGHTS, ignore_index=255),
    accuracy=lambda z, y: metrics.accuracy_score(y[y != 255], z.argmax(-1)[y != 255]),
    iou=lambda z, y: metrics.jaccard_score(y[y != 255], z.argmax(-1)[y != 255], average="macro"),
)
compare("void_sum", "void", dice_and_entropy)
compare("sigmoid_sum", "masks", lambda z, y: dice(z.sigmoid(), y, 1e-5) + nn.BCEWithLogitsLoss()(z, y))
compare("dice_sigmoid", "masks", lambda z, y: dice(z.sigmoid(), y, 1))
compare("squared", "values", standard(nn.MSELoss()), r2=lambda z, y: metrics.r2_score(y, z * DEVIATION + MEAN))
compare("huber", "values", standard(nn.HuberLoss(delta=0.7)), mae=lambda z, y: (z * DEVIATION + MEAN - y).abs().mean())
