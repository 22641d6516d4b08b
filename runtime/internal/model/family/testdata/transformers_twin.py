"""The other side of transformers_test.go. Usage: FOLDER [NAME=PUBLISHED_FOLDER ...]

It saves a small random model for each row of SMALL in FOLDER, and prints a line of JSON with what transformers
makes of each, and of each published model. Then it reads the names of cases, and answers each with a line that
says what is wrong with FOLDER/NAME/export, or with an empty one.
"""

import copy
import csv
import json
import sys
from pathlib import Path

import numpy as np
import tokenizers
import torch
import transformers
from PIL import Image

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()
torch.set_num_threads(1)
ROOT = Path(sys.argv[1])
# A higher rate amplifies rounding: at 0.05, PyTorch's own outputs end 4e-5 from its float64 ones.
STEPS, RATE = 10, 0.02

GPT2 = dict(vocab_size=41, n_positions=19, n_embd=18, n_layer=2, n_head=3, resid_pdrop=0, embd_pdrop=0, attn_pdrop=0)
SIZES = dict(hidden_size=24, num_hidden_layers=2, num_attention_heads=4, intermediate_size=22)
LLAMA = SIZES | dict(vocab_size=41, max_position_embeddings=32, num_key_value_heads=2, rms_norm_eps=1e-3)
NO_DROPOUT = dict(hidden_dropout_prob=0, attention_probs_dropout_prob=0)
BERT = SIZES | NO_DROPOUT | dict(vocab_size=41, max_position_embeddings=21, layer_norm_eps=1e-3)
DISTILBERT = dict(vocab_size=41, max_position_embeddings=21, dim=18, n_layers=2, n_heads=3, hidden_dim=14, dropout=0, attention_dropout=0, seq_classif_dropout=0)
T5 = dict(vocab_size=41, d_model=18, d_kv=5, d_ff=14, num_layers=2, num_heads=3, dropout_rate=0, decoder_start_token_id=1)
T5 |= dict(relative_attention_num_buckets=8, relative_attention_max_distance=7, layer_norm_epsilon=1e-3)
VIT = SIZES | NO_DROPOUT | dict(image_size=[12, 10], patch_size=4, layer_norm_eps=1e-3)
RESNET = dict(embedding_size=6, hidden_sizes=[8, 12], depths=[2, 1])


def rope(kind, **settings):
    return dict(rope_parameters=dict(rope_type=kind, rope_theta=50.0, **settings))


# The class, its config, and how it is saved.
SMALL = {
    "gpt2": ("GPT2LMHeadModel", GPT2, {}),
    "gpt2_untied": ("GPT2LMHeadModel", GPT2 | dict(n_inner=10, activation_function="relu", layer_norm_epsilon=1e-2, tie_word_embeddings=False), dict(dtype=torch.float16)),
    "gpt2_classifier": ("GPT2ForSequenceClassification", GPT2 | dict(num_labels=3), {}),
    "llama": ("LlamaForCausalLM", LLAMA | dict(head_dim=10, attention_bias=True, mlp_bias=True) | rope("linear", factor=2.0), dict(dtype=torch.bfloat16, shards=True)),
    "llama3": ("LlamaForCausalLM", LLAMA | dict(tie_word_embeddings=True) | rope("llama3", factor=4.0, low_freq_factor=0.5, high_freq_factor=2.0, original_max_position_embeddings=16), {}),
    "llama_regressor": ("LlamaForSequenceClassification", LLAMA | dict(num_labels=1, hidden_act="gelu_pytorch_tanh"), {}),
    "mistral": ("MistralForCausalLM", LLAMA | dict(sliding_window=3, num_key_value_heads=1), {}),
    "qwen2": ("Qwen2ForCausalLM", LLAMA | dict(use_sliding_window=True, sliding_window=4, max_window_layers=1), {}),
    "qwen3": ("Qwen3ForCausalLM", LLAMA | dict(head_dim=8) | rope("yarn", factor=2.0, original_max_position_embeddings=16), {}),
    "qwen3_bare": ("Qwen3Model", LLAMA | dict(head_dim=8), {}),
    "bert_pairs": ("BertForSequenceClassification", BERT | dict(num_labels=3, type_vocab_size=3, hidden_act="gelu_new"), {}),
    "bert_tagger": ("BertForTokenClassification", BERT | dict(num_labels=3), {}),
    "bert_masked": ("BertForMaskedLM", BERT | dict(hidden_act="relu"), {}),
    "bert_bare": ("BertModel", BERT, {}),
    "roberta": ("RobertaForSequenceClassification", BERT | dict(num_labels=3, type_vocab_size=1), {}),
    "roberta_masked": ("XLMRobertaForMaskedLM", BERT | dict(type_vocab_size=1, hidden_act="relu"), {}),
    "distilbert": ("DistilBertForSequenceClassification", DISTILBERT | dict(num_labels=3, activation="relu"), {}),
    "distilbert_masked": ("DistilBertForMaskedLM", DISTILBERT, {}),
    "t5": ("T5ForConditionalGeneration", T5, {}),
    "t5_gated": ("T5ForConditionalGeneration", T5 | dict(num_decoder_layers=1, feed_forward_proj="gated-gelu", tie_word_embeddings=False), dict(untie=True)),
    "vit": ("ViTForImageClassification", VIT | dict(num_labels=3, qkv_bias=False), {}),
    "vit_bare": ("ViTModel", VIT, {}),
    "resnet": ("ResNetForImageClassification", RESNET | dict(num_labels=3, downsample_in_bottleneck=True), {}),
    "resnet_basic": ("ResNetForImageClassification", RESNET | dict(num_labels=3, layer_type="basic", downsample_in_first_stage=True), {}),
}

# These train with other preprocessing than they are saved with: lingo's params, and the processor that does the same.
RETOUCHED = {
    "vit": (
        'preprocess = [Resize(size = [12, 10], interpolation = "bicubic"), Normalize(mean = [0.3], std = [0.2, 0.7, 0.4])]',
        transformers.ViTImageProcessorPil(size=dict(height=12, width=10), resample=3, image_mean=3 * [0.3], image_std=[0.2, 0.7, 0.4]),
    ),
    "resnet_basic": (
        "shape = [25, 25, 3], preprocess = [Resize(shorter = 29), CenterCrop(size = [25, 25], round_down = True)]",
        transformers.ConvNextImageProcessorPil(size=dict(shortest_edge=25), crop_pct=0.85, resample=2, do_normalize=False),
    ),
}

TEXTS = ["the cat sat on the old mat and slept", "a dog ran", "the dog and the cat ran on", "old dog slept"]
LABELS = [1, 0, 1, 0]


def tokenizer():
    special = dict(unk_token="[UNK]", pad_token="[PAD]", cls_token="[CLS]", sep_token="[SEP]", mask_token="[MASK]")
    words = [*special.values(), *sorted(set(" ".join(TEXTS).split()))]
    t = tokenizers.Tokenizer(tokenizers.models.WordPiece({word: i for i, word in enumerate(words)}, unk_token="[UNK]"))
    t.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    t.post_processor = tokenizers.processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    return transformers.PreTrainedTokenizerFast(tokenizer_object=t, bos_token="[CLS]", eos_token="[SEP]", **special)


def save_small(folder, name, settings, dtype=torch.float32, shards=False, untie=False):
    torch.manual_seed(0)
    cls = getattr(transformers, name)
    images = cls.main_input_name == "pixel_values"
    model = cls(cls.config_class(**settings | ({} if images else dict(pad_token_id=1, bos_token_id=2, eos_token_id=3))))
    if untie:  # as in Flan-T5, which T5's config cannot say
        model.lm_head.weight = torch.nn.Parameter(0.1 * torch.randn_like(model.lm_head.weight))
    # No bias is 0, and no scale or variance is 1, so that no two tensors could be swapped unseen.
    for tensor in {t.data_ptr(): t for t in model.state_dict().values() if t.is_floating_point()}.values():
        tensor += 0.15 * torch.randn_like(tensor)
    model.to(dtype).save_pretrained(folder, max_shard_size="4KB" if shards else "1GB")
    if not images:
        tokenizer().save_pretrained(folder)
    elif "ViT" in name:
        transformers.ViTImageProcessorPil(size=dict(height=12, width=10), image_mean=[0.1, 0.5, 0.6]).save_pretrained(folder)
    else:
        transformers.ConvNextImageProcessorPil(size=dict(shortest_edge=26), crop_pct=0.8, image_std=[0.2, 0.3, 0.4]).save_pretrained(folder)


def load(folder):
    name = json.loads((Path(folder) / "config.json").read_text())["architectures"][0]
    return getattr(transformers, name).from_pretrained(folder, dtype=torch.float32, output_loading_info=True)


def encode(folder):
    return transformers.AutoTokenizer.from_pretrained(folder)(TEXTS).input_ids


def train(model, batch, labels):
    optimizer, losses = torch.optim.SGD(model.train().parameters(), RATE), []
    for _ in range(STEPS):
        optimizer.zero_grad()
        loss = model(**batch, labels=labels).loss
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses


class Case:
    """A model and one batch, as transformers and as lingo each take it."""

    def __init__(self, name, source):
        self.name, self.source, self.folder = name, source, ROOT / name
        self.folder.mkdir(exist_ok=True)
        self.model, _ = load(source)
        self.kind = type(self.model).__name__
        self.rows, self.labels = [{} for _ in TEXTS], None
        if self.model.main_input_name == "pixel_values":
            self.read_images()
        else:
            self.read_texts()
        self.add_labels()
        with open(self.folder / "data.csv", "w", newline="") as f:
            writer = csv.DictWriter(f, self.rows[0])
            writer.writeheader()
            writer.writerows(self.rows)

    def read_images(self):
        random, images = np.random.default_rng(0), []
        self.images = images
        if self.name not in SMALL:  # The small models show that a batch works.
            del self.rows[1:]
        for i, row in enumerate(self.rows):
            images.append(Image.fromarray(random.integers(0, 256, (40 + 7 * i, 55 - 5 * i, 3), dtype=np.uint8)))
            images[-1].save(self.folder / f"{i}.png")
            row["inputs"] = f"{i}.png"
        processor = transformers.AutoImageProcessor.from_pretrained(self.source, backend="pil")
        self.batch = dict(processor(images, return_tensors="pt"))
        self.ports = {"inputs": processor(images, do_normalize=False, return_tensors="pt").pixel_values.permute(0, 2, 3, 1)}

    def read_texts(self):
        t = transformers.AutoTokenizer.from_pretrained(self.source) if self.name not in SMALL else tokenizer()
        t.pad_token, t.padding_side = t.pad_token or t.eos_token, "right"
        pairs = TEXTS[::-1] if self.name.endswith("pairs") else None
        for i, row in enumerate(self.rows):
            row.update({"inputs": TEXTS[i]} | ({"pair": pairs[i]} if pairs else {}))
        if self.model.can_generate() and not self.model.config.is_encoder_decoder:
            rows = [[t.bos_token_id, *t.encode(text, add_special_tokens=False), t.eos_token_id] for text in TEXTS]
            self.batch = dict(t.pad({"input_ids": rows}, return_tensors="pt"))
            self.labels = self.batch["input_ids"].masked_fill(self.batch["attention_mask"] == 0, -100)
        else:
            self.batch = dict(t(TEXTS, pairs, padding=True, return_token_type_ids=bool(pairs), return_tensors="pt"))
        ids, lengths = self.batch["input_ids"], self.batch["attention_mask"].sum(1)
        self.ports = {"inputs": ids, "inputs/lengths": lengths, "inputs/types": self.batch.get("token_type_ids", 0 * ids)}
        if self.model.config.is_encoder_decoder:
            self.read_targets(t)

    def read_targets(self, t):
        targets = t(TEXTS[::-1], padding=True, return_tensors="pt")
        for row, text in zip(self.rows, TEXTS[::-1]):
            row["labels"] = text
        self.labels = targets.input_ids.masked_fill(targets.attention_mask == 0, -100)
        self.batch["decoder_input_ids"] = self.model.prepare_decoder_input_ids_from_labels(self.labels)
        self.batch["decoder_attention_mask"] = targets.attention_mask
        self.ports |= {"labels": targets.input_ids, "labels/lengths": targets.attention_mask.sum(1)}

    def add_labels(self):
        if "TokenClassification" in self.kind:
            self.labels = torch.full_like(self.batch["input_ids"], -100)
            for i, row in enumerate(self.rows):
                tags = [len(word) % 3 for word in TEXTS[i].split()]
                self.labels[i, 1 : len(tags) + 1] = torch.tensor(tags)
                row["labels"] = " ".join(self.model.config.id2label[tag] for tag in tags)
        elif "Classification" in self.kind:
            scores = self.model.config.num_labels == 1
            self.labels = torch.tensor(LABELS[: len(self.rows)]) * (2.5 if scores else 1)
            for row, label in zip(self.rows, self.labels.tolist()):
                row["labels"] = label if scores else self.model.config.id2label[label]

    @torch.no_grad()
    def output(self, model):
        """Returns lingo's name for the model's output, and its values, which are NaN at the padding."""
        result, mask = model.eval()(**self.batch), self.batch.get("decoder_attention_mask", self.batch.get("attention_mask"))
        if self.kind.endswith("MaskedLM"):
            name, y = "log_probability", result.logits.log_softmax(-1).amax(-1)
        elif "TokenClassification" in self.kind:
            name, y = "probabilities", result.logits.softmax(-1)
        elif "logits" in result:
            name, y = "prediction", result.logits.squeeze(-1)
        elif mask is None:
            name, y = "embedding", result.last_hidden_state[:, 0]
        elif (Path(self.source) / "modules.json").exists():
            name, y = "embedding", torch.nn.functional.normalize((result.last_hidden_state * mask[..., None]).sum(1))
        else:
            name, y = "embedding", result.last_hidden_state
        if mask is not None and y.shape[:2] == mask.shape:
            y[mask == 0] = torch.nan
        return name, y

    def losses(self):
        """Returns those of a small model's training steps, or the one of a published model's evaluation."""
        if self.kind.endswith("MaskedLM") and self.name in SMALL:
            return self.masked_losses()
        if self.labels is None:
            return []
        if self.name not in SMALL:
            with torch.no_grad():
                return [self.model(**self.batch, labels=self.labels).loss.item()]
        if self.name in RETOUCHED:
            self.batch = dict(RETOUCHED[self.name][1](self.images, return_tensors="pt"))
        return train(self.model, self.batch, self.labels)

    def masked_losses(self):
        """Trains a copy that reads only [MASK], and restores all but a text's ends."""
        ids, real = self.batch["input_ids"], self.batch["attention_mask"] == 1
        labels = ids.masked_fill(~real | (ids == 2) | (ids == 3), -100)
        return train(copy.deepcopy(self.model), self.batch | {"input_ids": ids.masked_fill(real, 4)}, labels)

    def tensor(self, name, values):
        path = self.folder / (name.replace("/", "_") + ".f32")
        values.float().contiguous().numpy().tofile(path)
        return {"shape": values.shape, "file": str(path)}

    def report(self):
        name, values = self.output(self.model)
        report = {"name": self.name, "source": str(self.source), "small": self.name in SMALL, "pairs": "pair" in self.rows[0]}
        report |= {"masked": self.kind.endswith("MaskedLM"), "preprocess": RETOUCHED.get(self.name, [""])[0]}
        report["inputs"] = {port: self.tensor(port, x) for port, x in self.ports.items()}
        report["outputs"] = {name: self.tensor(name, values)}
        if self.name == "openai-community_gpt2":
            t = transformers.AutoTokenizer.from_pretrained(self.source)
            prompt = t("Alan Turing wrote that", return_tensors="pt")
            ids = self.model.generate(**prompt, do_sample=False, max_new_tokens=100)[0, prompt.input_ids.shape[1] :]
            assert len(ids) == 100
            # Its logits are so large that the rounding of float32 in transformers alone uses up the tolerance.
            exact = self.output(self.model.double())[1]
            report["outputs"] = {name: self.tensor(name, exact)}
            self.model.float()
            report |= {"prompt": "Alan Turing wrote that", "continuation": t.decode(ids), "logSoftmax": True}
        return report | {"losses": self.losses()}

    def check_export(self):
        exported, info = load(self.folder / "export")
        faults = {kind: sorted(keys) for kind, keys in info.items() if keys}
        got, want = self.output(exported)[1], self.output(self.model)[1]
        error = (got - want)[~want.isnan()].abs().max().item()
        if "input_ids" in self.batch and encode(self.folder / "export") != encode(self.source):
            faults["tokenizer"] = "gives other ids"
        if "pixel_values" in self.batch:
            processor = transformers.AutoImageProcessor.from_pretrained(self.folder / "export", backend="pil")
            if not torch.equal(processor(self.images, return_tensors="pt").pixel_values, self.batch["pixel_values"]):
                faults["processor"] = "gives other pixels"
        return f"{faults}; the outputs differ by {error}" if faults or not error <= 1e-4 else ""


cases, reports = {}, []
for name, (cls, settings, saving) in SMALL.items():
    save_small(ROOT / name / "model", cls, settings, **saving)
    cases[name] = Case(name, ROOT / name / "model")
    reports.append(cases[name].report())
reports += [Case(*argument.split("=", 1)).report() for argument in sys.argv[2:]]
print(json.dumps(reports), flush=True)
for line in sys.stdin:
    print(cases[line.strip()].check_export(), flush=True)
