"""GPT-2 (Radford et al., 2019), with its published weights."""

load("@lingo//models/published.star", "activation_of", "architecture", "decoder_task", "drop", "head_of", "norm", "settings", "text_model", "with_weights")

_HEADS = {
    "language_model": "GPT2LMHeadModel",
    "classifier": "GPT2ForSequenceClassification",
    "regressor": "GPT2ForSequenceClassification",
    "embedding": "GPT2Model",
}

def gpt2(
        source = None,
        vocab_size = 50257,
        context = 1024,
        dim = 768,
        depth = 12,
        heads = 12,
        hidden = None,
        activation = "gelu_tanh",
        epsilon = 1e-5,
        dropout = 0.1,
        embedding_dropout = 0.1,
        attention_dropout = 0.1,
        tie_embedding = True,
        init_scale = 0.02,
        head = "language_model",
        classes = None,
        pooling = None,
        normalize = False,
        new = [],
        **task):
    """Returns a task, to which it passes other arguments, such as input. The defaults are the smallest GPT-2."""
    name, hidden = architecture(head, _HEADS), hidden or 4 * dim
    layer_norm = LayerNorm(name = "norm", epsilon = epsilon)
    attention = SelfAttention(name = "heads", heads = heads, causal = True, dropout = attention_dropout)
    mlp = [Dense(name = "up", units = hidden, activation = activation), Dense(name = "down", units = dim)]
    block = [
        Residual(name = "attention", layers = [layer_norm, attention] + drop(dropout)),
        Residual(name = "mlp", layers = [layer_norm] + mlp + drop(dropout)),
    ]
    embedding = Embedding(name = "embedding", dim = dim)
    layers = [PositionEmbedding(name = "positions", max_len = context)] + drop(embedding_dropout)
    layers += [Sequential(name = "block_%d" % i, layers = block) for i in range(depth)] + [layer_norm]

    base = "" if head == "embedding" else "transformer."
    rules = _rules(base, vocab_size, context, dim, depth, hidden)
    model = decoder_task(head, embedding, layers, rules, tie_embedding, classes, pooling, normalize)
    return with_weights(
        model.set(name = "gpt2", params_init = GaussianInit(scale = init_scale)).set(**task),
        source,
        architecture = name,
        rules = rules,
        rename = [(r"^(transformer\.)?(wte|wpe|h|ln_f)\.", base + "${2}.")],
        ignore = [r"\.attn\.(masked_)?bias$", r"^(lm_head|score)\."],
        new = new,
    )

def _rules(base, vocab_size, context, dim, depth, hidden):
    def conv1d(tensor, variables, inputs, outputs):
        """The weight of a Conv1D of transformers is [inputs, outputs] already."""
        tensor, variables = base + "h.{i}." + tensor, ["block_{i}/" + v for v in variables]
        return [
            WeightRule(tensor = tensor + ".weight", shape = [inputs, outputs], variables = [v + "/w" for v in variables], count = depth),
            WeightRule(tensor = tensor + ".bias", shape = [outputs], variables = [v + "/b" for v in variables], count = depth),
        ]

    rules = [
        WeightRule(tensor = base + "wte.weight", shape = [vocab_size, dim], variables = ["embedding/w"]),
        WeightRule(tensor = base + "wpe.weight", shape = [context, dim], variables = ["positions/w"]),
    ]
    rules += norm(base + "h.{i}.ln_1", "block_{i}/attention/norm", dim, count = depth)
    rules += conv1d("attn.c_attn", ["attention/heads/" + part for part in ("query", "key", "value")], dim, 3 * dim)
    rules += conv1d("attn.c_proj", ["attention/heads/output"], dim, dim)
    rules += norm(base + "h.{i}.ln_2", "block_{i}/mlp/norm", dim, count = depth)
    rules += conv1d("mlp.c_fc", ["mlp/up"], dim, hidden) + conv1d("mlp.c_proj", ["mlp/down"], hidden, dim)
    return rules + norm(base + "ln_f", "norm", dim)

_DEFAULTS = {
    "vocab_size": 50257,
    "n_positions": 1024,
    "n_embd": 768,
    "n_layer": 12,
    "n_head": 12,
    "n_inner": None,
    "activation_function": "gelu_new",
    "layer_norm_epsilon": 1e-5,
    "resid_pdrop": 0.1,
    "embd_pdrop": 0.1,
    "attn_pdrop": 0.1,
    "tie_word_embeddings": True,
    "initializer_range": 0.02,
}

def _read(model, head, classes):
    c = settings(
        model["config"],
        _DEFAULTS,
        fixed = {"is_causal": True, "scale_attn_weights": True, "scale_attn_by_inverse_layer_idx": False},
        inert = ["n_ctx", "reorder_and_upcast_attn"] + [key for key in model["config"] if key.startswith("summary_")],
    )
    arguments = dict(
        vocab_size = c["vocab_size"],
        context = c["n_positions"],
        dim = c["n_embd"],
        depth = c["n_layer"],
        heads = c["n_head"],
        hidden = c["n_inner"] or 4 * c["n_embd"],
        activation = activation_of(c, "activation_function"),
        epsilon = c["layer_norm_epsilon"],
        dropout = c["resid_pdrop"],
        embedding_dropout = c["embd_pdrop"],
        attention_dropout = c["attn_pdrop"],
        tie_embedding = c["tie_word_embeddings"],
        init_scale = c["initializer_range"],
    )
    return text_model(model, "gpt2", arguments | head_of(model, _HEADS, head, classes, "score"), c["n_positions"])

MODEL_TYPES = {"gpt2": _read}
