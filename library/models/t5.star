"""T5 (Raffel et al., 2020), with the gated form of T5 1.1 and Flan-T5, and their published weights."""

load("@lingo//models/llama.star", "GatedMLP")
load("@lingo//models/published.star", "activation_of", "drop", "linear", "norm", "settings", "text_model", "unimplemented")

def _bucket_of(distance, buckets, max_distance):
    """Half of the buckets have one distance each, and the others grow geometrically."""
    exact = buckets // 2
    if distance < exact:
        return distance
    share = math.log(distance / exact) / math.log(max_distance / exact)
    return min(exact + int(share * (buckets - exact) + 1e-9), buckets - 1)

def _relative_positions(p, scope, x, **named):
    far = p.max_distance
    each_way = p.buckets if p.causal else p.buckets // 2
    if far <= each_way // 2:
        fail("got a max_distance of %d, want more than the %d distances that have a bucket each" % (far, each_way // 2))
    earlier = [_bucket_of(distance, each_way, far) for distance in range(far + 1)]
    later = [0 if p.causal else each_way + bucket for bucket in earlier[1:]]
    buckets = nn.constant(earlier[::-1] + later)[nn.clip(scope.distances(x), -far, far) + far]
    bias = nn.gather(scope.weight("w", [p.buckets, p.heads]), buckets)
    return scope.call(p.blocks, x, score_bias = nn.transpose(bias, [0, 3, 1, 2]), **named)

RelativePositions = layer(
    doc = "Applies blocks whose self-attention shares one learned bias, which depends on the distance from the query to the key.",
    fields = {
        "blocks": field([layer], doc = "Applied in turn. They get the bias as score_bias, and any other named tensor."),
        "heads": field(int, min = 1, doc = "Those of each attention."),
        "buckets": field(int, default = 32, min = 4, doc = "The ranges of distances that have a bias of their own."),
        "max_distance": field(int, default = 128, min = 2, max = 65536, doc = "Longer distances all share the last bucket."),
        "causal": field(bool, default = False, doc = "Whether all the buckets are for earlier keys. Otherwise half are."),
    },
    forward = _relative_positions,
)

def _rescale(p, scope, x):
    return x / math.sqrt(x.shape[-1])

Rescale = layer(doc = "Divides each vector by the square root of its width.", forward = _rescale)

def t5(
        source = None,
        vocab_size = 32128,
        dim = 512,
        depth = 6,
        decoder_depth = None,
        heads = 8,
        head_dim = 64,
        hidden = 2048,
        activation = "relu",
        gated = False,
        buckets = 32,
        max_distance = 128,
        epsilon = 1e-6,
        dropout = 0.1,
        tie_embedding = True,
        rescale = True,
        start_token = 0,
        **task):
    """Returns a Seq2Seq, to which it passes other arguments, such as input. The defaults are T5-Small.

    T5 1.1 and Flan-T5 are gated, with "gelu_tanh". They neither tie the embedding nor rescale the decoder's output.
    """
    rms_norm = RMSNorm(name = "norm", epsilon = epsilon)
    attention = dict(name = "heads", heads = heads, head_dim = head_dim, scale = 1, bias = False, dropout = dropout)
    attention["query"] = Projection(params_init = GaussianInit(scale = 1 / math.sqrt(dim * head_dim)))  # in the place of a scale
    up, down = Dense(units = hidden, bias = False), Dense(name = "down", units = dim, bias = False)
    if gated:
        mlp = [GatedMLP(name = "gated", gate = up.copy(activation = activation), up = up, down = Sequential(name = "end", layers = drop(dropout) + [down]))]
        mlp_tensors = [("wi_0", "gated/gate", dim, hidden), ("wi_1", "gated/up", dim, hidden), ("wo", "gated/end/down", hidden, dim)]
    else:
        mlp = [up.copy(name = "up", activation = activation)] + drop(dropout) + [down]
        mlp_tensors = [("wi", "up", dim, hidden), ("wo", "down", hidden, dim)]
    inner = heads * head_dim
    attention_tensors = [("q", "heads/query", dim, inner), ("k", "heads/key", dim, inner), ("v", "heads/value", dim, inner), ("o", "heads/output", inner, dim)]

    copies = ["encoder.embed_tokens.weight", "decoder.embed_tokens.weight"] + (["lm_head.weight"] if tie_embedding else [])
    rules = [WeightRule(tensor = "shared.weight", shape = [vocab_size, dim], variables = ["embedding/w"], tied = copies)]

    def stack(side, count):
        """Returns the layers of the encoder or the decoder, and adds their rules."""
        causal, block = side == "decoder", []
        branches = [("attention", [SelfAttention(causal = causal, **attention)], "SelfAttention", attention_tensors)]
        branches += [("cross_attention", [CrossAttention(**attention)], "EncDecAttention", attention_tensors)] if causal else []
        for i, (name, layers, module, tensors) in enumerate(branches + [("mlp", mlp, "DenseReluDense", mlp_tensors)]):
            block.append(Residual(name = name, layers = [rms_norm] + layers + drop(dropout)))
            theirs, ours = "%s.block.{i}.layer.%d." % (side, i), "%s/relative/blocks/block_{i}/%s/" % (side, name)
            rules.extend(norm(theirs + "layer_norm", ours + "norm", dim, bias = False, count = count))
            for tensor, variable, inputs, outputs in tensors:
                rules.extend(linear(theirs + module + "." + tensor, ours + variable, inputs, outputs, bias = False, count = count))
        table = side + ".block.0.layer.0.SelfAttention.relative_attention_bias.weight"
        rules.append(WeightRule(tensor = table, shape = [buckets, heads], variables = [side + "/relative/w"]))
        rules.extend(norm(side + ".final_layer_norm", side + "/norm", dim, bias = False))
        blocks = [Sequential(name = "block_%d" % i, layers = block) for i in range(count)]
        relative = RelativePositions(name = "relative", blocks = blocks, heads = heads, buckets = buckets, max_distance = max_distance, causal = causal)
        return drop(dropout) + [relative, rms_norm] + drop(dropout)

    model = Seq2Seq(
        name = "t5",
        embedding = Embedding(dim = dim, params_init = GaussianInit(scale = 1)),
        encoder = stack("encoder", depth),
        decoder = stack("decoder", decoder_depth or depth) + ([Rescale()] if rescale else []),
        tie_embedding = tie_embedding,
        output_bias = False,
        start_token = start_token,
    ).set(**task)
    if source != None:
        rules += [] if tie_embedding else linear("lm_head", "output", dim, vocab_size, bias = False)
        unused = r"\.EncDecAttention\.relative_attention_bias\.weight$"
        model.pretrained = Pretrained(source = source, architecture = _ARCHITECTURE, rules = rules, ignore = [unused])
    return model

_ARCHITECTURE = "T5ForConditionalGeneration"

_DEFAULTS = {
    "vocab_size": 32128,
    "n_positions": 512,
    "d_model": 512,
    "d_kv": 64,
    "d_ff": 2048,
    "num_layers": 6,
    "num_decoder_layers": None,
    "num_heads": 8,
    "relative_attention_num_buckets": 32,
    "relative_attention_max_distance": 128,
    "dropout_rate": 0.1,
    "layer_norm_epsilon": 1e-6,
    "feed_forward_proj": "relu",
    "dense_act_fn": None,
    "is_gated_act": None,
    "tie_word_embeddings": True,
    "scale_decoder_outputs": None,
    "decoder_start_token_id": 0,
}

def _read(model, head, classes):
    config = model["config"]
    c = settings(config, _DEFAULTS, {"is_encoder_decoder": True, "is_decoder": False, "is_causal": True}, inert = ["initializer_factor", "classifier_dropout"])
    if head == None and config.get("architectures") not in (None, [_ARCHITECTURE], ["T5WithLMHeadModel"]):
        fail(unimplemented("architectures", config["architectures"], [_ARCHITECTURE]))
    if head not in (None, "seq2seq"):
        fail("got the head %r, but this family has only seq2seq" % head)
    kind = c["feed_forward_proj"]
    c["dense_act_fn"] = c["dense_act_fn"] or ("gelu_new" if kind == "gated-gelu" else kind.removeprefix("gated-"))
    rescale = c["tie_word_embeddings"] != False if c["scale_decoder_outputs"] == None else c["scale_decoder_outputs"]

    # Since its version 5, transformers saves tie_word_embeddings as True whatever the weights are.
    doubtful = c["scale_decoder_outputs"] == False
    arguments = dict(
        vocab_size = c["vocab_size"],
        dim = c["d_model"],
        depth = c["num_layers"],
        decoder_depth = c["num_decoder_layers"],
        heads = c["num_heads"],
        head_dim = c["d_kv"],
        hidden = c["d_ff"],
        activation = activation_of(c, "dense_act_fn"),
        gated = kind.startswith("gated-") if c["is_gated_act"] == None else c["is_gated_act"],
        buckets = c["relative_attention_num_buckets"],
        max_distance = c["relative_attention_max_distance"],
        epsilon = c["layer_norm_epsilon"],
        dropout = c["dropout_rate"],
        tie_embedding = "lm_head.weight" not in model["tensors"] if doubtful and model["tensors"] else c["tie_word_embeddings"] != False,
        rescale = rescale,
        start_token = c["decoder_start_token_id"] or 0,
    )
    return text_model(model, "t5", arguments, c["n_positions"]) | {"head": "seq2seq", "needs_tensors": doubtful}

MODEL_TYPES = {"t5": _read}
