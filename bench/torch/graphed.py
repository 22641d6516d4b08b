"""Replays a whole step as one CUDA graph."""

from collections.abc import Callable

import torch

# Compiling, tuning and making the optimizer's state must all be over before a capture.
WARMUP_CALLS = 3


class Graphed:
    """Wraps a function from tensors to a tensor, whose result is valid until the next call.

    On the CPU, which only tests use, a replay calls the function on the same buffers.
    """

    def __init__(self, function: Callable[..., torch.Tensor], device: torch.device):
        self.function, self.on_gpu, self.calls = function, device.type == "cuda", 0
        self.stream = torch.cuda.Stream() if self.on_gpu else None
        self.inputs: list[torch.Tensor] = []
        self.replay: Callable[[], torch.Tensor] | None = None

    def __call__(self, *inputs: torch.Tensor) -> torch.Tensor:
        self.inputs = self.inputs or [tensor.clone() for tensor in inputs]
        if [tensor.shape for tensor in inputs] != [tensor.shape for tensor in self.inputs]:
            return self.function(*inputs)
        for buffer, tensor in zip(self.inputs, inputs):
            buffer.copy_(tensor)
        self.calls += 1
        if self.calls <= WARMUP_CALLS:
            return self.warm_up()
        self.replay = self.replay or self.capture()
        return self.replay()

    def warm_up(self) -> torch.Tensor:
        if not self.on_gpu:
            return self.function(*self.inputs)
        torch.cuda.synchronize()
        with torch.cuda.stream(self.stream):  # that of the capture, which autograd remembers
            result = self.function(*self.inputs)
        torch.cuda.synchronize()
        return result

    def capture(self) -> Callable[[], torch.Tensor]:
        if not self.on_gpu:
            return lambda: self.function(*self.inputs)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=self.stream):
            result = self.function(*self.inputs)

        def replay() -> torch.Tensor:
            graph.replay()
            return result

        return replay
