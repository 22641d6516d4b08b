"""Writes the weights of a GPT-2 or Llama in the local cache for llama.cpp: to_gguf.py MODEL FOLDER gives FOLDER/DTYPE.gguf."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import numpy.typing as npt
from huggingface_hub import hf_hub_download

Array = npt.NDArray[np.float32]

TYPES = {"float32": gguf.GGMLQuantizationType.F32, "bfloat16": gguf.GGMLQuantizationType.BF16, "int8": gguf.GGMLQuantizationType.Q8_0}


def published_tensors(model: Path) -> Iterator[tuple[str, Array]]:
    """Reads safetensors by hand, since NumPy has no bfloat16."""
    content = np.memmap(model / "model.safetensors", mode="r")
    start = 8 + int(content[:8].view("<u8")[0])
    for name, entry in json.loads(content[8:start].tobytes()).items():
        if name != "__metadata__" and not name.endswith((".attn.bias", ".attn.masked_bias")):
            raw = content[start:][slice(*entry["data_offsets"])]
            bits = {"F32": lambda: raw, "BF16": lambda: raw.view("<u2").astype("<u4") << 16}[entry["dtype"]]()
            yield name, bits.view("<f4").reshape(entry["shape"])


def tensors(model: Path, config: dict[str, Any]) -> Iterator[tuple[str, Array]]:
    """Gives them the names and the layout that llama.cpp has."""
    is_llama = config["model_type"] == "llama"
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA if is_llama else gguf.MODEL_ARCH.GPT2, config["num_hidden_layers" if is_llama else "n_layer"])
    for name, values in published_tensors(model):
        if name.endswith(("c_attn.weight", "c_proj.weight", "c_fc.weight")):
            values = values.T
        elif name.endswith(("q_proj.weight", "k_proj.weight")):  # Its rotary pairs are neighbours.
            half = config["hidden_size"] // config["num_attention_heads"] // 2
            values = values.reshape(-1, 2, half, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
        full = name if is_llama or name.startswith("transformer.") else "transformer." + name
        yield names.get_name(full, try_suffixes=(".weight", ".bias")), np.ascontiguousarray(values)


def describe_sizes(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    if config["model_type"] == "gpt2":
        writer.add_block_count(config["n_layer"])
        writer.add_context_length(config["n_positions"])
        writer.add_embedding_length(config["n_embd"])
        writer.add_feed_forward_length(4 * config["n_embd"])
        writer.add_head_count(config["n_head"])
        writer.add_layer_norm_eps(config["layer_norm_epsilon"])
        return
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def describe_tokenizer(writer: gguf.GGUFWriter, model: Path, config: dict[str, Any]) -> None:
    tokenizer = json.loads((model / "tokenizer.json").read_text(encoding="utf-8"))
    vocabulary, special = tokenizer["model"]["vocab"], {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2" if config["model_type"] == "gpt2" else "smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    writer.add_token_merges([merge if isinstance(merge, str) else " ".join(merge) for merge in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def convert(model: Path, folder: Path) -> None:
    config = json.loads((model / "config.json").read_text(encoding="utf-8"))
    for dtype, narrow in TYPES.items():
        writer = gguf.GGUFWriter(folder / f"{dtype}.gguf", config["model_type"])
        describe_sizes(writer, config)
        describe_tokenizer(writer, model, config)
        for name, values in tensors(model, config):
            kind = narrow if values.ndim == 2 and not name.startswith("position_embd") else TYPES["float32"]
            writer.add_tensor(name, gguf.quantize(values, kind), raw_dtype=kind)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()


if __name__ == "__main__":
    convert(Path(hf_hub_download(sys.argv[1], "model.safetensors", local_files_only=True)).parent, Path(sys.argv[2]))
