"""Writes small models and data, waits for lingo to tune them, and then does the same in PyTorch."""

import copy
import json
import math
import os
import sys

import peft
import torch
import transformers as tf

folder, gpt2, smol, minilm, t5 = sys.argv[1:]
os.chdir(folder)
torch.manual_seed(0)
tf.logging.set_verbosity_error()
tf.logging.disable_progress_bar()

tokenizers = {name: tf.AutoTokenizer.from_pretrained(path) for name, path in [("gpt2", gpt2), ("llama", smol), ("bert", minilm), ("t5", t5)]}
tokenizers["distilbert"] = tf.AutoTokenizer.from_pretrained(minilm, model_input_names=["input_ids", "attention_mask"])
sizes = dict(hidden_size=8, num_hidden_layers=2, num_attention_heads=2, intermediate_size=12, initializer_range=0.3)
for name, model in {
    "gpt2": tf.GPT2LMHeadModel(tf.GPT2Config(n_embd=8, n_layer=2, n_head=2, resid_pdrop=0, embd_pdrop=0, attn_pdrop=0, initializer_range=0.3)),
    "llama": tf.LlamaForCausalLM(tf.LlamaConfig(vocab_size=49152, num_key_value_heads=1, **sizes)),
    "bert": tf.BertModel(tf.BertConfig(**sizes)),
    # Its head is published, and so stays frozen.
    "distilbert": tf.DistilBertForSequenceClassification(tf.DistilBertConfig(dim=8, n_layers=1, n_heads=2, hidden_dim=12, num_labels=3, initializer_range=0.3)),
    "t5": tf.T5ForConditionalGeneration(tf.T5Config(d_model=8, d_kv=4, d_ff=12, num_layers=1, num_heads=2, dropout_rate=0, decoder_start_token_id=0)),
}.items():
    model.save_pretrained(name)
    tokenizers[name].save_pretrained(name)

TRIPLES = [("Name a fruit.", "", "Pear"), ("Add them.", "2 and 3", "They make 5."), ("Say hi in Greek.", "", "Γεια")]


def turn(role, content):
    return {"role": role, "content": content}


DATA = {
    "instructions": [{"instruction": a, "input": b, "output": c} for a, b, c in TRIPLES],
    "completions": [{"prompt": a + " ", "completion": c} for a, _, c in TRIPLES],
    "messages": [{"messages": [turn("system", "Go"), turn("user", a), turn("assistant", c), turn("user", "Sure?"), turn("assistant", "Yes")]} for a, _, c in TRIPLES],
    "preferences": [{"prompt": a, "chosen": c, "rejected": "No way"} for a, _, c in TRIPLES],
    "pairs": [{"first": a, "second": "it is " + c, "label": label} for (a, _, c), label in zip(TRIPLES, "xyz")],
}
for name, rows in DATA.items():
    with open(name + ".json", "w") as f:
        json.dump(rows, f)
print("written", flush=True)
cases = sys.stdin.read().split()


def completion(tokenizer, prompt, answer):
    """The labels are -100 for the tokens that lie wholly within the prompt."""
    both = tokenizer(prompt + answer, return_offsets_mapping=True)
    labels = [i if end > len(prompt) else -100 for i, (_, end) in zip(both.input_ids, both.offset_mapping)]
    return both.input_ids + [tokenizer.eos_token_id], labels + [tokenizer.eos_token_id]


def chat(tokenizer, messages):
    def encode(some, **options):
        return tokenizer.apply_chat_template(some, return_dict=False, **options)

    ids = encode(messages)
    labels = [-100] * len(ids)
    for i, message in enumerate(messages):
        if message["role"] == "assistant":
            start = len(encode(messages[:i], add_generation_prompt=True))
            end = ids.index(tokenizer.eos_token_id, start) + 1
            labels[start:end] = ids[start:end]
    return ids, labels


def answered(family, row, column):
    tokenizer = tokenizers[family]
    if "messages" in row:
        return chat(tokenizer, row["messages"])
    if family == "llama":
        return chat(tokenizer, [turn("user", row["prompt"]), turn("assistant", row[column])])
    if "prompt" in row:
        return completion(tokenizer, row["prompt"], row[column])
    given = f"### Input:\n{row['input']}\n\n" if row["input"] else ""
    return completion(tokenizer, f"### Instruction:\n{row['instruction']}\n\n{given}### Response:\n", row["output"])


def likelihoods(model, family, rows, column):
    """Returns the log-likelihood of each row's answers, and how many tokens those have."""
    sums, count = [], 0
    for row in rows:
        ids, labels = map(torch.tensor, answered(family, row, column))
        at = (labels[1:] != -100).nonzero()[:, 0]
        sums.append(-torch.nn.functional.cross_entropy(model(ids[None], logits_to_keep=at).logits[0], labels[at + 1], reduction="sum"))
        count += len(at)
    return torch.stack(sums), count


def loss_of(model, family, data, reference):
    rows = DATA[data]
    if data == "pairs":
        batch = tokenizers[family]([r["first"] for r in rows], [r["second"] for r in rows], padding=True, return_tensors="pt")
        return model(**batch, labels=torch.arange(3)).loss
    if family == "t5":
        batch = tokenizers[family]([r["prompt"] for r in rows], text_target=[r["completion"] for r in rows], padding=True, return_tensors="pt")
        batch.labels[batch.labels == 0] = -100
        return model(**batch).loss
    if data != "preferences":
        sums, count = likelihoods(model, family, rows, "completion")
        return -sums.sum() / count
    margins = [likelihoods(m, family, rows, "chosen")[0] - likelihoods(m, family, rows, "rejected")[0] for m in (model, reference)]
    return -torch.nn.functional.logsigmoid(0.1 * (margins[0] - margins[1])).mean()


def ten_steps(model, loss):
    weights = {name: w for name, w in model.named_parameters() if w.requires_grad}
    groups = [{"params": [w for w in weights.values() if (w.dim() > 1) == decays], "weight_decay": 0.01 * decays} for decays in (True, False)]
    optimizer = torch.optim.AdamW(groups, lr=0.01)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda t: (1 + math.cos(math.pi * max(t - 1, 0) / 9)) / 2)
    for _ in range(10):
        optimizer.zero_grad()
        value = loss(model)
        value.backward()
        for name, w in weights.items():
            if "c_attn.lora_B" in name:  # The queries, keys and values each have an adapter of their own.
                w.grad *= torch.block_diag(*[torch.ones(8, 2)] * 3)
        torch.nn.utils.clip_grad_norm_(weights.values(), 1)
        optimizer.step()
        schedule.step()
        yield value.item()


for case in cases:
    family, data, how = case.split("-")
    auto, options = (tf.AutoModelForSequenceClassification, {"num_labels": 3}) if data == "pairs" else (tf.AutoModelForSeq2SeqLM if family == "t5" else tf.AutoModelForCausalLM, {})
    reference = auto.from_pretrained(family, **options).requires_grad_(False)
    with open(f"{case}/run/metrics.jsonl") as f:
        records = [json.loads(line) for line in f]
    losses = {mode: [r["loss"] for r in records if r["mode"] == mode] for mode in ("train", "eval")}

    def loss(model):
        return loss_of(model, family, data, reference)

    def check(what, got, want):
        torch.testing.assert_close(torch.tensor(got), torch.tensor(want), atol=1e-4, rtol=1e-5, msg=f"{case}, {what}: lingo has {got}, and PyTorch {want}")

    check("the whole export", losses["eval"][-1], loss(auto.from_pretrained(f"{case}/hf")).item())
    start = copy.deepcopy(reference).requires_grad_(True)
    if how == "lora":
        check("the adapter", losses["eval"][-1], loss(peft.PeftModel.from_pretrained(copy.deepcopy(reference), f"{case}/peft")).item())
    if data != "pairs":
        if how == "lora":
            start = peft.PeftModel.from_pretrained(start, f"{case}/start", is_trainable=True)
        check("training", losses["train"], list(ten_steps(start, loss)))
        assert losses["train"][-1] < losses["train"][0] - 0.01, (case, losses)
