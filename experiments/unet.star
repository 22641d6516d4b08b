"""A U-Net that removes noise from Fashion-MNIST's images (see docs/data.md)."""

load("@lingo//models/unet.star", "unet")
load("@lingo//tasks/denoiser.star", "Denoiser")
load("lenet5.star", lenet5 = "experiment")

experiment = Denoiser(
    name = "unet",
    input = {"train": lenet5.input["train"].copy(batch_size = 32), "test": lenet5.input["test"]},
    layers = unet(widths = [16, 32, 64]),
    noise = 0.2,
    train = Train(max_epochs = 1, learning_rate = 5e-3, lr_schedule = OneCycleSchedule()),
)
