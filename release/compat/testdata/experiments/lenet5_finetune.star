"""Fine-tunes a trained LeNet: its convolutions are frozen, and two learners train the rest.

It starts from `lingo train lenet5.star --logdir runs/lenet5`. See docs/learners.md.
"""

load("lenet5.star", lenet5 = "experiment")

experiment = lenet5.copy(
    name = "lenet5_finetune",
    train = Train(
        max_epochs = 1,
        warm_start = [WarmStart(source = "runs/lenet5", exclude = ["^output/"])],
        learner = [
            # The output layer is new, and has far to go.
            Learner(name = "head", bprop_variable_filter = "^output/", learning_rate = 1e-2),
            Learner(
                name = "hidden",
                bprop_variable_filter = "^dense_0/",
                learning_rate = 1e-2,
                optimizer = Momentum(),
                lr_schedule = CosineSchedule(warmup_steps = 50, total_steps = 235),
            ),
        ],
        ema_decay = 0.98,
    ),
)
