"""Prints the tokens a second of transformers: generate.py MODEL DTYPE THREADS PROMPT_TOKENS GENERATED_TOKENS."""

import json
import statistics
import sys
import time
from collections.abc import Callable

import torch
from transformers import AutoModelForCausalLM


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


@torch.inference_mode()
def measure(name: str, dtype: str, prompt_tokens: int, generated_tokens: int) -> dict[str, float]:
    model = AutoModelForCausalLM.from_pretrained(name, dtype=getattr(torch, dtype))
    prompt = torch.arange(prompt_tokens)[None]
    reading = [seconds(lambda: model(prompt, logits_to_keep=1)) for _ in range(4)][1:]
    step = model(prompt[:, :1])

    def write() -> None:  # A bare loop is faster than model.generate.
        nonlocal step
        step = model(step.logits.argmax(-1), past_key_values=step.past_key_values)

    writing = [seconds(write) for _ in range(generated_tokens // 2)]
    return {"Prompt": prompt_tokens / statistics.median(reading), "Generation": 1 / statistics.median(writing)}


if __name__ == "__main__":
    torch.set_num_threads(int(sys.argv[3]))
    json.dump(measure(sys.argv[1], sys.argv[2], int(sys.argv[4]), int(sys.argv[5])), sys.stdout)
