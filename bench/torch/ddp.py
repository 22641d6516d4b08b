"""Trains a twin in several processes, with DistributedDataParallel over gloo."""

import multiprocessing
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import torch
import torch.distributed as dist
from torch import nn

from twin import Twin


class _Loss(nn.Module):
    """Is a twin's loss as a module, which is what DistributedDataParallel takes."""

    def __init__(self, twin: Twin):
        super().__init__()
        self.loss = twin.loss
        self.weights = nn.ParameterList(twin.optimizer.param_groups[0]["params"])

    def forward(self, *batch):
        return self.loss(*batch)


def wrap(twin: Twin) -> Twin:
    return twin._replace(loss=nn.parallel.DistributedDataParallel(_Loss(twin), gradient_as_bucket_view=True))


def rounds() -> Iterator[None]:
    """Yields on every rank, for each line that the first one reads."""
    while True:
        more = torch.tensor([dist.get_rank() == 0 and sys.stdin.readline() != ""], dtype=torch.int32)
        dist.broadcast(more, src=0)
        if not more.item():
            return
        yield


def _join(rank: int, size: int, store: Path, work: Callable[[int], None]):
    # The standard output is for the first rank's records, and gloo would print to it too.
    sys.stdout = open(os.dup(1) if rank == 0 else os.devnull, "w")
    os.dup2(2, 1)
    dist.init_process_group("gloo", init_method=store.as_uri(), rank=rank, world_size=size)
    work(rank)
    dist.destroy_process_group()


def run(size: int, work: Callable[[int], None]):
    """Calls work with each rank: the first here, and the others in processes of their own."""
    os.environ["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
    with tempfile.TemporaryDirectory() as folder:
        store, forking = Path(folder) / "store", multiprocessing.get_context("fork")
        others = [forking.Process(target=_join, args=(rank, size, store, work), daemon=True) for rank in range(1, size)]
        for process in others:
            process.start()
        _join(0, size, store, work)
        for process in others:
            process.join()
