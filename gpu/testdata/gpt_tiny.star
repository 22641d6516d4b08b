"""experiments/gpt_tiny.star, narrow and with dropout. The test writes its text."""

load("../../experiments/gpt_tiny.star", full = "experiment")

def experiment():
    p = full(dim = 12, depth = 2, heads = 2, context = 7)
    for stream in p.select(TextStream):
        stream.batch_size = 2
    p.layers.insert(1, Dropout(rate = 0.1))

    # These make attention matter, and the weights move, within a few steps.
    p.params_init.scale = 0.3
    p.train.learner.learning_rate = 0.01
    p.train.learner.lr_schedule.warmup_steps = 5
    p.eval.samples_per_summary = 4
    return p
