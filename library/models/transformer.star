"""The Transformer of Vaswani et al. (2017), which translates."""

def _sinusoidal_positions(p, scope, x):
    width = x.shape[-1]
    if width % 2:
        fail("got vectors of width %d, want an even width" % width)
    frequencies = nn.constant([math.pow(p.base, -2 * i / width) for i in range(width // 2)])
    angles = nn.unsqueeze(scope.positions(x), -1) * frequencies
    return x * (math.sqrt(width) if p.scale_input else 1) + nn.concat([nn.sin(angles), nn.cos(angles)], -1)

SinusoidalPositions = layer(
    doc = "Adds to each vector the sines of its position at several frequencies, and then the cosines. It has no longest sequence.",
    fields = {
        "base": field(float, default = 10000, above = 1, doc = "Of n frequencies, number i is base^(-i/n)."),
        "scale_input": field(bool, default = True, doc = "Whether the vectors are first multiplied by the square root of their width."),
    },
    forward = _sinusoidal_positions,
)

def transformer(
        dim = 512,
        depth = 6,
        heads = 8,
        hidden = None,
        dropout = 0.1,
        attention_dropout = 0,
        activation = "relu",
        pre_norm = True,
        label_smoothing = 0.1,
        shared_vocabulary = True,
        **task):
    """Returns a Seq2Seq. The default sizes are those of the paper's base model.

    Args:
      dim: The width of each token's vector.
      depth: The blocks of the encoder, and those of the decoder.
      heads: The heads of each attention.
      hidden: The inner width of the feed-forward layers. None means 4 * dim.
      dropout: The rate after the positions are added, and at the end of each branch.
      attention_dropout: The rate on the weights of attention.
      activation: That of the feed-forward layers.
      pre_norm: Whether each branch begins with a LayerNorm. The paper puts it after each sum, which trains less easily.
      label_smoothing: That of the cross-entropy.
      shared_vocabulary: Whether one embedding serves the source and the target, which then need equal tokenizers.
      **task: The other params of the Seq2Seq, such as input and train.
    """
    drop = [Dropout(rate = dropout)] if dropout else []

    def sublayer(name, *layers):
        if pre_norm:
            return [Residual(name = name, layers = [LayerNorm(name = "norm")] + list(layers) + drop)]
        return [Residual(name = name, layers = list(layers) + drop), LayerNorm(name = name + "_norm")]

    def stack(block):
        blocks = [Sequential(name = "block_%d" % i, layers = block) for i in range(depth)]
        return [SinusoidalPositions(name = "positions")] + drop + blocks + ([LayerNorm(name = "norm")] if pre_norm else [])

    attention = dict(name = "heads", heads = heads, dropout = attention_dropout)
    mlp = sublayer("mlp", Dense(name = "up", units = hidden or 4 * dim, activation = activation), Dense(name = "down", units = dim))
    embedding = Embedding(dim = dim, params_init = GaussianInit(scale = 1 / math.sqrt(dim)))
    return Seq2Seq(
        embedding = embedding,
        target_embedding = None if shared_vocabulary else embedding,
        encoder = stack(sublayer("attention", SelfAttention(**attention)) + mlp),
        decoder = stack(sublayer("attention", SelfAttention(causal = True, **attention)) + sublayer("cross_attention", CrossAttention(**attention)) + mlp),
        tie_embedding = True,
        output_bias = False,
        loss = CrossEntropy(label_smoothing = label_smoothing),
        **task
    )
