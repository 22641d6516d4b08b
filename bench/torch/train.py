"""Trains one twin, and prints train records like those of lingo's metrics.jsonl.

Each line of the standard input starts a round of --steps, which goes on from the last.
"""

import argparse
import functools
import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

import torch

import ddp
import finetune
import gpt2
import gpt_tiny
import lenet5
import llama_tiny
import mlp
import mobilenet
import ptb
import resnet
import unet
from graphed import Graphed
from twin import Data, Twin

# Each is named as its .star file, and is as fast as PyTorch allows.
MODELS = {module.__name__: module.build for module in (lenet5, gpt2, gpt_tiny, llama_tiny, resnet, unet, mobilenet, mlp)}
MODELS |= {"ptb_small": ptb.build_small, "ptb_gru": ptb.build_gru, "ptb_medium": ptb.build_medium}
MODELS |= {"distilbert_tuned": finetune.build_distilbert, "gpt2_lora": finetune.build_gpt2_lora}


def parse_args():
    parser = argparse.ArgumentParser(description=__doc__, add_help=False)
    parser.add_argument("--device", type=torch.device, default="cpu")
    parser.add_argument("--describe", action="store_true", help="only print the version and the device")
    args, _ = parser.parse_known_args()
    if args.describe:
        return args
    parser.add_argument("--help", action="help")
    parser.add_argument("model", choices=MODELS)
    parser.add_argument("--arg", action="append", default=[], metavar="NAME=INTEGER", help="a size of the model")
    parser.add_argument("--data", required=True, help="folders of data sets, listed as in $PATH")
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--ranks", type=int, default=1, help="processes, each with a batch of its own")
    parser.add_argument("--steps", type=int, required=True)
    parser.add_argument("--interval", type=int, required=True, help="steps per record")
    parser.add_argument("--compile", metavar="MODE", help="use torch.compile")
    parser.add_argument("--graph", action="store_true", help="replay the whole step, with the optimizer, as one CUDA graph")
    parser.add_argument("--tf32", action="store_true", help="allow TF32, in cuBLAS and cuDNN alike")
    parser.add_argument("--autocast", action="store_true", help="compute in bfloat16 where autocast does")
    parser.add_argument("--float64", action="store_true", help="compute in float64, as a reference")
    parser.add_argument("--weights", type=Path, help="a checkpoint of lingo's to start from")
    parser.add_argument("--in-order", action="store_true", help="take no random windows of a text, and drop nothing out")
    return parser.parse_args()


def describe(device: torch.device) -> str:
    if device.type == "cpu":
        return f"PyTorch {torch.__version__}, {'with' if torch.backends.mkl.is_available() else 'without'} MKL"
    if not torch.cuda.is_available():
        raise SystemExit(f"PyTorch {torch.__version__} cannot use a GPU")
    return f"PyTorch {torch.__version__} on {torch.cuda.get_device_name(device)}"


@torch.no_grad()
def load_weights(twin: Twin, checkpoint: Path):
    from safetensors.torch import load_file  # timing a twin does not need it

    saved = load_file(checkpoint)
    for name, view in twin.variables.items():
        view.copy_(saved[name].view(view.shape))


def clip(parameters: list[torch.Tensor], limit: float):
    """Is clip_grad_norm_, but row by row on the CPU, where the norm of a whole large float32 tensor errs by up to 6e-4."""
    if parameters[0].is_cuda:
        torch.nn.utils.clip_grad_norm_(parameters, limit, foreach=True)
        return
    rows = [torch.linalg.vector_norm(p.grad, dim=-1, keepdim=True).view(-1) for p in parameters]
    norm = torch.cat(rows).square().sum().sqrt()
    torch.nn.utils.clip_grads_with_norm_(parameters, limit, norm, foreach=True)


def take_step(twin: Twin, *batch: torch.Tensor) -> torch.Tensor:
    loss = twin.loss(*batch)
    (loss * twin.loss_scale).backward()
    if twin.clip_norm:
        clip(twin.optimizer.param_groups[0]["params"], twin.clip_norm)
    twin.optimizer.step()
    twin.optimizer.zero_grad()
    return loss.detach()


def graphed_step(twin: Twin, device: torch.device) -> Graphed:
    (group,) = twin.optimizer.param_groups
    if "capturable" in group:
        group["capturable"] = device.type == "cuda"
    if twin.schedule:  # A graph would keep a number for good.
        group["lr"] = torch.tensor(group["lr"], device=device)
    return Graphed(functools.partial(take_step, twin), device)


def train(twin: Twin, update: Callable[..., torch.Tensor], steps: int, interval: int):
    (group,) = twin.optimizer.param_groups
    rate = twin.optimizer.defaults["lr"]
    total, since = 0.0, time.perf_counter()
    for step in range(1, steps + 1):
        if isinstance(group["lr"], torch.Tensor):
            group["lr"].fill_(rate * twin.schedule(step - 1))
        elif twin.schedule:
            group["lr"] = rate * twin.schedule(step - 1)
        total = total + update(*next(twin.batches))
        if step % interval == 0:
            mean = total.item() / interval  # waits for the device, which like lingo it does only here
            now = time.perf_counter()
            step_ms = 1000 * (now - since) / interval
            print(json.dumps({"step": step, "mode": "train", "loss": mean, "step_ms": step_ms}), flush=True)
            total, since = 0.0, now


def serve(args: argparse.Namespace, rank: int):
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = args.tf32
    torch.backends.cudnn.benchmark = True
    # Threads inherit this when they start. lingo flushes denormals too.
    torch.set_flush_denormal(True)
    torch.set_num_threads(args.threads)
    torch.set_default_dtype(torch.float64 if args.float64 else torch.float32)
    torch.manual_seed(rank)
    folders = [Path(folder) for folder in args.data.split(os.pathsep) if folder]
    sizes = {name: int(value) for name, value in (arg.split("=") for arg in args.arg)}
    twin = MODELS[args.model](Data(folders, args.in_order, args.device), **sizes)
    if args.weights:
        load_weights(twin, args.weights)
    if args.autocast:
        twin = twin._replace(loss=torch.autocast(args.device.type, torch.bfloat16)(twin.loss))
    if args.compile:
        # PyTorch keeps what it compiles on disk, so only the first run waits for it.
        twin = twin._replace(loss=torch.compile(twin.loss, dynamic=False, mode=args.compile))
    rounds = sys.stdin
    if args.ranks > 1:
        twin, rounds = ddp.wrap(twin), ddp.rounds()
    update = graphed_step(twin, args.device) if args.graph else functools.partial(take_step, twin)
    for _ in rounds:
        train(twin, update, args.steps, args.interval)


def main():
    args = parse_args()
    if args.describe:
        print(describe(args.device))
    elif args.ranks > 1:
        ddp.run(args.ranks, lambda rank: serve(args, rank))
    else:
        serve(args, 0)


if __name__ == "__main__":
    main()
