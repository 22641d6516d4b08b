"""Masked language modelling, as in BERT (Devlin et al., 2019)."""

def _masked_lm(p, scope, batch):
    tokens = batch["inputs"]
    if "inputs/mask_id" not in batch:
        fail("the feature inputs has no mask token; give its TextFeature mask_token = True")
    size = scope.vocabulary(tokens)

    # Of the chosen tokens, 80% are masked, 10% become a random one, and 10% stay.
    chosen = scope.bernoulli("chosen", tokens.shape, p.rate)
    if p.spare_ends:
        positions = scope.positions(tokens)
        chosen *= nn.greater(positions, 0) * nn.less(positions, scope.lengths(tokens)[":", None] - 1)
    fate = scope.uniform("fate", tokens.shape)
    random = scope.integers("random", tokens.shape, 0, size)
    spoiled = nn.where(nn.less(fate, 0.8), batch["inputs/mask_id"][":", None], nn.where(nn.less(fate, 0.9), random, tokens))
    hidden = scope.call(p.encoder, tokens if scope.predicting else nn.where(chosen, spoiled, tokens))

    x = scope.call(p.head, hidden) if p.head else hidden
    logits = nn.matmul(x, scope.variable(p.tie_to), transpose = True) if p.tie_to else nn.matmul(x, scope.weight("output", [x.shape[-1], size]))
    logits += scope.bias("bias", [size])
    best = nn.argmax(logits)
    scope.metric("accuracy", nn.equal(best, tokens), weight = chosen)
    outputs = {"likeliest": best, "log_probability": nn.max(logits, axis = -1) - nn.logsumexp(logits, axis = -1)} if p.tie_to else {"hidden": hidden}
    return {"loss": nn.cross_entropy(logits, tokens), "weight": chosen} | outputs

MaskedLanguageModel = task(
    doc = "Restores hidden tokens of the text feature inputs, which needs mask_token = True, from those on both sides.",
    fields = {
        "encoder": field([layer], doc = "From the tokens to a vector for each."),
        "head": field([layer], default = [], doc = "Applied to each vector before it is scored."),
        "tie_to": field(str, default = None, doc = "The variable of an embedding, which then scores the tokens too. The outputs are then each position's likeliest token and its log_probability."),
        "spare_ends": field(bool, default = False, doc = "Never chooses a text's first and last token, such as [CLS] and [SEP]."),
        "rate": field(float, default = 0.15, above = 0, max = 1, doc = "Share of the tokens that are chosen to be restored."),
    },
    forward = _masked_lm,
)
