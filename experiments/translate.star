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

def _quick():
    train = Train(max_epochs = 10, learning_rate = 4e-3, lr_schedule = CosineSchedule(warmup_steps = 400))
    return dict(dropout = 0.1, input = _captions(byte_pairs = 6000, batch_tokens = 2048), train = train)

def _published():
    train = Train(
        max_steps = 8000,
        learning_rate = 5e-3 * math.sqrt(2000),  # The schedule peaks at one over the root of its warm-up.
        lr_schedule = TransformerSchedule(warmup_steps = 2000, model_dim = 1),
        ema_decay = 0.997,  # in the place of their mean of the last ten epochs' checkpoints
    )
    return dict(dropout = 0.3, pre_norm = False, input = _captions(byte_pairs = 10000, batch_tokens = 8192), train = train)

_RECIPES = {"quick": _quick, "published": _published}

def experiment(recipe = "quick"):
    if recipe not in _RECIPES:
        fail('got recipe = %r, want "quick" or "published"' % recipe)
    model = transformer(name = "translate", dim = 128, depth = 4, heads = 4, hidden = 256, **_RECIPES[recipe]())
    model.train.optimizer = Adam(beta2 = 0.98)
    model.eval = Eval(metrics = [BLEU(tokenize = "none"), ChrF()], decoder = Decoder(beams = 5, interval_steps = 0))
    return model

variants = grid(recipe = ["quick", "published"])
