"""Works out Hessian-vector products in PyTorch, in float64: JSON in, JSON out.

Each model takes its variables in the order in which lingo's layers make them.
"""

import json
import sys

import torch
import torch.nn.functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel


def tensor(t):
    return torch.tensor(t["Data"], dtype=torch.float64).reshape(t["Shape"])


def dense(x, take):
    return x @ take() + take()


def convolutional(x, take):
    def conv(x, **options):
        return F.conv2d(x, take().permute(3, 2, 0, 1), take(), **options)

    x = conv(x.permute(0, 3, 1, 2), padding=1)
    x = F.max_pool2d(F.batch_norm(x, None, None, take(), take(), training=True).relu(), 3, 2)
    x = F.avg_pool2d(conv(x, padding=1).tanh(), 2, 1)
    return x.permute(0, 2, 3, 1).flatten(1)


def lstm(tokens, take):
    x = take()[tokens.long()]
    for _ in range(2):
        wx, b, wh = take(), take(), take()
        cell = torch.nn.LSTM(len(wx), len(wh), batch_first=True, dtype=torch.float64)
        weights = {"weight_ih_l0": wx.T, "weight_hh_l0": wh.T, "bias_ih_l0": b, "bias_hh_l0": torch.zeros_like(b)}
        x, _ = torch.func.functional_call(cell, weights, (x,))
    return x


def rotate(x):
    n = x.shape[-1] // 2
    angles = torch.arange(x.shape[-2])[:, None] * 10000 ** (-torch.arange(n, dtype=torch.float64) / n)
    turned = torch.complex(x[..., :n], x[..., n:]) * torch.exp(1j * angles)
    return torch.cat([turned.real, turned.imag], -1)


def attention(x, take, heads, turn=lambda x: x):
    q, k, v = (dense(x, take).unflatten(-1, (heads, -1)).transpose(1, 2) for _ in range(3))
    with sdpa_kernel(SDPBackend.MATH):  # The fused one has no second derivative.
        y = F.scaled_dot_product_attention(turn(q), turn(k), v, is_causal=True)
    return dense(y.transpose(1, 2).flatten(2), take)


def transformer(tokens, take):
    x = take()[tokens.long()] + take()
    width = x.shape[-1:]
    x = x + attention(F.layer_norm(x, width, take(), take()), take, 3)
    x = x + attention(F.rms_norm(x, width, take(), 2**-23), take, 2, rotate)
    return x + dense(F.gelu(dense(x, take)), take)


def product(request):
    batch = {f["Name"]: tensor(f) for f in request["Batch"]}
    model = {"convolutional": convolutional, "lstm": lstm, "transformer": transformer}[request["Model"]]

    def loss(*variables):
        take = iter(variables).__next__
        logits = dense(model(batch["inputs"], take), take)
        losses = F.cross_entropy(logits.movedim(-1, 1), batch["labels"].long(), reduction="none")
        if "lengths" in batch:
            losses = losses[torch.arange(losses.shape[1]) < batch["lengths"][:, None]]
        return losses.mean()

    _, parts = torch.autograd.functional.vhp(loss, *(tuple(map(tensor, request[key])) for key in ("Variables", "Tangents")))
    return torch.cat([part.flatten() for part in parts]).tolist()


json.dump([product(request) for request in json.load(sys.stdin)], sys.stdout)
