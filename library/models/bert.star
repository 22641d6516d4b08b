"""BERT (Devlin et al., 2019), with RoBERTa and DistilBERT, and their published weights."""

load("@lingo//tasks/masked_lm.star", "MaskedLanguageModel")
load("@lingo//models/published.star", "activation_of", "architecture", "drop", "head_of", "headed", "linear", "norm", "pool", "settings", "text_model", "unimplemented", "vector", "with_weights")

def _embeddings(p, scope, x, types = None):
    x = scope.call(p.words, x)
    time, dim = x.shape[1:]
    if time > p.max_len:
        fail("got %d tokens, but there are only %d positions; set the text's max_length" % (time, p.max_len))
    if p.types:
        table = scope.weight("types", [p.types, dim])
        x += table[0] if types == None else nn.gather(table, types)
    return x + nn.gather(scope.weight("positions", [p.offset + p.max_len, dim]), scope.positions(x) + p.offset)

BertEmbeddings = layer(
    doc = "Adds up a vector for each token, one for its position, and one for its type, which says which text of a pair it is in.",
    fields = {
        "words": field(layer, doc = "The Embedding of the tokens."),
        "max_len": field(int, min = 1, doc = "The longest sequence."),
        "offset": field(int, default = 0, min = 0, doc = "The row of the first position."),
        "types": field(int, default = 2, min = 0, doc = "How many types there are."),
    },
    forward = _embeddings,
)

# What transformers calls the modules of each variant. A block's follow its prefix.
_BERT = {
    "base": "bert",
    "block": "encoder.layer.{i}.",
    "attention": ["attention.self.query", "attention.self.key", "attention.self.value", "attention.output.dense"],
    "mlp": ["intermediate.dense", "output.dense"],
    "norms": ["attention.output.LayerNorm", "output.LayerNorm"],
    "classifier": ["bert.pooler.dense", "classifier"],
    "masked_lm": ["cls.predictions.transform.dense", "cls.predictions.transform.LayerNorm", "cls.predictions", "cls.predictions.decoder"],
}
_ROBERTA = _BERT | {
    "base": "roberta",
    "classifier": ["classifier.dense", "classifier.out_proj"],
    "masked_lm": ["lm_head.dense", "lm_head.layer_norm", "lm_head", "lm_head.decoder"],
}
_DISTILBERT = {
    "base": "distilbert",
    "block": "transformer.layer.{i}.",
    "attention": ["attention.q_lin", "attention.k_lin", "attention.v_lin", "attention.out_lin"],
    "mlp": ["ffn.lin1", "ffn.lin2"],
    "norms": ["sa_layer_norm", "output_layer_norm"],
    "classifier": ["pre_classifier", "classifier"],
    "masked_lm": ["vocab_transform", "vocab_layer_norm", "vocab_projector", "vocab_projector"],
}
_VARIANTS = {"Bert": _BERT, "Roberta": _ROBERTA, "XLMRoberta": _ROBERTA, "DistilBert": _DISTILBERT}

def _heads(variant):
    kinds = {"embedding": "Model", "masked_lm": "ForMaskedLM", "tagger": "ForTokenClassification"}
    kinds |= {"classifier": "ForSequenceClassification", "regressor": "ForSequenceClassification"}
    return {head: variant + kind for head, kind in kinds.items()}

def bert(
        source = None,
        variant = "Bert",
        vocab_size = 30522,
        context = 512,
        position_offset = 0,
        types = 2,
        dim = 768,
        depth = 12,
        heads = 12,
        hidden = 3072,
        activation = "gelu",
        epsilon = 1e-12,
        dropout = 0.1,
        attention_dropout = 0.1,
        head_dropout = 0.1,
        init_scale = 0.02,
        head = "embedding",
        classes = None,
        pooling = None,
        normalize = False,
        new = [],
        **task):
    """Returns a task, to which it passes other arguments, such as input. The defaults are BERT-base.

    The variant is "Bert", "Roberta", "XLMRoberta" or "DistilBert". They differ in their heads and in their tensors' names.
    """
    if variant not in _VARIANTS:
        fail("got the variant %r, want one of %s" % (variant, ", ".join(_VARIANTS)))
    name, names = architecture(head, _heads(variant)), _VARIANTS[variant]
    layer_norm = LayerNorm(name = "norm", epsilon = epsilon)
    attention = SelfAttention(name = "heads", heads = heads, dropout = attention_dropout)
    mlp = [Dense(name = "up", units = hidden, activation = activation), Dense(name = "down", units = dim)]
    block = [
        Residual(name = "attention", layers = [attention] + ([] if names == _DISTILBERT else drop(dropout))),
        layer_norm.copy(name = "attention_norm"),
        Residual(name = "mlp", layers = mlp + drop(dropout)),
        layer_norm.copy(name = "mlp_norm"),
    ]
    embeddings = BertEmbeddings(name = "embeddings", words = Embedding(dim = dim), max_len = context, offset = position_offset, types = types)
    layers = [embeddings, layer_norm] + drop(dropout) + [Sequential(name = "block_%d" % i, layers = block) for i in range(depth)]

    base = "" if head == "embedding" else names["base"] + "."
    rules = _rules(base, names, vocab_size, position_offset + context, types, dim, depth, hidden)
    logits = Projection(name = "logits")
    if head == "embedding":
        model = headed(head, layers + pool(pooling), normalize = normalize)
    elif head == "tagger":
        model = headed(head, layers, drop(head_dropout) + [logits], classes)
        rules += linear("classifier", "output/logits", dim, classes)
    elif head == "masked_lm":
        dense, last_norm, owner, decoder = names["masked_lm"]
        transform = [Dense(name = "dense", units = dim, activation = "gelu" if names == _ROBERTA else activation), layer_norm]
        model = MaskedLanguageModel(encoder = layers, head = transform, tie_to = "encoder/embeddings/words/w", spare_ends = True)
        rules[0].tied = [decoder + ".weight"]
        for rule in rules:
            rule.variables = ["encoder/" + rule.variables[0]]
        rules += linear(dense, "head/dense", dim, dim) + norm(last_norm, "head/norm", dim)
        rules.append(vector(owner + ".bias", "bias", vocab_size).set(tied = [decoder + ".bias"] if owner != decoder else []))
    else:
        dense = Dense(name = "dense", units = dim, activation = "relu" if names == _DISTILBERT else "tanh")
        output = (drop(head_dropout) if names == _ROBERTA else []) + [dense] + drop(head_dropout) + [logits]
        model = headed(head, layers + pool("first"), output, classes)
        rules += linear(names["classifier"][0], "output/dense", dim, dim) + linear(names["classifier"][1], "output/logits", dim, classes or 1)
    return with_weights(
        model.set(name = names["base"], params_init = GaussianInit(scale = init_scale)).set(**task),
        source,
        architecture = name,
        rules = rules,
        rename = [
            (r"^(%s\.)?(embeddings|encoder|transformer|pooler)\." % names["base"], base + "${2}."),
            (r"LayerNorm\.gamma$", "LayerNorm.weight"),
            (r"LayerNorm\.beta$", "LayerNorm.bias"),
        ],
        ignore = [r"embeddings\.(position|token_type)_ids$", r"(^|\.)pooler\.", r"^(cls\.|lm_head\.|vocab_|(pre_)?classifier\.|qa_outputs\.)"],
        keep = [] if base else [r"^pooler\."],
        new = new,
    )

def _rules(base, names, vocab_size, positions, types, dim, depth, hidden):
    tables = [("word", "words/w", vocab_size), ("position", "positions", positions), ("token_type", "types", types)]
    rules = [
        WeightRule(tensor = "%sembeddings.%s_embeddings.weight" % (base, tensor), shape = [rows, dim], variables = ["embeddings/" + variable])
        for tensor, variable, rows in tables
        if rows
    ]
    rules += norm(base + "embeddings.LayerNorm", "norm", dim)
    block = base + names["block"]
    for tensor, part in zip(names["attention"], ["query", "key", "value", "output"]):
        rules += linear(block + tensor, "block_{i}/attention/heads/" + part, dim, dim, count = depth)
    rules += linear(block + names["mlp"][0], "block_{i}/mlp/up", dim, hidden, count = depth)
    rules += linear(block + names["mlp"][1], "block_{i}/mlp/down", hidden, dim, count = depth)
    for tensor, variable in zip(names["norms"], ["attention_norm", "mlp_norm"]):
        rules += norm(block + tensor, "block_{i}/" + variable, dim, count = depth)
    return rules

_DEFAULTS = {
    "vocab_size": 30522,
    "max_position_embeddings": 512,
    "type_vocab_size": 2,
    "hidden_size": 768,
    "num_hidden_layers": 12,
    "num_attention_heads": 12,
    "intermediate_size": 3072,
    "hidden_act": "gelu",
    "layer_norm_eps": 1e-12,
    "hidden_dropout_prob": 0.1,
    "attention_probs_dropout_prob": 0.1,
    "classifier_dropout": None,
    "initializer_range": 0.02,
    "pad_token_id": 1,
}

_FIXED = {"position_embedding_type": "absolute", "is_decoder": False}

def _finish(model, variant, arguments, head, classes):
    inner, final = _VARIANTS[variant]["classifier"]
    if head == "tagger":
        chosen = head_of(model, _heads(variant), head, classes, "^classifier")
    else:
        chosen = head_of(model, _heads(variant), head, classes, "^" + final, [inner.removeprefix("bert.")])
    feature = {"token_types": arguments["types"] > 1}
    if chosen["head"] == "masked_lm":
        if not model["config"].get("tie_word_embeddings", True):
            fail(unimplemented("tie_word_embeddings", False))
        feature = {"mask_token": True}
    return text_model(model, "bert", {"variant": variant} | arguments | chosen, arguments["context"], **feature)

def _reader(variant):
    def read(model, head, classes):
        inert = ["tie_word_embeddings", "directionality"] + [key for key in model["config"] if key.startswith("pooler_")]
        c = settings(model["config"], _DEFAULTS | ({"vocab_size": 50265} if variant == "Roberta" else {}), _FIXED, inert)

        # RoBERTa counts positions from one past the id of its padding.
        offset = 0 if variant == "Bert" else c["pad_token_id"] + 1
        arguments = dict(
            vocab_size = c["vocab_size"],
            context = c["max_position_embeddings"] - offset,
            position_offset = offset,
            types = c["type_vocab_size"],
            dim = c["hidden_size"],
            depth = c["num_hidden_layers"],
            heads = c["num_attention_heads"],
            hidden = c["intermediate_size"],
            activation = activation_of(c, "hidden_act"),
            epsilon = c["layer_norm_eps"],
            dropout = c["hidden_dropout_prob"],
            attention_dropout = c["attention_probs_dropout_prob"],
            head_dropout = c["hidden_dropout_prob"] if c["classifier_dropout"] == None else c["classifier_dropout"],
            init_scale = c["initializer_range"],
        )
        return _finish(model, variant, arguments, head, classes)

    return read

_DISTILBERT_DEFAULTS = {
    "vocab_size": 30522,
    "max_position_embeddings": 512,
    "dim": 768,
    "n_layers": 6,
    "n_heads": 12,
    "hidden_dim": 3072,
    "activation": "gelu",
    "dropout": 0.1,
    "attention_dropout": 0.1,
    "seq_classif_dropout": 0.2,
    "initializer_range": 0.02,
}

def _read_distilbert(model, head, classes):
    c = settings(model["config"], _DISTILBERT_DEFAULTS, {"sinusoidal_pos_embds": False}, ["tie_word_embeddings", "tie_weights_", "qa_dropout"])
    arguments = dict(
        vocab_size = c["vocab_size"],
        context = c["max_position_embeddings"],
        types = 0,
        dim = c["dim"],
        depth = c["n_layers"],
        heads = c["n_heads"],
        hidden = c["hidden_dim"],
        activation = activation_of(c, "activation"),
        dropout = c["dropout"],
        attention_dropout = c["attention_dropout"],
        head_dropout = c["seq_classif_dropout"],
        init_scale = c["initializer_range"],
    )
    found = _finish(model, "DistilBert", arguments, head, classes)
    if found["arguments"]["head"] == "tagger":
        found["arguments"]["head_dropout"] = c["dropout"]
    return found

MODEL_TYPES = {"bert": _reader("Bert"), "roberta": _reader("Roberta"), "xlm-roberta": _reader("XLMRoberta"), "distilbert": _read_distilbert}
