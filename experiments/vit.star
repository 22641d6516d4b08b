"""A small vision Transformer, on the data and with the recipe of resnet.star."""

load("@lingo//models/vit.star", "vit")
load("resnet.star", resnet = "experiment")

experiment = resnet.copy(name = "vit", layers = vit(patch = 4, width = 64, depth = 4, heads = 4, mlp_width = 128))
experiment.input["train"].augment = [RandomHorizontalFlip()]
experiment.train.max_epochs = 4
experiment.train.learner.learning_rate = 3e-3
