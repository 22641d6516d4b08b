"""What the experiments on Multi30k share. It has captions of photographs, in English and German.

They need multi30k/{train,val}.{en,de}.gz in a data folder; see docs/library.md.
"""

def captions(languages, **rest):
    """The splits, with a column for each key of languages."""
    return {
        split: Records(
            file_pattern = {column: "data://multi30k/%s.%s.gz" % (stem, language) for column, language in languages.items()},
            **rest
        )
        for split, stem in {"train": "train", "valid": "val"}.items()
    }

def encoder(dim, depth):
    """A Transformer in which each token sees the whole caption."""
    attend = Residual(layers = [LayerNorm(), SelfAttention(heads = 4, rotary = True)])
    feed_forward = Residual(layers = [LayerNorm(), Dense(units = 2 * dim, activation = "gelu"), Dense(units = dim)])
    return [Embedding(dim = dim, params_init = GaussianInit(scale = 1))] + depth * [attend, feed_forward] + [LayerNorm()]

def training(steps, rate):
    return Train(max_steps = steps, learning_rate = rate, lr_schedule = CosineSchedule(total_steps = steps, warmup_steps = 100))
