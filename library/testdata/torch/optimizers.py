"""Compares the runs of optimizers.star, in the folder that it is given, with PyTorch."""

import json
import struct
import sys
from pathlib import Path

import torch

RATE = 0.05


class Lion(torch.optim.Optimizer):
    """Algorithm 2 of the paper, since PyTorch has none."""

    def __init__(self, weights):
        super().__init__(weights, {"lr": RATE, "weight_decay": 0.5})

    def step(self):
        for group in self.param_groups:
            for w in group["params"]:
                m = self.state[w].setdefault("m", torch.zeros_like(w))
                w.data -= group["lr"] * ((0.9 * m + 0.1 * w.grad).sign() + group["weight_decay"] * w.data)
                m.lerp_(w.grad, 1 - 0.8)


def grouped(optimizer, coupled=False, **options):
    """Three groups under one clipping. lingo adds an L2 penalty before it clips, and PyTorch's optimizers after."""

    def make(w):
        settings = {"wide": (0.25, 0.2), "tall": (0.5 * 3, 0.7), "vector": (1, 0)}
        groups = [{"params": [w[name]], "lr": RATE * factor, "weight_decay": 0 if coupled else decay} for name, (factor, decay) in settings.items()]

        def clip(*_):
            for name, (_, decay) in settings.items():
                w[name].grad += coupled * decay * w[name].data
            torch.nn.utils.clip_grad_norm_(w.values(), 2)

        made = optimizer(groups, **options)
        made.register_step_pre_hook(clip)
        return [made]

    return make


def muon(**options):
    return lambda w: [torch.optim.Muon([w["wide"], w["tall"]], RATE, **options), torch.optim.Adam([w["vector"]], RATE)]


def train(make):
    # PyTorch keeps a matrix as [outputs, inputs], the other way round.
    weights = {name: torch.full(shape, 0.25, requires_grad=True) for name, shape in {"wide": (9, 4), "tall": (3, 7), "vector": (5,)}.items()}
    optimizers = make(weights)
    for _ in range(10):
        for w in weights.values():
            w.grad = None
            (3 * w.t().flatten() + torch.arange(w.numel()) ** 2).sin().sum().backward()
        for optimizer in optimizers:
            optimizer.step()
    return {name: w.detach().t().flatten() for name, w in weights.items()}


def compare(run, make, within, bias=None):
    data = Path(sys.argv[1], run, "checkpoints", "step-00000010.safetensors").read_bytes()
    (size,) = struct.unpack("<Q", data[:8])
    header, body = json.loads(data[8 : 8 + size]), bytearray(data[8 + size :])
    for name, want in train(make).items():
        got = torch.frombuffer(body[slice(*header[name]["data_offsets"])], dtype=torch.float32)
        got = got + 0.25 * (name == bias)
        print(run, name, "differs by", (got - want).abs().max().item(), "after moving by", (want - 0.25).abs().max().item())
        torch.testing.assert_close(got, want, rtol=0, atol=within)


compare("lion", lambda w: [Lion(w.values())], 1e-6)
compare("adamw_groups", grouped(torch.optim.AdamW), 1e-5, bias="vector")
compare("lion_groups", grouped(Lion), 1e-5, bias="vector")
compare("momentum_groups", grouped(torch.optim.SGD, coupled=True, momentum=0.9), 1e-5, bias="vector")
# PyTorch orthogonalizes in bfloat16, which has 8 bits. Once it is kept in float32, only rounding is left.
compare("muon", muon(), 1e-2)
torch.Tensor.bfloat16 = torch.Tensor.clone
compare("muon", muon(), 1e-5)
compare("muon_varied", muon(momentum=0.5, nesterov=False, weight_decay=0.7, ns_steps=3, adjust_lr_fn="match_rms_adamw"), 1e-5)
