"""The twin of experiments/gpt_tiny.star."""

import math

import torch
from torch import nn

from twin import Data, Twin, dense_variables, norm_variables, token_loss, window_batches

VOCABULARY, HEADS, BATCH_SIZE = 65, 4, 12
WARMUP_STEPS = 100


class Block(nn.Module):
    def __init__(self, dim):
        super().__init__()
        self.attention_norm, self.dense_norm = nn.LayerNorm(dim), nn.LayerNorm(dim)
        self.query_key_value, self.output = nn.Linear(dim, 3 * dim), nn.Linear(dim, dim)
        self.widen, self.narrow = nn.Linear(dim, 4 * dim), nn.Linear(4 * dim, dim)

    def forward(self, x):
        # [B T 3D] to three of [B HEADS T D/HEADS]
        projected = self.query_key_value(self.attention_norm(x)).unflatten(2, (3, HEADS, -1))
        heads = nn.functional.scaled_dot_product_attention(*(p.transpose(1, 2) for p in projected.unbind(2)), is_causal=True)
        x = x + self.output(heads.transpose(1, 2).flatten(2))
        return x + self.narrow(nn.functional.gelu(self.widen(self.dense_norm(x))))

    def variables(self, scope):
        dim = self.output.in_features
        attention, dense = f"{scope}/residual_0", f"{scope}/residual_1"
        named = norm_variables(f"{attention}/layer_norm_0", self.attention_norm)
        for i, name in enumerate(["query", "key", "value"]):
            named |= dense_variables(f"{attention}/self_attention_0/{name}", self.query_key_value, slice(i * dim, (i + 1) * dim))
        return (
            named
            | dense_variables(f"{attention}/self_attention_0/output", self.output)
            | norm_variables(f"{dense}/layer_norm_0", self.dense_norm)
            | dense_variables(f"{dense}/dense_0", self.widen)
            | dense_variables(f"{dense}/dense_1", self.narrow)
        )


class Transformer(nn.Module):
    def __init__(self, dim, depth, context):
        super().__init__()
        self.embedding = nn.Parameter(torch.empty(VOCABULARY, dim))
        self.positions = nn.Parameter(torch.empty(context, dim))
        self.blocks = nn.Sequential(*(Block(dim) for _ in range(depth)))
        self.norm = nn.LayerNorm(dim)
        self.output_bias = nn.Parameter(torch.empty(VOCABULARY))
        for name, parameter in self.named_parameters():
            if name.endswith("bias"):
                nn.init.zeros_(parameter)
            elif parameter.ndim == 2:
                nn.init.normal_(parameter, std=0.02)

    def forward(self, inputs, labels):
        x = self.norm(self.blocks(nn.functional.embedding(inputs, self.embedding) + self.positions))
        return token_loss(nn.functional.linear(x, self.embedding, self.output_bias), labels)

    def variables(self):
        named = {"embedding/w": self.embedding, "position_embedding_0/w": self.positions, "output/b": self.output_bias}
        for i, block in enumerate(self.blocks):
            named |= block.variables(f"sequential_{i}")
        return named | norm_variables("layer_norm_0", self.norm)


def warm_cosine(step: int, total_steps: int) -> float:
    if step < WARMUP_STEPS:
        return (step + 1) / WARMUP_STEPS
    done = min((step - WARMUP_STEPS) / (total_steps - WARMUP_STEPS), 1)
    return 0.1 + 0.9 * (1 + math.cos(math.pi * done)) / 2


def build(data: Data, dim=128, depth=4, context=64) -> Twin:
    return on_shakespeare(Transformer(dim, depth, context), data, context, total_steps=2000)


def on_shakespeare(net: nn.Module, data: Data, context: int, total_steps: int) -> Twin:
    net.to(data.device)
    text = data.find("tinyshakespeare/input.txt").read_text(encoding="utf-8")
    _, ids = torch.tensor([ord(char) for char in text]).unique(return_inverse=True)
    return Twin(
        loss=net,
        optimizer=torch.optim.Adam(net.parameters(), lr=1e-3, betas=(0.9, 0.99), fused=True),
        batches=window_batches(ids[: int(0.9 * len(ids))].to(data.device), BATCH_SIZE, context, data.in_order),
        variables=net.variables(),
        schedule=lambda step: warm_cosine(step, total_steps),
        clip_norm=1.0,
    )
