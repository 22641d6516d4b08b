"""gpt_tiny.star with heads that suit the tensor cores."""

load("../../experiments/gpt_tiny.star", full = "experiment")
load("gpt_tiny.star", narrow = "experiment")

def experiment():
    small = narrow()
    p = full(dim = 16, depth = 1, heads = 2, context = 7).copy(input = small.input, params_init = small.params_init, train = small.train, eval = small.eval)
    p.cluster.worker.allow_tf32 = True
    return p
