"""experiments/llama_tiny.star, narrow. The test writes its text."""

load("../../experiments/llama_tiny.star", full = "experiment")
load("gpt_tiny.star", narrow = "experiment")

def experiment():
    llama = full(dim = 12, depth = 2, heads = 2)
    return narrow().copy(name = llama.name, layers = llama.layers, output_bias = llama.output_bias)
