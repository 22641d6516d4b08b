"""The twin of experiments/llama_tiny.star."""

import math

import torch
from torch import nn

from gpt_tiny import HEADS, VOCABULARY, on_shakespeare
from twin import Data, Twin, token_loss

EPSILON, ROTARY_BASE = 1e-5, 10000


class Rotary(nn.Module):
    """Turns [B T HEADS width]. Element i of a head's first half pairs with element i of its second."""

    def __init__(self, width, context):
        super().__init__()
        angles = torch.outer(torch.arange(context), ROTARY_BASE ** (-torch.arange(0, width, 2) / width))[:, None]
        self.register_buffer("cos", torch.cat([angles.cos(), angles.cos()], -1))
        self.register_buffer("sin", torch.cat([-angles.sin(), angles.sin()], -1))

    def forward(self, x):
        return torch.addcmul(x * self.cos, x.roll(x.shape[-1] // 2, -1), self.sin)


class Block(nn.Module):
    def __init__(self, dim, context):
        super().__init__()
        hidden = 16 * math.ceil(8 * dim / 3 / 16)
        self.attention_norm, self.dense_norm = nn.RMSNorm(dim, EPSILON), nn.RMSNorm(dim, EPSILON)
        self.query, self.key, self.value, self.output = (nn.Linear(dim, dim, bias=False) for _ in range(4))
        self.gate, self.up = (nn.Linear(dim, hidden, bias=False) for _ in range(2))
        self.down = nn.Linear(hidden, dim, bias=False)
        self.rotary = Rotary(dim // HEADS, context)

    def forward(self, x):
        h = self.attention_norm(x)
        q, k, v = (project(h).unflatten(2, (HEADS, -1)) for project in (self.query, self.key, self.value))
        by_head = (p.transpose(1, 2) for p in (self.rotary(q), self.rotary(k), v))
        x = x + self.output(nn.functional.scaled_dot_product_attention(*by_head, is_causal=True).transpose(1, 2).flatten(2))
        h = self.dense_norm(x)
        return x + self.down(nn.functional.silu(self.gate(h)) * self.up(h))

    def variables(self, attention, dense):
        named = {f"{attention}/norm/scale": self.attention_norm.weight, f"{dense}/norm/scale": self.dense_norm.weight}
        named |= {f"{attention}/inner/{name}": getattr(self, name).weight.T for name in ("query", "key", "value", "output")}
        return named | {f"{dense}/inner/{name}": getattr(self, name).weight.T for name in ("gate", "up", "down")}


class Llama(nn.Module):
    def __init__(self, dim, depth, context):
        super().__init__()
        self.embedding = nn.Parameter(torch.empty(VOCABULARY, dim))
        self.blocks = nn.Sequential(*(Block(dim, context) for _ in range(depth)))
        self.norm = nn.RMSNorm(dim, EPSILON)
        for parameter in self.parameters():
            if parameter.ndim == 2:
                nn.init.normal_(parameter, std=0.02)

    def forward(self, inputs, labels):
        x = self.norm(self.blocks(nn.functional.embedding(inputs, self.embedding)))
        return token_loss(nn.functional.linear(x, self.embedding), labels)

    def variables(self):
        named = {"embedding/w": self.embedding, "norm_0/scale": self.norm.weight}
        for i, block in enumerate(self.blocks):
            named |= block.variables(f"pre_norm_{2 * i}", f"pre_norm_{2 * i + 1}")
        return named


def build(data: Data, dim=128, depth=4, context=64) -> Twin:
    return on_shakespeare(Llama(dim, depth, context), data, context, total_steps=1000)
