"""A run of a few steps that has every kind of file, and can decide by its results in every way."""

def experiment(follow = True, steps = 20):
    text = TextStream(file_pattern = "text.txt", tokenizer = BPETokenizer(vocab_size = 264), batch_size = 2, seq_len = 4)
    train = Train(max_steps = steps, learning_rate = 0.1, summary_interval_steps = 3, save_interval_steps = 3, save_max_to_keep = 1)
    if follow:
        # No result improves by this much, so the rate halves at step 4 and the run stops at step 6.
        valid = MetricHistory(split = "valid")
        train.learner.lr_schedule = DevBasedSchedule(metric_history = valid, window = 2, tolerance = 100)
        train.early_stop = EarlyStop(metric_history = valid, window = 3, tolerance = 100)
        train.keep_best = valid.copy(minimize = False)  # so that it is not the newest
    return LanguageModel(
        input = {"train": text, "valid": text.copy(portion = [0.5, 1.0])},
        embedding = Embedding(dim = 2),
        train = train,
        eval = Eval(interval_steps = 2),
    )
