"""Token tagging, with a word's class read at its first token, as in BERT (Devlin et al., 2019)."""

def _tagger(p, scope, batch):
    if "inputs/word_starts" not in batch:
        fail('the feature labels needs a class for each word; write ClassFeature(per_word_of = "inputs")')
    hidden, classes = scope.call(p.encoder, batch["inputs"]), scope.vocabulary(batch["labels"])
    logits = nn.matmul(hidden, scope.weight("output", [hidden.shape[-1], classes])) + scope.bias("bias", [classes])
    tags, starts = nn.argmax(logits), batch["inputs/word_starts"]
    scope.metric("accuracy", nn.equal(tags, batch["labels"]), weight = starts)
    return {
        "loss": nn.cross_entropy(logits, batch["labels"]),
        "weight": starts,
        "logits": logits,
        "tags": scope.as_classes(tags, "labels"),
        "word_starts": starts,
    }

Tagger = task(
    doc = "Predicts the feature labels, which has a class for each word of the text feature inputs.",
    fields = {"encoder": field([layer], doc = "From the tokens to a vector for each.")},
    forward = _tagger,
)
