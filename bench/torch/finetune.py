"""The twins of distilbert_tuned.star and gpt2_lora.star, which use transformers and PEFT."""

import itertools

import torch

from twin import Data, Twin, token_loss, window_batches

DISTILBERT = ("distilbert/distilbert-base-uncased-finetuned-sst-2-english", "714eb0fa89d2f80546fda750413ed43d93601a13")
GPT2 = ("openai-community/gpt2", "607a30d783dfa663caf39e06633721c8d4cfcd7e")


def build_distilbert(data: Data, depth: int = 6, batch_size: int = 32, dropout_percent: int = 10) -> Twin:
    import transformers  # the other twins need only torch

    (name, revision), dropout = DISTILBERT, dropout_percent / 100
    net = transformers.AutoModelForSequenceClassification.from_pretrained(
        name, revision=revision, n_layers=depth, dropout=dropout, attention_dropout=dropout, seq_classif_dropout=2 * dropout
    )
    net.to(data.device).train()
    rows = [line.split("\t") for line in data.find("made-up/sentences.tsv").read_text().splitlines()[1:]]
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, revision=revision)
    ids = torch.tensor(tokenizer([text for text, _ in rows])["input_ids"], device=data.device)
    labels = torch.tensor([int(label) for _, label in rows], device=data.device)
    return Twin(
        loss=lambda ids, labels: net(input_ids=ids, labels=labels).loss,
        optimizer=torch.optim.AdamW(net.parameters(), lr=5e-5, fused=True),
        batches=itertools.cycle(zip(ids.split(batch_size), labels.split(batch_size))),
        variables={},  # both sides start from the published ones
        clip_norm=1.0,
    )


def build_gpt2_lora(data: Data, depth: int = 12, batch_size: int = 8, dropout_percent: int = 10, attention: int = 1) -> Twin:
    import peft
    import transformers

    (name, revision), dropout = GPT2, dropout_percent / 100
    base = transformers.AutoModelForCausalLM.from_pretrained(
        name, revision=revision, n_layer=depth, resid_pdrop=dropout, embd_pdrop=dropout, attn_pdrop=dropout, use_cache=False
    )
    adapted = "all-linear" if attention else ["mlp.c_fc", "mlp.c_proj"]
    net = peft.get_peft_model(base, peft.LoraConfig(r=8, lora_alpha=16, target_modules=adapted, fan_in_fan_out=True))
    net.to(data.device).train()
    text = data.find("tinyshakespeare/input.txt").read_text(encoding="utf-8")
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, revision=revision)
    # Line by line, since the whole text at once would raise the peak of the memory.
    ids = torch.tensor([id for line in text.splitlines(keepends=True) for id in tokenizer.encode(line)], device=data.device)
    variables = {}
    for i, block in enumerate(base.transformer.h):
        for scope, layer in (("up", block.mlp.c_fc), ("down", block.mlp.c_proj)):
            variables[f"block_{i}/mlp/{scope}/w/lora_a"] = layer.lora_A.default.weight.T
            variables[f"block_{i}/mlp/{scope}/w/lora_b"] = layer.lora_B.default.weight.T
    return Twin(
        loss=lambda inputs, labels: token_loss(net(input_ids=inputs).logits, labels),
        optimizer=torch.optim.AdamW([p for p in net.parameters() if p.requires_grad], lr=5e-4, fused=True),
        batches=window_batches(ids, batch_size, 64, in_order=True),
        variables=variables,
        clip_norm=1.0,
    )
