"""Trains one twin, and prints train records like those of lingo's metrics.jsonl."""

import argparse
import json
import os
import time
from pathlib import Path

import torch

import gpt_tiny
import lenet5
import ptb_small
from twin import Data, Twin

# Each is named as its .star file, and is as fast as PyTorch allows.
MODELS = {module.__name__: module.build for module in (lenet5, ptb_small, gpt_tiny)}


def parse_args():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=MODELS)
    parser.add_argument("--data", required=True, help="folders of data sets, listed as in $PATH")
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--steps", type=int, required=True)
    parser.add_argument("--interval", type=int, required=True, help="steps per record")
    parser.add_argument("--compile", action="store_true", help="use torch.compile")
    parser.add_argument("--weights", type=Path, help="a checkpoint of lingo's to start from")
    parser.add_argument("--in-order", action="store_true", help="take no random windows of a text")
    parser.add_argument("--version", action="version", version=torch.__version__)
    return parser.parse_args()


@torch.no_grad()
def load_weights(twin: Twin, checkpoint: Path):
    from safetensors.torch import load_file  # timing a twin does not need it

    saved = load_file(checkpoint)
    for name, view in twin.variables.items():
        view.copy_(saved[name].view(view.shape))


def clip(parameters: list[torch.Tensor], limit: float):
    """Is clip_grad_norm_, but row by row: PyTorch's norm of a whole large float32 tensor errs by up to 6e-4."""
    rows = [torch.linalg.vector_norm(p.grad, dim=-1, keepdim=True).view(-1) for p in parameters]
    norm = torch.cat(rows).square().sum().sqrt()
    torch.nn.utils.clip_grads_with_norm_(parameters, limit, norm, foreach=True)


def train(twin: Twin, steps: int, interval: int):
    (group,) = twin.optimizer.param_groups
    rate = group["lr"]
    total, since = 0.0, time.perf_counter()
    for step in range(1, steps + 1):
        loss = twin.loss(*next(twin.batches))
        (loss * twin.loss_scale).backward()
        if twin.clip_norm:
            clip(group["params"], twin.clip_norm)
        if twin.schedule:
            group["lr"] = rate * twin.schedule(step - 1)
        twin.optimizer.step()
        twin.optimizer.zero_grad()
        total += loss.item()
        if step % interval == 0:
            now = time.perf_counter()
            step_ms = 1000 * (now - since) / interval
            print(json.dumps({"step": step, "mode": "train", "loss": total / interval, "step_ms": step_ms}))
            total, since = 0.0, now


def main():
    args = parse_args()
    # Threads inherit this when they start. lingo flushes denormals too.
    torch.set_flush_denormal(True)
    torch.set_num_threads(args.threads)
    torch.manual_seed(0)
    folders = [Path(folder) for folder in args.data.split(os.pathsep) if folder]
    twin = MODELS[args.model](Data(folders, args.in_order))
    if args.weights:
        load_weights(twin, args.weights)
    if args.compile:
        # PyTorch keeps what it compiles on disk, so only the first round waits for it.
        twin = twin._replace(loss=torch.compile(twin.loss, dynamic=False))
    train(twin, args.steps, args.interval)


if __name__ == "__main__":
    main()
