"""The vision Transformer of Dosovitskiy et al. (2021), as torchvision and transformers build it."""

load("@lingo//models/published.star", "FirstToken", "activation_of", "architecture", "head_of", "headed", "image_model", "linear", "norm", "settings", "unimplemented", "vector", "with_weights")

def _patch_tokens(p, scope, x):
    batch, width = len(x), x.shape[-1]
    x = nn.reshape(x, [batch, -1, width])
    if p.class_token:
        x = nn.concat([nn.broadcast_to(scope.weight("class_token", [1, 1, width]), [batch, 1, width]), x], axis = 1)
    return x + scope.weight("positions", [1, x.shape[1], width])

PatchTokens = layer(
    doc = "Makes a sequence of an image's pixels, row by row, and adds a learned vector to each position.",
    fields = {"class_token": field(bool, default = True, doc = "Whether a learned token goes first.")},
    forward = _patch_tokens,
)

def vit(
        patch = 16,
        width = 768,
        depth = 12,
        heads = 12,
        mlp_width = None,
        dropout = 0,
        stochastic_depth = 0,
        pool = "class",
        epsilon = 1e-6,
        activation = "gelu",
        qkv_bias = True):
    """Returns the layers from an image to one vector. The defaults are ViT-B/16.

    Args:
      patch: The height and width of a patch. Pixels beyond the last whole patch are left out.
      width: The size of each token's vector.
      depth: The number of blocks.
      heads: The heads of each block's attention.
      mlp_width: The hidden units of each block's perceptron. None means 4 * width.
      dropout: The rate after the positions are added, and at the end of each branch.
      stochastic_depth: The chance of skipping a branch of the last block. It falls linearly to 0 at the first.
      pool: "class" for the class token, "mean" for the patches' mean with no such token, or None for all the tokens.
      epsilon: That of each LayerNorm.
      activation: That of the perceptrons.
      qkv_bias: Whether the queries, keys and values have a bias.
    """
    if pool not in ("class", "mean", None):
        fail('got pool = %r, want "class", "mean" or None' % pool)
    drop = [Dropout(rate = dropout)] if dropout else []
    layer_norm = LayerNorm(name = "norm", epsilon = epsilon)
    attention = SelfAttention(name = "heads", heads = heads)
    if not qkv_bias:
        attention.query.bias, attention.key.bias, attention.value.bias = False, False, False
    layers = [
        Conv2D(name = "patches", filters = width, kernel = patch, stride = patch, padding = "valid"),
        PatchTokens(name = "tokens", class_token = pool != "mean", params_init = GaussianInit(scale = 0.02)),
    ] + drop
    for i in range(depth):
        end = drop + ([StochasticDepth(rate = stochastic_depth * i / max(depth - 1, 1))] if stochastic_depth else [])
        mlp = [Dense(name = "up", units = mlp_width or 4 * width, activation = activation), Dense(name = "down", units = width)]
        layers.append(Sequential(name = "block_%d" % i, layers = [
            Residual(name = "attention", layers = [layer_norm, attention] + end),
            Residual(name = "mlp", layers = [layer_norm] + mlp + end),
        ]))
    return layers + [layer_norm] + {"class": [FirstToken(name = "pool")], "mean": [SequencePool(name = "pool")], None: []}[pool]

_HEADS = {"classifier": "ViTForImageClassification", "regressor": "ViTForImageClassification", "embedding": "ViTModel"}

def pretrained_vit(
        source = None,
        size = [224, 224],
        channels = 3,
        patch = 16,
        width = 768,
        depth = 12,
        heads = 12,
        mlp_width = 3072,
        activation = "gelu",
        epsilon = 1e-12,
        qkv_bias = True,
        dropout = 0,
        attention_dropout = 0,
        init_scale = 0.02,
        head = "classifier",
        classes = None,
        new = [],
        **task):
    """Returns a task with the layers of vit and with published weights, to which it passes other arguments, such as input."""
    name = architecture(head, _HEADS)
    base = "" if head == "embedding" else "vit."
    layers = vit(patch, width, depth, heads, mlp_width, dropout, epsilon = epsilon, activation = activation, qkv_bias = qkv_bias)
    model = headed(head, layers, [Projection(name = "logits")], classes)
    for attention in model.select(SelfAttention):
        attention.dropout = attention_dropout

    start, block = base + "embeddings.", base + "encoder.layer.{i}."
    tokens = 1 + (size[0] // patch) * (size[1] // patch)
    rules = [
        WeightRule(tensor = start + "patch_embeddings.projection.weight", shape = [width, channels, patch, patch], axes = [2, 3, 1, 0], variables = ["patches/w"]),
        vector(start + "patch_embeddings.projection.bias", "patches/b", width),
        WeightRule(tensor = start + "cls_token", shape = [1, 1, width], variables = ["tokens/class_token"]),
        WeightRule(tensor = start + "position_embeddings", shape = [1, tokens, width], variables = ["tokens/positions"]),
    ]
    rules += norm(block + "layernorm_before", "block_{i}/attention/norm", width, count = depth)
    for part in ("query", "key", "value"):
        rules += linear(block + "attention.attention." + part, "block_{i}/attention/heads/" + part, width, width, qkv_bias, depth)
    rules += linear(block + "attention.output.dense", "block_{i}/attention/heads/output", width, width, count = depth)
    rules += norm(block + "layernorm_after", "block_{i}/mlp/norm", width, count = depth)
    rules += linear(block + "intermediate.dense", "block_{i}/mlp/up", width, mlp_width, count = depth)
    rules += linear(block + "output.dense", "block_{i}/mlp/down", mlp_width, width, count = depth)
    rules += norm(base + "layernorm", "norm", width)
    if head != "embedding":
        rules += linear("classifier", "output/logits", width, classes or 1)
    return with_weights(
        model.set(name = "vit", params_init = GaussianInit(scale = init_scale)).set(**task),
        source,
        architecture = name,
        rules = rules,
        rename = [(r"^(vit\.)?(embeddings|encoder|layernorm|pooler)\.", base + "${2}.")],
        ignore = [r"^(classifier|vit\.pooler)\."],
        modules = [
            (r"encoder\.layer\.", "layers."),
            (r"attention\.attention\.([qkv])[a-z]+", "attention.${1}_proj"),
            (r"attention\.output\.dense", "attention.o_proj"),
            (r"intermediate\.dense", "mlp.fc1"),
            (r"output\.dense", "mlp.fc2"),
        ],
        keep = [] if base else [r"^pooler\."],
        new = new,
    )

_DEFAULTS = {
    "image_size": [224, 224],
    "num_channels": 3,
    "patch_size": 16,
    "hidden_size": 768,
    "num_hidden_layers": 12,
    "num_attention_heads": 12,
    "intermediate_size": 3072,
    "hidden_act": "gelu",
    "layer_norm_eps": 1e-12,
    "qkv_bias": True,
    "hidden_dropout_prob": 0,
    "attention_probs_dropout_prob": 0,
    "initializer_range": 0.02,
}

def _read(model, head, classes):
    c = settings(model["config"], _DEFAULTS, {"head_dim": None}, ["encoder_stride", "pooler_act", "pooler_output_size"])
    if type(c["patch_size"]) != "int":
        fail(unimplemented("patch_size", c["patch_size"]))
    arguments = dict(
        size = c["image_size"] if type(c["image_size"]) == "list" else 2 * [c["image_size"]],
        channels = c["num_channels"],
        patch = c["patch_size"],
        width = c["hidden_size"],
        depth = c["num_hidden_layers"],
        heads = c["num_attention_heads"],
        mlp_width = c["intermediate_size"],
        activation = activation_of(c, "hidden_act"),
        epsilon = c["layer_norm_eps"],
        qkv_bias = c["qkv_bias"],
        dropout = c["hidden_dropout_prob"],
        attention_dropout = c["attention_probs_dropout_prob"],
        init_scale = c["initializer_range"],
    )
    return image_model(model, "pretrained_vit", arguments | head_of(model, _HEADS, head, classes, "^classifier"), arguments["size"])

MODEL_TYPES = {"vit": _read}
