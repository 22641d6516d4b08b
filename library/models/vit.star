"""The vision Transformer of Dosovitskiy et al. (2021), as torchvision and transformers build it."""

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

def _class_token(p, scope, x):
    return x[":", 0]

ClassToken = layer(doc = "Keeps the first position of a sequence.", forward = _class_token)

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
    norm = LayerNorm(name = "norm", epsilon = epsilon)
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
            Residual(name = "attention", layers = [norm, attention] + end),
            Residual(name = "mlp", layers = [norm] + mlp + end),
        ]))
    return layers + [norm] + {"class": [ClassToken(name = "pool")], "mean": [SequencePool(name = "pool")], None: []}[pool]
