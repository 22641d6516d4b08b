"""The twin of bench/experiments/gpt2_timed.star. It needs only torch."""

import torch
from torch import nn
from torch.nn import functional as F

from twin import Data, Twin, dense_variables, norm_variables, token_loss, window_batches


class Dense(nn.Linear):
    """Is several layers side by side, each with an adapter of its own if there is a rank."""

    def __init__(self, inputs: int, outputs: int, rank: int, parts: int = 1):
        super().__init__(inputs, parts * outputs)
        self.rank, self.outputs = rank, outputs
        nn.init.normal_(self.weight, std=0.02)
        nn.init.zeros_(self.bias)
        if rank:
            self.lora_a = nn.Parameter(torch.empty(parts * rank, inputs).uniform_(-(inputs**-0.5), inputs**-0.5))
            self.lora_b = nn.Parameter(torch.zeros(parts, outputs, rank))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y = super().forward(x)
        if not self.rank:
            return y
        narrow = (2 * F.linear(x, self.lora_a)).split(self.rank, dim=-1)
        return y + torch.cat([F.linear(part, b) for part, b in zip(narrow, self.lora_b.unbind())], dim=-1)

    def variables(self, *scopes: str) -> dict[str, torch.Tensor]:
        named = {}
        for i, scope in enumerate(scopes):
            named |= dense_variables(scope, self, slice(i * self.outputs, (i + 1) * self.outputs))
            if self.rank:
                named |= {f"{scope}/w/lora_a": self.lora_a[i * self.rank : (i + 1) * self.rank].T, f"{scope}/w/lora_b": self.lora_b[i].T}
        return named


def causal(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
    return F.scaled_dot_product_attention(q, k, v, is_causal=True)


class Block(nn.Module):
    def __init__(self, dim: int, heads: int, rank: int):
        super().__init__()
        self.heads = heads
        self.attention_norm, self.mlp_norm = nn.LayerNorm(dim), nn.LayerNorm(dim)
        self.query_key_value, self.output = Dense(dim, dim, rank, parts=3), Dense(dim, dim, rank)
        self.up, self.down = Dense(dim, 4 * dim, rank), Dense(4 * dim, dim, rank)

    def forward(self, x: torch.Tensor, attend=causal) -> torch.Tensor:
        # [B T 3D] to three of [B heads T D/heads]
        projected = self.query_key_value(self.attention_norm(x)).unflatten(2, (3, self.heads, -1))
        x = x + self.output(attend(*(p.transpose(1, 2) for p in projected.unbind(2))).transpose(1, 2).flatten(2))
        return x + self.down(F.gelu(self.up(self.mlp_norm(x)), approximate="tanh"))

    def variables(self, scope: str) -> dict[str, torch.Tensor]:
        heads = f"{scope}/attention/heads"
        return (
            norm_variables(f"{scope}/attention/norm", self.attention_norm)
            | self.query_key_value.variables(f"{heads}/query", f"{heads}/key", f"{heads}/value")
            | self.output.variables(f"{heads}/output")
            | norm_variables(f"{scope}/mlp/norm", self.mlp_norm)
            | self.up.variables(f"{scope}/mlp/up")
            | self.down.variables(f"{scope}/mlp/down")
        )


class GPT2(nn.Module):
    def __init__(self, dim: int = 768, depth: int = 12, heads: int = 12, context: int = 1024, vocab_size: int = 50257, rank: int = 0):
        super().__init__()
        self.vocab_size = vocab_size
        # Tensor cores are fastest on a multiple of 64 rows. The logits of the further ones are dropped.
        self.embedding = nn.Parameter(0.02 * torch.randn(-(-vocab_size // 64) * 64, dim))
        self.positions = nn.Parameter(0.02 * torch.randn(context, dim))
        self.blocks = nn.Sequential(*(Block(dim, heads, rank) for _ in range(depth)))
        self.norm = nn.LayerNorm(dim)
        for name, parameter in self.named_parameters():
            parameter.requires_grad_(not rank or "lora" in name)

    def logits(self, x: torch.Tensor) -> torch.Tensor:
        return F.linear(self.norm(x), self.embedding)[..., : self.vocab_size]

    def forward(self, inputs: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        return token_loss(self.logits(self.blocks(F.embedding(inputs, self.embedding) + self.positions)), labels)

    def variables(self) -> dict[str, torch.Tensor]:
        named = {"embedding/w": self.embedding[: self.vocab_size], "positions/w": self.positions} | norm_variables("norm", self.norm)
        for i, block in enumerate(self.blocks):
            named |= block.variables(f"block_{i}")
        return named


def build(data: Data, batch_size: int = 16, **sizes: int) -> Twin:
    net = GPT2(**sizes).to(data.device)
    text = data.find("made-up/gpt2.txt").read_text(encoding="utf-8")
    _, ids = torch.frombuffer(bytearray(text.encode("utf-32-le")), dtype=torch.int32).unique(return_inverse=True)
    return Twin(
        loss=net,
        optimizer=torch.optim.AdamW([p for p in net.parameters() if p.requires_grad], lr=3e-4, fused=True),
        batches=window_batches(ids.to(data.device), batch_size, len(net.positions), in_order=True),
        variables=net.variables(),
        clip_norm=1.0,
    )
