"""Llama (Touvron et al., 2023), with Mistral, Qwen2 and Qwen3, and their published weights."""

load("@lingo//models/published.star", "activation_of", "architecture", "decoder_task", "head_of", "linear", "norm", "settings", "text_model", "unimplemented", "with_weights")

def _gated_mlp(p, scope, x):
    return scope.call(p.down, scope.call(p.gate, x) * scope.call(p.up, x))

GatedMLP = layer(
    doc = "A feed-forward block with a gate, such as SwiGLU: down(gate(x) * up(x)).",
    fields = {
        "gate": field(layer, doc = "Widens the input, and applies the activation."),
        "up": field(layer, doc = "Widens the input."),
        "down": field(layer, doc = "Brings their product back to the input's width."),
    },
    forward = _gated_mlp,
)

def _heads(variant):
    scored = variant + "ForSequenceClassification"
    return {"language_model": variant + "ForCausalLM", "classifier": scored, "regressor": scored, "embedding": variant + "Model"}

def llama(
        source = None,
        variant = "Llama",
        vocab_size = 32000,
        dim = 4096,
        depth = 32,
        heads = 32,
        kv_heads = None,
        head_dim = None,
        hidden = 11008,
        activation = "silu",
        epsilon = 1e-6,
        rope = RoPE(),
        window = None,
        attention_bias = False,
        mlp_bias = False,
        attention_dropout = 0,
        tie_embedding = False,
        init_scale = 0.02,
        head = "language_model",
        classes = None,
        pooling = None,
        normalize = False,
        new = [],
        **task):
    """Returns a task, to which it passes other arguments, such as input. The defaults are Llama 7B.

    The variant is "Llama", "Mistral", "Qwen2", whose queries, keys and values have a bias, or "Qwen3", which
    normalizes each head's queries and keys. The window is that of every block, or a list with one for each.
    """
    if variant not in _VARIANTS:
        fail("got the variant %r, want one of %s" % (variant, ", ".join(_VARIANTS)))
    name, kv_heads, head_dim = architecture(head, _heads(variant)), kv_heads or heads, head_dim or dim // heads
    qkv_bias = attention_bias or variant == "Qwen2"
    rms_norm = RMSNorm(name = "norm", epsilon = epsilon)
    attention = SelfAttention(name = "heads", heads = heads, kv_heads = kv_heads, head_dim = head_dim, causal = True, rope = rope)
    attention.set(bias = qkv_bias, dropout = attention_dropout, output = Projection(bias = attention_bias))
    if variant == "Qwen3":
        attention.set(query_norm = RMSNorm(epsilon = epsilon), key_norm = RMSNorm(epsilon = epsilon))
    mlp = GatedMLP(
        name = "gated",
        gate = Dense(units = hidden, bias = mlp_bias, activation = activation),
        up = Dense(units = hidden, bias = mlp_bias),
        down = Dense(units = dim, bias = mlp_bias),
    )
    embedding, layers = Embedding(name = "embedding", dim = dim), []
    for i in range(depth):
        layers.append(Sequential(name = "block_%d" % i, layers = [
            Residual(name = "attention", layers = [rms_norm, attention.copy(window = window[i] if type(window) == "list" else window)]),
            Residual(name = "mlp", layers = [rms_norm, mlp]),
        ]))
    layers.append(rms_norm)

    base = "" if head == "embedding" else "model."
    rules = [WeightRule(tensor = base + "embed_tokens.weight", shape = [vocab_size, dim], variables = ["embedding/w"])]
    norms = [("input_layernorm", "attention/norm", dim), ("post_attention_layernorm", "mlp/norm", dim)]
    if variant == "Qwen3":
        norms += [("self_attn.q_norm", "attention/heads/query_norm", head_dim), ("self_attn.k_norm", "attention/heads/key_norm", head_dim)]
    for tensor, variable, width in norms:
        rules += norm(base + "layers.{i}." + tensor, "block_{i}/" + variable, width, bias = False, count = depth)
    for tensor, variable, inputs, outputs, bias in [
        ("self_attn.q_proj", "attention/heads/query", dim, heads * head_dim, qkv_bias),
        ("self_attn.k_proj", "attention/heads/key", dim, kv_heads * head_dim, qkv_bias),
        ("self_attn.v_proj", "attention/heads/value", dim, kv_heads * head_dim, qkv_bias),
        ("self_attn.o_proj", "attention/heads/output", heads * head_dim, dim, attention_bias),
        ("mlp.gate_proj", "mlp/gated/gate", dim, hidden, mlp_bias),
        ("mlp.up_proj", "mlp/gated/up", dim, hidden, mlp_bias),
        ("mlp.down_proj", "mlp/gated/down", hidden, dim, mlp_bias),
    ]:
        rules += linear(base + "layers.{i}." + tensor, "block_{i}/" + variable, inputs, outputs, bias, count = depth)
    rules += norm(base + "norm", "norm", dim, bias = False)

    model = decoder_task(head, embedding, layers, rules, tie_embedding, classes, pooling, normalize)
    return with_weights(
        model.set(name = variant.lower(), params_init = GaussianInit(scale = init_scale)).set(**task),
        source,
        architecture = name,
        rules = rules,
        rename = [(r"^(model\.)?(embed_tokens|layers|norm)\.", base + "${2}.")],
        ignore = [r"\.rotary_emb\.inv_freq$", r"^(lm_head|score)\."],
        new = new,
    )

_DEFAULTS = {
    "vocab_size": 32000,
    "max_position_embeddings": 2048,
    "hidden_size": 4096,
    "num_hidden_layers": 32,
    "num_attention_heads": 32,
    "num_key_value_heads": None,
    "head_dim": None,
    "intermediate_size": 11008,
    "hidden_act": "silu",
    "rms_norm_eps": 1e-6,
    "rope_theta": 10000,
    "rope_scaling": None,
    "rope_parameters": None,
    "attention_dropout": 0,
    "tie_word_embeddings": False,
    "initializer_range": 0.02,
}

_QWEN = {"vocab_size": 151936, "max_position_embeddings": 32768, "num_key_value_heads": 32, "intermediate_size": 22016}
_QWEN |= {"use_sliding_window": False, "sliding_window": 4096, "max_window_layers": 28, "layer_types": None}

_VARIANTS = {
    "Llama": {"attention_bias": False, "mlp_bias": False},
    "Mistral": {"max_position_embeddings": 131072, "num_key_value_heads": 8, "intermediate_size": 14336, "sliding_window": 4096},
    "Qwen2": _QWEN,
    "Qwen3": _QWEN | {"head_dim": 128, "attention_bias": False},
}

_SCALINGS = {
    "default": (None, []),
    "linear": (LinearScaling, ["factor"]),
    "llama3": (Llama3Scaling, ["factor", "low_freq_factor", "high_freq_factor"]),
    "yarn": (YarnScaling, ["factor", "beta_fast", "beta_slow", "attention_factor", "truncate"]),
}

def _rope(c):
    key = "rope_scaling" if c["rope_scaling"] else "rope_parameters"
    given = {name: value for name, value in (c[key] or {}).items() if value != None}
    kind = given.pop("rope_type", given.pop("type", "default"))
    scaling, names = _SCALINGS.get(kind) or fail(unimplemented(key + ".rope_type", kind, _SCALINGS))
    rope = RoPE(base = given.pop("rope_theta", c["rope_theta"]))
    length = given.pop("original_max_position_embeddings", c["max_position_embeddings"])
    for name, value in given.items():
        if name not in names and (name, value) != ("partial_rotary_factor", 1):
            fail(unimplemented(key + "." + name, value))
    if scaling:
        rope.scaling = scaling(**{name: given[name] for name in names if name in given})
    if kind in ("llama3", "yarn"):
        rope.scaling.original_max_len = length
    return rope

def _window(c):
    if "use_sliding_window" not in c:
        return c.get("sliding_window")
    window, blocks = c["sliding_window"] if c["use_sliding_window"] else None, range(c["num_hidden_layers"])
    kinds = c["layer_types"] or ["sliding_attention" if i >= c["max_window_layers"] else "full_attention" for i in blocks]
    if len(kinds) != len(blocks) or set(kinds) - set(["sliding_attention", "full_attention"]):
        fail(unimplemented("layer_types", kinds))
    return [window if kind == "sliding_attention" else None for kind in kinds] if window else None

def _reader(variant):
    def read(model, head, classes):
        fixed = {"is_causal": True, "rope_interleaved": False, "partial_rotary_factor": 1, "original_max_position_embeddings": None, "use_mrope": False}
        if variant == "Mistral":
            fixed["layer_types"] = None
        c = settings(model["config"], _DEFAULTS | _VARIANTS[variant], fixed, inert = ["pretraining_tp", "is_llama_config"])
        arguments = dict(
            variant = variant,
            vocab_size = c["vocab_size"],
            dim = c["hidden_size"],
            depth = c["num_hidden_layers"],
            heads = c["num_attention_heads"],
            kv_heads = c["num_key_value_heads"],
            head_dim = c["head_dim"],
            hidden = c["intermediate_size"],
            activation = activation_of(c, "hidden_act"),
            epsilon = c["rms_norm_eps"],
            rope = _rope(c),
            window = _window(c),
            attention_bias = c.get("attention_bias", False),
            mlp_bias = c.get("mlp_bias", False),
            attention_dropout = c["attention_dropout"],
            tie_embedding = c["tie_word_embeddings"],
            init_scale = c["initializer_range"],
        )
        return text_model(model, "llama", arguments | head_of(model, _heads(variant), head, classes, "score"), c["max_position_embeddings"])

    return read

MODEL_TYPES = {variant.lower(): _reader(variant) for variant in _VARIANTS}
