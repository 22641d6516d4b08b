"""Decodes with transformers. It reads a list of jobs as JSON, and prints the ids and the seconds of each."""

import functools
import json
import sys
import time
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer


@functools.cache
def load(folder: str) -> tuple[Any, Any]:
    translates = AutoConfig.from_pretrained(folder).is_encoder_decoder
    model = (AutoModelForSeq2SeqLM if translates else AutoModelForCausalLM).from_pretrained(folder, dtype=torch.float32)
    tokenizer = AutoTokenizer.from_pretrained(folder, padding_side="right" if translates else "left")
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    return model, tokenizer


def run(job: dict[str, Any]) -> dict[str, Any]:
    model, tokenizer = load(job["Model"])
    options = job["Options"]
    settings = {"max_new_tokens": options["MaxTokens"], "num_beams": options["Beams"] or 1, "repetition_penalty": float(options["RepetitionPenalty"] or 1)}
    if options["LengthPenalty"] is not None:
        settings["length_penalty"] = float(options["LengthPenalty"])
    prompts = job["Prompts"]
    if job["Chat"]:
        prompts = [tokenizer.apply_chat_template([{"role": "user", "content": p}], tokenize=False, add_generation_prompt=True) for p in prompts]
    order = sorted(range(len(prompts)), key=lambda i: len(prompts[i]))
    ids: list[list[int]] = [[] for _ in prompts]
    began, size = time.perf_counter(), options["BatchSize"] or 32
    for first in range(0, len(order), size):
        some = order[first : first + size]
        batch = tokenizer([prompts[i] for i in some], return_tensors="pt", padding=True, add_special_tokens=not job["Chat"])
        rows = model.generate(**batch, do_sample=False, pad_token_id=tokenizer.pad_token_id, **settings)
        for i, row in zip(some, rows[:, 1 if model.config.is_encoder_decoder else batch.input_ids.shape[1] :].tolist()):
            ids[i] = row[: row.index(tokenizer.eos_token_id) + 1] if tokenizer.eos_token_id in row else row
    return {"IDs": ids, "Texts": tokenizer.batch_decode(ids, skip_special_tokens=True), "Seconds": time.perf_counter() - began}


if __name__ == "__main__":
    torch.set_num_threads(int(sys.argv[1]))
    json.dump([run(job) for job in json.load(sys.stdin)], sys.stdout)
