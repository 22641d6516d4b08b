"""A variational autoencoder on all of Fashion-MNIST.

Needs the data set: `apt install dataset-fashion-mnist`, or see docs/data.md.
"""

load("@lingo//tasks/vae.star", "VAE")
load("lenet5.star", lenet5 = "experiment")

experiment = VAE(
    name = "vae",
    input = lenet5.input,
    encoder = [Flatten(), Dense(units = 400, activation = "relu")],
    decoder = [Dense(units = 400, activation = "relu"), Dense(units = 784)],
    latent = 20,
    train = Train(max_epochs = 10, learning_rate = 2e-3),
)
