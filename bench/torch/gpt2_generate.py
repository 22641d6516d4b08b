"""Generates greedily with the twin of gpt2_timed.star, and prints the ids and the milliseconds for a token.

Each line of the standard input starts a text anew. As in lingo, each token reaches the host before the next is begun.
"""

import argparse
import functools
import json
import sys
import time
from pathlib import Path

import torch
from torch.nn import functional as F

from gpt2 import GPT2
from graphed import Graphed


class Decoder:
    """Keeps keys and values in a cache of a fixed size, so that every token is the same graph."""

    def __init__(self, net: GPT2):
        self.net = net
        (context, dim), heads = net.positions.shape, net.blocks[0].heads
        self.caches = [[net.positions.new_zeros(1, heads, context, dim // heads) for _ in "kv"] for _ in net.blocks]
        self.position = torch.zeros(1, dtype=torch.long, device=net.positions.device)
        self.places = torch.arange(context, device=net.positions.device)

    def attend(self, keys: torch.Tensor, values: torch.Tensor, q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
        keys[:, :, self.position], values[:, :, self.position] = k, v
        # For one query, the compiler makes faster kernels of this than scaled_dot_product_attention has.
        scores = (q * keys).sum(-1, keepdim=True) * q.shape[-1] ** -0.5
        weights = scores.masked_fill((self.places > self.position)[:, None], -torch.inf).softmax(2)
        return (weights * values).sum(2, keepdim=True)

    def step(self, token: torch.Tensor) -> torch.Tensor:
        x = F.embedding(token, self.net.embedding) + self.net.positions[self.position]
        for block, (keys, values) in zip(self.net.blocks, self.caches):
            x = block(x, functools.partial(self.attend, keys, values))
        self.position.add_(1)
        return self.net.logits(x).argmax(-1)


@torch.no_grad()
def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", type=torch.device, default="cpu")
    parser.add_argument("--arg", action="append", default=[], metavar="NAME=INTEGER", help="a size of the model")
    parser.add_argument("--tokens", type=int, required=True)
    parser.add_argument("--compile", metavar="MODE", help="use torch.compile")
    parser.add_argument("--graph", action="store_true", help="replay each token as one CUDA graph")
    parser.add_argument("--tf32", action="store_true")
    parser.add_argument("--weights", type=Path, help="a checkpoint of lingo's")
    args = parser.parse_args()
    torch.backends.cuda.matmul.allow_tf32 = args.tf32
    net = GPT2(**{name: int(value) for name, value in (arg.split("=") for arg in args.arg) if name != "batch_size"}).to(args.device)
    if args.weights:
        from safetensors.torch import load_file  # timing does not need it

        saved = load_file(args.weights)
        for name, view in net.variables().items():
            view.copy_(saved[name])
    decoder = Decoder(net)
    step = torch.compile(decoder.step, dynamic=False, mode=args.compile) if args.compile else decoder.step
    if args.graph:
        step = Graphed(step, args.device)
    for _ in sys.stdin:
        decoder.position.zero_()
        token, ids, times = decoder.position.new_zeros(1, 1), [], []
        for _ in range(args.tokens):
            token = step(token)
            ids.append(token.item())
            times.append(time.perf_counter())
        half = args.tokens // 2
        print(json.dumps({"ids": ids, "token_ms": 1000 * (times[-1] - times[half - 1]) / (args.tokens - half)}), flush=True)


if __name__ == "__main__":
    main()
