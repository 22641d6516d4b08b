"""Translates the captions of Multi30k from English to German, with a small Transformer.

Needs multi30k/{train,val,test_2016_flickr}.lc.norm.tok.{en,de}.gz in a data folder; see docs/translation.md.
--arg recipe=published is the longer recipe of Wu et al. (2021), who report a BLEU of 41.02.
"""

load("@lingo//models/transformer.star", "transformer")

_STEMS = {"train": "train", "valid": "val", "test": "test_2016_flickr"}

def _captions(byte_pairs, batch_tokens):
    tokenizer = BPETokenizer(vocab_size = byte_pairs)
    return {
        split: Records(
            file_pattern = {language: "data://multi30k/%s.lc.norm.tok.%s.gz" % (stem, language) for language in ["en", "de"]},
            features = {"inputs": TextFeature(column = "en", tokenizer = tokenizer), "labels": TextFeature(column = "de", tokenizer = tokenizer)},
            batch_tokens = batch_tokens,
        )
        for split, stem in _STEMS.items()
    }

def experiment(recipe = "quick"):
    if recipe not in ("quick", "published"):
        fail('got recipe = %r, want "quick" or "published"' % recipe)
    quick = recipe == "quick"
    return transformer(
        name = "translate",
        dim = 128,
        depth = 4,
        heads = 4,
        hidden = 256,
        dropout = 0.1 if quick else 0.3,
        input = _captions(6000, 2048) if quick else _captions(10000, 8192),
        train = Train(
            max_epochs = 10,
            optimizer = Adam(beta2 = 0.98),
            learning_rate = 4e-3,
            lr_schedule = CosineSchedule(warmup_steps = 400),
        ),
    )
