"""Prints what tokenizers and transformers make of the texts and chats on standard input.

It also writes small tokenizers with the settings that no published one here has.
"""

import json
import re
import sys
from pathlib import Path

sys.modules["torch"] = None  # transformers would take seconds to import it
from tokenizers import AddedToken, Regex, Tokenizer, decoders as d, models, normalizers as n
from tokenizers import pre_tokenizers as p, processors, trainers
from transformers import AutoTokenizer

job = json.load(sys.stdin)
texts, root = job["Texts"], Path(job["Folder"])

QWEN2 = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
LLAMA3 = QWEN2.replace(r"|\p{N}|", r"|\p{N}{1,3}|")
BYTES = ["<0x%02X>" % b for b in range(256)]
START = processors.TemplateProcessing(single="<s> $A", pair="<s> $A <s>:1 $B:1", special_tokens=[("<s>", 1)])
FROM_PIECES = d.Sequence([d.Replace("▁", " "), d.ByteFallback(), d.Fuse(), d.Strip(" ", 1, 0)])
training = [re.sub("<unk>|</?s>", "", text) for text in job["Training"]]
folders = {}


def make(name, model, trainer, normalizer=None, pre=None, post=None, decoder=None, edit=None, **options):
    t = Tokenizer(model)
    t.normalizer, t.pre_tokenizer, t.post_processor, t.decoder = normalizer, pre, post, decoder
    options.setdefault("vocab_size", 700)
    t.train_from_iterator(training, trainer(special_tokens=["<unk>", "<s>", "</s>"], show_progress=False, **options))
    content = json.loads(t.to_str())
    if edit:
        edit(content["model"])
    t = Tokenizer.from_str(json.dumps(content))
    t.add_tokens([
        AddedToken("word", single_word=True, normalized=False),
        AddedToken("<L>", lstrip=True, normalized=False),
        AddedToken("<R>", rstrip=True, normalized=False),
        AddedToken("NORM", normalized=True),
    ])
    folders[name] = root / name
    folders[name].mkdir()
    t.save(str(root / name / "tokenizer.json"))


def with_bytes(model):
    model["byte_fallback"] = True
    if isinstance(model["vocab"], list):
        model["vocab"] += [[b, 0.0] for b in BYTES]
    else:
        model["vocab"].update({b: len(model["vocab"]) + i for i, b in enumerate(BYTES)})


def byte_level(name, pattern, normalizer, post, **settings):
    pre = p.Sequence([p.Split(Regex(pattern), "isolated"), p.ByteLevel(add_prefix_space=False, use_regex=False)])
    make(name, models.BPE(**settings), trainers.BpeTrainer, normalizer, pre, post, d.ByteLevel(), initial_alphabet=p.ByteLevel.alphabet())


def bpe(name, **stages):
    make(name, models.BPE(unk_token="<unk>", fuse_unk=True), trainers.BpeTrainer, **stages)


byte_level("qwen2", QWEN2, n.NFC(), processors.ByteLevel())
byte_level("llama3", LLAMA3, None, processors.Sequence([processors.ByteLevel(), START]), ignore_merges=True)
bpe("llama2", normalizer=n.Sequence([n.Prepend("▁"), n.Replace(" ", "▁")]), post=START, decoder=FROM_PIECES, edit=with_bytes, limit_alphabet=60)
bpe("mistral", pre=p.Metaspace(prepend_scheme="first", split=False), post=START, decoder=FROM_PIECES, edit=with_bytes, limit_alphabet=60)
bpe("prefix_space", normalizer=n.NFKD(), pre=p.ByteLevel(add_prefix_space=True), decoder=d.ByteLevel())
make("suffix", models.BPE(unk_token="<unk>"), trainers.BpeTrainer, n.Sequence([n.NFD(), n.StripAccents(), n.Lowercase()]), p.Whitespace(),
     decoder=d.BPEDecoder(), end_of_word_suffix="</w>", continuing_subword_prefix="##", limit_alphabet=60)
make("unigram", models.Unigram(), trainers.UnigramTrainer, n.Sequence([n.Nmt(), n.NFKC(), n.Replace(Regex(" {2,}"), " "), n.Strip()]), p.Metaspace(),
     decoder=FROM_PIECES, edit=with_bytes, unk_token="<unk>")
make("words", models.WordLevel(unk_token="<unk>"), trainers.WordLevelTrainer, None, p.Sequence([p.CharDelimiterSplit(" "), p.Punctuation(), p.Digits()]))
for behavior in ["removed", "isolated", "merged_with_previous", "merged_with_next", "contiguous"]:
    for invert in [False, True]:
        make(f"{behavior}_{invert}", models.WordLevel(unk_token="<unk>"), trainers.WordLevelTrainer, pre=p.Split(Regex("[ a.]"), behavior, invert), vocab_size=5000)


def results(folder, encode, decode):
    singles = [encode(text, None)[0] for text in texts]
    pairs = [encode(a, b) for a, b in job["Pairs"]]
    return {"Folder": str(folder), "IDs": singles, "Decoded": [decode(ids) for ids in singles], "Pairs": pairs}


def of_tokenizers(folder):
    t = Tokenizer.from_file(str(Path(folder) / "tokenizer.json"))
    t.no_padding()
    t.no_truncation()

    def encode(a, b):
        e = t.encode(a, b)
        return e.ids, e.type_ids

    return results(folder, encode, t.decode)


def of_transformers(folder):
    t = AutoTokenizer.from_pretrained(folder)

    def encode(a, b):
        e = t(a, b, return_token_type_ids=True)
        return e["input_ids"], e["token_type_ids"]

    roles = {role: getattr(t, role + "_token_id") for role in ["bos", "eos", "unk", "sep", "pad", "cls", "mask"]}
    found = results(folder, encode, lambda ids: t.decode(ids, skip_special_tokens=True))
    return found | {"Roles": {role: id for role, id in roles.items() if id is not None}}


def configured(name, source, **config):
    folder = root / name
    folder.mkdir()
    (folder / "tokenizer.json").write_bytes((Path(source) / "tokenizer.json").read_bytes())
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    return folder


out = {"tokenizers/" + name: of_tokenizers(folder) for name, folder in (folders | job["ByTokenizers"]).items()}
by_config = {
    "cased": configured("cased", job["ByTokenizers"]["bert-base-uncased"], tokenizer_class="BertTokenizer", do_lower_case=False,
                        strip_accents=True, tokenize_chinese_chars=False, additional_special_tokens=["<L>"]),
    "spaced": configured("spaced", job["ByTransformers"]["gpt2"], tokenizer_class="GPT2Tokenizer", add_prefix_space=True, pad_token="<pad>",
                         split_special_tokens=True, added_tokens_decoder={"50257": {"content": "<R>", "rstrip": True, "normalized": False, "special": False}}),
    "llama": configured("llama", folders["llama2"], tokenizer_class="LlamaTokenizer", legacy=False),
}
out |= {"transformers/" + name: of_transformers(folder) for name, folder in (by_config | job["ByTransformers"]).items()}

chat = AutoTokenizer.from_pretrained(job["ByTokenizers"]["SmolLM2-135M-Instruct"])
rendered = {
    name: [
        chat.apply_chat_template([{"role": m["Role"], "content": m["Content"]} for m in messages], chat_template=template or None, tokenize=False, add_generation_prompt=prompt)
        for messages in job["Chats"]
        for prompt in [False, True]
    ]
    for name, template in job["Templates"].items()
}
json.dump({"Tokenizers": out, "Chats": rendered}, sys.stdout)
