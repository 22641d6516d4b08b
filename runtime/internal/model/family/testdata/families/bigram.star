load("@lingo//models/published.star", "linear", "norm", "settings", "text_model", "with_weights")

def bigram(source, vocab_size, dim, **task):
    model = LanguageModel(embedding = Embedding(dim = dim), layers = [LayerNorm(name = "norm")], **task)
    rules = [WeightRule(tensor = "embed.weight", shape = [vocab_size, dim], variables = ["embedding/w"])]
    rules += norm("ln", "norm", dim) + linear("lm_head", "output", dim, vocab_size)
    return with_weights(model, source, rules = rules)

def _read(model, head, classes):
    c = settings(model["config"], {"vocab_size": 256, "width": 64}, fixed = {"gated": False})
    arguments = {"vocab_size": c["vocab_size"], "dim": c["width"]}
    return text_model(model, "bigram", arguments, context = 512) | {"head": "language_model"}

MODEL_TYPES = {"bigram": _read}
