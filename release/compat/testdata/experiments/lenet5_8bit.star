"""lenet5.star with its weights and activations rounded to 8 bits. See docs/quantization.md."""

load("lenet5.star", base = "experiment")

experiment = base.copy(name = "lenet5_8bit", qdomain = PassiveAsymQDomain())
