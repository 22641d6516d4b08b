"""What the families of published models share: weight rules, heads, and the reading of config.json."""

load("@lingo//tasks/embedding.star", "Embedder")
load("@lingo//tasks/scoring.star", "Scorer")

def linear(tensor, variable, inputs, outputs, bias = True, count = None):
    """Returns the rules of a torch.nn.Linear, for a Dense or a Projection."""
    weight = WeightRule(tensor = tensor + ".weight", shape = [outputs, inputs], axes = [1, 0], variables = [variable + "/w"], count = count)
    return [weight] + ([vector(tensor + ".bias", variable + "/b", outputs, count)] if bias else [])

def norm(tensor, variable, width, bias = True, count = None):
    """Returns the rules of a LayerNorm or, without a bias, of an RMSNorm."""
    scale = vector(tensor + ".weight", variable + "/scale", width, count)
    return [scale] + ([vector(tensor + ".bias", variable + "/b", width, count)] if bias else [])

def vector(tensor, variable, width, count = None):
    """Returns the rule of a tensor with one axis."""
    return WeightRule(tensor = tensor, shape = [width], variables = [variable], count = count)

def drop(rate):
    """Returns a list of one Dropout, or of none for a rate of 0."""
    return [Dropout(rate = rate)] if rate else []

def _first_token(p, scope, x):
    return x[":", 0]

FirstToken = layer(doc = "Keeps the first position of a sequence, such as a class token.", forward = _first_token)

def pool(mode):
    """Returns the layers that make one vector of a sequence: "first", "last", "mean" or "max", or none for None."""
    return [] if mode == None else [FirstToken(name = "pool") if mode == "first" else SequencePool(name = "pool", mode = mode)]

def headed(head, layers, output = [], classes = None, normalize = False):
    """Returns the task of a "classifier", a "tagger", a "regressor" or an "embedding".

    Args:
      head: Which of those.
      layers: From the input to what the head reads.
      output: The head's layers. The last is a Projection, and their variables are under output.
      classes: How many a classifier or a tagger has.
      normalize: Whether an embedding is scaled to length 1.
    """
    if head == "embedding":
        return Embedder(encoder = layers, normalize = normalize)
    output = Sequential(name = "output", layers = output)
    if head == "regressor":
        output.layers[-1].units = 1
        return Scorer(encoder = layers + [output])
    return Classifier(layers = layers, output = output, num_classes = classes)

def decoder_task(head, embedding, layers, rules, tie_embedding = False, classes = None, pooling = None, normalize = False):
    """Returns the task of a causal model, and adds its head's rules to a list that begins with the embedding's."""
    vocab_size, dim = rules[0].shape
    if head == "embedding":
        return headed(head, [embedding] + layers + pool(pooling), normalize = normalize)
    if head != "language_model":
        rules.extend(linear("score", "output/logits", dim, classes or 1, bias = False))
        return headed(head, [embedding] + layers + pool("last"), [Projection(name = "logits", bias = False)], classes)
    if tie_embedding:
        rules[0].tied = ["lm_head.weight"]
    else:
        rules.extend(linear("lm_head", "output", dim, vocab_size, bias = False))
    return LanguageModel(embedding = embedding, layers = layers, tie_embedding = tie_embedding, output_bias = False)

def with_weights(model, source, **pretrained):
    """Gives a task its Pretrained, unless the source is None, and returns it."""
    if source != None:
        model.pretrained = Pretrained(source = source, under = "encoder" if model.cls in ("Embedder", "Scorer") else "", **pretrained)
    return model

def architecture(head, heads):
    """Returns the class of transformers for a head, from a dict of those that a family has."""
    if head not in heads:
        fail("got the head %r, but this family has only %s" % (head, ", ".join(heads)))
    return heads[head]

# These keys of any config.json do not change what the model computes.
_INERT = """
    architectures model_type transformers_version transformers.js_config torch_dtype dtype id2label label2id num_labels
    problem_type finetuning_task task_specific_params tokenizer_class bos_token_id eos_token_id pad_token_id sep_token_id
    use_cache output_past output_attentions output_hidden_states return_dict gradient_checkpointing chunk_size_feed_forward
""".split()

_NOWHERE = {"auto_map": None, "quantization_config": None, "pruned_heads": {}, "add_cross_attention": False, "transformers_weights": None}

def settings(config, defaults, fixed = {}, inert = []):
    """Returns the values of a config.json's keys, and refuses settings that a family does not implement.

    Args:
      config: The file's content.
      defaults: The keys that the family reads, with the values that transformers gives to absent ones.
      fixed: The keys of which it implements only one value.
      inert: The keys that change nothing. Any other is named in a warning.
    """
    fixed = _NOWHERE | fixed
    for key, value in config.items():
        if key in fixed and value not in (fixed[key], None):
            fail(unimplemented(key, value, [fixed[key]] if fixed[key] not in (None, {}) else []))
        elif key not in defaults and key not in fixed and key not in inert and key not in _INERT and not key.startswith("_"):
            print("has %s = %r, which is no setting of its family, and so has no effect" % (key, value))
    for key, default in defaults.items():
        got, want = [type(v).replace("float", "int") for v in (config.get(key), default)]
        if got != want and "NoneType" not in (got, want) and "list" not in (got, want):
            fail("has the setting %s = %r, want a value such as %r" % (key, config[key], default))
    return {key: config.get(key, default) for key, default in defaults.items()}

def unimplemented(key, value, known = []):
    """Returns the message that refuses a setting."""
    only = "; it has only " + ", ".join([repr(v) for v in known]) if known else ""
    return "has the setting %s = %r, which lingo does not implement%s" % (key, value, only)

_ACTIVATIONS = {name: name for name in ["gelu", "relu", "relu6", "silu", "tanh", "sigmoid", "leaky_relu", "linear"]} | {
    "gelu_python": "gelu",
    "gelu_new": "gelu_tanh",
    "gelu_fast": "gelu_tanh",
    "gelu_pytorch_tanh": "gelu_tanh",
    "swish": "silu",
}

def activation_of(values, key):
    """Returns lingo's name for the activation that a setting names."""
    return _ACTIVATIONS.get(values[key]) or fail(unimplemented(key, values[key], _ACTIVATIONS))

_MAX_LABELS = 1000000

def head_of(model, heads, head, classes, final, inner = []):
    """Returns the arguments that choose a head: that which is asked for, or else the published one.

    Args:
      model: What a function of MODEL_TYPES gets.
      heads: The class of transformers for each head of the family.
      head: The one that is asked for, or None.
      classes: Its number of classes, or None.
      final: The name of a head's last module, which is new unless the published one fits.
      inner: The names of the modules before it, which are new if the files lack them.
    """
    config = model["config"]
    name = (config.get("architectures") or heads.values())[0]
    count = len(config.get("id2label") or range(config.get("num_labels", 2)))
    if count < 1 or count > _MAX_LABELS:
        fail("has the setting num_labels = %r, want from 1 to %d" % (config.get("num_labels", count), _MAX_LABELS))
    own = ([h for h in heads if heads[h] == name.replace("ForPreTraining", "ForMaskedLM")] or [None])[0]
    if own == "classifier" and count == 1:
        own = "regressor"
    if head == None:
        head = own or fail(unimplemented("architectures", [name], sorted(set(heads.values()))))
        problem = config.get("problem_type")
        if head in ("classifier", "regressor") and problem not in (None, "regression" if count == 1 else "single_label_classification"):
            fail(unimplemented("problem_type", problem))
    architecture(head, heads)
    arguments = {"head": head}
    if head in ("classifier", "tagger"):
        arguments["classes"] = classes or count
    if head in ("classifier", "tagger", "regressor") and (head != own or arguments.get("classes", 1) != count):
        absent = [module for module in inner if not any([module in tensor for tensor in model["tensors"]])]
        arguments["new"] = absent + [final]
    if head == "embedding" and "modules.json" in model["files"]:
        arguments.update(_sentence_modules(model["files"]))
    return arguments

_POOLING = {"cls_token": "first", "cls": "first", "mean_tokens": "mean", "mean": "mean", "max_tokens": "max", "max": "max", "lasttoken": "last"}

def _sentence_modules(files):
    """Returns the arguments for what sentence-transformers does after the encoder."""
    arguments = {}
    for module in files["modules.json"]:
        kind = module["type"].split(".")[-1]
        if kind == "Pooling":
            config = files[module["path"] + "/config.json"]
            modes = [key.removeprefix("pooling_mode_") for key in config if key.startswith("pooling_mode_") and config[key]]
            mode = config.get("pooling_mode") or "+".join(modes)
            arguments["pooling"] = _POOLING.get(str(mode)) or fail(unimplemented("pooling_mode", mode, ["cls", "mean", "max", "lasttoken"]))
        elif kind == "Normalize":
            arguments["normalize"] = True
        elif kind != "Transformer":
            fail(unimplemented("module", module["type"], ["Transformer", "Pooling", "Normalize"]))
    if files.get("sentence_bert_config.json", {}).get("do_lower_case"):
        fail(unimplemented("do_lower_case", True))
    config = files.get("config_sentence_transformers.json", {})
    if config.get("prompts", {}).get(config.get("default_prompt_name")):
        fail(unimplemented("default_prompt_name", config["default_prompt_name"]))
    if config.get("truncate_dim"):
        fail(unimplemented("truncate_dim", config["truncate_dim"]))
    return arguments

def text_model(model, function, arguments, context, **feature):
    """Returns what a function of MODEL_TYPES does, for a model that reads up to context tokens."""
    if arguments.get("pooling"):
        context = min(context, model["files"].get("sentence_bert_config.json", {}).get("max_seq_length") or context)
    tokenizer = PretrainedTokenizer(model = model["source"], vocab_size = arguments["vocab_size"])
    return {"function": function, "arguments": arguments, "inputs": TextFeature(tokenizer = tokenizer, max_length = context, **feature)}

def image_model(model, function, arguments, size = None):
    """Returns what a function of MODEL_TYPES does, for a model of images. size is the [height, width] that it insists on, if any."""
    config = model["files"].get("preprocessor_config.json") or fail("has no preprocessor_config.json, which says how its images are prepared")
    kind = config.get("image_processor_type") or config.get("feature_extractor_type") or ("ViT" if size else "ConvNext")
    for ending in ("Fast", "Pil", "ImageProcessor", "FeatureExtractor"):
        kind = kind.removesuffix(ending)
    if kind not in ("ViT", "ConvNext"):
        fail(unimplemented("image_processor_type", kind, ["ViT", "ConvNext"]))
    defaults = {"size": None, "resample": 2 if kind == "ViT" else 3, "crop_pct": 0.875, "do_normalize": True, "image_mean": [0.5], "image_std": [0.5]}
    fixed = {"do_resize": True, "do_rescale": True, "rescale_factor": 1 / 255, "do_center_crop": False, "do_pad": False}
    c = settings(config, defaults, fixed, "image_processor_type feature_extractor_type do_convert_rgb data_format default_to_square".split())
    interpolation = {2: "bilinear", 3: "bicubic"}.get(c["resample"]) or fail(unimplemented("resample", c["resample"], [2, 3]))
    given = c["size"] or (224 if kind == "ViT" else 384)
    given = {"height": given, "width": given, "shortest_edge": given} if type(given) == "int" else given
    shape = [given.get(key) or fail(unimplemented("size", given)) for key in (["height", "width"] if kind == "ViT" else 2 * ["shortest_edge"])]
    if size and size != shape:
        fail("its preprocessor_config.json makes images of %s, but its config.json takes %s" % (shape, size))
    steps = [Resize(size = shape, interpolation = interpolation)]
    if kind == "ConvNext" and shape[0] < 384:
        steps = [Resize(shorter = int(shape[0] / c["crop_pct"]), interpolation = interpolation), CenterCrop(size = shape, round_down = True)]
    if c["do_normalize"]:
        mean, std = [v if type(v) == "list" else [v] for v in (c["image_mean"], c["image_std"])]
        steps.append(Normalize(mean = mean, std = std))
    return {"function": function, "arguments": arguments, "inputs": ImageFeature(shape = shape + [arguments["channels"]], preprocess = steps)}
