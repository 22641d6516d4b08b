"""An LSTM that translates with the global attention of Luong et al. (2015), without input feeding."""

def _luong_attention(p, scope, x, memory):
    query = nn.matmul(x, scope.weight("score", [x.shape[-1], memory.shape[-1]]))
    context = scope.attention(query, memory, memory, 1, causal = False, scale = 1)
    return nn.tanh(scope.call(p.output, nn.concat([context, x], -1)))

LuongAttention = layer(
    doc = "Scores each vector of a memory against x by a bilinear form, and returns tanh(output([their weighted mean, x])).",
    fields = {"output": field(layer, doc = "Mixes the mean with x.")},
    forward = _luong_attention,
)

def lstm_attention(dim = 512, depth = 2, dropout = 0.2, label_smoothing = 0.1, shared_vocabulary = True, **task):
    """Returns a Seq2Seq with a bidirectional encoder. The decoder starts from zeros, and sees the source only by attention.

    Args:
      dim: The width of the embeddings and of the decoder. Each direction of the encoder has half of it.
      depth: The layers of the encoder, and those of the decoder.
      dropout: The rate before and after each layer.
      label_smoothing: That of the cross-entropy.
      shared_vocabulary: Whether one embedding serves the source and the target, which then need equal tokenizers.
      **task: The other params of the Seq2Seq, such as input and train.
    """
    drop = [Dropout(rate = dropout)] if dropout else []
    embedding = Embedding(dim = dim, params_init = GaussianInit(scale = 0.1))
    attention = LuongAttention(name = "attention", output = Dense(units = dim, bias = False))
    return Seq2Seq(
        embedding = embedding,
        target_embedding = None if shared_vocabulary else embedding,
        encoder = drop + depth * ([Bidirectional(layer = LSTM(units = (dim + 1) // 2))] + drop),
        decoder = drop + depth * ([LSTM(units = dim)] + drop) + [attention] + drop,
        tie_embedding = True,
        loss = CrossEntropy(label_smoothing = label_smoothing),
        **task
    )
