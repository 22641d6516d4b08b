"""Trains one twin, and prints train records like those of lingo's metrics.jsonl."""

import argparse
import json
import time
from pathlib import Path

import torch

from models import MODELS


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=MODELS)
    parser.add_argument("--data", type=Path, required=True, help="folder of data sets")
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--steps", type=int, required=True)
    parser.add_argument("--interval", type=int, required=True, help="steps per record")
    parser.add_argument("--compile", action="store_true", help="use torch.compile")
    parser.add_argument("--version", action="version", version=torch.__version__)
    args = parser.parse_args()

    # Threads inherit this when they start. lingo flushes denormals too.
    torch.set_flush_denormal(True)
    torch.set_num_threads(args.threads)
    torch.manual_seed(0)
    twin = MODELS[args.model](args.data)
    loss_of = torch.compile(twin.loss, dynamic=False) if args.compile else twin.loss

    total, since = 0.0, time.perf_counter()
    for step in range(1, args.steps + 1):
        loss = loss_of(*next(twin.batches))
        loss.backward()
        twin.optimizer.step()
        twin.optimizer.zero_grad()
        total += loss.item()
        if step % args.interval == 0:
            now = time.perf_counter()
            step_ms = 1000 * (now - since) / args.interval
            print(json.dumps({"step": step, "mode": "train", "loss": total / args.interval, "step_ms": step_ms}))
            total, since = 0.0, now


if __name__ == "__main__":
    main()
