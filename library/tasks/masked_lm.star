"""Masked language modelling, as in BERT (Devlin et al., 2019)."""

def _masked_lm(p, scope, batch):
    tokens = batch["inputs"]
    vocabulary = scope.vocabulary(tokens)
    if "inputs/mask_id" not in batch:
        fail("the feature inputs has no mask token; give its TextFeature mask_token = True")

    # Of the chosen tokens, 80% are masked, 10% become a random one, and 10% stay.
    chosen = scope.bernoulli("chosen", tokens.shape, p.rate)
    fate = scope.uniform("fate", tokens.shape)
    random = scope.integers("random", tokens.shape, 0, vocabulary)
    mask_id = nn.reshape(batch["inputs/mask_id"], [-1, 1])
    spoiled = nn.where(nn.less(fate, 0.8), mask_id, nn.where(nn.less(fate, 0.9), random, tokens))
    hidden = scope.call(p.encoder, tokens if scope.predicting else nn.where(chosen, spoiled, tokens))

    logits = nn.matmul(hidden, scope.weight("output", [hidden.shape[-1], vocabulary])) + scope.bias("bias", [vocabulary])
    scope.metric("accuracy", nn.equal(nn.argmax(logits), tokens), weight = chosen)
    return {"loss": nn.cross_entropy(logits, tokens), "weight": chosen, "hidden": hidden}

MaskedLanguageModel = task(
    doc = "Restores hidden tokens of the text feature inputs, which needs mask_token = True, from those on both sides.",
    fields = {
        "encoder": field([layer], doc = "From the tokens to a vector for each."),
        "rate": field(float, default = 0.15, above = 0, max = 1, doc = "Share of the tokens that are chosen to be restored."),
    },
    forward = _masked_lm,
)
